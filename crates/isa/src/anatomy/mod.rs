//! Instructions taken apart for a person: the fields of one, and the forms of a mnemonic.

mod forms;
mod pieces;

use alloc::string::{String, ToString};
use alloc::vec::Vec;

pub use forms::{Form, FormOperand};
pub use pieces::{Piece, Purpose};

use crate::tables::{Field, Modifier, Properties, Shape, Suffix};
use crate::view::View;
use crate::{Instruction, Text, Unit, syntax};

impl Instruction {
    fn halves(&self) -> Vec<(crate::tables::FormId, View)> {
        let mut halves = Vec::new();
        self.each_half(|form, view| halves.push((form, *view)));
        halves
    }
}

pub(crate) fn modifier_text(view: &View, modifier: &Modifier) -> String {
    let mut text = Text::new();
    syntax::print_modifier(view, modifier, &mut text);
    text.to_string().trim_start().into()
}

/// What the manuals call the encoding of a shape.
fn family(shape: &Shape) -> &'static str {
    let has = |field| shape.bits_of(field).is_some();
    let encoding = shape.bits_of(Field::Encoding).map_or((0, 0), |bits| (bits.len(), bits.read(shape.value)));
    match (shape.unit, encoding) {
        (Unit::Control, _) => "SOPP",
        (Unit::Salu, (2, _)) => "SOP2",
        (Unit::Salu, (4, _)) => "SOPK",
        (Unit::Salu, (_, value)) => ["SOPC", "SOP1"][value as usize & 1],
        (Unit::Smem, (5, _)) => "SMRD",
        (Unit::Smem, _) => "SMEM",
        (Unit::Valu, _) if shape.is(Properties::WIDE_DUAL) => "VOPD3",
        (Unit::Valu, _) if shape.is(Properties::FIRST_HALF.or(Properties::SECOND_HALF)) => "VOPD",
        (Unit::Valu, (1, _)) => "VOP2",
        (Unit::Valu, (7, value)) => ["VOPC", "VOP1"][value as usize & 1],
        (Unit::Interp, _) if shape.words == 1 => "VINTRP",
        (Unit::Valu | Unit::Interp, (6, _)) => "VOP3",
        (Unit::Valu, _) => "VOP3P",
        (Unit::Interp, _) => "VINTERP",
        (Unit::LdsDirect, _) => "LDSDIR",
        (Unit::Lds, _) => "DS",
        (Unit::Buffer, _) if shape.words == 3 => "VBUFFER",
        (Unit::Buffer, _) if has(Field::Format) => "MTBUF",
        (Unit::Buffer, _) => "MUBUF",
        (Unit::Image, (_, 0b111100)) => "MIMG",
        (Unit::Image, (_, 0b111001)) => "VSAMPLE",
        (Unit::Image | Unit::Tensor, _) => "VIMAGE",
        (Unit::Flat, _) => "FLAT",
        (Unit::Global, _) => "GLOBAL",
        (Unit::Scratch, _) => "SCRATCH",
        (Unit::Export, _) => "EXP",
        (Unit::Unknown, _) => "",
    }
}

/// What a marker in the first source adds to the encoding.
fn extension(shape: &Shape) -> Option<&'static str> {
    match shape.suffix {
        Suffix::Sdwa => Some("SDWA"),
        Suffix::Dpp | Suffix::E64Dpp => Some(if shape.bits_of(Field::Dpp8).is_some() { "DPP8" } else { "DPP16" }),
        Suffix::E32 | Suffix::E64 => None,
    }
}
