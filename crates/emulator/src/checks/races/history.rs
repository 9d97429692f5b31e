//! The latest accesses to each word of some memory, and whether a new one races with them.

use super::order::{Order, PENDING, Stamp};
use crate::wave::{Lanes, each_lane};
use crate::{Access, Effect};

/// Both lists are empty until they are needed.
#[derive(Default)]
pub struct History {
    /// The last write, with the value that it left.
    writes: Vec<(Stamp, u32)>,
    /// The last read, and the last by another wave.
    reads: Vec<[Stamp; 2]>,
}

/// All bits of the bytes that have a bit.
#[inline]
fn bits_of(bytes: u8) -> u32 {
    (u32::from(bytes).wrapping_mul(0x20_4081) & 0x0101_0101) * 0xff
}

impl History {
    pub fn clear(&mut self) {
        self.writes.clear();
        self.reads.clear();
    }

    /// Makes room for writes, or for reads. Returns how many bytes that took.
    #[inline]
    pub fn reserve(&mut self, words: usize, writes: bool) -> usize {
        fn fill<T: Clone + Default>(list: &mut Vec<T>, words: usize) -> usize {
            let added = words - list.len();
            list.resize(words, T::default());
            added * size_of::<T>()
        }
        if writes { fill(&mut self.writes, words) } else { fill(&mut self.reads, words) }
    }

    pub fn last_write(&mut self, word: usize) -> Option<&mut Stamp> {
        self.writes.get_mut(word).map(|(stamp, _)| stamp).filter(|stamp| stamp.bytes != 0)
    }

    /// Enters an access to the words from `start` on. Returns its first lane that races, and with what.
    #[inline(never)]
    pub fn record_access(&mut self, start: u64, access: &Access, now: Stamp, order: &Order) -> Option<(usize, Stamp)> {
        let values = if let Effect::Store(words) = access.effect { words } else { &[] };
        let offset_of = access.addresses.past(start);
        match now.is(Stamp::WRITES) {
            true => self.record::<true>(offset_of, (access.lanes, access.bytes), values, now, order),
            false => self.record::<false>(offset_of, (access.lanes, access.bytes), values, now, order),
        }
    }

    /// The same, for some lanes that each reach so many bytes.
    #[inline(always)]
    pub fn record<const WRITES: bool>(
        &mut self,
        offset_of: impl Fn(usize) -> usize,
        (lanes, size): (u64, usize),
        values: &[Lanes],
        now: Stamp,
        order: &Order,
    ) -> Option<(usize, Stamp)> {
        let (mut race, mut previous) = (None, None);
        for lane in each_lane(lanes) {
            let offset = offset_of(lane);
            if !WRITES && previous.replace(offset) == Some(offset) {
                continue;
            }
            let value = |index: usize| values.get(index).map_or(0, |word| word[lane]);
            let mut note = |rival: Option<Stamp>| {
                if let Some(rival) = rival {
                    std::hint::cold_path();
                    race = race.or(Some((lane, rival)));
                }
            };
            if (offset | size).is_multiple_of(4) {
                for index in 0..size / 4 {
                    note(self.enter::<WRITES>(offset / 4 + index, Stamp { bytes: 15, ..now }, value(index), order));
                }
                continue;
            }
            let (bytes, mut carried) = (((1u32 << size) - 1) << (offset % 4), 0);
            for index in 0..(offset % 4 + size).div_ceil(4) {
                carried = carried >> 32 | u64::from(value(index)) << (offset % 4 * 8);
                let now = Stamp { bytes: (bytes >> (4 * index)) as u8 & 15, ..now };
                note(self.enter::<WRITES>(offset / 4 + index, now, carried as u32, order));
            }
        }
        race
    }

    #[inline(always)]
    fn enter<const WRITES: bool>(&mut self, word: usize, now: Stamp, value: u32, order: &Order) -> Option<Stamp> {
        if WRITES { self.write(word, now, value, order) } else { self.read(word, now, order) }
    }

    /// Returns the write that it races with. That may be a load to LDS of its own wave.
    #[inline(always)]
    fn read(&mut self, word: usize, mut now: Stamp, order: &Order) -> Option<Stamp> {
        let is_rival = |write: &&Stamp| {
            write.bytes & now.bytes != 0
                && !write.is(Stamp::ORDERS | Stamp::SILENT)
                && (write.time == PENDING || !order.follows(&now, write))
        };
        let rival = self.writes.get(word).map(|(write, _)| write).filter(is_rival).copied();
        if let Some([last, other]) = self.reads.get_mut(word) {
            if (last.wave, last.time) == (now.wave, now.time) {
                now.bytes |= last.bytes;
            } else if last.wave != now.wave {
                // No barrier will order a read of another workgroup, so that one is worth more.
                let is_foreign = |stamp: &Stamp| stamp.bytes != 0 && !stamp.shares_workgroup(&now);
                *other = if is_foreign(other) && !is_foreign(last) { *other } else { *last };
            }
            *last = now;
        }
        rival
    }

    /// Returns the access that it races with.
    #[inline(always)]
    fn write(&mut self, word: usize, mut now: Stamp, value: u32, order: &Order) -> Option<Stamp> {
        let Some((last, kept)) = self.writes.get_mut(word) else {
            return read_before(self.reads.get(word), now, order);
        };
        let (common, either) = (last.bytes & now.bytes, last.manner | now.manner);
        let agrees = || either & Stamp::UPDATES == 0 && (*kept ^ value) & bits_of(common) == 0;
        let mut rival = None;
        if common != 0 && !order.follows(&now, last) {
            let is_harmless = agrees() || last.manner & now.manner & Stamp::ATOMIC != 0 || either & Stamp::ORDERS != 0;
            rival = (!is_harmless).then_some(*last);
        }
        let changes = common != now.bytes || !agrees();
        if changes && rival.is_none() {
            rival = read_before(self.reads.get(word), now, order);
        }
        let is_same_turn = (last.wave, last.time) == (now.wave, now.time);
        if !changes && (!is_same_turn || last.is(Stamp::SILENT)) {
            now.manner |= Stamp::SILENT;
        }
        *kept = *kept & !bits_of(now.bytes) | value & bits_of(now.bytes);
        now.bytes |= if is_same_turn && last.manner == now.manner { last.bytes } else { 0 };
        *last = now;
        rival
    }
}

/// The read that a write races with, if that changes the word.
#[inline(always)]
fn read_before(reads: Option<&[Stamp; 2]>, now: Stamp, order: &Order) -> Option<Stamp> {
    let is_rival = |read: &&Stamp| read.bytes & now.bytes != 0 && !order.follows(&now, read);
    reads.filter(|_| !now.is(Stamp::ORDERS))?.iter().find(is_rival).copied()
}
