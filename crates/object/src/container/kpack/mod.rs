//! ROCm's `.kpack` archives, which hold the code objects that were split off from its libraries.
//!
//! A header leads to a table in MessagePack at the end. For each translation unit of each library, and each target,
//! that gives the number of a blob.

pub(super) mod reference;

use std::ops::Range;

use bytes::Bytes;
use wavelens_base::{Error, Result, limits};

use super::{Contents, Method, Part, Piece, Wanted, number, unpack};
use crate::metadata::Value;

/// Where the header has the offset of the table.
pub(super) const TABLE_FIELD: u64 = 8;

pub(super) fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(b"KPAK") && number(bytes, 6, 2).unwrap_or(0) == 0
}

pub(super) struct Table<'a> {
    pub offset: u64,
    pub value: Value<'a>,
    /// Whether each blob is a frame of zstd, after four bytes with its size.
    pub is_compressed: bool,
    pub blobs: Vec<Range<u64>>,
    pub entries: Vec<Entry>,
}

pub(super) struct Entry {
    /// A library and the number of a translation unit in it, such as `lib/librocblas.so.5#12`.
    pub unit: String,
    pub target: String,
    /// The number of its blob.
    pub ordinal: usize,
    /// What that unpacks to.
    size: u64,
}

impl<'a> Table<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Table<'a>> {
        let cut_short = || Error::damaged("the archive is cut short before its table").at(bytes.len() as u64);
        match number(bytes, 4, 4).ok_or_else(cut_short)? {
            1 => {}
            other => return Err(Error::unsupported(format_args!("unknown version {other} of a kpack archive")).at(4)),
        }
        let offset = number(bytes, TABLE_FIELD, 8).filter(|&at| at < bytes.len() as u64).ok_or_else(cut_short)?;
        let (data, table) = bytes.split_at(offset as usize);
        limits::KPACK_TABLE_BYTES.check(table.len() as u64)?;
        let damaged =
            |what: &str| Error::damaged(format_args!("the archive's {what} is cut short or damaged")).at(offset);
        let value = Value::read(table).map_err(|_| damaged("table"))?;
        let (is_compressed, blobs) = match value.get("compression_scheme").and_then(Value::as_str) {
            None | Some("none") => (false, plain_blobs(&value, data)),
            Some("zstd-per-kernel") => (true, frames(&value, data)),
            Some(other) => {
                let cause = format_args!("unknown compression scheme `{other}` of a kpack archive");
                return Err(Error::unsupported(cause).at(offset));
            }
        };
        let blobs = blobs.ok_or_else(|| damaged("list of blobs"))?;
        let mut table = Table { offset, value, is_compressed, blobs, entries: Vec::new() };
        table.entries = table.list_entries(data).ok_or_else(|| damaged("table"))?;
        limits::PACKAGE_BYTES.check(table.entries.iter().map(|entry| entry.size).fold(0, u64::saturating_add))?;
        Ok(table)
    }

    fn list_entries(&self, data: &[u8]) -> Option<Vec<Entry>> {
        let mut entries = Vec::new();
        for (unit, targets) in self.value.get("toc")?.entries() {
            let unit = unit.as_str().filter(|unit| unit.len() as u64 <= limits::ENTRY_NAME_BYTES.most)?;
            for (target, entry) in targets.entries() {
                let ordinal = usize::try_from(entry.get("ordinal")?.as_u64()?).ok()?;
                let blob = self.blobs.get(ordinal)?;
                let blob = &data[blob.start as usize..blob.end as usize];
                let size = match entry.get("original_size") {
                    _ if !self.is_compressed => blob.len() as u64,
                    Some(size) => size.as_u64()?,
                    None => zstd::zstd_safe::get_frame_content_size(blob).ok()??,
                };
                entries.push(Entry { unit: unit.into(), target: target.as_str()?.into(), ordinal, size });
            }
        }
        entries.sort_by_key(|entry| self.blobs[entry.ordinal].start);
        Some(entries)
    }
}

fn within(data: &[u8], offset: u64, size: u64) -> Option<Range<u64>> {
    Some(offset..offset.checked_add(size).filter(|&end| end <= data.len() as u64)?)
}

fn plain_blobs(table: &Value, data: &[u8]) -> Option<Vec<Range<u64>>> {
    let place = |blob: &Value| within(data, blob.get("offset")?.as_u64()?, blob.get("size")?.as_u64()?);
    table.get("blobs")?.items().iter().map(place).collect()
}

fn frames(table: &Value, data: &[u8]) -> Option<Vec<Range<u64>>> {
    let all = within(data, table.get("zstd_offset")?.as_u64()?, table.get("zstd_size")?.as_u64()?)?;
    let (data, mut at) = (&data[..all.end as usize], all.start + 4);
    let next = |_| {
        let frame = within(data, at + 4, number(data, at, 4)?)?;
        at = frame.end;
        Some(frame)
    };
    (0..number(data, all.start, 4)?).map(next).collect()
}

/// The code objects of an archive.
pub(super) fn entries(archive: &Piece, wanted: &Wanted) -> Result<Contents> {
    Ok(pieces(archive, Table::read(&archive.bytes)?, wanted))
}

fn pieces(archive: &Piece, table: Table, wanted: &Wanted) -> Contents {
    let (archive, wanted, Table { is_compressed, blobs, entries, .. }) = (archive.clone(), wanted.clone(), table);
    Box::new(entries.into_iter().map(move |Entry { unit, target, ordinal, size }| {
        let (place, entry) = (blobs[ordinal].clone(), Part::Entry(target));
        if !is_compressed {
            return Ok(archive.part(Part::Member(unit), place).part(entry, 0..size));
        }
        let frame = archive.part(Part::Packed(unit), place);
        let unpack = || unpack::all(Method::Zstd.unpack(&frame.bytes[..])?, size, frame.bytes.len());
        let bytes = if wanted.takes(&entry, size) { unpack() } else { Ok(Bytes::new()) };
        let origin = frame.origin.then(entry, 0..size);
        bytes.map_err(|error| error.in_file(&origin)).map(|bytes| Piece::new(origin, bytes))
    }))
}
