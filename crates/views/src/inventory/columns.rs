//! What is known of a kernel, for every table that shows kernels.

use wavelens_analysis::{Occupancy, Resource};
use wavelens_object::Function;
use wavelens_object::code_object::Resources;

/// A number that is known of a kernel.
#[derive(Debug)]
pub(crate) struct Column {
    pub heading: &'static str,
    pub key: &'static str,
    pub value: fn(&Function, &Resources) -> Option<u32>,
}

/// The table has those with a heading, whose length is the column's width.
pub(crate) const COLUMNS: &[Column] = &[
    Column { heading: " WAVE", key: "wave", value: |function, _| Some(function.target.wave.lanes()) },
    Column { heading: "    SIZE", key: "size", value: |function, _| function.code.len().try_into().ok() },
    Column { heading: " VGPRS", key: "vgprs", value: |_, uses| uses.vgprs },
    Column { heading: " AGPRS", key: "agprs", value: |_, uses| uses.agprs.or(uses.vgprs.and(Some(0))) },
    Column { heading: " SGPRS", key: "sgprs", value: |_, uses| uses.sgprs },
    Column { heading: "    LDS", key: "lds", value: |_, uses| uses.total_lds() },
    Column { heading: " SCRATCH", key: "scratch", value: |_, uses| uses.scratch },
    Column { heading: " SPILLS", key: "spills", value: |_, uses| uses.spills() },
    Column {
        heading: " OCC",
        key: "occupancy",
        value: |function, uses| Some(Occupancy::as_stated(function, uses)?.waves),
    },
    Column { heading: "", key: "vgpr_spills", value: |_, uses| uses.vgpr_spills },
    Column { heading: "", key: "sgpr_spills", value: |_, uses| uses.sgpr_spills },
    Column { heading: "", key: "workgroup_size", value: |_, uses| uses.workgroup_size },
];

/// What limits a kernel's occupancy, each with how much less of it would gain a wave.
pub(super) fn limits(occupancy: Option<Occupancy>) -> impl Iterator<Item = (Resource, Option<u32>)> + use<> {
    occupancy.into_iter().flat_map(|occupancy| {
        let mut savings = occupancy.savings();
        occupancy.limits().map(move |resource| (resource, savings.next().map(|saving| saving.fewer)))
    })
}
