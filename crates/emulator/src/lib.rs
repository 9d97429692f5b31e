//! Runs compute kernels on the CPU.
//!
//! A [`Launch`] and a kernel make a [`Dispatch`]. Its threads take workgroups from the grid, and decode each
//! instruction once into an operation: for the [`alu`], for memory, across lanes, or for the control of a [`wave`].
//! A [`Probe`] sees all of that, and the checks are one.

pub mod alu;
mod checks;
mod control;
mod cross_lane;
mod fault;
mod launch;
mod memory;
pub mod observe;
mod operands;
mod probe;
mod program;
mod schedule;
mod simd;
pub mod wave;

pub use fault::{Fault, FaultKind, Related, WaveId};
pub use launch::{Argument, Buffer, Dispatch, Element, Launch, Number, Outcome, Plain, Progress, Tolerance};
pub use memory::{Addresses, Owner};
pub use probe::{Access, Effect, Probe, Site};
