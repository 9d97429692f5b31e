//! The scalar and the vector ALU, with the matrix instructions.

use wavelens_isa::Instruction;

use crate::wave::Wave;

/// An ALU instruction, decoded once: a function, and the numbers of its registers.
#[derive(Clone)]
pub struct Operation {
    run: fn(&mut Wave, &Operation),
}

impl Operation {
    /// Executes it. An ALU instruction touches only its wave, and cannot fail.
    #[inline(always)]
    pub fn run(&self, wave: &mut Wave) {
        (self.run)(wave, self);
    }

    /// Executes it while [`Wave::is_indexing`].
    pub fn run_indexed(&self, wave: &mut Wave) {
        self.run(wave);
    }
}

/// `None` if the instruction has no meaning in the description.
pub fn decode(_instruction: &Instruction) -> Option<Operation> {
    None
}
