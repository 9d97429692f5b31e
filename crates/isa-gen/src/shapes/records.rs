//! What a shape holds. The runtime's records of the same names say what each field means.

use crate::bits::Bits;
use crate::interner::{PooledText, RustCode};

/// The place of one bit; 0 where there is no such bit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bit(u32);

impl Bit {
    /// The bit that is set in this mask, if one is.
    pub fn of(mask: u128) -> Bit {
        Bit(mask.checked_ilog2().unwrap_or(0))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    pub syntax: RustCode,
    pub field: RustCode,
    pub bits: Bits,
    pub shift: u32,
    pub flip: u32,
    pub accepts: u32,
    pub constants: RustCode,
    pub widths: [u32; 2],
    pub sizing: RustCode,
    pub sized_by: Bits,
    pub part: RustCode,
    pub names_half: bool,
    pub neg: Bit,
    pub abs: Bit,
    pub sext: Bit,
    pub half: Bit,
    pub acc: Bit,
    pub access: RustCode,
    pub fetches: bool,
    pub on_bus: u32,
    pub usual: u32,
    pub plain: u32,
    pub marks: u64,
    pub is_simple: bool,
    pub run: (u32, u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Modifier {
    pub style: RustCode,
    pub field: RustCode,
    pub bits: Bits,
    pub default: u32,
    pub always: bool,
    pub name: PooledText,
}

/// The sets of bits of a shape.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Masks {
    pub mask: u128,
    pub value: u128,
    pub base: u128,
    pub ignored: u128,
    pub filler: u32,
    pub idle: u128,
    pub forbidden: u128,
    pub marks: u128,
    pub modified: u128,
    /// The lowest bits of the 8-bit and of the 9-bit sources.
    pub sources: [u64; 2],
    pub fetching: u64,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    pub masks: Masks,
    pub op: Bits,
    /// What this form adds to the number of its row.
    pub op_offset: u32,
    /// The bits that tell flat, global and scratch apart, which the decoder reads with the opcode.
    pub segment: u128,
    pub unit: String,
    pub suffix: String,
    pub shows_suffix: bool,
    pub words: u32,
    pub literal_at: u32,
    pub properties: u64,
    pub implicit_scalars: usize,
    pub operands: Vec<Operand>,
    pub implicit: Vec<Operand>,
    pub modifiers: Vec<Modifier>,
    pub fields: Vec<(RustCode, Bits)>,
}

impl Shape {
    /// The shape of an unknown instruction of so many words.
    pub fn unknown(words: u32) -> Shape {
        Shape { unit: "unknown".into(), suffix: "_e32".into(), words, literal_at: words, ..Shape::default() }
    }
}
