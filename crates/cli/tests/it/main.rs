//! Tests of the program.

mod analysis;
mod assembler;
mod checking;
mod diff;
mod mesa;
mod packages;
mod patching;
mod profile;
mod program;
mod reading;
mod report;
#[cfg(unix)]
mod tasks;
