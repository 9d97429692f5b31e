//! The counters of one wave that runs: the model of the data flow, on the one path that the wave takes.

use std::collections::VecDeque;

use wavelens_base::bits::ones;
use wavelens_isa::{Field, Instruction, Opcode, Registers, Severity, Variant};

use super::model::{Model, waits_of_step};
use super::pending::{Entry, Hold, Pending, Tag};
use super::queue::{Counting, Queue, QueueSet};
use super::waits::Waits;
use crate::check::class::*;
use crate::check::rules::{MISSING_WAIT, Rule, VCCZ_PARTIAL_WRITE, VCCZ_SMEM};
use crate::check::step::Step;
use crate::flow::{Graph, RegisterSpan};

/// An instruction, as the counters see it.
pub struct Counted {
    /// Whether it matters even if it uses no register that is held.
    is_notable: bool,
    /// Whether vccz can be stale on its processor.
    minds_vcc: bool,
    /// Whether it may use lanes that are off.
    reaches_all_lanes: bool,
    used: Sketch,
    step: Step,
    waits: Option<Waits>,
    /// The queues that it enters, and the holds that it adds.
    issued: Option<(QueueSet, Vec<Load>)>,
    /// It ends with the instruction.
    graph: Graph,
    steps: Vec<Step>,
    counting: Counting,
}

/// One execution of an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    /// Counts the wave's instructions, from 1.
    pub number: u64,
    /// Where the instruction is.
    pub address: u64,
    /// The lanes that are on.
    pub lanes: u64,
}

impl Tag for Ticket {}

/// An instruction that has come too soon after another.
pub struct TooSoon {
    /// The rule that it breaks.
    pub rule: &'static Rule,
    /// The address of the other.
    pub first: u64,
    /// The registers that are still to be loaded, and whether it writes them.
    pub registers: Option<(Registers, bool)>,
    /// The lanes in which that matters, if the registers have lanes.
    pub lanes: Option<u64>,
}

/// The loads of a wave that no wait has retired, and what has become of its vccz.
#[derive(Default)]
pub struct InFlight {
    lines: [Line; Queue::ALL.len()],
    /// A bit for each queue that has loads.
    occupied: u32,
    held: Sketch,
    /// The write to half of vcc that vccz has missed, and what vccz has kept.
    half_written: Option<(u64, bool)>,
    /// The scalar load that may have corrupted vccz, and whether it has returned.
    scalar_load: Option<(u64, bool)>,
}

/// The loads of one queue, from the oldest. They are retired in that order, or all at once.
#[derive(Default)]
struct Line {
    loads: VecDeque<Load>,
    /// How many operations have entered it in order, stores too.
    entered: u64,
}

/// A hold of a load on its result.
#[derive(Clone, Copy)]
struct Load {
    entry: Entry<Ticket>,
    registers: Sketch,
    /// [`Line::entered`] after its issue.
    entered: u64,
}

impl Line {
    /// How many operations have entered since one of its loads.
    #[inline]
    fn distance(&self, load: &Load) -> u8 {
        (self.entered - load.entered) as u8
    }

    /// Drops the oldest loads for as long as their distance says so. Returns whether there were any.
    #[inline]
    fn retire(&mut self, is_done: impl Fn(u8) -> bool) -> bool {
        let before = self.loads.len();
        while self.loads.front().is_some_and(|load| is_done(self.distance(load))) {
            self.loads.pop_front();
        }
        self.loads.len() < before
    }
}

/// Registers, with several on each bit.
#[derive(Clone, Copy, Default)]
pub struct Sketch([u64; 4]);

impl Sketch {
    fn of(spans: impl Iterator<Item = RegisterSpan>) -> Sketch {
        let mut words = [0; 4];
        for span in spans {
            // The first VGPRs fall clear of the SGPRs.
            let (first, count) = (span.numbers().start + if span.is_scalar() { 0 } else { 128 }, span.numbers().len());
            let bits = (!u64::MAX.unbounded_shl(count as u32)).rotate_left(first as u32);
            let reached = [first, (first + count).saturating_sub(1)].map(|place| place / 64 % 4);
            let is_reached = |word: usize| (word == reached[0]) | (word == reached[1]) | (count > 64);
            for (word, own) in words.iter_mut().enumerate() {
                *own |= bits & u64::from(is_reached(word)).wrapping_neg();
            }
        }
        Sketch(words)
    }

    /// Adds the registers of another.
    #[inline]
    pub fn add(&mut self, other: &Sketch) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own |= other);
    }

    #[inline]
    fn meets(&self, other: &Sketch) -> bool {
        self.0.iter().zip(other.0).fold(0, |common, (own, other)| common | own & other) != 0
    }
}

