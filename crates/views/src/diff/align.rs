//! Lines up the rows of two versions.

use imara_diff::{Algorithm, Diff, InternedInput, NoSliderHeuristic};
use rustc_hash::FxHashSet;
use wavelens_isa::{Instruction, Text};

use super::code::{Code, Content};
use super::renaming::Renaming;

/// An instruction or a label of either version, or of both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiffLine {
    /// Its address in the old build; `None` if it was added.
    pub old: Option<u64>,
    /// Its address in the new build; `None` if it was removed.
    pub new: Option<u64>,
    /// Its text, with labels as a listing of the new build names them. One that only the old has ends in `.old`.
    pub text: String,
    /// `None` for a label. Of a line that both have, the new build's.
    pub instruction: Option<Instruction>,
}

/// What became of a [`DiffLine`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    /// Both versions have it.
    Same,
    /// Only the old one has it.
    Removed,
    /// Only the new one has it.
    Added,
}

impl DiffLine {
    /// Which versions have it.
    pub fn edit(&self) -> LineKind {
        match (self.old, self.new) {
            (None, _) => LineKind::Added,
            (_, None) => LineKind::Removed,
            _ => LineKind::Same,
        }
    }
}

/// A row of the old version and the row of the new one that is the same.
type Match = [usize; 2];

/// Sliding hunks together takes time as their number times the rows, so it is done among this many matches at most.
const MATCHES_IN_A_PART: usize = 1 << 10;

pub(super) fn are_same(code: &[Code; 2]) -> bool {
    let count = code[0].rows.len();
    code[0].keys().eq(code[1].keys())
        && confirm(code, renaming(code), (0..count).map(|row| [row; 2]).collect()).len() == count
}

fn renaming(code: &[Code; 2]) -> Option<Renaming> {
    code.iter().all(|code| code.ignores_registers).then(|| Renaming::new(code))
}

fn matches(code: &[Code; 2]) -> Vec<Match> {
    let (mut input, mut renaming) = (InternedInput::default(), renaming(code));
    renaming.iter_mut().for_each(|renaming| renaming.pair_by_sources(code));
    let pair_of = |side, row| renaming.as_ref().and_then(|renaming| renaming.pair_of(side, row));
    input.update_before(code[0].keys().enumerate().map(|(row, key)| (key, pair_of(0, row))));
    input.update_after(code[1].keys().enumerate().map(|(row, key)| (key, pair_of(1, row))));
    let tokens = [&input.before, &input.after];
    let align = |rows: [Vec<usize>; 2], slides: bool| {
        let [before, after] = [0, 1].map(|side| Vec::from_iter(rows[side].iter().map(|&row| tokens[side][row])));
        let mut diff = Diff::default();
        // Instructions repeat too often for the histogram algorithm.
        diff.compute_with(Algorithm::Myers, &before, &after, input.interner.num_tokens());
        if slides {
            diff.postprocess_with(&before, &after, NoSliderHeuristic);
        }
        let old = (0..before.len()).filter(|&at| !diff.is_removed(at as u32));
        let new = (0..after.len()).filter(|&at| !diff.is_added(at as u32));
        Vec::from_iter(old.zip(new).map(|(old, new)| [rows[0][old], rows[1][new]]))
    };
    let (mut cuts, end) = (vec![[0, 0]], [input.before.len(), input.after.len()]);
    if end[0].min(end[1]) > MATCHES_IN_A_PART {
        // Rows that the other version lacks match nothing, and among common ones they cost the library quadratic time.
        let shared = [0, 1].map(|side| {
            let others = FxHashSet::from_iter(tokens[1 - side]);
            (0..end[side]).filter(|&row| others.contains(&tokens[side][row])).collect()
        });
        cuts.extend(align(shared, false).into_iter().step_by(MATCHES_IN_A_PART).skip(1));
    }
    cuts.push(end);
    let parts = cuts.windows(2).map(|part| [0, 1].map(|side| Vec::from_iter(part[0][side]..part[1][side])));
    confirm(code, renaming, parts.flat_map(|rows| align(rows, true)).collect())
}

/// Keys leave out labels, and perhaps registers. This drops the matches that differ in those.
fn confirm(code: &[Code; 2], renaming: Option<Renaming>, matches: Vec<Match>) -> Vec<Match> {
    let mut confirmed = renaming.map_or_else(|| matches.clone(), |renaming| renaming.keep_agreeing(&matches));
    confirmed.retain(|&[old, new]| {
        code[0].target(old).map(|label| partner(&matches, label)) == code[1].target(new).map(Some)
    });
    confirmed
}

fn partner(matches: &[Match], old: usize) -> Option<usize> {
    Some(matches[matches.binary_search_by_key(&old, |rows| rows[0]).ok()?][1])
}

pub(super) fn lines(code: &[Code; 2]) -> Vec<DiffLine> {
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
        DiffLine { old, new, text: text.to_string(), instruction }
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
