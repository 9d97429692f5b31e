//! `format:[BUF_FMT_32_FLOAT]`, and the older pair of a data format and a number format.

use crate::assemble::{Cursor, Problem, Refusal};
use crate::tables::List;
use crate::{Processor, Text};

const DATA: u64 = 0x0f;
const NUMBER: u64 = 0x70;
const DEFAULT_DATA: u64 = 1;

pub fn print(value: u64, processor: Processor, out: &mut Text) {
    let names = match processor.has_unified_formats() {
        true => [List::UnifiedFormat.name_of(processor, value), None],
        false => [
            List::DataFormat.name_of(processor, value & DATA).filter(|_| value & DATA != DEFAULT_DATA),
            List::NumberFormat.name_of(processor, value >> 4).filter(|_| value & NUMBER != 0),
        ],
    };
    for (index, name) in names.iter().flatten().enumerate() {
        out.byte(if index == 0 { b'[' } else { b',' });
        out.push(name.bytes());
    }
    if names.iter().any(Option::is_some) { out.byte(b']') } else { out.decimal(value as i64) }
}

/// Gives the value, and which of its bits were given; `None` if `word` starts no format.
pub fn parse(cursor: &mut Cursor, word: &[u8]) -> Option<Result<(u64, u64), Refusal>> {
    let is_unified = cursor.target.processor.has_unified_formats();
    let given = match word {
        b"format" => DATA | NUMBER,
        b"dfmt" if !is_unified => DATA,
        b"nfmt" if !is_unified => NUMBER,
        _ => return None,
    };
    let value = cursor.expect(b':').and_then(|()| match given == DATA | NUMBER && cursor.eat(b'[') {
        true => parse_names(cursor).and_then(|value| cursor.expect(b']').map(|()| value)),
        false => {
            cursor.integer_in(0, (given >> given.trailing_zeros()) as i64).map(|value| value << given.trailing_zeros())
        }
    });
    Some(value.map(|value| (value, given)))
}

fn parse_names(cursor: &mut Cursor) -> Result<u64, Refusal> {
    let (start, processor) = (cursor.start(), cursor.target.processor);
    if cursor.is_at_name(List::UnifiedFormat) && processor.has_unified_formats() {
        return cursor.name(List::UnifiedFormat);
    }
    let (mut data, mut number) = (None, None);
    while (data, number) == (None, None) || cursor.eat(b',') {
        let (part, list) = if cursor.is_at_name(List::NumberFormat) {
            (&mut number, List::NumberFormat)
        } else {
            (&mut data, List::DataFormat)
        };
        if part.replace(cursor.name(list)?).is_some() {
            return Err(cursor.refuse_from(start, Problem::Twice));
        }
    }
    let (data, number) = (data.unwrap_or(DEFAULT_DATA), number.unwrap_or(0));
    if !processor.has_unified_formats() || (data, number) == (0, 0) {
        return Ok(data | number << 4);
    }
    unified(processor, data, number).ok_or(cursor.refuse_from(start, Problem::Name(List::UnifiedFormat)))
}

/// A unified format is named after the pair that it stands for.
fn unified(processor: Processor, data: u64, number: u64) -> Option<u64> {
    let ending = |list: List, value, prefix: &str| {
        list.name_of(processor, value).map_or("", |name| &name.as_str()[prefix.len()..])
    };
    let name = [
        "BUF_FMT",
        ending(List::DataFormat, data, "BUF_DATA_FORMAT"),
        ending(List::NumberFormat, number, "BUF_NUM_FORMAT"),
    ]
    .concat();
    List::UnifiedFormat.value_of(processor, name.as_bytes())
}

impl Processor {
    /// The numbers of the data format and the number format that a buffer's format stands for.
    pub fn buffer_format(self, format: u32) -> Option<(u32, u32)> {
        let format = u64::from(format);
        let is_it = |&pair: &u64| unified(self, pair & DATA, pair >> 4) == Some(format);
        let pair = if self.has_unified_formats() { (0..=DATA | NUMBER).find(is_it)? } else { format };
        Some(((pair & DATA) as u32, (pair >> 4) as u32))
    }
}
