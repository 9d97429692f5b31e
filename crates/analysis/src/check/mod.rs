//! Finds missing waits, hazards and illegal instructions, and works out their repairs.
//!
//! Each instruction becomes a *step* with its classes. Three analyses then run over the steps: the memory counters, the
//! engine on which hazards are declared as rows, and the rules about an instruction's neighbours. Each gives *faults*
//! with *remedies*, which become [`Finding`]s with [`Edit`]s.

mod checker;
mod class;
mod context;
mod counters;
mod descriptor;
mod edits;
mod fault;
mod finding;
mod hazards;
mod hits;
mod neighbours;
mod register_set;
mod remedy;
mod routine;
mod rules;
mod step;
mod structure;
mod subject;
mod unneeded;

pub use checker::Checker;
pub use counters::{Counter, Retired, Wait, Waits, counters, waits};
pub use edits::Edit;
pub use finding::Finding;
pub use routine::{Routine, SourceHints};
pub use rules::{Level, Rule, UNNEEDED_NOP};
pub use subject::{Start, Subject};
