//! `ls`, `dis`, `extract` and `objdump`. `fixtures/reading/build.sh` makes the files, and LLVM's output for them.

mod containers;
mod damage;
mod in_bulk;
mod listings;
mod objdump;
mod output;
mod rocm;

use crate::program::{Run, fixtures, json_lines, run_in};

fn run(arguments: &[&str]) -> Run {
    pipe(arguments, b"")
}

fn pipe(arguments: &[&str], input: &[u8]) -> Run {
    run_in(&fixtures("reading"), arguments, input)
}

fn file(name: &str) -> Vec<u8> {
    std::fs::read(fixtures("reading").join(name)).unwrap()
}

/// Each kernel as its target and name.
fn kernels(json: &str) -> Vec<String> {
    json_lines(json)
        .iter()
        .map(|row| format!("{} {}", row["target"].as_str().unwrap(), row["name"].as_str().unwrap()))
        .collect()
}

fn find(bytes: &[u8], part: &[u8]) -> usize {
    bytes.windows(part.len()).position(|window| window == part).unwrap()
}

const SAXPY: &str = "_Z5saxpyfPKfPfj";
const APPLY: &str = "_Z5applyILi7EfEvPT0_";
