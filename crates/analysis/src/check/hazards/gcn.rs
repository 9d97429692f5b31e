//! The hazards of gfx6 to gfx9, but for those of matrix instructions.

use wavelens_isa::Processor;
use wavelens_isa::Role::{Data, Dst, Src0, Src1, Src2};

use super::row::{Carry, Cure, Need, Pair, Row, any, finally, row};
use crate::check::class::*;
use crate::check::counters::Counter;
use crate::check::remedy::Remedy;
use crate::check::rules::*;
use crate::flow::HardwareRegister;
use crate::flow::bank::{EXEC, M0, SCALAR, SGPR, VCC, VECTOR, VGPR, ZERO_FLAG};

const TRAPSTS: u32 = 3;
const VSKIP_IN_MODE: u32 = 1 << 28;

pub(super) fn same_register(pair: &Pair) -> Need {
    Need::when(pair.first.hardware_register().id() == pair.second.hardware_register().id())
}

/// A branch on a stale vccz is sure to go wrong; of the operand `src_vccz` that is only likely.
fn uses_vccz(pair: &Pair) -> Need {
    if pair.second.is(VCC_BRANCH) { Need::ALL } else { Need::at_best(1) }
}

/// The manual names only SGPRs, and shipped kernels load right after `v_cmpx`. ACO also takes a scalar load over the
/// register to end the hazard.
fn vmem_source(pair: &Pair) -> Need {
    let need = Need::when(!pair.is_rewritten_by_salu());
    let is_exec = pair.operand.is_some_and(|operand| operand.is_implicit() && operand.is_in(EXEC));
    if is_exec || pair.is_rewritten_by(SMEM) { need.as_warning() } else { need }
}

