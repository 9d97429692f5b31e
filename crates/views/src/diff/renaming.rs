//! Tells registers that were merely renamed from operands that now read another value.

use rustc_hash::FxHashMap;
use wavelens_isa::{Access, File, Instruction, Registers, Text};

use super::code::{Code, Content};

/// Appends an instruction's text without the numbers of its registers: `v[4:7], s3, v1.h` gives `v[], s, v.h`.
pub(super) fn append_without_numbers(mut text: &[u8], out: &mut Text) {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    while !text.is_empty() {
        let (word, rest) = text.split_at(text.iter().take_while(|byte| is_in_word(byte)).count().max(1));
        text = rest;
        match (word, rest) {
            ([b'v' | b's' | b'a'], [b'[', inside @ ..]) => {
                out.push([word[0], b'[']);
                text = &inside[inside.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b':').count()..];
            }
            ([file @ (b'v' | b's' | b'a'), digits @ ..], _) if digits.iter().all(u8::is_ascii_digit) => out.byte(*file),
            _ => out.push(word),
        }
    }
}

type Register = (File, u16);

/// Which register of one version holds the value of which register of the other, as far as is known at one place.
///
/// Straight code is followed exactly. At a label, paths meet that may each have their own names, so all is forgotten.
pub(super) struct Renaming<'a> {
    code: &'a [Code<'a>; 2],
    next: [usize; 2],
    /// For each side, a register's partner; `None` if its value has none, since the partner was overwritten.
    partners: [FxHashMap<Register, Option<Register>>; 2],
}

impl<'a> Renaming<'a> {
    pub fn new(code: &'a [Code<'a>; 2]) -> Self {
        Renaming { code, next: [0, 0], partners: Default::default() }
    }

    /// Goes on to a pair of rows whose keys are equal, and says whether they read the same values.
    pub fn advance(&mut self, rows: [usize; 2]) -> bool {
        for (side, here) in rows.into_iter().enumerate() {
            for row in &self.code[side].rows[self.next[side]..=here] {
                match &row.content {
                    Content::Label => self.partners.iter_mut().for_each(FxHashMap::clear),
                    // What an edit writes may stand for any value: the edit is shown, and its readers need not be.
                    Content::Instruction(edit) if row.address != self.code[side].rows[here].address => {
                        let written = accesses(edit).into_iter().filter(|access| access.writes);
                        for register in written.flat_map(|access| each(access.registers)) {
                            let partner = self.partners[side].remove(&register).flatten();
                            partner.and_then(|partner| self.partners[1 - side].remove(&partner));
                        }
                    }
                    _ => {}
                }
            }
            self.next[side] = here + 1;
        }
        let [Content::Instruction(old), Content::Instruction(new)] =
            [0, 1].map(|side| &self.code[side].rows[rows[side]].content)
        else {
            return true;
        };
        let operands: Vec<_> = accesses(old).into_iter().zip(accesses(new)).collect();
        let pairs = |is_meant: fn(&Access) -> bool| {
            let meant = operands.iter().filter(move |(old, _)| is_meant(old));
            meant.flat_map(|(old, new)| each(old.registers).zip(each(new.registers))).map(<[Register; 2]>::from)
        };
        let mut agree = operands.iter().all(|(old, new)| old.registers.count == new.registers.count);
        for pair in pairs(|access| access.reads) {
            match [0, 1].map(|side| self.partners[side].get(&pair[side])) {
                [None, None] => self.join(pair),
                [old, _] => agree &= old == Some(&Some(pair[1])),
            }
        }
        pairs(|access| access.writes).for_each(|pair| self.join(pair));
        agree
    }

    fn join(&mut self, pair: [Register; 2]) {
        for side in 0..2 {
            let former = self.partners[side].insert(pair[side], Some(pair[1 - side])).flatten();
            if let Some(former) = former.filter(|&former| former != pair[1 - side]) {
                self.partners[1 - side].insert(former, None);
            }
        }
    }
}

fn accesses(instruction: &Instruction) -> Vec<Access> {
    let mut all = Vec::new();
    instruction.accesses(|access| all.push(access));
    all
}

fn each(registers: Registers) -> impl Iterator<Item = Register> {
    (registers.first..registers.first + registers.count).map(move |number| (registers.file, number))
}
