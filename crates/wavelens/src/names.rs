//! Names from a user's file: made safe to show, and demangled.

use std::borrow::Cow;
use std::fmt;

use crate::limits;

/// `name` as text that is safe on a terminal and stays on one line: control characters are written as escapes.
///
/// ```
/// assert_eq!(wavelens::names::printable(b"a\x1b[2J\n"), r"a\u{1b}[2J\n");
/// ```
pub fn printable(name: &[u8]) -> Cow<'_, str> {
    // No early exit, so that this is vectorised: names run to thousands of bytes.
    let plain = name.iter().fold(true, |plain, byte| plain & (b' '..=b'~').contains(byte));
    if plain && let Ok(text) = str::from_utf8(name) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(name.len());
    for character in String::from_utf8_lossy(name).chars() {
        if character.is_control() { shown.extend(character.escape_debug()) } else { shown.push(character) }
    }
    Cow::Owned(shown)
}

/// The C++ name that a symbol stands for; `None` if it is not mangled.
///
/// ```
/// assert_eq!(wavelens::names::demangle(b"_Z5scalePff").as_deref(), Some("scale(float*, float)"));
/// assert_eq!(wavelens::names::demangle(b"f"), None);
/// ```
pub fn demangle(name: &[u8]) -> Option<String> {
    if !name.starts_with(b"_Z") {
        return None;
    }
    let mut text = Bounded(String::with_capacity(2 * name.len()));
    cpp_demangle::Symbol::new(name).ok()?.structured_demangle(&mut text, &Default::default()).ok()?;
    Some(text.0)
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        self.0.push_str(piece);
        if self.0.len() as u64 <= limits::DEMANGLED_BYTES.most { Ok(()) } else { Err(fmt::Error) }
    }
}
