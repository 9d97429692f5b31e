//! Data that holds distances to code. Once it is linked, no relocation tells of those.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use wavelens_object::code_object::{Relocation, Symbol, SymbolKind, is_padding};
use wavelens_object::stream::Transfer;
use wavelens_object::{CodeObject, Function};

use super::addresses::{is_data, is_in_descriptor};
use super::{Base, Cause, Concern, Entry, Spot, Stretch, StretchKind, Survey, locate, pointee, start_of};

/// Reads numbers in data as distances.
struct Reader<'a> {
    object: &'a CodeObject,
    /// Those that a linker has yet to apply to data, by place.
    relocations: FxHashMap<Spot, Relocation>,
}

impl<'a> Reader<'a> {
    fn new(object: &'a CodeObject) -> Reader<'a> {
        let data = object.sections().iter().enumerate().filter(|(_, section)| !object.is_linked() && is_data(section));
        let rows = data.flat_map(|(index, _)| object.relocations(index).map(move |row| ((index, row.address), row)));
        Reader { object, relocations: rows.collect() }
    }

    /// Where the number at a place leads from a base.
    fn target(&self, spot: Spot, size: u8, base: Spot) -> Option<Spot> {
        if let Some(relocation) = self.relocations.get(&spot) {
            let fits =
                relocation.known_kind().is_some_and(|kind| kind.is_relative() && kind.size() == usize::from(size));
            let (section, address) = pointee(self.object, spot.0, relocation).filter(|_| fits && base.0 == spot.0)?;
            return Some((section, address.wrapping_sub(spot.1.wrapping_sub(base.1))));
        }
        let distance = match self.object.sections()[spot.0].data_at(spot.1, size.into())[..] {
            [a, b, c, d] if size == 4 => i32::from_le_bytes([a, b, c, d]).into(),
            ref bytes => i64::from_le_bytes(bytes.try_into().ok()?),
        };
        locate(self.object, base.0, base.1.wrapping_add_signed(distance))
    }

    /// The same, if a function that can be called starts there.
    fn callee(&self, spot: Spot, base: Spot) -> Option<Spot> {
        let starts_one = |&(section, address): &Spot| {
            self.object.function_at(section, address).is_some_and(|it| it.address == address && !it.is_entry())
        };
        self.target(spot, 4, base).filter(starts_one)
    }
}

/// Whether it is a table of virtual functions, or one for constructors, by the Itanium ABI's names.
pub(super) fn is_virtual_table(symbol: &Symbol) -> bool {
    symbol.kind == SymbolKind::Object && (symbol.name.starts_with(b"_ZTV") || symbol.name.starts_with(b"_ZTC"))
}

impl<'a> Survey<'a> {
    /// A relative vtable has a run of distances for each base class, which count from the first of the run.
    pub(super) fn virtual_tables(&mut self) {
        let object = self.object;
        // Such a table has an alias.
        let places = object.symbols().iter().filter(|symbol| is_virtual_table(symbol));
        let places: BTreeSet<_> = places.filter_map(|it| Some((it.section?, it.address, it.size))).collect();
        let Some(reader) = (!places.is_empty()).then(|| Reader::new(object)) else { return };
        // A run may start with functions of another file, or with none.
        let made = self.links.addresses.iter().filter_map(|address| address.target).collect::<BTreeSet<_>>();
        for (section, start, size) in places {
            let end = start.saturating_add(size.min(object.sections()[section].data.len() as u64));
            let mut base = (section, start.wrapping_add(8));
            for spot in (base.1..end).step_by(4).map(|address| (section, address)) {
                let bases = [base, made.range(base.min(spot)..=spot).next_back().copied().unwrap_or(base), spot];
                if let Some((from, target)) =
                    bases.into_iter().find_map(|from| Some((from, reader.callee(spot, from)?)))
                {
                    base = from;
                    self.add_entry(Entry { spot, size: 4, base: Base::Place(base), target });
                }
            }
        }
    }

