//! Each rule of the checks: code that breaks it, and the nearest code that does not.

use wavelens_emulator::FaultKind;

use crate::rig::Rig;

/// The rule of each finding, which must be the same on one thread and on two.
#[track_caller]
fn found(target: &str, sizes: (u32, u32), lines: &str) -> Vec<&'static str> {
    let name = |kind| match kind {
        FaultKind::LdsRace => "lds-race",
        FaultKind::GlobalRace => "global-race",
        FaultKind::Uninitialized => "uninitialized",
        FaultKind::OutOfBounds => "out-of-bounds",
        FaultKind::TooSoon(rule) => rule.name,
        other => panic!("{other:?}: {lines}"),
    };
    let [one, two] = [1, 2].map(|threads| {
        Vec::from_iter(Rig::checked(target, sizes, lines, threads).into_iter().map(|fault| name(fault.kind)))
    });
    assert_eq!(one, two, "{lines}");
    one
}

/// The lines break the rule with the first choice in place of `?`, and none with the second.
#[track_caller]
fn tells(rule: &str, target: &str, sizes: (u32, u32), lines: &str, [bad, good]: [&str; 2]) {
    assert_eq!(found(target, sizes, &lines.replace('?', bad)), [rule], "{lines}");
    assert_eq!(found(target, sizes, &lines.replace('?', good)), [""; 0], "{lines}");
}

const ONE_WAVE: (u32, u32) = (1, 64);
const TWO_WAVES: (u32, u32) = (1, 128);
const STORE_V2: &str = "global_store_dword v1, v2, s[8:9]";

#[test]
fn a_race_in_lds_is_found_whichever_wave_writes() {
    for writer in ["gt", "le"] {
        let lines = format!(
            "v_and_b32 v2, 255, v1; v_cmp_{writer}_u32 vcc, 64, v0; s_cbranch_vccz 1f; ds_write_b32 v2, v0; ?; s_endpgm;
             1: ?; ds_read_b32 v3, v2"
        );
        tells("lds-race", "gfx942", TWO_WAVES, &lines, ["", "s_barrier"]);
    }
}

#[test]
fn a_race_names_both_accesses_and_is_one_finding() {
    let lines = "v_xor_b32 v2, 256, v1; ds_write_b32 v1, v0; ds_read_b32 v3, v2; ds_read_u8 v4, v2";
    let [fault] = Rig::checked("gfx942", TWO_WAVES, lines, 1).try_into().unwrap();
    assert_eq!(
        fault.message,
        "ds_write_b32 writes offset 256 of LDS, which another wave reads with no barrier between"
    );
    assert_eq!((fault.wave.wave, fault.lane), (1, Some(0)));
    assert_eq!(fault.related[0].message, "workgroup 0,0,0, wave 0 reads it");
    assert_eq!(Vec::from_iter(fault.related.iter().map(|other| other.address - fault.address)), [16, 8]);
}

#[test]
fn a_wave_s_own_read_does_not_hide_another_s() {
    let lines = "v_mov_b32 v2, 0; ds_read_b32 v3, v2; ?; v_cmpx_eq_u32 vcc, 64, v0; ds_write_b32 v2, v0";
    tells("lds-race", "gfx942", TWO_WAVES, lines, ["", "s_barrier"]);
}

#[test]
fn an_early_read_races_however_much_follows_it() {
    let read = "v_xor_b32 v2, 256, v1; v_cmp_gt_u32 vcc, 64, v0; s_cbranch_vccz 2f; ds_read_b32 v3, v2";
    let repeated = |lines| format!("s_movk_i32 s10, 1100; 1: {lines}; s_sub_u32 s10, s10, 1; s_cbranch_scc0 1b");
    // The loop is one slice of the wave's, and fills what is kept of reads. Each atomic starts a new time.
    for more in
        [repeated("ds_read_b32 v4, v1 offset:1024"), "ds_add_rtn_u32 v4, v1, v0 offset:1024; s_waitcnt 0; ".repeat(12)]
    {
        let lines = format!("{read}; {more}; ?; s_endpgm; 2: ?; ds_write_b32 v1, v0");
        tells("lds-race", "gfx942", TWO_WAVES, &lines, ["", "s_barrier"]);
    }
}

