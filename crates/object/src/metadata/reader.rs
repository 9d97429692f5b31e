//! MessagePack, token by token, with no allocation.

use rmp::Marker;

use super::Error;

/// A scalar, or the head of an array or a map.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    /// Nothing.
    Nil,
    /// True or false.
    Bool(bool),
    /// An integer that is not negative.
    Unsigned(u64),
    /// A negative integer.
    Negative(i64),
    /// A floating-point number.
    Float(f64),
    /// A string, which need not be UTF-8.
    String(&'a [u8]),
    /// The bytes of a binary or extension value.
    Binary(&'a [u8]),
    /// This many values follow.
    Array(usize),
    /// This many keys follow, each with its value.
    Map(usize),
}

/// Reads MessagePack in order.
#[derive(Clone, Debug)]
pub struct Reader<'a> {
    rest: &'a [u8],
    size: usize,
}

impl<'a> Reader<'a> {
    /// A reader at the start of `bytes`.
    pub fn new(bytes: &'a [u8]) -> Reader<'a> {
        Reader { rest: bytes, size: bytes.len() }
    }

    /// How many bytes have been read.
    pub fn offset(&self) -> usize {
        self.size - self.rest.len()
    }

    /// The bytes that have not been read.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// The next token.
    #[inline(always)]
    pub fn token(&mut self) -> Result<Token<'a>, Error> {
        self.try_token().ok_or_else(|| Error::new(self.offset(), "the metadata is cut short or is not MessagePack"))
    }

    /// The next value's first token, passing over the rest of it.
    #[inline]
    pub fn skip(&mut self) -> Result<Token<'a>, Error> {
        let first = self.token()?;
        let mut left = first.children();
        while left > 0 {
            left = (left - 1).saturating_add(self.token()?.children());
        }
        Ok(first)
    }

    /// Calls `visit` with each key of the map that comes next (empty if it is no string). It must read or skip the value.
    pub fn entries(&mut self, mut visit: impl FnMut(&'a [u8], &mut Self) -> Result<(), Error>) -> Result<(), Error> {
        let at = self.offset();
        let Token::Map(count) = self.token()? else { return Err(Error::new(at, "expected a map in the metadata")) };
        (0..count).try_for_each(|_| visit(self.skip()?.string().unwrap_or_default(), self))
    }

    /// Calls `visit` for each item of the array that comes next. It must read or skip the item.
    pub fn items(&mut self, mut visit: impl FnMut(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        let at = self.offset();
        let Token::Array(count) = self.token()? else { return Err(Error::new(at, "expected a list in the metadata")) };
        (0..count).try_for_each(|_| visit(self))
    }

    #[inline(always)]
    fn try_token(&mut self) -> Option<Token<'a>> {
        let signed = |value: i64| u64::try_from(value).map_or(Token::Negative(value), Token::Unsigned);
        let (&first, rest) = self.rest.split_first()?;
        self.rest = rest;
        Some(match Marker::from_u8(first) {
            Marker::FixStr(length) => Token::String(self.take(length.into())?),
            Marker::FixPos(value) => Token::Unsigned(value.into()),
            Marker::FixMap(count) => Token::Map(count.into()),
            Marker::FixArray(count) => Token::Array(count.into()),
            Marker::FixNeg(value) => Token::Negative(value.into()),
            Marker::Null => Token::Nil,
            Marker::True => Token::Bool(true),
            Marker::False => Token::Bool(false),
            Marker::U8 | Marker::U16 | Marker::U32 | Marker::U64 => Token::Unsigned(self.number(first & 3)?),
            Marker::I8 | Marker::I16 | Marker::I32 | Marker::I64 => {
                let unused = 64 - (8 << (first & 3));
                signed((self.number(first & 3)? << unused) as i64 >> unused)
            }
            Marker::F32 => Token::Float(f32::from_bits(self.number(2)? as u32).into()),
            Marker::F64 => Token::Float(f64::from_bits(self.number(3)?)),
            Marker::Str8 | Marker::Str16 | Marker::Str32 => Token::String(self.sized(first - Marker::Str8.to_u8(), 0)?),
            Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => Token::Binary(self.sized(first - Marker::Bin8.to_u8(), 0)?),
            Marker::Ext8 | Marker::Ext16 | Marker::Ext32 => Token::Binary(self.sized(first - Marker::Ext8.to_u8(), 1)?),
            Marker::FixExt1 | Marker::FixExt2 | Marker::FixExt4 | Marker::FixExt8 | Marker::FixExt16 => {
                Token::Binary(self.take(1 + (1 << (first - Marker::FixExt1.to_u8())))?)
            }
            Marker::Array16 | Marker::Array32 => Token::Array(self.number(1 + (first & 1))? as usize),
            Marker::Map16 | Marker::Map32 => Token::Map(self.number(1 + (first & 1))? as usize),
            Marker::Reserved => return None,
        })
    }

    #[inline(always)]
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count)
    }

    fn number(&mut self, log_size: u8) -> Option<u64> {
        Some(self.take(1 << log_size)?.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    fn sized(&mut self, log_size: u8, more: usize) -> Option<&'a [u8]> {
        let length = self.number(log_size)? as usize;
        self.take(length.checked_add(more)?)
    }
}

impl<'a> Token<'a> {
    /// Its bytes, if it is a string.
    pub fn string(self) -> Option<&'a [u8]> {
        if let Token::String(bytes) = self { Some(bytes) } else { None }
    }

    /// Its value, if it is an integer that is not negative.
    pub fn unsigned(self) -> Option<u64> {
        if let Token::Unsigned(value) = self { Some(value) } else { None }
    }

    fn children(self) -> u64 {
        match self {
            Token::Array(count) => count as u64,
            Token::Map(count) => 2 * count as u64,
            _ => 0,
        }
    }
}
