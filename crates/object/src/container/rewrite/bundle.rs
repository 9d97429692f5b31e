//! Offload bundles, plain and compressed, and offload binaries.

use std::io::{self, Read, Write};

use bytes::Bytes;
use md5::{Digest, Md5};
use wavelens_base::{Result, limits};

use super::slots::{self, PAGE};
use super::{Replacement, cut_short, put};
use crate::container::bundle::{MAGIC, Method, as_damage, read_compressed_header, read_table};
use crate::container::number;

/// Clang's level of zstd, then a slow one that is worth its time on a small bundle if it spares the host a move.
const LEVELS: [i32; 2] = [3, 19];
const LARGEST_FOR_SLOW_LEVEL: usize = 2 << 20;

pub fn plain(old: &[u8], entries: Vec<Replacement>) -> Result<Bytes> {
    let (table, _) = read_table(&mut &old[..]).map_err(as_damage)?;
    let (mut new, shifts) = slots::fill(old, &entries);
    let mut at = MAGIC.len() + 8;
    for entry in table {
        let replaced = entries.iter().find(|(range, _)| (range.start as u64..range.end as u64) == entry.range);
        // The host's empty entry may lie at the very end.
        let start = shifts.apply(entry.range.start).min(new.len() as u64);
        put(&mut new, at, 8, start)?;
        put(
            &mut new,
            at + 8,
            8,
            replaced.map_or(entry.range.end - entry.range.start, |(_, bytes)| bytes.len() as u64),
        )?;
        at += 24 + number(old, at as u64 + 16, 8).ok_or_else(cut_short)? as usize;
    }
    Ok(new.into())
}

/// Unpacks a bundle, lets `change` rewrite it, and packs that by the same method under a header of the same version.
pub fn repack(old: &[u8], room: Option<usize>, change: impl FnOnce(Bytes) -> Result<Bytes>) -> Result<Bytes> {
    let (method, stream) = read_compressed_header(old).map_err(as_damage)?;
    let (header, packed) = old.split_at(stream.start as usize);
    let mut unpacked = Vec::new();
    let most = limits::PATCHED_BUNDLE_BYTES;
    let read = method.unpack(packed).and_then(|stream| stream.take(most.most + 1).read_to_end(&mut unpacked));
    most.check(read.map_err(|error| as_damage(error.into()))? as u64)?;
    let unpacked = change(unpacked.into())?;

    let mut new = pack(method, header, &unpacked, LEVELS[0])?;
    if room.is_some_and(|room| new.len() > room) && unpacked.len() <= LARGEST_FOR_SLOW_LEVEL {
        new = pack(method, header, &unpacked, LEVELS[1])?;
    }
    // The sizes lie between the method and the hash. The first version has no total.
    let (hash_at, sizes) = (header.len() - 8, [new.len(), unpacked.len()]);
    let (sizes, width) = if number(old, 4, 2) == Some(1) { (&sizes[1..], 4) } else { (&sizes[..], (hash_at - 8) / 2) };
    for (at, &size) in (8..).step_by(width).zip(sizes) {
        put(&mut new, at, width, size as u64)?;
    }
    new[hash_at..header.len()].copy_from_slice(&Md5::digest(&unpacked)[..8]);
    Ok(new.into())
}

fn pack(method: Method, header: &[u8], bytes: &[u8], level: i32) -> io::Result<Vec<u8>> {
    match method {
        Method::Zlib => {
            let mut encoder = flate2::write::ZlibEncoder::new(header.to_vec(), flate2::Compression::best());
            encoder.write_all(bytes).and_then(|()| encoder.finish())
        }
        Method::Zstd => {
            let mut encoder = zstd::Encoder::new(header.to_vec(), level)?;
            // The entries for similar processors have much in common, far apart.
            encoder.long_distance_matching(true)?;
            encoder.set_pledged_src_size(Some(bytes.len() as u64))?;
            encoder.write_all(bytes).and_then(|()| encoder.finish())
        }
    }
}

/// An offload binary, whose image comes last. Readers allow no gap between two binaries, so it never shrinks, and it
/// grows by whole pages.
pub fn binary(old: &[u8], images: Vec<Replacement>) -> Result<Bytes> {
    let [(range, image)] = &images[..] else { return Err(cut_short()) };
    let (mut new, _) = slots::fill(old, &images);
    new.resize(old.len() + new.len().saturating_sub(old.len()).next_multiple_of(PAGE), 0);
    let (entry, size) = (number(old, 16, 8).ok_or_else(cut_short)? as usize, new.len() as u64);
    if range.start + slots::room(old, range) < old.len() && image.len() > range.len() {
        return Err(wavelens_base::Error::unsupported("its image cannot grow, since its tables follow it"));
    }
    put(&mut new, 8, 8, size)?;
    put(&mut new, entry + 32, 8, image.len() as u64)?;
    Ok(new.into())
}
