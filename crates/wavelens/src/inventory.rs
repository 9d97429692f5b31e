//! The table of kernels that `wavelens ls` prints.

use crate::code_object::{FunctionKind, Resources};
use crate::isa::Text;
use crate::listing::Format;
use crate::names::{Demangler, printable};
use crate::parallel::{self, Destination};
use crate::select::Selection;
use crate::{Function, Result, json};

/// How to list kernels.
#[derive(Clone, Copy, Debug, Default)]
pub struct Inventory {
    /// A table, or one JSON object on a line for each kernel.
    pub format: Format,
    /// Whether the table has names as the symbol table does.
    pub mangled: bool,
    /// The width of the table's column of file names, if it has one.
    pub file_column: Option<usize>,
}

/// A number that is known of a kernel.
pub(crate) struct Column {
    pub heading: &'static str,
    pub key: &'static str,
    pub value: fn(&Function, &Resources) -> Option<u32>,
}

const TARGET_WIDTH: usize = 15;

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
    Column { heading: "", key: "vgpr_spills", value: |_, uses| uses.vgpr_spills },
    Column { heading: "", key: "sgpr_spills", value: |_, uses| uses.sgpr_spills },
    Column { heading: "", key: "workgroup_size", value: |_, uses| uses.workgroup_size },
];

impl Inventory {
    /// Lists the kernels and shaders of the selections in order. It fails only if writing does.
    pub fn write(
        &self,
        selections: impl Iterator<Item = Result<Selection>> + Send,
        destination: Destination,
    ) -> Result<()> {
        let mut is_first = true;
        let jobs = selections.map(|selection| Ok((selection?, std::mem::take(&mut is_first))));
        parallel::ordered(jobs, destination, |demangler, (selection, is_first), page| {
            match self.format {
                Format::Text => self.rows(&selection, is_first, demangler, &mut page.text),
                Format::Json => json_lines(&selection, demangler, &mut page.text),
            }
            selection.object.check_metadata()
        })
    }

    fn rows(&self, selection: &Selection, with_heading: bool, demangler: &mut Demangler, out: &mut Text) {
        let file_cell = |name: &str| self.file_column.map_or(String::new(), |width| format!("{name:width$}  "));
        if with_heading {
            let numbers: String = COLUMNS.iter().map(|column| column.heading).collect();
            out.push(format!("{:TARGET_WIDTH$}{numbers}  {}NAME\n", "TARGET", file_cell("FILE")));
        }
        let object = &selection.object;
        let (target, file) = (object.target().to_string(), file_cell(&printable(object.origin().file.as_bytes())));
        // Every pipeline of a capture has the same few names.
        let pipeline = object.origin().steps.last().filter(|_| object.origin().pipeline().is_some());
        let pipeline = pipeline.map_or(String::new(), |step| format!(" ({})", step.part));
        let mut cell = Text::new();
        for function in selection.functions().filter(|function| function.is_entry()) {
            let resources = object.resources(function);
            // A cell that is too wide takes room from those after it, until the columns are back in line.
            let mut end = out.len() + TARGET_WIDTH;
            out.push(&target);
            for column in COLUMNS.iter().filter(|column| !column.heading.is_empty()) {
                cell.clear();
                cell.byte(b' ');
                match (column.value)(function, &resources) {
                    Some(value) => cell.decimal(value.into()),
                    None => cell.byte(b'-'),
                }
                end += column.heading.len();
                out.pad_to(end.saturating_sub(cell.len()));
                out.push(cell.as_bytes());
            }
            out.push("  ");
            out.push(&file);
            if self.mangled {
                out.push(&*printable(&function.name))
            } else {
                out.push(demangler.show(&function.name))
            }
            out.push(&*printable(pipeline.as_bytes()));
            out.byte(b'\n');
        }
    }
}

fn json_lines(selection: &Selection, demangler: &mut Demangler, out: &mut Text) {
    let object = &selection.object;
    let (mut target, mut place) = (Text::new(), Text::new());
    json::text(&mut target, "target", &object.target().to_string());
    json::text(&mut place, "file", &object.origin().file);
    json::text(&mut place, "object", &object.origin().to_string());
    if let Some(pipeline) = object.origin().pipeline() {
        let api_hashes: Vec<_> = pipeline.api_hashes.iter().map(|hash| format!("{hash:#018x}")).collect();
        let facts = serde_json::json!({"index": pipeline.index, "name": pipeline.name, "api_hashes": api_hashes,
            "load_addresses": pipeline.load_addresses});
        json::key(&mut place, "pipeline");
        place.push(facts.to_string());
    }
    for function in selection.functions().filter(|function| function.is_entry()) {
        out.push("{\"name\":");
        json::string(out, &String::from_utf8_lossy(&function.name));
        out.push(target.as_bytes());
        json::text(out, "demangled", demangler.show(&function.name));
        out.push(if function.kind == FunctionKind::Shader { ",\"kind\":\"shader\"" } else { ",\"kind\":\"kernel\"" });
        json::number(out, "address", function.address);
        let resources = object.resources(function);
        for column in COLUMNS {
            json::key(out, column.key);
            match (column.value)(function, &resources) {
                Some(value) => out.decimal(value.into()),
                None => out.push("null"),
            }
        }
        out.push(place.as_bytes());
        out.push("}\n");
    }
}
