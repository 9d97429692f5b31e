//! The kernels as JSON Lines.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use wavelens_base::names::Demangler;
use wavelens_isa::Text;
use wavelens_object::code_object::{FunctionKind, Resources};
use wavelens_object::{CodeObject, Function};

use super::columns::{COLUMNS, limits};

/// What all kernels of a code object have in common.
pub(super) struct ObjectFacts<'a> {
    target: String,
    origin: Origin<'a>,
}

#[derive(Serialize)]
struct Origin<'a> {
    file: &'a str,
    object: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pipeline: Option<Value>,
}

#[derive(Serialize)]
struct Record<'a> {
    name: Cow<'a, str>,
    target: &'a str,
    demangled: &'a str,
    kind: &'a str,
    address: u64,
    #[serde(flatten)]
    columns: Columns<'a>,
    max_occupancy: u32,
    limits: Vec<Limit>,
    #[serde(flatten)]
    origin: &'a Origin<'a>,
}

struct Columns<'a>(&'a Function, &'a Resources);

impl Serialize for Columns<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(COLUMNS.iter().map(|column| (column.key, (column.value)(self.0, self.1))))
    }
}

#[derive(Serialize)]
struct Limit {
    resource: &'static str,
    fewer: Option<u32>,
}

impl ObjectFacts<'_> {
    pub fn of(object: &CodeObject) -> ObjectFacts<'_> {
        let origin = object.origin();
        let pipeline = origin.pipeline().map(|pipeline| {
            let api_hashes: Vec<_> = pipeline.api_hashes.iter().map(|hash| format!("{hash:#018x}")).collect();
            json!({
                "index": pipeline.index,
                "name": pipeline.name,
                "api_hashes": api_hashes,
                "load_addresses": pipeline.load_addresses,
            })
        });
        let origin = Origin { file: &origin.file, object: origin.to_string(), pipeline };
        ObjectFacts { target: object.target().to_string(), origin }
    }

    /// Appends the line of one of its kernels.
    pub fn append(&self, function: &Function, uses: &Resources, demangler: &mut Demangler, out: &mut Text) {
        let limits = limits(function, uses).map(|(resource, fewer)| Limit { resource: resource.name(), fewer });
        let record = Record {
            name: String::from_utf8_lossy(&function.name),
            target: &self.target,
            demangled: demangler.show(&function.name),
            kind: if function.kind == FunctionKind::Shader { "shader" } else { "kernel" },
            address: function.address,
            columns: Columns(function, uses),
            max_occupancy: function.target.processor.max_waves(),
            limits: limits.collect(),
            origin: &self.origin,
        };
        wavelens_base::json::record(out, &record);
    }
}
