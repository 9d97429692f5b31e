//! Turns remedies into edits: where each goes, and which instructions make it.

use std::collections::BTreeMap;
use std::ops::Range;

use wavelens_isa::{Counter as AluCounter, Field, Instruction, Processor, Role};

use super::class::*;
use super::clauses;
use super::context::Context;
use super::counters::{Counter, Counting, Queue, Waits};
use super::fault::Fault;
use super::remedy::{AluCounts, Remedy};
use super::step::ALU_COUNTERS;
use crate::flow::bank;

/// The constant of a wait on the ALU counters that waits for nothing.
const NO_ALU_WAIT: u32 = 0xffff;

/// One change to the code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    /// Put these lines just before the instruction with this index, after any label.
    InsertBefore(usize, Vec<String>),
    /// Put these lines just after the instruction with this index, before any label.
    InsertAfter(usize, Vec<String>),
    /// Put these lines in place of the instruction with this index.
    Replace(usize, Vec<String>),
}

impl Edit {
    /// The instruction that it is made at.
    pub fn instruction(&self) -> usize {
        let (Edit::InsertBefore(index, _) | Edit::InsertAfter(index, _) | Edit::Replace(index, _)) = self;
        *index
    }

    /// The new instructions.
    pub fn lines(&self) -> &[String] {
        let (Edit::InsertBefore(_, lines) | Edit::InsertAfter(_, lines) | Edit::Replace(_, lines)) = self;
        lines
    }
}

/// The edits that repair some faults, by address. Those that fall on one place are merged.
pub(super) fn repairing<'a>(context: &Context, faults: impl IntoIterator<Item = &'a Fault>) -> Vec<Edit> {
    let mut remedies: BTreeMap<usize, Remedy> = BTreeMap::new();
    // For each clause that depends on itself, the first instruction that must leave it.
    let mut clause_ends: BTreeMap<usize, usize> = BTreeMap::new();
    for fault in faults.into_iter().filter(|fault| fault.remedy != Remedy::default()) {
        let (mut at, mut remedy) = (fault.at, fault.remedy);
        if let Some(clause) = clauses::around(context, at) {
            let depends_on_itself = fault.first.is_some_and(|first| (clause..at).contains(&first));
            let can_move = remedy.wait_vdst.is_none() && remedy.afterwards == 0;
            if depends_on_itself {
                let end = clause_ends.entry(clause).or_insert(at);
                *end = at.min(*end);
            } else if can_move {
                remedy.waits = hoisted(context, remedy.waits, clause..at);
                remedy.alu_counts.vm_vsrc = remedy.alu_counts.vm_vsrc.and(Some(0));
                at = clause;
            }
        }
        let merged = remedies.entry(at).or_default();
        *merged = merged.and(&remedy);
    }
    let repairs = remedies.into_iter().flat_map(|(at, remedy)| Repair::new(context, at, remedy).into_edits());
    let cuts = clause_ends.into_iter().map(|(clause, end)| shortened(clause, end));
    let mut edits = Vec::from_iter(repairs.chain(cuts));
    edits.sort_by_key(Edit::instruction);
    edits
}

/// The edit that makes a clause stop before the instruction `end`.
fn shortened(clause: usize, end: usize) -> Edit {
    let line = match end - clause - 1 {
        // A clause has at least two instructions.
        0 | 1 => "s_nop 0".into(),
        length => format!("s_clause {:#x}", length - 1),
    };
    Edit::Replace(clause, vec![line])
}

/// The waits that do the same when they come before these instructions.
fn hoisted(context: &Context, mut waits: Waits, passed: Range<usize>) -> Waits {
    let processor = context.graph.target().processor;
    let counting = Counting::new(processor);
    let queues = context.steps[passed].iter().flat_map(|step| Queue::entered_by(processor, step).iter());
    for counter in queues.filter(|queue| queue.is_ordered()).map(|queue| counting.counter(queue)) {
        if let Some(count) = waits.get(counter) {
            waits.lower(counter, count.saturating_sub(1));
        }
    }
    waits
}

/// The repair of one instruction, as it is worked out. It changes what is there before it adds anything.
struct Repair<'a> {
    context: &'a Context<'a>,
    processor: Processor,
    at: usize,
    /// What the instruction still lacks.
    remedy: Remedy,
    /// The lines that go before it.
    inserted: Vec<String>,
    /// The lines that take the place of the instruction before it.
    new_previous: Option<Vec<String>>,
}

