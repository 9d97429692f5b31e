//! Tests of the library.

mod analysis;
mod assembler;
mod check;
mod explain;
mod parallel;
mod trace;
