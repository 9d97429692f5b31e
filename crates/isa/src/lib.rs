//! The AMD GPU instruction sets, gfx6 to gfx12 and CDNA: decode, print, parse, encode, legality, reads and writes.

#![no_std]

extern crate alloc;

mod api;
mod diagnostic;
mod processor;
mod spelling;
mod target;
mod text;

pub use api::*;
pub use diagnostic::{Diagnostic, Label, Place, Severity};
pub use processor::Processor;
pub use spelling::nearest;
pub use target::{Halves, Setting, Target, TargetError, Wave};
pub use text::Text;
