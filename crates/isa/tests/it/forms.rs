//! Every opcode prints and assembles as LLVM has it.

use std::collections::BTreeSet;

use wavelens_isa::{Mnemonic, Processor};

use crate::{assert_none, decode, recorded_forms, target, words};

#[test]
fn every_form_prints_as_llvm_prints_it() {
    // LLVM cannot disassemble gfx6 and gfx7, so the size of their image addresses is that of the source.
    let printed = recorded_forms().filter(|(_, [_, text, writes, _])| !(text.starts_with("image") && *writes == "?"));
    assert_none(printed.filter_map(|(target, [words, text, ..])| {
        let instruction = decode(target, words);
        (instruction.to_string() != text).then(|| format!("{instruction:?}, not {text}"))
    }));
}

#[test]
fn every_form_assembles_to_llvms_words() {
    assert_none(recorded_forms().filter_map(|(target, [expected, text, ..])| match target.assemble(text) {
        Ok(instruction) if instruction.words() == words(expected) => None,
        outcome => Some(format!("{target} {text}: {outcome:?}, not {expected}")),
    }));
}

#[test]
fn the_recorded_forms_reach_every_mnemonic_that_llvm_knows() {
    let instructions = recorded_forms().map(|(target, [words, ..])| decode(target, words));
    let reached: BTreeSet<_> = instructions.flat_map(|one| [one.mnemonic(), one.second_mnemonic()]).flatten().collect();
    let left: Vec<_> = Mnemonic::all().filter(|mnemonic| !reached.contains(mnemonic)).map(Mnemonic::name).collect();
    assert_eq!(left, ["image_gather4h_pck", "image_gather8h_pck"]);
}

/// Opcodes 74 and 75 of the Vega manual's MIMG table.
#[test]
fn opcodes_that_only_the_manual_has_are_known() {
    let text = |words| decode(target("gfx900"), words).to_string();
    assert_eq!(text("f1280300 00620400"), "image_gather4h_pck v[4:5], v0, s[8:15], s[12:15] dmask:0x3");
    assert_eq!(text("f12c0100 00620400"), "image_gather8h_pck v4, v0, s[8:15], s[12:15] dmask:0x1");
}

#[test]
fn a_generic_target_has_what_all_its_processors_have() {
    let has = |name: &str, mnemonic| Mnemonic::find(mnemonic).unwrap().exists_on(Processor::find(name).unwrap());
    assert!(has("gfx900", "v_mad_mix_f32") && has("gfx906", "v_fma_mix_f32"));
    assert!(!has("gfx9-generic", "v_mad_mix_f32") && !has("gfx9-generic", "v_fma_mix_f32"));
    assert!(has("gfx942", "v_cvt_pk_fp8_f32") && !has("gfx9-4-generic", "v_cvt_pk_fp8_f32"));
    assert!(has("gfx1150", "s_add_f32") && !has("gfx11-generic", "s_add_f32"));
}
