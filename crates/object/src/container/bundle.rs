//! Clang's offload bundles, plain and compressed.

use std::io::{self, BufRead, Read};
use std::ops::Range;

use bytes::Bytes;
use wavelens_base::{Error, ErrorKind, Result, limits};

use super::{Contents, Part, Piece, Wanted, number, unpack};

pub(super) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(super) const COMPRESSED_MAGIC: &[u8] = b"CCOB";

/// Tells a bundle from a section name that starts with the same words: a count follows, not text.
pub(super) fn is_plain(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) && number(bytes, MAGIC.len() as u64 + 3, 1).unwrap_or(0) == 0
}

pub(super) fn is_compressed(bytes: &[u8]) -> bool {
    bytes.starts_with(COMPRESSED_MAGIC) && [5, 7].iter().all(|&high| number(bytes, high, 1).unwrap_or(0) == 0)
}

pub(super) struct Entry {
    pub name: String,
    pub range: Range<u64>,
}

/// Reads a bundle's table of entries, and gives its length too.
pub(super) fn read_table(stream: &mut dyn Read) -> Result<(Vec<Entry>, u64)> {
    let mut stream = stream.take(u64::MAX);
    let read_number = |stream: &mut dyn Read| {
        let mut field = [0; 8];
        stream.read_exact(&mut field).map(|()| u64::from_le_bytes(field))
    };
    let mut magic = [0; MAGIC.len()];
    stream.read_exact(&mut magic)?;
    if magic != MAGIC {
        return Err(Error::damaged("the compressed stream holds no offload bundle"));
    }
    let count = read_number(&mut stream)?;
    limits::BUNDLE_ENTRIES.check(count)?;
    let mut entries = Vec::new();
    for _ in 0..count {
        let (offset, size, length) = (read_number(&mut stream)?, read_number(&mut stream)?, read_number(&mut stream)?);
        limits::ENTRY_NAME_BYTES.check(length)?;
        let mut name = vec![0; length as usize];
        stream.read_exact(&mut name)?;
        entries.push(Entry { name: String::from_utf8_lossy(&name).into(), range: offset..offset.saturating_add(size) });
    }
    Ok((entries, u64::MAX - stream.limit()))
}

/// Failing to read from memory means that the data is damaged.
pub(super) fn as_damage(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Io(io::ErrorKind::UnexpectedEof) => Error::damaged("the offload bundle is cut short"),
        ErrorKind::Io(_) => Error::damaged(format_args!("the compressed bundle is damaged: {}", error.message())),
        _ => error,
    }
}

pub(super) fn open_plain(series: &Piece, start: u64, index: usize) -> Result<(u64, Contents)> {
    let mut rest = &series.bytes[start as usize..];
    let available = rest.len() as u64;
    let (entries, table) = read_table(&mut rest).map_err(|error| series.origin.blame(as_damage(error).at(start)))?;
    // An entry that reaches past the end says nothing of where the next bundle starts.
    let end_of = |entry: &Entry| if entry.range.end <= available { entry.range.end } else { table };
    let size = entries.iter().map(|entry| entry.range.end.min(available)).fold(table, u64::max);
    let sound_size = entries.iter().map(end_of).fold(table, u64::max);
    let bundle = series.part(Part::Bundle(index), start..start + size);
    let entries = entries.into_iter().map(move |entry| Ok(bundle.part(Part::Entry(entry.name), entry.range)));
    Ok((start + sound_size, Box::new(entries)))
}

/// How data is compressed.
#[derive(Clone, Copy)]
pub enum Method {
    /// Deflate, with a zlib header.
    Zlib,
    /// Zstandard.
    Zstd,
}

impl Method {
    /// A reader of the unpacked bytes.
    pub fn unpack<'a>(self, packed: impl BufRead + Send + 'a) -> io::Result<Box<dyn Read + Send + 'a>> {
        Ok(match self {
            Method::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(packed)),
            Method::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(packed)?.single_frame();
                // Clang compresses in long-distance mode, with a window as large as the bundle.
                decoder.window_log_max(usize::BITS.min(32) - 1)?;
                Box::new(decoder)
            }
        })
    }
}