#[test]
fn a_read_races_with_a_write_between_the_signal_and_the_wait() {
    let lines = "v_xor_b32 v2, 128, v1; v_cmp_gt_u32 vcc_lo, 32, v0; s_cbranch_vccz 1f;
        ds_load_b32 v3, v2; s_barrier_signal -1; s_barrier_wait -1; s_endpgm; 1: s_barrier_signal -1; ?";
    let (store, wait) = ("ds_store_b32 v1, v0", "s_barrier_wait -1");
    tells("lds-race", "gfx1201", (1, 64), lines, [&format!("{store}; {wait}"), &format!("{wait}; {store}")]);
}

#[test]
fn neighbouring_bytes_equal_values_and_atomics_do_not_race() {
    let byte_of_wave = "v_lshrrev_b32 v2, 6, v0; v_add_u32 v3, 1, v2; v_mov_b32 v4, 0; ?";
    for good in ["ds_write_b8 v2, v3", "ds_write_b32 v4, v4; ds_read_b32 v5, v4", "ds_add_u32 v4, v3"] {
        tells("lds-race", "gfx942", TWO_WAVES, byte_of_wave, ["ds_write_b16 v2, v3", good]);
    }
}

#[test]
fn what_follows_the_signal_of_a_barrier_is_not_ordered_by_it() {
    let lines = "v_xor_b32 v2, 128, v1; ?; s_barrier_wait -1; ds_load_b32 v3, v2";
    let (store, signal) = ("ds_store_b32 v1, v0", "s_barrier_signal -1");
    let late = format!("{signal}; {store}");
    tells("lds-race", "gfx1201", (1, 64), lines, [&late, &format!("{store}; {signal}")]);
    tells("lds-race", "gfx1201", (1, 64), lines, [&late, &format!("{late}; s_barrier_wait -1; {signal}")]);
}

#[test]
fn a_load_to_lds_writes_until_it_is_retired() {
    let copy = "v_readfirstlane_b32 s10, v1; s_mov_b32 m0, s10; global_load_lds_dword v1, s[8:9]; ?";
    let waits = ["s_waitcnt vmcnt(1)", "s_waitcnt vmcnt(0)"];
    let across = format!("{copy}; s_barrier; v_xor_b32 v2, 256, v1; ds_read_b32 v3, v2");
    tells("lds-race", "gfx942", TWO_WAVES, &across, waits);
    tells("missing-wait", "gfx942", ONE_WAVE, &format!("{copy}; ds_read_b32 v3, v1"), waits);
}

#[test]
fn workgroups_race_in_memory() {
    let lines = "v_mov_b32 v2, s2; ?";
    tells("global-race", "gfx942", (2, 64), lines, [STORE_V2, "global_atomic_add v1, v2, s[8:9]"]);
    for reader in [0, 1] {
        let lines = format!(
            "s_cmp_eq_u32 s2, {reader}; s_cbranch_scc1 1f; global_store_dword v1, v0, s[8:9]; s_endpgm;
             1: global_load_dword v2, v1, s[8:9] offset:?"
        );
        tells("global-race", "gfx942", (2, 64), &lines, ["252", "256"]);
    }
}

#[test]
fn a_flag_orders_the_wave_that_waits_for_it() {
    let lines = "v_mov_b32 v3, 0; s_cmp_eq_u32 s2, 0; s_cbranch_scc1 1f;
        global_store_dword v1, v0, s[8:9] offset:4; global_store_dword v3, v3, s[8:9] sc1; s_endpgm;
        1: global_load_dword v2, v3, s[8:9] ? sc1; s_waitcnt 0; v_cmp_eq_u32 vcc, 100, v2; s_cbranch_vccnz 1b;
        global_load_dword v2, v1, s[8:9] offset:4";
    tells("global-race", "gfx942", (2, 64), lines, ["offset:512", ""]);
}

