//! What one instruction does to the operations that are pending, and what it must not do while they are.
//!
//! Nothing here knows of paths, so it serves a wave that runs as well as data flow.

use wavelens_isa::{Processor, Role, Setting, Severity};

use super::pending::{Entry, Hold, Pending, Tag, Writer};
use super::queue::{Counting, Queue};
use super::waits::Waits;
use crate::check::class::*;
use crate::check::rules::*;
use crate::check::step::Step;
use crate::flow::{Graph, Operand, RegisterSpan, bank};

/// The instructions that need some operations to be done, whatever their registers.
pub(super) const ORDERING: Class = LDS | BARRIER | DEALLOC | SYSTEM_STORE;

/// What an instruction waits for, if it is a wait or has one built in.
#[inline]
pub(in crate::check) fn waits_of_step(graph: &Graph, index: usize, step: &Step) -> Option<Waits> {
    let waits = step.is(WAIT | INTERP).then(|| Waits::of(&graph.instructions()[index]))?;
    (step.is(WAIT) || waits != Waits::NONE).then_some(waits)
}

/// Whether a memory instruction reads an operand when it is issued.
#[inline]
pub(in crate::check) fn is_source(step: &Step, operand: &Operand) -> bool {
    operand.reads() && (!operand.writes() || step.is(STORE))
}

/// Why an instruction must not run under a hold.
pub(super) struct Conflict {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// See [`Fault::wording`](crate::check::fault::Fault::wording).
    pub wording: &'static str,
    pub span: RegisterSpan,
}

/// The counters of a processor, for the instructions of one function.
#[derive(Clone, Copy)]
pub(super) struct Model<'a> {
    graph: &'a Graph,
    steps: &'a [Step],
    processor: Processor,
    pub counting: Counting,
}

