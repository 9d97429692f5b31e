//! Gives a file other code objects, and rewrites each container around them.

mod archive;
mod bundle;
mod elf;
mod kpack;
mod pe;
mod rope;
mod slots;

use std::collections::BTreeMap;
use std::ops::Range;

use bytes::Bytes;
use object::FileKind;
use wavelens_base::{Error, Result};

use super::{Origin, Part, Piece, Step, host, number, opencl, series};
use crate::Input;
use crate::code_object::is_version_1;
pub use rope::Rope;
use slots::Shifts;

/// The way down to a part, and its new bytes.
type Change<'a> = (&'a [Step], Bytes);

/// A part of a container, its place there, and the changes within it.
type Changed<'a> = (Piece, Range<usize>, Vec<Change<'a>>);

/// A part of a container, and its new bytes.
type Replacement = (Range<usize>, Rope);

/// A section of a host file that has outgrown its place.
struct Grown {
    /// Where it was in the file.
    old: Range<usize>,
    bytes: Rope,
    /// Where its bundles were in it, and whether they have changed.
    members: Vec<(Range<u64>, bool)>,
    shifts: Shifts,
}

/// The whole new file. Bytes that no change concerns stay as they are.
pub fn rewrite(file: &Input, objects: Vec<(Origin, Bytes)>, warn: &mut dyn FnMut(String)) -> Result<Rope> {
    let changes = objects.iter().map(|(origin, bytes)| (&origin.steps[..], bytes.clone())).collect();
    if file.folder().is_some() {
        return Err(Error::usage("a folder cannot be patched; name the file that holds the code").in_file(file.name()));
    }
    if let Some((origin, _)) = objects.iter().find(|(origin, _)| origin.is_split_off() && *origin.file != *file.name())
    {
        let cause = format_args!(
            "this code was split off into {}; patch that archive, and keep the library as it is",
            origin.file
        );
        return Err(Error::usage(cause).in_file(file.name()));
    }
    let mut new = Rewriter { warn }.piece(&Piece::whole(file), changes, None)?;
    new.original = Some(file.clone());
    Ok(new)
}

struct Rewriter<'a> {
    warn: &'a mut dyn FnMut(String),
}

/// The changes within each part, in the order of the container.
fn by_part<'a>(container: &Piece, changes: Vec<Change<'a>>) -> Result<Vec<Changed<'a>>> {
    let mut parts = BTreeMap::new();
    for (steps, bytes) in changes {
        let (step, rest) = steps.split_first().ok_or_else(|| Error::usage("it is replaced twice"))?;
        parts.entry((step.range.start, step.range.end)).or_insert((step, Vec::new())).1.push((rest, bytes));
    }
    let mut free = 0;
    let part = |(step, changes): (&Step, _)| {
        let piece = container.part(step.part.clone(), step.range.clone());
        piece.check_whole()?;
        if std::mem::replace(&mut free, step.range.end) > step.range.start {
            return Err(Error::damaged("two of its parts overlap").at(step.range.start));
        }
        Ok((piece, step.range.start as usize..step.range.end as usize, changes))
    };
    parts.into_values().map(part).collect()
}

impl Rewriter<'_> {
    /// The new bytes of a piece. Past `room`, they cost its host a move.
    fn piece(&mut self, piece: &Piece, mut changes: Vec<Change>, room: Option<usize>) -> Result<Rope> {
        let rewritten = match (piece.origin.last(), &mut changes[..]) {
            (_, []) => Ok(piece.bytes.clone().into()),
            // Its loader goes by segments that no linker writes any more.
            (_, [([], bytes)]) if is_version_1(&piece.bytes) && !has_same_layout(&piece.bytes, bytes) => {
                Err(cannot_move())
            }
            (_, [([], bytes)]) => Ok(std::mem::take(bytes).into()),
            (Some(Part::CompressedBundle(_)), _) => bundle::repack(&piece.bytes, room, |bytes| {
                let unpacked = Piece { bytes, ..piece.clone() };
                bundle::plain(&unpacked.bytes, self.parts(&unpacked, changes)?)
            }),
            (Some(Part::Bundle(_)), _) => self.parts(piece, changes).and_then(|new| bundle::plain(&piece.bytes, new)),
            (Some(Part::OffloadBinary(_)), _) => {
                self.parts(piece, changes).and_then(|new| bundle::binary(&piece.bytes, new))
            }
            _ if super::kpack::is_archive(&piece.bytes) => kpack::archive(&piece.bytes, changes),
            _ if opencl::is_binary(&piece.bytes) => self.parts(piece, changes).and_then(|new| {
                let fit = new.iter().all(|(range, bytes)| range.len() == bytes.len());
                fit.then(|| slots::fill(&piece.bytes, &new).0).ok_or_else(cannot_move)
            }),
            _ if host::is_archive(&piece.bytes) => {
                self.parts(piece, changes).and_then(|new| archive::members(&piece.bytes, new))
            }
            (_, [([Step { part: Part::Section(_), .. }, ..], _), ..]) => self.host(piece, changes),
            (_, [([Step { part: Part::Pipeline(_), .. }, ..], _), ..]) => {
                Err(Error::unsupported("a capture records a run, and cannot be patched; `extract` its code object"))
            }
            (_, [([Step { part: Part::Zipped(path), .. }, ..], _), ..]) => Err(Error::unsupported(format_args!(
                "a zip or tar file cannot be patched; unpack it, and name `{path}`"
            ))),
            _ if !series::starts_one(&piece.bytes) => {
                Err(Error::unsupported("code cannot be put back into this file; patch what `extract` takes out of it"))
            }
            _ => self.parts(piece, changes).map(|new| slots::fill(&piece.bytes, &new).0),
        };
        rewritten.map_err(|error| piece.origin.blame(error))
    }

    fn parts(&mut self, container: &Piece, changes: Vec<Change>) -> Result<Vec<Replacement>> {
        let replace = |(part, range, changes): (Piece, Range<usize>, _)| {
            let room = container.origin.is_section().then(|| slots::room(&container.bytes, &range));
            Ok((range, self.piece(&part, changes, room)?))
        };
        by_part(container, changes)?.into_iter().map(replace).collect()
    }

    fn host(&mut self, host: &Piece, changes: Vec<Change>) -> Result<Rope> {
        let (mut file, kind) = (Rope::from(host.bytes.clone()), FileKind::parse(&host.bytes[..]));
        if kind == Ok(FileKind::Pe64) && pe::drop_signature(&mut file)? {
            (self.warn)(format!("{}: its signature no longer holds, and is left out; sign it again", host.origin));
        }
        // A move may close up the file, so later sections go first.
        for (section, old, changes) in by_part(host, changes)?.into_iter().rev() {
            let replacements = self.parts(&section, changes)?;
            let (mut bytes, shifts) = slots::fill(&section.bytes, &replacements);
            if bytes.len() <= old.len() && shifts.move_nothing() {
                bytes.resize(old.len());
                file.splice(old, bytes);
                continue;
            }
            let is_changed =
                |member: &Range<u64>| replacements.iter().any(|(range, _)| range.start as u64 == member.start);
            let members = series::members(&section).into_iter().map(|member| (member.clone(), is_changed(&member)));
            let grown = Grown { old, bytes, members: members.collect(), shifts };
            match kind {
                Ok(FileKind::Elf64) => elf::make_room(&mut file, &grown),
                Ok(FileKind::Pe64) => pe::make_room(&mut file, &grown),
                Ok(FileKind::Coff) => pe::make_room_in_object(&mut file, &grown),
                _ => Err(grown.refusal("only 64-bit ELF and Windows files can be given more")),
            }?;
        }
        if kind == Ok(FileKind::Pe64) {
            pe::update_checksum(&mut file)?;
        }
        Ok(file)
    }
}

