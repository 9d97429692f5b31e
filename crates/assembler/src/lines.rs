//! Splits text into lines, and lines from their comments.

use std::borrow::Cow;
use std::ops::Range;

use bytes::Bytes;
use encoding_rs::Encoding;
use memchr::{memchr, memchr_iter};
use wide::u8x16;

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
#[derive(Clone, Copy, Debug)]
pub struct Piece<'t> {
    pub text: &'t [u8],
    pub start: usize,
}

/// The lines of a piece that are still to be read.
pub struct Lines<'t> {
    text: &'t [u8],
    start: usize,
    at: usize,
    /// A `/*` that nothing closes.
    pub open_comment: Option<Span>,
}

/// One line.
pub struct Line<'t> {
    /// What comes before its trailing comments. Block comments within it are blanked, so that positions hold.
    pub code: Cow<'t, [u8]>,
    pub start: usize,
    /// The comment that ends it, with the `;` or `//`; empty if there is none.
    comment: &'t [u8],
    /// The position of its line break.
    end: usize,
}

impl Line<'_> {
    #[inline]
    pub fn cursor(&self) -> Cursor<'_> {
        Cursor::new(self.code.trim_ascii_end(), self.start)
    }

    pub fn comment(&self) -> Span {
        let start = self.end - self.comment.len();
        start..start + self.comment.trim_ascii_end().len()
    }
}

impl<'t> Lines<'t> {
    #[inline]
    pub fn new(Piece { text, start }: Piece<'t>) -> Lines<'t> {
        let at = if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        Lines { text, start, at, open_comment: None }
    }

    /// The position of the next line.
    pub fn next_start(&self) -> usize {
        self.start + self.at.min(self.text.len())
    }

    pub fn slice(&self, span: Span) -> Piece<'t> {
        Piece { text: &self.text[span.start - self.start..span.end - self.start], start: span.start }
    }

    /// The text before and after a line of this piece.
    pub fn around(&self, line: &Line) -> [&'t [u8]; 2] {
        [&self.text[..line.start - self.start], &self.text[line.end - self.start..]]
    }

    /// The next line as it stands, and its position.
    pub fn next_raw(&mut self) -> Option<(&'t [u8], usize)> {
        let (rest, start) = (self.text.get(self.at..).filter(|rest| !rest.is_empty())?, self.next_start());
        let line = &rest[..find(rest, 0, *b"\n")];
        self.at += line.len() + 1;
        Some((line, start))
    }

    /// Follows a line through its quotes and block comments, from the first mark at `at`. Gives its code, and where its
    /// last comment or its line break is.
    #[inline(never)]
    fn intricate(&mut self, rest: &'t [u8], mut at: usize) -> (Cow<'t, [u8]>, usize) {
        // The block comments that no code has followed yet, and the code up to the end of the others.
        let (mut comments, mut blanked) = (None::<Range<usize>>, Vec::new());
        let mut blank = |comments: Range<usize>| {
            blanked.extend_from_slice(&rest[blanked.len()..comments.start]);
            blanked.resize(comments.end, b' ');
        };
        loop {
            let length = match rest[at..] {
                _ if ends_code(&rest[at..]) => break,
                [b'/', b'*', ..] => {
                    let end = at + self.block_comment(rest, at);
                    comments = Some(comments.map_or(at, |earlier| earlier.start)..end);
                    at = end + rest[end..].iter().take_while(|&&byte| is_blank(byte)).count();
                    continue;
                }
                [b'"', ..] => quoted_length(&rest[at..]),
                [b'\'', b'\\', ..=b'\t' | 0xb.., b'\'', ..] => 4,
                [b'\'', ..=b'\t' | 0xb.., b'\'', ..] => 3,
                _ => 1,
            };
            comments.take().map(&mut blank);
            at = find(rest, at + length, MARKS);
        }
        let code = &rest[..comments.map_or(at, |comments| comments.start)];
        if blanked.is_empty() {
            return (code.into(), at);
        }
        blanked.extend_from_slice(&code[blanked.len()..]);
        (blanked.into(), at)
    }

    /// The length of the `/* … */` at a place in the next line.
    fn block_comment(&mut self, rest: &[u8], at: usize) -> usize {
        let comment = &rest[at..];
        let last = memchr_iter(b'/', comment).find(|&slash| slash > 2 && comment[slash - 1] == b'*');
        if last.is_none() {
            self.open_comment = Some(self.next_start() + at..self.next_start() + at + 2);
        }
        last.map_or(comment.len(), |last| last + 1)
    }
}

impl<'t> Iterator for Lines<'t> {
    type Item = Line<'t>;

    #[inline(always)]
    fn next(&mut self) -> Option<Line<'t>> {
        let (rest, start) = (self.text.get(self.at..).filter(|rest| !rest.is_empty())?, self.start + self.at);
        let mark = find(self.text, self.at, MARKS) - self.at;
        let (code, stop) = match &rest[mark..] {
            tail if ends_code(tail) => (rest[..mark].into(), mark),
            _ if rest[..mark].trim_ascii_start().starts_with(b"#") => (rest[..0].into(), mark),
            _ => self.intricate(rest, mark),
        };
        let tail = &rest[stop..];
        let comment = if tail.starts_with(b"\n") { &[] } else { &tail[..find(tail, 0, *b"\n")] };
        self.at += stop + comment.len() + 1;
        Some(Line { code, start, comment, end: start + stop + comment.len() })
    }
}

/// The bytes that may end a line's code, or start something that hides its end.
const MARKS: [u8; 5] = *b"\n;/\"'";

#[inline(always)]
fn ends_code(text: &[u8]) -> bool {
    matches!(text, [] | [b'\n' | b';', ..] | [b'/', b'/', ..])
}

fn is_blank(byte: u8) -> bool {
    byte.is_ascii_whitespace() && byte != b'\n'
}

/// Where the first of some bytes is, from `at` on; else the length of the text. `memchr` takes only three, and most
/// lines are too short to pay for its call.
#[inline(always)]
pub fn find<const N: usize>(text: &[u8], mut at: usize, wanted: [u8; N]) -> usize {
    let matches = |chunk: &[u8; 16]| {
        let is_wanted = |found, byte| found | u8x16::from_array(*chunk).simd_eq(u8x16::splat(byte));
        wanted.into_iter().fold(u8x16::ZERO, is_wanted).to_bitmask()
    };
    while let Some(chunk) = text[at..].first_chunk() {
        match matches(chunk) {
            0 => at += 16,
            found => return at + found.trailing_zeros() as usize,
        }
    }
    match text.last_chunk() {
        Some(last) => at + ((matches(last) | 1 << 16) >> (at + 16 - text.len())).trailing_zeros() as usize,
        None => at + text[at..].iter().take_while(|byte| !wanted.contains(byte)).count(),
    }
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
