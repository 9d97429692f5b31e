//! Registers that neither the dispatch nor any path has written, where their value decides something.
//!
//! Compilers read such registers too, where the result does not matter. So a read is no fault: the value is followed
//! through the ALU until it becomes an address, a condition or the data of a store.

use std::collections::BTreeMap;

use wavelens_isa::{File, Number, Part, Registers, Role, Severity, Target};
use wavelens_object::descriptor::{Descriptor, Field};

use super::class::*;
use super::context::{self, Context};
use super::fault::Fault;
use super::register_set::RegisterSet;
use super::rules::UNWRITTEN_REGISTER;
use super::step::Step;
use crate::flow::{List, Operand, RECENT, RegisterSpan, State, bank};

const ROUNDS: usize = 32;

pub(super) fn check(context: &Context, descriptor: &Descriptor) -> Vec<Fault> {
    let (target, mut faults) = (context.graph.target(), Vec::new());
    let mut at_entry = unwritten_at_entry(descriptor, target);
    // A value keeps one origin, which hides any other. So look again as if those that were found had been written.
    for _ in 0..ROUNDS {
        let uses = uses(context, at_entry);
        if uses.is_empty() {
            break;
        }
        uses.iter().for_each(|it| at_entry.remove(it.origin.operand));
        faults.extend(uses.into_iter().map(|it| it.fault(descriptor, target)));
    }
    faults
}

fn uses(context: &Context, at_entry: RegisterSet) -> Vec<Use> {
    let graph = context.graph;
    let start = |block: usize| Undefined {
        registers: if graph.blocks()[block].is_entry { at_entry } else { RegisterSet::EMPTY },
        origins: List::default(),
    };
    // Going round a loop only writes more, so one pass clears nearly every kernel.
    let mut uses = Vec::new();
    context.paths.solve_first_round(start, |node, undefined| undefined.run(context, node, &mut uses));
    if uses.is_empty() {
        return Vec::new();
    }
    let mut by_node = BTreeMap::<usize, Vec<Use>>::new();
    context.paths.solve(start, |node, undefined| {
        let uses = by_node.entry(node).or_default();
        uses.clear();
        undefined.run(context, node, uses);
    });
    let mut uses = Vec::from_iter(by_node.into_values().flatten());
    uses.sort_by_key(|it| (it.origin.missing, it.purpose, it.at));
    if context.purpose != context::Purpose::Inventory {
        // One finding for each register.
        uses.dedup_by_key(|it| it.origin.missing);
    }
    uses.dedup_by_key(|it| (it.origin.missing, it.purpose, it.at));
    uses
}

fn unwritten_at_entry(descriptor: &Descriptor, target: Target) -> RegisterSet {
    let mut set = RegisterSet::EMPTY;
    let scalars = descriptor.initial_sgprs()..target.processor.sgpr_count();
    let files =
        [(File::Scalar, scalars), (File::Vector, descriptor.initial_vgprs()..1024), (File::Accumulator, 0..256)];
    for (file, numbers) in files {
        let (first, count) = (numbers.start as u16, numbers.len() as u16);
        set.insert_all(RegisterSpan::of(Registers { file, first, count, part: Part::Whole }));
    }
    set.insert(RegisterSpan::scalar(Registers::VCC_LO, 2));
    set.insert(RegisterSpan::scalar(Registers::SCC, 1));
    set
}

/// The first read of a register that nothing has written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Origin {
    reader: u32,
    /// The operand, and the first of its registers that is not written.
    operand: RegisterSpan,
    missing: RegisterSpan,
}

/// What holds no defined value, on every path.
#[derive(Clone, PartialEq)]
struct Undefined {
    registers: RegisterSet,
    /// For those of them that were computed from another, where that began.
    origins: List<(RegisterSpan, Origin)>,
}

impl State for Undefined {
    fn join(&mut self, other: &Undefined) {
        self.registers.intersect(&other.registers);
        self.origins.merge(&other.origins, Ord::cmp);
    }

    fn settle(&mut self) {
        self.origins.retain(|&(span, _)| self.registers.meets(span));
        self.origins.sort_unstable();
        self.origins.dedup_by_key(|&mut (span, _)| span);
    }

    fn share(&mut self, recent: [Option<&Undefined>; RECENT]) {
        self.origins.share(recent.map(|kept| Some(&kept?.origins)), |&(span, _)| span);
    }
}

