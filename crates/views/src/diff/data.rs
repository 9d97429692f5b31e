//! The variables and constant tables of a code object, in a form that says nothing of where they lie.

use std::ops::Range;

use bytes::Bytes;
use object::elf::{SHT_FINI_ARRAY, SHT_INIT_ARRAY, SHT_NOBITS, SHT_PROGBITS};
use wavelens_object::CodeObject;
use wavelens_object::code_object::{Relocation, Section, Symbol, SymbolKind};

/// Sections that describe code or hold its addresses, and so change whenever code moves.
const DERIVED: [&[u8]; 3] = [b".got", b".eh_frame", b".relro_padding"];

/// A variable or a table; or else all the data of one section that has no symbol.
#[derive(Clone, Debug)]
pub struct Data {
    /// The code object that holds it.
    pub object: CodeObject,
    /// Its symbol's name, its section's, or its key in the metadata.
    pub name: Bytes,
    pub(super) content: Content,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Content {
    size: u64,
    /// Empty where the file does not store them.
    bytes: Bytes,
    /// For each address in it: its offset, and the name that it points at, with the distance from there.
    pointers: Vec<(u64, Vec<u8>, u64)>,
}

/// Data that was added, removed or changed. It has one version at least.
#[derive(Clone, Debug)]
pub struct DataChange {
    /// `None` if it was added.
    pub old: Option<Data>,
    /// `None` if it was removed.
    pub new: Option<Data>,
}

impl DataChange {
    /// `added`, `removed` or `changed`.
    pub fn kind(&self) -> &'static str {
        super::kind_of(&self.old, &self.new)
    }

    /// The new version, or else the old one.
    pub fn latest(&self) -> &Data {
        self.new.as_ref().or(self.old.as_ref()).expect("a change has a version")
    }

    /// The offset at which its two versions first differ.
    pub fn first_difference(&self) -> Option<u64> {
        let (old, new) = (&self.old.as_ref()?.content, &self.new.as_ref()?.content);
        let byte = |of: &Content, at| of.bytes.get(at).copied().unwrap_or(0);
        let value = (0..old.bytes.len().max(new.bytes.len())).find(|&at| byte(old, at) != byte(new, at));
        let same = old.pointers.iter().zip(&new.pointers).take_while(|(old, new)| old == new).count();
        let pointers = [old, new].map(|it| it.pointers.get(same).map(|pointer| pointer.0));
        let end = (old.size != new.size).then(|| old.size.min(new.size));
        [value.map(|at| at as u64), end].into_iter().chain(pointers).flatten().min()
    }
}

impl Data {
    /// In bytes.
    pub fn size(&self) -> u64 {
        self.content.size
    }

    /// All that is loaded and is neither code, a kernel's descriptor, nor a table of the loader's; and the metadata
    /// that is about no kernel.
    pub(super) fn all_in(object: &CodeObject) -> Vec<Data> {
        let mut all = Vec::new();
        for (index, section) in object.sections().iter().enumerate().filter(|(_, section)| is_data(section)) {
            let mut own: Vec<_> = if object.is_linked() { Vec::new() } else { object.relocations(index).collect() };
            own.sort_by_key(|relocation| relocation.address);
            let relocations = if object.is_linked() { object.relocations_in(0, 0..u64::MAX) } else { &own };
            let reader = Reader { object, section, relocations };
            let mut add = |name: &Bytes, ranges: &[Range<u64>]| {
                all.push(Data { object: object.clone(), name: name.clone(), content: reader.content(ranges) });
            };
            let end = section.address.saturating_add(section.size);
            let (mut covered, mut gaps) = (section.address, Vec::new());
            for symbol in object.symbols_in(index, section.address..=end).filter(|symbol| symbol.size != 0) {
                // Of names that overlap, the first stands for all, so that no byte is read twice.
                let range = symbol.address.max(covered)..symbol.address.saturating_add(symbol.size).min(end);
                if !range.is_empty() {
                    gaps.extend(reader.without_padding(covered..range.start));
                    covered = range.end;
                    if !is_bookkeeping(symbol) {
                        add(&symbol.name, &[range]);
                    }
                }
            }
            gaps.extend(reader.without_padding(covered..end));
            if !gaps.is_empty() {
                add(&section.name, &gaps);
            }
        }
        all.extend(super::metadata::rest_of(object).into_iter().map(|(name, bytes)| Data {
            object: object.clone(),
            name,
            content: Content { size: bytes.len() as u64, bytes, pointers: Vec::new() },
        }));
        all
    }
}

