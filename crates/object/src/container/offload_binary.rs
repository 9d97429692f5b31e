//! LLVM's offload binaries, which OpenMP and clang's new driver write: a header, entries with their strings, and an
//! image for each entry. Version 1 has one entry.

use std::ops::Range;

use wavelens_base::{Error, Result, limits};

use super::{Contents, Image, Part, Piece, number};

pub(super) const MAGIC: &[u8] = b"\x10\xff\x10\xad";

const HEADER_BYTES: u64 = 32;
const ENTRY_BYTES: u64 = 40;

/// Where an entry has the offset of its image. The size follows.
pub(super) const IMAGE_FIELD: u64 = 24;

pub(super) fn open(series: &Piece, start: u64, index: usize) -> Result<(u64, Contents)> {
    let open = || -> Result<(u64, Contents)> {
        let size = number(&series.bytes, start + 8, 8).filter(|&size| size >= HEADER_BYTES).ok_or_else(damaged)?;
        let binary = series.part(Part::OffloadBinary(index), start..start.saturating_add(size));
        let (end, entries) = (start + binary.bytes.len() as u64, entries(&binary.bytes)?);
        let images =
            entries.into_iter().map(move |entry| Ok(binary.part(Part::Image(Box::new(entry.image)), entry.range)));
        Ok((end, Box::new(images)))
    };
    open().map_err(|error| series.origin.blame(error.at(start)))
}

fn damaged() -> Error {
    Error::damaged("the offload binary is cut short or damaged")
}

pub(super) struct Entry {
    pub offset: u64,
    /// The end of the last thing that describes it: itself, its list of strings, or one of those.
    pub tables_end: u64,
    image: Image,
    /// Where the image lies. An entry with only strings has an empty one.
    pub range: Range<u64>,
}

pub(super) fn entries(binary: &[u8]) -> Result<Vec<Entry>> {
    let field = |offset, size| number(binary, offset, size).ok_or_else(damaged);
    // In version 2 each string also has the size of its value.
    let (count, string_bytes) = match field(4, 4)? {
        1 => (1, 16),
        2 => (field(24, 8)?, 24),
        other => return Err(Error::unsupported(format_args!("unknown version {other} of an offload binary"))),
    };
    limits::BUNDLE_ENTRIES.check(count)?;
    let first = field(16, 8)?;
    let read = |index: u64| entry(binary, first.checked_add(index * ENTRY_BYTES)?, string_bytes);
    (0..count).map(|index| read(index).ok_or_else(damaged)).collect()
}

fn entry(binary: &[u8], offset: u64, string_bytes: u64) -> Option<Entry> {
    let field = |at, size| number(binary, offset.checked_add(at)?, size);
    let (start, size) = (field(IMAGE_FIELD, 8)?, field(IMAGE_FIELD + 8, 8)?);
    let mut tables_end = offset + ENTRY_BYTES;
    let mut string = |pointer: u64| {
        let start = number(binary, pointer, 8)?;
        tables_end = tables_end.max(pointer + 8).max(start);
        binary.get(usize::try_from(start).ok()?..)
    };
    let (mut triple, mut arch) = (String::new(), String::new());
    for index in 0..field(16, 8)?.min(limits::BUNDLE_ENTRIES.most) {
        let pair = field(8, 8)?.checked_add(index * string_bytes)?;
        let (key, value) = (string(pair)?, string(pair + 8)?);
        let size = if string_bytes == 16 { u64::MAX } else { number(binary, pair + 16, 8)? };
        let text = || {
            let value = &value[..value.len().min(size.min(limits::ENTRY_NAME_BYTES.most) as usize)];
            String::from_utf8_lossy(&value[..memchr::memchr(0, value).unwrap_or(value.len())]).into_owned()
        };
        if key.starts_with(b"triple\0") && triple.is_empty() {
            triple = text();
        } else if key.starts_with(b"arch\0") && arch.is_empty() {
            arch = text();
        }
    }
    let kind = match field(0, 2)? {
        1 => "elf",
        2 => "llvm ir",
        3 => "cubin",
        4 => "fatbinary",
        5 => "ptx",
        6 => "spir-v",
        _ => "<none>",
    };
    // LLVM 21 turned these numbers into bits: HIP was 3 before.
    let producer = match field(2, 2)? {
        1 => "openmp",
        2 => "cuda",
        3 | 4 => "hip",
        8 => "sycl",
        _ => "none",
    };
    let image = Image { kind, producer, triple, arch };
    Some(Entry { offset, tables_end, image, range: start..start.saturating_add(size) })
}
