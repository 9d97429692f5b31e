//! The whole source of one code object, put together from a user's text and the original's own.

use std::collections::BTreeMap;
use std::ops::Range;

use bytes::Bytes;
use wavelens_base::source_map::Quotation;
use wavelens_base::{Error, Result};
use wavelens_isa::Text;
use wavelens_object::{CodeObject, Input};

use super::matching::UserText;
use super::original::Original;
use super::version1::Version1;
use super::{Edit, Position};
use crate::links::Spot;
use crate::source::{Caches, Insertions, Kind, Writer};

const NO_FILLING: &str = ".wavelens_fill_sources 0\n";

pub struct Draft {
    pub text: Input,
    /// Which file each part of it is from.
    pub quotations: Vec<Quotation>,
    /// For each of the user's blocks of metadata, where the note that it changes starts in its section. Those blocks
    /// follow the original's.
    pub notes: Vec<u64>,
    pub version1: Version1,
}

struct Binder<'a> {
    original: &'a Original,
    writer: Writer<'a>,
    text: Text,
    quotations: Vec<Quotation>,
}

impl Draft {
    /// The original's own source, with edits.
    pub fn of_edits(original: &Original, edits: &[Edit]) -> Result<Draft> {
        let (object, mut insertions) = (original.object(), Insertions::new());
        for Edit { section, address, position, lines } in edits.iter().cloned() {
            let insertion = insertions.entry((section, address)).or_default();
            match position {
                Position::Before => insertion.before.extend(lines),
                Position::Instead => insertion.instead.get_or_insert_default().extend(lines),
                Position::After => insertion.after.extend(lines),
            }
        }
        if let Some((_, address)) = misplaced(object, &insertions) {
            return Err(object.origin().blame(Error::usage(format_args!("no instruction starts at {address:#x}"))));
        }
        let mut caches = Caches::default();
        let mut binder = Binder::new(original, &mut caches);
        binder.writer.insertions = Some(&insertions);
        for (index, piece) in original.outline.pieces.iter().enumerate() {
            binder
                .own_piece(index, insertions.range(piece.start()..(piece.section, piece.range.end)).next().is_some())?;
        }
        let (quotations, notes, version1) = Default::default();
        Ok(Draft { text: input(&original.own_name(), binder.text), quotations, notes, version1 })
    }

    /// One text that is whole, or any number that are partial.
    pub fn of_texts(original: &Original, texts: &[UserText]) -> Result<Draft> {
        if let [whole @ UserText { file, text, unit, .. }] = texts
            && unit.parts.is_empty()
        {
            let quotation = Quotation { start: 0, file: (**file).into(), line: whole.line_at(unit.range.start) };
            let text = Input::from_bytes(file, text.slice(unit.range.clone()));
            return Ok(Draft { text, quotations: vec![quotation], notes: Vec::new(), version1: Version1::of(texts) });
        }
        Binder::new(original, &mut Caches::default()).bind(texts)
    }
}

fn input(name: &str, text: Text) -> Input {
    struct Owner(Text);
    impl AsRef<[u8]> for Owner {
        fn as_ref(&self) -> &[u8] {
            self.0.as_bytes()
        }
    }
    Input::from_bytes(name, Bytes::from_owner(Owner(text)))
}

/// The first place with an edit that is not the start of an instruction.
fn misplaced(object: &CodeObject, insertions: &Insertions) -> Option<Spot> {
    let mut left = insertions.keys().copied().peekable();
    while let Some(&first) = left.peek() {
        let instructions =
            object.function_at(first.0, first.1).into_iter().flat_map(|function| function.instructions());
        instructions.for_each(|(address, _)| _ = left.next_if_eq(&(first.0, address)));
        if left.peek() == Some(&first) {
            return Some(first);
        }
    }
    None
}

/// A range of a user's file.
type Passage<'a> = (&'a UserText, Range<usize>);