fn is_data(section: &Section) -> bool {
    matches!(section.kind, SHT_PROGBITS | SHT_NOBITS | SHT_INIT_ARRAY | SHT_FINI_ARRAY)
        && section.is_loaded()
        && !section.is_code()
        && !DERIVED.iter().any(|name| section.name.starts_with(name))
}

/// A descriptor is compared with its kernel. HIP's mark of a compilation is named after its paths and flags.
fn is_bookkeeping(symbol: &Symbol) -> bool {
    symbol.kind == SymbolKind::Object && (symbol.name.ends_with(b".kd") || symbol.name.starts_with(b"__hip_cuid_"))
}

struct Reader<'a> {
    object: &'a CodeObject,
    section: &'a Section,
    /// By address.
    relocations: &'a [Relocation],
}

impl Reader<'_> {
    fn bytes(&self, range: &Range<u64>) -> Bytes {
        self.section.data_at(range.start, range.end - range.start)
    }

    fn relocations_in(&self, range: &Range<u64>) -> &[Relocation] {
        let before = |address| self.relocations.partition_point(|relocation| relocation.address < address);
        &self.relocations[before(range.start)..before(range.end)]
    }

    /// A gap between symbols without the zeros that may only align it, or what follows it. `None` if that is all.
    fn without_padding(&self, gap: Range<u64>) -> Option<Range<u64>> {
        let (bytes, relocations) = (self.bytes(&gap), self.relocations_in(&gap));
        let values = (gap.start..gap.end).zip(&bytes[..]).filter(|(_, byte)| **byte != 0).map(|(address, _)| address);
        let used = values.chain(relocations.iter().map(|relocation| relocation.address));
        let (first, last) = used.fold(None, |ends: Option<(u64, u64)>, at| {
            Some(ends.map_or((at, at), |(first, last)| (first.min(at), last.max(at))))
        })?;
        let aligned = gap.start.checked_next_multiple_of(self.section.alignment.max(1)).unwrap_or(first);
        Some(aligned.min(first)..last + 1)
    }

    /// The ranges, end to end.
    fn content(&self, ranges: &[Range<u64>]) -> Content {
        let mut content = Content::default();
        for range in ranges {
            let pointer = |relocation: &Relocation| {
                let (name, distance) = self.pointee(relocation);
                (content.size + (relocation.address - range.start), name.to_vec(), distance)
            };
            let pointers: Vec<_> = self.relocations_in(range).iter().map(pointer).collect();
            content.pointers.extend(pointers);
            content.size += range.end - range.start;
        }
        let parts: Vec<_> = ranges.iter().map(|range| self.bytes(range)).collect();
        content.bytes = if let [whole] = &parts[..] { whole.clone() } else { parts.concat().into() };
        content
    }

    /// As in code, data with no symbol goes by its section alone.
    fn pointee<'r>(&'r self, relocation: &'r Relocation) -> (&'r [u8], u64) {
        let addend = relocation.addend.unwrap_or(0) as u64;
        let place = match &relocation.symbol {
            None => self.object.place(0, addend),
            Some(Symbol { kind: SymbolKind::Section, section: Some(section), address, .. }) => {
                self.object.place(*section, address.wrapping_add(addend))
            }
            Some(symbol) => return (&symbol.name, addend),
        };
        let is_section = |name: &[u8]| name.starts_with(b".");
        place.map_or((&[], addend), |place| (place.name, if is_section(place.name) { 0 } else { place.offset }))
    }
}
