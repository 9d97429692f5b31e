//! Reads the operands of a form from an instruction's bits. Printing, legality and accesses all read them here.

use crate::decode::{LONGEST, join};
use crate::tables::{Class, Dialect, Field, Fragment, Operand, Shape, Sizing};
use crate::{Target, image};

/// The first code of the VGPRs, and of the AGPRs.
pub const VGPRS: u16 = 256;
pub const AGPRS: u16 = 512;
/// What an `acc` bit inverts in a code. A scalar code then lies past the AGPRs, and keeps its meaning.
pub const ACC_FLIP: u16 = 768;

/// An instruction's bits, seen through a shape.
#[derive(Clone, Copy)]
pub struct View {
    pub bits: u128,
    pub words: [u32; LONGEST],
    /// Whether any operand has a neg, abs, sext, half or acc bit set.
    pub is_marked: bool,
    /// Whether any has a neg, abs or sext bit set.
    pub has_signs: bool,
    pub target: Target,
    pub shape: &'static Shape,
    pub dialect: &'static Dialect,
}

/// What a register operand holds.
#[derive(Clone, Copy)]
pub struct Reading {
    pub code: u16,
    /// 0 for `off`.
    pub width: u8,
    pub spelling: Fragment,
    /// Whether it names the high half of a VGPR.
    pub high: bool,
}

impl Reading {
    #[inline]
    pub fn class(&self) -> Class {
        self.spelling.class()
    }

    pub fn overlaps(&self, other: &Reading) -> bool {
        self.code < other.code + u16::from(other.width) && other.code < self.code + u16::from(self.width)
    }
}

impl View {
    #[inline]
    pub fn new(target: Target, shape: &'static Shape, words: [u32; LONGEST]) -> View {
        let bits = join(&words);
        View {
            bits,
            words,
            is_marked: bits & shape.marks != 0,
            has_signs: bits & shape.signs != 0,
            target,
            shape,
            dialect: Dialect::of(target.processor),
        }
    }

    /// A field's value; 0 if the form has no such field.
    #[inline]
    pub fn field(&self, field: Field) -> u64 {
        self.shape.bits_of(field).map_or(0, |bits| bits.read(self.bits))
    }

    #[inline]
    pub fn literal(&self) -> u64 {
        self.bits.unbounded_shr(32 * u32::from(self.shape.literal_at)) as u64
    }

    /// Whether the text has any modifier.
    #[inline(always)]
    pub fn is_modified(&self) -> bool {
        ((self.bits ^ self.shape.base) & self.shape.modified != 0) | self.shape.always_modified
    }

    #[inline(always)]
    pub fn read(&self, operand: &Operand) -> Reading {
        let (word, at, mask) = operand.run;
        let mut number = self.words[usize::from(word & 3)].wrapping_shr(at.into()) as u16 & mask;
        let mut width = operand.widths[self.target.wave as usize];
        if !operand.is_simple {
            (number, width) = self.number_and_width(operand);
        }
        let (mut code, mut high) = (number.wrapping_shl(operand.shift.into()) ^ operand.flip, false);
        if self.is_marked {
            code ^= ACC_FLIP * u16::from(operand.acc.is_set(&self.words));
            high = operand.half.is_set(&self.words) & (code >= VGPRS);
            code &= !(u16::from(high & operand.has_half_in_code()) << 7);
        }
        code = code.min(code.wrapping_sub(ACC_FLIP));
        Reading { code, width, spelling: self.dialect.spelling(code, width), high }
    }

    #[inline(never)]
    fn number_and_width(&self, operand: &Operand) -> (u16, u8) {
        (operand.bits.read(self.bits) as u16, self.width(operand))
    }

    /// How many registers an operand has.
    #[inline(always)]
    pub fn width(&self, operand: &Operand) -> u8 {
        let width = operand.widths[self.target.wave as usize];
        if operand.sizing == Sizing::Fixed { width } else { self.varying_width(operand, width) }
    }

    fn varying_width(&self, operand: &Operand, width: u8) -> u8 {
        let value = operand.sized_by.read(self.bits);
        match operand.sizing {
            Sizing::Fixed => width,
            Sizing::Counted => width + value.count_ones() as u8,
            Sizing::Switched => width * value as u8,
            // Formats 2 and 3 have six bits for an element, 4 has four, and the others eight.
            Sizing::Scaled if value == 2 || value == 3 => width / 8 * 6,
            Sizing::Scaled if value == 4 => width / 2,
            Sizing::Scaled => width,
            Sizing::ImageData => image::data_width(self),
        }
    }
}

impl Operand {
    /// Whether the top bit of its register number picks the half, as in the one-word encodings.
    #[inline]
    pub fn has_half_in_code(&self) -> bool {
        self.half.0 == self.bits.0[0].0 + 7
    }

    #[inline]
    pub fn accepts(&self, class: Class) -> bool {
        self.accepts >> class as u32 & 1 != 0
    }
}
