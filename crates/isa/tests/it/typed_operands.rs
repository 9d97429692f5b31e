//! Operands have the types of the manuals, and constants the bits that the hardware gives them.

use wavelens_isa::{Content, Role};

use crate::{assert_none, decode, recorded_forms, target};

/// The bits are those of IEEE 754, widened as the RDNA3 manual's section on literals says.
#[test]
fn a_constant_has_the_bits_of_its_type() {
    for (name, text, role, ty, bits, is_literal) in [
        ("gfx900", "s_mov_b32 s0, -1", Role::Src0, "b32", 0xffff_ffff, false),
        ("gfx900", "s_mov_b64 s[0:1], -1", Role::Src0, "b64", u64::MAX, false),
        ("gfx900", "s_mov_b64 s[0:1], 0x80000000", Role::Src0, "b64", 0x8000_0000, true),
        ("gfx900", "s_ashr_i64 s[0:1], 0x80000000, 1", Role::Src0, "i64", 0xffff_ffff_8000_0000, true),
        ("gfx900", "s_ashr_i64 s[0:1], 0x80000000, 1", Role::Src1, "u32", 1, false),
        ("gfx900", "s_mov_b32 s0, 2.0", Role::Src0, "b32", 2f32.to_bits().into(), false),
        ("gfx900", "v_ceil_f64 v[0:1], 1.5", Role::Src0, "f64", 1.5f64.to_bits(), true),
        ("gfx900", "v_ceil_f64 v[0:1], -4.0", Role::Src0, "f64", (-4f64).to_bits(), false),
        ("gfx900", "v_ceil_f16 v0, 0.5", Role::Src0, "f16", 0x3800, false),
        ("gfx900", "v_max_i16 v0, -2, v1", Role::Src0, "i16", 0xfffe, false),
        ("gfx90a", "v_pk_add_f32 v[0:1], 1.0, v[2:3]", Role::Src0, "f32", 1f32.to_bits().into(), false),
        ("gfx906", "v_fma_mix_f32 v0, 1.0, 1.0, v1 op_sel_hi:[0,1,0]", Role::Src0, "f32", 0x3f80_0000, false),
        ("gfx906", "v_fma_mix_f32 v0, 1.0, 1.0, v1 op_sel_hi:[0,1,0]", Role::Src1, "f16", 0x3c00, false),
        ("gfx1150", "s_cmp_lt_f16 1.0, s0", Role::Src0, "f16", 0x3c00, false),
        ("gfx1250", "s_mov_b64 s[0:1], 0x123456789", Role::Src0, "b64", 0x1_2345_6789, true),
        ("gfx900", "s_movk_i32 s0, 0x8000", Role::Immediate, "i16", 0x8000, false),
        ("gfx900", "s_cmpk_eq_u32 s0, 0x8000", Role::Immediate, "u16", 0x8000, false),
        ("gfx900", "v_madak_f32 v0, v1, v2, 1.5", Role::Immediate, "f32", 1.5f32.to_bits().into(), true),
    ] {
        let operand = target(name).assemble(text).unwrap().operand(role).unwrap();
        let constant = operand.constant().unwrap();
        assert_eq!((&*operand.ty.to_string(), constant.bits, constant.is_literal), (ty, bits, is_literal), "{text}");
    }
}

#[test]
fn signs_null_and_off_are_told() {
    let add = target("gfx1030").assemble("v_add_f32 v0, -|v1|, null").unwrap();
    let (first, second) = (add.operand(Role::Src0).unwrap(), add.operand(Role::Src1).unwrap());
    assert!(first.neg && first.abs && !second.neg && second.content == Content::Null);
    let load = target("gfx900").assemble("buffer_load_dword v0, off, s[0:3], 0").unwrap();
    assert_eq!(load.operand(Role::Address).unwrap().content, Content::Nothing);
}

#[test]
fn an_access_knows_its_width_and_its_sign() {
    for (name, text, expected) in [
        ("gfx900", "global_load_sbyte v0, v[0:1], off", Some("i8")),
        ("gfx1100", "global_load_d16_hi_u8 v0, v[0:1], off", Some("u8")),
        ("gfx900", "flat_store_short v[0:1], v2", Some("b16")),
        ("gfx900", "ds_read2_b64 v[0:3], v4 offset1:1", Some("b64")),
        ("gfx900", "s_load_dwordx8 s[0:7], s[0:1], 0", Some("b256")),
        ("gfx900", "global_atomic_smin_x2 v[0:1], v[2:3], off", Some("i64")),
        ("gfx900", "buffer_atomic_cmpswap v[0:1], off, s[0:3], 0", Some("b32")),
        ("gfx900", "buffer_load_ushort off, s[0:3], 0 lds", Some("u16")),
        ("gfx942", "global_load_lds_sshort v[0:1], off", Some("i16")),
        ("gfx1250", "global_store_async_from_lds_b128 v[0:1], v2, off", Some("b128")),
        ("gfx900", "buffer_load_format_x v0, off, s[0:3], 0", None),
        ("gfx900", "v_mov_b32 v0, v1", None),
    ] {
        let moved = target(name).assemble(text).unwrap().memory_type();
        assert_eq!(moved.map(|ty| ty.to_string()).as_deref(), expected, "{text}");
    }
}

/// The accesses are held to LLVM's by another test.
#[test]
fn typed_operands_name_the_registers_that_are_accessed() {
    assert_none(recorded_forms().filter_map(|(target, [words, text, ..])| {
        let (instruction, mut typed, mut accessed) = (decode(target, words), Vec::new(), Vec::new());
        instruction.typed_operands(|it| typed.extend(it.registers().map(|at| (at, it.role, it.reads, it.writes))));
        instruction.accesses(|it| accessed.push((it.registers, it.role, it.reads, it.writes)));
        // An access to GDS also reads m0, which is no operand of the same opcode on LDS.
        let agrees = typed == accessed || text.ends_with("gds") && accessed.starts_with(&typed);
        (!agrees).then(|| format!("{text}: {typed:?}"))
    }));
}
