//! The types of the values that operands hold.

use core::fmt;

/// What the bits of an element mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    /// Nothing in particular: they are moved, masked or counted.
    Bits,
    /// An integer without a sign.
    Unsigned,
    /// An integer in two's complement.
    Signed,
    /// An integer that has a sign if the operand's `neg_lo` bit is set.
    EitherSign,
    /// A binary float of IEEE 754, or one of fp8, fp6 and fp4.
    Float,
    /// A float with more of its bits in the exponent: bf16, bf8 or bf6.
    BrainFloat,
    /// xf32: a float of 32 bits, of whose fraction only 10 count.
    TensorFloat,
    /// A float of up to 8 bits, in the format that a modifier chooses.
    ChosenFloat,
}

/// The type of a value, such as `u8`, `f32` or `f16x2`. An operand with room for more, as of a matrix, holds several.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type {
    /// What each element is.
    pub number: Number,
    /// The size of each element.
    pub bits: u16,
    /// How many elements are packed together.
    pub count: u8,
}

impl Type {
    /// A type of one element.
    pub const fn new(number: Number, bits: u16) -> Type {
        Type { number, bits, count: 1 }
    }

    /// The bits of all its elements.
    pub const fn total_bits(self) -> u32 {
        self.bits as u32 * self.count as u32
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letters = match self.number {
            Number::Bits => "b",
            Number::Unsigned => "u",
            Number::Signed => "i",
            Number::EitherSign => "iu",
            Number::Float if self.bits < 16 => "fp",
            Number::Float => "f",
            Number::BrainFloat => "bf",
            Number::TensorFloat => "xf",
            Number::ChosenFloat => "anyf",
        };
        write!(f, "{letters}{}", self.bits)?;
        if self.count > 1 { write!(f, "x{}", self.count) } else { Ok(()) }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
