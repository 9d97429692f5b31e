//! Metadata as a tree that remembers how it was encoded.

use std::borrow::Cow;
use std::cmp::Ordering;

use rmp::{Marker, encode};

use super::{Error, Reader, Token};

/// One value, with all that it holds.
#[derive(Clone, Debug)]
pub struct Value<'a> {
    /// What it is.
    pub kind: Kind<'a>,
    /// The MessagePack format to write it in, while it fits; `None` for the one that LLVM would choose.
    pub format: Option<Marker>,
    /// Where it starts in the MessagePack or the YAML that it was read from.
    pub offset: usize,
}

/// The kinds of value.
#[derive(Clone, Debug)]
pub enum Kind<'a> {
    /// Nothing.
    Nil,
    /// True or false.
    Bool(bool),
    /// An integer that is not negative.
    Unsigned(u64),
    /// A negative integer.
    Negative(i64),
    /// A finite floating-point number.
    Float(f64),
    /// Text.
    String(Cow<'a, str>),
    /// Anything else, as MessagePack: binary data, an extension, a string that is not UTF-8.
    Encoded(Cow<'a, [u8]>),
    /// A list.
    Array(Vec<Value<'a>>),
    /// Keys and their values, in the order in which they are stored.
    Map(Vec<(Value<'a>, Value<'a>)>),
}

impl<'a> Value<'a> {
    /// Reads the MessagePack value at the start of `bytes`.
    pub fn read(bytes: &'a [u8]) -> Result<Value<'a>, Error> {
        Value::next(&mut Reader::new(bytes), 0, None)
    }

    /// The same, but a key of this name has nil for its value. That saves the time of a large part that is not needed.
    pub(crate) fn read_without(bytes: &'a [u8], key: &str) -> Result<Value<'a>, Error> {
        Value::next(&mut Reader::new(bytes), 0, Some(key))
    }

    fn next(reader: &mut Reader<'a>, depth: usize, skipped: Option<&str>) -> Result<Value<'a>, Error> {
        let (offset, start) = (reader.offset(), reader.rest());
        Error::check_depth(offset, depth)?;
        let token = reader.token()?;
        let encoded = Kind::Encoded(start[..reader.offset() - offset].into());
        let child = |reader: &mut Reader<'a>| Value::next(reader, depth + 1, skipped);
        let entry = |reader: &mut Reader<'a>| {
            let key = child(reader)?;
            if skipped.is_none() || key.as_str() != skipped {
                return Ok((key, child(reader)?));
            }
            let nil = Value { kind: Kind::Nil, format: None, offset: reader.offset() };
            reader.skip().map(|_| (key, nil))
        };
        let kind = match token {
            Token::Nil => Kind::Nil,
            Token::Bool(value) => Kind::Bool(value),
            Token::Unsigned(value) => Kind::Unsigned(value),
            Token::Negative(value) => Kind::Negative(value),
            Token::Float(value) if value.is_finite() => Kind::Float(value),
            Token::String(bytes) => str::from_utf8(bytes).map_or(encoded, |text| Kind::String(text.into())),
            Token::Float(_) | Token::Binary(_) => encoded,
            Token::Array(count) => Kind::Array(several(count, || child(reader))?),
            Token::Map(count) => Kind::Map(several(count, || entry(reader))?),
        };
        let format =
            Some(Marker::from_u8(start[0])).filter(|&format| kind.usual_format().is_some_and(|usual| usual != format));
        Ok(Value { kind, format, offset })
    }

    /// The value under a key, if this is a map.
    #[inline]
    pub fn get(&self, key: &str) -> Option<&Value<'a>> {
        self.entries().iter().find(|(known, _)| known.as_str() == Some(key)).map(|(_, value)| value)
    }

    /// The value of a key, if this is a map that has it.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value<'a>> {
        let Kind::Map(entries) = &mut self.kind else { return None };
        entries.iter_mut().find(|(known, _)| known.as_str() == Some(key)).map(|(_, value)| value)
    }

    /// Sets the value under a key, if this is a map. A new key goes where LLVM would put it.
    pub fn set(&mut self, key: &'a str, kind: Kind<'a>) {
        if let Some(value) = self.get_mut(key) {
            value.kind = kind;
        } else if let Kind::Map(entries) = &mut self.kind {
            let [key, value] = [Kind::String(key.into()), kind].map(|kind| Value { kind, format: None, offset: 0 });
            entries.insert(entries.partition_point(|(known, _)| known.key_order(&key).is_lt()), (key, value));
        }
    }

    /// Its keys and values; none unless it is a map.
    #[inline]
    pub fn entries(&self) -> &[(Value<'a>, Value<'a>)] {
        if let Kind::Map(entries) = &self.kind { entries } else { &[] }
    }

    /// Its items; none unless it is an array.
    pub fn items(&self) -> &[Value<'a>] {
        if let Kind::Array(items) = &self.kind { items } else { &[] }
    }

    /// Its text, if it is a string.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        if let Kind::String(text) = &self.kind { Some(text) } else { None }
    }

    /// Its value, if it is an integer that is not negative.
    pub fn as_u64(&self) -> Option<u64> {
        if let Kind::Unsigned(value) = self.kind { Some(value) } else { None }
    }

    /// Appends it as MessagePack.
    pub fn write(&self, out: &mut Vec<u8>) {
        let (kind, number) = (&self.kind, self.kind.number());
        if let Some(format) = self.format.filter(|&format| kind.fits(format)).or(kind.usual_format()) {
            let bits = match (format, kind) {
                (Marker::F32, Kind::Float(value)) => (*value as f32).to_bits().into(),
                (_, Kind::Float(value)) => value.to_bits(),
                _ => number as u64,
            };
            out.push(format.to_u8());
            (0..payload_size(format)).rev().for_each(|byte| out.push((bits >> (8 * byte)) as u8));
        }
        match kind {
            Kind::String(text) => out.extend(text.as_bytes()),
            Kind::Encoded(bytes) => out.extend(bytes.iter()),
            Kind::Array(items) => items.iter().for_each(|item| item.write(out)),
            Kind::Map(entries) => entries.iter().flat_map(|(key, value)| [key, value]).for_each(|part| part.write(out)),
            _ => {}
        }
    }

    /// The order in which LLVM stores the keys of a map.
    #[inline]
    pub fn key_order(&self, other: &Value) -> Ordering {
        fn rank<'k>(kind: &'k Kind) -> (u8, i128, &'k [u8]) {
            match kind {
                Kind::Negative(_) | Kind::Unsigned(_) => (0, kind.number(), &[]),
                Kind::Nil => (1, 0, &[]),
                Kind::Bool(value) => (2, (*value).into(), &[]),
                Kind::Float(value) => (3, value.to_bits().into(), &[]),
                Kind::String(text) => (4, 0, text.as_bytes()),
                Kind::Encoded(bytes) => (5, 0, bytes),
                Kind::Array(_) | Kind::Map(_) => (6, 0, &[]),
            }
        }
        self.as_str().zip(other.as_str()).map_or_else(|| rank(&self.kind).cmp(&rank(&other.kind)), |(a, b)| a.cmp(b))
    }
}

