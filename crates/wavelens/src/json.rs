//! Appends the members of a JSON object to a line of JSON Lines.

use crate::isa::Text;
use crate::names::is_control;

/// Appends `,"key":`. The key needs no escapes.
#[inline]
pub fn key(out: &mut Text, key: &str) {
    out.push(",\"");
    out.push(key);
    out.push("\":");
}

/// Appends a string in quotes.
pub fn string(out: &mut Text, text: &str) {
    out.push(escaped(serde_json::to_string(text).unwrap_or_default()));
}

/// A value on one line.
pub(crate) fn line(value: &serde_json::Value) -> String {
    escaped(value.to_string())
}

/// JSON lets a string hold most control characters as they are, but a terminal would obey them.
fn escaped(json: String) -> String {
    // No early exit, so that this is vectorised.
    if json.bytes().fold(true, |plain, byte| plain & (byte < 0x7f)) {
        return json;
    }
    let escape = |c: char| if is_control(c) { format!("\\u{:04x}", c as u32) } else { c.into() };
    json.chars().map(escape).collect()
}

/// Appends `,"key":"text"`.
pub fn text(out: &mut Text, name: &str, text: &str) {
    key(out, name);
    string(out, text);
}

/// Appends `,"key":number`.
#[inline]
pub fn number(out: &mut Text, name: &str, value: u64) {
    key(out, name);
    unsigned(out, value);
}

/// Appends `,"key":[…]`, with what `item` appends for each.
pub fn list<T>(out: &mut Text, name: &str, items: impl IntoIterator<Item = T>, mut item: impl FnMut(&mut Text, T)) {
    key(out, name);
    out.byte(b'[');
    for (place, each) in items.into_iter().enumerate() {
        out.padded(b",", place.min(1));
        item(out, each);
    }
    out.byte(b']');
}

/// Appends a number.
#[inline]
pub fn unsigned(out: &mut Text, value: u64) {
    match i64::try_from(value) {
        Ok(value) => out.decimal(value),
        Err(_) => out.push(value.to_string()),
    }
}
