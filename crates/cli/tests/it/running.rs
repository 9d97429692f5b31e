//! `wavelens run`

use std::fs;
use std::path::Path;

use crate::program::{Run, assemble, json_lines, kernel, run_in};

pub const SAXPY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/saxpy.hsaco");

pub fn run(folder: &Path, file: &str, words: &str) -> Run {
    run_in(folder, &Vec::from_iter(["run", file].into_iter().chain(words.split(' '))), b"")
}

#[test]
fn buffers_are_shown_or_saved() {
    let folder = tempfile::tempdir().unwrap();
    let saxpy = |words: &str| run(folder.path(), SAXPY, &format!("-k saxpy --grid 1 --block 64 {words}"));
    assert_eq!(saxpy("-- -0.5 f32[3]=4 f32[3]=1 2").out, "2: f32[3] = -1.0, -1.0, 1.0\n");
    assert_eq!(saxpy("--format json -o first -- 1.0 f32[3]=4 f32[3]=1 3").ok(), "");
    let saved = fs::read(folder.path().join("first/2.npy")).unwrap();
    assert_eq!(saxpy("-- 2.0 first/2.npy @1 3").out, "1: f32[3] = 15.0, 15.0, 15.0\n");
    assert!(saxpy("-o first -- 2.0 first/1.npy first/2.npy 3").refused().contains("first/1.npy"));
    assert_eq!(fs::read(folder.path().join("first/2.npy")).unwrap(), saved);
}

#[test]
fn a_stack_that_is_not_used_and_a_stale_buffer_are_pointed_out() {
    let folder = tempfile::tempdir().unwrap();
    let saxpy = |words: &str| run(folder.path(), SAXPY, &format!("-k saxpy --grid 1 --block 64 {words}"));
    assert!(saxpy("--stack 64 -- 1.0 f32[3] f32[3] 3").errors.contains("--stack changes nothing"));
    assert!(!saxpy("-o out -- 1.0 f32[3] f32[3] 3").errors.contains("warning"));
    let ran = saxpy("-o out -- 1.0 f32[3] @1 3");
    assert!(ran.errors.contains("1 buffer that this run did not write") && ran.errors.contains("2.npy"), "{ran:?}");
    assert!(folder.path().join("out/2.npy").exists());
}

#[test]
fn a_fault_is_a_finding_with_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let ran = run(folder.path(), SAXPY, "-k saxpy --grid 1 --block 64 --format json -o out -- 1.0 f32[3] f32[4] 4");
    let [finding] = &json_lines(&ran.out)[..] else { panic!("{ran:?}") };
    assert_eq!(
        (ran.status, finding["rule"].as_str(), finding["source_line"].as_u64()),
        (1, Some("out-of-bounds"), Some(14))
    );
    assert!(folder.path().join("out/2.npy").exists());

    fs::write(folder.path().join("k.s"), "s_nop 0\ns_trap 2\n").unwrap();
    let ran = run(folder.path(), "k.s", "-t gfx942 --grid 1 --block 1");
    assert!(ran.status == 1 && ran.out.starts_with("error[trap]") && ran.out.contains("line 2 | s_trap 2"), "{ran:?}");
    fs::write(folder.path().join("k.s"), "exp mrt0 v0, v0, v0, v0\n").unwrap();
    assert!(
        run(folder.path(), "k.s", "-t gfx900 --grid 1 --block 1")
            .refused()
            .contains("k.s: at line 1: exp cannot be run")
    );
    assert!(run(folder.path(), SAXPY, "--grid 1 --block 1").refused().contains("several kernels"));
}

#[test]
fn tritons_json_completes_a_launch() {
    let folder = tempfile::tempdir().unwrap();
    let code = "s_load_dwordx2 s[0:1], s[0:1], 0\nv_mov_b32 v1, 0\nv_mov_b32 v2, 127\nv_cmpx_eq_u32 vcc, v2, v0
        ds_write_b32 v1, v0 offset:1020\nds_read_b32 v2, v1 offset:1020
        s_waitcnt 0\nglobal_store_dword v1, v2, s[0:1]\ns_endpgm";
    let pointers = [0, 8, 16].map(|at| format!("{{ .offset: {at}, .size: 8, .value_kind: global_buffer }}")).join(", ");
    let metadata = format!(
        ".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels:\n  - {{ .name: k, .symbol: k.kd, .kernarg_segment_size: 24, \
         .kernarg_segment_align: 8, .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64, \
         .sgpr_count: 16, .vgpr_count: 16, .max_flat_workgroup_size: 128, .args: [{pointers}] }}\n.end_amdgpu_metadata\n"
    );
    let directives = ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_kernarg_size 24";
    assemble(folder.path(), "k.hsaco", "gfx900", &(kernel("k", code, directives) + &metadata));
    assert!(run(folder.path(), "k.hsaco", "--grid 1 -- u32[1]").refused().contains("needs a block"));
    let json = r#"{"name": "k", "num_warps": 2, "shared": 1024, "profile_scratch_size": 0}"#;
    fs::write(folder.path().join("k.json"), json).unwrap();
    assert_eq!(run(folder.path(), "k.hsaco", "--grid 1 -- u32[1]").out, "0: u32[1] = 127\n");
}

