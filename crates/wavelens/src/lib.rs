//! Reads, rebuilds and checks AMD GPU machine code.

pub mod code_object;
pub mod container;
mod error;
pub mod extract;
pub mod input;
pub mod inventory;
pub mod json;
pub mod limits;
pub mod listing;
pub mod names;
pub mod objdump;
mod output;
pub mod parallel;
pub mod pc_relative;
pub mod select;

pub use bytes::Bytes;
pub use code_object::{CodeObject, Function, Options};
pub use error::{Error, ErrorKind, Result};
pub use input::Input;
pub use output::Output;
pub use wavelens_isa as isa;
pub mod check;
pub mod descriptor;
pub mod flow;
pub mod metadata;
