//! LLVM's offload binaries, which OpenMP and clang's new driver write: a header, a table of strings and one image.

use wavelens_base::{Error, Result, limits};

use super::{Contents, Image, Part, Piece, number};

pub(super) const MAGIC: &[u8] = b"\x10\xff\x10\xad";

const HEADER_BYTES: u64 = 32;

pub(super) fn open(series: &Piece, start: u64, index: usize) -> Result<(u64, Contents)> {
    let damaged = || series.damaged(start, "the offload binary is cut short or damaged");
    let version = number(&series.bytes, start + 4, 4).ok_or_else(damaged)?;
    if version != 1 {
        let refusal = Error::unsupported(format_args!("unknown version {version} of an offload binary"));
        return Err(series.origin.blame(refusal.at(start)));
    }
    let size = number(&series.bytes, start + 8, 8).filter(|&size| size >= HEADER_BYTES).ok_or_else(damaged)?;
    let binary = series.part(Part::OffloadBinary(index), start..start.saturating_add(size));
    let image = image(&binary).ok_or_else(damaged)?;
    Ok((start + binary.bytes.len() as u64, Box::new(std::iter::once(Ok(image)))))
}

fn image(binary: &Piece) -> Option<Piece> {
    let bytes = &binary.bytes[..];
    let entry = number(bytes, 16, 8)?;
    let field = |offset, size| number(bytes, entry.checked_add(offset)?, size);
    let string = |pointer: u64| {
        let rest = bytes.get(usize::try_from(number(bytes, pointer, 8)?).ok()?..)?;
        rest[..rest.len().min(limits::ENTRY_NAME_BYTES.most as usize)].split(|&byte| byte == 0).next()
    };
    let (strings, count) = (field(8, 8)?, field(16, 8)?.min(limits::BUNDLE_ENTRIES.most));
    let value = |key: &str| {
        let mut pairs = (0..count).map_while(|pair| strings.checked_add(16 * pair));
        let value = pairs.find(|&pair| string(pair) == Some(key.as_bytes())).and_then(|pair| string(pair + 8));
        String::from_utf8_lossy(value.unwrap_or_default()).into_owned()
    };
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
    let (offset, size) = (field(24, 8)?, field(32, 8)?);
    let image = Image { kind, producer, triple: value("triple"), arch: value("arch") };
    Some(binary.part(Part::Image(Box::new(image)), offset..offset.saturating_add(size)))
}
