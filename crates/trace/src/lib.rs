//! Instruction traces (SQTT): what each instruction of a program cost on a GPU.
//!
//! A trace names no instructions. It says that a wave issued something of some class, so the code is walked in step
//! with it. Bytes become tokens, tokens become each wave's timed events, and those are walked a batch at a time:
//! memory goes with the code that ran, not with the trace.

mod bar;
mod engine;
mod figures;
mod launch;
mod problem;
mod profile;
mod program;
mod source;
mod timeline;
mod tokens;
mod walk;
mod wave;

pub use figures::{Coverage, Figures, ShaderTime, percent};
pub use problem::{Mismatch, Problem};
pub use profile::Profile;
pub use program::{Program, ShaderId, Site};
pub use source::Trace;