impl<'a> Model<'a> {
    pub fn new(graph: &'a Graph, steps: &'a [Step]) -> Model<'a> {
        Model::with_counting(graph, steps, Counting::new(graph.target().processor))
    }

    #[inline]
    pub fn with_counting(graph: &'a Graph, steps: &'a [Step], counting: Counting) -> Model<'a> {
        Model { graph, steps, processor: graph.target().processor, counting }
    }

    /// What the hardware waits for by itself before it issues an operation.
    #[inline]
    pub fn prepare<T: Tag>(&self, index: usize, pending: &mut Pending<T>) {
        let step = &self.steps[index];
        let Some(entered) = Queue::of_address(self.processor, step) else { return };
        pending.switch_address_queue(entered);
        // Addresses are translated in order, so a load that overwrites a source comes after that translation.
        let results = self.graph.operands(index).iter().filter(|operand| operand.writes());
        let is_translating = |entry: &Entry<T>| entry.queue == Queue::VectorAddress;
        let is_overwritten = |entry: &&Entry<T>| results.clone().any(|result| result.span.overlaps(entry.span));
        let overwritten = pending.entries.iter().filter(|entry| is_translating(entry)).filter(is_overwritten);
        if let Some(nearest) = overwritten.map(|entry| entry.distance).min() {
            pending.entries.retain(|entry| !is_translating(entry) || entry.distance < nearest);
        }
    }

    /// Issues an operation that completes in `queue`. `on_hold` is told of each hold that it adds.
    pub fn issue<T: Tag>(
        &self,
        index: usize,
        queue: Queue,
        pending: &mut Pending<T>,
        mut on_hold: impl FnMut(&Entry<T>),
    ) {
        let (processor, step) = (self.processor, &self.steps[index]);
        pending.advance(&self.counting, Queue::entered_by(processor, step));
        if processor.has_split_counters() {
            // Issue stalls rather than let a counter overflow.
            pending.entries.retain(|entry| entry.distance < self.counting.max(entry.queue));
        }
        if step.is(FLAT) && !processor.has_flat_in_both_queues() {
            let reads = pending.entries.iter_mut().filter(|entry| entry.queue == Queue::Lds && entry.hold.is_result());
            reads.for_each(|entry| entry.flats = (entry.flats + 1).min(self.counting.max(Queue::Lds)));
        }
        let mut hold = |queue, hold, span, completion| {
            let entry = Entry { completion, ..Entry::new(index, queue, hold, span) };
            on_hold(&entry);
            pending.add(entry);
        };
        let (data, address) = (Queue::of_data(processor, step), Queue::of_address(processor, step));
        for operand in self.graph.operands(index).iter().filter(|operand| !operand.is_indexed()) {
            if operand.writes() {
                let span = self.written(step, operand);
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
            hold(queue, if step.is(TO_LDS) { Hold::Lds } else { Hold::Memory }, RegisterSpan::default(), None);
        }
        if step.is(SCRATCH) && step.is(STORE) && processor.has_dealloc_vgprs() {
            hold(queue, Hold::Scratch, RegisterSpan::default(), None);
        }
    }

    /// What is wrong with using an operand under a hold.
    #[inline]
    pub fn register_conflict<T: Tag>(&self, index: usize, operand: &Operand, entry: &Entry<T>) -> Option<Conflict> {
        if operand.is_indexed() {
            return indexed_conflict(operand, entry);
        }
        if !entry.span.whole().overlaps(operand.span) {
            return None;
        }
        let step = &self.steps[index];
        let used = if operand.writes() { self.written(step, operand) } else { operand.span };
        let is_same_half = entry.span.overlaps(used);
        let (rule, severity, wording) = match entry.hold {
            Hold::Result(first) if self.writes_in_order(first, entry.queue, step, operand) => return None,
            Hold::Result(_) if is_same_half => (
                &MISSING_WAIT,
                Severity::Error,
                "{second} {does} {registers} before {first} is sure to have written it",
            ),
            Hold::Result(_) => {
                let wording =
                    "{second} {does} {registers} while {first} may still be writing the other half of that register";
                // Compilers wait only before the VALU, which may write both halves.
                (&MISSING_WAIT, if step.is(VALU) { Severity::Warning } else { Severity::Note }, wording)
            }
            Hold::FlatResult => {
                let wording = "{second} {does} {registers} before {first} is sure to have written it, in case its address is in LDS";
                (&MISSING_WAIT, Severity::Warning, wording)
            }
            Hold::ResultBeforeFlat if !self.writes_in_order(Writer::Plain, entry.queue, step, operand) => {
                let wording = "{second} {does} {registers} before {first} is sure to have written it: \
                               the wait counts on flat operations, which may leave lgkmcnt early";
                (&MISSING_WAIT, Severity::Warning, wording)
            }
            Hold::Data if operand.writes() => (
                &EXPORT_OVERWRITE,
                Severity::Error,
                "{second} writes {registers} before {first} is sure to have read it",
            ),
            Hold::Address if operand.writes() && !step.is(VMEM) => {
                let wording = "{second} writes {registers}, which {first} reads again if it is replayed";
                (&XCNT_OVERWRITE, Severity::Warning, wording)
            }
            _ => return None,
        };
        Some(Conflict { rule, severity, wording, span: if is_same_half { entry.span.common(used) } else { used } })
    }

    /// What is wrong with an [`ORDERING`] instruction under a hold.
    #[inline]
    pub fn order_conflict<T: Tag>(&self, index: usize, entry: &Entry<T>) -> Option<Conflict> {
        let step = &self.steps[index];
        let is_load = matches!(entry.queue, Queue::Load | Queue::Sample | Queue::Bvh | Queue::Scalar);
        let (rule, severity, wording) = match entry.hold {
            Hold::Memory if step.is(BARRIER) => {
                (&BARRIER_PENDING, Severity::Note, "other waves may pass this barrier before {first} is done")
            }
            Hold::Result(_) if step.is(BARRIER) && self.reads_lds(entry.operation as usize) => {
                let wording = "other waves may pass this barrier, and write LDS, before {first} has read it";
                (&BARRIER_PENDING, Severity::Note, wording)
            }
            Hold::Lds if step.is(LDS) && self.graph.instructions()[index].is_load() => {
                let wording =
                    "{second} reads LDS while {first} may still be writing it; that is safe if their addresses differ";
                (&LDS_LOAD_PENDING, Severity::Note, wording)
            }
            Hold::Scratch if step.is(DEALLOC) => (
                &DEALLOC_VGPRS,
                Severity::Error,
                "{second} gives up the wave's scratch before {first} is sure to be done",
            ),
            Hold::Result(_) if step.is(SYSTEM_STORE) && is_load => {
                let wording = "{second} has system scope, and comes before {first} is sure to be done";
                (&SYSTEM_STORE_WAIT, Severity::Warning, wording)
            }
            _ => return None,
        };
        Some(Conflict { rule, severity, wording, span: entry.span })
    }

    /// Permutes and swizzles pass through LDS's unit, but touch none of its memory.
    fn reads_lds(&self, index: usize) -> bool {
        self.steps[index].is(LDS) && !self.steps[index].is(GDS) && self.graph.instructions()[index].is_load()
    }

    /// Whether an instruction only loads into an operand, and is sure to do so after an earlier operation in `queue`.
    fn writes_in_order(&self, first: Writer, queue: Queue, step: &Step, operand: &Operand) -> bool {
        let is_same_kind = match (first, writer(step)) {
            (Writer::PointSample, _) => false,
            (Writer::Flat, Writer::Plain) => true,
            (first, second) => first == second,
        };
        let keeps_order = step.is(LDS) || step.is(VMEM) && !step.is(FLAT) && !self.processor.has_split_counters();
        step.queue == Some(queue) && !is_source(step, operand) && is_same_kind && keeps_order
    }

    /// What an operand writes: a d16 load keeps the other half, unless error correction makes it write both.
    #[inline]
    fn written(&self, step: &Step, operand: &Operand) -> RegisterSpan {
        let corrects_errors = self.processor.has_sramecc() && self.graph.target().sramecc != Setting::Off;
        if corrects_errors && step.queue.is_some() { operand.span.whole() } else { operand.span }
    }
}

#[cold]
fn indexed_conflict<T>(operand: &Operand, entry: &Entry<T>) -> Option<Conflict> {
    let (held, base) = (entry.span.registers(), operand.registers());
    let may_meet =
        matches!(entry.hold, Hold::Result(_)) && held.file == base.file && held.first + held.count > base.first;
    let wording = "{second} uses a register that is chosen at run time, while {first} has yet to write {registers}";
    may_meet.then_some(Conflict { rule: &UNCHECKED, severity: Severity::Note, wording, span: entry.span })
}

fn writer(step: &Step) -> Writer {
    match () {
        _ if step.is(FLAT) => Writer::Flat,
        _ if step.is(POINT_SAMPLE) => Writer::PointSample,
        _ if step.is(SAMPLE) => Writer::Sample,
        _ if step.is(BVH) => Writer::Bvh,
        _ => Writer::Plain,
    }
}

fn is_sent(queue: Queue, step: &Step, operand: &Operand) -> bool {
    let is_sent = match queue {
        Queue::StoreData => operand.is_in(bank::VECTOR) && operand.role() != Role::Address,
        _ => operand.is_in(bank::VECTOR | bank::EXEC),
    };
    is_sent && is_source(step, operand)
}
