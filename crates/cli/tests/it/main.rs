//! Tests of the program.

mod assembler;
mod checking;
mod profile;
mod program;
mod reading;
