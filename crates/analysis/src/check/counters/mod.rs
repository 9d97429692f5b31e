//! Finds uses of registers that a memory operation still has a hold on, by data flow over the counters.

mod pending;
mod queue;
mod retired;
mod waits;

pub(super) use queue::{Counting, Queue, QueueSet};
pub(super) use retired::waits_among;
pub use retired::{Retired, Wait, counters, waits};
pub use waits::{Counter, Waits};

use pending::{Entry, Hold, Pending, Writer};

use wavelens_isa::{Processor, Role, Setting, Severity};

use super::class::*;
use super::context::Context;
use super::fault::Fault;
use super::hits::Faults;
use super::register_set::RegisterSet;
use super::remedy::Remedy;
use super::rules::*;
use super::step::Step;
use crate::flow::{Destination, Graph, Operand, RegisterSpan, bank};

/// What an instruction waits for, if it is a wait or has one built in.
#[inline]
pub(super) fn waits_of_step(graph: &Graph, index: usize, step: &Step) -> Option<Waits> {
    let waits = step.is(WAIT | INTERP).then(|| Waits::of(&graph.instructions()[index]))?;
    (step.is(WAIT) || waits != Waits::NONE).then_some(waits)
}

pub(super) fn check(context: &Context) -> Vec<Fault> {
    let processor = context.graph.target().processor;
    let mut analysis = Analysis {
        context,
        processor,
        counting: Counting::new(processor),
        results: RegisterSet::EMPTY,
        sources: RegisterSet::EMPTY,
        faults: Faults::default(),
        hits: Vec::new(),
    };
    let solution = context.graph.solve(|_| Pending::default(), |block, pending| analysis.run(block, pending));
    analysis
        .faults
        .with_paths(context, &solution, |pending, first| pending.entries.all().any(|entry| entry.operation == first))
}

struct Analysis<'a> {
    context: &'a Context<'a>,
    processor: Processor,
    counting: Counting,
    /// The registers that pending operations will write, and those that they will read. Most instructions use none.
    results: RegisterSet,
    sources: RegisterSet,
    faults: Faults,
    /// What the current instruction runs into.
    hits: Vec<Fault>,
}

