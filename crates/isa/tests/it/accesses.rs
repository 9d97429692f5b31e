//! What instructions read and write, against LLVM's own lists.

use std::collections::BTreeSet;

use wavelens_isa::{Field, File, Flow, Instruction, Part, Registers, Target, Unit, Variant, Wave};

use crate::{assert_none, decode, recorded_forms, target};

type Set = BTreeSet<(File, u16)>;

/// The single registers that one of LLVM's columns names.
fn recorded(column: &str, target: Target, instruction: &Instruction) -> Set {
    let text = instruction.to_string();
    let mask = if text.contains("exec_b32") || target.wave == Wave::W32 && !text.contains("exec_b64") { 1 } else { 2 };
    let mut set = Set::new();
    for name in column.split_whitespace() {
        let (file, first, count) = match name {
            "+vcc" => (File::Scalar, Registers::VCC_LO, mask),
            "+exec" => (File::Scalar, Registers::EXEC_LO, mask),
            "+vcc_lo" => (File::Scalar, Registers::VCC_LO, 1),
            "+m0" => (File::Scalar, Registers::M0, 1),
            "+scc" => (File::Scalar, Registers::SCC, 1),
            // From gfx10 no instruction can name it.
            "+flat_scr" if target.processor.has_null() => continue,
            _ if name.starts_with('+') && name != "+flat_scr" => continue,
            _ => {
                let Some(found) = registers(name.replace("+flat_scr", "flat_scratch").as_str(), target) else {
                    continue;
                };
                (found.file, found.first, found.count)
            }
        };
        set.extend((first..first + count).map(|number| (file, number)));
    }
    set
}

fn registers(name: &str, target: Target) -> Option<Registers> {
    let whole = name.trim_end_matches(".l").trim_end_matches(".h");
    let numbers: Vec<u16> = whole[1..].split(['[', ':', ']']).filter_map(|number| number.parse().ok()).collect();
    let run = |file| Registers {
        file,
        first: numbers[0],
        count: numbers[numbers.len() - 1] - numbers[0] + 1,
        part: Part::Whole,
    };
    match (whole.as_bytes()[0], numbers.is_empty()) {
        (b'v', false) => Some(run(File::Vector)),
        (b'a', false) => Some(run(File::Accumulator)),
        _ => {
            let mut all = (0..255).flat_map(|first| {
                [1, 2, 3, 4, 8, 16].map(|count| Registers { file: File::Scalar, first, count, part: Part::Whole })
            });
            all.find(|candidate| candidate.name(target) == whole.replace("src_scc", "scc")).filter(|_| whole != "null")
        }
    }
}

fn ours(instruction: &Instruction) -> (Set, Set) {
    let (mut writes, mut reads) = (Set::new(), Set::new());
    instruction.accesses(|access| {
        let Registers { file, first, count, .. } = access.registers;
        let each = (first..first + count).map(|number| (file, number));
        writes.extend(each.clone().filter(|_| access.writes));
        reads.extend(each.filter(|_| access.reads));
    });
    (writes, reads)
}

/// Instructions for which LLVM's lists disagree with the manuals, by a part of their text.
const LISTED_WRONGLY: [(&str, &str); 8] = [
    ("image_atomic", "it writes its data only if it returns"),
    ("movrel", "the shifted register is a destination, and exec is read"),
    ("swaprel", "exec is read"),
    ("s_bitset", "it reads its destination, not a third register"),
    ("s_subvector", "it also writes its register"),
    ("_sdwa s[", "it writes the SGPRs that it names, not vcc too"),
    (":: v_dual_fmac", "LLVM loses the lowest bit of the accumulator's number"),
    (":: v_dual_dot2acc", "the same"),
];

/// Whether the manuals have an instruction read a register, or not, where LLVM's list says the opposite.
fn differs_by_the_manual(instruction: &Instruction, register: (File, u16), is_written: bool) -> bool {
    let text = instruction.to_string();
    let is_in = |parts: &[&str]| parts.iter().any(|part| text.contains(part));
    match register {
        // LLVM ties a destination to its old value wherever some lanes or bits may stay, and not always where they are read.
        (File::Vector, _) if is_written => {
            instruction.variant() == Variant::Dpp
                || is_in(&["d16", "mix", "cvt_", "permlane", "bvh", "pk_fmac", "interp_p2"])
        }
        (File::Accumulator, _) => is_written && is_in(&["d16"]),
        // It lists the sources that an export has turned off.
        (File::Vector, _) => instruction.unit() == Unit::Export && is_in(&["off"]),
        // LDS needs m0 only up to gfx8, for GDS, and for the instructions that take an address from it.
        (_, Registers::M0) => matches!(instruction.unit(), Unit::Lds | Unit::Interp) || is_in(&["barrier"]),
        // A conditional move may keep its destination, and a load to LDS also finds scratch through flat_scratch.
        _ => is_written && is_in(&["cmov"]) || instruction.unit() == Unit::Scratch && is_in(&["lds"]),
    }
}

