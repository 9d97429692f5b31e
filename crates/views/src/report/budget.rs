//! Chooses the functions that get a listing, where not all can: those that a reader will open.

use std::cmp::Reverse;

use wavelens_base::limits;
use wavelens_isa::Severity;

use super::entry::Entry;

/// About as many rows of the table as a window shows.
const FIRST_ROWS: usize = 24;

/// What sends a reader to a function, the weightiest first. Each gives more for a worse function, and 0 if it does
/// not apply.
const REASONS: [fn(&Entry) -> u64; 6] = [
    |entry| entry.count(Severity::Error) as u64,
    |entry| entry.resources.spills().unwrap_or(0).into(),
    |entry| entry.count(Severity::Warning) as u64,
    |entry| entry.occupancy.map_or(0, |it| 1000 * u64::from(it.most.saturating_sub(it.waves)) / u64::from(it.most)),
    |entry| entry.resources.scratch.unwrap_or(0).into(),
    // Every function, in the order in which the table opens.
    |_| 1,
];

/// Lists `most_code` bytes of functions: all that were traced, the first rows for each reason, and then the others.
pub(super) fn spend(entries: &mut [Entry], most_code: u64) {
    let (traced, rankings) = (ranking(entries, |entry| entry.heat()), REASONS.map(|it| ranking(entries, it)));
    let first_rows = (0..FIRST_ROWS).flat_map(|row| rankings.iter().filter_map(move |ranking| ranking.get(row)));
    let mut room = most_code;
    for &number in traced.iter().chain(first_rows).chain(rankings.iter().flatten()) {
        let entry = &mut entries[number];
        let size = entry.function.code.len() as u64;
        if !entry.is_listed && size <= room.min(limits::PAGE_FUNCTION_BYTES.most) {
            entry.is_listed = true;
            room -= size;
        }
    }
}

/// The entries to which a reason applies, the worst first.
fn ranking(entries: &[Entry], reason: fn(&Entry) -> u64) -> Vec<usize> {
    let mut scores = Vec::from_iter(entries.iter().map(reason).enumerate().filter(|&(_, score)| score > 0));
    scores.sort_by_key(|&(_, score)| Reverse(score));
    scores.into_iter().map(|(number, _)| number).collect()
}
