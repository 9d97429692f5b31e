//! Tests of the program.

mod assembler;
mod program;
mod reading;