impl<'a> Repair<'a> {
    fn new(context: &'a Context<'a>, at: usize, remedy: Remedy) -> Repair<'a> {
        let processor = context.graph.target().processor;
        Repair { context, processor, at, remedy, inserted: Vec::new(), new_previous: None }
    }

    fn into_edits(mut self) -> impl Iterator<Item = Edit> + use<> {
        let rewritten = self.lower_own_waits();
        self.wait_for_memory();
        self.wait_for_alu();
        self.add_fillers();
        self.add_wait_states();
        let (at, following) = (self.at, self.following());
        let edits = [
            self.new_previous.map(|lines| Edit::Replace(at - 1, lines)),
            (!self.inserted.is_empty()).then_some(Edit::InsertBefore(at, self.inserted)),
            rewritten.map(|instruction| Edit::Replace(at, vec![instruction.to_string()])),
            (!following.is_empty()).then_some(Edit::InsertAfter(at, following)),
        ];
        edits.into_iter().flatten()
    }

    /// The instruction before, if it is of this class, always runs first, and may be changed.
    fn previous(&self, class: Class) -> Option<&'a Instruction> {
        let Repair { context, at, .. } = *self;
        let fits = at > context.block_start(at) && context.steps[at - 1].is(class) && context.can_rewrite(at - 1);
        fits.then(|| &context.graph.instructions()[at - 1])
    }

    /// Parameter loads and interpolations have waits among their operands. Gives the instruction with those lowered.
    fn lower_own_waits(&mut self) -> Option<Instruction> {
        let original = self.context.graph.instructions()[self.at];
        let may_change = self.context.can_rewrite(self.at);
        let mut instruction = original;
        let mut set = |field, count: u8| {
            let has_field = may_change && instruction.field(field).is_some();
            let changed = has_field.then(|| instruction.with_field(field, count.into())).flatten();
            instruction = changed.unwrap_or(instruction);
            changed.is_some()
        };
        let remedy = &mut self.remedy;
        if remedy.wait_vdst.is_some_and(|count| !set(Field::WaitVdst, count)) {
            remedy.events |= VA_VDST_0;
        }
        if remedy.events & VM_VSRC_0 != 0 && self.processor.has_split_counters() && set(Field::WaitVmVsrc, 0) {
            remedy.events &= !VM_VSRC_0;
        }
        if remedy.waits.get(Counter::Export).is_some_and(|count| set(Field::WaitExp, count)) {
            remedy.waits = remedy.waits.without(Counter::Export);
        }
        (instruction != original).then_some(instruction)
    }

    fn wait_for_memory(&mut self) {
        let lines = self.remedy.waits.spell(self.processor);
        if lines.is_empty() {
            return;
        }
        let existing = self.previous(WAIT).map(Waits::of).filter(|&waits| waits != Waits::NONE);
        match existing.map(|waits| waits.and(self.remedy.waits).spell(self.processor)) {
            Some(merged) if merged.len() <= lines.len() => self.new_previous = Some(merged),
            _ => self.inserted.extend(lines),
        }
    }

    fn wait_for_alu(&mut self) {
        let existing = self.previous(WAIT_ALU).and_then(|wait| wait.field(Field::Simm16));
        let Some(line) = self.alu_wait(self.remedy.events, self.remedy.alu_counts, existing.unwrap_or(NO_ALU_WAIT))
        else {
            return;
        };
        match existing {
            Some(_) => self.new_previous = Some(vec![line]),
            None => self.inserted.push(line),
        }
    }

    /// The wait for `counts` and for the ALU counters among `events`, if there are any. It also waits for all that
    /// `existing` does.
    fn alu_wait(&self, events: Class, counts: AluCounts, existing: u32) -> Option<String> {
        let drained = ALU_COUNTERS.map(|(counter, class)| (counter, (events & class != 0).then_some(0)));
        let counted = [(AluCounter::VaVdst, counts.va_vdst), (AluCounter::VmVsrc, counts.vm_vsrc)];
        let mut constant = (events & WAIT_ALU != 0).then_some(0);
        for (counter, count) in drained.into_iter().chain(counted) {
            let (Some(count), before) = (count, constant.unwrap_or(existing)) else { continue };
            constant = Some(counter.set(self.processor, before, counter.get(self.processor, before).min(count.into())));
        }
        let mnemonic = if self.processor.has_split_counters() { "s_wait_alu" } else { "s_waitcnt_depctr" };
        Some(format!("{mnemonic} {:#x}", constant?))
    }

    /// Adds the instructions that change no value, and end a hazard by passing through a unit.
    fn add_fillers(&mut self) {
        let Remedy { events, valus, .. } = self.remedy;
        if events & SALU != 0 {
            self.inserted.push("s_mov_b32 null, 0".into());
        }
        if events & WRITE_BACK != 0 {
            self.inserted.push("global_wb".into());
        }
        if events & WRITES_ALL_VCC != 0 {
            self.inserted.push("s_mov_b64 vcc, vcc".into());
        }
        if events & VALU != 0 {
            let mut operands = self.context.graph.operands(self.at).iter();
            let source = operands.find(|operand| operand.is_in(bank::VGPR) && operand.role() == Role::Src0);
            let register = source.map_or(0, |source| source.registers().first % 256);
            self.inserted.push(format!("v_mov_b32 v{register}, v{register}"));
        }
        self.inserted.extend((0..valus).map(|_| "v_nop".into()));
    }

    /// Each line that is inserted gives one wait state. `s_nop` gives the rest.
    fn add_wait_states(&mut self) {
        let nop = |states: u32| format!("s_nop {}", states - 1);
        let longest = self.processor.longest_nop();
        let mut missing = u32::from(self.remedy.states).saturating_sub(self.inserted.len() as u32);
        if self.previous(NOP).is_some() {
            let given = u32::from(self.context.steps[self.at - 1].states);
            let added = missing.min(longest.saturating_sub(given));
            self.new_previous = (added > 0).then(|| vec![nop(given + added)]);
            missing -= added;
        }
        while missing > 0 {
            let states = missing.min(longest);
            self.inserted.push(nop(states));
            missing -= states;
        }
    }

    /// The lines that go after the instruction.
    fn following(&self) -> Vec<String> {
        match self.remedy.afterwards {
            SETPRIO => ["s_setprio 0", "s_nop 0", "s_nop 0"].map(String::from).into(),
            WAIT => vec!["s_waitcnt 0".into()],
            V_NOP => vec!["v_nop".into()],
            NOP => vec!["s_nop 0".into()],
            events => Vec::from_iter(self.alu_wait(events, AluCounts::default(), NO_ALU_WAIT)),
        }
    }
}
