//! Loading, arguments, and the registers that a wave starts with, against LLVM's guide to the ABI.

use wavelens_assembler::Format;
use wavelens_base::Result;
use wavelens_emulator::{Argument, Buffer, Dispatch, Launch};
use wavelens_object::CodeObject;

use crate::rig::built;

/// A kernel whose descriptor asks for the address of its arguments, and for `directives`.
fn kernel(target: &str, lines: &str, directives: &str, rest: &str, format: Format) -> CodeObject {
    let split = if target == "gfx942" { ".amdhsa_accum_offset 8" } else { "" };
    let source = format!(
        ".text; .globl k; .p2align 8; .type k,@function; k: {lines}; s_endpgm; .rodata; .p2align 6; .amdhsa_kernel k;
        .amdhsa_next_free_vgpr 8; .amdhsa_next_free_sgpr 32; .amdhsa_user_sgpr_kernarg_segment_ptr 1; {split};
        {directives}; .end_amdhsa_kernel; {rest}"
    );
    built(target, &source, format)
}

fn launch(grid: &[u32], block: &[u32], arguments: &str) -> Result<Launch> {
    let mut launch = Launch::new(grid, block);
    arguments.split_whitespace().try_for_each(|word| launch.push_text(word))?;
    Ok(launch)
}

/// The words of the first buffer afterwards.
fn run(object: &CodeObject, mut launch: Launch) -> Result<Vec<u32>> {
    let outcome = Dispatch::new(object, object.kernels().next().unwrap(), &mut launch)?.run(1)?;
    assert_eq!(outcome.faults, []);
    Ok(launch.buffer(0).values().into())
}

/// Stores scalar registers to the buffer at s[16:17].
fn dump(registers: &str) -> String {
    let each = registers.split(' ').enumerate().map(|(index, name)| {
        format!("v_mov_b32 v5, {name}; v_mov_b32 v4, {}; global_store_dword v4, v5, s[16:17]", 4 * index)
    });
    each.collect::<Vec<_>>().join("; ")
}

#[test]
fn ids_arrive_where_each_generation_has_them() {
    let ids =
        ".amdhsa_system_sgpr_workgroup_id_y 1; .amdhsa_system_sgpr_workgroup_id_z 1; .amdhsa_system_vgpr_workitem_id 2";
    for (target, registers, last) in [
        ("gfx900", "s2 s3 s4 v0 v1 v2", &[3, 2, 1, 4, 5, 6][..]),
        ("gfx942", "s2 s3 s4 v0", &[3, 2, 1, 6 << 20 | 5 << 10 | 4]),
        ("gfx1201", "ttmp9 ttmp7 ttmp8 v0", &[3, 1 << 16 | 2, 6 << 25, 6 << 20 | 5 << 10 | 4]),
    ] {
        let object = kernel(
            target,
            &format!("s_load_dwordx2 s[16:17], s[0:1], 0; {}", dump(registers)),
            ids,
            "",
            Format::Loadable,
        );
        let mut launch = launch(&[9, 9, 2], &[5, 6, 7], &format!("u32[{}]", last.len())).unwrap();
        launch.only = vec![1..4, 2..3];
        assert_eq!(run(&object, launch).unwrap(), last, "{target}");
    }
}

#[test]
fn the_packet_and_preloaded_arguments() {
    let lines = format!(
        "s_trap 2; .p2align 8; s_mov_b64 s[16:17], s[4:5]; s_load_dwordx8 s[8:15], s[0:1], 0; {}",
        dump("s6 s9 s11 s12 s15")
    );
    let directives = ".amdhsa_user_sgpr_dispatch_ptr 1; .amdhsa_user_sgpr_kernarg_preload_length 3; .amdhsa_group_segment_fixed_size 16";
    let mut launch = launch(&[3, 5], &[4, 2], "u32[5] 0x77").unwrap();
    launch.lds = 4;
    assert_eq!(
        run(&kernel("gfx942", &lines, directives, "", Format::Loadable), launch).unwrap(),
        [0x77, 2 << 16 | 4, 12, 10, 20]
    );
}

