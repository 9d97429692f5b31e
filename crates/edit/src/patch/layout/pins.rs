//! Chooses the labels that are pinned.

use object::elf;
use wavelens_assembler::object::Symbol;
use wavelens_assembler::{Pin, Pins};
use wavelens_object::code_object::{Abi, Section, SymbolKind, unpadded_size};

use super::{Contents, Layout, Part, has_address};
use crate::patch::original::Original;
use crate::source::{Kind, Mark, Names, Piece};

/// Where a pin comes from.
pub struct Home {
    /// The original's section; `None` for what the edit adds.
    pub section: Option<usize>,
    /// Its offset in that, or else where it was first assembled.
    pub offset: u64,
    pub holds_code: bool,
}

impl<'a> Layout<'a> {
    /// Pins the start of each function and of each piece of data to its old address.
    pub(super) fn new(original: &'a Original) -> Layout<'a> {
        let (outline, object) = (&original.outline, original.object());
        let pins = Pins { original: object.clone(), labels: Default::default(), places: Vec::new() };
        let mut layout = Layout { original, pins, homes: Vec::new() };
        let is_pinned = |piece: &&Piece| object.abi() != Abi::Raw && has_address(&object.sections()[piece.section]);
        let mut follows_header = false;
        for piece in outline.pieces.iter().filter(|piece| piece.section != 0).filter(is_pinned) {
            let holds_code = matches!(piece.kind, Kind::Code(_) | Kind::Header);
            let is_continued = holds_code && follows_header || original.links().continuations.contains(&piece.start());
            follows_header = piece.kind == Kind::Header || follows_header && !holds_code;
            let mut symbols = object.symbols_in(piece.section, piece.range.start..=piece.range.start);
            // Where no symbol gives the data's size, each label may be the start of a table or a string.
            let is_loose = piece.kind == Kind::Data && !symbols.any(|it| it.kind == SymbolKind::Object && it.size != 0);
            for (spot, mark) in outline.marks[piece.marks.clone()].iter().filter(|_| !is_continued) {
                let label = match mark {
                    _ if !is_loose && *spot != piece.start() => continue,
                    Mark::Symbol(symbol) => outline.names.spelling(*symbol).into_owned(),
                    Mark::Label => outline.names.label(".L", *spot),
                    _ => continue,
                };
                let offset = spot.1.wrapping_sub(object.sections()[spot.0].address);
                layout.pin(label, Home { section: Some(spot.0), offset, holds_code });
            }
        }
        layout
    }

    fn pin(&mut self, label: Vec<u8>, home: Home) {
        if self
            .homes
            .last()
            .is_none_or(|last| home.section.is_none() || (last.section, last.offset) != (home.section, home.offset))
        {
            let spot = home
                .section
                .map(|index| (index, self.original.object().sections()[index].address.wrapping_add(home.offset)));
            let is_new = spot.is_none_or(|spot| !self.original.is_described(spot));
            let has_lines = home.holds_code && self.original.has_dwarf() && is_new;
            self.pins.places.push(Pin { offset: home.offset, has_lines });
            self.homes.push(home);
        }
        self.pins.labels.insert(label, self.homes.len() - 1);
    }

    /// Parts what the edit has added after some code or data from it. Gives whether there is any.
    pub(super) fn pin_additions(&mut self, contents: &Contents, part: &Part, old: &Section) -> bool {
        let (new, symbols) = (&contents.object.sections[part.section], &contents.symbols[part.section]);
        let Some(range) = &part.old else { return false };
        let before = old.data_at(old.address.wrapping_add(range.start), range.end - range.start);
        let own_size = symbols.iter().filter(|it| it.value == 0 && part.pin.is_some()).map(|it| it.size).max();
        let starts_addition = |symbol: &&&Symbol| {
            let (offset, is_typed) = (symbol.value, matches!(symbol.kind, elf::STT_FUNC | elf::STT_OBJECT));
            let is_new = !self.pins.labels.contains_key(&*symbol.name) && !Names::is_label(&symbol.name);
            let Some(earlier) = new.data.get(..offset as usize).filter(|_| is_new && offset < new.size()) else {
                return is_new && new.data.is_empty() && offset >= own_size.unwrap_or(0);
            };
            match own_size.unwrap_or(0) {
                // All that was there must come before it.
                size if !old.is_code() => offset >= size && before.iter().skip(offset as usize).all(|&byte| byte == 0),
                _ if symbol.is_temporary => false,
                0 if earlier.is_empty() => part.pin.is_none(),
                0 => is_typed && unpadded_size(&[earlier, &[0; 4]].concat(), contents.object.target) <= earlier.len(),
                size => offset >= size,
            }
        };
        let is_named = |symbol: &&&Symbol| !symbol.is_temporary || symbol.name.starts_with(b".L");
        let Some(first) = symbols.iter().filter(is_named).filter(starts_addition).min_by_key(|it| it.value) else {
            return false;
        };
        let offset = part.offset.wrapping_add(first.value);
        self.pin(first.name.to_vec(), Home { section: None, offset, holds_code: old.is_code() });
        true
    }
}
