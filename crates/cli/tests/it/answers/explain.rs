//! What `explain` says that instructions, rules and directives do.

use serde_json::{Value, json};

use super::run;
use crate::program::{json_lines, run_in};

fn explain(target: &str, question: &str, format: &str) -> String {
    run_in(".".as_ref(), &["explain", "-t", target, "--format", format, question], b"").ok()
}

fn facts(target: &str, question: &str) -> Value {
    json_lines(&explain(target, question, "json")).remove(0)
}

#[test]
fn it_says_what_an_instruction_does() {
    let text = explain("gfx900", "v_subrev_f32 v0, -|v1|, s2", "text");
    assert!(text.contains("does    d = b - a\nwhere   d is v0 (f32), a is -|v1| (f32), b is s2 (f32)\n"), "{text}");
    assert_eq!(facts("gfx900", "v_add_u32 v0, v1, v2 clamp")["does"], "d = a.saturating_add(b)");
    assert_eq!(facts("gfx900", "global_load_sbyte")["does"], "Each lane loads i8 from global memory.");
}

/// As the manual of CDNA 3 has it.
#[test]
fn a_matrix_instruction_has_its_passes_and_its_lanes() {
    let text = explain("gfx942", "v_mfma_f32_32x32x8_f16 a[16:31], v[4:5], v[6:7], a[16:31]", "text");
    for part in ["8 passes, 32 cycles", "│ v5 │ [0–31][2–3] │ [0–31][6–7] │", "│ a20 │ [8][0–31]  │ [12][0–31]  │"]
    {
        assert!(text.contains(part), "{text}");
    }
    let matrix = &facts("gfx942", "v_mfma_f32_32x32x8_f16")["matrix"];
    assert_eq!((&matrix["passes"], &matrix["a"]["elements"][8 + 7]), (&json!(8), &json!([0, 1, 7, 33, 1, 16])));
}

#[test]
fn a_pattern_lists_what_fits() {
    let found = facts("gfx90a", "V_MFMA_F64*");
    let names = Vec::from_iter(found["matches"].as_array().unwrap().iter().map(|it| &it["mnemonic"]));
    assert_eq!(names, ["v_mfma_f64_16x16x4f64", "v_mfma_f64_4x4x4f64"]);
    assert!(run(".", "explain -t gfx900 v_mfma*").refused().contains("gfx900 has no instruction that fits"));
    assert!(run(".", "explain *").ok().contains("v_wmma_f32_16x16x16_f16"));
}

#[test]
fn rules_and_directives_are_explained() {
    assert_eq!(facts("gfx900", "error[missing-wait]: pasted")["rule"], "missing-wait");
    assert!(run(".", "explain lds-race").ok().contains("a rule of `wavelens run`"));
    assert!(run(".", "explain missing-wiat").refused().contains("nearest known: missing-wait"));
    assert_eq!(facts("gfx900", ".amdhsa_ieee_mode 0")["descriptor"][0]["bits"], json!([23, 23]));
    assert!(run(".", "explain -t gfx1200 .amdhsa_ieee_mode").refused().contains("gfx1200 has no"));
    assert!(run(".", "explain .p2algn").refused().contains("did you mean .p2align"));
}

#[test]
fn every_directive_of_the_manual_is_explained() {
    let manual = include_str!("../../../../../docs/assembler.md");
    let section = manual.split_once("## Directives").unwrap().1.split_once("\n## ").unwrap().0;
    let rows = section.lines().filter(|line| line.starts_with('|'));
    let quoted = rows.flat_map(|row| row.split('`').skip(1).step_by(2)).filter_map(|text| text.split(' ').next());
    let names = Vec::from_iter(quoted.filter(|name| name.starts_with('.') && *name != ".cfi_*"));
    let explained = run(".", "explain .*").ok();
    let is_missing = |name: &&&str| explained.lines().all(|line| line.split(' ').next() != Some(name));
    assert_eq!(Vec::from_iter(names.iter().filter(is_missing)), [&""; 0]);
    assert!(names.len() > 100);
}
