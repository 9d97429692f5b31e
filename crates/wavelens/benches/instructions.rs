//! Times each step of one instruction, on one core: `cargo bench --bench instructions -- FILE…`.
//!
//! Without a file it takes the example, which is too small to say much.

use std::hint::black_box;
use std::time::{Duration, Instant};

use wavelens::isa::{Instruction, Status, Text};
use wavelens::{CodeObject, Input, Options, Result};

const RUNS: usize = 7;
const MOST_INSTRUCTIONS: usize = 3_000_000;

fn main() -> Result<()> {
    let mut paths: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    if paths.is_empty() {
        paths.push(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/saxpy.hsaco").into());
    }
    for path in paths {
        let (mut objects, mut lines) = (Vec::new(), Vec::new());
        for object in Input::open(&path)?.code_objects(Options::default()) {
            if lines.len() >= MOST_INSTRUCTIONS {
                break;
            }
            objects.push(object?);
            each(&objects[objects.len() - 1..], |instruction| lines.push((*instruction, instruction.to_string())));
        }
        println!("| Step, on {} instructions | Millions a second |\n|---|---|", lines.len());
        let (count, mut text) = (lines.len(), Text::new());
        time("decode", count, || each(&objects, |instruction| _ = black_box(instruction)));
        time("decode and judge", count, || each(&objects, |instruction| _ = black_box(instruction.status())));
        time("decode, judge and print", count, || {
            each(&objects, |instruction| {
                text.clear();
                black_box(instruction.print(&mut text, None));
            });
        });
        lines.retain(|(instruction, _)| instruction.status() <= Status::Stray);
        time("assemble", lines.len(), || {
            lines.iter().for_each(|(read, line)| _ = black_box(read.target().assemble(line)))
        });
        println!();
    }
    Ok(())
}

fn each(objects: &[CodeObject], mut visit: impl FnMut(&Instruction)) {
    for function in objects.iter().flat_map(CodeObject::functions) {
        for (_, instruction) in function.target.instructions(&function.code) {
            visit(&instruction);
        }
    }
}

fn time(name: &str, count: usize, mut work: impl FnMut()) {
    let once = |_| {
        let start = Instant::now();
        work();
        start.elapsed()
    };
    let best = (0..RUNS).map(once).min().unwrap_or(Duration::MAX);
    println!("| {name} | {:.1} |", count as f64 / best.as_secs_f64() / 1e6);
}