#[test]
fn lds_ends_where_the_launch_says() {
    tells("out-of-bounds", "gfx942", ONE_WAVE, "ds_write_b32 v1, v0 offset:?", ["1793", "1792"]);
    tells("out-of-bounds", "gfx942", ONE_WAVE, "s_mov_b64 exec, ?; ds_read_b32 v2, v1 offset:2044", ["3", "1"]);
}

#[test]
fn a_pending_register_counts_only_in_the_lanes_that_load() {
    let loads = "global_load_dword v2, v1, s[8:9]; global_load_dword v3, v1, s[8:9]";
    let lines = format!("{loads}; s_waitcnt vmcnt(?); v_not_b32 v4, v2");
    tells("missing-wait", "gfx942", ONE_WAVE, &lines, ["2", "1"]);
    let lines = format!("s_mov_b64 exec, 3; {loads}; s_mov_b64 exec, ?; v_mov_b32 v2, 0");
    tells("missing-wait", "gfx942", ONE_WAVE, &lines, ["6", "4"]);
    let lines = "s_load_dword s10, s[8:9], 0; s_load_dword s11, s[8:9], 0; s_waitcnt lgkmcnt(?); s_not_b32 s12, s10";
    tells("missing-wait", "gfx942", ONE_WAVE, lines, ["1", "0"]);
}

#[test]
fn high_vgprs_are_told_from_low_ones() {
    let lines = "s_set_vgpr_msb 0x40; global_load_b32 v2, v1, s[8:9]; s_set_vgpr_msb ?; v_not_b32 v3, v2";
    tells("missing-wait", "gfx1250", (1, 32), lines, ["1", "0"]);
    let lines = "s_set_vgpr_msb 0x40; v_mov_b32 v2, 7; s_set_vgpr_msb ?; global_store_b32 v1, v2, s[8:9]";
    tells("uninitialized", "gfx1250", (1, 32), lines, ["0", "4"]);
}

#[test]
fn a_stale_vccz_is_found_where_it_matters() {
    let lines = "s_mov_b64 vcc, 0; s_mov_b32 vcc_lo, ?; s_cbranch_vccz 1f; 1:";
    tells("vccz-partial-write", "gfx900", ONE_WAVE, lines, ["1", "0"]);
    let lines = "s_mov_b64 vcc, 0; s_load_dword s10, s[8:9], 0; s_waitcnt 0; ?; s_cbranch_vccz 1f; 1:";
    tells("vccz-smem", "gfx700", ONE_WAVE, lines, ["", "s_mov_b64 vcc, vcc"]);
    assert_eq!(found("gfx900", ONE_WAVE, &lines.replace('?', "")), [""; 0]);
}

#[test]
fn garbage_counts_only_in_the_bits_and_lanes_that_are_stored() {
    for (lines, choices) in [
        ("v_and_b32 v2, ?, v9", ["1", "0"]),
        ("s_mov_b64 vcc, ?; v_cndmask_b32 v2, v9, v0, vcc", ["-2", "-1"]),
        ("s_mov_b64 exec, ?; v_mov_b32 v2, 0; s_mov_b64 exec, 7", ["3", "7"]),
        ("v_mov_b32 v8, 0; v_mad_u64_u32 v[4:5], vcc, v0, v0, v[8:9]; v_mov_b32 v2, ?", ["v5", "v4"]),
        ("v_writelane_b32 v9, 5, 3; v_readlane_b32 s10, v9, ?; v_mov_b32 v2, s10", ["2", "3"]),
        (
            "s_mov_b64 exec, 1; v_mov_b32 v9, 0; s_mov_b64 exec, 15; v_mov_b32_dpp v2, v9 quad_perm:[0,0,0,?]",
            ["1", "0"],
        ),
        ("ds_write_b16 v1, v0; ds_read_? v2, v1; s_waitcnt 0", ["b32", "u16"]),
        ("ds_write2_b32 v1, v0, v9 offset1:64; ds_read_b32 v2, v1 offset:?; s_waitcnt 0", ["256", "0"]),
        ("scratch_store_dword off, ?, s2; scratch_load_dword v2, off, s2; s_waitcnt 0", ["v9", "v0"]),
        ("s_mov_b32 s10, ?; s_set_gpr_idx_on s10, gpr_idx(DST); v_mov_b32 v0, 0; s_set_gpr_idx_off", ["3", "2"]),
        ("v_mfma_f32_4x4x1_16b_f32 v[2:5], v0, v0, ?", ["v[2:5]", "0"]),
    ] {
        tells("uninitialized", "gfx942", ONE_WAVE, &format!("{lines}; {STORE_V2}"), choices);
    }
}

