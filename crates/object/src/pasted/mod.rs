//! Reads listings as people paste them: those of compilers, disassemblers, debuggers and profilers.

mod divide;
mod encode;
pub mod evidence;
mod excerpt;
mod line;
mod read;
mod shape;
mod survey;
mod tidy;

pub use excerpt::{Doubt, Excerpt};
pub use read::shaders;
pub use survey::Survey;
pub use tidy::as_source;
pub(crate) use tidy::uncoloured;
