//! Reads, rebuilds, checks and runs AMD GPU machine code.
//!
//! [`Code`] is GPU code in any form, and has one call for each job of the command line: list, extract, check, fix, patch,
//! compare, report, profile and run.
//!
//! ```
//! use wavelens::check::Checker;
//! use wavelens::{Code, ReadOptions};
//!
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))?;
//! let code = Code::open(["examples/saxpy.hsaco"], ReadOptions::default());
//! assert!(code.check(&Checker::default())?.is_empty());
//! # Ok::<(), wavelens::Error>(())
//! ```
//!
//! To look at the code yourself, go down a step at a time: an [`Input`] gives [`CodeObject`]s, those give [`Function`]s, and
//! those give [`isa::Instruction`]s. Each owns a share of the file's bytes, so none borrows from another.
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

pub mod analysis;
pub mod assembler;
pub mod check;
pub mod descriptor;
pub mod diff;
pub mod explain;
pub mod flow;
pub mod inventory;
pub mod isa;
mod jobs;
pub mod listing;
pub mod objdump;
pub mod patch;
pub mod report;
pub mod run;
pub mod source;
pub mod trace;

pub use bytes::Bytes;
pub use jobs::{Address, Code, Observer, ReadAs, ReadOptions, Repaired, ReportFormat, ReportOptions};
pub use wavelens_base::{Error, ErrorKind, Output, Result, limits};
pub use wavelens_object::{CodeObject, Function, Input, Options};

/// The parts of a [`CodeObject`].
pub mod code_object {
    pub use wavelens_object::code_object::{
        Abi, Frame, FunctionKind, KernelArgument, LaunchSize, Line, Lines, Note, Place as SymbolOffset, Relocation,
        RelocationKind, Resources, Section, Symbol, SymbolKind, is_code_object,
    };
}

/// Where a [`CodeObject`] lies in the file that holds it.
pub mod container {
    pub use wavelens_object::container::{
        CodeObjects, Image, Origin, Part as ContainerPart, Pipeline, Rope, Step, is_capture, is_recognised,
    };
    pub use wavelens_object::pasted::{Doubt, Excerpt};
}

/// Names from a user's file: made safe to show, and demangled.
pub mod names {
    pub use wavelens_base::names::{Demangler, demangle, printable};
}

/// Where the text of a job goes that runs on many threads.
pub mod parallel {
    pub use wavelens_base::parallel::{Destination, to_string};
}

/// Chooses functions by name.
pub mod select {
    pub use wavelens_object::select::{Fit, Pattern, Selection};
}

/// The texts that the diagnostics of source point into.
pub mod source_map {
    pub use wavelens_assembler::Span;
    pub use wavelens_base::source_map::{Location as SourceLine, SourceMap, Style};
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/tasks/from-rust.md")]
struct TaskPage;
