//! Metadata as YAML, in LLVM's dialect: the look of a scalar decides its type, even in quotes, and maps are stored
//! in the order of their keys. Tags of our own keep what that would change.

use std::borrow::Cow;
use std::vec::Drain;

use rmp::Marker;
use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};
use wavelens_isa::Text;

use super::{Error, Kind, Value};

/// A map whose keys stay in the order written. A map with a format does too.
const ORDERED: &str = "ordered";
/// Hexadecimal MessagePack.
const ENCODED: &str = "msgpack";

#[rustfmt::skip]
const FORMATS: &[(&str, Marker)] = &[
    ("u8", Marker::U8), ("u16", Marker::U16), ("u32", Marker::U32), ("u64", Marker::U64),
    ("i8", Marker::I8), ("i16", Marker::I16), ("i32", Marker::I32), ("i64", Marker::I64),
    ("f32", Marker::F32), ("f64", Marker::F64),
    ("str8", Marker::Str8), ("str16", Marker::Str16), ("str32", Marker::Str32),
    ("array16", Marker::Array16), ("array32", Marker::Array32), ("map16", Marker::Map16), ("map32", Marker::Map32),
];

impl<'a> Value<'a> {
    /// Reads one YAML document. Offsets count characters.
    pub fn from_yaml(text: &'a str) -> Result<Value<'a>, Error> {
        let mut events = Events { parser: Parser::new_from_str(text), text, open: Vec::new() };
        let value = events.value(0)?.ok_or_else(|| Error::new(0, "the metadata is empty"))?;
        match events.value(0)? {
            Some(more) => Err(Error::new(more.offset, "the metadata holds a second document")),
            None => Ok(value),
        }
    }

    /// Appends a YAML document that reads back to the same MessagePack. Without `exact`, it has only tags that LLVM
    /// knows: the order of keys and the widths of numbers are lost, and binary data becomes a string.
    pub fn write_yaml(&self, out: &mut Text, exact: bool) {
        out.push("---");
        Writer { out, exact }.value(self, 0, Position::Root);
        out.push("\n...\n");
    }
}

struct Events<'a> {
    parser: Parser<'a, StrInput<'a>>,
    text: &'a str,
    /// What the lists and maps that have not ended hold so far, so that each is allocated once.
    open: Vec<Value<'a>>,
}

impl<'a> Events<'a> {
    /// The next value; `None` at the end of a list, a map or the text.
    fn value(&mut self, depth: usize) -> Result<Option<Value<'a>>, Error> {
        let (event, offset) = loop {
            let next = self.parser.next_event().transpose();
            match next.map_err(|error| Error::new(error.marker().index(), format!("bad YAML: {}", error.info())))? {
                Some((Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _)) => {}
                Some((event, span)) => break (event, span.start.index()),
                None => return Ok(None),
            }
        };
        Error::check_depth(offset, depth)?;
        let tag = match &event {
            Event::Scalar(.., tag) | Event::SequenceStart(_, tag) | Event::MappingStart(_, tag) => tag.clone(),
            _ => None,
        };
        let tag = tag.as_ref().map_or("", |tag| &tag.suffix);
        let format = FORMATS.iter().take_while(|_| !tag.is_empty()).find(|known| known.0 == tag).map(|known| known.1);
        let kind = match event {
            Event::Scalar(text, ScalarStyle::Plain, ..) if text.is_empty() && tag.is_empty() => Kind::Array(Vec::new()),
            Event::Scalar(text, ..) => {
                // The parser's copy is given back at once, so that the next can have its memory.
                let same = self.text.get(offset..offset + text.len()).filter(|&same| same == text);
                let text = same.map_or(text, Cow::Borrowed);
                scalar(text, tag).ok_or_else(|| Error::new(offset, format!("this is no `!{tag}`")))?
            }
            Event::SequenceStart(..) => Kind::Array(self.values(depth)?.collect()),
            Event::MappingStart(..) => Kind::Map(entries(self.values(depth)?, tag == ORDERED || format.is_some())?),
            Event::Alias(_) => return Err(Error::new(offset, "metadata cannot use YAML aliases")),
            _ => return Ok(None),
        };
        Ok(Some(Value { kind, format, offset }))
    }

    fn values(&mut self, depth: usize) -> Result<Drain<'_, Value<'a>>, Error> {
        let first = self.open.len();
        while let Some(value) = self.value(depth + 1)? {
            self.open.push(value);
        }
        Ok(self.open.drain(first..))
    }
}

