//! Tests of the library.

mod assembler;
mod trace;
