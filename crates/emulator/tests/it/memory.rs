//! Memory instructions, against what the manuals say of them.

use wavelens_emulator::{Buffer, FaultKind};

use crate::rig::{Rig, fault, run};

/// Makes s[8:11] a descriptor of so many records, with these bits in its second and last word.
fn descriptor(records: u32, second: u32, last: u32) -> String {
    format!("s_or_b32 s9, s9, {second:#x}; s_mov_b32 s10, {records}; s_mov_b32 s11, {last:#x}")
}

/// 32-bit data, and on RDNA the check of a raw buffer.
const RAW_GCN: u32 = 4 << 15;
const RAW_RDNA: u32 = 3 << 28 | 22 << 12;

#[test]
fn lanes_of_one_access_reach_different_memories() {
    let lines = "s_waitcnt 0; ds_write_b32 v1, v0; s_mov_b64 s[10:11], src_shared_base; v_add_u32 v2, s8, v1; v_mov_b32 v3, s9;
        s_mov_b32 exec_hi, 0xf0; s_mov_b32 exec_lo, 0; v_mov_b32 v3, s11; s_mov_b64 exec, -1; flat_load_dword v4, v[2:3]";
    run("gfx942", lines).has(4, |lane| if (36..40).contains(&lane) { lane } else { 100 + lane });
}

#[test]
fn an_offset_does_not_wrap_round_into_its_buffer() {
    let (_, message) = fault(
        "gfx942",
        "v_or_b32 v2, -256, v1; v_mov_b32 v3, 0; v_cmp_eq_u32 vcc, 0, v0; v_cndmask_b32 v2, v2, v3, vcc;
        global_load_dword v4, v2, s[8:9] offset:256",
    );
    assert!(message.contains("offset 4294967300 of argument 0"), "{message}");
}

#[test]
fn global_addresses_in_each_form() {
    for target in ["gfx900", "gfx1030", "gfx1100", "gfx1201", "gfx1250"] {
        let pair = "v_mov_b32 v2, s8; v_mov_b32 v3, s9; v_or_b32 v2, v1, v2; v_or_b32 v2, 0x100, v2";
        let loads = "global_load_dwordx2 v[4:5], v1, s[8:9] offset:8; global_load_dword v6, v[2:3], off offset:-4";
        let ran = run(target, &format!("{pair}; {loads}; flat_load_dword v7, v[2:3] offset:4"));
        ran.has(4, |lane| 102 + lane).has(5, |lane| 103 + lane).has(6, |lane| 163 + lane).has(7, |lane| 165 + lane);
    }
    run("gfx1250", "global_load_b64 v[4:5], v0, s[8:9] scale_offset").has(4, |lane| 100 + 2 * lane);
    run("gfx1100", "global_load_addtid_b32 v4, s[8:9] offset:4").has(4, |lane| 101 + lane);
}

#[test]
fn bytes_and_halves_at_any_address() {
    let store =
        "v_mov_b32 v2, 0x8182f384; global_store_dword v1, v2, s[8:9] offset:1; v_mov_b32 v7, -1; v_mov_b32 v8, -1";
    let loads = "global_load_sbyte v4, v1, s[8:9] offset:2; global_load_ushort v5, v1, s[8:9] offset:3;
        global_load_dword v6, v1, s[8:9] offset:1; global_load_sbyte_d16_hi v7, v1, s[8:9] offset:1;
        global_load_ubyte_d16 v8, v1, s[8:9] offset:1; global_store_byte_d16_hi v1, v2, s[8:9] offset:513";
    let ran = run("gfx900", &format!("{store}; {loads}"));
    ran.has(4, |_| 0xffff_fff3)
        .has(5, |_| 0x8182)
        .has(6, |_| 0x8182_f384)
        .has(7, |_| 0xff84_ffff)
        .has(8, |_| 0xffff_0084);
    assert_eq!((ran.memory[0], ran.memory[128]), (0x82f3_8400 | 100, 0x8200 | 228));
    // With error correction, the other half is cleared.
    run("gfx942", &format!("{store}; {loads}")).has(7, |_| 0xff84_0000).has(8, |_| 0x84);
}