impl Analysis<'_> {
    fn run(&mut self, number: usize, pending: &mut Pending) {
        let Context { graph, steps, .. } = self.context;
        let block = &graph.blocks()[number];
        self.faults.restart(number);
        self.watch(pending);
        for index in block.instructions() {
            let (step, operands) = (&steps[index], graph.operands(index));
            if let Some(waits) = waits_of_step(graph, index, step) {
                self.wait(index, &waits, pending);
            }
            if !pending.entries.is_empty() {
                if step.queue.is_some() {
                    pending.switch_address_queue(Queue::of_address(self.processor, step));
                }
                for operand in operands {
                    if self.results.meets(operand.span)
                        | (operand.writes() & self.sources.meets(operand.span))
                        | operand.is_indexed()
                    {
                        self.test_operand(index, operand, pending);
                    }
                }
                if step.is(LDS | BARRIER) {
                    self.test_memory(index, pending);
                }
                if index == block.last() && block.destination == Some(Destination::Return) {
                    self.test_return(index, pending);
                }
                if !self.hits.is_empty() {
                    self.report(number, pending);
                }
            }
            if let Some(queue) = step.queue {
                self.issue(index, queue, pending);
            } else if step.is(SETVSKIP) {
                pending.may_skip = graph.instructions()[index].constant(Role::Src0) != Some(0);
            } else if step.is(UNKNOWN) {
                pending.entries.clear();
            }
        }
        if block.calls() {
            pending.call();
        }
    }

    fn watch(&mut self, pending: &Pending) {
        (self.results, self.sources) = (RegisterSet::EMPTY, RegisterSet::EMPTY);
        pending.entries.iter().for_each(|entry| self.watch_one(entry));
    }

    #[inline]
    fn watch_one(&mut self, entry: &Entry) {
        match entry.hold {
            hold if hold.is_result() => self.results.insert(entry.span),
            Hold::Data | Hold::Address => self.sources.insert(entry.span),
            _ => {}
        }
    }

    fn wait(&mut self, index: usize, waits: &Waits, pending: &mut Pending) {
        let before = pending.entries.len();
        pending.entries.retain_mut(|entry| {
            let is_retired = entry.is_retired(&self.counting, waits);
            if entry.flats > 0 && self.counting.retires(waits, entry.queue, entry.distance + entry.flats) {
                entry.hold = Hold::ResultBeforeFlat;
            }
            if is_retired
                && entry.sure_distance < entry.distance
                && matches!(entry.hold, Hold::Result(_))
                && !self.counting.retires(waits, entry.queue, entry.sure_distance)
            {
                let wording =
                    "this wait retires {first} only if s_setvskip has skipped none of the operations after it";
                self.hits
                    .push(Fault::new(&UNCHECKED, Severity::Note, index, wording).after(entry.operation, entry.span));
            }
            !is_retired
        });
        if !self.hits.is_empty() {
            self.report(self.context.graph.block_of(index), pending);
        }
        if pending.entries.len() < before {
            self.watch(pending);
        }
    }

    fn issue(&mut self, index: usize, queue: Queue, pending: &mut Pending) {
        let (processor, graph, step) = (self.processor, self.context.graph, &self.context.steps[index]);
        pending.advance(&self.counting, Queue::entered_by(processor, step));
        if processor.has_split_counters() {
            // Issue stalls rather than let a counter overflow.
            pending.entries.retain(|entry| entry.distance < self.counting.max(entry.queue));
        }
        if step.is(FLAT) && !processor.has_flat_in_both_queues() {
            let reads = pending.entries.iter_mut().filter(|entry| entry.queue == Queue::Lds && entry.hold.is_result());
            reads.for_each(|entry| entry.flats = (entry.flats + 1).min(self.counting.max(Queue::Lds)));
        }
        let (data, address) = (Queue::of_data(processor, step), Queue::of_address(processor, step));
        for operand in graph.operands(index).iter().filter(|operand| !operand.is_indexed()) {
            let mut hold = |queue, hold, span, completion| {
                let entry = Entry { completion, ..Entry::new(index, queue, hold, span) };
                self.watch_one(&entry);
                pending.add(entry);
            };
            if operand.writes() {
                let span = written(graph, step, operand);
                hold(queue, Hold::Result(writer(step)), span, None);
                Queue::of_flat(processor, step).iter().for_each(|&queue| hold(queue, Hold::FlatResult, span, None));
            }
            if let Some(data) = data.filter(|&data| is_sent(data, step, operand)) {
                hold(data, Hold::Data, operand.span, None);
            }
            if let Some(address) = address.filter(|_| is_source(step, operand)) {
                hold(address, Hold::Address, operand.span, Some(queue));
            }
        }
        if step.is(TO_LDS | STORE) {
            pending.add(Entry::new(
                index,
                queue,
                if step.is(TO_LDS) { Hold::Lds } else { Hold::Memory },
                RegisterSpan::default(),
            ));
        }
    }

    #[cold]
    fn test_operand(&mut self, index: usize, operand: &Operand, pending: &Pending) {
        let step = &self.context.steps[index];
        let span = if operand.writes() { written(self.context.graph, step, operand) } else { operand.span };
        for entry in pending.entries.iter() {
            if operand.is_indexed() {
                let (held, base) = (entry.span.registers(), operand.registers());
                if matches!(entry.hold, Hold::Result(_))
                    && held.file == base.file
                    && held.first + held.count > base.first
                {
                    let wording = "{second} uses a register that is chosen at run time, while {first} has yet to write {registers}";
                    self.hits.push(
                        Fault::new(&UNCHECKED, Severity::Note, index, wording).after(entry.operation, entry.span),
                    );
                }
            } else if entry.span.whole().overlaps(span)
                && let Some((rule, severity, wording)) = self.conflict(step, operand, span, entry)
            {
                let shared = if entry.span.overlaps(span) { entry.span.common(span) } else { span };
                self.hit(Fault::new(rule, severity, index, wording).after(entry.operation, shared), entry);
            }
        }
    }

    /// What is wrong with using an operand under a hold on the same registers.
    fn conflict(
        &self,
        step: &Step,
        operand: &Operand,
        span: RegisterSpan,
        entry: &Entry,
    ) -> Option<(&'static Rule, Severity, &'static str)> {
        let is_same_half = entry.span.overlaps(span);
        let only_loads = step.queue.is_some() && !is_source(step, operand);
        let in_order = |first: Writer| {
            let same_kind = first == writer(step) || first == Writer::Flat && writer(step) == Writer::Plain;
            let keeps_order = if step.is(LDS) {
                true
            } else {
                step.is(VMEM) && !step.is(FLAT) && !self.processor.has_split_counters()
            };
            only_loads && step.queue == Some(entry.queue) && same_kind && keeps_order
        };
        match entry.hold {
            Hold::Result(first) if in_order(first) => None,
            Hold::Result(_) if is_same_half => Some((
                &MISSING_WAIT,
                Severity::Error,
                "{second} {does} {registers} before {first} is sure to have written it",
            )),
            Hold::Result(_) => {
                let wording =
                    "{second} {does} {registers} while {first} may still be writing the other half of that register";
                Some((&MISSING_WAIT, Severity::Warning, wording))
            }
            Hold::FlatResult => {
                let wording = "{second} {does} {registers} before {first} is sure to have written it, in case its address is in LDS";
                Some((&MISSING_WAIT, Severity::Warning, wording))
            }
            Hold::ResultBeforeFlat if !in_order(Writer::Plain) => {
                let wording = "{second} {does} {registers} before {first} is sure to have written it: \
                               the wait counts on flat operations, which may leave lgkmcnt early";
                Some((&MISSING_WAIT, Severity::Warning, wording))
            }
            Hold::Data if operand.writes() => Some((
                &EXPORT_OVERWRITE,
                Severity::Error,
                "{second} writes {registers} before {first} is sure to have read it",
            )),
            Hold::Address if operand.writes() && !step.is(VMEM) => Some((
                &XCNT_OVERWRITE,
                Severity::Warning,
                "{second} writes {registers}, which {first} reads again if it is replayed",
            )),
            _ => None,
        }
    }

    fn test_memory(&mut self, index: usize, pending: &Pending) {
        let is_barrier = self.context.steps[index].is(BARRIER);
        for entry in pending.entries.iter() {
            let (rule, wording) = match entry.hold {
                Hold::Memory if is_barrier => {
                    (&BARRIER_PENDING, "other waves may pass this barrier before {first} is done")
                }
                Hold::Lds if !is_barrier && self.context.graph.instructions()[index].is_load() => (
                    &LDS_LOAD_PENDING,
                    "{second} reads LDS while {first} may still be writing it; that is safe if their addresses differ",
                ),
                _ => continue,
            };
            self.hit(Fault::new(rule, Severity::Note, index, wording).after(entry.operation, entry.span), entry);
        }
    }

    fn test_return(&mut self, index: usize, pending: &Pending) {
        let is_result = |entry: &&Entry| entry.hold.is_result();
        for entry in pending.entries.iter().filter(is_result).filter(|_| self.context.start.is_whole()) {
            let wording = "the function returns before {first} is sure to have written {registers}";
            self.hit(
                Fault::new(&MISSING_WAIT, Severity::Warning, index, wording).after(entry.operation, entry.span),
                entry,
            );
        }
    }

    fn hit(&mut self, mut fault: Fault, entry: &Entry) {
        let max = self.counting.max(entry.queue);
        // Compilers wait for a load even so, and that costs next to nothing, so a repair does too.
        let waits_anyway = self.context.is_repairing && self.counting.counter(entry.queue) != Counter::Export;
        if entry.distance == max && !waits_anyway && (entry.hold.is_result() || entry.hold == Hold::Data) {
            fault.severity = Severity::Note;
            fault.wording = "{second} {does} {registers} with no wait for {first}, which is done only if issue stalls at a full counter".into();
        }
        let mut waits = Waits::NONE;
        waits.lower(self.counting.counter(entry.queue), entry.distance.min(max - 1));
        self.hits.push(fault.with_remedy(Remedy { waits, ..Remedy::default() }));
    }

    /// Records the hits, and goes on as if they had been repaired, so that one missing wait is one finding.
    fn report(&mut self, block: usize, pending: &mut Pending) {
        let (assumed, reported) = self.faults.record(self.context, block, &mut self.hits);
        let before = pending.entries.len();
        pending.entries.retain(|entry| {
            // What is only a warning or a note must not hide an error.
            let is_harmless =
                !matches!(entry.hold, Hold::Result(_) | Hold::Data) || entry.distance == self.counting.max(entry.queue);
            !entry.is_retired(&self.counting, if is_harmless { &reported.waits } else { &assumed.waits })
        });
        if pending.entries.len() < before {
            self.watch(pending);
        }
    }
}

fn writer(step: &Step) -> Writer {
    match () {
        _ if step.is(FLAT) => Writer::Flat,
        _ if step.is(SAMPLE) => Writer::Sample,
        _ if step.is(BVH) => Writer::Bvh,
        _ => Writer::Plain,
    }
}

/// What an operand writes: a d16 load keeps the other half, unless error correction makes it write both.
#[inline]
fn written(graph: &Graph, step: &Step, operand: &Operand) -> RegisterSpan {
    let target = graph.target();
    let corrects_errors = target.processor.has_sramecc() && target.sramecc != Setting::Off;
    if corrects_errors && step.queue.is_some() { operand.span.whole() } else { operand.span }
}

/// Whether a memory instruction reads an operand when it is issued.
#[inline]
pub(super) fn is_source(step: &Step, operand: &Operand) -> bool {
    operand.reads() && (!operand.writes() || step.is(STORE))
}

fn is_sent(queue: Queue, step: &Step, operand: &Operand) -> bool {
    let is_sent = match queue {
        Queue::StoreData => operand.is_in(bank::VECTOR) && operand.role() != Role::Address,
        _ => operand.is_in(bank::VECTOR | bank::EXEC),
    };
    is_sent && is_source(step, operand)
}
