//! Reads, rebuilds and checks AMD GPU machine code.

pub use wavelens_isa as isa;
