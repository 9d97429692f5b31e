//! The rules that look only at an instruction and those right beside it.

use wavelens_isa::{Field, Flow, Role, Setting, Severity};

use super::class::*;
use super::clauses;
use super::context::{Context, Purpose};
use super::fault::Fault;
use super::register_set::RegisterSet;
use super::remedy::Remedy;
use super::rules::*;
use super::step::Step;
use super::subject::Start;
use crate::flow::{HardwareRegister, Operand, RegisterSpan, bank};

const EXCP_FLAG_PRIV: u32 = 17;
const EXCP_FLAG_USER: u32 = 18;
const SCRATCH_BASE_LO: u32 = 20;
const SCRATCH_BASE_HI: u32 = 21;
/// From the start of a branch with the offset 0x3f to its target.
const BYTES_TO_3F: i64 = 4 + 4 * 0x3f;
/// A result may still be on its way for this many VALU instructions, which is as far as `s_delay_alu` counts.
const VALUS_IN_FLIGHT: usize = 4;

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
    each(true, GWS, gws_wait);
    each(processor.has_dealloc_nop_hazard(), DEALLOC, dealloc_nop);
    each(processor.has_strict_clauses() || processor.has_nsa_clause_hazard(), CLAUSE, clauses::misfit);
    each(processor.has_inst_prefetch_hazard(), INST_PREFETCH, inst_prefetch);
    each(processor.has_mad64_overlap_hazard(), MAD64, mad64_overlap);
    each(processor.has_dual_overwrite_hazard(), DUAL, dual_overwrite);
    each(processor.has_dual_interlock_hazard(), DUAL, dual_interlock);
    each(processor.has_perm_pk16_hazard(), PERM_PK16, perm_pk16_follower);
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
    let id = context.steps[index].hardware_register().id();
    let is_state = matches!(
        id,
        HardwareRegister::STATUS
            | HardwareRegister::STATE_PRIV
            | EXCP_FLAG_PRIV
            | EXCP_FLAG_USER
            | SCRATCH_BASE_LO
            | SCRATCH_BASE_HI
    );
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
    let is_mode = context.steps[index].hardware_register().id() == HardwareRegister::MODE;
    let valus = 2 - before(context, index).take(2).take_while(|step| step.is(V_NOP)).count() as u8;
    let fault = Fault::new(
        &SETREG_MODE,
        context.unless_compiled(),
        index,
        "{second} sets MODE without two v_nop just before it",
    );
    // At the start of a kernel there is no earlier VALU instruction for the v_nop to hold off.
    let is_first_block = context.block_start(index) == 0 && context.graph.predecessors(0).len() == 0;
    let is_prologue =
        || context.start == Start::Dispatch && is_first_block && !before(context, index).any(|step| step.is(VALU));
    (is_mode && valus > 0 && !is_prologue()).then(|| fault.with_remedy(Remedy { valus, ..Remedy::default() }))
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

fn gws_wait(context: &Context, index: usize) -> Option<Fault> {
    let is_waited_for = context.steps.get(index + 1).is_some_and(|next| next.is(LGKM_0));
    let fault = Fault::new(&GWS_WAIT, Severity::Error, index, "{second} needs a wait for lgkmcnt(0) right after it");
    (!is_waited_for).then(|| fault.with_remedy(Remedy { afterwards: WAIT, ..Remedy::default() }))
}

fn dealloc_nop(context: &Context, index: usize) -> Option<Fault> {
    let has_nop = before(context, index).next().is_some_and(|step| step.is(NOP));
    let fault =
        Fault::new(&DEALLOC_VGPRS, Severity::Error, index, "{second} gives up the VGPRs with no s_nop just before it");
    (!has_nop).then(|| fault.with_remedy(Remedy { states: 1, ..Remedy::default() }))
}

/// LLVM and ACO avoid it, but AMD's closed compiler does not.
fn inst_prefetch(_: &Context, index: usize) -> Option<Fault> {
    Some(Fault::new(&ILLEGAL_INSTRUCTION, Severity::Warning, index, "{second} can hang this processor; remove it"))
}

