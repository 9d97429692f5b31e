//! Whether a kernel's descriptor fits its code, the functions that it calls, and its metadata.

use bytes::Bytes;
use rustc_hash::FxHashMap;
use wavelens_base::names::printable;
use wavelens_isa::{File, Severity};
use wavelens_object::agreement::{self, Disagreement};
use wavelens_object::descriptor::{Descriptor, RegisterCounts};
use wavelens_object::{CodeObject, Function};

use super::context::{Context, Purpose};
use super::fault::Fault;
use super::rules::{METADATA_MISMATCH, REGISTER_ALLOCATION};
use crate::flow::{Operand, Reach};
use crate::register_use::{Highest, RegisterUse, leaves, uses_vcc};

const FILES: [(File, &str); 3] = [(File::Scalar, "SGPRs"), (File::Vector, "VGPRs"), (File::Accumulator, "AGPRs")];

pub(super) fn check(context: &Context) -> Vec<Fault> {
    let mut faults = Vec::new();
    if let Some(descriptor) = &context.descriptor {
        faults.extend(FILES.into_iter().flat_map(|file| own_registers(context, descriptor, file)));
        if let Some((object, function)) = context.home {
            faults.extend(callees_registers(context, descriptor, object, function));
            faults.extend(stated_counts(context, descriptor, object, function));
        }
    }
    if let Some((object, function)) = context.home.filter(|_| !context.steps.is_empty()) {
        faults.extend(object.remembered(Disagreements::of).faults(function));
    }
    faults.into_iter().filter_map(|fault| context.judge(fault)).collect()
}

/// How an operand lies beyond what the descriptor allocates.
struct Excess {
    /// Whether the wave has the register, for another purpose.
    is_borrowed: bool,
    /// Such as `8 VGPRs`.
    allocation: String,
}

impl Excess {
    /// `others` tells of the functions that the kernel calls.
    fn of(
        context: &Context,
        descriptor: &Descriptor,
        operand: Operand,
        name: &str,
        others: &Highest,
    ) -> Option<Excess> {
        let (graph, file) = (context.graph, operand.span.file());
        let target = context.home.map_or(graph.target(), |(object, kernel)| object.allocation_target(kernel));
        let allocation = |uses_vcc| descriptor.allocation(file, target, uses_vcc);
        if operand.end() <= allocation(true) {
            return None;
        }
        let reached = graph.blocks().iter().filter(|block| block.reach == Reach::Reached);
        let allocated = allocation(others.uses_vcc || uses_vcc(graph, reached.flat_map(|block| block.instructions())));
        let has_agprs = context.highest_use(File::Accumulator).is_some() || others.of(File::Accumulator).is_some();
        let rest = match file {
            // Shipped kernels do this: a VGPR past the offset is an AGPR under another name.
            File::Vector if operand.end() <= descriptor.vgprs() && !has_agprs => ", and the rest as AGPRs",
            // LLVM keeps these free, but the manuals differ on where the special registers lie.
            File::Scalar if operand.end() <= descriptor.wave_sgprs() => ", and the rest for vcc and its like",
            _ => "",
        };
        let allocation = format!("{allocated} {name}{rest}");
        (operand.end() > allocated).then_some(Excess { is_borrowed: !rest.is_empty(), allocation })
    }

    fn fault(&self, is_sure: bool, at: usize, operand: Operand, usage: &str) -> Fault {
        let severity = if is_sure && !self.is_borrowed { Severity::Error } else { Severity::Warning };
        let wording = format!("{usage} {{registers}}, but the kernel descriptor allocates {}", self.allocation);
        Fault { span: operand.span, ..Fault::new(&REGISTER_ALLOCATION, severity, at, wording) }
    }
}

