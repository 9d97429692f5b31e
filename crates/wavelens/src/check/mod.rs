//! Finds missing waits, hazards and illegal instructions, and repairs them.
//!
//! [`Code::check`](crate::Code::check) and [`Code::fix`](crate::Code::fix) do the whole job on any input. These are its parts:
//!
//! | Item | Gives |
//! |---|---|
//! | [`waits`] | For each wait in a [`Graph`](crate::flow::Graph), the operations that it retires |
//! | [`Checker::check_instructions`] | The diagnostics of a bare list of instructions. [`Start::Fragment`] is for a part of a shader |
//! | [`Routine`] | The findings of one function of a code object, each with its repair |
//! | [`Source`] | The same for text, and [`Source::fix`] |
//! | [`Checker::fix_binary`] | A repaired code object or library |
//! | [`report::Report`] | All of the command's output, with a [summary](report::FindingSummary) and a [baseline](report::Baseline) |
//!
//! ```
//! use wavelens::check::{Checker, Start};
//! use wavelens::isa::Target;
//!
//! let target: Target = "gfx942".parse()?;
//! let lines = ["global_load_dword v1, v[2:3], off", "v_add_f32 v4, v1, v1", "s_endpgm"];
//! let code = lines.map(|line| target.assemble(line).unwrap());
//! let found = Checker::default().check_instructions(target, code, Start::Dispatch);
//! assert_eq!(found[0].rule, "missing-wait");
//! assert_eq!(found[0].help.as_deref(), Some("insert `s_waitcnt vmcnt(0)` before it"));
//! # Ok::<(), wavelens::isa::TargetError>(())
//! ```

mod checker;
pub mod report;
mod tally;

pub use checker::Checker;
pub use wavelens_analysis::check::{
    Breach, Checker as RuleSet, Compiler, Counter, Edit as Repair, Finding, Level, Retired, Routine, Rule, SourceHints,
    Start, Subject, Wait, Waits, waits,
};
pub use wavelens_edit::repair::{Fixed, FixedBinary, Source, Unrepaired};
