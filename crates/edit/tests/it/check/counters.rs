//! The analysis of the counters, against a simulation and against clang.

use std::fmt::Write;
use std::process::Command;

use wavelens_isa::Severity;

use super::simulation::{Counting, early_uses};
use super::{assemble, faults, fix, options, text_of};

const GENERATIONS: [(&str, Counting); 3] =
    [("gfx942:xnack-", Counting::StoresWithLoads), ("gfx1151", Counting::StoresApart), ("gfx1201", Counting::Split)];

/// Few enough branches that random paths take them all.
fn random_program(random: &mut fastrand::Rng, counting: Counting) -> String {
    let (dword, read) = if counting == Counting::StoresWithLoads { ("dword", "read") } else { ("b32", "load") };
    let (mut text, mut branches) = (String::new(), 0..3);
    for line in 0..16 {
        let (v, s, count, label) = (random.u8(1..6), random.u8(4..7), random.u8(0..3), random.u8(0..=16));
        let waits = match counting {
            Counting::Split => ["loadcnt", "dscnt", "kmcnt"].map(|counter| format!("s_wait_{counter} {count}")),
            _ => ["vmcnt", "lgkmcnt", "lgkmcnt"].map(|counter| format!("s_waitcnt {counter}({count})")),
        };
        let instruction = match random.u8(0..12) {
            0 | 1 => format!("global_load_{dword} v{v}, v0, s[0:1]"),
            2 => format!("global_store_{dword} v0, v{v}, s[0:1]"),
            3 => format!("ds_{read}_b32 v{v}, v0"),
            4 => format!("s_load_{dword} s{s}, s[0:1], 0"),
            5 => format!("v_mov_b32 v9, v{v}"),
            6 => format!("s_mov_b32 s9, s{s}"),
            7 | 8 if branches.next().is_some() => format!("s_cbranch_execz L{label}"),
            _ => waits[random.usize(0..3)].clone(),
        };
        writeln!(text, "L{line}:\n{instruction}").unwrap();
    }
    text + "L16:\ns_endpgm\n"
}

#[test]
fn random_programs_fail_in_simulation_just_where_the_analysis_says() {
    std::thread::scope(|scope| (4..8).for_each(|seed| _ = scope.spawn(move || hold_against_simulation(seed))));
}

fn hold_against_simulation(seed: u64) {
    let (mut random, mut outcomes) = (fastrand::Rng::with_seed(seed), [0; 2]);
    for (target, counting) in GENERATIONS.into_iter().cycle().take(38) {
        let (options, text) = (options(target, 0), random_program(&mut random, counting));
        let (simulated, found) = (early_uses(&text, 1, counting, 200), faults(&assemble(&options, &text)));
        // One finding stands for all the uses that its repair covers.
        assert!(
            found.iter().all(|&(rule, severity, line)| (rule, severity) == ("missing-wait", Severity::Error)
                && simulated.contains(&line)),
            "{found:?}\n{text}"
        );
        assert_eq!(found.is_empty(), simulated.is_empty(), "{text}");
        outcomes[usize::from(found.is_empty())] += 1;
        let repaired = text_of(&fix(&options, &text));
        assert!(early_uses(&repaired, 1, counting, 200).is_empty(), "{repaired}");
    }
    assert!(outcomes.iter().all(|&count| count >= 3), "{outcomes:?}");
}

fn is_counter_wait(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with("s_wait") && !line.starts_with("s_wait_alu") && !line.starts_with("s_waitcnt_depctr")
}

#[test]
#[ignore = "needs clang-22"]
fn compiled_kernels_get_their_waits_back() {
    let by_counting = [
        (Counting::StoresWithLoads, "gfx600 gfx700 gfx803 gfx900 gfx908 gfx90a gfx942 gfx950"),
        (Counting::StoresApart, "gfx1010 gfx1030 gfx1100 gfx1151"),
        (Counting::Split, "gfx1201 gfx1250"),
    ];
    for (counting, target) in
        by_counting.iter().flat_map(|(counting, targets)| targets.split(' ').map(|target| (*counting, target)))
    {
        let kernels = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/check/kernels.c");
        let flags =
            ["--target=amdgcn-amd-amdhsa", &format!("-mcpu={target}"), "-nogpulib", "-O2", "-S", "-o-", kernels];
        let compiled = String::from_utf8(Command::new("clang-22").args(flags).output().unwrap().stdout).unwrap();
        let options = options(target, 0);
        let errors =
            |text: &str| faults(&assemble(&options, text)).iter().filter(|found| found.1 == Severity::Error).count();
        let fails_in_simulation = |text: &str| {
            let starts = (1..).zip(text.lines()).filter(|(_, line)| line.contains(": ") && line.contains("; @"));
            starts.map(|(start, _)| !early_uses(text, start, counting, 20).is_empty()).collect::<Vec<_>>()
        };
        let stripped: String =
            compiled.lines().filter(|line| !is_counter_wait(line)).flat_map(|line| [line, "\n"]).collect();
        let fixed = fix(&options, &stripped);
        let repaired = text_of(&fixed);

        assert_eq!((errors(&compiled), faults(&fixed.source)), (0, vec![]), "{target}");
        assert!(errors(&stripped) > 0, "{target}");
        assert_eq!(
            [&compiled, &stripped, &repaired].map(|text| fails_in_simulation(text)),
            [[false; 6], [true; 6], [false; 6]],
            "{target}"
        );
        let [ours, clangs] =
            [&repaired, &compiled].map(|text| text.lines().filter(|line| is_counter_wait(line)).count());
        println!("{target}: {ours} waits, and clang has {clangs}");
        assert!(ours <= clangs, "{target}: {ours} waits, and clang has {clangs}");
    }
}
