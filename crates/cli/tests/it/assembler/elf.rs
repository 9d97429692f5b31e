//! An ELF file as lines that can be compared, without what a writer is free to choose.

use std::collections::BTreeSet;

use object::elf::*;
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{LittleEndian as Le, Object, ObjectSection, ObjectSymbol, RelocationTarget};

fn facts(bytes: &[u8]) -> BTreeSet<String> {
    let file = ElfFile64::<Le>::parse(bytes).unwrap();
    let header = file.elf_header();
    let is_linked = header.e_type(Le) == ET_DYN;
    let mut facts = BTreeSet::from([format!("{:?} flags {:#x}", header.e_ident, header.e_flags(Le))]);
    let section_name = |index| file.section_by_index(index).unwrap().name().unwrap();
    for section in file.sections() {
        let (name, raw) = (section.name().unwrap(), section.elf_section_header());
        let (kind, flags) = (raw.sh_type(Le), raw.sh_flags(Le) as u32);
        // A linker merges strings, and so moves what debug information points at.
        let is_free = if is_linked {
            flags & SHF_ALLOC == 0
        } else {
            matches!(kind, SHT_SYMTAB | SHT_STRTAB | SHT_RELA | SHT_REL)
        };
        if is_free || name == ".llvm_addrsig" {
            continue;
        }
        let (address, size, alignment) = (section.address(), section.size(), section.align());
        facts.insert(format!(
            "{name}: kind {kind}, flags {flags:#x}, {size} bytes at {address:#x}, aligned to {alignment}"
        ));
        let words = section
            .data()
            .unwrap()
            .chunks(16)
            .enumerate()
            .filter(|_| !matches!(kind, SHT_GROUP | SHT_STRTAB | SHT_DYNSYM));
        facts.extend(words.map(|(row, bytes)| format!("{name}+{:#06x}: {bytes:02x?}", 16 * row)));
        for (offset, relocation) in section.relocations() {
            let target = match relocation.target() {
                RelocationTarget::Symbol(index) => {
                    let symbol = file.symbol_by_index(index).unwrap();
                    let name = Some(symbol.name().unwrap()).filter(|name| !name.is_empty());
                    name.unwrap_or_else(|| section_name(symbol.section_index().unwrap()))
                }
                _ => "nothing",
            };
            facts.insert(format!("{name}+{offset:#06x}: {:?} {target}{:+}", relocation.flags(), relocation.addend()));
        }
    }
    let exported = file.dynamic_symbols().map(|symbol| (symbol.index().0, symbol));
    for (number, symbol) in file.symbols().map(|symbol| (0, symbol)).chain(exported) {
        let (name, raw) = (symbol.name().unwrap(), symbol.elf_symbol());
        if !matches!(raw.st_type(), STT_SECTION | STT_FILE) && name != "_DYNAMIC" {
            let home =
                symbol.section_index().map_or(format!("{:#x}", raw.st_shndx(Le)), |index| section_name(index).into());
            let (value, size) = (raw.st_value(Le), symbol.size());
            facts.insert(format!(
                "symbol {number} {name}: {home}+{value:#x}, size {size}, {:#x} {}",
                raw.st_info, raw.st_other
            ));
        }
    }
    for segment in file.elf_program_headers() {
        let numbers = [segment.p_offset(Le), segment.p_vaddr(Le), segment.p_filesz(Le), segment.p_memsz(Le)];
        facts.insert(format!("segment {:#x}, rights {}: {numbers:x?}", segment.p_type(Le), segment.p_flags(Le)));
    }
    facts
}

/// Asserts the same header, sections, relocations, symbols and segments.
#[track_caller]
pub fn assert_same(ours: &[u8], llvms: &[u8], what: &str) {
    let (ours, llvms) = (facts(ours), facts(llvms));
    let only = |here: &BTreeSet<String>, there| here.difference(there).take(16).cloned().collect::<Vec<_>>().join("\n");
    assert!(ours == llvms, "{what}\nonly ours:\n{}\nonly LLVM's:\n{}", only(&ours, &llvms), only(&llvms, &ours));
}
