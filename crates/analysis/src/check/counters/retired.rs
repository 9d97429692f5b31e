//! Which operations each wait is for.

use wavelens_isa::Instruction;

use super::model::waits_of_step;
use super::pending::{Entry, Hold, Pending};
use super::queue::{Counting, Queue, QueueSet};
use super::waits::{Counter, Waits};
use crate::check::step::Step;
use crate::flow::{Graph, RegisterSpan, topic};

/// More than all ordered queues hold together. Only scalar loads that nothing waits for pile up so high.
const MOST_PENDING: usize = 512;

/// An instruction that waits on the memory counters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wait {
    /// Its index in the graph.
    pub instruction: usize,
    /// What it waits for.
    pub counts: Waits,
    /// The operations that may be pending before it, on some path, and are done after it. They are sorted by counter,
    /// and the one that completes last comes first.
    pub retired: Vec<Retired>,
}

/// An operation that a wait retires.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retired {
    /// Its index in the graph. [`Graph::operands`] tells which registers it writes.
    pub instruction: usize,
    /// The counter that it leaves. An operation with two counters is listed under each.
    pub counter: Counter,
    /// How many later operations of its kind are sure to lie between it and the wait; 0 if they complete in any order.
    pub distance: u8,
}

/// Every wait that may run, by address, with the operations that it retires.
///
/// ```
/// # use wavelens_analysis::check;
/// # use wavelens_analysis::flow::Graph;
/// # use wavelens_isa::Target;
/// let target: Target = "gfx1030".parse()?;
/// let lines = ["ds_read_b32 v1, v0", "ds_read_b32 v2, v0", "s_waitcnt lgkmcnt(1)", "s_endpgm"];
/// let waits = check::waits(&Graph::of_instructions(target, lines.map(|line| target.assemble(line).unwrap())));
/// assert_eq!((waits[0].instruction, waits[0].retired.len(), waits[0].retired[0].instruction), (2, 1, 0));
/// # Ok::<(), wavelens_isa::TargetError>(())
/// ```
pub fn waits(graph: &Graph) -> Vec<Wait> {
    let counted = Vec::from_iter(graph.about(topic::COUNTERS, 0..graph.instructions().len()));
    waits_among(graph, std::iter::zip(counted.iter().copied(), &Step::of_each(graph, counted.iter().copied())))
}

/// The counters that an instruction raises until it is done.
pub fn counters(instruction: &Instruction) -> Vec<Counter> {
    let (target, processor) = (instruction.target(), instruction.target().processor);
    let (steps, counting) = (Step::all_of(&Graph::of_instructions(target, [*instruction])), Counting::new(processor));
    let queues =
        steps.iter().filter(|step| step.queue.is_some()).flat_map(|step| Queue::entered_by(processor, step).iter());
    let mut counters: Vec<_> = queues.map(|queue| counting.counter(queue)).collect();
    counters.sort_unstable();
    counters.dedup();
    counters
}

/// An instruction that waits, or enters queues, or both.
struct Event {
    instruction: usize,
    waits: Option<Waits>,
    queue: Option<Queue>,
    address_queue: Option<Queue>,
    entered: QueueSet,
}

/// `steps` go with their indices, in order. Those that have no bearing on the counters may be left out.
pub(in crate::check) fn waits_among<'a>(graph: &Graph, steps: impl Iterator<Item = (usize, &'a Step)>) -> Vec<Wait> {
    let processor = graph.target().processor;
    let counting = Counting::new(processor);
    let mut events = Vec::with_capacity(steps.size_hint().0);
    events.extend(steps.filter_map(|(instruction, step)| {
        let (waits, queue) = (waits_of_step(graph, instruction, step), step.queue);
        let (address_queue, entered) = (Queue::of_address(processor, step), Queue::entered_by(processor, step));
        (waits.is_some() || queue.is_some()).then_some(Event { instruction, waits, queue, address_queue, entered })
    }));
    let (mut starts, mut next) = (Vec::with_capacity(graph.blocks().len() + 1), 0);
    for block in graph.blocks() {
        starts.push(next);
        next += events[next..].iter().take_while(|event| event.instruction <= block.last()).count();
    }
    starts.push(next);

    let lowest = events.iter().filter_map(|event| event.waits).fold(Waits::NONE, Waits::and);
    // Most kernels never wait for their stores, which would otherwise be carried to the end.
    let is_awaited = |&queue: &Queue| lowest.get(counting.counter(queue)).is_some();
    let mut retired: Vec<Option<Vec<Retired>>> = vec![None; events.len()];
    graph.solve(
        |_| <Pending>::default(),
        |block, pending| {
            let own = starts[block]..starts[block + 1];
            for (event, retired) in std::iter::zip(&events[own.clone()], &mut retired[own]) {
                if let Some(counts) = &event.waits {
                    retire(&counting, counts, pending, retired.get_or_insert_default());
                }
                if event.queue.is_some() {
                    event.address_queue.into_iter().for_each(|queue| pending.switch_address_queue(queue));
                    pending.advance(&counting, event.entered);
                    pending.entries.retain(|entry| entry.distance < counting.max(entry.queue));
                    for queue in event.entered.iter().filter(is_awaited) {
                        let completion = event.queue.filter(|_| counting.counter(queue) == Counter::Address);
                        let entry = Entry::new(event.instruction, queue, Hold::Itself, RegisterSpan::default());
                        pending.entries.push(Entry { completion, ..entry });
                    }
                    if pending.entries.len() > MOST_PENDING {
                        pending.trim();
                    }
                }
            }
            if graph.blocks()[block].calls() {
                pending.call();
            }
            pending.trim();
        },
    );
    let wait = |(event, retired): (&Event, Option<_>)| {
        Some(Wait { instruction: event.instruction, counts: event.waits?, retired: sorted(retired?) })
    };
    events.iter().zip(retired).filter_map(wait).collect()
}

/// Takes out what a wait ends, and puts those that it waits for itself into `retired`, in place of what that had.
fn retire(counting: &Counting, counts: &Waits, pending: &mut Pending, retired: &mut Vec<Retired>) {
    retired.clear();
    pending.entries.retain(|entry| {
        let Entry { operation, queue, distance, .. } = *entry;
        if counting.retires(counts, queue, distance) {
            retired.push(Retired { instruction: operation as usize, counter: counting.counter(queue), distance });
        }
        !entry.is_retired(counting, counts)
    });
}

fn sorted(mut all: Vec<Retired>) -> Vec<Retired> {
    all.sort_unstable_by_key(|one| (one.instruction, one.counter, one.distance));
    all.dedup_by_key(|one| (one.instruction, one.counter));
    all.reverse();
    all.sort_by_key(|one| (one.counter, one.distance));
    all
}
