//! `wavelens run --counts`, `--listing` and `--page`

use std::fs;

use serde_json::Value;

use crate::program::{json_lines, run_in};
use crate::running::{SAXPY, run};

/// The counts of the last of some lines, which `;` parts. s[0:1] points at a buffer, and v[4:7] is 0.
fn last_count(target: &str, block: u32, lines: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let start = "s_load_dwordx2 s[0:1], s[0:1], 0; s_waitcnt 0; v_mov_b32 v4, 0; v_mov_b32 v5, 0; v_mov_b32 v6, 0; v_mov_b32 v7, 0";
    fs::write(folder.path().join("k.s"), format!("{start};{lines};s_endpgm").replace(';', "\n")).unwrap();
    let words =
        format!("-t {target} --grid 1 --block {block} --lds 32768 --no-check --counts --format json -- u8[65536]");
    let mut records = json_lines(&run(folder.path(), "k.s", &words).ok());
    records.retain(|record| record["kind"] == "count");
    records.swap_remove(records.len() - 2)
}

fn conflicts(target: &str, block: u32, lines: &str) -> u64 {
    last_count(target, block, lines)["conflicts"].as_u64().unwrap()
}

#[test]
fn a_stride_conflicts_until_it_reaches_one_bank() {
    let of = |target, block, instruction: &str| {
        [0, 4, 8, 128, 132, 256]
            .map(|it| conflicts(target, block, &format!("v_mul_u32_u24 v1, {it}, v0; {instruction}")))
    };
    // The manuals give from 2 to 64 cycles for a wave of 64.
    assert_eq!(of("gfx942", 64, "ds_read_b32 v2, v1"), [0, 0, 2, 62, 0, 62]);
    assert_eq!(of("gfx950", 64, "ds_read_b32 v2, v1"), [0, 0, 1, 31, 0, 63]);
    assert_eq!(of("gfx1100", 32, "ds_write_b32 v1, v4"), [0, 0, 1, 31, 0, 31]);
    assert_eq!(of("gfx1100", 32, "ds_add_u32 v1, v4"), [31, 0, 1, 31, 0, 31]);
    assert_eq!(conflicts("gfx942", 64, "ds_read_u8 v2, v0"), 0);
    assert_eq!(conflicts("gfx942", 64, "v_lshlrev_b32 v1, 3, v0; ds_read_b64 v[2:3], v1"), 0);
    assert_eq!(conflicts("gfx942", 64, "v_lshlrev_b32 v1, 3, v0; ds_read2_b32 v[2:3], v1 offset1:1"), 4);
}

/// The groups are those of published measurements on an MI300X, an MI350X, a W7900 and an RX 9070 XT.
#[test]
fn only_lanes_of_one_phase_conflict() {
    let sharing = |target, instruction: &str| {
        let with = |lane: u32| {
            let lines = format!("v_lshlrev_b32 v1, 8, v0; s_mov_b32 exec_lo, {}; {instruction}", 1 | 1 << lane);
            conflicts(target, 32, &lines) == 1
        };
        Vec::from_iter((3..32).step_by(4).filter(|&lane| with(lane)))
    };
    let read = "ds_read_b128 v[8:11], v1";
    assert_eq!(sharing("gfx942", read), [3, 23]);
    assert_eq!(sharing("gfx950", read), [3, 15, 23, 27]);
    assert_eq!(sharing("gfx1100", read), [3, 23]);
    assert_eq!(sharing("gfx1201", read), [3, 7]);
    assert_eq!(sharing("gfx942", "ds_write_b128 v1, v[4:7]"), [3, 7]);
}

#[test]
fn lines_are_held_against_the_bytes_that_were_needed() {
    let lines = |target, stride: u32, offset: u32| {
        let load = format!("v_mul_u32_u24 v1, {stride}, v0; global_load_dword v2, v1, s[0:1] offset:{offset}");
        let count = last_count(target, 64, &load);
        ["lines", "needed_lines"].map(|key| count[key].as_u64().unwrap())
    };
    assert_eq!([lines("gfx900", 4, 0), lines("gfx942", 4, 0), lines("gfx942", 4, 4)], [[4, 4], [2, 2], [3, 2]]);
    assert_eq!([lines("gfx942", 0, 0), lines("gfx942", 0, 126), lines("gfx942", 512, 0)], [[1, 1], [2, 1], [64, 2]]);
}

#[test]
fn hits_and_lanes_add_up_over_loops_waves_and_threads() {
    let lines = "s_mov_b32 s8, 4; again: s_sub_u32 s8, s8, 1; v_mov_b32 v2, 0; s_cbranch_scc0 again";
    assert_eq!(last_count("gfx900", 100, lines)["hits"], 10);

    // 300 lanes of 512 have work: nine whole waves, and 12 lanes of a tenth.
    let folder = tempfile::tempdir().unwrap();
    let saxpy = |flags: &str| {
        run(
            folder.path(),
            SAXPY,
            &format!("-k saxpy --grid 2 --block 256 -j 2 {flags} -- 2.0 f32[300]=3 f32[300]=1 300"),
        )
        .out
    };
    for flag in ["--counts", "--listing"] {
        let records = json_lines(&saxpy(&format!("{flag} --format json")));
        let load =
            records.iter().find(|it| it["text"].as_str().is_some_and(|it| it.starts_with("global_load"))).unwrap();
        assert_eq!(["hits", "active_lanes", "lanes", "lines"].map(|key| &load[key]), [10, 300, 320, 10]);
    }
    let text = saxpy("--counts --listing --page page.html");
    assert!(text.contains("/*   10   93%                  10/10 */\tglobal_load_b32"), "{text}");
    assert!(text.contains("Most idle lanes") && !text.contains("Most bank conflicts"), "{text}");
    assert!(text.contains("2: f32[300] = 7.0,"), "counting must leave the buffers alone: {text}");
    assert!(fs::read_to_string(folder.path().join("page.html")).unwrap().contains(r#""heat":"Cost""#));
    assert!(run_in(folder.path(), &["report", SAXPY], b"").ok().contains(r#""heat":"Latency""#));
}
