//! Finds missing waits, hazards and illegal instructions, and works out their repairs.
//!
//! ```
//! use wavelens_analysis::check::{Checker, Start};
//! use wavelens_isa::Target;
//!
//! let target: Target = "gfx942".parse()?;
//! let lines = ["global_load_dword v1, v[2:3], off", "v_add_f32 v4, v1, v1", "s_endpgm"];
//! let code = lines.map(|line| target.assemble(line).unwrap());
//! let found = Checker::default().check_instructions(target, code, Start::Dispatch);
//! assert_eq!(found[0].rule, "missing-wait");
//! assert_eq!(found[0].help.as_deref(), Some("insert `s_waitcnt vmcnt(0)` before it"));
//! # Ok::<(), wavelens_isa::TargetError>(())
//! ```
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
