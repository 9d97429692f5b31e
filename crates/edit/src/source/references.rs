//! Turns every address in a code object into an expression of labels, so that it follows what it refers to.

use std::cell::OnceCell;
use std::ops::Range;

use rustc_hash::FxHashMap;
use wavelens_assembler::object::RelocationKind;
use wavelens_base::names::append_symbol;
use wavelens_isa::{Flow, Instruction, Role, Status, Text};
use wavelens_object::code_object::{Abi, FunctionKind, Relocation, Symbol, SymbolKind};
use wavelens_object::descriptor::Descriptor;
use wavelens_object::stream::pc_relative::Carrier;
use wavelens_object::{CodeObject, Function};

use super::Spot;
use super::names::Names;
use super::outline::{Mark, is_spelled_out};
use crate::links::{Address, Base, Cause, Concern, Doubt, Entry, Links, holds_data, is_variable, start_of};

/// What source says at one instruction beyond its text. Ranges are in [`References::text`].
#[derive(Clone, Debug)]
pub enum Remark {
    /// An offset counts from it, so it has a label.
    Base,
    /// Where it leads is not known.
    Doubt,
    /// The expression of its branch offset or literal.
    Operand(Range<usize>),
    /// The expression of an inline constant, and its value.
    Inline(Range<usize>, i64),
}

/// How sure it is that some address lies outside the data that it is for.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Bias {
    /// No address leads to data, or each to the start of the only variable.
    #[default]
    Unlikely,
    /// One leads to some data, and may be meant for other data.
    Possible,
    Sure,
}

#[derive(Default)]
pub struct References {
    pub links: Links,
    pub bias: Bias,
    /// The entries of `.eh_frame` that have steps, each as the place of its size and the start of its function.
    pub unwinding_steps: Vec<(Spot, Spot)>,
    /// The expressions, end to end.
    pub text: Text,
    /// By place.
    pub remarks: Vec<(Spot, Remark)>,
    /// Where each descriptor's code starts, and the expression for that.
    pub entries: FxHashMap<Spot, (Spot, Range<usize>)>,
}

struct Finder<'a> {
    object: &'a CodeObject,
    names: &'a Names,
    marks: &'a mut Vec<(Spot, Mark)>,
    links: &'a Links,
    found: References,
    doubts: Vec<Doubt>,
    /// The relocations that nothing stands for yet, by place.
    relocations: FxHashMap<Spot, Relocation>,
    /// Where variables start, by address.
    variables: OnceCell<Vec<Spot>>,
}

impl References {
    /// Adds the labels and relocations that they need to `marks`.
    pub fn find(object: &CodeObject, names: &Names, descriptors: &[Spot], marks: &mut Vec<(Spot, Mark)>) -> References {
        let mut links = Links::of(object);
        let (found, doubts, relocations, variables) = Default::default();
        let mut finder = Finder { object, names, marks, links: &links, found, doubts, relocations, variables };
        for (index, _) in object.sections().iter().enumerate().filter(|(_, table)| table.link != 0) {
            finder.read_relocations(index);
        }
        descriptors.iter().for_each(|&spot| finder.descriptor(spot));
        links.addresses.iter().for_each(|address| finder.sequence(address));
        links
            .branches
            .iter()
            .for_each(|(section, branch)| finder.branch((*section, branch.address), &branch.instruction));
        links.entries.iter().for_each(|entry| finder.entry(entry));
        for same in object.functions().chunk_by(|a, b| start_of(a) == start_of(b)) {
            finder.function(&same[0]);
        }
        let unwinding = object.sections().iter().position(|section| section.name == ".eh_frame" && object.is_linked());
        unwinding.into_iter().for_each(|index| finder.unwind_table(index));
        for (spot, relocation) in std::mem::take(&mut finder.relocations) {
            finder.plain_relocation(spot, &relocation);
        }
        let Finder { mut found, doubts, .. } = finder;
        links.doubts.extend(doubts);
        let of_instructions =
            links.doubts.iter().filter(|doubt| !matches!(doubt.cause, Cause::Distance | Cause::OneWay));
        found.remarks.extend(of_instructions.map(|doubt| (doubt.spot, Remark::Doubt)));
        found.remarks.sort_by_key(|&(spot, _)| spot);
        References { bias: Bias::of(object, &links), links, ..found }
    }

