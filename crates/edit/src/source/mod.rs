//! Code objects as source text that assembles back to the same bits, and that stays right when it is edited.
//!
//! An *outline* cuts each section into *pieces* (functions, descriptors, data, padding), and sets a *mark* wherever a
//! symbol, a label or a relocation goes. Each piece can then be written alone: on any thread, or not at all where a
//! user's text takes its place.

mod code;
mod data;
mod descriptors;
mod filling;
mod heading;
mod lines;
mod names;
pub(crate) mod notes;
mod outline;
mod references;
mod stamp;
mod symbols;
mod writer;

use std::sync::Arc;

pub(crate) use code::Insertions;
pub(crate) use names::{Names, is_listed};
pub(crate) use outline::{Kind, LAST_ALIGNMENT, Mark, Outline, Piece, is_debug, is_spelled_out};
pub(crate) use stamp::{Fingerprint, Unit, place_in_file, units};
pub(crate) use writer::{Caches, Writer};

use wavelens_base::Result;
use wavelens_base::parallel::{self, Destination};
use wavelens_object::select::{JOB_BYTES, Selection};

use crate::links::Spot;

/// Which assembler source is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// Ours: every bit comes back.
    #[default]
    Exact,
    /// `llvm-mc`: what its syntax cannot say is left out, or becomes a comment.
    Llvm,
}

/// How to write source.
#[derive(Clone, Copy, Debug, Default)]
pub struct Source {
    /// Which assembler it is for.
    pub dialect: Dialect,
}

impl Source {
    /// Writes the selections in order, on all the destination's threads. Chosen functions come with their descriptors
    /// and metadata, in a form that [`patch`](crate::patch) puts back. It fails only if writing does.
    pub fn write(
        self,
        selections: impl Iterator<Item = Result<Selection>> + Send,
        destination: Destination,
    ) -> Result<()> {
        let split = |selection| {
            let outline = Arc::new(Outline::new(selection, self));
            outline.split(JOB_BYTES).into_iter().map(|pieces| (outline.clone(), pieces)).collect()
        };
        parallel::ordered_parts(selections, split, destination, |caches: &mut Caches, (outline, pieces), page| {
            Writer::new(&outline, caches).pieces(pieces, page)
        })
    }

    /// The source as a string. Any error fails it.
    pub fn render(self, selection: Selection) -> Result<String> {
        parallel::to_string(|destination| self.write(std::iter::once(Ok(selection)), destination))
    }
}
