//! The C interface of wavelens. `include/wavelens.h` is made from these sources, and has their comments.

#![allow(unsafe_code, reason = "all of this crate is the boundary to C")]
#![warn(missing_docs)]

mod assemble;
pub mod boundary;
mod buffer;
mod check;
mod context;
mod disassemble;
mod run;

pub use assemble::*;
pub use boundary::wavelens_last_error;
pub use buffer::*;
pub use check::*;
pub use context::*;
pub use disassemble::*;
pub use run::*;
