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

pub mod analysis;
pub mod assembler;
mod bits;
pub mod check;
pub mod code_object;
pub mod container;
pub mod descriptor;
pub mod diff;
mod error;
pub mod explain;
pub mod extract;
pub mod features;
pub mod flow;
pub mod input;
pub mod inventory;
pub mod json;
pub mod limits;
mod listed;
pub mod listing;
pub mod mesa;
pub mod metadata;
pub mod names;
pub mod objdump;
mod output;
pub mod parallel;
pub mod patch;
pub mod pc_relative;
mod recent;
pub mod report;
pub mod select;
pub mod source;
pub mod source_map;
pub mod trace;
pub mod wording;

pub use bytes::Bytes;
pub use code_object::{CodeObject, Function, Options};
pub use error::{Error, ErrorKind, Result};
pub use input::Input;
pub use output::Output;
pub use wavelens_isa as isa;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/tasks/from-rust.md")]
struct TaskPage;
