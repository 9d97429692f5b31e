//! Runs compute kernels on the CPU: launches, waves and memory.

pub mod alu;
mod simd;
pub mod wave;