fn entries<'a>(mut values: Drain<Value<'a>>, ordered: bool) -> Result<Vec<(Value<'a>, Value<'a>)>, Error> {
    let mut entries = Vec::with_capacity(values.len() / 2);
    entries.extend(std::iter::from_fn(|| values.next().zip(values.next())));
    if !ordered && !entries.is_sorted_by(|a, b| a.0.key_order(&b.0).is_lt()) {
        entries.sort_by(|a, b| a.0.key_order(&b.0));
        if let Some(pair) = entries.windows(2).find(|pair| pair[0].0.key_order(&pair[1].0).is_eq()) {
            return Err(Error::new(pair[1].0.offset, "this key is already in the map"));
        }
    }
    Ok(entries)
}

fn scalar<'a>(text: Cow<'a, str>, tag: &str) -> Option<Kind<'a>> {
    match tag {
        "" => Some(implied(&text).unwrap_or(Kind::String(text))),
        "str" | "str8" | "str16" | "str32" => Some(Kind::String(text)),
        "nil" | "null" => Some(Kind::Nil),
        "bool" => boolean(&text),
        "float" | "f32" | "f64" => text.parse().ok().map(Kind::Float),
        "int" | "u8" | "u16" | "u32" | "u64" | "i8" | "i16" | "i32" | "i64" => integer(&text),
        ENCODED => {
            let byte = |at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok();
            let bytes: Vec<u8> = (0..text.len()).step_by(2).map(byte).collect::<Option<_>>()?;
            let mut reader = super::Reader::new(&bytes);
            (reader.skip().is_ok() && reader.rest().is_empty()).then_some(Kind::Encoded(bytes.into()))
        }
        _ => None,
    }
}

/// What an untagged scalar is, unless it is a string.
fn implied(text: &str) -> Option<Kind<'static>> {
    integer(text).or_else(|| boolean(text)).or_else(|| text.parse().ok().map(Kind::Float))
}

pub(super) fn integer(text: &str) -> Option<Kind<'static>> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
        [b'0', b'o', ..] => (8, &digits[2..]),
        [b'0', ..] => (8, digits),
        [b'1'..=b'9', ..] => (10, digits),
        _ => return None,
    };
    match u64::from_str_radix(digits, radix).ok()? {
        size @ 1.. if text.starts_with('-') => 0i64.checked_sub_unsigned(size).map(Kind::Negative),
        size => Some(Kind::Unsigned(size)),
    }
}

fn boolean(text: &str) -> Option<Kind<'static>> {
    text.parse().ok().map(Kind::Bool)
}

#[derive(Clone, Copy, PartialEq)]
enum Position {
    Root,
    AfterKey,
    AfterDash,
}

struct Writer<'t> {
    out: &'t mut Text,
    exact: bool,
}

