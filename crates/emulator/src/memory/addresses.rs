//! The addresses of a wave's lanes, as a base and an offset of 32 bits for each.

use crate::simd::{spread, vectorized};
use crate::wave::{HALF, LANES, Lanes, each_lane};

/// The flat address of each lane.
#[derive(Clone, Debug)]
pub struct Addresses {
    offsets: Lanes,
    /// The high words of the offsets. They only count where lanes lie too far apart to share a base.
    high: Lanes,
    base: u64,
    is_wide: bool,
}

impl Default for Addresses {
    fn default() -> Addresses {
        Addresses { offsets: Lanes::ZERO, high: Lanes::ZERO, base: 0, is_wide: false }
    }
}

impl Addresses {
    /// The address of one lane.
    #[inline(always)]
    pub fn of(&self, lane: usize) -> u64 {
        let high = if self.is_wide { u64::from(self.high[lane]) << 32 } else { 0 };
        self.base.wrapping_add(high | u64::from(self.offsets[lane]))
    }

    /// How far each lane's address lies past another, in 32 bits.
    #[inline(always)]
    pub(crate) fn past(&self, start: u64) -> impl Fn(usize) -> usize {
        let added = self.base.wrapping_sub(start) as u32;
        move |lane| self.offsets[lane].wrapping_add(added) as usize
    }

    /// The base and the offsets, if 32 bits hold those.
    #[inline(always)]
    pub(crate) fn narrow(&self) -> Option<(u64, &Lanes)> {
        (!self.is_wide).then_some((self.base, &self.offsets))
    }

    /// The lowest and the highest address of some lanes, if they share a base.
    #[inline(always)]
    pub(crate) fn span(&self, lanes: u64) -> Option<[u64; 2]> {
        let (base, offsets) = self.narrow()?;
        let (lowest, highest) = extremes(offsets, lanes);
        Some([base.checked_add(lowest.into())?, base.checked_add(highest.into())?])
    }

    /// Gives an address to lane 0.
    #[inline(always)]
    pub(crate) fn set_first(&mut self, address: u64) {
        (self.base, self.offsets[0], self.is_wide) = (address, 0, false);
    }

    /// Gives addresses to the halves of the wave that have any of `lanes`.
    #[inline(always)]
    pub(crate) fn set(&mut self, lanes: u64, base: u64, offset_of: impl Fn(usize) -> u32) {
        (self.base, self.is_wide) = (base, false);
        each_half(&mut self.offsets, lanes, |lane, _| offset_of(lane));
    }

    /// The same, with offsets of 64 bits.
    #[inline(always)]
    pub(crate) fn set_wide(&mut self, lanes: u64, base: u64, [low, high]: [&Lanes; 2]) {
        let first = high[lanes.trailing_zeros() as usize % LANES];
        let differs = |half: &[u32; HALF]| half.iter().fold(0, |bits, high| bits | high ^ first) != 0;
        let halves = high.as_chunks().0;
        let may_differ = differs(&halves[0]) || lanes >> HALF != 0 && differs(&halves[1]);
        self.set(lanes, base.wrapping_add(u64::from(first) << 32), |lane| low[lane]);
        if may_differ && each_lane(lanes).any(|lane| high[lane] != first) {
            (self.base, self.high, self.is_wide) = (base, *high, true);
        }
    }

    /// The same, one lane at a time.
    #[inline(always)]
    pub(crate) fn set_each(&mut self, lanes: u64, mut address_of: impl FnMut(usize) -> u64) {
        let (mut any, mut all) = (0, !0);
        for lane in each_lane(lanes) {
            let address = address_of(lane);
            (self.offsets[lane], self.high[lane]) = (address as u32, (address >> 32) as u32);
            (any, all) = (any | address >> 32, all & address >> 32);
        }
        (self.base, self.is_wide) = if any == all { (all << 32, false) } else { (0, true) };
    }

    /// Moves all addresses.
    #[inline(always)]
    pub(crate) fn advance(&mut self, bytes: u64) {
        self.base = self.base.wrapping_add(bytes);
    }

    /// Moves addresses in LDS, which have 32 bits.
    #[inline(always)]
    pub(crate) fn advance_in_lds(&mut self, lanes: u64, bytes: u32) {
        each_half(&mut self.offsets, lanes, |_, offset| offset.wrapping_add(bytes));
    }
}

/// A half is computed before it is stored, which takes a few vector instructions.
#[inline(always)]
pub(super) fn each_half(words: &mut Lanes, lanes: u64, new_of: impl Fn(usize, u32) -> u32) {
    for half in 0..if lanes >> HALF == 0 { 1 } else { 2 } {
        let (old, mut new) = (&mut words.as_chunks_mut().0[half], [0; HALF]);
        for lane in 0..HALF {
            new[lane] = new_of(half * HALF + lane, old[lane]);
        }
        *old = new;
    }
}

vectorized! {
    fn extremes(offsets: &Lanes, lanes: u64) -> (u32, u32) {
        let (mut lowest, mut highest) = (u32::MAX, 0);
        for half in 0..if lanes >> HALF == 0 { 1 } else { 2 } {
            let (offsets, on) = (&offsets.as_chunks::<HALF>().0[half], (lanes >> (half * HALF)) as u32);
            for (offset, kept) in offsets.iter().zip(&spread(on)) {
                (lowest, highest) = (lowest.min(offset | !kept), highest.max(offset & kept));
            }
        }
        (lowest, highest)
    }
}
