//! Later LLVM and Mesa fill unused sources with a constant. Source says so once, in place of a `stray:` on many lines.

use wavelens_isa::{Instruction, Text};
use wavelens_object::{CodeObject, Function};

use super::writer::Writer;

/// So many instructions at the start of an object show the habit of what made it.
const SAMPLE: usize = 2048;

/// Whether most instructions with an unused source have it filled.
pub(super) fn is_usual_in(object: &CodeObject) -> bool {
    let vote = |(_, instruction): (u64, Instruction)| match instruction.with_other_filling() {
        other if other == instruction => 0,
        other if other == instruction.without_stray_bits() => 1,
        _ => -1,
    };
    object.functions().iter().flat_map(Function::instructions).take(SAMPLE).map(vote).sum::<i32>() > 0
}

impl Writer<'_> {
    /// Turns the filling on, if this source has it.
    pub fn filling(&self, out: &mut Text) {
        out.push(if self.outline.fills_sources { ".wavelens_fill_sources 1\n" } else { "" });
    }

    /// Appends a line that assembles to the instruction's words in this source.
    pub(super) fn print_exact(&self, instruction: &Instruction, operand: Option<&[u8]>, out: &mut Text) {
        let start = out.len();
        // The assembler does not fill what is written as data.
        if !(self.outline.fills_sources && instruction.with_other_filling().print_source(out, operand)) {
            out.truncate(start);
            instruction.print_source(out, operand);
        }
    }
}
