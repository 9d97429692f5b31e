//! The rules that look only at an instruction and those right beside it.

use wavelens_isa::{Field, Flow, Role, Setting, Severity};

use super::class::*;
use super::context::Context;
use super::fault::Fault;
use super::register_set::RegisterSet;
use super::remedy::Remedy;
use super::rules::*;
use super::step::Step;
use crate::flow::{HardwareRegister, Operand, RegisterSpan, bank};

const EXCP_FLAG_PRIV: u32 = 17;
const EXCP_FLAG_USER: u32 = 18;
/// From the start of a branch with the offset 0x3f to its target.
const BYTES_TO_3F: i64 = 4 + 4 * 0x3f;

pub(super) fn check(context: &Context) -> Vec<Fault> {
    let processor = context.graph.target().processor;
    let mut faults = Vec::new();
    let mut each = |applies: bool, class: Class, test: fn(&Context, usize) -> Option<Fault>| {
        if applies {
            faults.extend(context.running(class).filter_map(|index| context.judge(test(context, index)?)));
        }
    };
    each(processor.has_shift64_hazard(), SHIFT64, shift_amount);
    each(processor.has_export_priority_hazard(), EXPORT, export_priority);
    each(processor.has_state_register_hazards(), GETREG, getreg_idle);
    each(processor.has_state_register_hazards(), SETREG, setreg_mode);
    each(processor.has_async_barrier_hazard(), ASYNC_ARRIVE, async_barrier_arrive);
    faults
}

/// The steps before an instruction in its block, nearest first.
fn before<'a>(context: &'a Context, index: usize) -> impl Iterator<Item = &'a Step> {
    context.steps[context.block_start(index)..index].iter().rev()
}

fn shift_amount(context: &Context, index: usize) -> Option<Fault> {
    let graph = context.graph;
    let amount =
        graph.operands(index).iter().find(|operand| operand.role() == Role::Src0 && operand.is_in(bank::VGPR))?;
    let next = u32::from(amount.registers().first) + 1;
    let allocated = context.descriptor.map_or_else(|| context.vgprs_used(), |descriptor| descriptor.vgprs());
    let wording = "{second} takes its amount from {registers}, and also reads the next VGPR, which is not allocated; \
                   no wait helps, so move the amount to another register";
    (next.is_multiple_of(8) && (next >= allocated || next == 256))
        .then(|| Fault { span: amount.span, ..Fault::new(&SHIFT64_AMOUNT, Severity::Warning, index, wording) })
}

fn export_priority(context: &Context, index: usize) -> Option<Fault> {
    let lowers =
        |next: &Step| next.is(SETPRIO) && context.graph.instructions()[index + 1].field(Field::Simm16) == Some(0);
    let is_settled = context.steps.get(index + 1).is_some_and(|next| next.is(EXPORT) || lowers(next));
    let fault = Fault::new(
        &EXPORT_PRIORITY,
        Severity::Note,
        index,
        "the wave keeps its priority after the last export of this run",
    );
    (!is_settled).then(|| fault.with_remedy(Remedy { afterwards: SETPRIO, ..Remedy::default() }))
}

fn getreg_idle(context: &Context, index: usize) -> Option<Fault> {
    const IDLE: Class = SA_SDST_0 | VA_SDST_0 | VA_VCC_0 | VA_VDST_0 | VM_VSRC_0;
    let id = HardwareRegister(context.steps[index].detail.into()).id();
    let is_state =
        matches!(id, HardwareRegister::STATUS | HardwareRegister::STATE_PRIV | EXCP_FLAG_PRIV | EXCP_FLAG_USER);
    let is_idle = before(context, index).next().is_some_and(|step| step.class & IDLE == IDLE);
    let fault = Fault::new(
        &GETREG_IDLE,
        Severity::Warning,
        index,
        "{second} reads the wave's state while earlier instructions may still change it",
    );
    (is_state && !is_idle).then(|| fault.with_remedy(Remedy::events(WAIT_ALU)))
}

fn setreg_mode(context: &Context, index: usize) -> Option<Fault> {
    let is_mode = HardwareRegister(context.steps[index].detail.into()).id() == HardwareRegister::MODE;
    let valus = 2 - before(context, index).take(2).take_while(|step| step.is(V_NOP)).count() as u8;
    let fault =
        Fault::new(&SETREG_MODE, Severity::Warning, index, "{second} sets MODE without two v_nop just before it");
    (is_mode && valus > 0).then(|| fault.with_remedy(Remedy { valus, ..Remedy::default() }))
}

fn async_barrier_arrive(context: &Context, index: usize) -> Option<Fault> {
    let lacking = |step: Option<&Step>| if step.is_some_and(|step| step.is(VM_VSRC_0)) { 0 } else { VM_VSRC_0 };
    let remedy = Remedy {
        afterwards: lacking(context.steps.get(index + 1)),
        ..Remedy::events(lacking(before(context, index).next()))
    };
    let fault = Fault::new(
        &ASYNC_BARRIER_ARRIVE,
        Severity::Warning,
        index,
        "{second} needs a wait on vm_vsrc just before it and just after it",
    );
    (remedy != Remedy::default()).then(|| fault.with_remedy(remedy))
}

