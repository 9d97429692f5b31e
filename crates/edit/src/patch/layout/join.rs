//! Puts the fragments of an assembly together at their places.

use object::elf;
use rustc_hash::FxHashMap;
use wavelens_assembler::Object;
use wavelens_assembler::object::{Home, Section};
use wavelens_object::CodeObject;
use wavelens_object::code_object::{self, NOP, is_padding};

use super::Plan;
use crate::source::is_spelled_out;

/// For each of the original's sections, the one of an assembled object that stands for it. Those of one name keep their order.
pub fn counterparts(original: &CodeObject, object: &Object) -> Vec<Option<usize>> {
    let mut by_name = FxHashMap::<&[u8], Vec<usize>>::default();
    for (index, section) in object.sections.iter().enumerate().rev().filter(|(_, it)| it.fragment.is_none()) {
        by_name.entry(&section.name).or_default().push(index);
    }
    let next_for = |old: &code_object::Section| {
        let named = by_name.get_mut(&old.name[..])?;
        if is_spelled_out(old) { named.pop() } else { named.last().copied() }
    };
    original.sections().iter().map(next_for).collect()
}

/// Leaves an object with no fragments.
pub fn join(original: &CodeObject, object: &mut Object, plans: &[Plan]) {
    // For each section, the one that it ends up in, and where in that.
    let mut places: Vec<_> = (0..object.sections.len()).map(|index| (index, 0)).collect();
    for plan in plans {
        let old = &original.sections()[plan.original];
        object.sections[plan.section].is_fixed = object.sections[plan.section].address.is_some();
        if plan.parts.len() == 1 {
            continue;
        }
        let last = old.data.last_chunk::<4>().copied().filter(|word| is_padding(word));
        let filler = if old.is_code() { last.unwrap_or(NOP) } else { [0; 4] };
        let parts =
            Vec::from_iter(plan.parts.iter().map(|part| (part, std::mem::take(&mut object.sections[part.section]))));
        let template = Section { data: Vec::new(), unstored: 0, relocations: Vec::new(), ..parts[0].1.clone() };
        let blank = |size: u64| match template.kind {
            elf::SHT_NOBITS => Section { unstored: size, ..template.clone() },
            _ => Section { data: filler.into_iter().cycle().take(size as usize).collect(), ..template.clone() },
        };
        let staying = plan.parts.iter().filter(|part| !part.moves).map(|part| part.offset + part.size);
        let mut apart = None;
        if plan.is_added_apart {
            let name = [&template.name[..], b".patched"].concat().into();
            let address = Some(old.address.wrapping_add(plan.added.start));
            apart = Some((object.sections.len(), plan.added.start));
            places.push((object.sections.len(), 0));
            object.sections.push(Section { name, address, ..blank(plan.added.end - plan.added.start) });
        }
        object.sections[plan.section] =
            blank(if apart.is_some() { staying.fold(old.size, u64::max) } else { plan.added.end });

        for (part, fragment) in parts {
            let (index, start) = apart.filter(|_| part.moves).unwrap_or((plan.section, 0));
            let (section, offset) = (&mut object.sections[index], part.offset - start);
            if let Some(kept) = fragment.data.get(..part.size as usize).filter(|kept| !kept.is_empty()) {
                section.data[offset as usize..][..kept.len()].copy_from_slice(kept);
            }
            if section.address.is_none_or(|address| address % fragment.alignment == 0) {
                section.alignment = section.alignment.max(fragment.alignment);
            }
            section.relocations.extend(fragment.relocations.into_iter().map(|mut relocation| {
                relocation.offset += offset;
                relocation
            }));
            places[part.section] = (index, offset);
        }
    }

    let stays = |index: usize| places[index].0 == index;
    let numbers = Vec::from_iter(
        (0..places.len()).scan(0, |next, index| Some(std::mem::replace(next, *next + stays(index) as usize))),
    );
    for symbol in &mut object.symbols {
        if let Home::Section(section) = symbol.home {
            let (section, offset) = places[section];
            (symbol.home, symbol.value) = (Home::Section(numbers[section]), symbol.value.wrapping_add(offset));
        }
    }
    let mut indices = 0..;
    object.sections.retain(|_| indices.next().is_some_and(stays));
}