#[test]
fn variables_are_reached_through_relocations() {
    let address =
        |name: &str| format!("s_getpc_b64 s[4:5]; s_add_u32 s4, s4, {name}@lo+4; s_addc_u32 s5, s5, {name}@hi+12");
    let lines = format!(
        "s_load_dwordx2 s[16:17], s[0:1], 0; {}; s_load_dwordx2 s[4:5], s[4:5], 0; s_load_dword s8, s[4:5], 0;
        {}; s_load_dwordx2 s[4:5], s[4:5], 0; s_store_dword s8, s[4:5], 0; s_load_dwordx2 s[10:11], s[4:5], 0; {}",
        address("pointer@rel32"),
        address("zeros@gotpcrel32"),
        dump("s8 s10 s11")
    );
    let data = ".data; .p2align 3; pointer: .quad table + 4; table: .long 5, 6; .bss; .globl zeros; zeros: .zero 8";
    for format in [Format::Loadable, Format::Relocatable] {
        assert_eq!(
            run(&kernel("gfx900", &lines, "", data, format), launch(&[1], &[1], "u32[3]").unwrap()).unwrap(),
            [6, 6, 0]
        );
    }
}

#[test]
fn an_undefined_symbol_is_named_wherever_it_is_needed() {
    let address = "s_getpc_b64 s[4:5]; s_add_u32 s4, s4, absent@rel32@lo+4; s_addc_u32 s5, s5, absent@rel32@hi+12";
    let halves = "s_mov_b32 s4, absent@abs32@lo; s_mov_b32 s5, absent@abs32@hi";
    for lines in [
        format!("s_mov_b32 s6, other@rel32@lo; {address}; s_load_dword s8, s[4:5], -8"),
        format!("{halves}; s_swappc_b64 s[30:31], s[4:5]"),
        "s_mov_b32 s4, absent@abs32@lo".into(),
    ] {
        let (object, mut launch) = (kernel("gfx900", &lines, "", "", Format::Relocatable), Launch::new(&[1], &[1]));
        let message = match Dispatch::new(&object, object.kernels().next().unwrap(), &mut launch) {
            Ok(mut dispatch) => dispatch.run(1).unwrap().faults.remove(0).message,
            Err(error) => error.to_string(),
        };
        assert!(message.ends_with("needs `absent`, which the code object does not define"), "{lines}: {message}");
    }
}

#[test]
fn scratch_through_its_descriptor() {
    // As in a called function, the stack pointer counts the bytes of all lanes.
    let lines = "s_load_dwordx2 s[16:17], s[4:5], 0; s_mov_b32 s20, 8 * 64; buffer_store_dword v0, off, s[0:3], s20 offset:4;
        v_mov_b32 v1, 12; buffer_load_dword v2, v1, s[0:3], 0 offen; v_lshlrev_b32 v1, 2, v0; global_store_dword v1, v2, s[16:17]";
    let directives = ".amdhsa_user_sgpr_private_segment_buffer 1; .amdhsa_private_segment_fixed_size 16";
    let object = kernel("gfx900", lines, directives, "", Format::Loadable);
    assert_eq!(run(&object, launch(&[1], &[100], "u32[100]").unwrap()).unwrap(), Vec::from_iter(0..100));
}

fn with_metadata() -> CodeObject {
    let lines =
        format!("s_load_dwordx2 s[16:17], s[0:1], 0; s_load_dwordx8 s[8:15], s[0:1], 8; {}", dump("s8 s9 s10 s14"));
    let metadata = "
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .name: k, .symbol: k.kd, .kernarg_segment_size: 36, .kernarg_segment_align: 8, .group_segment_fixed_size: 4,
      .private_segment_fixed_size: 0, .wavefront_size: 64, .sgpr_count: 32, .vgpr_count: 8, .max_flat_workgroup_size: 128,
      .args: [ { .offset: 0, .size: 8, .value_kind: global_buffer, .name: out }, { .offset: 8, .size: 2, .value_kind: by_value },
        { .offset: 12, .size: 4, .value_kind: dynamic_shared_pointer, .pointee_align: 16 },
        { .offset: 16, .size: 16, .value_kind: by_value }, { .offset: 32, .size: 4, .value_kind: hidden_block_count_x } ] }
