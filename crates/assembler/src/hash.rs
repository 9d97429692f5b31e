//! Hashes of names and statements. Tables store 32 bits of each, which spare most looks at the text.

use std::hash::Hasher;

use rustc_hash::FxHasher;

#[inline(always)]
pub fn hash(text: &[u8]) -> u32 {
    let mut hasher = FxHasher::default();
    hasher.write(text);
    hasher.finish() as u32
}

/// A table reads both ends of a hash.
#[inline]
pub fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
