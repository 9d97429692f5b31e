//! The four statuses, and their reasons.

use wavelens_isa::{Status, Target, Wave};

use crate::{assert_none, bytes, decode, rows, target, words};

#[test]
fn reported_encodings_read_as_the_hardware_runs_them() {
    assert_none(rows(include_str!("../cases.tsv")).filter_map(|[name, processor, lanes, words, statuses, text]| {
        let wave = Wave::from_lanes(lanes.parse().unwrap()).unwrap();
        let instruction = decode(Target { wave, ..target(processor) }, words);
        let (printed, status) = (instruction.to_string(), instruction.status());
        let shown = if text.contains(' ') { &printed } else { printed.split(' ').next().unwrap() };
        let is_explained = status == Status::Legal || !instruction.notes().is_empty();
        let holds = shown == text && statuses.split('|').any(|right| right == status.name()) && is_explained;
        (!holds).then(|| format!("{name}: {instruction:?} is {status:?}"))
    }));
}

/// The words are from AMD's AITER, and the text is that of `llvm-objdump` 22. The manual gives the scales two op_sel bits.
#[test]
fn a_third_op_sel_bit_of_the_scales_is_stray() {
    let instruction = decode(target("gfx950"), "d3ac6000 00022f19 d3ad0c40 8d038100");
    let operands = "v[64:67], a[0:3], v[192:195], v[64:67], v25, v23 op_sel_hi:[0,0,0] cbsz:4 blgp:4";
    assert_eq!(instruction.to_string(), format!("v_mfma_scale_f32_16x16x128_f8f6f4 {operands}"));
    assert_eq!(instruction.status(), Status::Stray);
}

#[test]
fn an_illegal_instruction_names_its_rule() {
    for (name, words, rule) in [
        ("gfx1030", "f42c1a1e 50000000", "register-range"),
        ("gfx1010", "87903100", "alignment"),
        ("gfx90a", "d2800001 00020902", "alignment"),
        ("gfx900", "d1010000 00000200", "constant-bus"),
        ("gfx900", "d1340000 20020501", "modifier"),
        ("gfx802", "f0481f00 00020501", "dmask"),
        ("gfx1100", "c8c62d02 16142b02", "dual"),
        ("gfx1100.w64", "c91a4b1c 0a126f2e", "dual"),
        ("gfx900", "be8000d1", "operand"),
    ] {
        let instruction = decode(target(name), words);
        assert_eq!((instruction.status(), instruction.notes()[0].rule), (Status::Illegal, rule), "{instruction:?}");
    }
}

#[test]
fn an_unknown_opcode_takes_its_encodings_length_and_names_who_knows_it() {
    // v_mfma_f32_32x32x1f32, then a VOP1 opcode that no processor has, with a literal and with DPP.
    let elsewhere = decode(target("gfx900"), "d3c00000 04020300");
    assert_eq!((elsewhere.status(), elsewhere.to_string().as_str()), (Status::Unknown, ".long 0xd3c00000, 0x04020300"));
    assert!(elsewhere.notes()[0].help.as_ref().unwrap().contains("gfx90a"));
    assert_eq!(decode(target("gfx1030"), "7e01feff 12345678").status(), Status::Unknown);
    assert_eq!(decode(target("gfx1030"), "7e01fefa ff00e401").status(), Status::Unknown);
}

#[test]
fn an_instruction_that_is_cut_short_is_unknown() {
    let code = bytes(&words("bf800000 d761000b"));
    let all: Vec<_> =
        target("gfx1030").instructions(&code).map(|(at, one)| (at, one.status(), one.is_cut_short())).collect();
    assert_eq!(all, [(0, Status::Legal, false), (4, Status::Unknown, true)]);
    assert_eq!(target("gfx1030").decode(&code[..3]), None);
}
