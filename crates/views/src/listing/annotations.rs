//! The one way to add to a listing: source lines, trace counts, live registers.

use wavelens_base::Result;
use wavelens_isa::{Instruction, Text};
use wavelens_object::{CodeObject, Function};

/// Knows something about code that a listing can show. It is called from many threads.
pub trait Annotator: Sync {
    /// What it has for one function, if anything.
    fn function<'a>(&'a self, object: &'a CodeObject, function: &'a Function) -> Option<Box<dyn Annotations + 'a>>;

    /// Why it has nothing, or not everything, for an object. The error is reported once, and the listing goes on.
    fn check(&self, _object: &CodeObject) -> Result<()> {
        Ok(())
    }
}

/// What is added to the instructions of one function. They come in order of address, and each method appends to `out`.
#[allow(unused_variables)]
pub trait Annotations {
    /// Whether an instruction is listed at all. If any says no, no other method hears of it.
    fn shows(&mut self, address: u64) -> bool {
        true
    }

    /// Text: whole lines, each starting with `;`, above the function's label.
    fn heading(&mut self, out: &mut Text) {}

    /// Text: whole lines, each starting with `;`, above an instruction.
    fn above(&mut self, address: u64, instruction: &Instruction, out: &mut Text) {}

    /// Text: columns of a fixed width to the left of an instruction.
    fn margin(&mut self, address: u64, instruction: &Instruction, out: &mut Text) {}

    /// Text: the margins of some instructions from `address` on, if those are shown and get nothing else. It stops
    /// before `end`. Gives the size of those instructions, and the width of a margin, which is at most 32.
    #[doc(hidden)]
    fn margins(&mut self, address: u64, end: u64, out: &mut Text) -> (u64, usize) {
        (0, 0)
    }

    /// Text: the end of an instruction's line, starting with ` ; `.
    fn remark(&mut self, address: u64, instruction: &Instruction, out: &mut Text) {}

    /// JSON: further members of an instruction's object, each with a comma before it, as in `,"size":8`.
    fn json(&mut self, address: u64, instruction: &Instruction, out: &mut Text) {}
}
