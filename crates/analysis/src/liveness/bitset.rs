//! A set that fills one cache line, which makes it cheap to keep for every group of lanes.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use crate::flow::State;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Bitset(pub [u64; Bitset::WORDS]);

impl Bitset {
    pub const WORDS: usize = 8;
    pub const NONE: Bitset = Bitset([0; _]);
    pub const ALL: Bitset = Bitset([!0; _]);

    #[inline(always)]
    fn combine(self, other: Bitset, operation: impl Fn(u64, u64) -> u64) -> Bitset {
        Bitset(std::array::from_fn(|word| operation(self.0[word], other.0[word])))
    }
}

impl BitOr for Bitset {
    type Output = Bitset;

    #[inline]
    fn bitor(self, other: Bitset) -> Bitset {
        self.combine(other, |own, other| own | other)
    }
}

impl BitOrAssign for Bitset {
    #[inline]
    fn bitor_assign(&mut self, other: Bitset) {
        *self = *self | other;
    }
}

impl BitAnd for Bitset {
    type Output = Bitset;

    #[inline]
    fn bitand(self, other: Bitset) -> Bitset {
        self.combine(other, |own, other| own & other)
    }
}

impl Sub for Bitset {
    type Output = Bitset;

    #[inline]
    fn sub(self, other: Bitset) -> Bitset {
        self.combine(other, |own, other| own & !other)
    }
}

impl State for Bitset {
    const IS_MONOTONE: bool = true;

    #[inline]
    fn join(&mut self, other: &Bitset) {
        *self |= *other;
    }

    #[inline]
    fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |all, word| all | word) == 0
    }
}