/// The first use of the highest register of a file, if that is not allocated. An inventory has every such use.
fn own_registers(context: &Context, descriptor: &Descriptor, (file, name): (File, &str)) -> Vec<Fault> {
    let (graph, mut by_end) = (context.graph, FxHashMap::default());
    let mut fault = |(index, operand): (usize, Operand)| {
        let excess = || Excess::of(context, descriptor, operand, name, &Highest::default());
        let excess = by_end.entry(operand.end()).or_insert_with(excess).as_ref()?;
        Some(excess.fault(true, index, operand, "{second} {does}"))
    };
    let highest = Vec::from_iter(context.highest_use(file).and_then(&mut fault));
    if highest.is_empty() || context.purpose != Purpose::Inventory {
        return highest;
    }
    let reached = graph.blocks().iter().filter(|block| block.reach == Reach::Reached);
    let highest_of =
        |index| graph.highest_uses(std::iter::once(index..index + 1), |it| !it.is_indexed())[file as usize];
    reached.flat_map(|block| block.instructions()).filter_map(highest_of).filter_map(fault).collect()
}

/// The same for the functions that it may call. It is reported where the kernel first leaves its own code.
fn callees_registers(context: &Context, descriptor: &Descriptor, object: &CodeObject, kernel: &Function) -> Vec<Fault> {
    let Some(call) = context.graph.blocks().iter().find(|block| leaves(context.graph, block)) else {
        return Vec::new();
    };
    let RegisterUse { sure, possible } = RegisterUse::of_callees(object, kernel, context.graph);
    let fault = |(file, name), highest: &Highest, is_sure| {
        let mention = highest.of(file)?;
        let excess = Excess::of(context, descriptor, mention.operand, name, highest)?;
        let callee = object.function_at(mention.section, mention.address)?;
        let usage = match (callee.name.is_empty(), is_sure) {
            // Code that no symbol names may be many functions.
            (true, false) => return None,
            (true, true) => format!("this kernel may call code that, at {:#x}, uses", mention.address),
            (false, _) => format!("this kernel may call `{}`, which uses", printable(&callee.name)),
        };
        Some(excess.fault(is_sure, call.last(), mention.operand, &usage))
    };
    FILES.into_iter().filter_map(|file| fault(file, &sure, true).or_else(|| fault(file, &possible, false))).collect()
}

/// The counts in the metadata allocate nothing, but tools show them and runtimes work out occupancy from them.
fn stated_counts(context: &Context, descriptor: &Descriptor, object: &CodeObject, kernel: &Function) -> Vec<Fault> {
    let [sgprs, vgprs, agprs] = FILES.map(|(file, _)| context.highest_use(file).map_or(0, |(_, it)| it.end()));
    let vectors = descriptor.totals(RegisterCounts { vgprs, agprs, sgprs, uses_vcc: false }, kernel.target).0;
    let stated = object.stated_resources(kernel);
    let fault = |(key, stated, used): (&str, Option<u32>, u32)| {
        let wording =
            format!("the metadata's `{key}` is {}, but the code uses {used}", stated.filter(|&it| it < used)?);
        Some(Fault::new(&METADATA_MISMATCH, Severity::Warning, 0, wording))
    };
    [(".vgpr_count", stated.vgprs, vectors), (".sgpr_count", stated.sgprs, sgprs)]
        .into_iter()
        .filter_map(fault)
        .collect()
}

/// By the name of the function on which they are reported.
struct Disagreements(FxHashMap<Bytes, Vec<Disagreement>>);

impl Disagreements {
    fn of(object: &CodeObject) -> Disagreements {
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        // An entry that names no kernel has no place of its own.
        let first = object.kernels().next().or(object.functions().first()).map(|function| function.name.clone());
        for found in agreement::disagreements(object) {
            let name = if found.values.is_some() { Some(found.kernel().to_owned().into()) } else { first.clone() };
            by_name.entry(name.unwrap_or_default()).or_default().push(found);
        }
        Disagreements(by_name)
    }

    fn faults(&self, function: &Function) -> Vec<Fault> {
        let fault = |found: &Disagreement| {
            let severity = if found.is_harmful() { Severity::Error } else { Severity::Warning };
            let advice = found.values.map(|values| format!("; {}", values.fact.advice(function.target.processor)));
            Fault::new(&METADATA_MISMATCH, severity, 0, format!("{found}{}", advice.unwrap_or_default()))
        };
        self.0.get(&function.name).into_iter().flatten().map(fault).collect()
    }
}
