//! Register kinds and operand types.

use std::collections::HashMap;

use crate::rows::{Error, Row};

/// The classes of operand codes. From `odd_vgpr` to `reserved` they are faults.
pub const CLASSES: [&str; 17] = [
    "sgpr",
    "m0",
    "exec",
    "exec_hi",
    "null",
    "value",
    "literal",
    "integer",
    "float",
    "lds_direct",
    "vgpr",
    "agpr",
    "odd_vgpr",
    "misaligned",
    "overrun",
    "reserved",
    "off",
];

pub fn class(name: &str) -> Option<usize> {
    CLASSES.iter().position(|&class| class == name)
}

#[derive(Clone, Copy)]
pub struct Kind {
    pub shift: u32,
    pub flip: u32,
    pub accepts: u32,
}

#[derive(Clone)]
pub struct Type {
    pub constants: String,
    pub widths: [u32; 2],
    /// `half`, `low`, `high` or nothing.
    pub part: String,
}

#[derive(Default)]
pub struct Kinds {
    pub kinds: HashMap<String, Kind>,
    types: HashMap<String, Type>,
}

impl Kinds {
    pub fn read(rows: &[Row]) -> Result<Kinds, Error> {
        let mut all = Kinds::default();
        for row in rows {
            match &row.words[..] {
                [keyword, name, code, accepts @ ..] if keyword == "kind" => {
                    let number = |mark| code.strip_prefix(mark).map(|text| row.number(text)).transpose();
                    let (shift, flip) = (number("n*")?.map_or(0, u32::ilog2), number("n^")?.unwrap_or(0));
                    let accepts = accepts.iter().try_fold(0, |set, name| all.classes(name).map(|more| set | more));
                    all.kinds.insert(
                        name.clone(),
                        Kind { shift, flip, accepts: accepts.map_err(|cause| row.error(cause))? },
                    );
                }
                [keyword, name, constants, widths, part @ ..] if keyword == "type" => {
                    let widths = parse_widths(widths).map_err(|cause| row.error(cause))?;
                    all.types.insert(name.clone(), Type { constants: constants.clone(), widths, part: part.concat() });
                }
                _ => return Err(row.error("expected a kind or a type")),
            }
        }
        Ok(all)
    }

    /// The set of classes that a class or a kind stands for.
    pub fn classes(&self, name: &str) -> Result<u32, String> {
        let kind = || self.kinds.get(name).map(|kind| kind.accepts);
        class(name).map(|class| 1 << class).or_else(kind).ok_or_else(|| format!("`{name}` is no class or kind"))
    }

    /// Reads `f32`, `f32*8` for eight registers, or `f32*8,4` for four in wave64.
    pub fn ty(&self, text: &str) -> Result<Type, String> {
        let (name, widths) = text.split_once('*').map_or((text, None), |(name, widths)| (name, Some(widths)));
        let ty = self.types.get(name).ok_or_else(|| format!("`{name}` is no type"))?;
        Ok(Type { widths: widths.map_or(Ok(ty.widths), parse_widths)?, ..ty.clone() })
    }
}

fn parse_widths(text: &str) -> Result<[u32; 2], String> {
    let (wave32, wave64) = text.split_once(',').unwrap_or((text, text));
    let widths = wave32.parse().ok().zip(wave64.parse().ok());
    widths.map(<[u32; 2]>::from).ok_or_else(|| format!("`{text}` is no number of registers"))
}
