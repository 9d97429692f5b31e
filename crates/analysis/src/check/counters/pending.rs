//! The operations that may be in flight at one point of the code.

use std::cmp::Ordering;

use super::queue::{Counting, Queue, QueueSet};
use super::waits::{Counter, Waits};
use crate::check::hits::Crowd;
use crate::flow::{List, RECENT, RegisterSpan, State};

/// How many operations are told apart in one queue, where paths bring more than it can hold.
const MOST_OPERATIONS: usize = 64;

/// What a pending operation has a hold on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Hold {
    /// It will write these registers.
    Result(Writer),
    /// A flat operation will write them, if it has left its other queue early.
    FlatResult,
    /// An LDS operation will write them, unless the flat operations after it stayed behind it in lgkmcnt.
    ResultBeforeFlat,
    /// It has yet to send them.
    Data,
    /// It reads them again if it is replayed.
    Address,
    /// It will write LDS with what it loads.
    Lds,
    /// It will write LDS or memory.
    Memory,
    /// It will write scratch.
    Scratch,
    /// Nothing: this stands for the operation itself, and is never merged with another.
    Itself,
}

impl Hold {
    /// Whether the operation has yet to write the registers, for sure or perhaps.
    #[inline]
    pub fn is_result(self) -> bool {
        matches!(self, Hold::Result(_) | Hold::FlatResult | Hold::ResultBeforeFlat)
    }
}

/// Operations of one kind in one queue write their results in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Writer {
    Plain,
    Sample,
    /// A sample that may come back as a plain load does, and so keeps no order.
    PointSample,
    Bvh,
    Flat,
}

/// What an analysis notes on an entry. Entries with different tags are never merged.
pub(super) trait Tag: Copy + Ord + Default {
    /// Whether operations that write memory are told apart by their distance, where the nearest could stand for all.
    const KEEPS_EACH_STORE: bool = false;
}

impl Tag for () {}

/// One hold of one operation. Of two that differ only from `distance` on, the first in this order is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry<T = ()> {
    pub queue: Queue,
    pub hold: Hold,
    pub span: RegisterSpan,
    /// The queue in which the whole operation completes, if that also ends this hold.
    pub completion: Option<Queue>,
    pub tag: T,
    /// How many operations have entered the queue since.
    pub distance: u8,
    pub completion_distance: u8,
    /// The distance without the operations that `s_setvskip` may skip.
    pub sure_distance: u8,
    /// Before gfx10, how many flat operations have followed an LDS operation.
    pub flats: u8,
    /// For an address, how many loads have been issued since. One that is done was translated after it.
    pub loads: u8,
    pub operation: u32,
}

impl<T: Tag> Entry<T> {
    pub fn new(operation: usize, queue: Queue, hold: Hold, span: RegisterSpan) -> Entry<T> {
        let operation = operation as u32;
        Entry {
            queue,
            hold,
            span,
            completion: None,
            tag: T::default(),
            distance: 0,
            completion_distance: 0,
            sure_distance: 0,
            flats: 0,
            loads: 0,
            operation,
        }
    }

    /// The order of a settled list, in which entries that are alike are neighbours.
    #[inline]
    fn order(&self, other: &Entry<T>) -> Ordering {
        let identity = |entry: &Entry<T>| if entry.hold == Hold::Itself { entry.operation } else { 0 };
        identity(self).cmp(&identity(other)).then_with(|| self.cmp(other))
    }

    #[inline]
    fn is_like(&self, other: &Entry<T>) -> bool {
        (self.span, self.queue, self.hold, self.completion) == (other.span, other.queue, other.hold, other.completion)
            && (self.hold != Hold::Itself || self.operation == other.operation)
            && self.tag == other.tag
            && !(T::KEEPS_EACH_STORE
                && matches!(self.hold, Hold::Lds | Hold::Memory)
                && self.distance != other.distance)
    }

    #[inline]
    pub fn is_retired(&self, counting: &Counting, waits: &Waits) -> bool {
        counting.retires(waits, self.queue, self.distance)
            || self.completion.is_some()
                && self.retiring_counts(counting).any(|(counter, count)| waits.reaches(counter, count))
    }

