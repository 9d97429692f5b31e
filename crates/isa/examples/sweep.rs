//! Sends every first word through decode, print, parse and encode, and fails unless every bit comes back.
//!
//! `cargo run --release -p wavelens-isa --example sweep -- [--every N] [--seed N] [TARGET…]`

use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use wavelens_isa::{Target, Text};

/// One target of each family of encodings.
const FAMILIES: [&str; 8] = ["gfx700", "gfx803", "gfx906", "gfx950", "gfx1030", "gfx1151", "gfx1201", "gfx1250"];
const CHUNK: u64 = 1 << 20;

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let (mut every, mut seed, mut targets) = (1, 0, Vec::new());
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--every" => every = arguments.next().unwrap_or_default().parse::<std::num::NonZero<u64>>()?.get(),
            "--seed" => seed = arguments.next().unwrap_or_default().parse()?,
            name => targets.push(name.parse()?),
        }
    }
    if targets.is_empty() {
        targets = FAMILIES.into_iter().map(str::parse).collect::<Result<_, _>>()?;
    }
    let (count, mut all_faults) = ((1 << 32) / every, 0);
    for target in targets {
        let (next, faults) = (AtomicU64::new(0), AtomicU64::new(0));
        let work = || {
            for start in
                std::iter::repeat_with(|| next.fetch_add(CHUNK, Ordering::Relaxed)).take_while(|&start| start < count)
            {
                let firsts = (start..count.min(start + CHUNK)).map(|index| index * every + mix(index ^ seed) % every);
                sweep(target, firsts, seed, &faults);
            }
        };
        let threads = thread::available_parallelism()?.get();
        thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
        println!("{target}: {count} first words, {} faults", faults.load(Ordering::Relaxed));
        all_faults += faults.into_inner();
    }
    Ok(if all_faults == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn sweep(target: Target, firsts: impl Iterator<Item = u64>, seed: u64, faults: &AtomicU64) {
    let mut line = Text::new();
    for first in firsts {
        let code = [
            first as u32,
            following(first, seed, 1),
            following(first, seed, 2),
            following(first, seed, 3),
            following(first, seed, 4),
        ];
        let Some(instruction) = target.decode(code.map(u32::to_le_bytes).as_flattened()) else { continue };
        line.clear();
        // What is not written as an instruction is written as its words.
        if instruction.print_source(&mut line, None) {
            let text = std::str::from_utf8(line.as_bytes()).unwrap_or_default().split(';').next().unwrap_or_default();
            if target.assemble(text) != Ok(instruction) && faults.fetch_add(1, Ordering::Relaxed) < 20 {
                eprintln!("{instruction:?} does not come back from `{line}`");
            }
        }
    }
}

/// A word after the first: dense or sparse bits, or a constant at an edge.
fn following(first: u64, seed: u64, index: u64) -> u32 {
    const EDGES: [u32; 8] = [0, 1, 64, 0x3c00, 0xffff, 0x3f80_0000, 0x8000_0000, u32::MAX];
    let (a, b) = (mix(first << 3 | index), mix(seed ^ (first << 3 | index).rotate_left(32)));
    match b % 4 {
        0 => EDGES[(b >> 8) as usize % EDGES.len()],
        1 => (a ^ b >> 32) as u32,
        _ => (a & a >> 32 & b >> 32) as u32,
    }
}

/// SplitMix64's finaliser.
fn mix(value: u64) -> u64 {
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}
