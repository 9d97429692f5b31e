//! Zip files, such as Python's wheels. A member is unpacked only if its first bytes say that it may hold GPU code.

use std::io::{Cursor, Read};
use std::iter;

use bytes::Bytes;
use wavelens_base::{Error, Result, limits};
use zip::ZipArchive;

use super::{Contents, Part, Piece, is_recognised};

/// Enough to reach the PE header of a Windows file.
const FIRST_BYTES: u64 = 4096;

/// Whether `bytes` start with a member's header, or with the end record of an empty zip file.
pub(super) fn is_zip(bytes: &[u8]) -> bool {
    matches!(bytes, [b'P', b'K', 3, 4, _, _, ..] | [b'P', b'K', 5, 6, 0, 0, ..])
}

pub(super) fn members(file: &Piece) -> Contents {
    match Zip::open(file) {
        Ok(mut zip) => Box::new((0..zip.archive.len()).filter_map(move |index| zip.member(index).transpose())),
        Err(error) => Box::new(iter::once(Err(error.in_file(&file.origin)))),
    }
}

struct Zip {
    file: Piece,
    archive: ZipArchive<Cursor<Bytes>>,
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
        Ok(Zip { file: file.clone(), archive, packed: packed.min(file.bytes.len() as u64).max(1), unpacked: 0 })
    }

    fn member(&mut self, index: usize) -> Result<Option<Piece>> {
        let entry = self.archive.by_index_data(index).map_err(|error| self.file.damaged(0, error))?;
        let (start, size) = (entry.header_start(), entry.size());
        let part = Part::Zipped(String::from_utf8_lossy(entry.name_raw()).into());
        let origin = self.file.origin.then(part, start..start.saturating_add(entry.compressed_size()));
        let bytes = self.unpack(index, size).map_err(|error| error.in_file(&origin))?;
        Ok(bytes.map(|bytes| Piece { origin, bytes, exact_target: None }))
    }

    fn unpack(&mut self, index: usize, size: u64) -> Result<Option<Bytes>> {
        fn failure(cause: impl std::fmt::Display) -> Error {
            Error::damaged(format_args!("it cannot be unpacked: {cause}"))
        }
        let (mut member, mut bytes) = (self.archive.by_index(index).map_err(failure)?, Vec::new());
        member.by_ref().take(FIRST_BYTES).read_to_end(&mut bytes).map_err(failure)?;
        // A COFF object is recognised only when it is whole.
        if !is_recognised(&bytes) && object::FileKind::parse(&bytes[..]).is_err() {
            return Ok(None);
        }
        limits::ZIPPED_BYTES.check(size)?;
        self.unpacked += size;
        limits::ZIP_RATIO.check(self.unpacked / self.packed)?;
        // Reading to the very end checks the checksum.
        member.take((size + 1).saturating_sub(bytes.len() as u64)).read_to_end(&mut bytes).map_err(failure)?;
        if bytes.len() as u64 != size {
            return Err(failure(format_args!("it does not have the {size} bytes that the zip file states")));
        }
        Ok(Some(bytes.into()))
    }
}
