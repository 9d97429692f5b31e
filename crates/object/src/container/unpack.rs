//! Compressed streams.

use std::io::{self, Cursor, Read};

use bytes::Bytes;
use wavelens_base::{Error, Result, limits};

use super::objects::is_compressed;

/// The dictionary of xz's highest level has 64 MiB.
pub(super) const XZ_KIB: u32 = 128 << 10;

/// What some bytes hold: themselves, unless they start like gzip, Zstandard, xz or bzip2.
pub(super) fn decompressed<'a>(bytes: Cursor<impl AsRef<[u8]> + Send + 'a>) -> io::Result<Box<dyn Read + Send + 'a>> {
    Ok(match Some(bytes.get_ref().as_ref()).filter(|all| is_compressed(all)).map(|all| all[0]) {
        None => Box::new(bytes),
        Some(0x1f) => Box::new(flate2::bufread::MultiGzDecoder::new(bytes)),
        Some(0x28) => Box::new(zstd::Decoder::with_buffer(bytes)?),
        Some(0xfd) => Box::new(lzma_rust2::XzReader::new_mem_limit(bytes, true, XZ_KIB)),
        Some(_) => Box::new(bzip2::bufread::MultiBzDecoder::new(bytes)),
    })
}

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