#[test]
fn scalar_loads() {
    assert_eq!(run("gfx700", "s_load_dword s12, s[8:9], 3").wave.scalar(12), 103);
    assert_eq!(run("gfx803", "s_load_dword s12, s[8:9], 12").wave.scalar(12), 103);
    let wave =
        run("gfx1201", "s_mov_b32 s20, 160; s_load_b256 s[12:19], s[8:9], s20 offset:-8; s_load_i8 s21, s[8:9], 160")
            .wave;
    assert_eq!((&wave.scalars[12..20], wave.scalar(21) as i32), (&Vec::from_iter(138..146)[..], 140 - 256));
    let wave = run("gfx900", &format!("{}; s_buffer_load_dwordx4 s[12:15], s[8:11], 4", descriptor(12, 0, 0))).wave;
    assert_eq!(wave.scalars[12..16], [101, 102, 0, 0]);
    let ran = run("gfx900", "s_mov_b32 s12, 5; s_atomic_add s12, s[8:9], 4 glc; s_store_dword s12, s[8:9], 8");
    assert_eq!(ran.memory[..3], [100, 106, 101]);
}

#[test]
fn a_raw_buffer_is_checked_word_by_word() {
    let access = "s_mov_b32 s12, 4; v_lshlrev_b32 v2, 3, v0; v_mov_b32 v5, 9;
        buffer_load_dwordx2 v[4:5], v2, s[8:11], s12 offen; buffer_store_dwordx2 v[0:1], v2, s[8:11], s12 offen";
    let long = "s_or_b32 s9, s9, 24 << 25; s_mov_b32 s10, 0; s_mov_b32 s11, 0".to_owned();
    for (target, descriptor) in [
        ("gfx700", descriptor(24, 0, RAW_GCN)),
        ("gfx942", descriptor(24, 4 << 16, RAW_GCN)),
        ("gfx1030", descriptor(24, 0, RAW_RDNA)),
        ("gfx1201", descriptor(24, 0, RAW_RDNA)),
        ("gfx1250", long),
    ] {
        let ran = run(target, &format!("{descriptor}; {access}"));
        ran.has(4, |lane| if lane < 3 { 101 + 2 * lane } else { 0 })
            .has(5, |lane| if lane < 2 { 102 + 2 * lane } else { 0 });
        assert_eq!(ran.memory[..8], [100, 0, 0, 1, 4, 2, 106, 107], "{target}");
    }
}

#[test]
fn indexed_swizzled_and_unbound_buffers() {
    let load = "buffer_load_dwordx2 v[4:5], v0, s[8:11], 0 idxen";
    let within = |most: u32, value: fn(u32) -> u32| move |lane| if lane < most { value(lane) } else { 0 };
    run("gfx900", &format!("{}; {load}", descriptor(5, 12 << 16, RAW_GCN))).has(4, within(5, |lane| 100 + 3 * lane));
    run("gfx803", &format!("{}; {load}", descriptor(24, 12 << 16, RAW_GCN))).has(4, within(2, |lane| 100 + 3 * lane));
    run("gfx900", &format!("{}; {load}", descriptor(64, 12 << 16, 0))).has(4, |_| 0);
    // Records of 8 bytes, in groups of 8.
    let ran = run("gfx1100", &format!("{}; {load}", descriptor(32, 1 << 30 | 8 << 16, 22 << 12)));
    ran.has(4, |lane| 100 + lane / 8 * 16 + lane % 8).has(5, |lane| 108 + lane / 8 * 16 + lane % 8);
    let far = "v_mov_b32 v2, v1; v_mov_b32 v3, 0; buffer_load_dword v4, v[2:3], s[8:11], 0 addr64";
    run("gfx600", &format!("{}; {far}", descriptor(0, 0, 0xf000))).has(4, |lane| 100 + lane);
}

