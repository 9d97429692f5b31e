//! How much each wait must wait for.
//!
//! Here a wait retires nothing. It only *covers* what it would retire, and the operation stays until an instruction
//! conflicts with it. That makes a demand on the last wait that covered it. So all waits can be as weak as their
//! demands at once.

use rustc_hash::FxHashMap;
use wavelens_isa::{Flow, Role, Severity};

use super::model::{Model, ORDERING, waits_of_step};
use super::pending::{Entry, Hold, Pending, Tag};
use super::waits::{Counter, Waits};
use crate::check::class::*;
use crate::check::context::Context;
use crate::flow::{Block, Destination, State};

/// Stores multiply by wait, count and distance where paths join. Past so many, their waits are taken as needed.
const MOST_COVERED: usize = 64;

/// A wait that would have retired an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Cover {
    wait: u32,
    /// The highest count on this counter that retires it too.
    counter: Counter,
    count: u8,
}

impl Tag for Option<Cover> {
    const KEEPS_EACH_STORE: bool = true;
}

type Covered = Pending<Option<Cover>>;

/// What the rules of the counters ask of the waits.
#[derive(Default)]
pub(in crate::check) struct Needs {
    /// By the index of each wait that any rule needs, the counts that would do.
    pub waits: FxHashMap<usize, Waits>,
    /// The counters on which some path lacks a wait. That path hides what the others need, even if it cannot run.
    pub unknown: Waits,
}

pub(in crate::check) fn needed_waits(context: &Context) -> Needs {
    let mut slack = Slack { context, model: Model::new(context.graph, context.steps), needs: Needs::default() };
    context.paths.solve(|_| Covered::default(), |node, pending| slack.run(node, pending));
    slack.needs
}

struct Slack<'a> {
    context: &'a Context<'a>,
    model: Model<'a>,
    needs: Needs,
}

impl Slack<'_> {
    fn run(&mut self, node: usize, pending: &mut Covered) {
        let (Context { graph, steps, paths, .. }, model) = (self.context, self.model);
        let block = self.context.block(node);
        let is_store = |entry: &Entry<Option<Cover>>| matches!(entry.hold, Hold::Lds | Hold::Memory);
        if pending.entries.iter().filter(|entry| entry.tag.is_some() && is_store(entry)).count() > MOST_COVERED {
            self.demand(pending, is_store);
        }
        let mut settled = pending.entries.len();
        for index in block.instructions() {
            let step = &steps[index];
            match waits_of_step(graph, index, step) {
                Some(waits) if step.is(WAIT) => self.cover(index, &waits, pending),
                Some(waits) => pending.entries.retain(|entry| !entry.is_retired(&model.counting, &waits)),
                None => {}
            }
            if step.queue.is_some() {
                model.prepare(index, pending);
            }
            let conflicts = |entry: Entry<Option<Cover>>| {
                let registers = graph.operands(index).iter();
                let order = step.is(ORDERING).then(|| model.order_conflict(index, &entry)).flatten();
                registers.filter_map(move |operand| model.register_conflict(index, operand, &entry)).chain(order)
            };
            for &entry in pending.entries.iter().filter(|entry| entry.tag.is_none()) {
                if entry.distance < model.counting.max(entry.queue)
                    && conflicts(entry).any(|conflict| conflict.severity > Severity::Note)
                {
                    self.needs.unknown.lower(model.counting.counter(entry.queue), 0);
                }
            }
            self.demand(pending, |entry| {
                conflicts(*entry).next().is_some()
                    // Other waves read what a load has put into LDS.
                    || step.is(BARRIER) && entry.hold == Hold::Lds
                    || step.is(UNKNOWN)
            });
            if let Some(queue) = step.queue {
                model.issue(index, queue, pending, |_| {});
                // Stores become alike when they are farther back than a counter counts.
                if pending.entries.len() > 2 * settled {
                    pending.settle();
                    settled = pending.entries.len();
                }
            } else if step.is(SETVSKIP) {
                pending.may_skip = graph.instructions()[index].constant(Role::Src0) != Some(0);
            }
        }
        if goes_out_of_sight(block) && !paths.is_followed(node) {
            self.demand(pending, |_| true);
        }
        if paths.skips_callee(node) {
            pending.call();
        }
    }

    fn cover(&self, index: usize, waits: &Waits, pending: &mut Covered) {
        let counting = &self.model.counting;
        for entry in pending.entries.iter_mut() {
            let own = counting.counter(entry.queue);
            // A wait that counts on flat or skipped operations is no better than it is.
            let leaning =
                waits.get(own).filter(|&count| entry.sure_distance < count && count <= entry.distance + entry.flats);
            let sure = || {
                let mut counts = entry.retiring_counts(counting);
                let (counter, count) = counts.find(|&(counter, count)| waits.reaches(counter, count))?;
                Some((counter, if counter == own { count.min(entry.sure_distance) } else { count }))
            };
            if let Some((counter, count)) = leaning.map(|count| (own, count)).or_else(sure) {
                entry.tag = Some(Cover { wait: index as u32, counter, count });
            }
        }
        pending.settle();
    }

    /// Makes the waits that cover the operations in conflict retire them.
    fn demand(&mut self, pending: &mut Covered, conflicts: impl Fn(&Entry<Option<Cover>>) -> bool) {
        let processor = self.context.graph.target().processor;
        let demands = Vec::from_iter(pending.entries.iter().filter_map(|entry| entry.tag.filter(|_| conflicts(entry))));
        for demand in demands {
            let count = demand.count.min(demand.counter.max(processor) - 1);
            self.needs.waits.entry(demand.wait as usize).or_default().lower(demand.counter, count);
            let is_retired =
                |cover: Cover| (cover.wait, cover.counter) == (demand.wait, demand.counter) && cover.count >= count;
            pending.entries.retain(|entry| !entry.tag.is_some_and(is_retired));
        }
    }
}

/// Whether code that is not seen may run after a block.
fn goes_out_of_sight(block: &Block) -> bool {
    let leaves = !matches!(block.destination, None | Some(Destination::Instruction(_)));
    leaves || block.calls() || block.flow != Flow::End && block.falls_through() && block.next().is_none()
}
