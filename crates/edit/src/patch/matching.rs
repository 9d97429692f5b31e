//! Finds the code object that each source belongs to.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use rustc_hash::FxHashMap;
use wavelens_assembler::normalised;
use wavelens_base::{Error, Result};
use wavelens_object::{CodeObject, Input, Options};

use crate::source::{self, Fingerprint, Unit, place_in_file};

/// A user's source for one code object.
pub struct UserText {
    pub file: Arc<str>,
    /// The whole file.
    pub text: Bytes,
    pub unit: Unit,
    /// The line that the unit starts on.
    line: usize,
    /// Where the unit's lines end.
    line_ends: OnceLock<Vec<usize>>,
}

impl UserText {
    /// The line of a position in the unit.
    pub fn line_at(&self, position: usize) -> usize {
        let ends =
            self.line_ends.get_or_init(|| memchr::memchr_iter(b'\n', &self.text[self.unit.range.clone()]).collect());
        self.line + ends.partition_point(|&end| self.unit.range.start + end < position)
    }

    pub fn refusal(&self, position: usize, cause: impl std::fmt::Display) -> Error {
        Error::usage(cause).in_file(format_args!("{}:{}", self.file, self.line_at(position)))
    }

    fn refused(&self, cause: impl std::fmt::Display) -> Error {
        self.refusal(self.unit.version.start.max(self.unit.range.start), cause)
    }
}

fn texts(source: &Input) -> impl Iterator<Item = UserText> {
    let (text, mut next_line) = (normalised(source.bytes()), 1);
    source::units(&text).into_iter().map(move |unit| {
        let line = next_line;
        next_line += memchr::memchr_iter(b'\n', &text[unit.range.clone()]).count();
        UserText { file: source.name().into(), text: text.clone(), unit, line, line_ends: OnceLock::new() }
    })
}

/// The objects of `original` that the sources are for, in file order, each with its texts.
pub fn objects(original: &Input, sources: &[Input]) -> Result<Vec<(CodeObject, Vec<UserText>)>> {
    let mut wanted = Vec::new();
    for text in sources.iter().flat_map(texts) {
        let cause = "no `.wavelens_origin` says which code object this is for; start from what `dis --format source` \
            writes of a code object, without `--llvm`";
        wanted.push((text.unit.origin.clone().ok_or_else(|| text.refused(cause))?, text));
    }
    let mut missing: Vec<_> = wanted.iter().map(|(origin, _)| origin).collect();
    let (mut found, mut first_error) = (FxHashMap::<Fingerprint, Vec<_>>::default(), None);
    let sizes = missing.iter().map(|(fingerprint, _)| fingerprint.size as u64).collect();
    for (number, object) in original.code_objects(Options::default()).of_sizes(sizes).enumerate() {
        let Ok(object) = object.map_err(|error| _ = first_error.get_or_insert(error)) else { continue };
        if missing.iter().any(|(fingerprint, _)| fingerprint.size == object.bytes().len()) {
            let origin = (Fingerprint::of(object.bytes()), place_in_file(object.origin()));
            missing.retain(|&missing| *missing != origin);
            found.entry(origin.0).or_default().push((number, origin.1, object));
        }
        if missing.is_empty() {
            break;
        }
    }

    let mut matched = BTreeMap::new();
    for ((fingerprint, place), text) in wanted {
        let equals = found.get(&fingerprint).map_or(&[][..], Vec::as_slice);
        let (number, _, object) = match (equals.iter().find(|equal| equal.1 == place), equals) {
            (Some(one), _) | (None, [one]) => one,
            (None, []) => {
                let file = original.name();
                let cause = format!(
                    "this source belongs to another file: {file} does not hold the code object that it was made from"
                );
                return Err(first_error.unwrap_or_else(|| text.refused(cause)));
            }
            (None, [(_, first, _), ..]) => {
                let (file, count) = (original.name(), equals.len());
                return Err(text.refused(format_args!(
                    "{file} holds this code object {count} times; say which in `.wavelens_origin`, as in \"{first}\""
                )));
            }
        };
        let (_, texts) = matched.entry(*number).or_insert_with(|| (object.clone(), Vec::<UserText>::new()));
        if texts.first().is_some_and(|first| first.unit.parts.is_empty() || text.unit.parts.is_empty()) {
            return Err(text.refused("another source is for the same code object; only those of `dis -k` combine"));
        }
        texts.push(text);
    }
    Ok(matched.into_values().collect())
}
