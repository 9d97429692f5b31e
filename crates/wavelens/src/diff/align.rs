//! Lines up the rows of two versions.

use imara_diff::{Algorithm, InternedInput};

use super::code::{Code, Content};
use super::renaming::Renaming;
use crate::isa::{Instruction, Text};

/// An instruction or a label of either version, or of both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// Its address in the old build; `None` if it was added.
    pub old: Option<u64>,
    /// Its address in the new build; `None` if it was removed.
    pub new: Option<u64>,
    /// Its text, with labels as a listing of the new build names them. One that only the old has ends in `.old`.
    pub text: String,
    /// `None` for a label. Of a line that both have, the new build's.
    pub instruction: Option<Instruction>,
}

/// What became of a [`Line`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    /// Both versions have it.
    Same,
    /// Only the old one has it.
    Removed,
    /// Only the new one has it.
    Added,
}

impl Line {
    /// Which versions have it.
    pub fn edit(&self) -> Edit {
        match (self.old, self.new) {
            (None, _) => Edit::Added,
            (_, None) => Edit::Removed,
            _ => Edit::Same,
        }
    }
}

/// A row of the old version and the row of the new one that is the same.
type Match = [usize; 2];

pub(super) fn are_same(code: &[Code; 2]) -> bool {
    let count = code[0].rows.len();
    code[0].keys().eq(code[1].keys()) && confirm(code, (0..count).map(|row| [row; 2]).collect()).len() == count
}

fn matches(code: &[Code; 2]) -> Vec<Match> {
    let mut input = InternedInput::default();
    input.update_before(code[0].keys());
    input.update_after(code[1].keys());
    // Instructions repeat too often for the histogram algorithm.
    let mut diff = imara_diff::Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    let old = (0..code[0].rows.len()).filter(|&row| !diff.is_removed(row as u32));
    let new = (0..code[1].rows.len()).filter(|&row| !diff.is_added(row as u32));
    confirm(code, old.zip(new).map(Match::from).collect())
}

/// Keys leave out labels, and perhaps registers. This drops the matches that differ in those.
fn confirm(code: &[Code; 2], matches: Vec<Match>) -> Vec<Match> {
    let mut renaming = code[0].ignores_registers.then(|| Renaming::new(code));
    let is_confirmed = |&[old, new]: &Match| {
        let reads_agree = renaming.as_mut().is_none_or(|renaming| renaming.advance([old, new]));
        reads_agree && code[0].target(old).map(|label| partner(&matches, label)) == code[1].target(new).map(Some)
    };
    matches.iter().copied().filter(is_confirmed).collect()
}

fn partner(matches: &[Match], old: usize) -> Option<usize> {
    Some(matches[matches.binary_search_by_key(&old, |rows| rows[0]).ok()?][1])
}

pub(super) fn lines(code: &[Code; 2]) -> Vec<Line> {
    let (matches, [old, new]) = (matches(code), code);
    let append_label = |side: usize, address: u64, out: &mut Text| match side {
        0 => match partner(&matches, old.label_at(address)) {
            Some(row) => new.append_label(new.rows[row].address, out),
            None => {
                old.append_label(address, out);
                out.push(if new.rows.is_empty() { "" } else { ".old" });
            }
        },
        _ => new.append_label(address, out),
    };
    let mut text = Text::new();
    let mut line = |rows: [Option<usize>; 2]| {
        let side = usize::from(rows[1].is_some());
        let row = &code[side].rows[rows[side].unwrap_or_default()];
        let mut instruction = None;
        text.clear();
        match &row.content {
            Content::Label => {
                append_label(side, row.address, &mut text);
                text.byte(b':');
            }
            Content::Instruction(it) => {
                // An edit may lie in bits that a listing does not show.
                code[side].print(
                    row.address,
                    it,
                    rows.contains(&None),
                    |at, out| append_label(side, at, out),
                    &mut text,
                );
                instruction = Some(*it);
            }
            Content::Leftover(bytes) => text.push(bytes),
        }
        let [old, new] = [0, 1].map(|side| rows[side].map(|row| code[side].rows[row].address));
        Line { old, new, text: text.to_string(), instruction }
    };
    let (mut lines, mut next) = (Vec::with_capacity(new.rows.len()), [0, 0]);
    let end = [old.rows.len(), new.rows.len()];
    for &rows in matches.iter().chain([&end]) {
        lines.extend((next[0]..rows[0]).map(|row| line([Some(row), None])));
        lines.extend((next[1]..rows[1]).map(|row| line([None, Some(row)])));
        lines.extend((rows != end).then(|| line(rows.map(Some))));
        next = rows.map(|row| row + 1);
    }
    lines
}
