//! Makes room in an ELF host.
//!
//! The host's own code and data cannot move, so the section goes to the end of the file and of the address space, in a
//! segment of its own, and the pointers to its bundles follow. Its old place is cut out of the file.

mod segments;

use object::LittleEndian as Le;
use object::U64;
use object::elf::*;
use object::pod::bytes_of_slice;
use wavelens_base::Result;

use super::slots::PAGE;
use super::{Grown, Rope, cut_short, records, update_bundle_pointers};

type Section = SectionHeader64<Le>;
type Segment = ProgramHeader64<Le>;

/// No host has larger pages.
const LARGEST_PAGE: u64 = 64 << 10;

/// The name of the section whose records register the bundles.
const RECORDS: &[u8] = b".hipFatBinSegment\0";

struct Host<'a> {
    file: &'a mut Rope,
    grown: &'a Grown,
    header: FileHeader64<Le>,
    sections: Vec<Section>,
    segments: Vec<Segment>,
    /// The index of the section that has grown.
    index: usize,
}

pub fn make_room(file: &mut Rope, grown: &Grown) -> Result<()> {
    let header = records::<FileHeader64<Le>>(file, 0, 1)?[0];
    if header.e_ident.data != ELFDATA2LSB {
        return Err(grown.refusal("the host is big-endian"));
    }
    let count = match header.e_shnum.get(Le) {
        0 => records::<Section>(file, header.e_shoff.get(Le), 1)?[0].sh_size.get(Le) as usize,
        count => count.into(),
    };
    let sections = records::<Section>(file, header.e_shoff.get(Le), count)?.to_vec();
    let segments = records(file, header.e_phoff.get(Le), header.e_phnum.get(Le).into())?.to_vec();
    let is_it = |section: &Section| {
        (section.sh_offset.get(Le), section.sh_size.get(Le)) == (grown.old.start as u64, grown.old.len() as u64)
            && section.sh_type.get(Le) != SHT_NOBITS
    };
    let index = sections.iter().position(is_it).ok_or_else(cut_short)?;
    let mut host = Host { file, grown, header, sections, segments, index };
    let old = host.sections[index];
    // What follows the ELF file proper, such as an installer's payload, is looked for from the end of the file.
    let trailer = host.file.split_off(host.end() as usize);
    if header.e_type.get(Le) == ET_REL || old.sh_flags.get(Le) & u64::from(SHF_ALLOC) == 0 {
        host.follow(old.sh_addr.get(Le))?;
        host.file.clear(grown.old.clone());
        let offset = host.file.len().next_multiple_of(old.sh_addralign.get(Le).clamp(8, PAGE as u64) as usize);
        host.file.resize(offset);
        host.file.append(grown.bytes.clone());
        host.sections[index].sh_offset.set(Le, offset as u64);
    } else {
        host.load_anew()?;
    }
    host.sections[index].sh_size.set(Le, grown.bytes.len() as u64);
    host.write_tables()?;
    file.append(trailer);
    Ok(())
}

fn is_load(segment: &Segment) -> bool {
    segment.p_type.get(Le) == PT_LOAD
}

fn change(field: &mut U64<Le>, change: impl FnOnce(u64) -> u64) {
    field.set(Le, change(field.get(Le)));
}

