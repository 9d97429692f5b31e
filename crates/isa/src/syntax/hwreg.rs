//! `hwreg(HW_REG_MODE, 4, 2)`: a hardware register, its first bit, and how many bits.

use super::{print_name, print_numbers};
use crate::assemble::{Cursor, Problem, Refusal};
use crate::tables::List;
use crate::{Processor, Text};

pub fn print(value: u64, processor: Processor, out: &mut Text) {
    let (offset, size) = (value >> 6 & 31, (value >> 11) + 1);
    out.push("hwreg(");
    print_name(List::Hwreg, processor, value & 63, out);
    if (offset, size) != (0, 32) {
        out.push(", ");
        print_numbers([offset, size], ", ", out);
    }
    out.byte(b')');
}

pub fn parse(cursor: &mut Cursor) -> Result<u64, Refusal> {
    let (mut id, mut offset, mut size) = (None, None, None);
    if cursor.eat_call("hwreg") {
        id = Some(cursor.name_or_number(List::Hwreg, 63)?);
        if cursor.eat(b',') {
            offset = Some(cursor.integer_in(0, 31)?);
            cursor.expect(b',')?;
            size = Some(cursor.integer_in(1, 32)?);
        }
        cursor.expect(b')')?;
    } else if cursor.eat(b'{') {
        // `{id: 1, offset: 4, size: 2}`
        while cursor.peek() != b'}' && ((id, offset, size) == (None, None, None) || cursor.eat(b',')) {
            let (start, word) = (cursor.start(), cursor.word());
            let (part, least, most) = match word {
                b"id" => (&mut id, 0, 63),
                b"offset" => (&mut offset, 0, 31),
                b"size" => (&mut size, 1, 32),
                _ => return Err(cursor.refuse_from(start, Problem::Expected("id, offset or size"))),
            };
            cursor.expect(b':')?;
            if part.replace(cursor.integer_in(least, most)?).is_some() {
                return Err(cursor.refuse_from(start, Problem::Twice));
            }
        }
        cursor.expect(b'}')?;
    } else {
        return cursor.integer_in(0, 0xffff);
    }
    Ok(id.unwrap_or(0) | offset.unwrap_or(0) << 6 | (size.unwrap_or(32) - 1) << 11)
}
