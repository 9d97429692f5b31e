//! The comments that set the levels of rules.

use rustc_hash::FxHashMap;
use wavelens_analysis::check::{Level, Rule};
use wavelens_assembler::Span;
use wavelens_isa::{Diagnostic, Place, Severity};

use super::Source;

/// What starts a comment that sets levels, as in `// wavelens: allow(valu-dpp)`.
const MARK: &[u8] = b"wavelens:";

impl Source {
    /// A comment holds for the statement on its line, and for all that a macro call on its line makes.
    pub(super) fn read_comments(&mut self) {
        let (map, finder) = (&self.assembly.sources, memchr::memmem::Finder::new(MARK));
        let mut by_call = FxHashMap::default();
        for (index, statement) in self.statements.iter().enumerate() {
            let mut read = |comment: Span| match finder.find(map.text(comment.clone())) {
                None => Vec::new(),
                Some(at) => levels(&String::from_utf8_lossy(&map.text(comment.clone())[at + MARK.len()..]))
                    .unwrap_or_else(|message| {
                        let error = Diagnostic::new(Severity::Error, "comment", message).at(Place::Text(comment));
                        self.assembly.diagnostics.push(error);
                        Vec::new()
                    }),
            };
            let mut levels = read(statement.place.comment.clone());
            for call in statement.place.expansion.iter().flat_map(|_| map.calls(statement.place.text.start)) {
                let rest_of_line = |call: &Span| {
                    map.locate(call.start).map_or(0..0, |line| call.end..call.start - line.column + line.text.len())
                };
                levels.extend_from_slice(by_call.entry(call.start).or_insert_with(|| read(rest_of_line(&call))));
            }
            if !levels.is_empty() {
                self.levels.insert(index, levels);
            }
        }
    }
}

/// Reads `allow(rule, rule) warn(rule) deny(rule)`. What follows is the author's own.
fn levels(mut text: &str) -> Result<Vec<(&'static Rule, Level)>, String> {
    let mut levels = Vec::new();
    while let Some((verb, rest)) = text.split_once('(') {
        let level = match verb.trim().to_ascii_lowercase().as_str() {
            "allow" => Level::Allow,
            "warn" => Level::Warn,
            "deny" => Level::Deny,
            _ => break,
        };
        let (names, rest) = rest.split_once(')').ok_or("this list of rules has no `)`")?;
        for name in names.split(',') {
            levels.push((Rule::find(name.trim()).map_err(|error| error.message().to_owned())?, level));
        }
        text = rest;
    }
    Ok(levels)
}
