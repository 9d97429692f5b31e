//! What must come before an instruction, and the edits that put it there.

use std::collections::BTreeMap;

use wavelens_isa::{self as isa, Field, Instruction, Processor};

use super::Context;
use super::class::*;
use super::counters::{Counter, Counting, Queue, Waits};
use super::fault::Fault;
use super::step::ALU_COUNTERS;

/// The most instructions that one `s_clause` holds.
const LONGEST_CLAUSE: usize = 64;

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

/// What an instruction lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Remedy {
    pub waits: Waits,
    /// Classes of instruction that must come first: the waits of [`ALU_COUNTERS`], `WAIT_ALU` for all of them,
    /// `WRITES_ALL_VCC`, `SALU`, or `VALU` for one that is no `v_nop`.
    pub events: Class,
    pub states: u8,
    pub valus: u8,
    /// The highest value for its own `wait_vdst`.
    pub wait_vdst: Option<u8>,
    /// Classes of instruction that must follow it: a wait of [`ALU_COUNTERS`], `NOP` or `SETPRIO`.
    pub afterwards: Class,
}

impl Remedy {
    pub fn events(events: Class) -> Remedy {
        Remedy { events, ..Remedy::default() }
    }

    pub fn drain(counter: Counter) -> Remedy {
        let mut remedy = Remedy::default();
        remedy.waits.lower(counter, 0);
        remedy
    }

    pub fn and(&self, other: &Remedy) -> Remedy {
        Remedy {
            waits: self.waits.and(other.waits),
            events: self.events | other.events,
            states: self.states.max(other.states),
            valus: self.valus.max(other.valus),
            wait_vdst: self.wait_vdst.into_iter().chain(other.wait_vdst).min(),
            afterwards: self.afterwards | other.afterwards,
        }
    }

    /// Higher for a remedy that asks for more.
    pub fn weight(&self) -> u32 {
        let counts = self.waits.counts().map(|(_, count)| count).chain(self.wait_vdst);
        counts.map(|count| 64 - u32::from(count)).sum::<u32>()
            + u32::from(self.states + self.valus)
            + self.events.count_ones()
    }

    /// The classes of the instructions that it puts first.
    pub fn classes(&self) -> Class {
        let drains = |counter, class| if self.waits.get(counter) == Some(0) { class } else { 0 };
        let sdst = if self.events & SA_SDST_0 != 0 && self.events & VA_SDST_0 != 0 { ALL_SDST_0 } else { 0 };
        self.events | sdst | drains(Counter::Lds, LGKM_0) | drains(Counter::Store, VS_0)
    }
}

/// The edits that repair some faults, with those that fall on one place merged.
pub(super) fn edits<'a>(context: &Context, faults: impl IntoIterator<Item = &'a Fault>) -> Vec<Edit> {
    let mut places: BTreeMap<usize, Remedy> = BTreeMap::new();
    let mut cut_clauses: BTreeMap<usize, usize> = BTreeMap::new();
    for fault in faults.into_iter().filter(|fault| fault.remedy != Remedy::default()) {
        let (mut at, mut remedy) = (fault.at, fault.remedy);
        match clause_around(context, at) {
            Some(clause) if fault.first.is_some_and(|first| (clause..at).contains(&first)) => {
                cut_clauses.entry(clause).and_modify(|end| *end = at.min(*end)).or_insert(at);
            }
            Some(clause) if remedy.wait_vdst.is_none() && remedy.afterwards == 0 => {
                remedy.waits = hoisted(context, remedy.waits, clause..at);
                at = clause;
            }
            _ => {}
        }
        places.entry(at).and_modify(|all| *all = all.and(&remedy)).or_insert(remedy);
    }
    let mut edits = Vec::new();
    places.into_iter().for_each(|(at, remedy)| place(context, at, remedy, &mut edits));
    for (clause, end) in cut_clauses {
        // A clause has at least two instructions.
        let line = (end - clause).checked_sub(3).map_or("s_nop 0".into(), |more| format!("s_clause {:#x}", more + 1));
        edits.push(Edit::Replace(clause, vec![line]));
    }
    edits.sort_by_key(Edit::instruction);
    edits
}

/// The `s_clause` that an instruction belongs to.
fn clause_around(context: &Context, at: usize) -> Option<usize> {
    let start = context.block_start(at).max(at.saturating_sub(LONGEST_CLAUSE));
    let clause = (start..at).rfind(|&index| context.steps[index].is(CLAUSE))?;
    let length = context.graph.instructions()[clause].field(Field::Simm16)? as usize % LONGEST_CLAUSE + 1;
    (at - clause <= length).then_some(clause)
}

/// The waits that do the same when they come before these instructions.
fn hoisted(context: &Context, waits: Waits, passed: std::ops::Range<usize>) -> Waits {
    let processor = context.graph.target().processor;
    let (counting, mut earlier) = (Counting::new(processor), waits);
    for queue in context.steps[passed].iter().flat_map(|step| Queue::entered_by(processor, step).iter()) {
        let counter = counting.counter(queue);
        if let Some(count) = earlier.get(counter).filter(|_| queue.is_ordered()) {
            earlier.lower(counter, count.saturating_sub(1));
        }
    }
    earlier
}

