//! A row of the report.

use wavelens_object::{CodeObject, Function};
use wavelens_trace::{Figures, Site};

/// One function of a report.
pub(super) struct Entry<'a> {
    pub object: &'a CodeObject,
    pub function: &'a Function,
    pub figures: &'a [(Site, Figures)],
    pub is_listed: bool,
}

impl Entry<'_> {
    pub fn latency(&self) -> u64 {
        self.figures.iter().map(|(_, figures)| figures.latency).fold(0, u64::saturating_add)
    }
}
