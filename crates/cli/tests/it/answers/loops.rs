//! Loops with their costs, and calls.

use serde_json::{Value, json};

use super::{built, run};
use crate::program::{fixtures, json_lines, kernel};

/// The descriptor of scratch is copied to s[12:15]; s[8:11] is another buffer.
const NESTED: &str =
    "s_mov_b64 s[14:15], s[2:3]|s_mov_b64 s[12:13], s[0:1]|s_add_u32 s12, s12, s5|v_writelane_b32 v9, s4, 3
.Louter:|buffer_store_dword v1, off, s[12:15], 0 offset:4
.Linner:|buffer_load_dword v1, off, s[12:15], 0 offset:4|buffer_load_dword v2, v0, s[12:15], 0 offen
buffer_load_dword v3, off, s[8:11], 0|v_mfma_f32_32x32x8f16 a[0:15], v[4:5], v[4:5], a[0:15]|v_exp_f32 v6, v6
s_waitcnt vmcnt(2)|s_cbranch_scc0 .Linner|v_readlane_b32 s4, v9, 3|s_cbranch_scc1 .Louter|s_endpgm";

fn nested() -> tempfile::TempDir {
    let source = kernel("k", NESTED, ".amdhsa_accum_offset 12|.amdhsa_user_sgpr_private_segment_buffer 1");
    built("gfx90a", &source.replace("next_free_vgpr 16", "next_free_vgpr 32"))
}

#[test]
fn the_table_has_each_loop() {
    let keys = ["loop", "parent", "spills", "reloads", "sgpr_reloads", "matrix_cycles", "valu_cycles"];
    let loops = json_lines(&run(nested(), "ls k.hsaco --loops --format json").ok());
    let figures = Vec::from_iter(loops.iter().map(|each| Value::from_iter(keys.map(|key| each[key].clone()))));
    assert_eq!(figures, [json!([1, null, 1, 1, 1, 64, 20]), json!([2, 1, 0, 1, 0, 64, 16])]);
    assert_eq!(loops[1]["mix"], json!({"valu": 1, "matrix": 1, "vmem": 1, "scratch": 2, "branch": 1, "wait": 1}));
    let table = run(nested(), "ls k.hsaco --loops").ok();
    assert!(table.contains("      7      0       1      64      16  1 valu, 1 matrix"), "{table}");
}

#[test]
fn one_loop_is_listed_with_how_far_back_each_load_is() {
    let text = run(nested(), "dis k.hsaco -a --loop 2").ok();
    assert_eq!(text.matches('\t').count(), 7, "{text}");
    assert!(text.contains("; loop 2, each round: 1 reload; at least 64 cycles of the matrix unit and 16 of"), "{text}");
    let lines = json_lines(&run(nested(), "dis k.hsaco -a --loop 2 --format json").ok());
    // The reload, the store before the loop, and the two loads of the round before.
    let mut distances = Vec::from_iter(lines[5]["wait_distances"].as_array().unwrap().iter().map(Value::as_u64));
    distances.sort_unstable();
    assert_eq!((&lines[0]["spill"], distances[2], distances[3]), (&json!("reload"), Some(5), Some(6)));
    assert!(text.contains("waits for v1 from the reload at ") && text.contains(" (5 back)"), "{text}");
    assert!(run(nested(), "dis k.hsaco --loop 3").refused().contains("no function has a loop 3"));
}

/// The figures of the matrix units are those of AMD's matrix instruction calculator.
#[test]
fn cycles_follow_the_processor() {
    for (target, code, expected) in [
        (
            "gfx942",
            "v_mfma_f32_32x32x8_f16 a[0:15], v[4:5], v[4:5], a[0:15]|v_exp_f32 v0, v0|v_not_b32 v1, v1",
            json!([32, 16]),
        ),
        ("gfx1100", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[8:15], v[0:7]|v_not_b32 v1, v1", json!([32, 1])),
        ("gfx1100", "v_wmma_i32_16x16x16_iu4 v[0:7], v[8:9], v[8:9], v[0:7]|v_rcp_f32 v1, v1", json!([16, 4])),
        ("gfx1200", "v_wmma_f32_16x16x16_fp8_fp8 v[0:7], v[8:9], v[8:9], v[0:7]", json!([8, 0])),
        ("gfx1250", "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[8:15], v[0:7]", json!([null, 0])),
    ] {
        let folder = built(target, &format!(".L1:|{code}|s_cbranch_scc0 .L1|s_endpgm"));
        let found = &json_lines(&run(folder, "ls k.hsaco --loops --format json").ok())[0];
        assert_eq!(json!([found["matrix_cycles"], found["valu_cycles"]]), expected, "{target}");
    }
}

#[test]
fn ls_shows_who_calls_whom() {
    let address =
        |name| format!("s_getpc_b64 s[4:5]|s_add_u32 s4, s4, {name}@rel32@lo+4|s_addc_u32 s5, s5, {name}@rel32@hi+12|");
    let call = |name| address(name) + "s_swappc_b64 s[30:31], s[4:5]|";
    let function = |name, code: String| format!(".text|.type {name},@function|{name}:|{code}s_setpc_b64 s[30:31]|");
    let source = [
        kernel("top", &(call("middle") + "s_endpgm"), ""),
        kernel(
            "other",
            &(address("leaf")
                + "s_nop 0|s_mov_b64 s[8:9], s[4:5]|s_load_dwordx2 s[6:7], s[0:1], 0|s_swappc_b64 s[30:31], s[6:7]|s_endpgm"),
            "",
        ),
        function("middle", call("leaf")),
        function("leaf", call("leaf")),
    ];
    let folder = built("gfx900", &source.concat());
    let expected = "gfx900: top\n    calls middle\ngfx900: middle\n    calls leaf\ngfx900: leaf\n    calls leaf\n";
    assert_eq!(run(&folder, "ls k.hsaco --calls -k top").ok(), expected);
    let calls = json_lines(&run(&folder, "ls k.hsaco --calls -k other --format json").ok());
    let brief = Vec::from_iter(calls.iter().map(|call| json!([call["name"], call["how"], call["callee"]])));
    assert_eq!(brief[..2], [json!(["other", "register", null]), json!(["other", "address", "leaf"])]);

    let functions = json_lines(&run(fixtures("answers"), "ls inlined.hsaco --functions --format json").ok());
    assert_eq!(Vec::from_iter(functions.iter().map(|it| &it["kind"])), ["function", "kernel"]);
}

#[test]
fn a_private_array_is_no_spill() {
    let code = ".L1:|scratch_store_dword off, v1, off offset:4|scratch_load_dword v1, off, off offset:8
scratch_store_dword off, v2, off offset:64|scratch_load_dword v2, off, off offset:68|s_cbranch_scc0 .L1|s_endpgm";
    for (count, expected) in [(0, [0, 0]), (2, [1, 1])] {
        let counts = format!(".vgpr_count: 162, .sgpr_count: 22, .vgpr_spill_count: {count}");
        let folder = super::occupancy::with_metadata(code, 0, &counts);
        let found = &json_lines(&run(folder, "ls k.hsaco --loops --format json").ok())[0];
        assert_eq!(json!([found["spills"], found["reloads"]]), json!(expected));
    }
}
