//! Files on disk: inputs are mapped and remembered, and outputs are put in place whole, never in the place of an input.

mod access;
mod draft;
pub mod inputs;
pub mod mapping;
pub(crate) mod output;
