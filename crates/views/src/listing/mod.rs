//! Listings of code, for a person or as JSON Lines.
//!
//! 1. [`parallel::ordered_parts`] opens a few code objects ahead, cuts each into jobs of about 64 KiB of code, and writes
//!    the jobs' text in order. A long function is cut after step 3, unless it is annotated.
//! 2. A [`Skimmer`](wavelens_isa::Skimmer) finds where each instruction ends without decoding it. It reads the decoder's own
//!    tables, and the `sweep` example of `isa` holds the two to the same result.
//! 3. Only what may jump is decoded, so that `marks` can place the labels.
//! 4. Between those, `plain` looks each instruction up in a `Memo`, and copies its text. Only a miss is printed.

mod annotations;
mod arguments;
mod coming;
mod comment;
mod insights;
mod json;
mod loops;
pub(crate) mod marks;
mod notes;
mod plain;
mod site;
mod source_lines;
mod subject;
mod text;

pub use annotations::{Annotations, Annotator};
pub(crate) use comment::Comment;
pub use comment::append_words;
pub use insights::Insights;
pub(crate) use loops::CostRecord;
pub use loops::OneLoop;
pub use notes::append_notes;
pub(crate) use notes::{LEFTOVER, leftover};
pub(crate) use plain::{Margins, PlainLines, is_plain};
pub use site::Site;
pub use source_lines::SourceLines;
pub(crate) use subject::Caches;
use subject::Subject;

use wavelens_base::Result;
use wavelens_base::parallel::{self, Destination, Page};
use wavelens_isa::Text;
use wavelens_object::code_object::Abi;
use wavelens_object::select::JOB_BYTES;
use wavelens_object::select::Selection;

use crate::place::Place;

/// The form of a [`Listing`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ListingFormat {
    /// Assembly text with labels, and comments for the rest.
    #[default]
    Text,
    /// One JSON object on a line for each instruction.
    Json,
}

/// How to list code.
#[derive(Default)]
pub struct Listing<'a> {
    /// The form.
    pub format: ListingFormat,
    /// What is added to the instructions, in this order.
    pub annotators: Vec<Box<dyn Annotator + 'a>>,
}

impl Listing<'_> {
    /// Lists the selections in order, on all the destination's threads. It fails only if writing does.
    pub fn write(
        &self,
        selections: impl Iterator<Item = Result<Selection>> + Send,
        destination: Destination,
    ) -> Result<()> {
        let split = |selection: Selection| selection.split(JOB_BYTES).into_iter().enumerate().collect();
        parallel::ordered_parts(selections, split, destination, |caches, (part, selection), page| {
            self.list(&selection, part == 0, caches, page)
        })
    }

    /// The listing as a string. Any error fails it.
    pub fn render(&self, selection: Selection) -> Result<String> {
        parallel::to_string(|destination| self.write(std::iter::once(Ok(selection)), destination))
    }

    fn list(&self, selection: &Selection, is_first: bool, caches: &mut Caches, page: &mut Page) -> Result<()> {
        let object = &selection.object;
        if is_first && self.format == ListingFormat::Text {
            text::object_heading(object, &mut page.text);
        }
        let mut place = Text::new();
        if self.format == ListingFormat::Json && object.abi() != Abi::Raw {
            Place::of(object).append_members(&mut place);
        }
        for function in selection.functions() {
            let annotations =
                self.annotators.iter().filter_map(|annotator| annotator.function(object, function)).collect();
            let mut subject = Subject { object, function, annotations, place: &place };
            match self.format {
                ListingFormat::Text => text::function(&mut subject, caches, page)?,
                ListingFormat::Json => json::function(&mut subject, caches, page)?,
            }
        }
        if !is_first {
            return Ok(());
        }
        self.annotators.iter().try_for_each(|annotator| annotator.check(object))?;
        if self.format == ListingFormat::Text { object.check_metadata() } else { Ok(()) }
    }
}