impl Counted {
    /// `vgpr_msb` is what `s_set_vgpr_msb` has last given.
    pub fn new(instruction: Instruction, vgpr_msb: u8) -> Counted {
        let (target, processor) = (instruction.target(), instruction.target().processor);
        let mode = (vgpr_msb != 0).then(|| target.assemble(&format!("s_set_vgpr_msb {vgpr_msb}")).ok()).flatten();
        let graph = Graph::of_instructions(target, mode.into_iter().chain([instruction]));
        let steps = Step::all_of(&graph);
        let (index, step) = (steps.len() - 1, steps[steps.len() - 1]);
        let (waits, used) = (waits_of_step(&graph, index, &step), graph.operands(index).iter().map(|it| it.span));
        let minds_vcc = processor.has_partial_vcc_hazard() || processor.has_smem_vccz_hazard();
        let concerns_vccz = minds_vcc && step.is(WRITES_ALL_VCC | WRITES_HALF_VCC | VCC_BRANCH);
        let is_notable = waits.is_some() || step.queue.is_some() || concerns_vccz;
        let (used, counting) = (Sketch::of(used), Counting::new(processor));
        let issued = step.queue.map(|queue| {
            let mut pending = Pending::default();
            Model::with_counting(&graph, &steps, counting).issue(index, queue, &mut pending, |_| {});
            let holds = pending.entries.iter().filter(|entry| matches!(entry.hold, Hold::Result(_) | Hold::Lds));
            let loads = holds.map(|&entry| Load { entry, registers: Sketch::of([entry.span].into_iter()), entered: 0 });
            (Queue::entered_by(processor, &step), loads.collect())
        });
        let reaches_all_lanes =
            step.is(READ_LANE | SELECTS_LANE | MFMA | WMMA) || fetches_inactive(&instruction, &step);
        Counted { is_notable, minds_vcc, reaches_all_lanes, used, step, waits, issued, counting, graph, steps }
    }

    /// Whether it matters even if it uses no register that is held.
    pub fn is_notable(&self) -> bool {
        self.is_notable
    }

    /// The registers that it uses.
    pub fn used(&self) -> &Sketch {
        &self.used
    }

    /// Whether it loads from memory to LDS.
    #[inline]
    pub fn loads_to_lds(&self) -> bool {
        self.step.is(TO_LDS) && self.step.queue.is_some()
    }
}

fn fetches_inactive(instruction: &Instruction, step: &Step) -> bool {
    match instruction.variant() {
        Variant::Dpp => instruction.dpp_fetches_inactive(),
        _ if step.is(PERMLANE) => instruction.field(Field::OpSel).is_some_and(|bits| bits & 1 != 0),
        _ => instruction.opcode() == Some(Opcode::DS_BPERMUTE_FI_B32),
    }
}

impl InFlight {
    /// Makes it that of a new wave.
    pub fn clear(&mut self) {
        self.lines.iter_mut().for_each(|line| line.loads.clear());
        *self = InFlight { lines: std::mem::take(&mut self.lines), ..InFlight::default() };
    }

    /// Whether [`InFlight::step`] has anything to do for an instruction.
    #[inline]
    pub fn minds(&self, instruction: &Counted) -> bool {
        instruction.is_notable || self.may_hold(&instruction.used)
    }

    /// False if no load to any of these registers is pending.
    #[inline]
    pub fn may_hold(&self, registers: &Sketch) -> bool {
        self.held.meets(registers)
    }

    /// The number of the oldest load to LDS that has not been retired.
    pub fn oldest_load_to_lds(&self) -> Option<u64> {
        let oldest = |queue: usize| self.lines[queue].loads.iter().find(|load| load.entry.hold == Hold::Lds);
        ones(self.occupied.into()).filter_map(oldest).map(|load| load.entry.tag.number).min()
    }

    /// Takes the next instruction. `offsets` are what m0 adds to the registers of its three sources and its destination.
    /// After a fault it goes on as if the wait had been there.
    pub fn step(
        &mut self,
        next: &Counted,
        ticket: Ticket,
        vccz: bool,
        offsets: Option<[u16; 4]>,
    ) -> Option<Box<TooSoon>> {
        let counting = &next.counting;
        if let Some(waits) = &next.waits {
            self.wait(counting, waits);
        }
        let may_conflict = self.held.meets(&next.used) || offsets.is_some() && self.occupied != 0;
        let fault = may_conflict.then(|| self.conflict(next, ticket, offsets)).flatten();
        if let Some((queues, loads)) = &next.issued {
            self.issue(counting, *queues, loads, ticket);
        }
        let stale = if next.minds_vcc { self.follow_vccz(next, ticket.address, vccz) } else { None };
        fault.or(stale)
    }

