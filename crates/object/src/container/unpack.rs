//! Compressed streams whose size a header states.

use std::io::{self, Read};

use bytes::Bytes;
use wavelens_base::{Error, Result, limits};

/// The next `size` bytes of a stream that takes `packed` bytes in its file, or as many as it has.
pub(super) fn some(stream: impl Read, size: u64, packed: usize) -> io::Result<Bytes> {
    // The size is only a header's word; the packed bytes that back it are real.
    let mut bytes = Vec::new();
    _ = bytes.try_reserve_exact(size.min(64 * packed as u64) as usize);
    stream.take(size).read_to_end(&mut bytes)?;
    Ok(bytes.into())
}

/// All of a stream, which must have `size` bytes. Reading to its very end checks its checksum.
pub(super) fn all(stream: impl Read, size: u64, packed: usize) -> Result<Bytes> {
    limits::UNPACKED_OBJECT_BYTES.check(size)?;
    match some(stream, size + 1, packed).map_err(failure)? {
        bytes if bytes.len() as u64 == size => Ok(bytes),
        _ => Err(failure(format_args!("it does not have the {size} bytes that are stated for it"))),
    }
}

pub(super) fn failure(cause: impl std::fmt::Display) -> Error {
    Error::damaged(format_args!("it cannot be unpacked: {cause}"))
}
