//! Finds missing waits, hazards and illegal instructions, and repairs them.

mod checker;
pub mod report;

pub use checker::Checker;
pub use wavelens_analysis::check::{Checker as RuleSet, *};
pub use wavelens_edit::repair::{Fixed, FixedBinary, Source, Unrepaired};