#[test]
fn garbage_must_not_decide_an_address_or_a_branch() {
    tells("uninitialized", "gfx942", ONE_WAVE, "ds_read_b32 v2, ?", ["v9", "v1"]);
    tells("uninitialized", "gfx942", ONE_WAVE, "s_load_dword s10, s[8:9], ?", ["s20", "s2"]);
    tells("uninitialized", "gfx942", ONE_WAVE, "s_and_b32 s10, s20, ?; s_cbranch_scc1 1f; 1:", ["4", "0"]);
    let [fault] = Rig::checked("gfx942", ONE_WAVE, &format!("v_not_b32 v2, v9; {STORE_V2}"), 1).try_into().unwrap();
    assert!(fault.message.ends_with("stores a value that nothing wrote: it comes from v9, as the wave found it"));
}

/// Lines for the first lane of a wave.
fn in_wave(wave: u32, lines: &str) -> String {
    format!(
        "s_mov_b64 s[12:13], exec; v_cmpx_eq_u32 vcc, {}, v0; s_nop 4; {lines}; s_mov_b64 exec, s[12:13]",
        64 * wave
    )
}

#[test]
fn an_atomic_hides_no_earlier_write() {
    const ADD: &str = "ds_add_u32 v2, v0";
    for wave in [0, 3] {
        let (clear, read) = (in_wave(wave, "ds_write_b32 v2, v2"), in_wave(wave, "ds_read_b32 v3, v2"));
        for lines in [format!("{clear}; ?; {ADD}; {ADD}"), format!("{clear}; s_barrier; {ADD}; ?; {read}")] {
            let lines = format!("v_mov_b32 v2, 0; {lines}");
            assert!(found("gfx942", (1, 256), &lines.replace('?', "")).contains(&"lds-race"), "{lines}");
            assert_eq!(found("gfx942", (1, 256), &lines.replace('?', "s_barrier")), [""; 0], "{lines}");
        }
    }
    let lines = "v_mov_b32 v2, 0; s_cmp_eq_u32 s2, 0; s_cbranch_scc0 1f; global_store_dword v2, v2, s[8:9] offset:?;
        1: s_barrier; global_atomic_add v2, v0, s[8:9]";
    tells("global-race", "gfx942", (2, 256), lines, ["0", "4"]);
}

#[test]
fn a_store_hides_no_write_to_other_bytes_nor_of_the_same_value() {
    let own_half = "v_lshrrev_b32 v2, 6, v0; v_lshlrev_b32 v2, 1, v2; ds_write_b16 v2, v2";
    let lines = format!("{own_half}; ?; v_mov_b32 v2, 0; {}", in_wave(1, "ds_read_u16 v3, v2"));
    tells("lds-race", "gfx942", TWO_WAVES, &lines, ["", "s_barrier"]);

    let [first, second] = [0, 1].map(|wave| in_wave(wave, "ds_write_b32 v2, v3"));
    let flag = |reader| {
        format!("v_mov_b32 v2, 0; v_mov_b32 v3, 7; {first}; {second}; {}", in_wave(reader, "ds_read_b32 v4, v2"))
    };
    assert_eq!([0, 1, 2].map(|reader| found("gfx942", (1, 192), &flag(reader)).len()), [0, 0, 1]);
}