impl<'a> Binder<'a> {
    fn new(original: &'a Original, caches: &'a mut Caches) -> Binder<'a> {
        Binder { original, writer: Writer::new(&original.outline, caches), text: Text::new(), quotations: Vec::new() }
    }

    /// Writes a piece of the original. Most of them need not be spelled out and assembled again.
    fn own_piece(&mut self, index: usize, is_edited: bool) -> Result<()> {
        let (object, piece) = (self.original.object(), &self.original.outline.pieces[index]);
        match piece.kind {
            Kind::Code(function) if !is_edited && self.original.can_copy(&object.functions()[function]) => {}
            Kind::Note => {}
            _ => return self.writer.pieces(index..index + 1, &mut self.text),
        }
        self.writer.copy(index, &mut self.text);
        Ok(())
    }

    fn bind(mut self, texts: &[UserText]) -> Result<Draft> {
        let (mut replacements, notes) = self.replacements(texts)?;
        for (number, text) in texts.iter().enumerate() {
            let (start, version, end) = (text.unit.range.start, &text.unit.version, text.unit.parts[0].0);
            // One source has one version line.
            let skipped = if number > 0 && (start..end).contains(&version.start) { version.clone() } else { end..end };
            self.quote((text, start..skipped.start));
            self.quote((text, skipped.end.min(end)..end));
        }
        self.resume(0);
        self.writer.source_files(&mut self.text);
        let (pieces, mut replaced) = (&self.original.outline.pieces, Vec::new());
        for (index, piece) in pieces.iter().enumerate().filter(|(_, piece)| piece.kind != Kind::Heading) {
            let Some(passage) = replacements.remove(&index) else {
                self.own_piece(index, false)?;
                if piece.kind == Kind::SectionStart {
                    self.text.push(format!(".Lsection{}:\n", piece.section));
                }
                continue;
            };
            replaced.push(piece);
            if let Kind::Code(function) = piece.kind {
                self.writer.wave(self.original.object().functions()[function].target.wave, &mut self.text);
                // The user's text says so itself if it is filled.
                self.text.push(NO_FILLING);
                self.writer.forget_line(&mut self.text);
            }
            self.quote(passage);
            self.resume(piece.section);
        }
        let start_of =
            |index: usize| pieces[index].range.start - self.original.object().sections()[pieces[index].section].address;
        let starts = notes.iter().map(|&(index, _)| start_of(index)).collect();
        let mut version1 = Version1::of(texts);
        version1.define_labels(self.original, &replaced, &mut self.text);
        notes.into_iter().for_each(|(_, passage)| self.quote(passage));
        Ok(Draft { text: input(&texts[0].file, self.text), quotations: self.quotations, notes: starts, version1 })
    }

    /// The user's text for each piece that it replaces, and for each note that it changes.
    #[expect(clippy::type_complexity, reason = "both are pieces with their passages")]
    fn replacements<'t>(
        &self,
        texts: &'t [UserText],
    ) -> Result<(BTreeMap<usize, Passage<'t>>, Vec<(usize, Passage<'t>)>)> {
        let pieces = self.original.outline.pieces.iter().enumerate();
        let by_place: BTreeMap<_, _> = pieces.map(|(index, piece)| ((piece.start(), piece.range.end), index)).collect();
        let (mut replacements, mut notes) = (BTreeMap::new(), Vec::new());
        for text in texts {
            let ends = text.unit.parts.iter().skip(1).map(|part| part.0).chain([text.unit.range.end]);
            for (&(start, place), end) in text.unit.parts.iter().zip(ends) {
                let index = place.filter(|(spot, end)| spot.1 < *end).and_then(|place| by_place.get(&place));
                let index = *index.ok_or_else(|| text.refusal(start, "this names no part of the code object"))?;
                if self.original.outline.pieces[index].kind == Kind::Note {
                    notes.push((index, (text, start..end)));
                } else if replacements.insert(index, (text, start..end)).is_some() {
                    return Err(text.refusal(start, "this part of the code object is replaced twice"));
                }
            }
        }
        Ok((replacements, notes))
    }

    fn quote(&mut self, (text, range): Passage) {
        self.quotations.push(Quotation {
            start: self.text.len(),
            file: (*text.file).into(),
            line: text.line_at(range.start),
        });
        self.text.push(&text.text[range]);
        self.text.byte(b'\n');
    }

    /// Goes back to the original's own text, whatever the user's has changed.
    fn resume(&mut self, section: usize) {
        let file = self.original.own_name().into();
        self.quotations.push(Quotation { start: self.text.len(), file, line: 1 });
        self.original.outline.wave.into_iter().for_each(|wave| self.writer.wave(wave, &mut self.text));
        self.text.push(NO_FILLING);
        self.writer.filling(&mut self.text);
        if section != 0 {
            self.writer.enter_section(section, &mut self.text);
        }
    }
}
