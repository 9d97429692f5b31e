//! Tells the addresses that lead to code from those that only look as if they did.

use object::elf;
use rustc_hash::{FxHashMap, FxHashSet};
use wavelens_object::code_object::{FunctionKind, Section, Symbol, SymbolKind};
use wavelens_object::descriptor::Descriptor;
use wavelens_object::stream::pc_relative::Purpose;
use wavelens_object::{CodeObject, Function};

use super::tables::is_virtual_table;
use super::{Cause, Concern, Inspection, Spot, Stretch, StretchKind, Survey, pointee, start_of};

/// What an address in a section of code stands for.
#[derive(PartialEq)]
enum Meaning {
    /// The code or the data that lies there.
    Place,
    Biased,
    Unclear,
}

/// Whether a section is loaded and holds data that code may index: more than descriptors and the linker's tables.
pub fn holds_data(object: &CodeObject, index: usize) -> bool {
    let section = &object.sections()[index];
    let symbols = object.symbols_in(index, 0..=u64::MAX).filter(|symbol| symbol.kind == SymbolKind::Object);
    let descriptors = symbols.clone().filter(|symbol| symbol.name.ends_with(b".kd")).count();
    match section.is_code() {
        true => symbols.count() > descriptors,
        false => is_data(section) && section.size > (descriptors * Descriptor::SIZE) as u64,
    }
}

/// Whether a symbol names data, other than a descriptor.
pub fn is_variable(symbol: &Symbol) -> bool {
    symbol.kind == SymbolKind::Object && !symbol.name.ends_with(b".kd")
}

pub(super) fn is_in_descriptor(object: &CodeObject, (section, address): Spot) -> bool {
    let first = address.saturating_sub(Descriptor::SIZE as u64 - 1);
    object.symbols_in(section, first..=address).any(|symbol| symbol.name.ends_with(b".kd"))
}

pub fn is_data(section: &Section) -> bool {
    let is_bookkeeping =
        [&b".eh_frame"[..], b".got", b".relro_padding"].iter().any(|name| section.name.starts_with(name));
    matches!(section.kind, elf::SHT_PROGBITS | elf::SHT_NOBITS) && section.is_loaded() && !is_bookkeeping
}

impl<'a> Survey<'a> {
    pub(super) fn classify_addresses(&mut self) {
        let object = self.object;
        let mut addresses = std::mem::take(&mut self.links.addresses);
        let home = |spot: Spot| object.function_at(spot.0, spot.1);
        for address in addresses.iter().filter(|address| address.purpose == Purpose::Code) {
            self.enter(home((address.section, address.reference.start)), address.target);
        }
        let has_data = self.has_data();
        for address in &mut addresses {
            let (spot, reference) = ((address.section, address.reference.low.address), &address.reference);
            let Some(target) = address.target.filter(|target| is_spot_of(object, *target, Section::is_code)) else {
                let is_in_data = address.target.is_some_and(|target| is_spot_of(object, target, is_content));
                address.is_biased = object.is_linked() && has_data && !is_in_data;
                continue;
            };
            let Some(function) = home(target) else { continue };
            match self.meaning(function, target, address.purpose, has_data) {
                Meaning::Biased => address.is_biased = true,
                Meaning::Unclear => self.doubt(spot, Cause::UnclearAddress, Concern::Function(start_of(function))),
                Meaning::Place => {
                    if address.purpose == Purpose::Unknown && target == start_of(function) {
                        self.handed_on.push((spot, target));
                    }
                    self.links.tied.extend([start_of(function)].into_iter().filter(|&start| start != target));
                    self.links.tied.extend(home(spot).map(start_of));
                    if reference.is_one_way {
                        self.doubt(spot, Cause::OneWay, Concern::Order(spot, target));
                    }
                }
            }
        }
        self.links.addresses = addresses;
    }

