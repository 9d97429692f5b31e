//! Expert scheduling on gfx12, in which the hardware no longer keeps the VALU and the memory units in order on VGPRs.
//!
//! Two counters take its place. va_vdst counts the VALU instructions that are not done, and vm_vsrc the memory
//! instructions that have not read their VGPRs. Each counts several pipes, and only a pipe keeps its order.

use wavelens_isa::{Counter as AluCounter, Field, Severity};

use super::class::*;
use super::context::Context;
use super::counters::{Counting, Queue, is_source, waits_of_step};
use super::fault::Fault;
use super::hits::Faults;
use super::remedy::{AluCounts, Remedy};
use super::rules::EXPERT_MODE;
use super::step::Step;
use crate::flow::{Operand, State, bank};

const SCHED_MODE: u32 = 26;
/// The bits of SCHED_MODE that say which dependencies the hardware checks.
const MODE_BITS: u32 = 0b11;

/// After this many instructions a missing wait is only a warning. A VALU instruction is taken to be done after this many
/// others, in whichever pipe: LLVM's own code relies on that.
const FAR: u8 = 15;

/// No memory counter counts further.
const LONGEST_QUEUE: u8 = 63;

/// What an `s_setreg` does to those bits.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Switch {
    Off,
    On,
    /// It sets a mode that is not described, or one that is known only at run time.
    Unknown,
}

/// `None` if the instruction leaves the mode alone.
pub(super) fn switch(context: &Context, index: usize) -> Option<Switch> {
    let register = context.steps[index].hardware_register();
    let sets_mode = register.id() == SCHED_MODE && register.mask() & MODE_BITS != 0;
    let value = context.graph.instructions()[index].literal().map(|it| (it.value as u32) << register.offset());
    (sets_mode && context.graph.target().processor.has_expert_scheduling()).then(|| {
        match value.map(|value| value & register.mask() & MODE_BITS) {
            Some(0) => Switch::Off,
            Some(2) => Switch::On,
            _ => Switch::Unknown,
        }
    })
}

pub(super) fn check(context: &Context) -> Vec<Fault> {
    let processor = context.graph.target().processor;
    if !processor.has_expert_scheduling() || !context.running(SETREG).any(|it| switch(context, it) == Some(Switch::On))
    {
        return Vec::new();
    }
    let mut analysis =
        Analysis { context, counting: Counting::new(processor), faults: Faults::default(), hits: Vec::new() };
    let solution = context.paths.solve(|_| InFlight::default(), |node, in_flight| analysis.run(node, in_flight));
    analysis.faults.with_routes(context, &solution, |state, first| state.all.iter().any(|it| it.instruction == first))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Pipe {
    Plain,
    Trans,
    Matrix,
    Lds,
    Flat,
    Texture,
}

impl Pipe {
    fn of(step: &Step) -> Option<Pipe> {
        Some(match () {
            _ if step.is(TRANS) => Pipe::Trans,
            _ if step.is(XDL | DOT) => Pipe::Matrix,
            _ if step.is(VALU) => Pipe::Plain,
            _ if step.is(LDS) => Pipe::Lds,
            _ if step.is(FLAT | GLOBAL) => Pipe::Flat,
            _ if step.is(VMEM) => Pipe::Texture,
            _ => return None,
        })
    }

    fn is_valu(self) -> bool {
        self <= Pipe::Matrix
    }

    /// No wait can name a higher count, so an instruction with this many behind it is taken to be done.
    fn depth(self) -> u8 {
        if self.is_valu() { 15 } else { 7 }
    }
}

/// An instruction that may still use its VGPRs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Issued {
    instruction: u32,
    pipe: Pipe,
    /// How many later instructions leave its ALU counter after it.
    distance: u8,
    /// How many later operations leave its memory counter after it.
    queue_distance: u8,
    /// How many VALU instructions have followed it, and how many of any kind, up to [`FAR`].
    valus: u8,
    instructions: u8,
}

#[derive(Clone, Default, PartialEq)]
struct InFlight {
    /// Whether the mode may be on.
    is_expert: bool,
    all: Vec<Issued>,
}

impl InFlight {
    fn wait(&mut self, counts: AluCounts) {
        let count = |pipe: Pipe| if pipe.is_valu() { counts.va_vdst } else { counts.vm_vsrc };
        self.all.retain(|issued| count(issued.pipe).is_none_or(|count| issued.distance < count));
    }
}

impl State for InFlight {
    fn join(&mut self, other: &InFlight) {
        self.is_expert |= other.is_expert;
        self.all.extend(&other.all);
    }

    fn settle(&mut self) {
        self.all.sort_unstable();
        self.all.dedup_by(|later, kept| {
            let is_same = later.instruction == kept.instruction;
            if is_same {
                kept.queue_distance = kept.queue_distance.min(later.queue_distance);
                kept.valus = kept.valus.min(later.valus);
                kept.instructions = kept.instructions.min(later.instructions);
            }
            is_same
        });
    }
}

struct Analysis<'a> {
    context: &'a Context<'a>,
    counting: Counting,
    faults: Faults,
    hits: Vec<Fault>,
}

