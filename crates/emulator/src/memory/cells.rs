//! Bytes at any address, in memory that is words.

use std::array;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// `N` words from the byte `at` on. There is a cell past the last that they touch.
#[inline(always)]
pub fn read<const N: usize>(cells: &[AtomicU32], at: usize) -> [u32; N] {
    let cells = &cells[at / 4..at / 4 + N + 1];
    let word = |index: usize| cells[index].load(Relaxed);
    match at % 4 {
        0 => array::from_fn(word),
        skipped => array::from_fn(|index| word(index) >> (8 * skipped) | word(index + 1) << (32 - 8 * skipped)),
    }
}

/// Writes whole words from the byte `at` on.
#[inline(always)]
pub fn write<const N: usize>(cells: &[AtomicU32], at: usize, words: [u32; N]) {
    if at.is_multiple_of(4) {
        cells[at / 4..at / 4 + N].iter().zip(words).for_each(|(cell, word)| cell.store(word, Relaxed));
    } else {
        (0..N).for_each(|index| write_bytes(cells, at + 4 * index, words[index], 4, true));
    }
}

/// Writes the low bytes of a value. If the cells are shared, another thread may be writing the bytes beside them.
#[inline]
pub fn write_bytes(cells: &[AtomicU32], at: usize, value: u32, bytes: usize, are_shared: bool) {
    let shift = at % 4 * 8;
    let (mask, value) = (((1u64 << (8 * bytes)) - 1) << shift, u64::from(value) << shift);
    for (cell, skipped) in cells[at / 4..at / 4 + 2].iter().zip([0, 32]) {
        let (mask, value) = ((mask >> skipped) as u32, (value >> skipped) as u32);
        let merged = |old: u32| old & !mask | value & mask;
        match mask {
            0 => {}
            _ if are_shared => _ = cell.fetch_update(Relaxed, Relaxed, |old| Some(merged(old))),
            _ => cell.store(merged(cell.load(Relaxed)), Relaxed),
        }
    }
}

/// Replaces an aligned value of 4 or 8 bytes, and gives the old and the new one. The caller makes the two halves of
/// the larger size one step.
pub fn update(cells: &[AtomicU32], at: usize, bytes: usize, new_of: impl Fn(u64) -> u64) -> (u64, u64) {
    if bytes == 4 {
        let new_of = |old: u32| new_of(old.into()) as u32;
        let (Ok(old) | Err(old)) = cells[at / 4].fetch_update(Relaxed, Relaxed, |old| Some(new_of(old)));
        return (old.into(), new_of(old).into());
    }
    let [low, high] = read(cells, at);
    let old = u64::from(low) | u64::from(high) << 32;
    let new = new_of(old);
    write(cells, at, [new as u32, (new >> 32) as u32]);
    (old, new)
}
