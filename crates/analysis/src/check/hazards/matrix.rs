//! The hazards of CDNA's matrix instructions, which compute D = A × B + C in a number of passes.

use wavelens_isa::Processor;
use wavelens_isa::Role::{Dst, Src0, Src1, Src2};

use super::row::{Carry, Need, Pair, Row, any, finally, row};
use crate::check::class::*;
use crate::check::rules::*;
use crate::check::step::Step;
use crate::flow::bank::{AGPR, EXEC, VECTOR, VGPR};

#[rustfmt::skip]
pub(super) fn rows(processor: Processor) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut add = |applies: bool, more: &[Row]| rows.extend(more.iter().filter(|_| applies).cloned());
    let (mfma, valu, memory) = (any(MFMA), any(VALU).but(MFMA), any(VMEM | LDS | EXPORT));
    let (d, c) = (mfma.writes(VECTOR), mfma.but(SPARSE).reads(VECTOR).as_any(&[Src2]));

    let (moved_in, a_or_b) = (any(ACC_WRITE).writes(AGPR), mfma.reads(VECTOR).as_any(&[Src0, Src1]));
    add(processor.has_mfma_through_moves(), &[
        row(&VALU_MFMA, valu.writes(VGPR), any(MFMA | ACC_WRITE).reads(VGPR)).states(2),
        row(&EXEC_MFMA, valu.writes(EXEC), any(MFMA | ACC_WRITE)).states(4).unless_rewritten(),
        row(&MFMA_SRC_C, d, c).states(2).needs(|pair| Need::when(!is_exact(pair))),
        row(&MFMA_SRC_AB, d, a_or_b).states(4),
        row(&MFMA_RESULT_READ, d, any(ACC_READ).reads(AGPR)).states(18).needs(|pair| Need::of(passes(pair) + 2)),
        row(&MFMA_RESULT_WRITE, d, moved_in).states(15).needs(|pair| Need::of(passes(pair) - 1)),
        row(&MFMA_SRC_C_OVERWRITE, c, moved_in).states(13).needs(|pair| c_overwrite(pair, 3)),
        row(&ACCVGPR_WRITE_USE, moved_in, c).states(1),
        row(&ACCVGPR_WRITE_USE, moved_in, any(MFMA | ACC_READ).reads(AGPR).as_any(&[Src0, Src1])).states(3),
        row(&ACCVGPR_MEMORY, any(ACC_READ).writes(VGPR), any(VMEM | LDS).reads(VGPR)).states(2).needs(moved_data),
        row(&ACCVGPR_MEMORY, valu.writes(VGPR), any(ACC_READ | ACC_WRITE)).states(1).then(Carry::Unchanged,
            finally(&ACCVGPR_MEMORY, any(VMEM | LDS).reads(VGPR)).states(2).needs(moved_data)
                .says("{second} reads {registers} too soon after {first} writes it, with an AGPR move between them")),
    ]);
    add(processor.has_mfma_shared_registers(), &[
        row(&MFMA_SRC_C, d, mfma.reads(VECTOR)).states(18).needs(|pair| if is_c(pair) { src_c(pair) } else { Need::NOTHING }),
        row(&MFMA_SRC_AB, d, mfma.reads(VECTOR)).states(20).needs(|pair| if is_c(pair) { Need::NOTHING } else { result(pair, [6, 11, 19]) }),
        row(&MFMA_RESULT_READ, d, valu.reads(VECTOR)).states(20).needs(|pair| in_order(pair, result(pair, [6, 11, 19]))),
        row(&MFMA_RESULT_READ, d, memory.reads(VECTOR)).states(20).needs(|pair| behind_mfmas(pair, result(pair, [9, 18, 18]))),
        row(&MFMA_RESULT_WRITE, d, any(VALU | VMEM | LDS).but(MFMA).writes(VECTOR)).states(20)
            .needs(|pair| in_order(pair, Need { error: result(pair, [6, 11, 11]).error, ..result(pair, [6, 11, 19]) })),
        row(&MFMA_SRC_C_OVERWRITE, c.but(SPARSE | SGEMM | DGEMM), any(VALU | VMEM | LDS).but(MFMA).writes(VECTOR)).states(15)
            .needs(|pair| c_overwrite(pair, 1)),
        row(&VALU_MFMA, valu.but(MFMA | DOT).writes(VECTOR), mfma.reads(VECTOR)).states(2),
        row(&EXEC_MFMA, valu.writes(EXEC), mfma).states(4).unless_rewritten(),
        row(&DOT_RESULT, any(DOT).writes(VGPR), any(VALU | VMEM | LDS | EXPORT).but(MFMA).uses(VGPR)).states(3).needs(|pair| {
            let accumulates = pair.second.is(DOT) && pair.second.detail == pair.first.detail;
            Need::when(!accumulates || matches!(pair.role(), Some(Src0 | Src1)))
        }),
        row(&DOT_RESULT, any(DOT).writes(VGPR), mfma.reads(VGPR)).states(3).warning(),
        row(&DGEMM_FMA, any(DGEMM), any(FMA_F64)).states(2),
    ]);
    add(processor.has_dgemm_memory_hazard(), &[
        row(&DGEMM_MEMORY, valu.writes(VECTOR), any(DGEMM)).states(1).then(Carry::Unchanged,
            finally(&DGEMM_MEMORY, any(VMEM | LDS).reads(VECTOR)).states(2)
                .says("{second} reads {registers} too soon after {first} writes it, with an f64 MFMA between them")),
    ]);
    rows
}