impl Host<'_> {
    /// The end of the last thing that the headers know of.
    fn end(&self) -> u64 {
        let sections = self.sections.iter().filter(|section| section.sh_type.get(Le) != SHT_NOBITS);
        let sections = sections.map(|section| (section.sh_offset, section.sh_size.get(Le)));
        let segments = self.segments.iter().map(|segment| (segment.p_offset, segment.p_filesz.get(Le)));
        let tables = [
            (self.header.e_shoff, size_of_val(&self.sections[..]) as u64),
            (self.header.e_phoff, size_of_val(&self.segments[..]) as u64),
        ];
        let ends = sections.chain(segments).chain(tables).map(|(offset, size)| offset.get(Le).saturating_add(size));
        ends.fold(0, u64::max)
    }

    fn load_anew(&mut self) -> Result<()> {
        let (grown, old) = (self.grown, self.sections[self.index]);
        let unused = grown.old.start as u64..grown.old.end as u64;
        // An earlier patch has left it where it can grow.
        if self.ends_the_addresses(&unused)? {
            let before = self.file.clone();
            let followed = self.follow(old.sh_addr.get(Le))?;
            if grown.vacate(self.file, followed)? {
                return self.grow_last_segment();
            }
            // Code may look for one of its bundles where that is now.
            *self.file = before;
        }

        let loads = self.segments.iter().filter(|segment| is_load(segment));
        let page = loads.map(|load| load.p_align.get(Le)).fold(PAGE as u64, u64::max).min(LARGEST_PAGE);
        let can_split_a_segment = self.add_segment(page)?;
        let offset = (self.file.len() as u64).next_multiple_of(page);
        let address = self.end_with(offset, grown.bytes.clone())?;
        let followed = self.follow(address)?;
        let is_vacated = grown.vacate(self.file, followed)?;
        self.sections[self.index].sh_offset.set(Le, offset);
        self.sections[self.index].sh_addr.set(Le, address);

        if is_vacated && can_split_a_segment {
            self.cut_out(unused);
        } else {
            self.keep_old_place(old);
        }
        Ok(())
    }

    /// Leads symbols, relocations and HIP's records to the section's new address. Gives the offsets in the section
    /// that the running host can reach through them.
    fn follow(&mut self, address: u64) -> Result<Vec<u64>> {
        let (grown, index, from) = (self.grown, self.index, self.sections[self.index].sh_addr.get(Le));
        let mut followed = Vec::new();
        let mut follow = |pointer: u64, is_used: bool| {
            let new = grown.follow(pointer, from, address);
            followed.extend(new.filter(|_| is_used).map(|_| pointer - from));
            new.unwrap_or(pointer)
        };
        let names =
            self.sections.get(usize::from(self.header.e_shstrndx.get(Le))).map_or(0, |names| names.sh_offset.get(Le));
        let is_linked = self.header.e_type.get(Le) != ET_REL;
        for section in &self.sections {
            let (offset, size) = (section.sh_offset.get(Le), section.sh_size.get(Le) as usize);
            match section.sh_type.get(Le) {
                kind @ (SHT_SYMTAB | SHT_DYNSYM) => {
                    for symbol in symbols(self.file, section, index)? {
                        let (start, size) = (symbol.st_value.get(Le), symbol.st_size.get(Le));
                        let new_start = follow(start, kind == SHT_DYNSYM);
                        symbol.st_value.set(Le, new_start);
                        let new_end = grown.follow(start.wrapping_add(size), from, address);
                        symbol.st_size.set(Le, new_end.map_or(size, |end| end.wrapping_sub(new_start)));
                    }
                }
                SHT_RELA => {
                    // Before linking, an addend counts from the section's own symbol; after it, from address 0.
                    let symbols = self.sections.get(section.sh_link.get(Le) as usize).filter(|_| !is_linked);
                    let base = symbols.map_or(Ok(Some(0)), |symbols| own_symbol(self.file, symbols, index))?;
                    let rows = records::<Rela64<Le>>(self.file, offset, size / size_of::<Rela64<Le>>())?;
                    for row in rows.iter_mut().filter(|row| Some(row.r_sym(Le, false)) == base) {
                        let is_pointer =
                            !is_linked || is_relative(self.header.e_machine.get(Le), row.r_type(Le, false));
                        if is_pointer {
                            row.r_addend.set(Le, follow(row.r_addend.get(Le) as u64, true) as i64);
                        }
                    }
                }
                SHT_PROGBITS if is_linked => {
                    let name = names.saturating_add(section.sh_name.get(Le).into());
                    if self.file.edit(name, RECORDS.len()).is_some_and(|name| name == RECORDS) {
                        update_bundle_pointers(records(self.file, offset, size)?, |pointer| follow(pointer, true));
                    }
                }
                _ => {}
            }
        }
        Ok(followed)
    }

    fn write_tables(mut self) -> Result<()> {
        let size = bytes_of_slice(&self.segments).len() as u64;
        for table in self.segments.iter_mut().filter(|segment| segment.p_type.get(Le) == PT_PHDR) {
            [&mut table.p_filesz, &mut table.p_memsz].into_iter().for_each(|field| field.set(Le, size));
        }
        self.header.e_phnum.set(Le, self.segments.len() as u16);
        records(self.file, self.header.e_phoff.get(Le), self.segments.len())?.copy_from_slice(&self.segments);
        records(self.file, self.header.e_shoff.get(Le), self.sections.len())?.copy_from_slice(&self.sections);
        records(self.file, 0, 1)?[0] = self.header;
        Ok(())
    }
}

/// The symbols of one section, if `table` is a table of symbols.
fn symbols<'a>(
    file: &'a mut Rope,
    table: &Section,
    section: usize,
) -> Result<impl Iterator<Item = &'a mut Sym64<Le>> + use<'a>> {
    let all = match table.sh_type.get(Le) {
        SHT_SYMTAB | SHT_DYNSYM => {
            records(file, table.sh_offset.get(Le), table.sh_size.get(Le) as usize / size_of::<Sym64<Le>>())?
        }
        _ => &mut [],
    };
    Ok(all.iter_mut().filter(move |symbol: &&mut Sym64<Le>| usize::from(symbol.st_shndx.get(Le)) == section))
}

/// The index of the symbol that stands for a section.
fn own_symbol(file: &mut Rope, table: &Section, section: usize) -> Result<Option<u32>> {
    let count = table.sh_size.get(Le) as usize / size_of::<Sym64<Le>>();
    let is_it = |symbol: &Sym64<Le>| symbol.st_type() == STT_SECTION && usize::from(symbol.st_shndx.get(Le)) == section;
    Ok(records(file, table.sh_offset.get(Le), count)?.iter().position(is_it).map(|index| index as u32))
}

/// Whether the loader adds the file's base to the addend.
fn is_relative(machine: u16, kind: u32) -> bool {
    matches!(
        (machine, kind),
        (EM_X86_64, R_X86_64_RELATIVE)
            | (EM_AARCH64, R_AARCH64_RELATIVE)
            | (EM_PPC64, R_PPC64_RELATIVE)
            | (EM_RISCV, R_RISCV_RELATIVE)
            | (EM_LOONGARCH, R_LARCH_RELATIVE)
    )
}
