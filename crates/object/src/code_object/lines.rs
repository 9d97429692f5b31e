//! Source lines, from DWARF.

use std::borrow::Cow;
use std::io::Read;
use std::sync::OnceLock;

use gimli::{EndianSlice, LittleEndian};
use object::{LittleEndian as Le, elf};
use rustc_hash::FxHashMap;
use wavelens_base::{Error, Result, limits};

use super::CodeObject;
use crate::Input;
use crate::container::Method;

/// A code object's table of source lines; empty if it has no DWARF.
#[derive(Debug, Default)]
pub struct Lines {
    files: Vec<File>,
    /// By address. A row holds until the next one.
    rows: Vec<Row>,
    is_linked: bool,
}

#[derive(Debug)]
pub(super) struct File {
    pub path: String,
    text: OnceLock<Vec<String>>,
}

impl File {
    pub fn new(path: String) -> File {
        File { path, text: OnceLock::new() }
    }

    /// The text of a line, if the file is on this machine.
    pub fn line(&self, number: u32) -> Option<&str> {
        let lines = self.text.get_or_init(|| {
            let path = std::path::Path::new(&self.path);
            let source = (path.is_file() && path != "-").then(|| Input::open(path).ok()).flatten();
            source.map_or(Vec::new(), |source| source.text().lines().map(String::from).collect())
        });
        Some(lines.get(number.checked_sub(1)? as usize)?)
    }
}

#[derive(Clone, Copy, Debug)]
struct Row {
    address: u64,
    file: u32,
    /// 0 for code with no line.
    line: u32,
    ends_sequence: bool,
}

/// A line of a source file.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    file: &'a File,
    /// The file's index in [`Lines::paths`].
    pub file_index: u32,
    /// Counted from 1; 0 for code that the compiler made up.
    pub number: u32,
}

impl PartialEq for Line<'_> {
    fn eq(&self, other: &Line) -> bool {
        self.number == other.number && std::ptr::eq(self.file, other.file)
    }
}

impl<'a> Line<'a> {
    /// The file's path, as the compiler saw it.
    pub fn path(&self) -> &'a str {
        &self.file.path
    }

    /// The line's text, if the file is on this machine.
    pub fn text(&self) -> Option<&'a str> {
        self.file.line(self.number)
    }
}

/// In a relocatable object every section starts at 0, so each is given an address of its own.
pub(super) fn section_base(section: usize) -> u64 {
    (section as u64) << 40
}

type Reader<'a> = EndianSlice<'a, LittleEndian>;

impl Lines {
    /// Whether the object has no line information.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The paths of its files.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| &*file.path)
    }

    /// The line of the instruction at `address` in the section with this index.
    pub fn at(&self, section: usize, address: u64) -> Option<Line<'_>> {
        let address = if self.is_linked { address } else { address.wrapping_add(section_base(section)) };
        let row = self.rows[..self.rows.partition_point(|row| row.address <= address)].last()?;
        (!row.ends_sequence).then(|| Line {
            file: &self.files[row.file as usize],
            file_index: row.file,
            number: row.line,
        })
    }

    fn read(object: &CodeObject) -> Result<Lines, Box<dyn std::error::Error>> {
        let sections = gimli::DwarfSections::load(|id| debug_section(object, id.name()))?;
        let dwarf = sections.borrow(|section| Reader::new(section, LittleEndian));
        let mut lines = Lines { is_linked: object.is_linked(), ..Lines::default() };
        let mut numbers = FxHashMap::default();
        let mut units = dwarf.units();
        while let Some(header) = units.next()? {
            let unit = dwarf.unit(header)?;
            let Some(program) = unit.line_program.clone() else { continue };
            let (mut rows, mut unit_files) = (program.rows(), FxHashMap::default());
            while let Some((header, row)) = rows.next_row()? {
                let file = *unit_files.entry(row.file_index()).or_insert_with(|| {
                    let path = path(unit.unit_ref(&dwarf), header, row.file_index());
                    *numbers.entry(path).or_insert_with_key(|path: &String| {
                        lines.files.push(File::new(path.clone()));
                        lines.files.len() as u32 - 1
                    })
                });
                let line = row.line().map_or(0, |line| line.get() as u32);
                lines.rows.push(Row { address: row.address(), file, line, ends_sequence: row.end_sequence() });
            }
        }
        lines.rows.sort_by_key(|row| (row.address, !row.ends_sequence));
        Ok(lines)
    }
}

