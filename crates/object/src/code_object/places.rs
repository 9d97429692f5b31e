//! From an address to its section and symbol.

use std::ops::{Range, RangeInclusive};

use rustc_hash::FxHashMap;

use super::{CodeObject, Relocation, Section, Symbol, SymbolKind};

/// An address, by the name that a person would give it.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    /// A symbol's name, or else a section's.
    pub name: &'a [u8],
    /// Bytes past that.
    pub offset: u64,
    /// Whether the address is that of a slot which the loader fills with the named address.
    pub is_indirect: bool,
}

#[derive(Debug)]
pub(super) struct Places {
    /// Section, address and index of each named symbol, by section and address.
    symbols: Vec<(u32, u64, u32)>,
    /// By address, for each section of code; at index 0, the loader's.
    relocations: FxHashMap<usize, Vec<Relocation>>,
}

impl CodeObject {
    fn places(&self) -> &Places {
        self.0.derived.places.get_or_init(|| {
            let names_a_place = |symbol: &Symbol| symbol.kind > SymbolKind::Section && !symbol.name.is_empty();
            let key = |(symbol, index): (&Symbol, u32)| Some((symbol.section? as u32, symbol.address, index));
            let all = self.symbols();
            let mut symbols: Vec<_> =
                all.iter().zip(0..).filter(|(symbol, _)| names_a_place(symbol)).filter_map(key).collect();
            // A stable sort gains from the long runs that are in order already.
            symbols.sort_by(|a, b| {
                (a.0, a.1).cmp(&(b.0, b.1)).then_with(|| all[a.2 as usize].name.cmp(&all[b.2 as usize].name))
            });
            let mut relocations = FxHashMap::<_, Vec<_>>::default();
            for table in self.sections() {
                let section = table.info as usize;
                if section == 0 || self.sections().get(section).is_some_and(Section::is_code) {
                    relocations.entry(section).or_default().extend(self.relocations_of(table));
                }
            }
            relocations.values_mut().for_each(|rows| rows.sort_by_key(|row| row.address));
            Places { symbols, relocations }
        })
    }

    /// The named symbols of a section whose addresses lie in `range`, by address and then by name.
    pub fn symbols_in(
        &self,
        section: usize,
        range: RangeInclusive<u64>,
    ) -> impl DoubleEndedIterator<Item = &Symbol> + ExactSizeIterator + Clone {
        let all = self.symbols();
        self.symbol_indices_in(section, range).map(move |index| &all[index])
    }

    #[doc(hidden)]
    pub fn symbol_indices_in(
        &self,
        section: usize,
        range: RangeInclusive<u64>,
    ) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator + Clone {
        let sorted = &self.places().symbols;
        let rest = &sorted[sorted.partition_point(|key| (key.0 as usize, key.1) < (section, *range.start()))..];
        let within = &rest[..rest.partition_point(|key| (key.0 as usize, key.1) <= (section, *range.end()))];
        within.iter().map(|key| key.2 as usize)
    }

    /// The relocations of a section of code whose addresses lie in `range`, by address; with 0, the loader's.
    pub fn relocations_in(&self, section: usize, range: Range<u64>) -> &[Relocation] {
        let all = self.places().relocations.get(&section).map_or(&[][..], Vec::as_slice);
        let rest = &all[all.partition_point(|row| row.address < range.start)..];
        &rest[..rest.partition_point(|row| row.address < range.end)]
    }

    /// The name of what a relocation refers to: a symbol or a section.
    pub fn name_of<'a>(&'a self, relocation: &'a Relocation) -> &'a [u8] {
        match &relocation.symbol {
            Some(Symbol { kind: SymbolKind::Section, section: Some(section), .. }) => &self.sections()[*section].name,
            Some(symbol) => &symbol.name,
            None => b"*ABS*",
        }
    }

    /// The index of the loaded section that holds `address`; `None` in a relocatable object.
    pub fn section_at(&self, address: u64) -> Option<usize> {
        let holds = |section: &Section| section.is_loaded() && address.wrapping_sub(section.address) < section.size;
        self.is_linked().then(|| self.sections().iter().position(holds))?
    }

    /// Names an address that code in the section `from` refers to.
    pub fn place(&self, from: usize, address: u64) -> Option<Place<'_>> {
        let slot = self.relocations_in(0, address..address.saturating_add(1)).first();
        let is_table = |section: usize| self.sections()[section].name.starts_with(b".got");
        let pointed_at = slot.filter(|_| self.section_at(address).is_some_and(is_table)).and_then(|slot| {
            let offset = slot.addend? as u64;
            let named = slot.symbol.as_ref().map(|symbol| Place { name: &symbol.name, offset, is_indirect: true });
            named.or_else(|| Some(Place { is_indirect: true, ..self.direct_place(from, offset)? }))
        });
        pointed_at.or_else(|| self.direct_place(from, address))
    }

    fn direct_place(&self, from: usize, address: u64) -> Option<Place<'_>> {
        let index = if self.is_linked() { self.section_at(address)? } else { from };
        let section = self.sections().get(index)?;
        let function = self.function_at(index, address).filter(|function| !function.name.is_empty());
        let symbol = self.symbols_in(index, 0..=address).next_back();
        let symbol = symbol.filter(|symbol| symbol.size == 0 || address - symbol.address < symbol.size);
        let (name, start) = (function.map(|function| (&function.name, function.address)))
            .or(symbol.map(|symbol| (&symbol.name, symbol.address)))
            .unwrap_or((&section.name, section.address));
        Some(Place { name, offset: address.wrapping_sub(start), is_indirect: false })
    }
}
