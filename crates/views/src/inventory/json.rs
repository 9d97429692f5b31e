//! The kernels as JSON Lines.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use wavelens_analysis::Occupancy;
use wavelens_base::names::Demangler;
use wavelens_isa::Text;
use wavelens_object::code_object::Resources;
use wavelens_object::{CodeObject, Function};

use super::columns::{COLUMNS, limits};
use crate::place::Place;

/// What all kernels of a code object have in common.
pub(super) struct ObjectFacts<'a> {
    target: String,
    origin: Origin<'a>,
}

#[derive(Serialize)]
struct Origin<'a> {
    #[serde(flatten)]
    place: Place<'a>,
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
    occupancy_is_ceiling: bool,
    limits: Vec<Limit>,
    launch_lds: Option<u32>,
    launch_block: Option<u32>,
    #[serde(flatten)]
    origin: &'a Origin<'a>,
}

#[derive(Serialize)]
struct PartRecord<'a, T> {
    name: Cow<'a, str>,
    target: &'a str,
    demangled: &'a str,
    #[serde(flatten)]
    part: T,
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
        let origin = Origin { place: Place::of(object), pipeline };
        ObjectFacts { target: object.target().to_string(), origin }
    }

    /// Appends the line of one of its kernels.
    pub fn append(&self, function: &Function, uses: &Resources, demangler: &mut Demangler, out: &mut Text) {
        let occupancy = Occupancy::of(function, uses);
        let limits = limits(occupancy).map(|(resource, fewer)| Limit { resource: resource.name(), fewer });
        let record = Record {
            name: String::from_utf8_lossy(&function.name),
            target: &self.target,
            demangled: demangler.show(&function.name),
            kind: function.kind.name(),
            address: function.address,
            columns: Columns(function, uses),
            max_occupancy: function.target.processor.max_waves(),
            occupancy_is_ceiling: occupancy.is_some_and(|it| it.is_ceiling),
            limits: limits.collect(),
            launch_lds: uses.launch.lds,
            launch_block: uses.launch.block,
            origin: &self.origin,
        };
        wavelens_base::json::record(out, &record);
    }

    /// Appends a line about a part of a function, such as a loop.
    pub fn append_part(&self, function: &Function, part: impl Serialize, demangler: &mut Demangler, out: &mut Text) {
        let (name, demangled) = (String::from_utf8_lossy(&function.name), demangler.show(&function.name));
        wavelens_base::json::record(
            out,
            &PartRecord { name, target: &self.target, demangled, part, origin: &self.origin },
        );
    }
}
