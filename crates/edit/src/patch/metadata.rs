//! Merges the metadata of some kernels into that of their code object.

use object::elf;
use rustc_hash::{FxHashMap, FxHashSet};
use wavelens_assembler::Object;
use wavelens_assembler::object::{Home, Symbol};
use wavelens_object::code_object::Note;
use wavelens_object::metadata::Value;

use crate::source::notes::{self, descriptor_name, kernels_of};

/// Folds the last notes of `object` into those that start at `changed`; `None` if they do not pair up.
pub fn merge(object: &mut Object, changed: &[u64], own_count: usize) -> Option<()> {
    let is_defined = |symbol: &&Symbol| symbol.home != Home::Undefined;
    let defined: FxHashSet<&[u8]> = object.symbols.iter().filter(is_defined).map(|symbol| &*symbol.name).collect();
    let section =
        object.sections.iter_mut().find(|section| section.kind == elf::SHT_NOTE && *section.name == *b".note")?;
    let (mut all, mut at) = (Vec::new(), 0);
    while at < section.data.len() {
        let (note, size) = notes::read(&section.data[at..])?;
        all.push((at as u64, note));
        at += size;
    }
    let (own, users) = all.split_at_checked(own_count).filter(|(_, users)| users.len() == changed.len())?;
    let mut merged = Vec::new();
    for (start, note) in own {
        let mut data = note.data.to_vec();
        for (_, (_, user)) in changed.iter().zip(users).filter(|(place, _)| *place == start) {
            data = merge_one(&data, user.data, &defined)?;
        }
        merged.extend(Note { data: &data, ..*note }.to_bytes());
    }
    section.data = merged;
    Some(())
}

/// The user's metadata, with the original's entries for the other kernels that are still there.
fn merge_one(original: &[u8], user: &[u8], defined: &FxHashSet<&[u8]>) -> Option<Vec<u8>> {
    let (mut original, mut user) = (Value::read(original).ok()?, Value::read(user).ok()?);
    if let (Some(old), Some(new)) = (kernels_of(&mut original), kernels_of(&mut user)) {
        let name = |kernel: &Value| descriptor_name(kernel).unwrap_or_default().to_vec();
        let places: FxHashMap<_, _> = old.iter().map(name).zip(0..).collect();
        for kernel in new.drain(..) {
            match places.get(&name(&kernel)) {
                Some(&place) => old[place] = kernel,
                None => old.push(kernel),
            }
        }
        old.retain(|kernel| descriptor_name(kernel).is_none_or(|name| defined.contains(name)));
        std::mem::swap(old, new);
    }
    let mut bytes = Vec::new();
    user.write(&mut bytes);
    Some(bytes)
}
