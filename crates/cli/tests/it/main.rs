//! Tests of the program.

mod program;
mod reading;
