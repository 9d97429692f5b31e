//! What the ALU instructions of AMD GPUs compute.
//!
//! `description/` has one line of Rust for each family of opcodes. [`Meaning`] gives that line as text, [`evaluate`]
//! runs it on known scalar values, and [`lanewise`] hands it to an emulator's loop over lanes. [`Product`] says where a
//! matrix instruction keeps each element.

#![warn(missing_docs)]

mod division;
mod float;
mod format;
mod geometry;
mod hardware_register;
mod integer;
mod lane;
mod matrix;
mod mode;
mod operands;
mod rounding;
mod scalar;
mod words;

pub use float::Float;
pub use format::Format;
pub use hardware_register::{HardwareRegister, mode_of_vgpr_msb, vgpr_msb_of_mode};
pub use lane::{Context, Input, Lanewise, Output, Visitor, lanewise};
pub use matrix::{Location, Matrix, Product, Storage, mfma_passes};
pub use mode::{Mode, Precision};
pub use operands::Operands;
pub use rounding::{Direction, Rounding};
pub use scalar::{
    Evaluated, ScalarLine, ScalarStore, ScalarVisitor, Scalars, Variable, evaluate, scalar_function, scalar_line,
};
pub use words::{Meaning, Words};

// A line serves several types, so it may hold a cast or a variable that only some of them need.
#[allow(clippy::all, non_snake_case, unused_mut, unused_assignments, unused_variables)]
mod lines {
    use std::array::from_fn;

    use crate::division::*;
    use crate::float::*;
    use crate::geometry::*;
    use crate::integer::*;
    use crate::rounding::Rounded;
    use crate::*;

    include!(concat!(env!("OUT_DIR"), "/lines.rs"));
}
