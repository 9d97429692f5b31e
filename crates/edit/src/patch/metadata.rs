//! Changes the metadata of an assembled object.

use object::elf;
use rustc_hash::{FxHashMap, FxHashSet};
use wavelens_assembler::Object;
use wavelens_assembler::object::{Home, Section, Symbol};
use wavelens_object::CodeObject;
use wavelens_object::code_object::Note;
use wavelens_object::metadata::Value;

use crate::source::notes::{self, descriptor_name, kernels_of};

fn is_notes(section: &Section) -> bool {
    section.kind == elf::SHT_NOTE && *section.name == *b".note"
}

/// Each with its offset; `None` if the section holds anything else.
fn notes_in(section: &Section) -> Option<Vec<(u64, Note<'_>)>> {
    let (mut all, mut at) = (Vec::new(), 0);
    while at < section.data.len() {
        let (note, size) = notes::read(&section.data[at..])?;
        all.push((at as u64, note));
        at += size;
    }
    Some(all)
}

/// Lets `change` alter each tree of metadata, and gives whether it did.
pub fn change(object: &mut Object, mut change: impl FnMut(&mut Value)) -> bool {
    let Some(section) = object.sections.iter_mut().find(|section| is_notes(section)) else { return false };
    let Some(notes) = notes_in(section) else { return false };
    let mut changed = Vec::new();
    for (_, note) in notes {
        let mut data = Vec::new();
        if let Some(mut tree) = note.is_metadata().then(|| Value::read(note.data).ok()).flatten() {
            change(&mut tree);
            tree.write(&mut data);
        }
        changed.extend(Note { data: if data.is_empty() { note.data } else { &data }, ..note }.to_bytes());
    }
    std::mem::replace(&mut section.data, changed) != section.data
}

/// Folds the last notes of `object` into those that start at `changed`; `None` if they do not pair up.
pub fn merge(original: &CodeObject, object: &mut Object, changed: &[u64]) -> Option<()> {
    let is_defined = |symbol: &&Symbol| symbol.home != Home::Undefined;
    let defined: FxHashSet<&[u8]> = object.symbols.iter().filter(is_defined).map(|symbol| &*symbol.name).collect();
    let names = original.symbols().iter().map(|symbol| &symbol.name[..]);
    let removed: FxHashSet<&[u8]> = names.filter(|name| !defined.contains(name)).collect();
    let own_count = original.sections().iter().filter(|it| it.name == ".note").flat_map(notes::ranges).count();
    let section = object.sections.iter_mut().find(|section| is_notes(section))?;
    let all = notes_in(section)?;
    let (own, users) = all.split_at_checked(own_count).filter(|(_, users)| users.len() == changed.len())?;
    let mut merged = Vec::new();
    for (start, note) in own {
        let mut data = note.data.to_vec();
        for (_, (_, user)) in changed.iter().zip(users).filter(|(place, _)| *place == start) {
            data = merge_one(&data, user.data, &removed)?;
        }
        merged.extend(Note { data: &data, ..*note }.to_bytes());
    }
    section.data = merged;
    Some(())
}

/// The user's metadata, with the original's entries for the other kernels that are still there.
fn merge_one(original: &[u8], user: &[u8], removed: &FxHashSet<&[u8]>) -> Option<Vec<u8>> {
    let (mut original, mut user) = (Value::read(original).ok()?, Value::read(user).ok()?);
    if let (Some(old), Some(new)) = (kernels_of(&mut original), kernels_of(&mut user)) {
        let name = |kernel: &Value| descriptor_name(kernel).unwrap_or_default().to_vec();
        old.retain(|kernel| descriptor_name(kernel).is_none_or(|name| !removed.contains(name)));
        let places: FxHashMap<_, _> = old.iter().map(name).zip(0..).collect();
        for kernel in new.drain(..) {
            match places.get(&name(&kernel)) {
                Some(&place) => old[place] = kernel,
                None => old.push(kernel),
            }
        }
        std::mem::swap(old, new);
    }
    let mut bytes = Vec::new();
    user.write(&mut bytes);
    Some(bytes)
}
