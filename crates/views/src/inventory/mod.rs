//! The table of kernels that `wavelens ls` prints.

mod query;

use std::io::{BufWriter, Write};
use std::sync::{Mutex, PoisonError};

pub use query::{Filter, Order};

use wavelens_analysis::{Occupancy, Resource};
use wavelens_base::names::{Demangler, printable};
use wavelens_base::parallel::{self, Destination};
use wavelens_base::{Result, json};
use wavelens_isa::Text;
use wavelens_object::code_object::{FunctionKind, Resources};
use wavelens_object::select::Selection;
use wavelens_object::{CodeObject, Function};

use crate::listing::Format;

/// How to list kernels.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// A table, or one JSON object on a line for each kernel.
    pub format: Format,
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

/// A number that is known of a kernel.
#[derive(Debug)]
pub(crate) struct Column {
    pub heading: &'static str,
    pub key: &'static str,
    pub value: fn(&Function, &Resources) -> Option<u32>,
}

const TARGET_WIDTH: usize = 15;
const LIMIT_WIDTH: usize = 10;

/// The table has those with a heading, whose length is the column's width.
pub(crate) const COLUMNS: &[Column] = &[
    Column { heading: " WAVE", key: "wave", value: |function, _| Some(function.target.wave.lanes()) },
    Column { heading: "    SIZE", key: "size", value: |function, _| function.code.len().try_into().ok() },
    Column { heading: " VGPRS", key: "vgprs", value: |_, uses| uses.vgprs },
    Column { heading: " AGPRS", key: "agprs", value: |_, uses| uses.agprs.or(uses.vgprs.and(Some(0))) },
    Column { heading: " SGPRS", key: "sgprs", value: |_, uses| uses.sgprs },
    Column { heading: "    LDS", key: "lds", value: |_, uses| uses.lds },
    Column { heading: " SCRATCH", key: "scratch", value: |_, uses| uses.scratch },
    Column { heading: " SPILLS", key: "spills", value: |_, uses| uses.spills() },
    Column { heading: " OCC", key: "occupancy", value: |function, uses| Some(Occupancy::of(function, uses)?.waves) },
    Column { heading: "", key: "vgpr_spills", value: |_, uses| uses.vgpr_spills },
    Column { heading: "", key: "sgpr_spills", value: |_, uses| uses.sgpr_spills },
    Column { heading: "", key: "workgroup_size", value: |_, uses| uses.workgroup_size },
];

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
            if number == Some(0) && self.format == Format::Text {
                let numbers: String = COLUMNS.iter().map(|column| column.heading).collect();
                let file = self.file_cell("FILE");
                page.text.push(format!("{:TARGET_WIDTH$}{numbers}  {:LIMIT_WIDTH$} {file}NAME\n", "TARGET", "LIMIT"));
            }
            let (object, mut ranked, mut line) = (&selection.object, Vec::new(), Text::new());
            let shared = self.shared_text(object);
            for function in selection.functions().filter(|function| function.is_entry()) {
                let resources = object.resources(function);
                if !self.filters.iter().all(|filter| filter.admits(function, &resources)) {
                    continue;
                }
                let out = if self.order.is_some() { &mut line } else { &mut page.text };
                match self.format {
                    Format::Text => self.row(function, &resources, &shared, demangler, out),
                    Format::Json => json_line(function, &resources, &shared, demangler, out),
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
        if self.format == Format::Text {
            shared.target.push(object.target().to_string());
            shared.file.push(self.file_cell(&printable(origin.zipped().unwrap_or(&origin.file).as_bytes())));
            // Every pipeline of a capture has the same few names.
            if let Some(step) = origin.steps.last().filter(|_| origin.pipeline().is_some()) {
                shared.pipeline.push(&*printable(format!(" ({})", step.part).as_bytes()));
            }
            return shared;
        }
        json::member(&mut shared.target, "target", &object.target().to_string());
        json::member(&mut shared.file, "file", &*origin.file);
        json::member(&mut shared.file, "object", &origin.to_string());
        if let Some(pipeline) = origin.pipeline() {
            let api_hashes: Vec<_> = pipeline.api_hashes.iter().map(|hash| format!("{hash:#018x}")).collect();
            let facts = serde_json::json!({"index": pipeline.index, "name": pipeline.name, "api_hashes": api_hashes,
                "load_addresses": pipeline.load_addresses});
            json::member(&mut shared.pipeline, "pipeline", &facts);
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

/// What limits a kernel's occupancy, each with how much less of it would gain a wave.
fn limits(function: &Function, uses: &Resources) -> impl Iterator<Item = (Resource, Option<u32>)> + use<> {
    Occupancy::of(function, uses).into_iter().flat_map(|occupancy| {
        let mut savings = occupancy.savings();
        occupancy.limits().map(move |resource| (resource, savings.next().map(|saving| saving.fewer)))
    })
}

fn json_line(function: &Function, uses: &Resources, shared: &Shared, demangler: &mut Demangler, out: &mut Text) {
    out.push("{\"name\":");
    json::value(out, &String::from_utf8_lossy(&function.name));
    out.push(shared.target.as_bytes());
    json::member(out, "demangled", demangler.show(&function.name));
    out.push(if function.kind == FunctionKind::Shader { ",\"kind\":\"shader\"" } else { ",\"kind\":\"kernel\"" });
    json::member(out, "address", &function.address);
    COLUMNS.iter().for_each(|column| json::member(out, column.key, &(column.value)(function, uses)));
    json::member(out, "max_occupancy", &function.target.processor.max_waves());
    json::list(out, "limits", limits(function, uses), |out, (resource, fewer)| {
        out.push("{\"resource\":");
        json::value(out, resource.name());
        json::member(out, "fewer", &fewer);
        out.byte(b'}');
    });
    out.push(shared.file.as_bytes());
    out.push(shared.pipeline.as_bytes());
    out.push("}\n");
}
