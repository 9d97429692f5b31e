//! Changes to a linked host's table of segments.
//!
//! GNU `strip` lays a file out anew, and keeps it loadable only if that table follows the ELF header and each loaded
//! byte is in a section. So the table grows where it is, and what is in its way moves.

use std::ops::Range;

use object::elf::*;
use object::{LittleEndian as Le, U32, U64};
use wavelens_base::Result;

use super::{Host, LARGEST_PAGE, Section, Segment, change, cut_short, is_load, records, symbols};

/// A move adds a segment, and splits the one that held the section.
const MORE: usize = 2;

/// The tags by which the loader finds its tables. The host's code never looks at those.
const TABLES: [u32; 10] =
    [DT_HASH, DT_GNU_HASH, DT_SYMTAB, DT_STRTAB, DT_VERSYM, DT_VERNEED, DT_VERDEF, DT_RELA, DT_JMPREL, DT_RELR];
const DT_RELR: u32 = 36;

/// The index of a section, and the offset that it slides to; with none, it goes to the last segment.
type Move = (usize, Option<u64>);

fn stored(segment: &Segment) -> Range<u64> {
    segment.p_offset.get(Le)..segment.p_offset.get(Le).saturating_add(segment.p_filesz.get(Le))
}

fn shift(segment: &mut Segment, offset: u64, address: u64) {
    change(&mut segment.p_offset, |old| old.wrapping_add(offset));
    change(&mut segment.p_vaddr, |old| old.wrapping_add(address));
    change(&mut segment.p_paddr, |old| old.wrapping_add(address));
}

