//! The counters of one wave that runs: the model of the data flow, on the one path that the wave takes.

use wavelens_isa::{Instruction, Registers, Severity};

use super::model::{Model, waits_of_step};
use super::pending::{Entry, Hold, Pending, Tag};
use super::queue::Counting;
use super::waits::Waits;
use crate::check::class::*;
use crate::check::rules::{MISSING_WAIT, Rule, VCCZ_PARTIAL_WRITE, VCCZ_SMEM};
use crate::check::step::Step;
use crate::flow::{Graph, RegisterSpan};

/// An instruction, as the counters see it.
pub struct Counted {
    /// Whether it matters even if it uses no register that is held.
    is_notable: bool,
    used: Sketch,
    step: Step,
    waits: Option<Waits>,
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
    pending: Pending<Ticket>,
    held: Sketch,
    /// The write to half of vcc that vccz has missed, and what vccz has kept.
    half_written: Option<(u64, bool)>,
    /// The scalar load that may have corrupted vccz, and whether it has returned.
    scalar_load: Option<(u64, bool)>,
}

/// Registers, with several on each bit.
#[derive(Clone, Copy, Default)]
struct Sketch([u64; 4]);

impl Sketch {
    fn of(spans: impl Iterator<Item = RegisterSpan>) -> Sketch {
        let mut sketch = Sketch::default();
        for span in spans {
            // The first VGPRs fall clear of the SGPRs.
            let places = span.numbers().map(|number| if span.is_scalar() { number } else { number + 128 });
            places.for_each(|place| sketch.0[place / 64 % 4] |= 1 << (place % 64));
        }
        sketch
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
        Counted { is_notable, used: Sketch::of(used), step, waits, counting: Counting::new(processor), graph, steps }
    }

    /// Whether it loads from memory to LDS.
    pub fn loads_to_lds(&self) -> bool {
        self.step.is(TO_LDS) && self.step.queue.is_some()
    }
}

impl InFlight {
    /// Whether [`InFlight::step`] has anything to do for an instruction.
    #[inline]
    pub fn minds(&self, instruction: &Counted) -> bool {
        instruction.is_notable || self.held.meets(&instruction.used)
    }

    /// The numbers of the loads to LDS that have not been retired.
    pub fn loads_to_lds(&self) -> impl Iterator<Item = u64> {
        self.pending.entries.iter().filter(|entry| entry.hold == Hold::Lds).map(|entry| entry.tag.number)
    }

    /// Takes the next instruction. `is_indexing` says that a mode moves the VGPRs that it names. After a fault it goes
    /// on as if the wait had been there.
    pub fn step(&mut self, next: &Counted, ticket: Ticket, vccz: bool, is_indexing: bool) -> Option<TooSoon> {
        let Counted { graph, steps, counting, step, .. } = next;
        let (model, index) = (Model::with_counting(graph, steps, *counting), steps.len() - 1);
        let before = self.pending.entries.len();
        if let Some(waits) = &next.waits {
            self.pending.entries.retain(|entry| !entry.is_retired(counting, waits));
        }
        let may_conflict = self.held.meets(&next.used) && !(is_indexing && step.is(VALU));
        let fault = may_conflict.then(|| self.conflict(&model, next, ticket)).flatten();
        if step.queue.is_some() || self.pending.entries.len() < before {
            step.queue.into_iter().for_each(|queue| model.issue(index, queue, &mut self.pending, |_| {}));
            self.pending.entries.retain_mut(|entry| {
                entry.tag = if entry.tag.number == 0 { ticket } else { entry.tag };
                // Issue stalls at a full counter.
                matches!(entry.hold, Hold::Result(_) | Hold::Lds) && entry.distance < counting.max(entry.queue)
            });
            self.held = Sketch::of(self.pending.entries.iter().map(|entry| entry.span));
        }
        fault.or(self.follow_vccz(next, ticket.address, vccz))
    }

    fn conflict(&mut self, model: &Model, next: &Counted, ticket: Ticket) -> Option<TooSoon> {
        let index = next.steps.len() - 1;
        let used = if next.step.is(READ_LANE | MFMA | WMMA) { !0 } else { ticket.lanes };
        let in_conflict = |entry: &Entry<Ticket>| {
            let lanes = (!entry.span.is_scalar()).then_some(entry.tag.lanes & used);
            next.graph.operands(index).iter().filter(|_| lanes != Some(0)).find_map(|operand| {
                let conflict = model.register_conflict(index, operand, entry)?;
                let registers = Some((conflict.span.registers(), !operand.reads()));
                let fault = TooSoon { rule: &MISSING_WAIT, first: entry.tag.address, registers, lanes };
                (conflict.severity == Severity::Error).then_some((fault, *entry))
            })
        };
        let (fault, found) = self.pending.entries.iter().rev().find_map(in_conflict)?;
        let mut assumed = Waits::NONE;
        assumed.lower(model.counting.counter(found.queue), found.distance);
        self.pending.entries.retain(|entry| !entry.is_retired(&model.counting, &assumed));
        Some(fault)
    }

    fn follow_vccz(&mut self, next: &Counted, address: u64, vccz: bool) -> Option<TooSoon> {
        let (step, processor) = (&next.step, next.graph.target().processor);
        if step.is(VCC_BRANCH) {
            let missed = self.half_written.filter(|&(_, kept)| kept != vccz).map(|it| (&VCCZ_PARTIAL_WRITE, it.0));
            let (rule, first) = missed.or(self.scalar_load.map(|(first, _)| (&VCCZ_SMEM, first)))?;
            (self.half_written, self.scalar_load) = (None, None);
            return Some(TooSoon { rule, first, registers: None, lanes: None });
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
