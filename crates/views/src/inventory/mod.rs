//! The table of kernels that `wavelens ls` prints.

mod columns;
mod json;
mod query;

use std::io::{BufWriter, Write};
use std::sync::{Mutex, PoisonError};

pub(crate) use columns::COLUMNS;
use columns::limits;
use json::ObjectFacts;
pub use query::{Filter, Order};

use wavelens_base::Result;
use wavelens_base::names::{Demangler, printable};
use wavelens_base::parallel::{self, Destination};
use wavelens_isa::Text;
use wavelens_object::code_object::Resources;
use wavelens_object::select::Selection;
use wavelens_object::{CodeObject, Function};

use crate::listing::ListingFormat;

/// How to list kernels.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// A table, or one JSON object on a line for each kernel.
    pub format: ListingFormat,
    /// Whether the table has names as the symbol table does.
    pub mangled: bool,
    /// The width of the table's column of file names, if it has one.
    pub file_column: Option<usize>,
    /// What a kernel must all meet to be listed.
    pub filters: Vec<Filter>,
    /// What to sort by. Without it, and among equals, the order is that of the files.
    pub order: Option<Order>,
    /// Whether the best come first.
    pub reverse: bool,
}

const TARGET_WIDTH: usize = 15;
const LIMIT_WIDTH: usize = 10;

impl Inventory {
    /// Lists the kernels and shaders of the selections. It fails only if writing does.
    pub fn write(
        &self,
        selections: impl Iterator<Item = Result<Selection>> + Send,
        destination: Destination,
    ) -> Result<()> {
        let Destination { out, on_error, threads } = destination;
        let held = Mutex::new(Vec::new());
        let mut count = 0..;
        let jobs = selections.map(|selection| Ok((selection?, count.next())));
        parallel::ordered(jobs, Destination { out, on_error, threads }, |demangler, (selection, number), page| {
            if number == Some(0) && self.format == ListingFormat::Text {
                let numbers: String = COLUMNS.iter().map(|column| column.heading).collect();
                let file = self.file_cell("FILE");
                page.text.push(format!("{:TARGET_WIDTH$}{numbers}  {:LIMIT_WIDTH$} {file}NAME\n", "TARGET", "LIMIT"));
            }
            let (object, mut ranked, mut line) = (&selection.object, Vec::new(), Text::new());
            let (shared, facts) = (self.shared_text(object), ObjectFacts::of(object));
            for function in selection.functions().filter(|function| function.is_entry()) {
                let resources = object.resources(function);
                if !self.filters.iter().all(|filter| filter.admits(function, &resources)) {
                    continue;
                }
                let out = if self.order.is_some() { &mut line } else { &mut page.text };
                match self.format {
                    ListingFormat::Text => self.row(function, &resources, &shared, demangler, out),
                    ListingFormat::Json => facts.append(function, &resources, demangler, out),
                }
                if let Some(order) = self.order {
                    ranked.push(((order.rank(function, &resources, self.reverse), number), line.as_bytes().to_vec()));
                    line.clear();
                }
            }
            held.lock().unwrap_or_else(PoisonError::into_inner).append(&mut ranked);
            object.check_metadata()
        })?;
        let mut held = held.into_inner().unwrap_or_else(PoisonError::into_inner);
        held.sort_by_key(|&(place, _)| place);
        let mut out = BufWriter::with_capacity(1 << 16, out);
        held.iter().try_for_each(|(_, line)| out.write_all(line))?;
        Ok(out.flush()?)
    }

    fn file_cell(&self, name: &str) -> String {
        self.file_column.map_or(String::new(), |width| format!("{name:width$}  "))
    }

    fn shared_text(&self, object: &CodeObject) -> Shared {
        let (origin, mut shared) = (object.origin(), Shared::default());
        shared.target.push(object.target().to_string());
        shared.file.push(self.file_cell(&printable(origin.zipped().unwrap_or(&origin.file).as_bytes())));
        // Every pipeline of a capture has the same few names.
        if let Some(step) = origin.steps.last().filter(|_| origin.pipeline().is_some()) {
            shared.pipeline.push(&*printable(format!(" ({})", step.part).as_bytes()));
        }
        shared
    }

    fn row(&self, function: &Function, uses: &Resources, shared: &Shared, demangler: &mut Demangler, out: &mut Text) {
        // A cell that is too wide takes room from those after it, until the columns are back in line.
        let mut end = out.len() + TARGET_WIDTH;
        out.push(shared.target.as_bytes());
        for column in COLUMNS.iter().filter(|column| !column.heading.is_empty()) {
            let value = (column.value)(function, uses);
            end += column.heading.len();
            out.byte(b' ');
            out.pad_to(end.saturating_sub(1 + value.and_then(u32::checked_ilog10).unwrap_or(0) as usize));
            match value {
                Some(value) => out.decimal(value.into()),
                None => out.byte(b'-'),
            }
        }
        out.push("  ");
        for (place, (resource, fewer)) in limits(function, uses).enumerate() {
            out.padded(b",", place.min(1));
            out.push(resource.name());
            fewer.into_iter().for_each(|fewer| out.decimal(-i64::from(fewer)));
        }
        out.pad_to(end + 2 + LIMIT_WIDTH);
        out.byte(b' ');
        out.push(shared.file.as_bytes());
        if self.mangled {
            out.push(&*printable(&function.name))
        } else {
            out.push(demangler.show(&function.name))
        }
        out.push(shared.pipeline.as_bytes());
        out.byte(b'\n');
    }
}

/// The parts of a line that all kernels of a code object have in common.
#[derive(Default)]
struct Shared {
    target: Text,
    file: Text,
    pipeline: Text,
}
