//! The classes of instruction that rules speak of, and those that follow from a mnemonic.

use wavelens_isa::Mnemonic;

use super::counters::{Counter, WaitForm};
use crate::flow::ByMnemonic;

/// A set of classes.
pub(super) type Class = u128;

macro_rules! classes {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bit { $($name,)* Count }
        $($(#[$doc])* pub(super) const $name: Class = 1 << Bit::$name as u32;)*
        pub(super) const CLASSES: usize = Bit::Count as usize;
    };
}

classes! {
    // Each instruction is in one of these.
    VALU, SALU,
    /// Scalar instructions that do not pass through the scalar ALU: branches, waits, messages.
    CONTROL,
    SMEM, LDS, LDS_DIRECT, BUFFER, IMAGE, FLAT,
    /// Global and scratch instructions.
    GLOBAL,
    TENSOR, EXPORT, UNKNOWN,

    // By mnemonic.
    TRANS, DOT, MFMA, WMMA,
    /// SMFMAC and SWMMAC: C is in D, and the third source is an index.
    SPARSE,
    V_NOP, CMPX, PERMLANE, PERMLANE_SWAP, READ_LANE, SELECTS_LANE, DIV_FMAS, FMA_F64, SHIFT64, ACC_READ, ACC_WRITE,
    MIX_HI, INTERP,
    /// A conversion whose `op_sel` picks a byte of the result.
    BYTE_RESULT,
    NOP, CLAUSE, SETREG, GETREG, SETVSKIP, RFE, MESSAGE, TRACE_DATA, SCALAR_MOVREL, VCC_BRANCH, DENORM_MODE, SETPRIO,
    SETHALT, SET_MSB, BARRIER,
    /// A barrier instruction whose answer comes through kmcnt.
    BARRIER_QUERY,
    /// A wait on the memory counters.
    WAIT,
    WAIT_ALU, SCALAR_BUFFER, SAMPLE, BVH, FLOAT_ATOMIC, INVALIDATE, WRITE_BACK, PREFETCH, ASYNC, ASYNC_ARRIVE,
    /// Takes an LDS address from m0 and the lane number.
    LANE_ADDRESSED,

    // By fields and operands.
    BRANCH, DPP, GDS, TO_LDS, STORE,
    /// Puts its result into a part of the register.
    PLACED,
    XDL, SGEMM, DGEMM,
    /// Sends over 64 bits of data, and has no register offset that would hold it back.
    WIDE_STORE,
    LONG_IMAGE, UNALIGNED_OFFSET,
    WRITES_ALL_VCC, WRITES_HALF_VCC, VALU_WRITES_VCC, SALU_WRITES_VCC, VALU_WRITES_SCALAR, WRITES_SGPR,
    /// A VALU read of an SGPR, of vcc or of a literal.
    VALU_READS_SCALAR,
    READS_VCCZ, READS_LDS_DIRECT, READS_SCRATCH_BASE, WRITES_SCRATCH_BASE,
    /// Waits until this counter is 0.
    LGKM_0, VS_0, SA_SDST_0, VA_SDST_0, VA_VCC_0, VA_VDST_0, VM_VSRC_0,
    /// Both sa_sdst and va_sdst.
    ALL_SDST_0,

    // By the pairs of SGPRs that the VALU has read before.
    WRITES_MARKED, SALU_READS_MARKED, SALU_READS_VCC,
}

pub(super) const VMEM: Class = BUFFER | IMAGE | FLAT | GLOBAL | TENSOR;
pub(super) const ANY: Class = VALU | SALU | CONTROL | SMEM | LDS | LDS_DIRECT | VMEM | EXPORT;

/// Mnemonics by class. `*` stands for any text.
const NAMES: &[(Class, &str)] = &[
    (TRANS, "v_exp_* v_log_* v_rcp_* v_rsq_* v_sqrt_* v_sin_* v_cos_* v_tanh_* v_s_*"),
    (DOT, "v_dot*"),
    (MFMA, "v_mfma_*x* v_smfmac_*"),
    (WMMA, "v_wmma_*x* v_swmmac_*"),
    (SPARSE, "v_smfmac_* v_swmmac_*"),
    (V_NOP, "v_nop"),
    (CMPX, "v_cmpx_* v_cmpsx_*"),
    (PERMLANE, "v_permlane*"),
    (PERMLANE_SWAP, "v_permlane*_swap_*"),
    (READ_LANE, "v_readlane_b32 v_readfirstlane_b32"),
    (SELECTS_LANE, "v_readlane_b32 v_writelane_b32"),
    (DIV_FMAS, "v_div_fmas_*"),
    (FMA_F64, "v_fma_f64 v_fmac_f64"),
    (SHIFT64, "v_lshlrev_b64 v_lshrrev_b64 v_ashrrev_i64"),
    (ACC_READ, "v_accvgpr_read_b32"),
    (ACC_WRITE, "v_accvgpr_write_b32"),
    (MIX_HI, "v_fma_mixhi_f16"),
    (INTERP, "v_interp_*"),
    (BYTE_RESULT, "v_cvt_sr_*8_* v_cvt_scalef32_sr_fp8_* v_cvt_scalef32_sr_bf8_* v_cvt_scalef32_pk_fp4_*"),
    (PLACED, "v_cvt_scalef32_sr_pk_fp4_*"),
    (NOP, "s_nop"),
    (CLAUSE, "s_clause"),
    (SETREG, "s_setreg_*"),
    (GETREG, "s_getreg_b32"),
    (SETVSKIP, "s_setvskip"),
    (RFE, "s_rfe_*"),
    (MESSAGE, "s_sendmsg*"),
    (TRACE_DATA, "s_ttracedata"),
    (SCALAR_MOVREL, "s_movrel*"),
    (VCC_BRANCH, "s_cbranch_vcc*"),
    (BRANCH, "s_branch s_cbranch_* s_subvector_loop_*"),
    (DENORM_MODE, "s_denorm_mode"),
    (SETPRIO, "s_setprio"),
    (SETHALT, "s_sethalt"),
    (SET_MSB, "s_set_vgpr_msb"),
    (BARRIER, "s_barrier s_barrier_signal*"),
    (BARRIER_QUERY, "s_barrier_signal_isfirst s_get_barrier_state"),
    (CONTROL, "s_waitcnt_* s_version"),
    (WAIT_ALU, "s_waitcnt_depctr s_wait_alu"),
    (SCALAR_BUFFER, "s_buffer_load*"),
    (SAMPLE, "image_sample* image_gather* image_msaa_load image_get_lod"),
    (BVH, "image_bvh*"),
    (FLOAT_ATOMIC, "*_atomic_f* *_atomic_*_f*"),
    (INVALIDATE, "buffer_*inv* global_inv"),
    (WRITE_BACK, "buffer_wbl2 global_wb*"),
    (PREFETCH, "*_prefetch_*"),
    (ASYNC, "*_async_to_lds_* *_async_from_lds_*"),
    (ASYNC_ARRIVE, "ds_atomic_async_barrier_arrive_b64"),
    (LANE_ADDRESSED, "ds_*_addtid_* buffer_store_lds_dword"),
    (TO_LDS, "*_load_lds_* *_to_lds*"),
    (GDS, "ds_gws_* ds_ordered_count ds_*_gs_reg_rtn"),
];

/// What a mnemonic says.
#[derive(Clone, Copy, Default)]
pub(super) struct Named {
    pub class: Class,
    pub wait: Option<WaitForm>,
    pub shape: Shape,
}

/// The shape of a matrix instruction.
#[derive(Clone, Copy, Default)]
pub(super) struct Shape {
    pub rows: u8,
    pub depth: u8,
    pub has_blocks: bool,
    pub input: Input,
}

/// The type of A and B.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Input {
    #[default]
    Other,
    F32,
    F64,
    Float8,
    Iu8,
    /// Fields of the instruction choose among 8, 6 and 4 bits.
    Chosen,
}

