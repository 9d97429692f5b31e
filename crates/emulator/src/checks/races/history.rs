//! The latest accesses to each word of some memory, and whether a new one races with them.

use super::order::{Order, PENDING, Stamp};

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

    /// Returns the write that it races with. That may be a load to LDS of its own wave.
    #[inline(always)]
    pub fn read(&mut self, word: usize, mut now: Stamp, order: &Order) -> Option<Stamp> {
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
    pub fn write(&mut self, word: usize, mut now: Stamp, value: u32, order: &Order) -> Option<Stamp> {
        let mut unkept = Default::default();
        let (last, kept) = self.writes.get_mut(word).unwrap_or(&mut unkept);
        let (common, either, both) = (last.bytes & now.bytes, last.manner | now.manner, last.manner & now.manner);
        let agrees = either & Stamp::UPDATES == 0 && (*kept ^ value) & bits_of(common) == 0;
        let is_harmless = common == 0 || agrees || both & Stamp::ATOMIC != 0 || either & Stamp::ORDERS != 0;
        let mut rival = (!is_harmless && !order.follows(&now, last)).then_some(*last);

        let changes = !agrees || common != now.bytes;
        if let Some(reads) = self.reads.get(word).filter(|_| changes && !now.is(Stamp::ORDERS)) {
            let is_rival = |read: &&Stamp| read.bytes & now.bytes != 0 && !order.follows(&now, read);
            rival = rival.or(reads.iter().find(is_rival).copied());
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
