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

/// The last part of a path of any system.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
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
    short: FxHashMap<Box<[u8]>, Box<str>>,
    bytes: usize,
}

impl Demangler {
    const MOST_BYTES: usize = 4 << 20;

    /// The name for a table: as [`Demangler::show`] gives it, and [`shortened`].
    pub fn show_short(&mut self, name: &[u8]) -> &str {
        if !self.short.contains_key(name) {
            let short: Box<str> = shortened(self.show(name)).into();
            self.bytes += name.len() + short.len() + 64;
            self.short.insert(name.into(), short);
        }
        &self.short[name]
    }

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

/// A demangled name in its parts.
#[derive(Clone, Copy, Debug)]
pub struct Signature<'a> {
    /// With its namespaces and its template's arguments, but with neither the result's type nor the parameters.
    pub name: &'a str,
    /// From the start of `name` to the end.
    call: &'a str,
}

impl<'a> Signature<'a> {
    /// Divides a name. One that is no C++ signature is all `name`.
    pub fn of(text: &'a str) -> Signature<'a> {
        let parameters = text.ends_with(')').then(|| outside_brackets(text).rfind(|&at| text.as_bytes()[at] == b'('));
        let Some(end) = parameters.flatten().filter(|&end| end > 0) else {
            return Signature { name: text, call: text };
        };
        let start = outside_brackets(text).rfind(|&at| at < end && text.as_bytes()[at] == b' ').map_or(0, |at| at + 1);
        Signature { name: &text[start..end], call: &text[start..] }
    }

    /// The name with the parameters.
    pub fn call(&self) -> &'a str {
        self.call
    }

    /// The name without its template's arguments.
    pub fn template(&self) -> &'a str {
        let arguments = outside_brackets(self.name).rfind(|&at| self.name.as_bytes()[at] == b'<');
        &self.name[..arguments.filter(|_| self.name.ends_with('>')).unwrap_or(self.name.len())]
    }
}

/// Each byte's place, and how many brackets lie around it. A bracket itself is outside its pair.
fn depths(text: &str) -> impl Iterator<Item = (usize, usize)> {
    text.bytes().enumerate().scan(0usize, |depth, (at, byte)| {
        let before = *depth;
        match byte {
            b'(' | b'<' | b'{' | b'[' => *depth += 1,
            b')' | b'>' | b'}' | b']' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some((at, before.min(*depth)))
    })
}

fn outside_brackets(text: &str) -> std::vec::IntoIter<usize> {
    Vec::from_iter(depths(text).filter(|&(_, depth)| depth == 0).map(|(at, _)| at)).into_iter()
}

/// A demangled name for a table. A long one loses its result's type and its parameters, and a very long one also the
/// innermost of its template's arguments. `…` marks what is left out.
///
/// ```
/// # use wavelens_base::names::shortened;
/// let long = format!("void ns::fill<(kind)8, 64>(float*{})", ", unsigned int".repeat(8));
/// assert_eq!(shortened(&long), "ns::fill<(kind)8, 64>(…)");
/// assert_eq!(shortened(&format!("void k<a<{}>, 4>(int)", "b<c>, ".repeat(40))), "k<a<…>, 4>(…)");
/// assert_eq!(shortened("scale(float*, float)"), "scale(float*, float)");
/// ```
pub fn shortened(text: &str) -> Cow<'_, str> {
    const LONG: usize = 80;
    const VERY_LONG: usize = 160;
    let Some(name) = (text.len() > LONG).then(|| Signature::of(text).name).filter(|name| name.len() < text.len())
    else {
        return text.into();
    };
    let mut bytes_at = Vec::new();
    for (_, depth) in depths(name) {
        bytes_at.resize(bytes_at.len().max(depth + 1), 0);
        bytes_at[depth] += 1;
    }
    let mut room = Some(VERY_LONG);
    let fitting = bytes_at.iter().take_while(|&&bytes| {
        room = room.and_then(|room| room.checked_sub(bytes));
        room.is_some()
    });
    let deepest = fitting.count().max(2) - 1;
    let (mut short, mut opened) = (String::new(), 0);
    let mut is_hiding = false;
    for (at, depth) in depths(name) {
        // Only a template's arguments go: a cast is short, and a number means little without it.
        let hides = depth > deepest && (is_hiding || depth == deepest + 1 && name.as_bytes()[at - 1] == b'<');
        match (is_hiding, hides) {
            (false, true) => short.extend([&name[opened..at], "…"]),
            (true, false) => opened = at,
            _ => {}
        }
        is_hiding = hides;
    }
    short.extend([if is_hiding { "" } else { &name[opened..] }, "(…)"]);
    short.into()
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        self.0.push_str(piece);
        if self.0.len() as u64 <= limits::DEMANGLED_BYTES.most { Ok(()) } else { Err(fmt::Error) }
    }
}