    pub fn expression(&self, range: &Range<usize>) -> &[u8] {
        &self.text.as_bytes()[range.clone()]
    }
}

impl Bias {
    fn of(object: &CodeObject, links: &Links) -> Bias {
        let pointers = object.relocations(0).filter(|row| row.symbol.is_none()).filter_map(|row| row.addend);
        let pointees = pointers.filter_map(|addend| Some((object.section_at(addend as u64)?, addend as u64)));
        let mut variables = object.symbols().iter().filter(|symbol| is_variable(symbol) && !is_mark(symbol));
        let only = variables.next().filter(|first| variables.all(|other| other.address == first.address));
        let is_amid_data = |(index, address): Spot| {
            let section = &object.sections()[index];
            !section.is_code() && section.name != ".got" && only.is_none_or(|only| only.address != address)
        };
        let mut targets = links.addresses.iter().filter_map(|address| address.target).chain(pointees);
        match () {
            _ if !links.biased_pointers.is_empty() || links.addresses.iter().any(|it| it.is_biased) => Bias::Sure,
            _ if object.is_linked() && targets.any(is_amid_data) => Bias::Possible,
            _ => Bias::Unlikely,
        }
    }
}

/// HIP gives each code object a variable that no code reads.
fn is_mark(symbol: &Symbol) -> bool {
    symbol.name.starts_with(b"__hip_cuid_")
}

/// Whether the assembler gives the same bits with an expression in place of the instruction's constant.
fn takes_expression(instruction: &Instruction) -> bool {
    let [first, second] = [Role::Src0, Role::Src1].map(|role| instruction.constant(role));
    instruction.status() <= Status::Stray && (first.is_none() || first != second)
}

