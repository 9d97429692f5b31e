//! Changes to a linked host's table of segments.
//!
//! GNU `strip` lays a file out anew, and keeps it loadable only if that table follows the ELF header and each loaded
//! byte is in a section. So the table grows where it is, and what is in its way moves.

use std::ops::Range;

use object::elf::*;
use object::{LittleEndian as Le, U32, U64};
use wavelens_base::Result;

use super::{Host, LARGEST_PAGE, PAGE, Rope, Section, Segment, change, cut_short, is_load, records, symbols};

/// Where the table starts: right after the ELF header.
const TABLE: u64 = size_of::<FileHeader64<Le>>() as u64;

/// Linkers align no segment to more.
const HUGE_PAGE: u64 = 2 << 20;

/// The tags by which the loader finds its tables. The host's code never looks at those.
const TABLES: [u32; 10] =
    [DT_HASH, DT_GNU_HASH, DT_SYMTAB, DT_STRTAB, DT_VERSYM, DT_VERNEED, DT_VERDEF, DT_RELA, DT_JMPREL, DT_RELR];
const DT_RELR: u32 = 36;

/// A way to make room for a longer table.
#[derive(Clone, Copy)]
struct Plan {
    /// One for the new segment, and one more to split the segment that held the section.
    more_segments: usize,
    /// A core dump keeps only a file's first page, and debuggers look there for the note with its build ID.
    notes_stay_near: bool,
}

