//! Tests of the program.

mod against;
mod agreement;
mod analysis;
mod answers;
mod assembler;
mod checking;
mod counts;
mod diff;
#[cfg(target_os = "linux")]
mod gating;
mod limits;
mod mesa;
mod names;
#[cfg(unix)]
mod outputs;
mod packages;
mod pasted;
mod patching;
mod profile;
mod program;
mod reading;
mod report;
mod running;
mod steps;
#[cfg(unix)]
mod tasks;
mod text_inputs;
