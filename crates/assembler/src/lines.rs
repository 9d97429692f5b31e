//! Splits text into lines, and lines from their comments.

use std::borrow::Cow;

use bytes::Bytes;
use encoding_rs::Encoding;
use memchr::{memchr, memchr2, memchr3, memmem};

use super::Span;
use super::cursor::Cursor;

/// A file's text with line breaks that the rest knows, in UTF-8 or any superset of ASCII.
pub fn normalised(bytes: &Bytes) -> Bytes {
    let text = decoded(bytes);
    if has_only_returns(&text) {
        text.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect()
    } else {
        text
    }
}

/// The way back: text that came from `original`, in the encoding and with the line breaks of that.
pub fn saved_like(original: &Bytes, text: &[u8]) -> Vec<u8> {
    let line_break = if has_only_returns(&decoded(original)) { b'\r' } else { b'\n' };
    let text: Vec<u8> = text.iter().map(|&byte| if byte == b'\n' { line_break } else { byte }).collect();
    let Some(encoding) = utf_16(original) else { return text };
    let bytes = if encoding == encoding_rs::UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
    [0xfeff].into_iter().chain(String::from_utf8_lossy(&text).encode_utf16()).flat_map(bytes).collect()
}

fn utf_16(bytes: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_bom(bytes).map(|(encoding, _)| encoding).filter(|&encoding| encoding != encoding_rs::UTF_8)
}

fn decoded(bytes: &Bytes) -> Bytes {
    utf_16(bytes).map_or_else(|| bytes.clone(), |encoding| encoding.decode(bytes).0.into_owned().into())
}

fn has_only_returns(text: &[u8]) -> bool {
    memchr(b'\n', text).is_none() && memchr(b'\r', text).is_some()
}

/// A piece of text, and the position of its first byte.
#[derive(Clone, Debug)]
pub struct Piece {
    pub text: Bytes,
    pub start: usize,
}

/// The lines of a piece that are still to be read.
pub struct Lines<'t> {
    piece: &'t Piece,
    text: &'t [u8],
    at: usize,
    /// A `/*` that nothing closes.
    pub open_comment: Option<Span>,
}

/// One line.
pub struct Line<'t> {
    /// What comes before its trailing comment. Block comments are blanked, so that positions hold.
    pub code: Cow<'t, [u8]>,
    pub start: usize,
    /// The position of its line break.
    pub end: usize,
}

impl Line<'_> {
    #[inline]
    pub fn cursor(&self) -> Cursor<'_> {
        Cursor::new(self.code.trim_ascii_end(), self.start)
    }
}

impl<'t> Lines<'t> {
    pub fn new(piece: &'t Piece) -> Lines<'t> {
        let at = if piece.text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        Lines { piece, text: &piece.text, at, open_comment: None }
    }

    /// The position of the next line.
    pub fn next_start(&self) -> usize {
        self.piece.start + self.at.min(self.text.len())
    }

    pub fn slice(&self, span: Span) -> Piece {
        Piece {
            text: self.piece.text.slice(span.start - self.piece.start..span.end - self.piece.start),
            start: span.start,
        }
    }

    /// The text before and after a line of this piece.
    pub fn around(&self, line: &Line) -> [&'t [u8]; 2] {
        [&self.text[..line.start - self.piece.start], &self.text[line.end - self.piece.start..]]
    }

    /// The next line as it stands, and its position.
    pub fn next_raw(&mut self) -> Option<(&'t [u8], usize)> {
        let (rest, start) = (self.text.get(self.at..).filter(|rest| !rest.is_empty())?, self.next_start());
        let line = &rest[..line_length(rest)];
        self.at += line.len() + 1;
        Some((line, start))
    }

    /// The code and the length of a line with quotes or block comments.
    #[cold]
    fn intricate(&mut self, rest: &'t [u8]) -> (Cow<'t, [u8]>, usize) {
        let (mut blanks, mut at) = (Vec::new(), 0);
        loop {
            at += match rest[at..] {
                [] | [b'\n' | b';', ..] | [b'/', b'/', ..] => break,
                [b'#', ..] if rest[..at].trim_ascii().is_empty() => break,
                [b'"', ..] => quoted_length(&rest[at..]),
                [b'\'', b'\\', ..=b'\t' | 0xb.., b'\'', ..] => 4,
                [b'\'', ..=b'\t' | 0xb.., b'\'', ..] => 3,
                [b'/', b'*', ..] => {
                    let length = memmem::find(&rest[at + 2..], b"*/").map(|inside| inside + 4);
                    if length.is_none() {
                        self.open_comment = Some(self.next_start() + at..self.next_start() + at + 2);
                    }
                    let length = length.unwrap_or(rest.len() - at);
                    blanks.push(at..at + length);
                    length
                }
                _ => 1,
            };
        }
        let mut code = Cow::Borrowed(&rest[..at]);
        blanks.into_iter().for_each(|blank| code.to_mut()[blank].fill(b' '));
        (code, at + line_length(&rest[at..]))
    }
}

impl<'t> Iterator for Lines<'t> {
    type Item = Line<'t>;

    #[inline(always)]
    fn next(&mut self) -> Option<Line<'t>> {
        let (rest, start) = (self.text.get(self.at..).filter(|rest| !rest.is_empty())?, self.piece.start + self.at);
        let (code, tail) = rest.split_at(memchr3(b'\n', b';', b'/', rest).unwrap_or(rest.len()));
        let (code, length) = match tail {
            [] | [b'\n', ..] => (code.into(), code.len()),
            [b';', ..] | [b'/', b'/', ..] if memchr2(b'"', b'\'', code).is_none() => {
                (code.into(), code.len() + line_length(tail))
            }
            _ => self.intricate(rest),
        };
        self.at += length + 1;
        Some(Line { code, start, end: start + length })
    }
}

fn line_length(text: &[u8]) -> usize {
    memchr(b'\n', text).unwrap_or(text.len())
}

/// The length of the string that `text` starts with, quotes included. One that is not closed ends with its line.
pub fn quoted_length(text: &[u8]) -> usize {
    let mut at = 1;
    loop {
        at += match text[at..] {
            [] | [b'\n', ..] => return at,
            [b'"', ..] => return at + 1,
            [b'\\', b'"' | b'\\', ..] => 2,
            _ => 1,
        };
    }
}
