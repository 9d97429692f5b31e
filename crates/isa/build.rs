//! Turns the description of the instruction sets into tables.

use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=description");
    let package = env::var("CARGO_MANIFEST_DIR").expect("cargo sets CARGO_MANIFEST_DIR");
    println!("cargo::metadata=description={package}/description");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    match wavelens_isa_gen::generate(Path::new("description")) {
        Ok(files) => {
            files.iter().for_each(|(name, text)| fs::write(out.join(name), text).expect("OUT_DIR is writable"))
        }
        Err(error) => println!("cargo::error={error}"),
    }
}
