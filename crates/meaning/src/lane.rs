//! The lines of the vector ALU, as functions of one lane.

use wavelens_isa::Opcode;

use crate::{Format, Mode, Rounding};

/// What one lane reads.
#[derive(Clone, Copy)]
pub struct Input {
    /// The bits of `a`, `b`, `c` and the old `d`. A float of fewer than 32 bits comes as an f32, unless it is packed.
    pub values: [u64; 4],
    /// Its bit of the carry or the mask.
    pub mask: bool,
    /// Its number.
    pub lane: u32,
}

/// What one lane writes.
#[derive(Clone, Copy)]
pub struct Output {
    /// The bits of `d`, with zeros above them. A float of fewer than 32 bits is an f32 that has yet to be rounded.
    pub value: u64,
    /// Its bit of the carry, or the result of a compare.
    pub mask: bool,
}

/// What is the same in all lanes.
#[derive(Clone, Copy)]
pub struct Context {
    /// The wave's mode, but for what the instruction overrides.
    pub mode: Mode,
    /// How arithmetic rounds.
    pub rounding: Rounding,
    /// The format of the result if that is a float, else of the first source.
    pub format: Format,
    /// Which element of the destination is being computed.
    pub element: u32,
    /// The truth table of `bitop3`.
    pub bitop: u32,
    /// Whether `neg_lo` gives the elements of `a` and of `b` a sign.
    pub signed: [bool; 2],
}

/// A function of one lane, which a loop over lanes can inline.
pub trait Lanewise: Copy + Send + Sync + 'static {
    /// How many words it reads of each of [`Input::values`].
    const READS: [usize; 4];
    /// How many words its result has.
    const WRITES: usize;
    /// Whether it reads [`Input::mask`].
    const READS_MASK: bool = false;
    /// Whether it computes [`Output::mask`].
    const WRITES_MASK: bool = false;

    /// Computes one lane.
    fn lane(&self, input: Input, context: &Context) -> Output;
}

/// Receives the function of an opcode as a type, and so can be compiled for it.
pub trait Visitor {
    /// What it makes of the function.
    type Output;

    /// Receives a function that does not round by the mode.
    fn visit<F: Lanewise + Default>(self) -> Self::Output;

    /// Receives one that does. It is much shorter where the compiler knows that [`Context::rounding`] is to the nearest.
    fn visit_rounding<F: Lanewise + Default>(self) -> Self::Output;
}

/// Hands the visitor the function of a vector opcode, or of a scalar one that has floats.
pub fn lanewise<V: Visitor>(opcode: Opcode, clamp: bool, visitor: V) -> Option<V::Output> {
    crate::lines::lanewise(opcode.index(), clamp, visitor)
}
