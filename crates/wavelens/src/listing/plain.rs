//! The lines that are only an instruction, its comment and its notes. Most of a listing is runs of them.

use super::{Comment, Memo, append_notes};
use crate::isa::{Skimmer, Target, Text};

/// The most code that is printed between two chances to write the page.
const RUN_BYTES: u64 = 4096;

/// Writes such lines for the code of one target.
pub(crate) struct PlainLines<const UPPER: bool> {
    pub comment: Comment<UPPER>,
    skimmer: Skimmer,
}

impl<const UPPER: bool> PlainLines<UPPER> {
    pub fn new(target: Target, comment: Comment<UPPER>) -> Self {
        PlainLines { comment, skimmer: Skimmer::new(target) }
    }

    /// Appends the lines of some instructions that start in the first `len` bytes of `code`, and gives their size.
    ///
    /// It stops at a branch and at a word of zeros, which a listing may show in its own way, unless the memo has them.
    #[inline(never)]
    pub fn append(&mut self, memo: &mut Memo, code: &[u8], len: u64, address: u64, out: &mut Text) -> usize {
        let (mut offset, end) = (0, len.min(RUN_BYTES).min(self.comment.reach(address)) as usize);
        loop {
            out.pens(
                #[inline(always)]
                |pen| {
                    let Some(rest) = code.get(offset..).filter(|_| offset < end) else { return false };
                    let Some(glance) = self.skimmer.glance(rest) else { return false };
                    pen.put(b"\t");
                    if memo.recall(glance, |piece, len| pen.padded(piece, len)).is_none() {
                        return false;
                    }
                    self.comment.continue_line(address + offset as u64, glance, pen);
                    pen.put(b"\n");
                    offset += glance.size();
                    true
                },
            );
            match (offset < end).then(|| self.new_line(memo, &code[offset..], address + offset as u64, out)).flatten() {
                Some(size) => offset += size,
                None => return offset,
            }
        }
    }

    #[inline(never)]
    fn new_line(&mut self, memo: &mut Memo, code: &[u8], address: u64, out: &mut Text) -> Option<usize> {
        let instruction = &self.skimmer.target().decode(code)?;
        if instruction.branch_offset().is_some() || instruction.padded_words()[0] == 0 {
            return None;
        }
        let start = out.len();
        out.byte(b'\t');
        let printed = memo.learn(instruction, out);
        self.comment.append(start, address, instruction, out);
        if printed.noted {
            append_notes(instruction, out);
        }
        out.byte(b'\n');
        Some(instruction.size())
    }
}
