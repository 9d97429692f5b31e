//! What wavelens shows: one module for each kind of output.

pub mod diff;
pub mod explain;
pub mod extract;
pub mod findings;
pub mod inventory;
pub mod listing;
pub mod mesa;
pub mod objdump;
mod place;
pub mod profile;
pub mod report;
pub mod run;
mod spelling;