impl Undefined {
    fn run(&mut self, context: &Context, node: usize, uses: &mut Vec<Use>) {
        let (graph, block) = (context.graph, context.block(node));
        let has_gaps = graph.has_indexed_operands() || context.present & UNKNOWN != 0;
        let may_write_any = |&index: &usize| {
            context.steps[index].is(UNKNOWN) || graph.operands(index).iter().any(|it| it.writes() && it.is_indexed())
        };
        let gap = block.instructions().take_while(|_| has_gaps).find(may_write_any);
        let mut rest = block.instructions().start..gap.unwrap_or(block.last()) + 1;
        while let Some(index) = graph.first_with(rest.clone(), |operand| self.registers.meets(operand.span)) {
            self.step(context, index, uses);
            rest.start = index + 1;
        }
        if gap.is_some() || context.paths.skips_callee(node) {
            self.registers = RegisterSet::EMPTY;
        }
    }

    /// Lets an instruction go by that names an undefined register.
    #[inline(never)]
    fn step(&mut self, context: &Context, index: usize, uses: &mut Vec<Use>) {
        let (step, operands) = (&context.steps[index], context.graph.operands(index));
        let second_half = operands.iter().rposition(|operand| step.is(DUAL) && operand.role() == Role::Dst);
        let halves: [&[Operand]; 2] = operands.split_at(second_half.unwrap_or(0)).into();
        let origins = halves.map(|half| self.read(context, index, half, uses));
        for (half, origin) in halves.into_iter().zip(origins) {
            half.iter().filter(|operand| operand.writes()).for_each(|written| self.write(written, origin));
        }
    }

    /// Notes the uses of undefined values among some operands. Gives the origin of one that their result depends on.
    fn read(&self, context: &Context, index: usize, operands: &[Operand], uses: &mut Vec<Use>) -> Option<Origin> {
        let mut passed_on = None;
        for operand in operands.iter().filter(|it| it.reads() && !it.is_indexed() && self.registers.meets(it.span)) {
            let (origin, is_whole) = (self.origin(index, operand), self.registers.covers(operand.span));
            match Purpose::of(context, index, operand, is_whole) {
                Some(purpose) => uses.push(Use { at: index, purpose, span: operand.span, origin }),
                None if is_whole && passes_on(context, index, operand) => passed_on = Some(origin),
                None => {}
            }
        }
        passed_on
    }

    fn write(&mut self, written: &Operand, origin: Option<Origin>) {
        let span = written.span;
        self.origins.retain(|&(known, _)| !span.whole().covers(known));
        match origin.filter(|_| span == span.whole() && !written.is_in(bank::EXEC)) {
            Some(origin) => {
                self.registers.insert(span);
                self.origins.push((span, origin));
            }
            None => self.registers.remove(span),
        }
    }

    fn origin(&self, index: usize, operand: &Operand) -> Origin {
        let mut singles = operand.span.numbers().map(|number| RegisterSpan::scalar(number as u16, 1));
        let missing = singles.find(|&single| self.registers.meets(single)).unwrap_or(operand.span);
        let earlier = self.origins.iter().rfind(|(span, _)| span.overlaps(missing));
        earlier.map_or(Origin { reader: index as u32, operand: operand.span, missing }, |&(_, origin)| origin)
    }
}

/// Whether an ALU instruction's result is undefined with this source. One that selects, merges or masks may not need it.
fn passes_on(context: &Context, index: usize, source: &Operand) -> bool {
    let (step, operands) = (&context.steps[index], context.graph.operands(index));
    let selects =
        operands.iter().any(|it| it.role() == Role::Mask || it.is_in(bank::EXEC) && it.reads() && !it.is_implicit());
    if !step.is(VALU | SALU) || step.is(SELECTS_LANE | PERMLANE | MERGES) || selects || source.is_implicit() {
        return false;
    }
    // An instruction reads its destination to accumulate, or to keep a part of it.
    let accumulates = || {
        let result = context.graph.instructions()[index].operand(Role::Dst).map(|operand| operand.ty);
        step.is(DOT | SPARSE | SALU)
            || !step.is(DPP) && result.is_some_and(|ty| ty.number == Number::Float && ty.bits >= 32)
    };
    !source.writes() || accumulates()
}

