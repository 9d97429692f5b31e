//! Register kinds and operand types.

use std::collections::HashMap;

use crate::rows::{Error, Row};
use crate::types::Types;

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

/// A kind of register operand. Its code is its field, shifted left by `shift`, with the bits of `flip` inverted.
#[derive(Clone, Copy, Default)]
pub struct Kind {
    pub shift: u32,
    pub flip: u32,
    /// A bit for each class of codes that it takes.
    pub accepts: u32,
}

impl Kind {
    /// Whether it takes the class of this name, before a row narrows it.
    pub fn offers(self, name: &str) -> bool {
        class(name).is_some_and(|class| self.accepts >> class & 1 == 1)
    }
}

#[derive(Default)]
pub struct Kinds {
    pub kinds: HashMap<String, Kind>,
    pub types: Types,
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
                [keyword, ..] if keyword == "type" => all.types.add(row)?,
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
}