#[test]
fn formats_convert() {
    let load = "tbuffer_load_format_xyzw v[4:7], off, s[8:11], 0 format:[BUF_DATA_FORMAT_8_8,BUF_NUM_FORMAT_UNORM]";
    let store = "v_mov_b32 v2, -2.0; v_mov_b32 v3, 0.5;
        tbuffer_store_format_xy v[2:3], off, s[8:11], 0 format:[BUF_DATA_FORMAT_16_16,BUF_NUM_FORMAT_FLOAT] offset:4";
    for (target, last) in [("gfx900", RAW_GCN), ("gfx1030", RAW_RDNA), ("gfx1100", RAW_RDNA)] {
        let ran = run(target, &format!("{}; {load}; {store}", descriptor(64, 0, last)));
        ran.has(4, |_| (100f32 / 255.).to_bits()).has(5, |_| 0).has(7, |_| 1f32.to_bits());
        assert_eq!(ran.memory[1], 0x3800_c000);
    }
    // One 32-bit integer, and selects that give 1 and then it.
    let selected = descriptor(64, 0, RAW_GCN | 4 << 12 | 0o41);
    run("gfx900", &format!("{selected}; buffer_load_format_xy v[4:5], off, s[8:11], 0")).has(4, |_| 1).has(5, |_| 100);
}

#[test]
fn lds_with_one_address_and_two() {
    for target in ["gfx700", "gfx942", "gfx1201"] {
        let lines = "s_mov_b32 m0, -1; ds_write2st64_b32 v1, v0, v1 offset0:1 offset1:2; v_mov_b32 v4, v1;
            ds_read2_b32 v[4:5], v4 offset0:128 offset1:64; v_mov_b32 v6, 7; ds_read_b32 v6, v1 offset:2048";
        run(target, lines).has(4, |lane| 4 * lane).has(5, |lane| lane).has(6, |_| 0);
    }
    let limited = "s_mov_b32 m0, 8; ds_write_b32 v1, v1; s_mov_b32 m0, -1; ds_read_b32 v4, v1";
    run("gfx803", limited).has(4, |lane| if lane == 1 { 4 } else { 0 });
    run("gfx900", "s_mov_b32 m0, 16; ds_write_addtid_b32 v0 offset:4; ds_read_b32 v4, v1 offset:20")
        .has(4, |lane| lane);
    run("gfx900", "s_mov_b32 m0, 0; ds_append v4; ds_append v4; ds_consume v5").has(4, |_| 64).has(5, |_| 128);
}

#[test]
fn scratch_is_each_lanes_own_by_every_way_to_it() {
    let flat = "s_mov_b64 s[12:13], src_private_base; v_mov_b32 v2, 8; v_mov_b32 v3, s13; flat_load_dword v5, v[2:3]";
    for target in ["gfx942", "gfx1100"] {
        let lines = "s_mov_b32 s14, 12; scratch_store_dwordx2 off, v[0:1], s14 offset:-8; scratch_load_dword v4, off, off offset:4";
        run(target, &format!("{lines}; {flat}")).has(4, |lane| lane).has(5, |lane| 4 * lane);
    }
    let lane_in_address = "scratch_store_b32 off, v1, off offset:8; v_mov_b32 v2, 8; v_lshlrev_b32 v3, 20, v0;
        s_mov_b32 s12, src_flat_scratch_base_hi; v_add_nc_u32 v3, s12, v3; flat_load_b32 v4, v[2:3]";
    run("gfx1250", lane_in_address).has(4, |lane| 4 * lane);
    let block = "s_mov_b32 m0, 2; scratch_store_block off, v[0:31], off; scratch_load_block v[32:63], off, off";
    run("gfx1201", block).has(33, |lane| 4 * lane).has(32, |_| 0);
}

#[test]
fn loads_to_lds() {
    let read = "ds_read_b32 v4, v1 offset:72";
    let buffer = format!(
        "{}; s_mov_b32 m0, 64; buffer_load_dword v1, s[8:11], 0 offen offset:8 lds",
        descriptor(24, 0, RAW_GCN)
    );
    run("gfx942", &format!("ds_write_b32 v1, v1 offset:72; {buffer}; {read}"))
        .has(4, |lane| if lane < 4 { 102 + lane } else { 0 });
    let wide = "s_mov_b32 m0, 72; v_lshlrev_b32 v2, 4, v0; global_load_lds_dwordx4 v2, s[8:9]";
    run("gfx950", &format!("{wide}; {read}")).has(4, |lane| 100 + lane);
    let copies = "v_add_nc_u32 v2, 64, v1; global_load_async_to_lds_b32 v2, v1, s[8:9] offset:8;
        v_add_nc_u32 v3, 8, v2; global_store_async_from_lds_b32 v1, v3, s[8:9]";
    assert_eq!(run("gfx1250", &format!("{copies}; {read}")).has(4, |lane| 102 + lane).memory[..2], [102, 103]);
}

