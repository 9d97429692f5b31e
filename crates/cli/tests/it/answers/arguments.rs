//! Arguments in an annotated listing.

use super::{built, run};
use crate::program::kernel;

const METADATA: &str = ".amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .name: k, .symbol: k.kd, .wavefront_size: 64, .sgpr_count: 16, .vgpr_count: 16, .kernarg_segment_size: 32,
      .kernarg_segment_align: 8, .max_flat_workgroup_size: 256, .group_segment_fixed_size: 0,
      .private_segment_fixed_size: 0, .args: [
        { .offset: 0, .size: 8, .value_kind: global_buffer, .name: out, .type_name: 'float*' },
        { .offset: 8, .size: 4, .value_kind: by_value },
        { .offset: 12, .size: 12, .value_kind: by_value },
        { .offset: 24, .size: 2, .value_kind: hidden_group_size_x } ] }
.end_amdgpu_metadata
";

/// The address of the arguments is in s[2:3].
fn listing(target: &str, code: &str, more: &str) -> String {
    let directives = ".amdhsa_user_sgpr_dispatch_ptr 1|.amdhsa_user_sgpr_kernarg_segment_ptr 1|.amdhsa_kernarg_size 32";
    let metadata = METADATA.replace("size: 64", if target == "gfx1200" { "size: 32" } else { "size: 64" });
    let source = kernel("k", &format!("{code}|s_endpgm"), &format!("{directives}|{more}")) + &metadata;
    run(built(target, &source), "dis -a k.hsaco").ok()
}

/// What is said of the last load.
fn mark(target: &str, code: &str) -> String {
    let listing = listing(target, code, "");
    let line = listing.lines().rfind(|line| line.contains("_load_")).unwrap();
    line.split(" ; ").skip(2).filter(|remark| !remark.ends_with("peak")).collect()
}

#[test]
fn the_heading_has_the_arguments_and_the_first_registers() {
    let preloading =
        ".amdhsa_accum_offset 4|.amdhsa_user_sgpr_kernarg_preload_length 3|.amdhsa_system_vgpr_workitem_id 1";
    let expected = "\
; argument 0 at 0x0: a pointer, float* out
; argument 1 at 0x8: 4 bytes
; argument 2 at 0xc: 12 bytes
; starts with s[0:1] = the address of the dispatch packet
; starts with s[2:3] = the address of the arguments
; starts with s[4:6] = preloaded arguments: s[4:5] = argument out, s6 = argument 1
; starts with s7 = work-group x
; starts with v0 = work-item x and y, in ten bits each
";
    let text = listing("gfx942", "s_nop 0", preloading);
    assert!(text.contains(expected), "{text}");
}

#[test]
fn a_load_names_what_it_gets() {
    for (target, code, expected) in [
        ("gfx900", "s_load_dwordx2 s[8:9], s[2:3], 0", "argument out"),
        ("gfx900", "s_load_dwordx4 s[8:11], s[2:3], 0", "s[8:9] = argument out, s10 = argument 1, s11 = argument 2"),
        ("gfx900", "s_load_dword s8, s[2:3], 0x14", "argument 2+0x8"),
        ("gfx900", "s_load_dword s8, s[2:3], 0x1c", "arguments+0x1c"),
        ("gfx803", "s_movk_i32 s9, 8|s_load_dword s8, s[2:3], s9", "argument 1"),
        ("gfx900", "s_movk_i32 s9, 8|s_load_dword s8, s[2:3], s9", "argument 1"),
        ("gfx600", "s_movk_i32 s9, 8|s_load_dword s8, s[2:3], s9", "argument 1"),
        ("gfx700", "s_load_dword s8, s[2:3], 0x100", "arguments+0x400"),
        ("gfx700", "s_load_dword s8, s[2:3], 2", "argument 1"),
        ("gfx900", "s_movk_i32 s9, 4|s_load_dword s8, s[2:3], s9 offset:4", "argument 1"),
        ("gfx900", "v_mov_b32 v1, 0|global_load_ushort v1, v1, s[2:3] offset:24", "hidden_group_size_x"),
        ("gfx900", "s_add_u32 s6, s2, 24|s_addc_u32 s7, s3, 0|s_load_dword s8, s[6:7], 0", "hidden_group_size_x"),
        ("gfx1200", "s_add_nc_u64 s[6:7], s[2:3], 8|s_load_b32 s8, s[6:7], 0", "argument 1"),
        (
            "gfx900",
            "s_mov_b64 s[6:7], s[2:3]|s_cbranch_scc0 .L1|s_mov_b32 s2, 0|.L1:|s_load_dword s8, s[6:7], 8",
            "argument 1",
        ),
        (
            "gfx900",
            "v_writelane_b32 v9, s2, 0|v_writelane_b32 v9, s3, 1|v_readlane_b32 s6, v9, 0|v_readlane_b32 s7, v9, 1|s_load_dword s8, s[6:7], 8",
            "argument 1",
        ),
        // Another pointer, or one that is not sure to be theirs.
        ("gfx900", "s_load_dword s8, s[0:1], 8", ""),
        ("gfx900", "s_load_dwordx2 s[2:3], s[2:3], 0|s_load_dword s8, s[2:3], 8", ""),
        ("gfx900", "s_cbranch_scc0 .L1|s_mov_b32 s2, 0|.L1:|s_load_dword s8, s[2:3], 8", ""),
        ("gfx900", ".L1:|s_load_dword s8, s[2:3], 8|s_add_u32 s2, s2, 4|s_addc_u32 s3, s3, 0|s_cbranch_scc0 .L1", ""),
        ("gfx900", "global_load_dword v1, v0, s[2:3] offset:8", ""),
    ] {
        assert_eq!(mark(target, code), expected, "{code}");
    }
}