#[test]
fn checks_are_on_unless_turned_off_or_allowed() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.s"), "v_mov_b32 v1, 0\nds_write_b32 v1, v0\ns_trap 2\n").unwrap();
    let racing = |words: &str| run(folder.path(), "k.s", &format!("-t gfx942 --grid 1 --block 128 --lds 4 {words}"));
    assert!(racing("--allow trap").out.starts_with("error[trap]"), "what ends a run is always shown");

    fs::write(folder.path().join("k.s"), "v_mov_b32 v1, 0\nds_write_b32 v1, v0\ns_endpgm\n").unwrap();
    let ran = racing("--format json");
    let [finding] = &json_lines(&ran.out)[..] else { panic!("{ran:?}") };
    assert_eq!((ran.status, finding["rule"].as_str()), (1, Some("lds-race")));
    assert_eq!((finding["line"].as_u64(), finding["related"][0]["line"].as_u64()), (Some(2), Some(2)));
    let log: serde_json::Value = serde_json::from_str(&racing("--format sarif").out).unwrap();
    assert_eq!(log["runs"][0]["results"][0]["ruleId"], "lds-race");
    assert!(log["runs"][0]["tool"]["driver"]["rules"].as_array().unwrap().iter().any(|rule| rule["id"] == "lds-race"));
    assert_eq!((racing("--no-check").status, racing("--allow lds-race").status), (0, 0));
    assert_eq!(racing("--allow global-race").status, 1);
    assert!(racing("--allow lds-rase").refused().contains("lds-race"));
}

#[test]
fn an_argument_takes_the_type_in_the_kernel_s_name() {
    let folder = tempfile::tempdir().unwrap();
    let saxpy = |words: &str| run(folder.path(), SAXPY, &format!("-k saxpy --grid 1 --block 64 -- {words}"));
    assert_eq!(saxpy("2 f32[1]=4 f32[1]=1 1").out, "2: f32[1] = 9.0\n");
    assert!(saxpy("2 f32[1] f32[1] 1e3").refused().contains("whole number"));
    assert!(saxpy("2 f64[1] f32[1] 1").refused().contains("an array of f32, not of f64"));
}

#[test]
fn global_constructors_run_first() {
    let folder = tempfile::tempdir().unwrap();
    let kernel = |name: &str, code: &str| {
        format!(
            ".text\n.globl {name}\n.p2align 8\n.type {name},@function\n{name}: v_mov_b32 v0, 0\ns_getpc_b64 s[4:5]\n\
             s_add_u32 s4, s4, x@rel32@lo+4\ns_addc_u32 s5, s5, x@rel32@hi+12\n{code}\ns_endpgm\n.rodata\n.p2align 6\n\
             .amdhsa_kernel {name}\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_next_free_vgpr 4\n\
             .amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel\n"
        )
    };
    let init = kernel("amdgcn.device.init", "v_mov_b32 v1, 42\nglobal_store_dword v0, v1, s[4:5]");
    let copy = "s_load_dwordx2 s[0:1], s[0:1], 0\nglobal_load_dword v1, v0, s[4:5]\ns_waitcnt 0\nglobal_store_dword v0, v1, s[0:1]";
    fs::write(folder.path().join("k.s"), format!("{init}{}.data\nx: .long 0\n", kernel("copy", copy))).unwrap();
    assert_eq!(run(folder.path(), "k.s", "-t gfx900 -k copy --grid 1 --block 1 -- i32[1]").out, "0: i32[1] = 42\n");
}

#[test]
fn only_equal_kernels_of_one_name_are_copies() {
    let folder = tempfile::tempdir().unwrap();
    let build = |name, code| assemble(folder.path(), name, "gfx900", &kernel("k", code, ""));
    build("a.co", "s_endpgm");
    build("b.co", "s_endpgm");
    assert_eq!(run(folder.path(), ".", "--grid 1 --block 1").status, 0);
    build("b.co", "s_trap 2\ns_endpgm");
    run(folder.path(), ".", "--grid 1 --block 1").refused();
}

#[test]
fn kernels_with_other_settings_or_callees_are_no_copies() {
    let folder = tempfile::tempdir().unwrap();
    let build = |name, callee, directives| {
        let code = "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, f@rel32@lo+4\ns_addc_u32 s5, s5, f@rel32@hi+12
            s_swappc_b64 s[6:7], s[4:5]\ns_endpgm";
        let callee = format!(".text\n.type f,@function\nf: {callee}\ns_setpc_b64 s[6:7]\n.size f, .-f");
        assemble(folder.path(), name, "gfx900", &(kernel("k", code, directives) + &callee));
        run(folder.path(), ".", "-k k --grid 1 --block 1")
    };
    build("a.co", "s_nop 1", "");
    assert_eq!(build("b.co", "s_nop 1", "").status, 0);
    build("b.co", "s_nop 2", "").refused();
    build("b.co", "s_nop 1", ".amdhsa_float_denorm_mode_32 3").refused();
}

#[test]
fn what_is_shown_of_buffers_is_true() {
    let folder = tempfile::tempdir().unwrap();
    let ran = |code: &str, buffer: &str| {
        fs::write(
            folder.path().join("k.s"),
            format!("s_load_dwordx2 s[4:5], s[0:1], 0\ns_waitcnt 0\n{code}\ns_endpgm"),
        )
        .unwrap();
        run(folder.path(), "k.s", &format!("-t gfx942 --grid 1 --block 1 -- {buffer}"))
    };
    let store = "global_store_dword v0, v0, s[4:5]";
    assert_eq!(ran(store, "f64[1]=4294967296").out, "0: f64[1] = 4294967296.0\n");
    assert_eq!(ran(store, "f32[2]=0.1").out, "0: f32[2] = 0.0, 0.1\n");
    assert!(ran(store, "f32[0x100]").refused().contains("`0x100` is no length"));
    // The range check drops this store.
    assert_eq!(ran("s_mov_b32 s6, 0\ns_mov_b32 s7, 0x20000\nbuffer_store_dword v0, off, s[4:7], 0", "u32[4]").out, "");
}
