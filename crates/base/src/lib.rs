//! What every layer of wavelens needs: errors, limits, safe names, safe output, and ordered work on all cores.

pub mod bits;
mod error;
pub mod files;
pub mod json;
pub mod limits;
mod listed;
mod memo;
pub mod names;
pub mod parallel;
pub mod recent;
pub mod source_map;
pub mod wording;

pub use error::{Error, ErrorKind, Result};
pub use files::output::Output;
pub use memo::Memo;
