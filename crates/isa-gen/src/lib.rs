//! Turns the description of the AMD GPU instruction sets into the tables of `wavelens-isa`.

mod features;
mod processors;
mod rows;

use std::path::Path;

pub use rows::Error;

/// Reads the description in `folder`, and gives the name and the Rust source of each generated file.
pub fn generate(folder: &Path) -> Result<Vec<(&'static str, String)>, Error> {
    let tree = processors::Tree::read(folder)?;
    let features = features::Features::read(folder, &tree)?;
    Ok(vec![("processors.rs", tree.to_rust() + &features.to_rust())])
}
