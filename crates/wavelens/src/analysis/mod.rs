//! What a kernel's author asks of compiled code: which registers are live, how many waves fit, and what the code is
//! made of.

mod insights;
mod liveness;
mod mix;
mod occupancy;

pub use insights::Insights;
pub(crate) use liveness::Callees;
pub use liveness::{Liveness, Peak, Pressure};
pub use mix::{Kind, Mix};
pub use occupancy::{Occupancy, Resource, Saving};
