//! Runs assembly text along random paths with real queues of operations. It shares nothing with the checker.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// How a generation counts.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Counting {
    StoresWithLoads,
    StoresApart,
    Split,
}

type Register = (char, u32);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Queue {
    Vector,
    Lds,
    Scalar,
}

/// The lines, counted from 1, that use a register too early on one of `paths` random paths from line `start`.
pub fn early_uses(source: &str, start: usize, counting: Counting, paths: usize) -> BTreeSet<usize> {
    let lines: Vec<_> = source.lines().map(|line| line.split(';').next().unwrap().trim()).collect();
    let labels: BTreeMap<_, _> =
        lines.iter().enumerate().filter_map(|(at, line)| Some((line.strip_suffix(':')?, at))).collect();
    let statements: Vec<_> = lines.iter().map(|line| line.split_once([' ', '\t']).unwrap_or((line, ""))).collect();
    let (mut found, mut rng) = (BTreeSet::new(), fastrand::Rng::with_seed(1));
    for _ in 0..paths {
        let (mut at, mut queues) = (start - 1, BTreeMap::<Queue, VecDeque<Vec<Register>>>::new());
        for _ in 0..4 * lines.len() {
            let (mnemonic, operands) = statements[at];
            at += 1;
            if mnemonic == "s_endpgm" || mnemonic.starts_with("s_set") && mnemonic.contains("pc_") {
                break;
            } else if mnemonic == "s_branch" || mnemonic.starts_with("s_cbranch") && rng.bool() {
                at = labels[operands.trim()];
            } else if mnemonic.starts_with("s_wait") {
                for (queue, count) in limits(mnemonic, operands) {
                    let pending = queues.entry(queue).or_default();
                    while pending.len() > count && (queue != Queue::Scalar || count == 0) {
                        pending.pop_front();
                    }
                }
            } else if !mnemonic.starts_with('.') && !issue(mnemonic, operands, counting, &mut queues) {
                found.insert(at);
            }
        }
    }
    found
}

/// Gives whether the instruction's registers were all there.
fn issue(
    mnemonic: &str,
    operands: &str,
    counting: Counting,
    queues: &mut BTreeMap<Queue, VecDeque<Vec<Register>>>,
) -> bool {
    let queue = match mnemonic.split('_').next().unwrap() {
        "global" | "buffer" | "scratch" | "flat" if !mnemonic.contains("prefetch") => Some(Queue::Vector),
        "ds" => Some(Queue::Lds),
        _ => mnemonic.starts_with("s_load").then_some(Queue::Scalar),
    };
    let returns = ["load", "read", "rtn"].iter().any(|word| mnemonic.contains(word))
        || mnemonic.contains("atomic") && ["glc", "sc0", "RETURN"].iter().any(|word| operands.contains(word));
    let (first, rest) = operands.split_once(',').unwrap_or((operands, ""));
    let (results, sources) =
        if queue.is_some() && returns { (registers(first), registers(rest)) } else { (vec![], registers(operands)) };
    let overwrites_in_order = queue == Some(Queue::Lds) || queue == Some(Queue::Vector) && counting < Counting::Split;
    let is_early = queues.iter().any(|(&other, pending)| {
        let at_stake = |register| {
            sources.contains(register) || results.contains(register) && !(overwrites_in_order && queue == Some(other))
        };
        pending.iter().flatten().any(at_stake)
    });
    if let Some(queue) =
        queue.filter(|&queue| returns || queue != Queue::Vector || counting == Counting::StoresWithLoads)
    {
        queues.entry(queue).or_default().push_back(results);
    }
    !is_early
}

fn limits(mnemonic: &str, operands: &str) -> Vec<(Queue, usize)> {
    let constant = || usize::from_str_radix(operands.trim().trim_start_matches("0x"), 16).unwrap();
    let field =
        |name: &str| operands.split_once(name).map(|(_, rest)| rest[1..rest.find(')').unwrap()].parse().unwrap());
    match mnemonic {
        "s_waitcnt" => [(Queue::Vector, "vmcnt"), (Queue::Lds, "lgkmcnt"), (Queue::Scalar, "lgkmcnt")]
            .into_iter()
            .filter_map(|(queue, name)| Some((queue, field(name)?)))
            .collect(),
        "s_wait_loadcnt" => vec![(Queue::Vector, constant())],
        "s_wait_dscnt" => vec![(Queue::Lds, constant())],
        "s_wait_kmcnt" => vec![(Queue::Scalar, constant())],
        "s_wait_loadcnt_dscnt" => vec![(Queue::Vector, constant() >> 8), (Queue::Lds, constant() & 0xff)],
        "s_wait_storecnt_dscnt" => vec![(Queue::Lds, constant() & 0xff)],
        _ => vec![],
    }
}

fn registers(operands: &str) -> Vec<Register> {
    let words = operands.split(|c: char| !c.is_alphanumeric() && !"[:_".contains(c));
    let ranges = words.filter_map(|word| {
        let file = word.chars().next().filter(|file| "vsa".contains(*file))?;
        let numbers = word[1..].trim_start_matches('[');
        let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
        Some((first.parse().ok()?..=last.parse().ok()?).map(move |number| (file, number)))
    });
    ranges.flatten().collect()
}
