//! Archives, in the formats of GNU, BSD and Windows.

use std::ops::Range;

use bytes::Bytes;
use wavelens_base::{Error, Result};

use super::{Replacement, Rope, cut_short, records, update};
use crate::container::number;

const HEADER: usize = 60;
const SIZE_FIELD: Range<usize> = 48..58;

/// Rewrites the members, and the offsets in the tables of symbols.
pub fn members(old: &Bytes, replacements: Vec<Replacement>) -> Result<Rope> {
    let mut new = Rope::from(old.slice(..object::archive::MAGIC.len()));
    let (mut at, mut moves, mut tables) = (new.len(), Vec::new(), Vec::new());
    let mut replacements = replacements.into_iter().peekable();
    while let Some(header) = old.get(at..at + HEADER) {
        let size: usize =
            str::from_utf8(&header[SIZE_FIELD]).ok().and_then(|size| size.trim().parse().ok()).ok_or_else(cut_short)?;
        let (start, end) = (new.len(), at + HEADER + size);
        let member = old.get(at..end).ok_or_else(cut_short)?;
        moves.push((at as u64, start as u64));
        match replacements.next_if(|(range, _)| range.end == end) {
            None => new.append(old.slice_ref(member)),
            Some((range, bytes)) => {
                // BSD's long names come before the data, and count towards its size.
                new.append(old.slice_ref(old.get(at..range.start).ok_or_else(cut_short)?));
                new.append(bytes);
                // Growth by a multiple of 8 keeps the alignment of the members after it, and ELF takes the padding.
                new.resize(new.len() + (member.len().wrapping_sub(new.len() - start)) % 8);
                let size = format!("{:<10}", new.len() - start - HEADER);
                records::<u8>(&mut new, start as u64, HEADER)?[SIZE_FIELD]
                    .copy_from_slice(size.as_bytes().get(..10).filter(|_| size.len() == 10).ok_or_else(too_large)?);
            }
        }
        tables.extend(Table::of(member, !tables.is_empty()).map(|table| (table, start + HEADER..new.len())));
        new.append(vec![b'\n'; new.len() % 2]);
        at = end.next_multiple_of(2);
    }
    let moved =
        |offset: u64| moves.binary_search_by_key(&offset, |&(old, _)| old).map_or(offset, |index| moves[index].1);
    for (table, range) in tables {
        table.update(&mut new, range, moved)?;
    }
    Ok(new)
}

fn too_large() -> Error {
    Error::unsupported("the archive would outgrow its table of symbols")
}

/// A table that gives the offsets of members.
enum Table {
    /// A count and offsets, big-endian and of this width.
    Gnu(usize),
    /// The second table of a Windows library: the same, little-endian.
    Windows,
    /// After a name of this length: a size, and pairs of a name and an offset, of this width.
    Bsd(usize, usize),
}

impl Table {
    fn of(member: &[u8], is_second: bool) -> Option<Table> {
        let name = member[..16].trim_ascii_end();
        let long = name.strip_prefix(b"#1/").and_then(|length| str::from_utf8(length).ok()?.parse().ok());
        match long.map_or(Some(name), |length| member[HEADER..].get(..length))? {
            b"/" if is_second => Some(Table::Windows),
            b"/" => Some(Table::Gnu(4)),
            b"/SYM64/" => Some(Table::Gnu(8)),
            name if name.starts_with(b"__.SYMDEF_64") => Some(Table::Bsd(long.unwrap_or(0), 8)),
            name if name.starts_with(b"__.SYMDEF") => Some(Table::Bsd(long.unwrap_or(0), 4)),
            _ => None,
        }
    }

    fn update(&self, archive: &mut Rope, place: Range<usize>, moved: impl Fn(u64) -> u64) -> Result<()> {
        let (start, width, stride) = match *self {
            Table::Gnu(width) => (0, width, width),
            Table::Windows => (0, 4, 4),
            Table::Bsd(name, width) => (name, width, 2 * width),
        };
        let turn =
            |value: u64| if matches!(self, Table::Gnu(_)) { value.swap_bytes() >> (64 - 8 * width) } else { value };
        let table = records(archive, place.start as u64, place.len())?;
        let count = turn(number(table, start as u64, width).ok_or_else(cut_short)?) as usize;
        let count = if matches!(self, Table::Bsd(..)) { count / stride } else { count };
        for at in (place.start + start + stride..).step_by(stride).take(count) {
            if at + width > place.end {
                return Err(cut_short());
            }
            let mut fits = true;
            update(archive, at as u64, width, |offset| {
                let new = moved(turn(offset));
                fits = turn(turn(new)) == new;
                turn(new)
            })?;
            if !fits {
                return Err(too_large());
            }
        }
        Ok(())
    }
}
