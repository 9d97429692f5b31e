//! Replaces parts that lie end to end, with zeros between them.

use std::ops::Range;

use bytes::Bytes;

use super::{Replacement, Rope};

/// What moves, moves by whole pages, so that it keeps its alignment.
pub const PAGE: usize = 4096;

/// How far the bytes from some offsets on have moved.
#[derive(Default)]
pub struct Shifts(Vec<(u64, u64)>);

impl Shifts {
    pub fn move_nothing(&self) -> bool {
        self.0.iter().all(|shift| shift.1 == 0)
    }

    pub fn apply(&self, offset: u64) -> u64 {
        offset.saturating_add(
            self.0[..self.0.partition_point(|shift| shift.0 <= offset)].last().map_or(0, |shift| shift.1),
        )
    }
}

/// The size of a part with the zeros after it.
pub fn room(bytes: &[u8], part: &Range<usize>) -> usize {
    part.len() + bytes[part.end..].iter().take_while(|&&byte| byte == 0).count()
}

/// Puts each replacement where its part was. One that does not fit there pushes on what follows it.
pub fn fill(old: &Bytes, replacements: &[Replacement]) -> (Rope, Shifts) {
    let (mut new, mut shifts, mut done) = (Rope::default(), Shifts::default(), 0);
    for (range, bytes) in replacements {
        new.append(old.slice(done.min(range.start)..range.start));
        let (start, room) = (new.len(), room(old, range));
        new.append(bytes.clone());
        done = range.start + room;
        // Nothing follows the last part, so nothing needs its size.
        let size = match bytes.len().checked_sub(room) {
            Some(more) if done < old.len() => room + more.next_multiple_of(PAGE),
            None if range.end < old.len() => room,
            _ => bytes.len(),
        };
        new.resize(start + size);
        // A pointer to the end of an offload binary's image is up to 7 bytes short of the end of the binary.
        let from = range.end.saturating_sub(7).max(range.start + 1);
        shifts.0.push((from as u64, new.len().saturating_sub(done) as u64));
    }
    new.append(old.slice(done..));
    (new, shifts)
}
