//! Reads the operands of a form from an instruction's bits. Printing, legality and accesses all read them here.

use crate::decode::{LONGEST, join};
use crate::tables::{Class, Dialect, Field, Operand, PooledText, Properties, Shape, Sizing};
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
    /// The fifth, which only an image's address reaches.
    pub last_word: u32,
    pub target: Target,
    pub shape: &'static Shape,
    pub dialect: &'static Dialect,
}

/// What a register operand holds.
#[derive(Clone, Copy)]
pub struct DecodedOperand {
    pub code: u16,
    /// 0 for `off`.
    pub width: u8,
    pub spelling: PooledText,
    /// Whether it names the high half of a VGPR.
    pub high: bool,
}

impl DecodedOperand {
    #[inline]
    pub fn class(&self) -> Class {
        self.spelling.class()
    }

    pub fn overlaps(&self, other: &DecodedOperand) -> bool {
        self.code < other.code + u16::from(other.width) && other.code < self.code + u16::from(self.width)
    }
}

impl View {
    #[inline]
    pub fn new(target: Target, shape: &'static Shape, words: [u32; LONGEST]) -> View {
        View {
            bits: join(&words),
            last_word: words[LONGEST - 1],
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

    /// Whether the operands are all that there is to print and to review.
    #[inline(always)]
    pub fn is_bare(&self) -> bool {
        const SPECIAL: Properties = Properties::NO_SUCH_FORM
            .or(Properties::SECOND_CHOICE)
            .or(Properties::OTHER_BITS)
            .or(Properties::NO_OVERLAP)
            .or(Properties::EVEN_DATA);
        let shape = self.shape;
        (self.bits ^ shape.base) & shape.watched == 0 && !shape.always_modified && !shape.is(SPECIAL)
    }

    /// The spelling of an operand, if that is all there is to say of it, as it is of most.
    #[inline(always)]
    pub fn plain(&self, operand: &Operand) -> Option<PooledText> {
        let code = self.simple_code(operand);
        let spelling =
            self.dialect.spelling(code.min(code.wrapping_sub(ACC_FLIP)), operand.widths[self.target.wave as usize]);
        (spelling.is_among(operand.plain) && self.bits as u64 & operand.marks == 0).then_some(spelling)
    }

    #[inline(always)]
    fn simple_code(&self, operand: &Operand) -> u16 {
        let (rotation, mask) = operand.run;
        (self.bits as u64).rotate_right(rotation.into()) as u16 & mask ^ operand.flip
    }

    #[inline(always)]
    pub fn read(&self, operand: &Operand) -> DecodedOperand {
        let (mut code, mut width, mut high) =
            (self.simple_code(operand), operand.widths[self.target.wave as usize], false);
        if !operand.is_simple {
            (code, width) = self.code_and_width(operand);
        }
        if self.bits & self.shape.marks != 0 {
            code ^= ACC_FLIP * u16::from(operand.acc.is_set(self.bits));
            high = operand.half.is_set(self.bits) & (code >= VGPRS);
            code &= !(u16::from(high & operand.has_half_in_code()) << 7);
        }
        code = code.min(code.wrapping_sub(ACC_FLIP));
        DecodedOperand { code, width, spelling: self.dialect.spelling(code, width), high }
    }

    #[inline(never)]
    fn code_and_width(&self, operand: &Operand) -> (u16, u8) {
        ((operand.bits.read(self.bits) as u16) << operand.shift ^ operand.flip, self.width(operand))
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

    /// The bits of its field, and what they hold for a code; `None` if the field cannot say that code.
    #[inline(always)]
    pub fn place(&self, code: u16) -> Option<(u128, u128)> {
        let ((rotation, mask), shifted) = (self.run, u64::from(code ^ self.flip));
        if self.is_simple {
            let back = |value: u64| u128::from(value.rotate_left(rotation.into()));
            return (shifted & !u64::from(mask) == 0).then(|| (back(mask.into()), back(shifted)));
        }
        (shifted & !(self.bits.max() << self.shift) == 0)
            .then(|| (self.bits.mask(), self.bits.place(shifted >> self.shift)))
    }

    #[inline]
    pub fn accepts(&self, class: Class) -> bool {
        self.accepts >> class as u32 & 1 != 0
    }
}
