//! Makes room in a Windows host.
//!
//! The section becomes the last of the image, and the pointers to its bundles follow. Windows allows no gap between
//! sections, so the one before it takes over its old addresses; that way the headers need no more room.

use std::ops::Range;

use object::pe::*;
use object::{LittleEndian as Le, U32};
use wavelens_base::Result;

use super::{Grown, Rope, cut_short, put, records, update_bundle_pointers};

/// The offset of the image's NT headers.
fn headers_at(file: &mut Rope) -> Result<u64> {
    Ok(records::<ImageDosHeader>(file, 0, 1)?[0].nt_headers_offset().into())
}

fn directories(file: &mut Rope, at: u64) -> Result<&mut [ImageDataDirectory]> {
    let count = records::<ImageNtHeaders64>(file, at, 1)?[0].optional_header.number_of_rva_and_sizes.get(Le);
    records(file, at + size_of::<ImageNtHeaders64>() as u64, count as usize)
}

fn section_table(file: &mut Rope, header_at: u64) -> Result<&mut [ImageSectionHeader]> {
    let header = records::<ImageFileHeader>(file, header_at, 1)?[0];
    let start = header_at + size_of::<ImageFileHeader>() as u64 + u64::from(header.size_of_optional_header.get(Le));
    records(file, start, header.number_of_sections.get(Le).into())
}

fn index_of(sections: &[ImageSectionHeader], grown: &Grown) -> Result<usize> {
    let is_it = |section: &ImageSectionHeader| {
        section.pointer_to_raw_data.get(Le) as usize == grown.old.start && section.size_of_raw_data.get(Le) != 0
    };
    sections.iter().position(is_it).ok_or_else(cut_short)
}

/// Puts the new bytes at the end of the file, and gives their offset and their padded size.
fn append(file: &mut Rope, grown: &Grown, alignment: usize) -> Result<[u32; 2]> {
    let (offset, size) = (file.len().next_multiple_of(alignment), grown.bytes.len().next_multiple_of(alignment));
    u32::try_from(offset + size).map_err(|_| grown.refusal("a Windows file ends at 4 GiB"))?;
    file.resize(offset);
    file.append(grown.bytes.clone());
    file.resize(offset + size);
    Ok([offset as u32, size as u32])
}

pub fn make_room(file: &mut Rope, grown: &Grown) -> Result<()> {
    let at = headers_at(file)?;
    let image = records::<ImageNtHeaders64>(file, at, 1)?[0].optional_header;
    let (page, sector) = (u64::from(image.section_alignment.get(Le)), image.file_alignment.get(Le) as usize);
    if !page.is_power_of_two() || !sector.is_power_of_two() || sector > 64 << 10 {
        return Err(cut_short());
    }
    let mut sections = section_table(file, at + 4)?.to_vec();
    let index = index_of(&sections, grown)?;
    let mut section = sections.remove(index);
    let from = u64::from(section.virtual_address.get(Le));
    let to = match (index.checked_sub(1), sections.get(index).map(|next| next.virtual_address.get(Le))) {
        (_, None) => from,
        (None, _) => return Err(grown.refusal("it is in the first section of the image")),
        (Some(before), Some(next)) => {
            let before = &mut sections[before];
            before.virtual_size.set(Le, next.wrapping_sub(before.virtual_address.get(Le)));
            u64::from(image.size_of_image.get(Le)).next_multiple_of(page)
        }
    };
    let end = u32::try_from((to + grown.bytes.len() as u64).next_multiple_of(page)).ok().filter(|&end| end <= 1 << 31);
    let end = end.ok_or_else(|| grown.refusal("Windows loads no image of more than 2 GiB"))?;

    // The pointers are whole addresses, whose base relocations stay as they are.
    let (base, mut followed) = (image.image_base.get(Le), Vec::new());
    for holder in sections.iter().filter(|section| section.name == *b".hipFatB") {
        let table =
            records::<u8>(file, holder.pointer_to_raw_data.get(Le).into(), holder.size_of_raw_data.get(Le) as usize)?;
        update_bundle_pointers(table, |pointer| {
            let new = grown.follow(pointer.wrapping_sub(base), from, to);
            followed.extend(new.map(|_| pointer.wrapping_sub(base) - from));
            new.map_or(pointer, |new| new.wrapping_add(base))
        });
    }
    if !grown.vacate(file, followed)? {
        return Err(grown.refusal("the file has no record that could lead to a new place for each bundle"));
    }
    let old = stored(&section);
    if old.end > file.len() {
        return Err(cut_short());
    }
    // What follows the last section, such as an installer's payload, is looked for there or from the end of the file.
    let trailer_at = sections.iter().map(|section| stored(section).end).fold(old.end, usize::max);
    let trailer = file.split_off(trailer_at);
    file.splice(old.clone(), Rope::default());
    let [offset, size] = append(file, grown, sector)?;
    let growth = file.len().wrapping_sub(trailer_at);
    file.append(trailer);
    follow_offsets(file, at, &mut sections, |offset| match offset {
        _ if offset >= trailer_at => offset.wrapping_add(growth),
        _ if offset >= old.end => offset - old.len(),
        _ => offset,
    })?;
    section.pointer_to_raw_data.set(Le, offset);
    section.size_of_raw_data.set(Le, size);
    section.virtual_address.set(Le, to as u32);
    section.virtual_size.set(Le, grown.bytes.len() as u32);
    sections.push(section);
    section_table(file, at + 4)?.copy_from_slice(&sections);
    let headers = &mut records::<ImageNtHeaders64>(file, at, 1)?[0];
    headers.optional_header.size_of_image.set(Le, end);
    let file_header = headers.file_header;
    follow_symbols(file, &file_header, grown, index, sections.len() - 1)
}

