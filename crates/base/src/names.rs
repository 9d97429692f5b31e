//! Names from a user's file: made safe to show, and demangled.

use std::borrow::Cow;
use std::fmt;

use rustc_hash::FxHashMap;
use wavelens_isa::Text;

use crate::limits;

/// `name` as text that is safe on a terminal and stays on one line: control characters are written as escapes.
///
/// ```
/// # use wavelens_base::names::printable;
/// assert_eq!(printable(b"a\x1b[2J\n"), r"a\u{1b}[2J\n");
/// ```
pub fn printable(name: &[u8]) -> Cow<'_, str> {
    if plainness(name) != 0
        && let Ok(text) = str::from_utf8(name)
    {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(name.len());
    for character in String::from_utf8_lossy(name).chars() {
        if is_control(character) { shown.extend(character.escape_debug()) } else { shown.push(character) }
    }
    Cow::Owned(shown)
}

/// Appends what [`printable`] gives.
#[inline]
pub fn append_printable(name: &[u8], out: &mut Text) {
    if plainness(name) != 0 { out.push(name) } else { out.push(&*printable(name)) }
}

const PRINTABLE: u8 = 1;
const IDENTIFIER: u8 = 3;

/// [`IDENTIFIER`] if every byte may be in one, else [`PRINTABLE`] if every byte is that, else 0.
#[inline]
fn plainness(name: &[u8]) -> u8 {
    static OF_BYTE: [u8; 256] = {
        let (mut table, mut byte) = ([0; 256], b' ');
        while byte <= b'~' {
            let is_in_identifier = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$');
            table[byte as usize] = if is_in_identifier { IDENTIFIER } else { PRINTABLE };
            byte += 1;
        }
        table
    };
    name.iter().fold(IDENTIFIER, |all, &byte| all & OF_BYTE[usize::from(byte)])
}

/// Whether a character steers a terminal, breaks a line, or reorders the text after it.
pub fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Appends a symbol's name as an operand or a label: in quotes, unless it is an identifier.
pub fn append_symbol(name: &[u8], out: &mut Text) {
    if plainness(name) == IDENTIFIER && name.first().is_some_and(|first| !first.is_ascii_digit()) {
        out.push(name);
    } else {
        append_quoted(name, out);
    }
}

/// Appends any bytes as a string that an assembler reads back. Octal escapes, unlike `\x`, have a fixed length.
pub fn append_quoted(bytes: &[u8], out: &mut Text) {
    out.byte(b'"');
    for &byte in bytes {
        match byte {
            b'"' | b'\\' => out.push([b'\\', byte]),
            b' '..=b'~' => out.byte(byte),
            _ => out.push([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
        }
    }
    out.byte(b'"');
}

/// The C++ name that a symbol stands for; `None` if it is not mangled.
///
/// ```
/// # use wavelens_base::names::demangle;
/// assert_eq!(demangle(b"_Z5scalePff").as_deref(), Some("scale(float*, float)"));
/// assert_eq!(demangle(b"f"), None);
/// ```
pub fn demangle(name: &[u8]) -> Option<String> {
    if !name.starts_with(b"_Z") {
        return None;
    }
    let mut text = Bounded(String::with_capacity(2 * name.len()));
    cpp_demangle::Symbol::new(name).ok()?.structured_demangle(&mut text, &Default::default()).ok()?;
    Some(text.0)
}

/// Remembers demangled names, since a library has each one again for every target.
#[derive(Debug, Default)]
pub struct Demangler {
    known: FxHashMap<Box<[u8]>, Box<str>>,
    bytes: usize,
}

impl Demangler {
    const MOST_BYTES: usize = 4 << 20;

    /// The name to show: demangled where it can be, and [`printable`].
    pub fn show(&mut self, name: &[u8]) -> &str {
        if !self.known.contains_key(name) {
            if self.bytes > Self::MOST_BYTES {
                *self = Demangler::default();
            }
            let shown: Box<str> = printable(demangle(name).as_ref().map_or(name, String::as_bytes)).into();
            self.bytes += name.len() + shown.len() + 64;
            self.known.insert(name.into(), shown);
        }
        &self.known[name]
    }
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        self.0.push_str(piece);
        if self.0.len() as u64 <= limits::DEMANGLED_BYTES.most { Ok(()) } else { Err(fmt::Error) }
    }
}
