//! Numbered parts of a section, which end up in the order of their numbers.
//!
//! Each is written at its final offset, after as many zeros as the last pass found before it. So labels, alignment and
//! fixups need not know of subsections.

use std::collections::BTreeMap;
use std::mem::take;

use rustc_hash::FxHashMap;

use super::sections::Part;
use crate::object::Section;

/// The offset at which each subsection starts.
pub type Starts = BTreeMap<Part, u64>;

#[derive(Default)]
pub struct Subsections {
    /// The number of the one whose bytes a section holds now, if it ever held another than 0.
    open: FxHashMap<usize, u32>,
    parts: BTreeMap<Part, Subsection>,
}

/// Its bytes are here while it is not open.
#[derive(Default)]
struct Subsection {
    start: u64,
    data: Vec<u8>,
    unstored: u64,
}

impl Subsections {
    pub fn open_in(&self, section: usize) -> u32 {
        self.open.get(&section).copied().unwrap_or(0)
    }

    /// Makes `section` hold the bytes of `part`, and gives whether that is new, and so still lacks its zeros.
    pub fn open(&mut self, part: Part, start: u64, section: &mut Section) -> bool {
        let left = (part.0, self.open_in(part.0));
        if left == part {
            return false;
        }
        self.close(left, section);
        self.open.insert(part.0, part.1);
        let is_new = !self.parts.contains_key(&part);
        let entered = self.parts.entry(part).or_insert(Subsection { start, ..Subsection::default() });
        (section.data, section.unstored) = (take(&mut entered.data), entered.unstored);
        is_new
    }

    fn close(&mut self, part: Part, section: &mut Section) {
        let closed = self.parts.entry(part).or_default();
        (closed.data, closed.unstored) = (take(&mut section.data), take(&mut section.unstored));
    }

    /// Lays the subsections over each other. They abut once the starts that this gives are those that they had.
    pub fn join(mut self, sections: &mut [Section]) -> Starts {
        take(&mut self.open).into_iter().for_each(|part| self.close(part, &mut sections[part.0]));
        let (mut starts, mut end) = (Starts::new(), 0u64);
        for (part, Subsection { start, data, unstored }) in self.parts {
            let (section, size) = (&mut sections[part.0], (data.len() as u64 + unstored).saturating_sub(start));
            end = if part.1 == 0 { 0 } else { end };
            starts.insert(part, end);
            end = end.saturating_add(size);
            section.unstored = section.unstored.max(unstored);
            section.data.resize(section.data.len().max(data.len()), 0);
            let own = data.len().min(start as usize)..data.len();
            section.data[own.clone()].copy_from_slice(&data[own]);
        }
        starts
    }
}
