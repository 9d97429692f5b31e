//! Keeps each kernel's descriptor, metadata and code in step.

use rustc_hash::{FxHashMap, FxHashSet};
use wavelens_analysis::flow::Graph;
use wavelens_analysis::{Highest, RegisterUse};
use wavelens_assembler::Object;
use wavelens_assembler::object::Home;
use wavelens_isa::{Diagnostic, Target};
use wavelens_object::agreement::{self, Disagreement};
use wavelens_object::code_object::{Abi, FunctionKind, Note};
use wavelens_object::descriptor::{Descriptor, KernelCode};
use wavelens_object::metadata::Value;
use wavelens_object::{CodeObject, Function};

use super::metadata;
use crate::source::notes::{KERNELS, descriptor_name, kernels_of};

/// A kernel whose registers the edit may have changed, with all that it may call.
pub struct Edited<'a> {
    pub kernel: &'a Function,
    /// The kernel's target, as its descriptor counts registers.
    pub target: Target,
    pub descriptor: Descriptor,
    pub registers: Highest,
    /// `None` if the edit has added it.
    pub before: Option<(Descriptor, Highest)>,
}

fn registers(object: &CodeObject, kernel: &Function) -> Highest {
    RegisterUse::of(object, kernel, &Graph::of(kernel)).possible
}

pub fn edited<'a>(original: &CodeObject, new: &'a CodeObject) -> Vec<Edited<'a>> {
    let by_name: FxHashMap<_, _> = original.functions().iter().map(|function| (&function.name, function)).collect();
    let is_as_it_was = |function: &Function| {
        by_name.get(&function.name).is_some_and(|old| old.code == function.code && old.kind == function.kind)
    };
    let has_new_callee = new.functions().iter().any(|function| !function.is_entry() && !is_as_it_was(function));
    let edited = |kernel: &'a Function| {
        let before = by_name.get(&kernel.name).and_then(|old| Some((old.descriptor()?, registers(original, old))));
        let target = new.allocation_target(kernel);
        Some(Edited { kernel, target, descriptor: kernel.descriptor()?, registers: registers(new, kernel), before })
    };
    new.kernels().filter(|kernel| has_new_callee || !is_as_it_was(kernel)).filter_map(edited).collect()
}

/// Makes the side of each kernel that was not edited follow the other, and the counts of registers follow the code.
/// `new` is `object` as a file. Gives whether that has changed `object`.
pub fn bring_in_step(original: &CodeObject, new: &CodeObject, edited: &[Edited], object: &mut Object) -> bool {
    let mut descriptors: Vec<(&[u8], Vec<u8>)> = edited.iter().filter_map(follow_in_header).collect();
    let notes =
        |object: &CodeObject| Vec::from_iter(object.notes().filter(Note::is_metadata).map(|note| note.data.to_vec()));
    let old_notes = notes(original);
    let mut has_changed = false;
    if matches!(new.abi(), Abi::Hsa(_)) && (!edited.is_empty() || old_notes != notes(new)) {
        let trees = Vec::from_iter(old_notes.iter().filter_map(|note| Value::read(note).ok()));
        let entries = trees.iter().filter_map(|tree| tree.get(KERNELS)).flat_map(Value::items);
        let entries: FxHashMap<_, _> = entries.filter_map(|entry| Some((descriptor_name(entry)?, entry))).collect();
        let [old_kernels, new_kernels] =
            [original, new].map(|it| FxHashMap::from_iter(it.kernels().map(|it| (&it.name[..], it))));
        let edited: FxHashMap<_, _> = edited.iter().map(|edited| (&edited.kernel.name[..], edited)).collect();
        let mut follow = |entry: &mut Value| {
            let (&symbol, &old_entry) = entries.get_key_value(descriptor_name(entry)?)?;
            let name = symbol.strip_suffix(b".kd")?;
            let (old, kernel) = (old_kernels.get(name)?.descriptor()?, *new_kernels.get(name)?);
            let mut descriptor = kernel.descriptor()?;
            // What conflicts is still a disagreement afterwards, and is refused as that.
            _ = agreement::reconcile((&old, old_entry), (&mut descriptor, entry));
            if let Some(Edited { target, registers, before: Some((_, before)), .. }) = edited.get(name) {
                agreement::follow_registers(entry, *target, (&old, before.counts()), (&descriptor, registers.counts()));
            }
            descriptors.extend(
                (Some(descriptor) != kernel.descriptor()).then(|| (&kernel.name[..], descriptor.to_bytes().into())),
            );
            Some(())
        };
        has_changed =
            metadata::change(object, |tree| kernels_of(tree).into_iter().flatten().for_each(|it| _ = follow(it)));
    }
    descriptors.iter().for_each(|(kernel, bytes)| store(object, kernel, bytes));
    has_changed || !descriptors.is_empty()
}

/// The new header of a kernel of code object version 2, if its counts change.
fn follow_in_header<'a>(edited: &Edited<'a>) -> Option<(&'a [u8], Vec<u8>)> {
    let FunctionKind::Kernel { descriptor: bytes, .. } = &edited.kernel.kind else { return None };
    let (target, (_, before)) = (edited.target, edited.before?);
    let mut header = KernelCode::read(bytes, target.processor)?;
    agreement::follow_registers_in_header(&mut header, target, before.counts(), edited.registers.counts());
    (header.bytes()[..] != bytes[..]).then(|| (&edited.kernel.name[..], header.bytes().to_vec()))
}

/// Writes a kernel's descriptor or header. The offset of its code is left to the linker.
fn store(object: &mut Object, kernel: &[u8], bytes: &[u8]) {
    let name = [kernel, if bytes.len() == Descriptor::SIZE { b".kd" } else { b"" }].concat();
    for symbol in object.symbols.iter().filter(|symbol| *symbol.name == *name) {
        let Home::Section(section) = symbol.home else { continue };
        let places = object.sections[section].data.iter_mut().skip(symbol.value as usize).zip(bytes).enumerate();
        let entry = Descriptor::ENTRY_AT..Descriptor::ENTRY_AT + 8;
        places.filter(|(offset, _)| !entry.contains(offset)).for_each(|(_, (place, byte))| *place = *byte);
    }
}

/// The errors for what the edit has made the metadata and the descriptors disagree on.
pub fn disagreements(original: &CodeObject, new: &CodeObject) -> Vec<Diagnostic> {
    let mut found = agreement::disagreements(new);
    if !found.is_empty() {
        let inherited = FxHashSet::from_iter(agreement::disagreements(original));
        found.retain(|found| !inherited.contains(found));
    }
    let refusal = |found: &Disagreement| {
        let help = found.values.map_or_else(
            || "`.symbol` is the name after `.amdhsa_kernel`, with `.kd` added".into(),
            |values| values.fact.advice(new.target().processor),
        );
        Diagnostic::error("metadata-mismatch", found.to_string()).with_help(help)
    };
    found.iter().map(refusal).collect()
}
