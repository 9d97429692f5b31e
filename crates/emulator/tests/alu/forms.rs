//! One form of every opcode, from LLVM's list in the tests of `wavelens-isa`.

use wavelens_emulator::alu;
use wavelens_emulator::wave::{FIRST_AGPR, SINK, Wave};
use wavelens_isa::{File, Instruction, Registers, Target, Traits};
use wavelens_meaning::{Meaning, Words};

/// Each form on each target that has it.
pub fn all() -> impl Iterator<Item = Instruction> {
    include_str!("../../../isa/tests/forms.tsv").lines().filter(|line| !line.starts_with('#')).flat_map(|line| {
        let [targets, words, ..] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let words = words.split(' ').map(|word| u32::from_str_radix(word, 16).unwrap());
        let bytes: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
        targets.split(' ').map(move |target| {
            let wave = if target.contains(".w32") { wavelens_isa::Wave::W32 } else { wavelens_isa::Wave::W64 };
            let plain: Target = format!("gfx{}", target.split('.').next().unwrap()).parse().unwrap();
            Target { wave, ..plain }.decode(&bytes).unwrap()
        })
    })
}

fn has_a_line(instruction: &Instruction) -> bool {
    instruction.opcode().is_some_and(|opcode| {
        Meaning::of(opcode).is_rust() || opcode.matrix_shape().is_some() && !Meaning::of(opcode).is(Words::REFUSED)
    })
}

#[test]
fn every_form_with_a_line_runs_and_changes_only_what_it_writes() {
    const VECTORS: u16 = 320;
    let (mut random, mut count) = (fastrand::Rng::with_seed(1), 0);
    let mut waves = ["gfx1100", "gfx900"].map(|processor| Wave::new(processor.parse().unwrap(), VECTORS.into()));
    for wave in &mut waves {
        (0..VECTORS).for_each(|register| wave.vector_mut(register).fill_with(|| random.u32(..)));
    }
    for instruction in all().filter(has_a_line) {
        let operation = alu::decode(&instruction).unwrap_or_else(|| panic!("{instruction:?} has no operation"));
        let wave = &mut waves[instruction.target().wave.lanes() as usize / 64];
        wave.scalars[..128].fill_with(|| random.u32(..));
        (wave.target, wave.mode, wave.scalars[usize::from(Registers::M0)]) =
            (instruction.target(), random.u32(..1024), 0);
        let before = wave.clone();
        operation.run(wave);

        let mut written = Vec::new();
        instruction.accesses(|access| written.extend(access.writes.then_some(access.registers)));
        let is_written = |file, number| {
            written.iter().any(|it| it.file == file && (it.first..it.first + it.count).contains(&number))
        };
        let is_register = |code| ![Registers::VCCZ, Registers::EXECZ, SINK.into()].contains(&(code as u16));
        for code in (0..256).filter(|&code| is_register(code) && !is_written(File::Scalar, code as u16)) {
            assert_eq!(wave.scalars[code], before.scalars[code], "{instruction:?} changed scalar {code}");
        }
        let on = if instruction.is(Traits::MFMA | Traits::WMMA) { before.all_lanes() } else { before.exec() };
        for number in (0..VECTORS).filter(|&number| wave.vector(number) != before.vector(number)) {
            let file = if number < FIRST_AGPR { File::Vector } else { File::Accumulator };
            assert!(is_written(file, number % FIRST_AGPR), "{instruction:?} changed vector {number}");
            for lane in (0..64).filter(|lane| on >> lane & 1 == 0) {
                assert_eq!(wave.vector(number)[lane], before.vector(number)[lane], "{instruction:?}, lane {lane}");
            }
        }
        count += 1;
    }
    assert!(count > 10_000, "only {count} forms ran");
}
