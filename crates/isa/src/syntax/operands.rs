//! Operands that are plain numbers or names.

use super::{counters, delay, hwreg, message, print_name, print_signed_hex, sign_extend, version};
use crate::assemble::{Cursor, Problem, Refusal};
use crate::constants;
use crate::tables::{Constants, List, Operand, Syntax};
use crate::view::View;
use crate::{Status, Text};

pub fn print_operand(view: &View, operand: &Operand, out: &mut Text) {
    let (value, processor) = (operand.bits.read(view.bits), view.target.processor);
    match operand.syntax {
        Syntax::Register | Syntax::Repeat | Syntax::ImageAddress => {}
        Syntax::Off => out.push("off"),
        Syntax::Constant if operand.constants.is_wide() => constants::write_wide_constant(value, out),
        Syntax::Constant => out.hex(if operand.constants.is_narrow() { value & 0xffff } else { value }),
        Syntax::Hex | Syntax::Hex16 => out.hex(value),
        Syntax::SignedHex => print_signed_hex(sign_extend(value, operand.bits.len()), out),
        Syntax::Word | Syntax::Small => constants::write_word(value, processor, out),
        Syntax::Optional | Syntax::Branch => out.decimal(value as i64),
        Syntax::Hwreg => hwreg::print(value, processor, out),
        Syntax::Message => message::print(value, processor, out),
        Syntax::Counters => counters::print_memory(value, processor, out),
        Syntax::AluCounters => counters::print_alu(value, processor, out),
        Syntax::Delay => delay::print(value, processor, out),
        Syntax::Version => version::print(value, processor, out),
        Syntax::IndexMode if value > 15 => out.hex(value),
        Syntax::IndexMode => {
            out.push("gpr_idx(");
            for (index, (name, _)) in
                List::IndexMode.entries(processor).filter(|(_, bit)| value >> bit & 1 == 1).enumerate()
            {
                out.padded(b",", usize::from(index > 0));
                out.push(name.bytes());
            }
            out.byte(b')');
        }
        Syntax::Attribute => {
            out.push("attr");
            out.decimal(value as i64 >> 2);
            out.push([b'.', b"xyzw"[value as usize & 3]]);
        }
        Syntax::ExportTarget => {
            out.push(if List::ExportTarget.name_of(processor, value).is_none() { "invalid_target_" } else { "" });
            print_name(List::ExportTarget, processor, value, out);
        }
        Syntax::Names(list) => print_name(list, processor, value, out),
    }
}

/// The last attribute that a pixel shader can have.
const LAST_ATTRIBUTE: u64 = 32;

#[inline]
pub fn judge_operand(view: &View, syntax: Syntax, value: u64) -> Status {
    let processor = view.target.processor;
    let legal_if = |holds| if holds { Status::Legal } else { Status::Illegal };
    match syntax {
        Syntax::Counters if counters::has_spare_bits(value, processor) => Status::Stray,
        Syntax::Message => message::judge(value, processor),
        Syntax::Delay => delay::judge(value),
        Syntax::IndexMode => legal_if(value <= 15),
        Syntax::Attribute => legal_if(value >> 2 <= LAST_ATTRIBUTE),
        Syntax::ExportTarget => legal_if(List::ExportTarget.name_of(processor, value).is_some()),
        Syntax::Names(list) => legal_if(list.name_of(processor, value).is_some()),
        _ => Status::Legal,
    }
}

/// Reads an operand whose value is known at once, and gives the bits of its field.
pub fn parse_operand(cursor: &mut Cursor, operand: &Operand) -> Result<u64, Refusal> {
    let max = operand.bits.max() as i64;
    match operand.syntax {
        Syntax::Register | Syntax::Repeat | Syntax::ImageAddress | Syntax::Constant | Syntax::Branch | Syntax::Off => {
            cursor.expect_word("off").map(|()| 0)
        }
        Syntax::Word => {
            let start = cursor.start();
            let bits = Constants::I32.bits(cursor.number()?);
            bits.ok_or(cursor.refuse_from(start, Problem::Range(i32::MIN.into(), u32::MAX.into())))
        }
        Syntax::Hex => cursor.integer_in(0, max),
        Syntax::SignedHex => cursor.integer_in(-max / 2 - 1, max / 2),
        Syntax::Hex16 | Syntax::Small => cursor.integer_in(-max / 2 - 1, max),
        Syntax::Optional if cursor.is_at_end() || cursor.is_at_word("stray") => Ok(0),
        Syntax::Optional => cursor.integer_in(0, max),
        Syntax::Hwreg => hwreg::parse(cursor),
        Syntax::Message => message::parse(cursor, max),
        Syntax::Counters => counters::parse_memory(cursor),
        Syntax::AluCounters => counters::parse_alu(cursor),
        Syntax::Delay => delay::parse(cursor),
        Syntax::Version => version::parse(cursor),
        Syntax::IndexMode if cursor.eat_call("gpr_idx") => {
            let mut modes = 0;
            while !cursor.eat(b')') {
                if modes != 0 {
                    cursor.expect(b',')?;
                }
                let (start, mode) = (cursor.start(), 1 << cursor.name(List::IndexMode)?);
                if modes & mode != 0 {
                    return Err(cursor.refuse_from(start, Problem::Twice));
                }
                modes |= mode;
            }
            Ok(modes)
        }
        Syntax::IndexMode => cursor.integer_in(0, 15),
        Syntax::Attribute => {
            let start = cursor.start();
            let attribute = match cursor.symbol().strip_prefix(b"attr") {
                Some([number @ .., b'.', channel]) => {
                    let number = core::str::from_utf8(number).ok().and_then(|number| number.parse::<u8>().ok());
                    number.filter(|&number| number < 64).zip(b"xyzw".iter().position(|letter| letter == channel))
                }
                _ => None,
            };
            let (number, channel) =
                attribute.ok_or(cursor.refuse_from(start, Problem::Expected("an attribute such as attr0.x")))?;
            Ok(u64::from(number) << 2 | channel as u64)
        }
        Syntax::ExportTarget => cursor.name(List::ExportTarget),
        Syntax::Names(list) => cursor.name(list),
    }
}