#[test]
fn a_transposing_load_gives_each_lane_a_column() {
    // Each lane stores its part of a matrix whose element (row, column) is its place in the order of memory.
    let halves = |words: u32| {
        let each =
            (0..words).map(|word| format!("v_add_co_u32 v{}, vcc_name, {}, v2", 8 + word, 0x10000 + 0x20002 * word));
        format!("v_mul_u32_u24 v2, {}, v0; {}", 0x20002 * words, each.collect::<Vec<_>>().join("; "))
    };
    // 16 lanes hold 4 rows of 16.
    let lines = halves(2).replace("vcc_name", "vcc")
        + "; v_lshlrev_b32 v3, 3, v0; ds_write_b64 v3, v[8:9]; ds_read_b64_tr_b16 v[4:5], v3";
    let at = |lane: u32, row: u32| lane / 16 * 64 + row * 16 + lane % 16;
    run("gfx950", &lines).has(4, |lane| at(lane, 0) | at(lane, 1) << 16).has(5, |lane| at(lane, 2) | at(lane, 3) << 16);
    // 8 lanes hold 8 rows of 8.
    let lines = halves(4).replace("vcc_name", "vcc_lo")
        + "; v_lshlrev_b32 v3, 4, v0; global_store_b128 v3, v[8:11], s[8:9];
        global_load_tr_b128 v[4:7], v3, s[8:9]";
    let at = |lane: u32, row: u32| lane / 8 * 64 + row * 8 + lane % 8;
    run("gfx1201", &lines)
        .has(4, |lane| at(lane, 0) | at(lane, 1) << 16)
        .has(7, |lane| at(lane, 6) | at(lane, 7) << 16);
}

#[test]
fn atomics_compute() {
    let (float, double) = (|value: f32| u64::from(value.to_bits()), f64::to_bits);
    let minus = |value: u32| u64::from(value.wrapping_neg());
    // The old value, the data, the second data, and the new value.
    for (target, line, [old, data, second, new]) in [
        ("gfx900", "ds_rsub_u32 v0, v2", [3, 10, 0, 7]),
        ("gfx900", "ds_inc_u32 v0, v2", [5, 5, 0, 0]),
        ("gfx900", "ds_dec_u32 v0, v2", [0, 5, 0, 5]),
        ("gfx900", "ds_min_i32 v0, v2", [1, minus(2), 0, minus(2)]),
        ("gfx900", "ds_min_u32 v0, v2", [1, minus(2), 0, 1]),
        ("gfx900", "ds_max_f32 v0, v2", [float(f32::NAN), float(-1.), 0, float(-1.)]),
        ("gfx900", "ds_mskor_b32 v0, v2, v4", [0xff, 0x0f, 0x100, 0x1f0]),
        ("gfx900", "ds_cmpst_b32 v0, v2, v4", [1, 1, 9, 9]),
        ("gfx1100", "ds_cmpstore_b32 v0, v2, v4", [1, 9, 1, 9]),
        ("gfx900", "ds_wrap_rtn_b32 v8, v0, v2, v4", [1, 2, 7, 8]),
        ("gfx900", "ds_add_u64 v0, v[2:3]", [0xffff_ffff, 1, 0, 1 << 32]),
        ("gfx942", "ds_pk_add_bf16 v0, v2", [0x3f80_4000, 0x3f80_3f80, 0, 0x4000_4040]),
        ("gfx1201", "ds_cond_sub_u32 v0, v2", [3, 4, 0, 3]),
        ("gfx1201", "global_atomic_sub_clamp_u32 v0, v2, s[8:9]", [3, 4, 0, 0]),
        ("gfx942", "global_atomic_add_f64 v0, v[2:3], s[8:9]", [double(0.5), double(2.), 0, double(2.5)]),
        ("gfx942", "global_atomic_pk_add_f16 v0, v2, s[8:9]", [0x3c00_4000, 0x3c00_3c00, 0, 0x4000_4200]),
        ("gfx900", "global_atomic_smax_x2 v0, v[2:3], s[8:9]", [!0, 1, 0, 1]),
        ("gfx900", "global_atomic_cmpswap_x2 v0, v[2:5], s[8:9]", [1 << 40, 7, 1 << 40, 7]),
    ] {
        let start = "global_load_dwordx4 v[2:5], v0, s[8:9] offset:8; global_load_dwordx2 v[6:7], v0, s[8:9]; ds_write_b64 v0, v[6:7]";
        let end = if line.starts_with("ds_") {
            "ds_read_b64 v[6:7], v0; global_store_dwordx2 v0, v[6:7], s[8:9]"
        } else {
            ""
        };
        let mut rig = Rig::new(target, &format!("{start}; {line}; {end}")).sized(1, 1);
        rig.launch.buffers[0].1 = Buffer::of(&[old, data, second]).unwrap();
        assert_eq!(rig.run().memory[..2], [new as u32, (new >> 32) as u32], "{line}");
    }
    let counted = "v_mov_b32 v2, 0; v_mov_b32 v3, 1; global_atomic_add v4, v2, v3, s[8:9] glc";
    run("gfx900", counted).has(4, |lane| 100 + lane);
}

