//! The names that text may use: of instructions, of registers, and of symbolic values.

use super::{CANDIDATES, Dialect, INSTRUCTION_NAMES, LISTS, List, NAMES, PooledText, REGISTER_NAMES, SHAPES, Shape};
use crate::Processor;

/// A mnemonic, or another name that the assembler takes for one.
#[derive(Clone, Copy)]
pub struct InstructionName(pub u16);

impl InstructionName {
    pub const COUNT: usize = INSTRUCTION_NAMES.len();

    #[inline]
    pub const fn text(self) -> PooledText {
        INSTRUCTION_NAMES[self.0 as usize].0
    }

    /// The shape and opcode of each form that it may mean on a processor, in the order to try them.
    #[inline]
    pub fn forms(self, processor: Processor) -> impl Iterator<Item = (&'static Shape, u16)> + Clone {
        let dialect = Dialect::index(processor);
        let records = CANDIDATES[INSTRUCTION_NAMES[usize::from(self.0)].1.range()]
            .iter()
            .map(|&record| u64::from_le_bytes(record));
        records
            .filter(move |record| record >> dialect & 1 != 0)
            .map(|record| (&SHAPES[(record >> 48) as usize], (record >> 32) as u16))
    }
}

/// A name of a register, on the processors that have it.
pub struct RegisterName {
    /// The last eight bytes of the text.
    pub(super) key: u64,
    pub(super) processors: u64,
    pub text: PooledText,
    pub code: u16,
    /// 0 if the operand decides.
    pub width: u8,
    /// How many numbers may follow the name.
    pub numbers: u8,
}

impl RegisterName {
    /// Whether any name starts with these two bytes. Few symbols do, so this spares them a search.
    #[inline]
    pub fn may_start(first: u8, second: u8) -> bool {
        static SECOND_BYTES: [u128; 32] = {
            let (mut sets, mut index) = ([0; 32], 0);
            while index < REGISTER_NAMES.len() {
                if let [first, second, ..] = *REGISTER_NAMES[index].text.bytes() {
                    sets[first as usize % 32] |= 1 << second;
                }
                index += 1;
            }
            sets
        };
        SECOND_BYTES[usize::from(first % 32)] >> (second % 128) & 1 != 0
    }

    /// What a text names on some processor or other.
    #[inline]
    pub fn all(text: &[u8]) -> impl Iterator<Item = &'static RegisterName> {
        let key = text.iter().fold(0, |key, &byte| key << 8 | u64::from(byte));
        let alike = REGISTER_NAMES[REGISTER_NAMES.partition_point(|name| name.key < key)..].iter();
        let is_same =
            move |name: &&RegisterName| name.text.len() == text.len() && (text.len() <= 8 || name.text.bytes() == text);
        alike.take_while(move |name| name.key == key).filter(is_same)
    }

    pub fn exists_on(&self, processor: Processor) -> bool {
        self.processors >> processor.0 & 1 != 0
    }
}

/// A symbolic value, on the processors that have it.
pub struct Name {
    pub(super) processors: u64,
    pub(super) text: PooledText,
    pub(super) value: u32,
}

impl List {
    /// Its names and their values on a processor.
    #[inline]
    pub fn entries(self, processor: Processor) -> impl Iterator<Item = (PooledText, u64)> + Clone {
        let present =
            NAMES[LISTS[self as usize].range()].iter().filter(move |name| name.processors >> processor.0 & 1 != 0);
        present.map(|name| (name.text, name.value.into()))
    }

    #[inline]
    pub fn name_of(self, processor: Processor, value: u64) -> Option<PooledText> {
        self.entries(processor).find(|&(_, named)| named == value).map(|(text, _)| text)
    }

    pub fn value_of(self, processor: Processor, name: &[u8]) -> Option<u64> {
        self.entries(processor).find(|(text, _)| text.bytes().eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// Whether any processor has this name.
    pub fn knows(self, name: &[u8]) -> bool {
        NAMES[LISTS[self as usize].range()].iter().any(|known| known.text.bytes().eq_ignore_ascii_case(name))
    }
}
