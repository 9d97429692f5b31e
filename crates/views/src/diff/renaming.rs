//! Tells registers that were merely renamed from operands that now read another value.

use rustc_hash::FxHashMap;
use wavelens_isa::Text;
use xxhash_rust::xxh3::xxh3_64;

use super::code::{Code, Content};
use super::values::{Read, Values, Write};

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

/// How many instructions back the sources of a value help to tell like instructions apart.
const DEPTH: usize = 12;

/// Which instruction of one version is which of the other, in any order, and whether they read the same values.
pub(super) struct Renaming {
    values: [Values; 2],
    /// The row of each instruction.
    rows: [Vec<usize>; 2],
    /// For each row, its partner's.
    partners: [Vec<Option<usize>>; 2],
}

impl Renaming {
    /// With no partners yet.
    pub fn new(code: &[Code; 2]) -> Renaming {
        let is_instruction = |code: &Code, row: usize| matches!(code.rows[row].content, Content::Instruction(_));
        Renaming {
            values: code
                .each_ref()
                .map(|code| code.version().map_or_else(Values::default, |it| Values::of(it.object(), it.function()))),
            rows: code.each_ref().map(|code| (0..code.rows.len()).filter(|&row| is_instruction(code, row)).collect()),
            partners: code.each_ref().map(|code| vec![None; code.rows.len()]),
        }
    }

    /// A number that a row shares with its partner alone, if it has one.
    pub fn pair_of(&self, side: usize, row: usize) -> Option<usize> {
        self.partners[side][row].map(|partner| if side == 0 { partner } else { row })
    }

    fn pair(&mut self, [old, new]: [usize; 2]) {
        (self.partners[0][old], self.partners[1][new]) = (Some(new), Some(old));
    }

    /// Pairs the instructions that compute the same from the same, where each version has only one such. So one that
    /// has moved is not taken for its neighbour.
    pub fn pair_by_sources(&mut self, code: &[Code; 2]) {
        let digests = [0, 1].map(|side| self.digests(side, &code[side]));
        for depth in (1..=DEPTH).rev() {
            let mut groups = FxHashMap::<u64, [(usize, usize); 2]>::default();
            for (side, digests) in digests.iter().enumerate() {
                let single =
                    self.rows[side].iter().zip(&digests[depth]).filter(|&(&row, _)| self.partners[side][row].is_none());
                for (&row, &digest) in single {
                    let group = &mut groups.entry(digest).or_default()[side];
                    *group = (group.0 + 1, row);
                }
            }
            for group in groups.into_values() {
                if let [(1, old), (1, new)] = group {
                    self.pair([old, new]);
                }
            }
        }
    }

    /// For each depth, a digest of each instruction with all that it is computed from, that far back.
    fn digests(&self, side: usize, code: &Code) -> Vec<Vec<u64>> {
        let (values, keys) = (&self.values[side], Vec::from_iter(code.keys()));
        let mut all = vec![Vec::from_iter(self.rows[side].iter().map(|&row| xxh3_64(keys[row])))];
        for depth in 0..DEPTH {
            let of_write = |write: Write| digest(all[depth][write.instruction], write.place as u64);
            let sums = values.summed(of_write, |web| web.input.unwrap_or(web.register.into()));
            let with_reads =
                |(reads, &own): (&Vec<Read>, &u64)| reads.iter().fold(own, |all, it| digest(all, sums[it.value]));
            all.push(values.reads.iter().zip(&all[0]).map(with_reads).collect());
        }
        all
    }

    /// Makes partners of rows whose keys are equal, and keeps those that read the same values.
    pub fn keep_agreeing(mut self, matches: &[[usize; 2]]) -> Vec<[usize; 2]> {
        matches.iter().for_each(|&rows| self.pair(rows));
        let pair_of = |side: usize, write: Write| self.pair_of(side, self.rows[side][write.instruction]);
        let names = [0, 1].map(|side| {
            let of_write = |write| pair_of(side, write).map_or(0, |pair| digest(pair as u64, write.place as u64));
            self.values[side].summed(of_write, |web| web.input.unwrap_or(0))
        });
        let edits = [0, 1].map(|side| self.values[side].summed(|write| pair_of(side, write).is_none().into(), |_| 0));
        let mut counterparts = [FxHashMap::default(), FxHashMap::default()];
        let mut agree = |(old, new): (&Read, &Read)| {
            let (values, is_same_register) = ([old.value, new.value], old.register == new.register);
            let [name, other_name] = [0, 1].map(|side| names[side][values[side]]);
            let is_edited = [0, 1].map(|side| edits[side][values[side]] > 0);
            match is_edited {
                _ if (old.is_passed || new.is_passed) && !is_same_register => false,
                // The edit that writes this register is shown, so its readers need not be.
                [true, _] | [_, true] if is_same_register => true,
                _ if name != other_name || is_edited[0] != is_edited[1] => false,
                [false, false] if name != 0 => true,
                // A value that nothing names may stand for any other such, but for only one.
                _ => (0..2).all(|side| {
                    *counterparts[side].entry(values[side]).or_insert(values[1 - side]) == values[1 - side]
                }),
            }
        };
        let read_alike = |rows: &[usize; 2]| {
            let [Ok(old), Ok(new)] = [0, 1].map(|side| self.rows[side].binary_search(&rows[side])) else { return true };
            let (old, new) = (&self.values[0].reads[old], &self.values[1].reads[new]);
            old.len() == new.len() && old.iter().zip(new).all(&mut agree)
        };
        matches.iter().copied().filter(read_alike).collect()
    }
}

/// Digests are added up, so each bit must depend on all others.
fn digest(first: u64, second: u64) -> u64 {
    xxh3_64(bytemuck::bytes_of(&[first, second]))
}
