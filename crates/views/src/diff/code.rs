//! A function's code in a form that says nothing of where it lies.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use wavelens_base::names::{append_symbol, printable};
use wavelens_isa::{Instruction, Processor, Role, Text};

use super::renaming;
use super::version::Version;
use crate::listing::leftover;
use crate::listing::marks::{Mark, Marks};

/// The rows of a function, each with a key. Rows are the same if their keys are, and their labels correspond.
#[derive(Default)]
pub(super) struct Code<'a> {
    pub rows: Vec<Row>,
    pub ignores_registers: bool,
    keeps_stray_bits: bool,
    keys: Text,
    /// What stands for the address in an instruction, by the instruction's own address.
    references: FxHashMap<u64, Reference>,
    version: Option<(&'a Version, Marks<'a>)>,
}

/// What counts as a difference.
#[derive(Clone, Copy, Debug)]
pub(super) struct Strictness {
    pub ignores_registers: bool,
    pub keeps_stray_bits: bool,
}

pub(super) struct Row {
    pub address: u64,
    pub content: Content,
    key_end: usize,
}

pub(super) enum Content {
    Label,
    Instruction(Instruction),
    /// The bytes after the last whole word.
    Leftover(String),
}

#[derive(Default)]
struct Reference {
    /// A place in the function, which is written as its label.
    label: Option<u64>,
    /// What follows the label, or stands alone.
    text: Text,
}