fn place(context: &Context, at: usize, mut remedy: Remedy, edits: &mut Vec<Edit>) {
    let (processor, instructions) = (context.graph.target().processor, context.graph.instructions());
    let instruction = &instructions[at];
    let previous = (at > context.block_start(at) && context.can_rewrite(at - 1)).then(|| at - 1);
    let previous_is = |class| previous.filter(|&previous| context.steps[previous].is(class));

    let with_waits = |mut lowered: Instruction| {
        if let Some(count) = remedy.wait_vdst {
            lowered = lowered.with_field(Field::WaitVdst, count.into())?;
        }
        if remedy.events & VM_VSRC_0 != 0 && processor.has_split_counters() {
            lowered = lowered.with_field(Field::WaitVmVsrc, 0)?;
        }
        if let (Some(count), Some(_)) = (remedy.waits.get(Counter::Export), lowered.field(Field::WaitExp)) {
            lowered = lowered.with_field(Field::WaitExp, count.into())?;
        }
        Some(lowered).filter(|lowered| lowered != instruction && context.can_rewrite(at))
    };
    let rewritten = with_waits(*instruction);
    if let Some(lowered) = rewritten {
        remedy.events &=
            if processor.has_split_counters() && context.steps[at].is(LDS_DIRECT) { !VM_VSRC_0 } else { !0 };
        remedy.waits =
            if lowered.field(Field::WaitExp).is_some() { remedy.waits.without(Counter::Export) } else { remedy.waits };
    } else if remedy.wait_vdst.is_some() {
        remedy.events |= VA_VDST_0;
    }

    let mut lines = remedy.waits.spell(processor);
    if let Some(previous) = previous_is(WAIT).filter(|_| !lines.is_empty()) {
        let there = Waits::of(&instructions[previous]);
        let merged = there.and(remedy.waits).spell(processor);
        if there != Waits::NONE && merged.len() <= lines.len() {
            edits.push(Edit::Replace(previous, merged));
            lines.clear();
        }
    }
    if let Some(wait) =
        alu_wait(processor, remedy.events, previous_is(WAIT_ALU).map(|previous| &instructions[previous]))
    {
        match previous_is(WAIT_ALU) {
            Some(previous) => edits.push(Edit::Replace(previous, vec![wait])),
            None => lines.push(wait),
        }
    }
    let source = context
        .graph
        .operands(at)
        .iter()
        .find(|operand| operand.is_in(crate::flow::bank::VGPR) && operand.role() == isa::Role::Src0);
    let moves = [
        (SALU, "s_mov_b32 null, 0".into()),
        (WRITES_ALL_VCC, "s_mov_b64 vcc, vcc".into()),
        (VALU, format!("v_mov_b32 v{0}, v{0}", source.map_or(0, |source| source.registers().first % 256))),
    ];
    lines.extend(moves.into_iter().filter(|(class, _)| remedy.events & class != 0).map(|(_, line)| line));
    lines.extend((0..remedy.valus).map(|_| "v_nop".into()));

    let (mut states, longest) = (u32::from(remedy.states).saturating_sub(lines.len() as u32), processor.longest_nop());
    if let Some(previous) = previous_is(NOP) {
        let there = u32::from(context.steps[previous].states);
        let added = states.min(longest.saturating_sub(there));
        edits.extend((added > 0).then(|| Edit::Replace(previous, vec![format!("s_nop {}", there + added - 1)])));
        states -= added;
    }
    lines.extend(
        (0..states).step_by(longest as usize).map(|given| format!("s_nop {}", (states - given).min(longest) - 1)),
    );

    edits.extend((!lines.is_empty()).then_some(Edit::InsertBefore(at, lines)));
    edits.extend(rewritten.map(|lowered| Edit::Replace(at, vec![lowered.to_string()])));
    let after: &[&str] = match remedy.afterwards {
        SETPRIO => &["s_setprio 0", "s_nop 0", "s_nop 0"],
        NOP => &["s_nop 0"],
        _ => &[],
    };
    let after: Vec<_> =
        after.iter().map(|&line| line.into()).chain(alu_wait(processor, remedy.afterwards, None)).collect();
    edits.extend((!after.is_empty()).then_some(Edit::InsertAfter(at, after)));
}

/// The wait on the ALU counters among `events`, which also waits for all that `existing` does.
fn alu_wait(processor: Processor, events: Class, existing: Option<&Instruction>) -> Option<String> {
    let mut counters = ALU_COUNTERS.iter().filter(|(_, class)| events & class != 0).peekable();
    if counters.peek().is_none() && events & WAIT_ALU == 0 {
        return None;
    }
    let start =
        if events & WAIT_ALU != 0 { 0 } else { existing.and_then(|wait| wait.field(Field::Simm16)).unwrap_or(0xffff) };
    let constant = counters.fold(start, |constant, (counter, _)| counter.set(processor, constant, 0));
    Some(format!("{} {constant:#x}", if processor.has_split_counters() { "s_wait_alu" } else { "s_waitcnt_depctr" }))
}
