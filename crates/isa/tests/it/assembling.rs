//! Spellings that no listing has, and what the assembler says of wrong ones.

use wavelens_isa::{NoSymbols, Place};

use crate::{target, words};

/// The words are those of `llvm-mc` 22.
#[test]
fn other_spellings_give_llvms_words() {
    for (name, text, expected) in [
        ("gfx900", "v_add_f32 v0, 1.5, v1", "020002ff 3fc00000"),
        ("gfx900", "v_add_f32 v0, 200000000000000000000000.0, v1", "020002ff 66296816"),
        ("gfx900", "v_add_f32 v0, neg(1.0), v1", "020002f3"),
        ("gfx802", "v_ceil_f64 v[0:1], neg(1)", "d1580000 20000081"),
        ("gfx802", "v_ceil_f64 v[0:1], abs(-1)", "d1580100 000000c1"),
        ("gfx802", "v_ceil_f64 v[0:1], neg(1.0)", "7e0030f3"),
        ("gfx802", "v_ceil_f32 v0, neg(1)", "7e003aff 80000001"),
        ("gfx950", "v_dot2c_f32_f16 v16, neg(0), v48", "6e2060ff 00008000"),
        ("gfx900", "v_add_f32 v0, abs(v1), -v2", "d1010100 40020501"),
        ("gfx900", "v_add_f16 v0, 0x1.8p0, v1", "3e0002ff 00003e00"),
        ("gfx900", "V_ADD_F32 V0, S1, V2", "02000401"),
        ("gfx900", "v_add_F32_E64 v0, s1, v2", "d1010000 00020401"),
        ("gfx1100", "v_dual_mov_B32 v0, v1 :: V_dual_mov_b32 v1, v2", "ca100101 00000102"),
        ("gfx900", "v_mov_b32_sdwa v5, v1 dst_sel:5 dst_unused:0 src0_sel:6", "7e0a02f9 00060501"),
        ("gfx900", "v_nop_sdwa", "7e0000f9 00000000"),
        ("gfx942", "v_mfma_f32_32x32x8bf16 a[0:15], v[0:1], v[2:3], 0", "d3e08000 02020500"),
        ("gfx942", "v_mfma_f32_16x16x4bf16 a[0:15], v[0:1], v[2:3], 0", "d3de8000 02020500"),
        ("gfx900", "v_cndmask_b32 v1, v1, v2", "00020501"),
        ("gfx900", "s_mov_b64 [s2,s3], [vcc_lo,vcc_hi]", "be82016a"),
        ("gfx900", "s_waitcnt vmcnt(0) & lgkmcnt(1)", "bf8c0170"),
        ("gfx900", "s_getreg_b32 s2, {id: 1, size: 4}", "b8821801"),
        ("gfx900", "tbuffer_load_format_x v1, off, s[4:7], dfmt:4, nfmt:7, s1", "eba00000 01010100"),
        ("gfx1013", "v_div_fmas_f64 v[16:17], v[32:33], s[0:1], vcc", "d5700010 01a80120"),
        ("gfx1100", "s_load_dwordx2 s[0:1], s[2:3], 0x10", "f4040001 f8000010"),
        ("gfx1100", "v_add_f16 v5, v1, v2", "640a0501"),
        ("gfx1250", "s_mov_b64 s[0:1], 0x123456789", "be8001fe 23456789 00000001"),
    ] {
        assert_eq!(target(name).assemble(text).unwrap().words(), words(expected), "{text}");
    }
}

/// The words are those of the manuals' field layouts.
#[test]
fn what_the_hardware_runs_assembles_though_llvm_refuses_it() {
    for (name, text, expected) in [
        ("gfx1030", "s_buffer_load_dwordx4 s[104:107], s[60:63], s40", "f4281a1e 50000000"),
        ("gfx1030", "s_buffer_load_dwordx4 s[104:105,vcc_lo:vcc_hi], s[60:63], s40", "f4281a1e 50000000"),
        ("gfx900", "s_load_dword s7, s[6:7], 0x42, s5", "c00241c3 0a000042"),
        ("gfx1010", "s_load_dword s7, s[6:7], s5, 0x42", "f40001c3 0a000042"),
        ("gfx1030", "v_writelane_b32 v11, s1, 32 stray:0x10b<<50", "d761000b 042d4001"),
        ("gfx700", "s_load_dword s1, s[2:3], 0x4 words:2", "c00082ff 00000004"),
    ] {
        assert_eq!(target(name).assemble(text).unwrap().words(), words(expected), "{text}");
    }
}

/// The words are those of `llvm-mc` 22, which drops the item without a word.
#[test]
fn a_list_item_past_the_operands_is_warned_of_if_it_is_set() {
    for (text, is_lost) in [("op_sel:[0,0,1]", true), ("op_sel:[0,0,0]", false), ("op_sel_hi:[1,1,1]", false)] {
        let text = format!("v_pk_add_f16 v0, v1, v2 {text}");
        let assembled = target("gfx900").assemble_with(text.as_bytes(), &mut NoSymbols).unwrap();
        assert_eq!(assembled.instruction.words(), words("d38f4000 18020501"), "{text}");
        assert_eq!(assembled.warning.is_some(), is_lost, "{text}");
    }
    let assembled = target("gfx900").assemble_with(b"v_pk_add_f16 v0, v1, v2 op_sel_hi:[0,0,1]", &mut NoSymbols);
    assert!(assembled.unwrap().warning.is_some());
}