/// No hazard of this MFMA needs more wait states.
pub(super) fn longest_need(mfma: &Step) -> u8 {
    if mfma.is(DGEMM) { 19 } else { mfma.detail as u8 + if mfma.is(SGEMM) { 2 } else { 4 } }
}

fn passes(pair: &Pair) -> u8 {
    pair.first.detail as u8
}

fn is_c(pair: &Pair) -> bool {
    pair.role() == Some(if pair.second.is(SPARSE) { Dst } else { Src2 })
}

fn is_exact(pair: &Pair) -> bool {
    pair.operand.is_some_and(|operand| operand.span == pair.span)
}

/// The states until a result can be used. Those of f64 go by 4, 8 and 16 passes.
fn result(pair: &Pair, f64_states: [u8; 3]) -> Need {
    let passes = passes(pair);
    Need::of(match () {
        _ if pair.first.is(DGEMM) => f64_states[usize::from(passes / 8)],
        _ if pair.first.is(SGEMM) => passes + 2,
        _ => passes + 3 + u8::from(pair.processor.has_mfma_late_results() && passes > 2),
    })
}

/// Shipped kernels count on an XDL instruction to write D from its first register on, a share in each pass. The
/// manuals do not say so, so what only that excuses is a warning.
fn in_order(pair: &Pair, need: Need) -> Need {
    let (Some(operand), true) = (pair.operand, pair.first.is(XDL) && pair.second.is(VALU)) else {
        return behind_mfmas(pair, need);
    };
    let (all, used) = (pair.span.numbers(), operand.span.common(pair.span).numbers());
    let ready = 3 + ((used.end - all.start) * usize::from(passes(pair))).div_ceil(all.len());
    behind_mfmas(pair, Need { error: need.error.min(ready as u8), ..need })
}

/// They also count on an XDL instruction to stall until the passes of the one before it are over.
fn behind_mfmas(pair: &Pair, need: Need) -> Need {
    if !pair.first.is(XDL) {
        return need;
    }
    let (mut busy, mut stalled) = (passes(pair), 0u8);
    for step in pair.between().map(|index| &pair.steps[index]) {
        busy = busy.saturating_sub(step.states);
        if step.is(XDL) {
            (stalled, busy) = (stalled.saturating_add(busy), step.detail as u8);
        }
    }
    Need { error: need.error.saturating_sub(stalled), warning: need.warning.max(need.error) }
}

/// Only LLVM has this rule, and MIOpen's kernels store the later registers of a tuple at once, as if each were read a
/// cycle after the one before it.
fn moved_data(pair: &Pair) -> Need {
    let place =
        pair.operand.map_or(0, |operand| pair.span.numbers().start.saturating_sub(operand.span.numbers().start));
    Need { error: 2u8.saturating_sub(place as u8), warning: 2 }
}

/// Where C is D, `mfma-result-write` asks for more.
fn c_overwrite(pair: &Pair, early: u8) -> Need {
    let is_d = pair.graph.operands(pair.indices[0]).iter().any(|operand| operand.writes() && operand.span == pair.span);
    Need::of(if is_d { 0 } else { passes(pair).saturating_sub(early) })
}

/// Whether an MFMA between the two has taken D as its C, and has rewritten all of it that the second reads.
fn is_passed_on(pair: &Pair) -> bool {
    let (graph, [first, second]) = (pair.graph, pair.indices);
    let read = pair.operand.map_or(pair.span, |operand| operand.span.common(pair.span));
    graph.block_of(first) == graph.block_of(second)
        && (first + 1..second).map(|between| graph.operands(between)).any(|operands| {
            operands.iter().any(|operand| operand.role() == Src2 && operand.span == pair.span)
                && operands.iter().any(|operand| operand.writes() && operand.span.covers(read))
        })
}

fn src_c(pair: &Pair) -> Need {
    let (first, second, passes) = (pair.first, pair.second, passes(pair));
    let (is_fast, is_late) = (pair.processor.has_mfma_fast_xdl(), pair.processor.has_mfma_late_results());
    let overlapping = match second.is(XDL) {
        true if first.is(XDL) => Need::of(passes + u8::from(is_fast) + u8::from(is_late)),
        true if first.is(SGEMM) && !is_late => Need::at_best(passes),
        true => Need::NOTHING,
        _ if first.is(XDL) => Need::of(passes + 1 + u8::from(is_late && passes > 2)),
        _ => Need::of(passes + u8::from(first.is(DGEMM) && passes > 4)),
    };
    if !is_exact(pair) {
        return if is_passed_on(pair) { Need::NOTHING } else { overlapping };
    }
    let error = match passes {
        4 if first.is(DGEMM) && second.is(DGEMM) && second.detail == 4 => 4,
        2 if is_fast => 2,
        _ => 0,
    };
    // The manuals let a result pass straight on only to an MFMA of the same kind.
    let opcode = |index: usize| pair.graph.instructions()[index].opcode();
    let changes_kind = is_fast && first.is(XDL) && opcode(pair.indices[0]) != opcode(pair.indices[1]);
    Need { error, warning: if changes_kind { overlapping.error } else { error } }
}
