//! The tables that find a word's form: its top nine bits pick a group, and the group's opcode bits pick a leaf.

use crate::tables::{FORMS, FormId, GROUPS, LEAVES};

/// The forms that a first word may have.
#[derive(Clone, Copy)]
pub struct Leaf(u32);

impl Leaf {
    /// The form that it has unless more bits say otherwise.
    #[inline]
    pub fn usual(self) -> FormId {
        FormId(u64::from_le_bytes(FORMS[self.0 as usize >> 16]) as u32)
    }

    /// The form that these bits have.
    #[inline]
    pub fn choose(self, bits: u128) -> FormId {
        let others = FORMS[(self.0 as usize >> 16) + 1..].iter().take(usize::from((self.0 >> 8) as u8));
        let mut others =
            others.map(|&record| u64::from_le_bytes(record)).map(|record| (FormId(record as u32), record >> 32));
        let matches = |&(form, opcode): &(FormId, u64)| {
            let shape = form.shape();
            bits & shape.mask == shape.value && shape.op.read(bits) == opcode
        };
        others.find(matches).map_or_else(|| self.usual(), |(form, _)| form)
    }

    /// Whether the form or the size may be unusual, whatever the sources hold.
    #[inline]
    pub fn is_undecided(self) -> bool {
        self.0 & 3 != 0
    }

    /// Whether one of its forms jumps, calls, or reads the program counter.
    #[inline]
    pub fn may_jump(self) -> bool {
        self.0 & 4 != 0
    }
}

/// The lowest bits of the 8-bit and of the 9-bit sources, whose codes may call for more words.
#[derive(Clone, Copy)]
pub struct Sources(pub [u64; 2]);

impl Sources {
    /// Whether a source has one of the codes 232 to 239 and 248 to 255, among which are all that call for more words.
    #[inline(always)]
    pub fn may_need_more_words(self, bits: u64) -> bool {
        self.among(bits, 0xe8) != 0
    }

    /// The lowest bit of each source that is no VGPR, and whose code has all the bits of `pattern`.
    #[inline(always)]
    pub fn among(self, bits: u64, pattern: u8) -> u64 {
        let [eight, nine] = self.0;
        (0..8).filter(|at| pattern >> at & 1 == 1).fold(eight | nine & !(bits >> 8), |found, at| found & bits >> at)
    }
}

/// The groups of one dialect.
#[derive(Clone, Copy)]
pub struct Groups(&'static [[u8; 32]; 512]);

impl Groups {
    #[inline(always)]
    pub fn on_page(page: u16) -> Groups {
        Groups(&GROUPS.as_chunks().0[usize::from(page)])
    }

    #[inline(always)]
    pub fn of(self, word: u32) -> Group {
        Group(&self.0[word as usize >> 23])
    }
}

/// What the top nine bits of a first word say.
#[derive(Clone, Copy)]
pub struct Group(&'static [u8; 32]);

impl Group {
    #[inline(always)]
    fn item(self, index: usize) -> u32 {
        u32::from_le_bytes(self.0.as_chunks().0[index])
    }

    /// Those of all its forms.
    #[inline(always)]
    pub fn sources(self) -> Sources {
        Sources([0, 1].map(|index| u64::from_le_bytes(self.0.as_chunks().0[index])))
    }

    #[inline(always)]
    pub fn leaf(self, word: u32) -> Leaf {
        let (first, window) = (self.item(4), self.item(5));
        Leaf(u32::from_le_bytes(LEAVES[(first + (word.wrapping_shr(window >> 16) & window & 0xffff)) as usize]))
    }

    /// The usual size of its instructions, in bytes.
    #[inline(always)]
    pub fn size(self) -> usize {
        self.item(6) as usize
    }

    /// Whether one may have another size, or more than three words, whatever its sources hold.
    #[inline(always)]
    pub fn size_varies(self) -> bool {
        self.item(7) != 0
    }
}
