//! The spelling of everything that is not a register. Each file prints, parses and judges its own kind of value.

mod buffer_format;
mod counters;
mod delay;
mod hwreg;
mod message;
mod modifiers;
mod operands;
mod swizzle;
mod version;

pub use counters::Counter;
pub use modifiers::{judge_modifier, parse_modifier, print_modifier};
pub use operands::{judge_operand, parse_operand, print_operand};

use crate::tables::List;
use crate::{Processor, Text};

/// Writes a value's name, or the number if it has none.
fn print_name(list: List, processor: Processor, value: u64, out: &mut Text) {
    match list.name_of(processor, value) {
        Some(name) => name.write::<48>(out),
        None => out.decimal(value as i64),
    }
}

/// Writes numbers with commas between them.
fn print_numbers(numbers: impl IntoIterator<Item = u64>, separator: &str, out: &mut Text) {
    for (index, number) in numbers.into_iter().enumerate() {
        out.push(if index == 0 { "" } else { separator });
        out.decimal(number as i64);
    }
}

/// The `count` items of `width` bits each that a value holds, lowest first.
fn items(value: u64, count: u32, width: u32) -> impl Iterator<Item = u64> {
    (0..count).map(move |index| value >> (index * width) & ((1 << width) - 1))
}

fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

fn print_signed_hex(value: i64, out: &mut Text) {
    out.padded(b"-", usize::from(value < 0));
    out.hex(value.unsigned_abs());
}
