//! Cuts a code object into the pieces that source is written in.

use std::ops::Range;

use object::elf;
use rustc_hash::FxHashSet;
use wavelens_isa::Wave;
use wavelens_object::CodeObject;
use wavelens_object::code_object::{FunctionKind, Section, SymbolKind};
use wavelens_object::descriptor::{Descriptor, KernelCode};
use wavelens_object::select::Selection;

use super::names::Names;
use super::references::References;
use super::{Source, Spot};

/// The hardware wants a kernel's code at a multiple of this.
const ENTRY_ALIGNMENT: u64 = 256;
/// The padding that ends a section keeps the prefetcher in mapped memory. Only this much of it may give way.
pub const LAST_ALIGNMENT: u64 = 64;

/// Something that source puts at a place. At one place, they go in this order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mark {
    /// The end of the symbol with this index.
    End(usize),
    /// The end of the function that starts at this address.
    EndOfCode(u64),
    /// The symbol with this index.
    Symbol(usize),
    Label,
    /// So many bytes of data that are this expression.
    Number {
        size: u8,
        expression: Range<usize>,
    },
    Relocation {
        kind: &'static str,
        expression: Range<usize>,
        is_pointer: bool,
    },
}

/// What a piece holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The version, the origin and the target.
    Heading,
    /// The symbols that no section holds.
    LooseSymbols,
    /// The directives that start a section.
    SectionStart,
    /// What lies before something with this alignment.
    Padding(u64),
    /// The function with this index.
    Code(usize),
    /// The descriptor of the symbol with this index.
    Descriptor(usize),
    /// An `amd_kernel_code_t`.
    Header,
    Data,
    Note,
    /// The DWARF that leads to the table of source lines.
    LineTable,
}

#[derive(Clone, Debug)]
pub struct Piece {
    pub kind: Kind,
    pub section: usize,
    pub range: Range<u64>,
    /// Its part of [`Outline::marks`].
    pub marks: Range<usize>,
}

/// All that must be known of a whole object before any of its source can be written.
pub struct Outline {
    pub object: CodeObject,
    pub options: Source,
    pub names: Names,
    pub references: References,
    /// By place.
    pub marks: Vec<(Spot, Mark)>,
    /// In the order of the source.
    pub pieces: Vec<Piece>,
    /// The names of the chosen functions, if only some are.
    pub chosen: Option<FxHashSet<bytes::Bytes>>,
    /// The wave size of all its code, if that is one.
    pub wave: Option<Wave>,
    /// Whether the source has the assembler fill unused sources.
    pub fills_sources: bool,
    /// Kernels whose descriptor is to stay visible to all. `.amdhsa_kernel` protects these by itself.
    pub protected_later: FxHashSet<Spot>,
}

/// Whether source has this section. The rest are tables that an assembler or a linker makes, and DWARF.
pub fn is_spelled_out(section: &Section) -> bool {
    use elf::*;
    let holds_content = matches!(
        section.kind,
        SHT_PROGBITS | SHT_NOBITS | SHT_NOTE | SHT_INIT_ARRAY | SHT_FINI_ARRAY | SHT_PREINIT_ARRAY
    );
    holds_content && section.name != ".relro_padding" && !is_debug(section)
}

/// Whether it is a section of DWARF.
pub fn is_debug(section: &Section) -> bool {
    !section.is_loaded() && section.name.starts_with(b".debug_")
}

impl Outline {
    pub fn new(selection: Selection, options: Source) -> Outline {
        let object = selection.object.clone();
        let names = Names::new(&object);
        let anchors = anchors(&object, &names);
        let descriptors = anchors.iter().filter(|piece| matches!(piece.kind, Kind::Descriptor(_)));
        let mut marks = symbol_marks(&object, &names);
        let places: Vec<_> = descriptors.clone().map(Piece::start).collect();
        let references = References::find(&object, &names, &places, &mut marks);
        marks.sort_by_key(|(spot, mark)| (*spot, mark.rank()));
        marks.dedup();

        let is_open = |piece: &&Piece| matches!(piece.kind, Kind::Descriptor(symbol) if object.symbols()[symbol].visibility == elf::STV_DEFAULT);
        let entry = |piece: &Piece| Some(references.entries.get(&piece.start())?.0);
        let protected_later = descriptors.filter(is_open).filter_map(entry).collect();
        let mut waves = selection.functions().map(|function| function.target.wave);
        let wave = Some(waves.next().unwrap_or(object.target().wave)).filter(|&first| waves.all(|wave| wave == first));
        let fills_sources = options.dialect == super::Dialect::Exact && super::filling::is_usual_in(&object);
        let (pieces, chosen) = (Vec::new(), None);
        let mut outline =
            Outline { object, options, names, references, marks, pieces, chosen, wave, fills_sources, protected_later };
        outline.cut(&anchors);
        if selection.chosen.is_some() {
            outline.keep_only(&selection);
        }
        outline
    }

