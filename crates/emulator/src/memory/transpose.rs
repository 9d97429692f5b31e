//! The loads that transpose a matrix on its way to the registers.

use wavelens_isa::Opcode;

use crate::wave::{Lanes, each_lane};

/// Each lane loads a short row of elements, and gets a column: one element from each of several lanes.
#[derive(Clone, Copy)]
pub(crate) struct Transpose {
    /// The size of an element.
    bits: usize,
    /// What one lane loads.
    pub bytes: usize,
    /// The lane that loaded a column's n-th element, from the lane that gets the column, and n.
    loader: fn(usize, usize) -> usize,
}

impl Transpose {
    pub fn of(opcode: Opcode) -> Option<Transpose> {
        let (bits, bytes, loader): (_, _, fn(usize, usize) -> usize) = match opcode {
            Opcode::DS_READ_B64_TR_B16 => (16, 8, |lane, n| lane / 16 * 16 + lane / 4 % 4 + 4 * n),
            Opcode::DS_READ_B64_TR_B8 => (8, 8, |lane, n| lane / 16 * 16 + lane / 8 % 2 + 2 * n),
            Opcode::DS_READ_B96_TR_B6 => (6, 12, |lane, n| lane / 16 * 16 + n),
            Opcode::DS_READ_B64_TR_B4 => (4, 8, |lane, n| lane / 16 * 16 + n),
            Opcode::DS_LOAD_TR16_B128 | Opcode::GLOBAL_LOAD_TR16_B128 => (16, 16, |lane, n| lane / 8 * 8 + n),
            Opcode::GLOBAL_LOAD_TR8_B64 => (8, 8, |lane, n| lane / 8 * 8 + n),
            Opcode::DS_LOAD_TR8_B64 => (8, 8, |lane, n| lane / 16 * 16 + lane / 8 % 2 * 4 + n / 4 * 8 + n % 4),
            Opcode::DS_LOAD_TR6_B96 | Opcode::GLOBAL_LOAD_TR6_B96 => {
                (6, 12, |lane, n| lane / 16 * 4 + n / 4 * 8 + n % 4)
            }
            Opcode::DS_LOAD_TR4_B64 | Opcode::GLOBAL_LOAD_TR4_B64 => {
                (4, 8, |lane, n| lane / 16 * 8 + n / 8 * 16 + n % 8)
            }
            _ => return None,
        };
        Some(Transpose { bits, bytes, loader })
    }

    /// The lanes that load. With fewer registers than words, those are the first 32, and the others get the second
    /// half of each column.
    pub fn loading_lanes(self, all: u64, registers: usize) -> u64 {
        if 4 * registers < self.bytes { u32::MAX.into() } else { all }
    }

    pub fn apply(self, rows: &[Lanes], columns: &mut [Lanes], lanes: u64) {
        let (length, kept) = (8 * self.bytes / self.bits, 32 * columns.len() / self.bits);
        let row_of = |lane: usize| rows.iter().rev().fold(0, |row, word| row << 32 | u128::from(word[lane % 64]));
        for lane in each_lane(lanes) {
            let (owner, first) = if kept < length { (lane % 32, lane / 32 * kept) } else { (lane, 0) };
            let element = |n| row_of((self.loader)(owner, n)) >> (lane % length * self.bits) & ((1 << self.bits) - 1);
            let column = (first..first + kept).rev().fold(0, |column, n| column << self.bits | element(n));
            columns.iter_mut().enumerate().for_each(|(index, word)| word[lane] = (column >> (32 * index)) as u32);
        }
    }
}
