//! The sections so far, and the directives that choose among them.

use std::sync::Arc;

use object::elf::*;
use rustc_hash::{FxHashMap, FxHashSet};
use wavelens_base::limits;

use super::Statement;
use super::subsections::{Starts, Subsections};
use crate::cursor::{Cursor, shown};
use crate::object::{Group, Section};
use crate::pass::Pass;
use crate::symbols::Point;
use crate::{Explain, Outcome, Span, affordable, error, within};

/// What a section is unless the source says otherwise, by its name or the start of its name.
const BY_NAME: &[(&str, u32, u32)] = &[
    (".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR),
    (".init", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR),
    (".fini", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR),
    (".rodata", SHT_PROGBITS, SHF_ALLOC),
    (".data", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE),
    (".bss", SHT_NOBITS, SHF_ALLOC | SHF_WRITE),
    (".init_array", SHT_INIT_ARRAY, SHF_ALLOC | SHF_WRITE),
    (".fini_array", SHT_FINI_ARRAY, SHF_ALLOC | SHF_WRITE),
    (".note", SHT_NOTE, 0),
];

#[rustfmt::skip]
const FLAGS: &[(u8, &str, u32)] = &[
    (b'a', "alloc", SHF_ALLOC), (b'w', "write", SHF_WRITE), (b'x', "execinstr", SHF_EXECINSTR),
    (b'M', "merge", SHF_MERGE), (b'S', "strings", SHF_STRINGS), (b'G', "group", SHF_GROUP), (b'T', "tls", SHF_TLS),
    (b'o', "link_order", SHF_LINK_ORDER), (b'e', "exclude", SHF_EXCLUDE), (b'R', "retain", SHF_GNU_RETAIN),
];

#[rustfmt::skip]
const KINDS: &[(&str, u32)] = &[
    ("progbits", SHT_PROGBITS), ("nobits", SHT_NOBITS), ("note", SHT_NOTE),
    ("init_array", SHT_INIT_ARRAY), ("fini_array", SHT_FINI_ARRAY), ("preinit_array", SHT_PREINIT_ARRAY),
];

/// Sections of one name differ by their group, or by a number after `unique`.
type Identity = (Arc<[u8]>, Option<Group>, Option<u32>);

/// A section's index, and the number of one of its subsections.
pub type Part = (usize, u32);

pub struct Sections {
    pub all: Vec<Section>,
    current: usize,
    previous: Part,
    pushed: Vec<(Part, Part)>,
    subsections: Subsections,
    by_identity: FxHashMap<Identity, usize>,
    pub names: FxHashSet<Arc<[u8]>>,
    /// Where each section that has fragments goes on.
    latest_fragments: FxHashMap<usize, usize>,
    /// The bytes that data directives have made.
    filled: u64,
}

impl Sections {
    pub fn new() -> Sections {
        let text = Section { alignment: 4, ..usual(b".text") };
        let by_identity = FxHashMap::from_iter([((text.name.clone(), None, None), 0)]);
        let (previous, pushed, subsections, latest_fragments) = Default::default();
        Sections {
            names: FxHashSet::from_iter([text.name.clone()]),
            all: vec![text],
            current: 0,
            previous,
            pushed,
            subsections,
            by_identity,
            latest_fragments,
            filled: 0,
        }
    }

    #[inline]
    pub fn current(&mut self) -> &mut Section {
        &mut self.all[self.current]
    }

    #[inline]
    pub fn point(&self) -> Point {
        Point { section: self.current, offset: self.all[self.current].size() }
    }

    #[inline]
    pub fn code(&mut self, code: &[u8], span: &Span) -> Outcome {
        let section = self.current();
        if section.kind == SHT_NOBITS {
            return Err(only_zeros(section, span));
        }
        section.data.extend_from_slice(code);
        Ok(())
    }

    /// Appends `count` copies of `pattern`.
    #[inline]
    pub fn repeat(&mut self, pattern: &[u8], count: u64, span: &Span) -> Outcome {
        let (section, size) = (&mut self.all[self.current], count.saturating_mul(pattern.len() as u64));
        if section.kind == SHT_NOBITS {
            let grown = section.unstored.checked_add(size).filter(|size| size.leading_zeros() >= 16);
            section.unstored =
                grown.ok_or_else(|| error("out-of-range", span, "this is more than any address space"))?;
            return if pattern.iter().all(|&byte| byte == 0) { Ok(()) } else { Err(only_zeros(section, span)) };
        }
        self.filled = self.filled.saturating_add(size);
        within(limits::ASSEMBLED_BYTES, self.filled, span)?;
        let (start, end) = (section.data.len(), section.data.len() + size as usize);
        if end > section.data.capacity() {
            // The section may double with the next instruction, and is copied into the file.
            affordable(3 * end as u64, span)?;
            section.data.reserve(end - start);
        }
        section.data.extend_from_slice(&pattern[..pattern.len().min(size as usize)]);
        while section.data.len() < end {
            section.data.extend_from_within(start..start + (section.data.len() - start).min(end - section.data.len()));
        }
        Ok(())
    }

    #[inline]
    pub fn push(&mut self, bytes: &[u8], span: &Span) -> Outcome {
        self.repeat(bytes, 1, span)
    }

    /// Pads with zeros to a multiple of `alignment`.
    pub fn align(&mut self, alignment: u64, span: &Span) -> Outcome {
        let section = self.current();
        section.alignment = section.alignment.max(alignment);
        let gap = section.gap_to(alignment);
        self.repeat(&[0], gap, span)
    }

    /// The index of the section with the identity of `new`, which is added if there is none.
    fn index(&mut self, new: Section, unique: Option<u32>, span: &Span) -> Outcome<usize> {
        let index = *self.by_identity.entry((new.name.clone(), new.group, unique)).or_insert(self.all.len());
        if index == self.all.len() {
            self.names.insert(new.name.clone());
            self.all.push(new);
        }
        within(limits::SECTIONS, self.by_identity.len() as u64 - 1, span)?;
        Ok(self.latest_fragments.get(&index).copied().unwrap_or(index))
    }

    /// Goes on in a fragment, also when the source comes back to the current section.
    pub fn continue_in(&mut self, fragment: Section) {
        let section = fragment.fragment.map_or(self.current, |fragment| fragment.section);
        self.current = self.all.len();
        self.latest_fragments.insert(section, self.current);
        self.all.push(fragment);
    }

    pub fn part(&self) -> Part {
        (self.current, self.subsections.open_in(self.current))
    }

    /// Puts each section together from its subsections, and gives where the next pass should start them.
    pub fn join(&mut self) -> Starts {
        std::mem::take(&mut self.subsections).join(&mut self.all)
    }
}

#[cold]
fn only_zeros(section: &Section, span: &Span) -> Box<wavelens_isa::Diagnostic> {
    error("section", span, format!("`{}` is not stored in the file, so it holds only zeros", shown(&section.name)))
}

/// An empty section, as its name implies.
pub fn usual(name: &[u8]) -> Section {
    let fits = |start: &str| matches!(name.strip_prefix(start.as_bytes()), Some([] | [b'.', ..]));
    let (_, kind, flags) = BY_NAME.iter().find(|row| fits(row.0)).copied().unwrap_or(("", SHT_PROGBITS, 0));
    Section { name: name.into(), kind, flags, alignment: 1, ..Section::default() }
}

impl Pass<'_> {
    /// Runs `write` in another section, which is made with these flags if it is new.
    pub fn in_section<T>(
        &mut self,
        name: &str,
        flags: u32,
        span: &Span,
        write: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        let entry_size = (flags & SHF_STRINGS != 0).into();
        let index = self.sections.index(Section { flags, entry_size, ..usual(name.as_bytes()) }, None, span)?;
        let current = std::mem::replace(&mut self.sections.current, index);
        let written = write(self);
        self.sections.current = current;
        written
    }

    pub(super) fn standard_section(&mut self, s: Statement) -> Outcome {
        let number = if s.cursor.is_done() { 0 } else { self.constant(s.cursor)? };
        let index = match s.name {
            ".subsection" => self.sections.current,
            name => self.sections.index(usual(name.as_bytes()), None, s.span)?,
        };
        self.enter((index, number), s.span)
    }

    fn enter(&mut self, part: Part, span: &Span) -> Outcome {
        let (sections, start) = (&mut self.sections, self.lookahead.starts.get(&part).copied().unwrap_or(0));
        (sections.previous, sections.current) = (sections.part(), part.0);
        let is_new = sections.subsections.open(part, start, &mut sections.all[part.0]);
        if is_new { sections.repeat(&[0], start, span) } else { Ok(()) }
    }

    /// `.section NAME[, "FLAGS"[, @KIND[, ENTRY SIZE][, LINKED SYMBOL][, GROUP[, comdat]][, unique, NUMBER]]]`
    pub(super) fn section(&mut self, s: Statement) -> Outcome {
        let cursor = s.cursor;
        let name = match cursor.peek() {
            [] | [b'"' | b',', ..] => cursor.name()?,
            text => cursor.take(text.iter().take_while(|byte| !b", \t".contains(byte)).count()).into(),
        };
        let (mut new, mut unique) = (usual(&name), None);
        let (mut has_flags, mut subsection) = (cursor.eat(","), 0);
        if has_flags && s.name == ".pushsection" && !matches!(cursor.peek(), [b'"' | b'#', ..]) {
            (subsection, has_flags) = (self.constant(cursor)?, cursor.eat(","));
        }
        if has_flags {
            new.flags |= section_flags(cursor)?;
        }
        if cursor.eat(",") {
            new.kind = self.section_kind(cursor)?;
        }
        if new.flags & SHF_MERGE != 0 {
            cursor.expect(",")?;
            new.entry_size = self.constant(cursor)?;
        }
        if new.flags & SHF_LINK_ORDER != 0 {
            cursor.expect(",")?;
            new.follows = if cursor.eat("0") { None } else { Some(self.symbols.named(&cursor.name()?)) };
        }
        if new.flags & SHF_GROUP != 0 {
            cursor.expect(",")?;
            let (signature, mut ahead) = (self.symbols.named(&cursor.name()?), *cursor);
            let is_comdat = ahead.eat(",") && ahead.eat_word("comdat");
            if is_comdat {
                *cursor = ahead;
            }
            new.group = Some(Group { signature, is_comdat });
        }
        if cursor.eat(",") {
            cursor.expect("unique").and_then(|()| cursor.expect(","))?;
            unique = Some(self.constant(cursor)?);
        }
        if s.name == ".pushsection" {
            self.sections.pushed.push((self.sections.previous, self.sections.part()));
        }
        let flags = new.flags;
        let index = self.sections.index(new, unique, s.span)?;
        self.enter((index, subsection), s.span)?;
        match self.sections.current().flags {
            first if has_flags && first != flags => {
                Err(error("section", s.span, format!("`{}` already has other flags ({first:#x})", shown(&name))))
            }
            _ => Ok(()),
        }
    }

    fn section_kind(&mut self, cursor: &mut Cursor) -> Outcome<u32> {
        _ = cursor.eat("@") || cursor.eat("%");
        if cursor.peek().first().is_some_and(u8::is_ascii_digit) {
            return self.constant(cursor);
        }
        let (before, name) = (*cursor, cursor.name()?);
        let known = KINDS.iter().find(|kind| kind.0.as_bytes().eq_ignore_ascii_case(&name));
        known.map(|kind| kind.1).ok_or_else(|| before.expected("a kind of section, such as `@progbits`"))
    }

    pub(super) fn earlier_section(&mut self, s: Statement) -> Outcome {
        if s.name == ".previous" {
            return self.enter(self.sections.previous, s.span);
        }
        let (previous, current) = self
            .sections
            .pushed
            .pop()
            .ok_or_else(|| error("section", s.span, "no `.pushsection` comes before this"))?;
        self.enter(current, s.span).map(|()| self.sections.previous = previous)
    }

    /// `.wavelens_address ADDRESS`
    pub(super) fn section_address(&mut self, s: Statement) -> Outcome {
        let address: u64 = self.constant(s.cursor)?;
        if address.leading_zeros() < 16 {
            return Err(error("out-of-range", s.span, "this is past any address space"));
        }
        let index = self.sections.current().fragment.map_or(self.sections.current, |fragment| fragment.section);
        self.sections.all[index].address = Some(address);
        Ok(())
    }

    pub(super) fn ident(&mut self, s: Statement) -> Outcome {
        let text = s.cursor.string()?;
        self.in_section(".comment", SHF_MERGE | SHF_STRINGS, s.span, |pass| {
            let start: &[u8] = if pass.sections.point().offset == 0 { &[0] } else { &[] };
            pass.sections.push(&[start, &text, &[0]].concat(), s.span)
        })
    }
}

/// `"ax"`, `"0x6"`, or `#alloc, #execinstr`.
fn section_flags(cursor: &mut Cursor) -> Outcome<u32> {
    let (start, mut flags) = (cursor.start(), 0);
    let unknown = |cursor: &Cursor| {
        error("section", &cursor.since(start), "unknown section flag").help("there are a, w, x, M, S, G, T, o, e and R")
    };
    if cursor.peek().starts_with(b"#") {
        return cursor
            .list(|cursor| {
                let name = cursor.expect("#").map(|()| cursor.word())?;
                flags |= FLAGS.iter().find(|flag| flag.1.as_bytes() == name).ok_or_else(|| unknown(cursor))?.2;
                Ok(())
            })
            .map(|()| flags);
    }
    let letters = cursor.string()?;
    if let Ok(number) = crate::numbers::wide_integer(&mut Cursor::new(&letters, 0)) {
        return number.try_into().map_err(|_| unknown(cursor));
    }
    let flag = |letter: &u8| FLAGS.iter().find(|flag| flag.0 == *letter).ok_or_else(|| unknown(cursor));
    letters.iter().try_fold(0, |flags, letter| Ok(flags | flag(letter)?.2))
}
