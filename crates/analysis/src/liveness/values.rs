//! Sets of the values that are followed together through a function.

use std::ops::{BitAnd, BitOrAssign, Sub};

use wavelens_base::bits::ones;

use crate::flow::{RegisterSpan, State};

const WORDS: usize = 8;
/// How many values a set has room for.
pub(super) const CAPACITY: usize = 32 * WORDS;

/// Two bits for each value: the low and the high half of its register, which can be overwritten apart.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Values([u64; WORDS]);

impl Values {
    pub const NONE: Values = Values([0; WORDS]);
    pub const ALL: Values = Values([!0; WORDS]);

    /// Adds one half of a value. `half` is its place in the numbering of [`RegisterSpan`].
    pub fn insert(&mut self, value: usize, half: usize) {
        self.0[value / 32] |= 1 << (value % 32 * 2 + half % 2);
    }

    /// The values of which it has a half.
    pub fn iter(self) -> impl Iterator<Item = usize> {
        const LOW_HALVES: u64 = 0x5555_5555_5555_5555;
        let words = self.0.into_iter().enumerate();
        words.flat_map(|(place, word)| ones((word | word >> 1) & LOW_HALVES).map(move |bit| 32 * place + bit / 2))
    }

    #[inline(always)]
    fn combine(mut self, other: Values, operation: impl Fn(u64, u64) -> u64) -> Values {
        for word in 0..WORDS {
            self.0[word] = operation(self.0[word], other.0[word]);
        }
        self
    }
}

impl BitOrAssign for Values {
    #[inline]
    fn bitor_assign(&mut self, other: Values) {
        *self = self.combine(other, |own, other| own | other);
    }
}

impl BitAnd for Values {
    type Output = Values;

    #[inline]
    fn bitand(self, other: Values) -> Values {
        self.combine(other, |own, other| own & other)
    }
}

impl Sub for Values {
    type Output = Values;

    #[inline]
    fn sub(self, other: Values) -> Values {
        self.combine(other, |own, other| own & !other)
    }
}

impl State for Values {
    const IS_MONOTONE: bool = true;

    fn join(&mut self, other: &Values) {
        *self |= *other;
    }

    #[inline]
    fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |all, word| all | word) == 0
    }
}

/// Which values lie in which registers.
pub(super) struct Homes {
    /// For each half of a register, the values that lie in the halves below it. It ends after the last that has any.
    below: Vec<Values>,
}

impl Homes {
    /// Given the register of each value in turn.
    pub fn new(registers: impl Iterator<Item = RegisterSpan> + Clone) -> Homes {
        let end = registers.clone().map(|span| span.halves().end).max().unwrap_or(0);
        let mut below = vec![Values::NONE; end + 1];
        for (value, span) in registers.enumerate() {
            span.halves().for_each(|half| below[half + 1].insert(value, half));
        }
        for half in 1..below.len() {
            let lower = below[half - 1];
            below[half] |= lower;
        }
        Homes { below }
    }

    #[inline]
    pub fn values_in(&self, span: RegisterSpan) -> Values {
        let below = |half: usize| self.below[half.min(self.below.len() - 1)];
        below(span.halves().end) - below(span.halves().start)
    }
}
