//! Any words come back through source text, and no text makes the assembler panic.

use wavelens_isa::{Halves, Skimmer, Status, Target, Text};

use crate::{assert_none, bytes, decode, recorded_forms, target, words};

/// SplitMix64, from a fixed seed.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 32) as usize % bound
    }
}

#[test]
fn varied_forms_come_back_through_source() {
    let mut random = Random(1);
    let samples = recorded_forms().flat_map(|form| [form; 12]);
    assert_none(samples.filter_map(|(target, [recorded, ..])| {
        let (target, mut varied) = (Target { halves: Halves::Named, ..target }, words(recorded));
        for _ in 0..=random.below(3) {
            let (word, at) = (random.below(varied.len()), random.below(32));
            varied[word] ^= ([1, 1, 3, 0xf, 0xff][random.below(5)] & random.below(256) as u32 | 1) << at;
        }
        // A source of a VOP3 seldom becomes a literal by chance.
        if let (Some(sources), source @ ..3) = (varied.get_mut(1), random.below(9)) {
            *sources = *sources & !(0x1ff << (9 * source)) | 0xff << (9 * source);
        }
        varied.resize_with(5, || [0, 1, 0x3c00, 0x3f80_0000, u32::MAX, random.below(1 << 32) as u32][random.below(6)]);
        let (instruction, mut line) = (target.decode(&bytes(&varied)).unwrap(), Text::new());
        let skimmed = |code: &[u8]| Skimmer::new(target).skim(code) == target.decode(code).map(|read| read.raw());
        assert!(skimmed(&bytes(&varied)) && skimmed(&bytes(&varied)[..random.below(20)]), "{instruction:?}");
        let (is_text, line) = (instruction.print_source(&mut line, None), line.to_string());
        let holds = match is_text {
            true => target.assemble(line.split(';').next().unwrap()) == Ok(instruction),
            false => instruction.status() != Status::Legal || line.contains("compr"),
        };
        let is_explained = instruction.status() == Status::Legal || !instruction.notes().is_empty();
        (!holds || !is_explained).then(|| format!("{instruction:?} as {line}"))
    }));
}

#[test]
fn rare_literals_come_back_as_instructions() {
    for (name, words, text) in [
        ("gfx1201", "d6810855 000000ff 00000420", "v_s_exp_f16 s85, 0x420 stray:1<<11"),
        (
            "gfx1250",
            "48206120 990f4c8a ffffffff",
            "v_fmaak_f64 v[16:17], v[32:33], v[48:49], lit64(0xffffffff990f4c8a)",
        ),
        ("gfx1250", "040004fe 990f4c8a ffffffff", "v_add_f64_e32 v[0:1], lit64(0xffffffff990f4c8a), v[2:3]"),
    ] {
        let (instruction, mut line) = (decode(target(name), words), Text::new());
        instruction.print_source(&mut line, None);
        assert_eq!(line.to_string(), text);
        assert_eq!(target(name).assemble(text), Ok(instruction));
    }
}

#[test]
fn damaged_text_is_refused_within_its_own_bounds() {
    let mut random = Random(2);
    for (target, [_, text, ..]) in recorded_forms().step_by(3) {
        let mut damaged = text.as_bytes().to_vec();
        let at = random.below(damaged.len());
        match random.below(3) {
            0 => damaged.truncate(at),
            1 => damaged[at] = b"[]():,|-.0x9 \"vs"[random.below(16)],
            _ => drop(damaged.splice(at..at, *b"99999999999999999999")),
        }
        let damaged = String::from_utf8(damaged).unwrap();
        if let Err(refusal) = target.assemble(&damaged) {
            let is_within =
                matches!(&refusal.place, Some(wavelens_isa::Place::Text(range)) if range.end <= damaged.len());
            assert!(is_within, "{damaged}: {refusal:?}");
        }
    }
}
