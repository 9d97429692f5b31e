//! Sets of whole registers.

use crate::flow::RegisterSpan;

#[derive(Clone, Copy)]
pub(super) struct RegisterSet([u8; RegisterSpan::REGISTERS / 8 + 8]);

impl RegisterSet {
    pub const EMPTY: RegisterSet = RegisterSet([0; _]);

    #[inline]
    pub fn insert(&mut self, span: RegisterSpan) {
        let (byte, bits) = window(span);
        let merged = self.load(byte) | bits;
        self.0[byte..byte + 8].copy_from_slice(&merged.to_le_bytes());
    }

    #[inline]
    pub fn meets(&self, span: RegisterSpan) -> bool {
        let (byte, bits) = window(span);
        self.load(byte) & bits != 0
    }

    #[inline]
    fn load(&self, byte: usize) -> u64 {
        self.0[byte..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes))
    }
}

/// A byte of the set, and the span's bits from there on. No operand has more than 56 registers.
#[inline]
fn window(span: RegisterSpan) -> (usize, u64) {
    let numbers = span.numbers();
    (numbers.start / 8, ((1 << (numbers.end - numbers.start).min(56)) - 1) << (numbers.start % 8))
}
