//! Compares code objects by what they mean, whichever linker laid them out.

use object::elf;
use wavelens_object::CodeObject;
use wavelens_object::code_object::{Section, Symbol};

use crate::source::{is_listed, is_spelled_out};

/// The sections that source has, in an order that does not depend on the file's.
fn sections(object: &CodeObject) -> Vec<&Section> {
    let mut sections: Vec<_> =
        object.sections().iter().filter(|section| is_spelled_out(section) && section.size != 0).collect();
    sections.sort_by_key(|section| &section.name);
    sections
}

fn home<'a>(object: &'a CodeObject, symbol: &Symbol) -> &'a [u8] {
    symbol.section.map_or(&[], |section| &object.sections()[section].name)
}

fn sorted<T: Ord>(rows: impl Iterator<Item = T>) -> Vec<T> {
    let mut rows: Vec<_> = rows.collect();
    rows.sort_unstable();
    rows
}

/// The first thing that differs, apart from the bytes in sections.
pub fn difference(a: &CodeObject, b: &CodeObject) -> Option<&'static str> {
    let header = |object: &CodeObject| [7..9, 48..52].map(|field| object.bytes().slice(field));
    let places = |object| {
        let address = |section: &Section| if section.kind == elf::SHT_NOTE { 0 } else { section.address };
        let rights = u64::from(elf::SHF_ALLOC | elf::SHF_WRITE | elf::SHF_EXECINSTR);
        let row =
            |one: &Section| (one.name.clone(), one.kind, one.flags & rights, address(one), one.size, one.data.len());
        sections(object).into_iter().map(row).collect::<Vec<_>>()
    };
    let symbols =
        |object: &CodeObject| {
            let listed = object.symbols().iter().filter(|symbol| is_listed(object, symbol));
            sorted(listed.map(|one| {
                (one.address, one.size, one.info, one.visibility, one.name.clone(), home(object, one).to_vec())
            }))
        };
    match () {
        _ if header(a) != header(b) => Some("ELF header"),
        _ if places(a) != places(b) => Some("sections"),
        _ if symbols(a) != symbols(b) => Some("symbols"),
        _ if relocations(a) != relocations(b) => Some("relocations"),
        _ => None,
    }
}

fn relocations(object: &CodeObject) -> Vec<impl Ord + use<>> {
    let mut rows = Vec::new();
    for table in object.sections() {
        let patched = object.sections().get(table.info as usize).filter(|section| is_spelled_out(section));
        let is_pending = if object.is_linked() { table.is_loaded() } else { patched.is_some() };
        rows.extend(object.relocations_of(table).filter(|_| is_pending).map(|row| {
            // A local symbol is as good as its section and an offset.
            let (name, start) = match &row.symbol {
                Some(symbol) if symbol.is_local => (home(object, symbol).to_vec(), symbol.address),
                symbol => (symbol.as_ref().map_or(Vec::new(), |symbol| symbol.name.to_vec()), 0),
            };
            let section = patched.filter(|_| !object.is_linked()).map(|section| section.name.clone());
            (row.address, section, row.kind, name, row.addend.map(|addend| start.wrapping_add_signed(addend)))
        }));
    }
    sorted(rows.into_iter())
}

/// The file `original` with the bytes of the sections of `new`, from which it has no [`difference`].
pub fn overlay(original: &CodeObject, new: &CodeObject) -> Vec<u8> {
    let mut bytes = original.bytes().to_vec();
    for (old, new) in sections(original).into_iter().zip(sections(new)).filter(|(old, _)| !old.data.is_empty()) {
        bytes[old.offset as usize..][..new.data.len()].copy_from_slice(&new.data);
    }
    bytes
}
