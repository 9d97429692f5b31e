//! Reads, rebuilds and checks AMD GPU machine code.
//!
//! Data flows one way: an [`Input`] gives [`CodeObject`]s, those give [`Function`]s, and those give
//! [`isa::Instruction`]s. Each owns a share of the file's bytes, so none borrows from another.
//!
//! ```
//! use wavelens::{Input, Options};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/saxpy.hsaco");
//! let mut loads = Vec::new();
//! for object in Input::open(path)?.code_objects(Options::default()) {
//!     let object = object?;
//!     for kernel in object.kernels() {
//!         println!("{}: {:?} VGPRs", wavelens::names::printable(&kernel.name), object.resources(kernel).vgprs);
//!         loads.extend(kernel.instructions().filter(|(_, instruction)| instruction.is_load()));
//!     }
//! }
//! let (address, first) = loads[0];
//! assert_eq!((address, first.to_string().as_str()), (0x1900, "s_load_b32 s2, s[0:1], 0x18"));
//! # Ok::<(), wavelens::Error>(())
//! ```
//!
//! [`select`] chooses functions by name, and [`listing`], [`inventory`] and [`objdump`] write what the commands print.

pub mod check;
mod jobs;

pub use bytes::Bytes;
pub use jobs::{Code, Observer, ReadAs, ReadOptions, Repaired, ReportFormat, ReportOptions};
pub use wavelens_analysis::flow;
pub use wavelens_assembler as assembler;
pub use wavelens_base::{Error, ErrorKind, Output, Result, json, limits, names, parallel, source_map, wording};
pub use wavelens_edit::{patch, source};
pub use wavelens_isa as isa;
pub use wavelens_object::{
    CodeObject, Function, Input, Options, code_object, container, descriptor, features, input, metadata, select,
};
pub use wavelens_views::{diff, explain, extract, inventory, objdump, report};

/// Live registers, occupancy and the mix of instructions.
pub mod analysis {
    pub use wavelens_analysis::{Kind, Liveness, Mix, Occupancy, Peak, Pressure, Resource, Saving};
    pub use wavelens_views::listing::Insights;
}

/// Listings of code.
pub mod listing {
    pub use wavelens_base::Memo;
    pub use wavelens_views::listing::*;
}

/// The listings of Mesa's shader compiler.
pub mod mesa {
    pub use wavelens_object::pasted::{Excerpt, Survey, shaders};
    pub use wavelens_views::mesa::*;
}

/// Instruction traces.
pub mod trace {
    pub use wavelens_trace::*;
    pub use wavelens_views::profile::Summary;
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/tasks/from-rust.md")]
struct TaskPage;