/// The method and the place of the stream in the compressed bundle that `bytes` start with.
pub(super) fn read_compressed_header(bytes: &[u8]) -> Result<(Method, Range<u64>)> {
    let field = |offset, size| number(bytes, offset, size).ok_or(io::Error::from(io::ErrorKind::UnexpectedEof));
    let method = match field(6, 2)? {
        0 => Method::Zlib,
        1 => Method::Zstd,
        other => return Err(Error::unsupported(format_args!("unknown compression method {other} of a bundle"))),
    };
    let (header, total, unpacked) = match field(4, 2)? {
        1 => (20, None, field(8, 4)?),
        2 => (24, Some(field(8, 4)?), field(12, 4)?),
        3 => (32, Some(field(8, 8)?), field(16, 8)?),
        other => return Err(Error::unsupported(format_args!("unknown version {other} of a compressed bundle"))),
    };
    limits::UNPACKED_BYTES.check(unpacked)?;
    field(header - 1, 1)?;
    let total = match total {
        Some(total) if total < header => {
            return Err(Error::damaged("the compressed bundle is smaller than its header"));
        }
        Some(total) => total,
        // The first version has no total: only unpacking finds the end.
        None => {
            let mut rest = &bytes[header as usize..];
            io::copy(&mut method.unpack(rest.by_ref())?.take(unpacked + 1), &mut io::sink())?;
            (bytes.len() - rest.len()) as u64
        }
    };
    Ok((method, header..total))
}

pub(super) fn open_compressed(series: &Piece, start: u64, index: usize, wanted: &Wanted) -> Result<(u64, Contents)> {
    let open = || {
        let (method, packed) = read_compressed_header(&series.bytes[start as usize..])?;
        let bundle = series.part(Part::CompressedBundle(index), start..start.saturating_add(packed.end));
        let mut stream = method.unpack(io::Cursor::new(bundle.bytes.slice(packed.start as usize..)))?;
        let (mut entries, position) = read_table(&mut stream)?;
        entries.sort_by_key(|entry| entry.range.start);
        let end = start + bundle.bytes.len() as u64;
        let entries: Contents =
            Box::new(Unpacker { bundle, stream, position, entries: entries.into_iter(), wanted: wanted.clone() });
        Ok((end, entries))
    };
    open().map_err(|error| series.origin.blame(as_damage(error).at(start)))
}

/// Unpacks one entry at a time, and nothing after the last one that is wanted.
struct Unpacker {
    bundle: Piece,
    stream: Box<dyn Read + Send>,
    position: u64,
    entries: std::vec::IntoIter<Entry>,
    wanted: Wanted,
}

impl Unpacker {
    fn read(&mut self, range: &Range<u64>) -> Result<Bytes> {
        let gap = range
            .start
            .checked_sub(self.position)
            .ok_or_else(|| Error::damaged("two entries of the bundle overlap"))?;
        let size = range.end - range.start;
        limits::UNPACKED_BYTES.check(range.end)?;
        limits::UNPACKED_OBJECT_BYTES.check(size)?;
        io::copy(&mut self.stream.by_ref().take(gap), &mut io::sink())?;
        let bytes = unpack::some(&mut self.stream, size, self.bundle.bytes.len())?;
        self.position = range.end;
        Ok(bytes)
    }
}

impl Iterator for Unpacker {
    type Item = Result<Piece>;

    fn next(&mut self) -> Option<Result<Piece>> {
        let Entry { name, range } = self.entries.next()?;
        let part = Part::Entry(name);
        let is_wanted = !range.is_empty() && self.wanted.takes(&part, range.end - range.start);
        let bytes = if is_wanted { self.read(&range) } else { Ok(Bytes::new()) };
        let origin = self.bundle.origin.then(part, range);
        Some(match bytes {
            Ok(bytes) => Ok(Piece::new(origin, bytes)),
            Err(error) => {
                self.entries = Vec::new().into_iter();
                Err(self.bundle.origin.blame(as_damage(error).at(0)))
            }
        })
    }
}
