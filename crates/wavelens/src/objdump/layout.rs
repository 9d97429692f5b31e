//! Cuts sections into blocks at their symbols, and chooses the blocks to print.

use std::collections::BTreeSet;
use std::ops::Range;

use bytes::Bytes;
use rustc_hash::FxHashSet;

use super::Objdump;
use crate::code_object::{Section, SymbolKind};
use crate::listing::branch_target;
use crate::names::demangle;
use crate::{CodeObject, Error};

/// A symbol, or a name made up for a section's start or a branch target.
pub(super) struct Label {
    pub section: usize,
    pub address: u64,
    name: Name,
    pub kind: SymbolKind,
}

enum Name {
    /// The symbol with this index.
    Symbol(usize),
    MadeUp(Box<Bytes>),
}

/// The bytes from one label to the next.
pub(super) struct Block {
    /// The labels at its start.
    pub labels: Range<usize>,
    pub range: Range<u64>,
}

pub(super) struct Layout {
    pub object: CodeObject,
    /// Of the sections that are printed, by section, address and name.
    pub labels: Vec<Label>,
    pub blocks: Vec<Block>,
}

impl Layout {
    pub fn of(object: CodeObject, flags: &Objdump, on_warning: &impl Fn(Error)) -> Layout {
        let mut layout = Layout { object: object.clone(), labels: Vec::new(), blocks: Vec::new() };
        let mut missing: FxHashSet<&[u8]> = flags.symbols.iter().map(String::as_bytes).collect();
        for (index, section) in object.sections().iter().enumerate().filter(|_| flags.disassemble) {
            let is_chosen = section.is_code() || flags.all_sections || !flags.sections.is_empty();
            if is_chosen && section.size > 0 && flags.has_section(&section.name) {
                let first = layout.labels.len();
                layout.add_labels(index, section, flags);
                layout.add_blocks(first, section, flags, &mut missing);
            }
        }
        let missing = flags.symbols.iter().filter(|name| missing.contains(name.as_bytes()));
        missing.for_each(|name| {
            on_warning(
                Error::usage(format_args!("failed to disassemble missing symbol {name}")).in_file(object.origin()),
            )
        });
        if flags.line_numbers || flags.source {
            object.lines().err().into_iter().for_each(on_warning);
        }
        layout
    }

    pub fn name<'a>(&'a self, label: &'a Label) -> &'a [u8] {
        label.name_in(&self.object)
    }

    /// Whether `--disassemble-symbols` has a label's name, which is the demangled one under `-C`.
    pub fn asked_name<'a>(&self, label: &Label, flags: &'a Objdump) -> Option<&'a [u8]> {
        let demangled = flags.demangle.then(|| demangle(self.name(label))).flatten();
        let name = demangled.as_ref().map_or(self.name(label), String::as_bytes);
        flags.symbols.iter().map(String::as_bytes).find(|asked| *asked == name)
    }

    /// The labels up to and including `address`, last first, in the section of the label with the index `near`.
    pub fn labels_up_to(&self, near: usize, address: u64) -> impl Iterator<Item = &Label> {
        let (labels, section) = (&self.labels, self.labels[near].section);
        let is_before = |label: &Label| (label.section, label.address) <= (section, address);
        // Most branches are short, so the search widens from where they start.
        let (mut start, mut end, mut step) = (near, near, 1);
        while start > 0 && !is_before(&labels[start - 1]) {
            (start, end, step) = (start.saturating_sub(step), start, 4 * step);
        }
        while labels.get(end).is_some_and(is_before) {
            (start, end, step) = (end, labels.len().min(end + step), 4 * step);
        }
        let end = start + labels[start..end].partition_point(is_before);
        labels[..end].iter().rev().take_while(move |label| label.section == section)
    }

    fn add_labels(&mut self, index: usize, section: &Section, flags: &Objdump) {
        let (object, first) = (&self.object, self.labels.len());
        let made_up =
            |address, name: Bytes, kind| Label { section: index, address, name: Name::MadeUp(Box::new(name)), kind };
        self.labels.extend(object.symbol_indices_in(index, 0..=u64::MAX).map(|number| {
            let symbol = &object.symbols()[number];
            Label { section: index, address: symbol.address, name: Name::Symbol(number), kind: symbol.kind }
        }));
        if flags.symbolize_operands {
            let named: FxHashSet<u64> = self.labels[first..]
                .iter()
                .filter(|label| label.kind == SymbolKind::Label)
                .map(|label| label.address)
                .collect();
            let code = object.target().instructions(&section.data);
            let targets = code.filter_map(|(offset, instruction)| {
                branch_target(section.address.wrapping_add(offset as u64), &instruction)
            });
            let targets: BTreeSet<u64> = targets.filter(|target| !named.contains(target)).collect();
            self.labels.extend(
                targets
                    .into_iter()
                    .zip(0..)
                    .map(|(target, number)| made_up(target, format!("L{number}").into(), SymbolKind::Label)),
            );
            self.labels[first..].sort_by_key(|label| (label.address, label.name_in(object).to_vec()));
        }
        let start = first + self.labels[first..].partition_point(|label| label.address < section.address);
        if self.labels.get(start).is_none_or(|label| label.address != section.address) {
            let kind = if section.is_code() { SymbolKind::Function } else { SymbolKind::Object };
            self.labels.insert(start, made_up(section.address, section.name.clone(), kind));
        }
    }

    fn add_blocks(&mut self, mut first: usize, section: &Section, flags: &Objdump, missing: &mut FxHashSet<&[u8]>) {
        let limit = section.address.saturating_add(section.size).min(flags.stop.unwrap_or(u64::MAX));
        while let Some(start) = self.labels.get(first).map(|label| label.address) {
            let labels = first..first + self.labels[first..].iter().take_while(|label| label.address == start).count();
            first = labels.end;
            if !flags.symbols.is_empty() {
                let asked = self.labels[labels.clone()].iter().filter_map(|label| self.asked_name(label, flags));
                if asked.map(|name| missing.remove(name)).count() == 0 {
                    continue;
                }
            }
            let end = self.labels.get(first).map_or(limit, |next| next.address.min(limit));
            if section.address <= start && start < end && flags.start.unwrap_or(0) < end {
                self.blocks.push(Block { labels, range: start..end });
            }
        }
    }
}

impl Label {
    fn name_in<'a>(&'a self, object: &'a CodeObject) -> &'a [u8] {
        match &self.name {
            Name::Symbol(index) => &object.symbols()[*index].name,
            Name::MadeUp(name) => name,
        }
    }
}
