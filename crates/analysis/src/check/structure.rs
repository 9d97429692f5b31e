//! Faults in the code itself: what it is made of, and where it goes. Also what cannot be checked.

use wavelens_isa::{Flow, Instruction, Role, Severity, Status};

use super::class::*;
use super::context::Context;
use super::expert::{self, Switch};
use super::fault::Fault;
use super::rules::*;
use super::subject::Start;
use crate::flow::{Block, Destination, Operand, Reach};

pub(super) fn check(context: &Context) -> Vec<Fault> {
    let graph = context.graph;
    let mut faults = Vec::new();
    for block in graph.blocks().iter().filter(|block| block.reach == Reach::Reached) {
        let unsound = block.instructions().filter(|&index| graph.descriptions()[index].status >= Status::Illegal);
        faults.extend(unsound.map(|index| legality(index, &graph.instructions()[index])));
        faults.extend(exit(context, block));
        if block.falls_through() && block.next().is_none() {
            faults.extend(runs_off(context, block));
        }
    }
    unchecked(context, &mut faults);
    faults.into_iter().filter_map(|fault| context.judge(fault)).collect()
}

/// Whether bytes that may be data fail to read as code.
pub(super) fn is_data(context: &Context) -> bool {
    context.start == Start::Unknown && check(context).iter().any(|fault| fault.severity == Severity::Error)
}

fn legality(index: usize, instruction: &Instruction) -> Fault {
    let (rule, start) = match instruction.status() {
        Status::Unknown => (&UNKNOWN_INSTRUCTION, "execution reaches words that do not decode"),
        _ => (&ILLEGAL_INSTRUCTION, "{second} is illegal"),
    };
    let reasons = instruction.notes().into_iter().filter(|note| note.severity > Severity::Note);
    let reasons: Vec<_> = reasons.map(|note| note.to_string()).collect();
    Fault::new(
        rule,
        Severity::Error,
        index,
        [start, &reasons.join("; ")].join(if reasons.is_empty() { "" } else { ": " }),
    )
}

fn exit(context: &Context, block: &Block) -> Option<Fault> {
    let at = block.last();
    Some(match block.destination? {
        Destination::Instruction(_) | Destination::Return => return None,
        Destination::Inside(index, address) => {
            let wording =
                format!("{{second}} leads {} bytes into {{first}}", address.wrapping_sub(context.graph.address(index)));
            Fault { first: Some(index), ..Fault::new(&BRANCH_TARGET, Severity::Error, at, wording) }
        }
        Destination::Outside(_) if block.calls() || !context.start.is_whole() => return None,
        Destination::Outside(address) if address == context.graph.address(context.steps.len()) => {
            return runs_off(context, block);
        }
        Destination::Outside(address) if block.flow != Flow::IndirectJump && !(context.is_code)(address) => Fault::new(
            &BRANCH_TARGET,
            Severity::Error,
            at,
            format!("{{second}} leads to {address:#x}, where there is no code"),
        ),
        Destination::Outside(_) => {
            Fault::new(&UNCHECKED, Severity::Note, at, "{second} leaves the function, and the check does not follow it")
        }
        Destination::Unknown if block.calls() => Fault::new(
            &UNCHECKED,
            Severity::Note,
            at,
            "the target of {second} is not known; it is taken to be a function that waits as compiled ones do",
        ),
        Destination::Unknown => {
            let wording = "the target of {second} is not known; code that nothing else leads to is checked as if nothing came before it";
            Fault::new(&UNCHECKED, Severity::Note, at, wording)
        }
    })
}

fn runs_off(context: &Context, block: &Block) -> Option<Fault> {
    let fault = Fault::new(
        &RUNS_OFF_END,
        Severity::Error,
        block.last(),
        "execution runs past the end of the code after {second}; end it with s_endpgm",
    );
    let is_unnamed = context.home.is_some_and(|(_, function)| function.name.is_empty());
    let is_padding = is_unnamed && context.steps.iter().all(|step| step.is(NOP));
    (context.start.is_whole() && !context.graph.may_not_come_back(block) && !is_padding).then_some(fault)
}

fn unchecked(context: &Context, faults: &mut Vec<Fault>) {
    let graph = context.graph;
    let mut note = |found: Option<usize>, wording: &'static str| {
        faults.extend(found.map(|at| Fault::new(&UNCHECKED, Severity::Note, at, wording)))
    };
    let wording = "the subroutine of {second} is not followed; it is taken to wait as a compiled function does";
    note(context.paths.skipped_subroutine().map(|block| graph.blocks()[block].last()), wording);
    if graph.has_indexed_operands() {
        let indexed = context.running(ANY).find(|&index| graph.operands(index).iter().any(Operand::is_indexed));
        note(indexed, "{second} uses a register that is chosen at run time; such operands are not checked");
    }
    let skips = context.running(SETVSKIP).find(|&index| graph.instructions()[index].constant(Role::Src0) != Some(0));
    note(skips, "{second} may turn vector instructions off; only the path on which they run is checked");
    note(
        context.running(UNKNOWN).next(),
        "what these words do is not known; the check goes on as if nothing came before them",
    );
    note(
        context.running(SETREG).find(|&index| expert::switch(context, index) == Some(Switch::Unknown)),
        "{second} may set a scheduling mode that is not known; the dependencies that the code then takes over are not checked",
    );
}
