//! ROCm's `.kpack` archives.

use std::collections::BTreeMap;

use bytes::Bytes;
use wavelens_base::{Error, Result};

use super::{Change, Rope, cut_short, put};
use crate::container::Step;
use crate::container::kpack::{Entry, TABLE_FIELD, Table};
use crate::metadata::{Kind, Value};

/// The level of ROCm's own packer.
const LEVEL: i32 = 3;

/// Replaces blobs. Those after them move up, as they are, and the table is written anew.
pub fn archive(old: &Bytes, changes: Vec<Change>) -> Result<Rope> {
    let Table { offset, mut value, is_compressed, blobs, entries } = Table::read(old)?;
    let mut objects: BTreeMap<_, _> = changes.into_iter().map(|(steps, bytes)| (key(steps), bytes)).collect();
    let (mut new, mut done) = (Rope::default(), 0);
    // Where each replaced blob ended, and ends now.
    let mut ends = vec![(0, 0)];
    for (index, entry) in entries.iter().enumerate() {
        let Some(object) = objects.remove(&vec![entry.unit.clone(), entry.target.clone()]) else { continue };
        let blob = &blobs[entry.ordinal];
        let is_shared = entries[..index].iter().any(|before| blobs[before.ordinal].end > blob.start)
            || entries.get(index + 1).is_some_and(|next| blobs[next.ordinal].start < blob.end);
        if is_shared {
            return Err(Error::unsupported(format_args!("{} shares its bytes with another entry", entry.unit)));
        }
        new.append(old.slice(done..blob.start as usize));
        if let Some(size) = field(&mut value, entry, "original_size") {
            size.kind = Kind::Unsigned(object.len() as u64);
        }
        if is_compressed {
            let (frame, size_at) = (zstd::bulk::compress(&object, LEVEL)?, new.len() as u64 - 4);
            put(&mut new, size_at, 4, frame.len() as u64)?;
            new.append(frame);
        } else {
            new.append(object);
        }
        done = blob.end as usize;
        ends.push((blob.end, new.len() as u64));
    }
    if !objects.is_empty() {
        return Err(Error::usage("the archive does not have the entry that is to be replaced"));
    }
    new.append(old.slice(done..offset as usize));

    let moved = |offset: u64| {
        let (old_end, new_end) = ends[ends.partition_point(|&(old_end, _)| old_end <= offset) - 1];
        new_end + (offset - old_end)
    };
    move_ranges(&mut value, is_compressed, moved).ok_or_else(cut_short)?;
    put(&mut new, TABLE_FIELD, 8, moved(offset))?;
    let mut table = Vec::new();
    value.write(&mut table);
    new.append(table);
    Ok(new)
}

/// The unit and the target.
fn key(steps: &[Step]) -> Vec<String> {
    steps.iter().map(|step| step.part.to_string()).collect()
}

fn field<'t, 'a>(table: &'t mut Value<'a>, entry: &Entry, name: &str) -> Option<&'t mut Value<'a>> {
    table.get_mut("toc")?.get_mut(&entry.unit)?.get_mut(&entry.target)?.get_mut(name)
}

/// Leads the ranges of the file that the table states to their new places.
fn move_ranges(table: &mut Value, is_compressed: bool, moved: impl Fn(u64) -> u64) -> Option<()> {
    let move_range = |map: &mut Value, offset: &str, size: &str| {
        let start = map.get(offset)?.as_u64()?;
        let end = start + map.get(size)?.as_u64()?;
        map.get_mut(offset)?.kind = Kind::Unsigned(moved(start));
        map.get_mut(size)?.kind = Kind::Unsigned(moved(end).checked_sub(moved(start))?);
        Some(())
    };
    if is_compressed {
        return move_range(table, "zstd_offset", "zstd_size");
    }
    let Kind::Array(blobs) = &mut table.get_mut("blobs")?.kind else { return None };
    blobs.iter_mut().try_for_each(|blob| move_range(blob, "offset", "size"))
}
