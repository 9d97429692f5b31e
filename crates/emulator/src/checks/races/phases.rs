//! Keeps reads of LDS out of its history for as long as no write can race with them.
//!
//! Between two barriers most kernels either fill a tile or read it. Such reads wait here whole, and are dropped once
//! every wave comes after them.

use super::history::History;
use super::order::{Order, PENDING, Stamp};
use crate::wave::HALF;
use crate::{Access, Owner};

/// Past so many phases, the last one stands for later times too.
const MOST_PHASES: usize = 8;
/// Past so many reads in a phase, they enter the history.
const MOST_READS: usize = 1024;

/// A bit for each 64th of LDS.
type Blocks = u64;

#[derive(Default)]
pub struct Lds {
    pub history: History,
    words: usize,
    /// The bits of an address within its block.
    shift: u32,
    phases: Vec<Phase>,
    /// What loads to LDS have written. They have no time until they are retired.
    copied: Blocks,
    /// Emptied lists, for their memory.
    spare: Vec<Vec<Read>>,
}

/// The accesses that have one time.
struct Phase {
    time: u32,
    is_signalled: bool,
    written: Blocks,
    read: Blocks,
    reads: Vec<Read>,
}

/// What half of a wave has read.
struct Read {
    offsets: [u32; HALF],
    lanes: u32,
    bytes: u8,
    stamp: Stamp,
}

impl Phase {
    #[inline(always)]
    fn precedes(&self, order: &Order) -> bool {
        order.follows_group(self.time, self.is_signalled)
    }

    fn enter_reads(&mut self, history: &mut History, words: usize) {
        history.reserve(words, false);
        for Read { offsets, lanes, bytes, stamp } in &self.reads {
            let (offset_of, size) = (|lane: usize| offsets[lane] as usize, usize::from(*bytes));
            history.record::<false>(offset_of, ((*lanes).into(), size), &[], *stamp, &Order::default());
        }
        self.reads.clear();
        self.read = 0;
    }
}

impl Lds {
    pub fn start(&mut self, bytes: u64) {
        self.history.clear();
        self.forget(&Order::LAST);
        (self.words, self.copied) = (bytes.div_ceil(4) as usize, 0);
        self.shift = bytes.div_ceil(Blocks::BITS.into()).next_power_of_two().ilog2();
    }

    /// Drops what every wave comes after. `earliest` is the least of their orders.
    pub fn forget(&mut self, earliest: &Order) {
        for Phase { mut reads, .. } in self.phases.extract_if(.., |phase| phase.precedes(earliest)) {
            reads.clear();
            self.spare.push(reads);
        }
    }

    /// `span` has the lowest and the highest of its addresses. Returns its first lane that races, and with what.
    #[inline(always)]
    pub fn access(&mut self, access: &Access, span: [u32; 2], now: Stamp, order: &Order) -> Option<(usize, Stamp)> {
        let [first, last] = [span[0], span[1] + access.bytes as u32 - 1].map(|at| (at >> self.shift).min(63));
        let blocks = Blocks::MAX << first & Blocks::MAX >> (63 - last);
        if now.is(Stamp::WRITES) {
            self.before_write(blocks, now, order);
        } else if let Some((base, offsets)) = access.addresses.narrow()
            && base == Owner::Lds.start()
            && self.copied & blocks == 0
            && self.phases.iter().all(|phase| phase.written & blocks == 0 || phase.precedes(order))
        {
            let phase = self.phase_of(now);
            let phase = &mut self.phases[phase];
            if phase.reads.len() >= MOST_READS {
                phase.enter_reads(&mut self.history, self.words);
            }
            phase.read |= blocks;
            for (&offsets, shift) in offsets.as_chunks().0.iter().zip([0, HALF]) {
                if let lanes @ 1.. = (access.lanes >> shift) as u32 {
                    phase.reads.push(Read { offsets, lanes, bytes: access.bytes as u8, stamp: now });
                }
            }
            return None;
        }
        self.history.reserve(self.words, now.is(Stamp::WRITES));
        self.history.record_access(Owner::Lds.start(), access, now, order)
    }

    fn before_write(&mut self, blocks: Blocks, now: Stamp, order: &Order) {
        for phase in self.phases.iter_mut().filter(|phase| phase.read & blocks != 0 && !phase.precedes(order)) {
            phase.enter_reads(&mut self.history, self.words);
        }
        if now.time == PENDING {
            self.copied |= blocks;
        } else {
            let phase = self.phase_of(now);
            self.phases[phase].written |= blocks;
        }
    }

    #[inline(always)]
    fn phase_of(&mut self, now: Stamp) -> usize {
        let (time, is_signalled) = (now.time, now.is(Stamp::SIGNALLED));
        let known = self.phases.iter().rposition(|phase| (phase.time, phase.is_signalled) == (time, is_signalled));
        known.unwrap_or_else(|| self.add_phase(time, is_signalled))
    }

    fn add_phase(&mut self, time: u32, is_signalled: bool) -> usize {
        match self.phases.get_mut(MOST_PHASES - 1) {
            Some(last) => (last.time, last.is_signalled) = (last.time.max(time), last.is_signalled || is_signalled),
            None => {
                let reads = self.spare.pop().unwrap_or_default();
                self.phases.push(Phase { time, is_signalled, written: 0, read: 0, reads });
            }
        }
        self.phases.len() - 1
    }
}
