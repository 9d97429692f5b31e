//! Reads the listings of Mesa's shader compiler, ACO, as people paste them.

pub mod evidence;
mod line;
mod read;

pub use read::{Excerpt, Survey, shaders};
