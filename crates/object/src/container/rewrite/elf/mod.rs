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
use super::{Grown, bundle_pointers, cut_short, put, records};
use crate::container::number;

type Section = SectionHeader64<Le>;
type Segment = ProgramHeader64<Le>;

/// No host has larger pages.
const LARGEST_PAGE: u64 = 64 << 10;

struct Host<'a> {
    file: &'a mut Vec<u8>,
    grown: &'a Grown,
    header: FileHeader64<Le>,
    sections: Vec<Section>,
    segments: Vec<Segment>,
    /// The index of the section that has grown.
    index: usize,
}

pub fn make_room(file: &mut Vec<u8>, grown: &Grown) -> Result<()> {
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
    if header.e_type.get(Le) == ET_REL || old.sh_flags.get(Le) & u64::from(SHF_ALLOC) == 0 {
        host.follow(old.sh_addr.get(Le))?;
        host.file[grown.old.clone()].fill(0);
        let offset = host.file.len().next_multiple_of(old.sh_addralign.get(Le).clamp(8, PAGE as u64) as usize);
        host.file.resize(offset, 0);
        host.file.extend(&grown.bytes);
        host.sections[index].sh_offset.set(Le, offset as u64);
    } else {
        host.load_anew()?;
    }
    host.sections[index].sh_size.set(Le, grown.bytes.len() as u64);
    host.write_tables()
}

fn is_load(segment: &Segment) -> bool {
    segment.p_type.get(Le) == PT_LOAD
}

fn change(field: &mut U64<Le>, change: impl FnOnce(u64) -> u64) {
    field.set(Le, change(field.get(Le)));
}

impl Host<'_> {
    fn load_anew(&mut self) -> Result<()> {
        let (grown, old) = (self.grown, self.sections[self.index]);
        let mut unused = grown.old.start as u64..grown.old.end as u64;
        // An earlier patch has left it where it can grow.
        if self.ends_with(&unused)? {
            let followed = self.follow(old.sh_addr.get(Le))?;
            if !grown.vacate(self.file, followed)? {
                return Err(grown.refusal("the file has no record that could lead to a new place for each bundle"));
            }
            return self.end_with(unused.start, &grown.bytes).map(drop);
        }

        let loads = self.segments.iter().filter(|segment| is_load(segment));
        let page = loads.map(|load| load.p_align.get(Le)).fold(PAGE as u64, u64::max).min(LARGEST_PAGE);
        let table_has_room = self.add_segment(page)?;
        let offset = (self.file.len() as u64).next_multiple_of(page);
        let address = self.end_with(offset, &grown.bytes)?;
        let followed = self.follow(address)?;
        let is_vacated = grown.vacate(self.file, followed)?;
        self.sections[self.index].sh_offset.set(Le, offset);
        self.sections[self.index].sh_addr.set(Le, address);

        if !table_has_room {
            let changed = grown.members.iter().find(|member| member.1 && !is_vacated);
            let free =
                changed.map_or(unused.clone(), |(bundle, _)| unused.start + bundle.start..unused.start + bundle.end);
            unused = self.move_segment_table(free, &old)?;
        }
        if is_vacated {
            self.cut_out(unused);
        } else if table_has_room {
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
            let name =
                self.file.get(names.saturating_add(section.sh_name.get(Le).into()) as usize..).unwrap_or_default();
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
                SHT_PROGBITS if is_linked && name.starts_with(b".hipFatBinSegment\0") => {
                    let table = records::<u8>(self.file, offset, size)?;
                    for at in bundle_pointers(table).collect::<Vec<_>>() {
                        put(table, at, 8, follow(number(table, at as u64, 8).unwrap_or(0), true))?;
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
    file: &'a mut [u8],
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
fn own_symbol(file: &mut [u8], table: &Section, section: usize) -> Result<Option<u32>> {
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
