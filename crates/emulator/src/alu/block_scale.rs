//! The scale of a `v_cvt_scale_pk*`: a byte of another lane, as a scaled matrix product lays them out.

use super::Step;
use super::lanes::Row;
use crate::wave::{HALF, Lanes};

/// How many lanes hold scales.
const GROUP: usize = HALF / 2;

/// Where the scales lie.
pub struct BlockScale {
    first_lane: usize,
    /// For the first and the second group of lanes.
    bytes: [u32; 2],
}

impl BlockScale {
    /// `select` is the instruction's `scale_sel`, and `bits` the width of the floats that it reads. `None` for floats
    /// of 8 bits in blocks of 16, on which the manual and MLIR differ.
    pub fn of(select: u32, bits: u32) -> Option<BlockScale> {
        let [lanes, second, third, fourth] = [0, 1, 2, 3].map(|bit| select >> bit & 1);
        let bytes = match (bits, third, fourth) {
            (8, _, 0) => [2 * second + third; 2],
            (8, ..) => return None,
            (_, 0, _) => [2 * second, 2 * second + 1],
            _ => [second, second + 2],
        };
        Some(BlockScale { first_lane: lanes as usize * GROUP, bytes })
    }

    /// Gives each lane of a working row its scale, as the exponent of an f32.
    pub fn step(self, source: Row, copy: u16) -> Step {
        Step::new(move |wave, lanes| {
            let words = source.lanes(wave);
            let byte_of =
                |lane: usize| words[self.first_lane + lane % GROUP] >> (8 * self.bytes[lane / GROUP % 2]) & 0xff;
            *wave.row_mut(copy) = Lanes(std::array::from_fn(|lane| byte_of(lane) << 23));
            lanes
        })
    }
}
