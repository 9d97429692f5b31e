//! Finds missing waits, hazards and illegal instructions, and works out their repairs.
//!
//! Each instruction becomes a *step* with its classes. Analyses then run over the steps: the memory counters, expert
//! scheduling, the engine on which hazards are declared as rows, and the rules about an instruction's neighbours. Each
//! gives *faults* with *remedies*. Those whose path may run become [`Finding`]s with [`Edit`]s.

mod arguments;
mod checker;
mod class;
mod clauses;
mod context;
mod counters;
mod descriptor;
mod edits;
mod entries;
mod expert;
mod fault;
mod feasible;
mod finding;
mod hazards;
mod hits;
mod issue;
mod merge;
mod neighbours;
mod register_set;
mod remedy;
mod routine;
mod rules;
mod step;
mod structure;
mod subject;
mod unneeded;
mod unwritten;
mod way;

pub use checker::Checker;
pub use counters::{Counted, Counter, InFlight, Retired, Sketch, Ticket, TooSoon, Wait, Waits, counters, waits};
pub use edits::Edit;
pub use finding::{Breach, Finding};
pub use routine::{Routine, SourceHints};
pub use rules::{Level, MISSING_WAIT, Rule, UNNEEDED_NOP};
pub use subject::{Compiler, Start, Subject};
