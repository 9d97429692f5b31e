//! Each answer follows from the manuals' rule that a vector instruction reads and writes only the lanes set in exec.

use wavelens_analysis::{Liveness, Peak};
use wavelens_isa::{File, Part, Registers};

use super::graph;

/// The live registers of a file before each instruction, with `|` between instructions.
fn live(target: &str, file: File, code: &str) -> String {
    let graph = graph(target, code);
    let liveness = Liveness::of_fragment(&graph);
    let before = |index: usize| {
        let runs = liveness.live_before(index).into_iter().filter(|run| run.file == file);
        let numbers: Vec<_> = runs.flat_map(|run| run.first..run.first + run.count).map(|n| n.to_string()).collect();
        assert_eq!(numbers.len(), usize::from(liveness.pressure()[index][file]));
        numbers.join(" ")
    };
    (0..graph.instructions().len()).map(before).collect::<Vec<_>>().join("|")
}

fn vgprs(target: &str, code: &str) -> String {
    live(target, File::Vector, code)
}

fn v(first: u16, count: u16) -> Registers {
    Registers { file: File::Vector, first, count, part: Part::Whole }
}

#[test]
fn a_value_lives_from_its_write_to_its_last_read() {
    let code = "v_mov_b32 v1, 1; v_add_f32 v2, v0, v1; v_mov_b32 v1, 2; global_store_dword v[2:3], v1, off; s_endpgm";
    assert_eq!(vgprs("gfx900", code), "0 3|0 1 3|2 3|1 2 3|");
    let peak = Liveness::of_fragment(&graph("gfx900", code)).peak(File::Vector);
    assert_eq!(peak, Some(Peak { registers: 3, instruction: 1 }));
}

#[test]
fn a_value_lives_all_round_a_loop() {
    let code = "v_mov_b32 v1, 1; v_add_f32 v0, v0, v1; v_mov_b32 v2, v0; s_cbranch_scc0 -3; ds_write_b32 v2, v2";
    assert_eq!(vgprs("gfx900", code), "0|0 1|0 1|0 1 2|2");
}

#[test]
fn a_write_under_a_partial_mask_ends_no_life_that_goes_on_after_it() {
    let wave64 = "s_and_saveexec_b64 s[0:1], vcc; v_mov_b32 v1, 1; s_or_b64 exec, exec, s[0:1]; ds_write_b32 v1, v1";
    assert_eq!(vgprs("gfx900", wave64), "1|1|1|1");
    let wave32 =
        "s_mov_b32 s0, exec_lo; v_cmpx_eq_u32 0, v0; v_mov_b32 v1, 1; s_mov_b32 exec_lo, s0; ds_store_b32 v1, v1";
    assert_eq!(vgprs("gfx1100", wave32), "0 1|0 1|1|1|1");
    let in_place = "s_and_saveexec_b64 vcc, vcc; v_mov_b32 v1, 1; s_mov_b64 exec, vcc; ds_write_b32 v1, v1";
    assert_eq!(vgprs("gfx900", in_place), "1|1|1|1");
}

#[test]
fn a_value_that_stays_inside_a_branch_starts_there() {
    let code = "s_and_saveexec_b64 s[0:1], vcc; s_cbranch_execz 3; v_mov_b32 v1, 1; ds_write_b32 v1, v1;
        s_or_b64 exec, exec, s[0:1]; s_endpgm";
    assert_eq!(vgprs("gfx900", code), "|||1||");
}

#[test]
fn the_two_sides_of_a_branch_together_end_a_life() {
    // The lanes of the second side need v2 while the first runs, and those of the first keep v1 through the second.
    let code = "s_and_saveexec_b64 s[0:1], vcc; s_xor_b64 s[0:1], exec, s[0:1]; s_cbranch_execz 2;
        v_mov_b32 v2, 1; v_mov_b32 v1, v2;
        s_or_saveexec_b64 s[0:1], s[0:1]; s_xor_b64 exec, exec, s[0:1]; s_cbranch_execz 1;
        v_mov_b32 v1, v2;
        s_or_b64 exec, exec, s[0:1]; ds_write_b32 v1, v1";
    assert_eq!(vgprs("gfx900", code), "2|2|2|2|2|1 2|1 2|1 2|1 2|1|1");
    let liveness = Liveness::of_fragment(&graph("gfx900", code));
    assert_eq!(liveness.definitions(10, v(1, 1)), [4, 8]);
    assert_eq!(liveness.definitions(8, v(2, 1)), [0; 0], "the second side never sees the first side's v2");
    assert_eq!(liveness.uses(3, v(2, 1)), [4]);
}

#[test]
fn lanes_come_back_only_from_their_own_mask() {
    // v1 is written for all the lanes of the outer branch, so the inner one does not carry it further up.
    let code = "s_and_saveexec_b32 s0, vcc_lo; v_mov_b32 v1, 0; s_and_saveexec_b32 s1, s4; v_mov_b32 v1, 1;
        s_or_b32 exec_lo, exec_lo, s1; ds_write_b32 v1, v1; s_or_b32 exec_lo, exec_lo, s0; s_endpgm";
    assert_eq!(vgprs("gfx1030", code), "||1|1|1|1||");
}

