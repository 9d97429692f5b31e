//! Instructions that move values between lanes, against the manuals' examples.

use crate::rig::run;

#[test]
fn one_lane() {
    let lines =
        "v_readlane_b32 s12, v1, 37; v_writelane_b32 v4, s12, 3; s_mov_b64 exec, 0x30; v_readfirstlane_b32 s13, v1;
        s_mov_b64 exec, 0; v_readfirstlane_b32 s14, v4";
    assert_eq!(run("gfx900", lines).has(4, |lane| if lane == 3 { 148 } else { 0 }).wave.scalars[12..15], [148, 16, 0]);
    assert_eq!(run("gfx1100", "v_readlane_b32 s12, v1, 37").wave.scalar(12), 20);
    let indexed =
        "s_set_gpr_idx_on 2, gpr_idx(DST); v_writelane_b32 v4, 9, 0; s_set_gpr_idx_off; v_writelane_b32 v4, 8, 0";
    run("gfx942", indexed).has(6, |lane| if lane == 0 { 9 } else { 0 }).has(4, |lane| if lane == 0 { 8 } else { 0 });
}

#[test]
fn swizzles() {
    let first =
        |offset: &str| run("gfx942", &format!("ds_swizzle_b32 v4, v0 offset:{offset}")).wave.vector(4)[32..38].to_vec();
    for (offset, lanes) in [
        ("swizzle(SWAP,2)", [2, 3, 0, 1, 6, 7]),
        ("swizzle(BROADCAST,4,1)", [1, 1, 1, 1, 5, 5]),
        ("swizzle(QUAD_PERM,3,2,0,0)", [3, 2, 0, 0, 7, 6]),
        ("swizzle(ROTATE,0,1)", [1, 2, 3, 4, 5, 6]),
        ("swizzle(ROTATE,1,1)", [31, 0, 1, 2, 3, 4]),
        ("0xc021", [0, 3, 2, 5, 4, 7]),
        ("swizzle(FFT,0)", [0, 16, 8, 24, 4, 20]),
        ("swizzle(FFT,16)", [0, 8, 4, 12, 2, 10]),
    ] {
        assert_eq!(first(offset), lanes.map(|lane| 32 + lane), "{offset}");
    }
}

#[test]
fn permutes() {
    let lines = "ds_bpermute_b32 v4, v1, v0 offset:132; ds_permute_b32 v5, v1, v0 offset:4";
    run("gfx900", lines).has(4, |lane| (lane + 33) % 64).has(5, |lane| (lane + 63) % 64);
    run("gfx1201+64", lines).has(4, |lane| (lane + 33) % 64);
    run("gfx1100+64", lines).has(4, |lane| lane & 32 | (lane + 1) & 31);
    let off = "s_mov_b32 exec_lo, 1; ds_bpermute_b32 v4, v1, v0 offset:8; ds_bpermute_fi_b32 v5, v1, v0 offset:8";
    run("gfx1201", off).has(4, |_| 0).has(5, |lane| if lane == 0 { 2 } else { 0 });
}

#[test]
fn permlanes() {
    let rotation = "s_mov_b32 s12, 0x87654321; s_mov_b32 s13, 0x0fedcba9; v_permlane16_b32 v4, v0, s12, s13;
        v_permlanex16_b32 v5, v0, s12, s13; v_permlane64_b32 v6, v0; v_permlanex16_var_b32 v7, v0, v1";
    let next = |lane: u32| lane & !15 | (lane + 1) & 15;
    let ran = run("gfx1201+64", rotation);
    ran.has(4, next)
        .has(5, |lane| next(lane) ^ 16)
        .has(6, |lane| lane ^ 32)
        .has(7, |lane| (lane ^ 16) & !15 | (4 * lane) & 15);
    let off = "v_mov_b32 v4, 7; v_mov_b32 v5, 7; v_mov_b32 v6, 7; s_mov_b32 exec_lo, 1; v_permlane16_b32 v4, v0, 1, 0;
        v_permlane16_b32 v5, v0, 1, 0 op_sel:[1,0]; v_permlane16_b32 v6, v0, 1, 0 op_sel:[0,1]";
    let wave = run("gfx1100", off).wave;
    assert_eq!([4, 5, 6].map(|register| wave.vector(register)[0]), [7, 1, 0]);
    let swapped = run("gfx950", "v_permlane32_swap_b32 v0, v1");
    swapped
        .has(0, |lane| if lane < 32 { lane } else { 4 * (lane - 32) })
        .has(1, |lane| if lane < 32 { lane + 32 } else { 4 * lane });
    let groups = "v_permlane_bcast_b32 v4, v0, 2, 8; v_permlane_up_b32 v5, v0, 2, 8; v_permlane_down_b32 v6, v0, 2, 8;
        v_permlane_xor_b32 v7, v0, 3, 8";
    let ran = run("gfx1250", groups);
    ran.has(4, |lane| lane & !7 | 2).has(5, |lane| if lane % 8 < 2 { lane } else { lane - 2 });
    ran.has(6, |lane| if lane % 8 < 6 { lane + 2 } else { lane }).has(7, |lane| lane ^ 3);
}

/// Each first line works on other lanes than exec's, or changes exec.
#[test]
fn the_next_instruction_runs_on_the_lanes_of_exec() {
    for (target, line, lanes) in [
        ("gfx900", "v_mov_b32 v5, v0 row_shr:1 row_mask:2", 0..64),
        ("gfx900", "v_cmpx_lt_u32 vcc, 40, v0", 41..64),
        ("gfx900", "v_cmp_gt_u32 exec, 5, v0", 0..5),
        ("gfx900", "s_mov_b32 exec_hi, 3", 0..34),
        ("gfx1200", "s_add_f32 s12, 1.0, 2.0", 0..32),
        ("gfx1200", "v_s_rcp_f32 s12, 2.0", 0..32),
    ] {
        // At every place in a long row of steps.
        for before in 0..40 {
            let lines = format!("{}{line}; v_mov_b32 v4, 7", "v_mov_b32 v6, 1; ".repeat(before));
            run(target, &lines).has(4, |lane| if lanes.contains(&lane) { 7 } else { 0 });
        }
    }
}