    /// Each counter on which a wait can end the hold, with the highest count that does.
    pub fn retiring_counts(&self, counting: &Counting) -> impl Iterator<Item = (Counter, u8)> + use<T> {
        let completion = self.completion.map(|queue| (counting.counter(queue), self.completion_distance));
        let later_load = self.loads.checked_sub(1).map(|count| (Counter::Load, count));
        [Some((counting.counter(self.queue), self.distance)), completion, later_load].into_iter().flatten()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Pending<T: Tag = ()> {
    pub entries: List<Entry<T>>,
    /// Whether `s_setvskip` may have turned vector instructions off.
    pub may_skip: bool,
    pub crowd: Crowd,
}

impl<T: Tag> Pending<T> {
    /// Another operation enters these queues.
    pub fn advance(&mut self, counting: &Counting, queues: QueueSet) {
        for entry in self.entries.iter_mut() {
            let step = u8::from(queues.follows(entry.queue) && entry.distance < counting.max(entry.queue));
            entry.distance += step;
            entry.sure_distance += step * u8::from(!self.may_skip);
            if let Some(queue) = entry.completion {
                entry.completion_distance +=
                    u8::from(queues.follows(queue) && entry.completion_distance < counting.max(queue));
                let is_later_load = entry.queue == Queue::VectorAddress && queues.follows(Queue::Load);
                entry.loads = (entry.loads + u8::from(is_later_load)).min(counting.max(Queue::Load));
            }
        }
    }

    /// Adds a hold, in place of an older one that is like it.
    pub fn add(&mut self, entry: Entry<T>) {
        if self.crowd.tells_apart() {
            self.entries.retain(|old| !old.is_like(&entry));
        }
        match self.entries.iter_mut().find(|old| old.is_like(&entry)) {
            Some(old) => *old = entry,
            None => self.entries.push(entry),
        }
    }

    /// Scalar and vector operations never have their addresses translated at the same time.
    pub fn switch_address_queue(&mut self, entered: Queue) {
        let other = if entered == Queue::ScalarAddress { Queue::VectorAddress } else { Queue::ScalarAddress };
        self.entries.retain(|entry| entry.queue != other);
    }

    /// A compiled function waits for all that is pending, but for stores that have a counter of their own.
    pub fn call(&mut self) {
        self.entries.retain(|entry| entry.queue == Queue::Store);
    }

    /// Forgets the operations that are farthest back, past what any counter can count.
    pub fn trim(&mut self) {
        let mut counts = [0; Queue::ALL.len()];
        self.entries.iter().for_each(|entry| counts[entry.queue as usize] += 1);
        if counts.into_iter().any(|count| count > MOST_OPERATIONS) {
            self.entries.sort_unstable_by_key(|entry| (entry.queue, entry.distance, u32::MAX - entry.operation));
            let queues = self.entries.chunk_by(|a, b| a.queue == b.queue);
            *self.entries = queues.flat_map(|queue| queue.iter().take(MOST_OPERATIONS).copied()).collect();
        }
    }
}

impl<T: Tag> State for Pending<T> {
    fn join(&mut self, other: &Self) {
        self.entries.merge(&other.entries, Entry::order);
        self.may_skip |= other.may_skip;
    }

    fn settle(&mut self) {
        let mut crowd = self.crowd;
        match crowd.tells_apart() {
            true => self.entries.sort_by_key(|it| (it.queue, it.hold, it.span, it.completion, it.operation)),
            false => self.entries.sort_unstable_by(Entry::order),
        }
        self.entries.dedup_by(|later, kept| {
            let is_like = crowd.merges(later.is_like(kept), later.operation == kept.operation);
            if is_like {
                kept.distance = kept.distance.min(later.distance);
                kept.completion_distance = kept.completion_distance.min(later.completion_distance);
                kept.sure_distance = kept.sure_distance.min(later.sure_distance);
                kept.flats = kept.flats.min(later.flats);
                kept.loads = kept.loads.min(later.loads);
            }
            is_like
        });
    }

    fn share(&mut self, recent: [Option<&Self>; RECENT]) {
        self.entries.share(recent.map(|kept| Some(&kept?.entries)), |entry| entry.span);
    }
}
