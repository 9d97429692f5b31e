//! What repairs do to source text.

use wavelens_analysis::check::Checker;

use super::{assemble, faults, fix, options, text_of};

#[track_caller]
fn assert_fixed(target: &str, before: &str, after: &str) {
    let fixed = fix(&options(target, 0), before);
    assert_eq!(text_of(&fixed), after);
    assert_eq!(faults(&fixed.source), []);
}

#[test]
fn comments_labels_and_line_breaks_stay() {
    assert_fixed(
        "gfx900",
        "\u{feff}; head\r\nloop:\tv_mov_b32 v0, v1 // use\r\n\tds_read_b32 v1, v2 /* load */\r\n\ts_branch loop",
        "\u{feff}; head\r\nloop:\ts_waitcnt lgkmcnt(0)\r\n     \tv_mov_b32 v0, v1 // use\r\n\tds_read_b32 v1, v2 /* load */\r\n\ts_branch loop",
    );
}

#[test]
fn a_wait_or_a_nop_just_before_is_made_stronger_unless_it_names_a_symbol() {
    let program = |between: &str| {
        format!("N = 1\nv_readfirstlane_b32 s4, v0\n{between}\nbuffer_load_dword v1, off, s[0:3], s4\ns_endpgm")
    };
    assert_fixed("gfx900", &program("s_nop 1 ; why"), &program("s_nop 4 ; why"));
    assert_fixed("gfx900", &program("s_nop N"), &program("s_nop N\ns_nop 2"));
    let program = |wait: &str| format!("ds_read_b32 v1, v0\n{wait}\nv_mov_b32 v0, v1\ns_endpgm");
    assert_fixed("gfx900", &program("s_waitcnt vmcnt(3)"), &program("s_waitcnt vmcnt(3) lgkmcnt(0)"));
}

#[test]
fn a_new_wait_counts_as_a_wait_state() {
    let program = |between: &str| {
        format!(
            "ds_read_b32 v1, v0\nv_readfirstlane_b32 s4, v0\n{between}buffer_store_dword v1, off, s[0:3], s4\ns_endpgm"
        )
    };
    assert_fixed("gfx900", &program(""), &program("s_waitcnt lgkmcnt(0)\ns_nop 3\n"));
}

#[test]
fn a_clause_stays_whole_unless_it_depends_on_itself() {
    let program = |wait: &str| {
        format!(
            "global_load_dword v1, v0, s[0:1]\nglobal_load_dword v2, v0, s[0:1]\n{wait}s_clause 1\nglobal_load_dword v3, v0, s[0:1]\nglobal_load_dword v4, v1, s[0:1]\ns_endpgm"
        )
    };
    assert_fixed("gfx1030", &program(""), &program("s_waitcnt vmcnt(1)\n"));
    let program = |clause: &str, wait: &str| {
        format!(
            "{clause}\nglobal_load_dword v1, v0, s[0:1]\nglobal_load_dword v2, v0, s[0:1]\n{wait}global_load_dword v3, v1, s[0:1]\ns_endpgm"
        )
    };
    assert_fixed("gfx1030", &program("s_clause 2", ""), &program("s_clause 0x1", "s_waitcnt vmcnt(1)\n"));
}

#[test]
fn branches_by_number_keep_their_targets() {
    assert_fixed(
        "gfx900",
        "s_cbranch_scc0 3\nv_mov_b32 v0, v1\nds_read_b32 v1, v2\ns_cbranch_vccz -4\ns_endpgm",
        "s_cbranch_scc0 4\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v0, v1\nds_read_b32 v1, v2\ns_cbranch_vccz -5\ns_endpgm",
    );
}

#[test]
fn offsets_from_the_program_counter_keep_their_targets() {
    let program = |wait: &str, more: &str| {
        format!(
            "v_mov_b32 v0, s0\ns_getpc_b64 s[0:1]\n{wait}s_add_co_u32 s0, s0, table@rel32@lo+4{more}\ns_add_co_ci_u32 s1, s1, table@rel32@hi+12{more}\ns_endpgm\n.rodata\ntable: .long 1"
        )
    };
    assert_fixed("gfx1201", &program("", ""), &program("s_wait_alu 0xfffe\n", "+4"));
    let program = |wait: &str, more: &str| {
        format!(
            "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, 100{more}\ns_addc_u32 s1, s1, 0\nds_read_b32 v1, v0\n{wait}v_mov_b32 v0, v1\ns_endpgm\n.fill 18, 4\n.long 7"
        )
    };
    assert_fixed("gfx900", &program("", ""), &program("s_waitcnt lgkmcnt(0)\n", "+4"));
}

#[test]
fn a_macro_is_repaired_before_its_call_or_in_its_body() {
    let program = |inside: &str, outside: &str| {
        format!(
            ".macro add a, b\n  v_mov_b32 v0, \\a\n  {inside}v_add_u32 v0, v0, \\b\n.endm\nds_read_b32 v1, v9\nds_read_b32 v2, v9\nds_read_b32 v3, v9\n{outside}add v1, v2\nadd v0, v3\ns_endpgm"
        )
    };
    assert_fixed("gfx900", &program("", ""), &program("s_waitcnt lgkmcnt(0)\n  ", "s_waitcnt lgkmcnt(2)\n"));
    let program = |wait: &str| format!(".rept 3\n{wait}v_mov_b32 v0, v1\nds_read_b32 v1, v0\n.endr\ns_endpgm");
    assert_fixed("gfx900", &program(""), &program("s_waitcnt lgkmcnt(0)\n"));
}

#[test]
fn an_included_file_is_left_alone_and_the_rest_is_repaired() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("part.s"), "v_mov_b32 v0, v1\n").unwrap();
    let options = wavelens_assembler::Options { include_folders: vec![folder.path().into()], ..options("gfx900", 64) };
    let program = |repair: &str| {
        format!("ds_read_b32 v1, v0\n.include \"part.s\"\ns_mov_b32 vcc_lo, 0\n{repair}s_cbranch_vccz 0\ns_endpgm")
    };
    let fixed = assemble(&options, &program("")).fix(&Checker::default(), &options, None).unwrap();
    assert_eq!(text_of(&fixed), program("s_mov_b64 vcc, vcc\n"));
    assert!(matches!(&fixed.unrepaired[..], [one] if one.reason.contains("included file")));
}

#[test]
fn no_repair_leaves_a_branch_offset_of_0x3f() {
    let before = "s_cbranch_scc0 done\nds_read_b32 v1, v0\nv_mov_b32 v0, v1\n.rept 59\ns_nop 0\n.endr\ndone: s_endpgm";
    let fixed = fix(&options("gfx1010", 32), before);
    let first = fixed.source.object().functions()[0].instructions().next().unwrap().1;
    assert_eq!((first.words()[0] & 0xffff, faults(&fixed.source)), (0x40, vec![]));
}
