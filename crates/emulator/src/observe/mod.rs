//! Probes that say what a run did.

mod banks;
mod counts;
mod steps;
mod stores;

pub use counts::{Count, Counts};
pub use steps::{Change, Step};
pub use stores::Store;

/// An instruction's section, and its address as a listing shows it.
pub type Place = (usize, u64);