#[test]
fn threads_lose_no_update() {
    let lines = "v_mov_b32 v2, 0; v_mov_b32 v4, -1; v_mov_b32 v5, 0; global_atomic_add v2, v4, s[8:9];
        global_atomic_add_x2 v2, v[4:5], s[8:9] offset:8; v_mov_b32 v3, s2; global_store_byte v3, v3, s[8:9] offset:16";
    let (faults, memory) = Rig::new("gfx900", lines).sized(256, 64).on_threads(4);
    let wide = (103 << 32 | 102) + 256 * 64 * u64::from(u32::MAX);
    assert_eq!(
        (faults, memory[0], memory[2], memory[3]),
        (vec![], 100u32.wrapping_sub(256 * 64), wide as u32, (wide >> 32) as u32)
    );
    assert!(memory[4..68].iter().flat_map(|word| word.to_le_bytes()).eq(0..=255));
}

#[test]
fn a_kernel_reaches_only_its_own_memory() {
    let out = |line: &str| fault("gfx900", line);
    let said = |message: &str| (FaultKind::OutOfBounds, message.to_owned());
    assert_eq!(
        out("global_load_dword v4, v1, s[8:9] offset:-4"),
        said("global_load_dword reads 4 bytes at offset -4 of argument 0, which has 1024 bytes")
    );
    assert_eq!(
        out("flat_store_byte v[2:3], v0"),
        said("flat_store_byte writes 1 byte at offset 0 from a null pointer")
    );
    assert!(out("s_getpc_b64 s[8:9]; global_store_dword v0, v0, s[8:9]").1.ends_with("that place is read-only"));
    assert!(
        out("s_mov_b32 s12, 0x10000; scratch_load_dword v4, off, s12").1.contains("offset 65536 of the lane's scratch")
    );
    assert_eq!(out("global_atomic_add v0, v0, s[8:9]").0, FaultKind::Misaligned);
    run("gfx900", "s_mov_b64 exec, 0; flat_store_byte v[2:3], v0");

    // Just past the end the run goes on, and the fault is counted.
    let ran = Rig::new("gfx900", "global_store_dwordx2 v1, v[0:1], s[8:9] offset:768").sized(3, 64).run();
    let [fault] = &ran.faults[..] else { panic!("{:?}", ran.faults) };
    assert_eq!((fault.kind, fault.lane, fault.count, ran.memory[255]), (FaultKind::OutOfBounds, Some(63), 3, 63));
}