/// The best first. A program that is linked with `-static` has nothing but notes to give way.
const PLANS: [Plan; 3] = [
    Plan { more_segments: 2, notes_stay_near: true },
    Plan { more_segments: 2, notes_stay_near: false },
    Plan { more_segments: 1, notes_stay_near: false },
];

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

    /// Whether a range ends the last segment, as a section does after a move.
    pub(super) fn ends_the_addresses(&self, range: &Range<u64>) -> Result<bool> {
        let last = &self.segments[self.last_load()?];
        Ok(range.end == stored(last).end
            && last.p_filesz == last.p_memsz
            && self.holder(range) == Some(self.last_load()?))
    }

    /// Lets the section grow where it is, at the end of the last segment.
    pub(super) fn grow_last_segment(&mut self) -> Result<()> {
        let (old, mut bytes) = (self.grown.old.clone(), self.grown.bytes.clone());
        let (last, growth) = (self.last_load()?, bytes.len().saturating_sub(old.len()) as u64);
        let last = &mut self.segments[last];
        [&mut last.p_filesz, &mut last.p_memsz].into_iter().for_each(|size| change(size, |size| size + growth));
        // Something follows it in a file that was stripped since.
        let step =
            if old.end < self.file.len() { growth.next_multiple_of(self.alignment().min(HUGE_PAGE)) } else { growth };
        bytes.resize(old.len() + step as usize);
        self.file.splice(old.clone(), bytes);
        self.shift_offsets(old.end as u64, step);
        Ok(())
    }

    /// What moves in the file by a multiple of this stays aligned.
    fn alignment(&self) -> u64 {
        self.segments.iter().map(|segment| segment.p_align.get(Le)).fold(LARGEST_PAGE, u64::max)
    }

    /// Adds a distance, which may wrap around, to every offset from `start` on.
    fn shift_offsets(&mut self, start: u64, distance: u64) {
        let sections = self.sections.iter_mut().map(|section| &mut section.sh_offset);
        let segments = self.segments.iter_mut().map(|segment| &mut segment.p_offset);
        for offset in sections.chain(segments).chain([&mut self.header.e_shoff, &mut self.header.e_phoff]) {
            change(offset, |offset| if offset >= start { offset.wrapping_add(distance) } else { offset });
        }
    }

    /// Starts an empty segment at the end of the file and of the address space.
    fn start_segment(&mut self, page: u64) -> Result<()> {
        let end = |load: &Segment| load.p_vaddr.get(Le).saturating_add(load.p_memsz.get(Le));
        let end = self.segments.iter().filter(|segment| is_load(segment)).map(end).max();
        let address = end.and_then(|end| end.checked_next_multiple_of(page)).ok_or_else(cut_short)?;
        self.file.resize(self.file.len().next_multiple_of(page as usize));
        let [p_offset, p_vaddr, p_filesz, p_align] =
            [self.file.len() as u64, address, 0, page].map(|it| U64::new(Le, it));
        let (p_type, p_flags) = (U32::new(Le, PT_LOAD), U32::new(Le, PF_R));
        let segment =
            Segment { p_type, p_flags, p_offset, p_vaddr, p_paddr: p_vaddr, p_filesz, p_memsz: p_filesz, p_align };
        self.segments.insert(self.last_load()? + 1, segment);
        Ok(())
    }

    /// Puts bytes at an offset of the last segment, which then ends with them, as the file does. Gives their address.
    pub(super) fn end_with(&mut self, offset: u64, bytes: Rope) -> Result<u64> {
        let count = bytes.len() as u64;
        self.file.resize(offset as usize);
        self.file.append(bytes);
        let last = self.last_load()?;
        let last = &mut self.segments[last];
        let size = (self.file.len() as u64).checked_sub(last.p_offset.get(Le)).ok_or_else(cut_short)?;
        [&mut last.p_filesz, &mut last.p_memsz].into_iter().for_each(|field| field.set(Le, size));
        Ok(last.p_vaddr.get(Le).checked_add(size).ok_or_else(cut_short)? - count)
    }

    /// Adds a last segment. Says whether the table of segments has room for one more still.
    pub(super) fn add_segment(&mut self, page: u64) -> Result<bool> {
        let tables: Vec<u64> = self.table_addresses()?.map(|address| address.get(Le)).collect();
        let planned = PLANS.into_iter().find_map(|plan| Some((plan, self.moves_for_the_table(plan, &tables)?)));
        let (plan, moves) = planned.ok_or_else(|| {
            self.grown.refusal(
                "the file has no room for one more segment; patch the object or archive that it is linked from, and \
                link again",
            )
        })?;
        self.bring_table_home()?;
        self.start_segment(page)?;
        let (sliding, leaving): (Vec<Move>, Vec<Move>) = moves.into_iter().partition(|(_, place)| place.is_some());
        // Those that slide go backwards, so that none slides over the next.
        for (index, place) in leaving.into_iter().chain(sliding.into_iter().rev()) {
            self.move_section(index, place)?;
        }
        Ok(plan.more_segments > 1)
    }

    /// The sections in the way of a longer table; `None` if one of them cannot move. `tables` are the loader's.
    fn moves_for_the_table(&self, plan: Plan, tables: &[u64]) -> Option<Vec<Move>> {
        let is_stored = |section: &Section| section.sh_type.get(Le) != SHT_NOBITS && section.sh_size.get(Le) != 0;
        let mut order: Vec<_> = self.sections.iter().enumerate().filter(|it| it.0 != 0 && is_stored(it.1)).collect();
        order.sort_by_key(|(_, section)| section.sh_offset.get(Le));
        let mut end = TABLE + ((self.segments.len() + plan.more_segments) * size_of::<Segment>()) as u64;
        let (mut moves, mut notes_end) = (Vec::new(), 0);
        for (index, section) in order {
            let (offset, is_note) = (section.sh_offset.get(Le), section.sh_type.get(Le) == SHT_NOTE);
            let segment =
                |kind| self.segments.iter().find(|it| it.p_type.get(Le) == kind && stored(it).contains(&offset));
            // The notes of one segment move together.
            if offset >= end.max(notes_end) {
                break;
            } else if index == self.index {
                return None;
            } else if is_note && plan.notes_stay_near || segment(PT_INTERP).is_some() {
                let place = end.checked_next_multiple_of(section.sh_addralign.get(Le).max(1))?;
                end = place.checked_add(section.sh_size.get(Le))?;
                moves.push((index, Some(place)));
            } else if is_note || tables.contains(&section.sh_addr.get(Le)) {
                notes_end = segment(PT_NOTE).map_or(0, |notes| stored(notes).end);
                moves.push((index, None));
            } else {
                return None;
            }
        }
        (self.holder(&(TABLE..end)).is_some() && end <= self.header.e_shoff.get(Le)).then_some(moves)
    }

    /// Another tool may have moved the table.
    fn bring_table_home(&mut self) -> Result<()> {
        let first = self.segments[self.holder(&(TABLE..TABLE + 1)).ok_or_else(cut_short)?];
        let address = first.p_vaddr.get(Le).wrapping_add(TABLE - first.p_offset.get(Le));
        self.header.e_phoff.set(Le, TABLE);
        for table in self.segments.iter_mut().filter(|segment| segment.p_type.get(Le) == PT_PHDR) {
            table.p_offset.set(Le, TABLE);
            [&mut table.p_vaddr, &mut table.p_paddr].into_iter().for_each(|field| field.set(Le, address));
        }
        Ok(())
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
        let offset =
            place.unwrap_or((self.file.len() as u64).next_multiple_of(old.sh_addralign.get(Le).clamp(1, PAGE as u64)));
        let address = if place.is_some() {
            records(self.file, offset, bytes.len())?.copy_from_slice(&bytes);
            old_address.wrapping_add(offset.wrapping_sub(old_offset))
        } else {
            self.end_with(offset, bytes.into())?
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

        let size = (unused.end - unused.start) / self.alignment() * self.alignment();
        self.file.splice(unused.start as usize..(unused.start + size) as usize, Rope::default());
        self.shift_offsets(unused.end, size.wrapping_neg());
    }

    /// Gives the old place of the section a nameless one, so that `strip` keeps what the host still finds there and after it.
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
        self.file.resize(offset + size_of_val(&self.sections[..]));
    }
}