impl<'a> Code<'a> {
    /// Its keys have the mnemonics of the processor `spelling`.
    pub fn of(version: &'a Version, strictness: Strictness, spelling: Processor) -> Code<'a> {
        let Strictness { ignores_registers, keeps_stray_bits } = strictness;
        let function = version.function();
        // An index counts from a register's number, so that cannot be left out.
        let ignores_registers =
            ignores_registers && !wavelens_analysis::flow::Graph::of(function).has_indexed_operands();
        let marks = Marks::of(version.object(), function);
        let references = references(version, &marks);
        let mut labels: Vec<u64> = references.values().filter_map(|reference| reference.label).collect();
        labels.sort_unstable();
        labels.dedup();
        let mut labels = labels.into_iter().peekable();
        let (rows, instructions) = (Vec::with_capacity(function.code.len() / 5), marks.stream.instructions());
        let mut code = Code {
            rows,
            ignores_registers,
            keeps_stray_bits,
            keys: Text::new(),
            references,
            version: Some((version, marks)),
        };
        let (mut keys, mut plain) = (Text::new(), Text::new());
        for (address, instruction) in instructions {
            if labels.next_if_eq(&address).is_some() {
                code.rows.push(Row { address, content: Content::Label, key_end: keys.len() });
            }
            plain.clear();
            code.print(address, &instruction, true, |_, _| {}, &mut plain);
            let mut text = plain.as_bytes();
            if spelling != function.target.processor
                && let (Some(own), Some(opcode)) = (instruction.mnemonic(), instruction.opcode())
                && let (Some(rest), Some(other)) =
                    (text.strip_prefix(own.name().as_bytes()), opcode.mnemonic_on(spelling))
            {
                keys.push(other.name());
                text = rest;
            }
            if ignores_registers {
                renaming::append_without_numbers(text, &mut keys);
                // A symbol may look like a register.
                code.references.get(&address).into_iter().for_each(|reference| keys.push(reference.text.as_bytes()));
            } else {
                keys.push(text)
            }
            code.rows.push(Row { address, content: Content::Instruction(instruction), key_end: keys.len() });
        }
        if let Some((address, text)) = leftover(function) {
            keys.push(&text);
            code.rows.push(Row { address, content: Content::Leftover(text), key_end: keys.len() });
        }
        Code { keys, ..code }
    }

    pub fn version(&self) -> Option<&Version> {
        self.version.as_ref().map(|&(version, _)| version)
    }

    /// Each row's key. That of a label is empty.
    pub fn keys(&self) -> impl Iterator<Item = &[u8]> {
        self.rows
            .iter()
            .scan(0, |start, row| Some(&self.keys.as_bytes()[std::mem::replace(start, row.key_end)..row.key_end]))
    }

    /// Equal for equal code.
    pub fn fingerprint(&self) -> u64 {
        let targets: Vec<_> = (0..self.rows.len()).filter_map(|row| self.target(row)).collect();
        FxBuildHasher.hash_one((self.keys.as_bytes(), targets))
    }

    /// The row of the label that a row refers to.
    pub fn target(&self, row: usize) -> Option<usize> {
        let Row { address, content: Content::Instruction(_), .. } = &self.rows[row] else { return None };
        Some(self.label_at(self.references.get(address)?.label?))
    }

    pub fn label_at(&self, address: u64) -> usize {
        self.rows.partition_point(|row| row.address < address)
    }

    /// Appends a label's name, as a listing has it.
    pub fn append_label(&self, address: u64, out: &mut Text) {
        self.version.iter().for_each(|(_, marks)| _ = marks.append_label(address, out));
    }

    /// Appends an instruction's text; if `is_exact`, with all the bits that count, as in source.
    #[inline]
    pub fn print(
        &self,
        address: u64,
        instruction: &Instruction,
        is_exact: bool,
        append_label: impl Fn(u64, &mut Text),
        out: &mut Text,
    ) {
        let symbol = self.references.get(&address).map(|reference| {
            let mut symbol = Text::new();
            reference.label.into_iter().for_each(|label| append_label(label, &mut symbol));
            symbol.push(reference.text.as_bytes());
            symbol
        });
        let (start, symbol) = (out.len(), symbol.as_ref().map(Text::as_bytes));
        if is_exact {
            let compared = if self.keeps_stray_bits { *instruction } else { instruction.without_stray_bits() };
            compared.print_source(out, symbol);
        } else {
            instruction.print(out, symbol);
        }
        // Part of an offset can be an inline constant, which the printer leaves alone.
        if let Some(symbol) = symbol
            && instruction.literal().is_none()
            && instruction.constant(Role::Src1).is_some()
            && let Some(space) = memchr::memrchr(b' ', &out.as_bytes()[start..])
        {
            out.truncate(start + space + 1);
            out.push(symbol);
        }
    }
}

fn references(version: &Version, marks: &Marks) -> FxHashMap<u64, Reference> {
    let mut references = FxHashMap::<u64, Reference>::default();
    for (address, mark) in &marks.all {
        match mark {
            Mark::Label(_) => {}
            Mark::Branch(target) => references.entry(*address).or_default().label = Some(*target),
            Mark::Relocation(relocation) => {
                marks.append_expression(relocation, &mut references.entry(*address).or_default().text)
            }
            Mark::Reach(target) => _ = references.insert(*address, reference_to(version, marks, *target, "")),
        }
    }
    for made in &marks.stream.references {
        if object_relocates(version, made.low.address) {
            continue;
        }
        if let Some(high) = made.high {
            references.insert(made.low.address, reference_to(version, marks, made.target, "@lo"));
            references.insert(high.address, reference_to(version, marks, made.target, "@hi"));
        }
    }
    references
}

fn object_relocates(version: &Version, instruction: u64) -> bool {
    let words = instruction..instruction.saturating_add(8);
    !version.object().relocations_in(version.function().section, words).is_empty()
}

fn reference_to(version: &Version, marks: &Marks, target: u64, suffix: &str) -> Reference {
    let (object, mut text) = (version.object(), Text::new());
    let label = marks.append_label(target, &mut Text::new()).then_some(target);
    match object.place(version.function().section, target) {
        _ if label.is_some() => {}
        Some(place) => {
            append_symbol(printable(place.name).as_bytes(), &mut text);
            // Data with no symbol moves within its section whenever other data comes or goes.
            let is_data = object.sections().iter().any(|section| section.name == place.name && !section.is_code());
            if place.offset != 0 && !is_data {
                text.push("+");
                text.hex(place.offset);
            }
            text.push(if place.is_indirect { "@got" } else { "" });
        }
        None => text.hex(target),
    }
    text.push(suffix);
    Reference { label, text }
}
