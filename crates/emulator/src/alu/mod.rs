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
mod vector;

use wavelens_isa::{Access, File, Instruction, Registers, Traits};
use wavelens_meaning::{Meaning, ScalarFunction, Words};

use crate::wave::Wave;
use indexing::Indexed;
pub(crate) use indexing::Offsets;

/// A part of an instruction's work. It is given the lanes to work on, and gives those for the next step.
type Step = Box<dyn Fn(&mut Wave, u64) -> u64 + Send + Sync>;

/// What an instruction does with given register numbers.
enum Work {
    Scalar(ScalarFunction<Wave>, Box<scalar::Places>),
    /// The first step, which is often the only one, and the others.
    Steps(Step, Box<[Step]>),
}

impl Work {
    fn of(steps: impl IntoIterator<Item = Step>) -> Work {
        let mut steps = steps.into_iter();
        Work::Steps(steps.next().unwrap_or_else(|| Box::new(|_, lanes| lanes)), steps.collect())
    }

    #[inline(always)]
    fn run(&self, wave: &mut Wave) {
        match self {
            Work::Scalar(function, places) => function(wave, places),
            Work::Steps(first, others) => {
                let lanes = first(wave, wave.exec());
                others.iter().fold(lanes, |lanes, step| step(wave, lanes));
            }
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
        work = Work::of([Box::new(move |wave: &mut Wave, lanes| {
            indexed.run(wave);
            lanes
        }) as Step]);
    }
    Some(Operation { work, indexed: Box::new(Indexed::new(*instruction)) })
}

fn compile(instruction: &Instruction, offsets: Offsets) -> Option<Work> {
    let (work, mut reads_derived) = (compile_line(instruction, offsets)?, false);
    instruction.accesses(|Access { registers: Registers { file, first, .. }, .. }| {
        reads_derived |= file == File::Scalar && matches!(first, Registers::VCCZ | Registers::EXECZ);
    });
    if !reads_derived {
        return Some(work);
    }
    Some(Work::of([Box::new(move |wave: &mut Wave, lanes| {
        wave.derive();
        work.run(wave);
        lanes
    }) as Step]))
}

fn compile_line(instruction: &Instruction, offsets: Offsets) -> Option<Work> {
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
    Some(Work::of(steps))
}