/// A section of DWARF with its relocations applied.
pub(super) fn debug_section<'a>(object: &'a CodeObject, name: &str) -> Result<Cow<'a, [u8]>, String> {
    let Some(index) = object.sections().iter().position(|section| section.name == name) else {
        return Ok(Cow::default());
    };
    let mut data = object.unpacked_section(index).map_err(|error| error.message().to_owned())?;
    for relocation in object.relocations(index).filter(|_| !object.is_linked()) {
        let Some(symbol) = &relocation.symbol else { continue };
        let base = symbol.section.filter(|&section| object.sections()[section].is_code()).map_or(0, section_base);
        let size = if relocation.known_kind().is_some_and(|kind| kind.size() == 8) { 8 } else { 4 };
        if let Some(place) = data.to_mut().get_mut(relocation.address as usize..).and_then(|rest| rest.get_mut(..size))
        {
            let held = || place.iter().rev().fold(0, |all, &byte| all << 8 | i64::from(byte));
            let value = base.wrapping_add(symbol.address).wrapping_add_signed(relocation.addend.unwrap_or_else(held));
            place.copy_from_slice(&value.to_le_bytes()[..size]);
        }
    }
    Ok(data)
}

/// What a section holds that `-gz` has compressed.
fn unpacked(section: &[u8]) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let (header, packed) = object::pod::from_bytes::<elf::CompressionHeader64<Le>>(section)
        .map_err(|()| "its header of compression is cut short")?;
    let method = match header.ch_type.get(Le) {
        elf::ELFCOMPRESS_ZLIB => Method::Zlib,
        elf::ELFCOMPRESS_ZSTD => Method::Zstd,
        other => return Err(format!("unknown compression method {other}").into()),
    };
    let (size, mut data) = (header.ch_size.get(Le), Vec::new());
    limits::UNPACKED_OBJECT_BYTES.check(size)?;
    // A linker compresses a large section in pieces, which with zstd are frames of their own.
    let mut rest = packed;
    while !rest.is_empty() && data.len() as u64 <= size {
        method.unpack(rest.by_ref())?.take(size + 1 - data.len() as u64).read_to_end(&mut data)?;
    }
    if data.len() as u64 == size {
        Ok(data)
    } else {
        Err(format!("it does not unpack to the stated {size} bytes").into())
    }
}

fn path<'a>(unit: gimli::UnitRef<Reader<'a>>, header: &gimli::LineProgramHeader<Reader<'a>>, index: u64) -> String {
    let file = header.file(index);
    let folder = file.filter(|file| file.directory_index() != 0).and_then(|file| file.directory(header));
    let named = [folder, file.map(|file| file.path_name())].map(|name| unit.attr_string(name?).ok());
    let parts = unit.comp_dir.into_iter().chain(named.into_iter().flatten());
    parts.map(|part| part.to_string_lossy().into_owned()).collect::<std::path::PathBuf>().to_string_lossy().into()
}

impl CodeObject {
    /// What a section holds, also if it is compressed.
    pub fn unpacked_section(&self, index: usize) -> Result<Cow<'_, [u8]>> {
        let section = &self.sections()[index];
        if section.flags & u64::from(elf::SHF_COMPRESSED) == 0 {
            return Ok(section.data[..].into());
        }
        let damage = |cause| Error::damaged(format_args!("{}: {cause}", String::from_utf8_lossy(&section.name)));
        unpacked(&section.data).map(Cow::from).map_err(damage)
    }

    /// Its source lines.
    pub fn lines(&self) -> Result<&Lines> {
        let lines = self.0.derived.lines.get_or_init(|| Lines::read(self).map_err(|error| error.to_string()));
        lines.as_ref().map_err(|cause| self.damaged_dwarf(cause))
    }

    pub(super) fn damaged_dwarf(&self, cause: impl std::fmt::Display) -> Error {
        self.origin().blame(Error::damaged(format_args!("cannot read its DWARF: {cause}")))
    }
}