/// Every other repair moves code, so this rule is the last to be repaired.
pub(super) fn check_branch_offsets(context: &Context) -> Vec<Fault> {
    let blocks = context.graph.order().filter(|_| context.graph.target().processor.has_branch_3f_hazard());
    let astray = blocks
        .map(|block| &context.graph.blocks()[block])
        .filter(|block| matches!(block.flow, Flow::Jump(BYTES_TO_3F) | Flow::Branch(BYTES_TO_3F)));
    let fault = |at| {
        Fault::new(
            &BRANCH_OFFSET_3F,
            Severity::Warning,
            at,
            "{second} has the offset 0x3f, which this processor gets wrong",
        )
    };
    astray
        .filter_map(|block| {
            context.judge(fault(block.last()).with_remedy(Remedy { afterwards: NOP, ..Remedy::default() }))
        })
        .collect()
}

/// Whether a rule of this module may ask for what lies between two instructions.
pub(super) fn need_apart(context: &Context, previous: usize, next: usize) -> bool {
    let (processor, is) = (context.graph.target().processor, |index: usize, class| {
        context.steps.get(index).is_some_and(|step| step.is(class))
    });
    replayed_kinds(context).any(|kind| is(previous, kind) && is(next, kind))
        || processor.has_export_priority_hazard() && is(previous, SETPRIO | WAIT)
        || processor.has_state_register_hazards() && is(next, GETREG)
        || processor.has_branch_3f_hazard() && is(previous, BRANCH)
}

fn replayed_kinds(context: &Context) -> impl Iterator<Item = Class> {
    let target = context.graph.target();
    let replayed =
        [(SMEM, target.processor.has_scalar_clause_replay()), (VMEM, target.processor.has_vector_clause_replay())];
    replayed.into_iter().filter(move |&(_, applies)| applies && target.xnack != Setting::Off).map(|(kind, _)| kind)
}

/// A page fault replays a whole run of memory instructions, so the run must leave its own sources alone.
pub(super) fn check_replay(context: &Context) -> Vec<Fault> {
    let (graph, target) = (context.graph, context.graph.target());
    let mut faults = Vec::new();
    for kind in replayed_kinds(context) {
        let mut run = Run::starting_at(0);
        for index in context.running(kind) {
            if index != run.members.end {
                run = Run::starting_at(index);
            }
            let had_results = run.has_results;
            run.add(graph.operands(index), &context.steps[index]);
            let Some(span) = run.overwritten.filter(|_| run.members.len() > 1) else { continue };
            // Compilers let a load overwrite what only stores before it have read.
            let severity = match target.xnack {
                Setting::On if had_results => Severity::Error,
                Setting::On => Severity::Warning,
                _ => Severity::Note,
            };
            let reads = |&member: &usize| {
                graph.operands(member).iter().any(|operand| operand.reads() && operand.span.overlaps(span))
            };
            let first = run.members.clone().rfind(|member| *member < index && reads(member)).unwrap_or(index - 1);
            let wording = "the run of memory instructions that {second} joins both reads and writes {registers}, so a replay after a page fault goes wrong";
            let fault = Fault::new(&XNACK_CLAUSE, severity, index, wording).after(first as u32, span);
            faults.extend(context.judge(fault.with_remedy(Remedy { states: 1, ..Remedy::default() })));
            run = Run::starting_at(index);
            run.add(graph.operands(index), &context.steps[index]);
        }
    }
    faults
}

/// Memory instructions of one kind in a row.
struct Run {
    members: std::ops::Range<usize>,
    read: RegisterSet,
    written: RegisterSet,
    has_results: bool,
    /// Registers that it both reads and writes.
    overwritten: Option<RegisterSpan>,
}

impl Run {
    fn starting_at(index: usize) -> Run {
        Run {
            members: index..index,
            read: RegisterSet::EMPTY,
            written: RegisterSet::EMPTY,
            has_results: false,
            overwritten: None,
        }
    }

    fn add(&mut self, operands: &[Operand], step: &Step) {
        self.members.end += 1;
        for operand in
            operands.iter().filter(|operand| super::counters::is_source(step, operand) && !operand.is_indexed())
        {
            self.overwritten = self.overwritten.or(self.written.meets(operand.span).then_some(operand.span));
            self.read.insert(operand.span);
        }
        for operand in operands.iter().filter(|operand| operand.writes() && !operand.is_indexed()) {
            self.overwritten = self.overwritten.or(self.read.meets(operand.span).then_some(operand.span));
            self.written.insert(operand.span);
            self.has_results = true;
        }
    }
}
