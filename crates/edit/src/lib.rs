//! Changes code: writes it as [`source`], puts edited source back with [`patch`], and makes the checker's repairs.

mod links;
pub mod patch;
pub mod repair;
pub mod source;