fn mad64_overlap(context: &Context, index: usize) -> Option<Fault> {
    let operands = context.graph.operands(index);
    let result = operands.iter().find(|operand| operand.role() == Role::Dst)?;
    let mut factors = operands.iter().filter(|operand| matches!(operand.role(), Role::Src0 | Role::Src1));
    let source = factors.find(|factor| factor.span.overlaps(result.span))?;
    let wording =
        "on this processor, {second} may write {registers} before it has read it; give the result other registers";
    Some(Fault {
        span: source.span.common(result.span),
        ..Fault::new(&ILLEGAL_INSTRUCTION, Severity::Error, index, wording)
    })
}

/// The manual forbids this, but LLVM makes such pairs.
fn dual_overwrite(context: &Context, index: usize) -> Option<Fault> {
    let operands = context.graph.operands(index);
    let second_half = operands.iter().rposition(|operand| operand.role() == Role::Dst)?;
    let result = operands[..second_half].iter().find(|operand| operand.role() == Role::Dst)?;
    operands[second_half..].iter().find(|operand| operand.reads() && operand.span.overlaps(result.span))?;
    let wording = "the first half of {second} writes {registers}, which the second half reads";
    Some(Fault { span: result.span, ..Fault::new(&ILLEGAL_INSTRUCTION, context.unless_compiled(), index, wording) })
}

/// Later LLVM forms no dual instruction whose halves have two even or two odd VGPRs as the same source. Where earlier
/// code has one, only a result that is fresh, and that no delay was asked for, is at stake.
fn dual_interlock(context: &Context, index: usize) -> Option<Fault> {
    let Context { graph, steps, .. } = context;
    let twins = [Role::Src0, Role::Src1].map(|role| {
        let mut both = graph.operands(index).iter().filter(|it| it.role() == role && it.is_in(bank::VGPR));
        let both = [both.next()?, both.next()?];
        (both[0].registers().first % 2 == both[1].registers().first % 2).then(|| both.map(|it| it.span))
    });
    twins[0].or(twins[1])?;
    let earlier = (context.block_start(index)..index).rev();
    let valus = earlier.take_while(|&at| !steps[at].is(DELAY_ALU | VA_VDST_0 | VMEM | LDS | EXPORT));
    let (first, span) = valus.filter(|&at| steps[at].is(VALU)).take(VALUS_IN_FLIGHT).find_map(|at| {
        let is_written =
            |span: &&RegisterSpan| graph.operands(at).iter().any(|it| it.writes() && it.span.overlaps(**span));
        Some((at, *twins.iter().flatten().flatten().find(is_written)?))
    })?;
    let wording =
        "{second} may not wait for {registers} from {first}, since that source is even in both halves or odd in both";
    let fault = Fault::new(&DUAL_INTERLOCK, Severity::Note, index, wording).after(first as u32, span);
    Some(fault.with_remedy(Remedy::events(VA_VDST_0)))
}

fn perm_pk16_follower(context: &Context, index: usize) -> Option<Fault> {
    let next = context.steps.get(index + 1)?;
    let is_scalar_trans = next.is(TRANS) && next.is(WRITES_SGPR);
    let is_plain = next.is(VALU) && !next.is(PERM_PK16 | DPP | PERMLANE_SWAP | SHIFT64 | FMA_F64 | MAD64);
    let wording = "{second} needs a plain VALU instruction right after it";
    let fault = Fault::new(&PERM_PK16_FOLLOWER, context.unless_compiled(), index, wording);
    (is_scalar_trans || !is_plain).then(|| fault.with_remedy(Remedy { afterwards: V_NOP, ..Remedy::default() }))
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
pub(super) fn need_between(context: &Context, previous: Option<usize>, next: usize) -> bool {
    let processor = context.graph.target().processor;
    let [previous, next] = [previous, Some(next)].map(|index| context.steps.get(index?).copied());
    let (previous, next) = (previous.unwrap_or_default(), next.unwrap_or_default());
    replayed_kinds(context).any(|kind| previous.is(kind) && next.is(kind))
        || previous.is(GWS | ASYNC_ARRIVE)
        || next.is(ASYNC_ARRIVE)
        || processor.has_dealloc_nop_hazard() && next.is(DEALLOC)
        || processor.has_export_priority_hazard() && previous.is(SETPRIO | WAIT)
        || processor.has_state_register_hazards() && next.is(GETREG)
        || processor.has_branch_3f_hazard() && previous.is(BRANCH)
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
            if context.purpose == Purpose::Inventory {
                run.overwritten = None;
            } else {
                run = Run::starting_at(index);
                run.add(graph.operands(index), &context.steps[index]);
            }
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
