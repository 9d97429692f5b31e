//! `asm` and `mc`.

mod against_llvm;
mod elf;
mod errors;
mod linking;
mod mc;
mod recorded;
mod repeats;
mod text;

use std::fs;

use crate::program::{Run, run_in};

/// Runs `asm` on a source with these flags, and gives what it wrote too.
fn asm(flags: &str, source: impl AsRef<[u8]>) -> (Run, Option<Vec<u8>>) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.s"), source).unwrap();
    let arguments: Vec<_> = ["asm", "in.s", "-o", "out"].into_iter().chain(flags.split_whitespace()).collect();
    (run_in(folder.path(), &arguments, b""), fs::read(folder.path().join("out")).ok())
}

/// The code of a sound source, as words.
#[track_caller]
fn words(flags: &str, source: impl AsRef<[u8]>) -> Vec<u32> {
    let (run, bytes) = asm(&format!("--format raw {flags}"), source);
    run.ok();
    bytes.unwrap().as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}
