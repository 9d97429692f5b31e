//! Gives a code object that is linked anew the original's debug information.
//!
//! Code that was not edited keeps its address, so all that the DWARF says of it stays true and is carried over as it
//! is. Code that has moved is described by one more unit, which the assembler makes from the source's `.loc` lines.

use object::elf;
use rustc_hash::FxHashMap;
use wavelens_assembler::Object;
use wavelens_assembler::object::{Home, Relocation, Section, Symbol};
use wavelens_base::names::printable;
use wavelens_base::{Error, Result};
use wavelens_isa::{Diagnostic, Severity};
use wavelens_object::CodeObject;
use wavelens_object::code_object::SymbolKind;

use super::layout::counterparts;
use super::moves::{Move, Moves};
use super::original::Original;
use crate::links::start_of;
use crate::source::is_debug;

/// Puts the original's DWARF before the object's own.
pub fn carry_over(original: &Original, object: &mut Object, moves: &Moves) -> Result<()> {
    let old = &original.described;
    let mut homes = FxHashMap::default();
    for (index, section) in old.sections().iter().enumerate().filter(|(_, section)| is_debug(section)) {
        let is_own =
            |&at: &usize| *object.sections[at].name == *section.name && !homes.values().any(|home| *home == at);
        let home = (0..object.sections.len()).find(is_own).unwrap_or(object.sections.len());
        if home == object.sections.len() {
            object.sections.push(Section { name: section.name[..].into(), ..Section::default() });
        }
        let own = &mut object.sections[home];
        (own.kind, own.entry_size, own.alignment) = (section.kind, section.entry_size, section.alignment.max(1));
        own.flags = section.flags as u32 & !elf::SHF_GROUP;
        let mut data = section.data.to_vec();
        if !own.data.is_empty() {
            (data, own.flags) = (old.unpacked_section(index)?.into_owned(), own.flags & !elf::SHF_COMPRESSED);
        }
        let size = data.len() as u64;
        data.append(&mut own.data);
        own.data = data;
        own.relocations.iter_mut().for_each(|relocation| relocation.offset += size);
        object.symbols.iter_mut().filter(|it| it.home == Home::Section(home)).for_each(|symbol| symbol.value += size);
        homes.insert(index, home);
    }
    if !old.is_linked() {
        carry_relocations(old, object, &homes)?;
    }
    let counterparts = counterparts(original.object(), object);
    // The steps of an unwinder count bytes, so they are wrong for code that has been rearranged.
    for &((section, field), function) in &original.outline.references.unwinding_steps {
        if let Some(table) = counterparts[section].filter(|_| moves.at(function).is_some()) {
            let offset = (field - original.object().sections()[section].address) as usize;
            object.sections[table].data.iter_mut().skip(offset).take(4).for_each(|byte| *byte = 0);
        }
    }
    Ok(())
}

/// `homes` has the index in `object` of each of the old object's sections of DWARF.
fn carry_relocations(old: &CodeObject, object: &mut Object, homes: &FxHashMap<usize, usize>) -> Result<()> {
    let named = object.symbols.iter().enumerate().filter(|(_, symbol)| symbol.binding != elf::STB_LOCAL);
    let by_name: FxHashMap<_, _> = named.map(|(index, symbol)| (symbol.name.to_vec(), index)).collect();
    let (mut labels, counterparts) = (FxHashMap::default(), counterparts(old, object));
    for (&index, &home) in homes {
        for row in old.relocations(index) {
            let lost = || Error::unsupported("its DWARF refers to something that the source no longer has");
            let (kind, mut addend) = (row.known_kind().ok_or_else(lost)?, old.addend(index, &row));
            let symbol = match &row.symbol {
                None => None,
                // A function's name follows it, but what the DWARF says is about its old place.
                Some(symbol) if !symbol.is_local && symbol.kind != SymbolKind::Function => {
                    Some(*by_name.get(&symbol.name[..]).ok_or_else(lost)?)
                }
                Some(symbol) => {
                    let section = symbol.section.ok_or_else(lost)?;
                    // A label with no addend becomes its section's symbol, which a linker needs where it merges strings.
                    let value = symbol.address.wrapping_add_signed(std::mem::take(&mut addend));
                    let home = homes.get(&section).copied().or(counterparts[section]);
                    let home = Home::Section(home.ok_or_else(lost)?);
                    Some(*labels.entry((section, value)).or_insert_with(|| {
                        object.symbols.push(Symbol { home, value, is_temporary: true, ..Symbol::default() });
                        object.symbols.len() - 1
                    }))
                }
            };
            object.sections[home].relocations.push(Relocation {
                offset: row.address,
                kind,
                symbol,
                addend,
                span: 0..0,
            });
        }
    }
    Ok(())
}

/// Says what is lost of the functions that were edited. It is an error if their DWARF would be wrong.
pub fn loss(original: &Original, moves: &Moves) -> Option<Diagnostic> {
    let unwound = &original.outline.references.unwinding_steps;
    let was_described = |moved: &&Move| {
        let start = start_of(&moved.function);
        original.is_described(start) || unwound.iter().any(|&(_, function)| function == start)
    };
    let origin = printable(original.object().origin().to_string().as_bytes()).into_owned();
    let is_stale = |it: &&Move| !it.is_gone && it.distance == 0 && original.is_described(start_of(&it.function));
    if let Some(stale) = moves.all().find(is_stale) {
        let name = printable(&stale.function.name);
        let message =
            format!("{origin}: `{name}` cannot move, and its debug information would describe other instructions");
        return Some(Diagnostic::error("debug-info", message).with_help("strip the debug information first"));
    }
    let mut edited = moves.all().filter(was_described);
    let first = edited.next()?;
    let names = match edited.count() {
        0 => format!("`{}`", printable(&first.function.name)),
        more => format!("`{}` and {more} more", printable(&first.function.name)),
    };
    let loss = match first.is_gone {
        true => format!("the debug information of {names} describes code that is gone"),
        false => format!("the debug information of {names} is lost, but for the source lines"),
    };
    let message = format!("{origin}: {loss}; that of all other code is whole");
    Some(Diagnostic::new(Severity::Warning, "debug-info", message))
}