impl Writer<'_> {
    /// Writes a value after the `---`, `key:` or `-` that leads to it.
    fn value(&mut self, value: &Value, indent: usize, position: Position) {
        let is_nested = |item: &Value| matches!(item.kind, Kind::Array(_) | Kind::Map(_));
        if value.entries().is_empty() && !value.items().iter().any(is_nested) {
            self.out.byte(b' ');
            return self.flow(value);
        }
        let tag = self.tag(value);
        if let Some(tag) = tag {
            self.out.push(" !");
            self.out.push(tag);
        }
        let mut shares_line = position == Position::AfterDash && tag.is_none();
        let mut start = |out: &mut Text| {
            if std::mem::take(&mut shares_line) {
                return out.byte(b' ');
            }
            out.byte(b'\n');
            (0..indent).for_each(|_| out.push("  "));
        };
        for item in value.items() {
            start(self.out);
            self.out.byte(b'-');
            self.value(item, indent + 1, Position::AfterDash);
        }
        for (key, value) in value.entries() {
            start(self.out);
            // YAML finds a key by itself only if it is short.
            let is_long = !matches!(key.kind, Kind::Unsigned(_)) && key.as_str().is_none_or(|text| text.len() > 128);
            if is_long {
                self.out.push("? ");
            }
            self.flow(key);
            if is_long {
                start(self.out);
            }
            self.out.byte(b':');
            self.value(value, indent + 1, Position::AfterKey);
        }
    }

    /// Writes a value on one line.
    fn flow(&mut self, value: &Value) {
        if let Some(tag) = self.tag(value) {
            self.out.byte(b'!');
            self.out.push(tag);
            self.out.byte(b' ');
        }
        match &value.kind {
            Kind::Nil => self.out.push("\"\""),
            Kind::Bool(value) => self.out.push(if *value { "true" } else { "false" }),
            Kind::Unsigned(value) => match i64::try_from(*value) {
                Ok(value) => self.out.decimal(value),
                Err(_) => self.out.hex(*value),
            },
            Kind::Negative(value) => self.out.decimal(*value),
            Kind::Float(value) => self.out.push(format!("{value:?}")),
            Kind::String(text) => self.string(text),
            Kind::Encoded(bytes) => bytes.iter().for_each(|&byte| self.out.hex_digits::<false>(byte.into(), 2)),
            Kind::Array(items) => self.joined(*b"[]", items, |writer, item| writer.flow(item)),
            Kind::Map(entries) => self.joined(*b"{}", entries, |writer, (key, value)| {
                writer.out.push("? ");
                writer.flow(key);
                writer.out.push(" : ");
                writer.flow(value);
            }),
        }
    }

    fn joined<T>(&mut self, [open, close]: [u8; 2], items: &[T], write: impl Fn(&mut Self, &T)) {
        self.out.byte(open);
        for (at, item) in items.iter().enumerate() {
            self.out.padded(b", ", if at == 0 { 0 } else { 2 });
            write(self, item);
        }
        self.out.byte(close);
    }

    fn string(&mut self, text: &str) {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() | matches!(byte, b'_' | b'.' | b'-' | b'$');
        let starts_well =
            !text.is_empty() && !text.starts_with('-') && !text.starts_with("..") && !text.starts_with(".end_");
        if starts_well && text.bytes().fold(true, |plain, byte| plain & is_plain(byte)) {
            return self.out.push(text);
        }
        self.out.byte(b'"');
        for character in text.chars() {
            match character {
                '"' | '\\' => self.out.push([b'\\', character as u8]),
                '\n' => self.out.push("\\n"),
                ' '..='~' => self.out.byte(character as u8),
                _ if character.is_alphanumeric() => self.out.push(character.encode_utf8(&mut [0; 4])),
                _ => self.out.push(format!("\\U{:08x}", character as u32)),
            }
        }
        self.out.byte(b'"');
    }

    fn tag(&self, value: &Value) -> Option<&'static str> {
        if let Some(format) = value.format.filter(|_| self.exact) {
            return FORMATS.iter().find(|known| known.1 == format).map(|known| known.0);
        }
        match &value.kind {
            Kind::Nil => Some("nil"),
            Kind::Encoded(_) => Some(if self.exact { ENCODED } else { "str" }),
            // LLVM reads an empty string, and any hexadecimal one, as a float.
            Kind::String(text) if text.is_empty() || text.starts_with("0x") || implied(text).is_some() => Some("str"),
            Kind::Map(entries) if self.exact && !entries.is_sorted_by(|a, b| a.0.key_order(&b.0).is_lt()) => {
                Some(ORDERED)
            }
            _ => None,
        }
    }
}
