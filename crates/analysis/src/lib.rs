//! What code does, found without running it: its control flow, its missing waits and hazards, its live registers, and
//! how many waves of it fit.

pub mod check;
pub mod flow;
mod liveness;
mod mix;
mod occupancy;
mod register_use;

pub use liveness::{Liveness, Peak, Pressure};
pub use mix::{Kind, Mix};
pub use occupancy::{Occupancy, Resource, Saving};
pub use register_use::{Highest, RegisterMention, RegisterUse};