impl Analysis<'_> {
    fn run(&mut self, node: usize, in_flight: &mut InFlight) {
        let block = self.context.block(node);
        self.faults.restart(node);
        for index in block.instructions() {
            let step = &self.context.steps[index];
            if step.is(SETREG)
                && let Some(switch) = switch(self.context, index)
            {
                in_flight.is_expert = switch == Switch::On;
            }
            if !in_flight.is_expert || step.is(UNKNOWN) {
                in_flight.all.clear();
                continue;
            }
            if step.is(WAIT | WAIT_ALU | LDS_DIRECT) {
                in_flight.wait(self.alu_counts(index));
                self.wait_for_memory(index, in_flight);
            }
            if step.is(VALU | VMEM | LDS | LDS_DIRECT | EXPORT) {
                self.test(index, in_flight);
            }
            if !self.hits.is_empty() {
                let (_, reported) = self.faults.record(self.context, node, &mut self.hits);
                in_flight.wait(reported.alu_counts);
            }
            in_flight.all.iter_mut().for_each(|issued| issued.instructions = FAR.min(issued.instructions + 1));
            if let Some(pipe) = Pipe::of(step) {
                self.issue(index, pipe, in_flight);
            }
        }
        if self.context.paths.skips_callee(node) {
            in_flight.all.clear();
        }
    }

    /// What an instruction waits for on the two counters.
    fn alu_counts(&self, index: usize) -> AluCounts {
        let (step, instruction) = (&self.context.steps[index], &self.context.graph.instructions()[index]);
        let processor = instruction.target().processor;
        let count = |counter: AluCounter, drained: Class| match instruction.field(Field::Simm16) {
            _ if step.is(drained) => Some(0),
            Some(constant) if step.is(WAIT_ALU) => Some(counter.get(processor, constant) as u8),
            _ => None,
        };
        let own = instruction.field(Field::WaitVdst).map(|count| count as u8);
        AluCounts {
            va_vdst: count(AluCounter::VaVdst, VA_VDST_0).or(own),
            vm_vsrc: count(AluCounter::VmVsrc, VM_VSRC_0),
        }
    }

    /// An operation that is done has read its VGPRs.
    fn wait_for_memory(&self, index: usize, in_flight: &mut InFlight) {
        let Context { graph, steps, .. } = self.context;
        let Some(waits) = waits_of_step(graph, index, &steps[index]) else { return };
        let is_done = |issued: &Issued, queue| self.counting.retires(&waits, queue, issued.queue_distance);
        in_flight.all.retain(|issued| !steps[issued.instruction as usize].queue.is_some_and(|it| is_done(issued, it)));
    }

    fn issue(&self, index: usize, pipe: Pipe, in_flight: &mut InFlight) {
        let Context { graph, steps, .. } = self.context;
        let step = &steps[index];
        let queues = Queue::entered_by(graph.target().processor, step);
        // The two halves of a scaled WMMA count apart, and a WMMA finishes after all that the VALU took before it.
        let is_wmma = step.is(WMMA) && pipe == Pipe::Matrix;
        let count = if is_wmma && graph.instructions()[index].size() > 8 { 2 } else { 1 };
        in_flight.all.retain_mut(|issued| {
            if issued.pipe == pipe || is_wmma && issued.pipe.is_valu() {
                issued.distance += count;
            }
            if !pipe.is_valu() && steps[issued.instruction as usize].queue.is_some_and(|queue| queues.follows(queue)) {
                issued.queue_distance = (issued.queue_distance + 1).min(LONGEST_QUEUE);
            }
            issued.valus += u8::from(pipe.is_valu() && issued.pipe.is_valu());
            issued.distance < issued.pipe.depth() && issued.valus < FAR
        });
        in_flight.all.push(Issued {
            instruction: index as u32,
            pipe,
            distance: 0,
            queue_distance: 0,
            valus: 0,
            instructions: 0,
        });
    }

    fn test(&mut self, index: usize, in_flight: &InFlight) {
        let Context { graph, steps, .. } = self.context;
        let vgprs = |index| graph.operands(index).iter().filter(|operand| operand.is_in(bank::VGPR));
        let pipe = Pipe::of(&steps[index]);
        // The hardware still keeps VALU instructions in order among themselves.
        let is_apart =
            |issued: &&Issued| Some(issued.pipe) != pipe && !(issued.pipe.is_valu() && steps[index].is(VALU));
        for issued in in_flight.all.iter().filter(is_apart) {
            let first = issued.instruction as usize;
            for (earlier, later) in vgprs(first).flat_map(|earlier| vgprs(index).map(move |later| (earlier, later))) {
                if earlier.span.whole().overlaps(later.span) {
                    self.hits.extend(conflict(issued, &steps[first], earlier, later, index));
                }
            }
        }
    }
}

fn conflict(issued: &Issued, first: &Step, earlier: &Operand, later: &Operand, at: usize) -> Option<Fault> {
    let (valu, memory) = (
        AluCounts { va_vdst: Some(issued.distance), vm_vsrc: None },
        AluCounts { va_vdst: None, vm_vsrc: Some(issued.distance) },
    );
    let overwrites = "in expert scheduling mode, {second} writes {registers} before {first} is sure to have read it";
    let (severity, wording, alu_counts) = match issued.pipe.is_valu() {
        true if earlier.writes() => {
            let wording =
                "in expert scheduling mode, {second} {does} {registers} before {first} is sure to have written it";
            (Severity::Error, wording, valu)
        }
        // Only LLVM after release 22 waits for this.
        true if later.writes() => (Severity::Warning, overwrites, valu),
        false if later.writes() && is_source(first, earlier) => (Severity::Error, overwrites, memory),
        _ => return None,
    };
    // The VALU may use a WMMA's result by now, so it is likely to be there.
    let [_, shadow] = first.detail.to_le_bytes();
    let is_past_shadow = first.is(WMMA) && shadow > 0 && issued.valus >= shadow;
    let severity = if issued.instructions < FAR && !is_past_shadow { severity } else { Severity::Warning };
    let span = earlier.span.whole().common(later.span);
    let fault = Fault::new(&EXPERT_MODE, severity, at, wording).after(issued.instruction, span);
    Some(fault.with_remedy(Remedy { alu_counts, ..Remedy::default() }))
}
