//! What an `s_clause` holds, and what it may hold.

use std::ops::Range;

use wavelens_isa::{Field, Instruction, Opcode, Processor, Severity};

use super::class::*;
use super::context::Context;
use super::fault::Fault;
use super::rules::CLAUSE_CONTENT;
use super::step::Step;

/// The most instructions that one clause holds.
const LONGEST: usize = 64;

/// The `s_clause` that an instruction belongs to.
pub(super) fn around(context: &Context, at: usize) -> Option<usize> {
    if context.present & CLAUSE == 0 {
        return None;
    }
    let start = context.block_start(at).max(at.saturating_sub(LONGEST));
    let clause = (start..at).rfind(|&index| context.steps[index].is(CLAUSE))?;
    members(context, clause).contains(&at).then_some(clause)
}

fn members(context: &Context, clause: usize) -> Range<usize> {
    let length = context.graph.instructions()[clause].field(Field::Simm16).unwrap_or(0) as usize % LONGEST + 1;
    clause + 1..context.steps.len().min(clause + 1 + length)
}

/// The first member of a clause that must not be in it.
pub(super) fn misfit(context: &Context, clause: usize) -> Option<Fault> {
    let (processor, instructions) = (context.graph.target().processor, context.graph.instructions());
    let fault =
        |at, severity, wording| Fault { first: Some(clause), ..Fault::new(&CLAUSE_CONTENT, severity, at, wording) };
    let mut members = members(context, clause);
    if processor.has_nsa_clause_hazard() {
        // LLVM and ACO avoid it, but AMD's closed compiler does not.
        let wording = "{second} has a list of addresses, which can hang this processor in a clause";
        return members
            .find(|&index| context.steps[index].is(ADDRESS_LIST))
            .map(|at| fault(at, Severity::Warning, wording));
    }
    let leader = members.clone().find(|&index| !is_neutral(&instructions[index]))?;
    let kind = Kind::of(processor, &context.steps[leader]);
    members.find_map(|index| {
        let (step, instruction) = (&context.steps[index], &instructions[index]);
        match Kind::of(processor, step) {
            None if is_neutral(instruction) || step.is(UNKNOWN) => None,
            None => Some(fault(index, Severity::Error, "{second} lies in a clause, where it is not allowed")),
            own if own != kind => {
                Some(fault(index, Severity::Error, "{second} lies in a clause of another kind of instruction"))
            }
            _ if step.is(VMEM)
                && processor.has_clauses_by_direction()
                && direction(instruction) != direction(&instructions[leader]) =>
            {
                Some(fault(index, Severity::Warning, "{second} lies in a clause that mixes loads, stores or atomics"))
            }
            _ => None,
        }
    })
}

/// The kinds of instruction that make a clause.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Valu,
    Scalar,
    Lds,
    Flat,
    Memory,
    Image,
}

impl Kind {
    fn of(processor: Processor, step: &Step) -> Option<Kind> {
        Some(match () {
            _ if step.is(VALU) => Kind::Valu,
            _ if step.is(SMEM) => Kind::Scalar,
            _ if step.is(FLAT) => Kind::Flat,
            _ if step.is(IMAGE) && !processor.has_split_counters() => Kind::Image,
            _ if step.is(VMEM | ASYNC_ARRIVE) => Kind::Memory,
            _ if step.is(LDS) && !step.is(GDS) => Kind::Lds,
            _ => return None,
        })
    }
}

/// Whether it may lie in a clause of any kind.
fn is_neutral(instruction: &Instruction) -> bool {
    matches!(
        instruction.opcode(),
        Some(Opcode::S_NOP | Opcode::S_SLEEP | Opcode::S_DELAY_ALU | Opcode::S_TRAP | Opcode::S_SET_VGPR_MSB)
    )
}

fn direction(instruction: &Instruction) -> [bool; 2] {
    [instruction.is_atomic(), instruction.is_store() && !instruction.is_atomic()]
}
