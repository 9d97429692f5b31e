//! Tests of the program.

mod assembler;
mod checking;
mod profile;
mod diff;
mod program;
mod reading;