impl Kind<'_> {
    /// The number that follows its format byte: a value or a length.
    #[inline]
    fn number(&self) -> i128 {
        match self {
            Kind::Unsigned(value) => (*value).into(),
            Kind::Negative(value) => (*value).into(),
            Kind::String(text) => text.len() as i128,
            Kind::Array(items) => items.len() as i128,
            Kind::Map(entries) => entries.len() as i128,
            _ => 0,
        }
    }

    /// The shortest format, but for floats, which LLVM rounds to 32 bits when they are in range.
    #[inline]
    fn usual_format(&self) -> Option<Marker> {
        let (mut scratch, length) = ([0; 9], self.number() as u32);
        let out = &mut &mut scratch[..];
        match *self {
            Kind::Nil => Some(Marker::Null),
            Kind::Bool(value) => Some(if value { Marker::True } else { Marker::False }),
            Kind::Unsigned(value) => encode::write_uint(out, value).ok(),
            Kind::Negative(value) => encode::write_sint(out, value).ok(),
            Kind::Float(value) if (f32::MIN_POSITIVE.into()..=f32::MAX.into()).contains(&value.abs()) => {
                Some(Marker::F32)
            }
            Kind::Float(_) => Some(Marker::F64),
            Kind::String(_) => encode::write_str_len(out, length).ok(),
            Kind::Array(_) => encode::write_array_len(out, length).ok(),
            Kind::Map(_) => encode::write_map_len(out, length).ok(),
            Kind::Encoded(_) => None,
        }
    }

    fn fits(&self, format: Marker) -> bool {
        use Marker::*;
        let (number, span) = (self.number(), 1i128 << (8 * payload_size(format)));
        match (self, format) {
            (Kind::Float(_), F32 | F64) => true,
            (Kind::Unsigned(_) | Kind::Negative(_), I8 | I16 | I32 | I64) => (-span / 2..span / 2).contains(&number),
            (Kind::Unsigned(_), U8 | U16 | U32 | U64)
            | (Kind::String(_), Str8 | Str16 | Str32)
            | (Kind::Array(_), Array16 | Array32)
            | (Kind::Map(_), Map16 | Map32) => number < span,
            _ => false,
        }
    }
}

/// Bytes of the number that follows a format byte.
fn payload_size(format: Marker) -> usize {
    use Marker::*;
    match format {
        U8 | I8 | Str8 => 1,
        U16 | I16 | Str16 | Array16 | Map16 => 2,
        U32 | I32 | F32 | Str32 | Array32 | Map32 => 4,
        U64 | I64 | F64 => 8,
        _ => 0,
    }
}

/// Most lists are short, and get their room at once. The count comes from a file, so it decides no more than that.
#[inline]
fn several<T>(count: usize, mut next: impl FnMut() -> Result<T, Error>) -> Result<Vec<T>, Error> {
    let mut items = Vec::with_capacity(count.min(32));
    for _ in 0..count {
        items.push(next()?);
    }
    Ok(items)
}
