//! The hazards of gfx10 and later. Most end at an event, however many wait states pass.

use wavelens_isa::Role::{Mask, Src0, Src1, Src2};
use wavelens_isa::{Field, Registers, Target, Wave};

use super::gcn::same_register;
use super::row::{Carry, Clock, Cure, Need, Pair, Row, any, finally, row};
use crate::check::class::*;
use crate::check::counters::Counter;
use crate::check::remedy::Remedy;
use crate::check::rules::*;
use crate::flow::bank::{EXEC, SCALAR, SGPR, VCC, VGPR};
use crate::flow::{HardwareRegister, Operand};

/// What makes every earlier VALU instruction finish.
const DRAINS_VALU: Class = VMEM | LDS | EXPORT | VA_VDST_0;

#[rustfmt::skip]
pub(super) fn rows(target: Target) -> Vec<Row> {
    let (processor, mut rows) = (target.processor, Vec::new());
    let mut add = |applies: bool, more: &[Row]| rows.extend(more.iter().filter(|_| applies).cloned());
    let (valu, salu, memory) = (any(VALU), any(SALU), any(VMEM | LDS));

    let overtakes = "{second} may write {registers} before {first} has read it";
    add(processor.has_scalar_overwrite_hazards(), &[
        row(&VMEM_SGPR_OVERWRITE, memory.but(INVALIDATE).reads(SCALAR), any(SALU | SMEM).writes(SCALAR))
            .until(VALU | VM_VSRC_0).until_retired().needs(named_write).insert(VM_VSRC_0).says(overtakes),
        row(&SMEM_SGPR_OVERWRITE, any(SMEM).reads(SCALAR), valu.writes(SCALAR)).until(SALU | LGKM_0).insert(SALU).says(overtakes),
        row(&EXEC_READ_CMPX, any(ANY).but(VALU).reads(EXEC), valu.writes(EXEC))
            .until(VALU_WRITES_SCALAR | SA_SDST_0).insert(SA_SDST_0).says(overtakes),
    ]);
    let segment = BUFFER | IMAGE | GLOBAL;
    add(processor.has_lds_branch_hazard(), &[(LDS, segment), (segment, LDS)].map(|(one, other)| {
        row(&LDS_BRANCH_VMEM, any(one), any(BRANCH)).until(one | other | VS_0 | BRANCH).then(Carry::Unchanged,
            finally(&LDS_BRANCH_VMEM, any(other)).until(one | other | VS_0).cure(Cure::Fixed(Remedy::drain(Counter::Store)))
                .says("{second} may overtake {first}, because a branch lies between them"))
    }));
    add(processor.has_nsa_buffer_hazard(), &[
        row(&NSA_BUFFER, any(LONG_IMAGE), any(UNALIGNED_OFFSET)).states(1),
    ]);
    add(processor.has_writelane_nsa_hazard(), &[
        row(&WRITELANE_NSA, any(SELECTS_LANE).but(READ_LANE), any(ADDRESS_LIST)).states(1).warning(),
    ]);
    add(processor.has_exec_nsa_hazard(), &[
        row(&EXEC_NSA, salu.writes(EXEC), any(LONG_IMAGE)).states(1).warning(),
    ]);
    add(processor.has_setreg_pair_hazard(), &[
        row(&SETREG_SETREG, any(SETREG), any(SETREG)).states(1).needs(same_register).warning(),
    ]);
    add(processor.has_dealloc_vgprs(), &[
        row(&DEALLOC_VGPRS, any(DEALLOC), any(VALU | VMEM | LDS | LDS_DIRECT | EXPORT)).cure(Cure::Fixed(Remedy::default()))
            .says("{second} runs after {first} has given up the VGPRs; only s_endpgm may follow that"),
    ]);
    add(processor.has_atomic_denorm_hazard(), &[
        row(&ATOMIC_DENORM_MODE, any(FLOAT_ATOMIC), any(DENORM_MODE)).states(3).until(VALU | WAIT),
    ]);
    add(processor.has_cmpx_permlane_hazard(), &[
        row(&CMPX_PERMLANE, any(CMPX), any(PERMLANE)).until_one_of(valu.but(V_NOP)).insert(VALU)
            .says("{second} follows {first} with no other VALU instruction between them; v_nop does not count"),
    ]);
    add(processor.has_trans_use_hazard(), &[
        row(&TRANS_USE, any(TRANS).writes(VGPR), valu.reads(VGPR)).valus(6).within(Clock::Trans, 2).until(DRAINS_VALU).insert(VA_VDST_0),
    ]);

    let (mask, reader) = (valu.reads(SGPR | VCC).as_any(&[Mask]), any(SALU | CONTROL | VALU));
    let rewritten = |reader, wait| {
        finally(&MASK_SGPR_WRITE, reader).until(wait).insert(wait)
            .says("{second} reads {registers} with no wait after {first} rewrites it, and it was a lane mask before")
    };
    let any_sdst = SA_SDST_0 | VA_SDST_0 | VA_VCC_0;
    add(processor.has_wave64_forwarding_hazards() && target.wave == Wave::W64, &[
        row(&PARTIAL_FORWARD, valu.writes(VGPR), salu.writes(EXEC)).on_any_registers()
            .valus(3).until(DRAINS_VALU).until_rewritten().then(Carry::Unchanged,
        finally(&PARTIAL_FORWARD, valu.writes(VGPR)).on_any_registers()
            .valus(3).until(DRAINS_VALU).until_rewritten().needs(writes_another).then(Carry::Partner,
        finally(&PARTIAL_FORWARD, valu.reads(VGPR))
            .valus(5).until(DRAINS_VALU).until_rewritten().needs(reads_partner).insert(VA_VDST_0)
            .says("{second} reads {registers} and the result of {first}, which were written on either side of a change of exec"))),
        row(&MASK_SGPR_WRITE, mask, salu.writes(SGPR | VCC)).until(VALU_READS_SCALAR | any_sdst)
            .then(Carry::Restart, rewritten(any(SALU | CONTROL).reads(SGPR | VCC), SA_SDST_0)),
        row(&MASK_SGPR_WRITE, mask, salu.writes(SGPR | VCC)).until(any_sdst)
            .then(Carry::Restart, rewritten(reader.reads(SGPR | VCC), SA_SDST_0).warning()),
        row(&MASK_SGPR_WRITE, mask, valu.writes(SGPR)).until(any_sdst)
            .then(Carry::Restart, rewritten(reader.reads(SGPR), VA_SDST_0).warning()),
        row(&MASK_SGPR_WRITE, mask, valu.writes(VCC)).until(any_sdst)
            .then(Carry::Restart, rewritten(reader.reads(VCC), VA_VCC_0).warning()),
    ]);

    let (direct, still_used) = (any(LDS_DIRECT).writes(VGPR), "{second} may write {registers} while {first} still uses it");
    // A trans runs beside other VALU instructions, so a count of those proves nothing.
    let beside_trans = row(&LDS_DIRECT_VALU, any(TRANS).uses(VGPR), direct).valus(15).until(DRAINS_VALU)
        .needs(|pair| Need::when(wait_vdst(pair) > 0)).cure(Cure::WaitVdst { at_most: 0 }).says(still_used);
    add(processor.has_lds_direct_hazards(), &[
        row(&LDS_DIRECT_VALU, valu.uses(VGPR), direct).valus(15).until(DRAINS_VALU)
            .needs(|pair| Need::of(wait_vdst(pair))).cure(Cure::WaitVdst { at_most: 15 }).says(still_used),
        row(&LDS_DIRECT_VALU, valu.uses(VGPR), any(TRANS)).valus(15).until(DRAINS_VALU | TRANS).then(Carry::Unchanged, beside_trans),
        row(&LDS_DIRECT_VMEM, memory.uses(VGPR), direct.but(VM_VSRC_0))
            .until(VALU | EXPORT | VM_VSRC_0).until_retired().insert(VM_VSRC_0).says(still_used),
    ]);

    let (wmma, d) = (any(WMMA), any(WMMA).writes(VGPR));
    let factor = wmma.reads(VGPR).as_any(&[Src0, Src1, Src2]);
    add(processor.has_wmma_hazard(), &[
        row(&WMMA_WMMA, d, factor).valus(1).needs(|pair| Need::when(is_factor(pair))),
    ]);
    add(processor.has_priority_getreg_hazard(), &[
        row(&SETPRIO_GETREG, any(SETPRIO), any(GETREG)).states(1).warning()
            .needs(|pair| Need::when(pair.second.hardware_register().id() == HardwareRegister::STATE_PRIV)),
        row(&SETPRIO_GETREG, any(SETHALT), any(GETREG)).states(1).warning()
            .needs(|pair| Need::when(matches!(pair.second.hardware_register().id(), HardwareRegister::STATE_PRIV | HardwareRegister::STATUS))),
    ]);

    let (by_salu, by_valu, flushes) = (any(WRITES_MARKED).but(VALU), any(WRITES_MARKED).but(SALU), SMEM | BUFFER | IMAGE);
    add(processor.has_sgpr_read_hazard(), &[
        (by_salu.writes(SGPR), reader.reads(SGPR), SA_SDST_0, 0),
        (by_salu.writes(VCC), reader.reads(VCC), SA_SDST_0, VALU_WRITES_VCC),
        (by_valu.writes(SGPR), valu.reads(SGPR), VA_SDST_0, SALU_READS_MARKED),
        (by_valu.writes(VCC), valu.reads(VCC), VA_VCC_0, SALU_READS_VCC | SALU_WRITES_VCC),
    ].map(|(first, second, wait, also_cleared_by)| {
        row(&SGPR_WAIT_ALU, first, second).until(wait | flushes | also_cleared_by).needs(outside_trap_handler).insert(wait)
            .says("{second} reads {registers} with no wait after {first} writes it, and the VALU has read that pair before")
    }));

    let (operands, ordinary, beside_wmma) = (VGPR | SGPR | VCC, valu.but(TRANS), valu.but(WMMA));
    add(processor.has_coexecution_hazards(), &[
        // The manual asks for this, but nearly all of AMD's own hand-written kernels do without.
        row(&TRANS_COEXEC, any(TRANS).writes(operands), ordinary.reads(operands)).valus(1).warning(),
        row(&TRANS_COEXEC, any(TRANS).reads(operands), ordinary.writes(operands)).valus(1).warning(),
        row(&WMMA_VALU, d, beside_wmma.uses(VGPR)).valus(16).needs(wmma_shadow),
        row(&WMMA_VALU, wmma.reads(VGPR).as_any(&[Src0, Src1]), beside_wmma.writes(VGPR)).valus(16).needs(wmma_shadow),
        row(&WMMA_VALU, any(SPARSE).reads(VGPR).as_any(&[Src2]), beside_wmma.writes(VGPR)).valus(16).needs(wmma_shadow),
        // LLVM lets the VALU overwrite a C that is not D, which has given wrong results.
        row(&WMMA_VALU, wmma.but(SPARSE).reads(VGPR).as_any(&[Src2]), beside_wmma.writes(VGPR)).valus(16).needs(wmma_shadow).warning(),
        row(&WMMA_WMMA, d, factor).valus(17).needs(|pair| {
            let Need { error, warning } = wmma_shadow(pair);
            if is_factor(pair) { Need { error: error + 1, warning: warning + 1 } } else { Need::NOTHING }
        }),
    ]);
    add(processor.has_state_register_hazards(), &[
        row(&SETREG_VGPR_MSB, any(SETREG), any(SET_MSB)).states(1).warning()
            .needs(|pair| Need::when(pair.first.hardware_register().id() == HardwareRegister::MODE)),
        row(&SCRATCH_BASE_READ, any(WRITES_SCRATCH_BASE), any(READS_SCRATCH_BASE))
            .within(Clock::SgprWrites, 10).until(ALL_SDST_0).insert(SA_SDST_0 | VA_SDST_0).warning()
            .says("{second} reads the scratch base too soon after {first} writes s102 or s103"),
    ]);
    rows
}