impl Finder<'_> {
    fn read_relocations(&mut self, table: usize) {
        let (object, table) = (self.object, &self.object.sections()[table]);
        // Those that a linker has applied and kept say nothing new.
        for mut relocation in object.relocations_of(table).filter(|_| table.is_loaded() || !object.is_linked()) {
            let index = if object.is_linked() { object.section_at(relocation.address) } else { Some(table.info as _) };
            let section = index.and_then(|index| object.sections().get(index)).filter(|found| is_spelled_out(found));
            let Some((index, _)) = index.zip(section) else { continue };
            relocation.addend = Some(object.addend(index, &relocation));
            let spot = (index, relocation.address);
            if let Some(earlier) = self.relocations.insert(spot, relocation) {
                self.plain_relocation(spot, &earlier);
            }
        }
    }

    /// The place of an address that is seen from the section `from`, if source has that place.
    fn locate(&self, from: usize, address: u64) -> Option<Spot> {
        let sections = self.object.sections();
        let touches = |&index: &usize| address.wrapping_sub(sections[index].address) <= sections[index].size;
        let others = (0..sections.len()).filter(|&index| self.object.is_linked() && sections[index].is_loaded());
        let mut candidates = self.object.section_at(address).into_iter().chain([from]).chain(others);
        candidates.find(|index| touches(index) && is_spelled_out(&sections[*index])).map(|index| (index, address))
    }

    /// The place in some sections that is nearest to an address.
    fn nearest(&self, indices: impl Iterator<Item = usize>, address: u64) -> Option<Spot> {
        let within = |index: usize| {
            let section = Some(&self.object.sections()[index]).filter(|section| is_spelled_out(section))?;
            let offset = (address.wrapping_sub(section.address) as i64).max(0) as u64;
            Some((index, section.address.wrapping_add(offset.min(section.size))))
        };
        indices.filter_map(within).min_by_key(|spot| (spot.1.wrapping_sub(address) as i64).unsigned_abs())
    }

    /// The same among all that is loaded.
    fn near(&self, from: usize, address: u64) -> Option<Spot> {
        let sections = self.object.sections();
        let is_open =
            |&index: &usize| if self.object.is_linked() { sections[index].is_loaded() } else { index == from };
        self.locate(from, address).or_else(|| self.nearest((0..sections.len()).filter(is_open), address))
    }

    /// The data that is nearest to an address which has a bias. Since data stays where it is, any would do.
    fn nearest_data(&self, address: u64) -> Option<Spot> {
        let object = self.object;
        let sections = (0..object.sections().len()).filter(|&index| holds_data(object, index));
        let starts = self.variables.get_or_init(|| {
            let symbols = sections.clone().flat_map(|index| object.symbols_in(index, 0..=u64::MAX));
            let variables = symbols.filter(|symbol| is_variable(symbol));
            let mut starts = Vec::from_iter(variables.filter_map(|it| Some((it.section?, it.address))));
            starts.sort_by_key(|spot| spot.1);
            starts.dedup_by_key(|spot| spot.1);
            starts
        });
        let before = starts.partition_point(|spot| spot.1 < address).saturating_sub(1);
        let nearest = starts[before..].iter().take(2).copied().min_by_key(|spot| (spot.1.abs_diff(address), spot.0));
        nearest.or_else(|| self.nearest(sections.filter(|&index| !object.sections()[index].is_code()), address))
    }

    fn push_place(&mut self, spot: Spot) {
        if self.names.append_place(spot, &mut self.found.text) {
            self.marks.push((spot, Mark::Label));
        }
    }

    fn push_addend(&mut self, addend: i64) {
        if addend != 0 {
            self.found.text.push(if addend > 0 { "+" } else { "" });
            self.found.text.decimal(addend);
        }
    }

    fn push_base(&mut self, base: Spot) {
        self.found.text.byte(b'-');
        self.names.append_label(".Lpc", base, &mut self.found.text);
    }

    fn written(&mut self, write: impl FnOnce(&mut Self)) -> Range<usize> {
        let start = self.found.text.len();
        write(self);
        start..self.found.text.len()
    }

    /// Appends what a relocation refers to, and gives what is left of `addend`.
    fn push_referent(&mut self, from: usize, relocation: &Relocation, addend: i64) -> i64 {
        let start = relocation.symbol.as_ref().map_or(0, |symbol| symbol.address);
        let address = start.wrapping_add_signed(addend);
        let spot = match &relocation.symbol {
            Some(symbol) if symbol.kind == SymbolKind::Section => self.nearest(symbol.section.into_iter(), address),
            Some(symbol) if symbol.is_local => self.nearest(symbol.section.into_iter(), start),
            None if self.links.biased_pointers.contains(&(from, relocation.address)) => self.nearest_data(address),
            None if relocation.known_kind() == Some(RelocationKind::Relative64) => self.near(from, address),
            _ => None,
        };
        match (spot, &relocation.symbol) {
            (Some(spot), _) => {
                self.push_place(spot);
                return address.wrapping_sub(spot.1) as i64;
            }
            (None, Some(_)) => append_symbol(self.object.name_of(relocation), &mut self.found.text),
            (None, None) => self.found.text.byte(b'0'),
        }
        addend
    }

    /// The expression for what a relocation refers to, with its addend.
    fn referent(&mut self, from: usize, relocation: &Relocation) -> Range<usize> {
        self.written(|this| {
            let rest = this.push_referent(from, relocation, relocation.addend.unwrap_or(0));
            this.push_addend(rest);
        })
    }

    fn plain_relocation(&mut self, spot: Spot, relocation: &Relocation) {
        let expression = self.referent(spot.0, relocation);
        let is_named = relocation.symbol.is_some() || self.object.is_linked();
        let is_pointer =
            is_named && matches!(relocation.known_kind(), Some(RelocationKind::Abs64 | RelocationKind::Relative64));
        self.marks.push((spot, Mark::Relocation { kind: relocation.kind_name(), expression, is_pointer }));
    }

    fn descriptor(&mut self, spot: Spot) {
        let field = spot.1.wrapping_add(Descriptor::ENTRY_AT as u64);
        let stored = self.object.sections()[spot.0].data_at(field, 8);
        let (from, address) = match self.relocations.remove(&(spot.0, field)) {
            Some(Relocation { symbol: Some(symbol), addend, .. }) => {
                let past = addend.unwrap_or(0).wrapping_sub(Descriptor::ENTRY_AT as i64);
                let Some(section) = symbol.section else { return };
                (section, symbol.address.wrapping_add_signed(past))
            }
            _ => (spot.0, spot.1.wrapping_add(stored[..].try_into().map_or(0, u64::from_le_bytes))),
        };
        let near = self.near(from, address).unwrap_or(spot);
        let expression = self.written(|this| {
            this.push_place(near);
            this.push_addend(address.wrapping_sub(near.1) as i64);
        });
        self.found.entries.insert(spot, ((near.0, address), expression));
    }

    /// The start and the size of the function that each entry of `.eh_frame` describes.
    fn unwind_table(&mut self, index: usize) {
        let (object, table) = (self.object, &self.object.sections()[index]);
        let (words, mut at) = (table.data.as_chunks().0, 0);
        while let Some(&entry) = words.get(at..).and_then(<[_]>::first_chunk) {
            let [length, common, distance, size] = entry.map(u32::from_le_bytes);
            let field = table.address.wrapping_add(4 * at as u64 + 8);
            let start = field.wrapping_add_signed((distance as i32).into());
            let steps = words.get(at + 4..).unwrap_or_default().iter().take((length as usize / 4).saturating_sub(3));
            let has_steps = steps.into_iter().any(|word| *word != [0; 4]);
            at += 1 + length as usize / 4;
            let function = object.section_at(start).and_then(|section| object.function_at(section, start));
            let Some(function) = function.filter(|function| common != 0 && function.address == start) else { continue };
            let (first, last) = ((function.section, start), start.wrapping_add(size.into()));
            self.found.unwinding_steps.extend(has_steps.then_some(((index, field.wrapping_add(4)), first)));
            let distance = self.written(|this| {
                this.push_place(first);
                this.found.text.push("-.");
            });
            self.marks.push(((index, field), Mark::Number { size: 4, expression: distance }));
            if last == function.end() {
                // A label of its own, since the next function may start at the same address.
                let size = self.written(|this| {
                    this.names.append_label(".Lend", first, &mut this.found.text);
                    this.found.text.byte(b'-');
                    this.push_place(first);
                });
                self.marks.push(((index, field.wrapping_add(4)), Mark::Number { size: 4, expression: size }));
                self.marks.push(((first.0, last), Mark::EndOfCode(start)));
            }
        }
    }

    /// The labels by which `patch` keeps a function's places, and the relocations that are left in its literals.
    fn function(&mut self, function: &Function) {
        let section = function.section;
        let is_unnamed = function.kind == FunctionKind::Unnamed && self.object.abi() != Abi::Raw;
        let entries = function.entries().filter(|_| is_unnamed || function.second_entry().is_some());
        entries.for_each(|address| _ = self.written(|this| this.push_place((section, address))));
        if !self.object.relocations_in(section, function.address..function.end()).is_empty() {
            let data = self.links.stretches_in(function);
            let is_code = |address: &u64| !data.iter().any(|stretch| stretch.range.contains(address));
            function
                .instructions()
                .filter(|(address, _)| is_code(address))
                .for_each(|(at, _)| self.relocated(section, at, None));
        }
    }

    fn entry(&mut self, &Entry { spot, size, base, target }: &Entry) {
        // A relocation against a function's own name follows it as it is.
        let symbol = self.relocations.get(&spot).and_then(|relocation| relocation.symbol.as_ref());
        if symbol.is_some_and(|symbol| !symbol.is_local && symbol.address == target.1) {
            return;
        }
        self.relocations.remove(&spot);
        let expression = self.written(|this| {
            this.push_place(target);
            match base {
                Base::Place(base) => {
                    this.found.text.byte(b'-');
                    this.push_place(base);
                }
                Base::Pc(reader) => {
                    this.push_base(reader);
                    this.push_addend(-4);
                    this.found.remarks.push((reader, Remark::Base));
                }
            }
        });
        self.marks.push((spot, Mark::Number { size, expression }));
    }

    /// Notes that the distance from an instruction to a target stays a number.
    fn stays_a_number(&mut self, spot: Spot, target: Option<Spot>) {
        let ends = [spot].into_iter().chain(target).filter_map(|(section, at)| self.object.function_at(section, at));
        self.doubts.extend(ends.map(|end| Doubt {
            spot,
            cause: Cause::Number,
            concern: Concern::Function(start_of(end)),
        }));
    }

    fn branch(&mut self, spot: Spot, instruction: &Instruction) {
        let (Flow::Jump(offset) | Flow::Branch(offset) | Flow::Call(offset)) = instruction.flow() else { return };
        let target = self.locate(spot.0, spot.1.wrapping_add_signed(offset));
        let is_short = instruction.branch_offset().is_some();
        if is_short && let Some(relocation) = self.relocations.remove(&spot) {
            let expression = self.referent(spot.0, &relocation);
            return self.found.remarks.push((spot, Remark::Operand(expression)));
        }
        match target.filter(|target| takes_expression(instruction) && (is_short || target.0 == spot.0)) {
            Some(target) if is_short => {
                let expression = self.written(|this| this.push_place(target));
                self.found.remarks.push((spot, Remark::Operand(expression)));
            }
            Some(target) if !self.relocations.contains_key(&(spot.0, spot.1.wrapping_add(4))) => {
                let expression = self.written(|this| {
                    this.push_place(target);
                    this.push_base(spot);
                    this.push_addend(-(instruction.size() as i64));
                });
                self.found.remarks.push((spot, Remark::Base));
                self.carry(spot, instruction, expression);
            }
            None if target.is_some() => self.stays_a_number(spot, target),
            _ => {}
        }
    }

    /// Writes the relocation of an instruction's literal as its operand. An offset counts from the end of `base`.
    fn relocated(&mut self, section: usize, address: u64, base: Option<Spot>) {
        let code = self.object.sections()[section].data_at(address, 32);
        let stored = self.object.function_at(section, address).and_then(|function| function.target.decode(&code));
        let Some(literal) = stored.filter(takes_expression).and_then(|stored| stored.literal()) else { return };
        let place = (section, address.wrapping_add(literal.offset as u64));
        let fits = |relocation: &&Relocation| {
            let is_spelled = !relocation.specifier().is_empty() && relocation.symbol.is_some();
            // Outside HSA, the place itself holds the addend.
            let is_hsa = matches!(self.object.abi(), Abi::Hsa(_));
            let stored = relocation
                .addend
                .filter(|_| !is_hsa)
                .map_or(0, |addend| addend as u64 & u64::MAX >> (64 - 8 * literal.size));
            is_spelled
                && literal.value == stored
                && relocation.known_kind().is_some_and(|kind| kind.size() == literal.size)
        };
        let Some(relocation) = self.relocations.get(&place).filter(fits).cloned() else { return };
        self.relocations.remove(&place);
        let base = base.filter(|_| relocation.known_kind().is_some_and(RelocationKind::is_relative));
        let distance = base.map_or(0, |base| place.1.wrapping_sub(base.1) as i64 - 4);
        let expression = self.written(|this| {
            let rest = this.push_referent(section, &relocation, relocation.addend.unwrap_or(0).wrapping_sub(distance));
            this.found.text.push(relocation.specifier());
            base.into_iter().for_each(|base| this.push_base(base));
            this.push_addend(rest.wrapping_sub(if base.is_some() { 4 } else { 0 }));
        });
        self.found.remarks.push(((section, address), Remark::Operand(expression)));
    }

    /// An `s_getpc_b64` and the additions after it.
    fn sequence(&mut self, &Address { section, ref reference, target, is_biased, .. }: &Address) {
        let base = (section, reference.start);
        let Some(function) = self.object.function_at(section, reference.start) else { return };
        let carriers = || {
            [(Some(reference.low), false), (reference.high, true)]
                .into_iter()
                .filter_map(|(carrier, is_high)| Some((carrier?, is_high)))
        };
        let is_relocated = |(carrier, _): (Carrier, bool)| {
            let end = carrier.address.saturating_add(carrier.instruction.size() as u64);
            !self.object.relocations_in(section, carrier.address..end).is_empty()
        };
        if !self.object.is_linked() && carriers().any(is_relocated) {
            carriers().for_each(|(carrier, _)| self.relocated(section, carrier.address, Some(base)));
            return self.found.remarks.push((base, Remark::Base));
        }
        // Only the distance within a section is known before linking, and only that can be negated or be inline.
        let is_plain = |(carrier, is_high): (Carrier, bool)| {
            takes_expression(&carrier.instruction) && !(is_high && carrier.bias != 0)
        };
        let needs_number = reference.is_subtracted || reference.low.instruction.literal().is_none();
        let near = if is_biased { self.nearest_data(reference.target) } else { self.near(section, reference.target) };
        let Some(near) = near.filter(|near| (near.0 == section || !needs_number) && carriers().all(is_plain)) else {
            return self.stays_a_number((section, reference.low.address), target.filter(|_| !is_biased));
        };
        let is_inside = (function.address..=function.end()).contains(&near.1);
        let is_difference = near.0 == section && (needs_number || is_inside || !self.object.is_linked());
        let rest = (reference.target.wrapping_sub(near.1) as i64).wrapping_sub(4);
        let is_far = i32::try_from(reference.target.wrapping_sub(reference.start) as i64).is_err();
        for (carrier, is_high) in carriers() {
            let literal = carrier.instruction.literal();
            // An inline high half is the sign, which stays as long as the order of things does.
            let is_sign = is_high && literal.is_none();
            if is_sign && (is_inside || near.0 != section) {
                let (spot, cause) = ((section, carrier.address), Cause::OneWay);
                self.doubts.push(Doubt { spot, cause, concern: Concern::Order(base, (near.0, reference.target)) });
                continue;
            }
            let is_difference = is_difference || is_sign;
            let is_whole = literal.is_some_and(|literal| literal.size == 8);
            let expression = self.written(|this| {
                let (open, close) = match () {
                    _ if !is_difference => ("", ""),
                    _ if is_high => ("(", ")>>32"),
                    _ if is_far && !is_whole => ("(", ")&0xffffffff"),
                    _ => ("", ""),
                };
                this.found.text.push(open);
                this.found.text.push(if reference.is_subtracted { "0-(" } else { "" });
                this.push_place(near);
                this.found.text.push(match () {
                    _ if is_difference => "",
                    _ if is_whole => "@rel64",
                    _ if is_high => "@rel32@hi",
                    _ => "@rel32@lo",
                });
                this.push_base(base);
                this.push_addend(if reference.is_subtracted {
                    rest.wrapping_add(carrier.bias)
                } else {
                    rest.wrapping_sub(carrier.bias)
                });
                this.found.text.push(if reference.is_subtracted { ")" } else { "" });
                this.found.text.push(close);
            });
            self.carry((section, carrier.address), &carrier.instruction, expression);
        }
        self.found.remarks.push((base, Remark::Base));
    }

    fn carry(&mut self, spot: Spot, instruction: &Instruction, expression: Range<usize>) {
        let inline = instruction.constant(Role::Src1).or(instruction.constant(Role::Src0));
        self.found.remarks.push(match inline.filter(|_| instruction.literal().is_none()) {
            Some(value) => (spot, Remark::Inline(expression, value)),
            None => (spot, Remark::Operand(expression)),
        });
    }
}
