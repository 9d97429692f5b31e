//! Runs `cases.txt`.

use wavelens_emulator::wave::{FIRST_AGPR, Wave};
use wavelens_isa::Registers;

/// Hexadecimal bits, or an f32 with a point.
fn number(text: &str) -> u64 {
    if text.contains('.') {
        text.parse::<f32>().unwrap().to_bits().into()
    } else {
        u64::from_str_radix(text, 16).unwrap()
    }
}

enum Place {
    /// A register, and one lane or all.
    Vector(u16, Option<usize>),
    Scalar(u16),
    Mask(u16),
    Mode,
    HighBits,
}

fn place(name: &str) -> Place {
    let (name, lane) = name.split_once('@').map_or((name, None), |(name, lane)| (name, lane.parse().ok()));
    match (name, name[1..].parse::<u16>()) {
        ("vcc", _) => Place::Mask(Registers::VCC_LO),
        ("exec", _) => Place::Mask(Registers::EXEC_LO),
        ("scc", _) => Place::Scalar(Registers::SCC),
        ("m0", _) => Place::Scalar(Registers::M0),
        ("mode", _) => Place::Mode,
        ("msb", _) => Place::HighBits,
        (_, number) if name.starts_with('s') => Place::Scalar(number.unwrap()),
        (_, number) => Place::Vector(number.unwrap() + if name.starts_with('a') { FIRST_AGPR } else { 0 }, lane),
    }
}

fn set(wave: &mut Wave, name: &str, value: &str) {
    match place(name) {
        Place::Vector(register, _) if value == "lane" => {
            wave.vector_mut(register).0 = std::array::from_fn(|at| at as u32)
        }
        Place::Vector(register, None) => wave.vector_mut(register).fill(number(value) as u32),
        Place::Vector(register, Some(lane)) => wave.vector_mut(register)[lane] = number(value) as u32,
        Place::Scalar(code) => wave.set_scalar(code, number(value) as u32),
        Place::Mask(code) => wave.set_mask(code, number(value)),
        Place::Mode => wave.mode = number(value) as u32,
        Place::HighBits => wave.vgpr_msb = number(value) as u8,
    }
}

fn get(wave: &Wave, name: &str) -> Vec<u64> {
    match place(name) {
        Place::Vector(register, None) => wave.vector(register)[..wave.lanes()].iter().map(|&it| it.into()).collect(),
        Place::Vector(register, Some(lane)) => vec![wave.vector(register)[lane].into()],
        Place::Scalar(code) => vec![wave.scalar(code).into()],
        Place::Mask(code) => vec![wave.mask(code)],
        Place::Mode | Place::HighBits => unreachable!("no ALU instruction writes {name}"),
    }
}

#[test]
fn each_case_gives_what_the_manuals_say() {
    let mut wrong = Vec::new();
    for line in include_str!("cases.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let [processor, text, before, after] = line.split(" | ").map(str::trim).collect::<Vec<_>>()[..] else {
            panic!("{line}: expected four columns");
        };
        let pairs = |column: &'static str| column.split_whitespace().filter_map(|pair| pair.split_once('='));
        let mut wave = super::wave(processor);
        pairs(before).for_each(|(name, value)| set(&mut wave, name, value));
        super::run(&mut wave, text);
        for (name, value) in pairs(after) {
            if let Some(found) = get(&wave, name).into_iter().find(|&found| found != number(value)) {
                wrong.push(format!("{line}: {name} is {found:x}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