    /// Does the same for the addresses that a linker or a loader puts into data.
    pub(super) fn classify_pointers(&mut self) {
        let (object, has_data) = (self.object, self.has_data());
        let entries: FxHashSet<_> = self.links.entries.iter().map(|entry| entry.spot).collect();
        let data = object.sections().iter().enumerate().filter(|(_, section)| is_data(section) && !section.is_code());
        let pending = data.flat_map(|(index, _)| object.relocations(index).map(move |row| (Some(index), row)));
        let loaded = object.relocations(0).map(|row| (object.section_at(row.address), row));
        let mut labels = Vec::new();
        for (section, relocation) in loaded.chain(pending.filter(|_| !object.is_linked())) {
            let Some(spot) = section.map(|section| (section, relocation.address)) else { continue };
            let target = pointee(object, spot.0, &relocation);
            let Some((target, function)) = target.and_then(|it| Some((it, object.function_at(it.0, it.1)?))) else {
                let is_in_data = target.is_some_and(|target| is_spot_of(object, target, is_content));
                let is_biased = relocation.symbol.is_none() && has_data && !is_in_data;
                self.links.biased_pointers.extend(is_biased.then_some(spot));
                continue;
            };
            // A symbol of data says what the pointer is for, wherever its addend leads.
            let is_for_data = relocation.symbol.as_ref().is_some_and(|it| it.kind == SymbolKind::Object);
            if is_for_data || entries.contains(&spot) || is_in_descriptor(object, spot) {
                continue;
            }
            let is_relative = relocation.known_kind().is_some_and(|kind| kind.is_relative());
            let is_by_name = relocation.symbol.as_ref().is_some_and(|it| !it.is_local && it.address != target.1);
            let meaning = match &relocation.symbol {
                _ if is_by_name || is_relative && target.1 != function.address => Meaning::Unclear,
                None if object.symbols_in(spot.0, 0..=spot.1).next_back().is_some_and(is_virtual_table) => {
                    Meaning::Place
                }
                // A table of the arms of a jump.
                None if self.has_unknown_jump(function) && !self.inspect(function).gaps.is_empty() => Meaning::Place,
                None => {
                    let meaning = self.meaning(function, target, Purpose::Unknown, has_data);
                    let is_slot = object.sections()[spot.0].name.starts_with(b".got");
                    if meaning == Meaning::Place && target == start_of(function) && !is_slot {
                        self.handed_on.push((spot, target));
                        continue;
                    }
                    meaning
                }
                Some(_) => Meaning::Place,
            };
            match meaning {
                Meaning::Place => labels.push(target),
                Meaning::Biased => _ = self.links.biased_pointers.insert(spot),
                Meaning::Unclear if relocation.symbol.is_none() => {
                    self.doubt(spot, Cause::UnclearAddress, Concern::Function(start_of(function)));
                }
                Meaning::Unclear => self.doubt(spot, Cause::Distance, Concern::Function(start_of(function))),
            }
        }
        labels.into_iter().for_each(|target| self.enter(None, Some(target)));
    }

    /// An address that is only handed on may have a bias, and hit a function's start by chance. It is surely meant for
    /// the function if nothing else is, since a linker keeps no private function that nothing refers to. So it is in a
    /// variable that holds the starts of several functions.
    pub(super) fn doubt_function_pointers(&mut self) {
        let (mut all, has_data) = (std::mem::take(&mut self.handed_on), self.has_data());
        let object = self.object;
        let variable = |(section, at): Spot| {
            let symbol = object.symbols_in(section, 0..=at).next_back().filter(|it| is_variable(it))?;
            (at - symbol.address < symbol.size).then_some((section, symbol.address))
        };
        let mut by_variable = FxHashMap::<_, FxHashSet<_>>::default();
        for (variable, start) in all.iter().filter_map(|&(spot, start)| Some((variable(spot)?, start))) {
            by_variable.entry(variable).or_default().insert(start);
        }
        let is_in_table = |spot| variable(spot).is_some_and(|variable| by_variable[&variable].len() > 1);
        all.sort_by_key(|&(spot, start)| (start, is_in_table(spot)));
        for same in all.chunk_by(|a, b| a.1 == b.1) {
            let (spot, start) = same[0];
            let is_called = self.entered.get(&start).is_some_and(|entries| entries.contains(&start.1));
            let is_exported = self.object.symbols_in(start.0, start.1..=start.1).any(|symbol| !symbol.is_local);
            if has_data && !is_in_table(spot) && (same.len() > 1 || is_called || is_exported) {
                self.doubt(spot, Cause::UnclearAddress, Concern::Address(start));
            }
            self.enter(None, Some(start));
        }
    }

