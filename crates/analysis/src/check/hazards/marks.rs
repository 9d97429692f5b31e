//! Which pairs of SGPRs the VALU may have read before each instruction, which decides where `sgpr-wait-alu` applies.

use crate::check::class::*;
use crate::check::step::Step;
use crate::check::subject::Start;
use crate::flow::{Graph, Operand, bank};

/// The pairs of `ttmp0` to `ttmp15`. LLVM's code relies on a SALU read of these to wait as one of a marked pair does.
const TRAP_REGISTERS: u64 = 0xff << 54;

/// Gives the steps their classes `WRITES_MARKED`, `SALU_READS_MARKED` and `SALU_READS_VCC`.
pub(in crate::check) fn mark(graph: &Graph, start: Start, steps: &mut [Step]) {
    let pair = |operand: &Operand| 1u64 << (operand.span.numbers().start / 2 % 64);
    graph.solve(
        |block| if block == 0 && start == Start::Call { u64::MAX } else { 0 },
        |block, marks| {
            for index in graph.blocks()[block].instructions() {
                let step = &mut steps[index];
                let operands = graph.operands(index).iter().filter(|operand| operand.is_in(bank::SGPR | bank::VCC));
                for read in operands.clone().filter(|operand| operand.reads()) {
                    if step.is(VALU) {
                        *marks |= pair(read);
                    } else if step.is(SALU | CONTROL) && (*marks | TRAP_REGISTERS) & pair(read) != 0 {
                        step.class |= if read.is_in(bank::VCC) { SALU_READS_VCC } else { SALU_READS_MARKED };
                    }
                }
                if step.is(SALU | VALU)
                    && operands.filter(|operand| operand.writes()).any(|written| *marks & pair(written) != 0)
                {
                    step.class |= WRITES_MARKED;
                }
            }
            if graph.blocks()[block].calls() {
                *marks = u64::MAX;
            }
        },
    );
}
