//! Makes room in an ELF host.
//!
//! The host's own code and data cannot move, so the section goes to the end of the file and of the address space, in a
//! segment of its own, and the pointers to its bundles follow. The table of segments, now longer, goes where the
//! section was, and the rest of that place is cut out of the file.

use object::LittleEndian as Le;
use object::elf::*;
use object::pod::bytes_of_slice;
use object::{U32, U64};

use super::slots::PAGE;
use super::{Grown, bundle_pointers, cut_short, put, records};
use crate::Result;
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
        host.append(old.sh_addralign.get(Le).clamp(8, PAGE as u64), 0);
    } else {
        host.load_anew()?;
    }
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
        let old = self.sections[self.index];
        let (old_address, size) = (old.sh_addr.get(Le), self.grown.bytes.len() as u64);
        let loads = || self.segments.iter().filter(|segment| is_load(segment));
        let page = loads().map(|load| load.p_align.get(Le)).fold(PAGE as u64, u64::max).min(LARGEST_PAGE);
        let end = loads()
            .map(|load| load.p_vaddr.get(Le).saturating_add(load.p_memsz.get(Le)))
            .max()
            .ok_or_else(cut_short)?;
        let last = self.segments.iter().rposition(is_load).ok_or_else(cut_short)?;
        // An earlier patch has left it where it can grow.
        let has_own_segment = self.segments[last].p_vaddr.get(Le) == old_address
            && end.checked_sub(old_address) == Some(old.sh_size.get(Le));
        let address = if has_own_segment { Some(old_address) } else { end.checked_next_multiple_of(page) };
        let address = address.filter(|address| address.checked_add(size).is_some()).ok_or_else(cut_short)?;
        let followed = self.follow(address)?;
        let is_vacated = self.grown.vacate(self.file, followed)?;

        let at = if has_own_segment && is_vacated {
            self.segments.remove(last);
            if self.grown.old.end == self.file.len() {
                self.file.truncate(self.grown.old.start);
            }
            last
        } else if has_own_segment {
            return Err(self.grown.refusal("the file has no record that could lead to a new place for each bundle"));
        } else {
            self.move_segment_table(is_vacated)?;
            self.segments.iter().rposition(is_load).unwrap_or(last) + 1
        };
        let offset = self.append(page, address % page);
        self.sections[self.index].sh_addr.set(Le, address);
        let [p_offset, p_vaddr, p_filesz, p_align] = [offset, address, size, page].map(|value| U64::new(Le, value));
        let (p_type, p_flags) = (U32::new(Le, PT_LOAD), U32::new(Le, PF_R));
        let segment =
            Segment { p_type, p_flags, p_offset, p_vaddr, p_paddr: p_vaddr, p_filesz, p_memsz: p_filesz, p_align };
        self.segments.insert(at, segment);
        Ok(())
    }

    /// Puts the new bytes at the end of the file, `skew` past a multiple of `alignment`, and gives their offset.
    fn append(&mut self, alignment: u64, skew: u64) -> u64 {
        let offset = (self.file.len() as u64).next_multiple_of(alignment) + skew;
        self.file.resize(offset as usize, 0);
        self.file.extend(&self.grown.bytes);
        let section = &mut self.sections[self.index];
        section.sh_offset.set(Le, offset);
        section.sh_size.set(Le, self.grown.bytes.len() as u64);
        offset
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
                    let symbols = records::<Sym64<Le>>(self.file, offset, size / size_of::<Sym64<Le>>())?;
                    for symbol in symbols.iter_mut().filter(|symbol| usize::from(symbol.st_shndx.get(Le)) == index) {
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

    /// Gives the table of segments a place with room for two more, where the changed bundle or the whole section was.
    fn move_segment_table(&mut self, is_vacated: bool) -> Result<()> {
        let Grown { old, members, .. } = self.grown;
        let changed = members.iter().find(|member| member.1 && !is_vacated);
        let free = changed.map_or(0..old.len() as u64, |member| member.0.clone());
        let (start, size) = (
            (old.start as u64 + free.start).next_multiple_of(8),
            ((self.segments.len() + 2) * size_of::<Segment>()) as u64,
        );
        if start + size > old.start as u64 + free.end {
            return Err(self.grown.refusal("the file has no place for one more segment"));
        }
        let address = self.sections[self.index].sh_addr.get(Le).wrapping_add(start - old.start as u64);
        self.header.e_phoff.set(Le, start);
        for table in self.segments.iter_mut().filter(|segment| segment.p_type.get(Le) == PT_PHDR) {
            table.p_offset.set(Le, start);
            [&mut table.p_vaddr, &mut table.p_paddr].into_iter().for_each(|field| field.set(Le, address));
        }
        if is_vacated {
            self.cut_out(start + size..old.end as u64);
        }
        Ok(())
    }

    /// Takes as much of an unused range out of the file as keeps every segment aligned.
    fn cut_out(&mut self, unused: std::ops::Range<u64>) {
        let alignment = self.segments.iter().map(|segment| segment.p_align.get(Le)).fold(LARGEST_PAGE, u64::max);
        let Some(start) = unused.start.checked_next_multiple_of(alignment) else { return };
        let size = unused.end.saturating_sub(start) / alignment * alignment;
        let end_of = |segment: &Segment| segment.p_offset.get(Le).saturating_add(segment.p_filesz.get(Le));
        let holds_it =
            |segment: &Segment| is_load(segment) && segment.p_offset.get(Le) < start && start + size <= end_of(segment);
        let Some(holder) = self.segments.iter().position(holds_it).filter(|_| size != 0) else { return };

        let mut rest = self.segments[holder];
        let kept = start - rest.p_offset.get(Le);
        [&mut rest.p_offset, &mut rest.p_vaddr, &mut rest.p_paddr]
            .into_iter()
            .for_each(|field| change(field, |at| at.wrapping_add(kept + size)));
        [&mut rest.p_filesz, &mut rest.p_memsz]
            .into_iter()
            .for_each(|field| change(field, |all| all.saturating_sub(kept + size)));
        self.segments[holder].p_filesz.set(Le, kept);
        self.segments[holder].p_memsz.set(Le, kept);
        self.segments.splice(holder + 1..holder + 1, (rest.p_memsz.get(Le) != 0).then_some(rest));

        self.file.drain(start as usize..(start + size) as usize);
        let sections = self.sections.iter_mut().map(|section| &mut section.sh_offset);
        let segments = self.segments.iter_mut().map(|segment| &mut segment.p_offset);
        for offset in sections.chain(segments).chain([&mut self.header.e_shoff]) {
            change(offset, |offset| if offset >= start + size { offset - size } else { offset });
        }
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