impl Grown {
    fn refusal(&self, cause: &str) -> Error {
        Error::unsupported(format_args!("the GPU code has outgrown its place, and {cause}"))
    }

    /// Where a pointer into the section goes when the section moves from one address to another.
    fn follow(&self, pointer: u64, from: u64, to: u64) -> Option<u64> {
        let offset = pointer.checked_sub(from).filter(|&offset| offset <= self.old.len() as u64)?;
        Some(to.wrapping_add(self.shifts.apply(offset)))
    }

    /// Clears the old bundles that nothing needs any more, given the offsets of the pointers that have followed the
    /// section. Says whether those are all.
    fn vacate(&self, file: &mut Rope, mut followed: Vec<u64>) -> Result<bool> {
        followed.sort_unstable();
        let mut is_empty = true;
        for (member, is_changed) in &self.members {
            match followed.get(followed.partition_point(|&offset| offset < member.start)) {
                Some(offset) if member.contains(offset) => {
                    file.clear(self.old.start + member.start as usize..self.old.start + member.end as usize)
                }
                _ if *is_changed => return Err(self.refusal("the file has no record that could lead to a new place")),
                _ => is_empty = false,
            }
        }
        Ok(is_empty)
    }
}

/// Changes the pointers in the records that register bundles with the HIP runtime: a magic number, a version and the
/// bundle's address.
fn update_bundle_pointers(table: &mut [u8], mut change: impl FnMut(u64) -> u64) {
    let words = table.as_chunks_mut::<8>().0;
    for index in 1..words.len() {
        if words[index - 1].starts_with(&u32::from_be_bytes(*b"HIPF").to_le_bytes()) {
            words[index] = change(u64::from_le_bytes(words[index])).to_le_bytes();
        }
    }
}

/// Whether two ELF files have one size and one header.
fn has_same_layout(old: &[u8], new: &[u8]) -> bool {
    old.len() == new.len() && old.get(..64) == new.get(..64)
}

fn cannot_move() -> Error {
    Error::unsupported("code in a format this old cannot be laid out anew; make an edit that keeps every size")
}

fn cut_short() -> Error {
    Error::damaged("its headers are cut short or damaged")
}

/// Stores a little-endian number of `size` bytes.
fn put(bytes: &mut Rope, offset: u64, size: usize, value: u64) -> Result<()> {
    update(bytes, offset, size, |_| value)
}

/// Changes a little-endian number of `size` bytes.
fn update(bytes: &mut Rope, offset: u64, size: usize, change: impl FnOnce(u64) -> u64) -> Result<()> {
    let field = records::<u8>(bytes, offset, size)?;
    let value = change(number(field, 0, size).ok_or_else(cut_short)?);
    if size < 8 && value >> (8 * size) != 0 {
        return Err(Error::unsupported("it would outgrow the sizes that its format can state"));
    }
    field.copy_from_slice(&value.to_le_bytes()[..size]);
    Ok(())
}

/// The `count` records at `offset`, to read and change.
fn records<T: object::Pod>(bytes: &mut Rope, offset: u64, count: usize) -> Result<&mut [T]> {
    let bytes = count.checked_mul(size_of::<T>()).and_then(|size| bytes.edit(offset, size)).ok_or_else(cut_short)?;
    object::pod::slice_from_all_bytes_mut(bytes).map_err(|()| cut_short())
}
