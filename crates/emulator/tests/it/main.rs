//! Tests of the machine around the ALU.

mod checks;
mod control;
mod lanes;
mod launch;
mod memory;
mod rig;
