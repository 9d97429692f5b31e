//! `wavelens run --against`

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::program::{PROGRAM, Run, json_lines, run_in};
use crate::running::{SAXPY, run};

/// Each lane loads its word of the buffer into v2, runs these lines, and stores v2.
fn program(lines: &str) -> String {
    format!(
        "s_load_dwordx2 s[0:1], s[0:1], 0\nv_lshlrev_b32 v1, 2, v0\ns_waitcnt 0\nglobal_load_dword v2, v1, s[0:1]\n\
         s_waitcnt 0\n{lines}\nglobal_store_dword v1, v2, s[0:1]\ns_endpgm\n"
    )
}

fn compare(own: &str, other: &str, words: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.s"), program(own)).unwrap();
    fs::write(folder.path().join("b.s"), program(other)).unwrap();
    run(folder.path(), "a.s", &format!("-t gfx900 --against b.s --grid 1 --block 6 {words}"))
}

#[test]
fn both_builds_start_from_the_same_buffers() {
    let ran = compare("v_add_f32 v2, v2, v2", "v_mul_f32 v2, 2.0, v2", "-- f32[6]=random");
    assert!(ran.status == 0 && ran.out.is_empty() && ran.errors.contains("1 written buffer, bit for bit"), "{ran:?}");
}

#[test]
fn a_difference_names_its_elements_and_their_stores() {
    let ran = compare("v_min_u32 v2, 3, v0", "s_nop 0\nv_mov_b32 v2, v0", "--format json -- u32[2,3]");
    let [difference] = &json_lines(&ran.out)[..] else { panic!("{ran:?}") };
    assert_eq!((ran.status, &difference["rule"]), (1, &json!("different-result")));
    assert_eq!(difference["message"], "argument 0 differs in 2 of 6 elements, by up to 2.0");
    let last = &difference["first"][1];
    assert_eq!(json!([last["index"], last["own"]["value"], last["other"]["value"]]), json!([[1, 2], "3", "5"]));
    let stores = ["own", "other"].map(|side| &last[side]["store"]);
    assert_eq!(stores.map(|it| json!([it["instruction"]["line"], it["lane"]])), [json!([7, 5]), json!([8, 5])]);

    let ran = compare("s_endpgm", "v_mov_b32 v2, 1", "-- u8[24]");
    assert!(
        ran.status == 1 && ran.out.contains("a.s stores nothing here") && ran.out.contains("element [8]"),
        "{ran:?}"
    );
}

#[test]
fn a_tolerance_is_for_floats() {
    let status = |own: &str, other: &str, words: &str| {
        compare(&format!("v_mov_b32 v2, {own}"), &format!("v_mov_b32 v2, {other}"), words).status
    };
    let (nan, other_nan, infinity, minus_zero) = ("0x7fc00000", "0xffc00001", "0x7f800000", "0x80000000");
    assert_eq!(["--atol 1", "--atol 0.99"].map(|it| status("1.0", "2.0", &format!("{it} -- f32[6]"))), [0, 1]);
    assert_eq!([status("1.0", "2.0", "--rtol 0.5 -- f32[6]"), status("2.0", "1.0", "--rtol 0.5 -- f32[6]")], [0, 1]);
    for (own, other) in [(nan, other_nan), ("0", minus_zero)] {
        assert_eq!([status(own, other, "-- f32[6]"), status(own, other, "--atol 0 -- f32[6]")], [1, 0]);
    }
    for (own, other) in [(nan, "1.0"), ("1.0", nan), ("1.0", infinity)] {
        assert_eq!(status(own, other, "--rtol 9 -- f32[6]"), 1);
    }
    assert_eq!(status("1", "2", "--atol 9 -- u32[6]"), 1);
    assert_eq!(status("1", "1", "--atol nan -- f32[6]"), 2);
}

#[test]
fn a_difference_is_found_far_into_a_buffer() {
    let far = |value| format!("v_add_u32 v1, 399976, v1\nv_mov_b32 v2, {value}");
    let ran = compare(&far(1), &far(2), "-- u32[100000]");
    assert!(ran.out.contains("6 of 100000 elements") && ran.out.contains("element [99994]"), "{ran:?}");
}

#[test]
fn what_proves_nothing_does_not_pass_in_silence() {
    assert!(compare("s_endpgm", "s_endpgm", "-- f32[6]").errors.contains("proves nothing"));
    let ran = compare("s_endpgm", "s_trap 2", "-- f32[6]");
    assert!(ran.status == 1 && ran.out.contains("error[trap]") && ran.out.contains("b.s"), "{ran:?}");
    assert!(compare("", "v_nothing v0", "-- f32[6]").refused().contains("b.s"));
}

#[test]
fn a_closed_pipe_does_not_hide_a_difference() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.s"), program("")).unwrap();
    fs::write(folder.path().join("b.s"), program("v_mov_b32 v2, 1")).unwrap();
    let words = "run a.s -t gfx900 --against b.s --grid 1 --block 1 --step --listing --counts -- u32[1]";
    let (_, closed) = std::io::pipe().unwrap();
    let done = Command::new(PROGRAM).args(words.split(' ')).current_dir(&folder).stdout(closed).output().unwrap();
    assert_eq!(done.status.code(), Some(1), "{done:?}");
}

#[test]
fn the_other_build_may_be_source_or_for_another_target() {
    assert_eq!(compare("", "", "--against-target gfx1030 -- f32[6]=random").status, 0);
    let ran = compare("v_mov_b32 v2, 1", "", "--against-target gfx1030 -- u32[6]");
    assert!(ran.out.contains("a.s, gfx900") && ran.out.contains("b.s, gfx1030"), "{ran:?}");

    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.s"), program("")).unwrap();
    let words = Vec::from_iter("run a.s -t gfx900 --against - --grid 1 --block 1 -- u32[1]".split(' '));
    assert_eq!(run_in(folder.path(), &words, program("v_mov_b32 v2, 1").as_bytes()).status, 1);

    run_in(folder.path(), &["dis", SAXPY, "--format", "source", "-o", "all.s"], b"").ok();
    let words = "-k saxpy --against all.s --grid 2 --block 256 -- 2.0 f32[300]=random f32[300]=random 300";
    assert!(run(folder.path(), SAXPY, words).errors.contains("bit for bit"));
}
