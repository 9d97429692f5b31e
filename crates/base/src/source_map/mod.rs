//! Where source text came from: files, includes and macro expansions.
//!
//! Every text has its own run of positions, so one number says which text and where in it. A [`Place::Text`] of the
//! assembler holds such positions. The first file starts at 0, so its positions are its byte offsets.
//!
//! [`Place::Text`]: wavelens_isa::Place::Text

mod render;

use std::ops::Range;
use std::sync::OnceLock;

use bytes::Bytes;

pub use render::Style;

/// The texts of one job.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    texts: Vec<Entry>,
    quotations: Vec<Quotation>,
    /// The first position that is not given out.
    end: usize,
}

/// A part of the first file that is really a part of another. It lasts until the next.
#[derive(Clone, Debug)]
pub struct Quotation {
    /// The position of its first byte, which starts a line.
    pub start: usize,
    /// The other file.
    pub file: Box<str>,
    /// The line of that file that it starts with, from 1.
    pub line: usize,
}

#[derive(Clone, Debug)]
struct Entry {
    start: usize,
    bytes: Bytes,
    origin: Origin,
    line_ends: OnceLock<Vec<usize>>,
}

#[derive(Clone, Debug)]
enum Origin {
    File(Box<str>),
    /// The text at `body`, with the arguments of `call` put in.
    Expansion {
        body: usize,
        call: Range<usize>,
    },
}

/// A position as a person counts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    /// The file. For expanded text, the one that holds the macro's body.
    pub file: &'a str,
    /// The line in that file, from 1.
    pub line: usize,
    /// Bytes from the start of `text`.
    pub column: usize,
    /// The whole line, after any expansion, without its line break.
    pub text: &'a [u8],
}

impl Location<'_> {
    /// The column as an editor shows it: in characters, from 1.
    pub fn character(&self) -> usize {
        String::from_utf8_lossy(&self.text[..self.column]).trim_start_matches('\u{feff}').chars().count() + 1
    }
}

impl SourceMap {
    /// A map of one file, whose positions are its byte offsets.
    pub fn of_file(name: &str, bytes: Bytes) -> SourceMap {
        let mut map = SourceMap::default();
        map.add_file(name, bytes);
        map
    }

    /// Adds a file, and gives the position of its first byte.
    #[doc(hidden)]
    pub fn add_file(&mut self, name: &str, bytes: Bytes) -> usize {
        let start = self.reserve(bytes.len());
        self.add(start, bytes, Origin::File(name.into()));
        start
    }

    /// Says what the first file was put together from, by position.
    #[doc(hidden)]
    pub fn quote(&mut self, quotations: Vec<Quotation>) {
        self.quotations = quotations;
    }

    /// Sets positions aside for a text of this length, which need never be added. Gives the first.
    #[inline]
    #[doc(hidden)]
    pub fn reserve(&mut self, length: usize) -> usize {
        let start = self.end;
        // The gap gives the end of each text a position.
        self.end += length + 1;
        start
    }

    /// Adds what the statement at `call` made of the text at `body`, at positions that were reserved for it.
    #[doc(hidden)]
    pub fn add_expansion(&mut self, start: usize, bytes: Bytes, body: usize, call: Range<usize>) {
        self.add(start, bytes, Origin::Expansion { body, call });
    }

    fn add(&mut self, start: usize, bytes: Bytes, origin: Origin) {
        let index = self.texts.iter().rposition(|earlier| earlier.start < start).map_or(0, |earlier| earlier + 1);
        self.texts.insert(index, Entry { start, bytes, origin, line_ends: OnceLock::new() });
    }

    /// Whether a position is reserved for a text that was not added.
    #[doc(hidden)]
    pub fn lacks(&self, position: usize) -> bool {
        position < self.end && self.entry(position).is_none_or(|entry| position > entry.start + entry.bytes.len())
    }

    /// The first file's text, as it was assembled.
    #[doc(hidden)]
    pub fn first_file(&self) -> &[u8] {
        self.texts.first().map_or(&[], |first| &first.bytes)
    }

    /// The text at these positions.
    pub fn text(&self, span: Range<usize>) -> &[u8] {
        let within = |entry: &Entry| span.start - entry.start..span.end.saturating_sub(entry.start);
        self.entry(span.start).and_then(|entry| entry.bytes.get(within(entry))).unwrap_or_default()
    }

    /// The file and line of a position; `None` if no text has it.
    pub fn locate(&self, position: usize) -> Option<Location<'_>> {
        let entry = self.entry(position)?;
        let offset = Some(position - entry.start).filter(|&offset| offset <= entry.bytes.len())?;
        let ends = entry.line_ends.get_or_init(|| memchr::memchr_iter(b'\n', &entry.bytes).collect());
        let index = ends.partition_point(|&end| end < offset);
        let quotation = self.quotations[..self.quotations.partition_point(|part| part.start <= position)].last();
        let (file, line) = match &entry.origin {
            Origin::File(_) if let Some(part) = quotation.filter(|_| entry.start == 0) => {
                (&*part.file, part.line + index - ends.partition_point(|&end| end < part.start))
            }
            Origin::File(name) => (&**name, index + 1),
            Origin::Expansion { body, .. } => self.locate(*body).map(|body| (body.file, body.line + index))?,
        };
        let start = ends[..index].last().map_or(0, |end| end + 1);
        let text = &entry.bytes[start..ends.get(index).copied().unwrap_or(entry.bytes.len())];
        Some(Location { file, line, column: offset - start, text: text.strip_suffix(b"\r").unwrap_or(text) })
    }

    /// The line of the first file in which the text at a position is written, without its line break. For expanded text
    /// that is a line of the macro's body.
    #[doc(hidden)]
    pub fn line_in_first_file(&self, position: usize) -> Option<Range<usize>> {
        let (location, first) = (self.locate(position)?, self.texts.first()?);
        let ends = first
            .line_ends
            .get()
            .filter(|_| matches!(&first.origin, Origin::File(name) if **name == *location.file))?;
        let start = location.line.checked_sub(2).map_or(Some(0), |previous| Some(ends.get(previous)? + 1))?;
        Some(start..ends.get(location.line - 1).copied().unwrap_or(first.bytes.len()))
    }

    /// The statements whose expansion holds a position, innermost first.
    pub fn calls(&self, position: usize) -> impl Iterator<Item = Range<usize>> {
        let call = |position| match &self.entry(position)?.origin {
            Origin::Expansion { call, .. } => Some(call.clone()),
            Origin::File(_) => None,
        };
        std::iter::successors(call(position), move |inner| call(inner.start))
    }

    fn entry(&self, position: usize) -> Option<&Entry> {
        self.texts.get(self.texts.partition_point(|entry| entry.start <= position).checked_sub(1)?)
    }
}
