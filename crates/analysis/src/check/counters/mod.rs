//! The counters of memory operations: what is pending, which waits are missing, and what each wait is for.

mod flight;
mod missing;
mod model;
mod pending;
mod queue;
mod retired;
mod slack;
mod waits;

pub use flight::{Counted, InFlight, Sketch, Ticket, TooSoon};
pub(super) use missing::check;
pub(super) use model::{is_source, waits_of_step};
pub(super) use queue::{Counting, Queue};
pub(super) use retired::waits_among;
pub use retired::{Retired, Wait, counters, waits};
pub(super) use slack::needed_waits;
pub use waits::{Counter, Waits};
