//! The rules, by the names that findings, flags and comments use.

use wavelens_base::{Error, Result};
use wavelens_isa::nearest;

/// One kind of finding.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rule {
    /// Such as `missing-wait`.
    pub name: &'static str,
    /// What it finds, in one sentence.
    pub summary: &'static str,
}

impl Rule {
    /// Every rule.
    pub fn all() -> &'static [&'static Rule] {
        ALL
    }

    /// Whether its findings are at a function's first instruction only for want of a better place.
    pub fn is_about_a_whole_function(&self) -> bool {
        *self == METADATA_MISMATCH
    }

    /// The rule with this name, in any letter case, or an error that suggests the nearest.
    pub fn find(name: &str) -> Result<&'static Rule> {
        Rule::find_among(ALL, name, "`wavelens check --rules` lists them")
    }

    /// The rules that a run of a kernel can break.
    pub fn of_runs() -> &'static [&'static Rule] {
        OF_RUNS
    }

    /// As [`Rule::find`], among [`Rule::of_runs`].
    pub fn find_of_runs(name: &str) -> Result<&'static Rule> {
        let names = Vec::from_iter(OF_RUNS.iter().map(|rule| rule.name));
        Rule::find_among(OF_RUNS, name, &format!("a run has these: {}", names.join(", ")))
    }

    fn find_among(rules: &[&'static Rule], name: &str, advice: &str) -> Result<&'static Rule> {
        rules.iter().copied().find(|rule| rule.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let hint = match nearest(name, rules.iter().map(|rule| rule.name), 3).join(", ") {
                near if near.is_empty() => advice.into(),
                near => format!("the nearest known: {near}"),
            };
            Error::usage(format_args!("unknown rule `{}`; {hint}", name.escape_debug()))
        })
    }
}

/// What a user says of a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// Its findings are dropped.
    Allow,
    /// Its findings are warnings.
    Warn,
    /// Its findings are errors.
    Deny,
}

static OF_RUNS: &[&Rule] = &[
    &Rule { name: "out-of-bounds", summary: "A lane reaches outside its buffer, its LDS or its scratch." },
    &Rule { name: "lds-race", summary: "Two waves touch a byte of LDS, one of them writing, with no barrier between." },
    &Rule { name: "global-race", summary: "Two waves touch a byte of memory, one of them writing, in no sure order." },
    &Rule { name: "uninitialized", summary: "A value that nothing wrote decides a store, an address or a branch." },
    &Rule { name: "no-progress", summary: "Every wave that is left waits for something that will not come." },
    &Rule { name: "misaligned-atomic", summary: "An atomic's address is no multiple of its size." },
    &Rule { name: "trap", summary: "The kernel runs a trap or an illegal instruction." },
    &MISSING_WAIT,
    &VCCZ_PARTIAL_WRITE,
    &VCCZ_SMEM,
    &UNCHECKED,
];

