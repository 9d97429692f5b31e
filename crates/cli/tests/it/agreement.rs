//! A kernel's descriptor, its metadata, and the registers of the functions that it calls.

use std::path::Path;

use crate::program::{Run, json_lines, kernel, run_in};

const METADATA: &str = "\
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.printf: ['1:1:4:%d']
amdhsa.kernels:
  - { .name: k, .symbol: k.kd, .wavefront_size: 32, .sgpr_count: 0, .vgpr_count: 0, .max_flat_workgroup_size: 64,
      .group_segment_fixed_size: 1024, .private_segment_fixed_size: 16, .uses_dynamic_stack: false,
      .kernarg_segment_size: 8, .kernarg_segment_align: 8, .args: [{ .offset: 0, .size: 8, .value_kind: by_value }] }
.end_amdgpu_metadata
";

fn source() -> String {
    let directives = ".amdhsa_group_segment_fixed_size 1024\n.amdhsa_private_segment_fixed_size 16\n\
                      .amdhsa_kernarg_size 8\n.amdhsa_uses_dynamic_stack 0";
    format!(".amdgcn_target \"amdgcn-amd-amdhsa--gfx1100\"\n{}{METADATA}", kernel("k", "s_endpgm", directives))
}

#[track_caller]
fn edited(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "{from} in {text}");
    text.replace(from, to)
}

fn run(folder: &Path, command: &str, input: &str) -> Run {
    run_in(folder, &Vec::from_iter(command.split(' ')), input.as_bytes())
}

/// As LLVM does, it takes any disagreement.
fn build(folder: &Path, name: &str, source: &str) {
    run(folder, &format!("mc -triple=amdgcn-amd-amdhsa -mcpu=gfx1100 -filetype=obj -o {name}"), source).ok();
}

/// The severities of a rule's findings.
fn found(run: &Run, rule: &str) -> String {
    let findings = json_lines(&run.out).into_iter().filter(|finding| finding["rule"] == rule);
    findings.map(|finding| finding["severity"].as_str().unwrap().to_owned()).collect::<Vec<_>>().join(" ")
}

const EDITS: [(&str, &str, &str); 11] = [
    ("size 1024", "size 8192", "error"),
    ("size: 1024", "size: 8192", "error"),
    ("size 16", "size 0", "error"),
    ("size: 16", "size: 0", "error"),
    ("size 8", "size 16", "error"),
    ("segment_size: 8", "segment_size: 16", "error"),
    ("k.kd", "kk.kd", "error"),
    ("stack: false", "stack: true", "error"),
    ("stack 0", "stack 1", "warning"),
    ("size: 32", "size: 64", "warning"),
    // As in shipped kernels.
    (".amdhsa_kernarg_size 8", "", ""),
];

#[test]
fn a_disagreement_that_can_do_harm_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for (from, to, severity) in EDITS {
        let (source, is_error) = (edited(&source(), from, to), severity == "error");
        let assembled = run(folder, "asm - -o k.co", &source);
        assert_eq!(assembled.status, if is_error { 2 } else { 0 }, "{to}");
        assert_eq!(assembled.errors.split_once("[metadata-mismatch]").map_or("", |it| it.0), severity, "{to}");
        assert!(assembled.errors.matches("[metadata-mismatch]").count() <= 1, "{to}");
        build(folder, "k.o", &source);
        for checked in [run(folder, "check --format json k.o", ""), run(folder, "check --format json -", &source)] {
            assert_eq!((checked.status, &*found(&checked, "metadata-mismatch")), (is_error.into(), severity), "{to}");
        }
    }
}

#[test]
fn a_disagreement_that_came_with_a_code_object_stays_until_it_is_edited() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for (from, to, _) in EDITS {
        build(folder, "old.o", &edited(&source(), from, to));
        let written = run(folder, "dis --format source old.o", "").ok();
        run(folder, "asm --format object - -o new.o", &written).ok();
        run(folder, "diff old.o new.o", "").ok();

        let (heading, rest) = written.split_once('\n').unwrap();
        assert!(heading.starts_with(".wavelens_source "));
        let unstated: String = rest.split_inclusive('\n').filter(|line| !line.contains("_disagreement")).collect();
        assert_eq!(run(folder, "asm --format object - -o new.o", &format!(".wavelens_source 1\n{unstated}")).status, 0);
        run(folder, "diff old.o new.o", "").ok();

        if to != "kk.kd" {
            let worse = edited(rest, ".amdhsa_group_segment_fixed_size ", ".amdhsa_group_segment_fixed_size 4 + ");
            assert!(run(folder, "asm - -o new.co", &worse).refused().contains("the LDS size of `k` is"), "{to}");
        }
    }
}

