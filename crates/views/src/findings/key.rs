//! What tells one finding of a function from another, wherever its code lies.

use std::fmt;

use rustc_hash::FxHashMap;
use serde::Serialize;
use wavelens_analysis::check::{Breach, Finding, Routine};
use wavelens_base::json;
use wavelens_isa::{Instruction, Target};
use wavelens_object::Function;
use xxhash_rust::xxh3::xxh3_64;

/// The instructions of a finding, by their mnemonics alone.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Pattern {
    /// The first of a pair.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first: Option<String>,
    /// The one that the finding is at; `None` if that is about a whole function, or about words that do not decode.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
}

impl Pattern {
    pub(super) fn of(routine: &Routine, breach: &Breach) -> Pattern {
        let mnemonic = |index: usize| mnemonics(&routine.graph.instructions()[index]);
        let at = (!breach.rule.is_about_a_whole_function()).then_some(breach.instruction);
        Pattern { first: breach.first.and_then(mnemonic), at: at.and_then(mnemonic) }
    }
}

/// Such as `ds_read_b32, then v_add_f32`.
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.first, &self.at) {
            (Some(first), Some(at)) => write!(f, "{first}, then {at}"),
            (Some(only), None) | (None, Some(only)) => f.write_str(only),
            (None, None) => f.write_str("no instruction"),
        }
    }
}

fn mnemonics(instruction: &Instruction) -> Option<String> {
    let first = instruction.mnemonic()?.name();
    Some(instruction.second_mnemonic().map_or_else(|| first.into(), |second| format!("{first} :: {}", second.name())))
}

/// It has no address, line, offset or wording, since those change when other code does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key {
    pub rule: String,
    pub pattern: Pattern,
    pub registers: Option<String>,
}

impl Key {
    pub fn of(routine: &Routine, breach: &Breach) -> Key {
        let registers = breach.registers.map(|registers| registers.name(routine.graph.target()));
        Key { rule: breach.rule.name.into(), pattern: Pattern::of(routine, breach), registers }
    }
}

/// Which function a key belongs to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Home {
    /// Empty for code with no symbol.
    pub function: String,
    pub processor: String,
}

impl Home {
    pub fn of(routine: &Routine) -> Home {
        Home::new(routine.function, routine.graph.target())
    }

    pub fn new(function: &Function, target: Target) -> Home {
        Home { function: String::from_utf8_lossy(&function.name).into(), processor: target.processor.to_string() }
    }
}

/// For each finding of a routine, a hash of its key, and its number among those with that key.
///
/// A code scanning service keeps an alert for as long as this stays the same, so what is hashed must never change.
pub(super) fn fingerprints(routine: &Routine, findings: &[Finding]) -> Vec<String> {
    let (Home { function, processor }, mut counts) = (Home::of(routine), FxHashMap::default());
    let fingerprint = |finding: &Finding| {
        let Key { rule, pattern, registers } = Key::of(routine, &finding.breach());
        let hash = xxh3_64(json::line(&(&processor, &function, rule, pattern.first, pattern.at, registers)).as_bytes());
        let count = counts.entry(hash).or_insert(0);
        *count += 1;
        format!("{hash:016x}:{count}")
    };
    findings.iter().map(fingerprint).collect()
}
