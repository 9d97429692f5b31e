//! Turns the description of the AMD GPU instruction sets into the tables of `wavelens-isa`.
//!
//! `description/README.md` of that crate defines the language. The records here mirror those of its `tables`
//! module, and their `Debug` output is the Rust source.
//!
//! The work has three steps. `description` reads the files. `dialects` derives every form of every row for each set of
//! like processors, with `shapes` placing its bits. `tables` then writes what the runtime looks up.

mod bits;
mod decoder;
mod description;
mod dialects;
mod features;
mod interner;
mod kinds;
mod layouts;
mod names;
mod opcode_rows;
mod opcodes;
pub mod patterns;
mod processors;
mod registers;
mod rows;
mod shapes;
mod signatures;
mod tables;
mod traits;
mod types;
mod words;

use std::path::Path;

pub use rows::Error;
pub use signatures::{Parameter, Signature, signatures};

/// Reads the description in `folder`, and gives the name and the contents of each generated file.
pub fn generate(folder: &Path) -> Result<Vec<(&'static str, Vec<u8>)>, Error> {
    tables::build(&description::Description::read(folder)?)
}
