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

use std::sync::Arc;

use wavelens_isa::{Instruction, Traits};
use wavelens_meaning::{Meaning, Words};

use crate::wave::Wave;
use indexing::{Indexed, Offsets};

/// A part of an instruction's work. It is given the lanes to work on, and gives those for the next step.
type Step = Arc<dyn Fn(&mut Wave, u64) -> u64 + Send + Sync>;

/// An ALU instruction, decoded once.
#[derive(Clone)]
pub struct Operation {
    step: Step,
    indexed: Arc<Indexed>,
}

impl Operation {
    /// Executes it. An ALU instruction touches only its wave, and cannot fail.
    #[inline(always)]
    pub fn run(&self, wave: &mut Wave) {
        (self.step)(wave, wave.exec());
    }

    /// Executes it while [`Wave::is_indexing`].
    pub fn run_indexed(&self, wave: &mut Wave) {
        self.indexed.run(wave, wave.exec());
    }
}

/// `None` if the description has no line for the instruction, or an operand is one that cannot be read.
pub fn decode(instruction: &Instruction) -> Option<Operation> {
    let mut step = compile(instruction, Offsets::default())?;
    let indexed = Arc::new(Indexed::new(*instruction));
    if instruction.is(Traits::RELATIVE_SOURCE | Traits::RELATIVE_DESTINATION) {
        let indexed = Arc::clone(&indexed);
        step = Arc::new(move |wave, lanes| indexed.run(wave, lanes));
    }
    Some(Operation { step, indexed })
}

fn compile(instruction: &Instruction, offsets: Offsets) -> Option<Step> {
    let opcode = instruction.opcode()?;
    if Meaning::of(opcode).is(Words::REFUSED) {
        None
    } else if Meaning::of(opcode).is(Words::IDLE) {
        Some(in_turn(Vec::new()))
    } else if let Some(function) = wavelens_meaning::scalar_function(opcode) {
        scalar::compile(instruction, function, offsets)
    } else if opcode.matrix_shape().is_some() {
        matrix::compile(instruction, offsets)
    } else {
        vector::compile(instruction, offsets).map(in_turn)
    }
}

fn in_turn(steps: Vec<Step>) -> Step {
    match <[Step; 1]>::try_from(steps) {
        Ok([only]) => only,
        Err(steps) => Arc::new(move |wave, lanes| steps.iter().fold(lanes, |lanes, step| step(wave, lanes))),
    }
}