    /// Runs of pieces that hold about `bytes` each.
    pub fn split(&self, bytes: usize) -> Vec<Range<usize>> {
        let (mut runs, mut start, mut size) = (Vec::new(), 0, 0u64);
        for (index, piece) in self.pieces.iter().enumerate() {
            size = size.saturating_add(piece.range.end - piece.range.start);
            if size >= bytes as u64 || index + 1 == self.pieces.len() {
                runs.push(start..index + 1);
                (start, size) = (index + 1, 0);
            }
        }
        runs
    }

    fn cut(&mut self, anchors: &[Piece]) {
        self.pieces = [Kind::Heading, Kind::LooseSymbols].map(|kind| Piece::new(kind, 0, 0..0)).into();
        let object = self.object.clone();
        let mut sections: Vec<_> = object.sections().iter().enumerate().filter(|row| is_spelled_out(row.1)).collect();
        // A reader looks for the code first.
        sections.sort_by_key(|(_, section)| (!section.is_code(), !section.is_loaded(), section.kind == elf::SHT_NOTE));
        for (index, section) in sections {
            self.pieces.push(Piece::new(Kind::SectionStart, index, 0..0));
            let first = self.pieces.len();
            let anchors = &anchors[anchors.partition_point(|anchor| anchor.section < index)..];
            let mut at = section.address;
            for anchor in anchors.iter().take_while(|anchor| anchor.section == index) {
                let least = match anchor.kind {
                    Kind::Code(function) if object.functions()[function].is_entry() => ENTRY_ALIGNMENT,
                    Kind::Code(_) if at == anchor.range.start => 1,
                    Kind::Note => 1,
                    Kind::Descriptor(_) => Descriptor::SIZE as u64,
                    _ => section.alignment,
                };
                self.fill_gap(index, at..anchor.range.start, least);
                self.pieces.push(anchor.clone());
                at = anchor.range.end;
            }
            let alignment = if section.is_code() && at < end_of(section) { LAST_ALIGNMENT } else { 1 };
            self.fill_gap(index, at..end_of(section), alignment.min(section.alignment));
            if self.pieces.len() == first {
                self.pieces.push(Piece::new(Kind::Data, index, at..at));
            }
            self.share_marks(first, index);
        }
        self.pieces.push(Piece::new(Kind::LineTable, 0, 0..0));
    }

    /// Adds the data and the padding before something whose alignment is at most `alignment`.
    fn fill_gap(&mut self, index: usize, gap: Range<u64>, alignment: u64) {
        let section = &self.object.sections()[index];
        let alignment = 1 << (section.address | gap.end | alignment.max(1)).trailing_zeros();
        let unit = if section.is_code() && alignment >= 4 { 4 } else { 1 };
        let bytes = section.data_at(gap.start, gap.end - gap.start);
        let filler = bytes.rchunks_exact(unit).next().filter(|last| unit == 4 || last == &[0]);
        let run = bytes.rchunks_exact(unit).take_while(|word| Some(*word) == filler).count() * unit;
        let last_mark = self.marks[..self.marks.partition_point(|mark| mark.0 < (index, gap.end))].last();
        // Zeros at the end of data with no symbol may be a part of it.
        let is_padding = section.is_code()
            || run == bytes.len()
                && last_mark.is_none_or(|mark| mark.0 < (index, gap.start) || matches!(mark.1, Mark::End(_)));
        let marked = last_mark.filter(|mark| mark.0.0 == index).map_or(0, |mark| mark.0.1);
        let marked = gap.end - (gap.end - marked) / unit as u64 * unit as u64;
        let start = if is_padding && alignment > 1 { (gap.end - run as u64).max(marked) } else { gap.end };
        if gap.start < start {
            self.pieces.push(Piece::new(Kind::Data, index, gap.start..start));
        }
        if alignment > 1 && gap.end != section.address {
            self.pieces.push(Piece::new(Kind::Padding(alignment), index, start..gap.end));
        }
    }

    /// Gives each piece of a section its marks. One between two pieces starts the second, unless it ends a symbol, or
    /// only padding follows.
    fn share_marks(&mut self, first: usize, section: usize) {
        let mut next = self.marks.partition_point(|mark| mark.0.0 < section);
        for index in first..self.pieces.len() {
            let end = (section, self.pieces[index].range.end);
            let after = self.pieces.get(index + 1);
            let is_padding = |piece: &Piece| matches!(piece.kind, Kind::Padding(_)) && !piece.range.is_empty();
            let is_own = |(spot, mark): &&(Spot, Mark)| match after {
                None => spot.0 == section,
                Some(after) => *spot < end || *spot == end && (mark.rank() == 0 || is_padding(after)),
            };
            let count = self.marks[next..].iter().take_while(is_own).count();
            self.pieces[index].marks = next..next + count;
            next += count;
        }
    }

