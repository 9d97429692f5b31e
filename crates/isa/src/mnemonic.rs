//! Mnemonics, and finding one by name.

use core::fmt;

use crate::Processor;
use crate::assemble::split_suffix;
use crate::tables::{InstructionName, MNEMONIC_COUNT};

/// A mnemonic as some processor spells it, without `_e32`, `_e64`, `_dpp` or `_sdwa`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mnemonic(pub(crate) u16);

impl Mnemonic {
    /// How many there are, for tables indexed by [`Mnemonic::index`].
    pub const COUNT: usize = MNEMONIC_COUNT;

    /// Every mnemonic of every processor, in alphabetical order.
    pub fn all() -> impl Iterator<Item = Mnemonic> + Clone {
        (0..Self::COUNT as u16).map(Mnemonic)
    }

    /// The mnemonic with this name, in lower case.
    pub fn find(name: &str) -> Option<Mnemonic> {
        InstructionName::find(name.as_bytes())
            .filter(|found| usize::from(found.0) < Self::COUNT)
            .map(|found| Mnemonic(found.0))
    }

    /// The same for a name that may end in the suffix of a form.
    pub fn find_suffixed(word: &str) -> Option<Mnemonic> {
        Mnemonic::find(&word[..split_suffix(word.as_bytes()).0.len()])
    }

    /// Its name, such as `v_add_f32`.
    pub fn name(self) -> &'static str {
        InstructionName(self.0).text().as_str()
    }

    /// Whether the assembler takes it for this processor.
    pub fn exists_on(self, processor: Processor) -> bool {
        InstructionName(self.0).forms(processor).next().is_some()
    }

    /// What a processor calls this operation, if it has it.
    pub fn renamed_on(self, processor: Processor) -> Option<Mnemonic> {
        let renamed = || self.opcodes().find_map(|opcode| opcode.mnemonic_on(processor));
        let own = self.opcode_on(processor).map(|_| self);
        own.or_else(renamed).or(Some(self).filter(|_| self.exists_on(processor)))
    }

    /// Its place in [`Mnemonic::all`].
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

impl fmt::Display for Mnemonic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Mnemonic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

const SLOT_BITS: u32 = 13;
const EMPTY: u16 = u16::MAX;

/// An open-addressed table of all names, filled at compile time.
static SLOTS: [u16; 1 << SLOT_BITS] = {
    let mut slots = [EMPTY; 1 << SLOT_BITS];
    let mut name = 0;
    while name < InstructionName::COUNT as u16 {
        let mut slot = first_slot(InstructionName(name).text().bytes());
        while slots[slot] != EMPTY {
            slot = (slot + 1) % slots.len();
        }
        slots[slot] = name;
        name += 1;
    }
    slots
};

#[inline]
const fn first_slot(name: &[u8]) -> usize {
    const fn mix(hash: u64, word: u64) -> u64 {
        (hash.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }
    let (mut hash, mut rest) = (name.len() as u64, name);
    while let Some((word, after)) = rest.split_first_chunk() {
        (hash, rest) = (mix(hash, u64::from_le_bytes(*word)), after);
    }
    if let Some(last) = name.last_chunk() {
        hash = mix(hash, u64::from_le_bytes(*last));
    } else {
        while let [byte, after @ ..] = rest {
            (hash, rest) = (mix(hash, *byte as u64), after);
        }
    }
    (hash >> (64 - SLOT_BITS)) as usize
}

impl InstructionName {
    #[inline]
    pub fn find(name: &[u8]) -> Option<InstructionName> {
        let probed = (first_slot(name)..).map(|slot| SLOTS[slot % SLOTS.len()]);
        probed.take_while(|&found| found != EMPTY).map(InstructionName).find(|found| found.text().bytes() == name)
    }
}
