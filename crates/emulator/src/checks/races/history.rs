//! The latest accesses to each word of some memory, and whether a new one races with them.

use super::earlier::Earlier;
use super::order::{Order, PENDING, Stamp};
use crate::wave::{Lanes, each_lane};
use crate::{Access, Effect};

/// Each list is empty until it is needed.
#[derive(Default)]
pub struct History {
    /// The last write, with the value that it left.
    writes: Vec<(Stamp, u32)>,
    earlier: Vec<Earlier>,
    /// The last read, and the last by another wave.
    reads: Vec<[Stamp; 2]>,
    /// How many bytes it has taken since [`History::take_growth`].
    growth: usize,
}

/// Returns how many bytes that took.
#[inline]
fn fill<T: Clone + Default>(list: &mut Vec<T>, words: usize) -> usize {
    let added = words - list.len();
    list.resize(words, T::default());
    added * size_of::<T>()
}

/// All bits of the bytes that have a bit.
#[inline]
fn bits_of(bytes: u8) -> u32 {
    (u32::from(bytes).wrapping_mul(0x20_4081) & 0x0101_0101) * 0xff
}

impl History {
    pub fn clear(&mut self) {
        self.writes.clear();
        self.earlier.clear();
        self.reads.clear();
    }

    /// Makes room for writes, or for reads.
    #[inline]
    pub fn reserve(&mut self, words: usize, writes: bool) {
        self.growth += if writes { fill(&mut self.writes, words) } else { fill(&mut self.reads, words) };
    }

    pub fn take_growth(&mut self) -> usize {
        std::mem::take(&mut self.growth)
    }

    pub fn last_write(&self, word: usize) -> Option<&Stamp> {
        self.writes.get(word).map(|(stamp, _)| stamp).filter(|stamp| stamp.bytes != 0)
    }

    /// Every write to a word that is kept.
    pub fn writes_mut(&mut self, word: usize) -> impl Iterator<Item = &mut Stamp> {
        let earlier = self.earlier.get_mut(word).into_iter().flat_map(|earlier| &mut earlier.writes);
        self.writes.get_mut(word).map(|(stamp, _)| stamp).into_iter().chain(earlier)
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
            // An access that starts before these words has an offset that wraps.
            let word = |index: usize| ((offset + 4 * index) as u32 / 4) as usize;
            let value = |index: usize| values.get(index).map_or(0, |word| word[lane]);
            let mut note = |rival: Option<Stamp>| {
                if let Some(rival) = rival {
                    std::hint::cold_path();
                    race = race.or(Some((lane, rival)));
                }
            };
            if (offset | size).is_multiple_of(4) {
                for index in 0..size / 4 {
                    note(self.enter::<WRITES>(word(index), Stamp { bytes: 15, ..now }, value(index), order));
                }
                continue;
            }
            let (bytes, mut carried) = (((1u32 << size) - 1) << (offset % 4), 0);
            for index in 0..(offset % 4 + size).div_ceil(4) {
                carried = carried >> 32 | u64::from(value(index)) << (offset % 4 * 8);
                let now = Stamp { bytes: (bytes >> (4 * index)) as u8 & 15, ..now };
                note(self.enter::<WRITES>(word(index), now, carried as u32, order));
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
        let mut rival = self.writes.get(word).map(|(write, _)| write).filter(is_rival).copied();
        if let Some(earlier) = self.earlier.get(word) {
            let is_own_value = |last: &Stamp| last.time != PENDING && earlier.agrees(&now, last);
            rival = rival.filter(|last| !is_own_value(last)).or(earlier.writes.iter().find(is_rival).copied());
        }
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
        let differing = *kept ^ value;
        let agrees = |write: &Stamp| {
            (write.manner | now.manner) & Stamp::UPDATES == 0 && differing & bits_of(write.bytes & now.bytes) == 0
        };
        let is_rival = |write: &Stamp| {
            let is_landing = write.time == PENDING && now.time != PENDING;
            let is_atomic =
                write.manner & now.manner & Stamp::ATOMIC != 0 || (write.manner | now.manner) & Stamp::ORDERS != 0;
            write.bytes & now.bytes != 0 && (is_landing || !order.follows(&now, write) && !is_atomic) && !agrees(write)
        };
        let mut rival = Some(*last).filter(is_rival);
        let mut known = last.bytes;
        let mut changes = !agrees(last);
        for write in self.earlier.get(word).iter().flat_map(|earlier| &earlier.writes) {
            (rival, known) = (rival.or(Some(*write).filter(is_rival)), known | write.bytes);
            changes |= write.bytes & now.bytes & !last.bytes != 0 && !agrees(write);
        }
        changes |= now.bytes & !known != 0;
        if changes && rival.is_none() {
            rival = read_before(self.reads.get(word), now, order);
        }
        let is_same_turn = (last.wave, last.time, last.copy) == (now.wave, now.time, now.copy);
        if !changes && (!is_same_turn || last.is(Stamp::SILENT)) {
            now.manner |= Stamp::SILENT;
        }
        *kept ^= differing & bits_of(now.bytes);
        now.bytes |= if is_same_turn && last.manner == now.manner { last.bytes } else { 0 };
        let is_plain = !now.is(Stamp::ATOMIC | Stamp::SILENT) && last.bytes & !now.bytes == 0;
        if is_plain && self.earlier.is_empty() {
            *last = now;
        } else {
            self.keep(word, now, order);
        }
        rival
    }

    /// Enters a write that may leave some of those before it in force.
    #[inline(never)]
    fn keep(&mut self, word: usize, now: Stamp, order: &Order) {
        let mut earlier = self.earlier.get(word).copied().unwrap_or_default();
        earlier.enter(&mut self.writes[word].0, now, order);
        if !earlier.is_empty() {
            self.growth += fill(&mut self.earlier, self.writes.len());
        }
        self.earlier.get_mut(word).into_iter().for_each(|kept| *kept = earlier);
    }
}

/// The read that a write races with, if that changes the word.
#[inline(always)]
fn read_before(reads: Option<&[Stamp; 2]>, now: Stamp, order: &Order) -> Option<Stamp> {
    let is_rival = |read: &&Stamp| read.bytes & now.bytes != 0 && !order.follows(&now, read);
    reads.filter(|_| !now.is(Stamp::ORDERS))?.iter().find(is_rival).copied()
}
