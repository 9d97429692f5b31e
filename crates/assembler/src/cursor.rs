//! Reads the tokens of one statement.

use std::borrow::Cow;

use wavelens_isa::Diagnostic;

use super::lines::quoted_length;
use super::{Outcome, Span, error};

/// Which bytes a bare name may hold. Those past ASCII are taken so that names may be UTF-8.
const IN_NAME: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 256 {
        table[byte] = (byte as u8).is_ascii_alphanumeric() || matches!(byte as u8, b'_' | b'.' | b'$' | b'?' | 0x80..);
        byte += 1;
    }
    table
};

#[inline]
pub fn is_in_name(byte: u8) -> bool {
    IN_NAME[usize::from(byte)]
}

/// The length of the run of name characters that `text` starts with.
#[inline]
pub fn word_length(text: &[u8]) -> usize {
    text.iter().position(|&byte| !is_in_name(byte)).unwrap_or(text.len())
}

/// The rest of a statement. The blanks after a token are passed over with it.
#[derive(Clone, Copy)]
pub struct Cursor<'t> {
    /// From the next token on.
    rest: &'t [u8],
    position: usize,
    end: usize,
}

impl<'t> Cursor<'t> {
    /// At the start of `text`, whose first byte has the position `start`.
    #[inline]
    pub fn new(text: &'t [u8], start: usize) -> Cursor<'t> {
        Cursor { rest: text.trim_ascii_start(), position: start, end: start + text.len() }
    }

    /// The position just after what has been read.
    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    /// The position of the next token.
    #[inline]
    pub fn start(&self) -> usize {
        self.end - self.peek().len()
    }

    /// From the next token to the end of the statement.
    #[inline]
    pub fn span(&self) -> Span {
        self.start()..self.end
    }

    /// The text from the next token on.
    #[inline]
    pub fn peek(&self) -> &'t [u8] {
        self.rest
    }

    /// Whether only white space is left.
    #[inline]
    pub fn is_done(&self) -> bool {
        self.peek().is_empty()
    }

    /// Reads this many bytes from the next token on.
    #[inline(always)]
    pub fn take(&mut self, length: usize) -> &'t [u8] {
        let (taken, rest) = self.rest.split_at(length);
        (self.rest, self.position) = (rest.trim_ascii_start(), self.end - rest.len());
        taken
    }

    /// Reads all that is left.
    pub fn take_rest(&mut self) -> &'t [u8] {
        self.take(self.peek().len())
    }

    /// Reads `token` if it comes next.
    #[inline(always)]
    pub fn eat(&mut self, token: &str) -> bool {
        self.peek().starts_with(token.as_bytes()).then(|| self.take(token.len())).is_some()
    }

    /// Reads `=`, if it comes next and is not half of `==`.
    #[inline]
    pub(crate) fn eat_assignment(&mut self) -> bool {
        !self.peek().starts_with(b"==") && self.eat("=")
    }

    /// Reads `word`, in any letter case, if it comes next.
    pub fn eat_word(&mut self, word: &str) -> bool {
        let mut ahead = *self;
        let found = ahead.word().eq_ignore_ascii_case(word.as_bytes());
        if found {
            *self = ahead;
        }
        found
    }

    /// Reads `token`, which must come next.
    #[inline]
    pub fn expect(&mut self, token: &str) -> Outcome {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// Fails if anything is left.
    #[inline]
    pub fn finish(&self) -> Outcome {
        if self.is_done() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// An error at the next token.
    #[cold]
    pub fn expected(&self, what: &str) -> Box<Diagnostic> {
        let token = &self.peek()[..word_length(self.peek()).max(1).min(self.peek().len())];
        let found = if token.is_empty() { "the end of the line".into() } else { format!("`{}`", shown(token)) };
        error("syntax", &(self.start()..self.start() + token.len()), format!("expected {what}, found {found}"))
    }

    /// A run of name characters, perhaps empty.
    #[inline(always)]
    pub fn word(&mut self) -> &'t [u8] {
        self.take(word_length(self.peek()))
    }

    /// A bare or quoted name.
    #[inline(always)]
    pub fn name(&mut self) -> Outcome<Cow<'t, [u8]>> {
        match self.peek() {
            [first, ..] if is_in_name(*first) && !first.is_ascii_digit() => Ok(self.word().into()),
            [b'"', ..] => self.quoted_name(),
            _ => Err(self.expected("a name")),
        }
    }

    fn quoted_name(&mut self) -> Outcome<Cow<'t, [u8]>> {
        let start = self.start();
        match self.string()? {
            name if name.contains(&0) => Err(error("syntax", &self.since(start), "a name cannot hold a zero byte")),
            name => Ok(name),
        }
    }

    /// A string, with its escapes resolved.
    pub fn string(&mut self) -> Outcome<Cow<'t, [u8]>> {
        if !self.peek().starts_with(b"\"") {
            return Err(self.expected("a string"));
        }
        let start = self.start();
        let mut rest = &self.take(quoted_length(self.peek()))[1..];
        if let Some(plain) = rest.strip_suffix(b"\"").filter(|inside| !inside.contains(&b'\\')) {
            return Ok(plain.into());
        }
        let mut bytes = Vec::new();
        while rest != b"\"" {
            let fault = if rest.len() <= 1 { "this string is not closed" } else { "this string has a bad escape" };
            bytes.push(character(&mut rest).ok_or_else(|| error("syntax", &self.since(start), fault))?);
        }
        Ok(bytes.into())
    }

    /// A character in single quotes.
    pub fn character(&mut self) -> Outcome<u8> {
        let mut rest = &self.peek()[1..];
        let byte = character(&mut rest).zip(rest.strip_prefix(b"'"));
        let (byte, rest) = byte.ok_or_else(|| self.expected("one character in single quotes"))?;
        self.take(self.rest.len() - rest.len());
        Ok(byte)
    }

    /// From `start` to what has been read.
    #[inline]
    pub fn since(&self, start: usize) -> Span {
        start..self.position()
    }

    /// Calls `item` for each of a list with commas, which may be empty.
    pub fn list(&mut self, mut item: impl FnMut(&mut Self) -> Outcome) -> Outcome {
        let mut goes_on = !self.is_done();
        while goes_on {
            item(self)?;
            goes_on = !self.is_done() && self.expect(",").map(|()| true)?;
        }
        Ok(())
    }
}

/// Reads one byte or escape.
fn character(text: &mut &[u8]) -> Option<u8> {
    let digits = |text: &mut &[u8], radix: u32, most: usize| {
        let digit = |&byte: &u8| char::from(byte).to_digit(radix);
        let count = text.iter().take(most).map_while(digit).count();
        text.split_off(..count)?
            .iter()
            .filter_map(digit)
            .reduce(|value, digit| value.wrapping_mul(radix).wrapping_add(digit))
    };
    match (*text.split_off_first()?, text.first()) {
        (b'\\', Some(b'0'..=b'7')) => digits(text, 8, 3)?.try_into().ok(),
        (b'\\', _) => match *text.split_off_first()? {
            b'x' | b'X' => Some(digits(text, 16, usize::MAX)? as u8),
            b'b' => Some(8),
            b'f' => Some(12),
            b'n' => Some(b'\n'),
            b'r' => Some(b'\r'),
            b't' => Some(b'\t'),
            byte @ (b'"' | b'\'' | b'\\') => Some(byte),
            _ => None,
        },
        (byte, _) => Some(byte),
    }
}

/// A name for a message.
pub fn shown(name: &[u8]) -> Cow<'_, str> {
    wavelens_base::names::printable(&name[..name.len().min(200)])
}
