//! Faults on paths that cannot run are dropped, and only those.

use super::{assemble, faults, fix, options, text_of};

/// A load that `first` may skip, a wait that `second` may skip, and a use. Each test sets scc, and skips if it is 1.
fn is_faulty(first: &str, between: &str, second: &str) -> bool {
    let text = format!(
        "{first}\ns_cbranch_scc1 a\nglobal_load_dword v4, v[0:1], off\na: {between}\n\
         {second}\ns_cbranch_scc1 b\ns_waitcnt vmcnt(0)\nb: v_mov_b32 v5, v4\ns_endpgm\n"
    );
    let options = options("gfx90a", 64);
    let is_faulty = !faults(&assemble(&options, &text)).is_empty();
    assert_eq!(text_of(&fix(&options, &text)) != text, is_faulty, "{text}");
    is_faulty
}

#[test]
fn a_second_test_follows_from_the_first_only_while_its_sources_stay() {
    let (bit, zero) = ("s_bitcmp1_b32 s8, 3", "s_cmp_eq_u32 s8, 0");
    assert!(!is_faulty(bit, "s_mov_b32 s9, 1", bit));
    assert!(!is_faulty("s_and_b32 s1, s8, 4", "", "s_and_b32 s2, s8, 4"));
    assert!(is_faulty(bit, "", "s_bitcmp1_b32 s8, 4"));
    assert!(is_faulty(zero, "", "s_cmp_eq_u32 s9, 0"));
    for change in
        ["s_add_u32 s8, s8, s9", "v_readfirstlane_b32 s8, v0", "s_movreld_b32 s0, s1", "s_mov_b64 s[8:9], exec"]
    {
        assert!(is_faulty(zero, change, zero), "{change}");
    }
    assert!(is_faulty("s_cmp_eq_u64 exec, 0", "v_cmpx_eq_u32 vcc, 0, v0", "s_cmp_eq_u64 exec, 0"));
}

/// The host's integers say whether a value exists that fails the first comparison and passes the second.
#[test]
fn comparisons_with_constants_are_decided_as_the_host_decides_them() {
    type Comparison = (&'static str, fn(i32, i32) -> bool);
    let comparisons: [Comparison; 5] = [
        ("eq_u32", |a, b| a == b),
        ("lg_u32", |a, b| a != b),
        ("le_i32", |a, b| a <= b),
        ("gt_i32", |a, b| a > b),
        ("lt_u32", |a, b| (a as u32) < b as u32),
    ];
    let tests = Vec::from_iter(comparisons.into_iter().flat_map(|comparison| [-1, 0, 2].map(|it| (comparison, it))));
    for ((first, fails), a) in &tests {
        for ((second, passes), b) in &tests {
            let mut values = (-8..8).chain([i32::MIN, i32::MAX]);
            let can_run = values.any(|value| !fails(value, *a) && passes(value, *b));
            let [first, second] =
                [(first, a), (second, b)].map(|(name, constant)| format!("s_cmp_{name} s8, {constant}"));
            assert_eq!(is_faulty(&first, "", &second), can_run, "{first}, then {second}");
        }
    }
}

#[test]
fn a_fault_stays_if_another_path_to_it_can_run() {
    let text = "s_cmp_eq_u32 s8, 0\ns_cbranch_scc1 a\nglobal_load_dword v4, v[0:1], off\n\
                a: s_cmp_eq_u32 s8, 0\ns_cbranch_scc1 b\ns_cmp_eq_u32 s9, 0\ns_cbranch_scc1 c\ns_waitcnt vmcnt(0)\n\
                c: s_nop 0\nb: v_mov_b32 v5, v4\ns_endpgm";
    assert_eq!(faults(&assemble(&options("gfx90a", 64), text)).len(), 1);
}

#[test]
fn a_long_count_is_forgotten_and_its_loop_may_end() {
    let text = "s_mov_b32 s0, 0\na: s_waitcnt vmcnt(0)\nglobal_load_dword v4, v[0:1], off\ns_add_u32 s0, s0, 1\n\
                s_cmp_lt_u32 s0, 1000\ns_cbranch_scc1 a\nv_mov_b32 v5, v4\ns_endpgm";
    assert_eq!(faults(&assemble(&options("gfx90a", 64), text)).len(), 1);
}

#[test]
fn a_subroutine_is_followed_from_each_call_and_back_to_it() {
    let count = |main: &[&str], subroutine: &str| {
        let (text, options) =
            (format!("{}\ns_endpgm\nf: {subroutine}\ns_setpc_b64 s[30:31]\n", main.join("\n")), options("gfx90a", 64));
        assert_eq!(faults(&fix(&options, &text).source).len(), 0, "{text}");
        faults(&assemble(&options, &text)).len()
    };
    let (load, call, wait) = ("global_load_dword v4, v[0:1], off", "s_call_b64 s[30:31], f", "s_waitcnt vmcnt(0)");
    let (user, nothing) = ("v_mov_b32 v5, v4", "s_mov_b32 s9, 1");
    assert_eq!(count(&[load, call, user], nothing), 1);
    assert_eq!(count(&[load, call, user], wait), 0);
    assert_eq!(count(&[load, call], user), 1);
    assert_eq!(count(&[call, user], load), 1);
    assert_eq!(count(&[call, wait, user], load), 0);
    assert_eq!(count(&[load, call, wait, call, user], nothing), 0);
    assert_eq!(count(&["v_readfirstlane_b32 s8, v0", call], "global_load_dword v1, v0, s[8:9]"), 1);
    assert_eq!(count(&[load, call, user], &format!("s_cbranch_scc1 g\n{call}\ng:")), 1);
}

#[test]
fn a_long_chain_of_tests_remembers_its_latest() {
    let chain = String::from_iter((0..200).map(|value| format!("s_cmp_eq_u32 s4, {value}\ns_cbranch_scc1 b\n")));
    assert!(!is_faulty(&format!("{chain}s_cmp_eq_u32 s4, 777"), "", "s_cmp_eq_u32 s4, 777"));
    assert!(is_faulty(&format!("{chain}s_cmp_eq_u32 s4, 777"), "", "s_cmp_eq_u32 s4, 778"));
}