/// What a value decides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Purpose {
    Address,
    Branch,
    Data,
    LdsData,
}

impl Purpose {
    /// Compilers leave parts of a store's data, and of an image's coordinates, undefined.
    fn of(context: &Context, index: usize, operand: &Operand, is_whole: bool) -> Option<Purpose> {
        let step = &context.steps[index];
        match operand.role() {
            _ if step.is(BRANCH) => is_whole.then_some(Purpose::Branch),
            _ if !step.is(SMEM | VMEM | LDS) || step.is(TENSOR) => None,
            Role::Address if step.is(IMAGE) => is_whole.then_some(Purpose::Address),
            Role::Address | Role::Base | Role::Offset | Role::Resource | Role::Sampler => Some(Purpose::Address),
            Role::Data | Role::Dst if is_whole && step.is(STORE) && !may_be_spill(context, step) => {
                Some(if step.is(LDS) { Purpose::LdsData } else { Purpose::Data })
            }
            _ => None,
        }
    }
}

/// Compilers put registers into scratch whether they hold a value or not.
fn may_be_spill(context: &Context, store: &Step) -> bool {
    let has_scratch = |descriptor: Descriptor| {
        descriptor.get(Field::PrivateSegmentBuffer) != 0 && descriptor.get(Field::PrivateSegment) != 0
    };
    store.is(SCRATCH) || store.is(BUFFER) && context.descriptor.is_some_and(has_scratch)
}

/// An undefined value that decides something.
struct Use {
    at: usize,
    purpose: Purpose,
    span: RegisterSpan,
    origin: Origin,
}

impl Use {
    fn fault(self, descriptor: &Descriptor, target: Target) -> Fault {
        let Origin { reader, operand, missing } = self.origin;
        let (severity, usage) = match self.purpose {
            Purpose::Address => (Severity::Error, "takes its address from"),
            Purpose::Branch => (Severity::Error, "branches on"),
            Purpose::Data => (Severity::Error, "stores"),
            // No other wave need read it.
            Purpose::LdsData => (Severity::Warning, "stores"),
        };
        let [used, source, name] = [self.span, operand, missing].map(|span| span.registers().name(target));
        let is_direct = reader as usize == self.at;
        let way = if is_direct { String::new() } else { format!(", which comes from {source} through {{first}}") };
        let advice =
            advice(descriptor, missing.registers(), target).map_or(String::new(), |advice| format!("; {advice}"));
        let wording = format!(
            "{{second}} {usage} {used}{way}, but neither the dispatch nor any instruction has written {name}{advice}"
        );
        let first = (!is_direct).then_some(reader as usize);
        Fault { first, span: operand, ..Fault::new(&UNWRITTEN_REGISTER, severity, self.at, wording) }
    }
}

/// The directive with which a dispatch would have filled a register.
fn advice(descriptor: &Descriptor, Registers { file, first, .. }: Registers, target: Target) -> Option<String> {
    let processor = target.processor;
    let set =
        |field: Field, value, what| Some(format!("`{} {value}` would set up {what}", field.directive(processor)?));
    let is_off = |field| descriptor.get(field) == 0;
    match (file, u32::from(first).checked_sub(descriptor.initial_sgprs())) {
        (File::Vector, _) if first > 2 => None,
        (File::Vector, _) if processor.has_packed_workitem_ids() => {
            set(Field::WorkitemId, first, "a lane's further IDs, which this processor packs into v0")
        }
        (File::Vector, _) => set(Field::WorkitemId, first, "a lane's further IDs"),
        (File::Scalar, Some(0..=1)) if is_off(Field::KernargSegmentPtr) => {
            set(Field::KernargSegmentPtr, 1, "the address of the arguments")
        }
        (File::Scalar, Some(0..=2)) if processor.has_workgroup_ids_in_ttmps() => {
            Some("this processor has a workgroup's IDs in ttmp9 and ttmp7".into())
        }
        (File::Scalar, Some(beyond)) => {
            let ids = [Field::WorkgroupIdX, Field::WorkgroupIdY, Field::WorkgroupIdZ];
            set(ids.into_iter().filter(|&id| is_off(id)).nth(beyond as usize)?, 1, "a workgroup's ID")
        }
        _ => None,
    }
}
