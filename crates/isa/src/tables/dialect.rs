//! What differs between processors.

use super::{Bits, DIALECT_OF, DIALECTS, PooledText, SPELLINGS};
use crate::Processor;
use crate::decode::{Groups, Leaf};

/// The tables of processors that have the same instructions.
pub struct Dialect {
    pub(super) groups: u16,
    pub(super) second_halves: u16,
    /// For each width, the start of its page of codes.
    pub(super) spellings: [u32; 64],
    pub counters: [Bits; 10],
}

impl Dialect {
    #[inline]
    pub fn of(processor: Processor) -> &'static Dialect {
        &DIALECTS[Dialect::index(processor)]
    }

    #[inline]
    pub fn index(processor: Processor) -> usize {
        DIALECT_OF[usize::from(processor.0)].into()
    }

    #[inline]
    pub fn groups(&self) -> Groups {
        Groups::on_page(self.groups)
    }

    #[inline]
    pub fn second_half(&self, word: u32) -> Leaf {
        Groups::on_page(self.second_halves).of(word).leaf(word)
    }

    /// The text and the class of `width` registers from `code`.
    #[inline]
    pub fn spelling(&self, code: u16, width: u8) -> PooledText {
        let page = self.spellings[usize::from(width & 63)] as usize;
        PooledText(u32::from_le_bytes(SPELLINGS[page + usize::from(code)]))
    }
}