#[test]
fn an_access_is_watched_on_both_sides_of_a_kibibyte() {
    let wide = in_wave(0, "global_store_dwordx2 v2, v[2:3], s[8:9] offset:1020");
    let lines = format!(
        "s_load_dwordx2 s[8:9], s[0:1], 8; s_waitcnt 0; v_mov_b32 v2, 0; v_mov_b32 v3, 1; {wide}; {}",
        in_wave(1, "global_store_dword v2, v0, s[8:9] offset:?")
    );
    tells("global-race", "gfx942", TWO_WAVES, &lines, ["1024", "1028"]);
}

#[test]
fn a_wait_lands_only_the_loads_to_lds_that_it_retires() {
    let copy = "s_mov_b32 m0, 0; s_nop 0; global_load_lds_dword v1, s[8:9]";
    let other = "v_add_u32 v2, 256, v1; global_store_dword v2, v1, s[8:9]; s_waitcnt 0";
    let twice = format!("{other}; {copy}; global_load_lds_dword v2, s[8:9]; s_waitcnt vmcnt(?); ds_read_b32 v3, v1");
    tells("missing-wait", "gfx942", ONE_WAVE, &twice, ["1", "0"]);
    for user in ["ds_add_rtn_u32 v3, v1, v0", "ds_write_b32 v1, v1"] {
        tells("missing-wait", "gfx942", ONE_WAVE, &format!("{copy}; s_waitcnt vmcnt(?); {user}"), ["1", "0"]);
    }
}

#[test]
fn a_pending_register_is_found_through_an_index_and_in_lanes_that_are_off() {
    let load = "global_load_dword v5, v1, s[8:9]";
    let indexed = format!("s_set_gpr_idx_on ?, gpr_idx(SRC0); {load}; v_mov_b32 v2, v0");
    tells("missing-wait", "gfx942", ONE_WAVE, &indexed, ["5", "1"]);
    tells("missing-wait", "gfx1030", (1, 32), &format!("s_mov_b32 m0, ?; {load}; v_movrels_b32 v2, v0"), ["5", "1"]);
    let scalar = "s_mov_b32 m0, ?; s_load_dword s10, s[8:9], 0; s_movrels_b32 s12, s8";
    tells("missing-wait", "gfx942", ONE_WAVE, scalar, ["2", "1"]);
    for (user, choices) in [
        ("v_mov_b32 v2, v5 quad_perm:[0,0,0,0] ?", ["fi:1", ""]),
        ("v_mov_b32 v2, v5 dpp8:[0,0,0,0,0,0,0,0] ?", ["fi:1", ""]),
        ("v_permlane16_b32 v2, v5, 0, 0 ?", ["op_sel:[1,0]", ""]),
        ("v_writelane_b32 ?, 0, 0", ["v5", "v6"]),
    ] {
        tells(
            "missing-wait",
            "gfx1030",
            (1, 32),
            &format!("s_mov_b32 exec_lo, 1; {load}; s_mov_b32 exec_lo, 2; {user}"),
            choices,
        );
    }
}

#[test]
fn an_atomic_keeps_the_garbage_that_it_does_not_overwrite() {
    let stored = |atomic: &str| format!("v_mov_b32 v3, 0; ?; {atomic}; s_waitcnt 0; {STORE_V2}");
    for atomic in
        ["ds_max_u32 v1, v0; ds_read_b32 v2, v1", "ds_or_b32 v1, v0; ds_read_b32 v2, v1", "ds_add_rtn_u32 v2, v1, v0"]
    {
        for clear in ["ds_write_b32 v1, v3", "ds_and_b32 v1, v3", "ds_wrxchg_rtn_b32 v4, v1, v3"] {
            tells("uninitialized", "gfx942", ONE_WAVE, &stored(atomic), ["", clear]);
        }
    }
}
