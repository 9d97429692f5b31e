//! Tests of the program.

mod assembler;
mod checking;
mod diff;
mod profile;
mod program;
mod reading;
