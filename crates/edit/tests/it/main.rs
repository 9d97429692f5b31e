//! Tests of checking and repairing source.

mod check;
