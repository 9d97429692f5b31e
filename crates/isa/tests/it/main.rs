//! Tests of single instructions.

mod accesses;
mod assembling;
mod forms;
mod lossless;
mod opcodes;
mod statuses;
mod text;
mod typed_operands;

use wavelens_isa::{Halves, Instruction, Target, Wave};

/// Reads `gfx1100`, `1100.w64` or `1100.w64.fake16`.
fn target(name: &str) -> Target {
    let parts: Vec<_> = name.trim_start_matches("gfx").split('.').collect();
    let target: Target = format!("gfx{}", parts[0]).parse().unwrap();
    let wave = if parts.contains(&"w64") { Wave::W64 } else { target.wave };
    Target { wave, halves: if parts.contains(&"fake16") { Halves::Whole } else { Halves::Named }, ..target }
}

fn words(text: &str) -> Vec<u32> {
    text.split(' ').map(|word| u32::from_str_radix(word, 16).unwrap()).collect()
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The one instruction that these words are.
fn decode(target: Target, text: &str) -> Instruction {
    let instruction = target.decode(&bytes(&words(text))).unwrap();
    assert_eq!(instruction.words(), words(text), "{instruction:?} is not all of {text}");
    instruction
}

/// The rows of a table, without its comments.
fn rows<const N: usize>(table: &str) -> impl Iterator<Item = [&str; N]> {
    let lines = table.lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| line.split('\t').collect::<Vec<_>>().try_into().unwrap())
}

/// Each recorded form on each of its targets: words, text, writes and reads.
fn recorded_forms() -> impl Iterator<Item = (Target, [&'static str; 4])> {
    rows(include_str!("../forms.tsv")).flat_map(|[targets, words, text, writes, reads]| {
        targets.split(' ').map(move |name| (target(name), [words, text, writes, reads]))
    })
}

/// Fails with a few faults that start differently, if there are any.
fn assert_none(faults: impl Iterator<Item = String>) {
    let mut faults: Vec<_> = faults.collect();
    faults.dedup_by(|a, b| a.get(..14) == b.get(..14));
    assert!(faults.is_empty(), "{} faults, among them:\n{}", faults.len(), faults[..faults.len().min(40)].join("\n"));
}