#[test]
fn diff_shows_a_change_on_either_side() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    build(folder, "old.o", &source());
    for (from, to, shown) in [
        ("size 1024", "size 8192", "+ .amdhsa_group_segment_fixed_size 8192\n"),
        ("size: 1024", "size: 8192", "- .group_segment_fixed_size: 1024\n+ .group_segment_fixed_size: 8192\n"),
        (".offset: 0", ".offset: 4", "+ .args[0].offset: 4\n"),
        (".size: 8", ".size: 8, .name: n", "\n+ .args[0].name: \"n\"\n"),
        ("[1, 2]", "[1, 1]", "+ amdhsa.version[1]: 1\n"),
        ("%d", "%x", "  amdhsa.printf\n"),
        ("k.kd", "kk.kd", "  amdhsa.kernels/kk.kd\n"),
    ] {
        build(folder, "new.o", &edited(&source(), from, to));
        let compared = run(folder, "diff old.o new.o", "");
        assert!(compared.status == 1 && compared.out.contains(shown), "{to}: {compared:?}");
    }
    build(folder, "new.o", &edited(&source(), ".offset: 0", ".offset: 4"));
    let changes = json_lines(&run(folder, "diff --format json old.o new.o", "").out);
    assert_eq!(changes[0]["metadata"], serde_json::json!([{"key": ".args[0].offset", "old": 0, "new": 4}]));
}

fn address(of: &str, specifier: &str) -> String {
    format!("s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, {of}@{specifier}@lo+4\ns_addc_u32 s5, s5, {of}@{specifier}@hi+12\n")
}

/// The kernels have 16 VGPRs, which `big` outgrows.
#[test]
fn callees_count_against_the_kernels_that_may_reach_them() {
    const CALL: &str = "s_swappc_b64 s[30:31], s[4:5]\n";
    const LOAD: &str = "s_load_dwordx2 s[4:5], s[4:5], 0\ns_waitcnt lgkmcnt(0)\n";
    const STORE: &str = "s_store_dwordx2 s[4:5], s[0:1], 0\ns_waitcnt lgkmcnt(0)\n";
    let call = |name| address(name, "rel32") + CALL;
    let hoisted = |name| address(name, "rel32") + "s_branch 1f\n1:\n" + CALL;
    let from_table = |name| address(name, "rel32") + LOAD + CALL;
    let (foreign, table) = (format!("s_mov_b64 s[4:5], s[0:1]\n{LOAD}{CALL}"), ".quad small, big");
    let function = |name: &str, code: &str| {
        let scope = if name == "exported" { ".globl exported\n" } else { "" };
        format!(".text\n{scope}.type {name},@function\n{name}:\n{code}s_setpc_b64 s[30:31]\n.size {name}, . - {name}\n")
    };
    let functions = [
        function("small", "v_mov_b32 v15, 0\n"),
        function("big", "v_mov_b32 v40, 0\n"),
        function("exported", "v_mov_b32 v40, 0\n"),
        function("middle", &(call("middle") + &call("big"))),
        function("apply", CALL),
        ".type runs_on,@function\nruns_on: s_nop 1\n".to_owned() + &function("next", "v_mov_b32 v40, 0\n"),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (code, other_kernel, data, expected) in [
        (call("big"), String::new(), "", "error"),
        (call("runs_on"), String::new(), "", "error"),
        (call("middle"), String::new(), "", "error"),
        ("s_call_b64 s[30:31], big\n".into(), String::new(), "", "error"),
        (address("exported", "gotpcrel32") + LOAD + CALL, String::new(), "", "error"),
        (hoisted("big"), String::new(), "", "error"),
        (from_table("table"), String::new(), table, "error"),
        (from_table("table"), String::new(), ".quad inner\n.size table, 8\ninner: .quad big", "error"),
        (foreign.clone(), String::new(), table, "error"),
        (foreign.clone(), address("big", "rel32") + STORE, "", "error"),
        (call("apply"), String::new(), table, "error"),
        (hoisted("small"), String::new(), table, "warning"),
        (call("small"), call("big"), table, ""),
        (hoisted("small"), hoisted("big"), "", ""),
        (foreign.clone(), call("big"), ".quad small", ""),
        (address("big", "rel32") + STORE + &call("small"), String::new(), "", ""),
    ] {
        let kernels = kernel("k", &(code + "s_endpgm"), "") + &kernel("other", &(other_kernel + "s_endpgm"), "");
        let kernels = kernels.replace("sgpr 16", "sgpr 32");
        let source = format!("{}{kernels}.data\n.p2align 3\ntable: {data}\n", functions.concat());
        run(folder.path(), "asm -t gfx900 --no-check - -o k.co", &source).ok();
        for file in ["k.co", "-"] {
            let checked = run(folder.path(), &format!("check -t gfx900 -k k --format json {file}"), &source);
            assert_eq!(found(&checked, "register-allocation"), expected, "{file}: {kernels}{data}");
        }
    }
}

/// The kernel gets 32 SGPRs, of which vcc takes two, or xnack_mask and vcc four.
#[test]
fn old_code_objects_keep_no_sgprs_for_xnack_unless_they_ask_for_it() {
    for (version, target, expected) in [(3, "gfx900", ""), (3, "gfx900:xnack+", "warning"), (5, "gfx900", "warning")] {
        let source =
            format!(".amdhsa_code_object_version {version}\n{}", kernel("k", "s_mov_b64 s[28:29], vcc\ns_endpgm", ""));
        let checked = run(Path::new("."), &format!("check -t {target} --format json -"), &source);
        assert_eq!((checked.status, &*found(&checked, "register-allocation")), (0, expected), "{version} {target}");
    }
}
