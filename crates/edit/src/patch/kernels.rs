//! Keeps each kernel's descriptor, metadata and code in step.

use rustc_hash::{FxHashMap, FxHashSet};
use wavelens_analysis::flow::Graph;
use wavelens_analysis::{Highest, RegisterUse};
use wavelens_assembler::Object;
use wavelens_assembler::object::Home;
use wavelens_base::names::printable;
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

pub fn registers(object: &CodeObject, kernel: &Function) -> Highest {
    RegisterUse::of(object, kernel, &Graph::of(kernel)).possible
}

pub fn edited<'a>(original: &CodeObject, new: &'a CodeObject) -> Vec<Edited<'a>> {
    let by_name: FxHashMap<_, _> = original.functions().iter().map(|function| (&function.name, function)).collect();
    let is_as_it_was = |function: &Function| {
        by_name.get(&function.name).is_some_and(|old| old.code == function.code && old.kind == function.kind)
    };
    let pointers = |it: &CodeObject| {
        let rows = it.sections().iter().filter(|table| table.is_loaded()).flat_map(|table| it.relocations_of(table));
        Vec::from_iter(rows.map(|row| (row.address, row.addend, row.symbol.map(|symbol| symbol.name))))
    };
    let has_new_callee = new.functions().iter().any(|function| !function.is_entry() && !is_as_it_was(function))
        || pointers(original) != pointers(new);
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
            let symbol = descriptor_name(entry)?;
            let (&name, &kernel) = new_kernels.get_key_value(symbol.strip_suffix(b".kd")?)?;
            let mut descriptor = kernel.descriptor()?;
            let Some((old, &old_entry)) = old_kernels.get(name).and_then(|it| it.descriptor()).zip(entries.get(symbol))
            else {
                // The counts of a kernel with a new name can only rise.
                let Edited { target, registers, .. } = edited.get(name)?;
                let none = (&descriptor, Default::default());
                agreement::follow_registers(entry, *target, none, (&descriptor, registers.counts()));
                return Some(());
            };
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
    let inherited = FxHashSet::from_iter(flaws_of_entries(original));
    let is_new = |flaw: &String| !inherited.contains(flaw) && original.notes().any(|note| note.is_metadata());
    let flaws = flaws_of_entries(new).into_iter().filter(is_new);
    found.iter().map(refusal).chain(flaws.map(|flaw| Diagnostic::error("metadata-mismatch", flaw))).collect()
}

/// What keeps HIP from launching a kernel rightly, although its entry in the metadata agrees with its descriptor.
fn flaws_of_entries(object: &CodeObject) -> Vec<String> {
    let notes = object.notes().filter(|note| note.is_metadata() && matches!(object.abi(), Abi::Hsa(_)));
    let trees = Vec::from_iter(notes.filter_map(|note| Value::read(note.data).ok()));
    let mut entries = FxHashMap::<_, Vec<_>>::default();
    for entry in trees.iter().filter_map(|tree| tree.get(KERNELS)).flat_map(Value::items) {
        entries.entry(descriptor_name(entry).and_then(|name| name.strip_suffix(b".kd"))).or_default().push(entry);
    }
    let number = |map: &Value, key| map.get(key).and_then(Value::as_u64).unwrap_or(0);
    let has_header = |kernel: &Function| matches!(&kernel.kind, FunctionKind::Kernel { descriptor, .. } if descriptor.len() != Descriptor::SIZE);
    let flaw = |kernel: &Function| {
        let name = printable(&kernel.name);
        match entries.get(&Some(&kernel.name[..])).map_or(&[][..], Vec::as_slice) {
            [] => Some(format!("`{name}` has no entry in the metadata, so HIP cannot launch it")),
            [entry] => {
                let arguments = entry.get(".args").map_or(&[][..], Value::items).iter();
                let end = arguments.map(|it| number(it, ".offset").saturating_add(number(it, ".size"))).max()?;
                let size = number(entry, ".kernarg_segment_size");
                (end > size).then(|| format!("the arguments of `{name}` take {end} bytes, but their size is {size}"))
            }
            _ => Some(format!("`{name}` has more than one entry in the metadata")),
        }
    };
    object.kernels().filter(|kernel| !has_header(kernel)).filter_map(flaw).collect()
}
