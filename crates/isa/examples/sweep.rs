//! Sends every first word through decode, print, parse and encode, and fails unless every bit comes back.
//!
//! `cargo run --release -p wavelens-isa --example sweep -- [--every N] [--seed N] [TARGET…]`

use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use wavelens_isa::{NoSymbols, Skimmer, Target, Text};

/// One target of each family of encodings.
const FAMILIES: [&str; 10] =
    ["gfx700", "gfx803", "gfx906", "gfx940", "gfx950", "gfx1030", "gfx1151", "gfx1170", "gfx1201", "gfx1250"];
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
    let (mut line, skimmer) = (Text::new(), Skimmer::new(target));
    for first in firsts {
        let code = words(first, seed).map(u32::to_le_bytes);
        let instruction = target.decode(code.as_flattened()).expect("there is a word");
        line.clear();
        let is_instruction = instruction.print_source(&mut line, None);
        let text = line.as_bytes();
        let text = if text.contains(&b';') { text.split(|&byte| byte == b';').next().unwrap_or(text) } else { text };
        let comes_back = if is_instruction {
            target.assemble_with(text, &mut NoSymbols).is_ok_and(|assembled| assembled.instruction == instruction)
        } else {
            data(text).eq(instruction.words().iter().copied().map(Some))
        };
        let is_skimmed = skimmer.skim(code.as_flattened()) == Some(instruction.raw());
        if !(comes_back && is_skimmed) && faults.fetch_add(1, Ordering::Relaxed) < 20 {
            eprintln!(
                "{instruction:?} {}",
                if comes_back { "is skimmed wrongly".into() } else { format!("is lost in `{line}`") }
            );
        }
    }
}

/// The words of `.long 0x00000001, 0x00000002`.
fn data(text: &[u8]) -> impl Iterator<Item = Option<u32>> {
    let items = text.strip_prefix(b".long").unwrap_or_default().split(|&byte| byte == b',');
    items.map(|item| u32::from_str_radix(str::from_utf8(item.trim_ascii().strip_prefix(b"0x")?).ok()?, 16).ok())
}

/// A first word and those after it: dense or sparse bits, or constants at an edge.
fn words(first: u64, seed: u64) -> [u32; 5] {
    const EDGES: [u32; 8] = [0, 1, 64, 0x3c00, 0xffff, 0x3f80_0000, 0x8000_0000, u32::MAX];
    let choices = mix(first ^ seed.rotate_left(32));
    std::array::from_fn(|index| {
        let (choice, bits) = ((choices >> (8 * index)) as usize, mix(choices.wrapping_add(index as u64)));
        let sparse = (bits & bits >> 32 & choices >> 32) as u32;
        if index == 0 { first as u32 } else { [EDGES[choice >> 2 & 7], bits as u32, sparse, sparse][choice & 3] }
    })
}

/// SplitMix64's finaliser.
fn mix(value: u64) -> u64 {
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}
