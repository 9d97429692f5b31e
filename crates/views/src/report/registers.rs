//! For the page: the registers that each instruction names, and where each value is used.

use wavelens_analysis::Liveness;
use wavelens_analysis::flow::{Graph, Operand};
use wavelens_isa::{File, Registers};

/// Values that share a register without replacing each other can each reach every use, which is quadratic. These
/// bound the time and the page's size, several times above what shipped kernels take.
const STEPS_FOR_EACH_INSTRUCTION: usize = 8192;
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
pub(super) fn operands(graph: &Graph, instruction: usize) -> impl Iterator<Item = u32> {
    let pack = |operand: &Operand| {
        let Registers { file, first, count, .. } = operand.registers();
        let flags =
            u32::from(operand.is_implicit()) << 2 | u32::from(operand.writes()) << 1 | u32::from(operand.reads());
        number(file, first) << 9 | u32::from(count.min(63)) << 3 | flags
    };
    graph.operands(instruction).iter().filter(is_followed).map(pack)
}

/// For each instruction, the values that it writes: `[first register, count, distance to each use…]`. Registers of a
/// tuple that have the same uses share an entry. `None` if following them takes too long.
pub(super) fn values(graph: &Graph, liveness: &Liveness) -> Option<Vec<Vec<Vec<i64>>>> {
    let (count, mut writes) = (graph.instructions().len(), Vec::new());
    for index in 0..count {
        for operand in graph.operands(index).iter().filter(is_followed).filter(|operand| operand.writes()) {
            let all = operand.registers();
            writes
                .extend((all.first..all.first + all.count).map(|first| (index, Registers { first, count: 1, ..all })));
        }
    }
    let uses = liveness.uses_of_each(&writes, MOST_STEPS.min(STEPS_FOR_EACH_INSTRUCTION * count))?;
    let mut rest = writes.into_iter().zip(uses).peekable();
    let written_by = |index| {
        let mut values: Vec<Vec<i64>> = Vec::new();
        while let Some(((_, register), uses)) = rest.next_if(|((writer, _), _)| *writer == index) {
            let distances = uses.iter().map(|&user| user as i64 - index as i64);
            let next = number(register.file, register.first).into();
            match values.last_mut().map(Vec::as_mut_slice) {
                Some([first, count, known @ ..])
                    if *first + *count == next && distances.clone().eq(known.iter().copied()) =>
                {
                    *count += 1
                }
                _ => values.push([next, 1].into_iter().chain(distances).collect()),
            }
        }
        values
    };
    Some((0..count).map(written_by).collect())
}
