//! Finds the kernels that an edit takes past the registers that their descriptors allocate.

use rustc_hash::{FxHashMap, FxHashSet};
use wavelens_analysis::flow::{Graph, Operand};
use wavelens_assembler::Assembly;
use wavelens_base::names::printable;
use wavelens_isa::{Diagnostic, File, Place};
use wavelens_object::code_object::FunctionKind;
use wavelens_object::descriptor::{Descriptor, Field, KernelCode, Settings};
use wavelens_object::{CodeObject, Function, Stream};

use crate::source::Spot;

const FILES: [File; 3] = [File::Scalar, File::Vector, File::Accumulator];

/// The first instruction that names the highest register of a file.
#[derive(Clone, Copy)]
struct Use {
    operand: Operand,
    spot: Spot,
}

/// For each of [`FILES`].
type Highest = [Option<Use>; 3];

/// A kernel that needs more registers of one file than it has.
pub struct Excess {
    kernel: Function,
    descriptor: Descriptor,
    highest: Use,
}

/// The registers that an object's functions use, worked out as they are asked for.
struct Survey<'a> {
    object: &'a CodeObject,
    /// Each function's own, and the functions that it refers to.
    known: FxHashMap<Spot, (Highest, Vec<&'a Function>)>,
}

impl<'a> Survey<'a> {
    /// Of a kernel and all that it calls.
    fn highest(&mut self, kernel: &'a Function) -> Highest {
        let (mut all, mut waiting, mut seen) = ([None; 3], vec![kernel], FxHashSet::default());
        while let Some(function) = waiting.pop() {
            let spot = (function.section, function.address);
            if seen.insert(spot) {
                let (own, callees) =
                    self.known.entry(spot).or_insert_with(|| (own_highest(function), callees(self.object, function)));
                own.iter().flatten().for_each(|&found| raise(&mut all, found));
                waiting.extend(callees.iter().filter(|callee| !callee.is_entry()));
            }
        }
        all
    }
}

fn raise(highest: &mut Highest, found: Use) {
    let place = &mut highest[found.operand.registers().file as usize];
    if place.is_none_or(|known| known.operand.end() < found.operand.end()) {
        *place = Some(found);
    }
}

fn own_highest(function: &Function) -> Highest {
    let graph = Graph::of(function);
    let placed = |(index, operand)| Use { operand, spot: (function.section, graph.address(index)) };
    graph.highest_uses(0..graph.instructions().len(), |_| true).map(|found| found.map(placed))
}

fn callees<'a>(object: &'a CodeObject, function: &Function) -> Vec<&'a Function> {
    let made = Stream::of(function).references.into_iter().map(|reference| reference.target);
    let direct = function.instructions().filter_map(|(address, instruction)| instruction.branch_target(address));
    let outside = made.chain(direct).filter(|address| !(function.address..function.end()).contains(address));
    // A call through the global offset table goes where the loader points its slot.
    let through_slot = |address: u64| {
        let slot = object.relocations_in(0, address..address.saturating_add(1)).first();
        let start =
            |slot: &wavelens_object::code_object::Relocation| slot.symbol.as_ref().map_or(0, |symbol| symbol.address);
        slot.map_or(address, |slot| start(slot).wrapping_add_signed(slot.addend.unwrap_or(0)))
    };
    let linked =
        outside.map(through_slot).map(|address| (object.section_at(address).unwrap_or(function.section), address));
    let pending = object.relocations_in(function.section, function.address..function.end()).iter();
    let pending =
        pending.filter_map(|row| row.symbol.as_ref()).filter_map(|symbol| Some((symbol.section?, symbol.address)));
    linked.chain(pending).filter_map(|(section, address)| object.function_at(section, address)).collect()
}

/// How many registers of a file a kernel may name.
fn allocation(kernel: &Function, descriptor: &Descriptor, file: File) -> u32 {
    match file {
        File::Scalar if descriptor.sgprs().is_none() => u32::MAX,
        File::Scalar => Settings::of(descriptor, kernel.target).get(Field::NextFreeSgpr).unwrap_or(u32::MAX),
        File::Vector => descriptor.vgprs_and_agprs().0,
        File::Accumulator => descriptor.vgprs_and_agprs().1,
    }
}

