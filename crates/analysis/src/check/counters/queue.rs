//! The queues in which operations complete. Several may share a counter.

use wavelens_base::bits::ones;
use wavelens_base::listed;
use wavelens_isa::{Field, Instruction, Processor};

use super::waits::{Counter, Waits};
use crate::check::class::*;
use crate::check::step::Step;

listed! {
    /// Operations that complete in the order of their issue, but for those that [`Queue::is_ordered`] leaves out.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    pub(in crate::check) enum Queue {
        Load,
        Store,
        Sample,
        Bvh,
        Lds,
        Gds,
        Position,
        Parameter,
        OtherExport,
        LdsDirect,
        GdsData,
        StoreData,
        AsyncLoad,
        AsyncStore,
        Tensor,
        VectorAddress,
        Scalar,
        ScalarAddress,
        /// The two sides of a gfx9 flat operation.
        FlatMemory,
        FlatLds,
    }
}

impl Queue {
    #[inline]
    pub fn is_ordered(self) -> bool {
        self < Queue::Scalar
    }

    /// The queue in which a memory instruction or an export completes.
    pub fn of(processor: Processor, instruction: &Instruction, class: Class, has_result: bool) -> Option<Queue> {
        let is = |any_of: Class| class & any_of != 0;
        let split = processor.has_split_counters();
        Some(match () {
            _ if is(SMEM) => Queue::Scalar,
            _ if is(GDS) => Queue::Gds,
            _ if is(LDS) => Queue::Lds,
            _ if is(LDS_DIRECT) => Queue::LdsDirect,
            _ if is(EXPORT) => match instruction.field(Field::Target) {
                Some(12..=16) => Queue::Position,
                Some(32..=63) => Queue::Parameter,
                _ => Queue::OtherExport,
            },
            _ if is(TENSOR) => Queue::Tensor,
            _ if is(ASYNC) && is(TO_LDS) => Queue::AsyncLoad,
            _ if is(ASYNC) => Queue::AsyncStore,
            _ if is(PREFETCH) || is(INVALIDATE) && !split => return None,
            _ if is(SAMPLE) && split => Queue::Sample,
            _ if is(BVH) && split => Queue::Bvh,
            _ if is(WRITE_BACK) && split => Queue::Store,
            _ if is(STORE) && !has_result && !is(TO_LDS) && processor.has_store_counter() => Queue::Store,
            _ => Queue::Load,
        })
    }

    /// The queue that counts an operation until it has read the registers that it sends.
    pub fn of_data(processor: Processor, step: &Step) -> Option<Queue> {
        match () {
            _ if step.is(EXPORT) => step.queue,
            _ if step.is(GDS) => Some(Queue::GdsData),
            _ => (processor.has_counted_store_data() && step.is(VMEM) && step.is(STORE)).then_some(Queue::StoreData),
        }
    }

    /// The queue that counts an operation until its address is translated.
    pub fn of_address(processor: Processor, step: &Step) -> Option<Queue> {
        let queue = if step.is(SMEM) { Queue::ScalarAddress } else { Queue::VectorAddress };
        (processor.has_address_counter() && step.is(SMEM | VMEM)).then_some(queue)
    }

    /// The queues that must also let go of a flat operation, in case LDS serves it.
    pub fn of_flat(processor: Processor, step: &Step) -> &'static [Queue] {
        match () {
            _ if !step.is(FLAT) || step.queue.is_none() => &[],
            _ if processor.has_flat_in_both_queues() => &[Queue::Lds],
            _ if processor.has_unordered_flat() => &[Queue::FlatMemory, Queue::FlatLds],
            _ => &[],
        }
    }

    /// Every queue that an instruction enters.
    pub fn entered_by(processor: Processor, step: &Step) -> QueueSet {
        let bit = |queue: Option<Queue>| queue.map_or(0, |queue| 1 << queue as u32);
        let single = bit(step.queue) | bit(Queue::of_data(processor, step)) | bit(Queue::of_address(processor, step));
        QueueSet(Queue::of_flat(processor, step).iter().fold(single, |set, &queue| set | bit(Some(queue))))
    }

    fn counter(self, processor: Processor) -> Counter {
        match self {
            Queue::Load | Queue::FlatMemory => Counter::Load,
            Queue::Store => Counter::Store,
            Queue::Sample => Counter::Sample,
            Queue::Bvh => Counter::Bvh,
            Queue::Scalar if processor.has_split_counters() => Counter::Scalar,
            Queue::Lds | Queue::Gds | Queue::Scalar | Queue::FlatLds => Counter::Lds,
            Queue::AsyncLoad | Queue::AsyncStore => Counter::Async,
            Queue::Tensor => Counter::Tensor,
            Queue::VectorAddress | Queue::ScalarAddress => Counter::Address,
            _ => Counter::Export,
        }
    }
}

#[derive(Clone, Copy)]
pub(in crate::check) struct QueueSet(u32);

impl QueueSet {
    /// Whether an operation in these queues completes after those that are in `queue` already.
    #[inline]
    pub fn follows(self, queue: Queue) -> bool {
        (self.0 & ((1 << Queue::Scalar as u32) - 1)) >> queue as u32 & 1 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Queue> {
        ones(self.0.into()).map(|number| Queue::ALL[number])
    }
}

/// The counter of each queue on one processor, and its highest count.
#[derive(Clone, Copy)]
pub(in crate::check) struct Counting([(Counter, u8); Queue::ALL.len()]);

impl Counting {
    pub fn new(processor: Processor) -> Counting {
        Counting(Queue::ALL.map(|queue| queue.counter(processor)).map(|counter| (counter, counter.max(processor))))
    }

    #[inline]
    pub fn counter(&self, queue: Queue) -> Counter {
        self.0[queue as usize].0
    }

    #[inline]
    pub fn max(&self, queue: Queue) -> u8 {
        self.0[queue as usize].1
    }

    /// Whether an operation is done after these waits, when `distance` more have entered its queue since.
    #[inline]
    pub fn retires(&self, waits: &Waits, queue: Queue, distance: u8) -> bool {
        waits.reaches(self.counter(queue), distance)
    }
}
