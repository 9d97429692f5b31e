//! Offload bundles, plain and compressed, and offload binaries.

use std::io::{self, Write};
use std::ops::Range;

use bytes::Bytes;
use md5::{Digest, Md5};
use wavelens_base::{Error, Result, limits};

use super::slots::{self, PAGE, Shifts};
use super::{Replacement, Rope, cut_short, put, records};
use crate::container::bundle::{MAGIC, Method, as_damage, read_compressed_header, read_table};
use crate::container::offload_binary::{self, IMAGE_FIELD};
use crate::container::{number, unpack};

/// Clang's level of zstd, then a slow one that is worth its time on a small bundle if it spares the host a move.
const LEVELS: [i32; 2] = [3, 19];
const LARGEST_FOR_SLOW_LEVEL: usize = 2 << 20;

pub fn plain(old: &Bytes, entries: Vec<Replacement>) -> Result<Rope> {
    let (table, _) = read_table(&mut &old[..]).map_err(as_damage)?;
    let (mut new, shifts) = slots::fill(old, &entries);
    let mut at = MAGIC.len() as u64 + 8;
    for entry in table {
        put_place(&mut new, at, &entry.range, &entries, &shifts)?;
        at += 24 + number(old, at + 16, 8).ok_or_else(cut_short)?;
    }
    Ok(new)
}

/// Unpacks a bundle, lets `change` rewrite it, and packs that by the same method under a header of the same version.
pub fn repack(old: &[u8], room: Option<usize>, change: impl FnOnce(Bytes) -> Result<Rope>) -> Result<Rope> {
    let (method, stream) = read_compressed_header(old).map_err(as_damage)?;
    let (header, packed) = old.split_at(stream.start as usize);
    // The sizes lie between the method and the hash. The first version has no total.
    let hash_at = header.len() as u64 - 8;
    let has_total = number(old, 4, 2) != Some(1);
    let width = if has_total { (hash_at - 8) / 2 } else { 4 };
    let (size_at, most) = (hash_at - width, limits::PATCHED_BUNDLE_BYTES);

    let size = number(old, size_at, width as usize).ok_or_else(cut_short)?;
    most.check(size)?;
    // The vector that takes it doubles as it grows.
    limits::afford(2 * size)?;
    let unpacked = unpack::some(method.unpack(packed)?, size + 1, packed.len()).map_err(unpack::failure)?;
    if unpacked.len() as u64 != size {
        return Err(unpack::failure(format_args!("it does not have the {size} bytes that its header states")));
    }
    let unpacked = change(unpacked)?;

    let mut new = pack(method, header, &unpacked, LEVELS[0])?;
    if room.is_some_and(|room| new.len() > room) && unpacked.len() <= LARGEST_FOR_SLOW_LEVEL {
        new = pack(method, header, &unpacked, LEVELS[1])?;
    }
    if has_total {
        let total = new.len() as u64;
        put(&mut new, 8, width as usize, total)?;
    }
    put(&mut new, size_at, width as usize, unpacked.len() as u64)?;
    let hash = unpacked.chunks().fold(Md5::new(), Md5::chain_update).finalize();
    records::<u8>(&mut new, hash_at, 8)?.copy_from_slice(&hash[..8]);
    Ok(new)
}

fn pack(method: Method, header: &[u8], bytes: &Rope, level: i32) -> io::Result<Rope> {
    let feed = |encoder: &mut dyn Write| bytes.chunks().try_for_each(|chunk| encoder.write_all(chunk));
    let packed = match method {
        Method::Zlib => {
            let mut encoder = flate2::write::ZlibEncoder::new(header.to_vec(), flate2::Compression::best());
            feed(&mut encoder).and_then(|()| encoder.finish())
        }
        Method::Zstd => {
            let mut encoder = zstd::Encoder::new(header.to_vec(), level)?;
            // The entries for similar processors have much in common, far apart.
            encoder.long_distance_matching(true)?;
            encoder.set_pledged_src_size(Some(bytes.len() as u64))?;
            feed(&mut encoder).and_then(|()| encoder.finish())
        }
    };
    packed.map(Rope::from)
}

/// An offload binary, whose images come last. Readers allow no gap between two binaries, so it never shrinks, and it
/// grows by whole pages.
pub fn binary(old: &Bytes, images: Vec<Replacement>) -> Result<Rope> {
    let (mut new, shifts) = slots::fill(old, &images);
    new.resize(old.len() + new.len().saturating_sub(old.len()).next_multiple_of(PAGE));
    let size = new.len() as u64;
    put(&mut new, 8, 8, size)?;
    for entry in offload_binary::entries(old)? {
        if shifts.apply(entry.tables_end) != entry.tables_end {
            return Err(Error::unsupported("its image cannot grow, since its tables follow it"));
        }
        put_place(&mut new, entry.offset + IMAGE_FIELD, &entry.range, &images, &shifts)?;
    }
    Ok(new)
}

/// Stores the new offset and size of the part that lay at `old`.
fn put_place(new: &mut Rope, at: u64, old: &Range<u64>, parts: &[Replacement], shifts: &Shifts) -> Result<()> {
    let replaced = parts.iter().find(|(range, _)| (range.start as u64..range.end as u64) == *old);
    // An empty part may lie at the very end.
    let start = shifts.apply(old.start).min(new.len() as u64);
    put(new, at, 8, start)?;
    put(new, at + 8, 8, replaced.map_or(old.end - old.start, |(_, bytes)| bytes.len() as u64))
}
