//! From bytes to instructions.

mod lookup;

pub use lookup::{Groups, Leaf, Sources};

use crate::tables::{Dialect, Field, FormId, Properties, Shape};
use crate::{Instruction, Processor, Target};

/// The words of the longest instruction.
pub const LONGEST: usize = 5;

impl Target {
    /// The instruction at the start of `code`; `None` if there are fewer than four bytes.
    ///
    /// Any word is an instruction, perhaps an unknown one. One that `code` cuts short is unknown, and takes
    /// the words that are left.
    ///
    /// ```
    /// use wavelens_isa::{Status, Target};
    ///
    /// let target: Target = "gfx1030".parse()?;
    /// let instruction = target.decode(&[0x0b, 0x00, 0x61, 0xd7, 0x01, 0x40, 0x2d, 0x04]).unwrap();
    /// assert_eq!(instruction.to_string(), "v_writelane_b32 v11, s1, 32");
    /// assert_eq!(instruction.status(), Status::Stray);
    /// # Ok::<(), wavelens_isa::TargetError>(())
    /// ```
    #[inline(always)]
    pub fn decode(self, code: &[u8]) -> Option<Instruction> {
        self.instructions(code).next().map(|(_, instruction)| instruction)
    }

    /// Every instruction of `code`, with its byte offset. Up to three last bytes are left over.
    #[inline]
    pub fn instructions(self, code: &[u8]) -> Instructions<'_> {
        Instructions { target: self, dialect: Dialect::of(self.processor), code, offset: 0 }
    }

    /// The instruction that starts with these words.
    #[inline(always)]
    pub(crate) fn decode_words(self, dialect: &Dialect, words: [u32; LONGEST]) -> Instruction {
        let group = dialect.groups().of(words[0]);
        let leaf = group.leaf(words[0]);
        let (mut form, mut len) = (leaf.usual(), group.size() as u8 / 4);
        if leaf.is_undecided() | group.sources().may_need_more_words(join(&words) as u64) {
            (form, len) = self.processor.decide_form(dialect, leaf, join(&words));
        }
        Instruction::new(self, form, len, words)
    }
}

impl Processor {
    /// The form and the size of an instruction whose opcode does not settle them.
    #[inline(never)]
    fn decide_form(self, dialect: &Dialect, leaf: Leaf, bits: u128) -> (FormId, u8) {
        let form = leaf.choose(bits);
        let shape = form.shape();
        let mut len = self.size_with_literal(shape, bits);
        if shape.is(Properties::FIRST_HALF) {
            let second = dialect.second_half(bits as u32).choose(bits);
            if !second.is_known() {
                return (FormId::NONE, len);
            }
            len = len.max(self.size_with_literal(second.shape(), bits));
        } else if shape.unit == crate::Unit::Image {
            len += shape.bits_of(Field::Nsa).map_or(0, |nsa| nsa.read(bits) as u8);
        }
        (form, len)
    }

    #[inline(always)]
    fn size_with_literal(self, shape: &Shape, bits: u128) -> u8 {
        // Codes 254 and 255 differ in their lowest bit.
        let sources = shape.sources.among(bits as u64 | shape.fetching, 0xff) & shape.fetching;
        match (sources & bits as u64 != 0, sources & !(bits as u64) != 0 && self.has_literal64()) {
            (_, true) => shape.literal_at + 2,
            (true, _) => shape.words.max(shape.literal_at + 1),
            _ => shape.words,
        }
    }
}

/// The first four words, which hold every field.
#[inline]
pub fn join(words: &[u32; LONGEST]) -> u128 {
    words[..4].iter().rev().fold(0, |bits, &word| bits << 32 | u128::from(word))
}

/// The words of these bits.
#[inline]
pub fn split(bits: u128) -> [u32; LONGEST] {
    core::array::from_fn(|index| bits.unbounded_shr(32 * index as u32) as u32)
}

/// The words with these bits inverted.
#[inline]
pub fn invert(words: [u32; LONGEST], bits: [u32; LONGEST]) -> [u32; LONGEST] {
    core::array::from_fn(|index| words[index] ^ bits[index])
}

/// The instructions of some code, each with its byte offset.
#[derive(Clone)]
pub struct Instructions<'a> {
    target: Target,
    dialect: &'static Dialect,
    code: &'a [u8],
    offset: usize,
}

impl Iterator for Instructions<'_> {
    type Item = (usize, Instruction);

    #[inline(always)]
    fn next(&mut self) -> Option<(usize, Instruction)> {
        let (offset, rest) = (self.offset, &self.code[self.offset..]);
        let mut last = [0; 4 * LONGEST];
        let window = match rest.first_chunk::<{ 4 * LONGEST }>() {
            Some(window) => window,
            None if rest.len() < 4 => return None,
            None => {
                last[..rest.len()].copy_from_slice(rest);
                &last
            }
        };
        let words = core::array::from_fn(|index| u32::from_le_bytes(window.as_chunks().0[index]));
        let mut instruction = self.target.decode_words(self.dialect, words);
        if instruction.size() > rest.len() {
            instruction = Instruction::new(self.target, FormId::CUT_SHORT, (rest.len() / 4) as u8, words);
        }
        self.offset += instruction.size();
        Some((offset, instruction))
    }
}