.end_amdgpu_metadata";
    kernel("gfx900", &lines, ".amdhsa_kernarg_size 36; .amdhsa_group_segment_fixed_size 4", metadata, Format::Loadable)
}

#[test]
fn arguments_take_the_places_that_metadata_gives() {
    let launch = launch(&[7], &[1], "U32[2,2] f16:-2.0 local:8 struct(bf16:1,fp8:-2,@0+4)").unwrap();
    assert_eq!(run(&with_metadata(), launch).unwrap(), [0xc000, 16, 0xc0_3f80, 7]);
}

#[test]
fn a_launch_that_cannot_be_made_is_explained() {
    let object = with_metadata();
    let zeros = format!("hex:{}", "00".repeat(16));
    for (block, arguments, cause) in [
        (
            1,
            "u32[4]".to_owned(),
            "takes 4 arguments, not 1; its arguments are 0: a buffer (out), 1: 2 bytes, 2: local:BYTES, 3: 16 bytes",
        ),
        (1, format!("u32[4] 70000 local:8 {zeros}"), "argument 1: 70000 is no u16"),
        (1, format!("u32[4] 0.5 local:8 {zeros}"), "argument 1: it may be either 16-bit float"),
        (1, format!("u32[4] u32:1 local:8 {zeros}"), "argument 1: it has 4 bytes, but must have 2"),
        (1, format!("5 1 local:8 {zeros}"), "argument 0: it must be a buffer or `null`"),
        (1, format!("u32[4] 1 8 {zeros}"), "argument 2: it must be local:BYTES"),
        (1, format!("u32[4] 1 local:65536 {zeros}"), "needs 65552 bytes of LDS, but gfx900 has 65536"),
        (129, format!("u32[4] 1 local:8 {zeros}"), "the block has 129 lanes, but the kernel allows 128"),
        (0, String::new(), "a block of one to three sizes, none of them 0"),
        (1, "f32[99999999999999]".into(), "over the limit"),
        (1, "hex:123".into(), "two hexadecimal digits"),
        (1, "f33[4]".into(), "there is no such file; an argument is a number"),
    ] {
        let error = launch(&[1], &[block], &arguments).and_then(|launch| run(&object, launch)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn numpy_files_come_and_go() {
    // What NumPy 2 saves of `np.array([[1], [-2]], "i2")`.
    let header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2, 1), }";
    let file = [&b"\x93NUMPY\x01\x00v\x00"[..], format!("{header:117}\n").as_bytes(), &[1, 0, 0xfe, 0xff]].concat();
    let saved = |buffer: &Buffer| {
        let mut bytes = Vec::new();
        buffer.write_npy(&mut bytes).unwrap();
        bytes
    };
    let read = Buffer::of_file(&file).unwrap();
    assert_eq!((read.to_string().as_str(), saved(&read)), ("i16[2,1] = 1, -2", file.clone()));
    assert!((6..file.len()).all(|length| Buffer::of_file(&file[..length]).is_err()));

    let made = launch(&[1], &[1], "bf16[3,4]=-1.5 fp4[4]=6 f16[999]=random").unwrap();
    assert_eq!(
        Buffer::of_file(&saved(made.buffer(0))).unwrap().to_string(),
        "u16[3,4] = 49088, ".to_owned() + &"49088, ".repeat(7) + "… 49088"
    );
    assert_eq!(made.buffer(1).bytes(), [0x77, 0x77]);
    let random = made.buffer(2).values::<u16>();
    assert!(
        random.iter().all(|bits| bits & 0x7fff <= 0x3c00)
            && random.iter().filter(|&bits| bits >> 15 == 1).count() > 400
    );
}

#[test]
fn views_that_overlap_share_a_buffer() {
    let (mut launch, mut copied) = (Launch::new(&[1], &[1]), Vec::new());
    let views = [50..70, 10..60, 70..80, 20..30].map(|range| (String::new(), range));
    let pointers = launch.add_views(&views, |range| {
        copied.push(range);
        Buffer::of(&[0u8])
    });
    assert_eq!(
        pointers.unwrap(),
        [(0, 40), (0, 0), (1, 0), (0, 10)].map(|(buffer, offset)| Argument::Pointer { buffer, offset })
    );
    assert_eq!(copied, [10..70, 70..80]);
}
