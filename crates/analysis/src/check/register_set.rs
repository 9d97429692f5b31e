//! Sets of whole registers.

use crate::flow::RegisterSpan;

/// How many registers are looked at together. No operand has more.
const WINDOW: usize = 56;

/// A power of two, so that a place in the set needs no check of its bounds.
const BYTES: usize = RegisterSpan::REGISTERS.next_power_of_two() / 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct RegisterSet([u8; BYTES + 8]);

impl RegisterSet {
    pub const EMPTY: RegisterSet = RegisterSet([0; _]);

    #[inline]
    pub fn insert(&mut self, span: RegisterSpan) {
        let (byte, bits) = window(span);
        self.store(byte, self.load(byte) | bits);
    }

    /// The same for a span of any length.
    pub fn insert_all(&mut self, span: RegisterSpan) {
        let numbers = span.numbers();
        for first in numbers.clone().step_by(WINDOW) {
            self.insert(RegisterSpan::scalar(first as u16, (numbers.end - first).min(WINDOW) as u16));
        }
    }

    #[inline]
    pub fn remove(&mut self, span: RegisterSpan) {
        let (byte, bits) = window(span);
        self.store(byte, self.load(byte) & !bits);
    }

    pub fn intersect(&mut self, other: &RegisterSet) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own &= other);
    }

    #[inline]
    pub fn covers(&self, span: RegisterSpan) -> bool {
        let (byte, bits) = window(span);
        self.load(byte) & bits == bits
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

    #[inline]
    fn store(&mut self, byte: usize, bits: u64) {
        self.0[byte..byte + 8].copy_from_slice(&bits.to_le_bytes());
    }
}

/// A byte of the set, and the span's bits from there on.
#[inline]
fn window(span: RegisterSpan) -> (usize, u64) {
    let numbers = span.numbers();
    (numbers.start / 8 % BYTES, (1u64.wrapping_shl((numbers.end - numbers.start) as u32) - 1) << (numbers.start % 8))
}
