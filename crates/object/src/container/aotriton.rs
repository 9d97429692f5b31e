//! AOTriton's `.aks2` files: a header, and one xz stream with a directory and the code objects.

use bytes::Bytes;
use lzma_rust2::XzReader;
use wavelens_base::{Error, Result};

use super::{Contents, Part, Piece, number, unpack};

const HEADER_BYTES: usize = 16;

/// An entry starts with the sizes of LDS and of a workgroup, then its offset, its size and the length of its name.
const ENTRY_BYTES: usize = 20;

pub(super) fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(b"AKS2") && bytes.get(HEADER_BYTES..).is_none_or(|stream| stream.starts_with(b"\xfd7zX"))
}

pub(super) fn images(file: &Piece) -> Result<Contents> {
    let field = |offset| number(&file.bytes, offset, 4).ok_or_else(|| Error::damaged("its header is cut short"));
    let (size, count, directory_size) = (field(4)?, field(8)?, field(12)?);
    let stream = XzReader::new_mem_limit(&file.bytes[HEADER_BYTES..], false, unpack::XZ_KIB);
    let mut directory = unpack::all(stream, size, file.bytes.len())?;
    let images = directory.split_off(directory_size.min(size) as usize);

    let (origin, packed) = (file.origin.clone(), HEADER_BYTES as u64..file.bytes.len() as u64);
    let (mut left, mut unclaimed) = (count, images.len());
    Ok(Box::new(std::iter::from_fn(move || {
        left = left.checked_sub(1)?;
        let entry = next_entry(&mut directory, &images).filter(|(_, image)| image.len() <= unclaimed);
        let Some((name, image)) = entry else {
            left = 0;
            return Some(Err(Error::damaged("its directory is cut short or damaged").in_file(&origin)));
        };
        unclaimed -= image.len();
        Some(Ok(Piece::new(origin.then(Part::Packed(name), packed.clone()), image)))
    })))
}

/// A kernel that did not compile has an empty image.
fn next_entry(directory: &mut Bytes, images: &Bytes) -> Option<(String, Bytes)> {
    let field = |offset| number(directory, offset, 4).map(|value| value as usize);
    let (offset, size, name_size) = (field(8)?, field(12)?, field(16)?);
    let name = directory.get(ENTRY_BYTES..)?.get(..name_size)?;
    let name = String::from_utf8_lossy(name.strip_suffix(b"\0")?).into();
    let image = images.slice_ref(images.get(offset..)?.get(..size)?);
    *directory = directory.slice(ENTRY_BYTES + name_size..);
    Some((name, image))
}
