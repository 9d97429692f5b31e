//! Makes the checker's repairs, in source text and in binaries.

mod binary;
mod source;

pub use binary::{FixedBinary, fix_binary};
pub use source::{Fixed, Source, Unrepaired};
