//! `--unneeded`: what it advises, and that the advice breaks no rule.

use wavelens_analysis::check::Checker;

use super::{assemble, options};

/// The messages of the advice, each without its remark on fences.
fn advice(target: &str, lines: &[&str]) -> Vec<String> {
    let source = assemble(&options(target, if target.len() > 6 { 32 } else { 64 }), &(lines.join("\n") + "\ns_endpgm"));
    let found = source.check(&Checker { unneeded: true, ..Checker::default() }).into_iter();
    let advice = found.filter(|found| found.rule.starts_with("unneeded") || found.rule == "excessive-wait");
    advice.map(|found| found.message.split([';', ',']).next().unwrap().to_owned()).collect()
}

const LOADS: &str = "global_load_dword v4, v[0:1], off\nglobal_load_dword v5, v[0:1], off";

#[test]
fn a_wait_is_as_weak_as_its_own_uses_allow() {
    let (drain, first, second) = ("s_waitcnt vmcnt(0)", "v_mov_b32 v6, v4", "v_mov_b32 v6, v5");
    assert_eq!(advice("gfx906", &[LOADS, drain, first, drain, second]), ["`s_waitcnt vmcnt(1)` would do here"]);
    assert_eq!(advice("gfx906", &[LOADS, drain, first, second]), [""; 0]);
    assert_eq!(advice("gfx906", &[LOADS, drain, drain, second]), ["no register needs this wait"]);
}

#[test]
fn nothing_is_advised_that_another_rule_needs() {
    let to_lds = "buffer_load_dword v0, s[0:3], 0 offen lds";
    let expert = "s_setreg_imm32_b32 hwreg(26, 0, 2), 2";
    for (target, lines) in [
        ("gfx942", &["ds_write_b32 v0, v1", "s_waitcnt lgkmcnt(0)", "s_barrier"][..]),
        ("gfx942", &["ds_read_b32 v1, v0", "s_waitcnt lgkmcnt(0)", "s_barrier"]),
        ("gfx942", &[to_lds, to_lds, "s_waitcnt vmcnt(1)", "s_barrier"]),
        ("gfx942", &["s_mov_b32 m0, 0", "s_nop 0", to_lds]),
        ("gfx90a", &["ds_gws_barrier v0 gds", "s_waitcnt 0"]),
        (
            "gfx1100",
            &[
                "scratch_store_b32 off, v0, off",
                "s_waitcnt_vscnt null, 0",
                "s_nop 0",
                "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)",
            ],
        ),
        ("gfx1100", &["s_clause 2", "s_load_b32 s4, s[0:1], 0", "s_nop 0", "s_load_b32 s5, s[0:1], 4"]),
        (
            "gfx1200",
            &[
                "global_load_b32 v3, v[4:5], off",
                "s_wait_loadcnt 0",
                "global_store_b32 v[0:1], v2, off scope:SCOPE_SYS",
            ],
        ),
        ("gfx1250", &["a: s_wait_tensorcnt 10", "tensor_load_to_lds s[0:3], s[4:11]", "s_cbranch_execz a"]),
        ("gfx1250", &[expert, "ds_store_b32 v0, v1", "s_wait_dscnt 0", "v_mov_b32 v1, 0"]),
    ] {
        assert_eq!(advice(target, lines), [""; 0], "{lines:?}");
    }
}

#[test]
fn a_path_that_cannot_run_hides_no_need() {
    let (test, load) = ("s_cmp_eq_u32 s2, 0", "global_load_dword v5, v[0:1], off");
    let first = ["global_load_dword v4, v[0:1], off", test, "s_cbranch_scc1 a", load];
    let second = ["a:", test, "s_cbranch_scc1 b", "s_waitcnt vmcnt(1)", "v_mov_b32 v6, v4", "b:"];
    assert_eq!(advice("gfx906", &[&first[..], &second].concat()), [""; 0]);
}

#[test]
fn a_line_that_is_assembled_again_gets_no_advice() {
    let body = "s_waitcnt vmcnt(0)\nv_mov_b32 v6, v4\nglobal_load_dword v4, v[0:1], off";
    assert_eq!(advice("gfx906", &[".rept 1", body, ".endr"]), ["no register needs this wait"]);
    assert_eq!(advice("gfx906", &[".rept 2", body, ".endr"]), [""; 0]);
    assert_eq!(advice("gfx906", &[".macro m", body, ".endm", "m", "m"]), [""; 0]);
}

#[test]
fn a_wait_after_a_subroutine_may_be_for_a_load_before_it() {
    let lines = [LOADS, "s_call_b64 s[30:31], f", "s_waitcnt vmcnt(0)", "v_mov_b32 v6, v5", "s_endpgm"];
    assert_eq!(advice("gfx906", &[&lines[..], &["f: s_setpc_b64 s[30:31]"]].concat()), [""; 0]);
}

#[test]
fn advice_ends_where_many_paths_store_and_wait() {
    let guarded = |n| format!("s_cbranch_execz a{n}\nglobal_store_b32 v0, v1, s[0:1]\na{n}:");
    let waited = |n| format!("s_cbranch_execz b{n}\ns_waitcnt_vscnt null, 0\nb{n}:");
    let body = Vec::from_iter((0..60).flat_map(|n| [guarded(n), waited(n)])).join("\n");
    let found = advice("gfx1100", &["s_nop 0", "top:", &body, "s_cbranch_scc0 top"]);
    assert!(found.iter().any(|advice| advice.contains("s_nop")), "{found:?}");
}
