//! The fragments of an assembly, each beside what it was in the original.

use std::ops::Range;

use rustc_hash::FxHashSet;
use wavelens_assembler::Object;
use wavelens_assembler::object::{Home, Section, Symbol};
use wavelens_isa::Diagnostic;
use wavelens_object::code_object::{is_padding, unpadded_size};
use wavelens_object::{CodeObject, Function};

use super::Layout;

/// What lies between one pinned label and the next.
pub struct Part {
    /// The index of its fragment among the assembly's sections.
    pub section: usize,
    /// `None` for what comes before the first pinned label.
    pub pin: Option<usize>,
    /// Where it was in the original's section; `None` for what the edit adds.
    pub old: Option<Range<u64>>,
    pub holds_code: bool,
    pub moves: bool,
    /// Where it goes, from the start of the section, and how many of its bytes are kept.
    pub offset: u64,
    pub size: u64,
}

/// An assembled object with the fragments and the symbols of each section.
pub struct Contents<'a> {
    pub object: &'a Object,
    fragments: Vec<Vec<usize>>,
    pub symbols: Vec<Vec<&'a Symbol>>,
}

impl<'a> Contents<'a> {
    pub fn of(object: &'a Object) -> Contents<'a> {
        let count = object.sections.len();
        let (mut fragments, mut symbols) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        for (index, section) in object.sections.iter().enumerate() {
            section.fragment.into_iter().for_each(|fragment| fragments[fragment.section].push(index));
        }
        for symbol in &object.symbols {
            if let Home::Section(section) = symbol.home {
                symbols[section].push(symbol);
            }
        }
        Contents { object, fragments, symbols }
    }

    /// The size of a part without the padding at its end.
    pub fn body(&self, part: &Part) -> u64 {
        let section = &self.object.sections[part.section];
        let sized = self.symbols[part.section].iter().filter(|symbol| symbol.size != 0);
        let end =
            sized.map(|symbol| symbol.value.saturating_add(symbol.size)).max().filter(|&end| end <= section.size());
        let is_blank = |rest: &[u8]| {
            if section.is_code() { rest.chunks(4).all(is_padding) } else { rest.iter().all(|&it| it == 0) }
        };
        let is_last = |&end: &u64| {
            is_blank(section.data.get(end as usize..).unwrap_or_default())
                && section.relocations.iter().all(|relocation| relocation.offset < end)
                && (section.is_code()
                    || self.symbols[part.section].iter().all(|symbol| symbol.value < end || symbol.is_temporary))
        };
        match end.filter(is_last) {
            Some(end) => end,
            None if part.holds_code => unpadded_size(&section.data, self.object.target) as u64,
            None => section.size(),
        }
    }
}

impl Layout<'_> {
    /// The parts of one section of the assembly, which is the original's with this index. They are where they were.
    pub(super) fn parts(
        &self,
        contents: &Contents,
        section: usize,
        index: usize,
    ) -> Result<Vec<Part>, Box<Diagnostic>> {
        let (sections, old) = (&contents.object.sections, &self.original.object().sections()[index]);
        let part = |section: usize, pin, old: Option<Range<u64>>, holds_code, offset| Part {
            section,
            pin,
            old,
            holds_code,
            moves: false,
            offset,
            size: sections[section].size(),
        };
        let mut parts = vec![part(section, None, Some(0..0), old.is_code(), 0)];
        for (&fragment, pin) in
            contents.fragments[section].iter().filter_map(|it| Some((it, sections[*it].fragment?.pin)))
        {
            let home = &self.homes[pin];
            if let Some(other) = home.section.filter(|&other| other != index) {
                let message = format!("{} cannot go to another section", self.name_of(other, home.offset));
                return Err(Box::new(
                    Diagnostic::error("patch", message).with_help("add a copy there under a new name"),
                ));
            }
            let old = home.section.map(|_| home.offset..home.offset);
            parts.push(part(fragment, Some(pin), old, home.holds_code, home.offset));
        }
        parts.sort_by_key(|part| (part.old.is_none(), part.offset));
        // What is gone, or has another name now, leaves its room to the part before it.
        let mut end = old.size;
        for old in parts.iter_mut().rev().filter_map(|part| part.old.as_mut()) {
            old.end = std::mem::replace(&mut end, old.start).max(old.start);
        }
        Ok(parts)
    }
}

impl Part {
    /// The functions that it had in the original's section with this index.
    pub fn functions<'a>(&self, original: &'a CodeObject, section: usize) -> &'a [Function] {
        let (all, start) = (original.functions(), original.sections()[section].address);
        let before =
            |offset: u64| all.partition_point(|it| (it.section, it.address) < (section, start.saturating_add(offset)));
        self.old.as_ref().map_or(&[], |old| &all[before(old.start)..before(old.end)])
    }
}

/// Whether some instruction of a function has another place in a fragment that started at `start`. An instruction that
/// is merely replaced moves nothing. One that has moved leaves a word at one place, and brings it to another.
pub fn is_rearranged(function: &Function, start: u64, fragment: &Section) -> bool {
    let new = fragment.data.get((function.address - start) as usize..).unwrap_or_default();
    if new.starts_with(&function.code) {
        return false;
    }
    let (old, new) = (function.code.as_chunks::<4>().0, new.as_chunks::<4>().0);
    // Zeros stand where a relocation is still to be applied.
    let changed = |index: &usize| new.get(*index).is_none_or(|word| *word != old[*index] && *word != [0; 4]);
    let left: FxHashSet<_> = (0..old.len()).filter(changed).map(|index| old[index]).collect();
    let has_arrived = |(index, word): (usize, &[u8; 4])| match old.get(index) {
        Some(before) => before != word && *word != [0; 4] && left.contains(word),
        None => !is_padding(word) && left.contains(word),
    };
    new.len() < old.len() || new.iter().enumerate().any(has_arrived)
}