pub(super) static NAMED: ByMnemonic<Named> = ByMnemonic::new(|name| {
    let fitting = NAMES.iter().filter(|(_, patterns)| patterns.split(' ').any(|pattern| fits(name, pattern)));
    let class = fitting.fold(0, |all, (class, _)| all | class);
    let wait = wait_form(name);
    let shape = if class & (MFMA | WMMA) == 0 { Shape::default() } else { shape(name) };
    Named { class: class | if wait.is_some() { WAIT } else { 0 }, wait, shape }
});

/// Whether the mnemonic is that of a matrix instruction.
pub(crate) fn is_matrix(mnemonic: Mnemonic) -> bool {
    NAMED.get(mnemonic).class & (MFMA | WMMA) != 0
}

/// Whether the mnemonic is that of a wait on the memory counters.
pub(crate) fn is_wait(mnemonic: Mnemonic) -> bool {
    NAMED.get(mnemonic).wait.is_some()
}

fn fits(name: &str, pattern: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return name == pattern };
    name.strip_prefix(start).is_some_and(|tail| (0..=tail.len()).any(|skipped| fits(&tail[skipped..], rest)))
}

fn wait_form(name: &str) -> Option<WaitForm> {
    Some(match name {
        "s_waitcnt" => WaitForm::Packed,
        "s_wait_idle" => WaitForm::Idle,
        "s_wait_loadcnt_dscnt" => WaitForm::WithLds(Counter::Load),
        "s_wait_storecnt_dscnt" => WaitForm::WithLds(Counter::Store),
        _ => match name.strip_prefix("s_waitcnt_") {
            Some(counter) => WaitForm::WithRegister(Counter::find(counter)?),
            None => WaitForm::Single(Counter::find(name.strip_prefix("s_wait_")?)?),
        },
    })
}

/// Reads names such as `v_mfma_f32_16x16x4_4b_f16` and `v_mfma_f32_32x32x2f32`.
fn shape(name: &str) -> Shape {
    let mut sizes =
        name.split('_').find(|word| word.starts_with(|c: char| c.is_ascii_digit())).unwrap_or("").split('x');
    let number = |size: Option<&str>| size?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    let inputs = [
        ("xf32", Input::Other),
        ("f32", Input::F32),
        ("f64", Input::F64),
        ("fp8", Input::Float8),
        ("bf8", Input::Float8),
        ("iu8", Input::Iu8),
        ("f8f6f4", Input::Chosen),
    ];
    Shape {
        rows: number(sizes.next()).unwrap_or(0),
        depth: number(sizes.nth(1)).unwrap_or(0),
        has_blocks: name.contains("b_"),
        input: inputs.iter().find(|(ending, _)| name.ends_with(ending)).map_or(Input::Other, |&(_, input)| input),
    }
}
