//! The tables that `wavelens ls` prints: of kernels, of loops and of calls.

mod calls;
mod columns;
mod json;
mod loops;
mod query;

use std::io::{BufWriter, Write};
use std::sync::{Mutex, PoisonError};

pub(crate) use columns::COLUMNS;
use columns::limits;
use json::ObjectFacts;
pub use loops::loops_of;
pub use query::{Filter, Order};

use wavelens_analysis::{Call, Occupancy};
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
    /// What it has a line for.
    pub rows: Rows,
    /// Whether the table has names as the symbol table does.
    pub mangled: bool,
    /// Whether the table has long C++ names in full.
    pub full_names: bool,
    /// The width of the table's column of file names, if it has one.
    pub file_column: Option<usize>,
    /// What a kernel must all meet to be listed.
    pub filters: Vec<Filter>,
    /// What to sort by. Without it, and among equals, the order is that of the files.
    pub order: Option<Order>,
    /// Whether the best come first.
    pub reverse: bool,
}

/// What an [`Inventory`] has a line for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rows {
    /// Each kernel and shader; in a file that has none, each function.
    #[default]
    Kernels,
    /// Those, and each function that is called.
    Functions,
    /// Each loop of those.
    Loops,
    /// Each function that one of those calls, directly or not, and each that calls one of them.
    Calls,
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
            if number == Some(0) && self.format == ListingFormat::Text && self.rows == Rows::Loops {
                page.text.push(format!("{}\n", loops::HEADING));
            } else if number == Some(0) && self.format == ListingFormat::Text && self.rows != Rows::Calls {
                let numbers: String = COLUMNS.iter().map(|column| column.heading).collect();
                let file = self.file_cell("FILE");
                page.text.push(format!("{:TARGET_WIDTH$}{numbers}  {:LIMIT_WIDTH$} {file}NAME\n", "TARGET", "LIMIT"));
            }
            let (object, mut ranked, mut line) = (&selection.object, Vec::new(), Text::new());
            let shared = self.shared(object);
            // A compiler's output may be shown without the directives that tell its kernels.
            let is_bare = object.origin().steps.is_empty() && !object.functions().iter().any(Function::is_entry);
            let is_listed = |&index: &usize| {
                let function = &object.functions()[index];
                (self.rows != Rows::Kernels || function.is_entry() || is_bare)
                    && self.filters.iter().all(|filter| filter.admits(function, &object.resources(function)))
            };
            let (mut listed, mut calls) = (Vec::from_iter(selection.indices().filter(is_listed)), Vec::new());
            if self.rows == Rows::Calls && !listed.is_empty() {
                calls = calls::around(object, listed);
                listed = Vec::from_iter(calls.chunk_by(|a, b| a.caller == b.caller).map(|own| own[0].caller));
            }
            let (mut calls, mut outcome) = (calls.chunk_by(|a, b| a.caller == b.caller), object.check_metadata());
            for function in listed.into_iter().map(|index| &object.functions()[index]) {
                let resources = object.resources(function);
                let out = if self.order.is_some() { &mut line } else { &mut page.text };
                match (self.rows, &shared.json) {
                    (Rows::Loops, _) => outcome = outcome.and(self.loops(function, &shared, demangler, out)),
                    (Rows::Calls, _) => self.calls(function, calls.next().unwrap_or_default(), &shared, demangler, out),
                    (_, Some(facts)) => facts.append(function, &resources, demangler, out),
                    (_, None) => self.row(function, &resources, &shared, demangler, out),
                }
                if let Some(order) = self.order {
                    ranked.push(((order.rank(function, &resources, self.reverse), number), line.as_bytes().to_vec()));
                    line.clear();
                }
            }
            held.lock().unwrap_or_else(PoisonError::into_inner).append(&mut ranked);
            outcome.map_err(|error| object.origin().blame(error))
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

    fn shared<'a>(&self, object: &'a CodeObject) -> Shared<'a> {
        let (origin, json) = (object.origin(), (self.format == ListingFormat::Json).then(|| ObjectFacts::of(object)));
        let mut shared = Shared { object, json, target: Text::new(), file: Text::new(), pipeline: Text::new() };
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
        let occupancy = Occupancy::of(function, uses);
        let is_ceiling = occupancy.is_some_and(|occupancy| occupancy.is_ceiling);
        out.push(shared.target.as_bytes());
        for column in COLUMNS.iter().filter(|column| !column.heading.is_empty()) {
            let value = (column.value)(function, uses);
            end += column.heading.len();
            out.byte(b' ');
            let sign = if is_ceiling && column.key == "occupancy" { "≤" } else { "" };
            let width = sign.chars().count() + 1 + value.and_then(u32::checked_ilog10).unwrap_or(0) as usize;
            out.pad_to(end.saturating_sub(width));
            out.push(sign);
            end += sign.len() - sign.chars().count();
            match value {
                Some(value) => out.decimal(value.into()),
                None => out.byte(b'-'),
            }
        }
        out.push("  ");
        for (place, (resource, fewer)) in limits(occupancy).enumerate() {
            out.padded(b",", place.min(1));
            out.push(resource.name());
            fewer.into_iter().for_each(|fewer| out.decimal(-i64::from(fewer)));
        }
        out.pad_to(end + 2 + LIMIT_WIDTH);
        out.byte(b' ');
        out.push(shared.file.as_bytes());
        self.append_name(&function.name, demangler, out);
        out.push(shared.pipeline.as_bytes());
        out.byte(b'\n');
    }

    fn append_name(&self, name: &[u8], demangler: &mut Demangler, out: &mut Text) {
        match (self.mangled, self.full_names) {
            _ if name.is_empty() => out.push("(code with no name)"),
            (true, _) => out.push(&*printable(name)),
            (_, true) => out.push(demangler.show(name)),
            _ => out.push(demangler.show_short(name)),
        }
    }

    /// The line that a function's loops or calls stand under.
    fn caption(&self, function: &Function, shared: &Shared, demangler: &mut Demangler, out: &mut Text) {
        out.push(shared.target.as_bytes());
        out.push(": ");
        out.push(shared.file.as_bytes());
        self.append_name(&function.name, demangler, out);
        out.push(shared.pipeline.as_bytes());
        out.byte(b'\n');
    }

    fn loops(&self, function: &Function, shared: &Shared, demangler: &mut Demangler, out: &mut Text) -> Result<()> {
        let all = loops_of(shared.object, function)?;
        if let Some(facts) = &shared.json {
            all.iter().for_each(|each| facts.append_part(function, loops::LoopRecord::from(each), demangler, out));
        } else if !all.is_empty() {
            self.caption(function, shared, demangler, out);
            all.iter().for_each(|each| loops::append_row(each, out));
        }
        Ok(())
    }

    fn calls(&self, caller: &Function, own: &[Call], shared: &Shared, demangler: &mut Demangler, out: &mut Text) {
        if let Some(facts) = &shared.json {
            for Call { callee, .. } in own {
                let record = calls::CallRecord::new(shared.object, callee, demangler);
                facts.append_part(caller, record, demangler, out);
            }
            return;
        }
        self.caption(caller, shared, demangler, out);
        for (words, name) in own.iter().map(|call| calls::describe(shared.object, &call.callee)) {
            out.push("    ");
            out.push(words);
            if let Some(name) = name {
                out.byte(b' ');
                self.append_name(name, demangler, out);
            }
            out.byte(b'\n');
        }
    }
}

/// The parts of a line that all functions of a code object have in common.
struct Shared<'a> {
    object: &'a CodeObject,
    /// `None` in a table.
    json: Option<ObjectFacts<'a>>,
    target: Text,
    file: Text,
    pipeline: Text,
}
