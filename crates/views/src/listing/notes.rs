//! What a listing says of bytes that are no sound instruction.

use wavelens_base::names::printable;
use wavelens_base::wording::byte_directive;
use wavelens_isa::{Instruction, Severity, Text};
use wavelens_object::Function;

/// Appends what a listing says of an instruction after ` ; `: why it is illegal or unknown, or what its text hides.
#[cold]
pub fn append_notes(instruction: &Instruction, out: &mut Text) {
    for note in instruction.notes().iter().filter(|note| note.severity > Severity::Note) {
        out.push(" ; ");
        out.push(note.severity.name());
        out.push(": ");
        out.push(&*printable(note.to_string().as_bytes()));
    }
}

pub(crate) const LEFTOVER: &str = "the code ends in the middle of a word";

/// The address and the text of the bytes after a function's last whole word.
pub(crate) fn leftover(function: &Function) -> Option<(u64, String)> {
    let (_, rest) = function.code.as_chunks::<4>();
    (!rest.is_empty()).then(|| (function.end() - rest.len() as u64, byte_directive(rest)))
}
