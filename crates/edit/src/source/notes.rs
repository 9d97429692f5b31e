//! Notes, and the metadata in them.

use std::fmt::Write;
use std::ops::Range;

use bytes::Bytes;
use object::elf;
use rustc_hash::FxHashSet;
use wavelens_base::names::append_quoted;
use wavelens_isa::Text;
use wavelens_object::CodeObject;
use wavelens_object::agreement::{self, Disagreement, Entry, Values};
use wavelens_object::code_object::{Abi, Note, Section};
use wavelens_object::metadata::{self, Kind, Value};

use super::data::append_data;
use super::outline::Piece;
use super::writer::Writer;

/// The note at the start of `bytes` and its size, if it is laid out as an assembler would do it.
pub fn read(bytes: &[u8]) -> Option<(Note<'_>, usize)> {
    let (head, rest) = bytes.split_first_chunk::<12>()?;
    let [owner_size, size, kind] = std::array::from_fn(|at| u32::from_le_bytes(head.as_chunks().0[at]));
    let mut rest = rest;
    let mut field = |size: u32| {
        let (field, padding) = rest.split_off(..(size as usize).checked_next_multiple_of(4)?)?.split_at(size as usize);
        padding.iter().all(|&byte| byte == 0).then_some(field)
    };
    let note = Note { owner: field(owner_size)?.strip_suffix(&[0])?, kind, data: field(size)? };
    Some((note, bytes.len() - rest.len()))
}

/// The addresses of a section's notes.
pub fn ranges(section: &Section) -> impl Iterator<Item = Range<u64>> {
    let (mut rest, mut at) = (if section.kind == elf::SHT_NOTE { &section.data[..] } else { &[] }, section.address);
    std::iter::from_fn(move || {
        let size = read(rest)?.1;
        let range = at..at.checked_add(size as u64)?;
        (rest, at) = (&rest[size..], range.end);
        Some(range)
    })
}

fn note_of<'a>(object: &'a CodeObject, piece: &Piece) -> Option<Note<'a>> {
    let section = &object.sections()[piece.section];
    Some(read(&section.data[(piece.range.start - section.address) as usize..])?.0)
}

/// Whether a note belongs with the functions of these names.
pub fn describes(object: &CodeObject, piece: &Piece, chosen: &FxHashSet<Bytes>) -> bool {
    let Some(note) = note_of(object, piece).filter(Note::is_metadata) else { return false };
    let has_one = |value: Value| {
        value.get(KERNELS).is_some_and(|list| list.items().iter().any(|kernel| is_chosen(kernel, chosen)))
    };
    object.abi() == Abi::Pal || Value::read(note.data).is_ok_and(has_one)
}

/// The key of the list that has an entry for each kernel.
pub const KERNELS: &str = "amdhsa.kernels";

/// The name of the descriptor that an entry of [`KERNELS`] is about.
pub fn descriptor_name<'a>(kernel: &'a Value) -> Option<&'a [u8]> {
    Some(kernel.get(".symbol")?.as_str()?.as_bytes())
}

fn is_chosen(kernel: &Value, chosen: &FxHashSet<Bytes>) -> bool {
    descriptor_name(kernel).and_then(|name| name.strip_suffix(b".kd")).is_some_and(|name| chosen.contains(name))
}

/// The entries of [`KERNELS`].
pub fn kernels_of<'v, 'a>(metadata: &'v mut Value<'a>) -> Option<&'v mut Vec<Value<'a>>> {
    if let Kind::Array(kernels) = &mut metadata.get_mut(KERNELS)?.kind { Some(kernels) } else { None }
}

/// The metadata as a tree, if that gives the same bytes again.
fn tree(data: &[u8]) -> Option<Value<'_>> {
    let mut reader = metadata::Reader::new(data);
    (reader.skip().is_ok() && reader.rest().is_empty()).then(|| Value::read(data).ok())?
}

impl Writer<'_> {
    pub(super) fn note(&mut self, piece: &Piece, out: &mut Text) {
        self.marks_before(piece.range.start, Some(piece.range.end), out);
        let Some(note) = note_of(&self.outline.object, piece) else { return };
        match note.is_metadata().then(|| tree(note.data)).flatten() {
            Some(metadata) => self.metadata(metadata, out),
            None => {
                _ = write!(out, "\t.long {}, 2f - 1f, {}\n\t.asciz ", note.owner.len() + 1, note.kind);
                append_quoted(note.owner, out);
                out.push("\n.p2align 2\n1:\n");
                _ = append_data(note.data, out);
                out.push("2:\n.p2align 2\n");
            }
        }
    }

    fn metadata(&self, mut metadata: Value, out: &mut Text) {
        if let Some((kernels, chosen)) = kernels_of(&mut metadata).zip(self.outline.chosen.as_ref()) {
            kernels.retain(|kernel| is_chosen(kernel, chosen));
        }
        if self.is_exact() {
            let entries = Entry::all_in(&metadata);
            agreement::disagreements_of(&self.outline.object, &entries)
                .iter()
                .for_each(|it| append_disagreement(it, out));
        }
        let name = if self.outline.object.abi() == Abi::Pal { "amdgpu_pal_metadata" } else { "amdgpu_metadata" };
        let is_unchecked = self.is_exact() && name == "amdgpu_metadata" && !metadata.hsa_faults().is_empty();
        _ = writeln!(out, ".{name}{}", if is_unchecked { " unchecked" } else { "" });
        metadata.write_yaml(out, self.is_exact());
        _ = writeln!(out, ".end_{name}");
    }
}

/// States one that came with the code object, so that the assembler can tell it from one that an edit makes.
fn append_disagreement(disagreement: &Disagreement, out: &mut Text) {
    out.push(".wavelens_disagreement ");
    append_quoted(disagreement.symbol.as_bytes(), out);
    if let Some(Values { fact, descriptor, metadata }) = disagreement.values {
        _ = write!(out, ", \"{}\", {descriptor}, {metadata}", fact.key());
    }
    out.byte(b'\n');
}
