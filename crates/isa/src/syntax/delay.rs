//! `instid0(VALU_DEP_1) | instskip(NEXT) | instid1(SALU_CYCLE_1)`

use super::print_name;
use crate::assemble::{Cursor, Problem, Refusal};
use crate::tables::List;
use crate::{Processor, Status, Text};

/// Each part's name, lowest bit, mask, names and last value.
const PARTS: [(&str, u32, u64, List, u64); 3] = [
    ("instid0", 0, 15, List::Dependency, 11),
    ("instskip", 4, 7, List::Skip, 5),
    ("instid1", 7, 15, List::Dependency, 11),
];
const USED_BITS: u32 = 11;

pub fn print(value: u64, processor: Processor, out: &mut Text) {
    let start = out.len();
    for (name, at, mask, list, _) in PARTS {
        if value >> at & mask != 0 {
            out.padded(b" | ", 3 * usize::from(out.len() > start));
            out.push(name);
            out.byte(b'(');
            print_name(list, processor, value >> at & mask, out);
            out.byte(b')');
        }
    }
    out.padded(b"0", usize::from(out.len() == start));
}

pub fn judge(value: u64) -> Status {
    match PARTS.iter().all(|&(_, at, mask, _, last)| value >> at & mask <= last) {
        false => Status::Illegal,
        true if value >> USED_BITS != 0 => Status::Stray,
        true => Status::Legal,
    }
}

pub fn parse(cursor: &mut Cursor) -> Result<u64, Refusal> {
    if !cursor.is_at_call() {
        return cursor.integer_in(-0x8000, 0xffff);
    }
    let mut value = 0;
    loop {
        let found = PARTS.iter().find(|(name, ..)| cursor.eat_call(name));
        let &(_, at, _, list, _) = found.ok_or(cursor.refuse(Problem::Expected("instid0, instskip or instid1")))?;
        value |= cursor.name(list)? << at;
        cursor.expect(b')')?;
        if !cursor.eat(b'|') {
            return Ok(value);
        }
    }
}