    /// Drops all but the chosen functions, their descriptors and their metadata.
    fn keep_only(&mut self, selection: &Selection) {
        let code: FxHashSet<Spot> =
            selection.functions().map(|function| (function.section, function.address)).collect();
        let header = |function: &wavelens_object::Function| match function.kind {
            FunctionKind::Kernel { address, .. } => Some((function.section, address)),
            _ => None,
        };
        let headers: FxHashSet<Spot> = selection.functions().filter_map(header).collect();
        let chosen = selection.functions().map(|function| function.name.clone()).collect();
        self.pieces.retain(|piece| match piece.kind {
            Kind::Heading => true,
            Kind::Code(_) => code.contains(&piece.start()),
            Kind::Descriptor(_) => {
                self.references.entries.get(&piece.start()).is_some_and(|entry| code.contains(&entry.0))
            }
            Kind::Header => headers.contains(&piece.start()),
            Kind::Note => super::notes::describes(&self.object, piece, &chosen),
            _ => false,
        });
        self.chosen = Some(chosen);
    }

    /// The alignment that a piece needs if it stands alone.
    pub fn own_alignment(&self, piece: &Piece) -> u64 {
        let wanted = match piece.kind {
            Kind::Code(function) if self.object.functions()[function].is_entry() => ENTRY_ALIGNMENT,
            Kind::Header => ENTRY_ALIGNMENT,
            Kind::Descriptor(_) => Descriptor::SIZE as u64,
            _ => 4,
        };
        1 << (wanted | piece.range.start | self.object.sections()[piece.section].address).trailing_zeros()
    }
}

impl Piece {
    fn new(kind: Kind, section: usize, range: Range<u64>) -> Piece {
        Piece { kind, section, range, marks: 0..0 }
    }

    pub fn start(&self) -> Spot {
        (self.section, self.range.start)
    }
}

impl Mark {
    fn rank(&self) -> u8 {
        match self {
            Mark::End(_) | Mark::EndOfCode(_) => 0,
            Mark::Symbol(_) => 1,
            Mark::Label => 2,
            Mark::Number { .. } | Mark::Relocation { .. } => 3,
        }
    }
}

fn end_of(section: &Section) -> u64 {
    section.address.saturating_add(if section.kind == elf::SHT_NOBITS {
        section.size
    } else {
        section.data.len() as u64
    })
}

fn symbol_marks(object: &CodeObject, names: &Names) -> Vec<(Spot, Mark)> {
    let mut marks = Vec::new();
    for index in names.listed() {
        let symbol = &object.symbols()[index];
        let Some(section) = symbol.section else { continue };
        marks.push(((section, symbol.address), Mark::Symbol(index)));
        marks.extend(
            (symbol.size != 0).then(|| ((section, symbol.address.saturating_add(symbol.size)), Mark::End(index))),
        );
    }
    marks
}

/// The pieces that are more than a gap between others, by place, and with no overlap.
fn anchors(object: &CodeObject, names: &Names) -> Vec<Piece> {
    let mut anchors = Vec::new();
    for (index, function) in object.functions().iter().enumerate() {
        anchors.push(Piece::new(Kind::Code(index), function.section, function.address..function.end()));
    }
    for index in names.listed() {
        let symbol = &object.symbols()[index];
        let Some(section) = symbol.section else { continue };
        let is_stored = object.sections()[section].kind != elf::SHT_NOBITS;
        let (kind, size) = match symbol.kind {
            SymbolKind::Object if is_stored && symbol.name.len() > 3 && symbol.name.ends_with(b".kd") => {
                (Kind::Descriptor(index), Descriptor::SIZE as u64)
            }
            SymbolKind::KernelWithHeader if is_stored => (Kind::Header, KernelCode::SIZE as u64),
            SymbolKind::Object => (Kind::Data, symbol.size),
            _ => continue,
        };
        anchors.push(Piece::new(kind, section, symbol.address..symbol.address.saturating_add(size)));
    }
    for (index, section) in object.sections().iter().enumerate() {
        anchors.extend(super::notes::ranges(section).map(|range| Piece::new(Kind::Note, index, range)));
    }
    anchors.sort_by_key(|anchor| (anchor.start(), anchor.kind == Kind::Data));
    let mut free = (0, 0);
    anchors.retain(|anchor| {
        let section = &object.sections()[anchor.section];
        let is_inside = section.address <= anchor.range.start && anchor.range.end <= end_of(section);
        let is_kept = is_inside && !anchor.range.is_empty() && anchor.start() >= free;
        if is_kept {
            free = (anchor.section, anchor.range.end);
        }
        is_kept
    });
    anchors
}
