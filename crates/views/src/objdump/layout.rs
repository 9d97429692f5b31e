//! Cuts sections into blocks at their symbols, and chooses the blocks to print.

use std::collections::BTreeSet;
use std::ops::Range;

use bytes::Bytes;
use rustc_hash::FxHashSet;
use wavelens_base::Error;
use wavelens_base::names::demangle;
use wavelens_object::code_object::{Section, SymbolKind};
use wavelens_object::{CodeObject, Function, Stream};

use super::flags::Objdump;

/// Most branches go no further than so many labels.
const NEAR_LABELS: usize = 32;

/// A symbol, or a name made up for a section's start or a branch target. It is small, since some compilers keep a symbol
/// for every basic block.
pub(super) struct Label {
    pub address: u64,
    /// The index of its symbol; past those, of one that is made up.
    name: u32,
    section: u32,
}

/// The bytes from one label to the next.
pub(super) struct Block<'a> {
    /// The labels at its start, and the index of the first.
    pub labels: &'a [Label],
    pub first: usize,
    pub range: Range<u64>,
}

pub(super) struct Layout {
    pub object: CodeObject,
    /// Of the sections that are printed, by section, address and name.
    pub labels: Vec<Label>,
    /// The first label of each block to print.
    pub blocks: Vec<u32>,
    made_up: Vec<(Bytes, SymbolKind)>,
    stop: u64,
}

impl Layout {
    pub fn of(object: CodeObject, flags: &Objdump, on_warning: &impl Fn(Error)) -> Layout {
        let (labels, blocks, made_up, stop) = (Vec::new(), Vec::new(), Vec::new(), flags.stop.unwrap_or(u64::MAX));
        let mut layout = Layout { object: object.clone(), labels, blocks, made_up, stop };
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

    pub fn name(&self, label: &Label) -> &[u8] {
        self.symbol(label).0
    }

    pub fn kind(&self, label: &Label) -> SymbolKind {
        self.symbol(label).1
    }

    #[inline]
    fn symbol(&self, label: &Label) -> (&Bytes, SymbolKind) {
        let (symbols, index) = (self.object.symbols(), label.name as usize);
        let made_up = || (&self.made_up[index - symbols.len()].0, self.made_up[index - symbols.len()].1);
        symbols.get(index).map_or_else(made_up, |symbol| (&symbol.name, symbol.kind))
    }

    pub fn block(&self, index: usize) -> Block<'_> {
        self.block_from(self.blocks[index] as usize)
    }

    fn block_from(&self, first: usize) -> Block<'_> {
        let (rest, &Label { address, section, .. }) = (&self.labels[first..], &self.labels[first]);
        let count = rest.iter().take_while(|label| (label.section, label.address) == (section, address)).count();
        let next = rest.get(count).filter(|next| next.section == section).map_or(u64::MAX, |next| next.address);
        let section = &self.object.sections()[rest[0].section()];
        let end = section.address.saturating_add(section.size).min(self.stop).min(next);
        Block { labels: &rest[..count], first, range: address..end }
    }

    /// Whether `--disassemble-symbols` has a label's name, which is the demangled one under `-C`.
    pub fn asked_name<'a>(&self, label: &Label, flags: &'a Objdump) -> Option<&'a [u8]> {
        let demangled = flags.demangle.then(|| demangle(self.name(label))).flatten();
        let name = demangled.as_ref().map_or(self.name(label), String::as_bytes);
        flags.symbols.iter().map(String::as_bytes).find(|asked| *asked == name)
    }

    /// The last labels up to and including `address`, in the section of the label with the index `near`: those that share
    /// one address.
    pub fn labels_up_to(&self, near: usize, address: u64) -> &[Label] {
        let (labels, section) = (&self.labels, self.labels[near].section);
        let is_before = |label: &Label| label.place() <= Label { address, name: 0, section }.place();
        let holds =
            |within: &Range<usize>| is_before(&labels[within.start]) && !labels.get(within.end).is_some_and(is_before);
        let windows = [near..near + 1, near.saturating_sub(NEAR_LABELS)..labels.len().min(near + NEAR_LABELS)];
        let within = windows.into_iter().find(holds).unwrap_or(0..labels.len());
        let before = &labels[..within.start + labels[within].partition_point(is_before)];
        let last = before.chunk_by(|a, b| a.place() == b.place()).next_back();
        last.filter(|last| last[0].section == section).unwrap_or_default()
    }

    fn make_up(&mut self, section: usize, address: u64, name: Bytes, kind: SymbolKind) -> Label {
        self.made_up.push((name, kind));
        Label::new(section, address, self.object.symbols().len() + self.made_up.len() - 1)
    }

    fn add_labels(&mut self, index: usize, section: &Section, flags: &Objdump) {
        let (object, first) = (&self.object.clone(), self.labels.len());
        let symbols = object.symbols();
        let of_symbol = |number: usize| Label::new(index, symbols[number].address, number);
        self.labels.extend(object.symbol_indices_in(index, 0..=u64::MAX).map(of_symbol));
        if flags.symbolize_operands {
            let named: FxHashSet<u64> = self.labels[first..]
                .iter()
                .filter(|label| self.kind(label) == SymbolKind::Label)
                .map(|label| label.address)
                .collect();
            let code = Function::bare(object.target(), section.address, section.data.clone());
            let targets = Stream::swept(&code).transfers.into_iter().filter_map(|transfer| transfer.branch_target());
            let targets: BTreeSet<u64> = targets.filter(|target| !named.contains(target)).collect();
            let mut labels = self.labels.split_off(first);
            for (number, target) in targets.into_iter().enumerate() {
                labels.push(self.make_up(index, target, format!("L{number}").into(), SymbolKind::Label));
            }
            labels.sort_by_key(|label| (label.address, self.name(label)));
            self.labels.append(&mut labels);
        }
        let start = first + self.labels[first..].partition_point(|label| label.address < section.address);
        if self.labels.get(start).is_none_or(|label| label.address != section.address) {
            let kind = if section.is_code() { SymbolKind::Function } else { SymbolKind::Object };
            let label = self.make_up(index, section.address, section.name.clone(), kind);
            self.labels.insert(start, label);
        }
    }

    fn add_blocks(&mut self, mut first: usize, section: &Section, flags: &Objdump, missing: &mut FxHashSet<&[u8]>) {
        while first < self.labels.len() {
            let Block { labels, range, .. } = self.block_from(first);
            let asked =
                labels.iter().filter(|_| !flags.symbols.is_empty()).filter_map(|label| self.asked_name(label, flags));
            let is_asked = asked.map(|name| missing.remove(name)).count() > 0 || flags.symbols.is_empty();
            let next = first + labels.len();
            if is_asked && section.address <= range.start && range.start.max(flags.start.unwrap_or(0)) < range.end {
                self.blocks.push(first as u32);
            }
            first = next;
        }
    }
}

impl Label {
    fn new(section: usize, address: u64, name: usize) -> Label {
        Label { address, name: name as u32, section: section as u32 }
    }

    pub fn section(&self) -> usize {
        self.section as usize
    }

    /// Its section and address, as one number that compares without a branch.
    fn place(&self) -> u128 {
        u128::from(self.section) << 64 | u128::from(self.address)
    }
}
