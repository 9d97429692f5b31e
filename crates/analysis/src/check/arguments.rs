//! Scalar loads from past the end of a kernel's arguments.

use wavelens_isa::{Role, Severity};
use wavelens_object::descriptor::{Descriptor, Field};

use super::class::*;
use super::context::Context;
use super::fault::Fault;
use super::rules::ARGUMENT_BOUNDS;
use crate::flow::{RegisterSpan, State};

pub(super) fn check(context: &Context, descriptor: &Descriptor) -> Vec<Fault> {
    let Some(pointer) = descriptor.argument_pointer().map(|first| RegisterSpan::scalar(first as u16, 2)) else {
        return Vec::new();
    };
    let in_descriptor = descriptor.get(Field::KernargSize);
    let loads = context.running(SMEM).filter_map(|index| Some((index, constant_offset(context, index, pointer)?)));
    let mut loads = Vec::from_iter(loads.filter(|&(_, offset)| offset >= in_descriptor));
    if loads.is_empty() {
        return Vec::new();
    }
    // A descriptor may leave the size out. A compiler may widen the last load, so only where one starts counts.
    let in_metadata = context.home.and_then(|(object, function)| object.stated_resources(function).arguments);
    let Some(size) = in_metadata.max(Some(in_descriptor).filter(|&size| size > 0)) else { return Vec::new() };
    loads.retain(|&(_, offset)| offset >= size);
    if !loads.is_empty() {
        keep_intact(context, pointer, &mut loads);
    }
    let fault = |(at, offset): (usize, u32)| {
        let wording =
            format!("{{second}} loads from offset {offset:#x} of the kernel's arguments, which end at {size:#x}");
        Fault { span: pointer, ..Fault::new(&ARGUMENT_BOUNDS, Severity::Error, at, wording) }
    };
    loads.into_iter().map(fault).collect()
}

/// The offset in bytes of a load from these registers, if no other register adds to it.
#[inline]
fn constant_offset(context: &Context, index: usize, pointer: RegisterSpan) -> Option<u32> {
    let (instruction, operands) = (&context.graph.instructions()[index], context.graph.operands(index));
    let mut sources = operands.iter().filter(|operand| operand.reads());
    let is_plain = sources.next().is_some_and(|base| base.role() == Role::Base && base.span == pointer)
        && sources.next().is_none();
    if !is_plain || !instruction.is_load() {
        return None;
    }
    let offset = instruction.literal().map(|literal| literal.value as i64).or(instruction.address_offset())?;
    u32::try_from(if instruction.target().processor.has_scalar_offsets_in_words() { 4 * offset } else { offset }).ok()
}

/// Whether some path has put another value into the registers.
#[derive(Clone, PartialEq)]
struct Overwritten(bool);

impl State for Overwritten {
    const IS_MONOTONE: bool = true;

    fn join(&mut self, other: &Overwritten) {
        self.0 |= other.0;
    }
}

/// Keeps the loads, which come by address, at which the registers still hold what the dispatch has put there.
fn keep_intact(context: &Context, pointer: RegisterSpan, loads: &mut Vec<(usize, u32)>) {
    let graph = context.graph;
    let mut is_intact = vec![false; context.steps.len()];
    let run = |node, Overwritten(is_overwritten): &mut Overwritten| {
        let block = context.block(node);
        for index in block.instructions() {
            is_intact[index] = !*is_overwritten;
            let mut written = graph.operands(index).iter().filter(|operand| operand.writes());
            *is_overwritten = *is_overwritten
                || context.steps[index].is(UNKNOWN)
                || written.any(|operand| operand.is_indexed() || operand.span.overlaps(pointer));
        }
        *is_overwritten |= context.paths.skips_callee(node);
    };
    context.paths.solve(|block| Overwritten(!graph.blocks()[block].is_entry), run);
    loads.retain(|&(index, _)| is_intact[index]);
}
