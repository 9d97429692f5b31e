//! The pool that holds all text: mnemonics, registers and names.

use super::Class;

static TEXT: &str = include_str!(concat!(env!("OUT_DIR"), "/text.txt"));

/// A piece of text in the pool, which can be copied with whatever follows it.
#[derive(Clone, Copy)]
pub struct PooledText(pub(super) u32);

impl PooledText {
    #[inline]
    pub const fn len(self) -> usize {
        self.0 as usize & 127
    }

    #[inline]
    pub const fn bytes(self) -> &'static [u8] {
        TEXT.as_bytes().split_at(self.0 as usize >> 12).1.split_at(self.len()).0
    }

    pub fn as_str(self) -> &'static str {
        &TEXT[self.0 as usize >> 12..][..self.len()]
    }

    /// Its text, and what follows it in the pool.
    #[inline(always)]
    pub fn padded<const N: usize>(self) -> &'static [u8; N] {
        let start = self.0 as usize >> 12;
        TEXT.as_bytes()[start..start + N].as_array().expect("the range has that length")
    }

    #[inline]
    pub fn write<const N: usize>(self, out: &mut crate::Text) {
        out.padded(self.padded::<N>(), self.len());
    }

    /// The class of the operand code that this spells.
    #[inline]
    pub fn class(self) -> Class {
        Class::ALL[(self.0 >> 7 & 31) as usize]
    }

    /// Whether that class is one of a set.
    #[inline]
    pub fn is_among(self, classes: u32) -> bool {
        classes >> (self.0 >> 7 & 31) & 1 != 0
    }
}
