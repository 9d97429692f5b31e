//! Times listings on one thread and on two: `cargo bench --bench threads -- FILE`.
//!
//! Without a file it lists the example many times over.

use std::num::NonZero;
use std::time::{Duration, Instant};

use wavelens::listing::Listing;
use wavelens::objdump::Objdump;
use wavelens::parallel::Destination;
use wavelens::{Input, Options, Result};

const RUNS: usize = 5;

fn main() -> Result<()> {
    let (input, copies) = match std::env::args().skip(1).find(|argument| !argument.starts_with("--")) {
        Some(path) => (Input::open(path)?, 1),
        None => (Input::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/saxpy.hsaco"))?, 20_000),
    };
    let objects = || (0..copies).flat_map(|_| input.code_objects(Options::default()));
    let objdump = Objdump { disassemble: true, ..Objdump::default() };
    println!("| Output | On one thread | On two | Times as fast |\n|---|---|---|---|");
    compare("listing", |destination| {
        Listing::default().write(objects().map(|object| Ok(object?.into())), destination)
    })?;
    compare("objdump", |destination| objdump.write(objects(), destination, |_| {}))
}

fn compare(name: &str, write: impl Fn(Destination) -> Result<()>) -> Result<()> {
    let mut best = [Duration::MAX; 2];
    for run in 0..2 * RUNS {
        let (threads, start) = (NonZero::new(run % 2 + 1), Instant::now());
        write(Destination { out: &mut std::io::sink(), on_error: &mut |error| panic!("{error}"), threads })?;
        best[run % 2] = best[run % 2].min(start.elapsed());
    }
    let [one, two] = best;
    println!("| {name} | {one:.1?} | {two:.1?} | {:.2} |", one.div_duration_f64(two));
    Ok(())
}
