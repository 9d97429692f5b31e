//! Which operations each wait is for.

use wavelens_isa::Instruction;

use super::model::waits_of_step;
use super::pending::{Entry, Hold, Pending};
use super::queue::{Counting, Queue};
use super::waits::{Counter, Waits};
use crate::check::step::Step;
use crate::flow::{Graph, RegisterSpan};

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
    waits_among(graph, &Step::all_of(graph))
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

pub(in crate::check) fn waits_among(graph: &Graph, steps: &[Step]) -> Vec<Wait> {
    let processor = graph.target().processor;
    let counting = Counting::new(processor);
    let counts = |index: usize| waits_of_step(graph, index, &steps[index]);
    let lowest = (0..steps.len()).filter_map(counts).fold(Waits::NONE, Waits::and);
    // Most kernels never wait for their stores, which would otherwise be carried to the end.
    let is_awaited = |&queue: &Queue| lowest.get(counting.counter(queue)).is_some();
    let mut by_block: Vec<Vec<Wait>> = vec![Vec::new(); graph.blocks().len()];
    graph.solve(
        |_| <Pending>::default(),
        |block, pending| {
            by_block[block].clear();
            for index in graph.blocks()[block].instructions() {
                let step = &steps[index];
                if let Some(counts) = counts(index) {
                    let done = pending.entries.extract_if(.., |entry| entry.is_retired(&counting, &counts));
                    let done = done.filter(|entry| counting.retires(&counts, entry.queue, entry.distance));
                    by_block[block].push(Wait { instruction: index, counts, retired: list(&counting, done) });
                }
                if step.queue.is_some() {
                    Queue::of_address(processor, step)
                        .into_iter()
                        .for_each(|queue| pending.switch_address_queue(queue));
                    let queues = Queue::entered_by(processor, step);
                    pending.advance(&counting, queues);
                    pending.entries.retain(|entry| entry.distance < counting.max(entry.queue));
                    pending.entries.extend(queues.iter().filter(is_awaited).map(|queue| Entry {
                        completion: step.queue.filter(|_| counting.counter(queue) == Counter::Address),
                        ..Entry::new(index, queue, Hold::Itself, RegisterSpan::default())
                    }));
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
    by_block.into_iter().flatten().collect()
}

fn list(counting: &Counting, entries: impl Iterator<Item = Entry>) -> Vec<Retired> {
    let retired = |entry: Entry| Retired {
        instruction: entry.operation as usize,
        counter: counting.counter(entry.queue),
        distance: entry.distance,
    };
    let mut all: Vec<_> = entries.map(retired).collect();
    all.sort_unstable_by_key(|one| (one.counter, one.instruction, one.distance));
    all.dedup_by_key(|one| (one.counter, one.instruction));
    all.sort_unstable_by_key(|one| (one.counter, one.distance, usize::MAX - one.instruction));
    all
}
