//! Tests of the library.

mod assembler;
mod check;
mod trace;
