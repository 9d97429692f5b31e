//! Finds the code objects in a file, whatever holds them.

mod origin;

pub use origin::{Origin, Part, Step};
