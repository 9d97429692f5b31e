//! The scalar and the vector ALU, with the matrix instructions.
//!
//! An instruction is decoded into a few steps. One runs its line of the description over the lanes. Those before it
//! bring each source into the form that the line expects, and those after it put the result in its place. A plain
//! instruction needs neither.

mod dpp;
mod indexing;
mod lanes;
mod matrix;
mod modifiers;
mod results;
mod scalar;
mod sources;
mod vector;

use wavelens_isa::{Instruction, Traits};
use wavelens_meaning::{Meaning, ScalarFunction, Words};

use crate::wave::Wave;
use indexing::{Indexed, Offsets};

/// A part of an instruction's work. It is given the lanes to work on, and gives those for the next step.
type Step = Box<dyn Fn(&mut Wave, u64) -> u64 + Send + Sync>;

/// What an instruction does with given register numbers.
enum Work {
    Scalar(ScalarFunction<Wave>, Box<scalar::Places>),
    Steps(Box<[Step]>),
}

impl Work {
    #[inline(always)]
    fn run(&self, wave: &mut Wave) {
        match self {
            Work::Scalar(function, places) => function(wave, places),
            Work::Steps(steps) => _ = steps.iter().fold(wave.exec(), |lanes, step| step(wave, lanes)),
        }
    }
}

/// An ALU instruction, decoded once.
pub struct Operation {
    work: Work,
    indexed: Box<Indexed>,
}

impl Operation {
    /// Executes it. An ALU instruction touches only its wave, and cannot fail.
    #[inline(always)]
    pub fn run(&self, wave: &mut Wave) {
        self.work.run(wave);
    }

    /// Executes it while [`Wave::is_indexing`].
    pub fn run_indexed(&self, wave: &mut Wave) {
        self.indexed.run(wave);
    }
}

/// `None` if the description has no line for the instruction, or an operand is one that cannot be read.
pub fn decode(instruction: &Instruction) -> Option<Operation> {
    let mut work = compile(instruction, Offsets::default())?;
    if instruction.is(Traits::RELATIVE_SOURCE | Traits::RELATIVE_DESTINATION) {
        let indexed = Indexed::new(*instruction);
        work = Work::Steps(Box::new([Box::new(move |wave: &mut Wave, lanes| {
            indexed.run(wave);
            lanes
        })]));
    }
    Some(Operation { work, indexed: Box::new(Indexed::new(*instruction)) })
}

fn compile(instruction: &Instruction, offsets: Offsets) -> Option<Work> {
    let opcode = instruction.opcode()?;
    if let Some(function) = wavelens_meaning::scalar_function_for(opcode) {
        return scalar::compile(instruction, function, offsets);
    }
    let steps = match Meaning::of(opcode) {
        meaning if meaning.is(Words::REFUSED) => return None,
        meaning if meaning.is(Words::IDLE) => Vec::new(),
        _ if opcode.matrix_shape().is_some() => vec![matrix::compile(instruction, offsets)?],
        _ => vector::compile(instruction, offsets)?,
    };
    Some(Work::Steps(steps.into()))
}
