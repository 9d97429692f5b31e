//! Suggestions for misspelled names.

use alloc::vec::Vec;

/// Up to `most` of the candidates that are spelled most like `name`, best first; none that is far from it.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>, most: usize) -> Vec<&'a str> {
    let reach = name.len().div_ceil(3).min(4);
    let mut near: Vec<_> = (candidates.into_iter())
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= reach)
        .map(|candidate| (edit_distance(name, candidate), candidate))
        .filter(|&(distance, _)| distance <= reach)
        .collect();
    near.sort_by_key(|&(distance, candidate)| {
        let shared_start = name.bytes().zip(candidate.bytes()).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
        (distance, usize::MAX - shared_start)
    });
    near.dedup();
    near.into_iter().take(most).map(|(_, candidate)| candidate).collect()
}

fn edit_distance(from: &str, to: &str) -> usize {
    let mut row: Vec<usize> = (0..=to.len()).collect();
    for a in from.bytes() {
        let mut diagonal = row[0];
        row[0] += 1;
        for (at, b) in to.bytes().enumerate() {
            let replaced = diagonal + usize::from(!a.eq_ignore_ascii_case(&b));
            diagonal = row[at + 1];
            row[at + 1] = replaced.min(diagonal + 1).min(row[at] + 1);
        }
    }
    row[to.len()]
}
