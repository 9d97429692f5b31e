//! Source of version 1, which left some distances as numbers and tied some addresses to the wrong place.
//!
//! It builds what it always did. But an edit to it is refused where it moves code that such a distance concerns.

use memchr::memmem;
use rustc_hash::FxHashSet;
use wavelens_isa::{Diagnostic, Text};
use wavelens_object::{CodeObject, Stream};

use super::matching::UserText;
use super::moves::Moves;
use super::original::Original;
use crate::links::{Spot, StretchKind};
use crate::source::{Mark, Piece};

/// What is known of the texts of version 1 in a draft.
#[derive(Default)]
pub struct Version1 {
    /// Their lines, without comments and the blanks around them.
    lines: FxHashSet<Vec<u8>>,
    /// Whether they hold the data too.
    is_whole: bool,
    /// The places that the draft gives a label by their old address.
    unlabelled: Vec<Spot>,
}

impl Version1 {
    pub fn of(texts: &[UserText]) -> Version1 {
        let old = texts.iter().filter(|text| text.unit.format <= 1);
        let lines = old.clone().flat_map(|text| text.text[text.unit.range.clone()].split(|&byte| byte == b'\n'));
        let code = |line: &[u8]| line.split(|&byte| byte == b';').next().unwrap_or_default().trim_ascii().to_vec();
        let is_whole = old.clone().any(|text| text.unit.parts.is_empty());
        Version1 { lines: lines.map(code).collect(), is_whole, unlabelled: Vec::new() }
    }

    /// Defines the labels that only one side has: the user's text, or the rest of the draft, which is of today's
    /// version. `replaced` are the pieces that the user's text stands for.
    pub fn define_labels(&mut self, original: &Original, replaced: &[&Piece], draft: &mut Text) {
        if self.lines.is_empty() {
            return;
        }
        let (names, text) = (&original.outline.names, draft.as_bytes());
        let (mut defined, mut used) = (FxHashSet::default(), Vec::new());
        for at in memmem::find_iter(text, b".L") {
            let length =
                text[at + 2..].iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
            let (label, rest) = text[at..].split_at(2 + length);
            if matches!(rest.trim_ascii_start(), [b':' | b'=', ..]) {
                _ = defined.insert(label)
            } else {
                used.push(label)
            }
        }
        let is_replaced = |spot: Spot| replaced.iter().any(|it| it.section == spot.0 && it.range.contains(&spot.1));
        let marks = &original.outline.marks;
        let is_known = |spot: Spot| {
            marks[marks.partition_point(|it| it.0 < spot)..]
                .iter()
                .take_while(|it| it.0 == spot)
                .any(|it| it.1 == Mark::Label)
        };
        let mut definitions = Text::new();
        for label in used {
            let place = names
                .place_of(label)
                .filter(|&spot| label.starts_with(b".Lpc") || is_known(spot) || !is_replaced(spot));
            let Some((section, address)) = place.filter(|_| defined.insert(label)) else { continue };
            self.unlabelled.push((section, address));
            definitions.push(label);
            definitions.push(format!(" = .Lsection{section} + "));
            definitions.decimal(address.wrapping_sub(original.object().sections()[section].address) as i64);
            definitions.byte(b'\n');
        }
        draft.push(definitions.as_bytes());
    }

    /// The error for the first distance that has not followed the edit.
    pub fn refusal(&self, original: &Original, moves: &Moves, new: &CodeObject) -> Option<Diagnostic> {
        moves.all().next().filter(|_| !self.lines.is_empty())?;
        let (links, has_moved) = (original.links(), |spot: Spot| moves.at(spot).is_some());
        let is_number = |instruction: &wavelens_isa::Instruction| {
            let mut text = Text::new();
            instruction.print_source(&mut text, None);
            self.lines.contains(text.as_bytes())
        };
        let made = std::cell::LazyCell::new(|| {
            let references = new.functions().iter().flat_map(|function| Stream::of(function).references);
            let pointers = new.relocations(0).filter_map(|relocation| relocation.addend);
            FxHashSet::from_iter(references.map(|it| it.target).chain(pointers.map(|addend| addend as u64)))
        });
        let stale = links.addresses.iter().find(|address| {
            let (reference, site) = (&address.reference, (address.section, address.reference.low.address));
            let ends = [Some(site), address.target].map(|end| end.and_then(|end| moves.at(end)).map(|it| it.distance));
            let may_turn = ends[0].unwrap_or(0) != ends[1].unwrap_or(0);
            address.is_biased && !made.contains(&reference.target)
                || ends != [None, None] && is_number(&reference.low.instruction)
                || may_turn && reference.high.is_some_and(|high| is_number(&high.instruction))
        });
        let stale = stale.map(|address| (address.section, address.reference.low.address));
        let entry = || {
            links
                .entries
                .iter()
                .find(|it| (self.is_whole || has_moved(it.spot)) && (has_moved(it.target) || has_moved(it.base.spot())))
        };
        let pointer = || {
            let is_lost = |spot: &&Spot| {
                let old = original.object().relocations_in(0, spot.1..spot.1.saturating_add(1));
                old.iter().filter_map(|relocation| relocation.addend).any(|addend| !made.contains(&(addend as u64)))
            };
            links.biased_pointers.iter().find(is_lost).copied()
        };
        let data =
            links.stretches.iter().filter(|it| it.kind == StretchKind::Data).map(|it| (it.section, it.range.start));
        let in_code = || data.chain(self.unlabelled.iter().copied()).find(|&spot| has_moved(spot));
        let (_, address) = stale.or_else(|| entry().map(|it| it.spot)).or_else(pointer).or_else(in_code)?;
        let message =
            format!("the edit moves code, and source of version 1 does not follow the distance at {address:#x}");
        Some(
            Diagnostic::error("pc-relative", message)
                .with_help("make the source again with this release, and repeat the edit in that"),
        )
    }
}
