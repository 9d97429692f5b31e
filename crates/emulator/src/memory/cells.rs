//! Bytes at any address, in memory that is words.

use std::array;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Where one lane's access lies.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    /// From the word that holds its first byte, at least one more than it has words.
    pub cells: &'a [AtomicU32],
    /// The bits of the first cell that come before it.
    pub shift: usize,
    /// Whether another thread may be writing the bytes beside it.
    pub is_shared: bool,
}

impl Place<'_> {
    #[inline(always)]
    pub fn read<const N: usize>(self) -> [u32; N] {
        let word = |index: usize| self.cells[index].load(Relaxed);
        match self.shift {
            0 => array::from_fn(word),
            shift => array::from_fn(|index| word(index) >> shift | word(index + 1) << (32 - shift)),
        }
    }

    #[inline(always)]
    pub fn write<const N: usize>(self, words: [u32; N]) {
        for (index, word) in words.into_iter().enumerate() {
            match self.shift {
                0 => self.cells[index].store(word, Relaxed),
                _ => Place { cells: &self.cells[index..], ..self }.write_bytes(word, 4),
            }
        }
    }

    /// Writes the low bytes of a value.
    #[inline]
    pub fn write_bytes(self, value: u32, bytes: usize) {
        let (mask, value) = (((1u64 << (8 * bytes)) - 1) << self.shift, u64::from(value) << self.shift);
        for (cell, skipped) in self.cells.iter().zip([0, 32]) {
            let (mask, value) = ((mask >> skipped) as u32, (value >> skipped) as u32);
            let merged = |old: u32| old & !mask | value & mask;
            match mask {
                0 => {}
                _ if self.is_shared => _ = cell.fetch_update(Relaxed, Relaxed, |old| Some(merged(old))),
                _ => cell.store(merged(cell.load(Relaxed)), Relaxed),
            }
        }
    }

    /// Replaces an aligned value of 4 or 8 bytes, and gives the old and the new one. The caller makes the two halves
    /// of the larger size one step.
    pub fn update(self, bytes: usize, new_of: impl Fn(u64) -> u64) -> (u64, u64) {
        if bytes == 4 {
            let new_of = |old: u32| new_of(old.into()) as u32;
            let (Ok(old) | Err(old)) = self.cells[0].fetch_update(Relaxed, Relaxed, |old| Some(new_of(old)));
            return (old.into(), new_of(old).into());
        }
        let [low, high] = self.read();
        let old = u64::from(low) | u64::from(high) << 32;
        let new = new_of(old);
        self.write([new as u32, (new >> 32) as u32]);
        (old, new)
    }
}
