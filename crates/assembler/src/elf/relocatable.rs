//! An ELF object for a linker.

use object::elf;
use rustc_hash::FxHashMap;
use wavelens_object::code_object::Abi;

use super::Written;
use super::file::{self, Part, SymbolTable, add_relocation};
use crate::Object;
use crate::object::{Group, Home, Relocation, RelocationKind, Section, Symbol};

/// Writes an object that a linker such as `ld.lld` takes.
pub fn relocatable(object: &Object) -> Written {
    file::has_room(object.sections.iter().map(|section| section.data.len() as u64).sum(), 1)?;
    // Each group comes before its first member, and each section's relocations after it.
    let (mut groups, mut numbers, mut count) = (FxHashMap::<Group, Vec<u32>>::default(), Vec::new(), 0);
    for section in &object.sections {
        count += u32::from(section.group.is_some_and(|group| !groups.contains_key(&group)));
        numbers.push(count + 1);
        let members = count + 1..=count + 1 + u32::from(!section.relocations.is_empty());
        count = *members.end();
        section.group.into_iter().for_each(|group| groups.entry(group).or_default().extend(members.clone()));
    }
    let symbols = Symbols::new(object, &numbers);
    let (mut parts, link) = (Vec::new(), count + 1);
    for (section, &number) in object.sections.iter().zip(&numbers) {
        if let Some((group, members)) = section.group.and_then(|group| groups.remove_entry(&group)) {
            let words = [u32::from(group.is_comdat)].into_iter().chain(members).flat_map(u32::to_le_bytes).collect();
            parts.push(Part {
                link,
                info: symbols.of_symbol[group.signature],
                ..Part::table(".group", elf::SHT_GROUP, 0, words)
            });
        }
        let follows = section.follows.map(|symbol| object.symbols[symbol].home);
        let follows = if let Some(Home::Section(index)) = follows { numbers[index] } else { 0 };
        let mut part = Part { link: follows, ..Part::of(section) };
        let table = (!section.relocations.is_empty()).then(|| relocations(object, section, &symbols, &mut part));
        parts.push(part);
        parts.extend(table.map(|table| Part { link, info: number, ..table }));
    }
    symbols.table.append_to(&mut parts);
    file::write(object, elf::ET_REL, parts, &[])
}

/// A section's table of relocations. The graphics drivers expect each addend in `part`, at its relocation's place.
fn relocations<'a>(object: &Object, section: &Section, symbols: &Symbols, part: &mut Part) -> Part<'a> {
    let (mut table, lists_addends) = (Vec::new(), matches!(object.abi, Abi::Hsa(_)));
    for relocation in &section.relocations {
        let Relocation { offset, kind, symbol, addend, .. } = *relocation;
        let (symbol, addend) = match section_of(object, relocation) {
            Some((index, offset)) => (symbols.of_section[index], addend.wrapping_add_unsigned(offset)),
            None => (symbol.map_or(0, |symbol| symbols.of_symbol[symbol]), addend),
        };
        add_relocation(&mut table, offset, kind, symbol, addend);
        if !lists_addends {
            table.truncate(table.len() - size_of_val(&addend));
            part.store(offset, kind, if kind == RelocationKind::Rel16 { addend / 4 - 1 } else { addend });
        }
    }
    let (prefix, kind) = if lists_addends { (".rela", elf::SHT_RELA) } else { (".rel", elf::SHT_REL) };
    let flags = if section.group.is_some() { elf::SHF_GROUP } else { elf::SHF_INFO_LINK };
    Part::table([prefix.as_bytes(), &section.name].concat(), kind, flags, table)
}

/// The section and offset that stand in for a relocation's symbol, where the linker needs no more than that.
fn section_of(object: &Object, relocation: &Relocation) -> Option<(usize, u64)> {
    let symbol = &object.symbols[relocation.symbol?];
    let Home::Section(index) = symbol.home else { return None };
    // In a section that is merged, an offset would pick another entry than the symbol's.
    let leaves_its_entry = object.sections[index].flags & elf::SHF_MERGE != 0 && relocation.addend != 0;
    (symbol.binding == elf::STB_LOCAL && !relocation.kind.uses_got() && !leaves_its_entry)
        .then_some((index, symbol.value))
}

/// The symbol table, and the index in it of each section and symbol that it lists.
struct Symbols {
    table: SymbolTable,
    of_section: Vec<u32>,
    of_symbol: Vec<u32>,
}

impl Symbols {
    fn new(object: &Object, numbers: &[u32]) -> Symbols {
        let (mut table, mut of_section) = (SymbolTable::new(), vec![0; numbers.len()]);
        let mut listed: Vec<Option<Symbol>> =
            object.symbols.iter().map(|symbol| (!symbol.is_temporary).then(|| symbol.clone())).collect();
        for (section, &number) in object.sections.iter().zip(numbers) {
            for relocation in &section.relocations {
                match (section_of(object, relocation), relocation.symbol) {
                    (Some((index, _)), _) if of_section[index] == 0 => {
                        let home = Home::Section(numbers[index] as usize);
                        of_section[index] = table.add(&Symbol { home, kind: elf::STT_SECTION, ..Symbol::default() });
                    }
                    (None, Some(symbol)) => listed[symbol] = Some(object.symbols[symbol].clone()),
                    _ => {}
                }
            }
            // A name that only a group has is a local symbol of that group.
            if let Some(Group { signature, .. }) = section.group.filter(|group| listed[group.signature].is_none()) {
                let (home, binding) = (Home::Section(number as usize - 1), elf::STB_LOCAL);
                listed[signature] = Some(Symbol { home, binding, ..object.symbols[signature].clone() });
            }
        }
        let mut of_symbol = vec![0; listed.len()];
        for locals in [true, false] {
            for (index, symbol) in listed.iter_mut().enumerate() {
                let Some(mut symbol) = symbol.take_if(|symbol| (symbol.binding == elf::STB_LOCAL) == locals) else {
                    continue;
                };
                if let Home::Section(section) = object.symbols[index].home {
                    symbol.home = Home::Section(numbers[section] as usize);
                }
                of_symbol[index] = table.add(&symbol);
            }
        }
        Symbols { table, of_section, of_symbol }
    }
}
