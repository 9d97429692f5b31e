//! Shows the figures of a hardware trace: as columns of a listing, and as a summary.

mod columns;
mod summary;

pub use summary::Summary;
pub(crate) use summary::table;
