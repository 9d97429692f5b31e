//! Kernels on one self-contained page, and their flow graphs as DOT.
//!
//! All analysis is done here; the page only draws.

mod budget;
mod code;
mod dot;
mod entry;
mod html;
mod registers;
mod table;

use std::num::NonZero;

use entry::Entry;
pub use html::Page;
use wavelens_base::Result;
use wavelens_base::parallel::{self, Destination};
use wavelens_object::select::Selection;
use wavelens_trace::Profile;

use crate::run::Counted;

/// The listings of this much code make a page of about 60 MB, which a browser still opens at once.
const LISTED_BYTES: u64 = 16 << 20;

/// What to show.
#[derive(Clone)]
pub struct Report<'a> {
    /// The functions.
    pub selections: &'a [Selection],
    /// Where their hits and latency come from.
    pub profiles: Vec<&'a Profile>,
    /// What a run of them counted, in place of a profile.
    pub counted: Option<&'a Counted>,
    /// The page has listings for this many bytes of code, the traced and the worst functions first. The rest are only
    /// in its table.
    pub most_code: u64,
    /// Whether the page quotes the source files that DWARF names, where they are on this machine.
    pub quotes_source: bool,
}

impl<'a> Report<'a> {
    /// With no profile, and listings for as much code as a browser opens at once.
    pub fn new(selections: &'a [Selection]) -> Report<'a> {
        Report { selections, profiles: Vec::new(), counted: None, most_code: LISTED_BYTES, quotes_source: true }
    }

    /// Checks every function on this many threads, or on all cores, and chooses those that get a listing.
    pub fn page(&self, threads: Option<NonZero<usize>>) -> Page<'a> {
        let mut entries = Entry::all_of(self, threads);
        budget::spend(&mut entries, self.most_code);
        Page { entries, quotes_source: self.quotes_source }
    }

    /// Writes the page. It fails only if writing does.
    pub fn write_page(&self, destination: Destination) -> Result<()> {
        self.page(destination.threads).write(destination)
    }

    /// Writes the flow graph of each function in Graphviz's language. It fails only if writing does.
    pub fn write_dot(&self, destination: Destination) -> Result<()> {
        let all = self.selections.iter().flat_map(|it| it.functions().map(|function| Ok((&it.object, function))));
        parallel::ordered(Vec::from_iter(all).into_iter(), destination, |demangler, (object, function), page| {
            function.check_size("drawn").map_err(|refusal| refusal.in_file(object.origin()))?;
            dot::write(object, function, demangler, &mut page.text);
            Ok(())
        })
    }
}