macro_rules! rules {
    ($($constant:ident $name:literal $summary:literal)*) => {
        $(#[doc = $summary] pub static $constant: Rule = Rule { name: $name, summary: $summary };)*
        static ALL: &[&Rule] = &[$(&$constant),*];
    };
}

rules! {
    MISSING_WAIT          "missing-wait"          "A register is used before the operation that writes it has returned."
    EXPORT_OVERWRITE      "export-overwrite"      "A register changes before an export, a GDS operation or a gfx6 store has sent it."
    XCNT_OVERWRITE        "xcnt-overwrite"        "A source of a memory operation changes while the operation may still be replayed."
    LDS_LOAD_PENDING      "lds-load-pending"      "LDS is read while a load to LDS is pending."
    BARRIER_PENDING       "barrier-pending"       "A barrier is reached while a store, or a read of LDS, is pending."
    SYSTEM_STORE_WAIT     "system-store"          "A store of system scope is issued while a load is pending."
    GWS_WAIT              "gws-wait"              "A GWS instruction is not followed at once by a wait."
    DEALLOC_VGPRS         "dealloc-vgprs"         "A wave gives up its VGPRs too early, or with no s_nop just before."
    EXPERT_MODE           "expert-mode"           "In expert scheduling mode, the VALU and a memory unit use a VGPR with no wait between them."

    VCCZ_PARTIAL_WRITE    "vccz-partial-write"    "vccz is used after a write to only half of vcc."
    VCCZ_SMEM             "vccz-smem"             "vccz is used after a scalar memory operation."

    SETREG_GETREG         "setreg-getreg"         "A hardware register is read too soon after it was set."
    SETREG_SETREG         "setreg-setreg"         "A hardware register is set twice in quick succession."
    SETREG_RFE            "setreg-rfe"            "A trap handler returns too soon after TRAPSTS was set."
    VSKIP_GETREG          "vskip-getreg"          "MODE is read too soon after s_setvskip."
    SETREG_VSKIP          "setreg-vskip"          "A vector instruction comes too soon after MODE.vskip was set."
    VALU_ZERO_FLAG        "valu-zero-flag"        "src_vccz or src_execz is read too soon after a VALU write of vcc or exec."
    VALU_LANE_SELECT      "valu-lane-select"      "A lane number is used too soon after a VALU write."
    VALU_DIV_FMAS         "valu-div-fmas"         "v_div_fmas comes too soon after a VALU write of vcc."
    VALU_SGPR_VMEM        "valu-sgpr-vmem"        "Vector memory reads an SGPR or exec too soon after a VALU write."
    VALU_SGPR_SMEM        "valu-sgpr-smem"        "Scalar memory reads an SGPR too soon after a VALU write."
    SALU_SGPR_SMEM        "salu-sgpr-smem"        "A scalar buffer load reads an SGPR too soon after a SALU write."
    STORE_DATA_OVERWRITE  "store-data-overwrite"  "The data of a wide store changes too soon."
    SALU_M0               "salu-m0"               "m0 is used too soon after a SALU write."
    VALU_DPP              "valu-dpp"              "DPP reads a VGPR too soon after a VALU write."
    EXEC_DPP              "exec-dpp"              "DPP comes too soon after a VALU write of exec."
    INTERP_READLANE       "interp-readlane"       "A lane is read too soon after an interpolation."
    XNACK_CLAUSE          "xnack-clause"          "A run of memory instructions overwrites a register that a replay would read."

    VALU_SGPR_VALU        "valu-sgpr-valu"        "The VALU reads an SGPR too soon after a VALU write."
    EXEC_LANE_OP          "exec-lane-op"          "A lane operation comes too soon after a VALU write of exec."
    VALU_READLANE         "valu-readlane"         "A lane is read too soon after a VALU write."
    TRANS_FORWARD         "trans-forward"         "The result of a transcendental is read too soon."
    DST_SEL_FORWARD       "dst-sel-forward"       "A VGPR is used too soon after a write to a part of it."
    VALU_PERMLANE         "valu-permlane"         "v_permlane*_swap uses a VGPR too soon after a VALU write."
    CMPX_PERMLANE         "cmpx-permlane"         "v_permlane comes too soon after v_cmpx."

    VALU_MFMA             "valu-mfma"             "An MFMA reads a VGPR too soon after a VALU write."
    EXEC_MFMA             "exec-mfma"             "An MFMA comes too soon after a VALU write of exec."
    MFMA_SRC_C            "mfma-src-c"            "An MFMA takes the result of another as C too soon."
    MFMA_SRC_AB           "mfma-src-ab"           "An MFMA takes the result of another as A, B or index too soon."
    MFMA_RESULT_READ      "mfma-result-read"      "The result of an MFMA is read too soon."
    MFMA_RESULT_WRITE     "mfma-result-write"     "The result of an MFMA is overwritten too soon."
    MFMA_SRC_C_OVERWRITE  "mfma-src-c-overwrite"  "The C operand of an MFMA is overwritten too soon."
    ACCVGPR_WRITE_USE     "accvgpr-write-use"     "An AGPR is read too soon after v_accvgpr_write."
    ACCVGPR_MEMORY        "accvgpr-memory"        "A memory instruction reads a VGPR too soon after an AGPR move."
    DOT_RESULT            "dot-result"            "The result of a dot product is used too soon."
    DGEMM_FMA             "dgemm-fma"             "An f64 FMA comes too soon after an f64 MFMA."
    DGEMM_MEMORY          "dgemm-memory"          "A memory instruction reads a VGPR written just before an f64 MFMA."
    SHIFT64_AMOUNT        "shift64-amount"        "A 64-bit shift takes its amount from the last VGPR that is allocated."

    VMEM_SGPR_OVERWRITE   "vmem-sgpr-overwrite"   "A scalar write may overtake a read by vector memory or LDS."
    SMEM_SGPR_OVERWRITE   "smem-sgpr-overwrite"   "A VALU write may overtake a read by scalar memory."
    EXEC_READ_CMPX        "exec-read-cmpx"        "A VALU write of exec may overtake a read by another unit."
    LDS_BRANCH_VMEM       "lds-branch-vmem"       "A branch lies between LDS and vector memory instructions."
    NSA_BUFFER            "nsa-buffer"            "A buffer instruction follows an image instruction with a long address list."
    WRITELANE_NSA         "writelane-nsa"         "An image instruction with an address list follows v_writelane."
    EXEC_NSA              "exec-nsa"              "An image instruction with a long address list follows a SALU write of exec."
    CLAUSE_CONTENT        "clause-content"        "A clause holds an instruction that must not be in it."
    BRANCH_OFFSET_3F      "branch-offset-3f"      "A branch has the offset 0x3f, which gfx10.1 gets wrong."
    ATOMIC_DENORM_MODE    "atomic-denorm-mode"    "s_denorm_mode comes too soon after a floating-point atomic."
    TRANS_USE             "trans-use"             "The result of a transcendental is read before it is sure to be there."
    PARTIAL_FORWARD       "partial-forward"       "A wave64 instruction reads two results written on either side of a change of exec."
    MASK_SGPR_WRITE       "mask-sgpr-write"       "A wave64 lane mask is rewritten and then read, with no wait."
    DUAL_INTERLOCK        "dual-interlock"        "A dual instruction may not wait for a result that it reads."
    LDS_DIRECT_VALU       "lds-direct-valu"       "A parameter or direct load overwrites a VGPR that the VALU still uses."
    LDS_DIRECT_VMEM       "lds-direct-vmem"       "A parameter or direct load overwrites a VGPR that a memory instruction still uses."
    WMMA_WMMA             "wmma-wmma"             "A WMMA takes the result of another as A, B or index too soon."
    EXPORT_PRIORITY       "export-priority"       "The last export of a run is not followed by s_setprio 0."
    SETPRIO_GETREG        "setprio-getreg"        "The wave's state is read too soon after s_setprio or s_sethalt."
    SGPR_WAIT_ALU         "sgpr-wait-alu"         "An SGPR that the VALU has read is rewritten and then read, with no wait."

    TRANS_COEXEC          "trans-coexec"          "A register of a transcendental is used while it still runs."
    WMMA_VALU             "wmma-valu"             "A register of a WMMA is used while it still runs."
    GETREG_IDLE           "getreg-idle"           "The wave's state is read with no wait for idle just before."
    SETREG_VGPR_MSB       "setreg-vgpr-msb"       "s_set_vgpr_msb directly follows a write of MODE."
    SETREG_MODE           "setreg-mode"           "MODE is set with no two v_nop just before."
    SCRATCH_BASE_READ     "scratch-base-read"     "The scratch base is read too soon after a write of s102 or s103."
    ASYNC_BARRIER_ARRIVE  "async-barrier-arrive"  "ds_atomic_async_barrier_arrive_b64 lacks a wait on vm_vsrc before or after it."
    PERM_PK16_FOLLOWER    "perm-pk16"             "v_perm_pk16 is not followed at once by a plain VALU instruction."
    TENSOR_DEPTH          "tensor-depth"          "A tensor operation is issued while 11 may be pending."
    FIRST_CLAUSE          "first-clause"          "The first vector memory instruction of a kernel is in a clause."

    ILLEGAL_INSTRUCTION   "illegal-instruction"   "An instruction that can run breaks a rule of the instruction set."
    UNKNOWN_INSTRUCTION   "unknown-instruction"   "Execution reaches words that are no instruction of this target."
    BRANCH_TARGET         "branch-target"         "A branch leads into the middle of an instruction, or out of the code."
    RUNS_OFF_END          "runs-off-end"          "Execution runs past the last instruction."
    REGISTER_ALLOCATION   "register-allocation"   "A register lies beyond what the kernel descriptor allocates."
    METADATA_MISMATCH     "metadata-mismatch"     "The metadata disagrees with a kernel descriptor, or names no kernel."
    UNWRITTEN_REGISTER    "unwritten-register"    "A register that nothing has written decides an address, a branch or what is stored."
    ARGUMENT_BOUNDS       "argument-bounds"       "A scalar load starts past the end of the kernel's arguments."
    UNCHECKED             "unchecked"             "Something could not be checked."
    UNNEEDED_WAIT         "unneeded-wait"         "No register needs a wait."
    EXCESSIVE_WAIT        "excessive-wait"        "A wait could let more operations stay pending."
    UNNEEDED_NOP          "unneeded-nop"          "No hazard needs an s_nop."
}
