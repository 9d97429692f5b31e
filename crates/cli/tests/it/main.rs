//! Tests of the program.

mod assembler;
mod profile;
mod program;
mod reading;
