//! Labels that are to lie at given offsets, whatever comes before them. `patch` lays a code object out with these.
//!
//! A pinned label starts a *fragment*: a section of its own that stands for a part of another. Distances between the
//! fragments of one section are numbers, as they are within it, and their caller joins them.

use rustc_hash::FxHashMap;
use wavelens_object::CodeObject;

use super::object::{Fragment, Section};
use super::pass::Pass;
use super::symbols::{Point, Symbols};

/// Where some labels are to lie.
#[derive(Clone, Debug)]
pub struct Pins {
    /// The code object that `.wavelens_copy` takes bytes from.
    pub original: CodeObject,
    /// The index in `places` of each pinned label. Of several labels with one place, the first starts the fragment.
    pub labels: FxHashMap<Vec<u8>, usize>,
    /// Their places.
    pub places: Vec<Pin>,
}

/// The place of a fragment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pin {
    /// Bytes from the start of its section.
    pub offset: u64,
    /// Whether its `.loc` lines go into the DWARF that is made. No other code is described there.
    pub has_lines: bool,
}

impl Pass<'_> {
    /// Starts a fragment, if the label that comes next is pinned.
    #[inline]
    pub fn reach_pin(&mut self, label: &[u8]) {
        let Some(pins) = &self.options.pins else { return };
        let Some(&pin) = pins.labels.get(label).filter(|&&pin| self.reached_pins.insert(pin)) else { return };
        let current = self.sections.point().section;
        let Section { ref name, kind, flags, entry_size, fragment, .. } = self.sections.all[current];
        let section = fragment.map_or(current, |fragment| fragment.section);
        let fragment = Fragment { section, pin, offset: pins.places[pin].offset };
        let (name, fragment) = (name.clone(), Some(fragment));
        self.symbols.fragments.resize(self.sections.all.len(), None);
        self.symbols.fragments.push(fragment);
        self.sections.continue_in(Section {
            name,
            kind,
            flags,
            entry_size,
            alignment: 1,
            fragment,
            ..Section::default()
        });
    }

    /// Whether the DWARF that is made describes a section.
    pub fn has_lines(&self, section: usize) -> bool {
        let Some(pins) = &self.options.pins else { return true };
        self.sections.all[section].fragment.is_some_and(|fragment| pins.places[fragment.pin].has_lines)
    }
}

impl Symbols {
    /// How far one point lies past another, if that is known before linking.
    #[inline]
    pub fn distance(&self, from: Point, to: Point) -> Option<i64> {
        let within_section = |point: Point| match self.fragments.get(point.section) {
            Some(Some(fragment)) => {
                Point { section: fragment.section, offset: fragment.offset.wrapping_add(point.offset) }
            }
            _ => point,
        };
        let (from, to) = (within_section(from), within_section(to));
        (from.section == to.section).then(|| to.offset.wrapping_sub(from.offset) as i64)
    }
}
