//! For the page: the registers that each instruction names, and where each value is used.

use serde_json::{Value, json};

use crate::analysis::Liveness;
use crate::flow::{Graph, Operand};
use crate::isa::{File, Registers};

/// Values that share a register without replacing each other can each reach every use, which is quadratic. These
/// bound the time and the page's size, several times above what shipped kernels take.
const STEPS_FOR_EACH_INSTRUCTION: usize = 8192;
const STEPS_FOR_EACH_USE: usize = 32;
const MOST_STEPS: usize = 1 << 27;

/// One number for a register of any file. `code.js` has the same.
fn number(file: File, register: u16) -> u32 {
    2048 * file as u32 + u32::from(register)
}

/// Nearly every instruction depends on exec, and scc is never named, so the page follows neither.
fn is_followed(operand: &&Operand) -> bool {
    let Registers { file, first, .. } = operand.registers();
    file != File::Scalar || first < Registers::EXEC_LO
}

/// Each operand as one number: its first register, then 6 bits of count, and a bit each for implicit, write and read.
pub(super) fn operands(graph: &Graph, instruction: usize) -> Vec<u32> {
    let pack = |operand: &Operand| {
        let Registers { file, first, count, .. } = operand.registers();
        let flags =
            u32::from(operand.is_implicit()) << 2 | u32::from(operand.writes()) << 1 | u32::from(operand.reads());
        number(file, first) << 9 | u32::from(count.min(63)) << 3 | flags
    };
    graph.operands(instruction).iter().filter(is_followed).map(pack).collect()
}

/// For each instruction, the values that it writes: `[first register, count, distance to each use…]`. Registers of a
/// tuple that have the same uses share an entry. `None` if following them takes too long.
pub(super) fn values(graph: &Graph, liveness: &Liveness) -> Option<Value> {
    let mut steps = MOST_STEPS.min(STEPS_FOR_EACH_INSTRUCTION * graph.instructions().len());
    let of_instruction = |index: usize| {
        let mut values: Vec<(u32, u32, Vec<usize>)> = Vec::new();
        for operand in graph.operands(index).iter().filter(is_followed).filter(|operand| operand.writes()) {
            let registers = operand.registers();
            for first in registers.first..registers.first + registers.count {
                let uses = liveness.uses_within(index, Registers { first, count: 1, ..registers }, &mut steps)?;
                steps = steps.checked_sub(STEPS_FOR_EACH_USE * uses.len())?;
                match (values.last_mut(), number(registers.file, first)) {
                    (Some(last), next) if last.0 + last.1 == next && last.2 == uses => last.1 += 1,
                    (_, next) => values.push((next, 1, uses)),
                }
            }
        }
        let entry = |(first, count, uses): (u32, u32, Vec<usize>)| {
            let distances = uses.into_iter().map(|user| user as i64 - index as i64);
            json!(Vec::from_iter([first.into(), count.into()].into_iter().chain(distances)))
        };
        Some(values.into_iter().map(entry).collect::<Value>())
    };
    (0..graph.instructions().len()).map(of_instruction).collect()
}