/// A kernel that came with too few registers is left alone, unless the edit makes that worse.
pub fn excesses(original: &CodeObject, new: &CodeObject) -> Vec<Excess> {
    let by_name: FxHashMap<_, _> = original.functions().iter().map(|function| (&function.name, function)).collect();
    let is_as_it_was = |function: &Function| {
        let registers =
            |function: &Function| function.descriptor().map(|own| FILES.map(|file| allocation(function, &own, file)));
        by_name
            .get(&function.name)
            .is_some_and(|old| old.code == function.code && registers(old) == registers(function))
    };
    let has_new_callee = new.functions().iter().any(|function| !function.is_entry() && !is_as_it_was(function));
    let [mut before, mut after] = [original, new].map(|object| Survey { object, known: FxHashMap::default() });
    let mut excesses = Vec::new();
    for kernel in new.kernels().filter(|kernel| has_new_callee || !is_as_it_was(kernel)) {
        let Some(descriptor) = kernel.descriptor() else { continue };
        for (index, highest) in after.highest(kernel).into_iter().enumerate() {
            let allocated = allocation(kernel, &descriptor, FILES[index]);
            let Some(highest) = highest.filter(|highest| highest.operand.end() > allocated) else { continue };
            let came_so = by_name.get(&kernel.name).is_some_and(|old| {
                let had_no_more = old.descriptor().is_some_and(|own| allocation(old, &own, FILES[index]) <= allocated);
                had_no_more
                    && before.highest(old)[index].is_some_and(|used| used.operand.end() >= highest.operand.end())
            });
            excesses.extend((!came_so).then(|| Excess { kernel: kernel.clone(), descriptor, highest }));
        }
    }
    excesses
}

impl Excess {
    /// The error, at the instruction's place in an assembly that has recorded its instructions.
    pub fn diagnostic(&self, object: &CodeObject, assembly: &Assembly) -> Diagnostic {
        let Excess { kernel, descriptor, highest } = self;
        let (file, end) = (highest.operand.registers().file, highest.operand.end());
        let kind = match file {
            File::Scalar => "SGPRs",
            File::Vector => "VGPRs",
            _ => "AGPRs",
        };
        let message = format!(
            "{} is past the {} {kind} that the descriptor of `{}` allocates",
            highest.operand.registers().name(kernel.target),
            allocation(kernel, descriptor, file),
            printable(&kernel.name)
        );
        let has_header =
            matches!(&kernel.kind, FunctionKind::Kernel { descriptor, .. } if descriptor.len() == KernelCode::SIZE);
        let help = match (file, descriptor.accum_offset()) {
            (File::Scalar, _) if has_header => "raise `granulated_wavefront_sgpr_count`".into(),
            _ if has_header => "raise `granulated_workitem_vgpr_count`".into(),
            (File::Scalar, _) => format!("raise `.amdhsa_next_free_sgpr` to {end}"),
            (File::Vector, Some(split)) => {
                let new_split = end.next_multiple_of(4).max(split);
                let total = new_split + descriptor.vgprs().saturating_sub(split);
                format!(
                    "raise `.amdhsa_accum_offset` to {new_split} and `.amdhsa_next_free_vgpr` to {total}: the AGPRs \
                     follow the VGPRs in one allocation"
                )
            }
            (_, Some(split)) => {
                format!(
                    "raise `.amdhsa_next_free_vgpr` to {}: the AGPRs follow {split} VGPRs in one allocation",
                    split + end
                )
            }
            _ => format!("raise `.amdhsa_next_free_vgpr` to {end}"),
        };
        let section = &object.sections()[highest.spot.0];
        let sections = assembly.object.as_ref().map_or(&[][..], |object| &object.sections);
        let instruction = assembly.instructions.iter().find(|instruction| {
            instruction.offset == highest.spot.1 - section.address
                && *sections[instruction.section].name == *section.name
        });
        let place = instruction.map(|instruction| Place::Text(instruction.text.clone()));
        Diagnostic { place, ..Diagnostic::error("register-allocation", message).with_help(help) }
    }
}
