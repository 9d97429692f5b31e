//! Bundles and offload binaries laid end to end, as a linker leaves them: one for each translation unit.

use std::iter;
use std::ops::Range;

use wavelens_base::Result;

use super::{Contents, Piece, Wanted, bundle, offload_binary};

/// What may lie between two members of a series.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Gaps {
    Padding,
    /// The rest of a file whose section table is lost.
    Anything,
}

pub(super) fn starts_one(bytes: &[u8]) -> bool {
    bundle::is_plain(bytes) || bundle::is_compressed(bytes) || bytes.starts_with(offload_binary::MAGIC)
}

pub(super) fn entries(series: Piece, gaps: Gaps, wanted: &Wanted) -> Contents {
    let (mut at, mut number, mut expected, wanted) = (0, 0, gaps, wanted.clone());
    let members = iter::from_fn(move || {
        let rest = series.bytes.get(at..)?;
        let gap = next_start(rest).unwrap_or(rest.len());
        let stray = (expected == Gaps::Padding).then(|| rest[..gap].iter().position(|byte| !matches!(byte, 0 | 0xcc)));
        let stray = stray.flatten().map(|stray| series.damaged((at + stray) as u64, "expected an offload bundle"));
        at += gap;
        if stray.is_some() || gap == rest.len() {
            return stray.map(Err);
        }
        let member = open(&series, at as u64, number, &wanted);
        number += 1;
        // Where a damaged member ends is not known, so the search goes on from just inside it.
        (at, expected) = match &member {
            Ok((end, _)) => (usize::try_from(*end).unwrap_or(usize::MAX).max(at + 1), gaps),
            Err(_) => (at + 1, Gaps::Anything),
        };
        Some(member.map(|(_, contents)| contents))
    });
    Box::new(members.flat_map(|member| member.unwrap_or_else(|error| Box::new(iter::once(Err(error))))))
}

/// Where each sound member lies.
pub(super) fn members(series: &Piece) -> Vec<Range<u64>> {
    let mut at = 0;
    let next = || {
        let start = at + next_start(series.bytes.get(at as usize..)?)? as u64;
        at = open(series, start, 0, &Wanted::default()).ok()?.0.max(start + 1);
        Some(start..at)
    };
    iter::from_fn(next).collect()
}

fn next_start(bytes: &[u8]) -> Option<usize> {
    memchr::memchr3_iter(bundle::MAGIC[0], bundle::COMPRESSED_MAGIC[0], offload_binary::MAGIC[0], bytes)
        .find(|&at| starts_one(&bytes[at..]))
}

/// Where the member at `start` ends, and its entries.
fn open(series: &Piece, start: u64, number: usize, wanted: &Wanted) -> Result<(u64, Contents)> {
    let bytes = &series.bytes[start as usize..];
    if bundle::is_plain(bytes) {
        bundle::open_plain(series, start, number)
    } else if bundle::is_compressed(bytes) {
        bundle::open_compressed(series, start, number, wanted)
    } else {
        offload_binary::open(series, start, number)
    }
}