#[test]
fn reads_and_writes_agree_with_llvm() {
    let forms = recorded_forms().filter(|(_, [.., reads])| *reads != "?");
    assert_none(forms.filter_map(|(target, [words, _, writes, reads])| {
        let instruction = decode(target, words);
        let (our_writes, our_reads) = ours(&instruction);
        let (writes, reads) = (recorded(writes, target, &instruction), recorded(reads, target, &instruction));
        let is_excused = LISTED_WRONGLY.iter().any(|(part, _)| instruction.to_string().contains(part));
        let mut differing = our_reads.symmetric_difference(&reads);
        let reads_agree = differing.all(|&one| differs_by_the_manual(&instruction, one, our_writes.contains(&one)));
        (!is_excused && (our_writes != writes || !reads_agree)).then(|| {
            let (writes, reads) = (&our_writes ^ &writes, &our_reads ^ &reads);
            format!("{instruction:?} differs in writes {writes:?} and reads {reads:?}")
        })
    }));
}

fn named(name: &str, text: &str, wanted: impl Fn(bool, bool) -> bool) -> Vec<String> {
    let (target, mut names) = (target(name), Vec::new());
    let visit = |access: wavelens_isa::Access| {
        names.extend(wanted(access.reads, access.writes).then(|| access.registers.name(target)))
    };
    target.assemble(text).unwrap().accesses(visit);
    names
}

#[test]
fn halves_and_tuples_into_vcc_are_exact() {
    let written = |name, text| named(name, text, |_, writes| writes);
    assert_eq!(written("gfx1100", "v_add_f16 v1.h, v2.l, v3.h"), ["v1.h"]);
    assert_eq!(written("gfx900", "ds_read_u16_d16_hi v1, v0"), ["v1.h"]);
    assert_eq!(written("gfx1030", "s_load_dwordx4 s[104:107], s[0:1], 0"), ["s[104:107]"]);
    assert_eq!(written("gfx1030", "v_cmp_eq_u32 vcc_lo, v0, v1"), ["vcc_lo"]);
    assert_eq!(written("gfx1030.w64", "v_cmp_eq_u32 vcc, v0, v1"), ["vcc"]);
}

#[test]
fn modifiers_decide_what_is_read_and_written() {
    let (read, written) =
        (|text| named("gfx900", text, |reads, _| reads), |text| named("gfx900", text, |_, writes| writes));
    assert_eq!(written("buffer_atomic_add v1, off, s[0:3], 0"), [""; 0]);
    assert_eq!(written("buffer_atomic_add v1, off, s[0:3], 0 glc"), ["v1"]);
    assert_eq!(read("v_mov_b32_sdwa v1, v2 dst_sel:BYTE_0 dst_unused:UNUSED_PRESERVE"), ["v1", "v2", "exec"]);
    assert_eq!(read("v_mov_b32_sdwa v1, v2 dst_sel:BYTE_0 dst_unused:UNUSED_PAD"), ["v2", "exec"]);
    assert_eq!(read("ds_write_b32 v0, v1"), ["v0", "v1", "exec"]);
    assert_eq!(read("ds_write_b32 v0, v1 gds"), ["v0", "v1", "exec", "m0"]);
}

#[test]
fn branches_count_from_the_start_of_the_instruction() {
    let flow = |name, text| target(name).assemble(text).unwrap().flow();
    assert_eq!(flow("gfx900", "s_branch -1"), Flow::Jump(0));
    assert_eq!(flow("gfx900", "s_cbranch_execz 3"), Flow::Branch(16));
    assert_eq!(flow("gfx900", "s_call_b64 s[0:1], 1"), Flow::Call(8));
    assert_eq!(flow("gfx900", "s_swappc_b64 s[30:31], s[4:5]"), Flow::IndirectCall);
    assert_eq!(flow("gfx1250", "s_add_pc_i64 0x100"), Flow::Jump(0x108));
    assert_eq!(flow("gfx1250", "s_add_pc_i64 s[0:1]"), Flow::IndirectJump);
}

#[test]
fn a_field_can_be_changed() {
    let nop = target("gfx900").assemble("s_nop 1").unwrap();
    assert_eq!(nop.with_field(Field::Simm16, 7).unwrap().words(), [0xbf80_0007]);
    assert_eq!(nop.with_field(Field::Simm16, 1 << 16), None);
    assert_eq!(nop.with_field(Field::Dmask, 1), None);
}
