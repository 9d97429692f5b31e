//! The usual access, to aligned words of one memory, for a block of neighbouring lanes at a time.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::wave::{LANE_NUMBERS, LANES, Lanes};

const BLOCK: usize = 16;
const BLOCKS: usize = LANES / BLOCK;
const ALL_ON: u64 = (1 << BLOCK) - 1;

/// Memory as the lanes of an access of `N` words see it.
pub struct Blocks<'a, const N: usize> {
    /// Those that they may touch, and one more.
    pub cells: &'a [AtomicU32],
    /// With `added`, the bytes from the first cell to each lane's.
    pub offsets: &'a Lanes,
    pub added: u32,
}

impl<const N: usize> Blocks<'_, N> {
    /// Loads the first lanes, as far as they are usual. Returns the others.
    #[inline(always)]
    pub fn load(&self, mut lanes: u64, words: &mut [Lanes; N]) -> u64 {
        // A compiler that knows some of these treats their lanes apart, and then fails to vectorise the others.
        let (opaque, numbers) = (black_box(self.offsets), black_box(&LANE_NUMBERS));
        while let Some(block) = first_block(lanes) {
            let (offsets, first) = (&self.offsets.as_chunks::<BLOCK>().0[block], opaque[block * BLOCK]);
            // Lanes often share a value or take neighbouring ones, and then need not each look for theirs.
            let step = opaque[block * BLOCK + 1].wrapping_sub(first);
            let is_even = (step == 0 || step == 4 * N as u32) && {
                let mut differing = 0;
                for lane in 0..BLOCK {
                    differing |= offsets[lane] ^ first.wrapping_add(numbers[lane].wrapping_mul(step));
                }
                differing == 0
            };
            if is_even
                && step == 0
                && let Some(cells) = self.cells_at(first, N)
            {
                for word in 0..N {
                    words[word].as_chunks_mut().0[block] = [cells[word].load(Relaxed); BLOCK];
                }
            } else if is_even && let Some(cells) = self.cells_at(first, BLOCK * N) {
                for word in 0..N {
                    for lane in 0..BLOCK {
                        words[word][block * BLOCK + lane] = cells[lane * N + word].load(Relaxed);
                    }
                }
            } else {
                for lane in block * BLOCK..(block + 1) * BLOCK {
                    let Some(cells) = self.cells_at(opaque[lane], N) else { return lanes & u64::MAX << lane };
                    for word in 0..N {
                        words[word][lane] = cells[word].load(Relaxed);
                    }
                }
            }
            lanes &= !(ALL_ON << (block * BLOCK));
        }
        lanes
    }

    /// Stores the first lanes, as far as they are usual. Returns the others.
    #[inline(always)]
    pub fn store(&self, mut lanes: u64, words: &[Lanes; N]) -> u64 {
        while let Some(block) = first_block(lanes) {
            for lane in block * BLOCK..(block + 1) * BLOCK {
                let Some(cells) = self.cells_at(self.offsets[lane], N) else { return lanes & u64::MAX << lane };
                cells.iter().zip(words).for_each(|(cell, word)| cell.store(word[lane], Relaxed));
            }
            lanes &= !(ALL_ON << (block * BLOCK));
        }
        lanes
    }

    /// `None` unless they are aligned and in bounds.
    #[inline(always)]
    fn cells_at(&self, offset: u32, count: usize) -> Option<&[AtomicU32]> {
        // The rotation puts an address that is no multiple of four far outside.
        let index = offset.wrapping_add(self.added).rotate_right(2) as usize;
        (index + count < self.cells.len()).then(|| &self.cells[index..index + count])
    }
}

/// The block of the lowest lane, if all its lanes are on.
#[inline(always)]
fn first_block(lanes: u64) -> Option<usize> {
    Some(lanes.trailing_zeros() as usize / BLOCK)
        .filter(|&block| block < BLOCKS && !lanes >> (block * BLOCK) & ALL_ON == 0)
}
