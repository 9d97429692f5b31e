//! What every layer of wavelens needs: errors, limits, safe names, safe output, and ordered work on all cores.

pub mod bits;
mod error;
pub mod json;
pub mod limits;
mod listed;
mod memo;
pub mod names;
mod output;
pub mod parallel;
pub mod recent;
pub mod source_map;
pub mod wording;

pub use error::{Error, ErrorKind, Result};
pub use memo::Memo;
pub use output::Output;
