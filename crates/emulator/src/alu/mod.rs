//! The scalar and the vector ALU, with the matrix instructions.
//!
//! An instruction is decoded into a few steps. One runs its line of the description over the lanes. Those before it
//! bring each source into the form that the line expects, and those after it put the result in its place. A plain
//! instruction needs neither.

mod block_scale;
mod dpp;
mod indexing;
mod lanes;
mod matrix;
mod modifiers;
mod results;
mod scalar;
mod sources;
mod step;
mod vector;

use wavelens_isa::{Access, File, Instruction, Registers, Traits};
use wavelens_meaning::{Meaning, Words};

use crate::wave::Wave;
use indexing::Indexed;
pub(crate) use indexing::Offsets;
pub(crate) use step::{Step, run};

/// An ALU instruction, decoded once.
pub struct Operation {
    steps: Vec<Step>,
    indexed: Box<Indexed>,
}

impl Operation {
    /// Executes it. An ALU instruction touches only its wave, and cannot fail.
    #[inline(always)]
    pub fn run(&self, wave: &mut Wave) {
        run(&self.steps, wave);
    }

    /// Executes it while [`Wave::is_indexing`].
    pub fn run_indexed(&self, wave: &mut Wave) {
        self.indexed.run(wave);
    }

    /// For one who runs them in a row with those of other instructions, in place of [`Operation::run`].
    pub(crate) fn take_steps(&mut self) -> Vec<Step> {
        std::mem::take(&mut self.steps)
    }
}

/// `None` if the description has no line for the instruction, or an operand is one that cannot be read.
pub fn decode(instruction: &Instruction) -> Option<Operation> {
    let mut steps = compile(instruction, Offsets::default())?;
    if instruction.is(Traits::RELATIVE_SOURCE | Traits::RELATIVE_DESTINATION) {
        let indexed = Indexed::new(*instruction);
        steps = vec![Step::new(move |wave, _| {
            indexed.run(wave);
            wave.exec()
        })];
    }
    Some(Operation { steps, indexed: Box::new(Indexed::new(*instruction)) })
}

fn compile(instruction: &Instruction, offsets: Offsets) -> Option<Vec<Step>> {
    let (opcode, mut reads_derived, mut writes_exec) = (instruction.opcode()?, false, false);
    instruction.accesses(|Access { registers, writes, .. }| {
        let exec = Registers { file: File::Scalar, first: Registers::EXEC_LO, count: 2, ..registers };
        writes_exec |= writes && registers.overlaps(exec);
        reads_derived |=
            registers.file == File::Scalar && matches!(registers.first, Registers::VCCZ | Registers::EXECZ);
    });
    let mut steps = match Meaning::of(opcode) {
        _ if let Some(line) = scalar::line(opcode) => {
            vec![line(scalar::Places::of(instruction, offsets)?, writes_exec)]
        }
        meaning if meaning.is(Words::REFUSED) => return None,
        meaning if meaning.is(Words::IDLE) => Vec::new(),
        _ if opcode.matrix_shape().is_some() => vec![matrix::compile(instruction, offsets)?],
        _ => vector::compile(instruction, offsets, writes_exec)?,
    };
    if reads_derived {
        let derive = |wave: &mut Wave, lanes| {
            wave.derive();
            lanes
        };
        steps.insert(0, Step::new(derive));
    }
    Some(steps)
}