#[test]
fn lanes_that_have_left_a_loop_keep_their_values() {
    let code = "s_mov_b64 s[0:1], 0; v_add_u32 v0, 1, v0; v_mov_b32 v1, v0; v_cmp_eq_u32 vcc, 9, v0;
        s_or_b64 s[0:1], vcc, s[0:1]; s_andn2_b64 exec, exec, s[0:1]; s_cbranch_execnz -6;
        s_or_b64 exec, exec, s[0:1]; ds_write_b32 v1, v1";
    assert_eq!(vgprs("gfx900", code), "0|0 1|0 1|0 1|0 1|0 1|0 1|1|1");
}

#[test]
fn a_mask_from_elsewhere_may_bring_back_any_lane() {
    let code = "s_and_saveexec_b32 s0, vcc_lo; v_writelane_b32 v9, s0, 0; v_mov_b32 v1, 1; v_readlane_b32 s0, v9, 0;
        s_or_b32 exec_lo, exec_lo, s0; ds_write_b32 v1, v1";
    assert_eq!(vgprs("gfx1030", code), "1 9|1 9|1 9|1 9|1|1");
    let one_half = "s_mov_b32 exec_hi, 0; v_mov_b32 v1, 1; s_mov_b64 exec, -1; ds_write_b32 v1, v1";
    assert_eq!(vgprs("gfx900", one_half), "1|1|1|1");
}

#[test]
fn a_write_to_one_half_ends_only_that_half() {
    assert_eq!(vgprs("gfx1100", "v_mov_b16 v1.l, 0; ds_store_b32 v1, v1"), "1|1");
    assert_eq!(vgprs("gfx1100", "v_mov_b16 v1.h, 0; v_mov_b16 v1.l, 0; ds_store_b32 v1, v1"), "|1|1");
    assert_eq!(vgprs("gfx1100", "v_mov_b16 v1.l, 0; v_mov_b16 v2.h, v1.l"), "|1");
    assert_eq!(vgprs("gfx900", "ds_read_u16_d16_hi v1, v0; ds_write_b32 v1, v1"), "0 1|1");
    let sdwa = "v_mov_b32_sdwa v1, v0 dst_sel:BYTE_1 dst_unused:UNUSED_";
    assert_eq!(vgprs("gfx900", &format!("{sdwa}PRESERVE; ds_write_b32 v1, v1")), "0 1|1");
    assert_eq!(vgprs("gfx900", &format!("{sdwa}PAD; ds_write_b32 v1, v1")), "0|1");
}

#[test]
fn a_write_to_some_lanes_ends_no_life() {
    assert_eq!(vgprs("gfx900", "v_writelane_b32 v1, s0, 3; ds_write_b32 v1, v1"), "1|1");
    let dpp = |controls| vgprs("gfx900", &format!("v_mov_b32_dpp v1, v0 row_shr:1 {controls}; ds_write_b32 v1, v1"));
    assert_eq!([dpp(""), dpp("row_mask:1 bound_ctrl:1"), dpp("bound_ctrl:1")], ["0 1|1", "0 1|1", "0|1"]);
}

#[test]
fn a_read_of_one_lane_reaches_lanes_that_are_off() {
    let code = "s_and_saveexec_b64 s[0:1], vcc; v_mov_b32 v1, 1; v_readlane_b32 s2, v1, 5";
    assert_eq!(vgprs("gfx900", code), "1|1|1");
}

#[test]
fn scalar_writes_ignore_exec() {
    let code = "s_and_saveexec_b64 s[0:1], vcc; s_mov_b32 s4, 1; s_mov_b64 exec, s[0:1]; s_cmov_b32 s5, s4;
        s_cmp_eq_u32 s5, m0";
    assert_eq!(live("gfx900", File::Scalar, code), "5|0 1 5|0 1 4 5|4 5|5");
}

#[test]
fn accumulators_are_counted_apart() {
    let code = "v_mfma_f32_4x4x1f32 a[0:3], v0, v1, 0; v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3];
        v_accvgpr_read_b32 v0, a2";
    assert_eq!([live("gfx90a", File::Accumulator, code), vgprs("gfx90a", code)], ["|0 1 2 3|2", "0 1|0 1|"]);
}

#[test]
fn an_index_may_reach_any_register_above_its_base() {
    let code = "v_mov_b32 v4, 0; v_movreld_b32 v2, 1; v_movrels_b32 v0, v2";
    assert_eq!(vgprs("gfx1030", code), "2 3|2 3 4|2 3 4");
}

#[test]
fn top_bits_choose_among_1024_registers() {
    assert_eq!(
        vgprs("gfx1250", "s_set_vgpr_msb 0x40; v_mov_b32 v1, 0; s_set_vgpr_msb 1; v_mov_b32 v0, v1"),
        "||257|257"
    );
}

#[test]
fn a_tuple_has_a_definition_for_each_part() {
    let code = "v_mov_b32 v0, 0; v_mov_b32 v1, 0; v_mov_b32 v1, 1; global_load_dwordx2 v[0:1], v[0:1], off;
        v_mov_b32 v0, v1; v_mov_b32 v2, v0";
    let liveness = Liveness::of_fragment(&graph("gfx900", code));
    assert_eq!([liveness.definitions(3, v(0, 2)), liveness.uses(3, v(0, 2))], [vec![0, 2], vec![4]]);
}
