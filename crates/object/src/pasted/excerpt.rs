//! What is kept of one pasted listing beside its code.

use std::collections::BTreeMap;

/// What is kept of one pasted listing beside its code.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Excerpt {
    /// The line on which it starts, from 1.
    pub first_line: usize,
    /// Its constant data. A listing does not say how far behind the code that lies.
    pub constants: Vec<u32>,
    /// Whether Mesa's shader compiler wrote it.
    pub is_from_aco: bool,
    /// The line of the first branch whose number no longer leads to its destination, since lines have come or gone.
    pub stale_branch: Option<usize>,
    /// The address of the first word of each line that has code, and the line's number.
    pub(super) lines: Vec<(u64, usize)>,
    /// The addresses of the lines that come after words which are no instruction, and would pass for a part of them.
    pub(crate) restarts: Vec<u64>,
    /// The first line of each kind, and how many there are.
    doubts: BTreeMap<Doubt, (usize, usize)>,
}

/// What a user should know of how a line was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Doubt {
    /// Its text says something other than its words.
    Edited,
    /// Its text is not in LLVM's syntax.
    Unreadable,
    /// Its words choose halves of registers, and its text does not.
    Halves,
    /// It is no line of a listing, but lies within one or names an instruction.
    Skipped,
    /// Its words are the rest of the instruction on the line before it.
    Continued,
    /// Its address does not follow on from the line before it.
    Gap,
}

impl Excerpt {
    /// The line that holds the word at `address`.
    pub fn line_at(&self, address: u64) -> usize {
        let before = &self.lines[..self.lines.partition_point(|&(start, _)| start <= address)];
        before.last().map_or(self.first_line, |&(_, line)| line)
    }

    /// One message for each kind of doubt, however many lines have it.
    pub fn warnings(&self) -> impl Iterator<Item = (Doubt, String)> {
        self.doubts.iter().map(|(&doubt, &(first, count))| {
            let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
            let said = match doubt {
                Doubt::Edited => "the text and the words differ; the text counts, as if it had been edited",
                Doubt::Unreadable => "the text does not assemble, so the words count",
                Doubt::Halves => "the text leaves out the halves of registers that the words choose; the words count",
                Doubt::Skipped => "this is not understood, and is left out",
                Doubt::Continued => "these words end an instruction that the tool did not know; the words count",
                Doubt::Gap => "the address does not follow on; code is missing, or out of order",
            };
            (doubt, format!("line {first}{others}: {said}"))
        })
    }

    pub(super) fn doubt(&mut self, doubt: Doubt, line: usize) {
        self.doubts.entry(doubt).or_insert((line, 0)).1 += 1;
    }
}