/// LLVM guards only against the writes that an instruction names, and so not those of exec by `s_*_saveexec`.
fn named_write(pair: &Pair) -> Need {
    if pair.operand.is_some_and(Operand::is_implicit) { Need::at_best(1) } else { Need::ALL }
}

fn writes_another(pair: &Pair) -> Need {
    Need::when(pair.operand.is_some_and(|operand| !operand.span.overlaps(pair.span)))
}

/// LLVM looks only at two operands, but ACO also at the registers of one.
fn reads_partner(pair: &Pair) -> Need {
    let operands = pair.graph.operands(pair.indices[1]).iter();
    let mut readers = operands.filter(|operand| operand.reads() && operand.span.overlaps(pair.partner)).peekable();
    let need = Need::when(readers.peek().is_some());
    if readers.all(|operand| operand.span.overlaps(pair.span)) { need.as_warning() } else { need }
}

/// ROCr's trap handler rewrites and reads its own registers with no waits.
fn outside_trap_handler(pair: &Pair) -> Need {
    let is_trap_register = (Registers::VCC_LO + 2..Registers::M0).contains(&pair.span.registers().first);
    if is_trap_register { Need::at_best(1) } else { Need::ALL }
}

fn wait_vdst(pair: &Pair) -> u8 {
    pair.graph.instructions()[pair.indices[1]].field(Field::WaitVdst).unwrap_or(0) as u8
}

/// Whether the operand is A, B or the index.
fn is_factor(pair: &Pair) -> bool {
    pair.second.is(SPARSE) || pair.role() != Some(Src2)
}

/// Another WMMA between the two cannot start before the first is done, which only a proposal for LLVM counts on. LLVM
/// takes a load to LDS for a VALU instruction, and the manual does not.
fn wmma_shadow(pair: &Pair) -> Need {
    let [error, warning] = pair.first.detail.to_le_bytes();
    let is_disputed = pair.second.is(TRANS) || pair.between().any(|index| pair.steps[index].is(XDL));
    let loads = pair.between().filter(|&index| pair.steps[index].is(TO_LDS)).take(error.into()).count();
    Need { error: if is_disputed { 0 } else { error - loads as u8 }, warning }
}
