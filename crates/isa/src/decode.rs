//! From bytes to instructions.

use crate::constants::{LITERAL, LITERAL64};
use crate::tables::{Dialect, Field, Form, Leaf, Shape, Traits};
use crate::{Instruction, Target};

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
    #[inline]
    pub fn decode(self, code: &[u8]) -> Option<Instruction> {
        self.instructions(code).next().map(|(_, instruction)| instruction)
    }

    /// Every instruction of `code`, with its byte offset. Up to three last bytes are left over.
    #[inline]
    pub fn instructions(self, code: &[u8]) -> Instructions<'_> {
        Instructions { target: self, dialect: Dialect::of(self.processor), code, offset: 0 }
    }

    /// The instruction that starts with these words.
    #[inline]
    pub(crate) fn decode_words(self, dialect: &Dialect, words: [u32; LONGEST]) -> Instruction {
        let leaf = dialect.leaf(words[0]);
        let (mut form, mut len) = (leaf.usual(), leaf.words());
        if leaf.needs_a_look() | Form::get(form).shape.has_escape(u64::from(words[1]) << 32 | u64::from(words[0])) {
            (form, len) = self.look_closer(dialect, leaf, join(&words));
        }
        Instruction::new(self, form, len, words)
    }

    /// The form and the size of an instruction whose opcode does not settle them.
    #[inline]
    fn look_closer(self, dialect: &Dialect, leaf: Leaf, bits: u128) -> (u16, u8) {
        let index = leaf.choose(bits);
        let shape = Form::get(index).shape;
        let mut len = self.size_with_literal(shape, bits);
        if shape.is(Traits::FIRST_HALF) {
            let second = Form::get(dialect.second_half(bits as u32).choose(bits));
            if !second.is_known() {
                return (0, len);
            }
            len = len.max(self.size_with_literal(second.shape, bits));
        } else if shape.unit == crate::Unit::Image {
            len += shape.bits_of(Field::Nsa).map_or(0, |nsa| nsa.read(bits) as u8);
        }
        (index, len)
    }

    #[inline]
    fn size_with_literal(self, shape: &Shape, bits: u128) -> u8 {
        if !shape.has_escape(bits as u64) {
            return shape.words;
        }
        let fetching = shape.operands().iter().filter(|operand| operand.fetches);
        let sizes = fetching.map(|operand| match operand.bits.read(bits) as u16 {
            LITERAL => shape.literal_at + 1,
            LITERAL64 if self.processor.has_literal64() => shape.literal_at + 2,
            _ => 0,
        });
        sizes.fold(shape.words, u8::max)
    }
}

impl Leaf {
    #[inline]
    pub(crate) fn choose(self, bits: u128) -> u16 {
        self.others().find(|&form| Form::get(form).matches(bits)).unwrap_or(self.usual())
    }
}

impl Shape {
    /// Whether a source has one of the codes 232 to 239 and 248 to 255, among which are all that call for more words.
    #[inline]
    fn has_escape(&self, bits: u64) -> bool {
        let [eight, nine] = self.escapes;
        bits >> 3 & bits >> 5 & bits >> 6 & bits >> 7 & (eight | nine & !(bits >> 8)) != 0
    }
}

/// The first four words, which hold every field.
#[inline]
pub fn join(words: &[u32; LONGEST]) -> u128 {
    words[..4].iter().rev().fold(0, |bits, &word| bits << 32 | u128::from(word))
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
            instruction = Instruction::cut_short(self.target, rest.len() / 4, words);
        }
        self.offset += instruction.size();
        Some((offset, instruction))
    }
}
