//! The usual access, to aligned words of one memory, for a block of neighbouring lanes at a time.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::addresses::each_half;
use crate::wave::{LANES, Lanes};

const BLOCK: usize = 16;
const BLOCKS: usize = LANES / BLOCK;
const ALL_ON: u64 = (1 << BLOCK) - 1;

/// Memory as the lanes of an access of `N` words see it.
pub struct Blocks<'a, const N: usize> {
    /// Those that they may touch.
    cells: &'a [AtomicU32],
    /// With `added`, the bytes from the first cell to each lane's.
    offsets: &'a Lanes,
    added: u32,
}

impl<'a, const N: usize> Blocks<'a, N> {
    /// Each lane's word lies `distance` bytes and its offset past the first cell.
    #[inline(always)]
    pub fn new(cells: &'a [AtomicU32], distance: i64, offsets: &'a Lanes) -> Option<Self> {
        let skipped = (distance.max(0) as u64).div_ceil(4);
        let added = i32::try_from(distance.wrapping_sub_unsigned(4 * skipped)).ok()? as u32;
        let cells = cells.get(skipped as usize..)?;
        // They end before a negative sum could be taken for one of theirs.
        Some(Blocks { cells: &cells[..cells.len().min(1 << 29)], offsets, added })
    }

    /// Loads the first lanes, as far as they are usual. Returns the others.
    #[inline(always)]
    pub fn load(&self, mut lanes: u64, words: &mut [Lanes; N]) -> u64 {
        let mut indices = Lanes::ZERO;
        self.find(lanes, &mut indices);
        // A compiler that knows some of these treats their lanes apart, and then fails to vectorise the others.
        let (all, opaque) = (indices.as_chunks::<BLOCK>().0, black_box(&indices).as_chunks::<BLOCK>().0);
        while let Some(block) = first_block(lanes) {
            let indices = &opaque[block];
            // Lanes often share a value, and then need not each look for it.
            let is_shared = indices[0] == indices[1] && {
                let mut differing = 0;
                for index in all[block] {
                    differing |= index ^ indices[0];
                }
                differing == 0
            };
            if is_shared && let Some(cells) = self.cells_at(indices[0]) {
                for word in 0..N {
                    words[word].as_chunks_mut().0[block] = [cells[word].load(Relaxed); BLOCK];
                }
            } else {
                for lane in 0..BLOCK {
                    let Some(cells) = self.cells_at(indices[lane]) else {
                        return lanes & u64::MAX << (block * BLOCK + lane);
                    };
                    for word in 0..N {
                        words[word][block * BLOCK + lane] = cells[word].load(Relaxed);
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
        let mut indices = Lanes::ZERO;
        self.find(lanes, &mut indices);
        while let Some(block) = first_block(lanes) {
            for lane in block * BLOCK..(block + 1) * BLOCK {
                let Some(cells) = self.cells_at(indices[lane]) else { return lanes & u64::MAX << lane };
                cells.iter().zip(words).for_each(|(cell, word)| cell.store(word[lane], Relaxed));
            }
            lanes &= !(ALL_ON << (block * BLOCK));
        }
        lanes
    }

    /// The index of each lane's first cell.
    #[inline(always)]
    fn find(&self, lanes: u64, indices: &mut Lanes) {
        // The rotation puts an address that is no multiple of four far outside.
        each_half(indices, lanes, |lane, _| self.offsets[lane].wrapping_add(self.added).rotate_right(2));
    }

    #[inline(always)]
    fn cells_at(&self, index: u32) -> Option<&[AtomicU32]> {
        self.cells.get(index as usize..index as usize + N)
    }
}

/// The block of the lowest lane, if all its lanes are on.
#[inline(always)]
fn first_block(lanes: u64) -> Option<usize> {
    Some(lanes.trailing_zeros() as usize / BLOCK)
        .filter(|&block| block < BLOCKS && !lanes >> (block * BLOCK) & ALL_ON == 0)
}