    /// The tables that code loads a distance from and then jumps by.
    pub(super) fn jump_tables(&mut self) {
        let Some(reader) = (!self.table_jumps.is_empty()).then(|| Reader::new(self.object)) else { return };
        let made: BTreeSet<_> = self.links.addresses.iter().filter_map(|address| address.target).collect();
        let mut known: FxHashMap<_, _> = self.links.entries.iter().map(|it| (it.spot, it.base.spot())).collect();
        for (jump, table, base, size) in std::mem::take(&mut self.table_jumps) {
            let Some(function) = self.object.function_at(jump.0, jump.1) else { continue };
            if table.zip(base).is_some_and(|(table, base)| known.get(&table) == Some(&base.spot())) {
                continue;
            }
            let read = |(table, base)| self.read_table(&reader, table, base, size, &made);
            match table
                .zip(base)
                .and_then(read)
                .filter(|entries| entries.iter().all(|it| !known.contains_key(&it.spot)))
            {
                None => self.doubt(jump, Cause::UnknownJump, Concern::FunctionAndCallees(start_of(function))),
                Some(entries) => entries.into_iter().for_each(|entry| {
                    known.insert(entry.spot, entry.base.spot());
                    self.add_entry(entry);
                }),
            }
        }
        // They were inspected before their arms were known.
        self.inspected.clear();
    }

    /// All the entries of a table; `None` unless each leads to an instruction. A table is its symbol, or else lasts
    /// until whatever comes next.
    fn read_table(
        &mut self,
        reader: &Reader,
        table: Spot,
        base: Base,
        size: u8,
        made: &BTreeSet<Spot>,
    ) -> Option<Vec<Entry>> {
        let (object, index) = (self.object, table.0);
        let (section, home) = (&object.sections()[index], object.function_at(index, table.1));
        let symbol = object.symbols_in(index, 0..=table.1).next_back();
        let symbol = symbol.filter(|it| it.kind == SymbolKind::Object && table.1 - it.address < it.size);
        let after = table.1.checked_add(1)?;
        let next_symbol = object.symbols_in(index, after..=u64::MAX).next().map(|it| it.address);
        let next_made = made.range((index, after)..=(index, u64::MAX)).next().map(|spot| spot.1);
        let bounds =
            [next_symbol, next_made, home.map(Function::end), Some(section.address.saturating_add(section.size))];
        let (mut at, mut end) = match symbol {
            Some(symbol) => (symbol.address, symbol.address.saturating_add(symbol.size)),
            None => (table.1, bounds.into_iter().flatten().min()?),
        };
        let mut entries = Vec::new();
        while at < end && home.is_none_or(|home| !self.inspect(home).reached.covers(at)) {
            let is_blank = !reader.relocations.contains_key(&(index, at));
            if is_blank && !entries.is_empty() && section.data_at(at, end - at).chunks(4).all(is_padding) {
                break;
            }
            let target = reader.target((index, at), size, base.spot())?;
            let function = object.function_at(target.0, target.1)?;
            // Source can subtract a label only of the table's section or of the target's.
            let can_be_spelled = [index, target.0].contains(&base.spot().0);
            if !can_be_spelled || !self.inspect(function).stream.has_instruction_at(target.1) {
                return None;
            }
            end = if target.0 == index && target.1 > at { end.min(target.1) } else { end };
            entries.push(Entry { spot: (index, at), size, base, target });
            at += u64::from(size);
        }
        (!entries.is_empty()).then_some(entries)
    }

    fn add_entry(&mut self, entry: Entry) {
        let (Entry { spot, size, target, .. }, base) = (&entry, entry.base.spot());
        let home = self.object.function_at(spot.0, spot.1);
        if home.is_some() {
            let range = spot.1..spot.1.saturating_add((*size).into());
            self.links.stretches.push(Stretch { section: spot.0, range, kind: StretchKind::Data });
        }
        self.links.tied.extend(self.object.function_at(base.0, base.1).into_iter().chain(home).map(start_of));
        // The code may take every entry to be positive, or every one to be negative.
        self.doubt(*spot, Cause::OneWay, Concern::Order(base, *target));
        self.enter(home, Some(*target));
        self.links.entries.push(entry);
    }