#[test]
fn a_refusal_points_at_its_cause_and_helps() {
    for (name, text, place, said) in [
        ("gfx900", "v_ad_f32 v0, v1, v2", "v_ad_f32", "the nearest: v_add_f32"),
        ("gfx900", "s_load_b32 s0, s[0:1], 0", "s_load_b32", "its name here is s_load_dword"),
        ("gfx1030", "v_add_u32 v0, v1, v2", "v_add_u32", "v_add_nc_u32"),
        (
            "gfx900",
            "v_wmma_f32_16x16x16_f16 v[0:7]",
            "v_wmma_f32_16x16x16_f16",
            "it exists on gfx11, gfx11.5, gfx11.7, gfx12",
        ),
        ("gfx900", "s_mov_b32 s102, 0", "s102", "gfx900 has 102 such registers"),
        ("gfx900", "s_mov_b64 s[1:2], 0", "s[1:2]", "must start at a multiple of 2"),
        ("gfx1100", "v_pk_add_f16 v0, neg(0x3c003c00), v1", "0x3c003c00", "neg"),
        ("gfx900", "s_add_u32 s0, 1000, 2000", "2000", "room for one literal"),
        ("gfx900", "v_add_f32 v0, s1, s2", "v_add_f32 v0, s1, s2", "only one scalar register or literal"),
        ("gfx900", "ds_read_b32 v0, v1 offset:65536", "65536", "from 0 to 65535"),
        ("gfx1100", "s_version UC_VERSION_GFX11|0x10000", "0x10000", "from 0 to 65535"),
        ("gfx900", "buffer_load_dword v0, v1, s[0:3], 0", "v1", "expected `off`"),
        ("gfx900", "image_atomic_add v5, v1, s[8:15] dmask:0x3", "v5", "2 registers"),
        (
            "gfx900",
            "image_atomic_add v[4:7], v1, s[8:15] dmask:0xf",
            "image_atomic_add v[4:7], v1, s[8:15] dmask:0xf",
            "use 0x1 or 0x3",
        ),
        ("gfx900", "global_atomic_add v0, v[2:3], v1, off", "", "needs `glc`"),
        ("gfx1030", "v_add_f32_e32 v0, v1, v2 stray:1<<17", "v_add_f32_e32 v0, v1, v2 stray:1<<17", "would change"),
    ] {
        let refusal = target(name).assemble(text).unwrap_err();
        let Some(Place::Text(range)) = refusal.place.clone() else { panic!("{text}: no place") };
        assert!(
            text[range.clone()] == *place && refusal.to_string().contains(said),
            "{text}: {refusal} at {:?}",
            &text[range]
        );
    }
}

#[test]
fn an_unknown_processor_is_named_with_the_nearest_ones() {
    let message = "gfx1104".parse::<wavelens_isa::Target>().unwrap_err().to_string();
    assert_eq!(message, "unknown processor `gfx1104`; the nearest known: gfx1100, gfx1101, gfx1102");
}

/// The names are those of LLVM's `Triple.cpp`.
#[test]
fn a_triple_names_a_target() {
    for (triple, expected) in [
        ("amdgpu9.42-amd-amdhsa-unknown-gfx942:xnack-", "gfx942:xnack-"),
        ("amdgpu9.0a-amd-amdhsa", "gfx90a"),
        ("amdgpu12.50s-amd-amdhsa--gfx1250-strict", "gfx1250-strict"),
        ("amdgpu10.3-amd-amdpal", "gfx10-3-generic"),
        ("amdgpu11-amd-amdhsa--gfx1101", "gfx1101"),
        ("amdgpu-amd-amdhsa--gfx9-4-generic:sramecc+", "gfx9-4-generic:sramecc+"),
        ("amdgcn-amd-amdhsa--gfx906+xnack+sram-ecc", "gfx906:sramecc+:xnack+"),
        ("amdgcn-amd-amdhsa-gfx900", "gfx900"),
        ("amdgcn--amdhsa--fiji", "gfx803"),
        ("amdgpu9.42-amd-amdhsa--gfx950", "the triple `amdgpu9.42` is not for gfx950"),
        ("amdgpu9-amd-amdhsa--gfx1100", "the triple `amdgpu9` is not for gfx1100"),
    ] {
        let read = triple.parse::<wavelens_isa::Target>();
        assert_eq!(read.map_or_else(|refusal| refusal.to_string(), |target| target.to_string()), expected);
    }
}

/// The words, and the refusals, are those of the LLVM in Triton 3.9.
#[test]
fn later_processors_have_their_own_instructions() {
    for (text, expected) in [
        ("v_max_num_f32_e32 v16, v32, v48", "20206120"),
        ("v_med3_num_f32 v16, v32, v48, v64", "d6310010 05026120"),
        ("v_max_num_f64 v[16:17], v[32:33], v[48:49]", "d72a0010 02026120"),
        ("v_pk_maximum_f16 v16, v32, v48 op_sel_hi:[0,0]", "cc1e4010 02026120"),
        ("v_cvt_f32_fp8_e64 v16, v32", "d5ec0010 02010120"),
    ] {
        let instruction = target("gfx1170").assemble(text).unwrap().with_other_filling();
        assert_eq!((instruction.words(), instruction.to_string()), (&words(expected)[..], text.into()));
    }
    for (has, lacks, text) in [
        ("gfx1154", "gfx11-7-generic", "v_dot2acc_f32_f16 v0, v1, v2"),
        ("gfx1172", "gfx1154", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], v[0:7]"),
        ("gfx1250", "gfx1250-strict", "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]"),
        ("gfx1250-strict", "gfx12-5-generic", "v_sad_u8 v0, v1, v2, v3"),
    ] {
        assert!(target(has).assemble(text).is_ok() && target(lacks).assemble(text).is_err(), "{text}");
    }
    assert!("gfx1310".parse::<wavelens_isa::Target>().unwrap_err().to_string().contains("not supported yet"));
}