    fn wait(&mut self, counting: &Counting, waits: &Waits) {
        let mut has_retired = false;
        for queue in ones(self.occupied.into()) {
            has_retired |= self.lines[queue].retire(|distance| counting.retires(waits, Queue::ALL[queue], distance));
        }
        if has_retired {
            self.recount();
        }
    }

    #[inline(always)]
    fn issue(&mut self, counting: &Counting, queues: QueueSet, loads: &[Load], ticket: Ticket) {
        for queue in queues.iter().filter(|&queue| queues.follows(queue)) {
            let line = &mut self.lines[queue as usize];
            line.entered += 1;
            // Issue stalls at a full counter.
            if line.retire(|distance| distance >= counting.max(queue)) {
                self.recount();
            }
        }
        for load in loads {
            let line = &mut self.lines[load.entry.queue as usize];
            line.loads.push_back(Load { entry: Entry { tag: ticket, ..load.entry }, entered: line.entered, ..*load });
            self.occupied |= 1 << load.entry.queue as u32;
            self.held.add(&load.registers);
        }
    }

    /// Works out what is held, after loads have been retired.
    fn recount(&mut self) {
        let mut held = Sketch::default();
        for queue in ones(self.occupied.into()) {
            let loads = &self.lines[queue].loads;
            loads.iter().for_each(|load| held.add(&load.registers));
            self.occupied &= !(u32::from(loads.is_empty()) << queue);
        }
        self.held = held;
    }

    #[inline(never)]
    fn conflict(&mut self, next: &Counted, ticket: Ticket, offsets: Option<[u16; 4]>) -> Option<Box<TooSoon>> {
        let (model, index) = (Model::with_counting(&next.graph, &next.steps, next.counting), next.steps.len() - 1);
        let used = if next.reaches_all_lanes { !0 } else { ticket.lanes };
        let operands = next.graph.operands_moved_by(index, offsets.unwrap_or_default());
        let in_conflict = |line: &Line, load: &Load| {
            let entry = &Entry { distance: line.distance(load), ..load.entry };
            let lanes = (!entry.span.is_scalar()).then_some(entry.tag.lanes & used);
            operands.iter().filter(|_| lanes != Some(0)).find_map(|operand| {
                let conflict = model.register_conflict(index, operand, entry)?;
                let registers = Some((conflict.span.registers(), !operand.reads()));
                let fault = TooSoon { rule: &MISSING_WAIT, first: entry.tag.address, registers, lanes };
                (conflict.severity == Severity::Error).then_some((fault, *entry))
            })
        };
        let latest = |line: &Line| {
            let mut loads =
                line.loads.iter().rev().filter(|load| offsets.is_some() || load.registers.meets(&next.used));
            loads.find_map(|load| in_conflict(line, load))
        };
        let conflicts = ones(self.occupied.into()).filter_map(|queue| latest(&self.lines[queue]));
        let (fault, found) = conflicts.max_by_key(|(_, entry)| entry.tag.number)?;
        let mut assumed = Waits::NONE;
        assumed.lower(model.counting.counter(found.queue), found.distance);
        self.wait(&model.counting, &assumed);
        Some(Box::new(fault))
    }

    fn follow_vccz(&mut self, next: &Counted, address: u64, vccz: bool) -> Option<Box<TooSoon>> {
        let (step, processor) = (&next.step, next.graph.target().processor);
        if step.is(VCC_BRANCH) {
            let missed = self.half_written.filter(|&(_, kept)| kept != vccz).map(|it| (&VCCZ_PARTIAL_WRITE, it.0));
            let (rule, first) = missed.or(self.scalar_load.map(|(first, _)| (&VCCZ_SMEM, first)))?;
            (self.half_written, self.scalar_load) = (None, None);
            return Some(Box::new(TooSoon { rule, first, registers: None, lanes: None }));
        }
        if step.is(WRITES_ALL_VCC) {
            (self.half_written, self.scalar_load) = (None, self.scalar_load.filter(|&(_, has_returned)| !has_returned));
        } else if step.is(WRITES_HALF_VCC) && processor.has_partial_vcc_hazard() {
            self.half_written = Some((address, self.half_written.map_or(vccz, |(_, kept)| kept)));
        }
        if step.is(SMEM) && processor.has_smem_vccz_hazard() {
            self.scalar_load = Some((address, false));
        } else if step.is(LGKM_0) {
            self.scalar_load = self.scalar_load.map(|(first, _)| (first, true));
        }
        None
    }
}
