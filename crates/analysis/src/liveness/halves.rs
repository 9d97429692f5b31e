//! Sets of registers, half by half.

use std::ops::Range;

use crate::flow::RegisterSpan;

pub(super) const WORDS: usize = (2 * RegisterSpan::REGISTERS).div_ceil(64);

/// A bit for each 16-bit half, in the numbering of [`RegisterSpan`]. No word holds halves of two register files.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Halves(pub [u64; WORDS]);

/// A number of registers for each [`File`](wavelens_isa::File), in 16 bits each.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts(u64);

impl Counts {
    /// One of the registers that a word of a set holds.
    pub fn unit(word: usize) -> Counts {
        Counts(1 << (16 * file_of(word)))
    }

    /// `times` wraps, so that it can take away too.
    #[inline(always)]
    pub fn plus(self, unit: Counts, times: u64) -> Counts {
        Counts(self.0.wrapping_add(unit.0.wrapping_mul(times)))
    }

    #[inline(always)]
    pub fn by_file(self) -> [u16; 3] {
        [0, 16, 32].map(|shift| (self.0 >> shift) as u16)
    }
}

impl Halves {
    pub const NONE: Halves = Halves([0; WORDS]);
    pub const ALL: Halves = Halves([!0; WORDS]);

    #[inline]
    pub fn insert(&mut self, span: RegisterSpan) {
        words(span.halves()).for_each(|(word, bits)| self.0[word] |= bits);
    }

    #[inline]
    pub fn remove(&mut self, span: RegisterSpan) {
        words(span.halves()).for_each(|(word, bits)| self.0[word] &= !bits);
    }

    #[inline]
    pub fn contains(&self, half: usize) -> bool {
        self.0[half / 64] >> (half % 64) & 1 != 0
    }

    pub fn unite(&mut self, other: &Halves) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own |= other);
    }

    pub fn counts(&self) -> Counts {
        (0..WORDS).fold(Counts::default(), |counts, word| counts.plus(Counts::unit(word), registers_in(self.0[word])))
    }

    /// Takes the other's registers in each file of which it has more.
    pub fn keep_fuller(&mut self, other: &Halves) {
        let (own, others) = (self.counts().by_file(), other.counts().by_file());
        (0..WORDS)
            .filter(|&word| others[file_of(word)] > own[file_of(word)])
            .for_each(|word| self.0[word] = other.0[word]);
    }
}

/// The words of a set that hold some halves, each with their bits.
#[inline]
fn words(halves: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    let Range { start, end } = halves;
    (start / 64..end.div_ceil(64).min(WORDS)).map(move |word| {
        let (below, above) = (start.saturating_sub(64 * word), (64 * word + 64).saturating_sub(end));
        (word, (!0 << below) & (!0 >> above))
    })
}

/// The place in [`Counts`] of the registers that a word of a set holds.
#[inline]
fn file_of(word: usize) -> usize {
    RegisterSpan::scalar(32 * word as u16, 1).registers().file as usize
}

/// How many registers have a half in a word of a set.
#[inline(always)]
pub(super) fn registers_in(word: u64) -> u64 {
    ((word | word >> 1) & 0x5555_5555_5555_5555).count_ones().into()
}