    /// Whether there is data that an address in code could be meant for. Before linking, its relocation would say so.
    fn has_data(&self) -> bool {
        self.object.is_linked() && (0..self.object.sections().len()).any(|index| holds_data(self.object, index))
    }

    fn meaning(
        &mut self,
        function: &'a Function,
        (section, address): Spot,
        purpose: Purpose,
        has_data: bool,
    ) -> Meaning {
        let object = self.object;
        if address >= function.end() {
            // Data with no symbol may start with zeros, which look like the padding before it.
            let next = object.function_at(section, function.end().wrapping_add(function.padding as u64));
            let is_before_data = next.is_some_and(|next| next.kind == FunctionKind::Unnamed);
            let is_biased = purpose != Purpose::Code && has_data && !is_before_data;
            return if is_biased { Meaning::Biased } else { Meaning::Place };
        }
        // With no symbols, one stretch of code holds many functions. Each follows the return of another.
        let follows_return = function.kind == FunctionKind::Unnamed
            && purpose == Purpose::Unknown
            && self.inspect(function).stream.transfers.iter().any(|it| it.end() == address && it.target.is_none());
        let is_callee = address == function.address && !function.is_entry() || follows_return;
        if is_callee && purpose != Purpose::Data {
            // Where nothing calls through a pointer, an address with a bias may have hit the function by chance.
            let is_idle = purpose == Purpose::Unknown && has_data && self.unknown_transfers.is_empty();
            return if is_idle { Meaning::Unclear } else { Meaning::Place };
        }
        let is_only_data = function.kind == FunctionKind::Unnamed
            && !self.entered.contains_key(&start_of(function))
            && object.functions().iter().any(|other| !other.name.is_empty());
        let may_be_entered = self.has_unknown_jump(function) || self.links.tied.contains(&start_of(function));
        let Inspection { stream, gaps, .. } = self.inspect(function);
        let gap = match is_only_data {
            true => Some(function.address..function.end()),
            false => {
                gaps.get(gaps.partition_point(|gap| gap.end <= address)).filter(|gap| gap.start <= address).cloned()
            }
        };
        let (is_instruction, has_gaps) = (stream.has_instruction_at(address), !gaps.is_empty());
        // Only a jump or a call comes back to the instruction after it.
        let is_return = stream.transfers.binary_search_by_key(&address, |transfer| transfer.end()).is_ok();
        match (purpose, gap) {
            (Purpose::Code, _) if is_instruction => Meaning::Place,
            (Purpose::Code, _) => Meaning::Unclear,
            (Purpose::Data, Some(gap)) => {
                let range = address - (address - gap.start) % 4..gap.end;
                self.links.stretches.push(Stretch { section, range, kind: StretchKind::Data });
                Meaning::Place
            }
            (Purpose::Unknown, Some(_)) => Meaning::Place,
            (Purpose::Unknown, None) if !has_data => Meaning::Place,
            (Purpose::Unknown, None) if is_instruction && may_be_entered && is_return => Meaning::Unclear,
            (Purpose::Unknown, None) if is_instruction && self.has_unknown_jump(function) => Meaning::Unclear,
            _ if has_gaps || is_callee && has_data => Meaning::Unclear,
            _ if has_data => Meaning::Biased,
            _ => Meaning::Place,
        }
    }
}

/// Whether source spells a section out at a fixed address, so that a label in it stays where it is.
fn is_content(section: &Section) -> bool {
    crate::source::is_spelled_out(section) && section.kind != elf::SHT_NOTE
}

fn is_spot_of(object: &CodeObject, (section, _): Spot, test: fn(&Section) -> bool) -> bool {
    test(&object.sections()[section])
}
