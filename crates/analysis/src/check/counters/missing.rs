//! Finds the waits that are missing, by data flow over the counters.

use wavelens_isa::{Role, Severity};

use super::model::{Conflict, Model, ORDERING, waits_of_step};
use super::pending::{Entry, Hold, Pending};
use super::waits::{Counter, Waits};
use crate::check::class::*;
use crate::check::context::{Context, Purpose};
use crate::check::fault::Fault;
use crate::check::hits::{Crowd, Faults};
use crate::check::register_set::RegisterSet;
use crate::check::remedy::Remedy;
use crate::check::rules::*;
use crate::flow::{Destination, HardwareRegister, Operand};

/// The bit of MODE that lets several groups of memory instructions wait for translation at once.
const REPLAY_MODE: u32 = 1 << 25;

pub(in crate::check) fn check(context: &Context) -> Vec<Fault> {
    let mut analysis = Analysis {
        context,
        model: Model::new(context.graph, context.steps),
        replays_groups: replays_groups(context),
        held: Held::NONE,
        faults: Faults::default(),
        hits: Vec::new(),
    };
    let start = |_| Pending { crowd: Crowd::new(context), ..Pending::default() };
    let solution = context.paths.solve(start, |node, pending| analysis.run(node, pending));
    let carries = |pending: &Pending, first| pending.entries.all().any(|entry| entry.operation == first);
    analysis.faults.with_routes(context, &solution, carries)
}

/// Whether the wave may be in the mode for which compilers wait on xcnt. A kernel is not, until it says so.
fn replays_groups(context: &Context) -> bool {
    let sets_mode = |index: usize| {
        let register = context.steps[index].hardware_register();
        register.id() == HardwareRegister::MODE && register.mask() & REPLAY_MODE != 0
    };
    let has_counter = context.graph.target().processor.has_address_counter();
    has_counter && (context.descriptor.is_none() || context.running(SETREG).any(sets_mode))
}

/// The registers that pending operations have a hold on. Most instructions use none of them.
struct Held {
    results: RegisterSet,
    sources: RegisterSet,
    /// The sketch of both.
    sketch: u64,
    /// Whether one will write LDS with what it loads.
    lds: bool,
}

impl Held {
    const NONE: Held = Held { results: RegisterSet::EMPTY, sources: RegisterSet::EMPTY, sketch: 0, lds: false };

    fn reset(&mut self, pending: &Pending) {
        *self = Held::NONE;
        pending.entries.iter().for_each(|entry| self.add(entry));
    }

    #[inline]
    fn add(&mut self, entry: &Entry) {
        self.sketch |= entry.span.sketch();
        match entry.hold {
            hold if hold.is_result() => self.results.insert(entry.span),
            Hold::Data | Hold::Address => self.sources.insert(entry.span),
            Hold::Lds => self.lds = true,
            _ => {}
        }
    }

    #[inline]
    fn may_conflict(&self, operand: &Operand) -> bool {
        self.results.meets(operand.span) | (operand.writes() & self.sources.meets(operand.span)) | operand.is_indexed()
    }
}

struct Analysis<'a> {
    context: &'a Context<'a>,
    model: Model<'a>,
    replays_groups: bool,
    held: Held,
    faults: Faults,
    /// What the current instruction runs into.
    hits: Vec<Fault>,
}

