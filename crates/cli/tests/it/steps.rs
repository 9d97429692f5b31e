//! `wavelens run --step`

use std::fs;

use serde_json::json;

use crate::program::{Run, json_lines};
use crate::running::run;

fn step(lines: &str, words: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.s"), lines.replace(';', "\n")).unwrap();
    run(folder.path(), "k.s", &format!("-t gfx90a --grid 3 --block 128 {words}"))
}

const LINES: &str = "v_lshlrev_b32 v1, 2, v0; s_barrier; s_add_u32 s8, s2, -1; s_mov_b64 exec, 6; v_mov_b32 v2, 0.5;\
    v_mov_b32 v2, 0.5; v_accvgpr_write_b32 a3, v0; s_endpgm";

#[test]
fn each_step_has_the_registers_that_changed() {
    let ran = step(LINES, "--step 2:1");
    let lines = Vec::from_iter(ran.out.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
    let start = lines.iter().position(|line| line.starts_with("line 1")).unwrap();
    assert!(lines[..start].contains(&"s2 = 0x2".into()), "{ran:?}");
    let wanted = [
        "line 1 v_lshlrev_b32 v1, 2, v0 v1 = 0x100 + 4 * lane",
        "line 2 s_barrier",
        "line 3 s_add_u32 s8, s2, -1 s8 = 0x1",
        "scc = 0x1",
        "line 4 s_mov_b64 exec, 6 exec_lo = 0x6",
        "exec_hi = 0x0",
        "line 5 v_mov_b32 v2, 0.5 v2 = 0x3f000000 (0.5) in lanes 0x6",
        "line 6 v_mov_b32 v2, 0.5",
        "line 7 v_accvgpr_write_b32 a3, v0 a3 = 0x41, 0x42 in lanes 0x6",
        "line 8 s_endpgm",
    ];
    assert_eq!(lines[start..], wanted);

    let lane = step(LINES, "--step 2:1 --lane 5").out;
    assert!(lane.contains("v1 = 0x114\n") && !lane.contains("v2 ="), "{lane}");
    let records = json_lines(&step(LINES, "--step --format json").ok());
    assert_eq!(records[1]["changes"], json!({"v1": Vec::from_iter((0..64).map(|lane| 4 * lane))}));
}

#[test]
fn the_last_step_is_the_fault() {
    let ran = step("s_nop 0; s_trap 2; s_endpgm", "--step --format json");
    let [.., last, finding] = &json_lines(&ran.out)[..] else { panic!("{ran:?}") };
    assert_eq!((ran.status, &last["line"], &finding["rule"]), (1, &json!(2), &json!("trap")));
}

#[test]
fn a_wave_that_is_not_there_is_refused() {
    assert!(step(LINES, "--step 3").refused().contains("no workgroup 3,0,0, wave 0"));
    assert!(step(LINES, "--step 0:2").refused().contains("wave 2"));
    assert!(step(LINES, "--step 0,0,0,0").refused().contains("3,1:2"));
    assert!(step(LINES, "--step --lane 64").refused().contains("no lane 64"));
}