    pub(super) fn has_unknown_jump(&self, function: &Function) -> bool {
        let after = self.unknown_transfers.partition_point(|(section, it)| (*section, it.address) < start_of(function));
        let is_own = |(section, it): &&(usize, Transfer)| *section == function.section && it.address < function.end();
        self.unknown_transfers[after..].iter().take_while(is_own).any(|(_, transfer)| !transfer.is_call())
    }

    /// A jump or a call through a pointer needs no following, since the pointer has its relocation. But it may go by a
    /// distance instead. The signs of that are code that nothing else leads to, and a number that leads to a function.
    pub(super) fn explain_unknown_transfers(&mut self) {
        let object = self.object;
        self.inspected.clear();
        let data: FxHashSet<Spot> = self.links.stretches.iter().map(|it| (it.section, it.range.start)).collect();
        let mut seen = FxHashSet::default();
        for (section, jump) in self.unknown_transfers.clone().into_iter().filter(|(_, it)| !it.is_call()) {
            let Some(function) = object.function_at(section, jump.address) else { continue };
            if seen.insert(start_of(function))
                && self.inspect(function).gaps.iter().any(|gap| !data.contains(&(section, gap.start)))
            {
                self.doubt((section, jump.address), Cause::UnknownJump, Concern::Function(start_of(function)));
            }
        }
        if !self.unknown_transfers.is_empty() {
            self.find_distances();
        }
    }

    /// Doubts each word that leads to a function from itself, or from the start of what it lies in.
    fn find_distances(&mut self) {
        let (object, reader) = (self.object, Reader::new(self.object));
        // The loader writes a pointer over whatever the file has there.
        let pointers = object.relocations(0).filter_map(|row| Some((object.section_at(row.address)?, row.address)));
        let known: FxHashSet<_> = self.links.entries.iter().map(|entry| entry.spot).chain(pointers).collect();
        let made: BTreeSet<_> = self.links.addresses.iter().filter_map(|address| address.target).collect();
        let sections =
            object.sections().iter().enumerate().filter(|(_, it)| object.is_linked() && is_data(it) && !it.is_code());
        let sections = sections.map(|(index, it)| (index, it.address..it.address.saturating_add(it.data.len() as u64)));
        let among_code = self.links.stretches.iter().map(|stretch| (stretch.section, stretch.range.clone()));
        let symbols = object.symbols().iter().filter(|symbol| symbol.kind == SymbolKind::Object);
        let symbols = symbols.filter_map(|symbol| {
            let section = symbol.section.filter(|&index| object.sections()[index].is_code())?;
            let size = object.sections()[section].data_at(symbol.address, symbol.size).len() as u64;
            Some((section, symbol.address..symbol.address.saturating_add(size)))
        });
        for (section, range) in sections.chain(among_code).chain(symbols).collect::<Vec<_>>() {
            for spot in range.step_by(4).map(|address| (section, address)).filter(|spot| !known.contains(spot)) {
                let symbol = object.symbols_in(section, 0..=spot.1).next_back();
                let is_blank = object.sections()[section].data_at(spot.1, 4).iter().all(|&byte| byte == 0);
                if is_blank || is_in_descriptor(object, spot) {
                    continue;
                }
                let bases = [
                    Some(spot),
                    symbol.map(|it| (section, it.address)),
                    made.range((section, 0)..=spot).next_back().copied(),
                ];
                if let Some(callee) = bases.into_iter().flatten().find_map(|base| reader.callee(spot, base)) {
                    self.doubt(spot, Cause::Distance, Concern::Address(callee));
                }
            }
        }
    }
}
