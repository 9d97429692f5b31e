//! What code does, found without running it: its control flow, its missing waits and hazards, its live registers, and
//! how many waves of it fit.

pub mod check;
mod cost;
pub mod flow;
mod liveness;
mod mix;
mod occupancy;
mod origins;
mod rates;
mod register_use;

pub use cost::{Cost, Costs, LoopCost, Spill};
pub use flow::{Kind, skips_lanes};
pub use liveness::{Liveness, Peak, Pressure};
pub use mix::Mix;
pub use occupancy::{Occupancy, Resource, Saving};
pub use origins::{ArgumentLoad, Origins};
pub use rates::Cycles;
pub use register_use::{Call, Callee, Highest, RegisterMention, RegisterUse};
