//! Writes an [`Object`](super::Object) as a file: relocatable, loadable, or its code alone.

mod dynamic;
mod file;
mod layout;
mod link;
mod relocatable;

pub use link::{loadable, raw};
pub use relocatable::relocatable;

use wavelens_isa::Diagnostic;

/// A file's bytes, or all that keeps it from being written.
pub type Written = Result<Vec<u8>, Vec<Diagnostic>>;