fn stored(section: &ImageSectionHeader) -> Range<usize> {
    let start = section.pointer_to_raw_data.get(Le) as usize;
    start..start + section.size_of_raw_data.get(Le) as usize
}

/// Leads every offset in the headers to its new place in the file.
fn follow_offsets(
    file: &mut Rope,
    at: u64,
    sections: &mut [ImageSectionHeader],
    moved: impl Fn(usize) -> usize,
) -> Result<()> {
    let follow = |offset: &mut U32<Le>| offset.set(Le, moved(offset.get(Le) as usize) as u32);
    sections.iter_mut().for_each(|section| follow(&mut section.pointer_to_raw_data));
    let headers = &mut records::<ImageNtHeaders64>(file, at, 1)?[0];
    follow(&mut headers.file_header.pointer_to_symbol_table);
    let Some((address, size)) =
        directories(file, at)?.get(IMAGE_DIRECTORY_ENTRY_DEBUG).map(ImageDataDirectory::address_range)
    else {
        return Ok(());
    };
    if let Some((offset, _)) = sections.iter().find_map(|section| section.pe_file_range_at(address)) {
        let entries =
            records::<ImageDebugDirectory>(file, offset.into(), size as usize / size_of::<ImageDebugDirectory>())?;
        entries.iter_mut().for_each(|entry| follow(&mut entry.pointer_to_raw_data));
    }
    Ok(())
}

/// Leads COFF symbols to the section, which has gone from one index to a later one.
fn follow_symbols(file: &mut Rope, header: &ImageFileHeader, grown: &Grown, from: usize, to: usize) -> Result<()> {
    let (offset, count) = (header.pointer_to_symbol_table.get(Le), header.number_of_symbols.get(Le));
    let mut symbols =
        records::<ImageSymbol>(file, offset.into(), if offset == 0 { 0 } else { count as usize })?.iter_mut();
    while let Some(symbol) = symbols.next() {
        match usize::from(symbol.section_number.get(Le)).wrapping_sub(1) {
            index if index == from => {
                symbol.section_number.set(Le, to as u16 + 1);
                symbol.value.set(Le, grown.shifts.apply(symbol.value.get(Le).into()) as u32);
            }
            index if (from..=to).contains(&index) => symbol.section_number.set(Le, index as u16),
            _ => {}
        }
        symbols.by_ref().take(symbol.number_of_aux_symbols.into()).for_each(drop);
    }
    Ok(())
}

/// In an object, a section may lie anywhere.
pub fn make_room_in_object(file: &mut Rope, grown: &Grown) -> Result<()> {
    // Relocations keep their addends in the data, where they are not followed.
    if grown.members.iter().any(|(member, _)| grown.shifts.apply(member.start) != member.start) {
        return Err(grown.refusal("the bundles after it in this object cannot move; patch the linked file"));
    }
    let index = index_of(section_table(file, 0)?, grown)?;
    file.clear(grown.old.clone());
    let [offset, size] = append(file, grown, 4)?;
    let section = &mut section_table(file, 0)?[index];
    section.pointer_to_raw_data.set(Le, offset);
    section.size_of_raw_data.set(Le, size);
    Ok(())
}

/// Takes out the signature of an image, which no change leaves valid. Says whether it had one.
pub fn drop_signature(file: &mut Rope) -> Result<bool> {
    let at = headers_at(file)?;
    let Some(entry) = directories(file, at)?.get_mut(IMAGE_DIRECTORY_ENTRY_SECURITY) else { return Ok(false) };
    // This one directory has an offset in the file for an address.
    let (offset, size) = entry.address_range();
    *entry = ImageDataDirectory { virtual_address: U32::new(Le, 0), size: U32::new(Le, 0) };
    let sections_end = section_table(file, at + 4)?.iter().map(|section| stored(section).end).max();
    if offset as usize + size as usize == file.len() && sections_end <= Some(offset as usize) {
        file.resize(offset as usize);
    }
    Ok(size != 0)
}

/// Brings the checksum of an image up to date, if it has one.
pub fn update_checksum(file: &mut Rope) -> Result<()> {
    let at = headers_at(file)? + std::mem::offset_of!(ImageNtHeaders64, optional_header.check_sum) as u64;
    if records::<u8>(file, at, 4)? == [0; 4] {
        return Ok(());
    }
    put(file, at, 4, 0)?;
    // The sum of all 16-bit words, with the carries added back in, plus the size.
    let weighted = |(offset, &byte): (usize, &u8)| u64::from(byte) << (8 * (offset % 2));
    let sum: u64 = file.chunks().flatten().enumerate().map(weighted).sum();
    let sum = (sum - 1) % 0xffff + 1 + file.len() as u64;
    put(file, at, 4, sum & 0xffff_ffff)
}