impl Host<'_> {
    fn last_load(&self) -> Result<usize> {
        self.segments.iter().rposition(is_load).ok_or_else(cut_short)
    }

    fn holder(&self, range: &Range<u64>) -> Option<usize> {
        let holds_it = |held: Range<u64>| held.start <= range.start && range.end <= held.end;
        self.segments.iter().position(|segment| is_load(segment) && holds_it(stored(segment)))
    }

    fn table_size(&self) -> u64 {
        ((self.segments.len() + MORE) * size_of::<Segment>()) as u64
    }

    /// Whether a range ends both the file and the last segment, as a section does after a move.
    pub(super) fn ends_with(&self, range: &Range<u64>) -> Result<bool> {
        let last = &self.segments[self.last_load()?];
        Ok(range.end == self.file.len() as u64
            && range.end == stored(last).end
            && last.p_filesz == last.p_memsz
            && self.holder(range) == Some(self.last_load()?))
    }

    /// Starts an empty segment at the end of the file and of the address space.
    fn start_segment(&mut self, page: u64) -> Result<()> {
        let end = |load: &Segment| load.p_vaddr.get(Le).saturating_add(load.p_memsz.get(Le));
        let end = self.segments.iter().filter(|segment| is_load(segment)).map(end).max();
        let address = end.and_then(|end| end.checked_next_multiple_of(page)).ok_or_else(cut_short)?;
        self.file.resize(self.file.len().next_multiple_of(page as usize), 0);
        let [p_offset, p_vaddr, p_filesz, p_align] =
            [self.file.len() as u64, address, 0, page].map(|it| U64::new(Le, it));
        let (p_type, p_flags) = (U32::new(Le, PT_LOAD), U32::new(Le, PF_R));
        let segment =
            Segment { p_type, p_flags, p_offset, p_vaddr, p_paddr: p_vaddr, p_filesz, p_memsz: p_filesz, p_align };
        self.segments.insert(self.last_load()? + 1, segment);
        Ok(())
    }

    /// Puts bytes at an offset of the last segment, which then ends with them, as the file does. Gives their address.
    pub(super) fn end_with(&mut self, offset: u64, bytes: &[u8]) -> Result<u64> {
        self.file.resize(offset as usize, 0);
        self.file.extend(bytes);
        let last = self.last_load()?;
        let last = &mut self.segments[last];
        let size = (self.file.len() as u64).checked_sub(last.p_offset.get(Le)).ok_or_else(cut_short)?;
        [&mut last.p_filesz, &mut last.p_memsz].into_iter().for_each(|field| field.set(Le, size));
        Ok(last.p_vaddr.get(Le).checked_add(size).ok_or_else(cut_short)? - bytes.len() as u64)
    }

    /// Adds a last segment. Says whether the table of segments could be given room where it is.
    pub(super) fn add_segment(&mut self, page: u64) -> Result<bool> {
        let moves = self.moves_for_the_table()?;
        self.start_segment(page)?;
        // Backwards, so that no note slides over the next.
        for &(index, place) in moves.iter().flatten().rev() {
            self.move_section(index, place)?;
        }
        Ok(moves.is_some())
    }

    /// The sections in the way of a longer table. Notes slide to the offset given, since a core dump keeps only a
    /// file's first page to find them in; the loader's tables leave. `None` if something else is in the way.
    fn moves_for_the_table(&mut self) -> Result<Option<Vec<Move>>> {
        let start = self.header.e_phoff.get(Le);
        if start != size_of::<FileHeader64<Le>>() as u64 {
            return Ok(None);
        }
        let tables: Vec<u64> = self.table_addresses()?.map(|address| address.get(Le)).collect();
        let is_stored = |section: &Section| section.sh_type.get(Le) != SHT_NOBITS && section.sh_size.get(Le) != 0;
        let mut order: Vec<_> = self.sections.iter().enumerate().filter(|it| it.0 != 0 && is_stored(it.1)).collect();
        order.sort_by_key(|(_, section)| section.sh_offset.get(Le));
        let (mut end, mut moves) = (start + self.table_size(), Vec::new());
        for (index, section) in order {
            let is_interpreter =
                |segment: &Segment| segment.p_type.get(Le) == PT_INTERP && segment.p_offset == section.sh_offset;
            if section.sh_offset.get(Le) >= end {
                break;
            } else if index == self.index {
                return Ok(None);
            } else if section.sh_type.get(Le) == SHT_NOTE || self.segments.iter().any(is_interpreter) {
                let place = end.checked_next_multiple_of(section.sh_addralign.get(Le).max(1)).ok_or_else(cut_short)?;
                end = place.saturating_add(section.sh_size.get(Le));
                moves.push((index, Some(place)));
            } else if tables.contains(&section.sh_addr.get(Le)) {
                moves.push((index, None));
            } else {
                return Ok(None);
            }
        }
        let fits = self.holder(&(start..end)).is_some() && end <= self.header.e_shoff.get(Le);
        Ok(fits.then_some(moves))
    }

    /// The addresses of the loader's tables, in the dynamic segment.
    fn table_addresses(&mut self) -> Result<impl Iterator<Item = &mut U64<Le>>> {
        let place = self.segments.iter().find(|segment| segment.p_type.get(Le) == PT_DYNAMIC).map_or(0..0, stored);
        let entries =
            records::<Dyn64<Le>>(self.file, place.start, (place.end - place.start) as usize / size_of::<Dyn64<Le>>())?;
        let is_table = |entry: &&mut Dyn64<Le>| TABLES.map(u64::from).contains(&entry.d_tag.get(Le));
        Ok(entries.iter_mut().filter(is_table).map(|entry| &mut entry.d_val))
    }

    /// Moves a section within its segment, or else to the last one. Its segments, tags and symbols follow.
    fn move_section(&mut self, index: usize, place: Option<u64>) -> Result<()> {
        let old = self.sections[index];
        let (old_offset, old_address) = (old.sh_offset.get(Le), old.sh_addr.get(Le));
        let old_bytes = records::<u8>(self.file, old_offset, old.sh_size.get(Le) as usize)?;
        let bytes = old_bytes.to_vec();
        old_bytes.fill(0);
        let offset = place.unwrap_or((self.file.len() as u64).next_multiple_of(8));
        let address = if place.is_some() {
            records(self.file, offset, bytes.len())?.copy_from_slice(&bytes);
            old_address.wrapping_add(offset.wrapping_sub(old_offset))
        } else {
            self.end_with(offset, &bytes)?
        };
        self.sections[index].sh_offset.set(Le, offset);
        self.sections[index].sh_addr.set(Le, address);

        let distance = address.wrapping_sub(old_address);
        for segment in self.segments.iter_mut().filter(|it| !is_load(it) && it.p_offset == old.sh_offset) {
            shift(segment, offset.wrapping_sub(old_offset), distance);
        }
        self.table_addresses()?.filter(|known| **known == old.sh_addr).for_each(|known| known.set(Le, address));
        for table in &self.sections {
            for symbol in symbols(self.file, table, index)? {
                change(&mut symbol.st_value, |value| value.wrapping_add(distance));
            }
        }
        Ok(())
    }

    /// For a table of segments that cannot grow where it is: moves it to the start of `free`, which was in the section,
    /// and gives what is left of that.
    pub(super) fn move_segment_table(&mut self, free: Range<u64>, old: &Section) -> Result<Range<u64>> {
        let start = free.start.next_multiple_of(8);
        let end = start + self.table_size();
        if end > free.end {
            return Err(self.grown.refusal("the file has no place for one more segment"));
        }
        self.header.e_phoff.set(Le, start);
        let address = old.sh_addr.get(Le).wrapping_add(start - old.sh_offset.get(Le));
        for table in self.segments.iter_mut().filter(|segment| segment.p_type.get(Le) == PT_PHDR) {
            table.p_offset.set(Le, start);
            [&mut table.p_vaddr, &mut table.p_paddr].into_iter().for_each(|field| field.set(Le, address));
        }
        Ok(end..free.end)
    }

    /// Stops loading an unused range, and takes as much of it out of the file as keeps every segment aligned.
    pub(super) fn cut_out(&mut self, unused: Range<u64>) {
        let Some(holder) = self.holder(&unused) else { return };
        let (mut before, mut after) = (self.segments[holder], self.segments[holder]);
        let [kept, skipped] = [unused.start, unused.end].map(|offset| offset - before.p_offset.get(Le));
        [&mut before.p_filesz, &mut before.p_memsz].into_iter().for_each(|size| size.set(Le, kept));
        shift(&mut after, skipped, skipped);
        for size in [&mut after.p_filesz, &mut after.p_memsz] {
            change(size, |all| all.saturating_sub(skipped));
        }
        self.segments.splice(holder..=holder, [before, after].into_iter().filter(|part| part.p_memsz.get(Le) != 0));

        let alignment = self.segments.iter().map(|segment| segment.p_align.get(Le)).fold(LARGEST_PAGE, u64::max);
        let size = (unused.end - unused.start) / alignment * alignment;
        self.file.drain(unused.start as usize..(unused.start + size) as usize);
        let sections = self.sections.iter_mut().map(|section| &mut section.sh_offset);
        let segments = self.segments.iter_mut().map(|segment| &mut segment.p_offset);
        for offset in sections.chain(segments).chain([&mut self.header.e_shoff]) {
            change(offset, |offset| if offset >= unused.end { offset - size } else { offset });
        }
    }

    /// Gives the old place of the section a nameless one, for the bundles that the host still finds there.
    pub(super) fn keep_old_place(&mut self, old: Section) {
        self.sections.push(Section { sh_name: U32::new(Le, 0), ..old });
        match self.sections.len() {
            count if count < SHN_LORESERVE.into() => self.header.e_shnum.set(Le, count as u16),
            count => {
                self.header.e_shnum.set(Le, 0);
                self.sections[0].sh_size.set(Le, count as u64);
            }
        }
        let offset = self.file.len().next_multiple_of(8);
        self.header.e_shoff.set(Le, offset as u64);
        self.file.resize(offset + size_of_val(&self.sections[..]), 0);
    }
}
