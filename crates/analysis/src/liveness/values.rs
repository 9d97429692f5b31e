//! Sets of the values that are followed together through a function.

use wavelens_base::bits::ones;

use super::bitset::Bitset;
use crate::flow::RegisterSpan;

/// How many values a set has room for.
pub(super) const CAPACITY: usize = 32 * Bitset::WORDS;

/// Two bits for each value: the low and the high half of its register, which can be overwritten apart.
pub(super) type Values = Bitset;

impl Values {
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
