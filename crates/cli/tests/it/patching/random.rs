//! Random edits to compiled programs, judged by LLVM's tools.

use std::collections::BTreeMap;

use super::meaning::{assert_same, meaning};
use super::{Bench, DELETED, INSERTED};

/// The address and the size of each function, by name.
fn functions(bench: &Bench, file: &str) -> BTreeMap<String, (u64, u64)> {
    let function = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [address, size, "T" | "t" | "W", name] => {
            Some((name.into(), (u64::from_str_radix(address, 16).ok()?, u64::from_str_radix(size, 16).ok()?)))
        }
        _ => None,
    };
    bench.tool(&format!("llvm-nm-22 -S {file}")).lines().filter_map(function).collect()
}

/// Inserts instructions into some functions and deletes some of their waits. Gives the names of those too.
fn edited(source: &str, random: &mut fastrand::Rng) -> (String, Vec<String>) {
    let (mut text, mut names, mut is_chosen) = (String::new(), Vec::new(), false);
    let (most, share) = ([1, 3, 300][random.usize(..3)], random.u32(4..40));
    for line in source.lines() {
        if let Some(name) = line.strip_prefix(".type ").and_then(|rest| rest.strip_suffix(", @function")) {
            is_chosen = random.u32(..3) == 0 || source.contains(".wavelens_replace");
            names.extend(is_chosen.then(|| name.to_owned()));
        }
        let is_instruction = line.starts_with(".Lpc") || line.starts_with('\t') && !line.starts_with("\t.");
        if is_chosen && is_instruction && random.u32(..share) == 0 {
            (0..random.u32(1..=most))
                .for_each(|_| text += &format!("\t{INSERTED}{}\n", [7, 0x1234][random.usize(..2)]));
        }
        if !(is_chosen && line.trim_start().starts_with(DELETED) && random.u32(..4) == 0) {
            text += &format!("{line}\n");
        }
    }
    (text, names)
}

#[test]
#[ignore = "needs LLVM 22 with clang"]
fn every_address_reaches_what_it_did_or_nothing_is_written() {
    let (bench, mut random) = (Bench::new(), fastrand::Rng::with_seed(13));
    let (mut written, mut refused, mut moved) = (0, 0, 0);
    for round in 0..16 {
        let processor = ["gfx803", "gfx942", "gfx1100", "gfx1201", "gfx942", "gfx1250"][random.usize(..6)];
        // The data lies a page or two from the code, so that many of these biases lead into it.
        let mut flags = format!("-O{} -g -DBIAS={} --offload-arch={processor}", round % 4, random.u32(1100..2600));
        flags += if random.bool() { " -fexperimental-relative-c++-abi-vtables" } else { "" };
        flags += if processor == "gfx942" { " -mllvm -amdgpu-kernarg-preload-count=8" } else { "" };
        bench.compile(&format!("--cuda-device-only --no-gpu-bundle-output {flags} reaching.hip -o old.co"));
        let (before, old_functions) = (meaning(&bench, "old.co"), functions(&bench, "old.co"));
        for choice in ["", "", "-k biased", "-k twice", "-k Square"] {
            let (source, edited) = edited(&bench.source(&format!("old.co {choice}")), &mut random);
            _ = std::fs::remove_file(bench.0.path().join("patched"));
            let run = bench.patch("old.co", &source);
            if run.status != 0 {
                assert!(run.status == 2 && !bench.0.path().join("patched").exists(), "{flags} {choice}");
                refused += 1;
                continue;
            }
            assert_same(&meaning(&bench, "patched"), &before, &format!("{flags} {choice}"));
            let new_functions = functions(&bench, "patched");
            let mut addresses = String::new();
            for (name, &(address, size)) in old_functions.iter().filter(|(name, _)| !edited.contains(name)) {
                assert_eq!(new_functions[name], (address, size), "{flags} {choice}: {name}");
                (address..address + size).step_by(20).for_each(|address| addresses += &format!(" {address:#x}"));
            }
            let callers = |file| bench.tool(&format!("llvm-symbolizer-22 --obj={file} 0{addresses}"));
            assert_eq!(callers("patched"), callers("old.co"), "{flags} {choice}");
            written += 1;
            moved += old_functions.iter().filter(|(name, old)| new_functions[*name].0 != old.0).count();
        }
    }
    assert!(written >= 9 * refused && moved > written / 2, "{written} written, {refused} refused, {moved} moved");
}