impl Analysis<'_> {
    fn run(&mut self, node: usize, pending: &mut Pending) {
        let Context { graph, steps, paths, .. } = self.context;
        let block = self.context.block(node);
        self.faults.restart(node);
        self.held.reset(pending);
        for index in block.instructions() {
            let step = &steps[index];
            if let Some(waits) = waits_of_step(graph, index, step) {
                self.wait(node, index, &waits, pending);
            }
            if !pending.entries.is_empty() {
                if step.queue.is_some() {
                    self.model.prepare(index, pending);
                }
                if step.sketch & self.held.sketch != 0 || graph.has_indexed_operands() {
                    for operand in graph.operands(index) {
                        if self.held.may_conflict(operand) {
                            self.test_operand(index, operand, pending);
                        }
                    }
                }
                // An LDS instruction is common, and minds only loads to LDS.
                if step.is(ORDERING) && (self.held.lds || !step.is(LDS)) {
                    self.test_order(index, pending);
                }
                if index == block.last() && block.destination == Some(Destination::Return) && !paths.is_followed(node) {
                    self.test_return(index, pending);
                }
                if !self.hits.is_empty() {
                    self.report(node, pending);
                }
            }
            if let Some(queue) = step.queue {
                self.model.issue(index, queue, pending, |entry| self.held.add(entry));
            } else if step.is(SETVSKIP) {
                pending.may_skip = graph.instructions()[index].constant(Role::Src0) != Some(0);
            } else if step.is(UNKNOWN) {
                pending.entries.clear();
            }
        }
        if paths.skips_callee(node) {
            pending.call();
        }
    }

    fn wait(&mut self, node: usize, index: usize, waits: &Waits, pending: &mut Pending) {
        let (counting, before) = (&self.model.counting, pending.entries.len());
        pending.entries.retain_mut(|entry| {
            let is_retired = entry.is_retired(counting, waits);
            if entry.flats > 0 && counting.retires(waits, entry.queue, entry.distance + entry.flats) {
                entry.hold = Hold::ResultBeforeFlat;
            }
            if is_retired
                && entry.sure_distance < entry.distance
                && matches!(entry.hold, Hold::Result(_))
                && !counting.retires(waits, entry.queue, entry.sure_distance)
            {
                let wording =
                    "this wait retires {first} only if s_setvskip has skipped none of the operations after it";
                self.hits
                    .push(Fault::new(&UNCHECKED, Severity::Note, index, wording).after(entry.operation, entry.span));
            }
            !is_retired
        });
        if !self.hits.is_empty() {
            self.report(node, pending);
        }
        if pending.entries.len() < before {
            self.held.reset(pending);
        }
    }

    #[cold]
    fn test_operand(&mut self, index: usize, operand: &Operand, pending: &Pending) {
        for entry in pending.entries.iter() {
            if let Some(conflict) = self.model.register_conflict(index, operand, entry) {
                self.hit(index, conflict, entry);
            }
        }
    }

    fn test_order(&mut self, index: usize, pending: &Pending) {
        for entry in pending.entries.iter() {
            if let Some(conflict) = self.model.order_conflict(index, entry) {
                self.hit(index, conflict, entry);
            }
        }
    }

    fn test_return(&mut self, index: usize, pending: &Pending) {
        let wording = "the function returns before {first} is sure to have written {registers}";
        for entry in pending.entries.iter().filter(|entry| entry.hold.is_result() && self.context.start.is_whole()) {
            self.hit(
                index,
                Conflict { rule: &MISSING_WAIT, severity: Severity::Warning, wording, span: entry.span },
                entry,
            );
        }
    }

    fn hit(&mut self, index: usize, Conflict { rule, severity, wording, span }: Conflict, entry: &Entry) {
        let mut fault = Fault::new(rule, severity, index, wording).after(entry.operation, span);
        if *rule == UNCHECKED {
            return self.hits.push(fault);
        }
        let (counter, max) = (self.model.counting.counter(entry.queue), self.model.counting.max(entry.queue));
        // Compilers wait for a load even so, and that costs next to nothing, so a repair does too.
        let waits_anyway = self.context.purpose == Purpose::Repair && counter != Counter::Export;
        if entry.distance == max && !waits_anyway && (*rule == MISSING_WAIT || *rule == EXPORT_OVERWRITE) {
            fault.severity = Severity::Note;
            fault.wording = "{second} {does} {registers} with no wait for {first}, which is done only if issue stalls at a full counter".into();
        }
        if entry.hold == Hold::ResultBeforeFlat && fault.severity == Severity::Warning {
            fault.severity = self.context.unless_compiled();
        }
        // Later LLVM does not wait for the address of an async copy.
        let is_async = self.context.steps[entry.operation as usize].is(ASYNC);
        if entry.hold == Hold::Address && (!self.replays_groups || is_async) {
            fault.severity = Severity::Note;
        }
        let mut waits = Waits::NONE;
        waits.lower(counter, entry.distance.min(max - 1));
        self.hits.push(fault.with_remedy(Remedy { waits, ..Remedy::default() }));
    }

    /// Records the hits, and goes on as if they had been repaired, so that one missing wait is one finding.
    fn report(&mut self, node: usize, pending: &mut Pending) {
        let (assumed, reported) = self.faults.record(self.context, node, &mut self.hits);
        let (counting, before) = (&self.model.counting, pending.entries.len());
        pending.entries.retain(|entry| {
            // What is only a warning or a note must not hide an error.
            let is_grave = matches!(entry.hold, Hold::Result(_) | Hold::Data | Hold::Scratch);
            let is_harmless = !is_grave || entry.distance == counting.max(entry.queue);
            !entry.is_retired(counting, if is_harmless { &reported.waits } else { &assumed.waits })
        });
        if pending.entries.len() < before {
            self.held.reset(pending);
        }
    }
}
