//! Writes JSON. Every value goes through [`value`], so that none has a character that a terminal would obey.
//!
//! A record is a type that implements `Serialize`. Only the listing, which has a line for each instruction, is appended
//! member by member: through serde it takes four times as many instructions.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use wavelens_isa::Text;

use crate::names::is_control;

/// Appends a value on one line.
#[inline]
pub fn value(out: &mut Text, value: &(impl Serialize + ?Sized)) {
    value.serialize(&mut Serializer::with_formatter(Appender(out), EscapeControls)).expect("maps have plain keys");
}

/// Appends a value as a line of JSON Lines.
pub fn record(out: &mut Text, record: &impl Serialize) {
    value(out, record);
    out.byte(b'\n');
}

/// A value on one line.
pub fn line(tree: &impl Serialize) -> String {
    let mut out = Text::new();
    value(&mut out, tree);
    out.to_string()
}

/// Appends `,"key":`. The key needs no escapes.
#[inline]
fn key(out: &mut Text, key: &str) {
    out.push(",\"");
    out.push(key);
    out.push("\":");
}

/// Appends `,"key":value`.
#[inline]
pub fn member(out: &mut Text, name: &str, member: &(impl Serialize + ?Sized)) {
    key(out, name);
    value(out, member);
}

struct Appender<'a>(&'a mut Text);

impl Write for Appender<'_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// JSON lets a string hold most control characters as they are. This escapes them all.
struct EscapeControls;

impl Formatter for EscapeControls {
    #[inline]
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        // No early exit, so that this is vectorised.
        if text.bytes().fold(true, |plain, byte| plain & (byte < 0x7f)) {
            return out.write_all(text.as_bytes());
        }
        text.chars()
            .try_for_each(|c| if is_control(c) { write!(out, "\\u{:04x}", c as u32) } else { write!(out, "{c}") })
    }
}
