//! Makes up the sections of a code object that has lost its section table, from what its loader would go by.

use bytes::Bytes;
use object::LittleEndian as Le;
use object::elf::{self, Dyn64, ProgramHeader64, Sym64};
use object::read::elf::{Dyn, ProgramHeader};

use super::Section;
use super::elf::records;

/// One section for each segment, and the dynamic symbols if they are still there. `read` gives bytes of the file.
pub(super) fn sections(segments: &[ProgramHeader64<Le>], read: impl Fn(u64, u64) -> Bytes) -> Vec<Section> {
    let section = |segment: &ProgramHeader64<Le>| {
        let (name, kind, flags): (&[u8], _, _) = match segment.p_type(Le) {
            elf::PT_LOAD if segment.p_flags(Le) & elf::PF_X != 0 => {
                (b".text", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR)
            }
            elf::PT_LOAD => (b".data", elf::SHT_PROGBITS, elf::SHF_ALLOC),
            elf::PT_NOTE => (b".note", elf::SHT_NOTE, 0),
            elf::PT_DYNAMIC => (b".dynamic", elf::SHT_DYNAMIC, 0),
            _ => return None,
        };
        let ((offset, size), address) = (segment.file_range(Le), segment.p_vaddr(Le));
        Some(Section {
            name: name.into(),
            kind,
            flags: flags.into(),
            address,
            size,
            offset,
            data: read(offset, size),
            ..Section::default()
        })
    };
    let mut sections = vec![Section::default()];
    sections.extend(segments.iter().filter_map(section));
    sections.extend(dynamic_symbols(&sections).into_iter().flatten());
    sections
}

fn dynamic_symbols(sections: &[Section]) -> Option<[Section; 2]> {
    let holding = |address: u64| {
        sections.iter().position(|section| section.is_loaded() && address.wrapping_sub(section.address) < section.size)
    };
    let dynamic: &[Dyn64<Le>] = records(&sections.iter().find(|section| section.kind == elf::SHT_DYNAMIC)?.data);
    let table = |tag, size| {
        let address = dynamic.iter().find(|entry| entry.tag32(Le) == Some(tag))?.d_val(Le);
        Some(sections[holding(address)?].data_at(address, size))
    };
    // The hash table's second word is the number of symbols.
    let count = u32::from_le_bytes(table(elf::DT_HASH, 8)?.get(4..)?.try_into().ok()?);
    let mut symbols: Vec<Sym64<Le>> =
        records(&table(elf::DT_SYMTAB, u64::from(count) * size_of::<Sym64<Le>>() as u64)?).to_vec();
    for symbol in symbols.iter_mut().filter(|symbol| (1..elf::SHN_LORESERVE).contains(&symbol.st_shndx.get(Le))) {
        symbol.st_shndx.set(Le, holding(symbol.st_value.get(Le)).unwrap_or(0) as u16);
    }
    let (data, link) = (Bytes::copy_from_slice(object::pod::bytes_of_slice(&symbols)), sections.len() as u32 + 1);
    let symbols = Section { kind: elf::SHT_DYNSYM, link, data, ..Section::default() };
    Some([symbols, Section { kind: elf::SHT_STRTAB, data: table(elf::DT_STRTAB, u64::MAX)?, ..Section::default() }])
}