#[rustfmt::skip]
pub(super) fn rows(processor: Processor) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut add = |applies: bool, more: &[Row]| rows.extend(more.iter().filter(|_| applies).cloned());
    let (valu, tests_vccz) = (any(VALU), any(VCC_BRANCH | READS_VCCZ));

    add(processor.has_partial_vcc_hazard(), &[
        row(&VCCZ_PARTIAL_WRITE, any(WRITES_HALF_VCC).writes(VCC), tests_vccz)
            .until(WRITES_ALL_VCC).needs(uses_vccz).insert(WRITES_ALL_VCC)
            .says("{second} tests a stale vccz: {first} writes only {registers}, and no write of all of vcc follows"),
    ]);
    add(processor.has_smem_vccz_hazard(), &[
        row(&VCCZ_SMEM, any(SMEM), tests_vccz)
            .until(LGKM_0).needs(uses_vccz).cure(Cure::Fixed(Remedy { events: WRITES_ALL_VCC, ..Remedy::drain(Counter::Lds) }))
            .says("{second} tests vccz while {first} is in flight, which can corrupt it"),
        row(&VCCZ_SMEM, any(SMEM), any(LGKM_0)).until(LGKM_0).then(Carry::Unchanged,
            finally(&VCCZ_SMEM, tests_vccz).until(WRITES_ALL_VCC).needs(uses_vccz).insert(WRITES_ALL_VCC)
                .says("{second} tests a stale vccz: vcc has not been rewritten since {first} returned")),
    ]);
    add(processor.has_manual_wait_states(), &[
        row(&SETREG_GETREG, any(SETREG), any(GETREG)).states(2).needs(same_register),
        row(&SETREG_SETREG, any(SETREG), any(SETREG)).states(processor.setreg_states()).needs(same_register),
        row(&VSKIP_GETREG, any(SETVSKIP), any(GETREG)).states(2).warning()
            .needs(|pair| Need::when(pair.second.hardware_register().id() == HardwareRegister::MODE)),
        row(&SETREG_VSKIP, any(SETREG), any(VALU | VMEM | LDS | EXPORT)).states(2).warning().needs(|pair| {
            let set = pair.first.hardware_register();
            Need::when(set.id() == HardwareRegister::MODE && set.mask() & VSKIP_IN_MODE != 0)
        }),
        row(&VALU_ZERO_FLAG, valu.writes(VCC | EXEC), valu.reads(ZERO_FLAG)).on_any_registers().states(5).warning(),
        row(&VALU_LANE_SELECT, valu.writes(SCALAR), any(SELECTS_LANE).reads(SCALAR).as_any(&[Src1])).states(4).unless_rewritten(),
        row(&VALU_DIV_FMAS, valu.writes(VCC), any(DIV_FMAS)).states(4).unless_rewritten(),
        row(&VALU_DPP, valu.writes(VGPR), any(DPP).reads(VGPR).as_any(&[Src0])).states(2),
        row(&VALU_DPP, valu.writes(VGPR), any(DPP).reads(VGPR).as_any(&[Src1])).states(2).warning(),
        row(&EXEC_DPP, valu.writes(EXEC), any(DPP)).states(5).unless_rewritten(),
    ]);
    add(processor.has_rfe_hazard(), &[
        row(&SETREG_RFE, any(SETREG), any(RFE)).states(1).needs(|pair| Need::when(pair.first.hardware_register().id() == TRAPSTS)),
    ]);
    add(processor.has_vmem_sgpr_hazard(), &[
        row(&VALU_SGPR_VMEM, valu.writes(SCALAR), any(VMEM).reads(SCALAR)).states(5).needs(vmem_source),
    ]);
    add(processor.has_smem_sgpr_hazard(), &[
        row(&VALU_SGPR_SMEM, valu.writes(SCALAR), any(SMEM).reads(SCALAR)).states(4),
        row(&SALU_SGPR_SMEM, any(SALU).writes(SCALAR), any(SCALAR_BUFFER).reads(SCALAR)).states(4),
    ]);
    // Only ACO pads these two before gfx8.
    let (is_early, sets_m0) = (processor.has_manual_wait_states() && !processor.has_vmem_sgpr_hazard(), any(SALU).writes(M0));
    add(is_early, &[
        row(&VALU_SGPR_VMEM, valu.writes(SGPR | VCC), any(VMEM).reads(SGPR | VCC)).states(5).unless_rewritten().note(),
        row(&SALU_M0, sets_m0, any(MESSAGE | TRACE_DATA | GDS)).states(1).warning(),
    ]);
    let data_of = |stores| any(stores).reads(VECTOR).as_any(&[Data, Dst]);
    let (data, store_states) = (data_of(WIDE_STORE), processor.store_data_states());
    add(store_states > 0, &[
        row(&STORE_DATA_OVERWRITE, data, valu.writes(VECTOR)).states(store_states),
        row(&STORE_DATA_OVERWRITE, data, any(VMEM | LDS).writes(VECTOR)).states(1).note(),
    ]);
    add(processor.has_held_store_hazard(), &[
        row(&STORE_DATA_OVERWRITE, data_of(HELD_STORE), valu.writes(VECTOR)).states(1),
    ]);
    add(processor.has_message_m0_hazard(), &[
        row(&SALU_M0, sets_m0, any(MESSAGE | TRACE_DATA | GDS)).states(1),
    ]);
    add(processor.has_index_m0_hazard(), &[
        row(&SALU_M0, sets_m0, any(SCALAR_MOVREL | INTERP | LANE_ADDRESSED | READS_LDS_DIRECT)).states(1),
        row(&SALU_M0, sets_m0, any(TO_LDS).but(BUFFER)).states(1),
        row(&SALU_M0, sets_m0, any(TO_LDS).but(GLOBAL)).states(1).note(),
    ]);
    add(processor.has_interp_readlane_hazard(), &[
        row(&INTERP_READLANE, any(INTERP).writes(VGPR), any(READ_LANE).reads(VGPR)).states(1).warning(),
    ]);
    add(processor.has_forwarding_hazards(), &[
        row(&VALU_SGPR_VALU, valu.writes(SCALAR), valu.reads(SCALAR).as_any(&[Src0, Src1, Src2])).states(2).unless_rewritten(),
        row(&EXEC_LANE_OP, valu.writes(EXEC), any(READ_LANE | SELECTS_LANE)).states(4).unless_rewritten(),
        row(&VALU_READLANE, valu.writes(VGPR), any(READ_LANE).reads(VGPR)).states(1),
        row(&TRANS_FORWARD, any(TRANS).writes(VGPR), valu.but(TRANS).reads(VGPR)).states(1),
        row(&DST_SEL_FORWARD, any(PLACED).writes(VGPR), valu.uses(VGPR)).states(1),
        row(&DST_SEL_FORWARD, any(MIX_HI).writes(VGPR), valu.uses(VGPR)).states(1).warning(),
    ]);
    add(processor.has_permlane_swap_hazard(), &[
        row(&VALU_PERMLANE, valu.writes(VGPR), any(PERMLANE_SWAP).uses(VGPR)).states(2),
        row(&CMPX_PERMLANE, any(CMPX), any(PERMLANE)).states(4),
    ]);
    rows
}
