//! Host files that carry GPU code: programs, libraries and objects in ELF, PE or COFF, and archives of them.

use std::iter;

use object::read::archive::ArchiveFile;
use object::{FileKind, Object, ObjectSection};
use wavelens_base::{Error, Result};

use super::kpack::reference;
use super::{Contents, Part, Piece, Wanted, bundle, series};

pub(super) fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(&object::archive::MAGIC) || bytes.starts_with(&object::archive::THIN_MAGIC)
}

pub(super) fn is_program(bytes: &[u8]) -> bool {
    bytes.starts_with(&object::elf::ELFMAG)
        || matches!(FileKind::parse(bytes), Ok(FileKind::Pe32 | FileKind::Pe64))
        // A COFF object's magic is two bytes, which raw code may start with too.
        || object::File::parse(bytes).is_ok()
}

pub(super) fn members(archive: &Piece) -> Contents {
    let damaged = |offset, error| archive.damaged(offset, format_args!("the archive is damaged: {error}"));
    let mut found = Vec::new();
    match ArchiveFile::parse(&archive.bytes[..]) {
        Err(error) => found.push(Err(damaged(0, error))),
        Ok(file) if file.is_thin() => {
            let refusal = Error::unsupported("a thin archive holds only the names of its members; name those files");
            found.push(Err(archive.origin.blame(refusal)));
        }
        Ok(file) => {
            let mut end = 0;
            found.extend(file.members().map(|member| {
                let member = member.map_err(|error| damaged(end, error))?;
                let (offset, size) = member.file_range();
                end = offset.saturating_add(size);
                Ok(archive.part(Part::Member(String::from_utf8_lossy(member.name()).into()), offset..end))
            }));
        }
    }
    Box::new(found.into_iter())
}

/// The sections that hold GPU code. Without a sound section table, whatever bundles the file still has.
pub(super) fn sections(program: &Piece, wanted: &Wanted) -> Result<Contents> {
    let file = match object::File::parse(&program.bytes[..]) {
        Ok(file) => file,
        Err(error) => {
            let fault =
                program.damaged(program.bytes.len() as u64, format_args!("the file is cut short or damaged: {error}"));
            let salvaged = series::entries(program.clone(), series::Gaps::Anything, wanted);
            return Ok(Box::new(iter::once(Err(fault)).chain(salvaged)));
        }
    };
    // The runtime goes by this alone, whatever is left of the bundles. A file of debug information has only its name.
    let split = reference::SECTIONS.iter().find_map(|name| file.section_by_name(name));
    if let Some(section) = split.filter(|section| section.file_range().is_some()) {
        return reference::follow(program, section.data().unwrap_or_default(), wanted);
    }
    let found = file.sections().filter_map(|section| {
        let (name, (offset, size)) = (section.name_bytes().ok()?, section.file_range()?);
        let text = |name| String::from_utf8_lossy(name).into_owned();
        let part = |part, range| program.part(part, range);
        let range = offset..offset.saturating_add(size);
        // A PE image cuts names to eight bytes.
        if matches!(name, b".hip_fatbin" | b".hip_fat" | b".llvm.offloading" | b".llvm.of") {
            return Some(Ok(part(Part::Section(text(name)), range)));
        }
        let entry = name.strip_prefix(bundle::MAGIC)?;
        Some(Ok(part(Part::Section(text(name)), range).part(Part::Entry(text(entry)), 0..size)))
    });
    Ok(Box::new(found.collect::<Vec<_>>().into_iter()))
}
