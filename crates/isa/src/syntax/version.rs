//! `UC_VERSION_GFX12|UC_VERSION_W64_BIT`

use super::print_name;
use crate::assemble::{Cursor, Problem, Refusal};
use crate::tables::List;
use crate::{Processor, Text};

pub fn print(value: u64, processor: Processor, out: &mut Text) {
    if value & 0x1f00 != 0 {
        return out.hex(value);
    }
    let flags = List::VersionBit.entries(processor).filter(|(_, bit)| value >> bit & 1 == 1);
    let count = flags.clone().count();
    out.padded(b"((", count.saturating_sub(1));
    print_name(List::Version, processor, value & 0xff, out);
    for (index, (name, _)) in flags.enumerate() {
        out.byte(b'|');
        out.push(name.bytes());
        out.padded(b")", usize::from(index + 1 < count));
    }
}

pub fn parse(cursor: &mut Cursor) -> Result<u64, Refusal> {
    if !cursor.rest().windows(11).any(|window| window.eq_ignore_ascii_case(b"UC_VERSION_")) {
        return cursor.integer_in(-0x8000, 0xffff);
    }
    // The parts are only ever joined by `|`, so parentheses change nothing.
    let mut value = 0;
    loop {
        while cursor.eat(b'(') {}
        value |= match () {
            _ if cursor.is_at_name(List::VersionBit) => 1 << cursor.name(List::VersionBit)?,
            _ if cursor.is_at_name(List::Version) => cursor.name(List::Version)?,
            _ => {
                let (start, number) = (cursor.start(), cursor.primary_integer()?);
                u16::try_from(number).map_err(|_| cursor.refuse_from(start, Problem::Range(0, 0xffff)))?.into()
            }
        };
        while cursor.eat(b')') {}
        if !cursor.eat(b'|') {
            return Ok(value);
        }
    }
}
