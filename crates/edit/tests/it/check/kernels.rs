//! The rules that need a kernel's descriptor to know how its registers start.

use wavelens_analysis::check::Checker;

use super::{assemble, faults, fix, options, text_of};

fn kernel(directives: &str, code: &str) -> String {
    format!(
        ".globl k\n.type k,@function\nk: {code}\ns_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel k\n\
         .amdhsa_next_free_vgpr 32\n.amdhsa_next_free_sgpr 32\n{directives}\n.end_amdhsa_kernel"
    )
}

/// The rule and the message of each finding.
fn findings(target: &str, directives: &str, code: &str) -> Vec<String> {
    let text = kernel(directives, code);
    let found = assemble(&options(target, if target == "gfx1250" { 32 } else { 64 }), &text).check(&Checker::default());
    found.into_iter().map(|found| format!("{} {}: {}", found.severity.name(), found.rule, found.message)).collect()
}

const ARGUMENTS: &str = ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_kernarg_size 16";

#[test]
fn an_unwritten_register_is_named_with_the_directive_that_would_fill_it() {
    for (directives, code, says) in [
        ("", "s_load_dword s4, s[0:1], 0", "s1; `.amdhsa_user_sgpr_kernarg_segment_ptr 1`"),
        (ARGUMENTS, "s_cmp_eq_u32 s4, 0\ns_cbranch_scc1 0", "s4; `.amdhsa_system_sgpr_workgroup_id_z 1`"),
        (ARGUMENTS, "v_lshlrev_b32 v3, 2, v1\nds_read_b32 v4, v3", "v1; `.amdhsa_system_vgpr_workitem_id 1`"),
        (ARGUMENTS, "a: v_fmac_f32 v5, v0, v0\ns_cbranch_execz a\nglobal_store_dword v0, v5, s[0:1]", "written v5"),
        (ARGUMENTS, "s_cbranch_execz a\nv_mov_b32 v5, 0\ns_endpgm\na: global_store_dword v0, v5, s[0:1]", "written v5"),
    ] {
        let found = findings("gfx906", directives, code);
        assert!(
            matches!(&found[..], [one] if one.starts_with("error unwritten-register") && one.contains(says)),
            "{found:?}"
        );
    }
}

#[test]
fn a_register_that_some_path_writes_or_that_decides_nothing_is_no_fault() {
    for code in [
        "s_cmp_eq_u32 s2, 0\ns_cbranch_scc1 0",
        "s_cbranch_execz a\nv_mov_b32 v5, 0\na: ds_read_b32 v4, v5",
        "a: s_cbranch_execz b\nds_write_b32 v5, v0\nb: v_mov_b32 v5, 0\ns_cbranch_execnz a",
        "v_mov_b32 v4, v5\nv_mov_b32 v4, 0\nds_read_b32 v6, v4",
        "v_cmp_eq_u32 vcc, 0, v0\nv_cndmask_b32 v4, v5, v0, vcc\nds_read_b32 v6, v4",
        "v_mov_b32 v4, 0\nglobal_store_dwordx2 v0, v[4:5], s[0:1]",
        "scratch_store_dword v0, v5, off",
    ] {
        assert_eq!(findings("gfx906", ARGUMENTS, code), [""; 0], "{code}");
    }
}

#[test]
fn a_load_must_start_within_the_arguments() {
    let is_beyond =
        |target, code| findings(target, ARGUMENTS, code).iter().any(|it| it.starts_with("error argument-bounds"));
    assert!(is_beyond("gfx906", "s_load_dword s4, s[0:1], 16"));
    assert!(is_beyond("gfx700", "s_load_dword s4, s[0:1], 4"));
    assert!(is_beyond("gfx700", "s_load_dword s4, s[0:1], 0x80"));
    assert!(!is_beyond("gfx700", "s_load_dword s4, s[0:1], 3"));
    assert!(!is_beyond("gfx906", "s_load_dwordx4 s[4:7], s[0:1], 12"));
    assert!(!is_beyond("gfx906", "s_load_dwordx2 s[0:1], s[0:1], 0\ns_waitcnt 0\ns_load_dword s4, s[0:1], 64"));
}

/// As LLVM reads it: the address in LDS takes the top bits of a destination, and that in memory those of a first source.
#[test]
fn an_async_load_takes_the_top_bits_of_its_operands_by_their_fields() {
    let beyond = |bits: u32| {
        let found =
            findings("gfx1250", "", &format!("s_set_vgpr_msb {bits}\nglobal_load_async_to_lds_b32 v0, v[2:3], off"));
        found.into_iter().find(|it| it.contains("register-allocation")).unwrap_or_default()
    };
    assert!(beyond(0x40).contains("v256") && beyond(0x01).contains("v[258:259]") && beyond(0x04).is_empty());
}

/// From LLVM's pull requests 208467 and 209517.
#[test]
fn the_first_vector_memory_instruction_is_not_in_a_clause() {
    let clause = "s_clause 1\nglobal_load_b32 v1, v0, s[0:1]\nglobal_load_b32 v2, v0, s[0:1]";
    let found = |before: &str| findings("gfx1250", ARGUMENTS, &format!("{before}\n{clause}"));
    for before in ["", "s_cbranch_execz a\nglobal_wb\na:"] {
        assert!(matches!(&found(before)[..], [one] if one.starts_with("warning first-clause")), "{:?}", found(before));
    }
    assert_eq!(found("global_wb\nv_nop"), [""; 0]);
    let fixed = fix(&options("gfx1250", 32), &kernel(ARGUMENTS, &format!("\n{clause}")));
    assert!(text_of(&fixed).contains("global_wb\ns_clause") && faults(&fixed.source).is_empty());
}
