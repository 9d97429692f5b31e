//! The types of operands: what value each holds, and how its constants and registers are written.

use std::collections::HashMap;

use crate::interner::RustCode;
use crate::rows::{Error, Row};
use crate::words::Word;

/// The letters that start the name of a type, and the runtime's `Number` for each.
const NUMBERS: [(&str, &str); 9] = [
    ("b", "bits"),
    ("u", "unsigned"),
    ("i", "signed"),
    ("iu", "either_sign"),
    ("f", "float"),
    ("fp", "float"),
    ("bf", "brain_float"),
    ("xf", "tensor_float"),
    ("anyf", "chosen_float"),
];

/// What the encoding and the text make of a type.
#[derive(Clone)]
pub struct Storage {
    pub constants: String,
    /// Its registers in wave32 and wave64.
    pub widths: [u32; 2],
    /// `whole`, `half`, `low` or `high`.
    pub part: String,
}

#[derive(Default)]
pub struct Types(HashMap<String, Storage>);

impl Types {
    pub fn add(&mut self, row: &Row) -> Result<(), Error> {
        let [_, constants, widths, part, names @ ..] = &row.words[..] else {
            return Err(row.error("expected constants, registers, a part and names"));
        };
        let widths = parse_widths(widths).map_err(|cause| row.error(cause))?;
        let storage = Storage { constants: constants.clone(), widths, part: part.clone() };
        self.0.extend(names.iter().map(|name| (name.clone(), storage.clone())));
        Ok(())
    }

    /// Reads `f32`, `f32*8` for eight registers, `f32*8,4` for four in wave64, or `u8(lo16)` for the storage of `lo16`.
    pub fn storage(&self, text: &str) -> Result<Storage, String> {
        let text = text.split_once('(').map_or(text, |(_, other)| other.trim_end_matches(')'));
        let (name, widths) = text.split_once('*').map_or((text, None), |(name, widths)| (name, Some(widths)));
        let storage = self.0.get(name).ok_or_else(|| format!("`{name}` is no type"))?;
        Ok(Storage { widths: widths.map_or(Ok(storage.widths), parse_widths)?, ..storage.clone() })
    }
}

fn parse_widths(text: &str) -> Result<[u32; 2], String> {
    let (wave32, wave64) = text.split_once(',').unwrap_or((text, text));
    let widths = wave32.parse().ok().zip(wave64.parse().ok());
    widths.map(<[u32; 2]>::from).ok_or_else(|| format!("`{text}` is no number of registers"))
}

/// Each field whose type these words state, and that type. A mask has none: its size is the wave's.
pub fn signature<'a>(words: impl Iterator<Item = &'a Word>) -> Result<Vec<(RustCode, RustCode)>, String> {
    let typed = words.filter_map(|word| Some((word.field(), word.ty.as_deref()?.split(['*', '(']).next()?)));
    let entry = |(field, name)| {
        Ok((RustCode::variant("Field", field), value_type(name).ok_or_else(|| format!("`{name}` is no type"))?))
    };
    typed.filter(|&(_, name)| name != "mask").map(entry).collect()
}

/// Reads a name such as `u8` or `f16x2`.
fn value_type(name: &str) -> Option<RustCode> {
    let (letters, size) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let (bits, count) = size.split_once('x').unwrap_or((size, "1"));
    let (bits, count) = (bits.parse::<u16>().ok()?, count.parse::<u8>().ok()?);
    let number = RustCode::variant("Number", NUMBERS.iter().find(|&&(start, _)| start == letters)?.1);
    Some(RustCode(format!("Type {{ number: {number:?}, bits: {bits}, count: {count} }}")))
}
