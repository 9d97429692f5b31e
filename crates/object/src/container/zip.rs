//! Zip files, such as Python's wheels. A member is unpacked only if its first bytes say that it may hold GPU code.

use std::io::Cursor;

use bytes::Bytes;
use wavelens_base::{Error, Result, limits};
use zip::ZipArchive;

use super::found::unpack_member;
use super::unpack::failure;
use super::{Contents, Home, Part, Piece};

/// Whether `bytes` start with a member's header, or with the end record of an empty zip file.
pub(super) fn is_zip(bytes: &[u8]) -> bool {
    matches!(bytes, [b'P', b'K', 3, 4, _, _, ..] | [b'P', b'K', 5, 6, 0, 0, ..])
}

pub(super) fn members(file: &Piece) -> Result<Contents> {
    let mut zip = Zip::open(file)?;
    Ok(Box::new((0..zip.archive.len()).filter_map(move |index| zip.member(index).transpose())))
}

struct Zip {
    file: Piece,
    archive: ZipArchive<Cursor<Bytes>>,
    home: Home,
    /// The bytes that it takes in the user's file, and those that it has given so far.
    packed: u64,
    unpacked: u64,
}

impl Zip {
    fn open(file: &Piece) -> Result<Zip> {
        let mut outer = file.origin.steps.iter().filter(|step| matches!(step.part, Part::Zipped(_)));
        limits::ZIP_DEPTH.check(outer.clone().count() as u64 + 1)?;
        let packed = outer.next().map_or(file.bytes.len() as u64, |step| step.range.end - step.range.start);
        let archive = ZipArchive::new(Cursor::new(file.bytes.clone()))
            .map_err(|error| Error::damaged(format_args!("the zip file is cut short or damaged: {error}")))?;
        let paths = (0..archive.len()).filter_map(|index| archive.by_index_data(index).ok());
        let paths = paths.map(|entry| String::from_utf8_lossy(entry.name_raw()).into_owned());
        let paths = Vec::from_iter(paths);
        let home = Home::among(|| paths);
        Ok(Zip { file: file.clone(), archive, home, packed: packed.min(file.bytes.len() as u64).max(1), unpacked: 0 })
    }

    fn member(&mut self, index: usize) -> Result<Option<Piece>> {
        let entry = self.archive.by_index_data(index).map_err(|error| self.file.damaged(0, error))?;
        let (start, size) = (entry.header_start(), entry.size());
        let path = String::from_utf8_lossy(entry.name_raw()).into_owned();
        let origin =
            self.file.origin.then(Part::Zipped(path.clone()), start..start.saturating_add(entry.compressed_size()));
        let bytes = self.unpack(index, &path, size).map_err(|error| error.in_file(&origin))?;
        Ok(bytes.map(|bytes| Piece { home: self.home.clone(), ..Piece::new(origin, bytes) }))
    }

    fn unpack(&mut self, index: usize, path: &str, size: u64) -> Result<Option<Bytes>> {
        unpack_member(path, size, self.archive.by_index(index).map_err(failure)?, || {
            self.unpacked += size;
            limits::ZIP_RATIO.check(self.unpacked / self.packed)
        })
    }
}
