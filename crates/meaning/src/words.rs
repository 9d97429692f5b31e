//! A line of the description, as text and words.

use std::ops::BitOr;

use wavelens_isa::Opcode;

/// What the description says that an opcode does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Meaning {
    /// Rust, in which `a`, `b` and `c` are the sources and `d` is the destination; or a sentence that says why there
    /// is none.
    pub text: &'static str,
    /// What an integer instruction does instead if it has `clamp`.
    pub clamped: Option<&'static str>,
    pub(crate) words: Words,
}

impl Meaning {
    /// Every opcode has one.
    ///
    /// ```
    /// use wavelens_isa::Opcode;
    /// use wavelens_meaning::Meaning;
    ///
    /// assert_eq!(Meaning::of(Opcode::V_SUBREV_F32).text, "d = b - a");
    /// ```
    pub fn of(opcode: Opcode) -> Meaning {
        crate::lines::facts(opcode.index())
    }

    /// Whether its line has any of these words.
    pub fn is(self, any_of: Words) -> bool {
        self.words.0 & any_of.0 != 0
    }

    /// Whether its text is Rust, and not a sentence.
    pub fn is_rust(self) -> bool {
        !self.is(Words::IDLE | Words::ROUTINE | Words::REFUSED)
    }
}

/// A set of the words that a line has in brackets. Join them with `|`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Words(u32);

impl Words {
    pub(crate) const NONE: Words = Words(0);
    /// The line gives each element of the destination from the same element of each source that has several.
    pub const EACH: Words = Words(1 << 0);
    /// As `EACH`, but `a` stands in turn for the first and the second source.
    pub const PAIRS: Words = Words(1 << 1);
    /// As `EACH`, but the first two sources stay whole.
    pub const SLIDES: Words = Words(1 << 2);
    /// The line also holds with its two operands exchanged.
    pub const SWAPS: Words = Words(1 << 3);
    /// The line sees the bits of its floats.
    pub const BITS: Words = Words(1 << 4);
    /// Its arithmetic follows the rounding mode.
    pub const ROUNDS: Words = Words(1 << 5);
    /// Its result is rounded to the nearest in every mode.
    pub const NEAREST: Words = Words(1 << 6);
    /// Its result is rounded toward zero in every mode.
    pub const TO_ZERO: Words = Words(1 << 7);
    /// Denormals count as zero in every mode.
    pub const FLUSHES: Words = Words(1 << 8);
    /// Denormals are kept in every mode.
    pub const KEEPS: Words = Words(1 << 9);
    /// Denormal sources are kept in every mode.
    pub const READS_DENORMALS: Words = Words(1 << 10);
    /// A denormal result is kept in every mode.
    pub const SELECTS: Words = Words(1 << 11);
    /// The last bits of the hardware's result may differ.
    pub const APPROXIMATE: Words = Words(1 << 12);
    /// It changes nothing.
    pub const IDLE: Words = Words(1 << 13);
    /// It is no function of one lane's operands, so an emulator has a routine for it.
    pub const ROUTINE: Words = Words(1 << 14);
    /// What it does is not modelled.
    pub const REFUSED: Words = Words(1 << 15);
    /// Each bit of its results depends only on the same bit of its sources, and in the same way.
    pub const BITWISE: Words = Words(1 << 16);

    pub(crate) const fn or(self, other: Words) -> Words {
        Words(self.0 | other.0)
    }
}

impl BitOr for Words {
    type Output = Words;

    fn bitor(self, other: Words) -> Words {
        self.or(other)
    }
}
