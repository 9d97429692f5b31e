//! Assembly as the input of every command.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::program::{Run, assemble, json_lines, kernel, run_in};

const CALLER: &str = "s_getpc_b64 s[0:1]
s_add_u32 s0, s0, table@rel32@lo+4
s_addc_u32 s1, s1, table@rel32@hi+12
s_load_dword s2, s[0:1], 0
v_mov_b32 v0, s2
s_endpgm";

/// A folder with `k.s`, and with `k.co`, which `asm` has made of it.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let source = kernel("k", CALLER, "") + ".section .rodata\ntable: .long 7\n";
    assemble(folder.path(), "k.co", "gfx900", &source);
    fs::write(folder.path().join("k.s"), source).unwrap();
    folder
}

fn run(folder: &TempDir, line: &str) -> Run {
    run_in(folder.path(), &Vec::from_iter(line.split(' ')), b"")
}

#[test]
fn source_is_shown_as_the_code_object_that_it_builds() {
    let folder = folder();
    for command in
        ["ls", "ls --format json", "dis -a", "dis --format source", "dis -k k", "report", "report --format dot"]
    {
        let of = |file: &str| run(&folder, &format!("{command} -t gfx900 {file}")).ok().replace(file, "FILE");
        assert_eq!(of("k.s"), of("k.co"), "{command}");
    }
    assert_eq!(run(&folder, "diff -t gfx900 k.s k.co").ok(), "");
    let extracted = run(&folder, "extract -t gfx900 k.s -o out").ok();
    assert_eq!(fs::read(folder.path().join(extracted.trim())).unwrap(), fs::read(folder.path().join("k.co")).unwrap());
}

#[test]
fn symbols_and_includes_are_given_as_to_asm() {
    let folder = folder();
    fs::create_dir(folder.path().join("parts")).unwrap();
    fs::write(folder.path().join("parts/nop.s"), "s_nop COUNT\n").unwrap();
    fs::write(folder.path().join("a.s"), "s_nop 3\n").unwrap();
    fs::write(folder.path().join("b.s"), ".include \"nop.s\"\n").unwrap();
    assert!(run(&folder, "dis -t gfx900 -I parts -D COUNT=5 b.s").ok().contains("s_nop 5"));
    assert_eq!(run(&folder, "diff -t gfx900 -I parts -D COUNT=3 a.s b.s").status, 0);
    assert_eq!(run(&folder, "diff -t gfx900 -I parts -D COUNT=4 a.s b.s").status, 1);
}

#[test]
fn each_command_shows_why_source_does_not_assemble() {
    let folder = folder();
    fs::write(folder.path().join("bad.s"), "s_nop 0\nv_bad v0\n").unwrap();
    for command in ["ls", "dis", "check", "diff k.s", "report -o page.html", "extract -o out"] {
        let errors = run(&folder, &format!("{command} -t gfx900 bad.s")).refused();
        assert!(errors.contains("2 | v_bad v0") && errors.contains("does not assemble at bad.s:2"), "{errors}");
    }
}

#[test]
fn findings_keep_to_their_own_source_when_a_kernel_is_chosen() {
    let folder = folder();
    fs::write(folder.path().join("other.s"), kernel("other", "s_endpgm", "")).unwrap();
    fs::copy(folder.path().join("k.s"), folder.path().join("copy.s")).unwrap();
    let run = run(&folder, "check -t gfx900 -k k --format json other.s k.s k.co copy.s");
    let found = json_lines(&run.out);
    let found = found.iter().filter(|finding| finding["rule"] == "missing-wait");
    let places = Vec::from_iter(found.map(|finding| (finding["file"].as_str().unwrap(), finding["line"].is_u64())));
    assert_eq!(places, [("k.s", true), ("k.co", false), ("copy.s", true)]);
}

#[test]
fn a_saved_listing_keeps_its_bits_under_the_name_of_source() {
    let folder = folder();
    // The second word has bits set that the instruction ignores.
    let listing = run_in(folder.path(), &["dis", "-t", "gfx1030", "-x", "d761000b 042d4001"], b"").ok();
    fs::write(folder.path().join("listed.s"), &listing).unwrap();
    assert!(run(&folder, "dis -t gfx1030 listed.s").ok().contains("d761000b 042d4001"));

    fs::write(folder.path().join("listed.s"), listing.replace("v11", "v12")).unwrap();
    assert!(run(&folder, "dis -t gfx1030 listed.s").out.contains("v_writelane_b32 v12"));
}

#[test]
fn a_sarif_log_is_written_although_inputs_fail() {
    let folder = folder();
    fs::write(folder.path().join("bad.s"), "v_bad\n").unwrap();
    assert_eq!(run(&folder, "check -t gfx900 --format sarif bad.s absent.co k.s -o log").status, 2);
    let log: Value = serde_json::from_slice(&fs::read(folder.path().join("log")).unwrap()).unwrap();
    let (results, invocation) = (&log["runs"][0]["results"], &log["runs"][0]["invocations"][0]);
    assert!(results.as_array().unwrap().iter().any(|result| result["ruleId"] == "missing-wait"));
    assert_eq!(invocation["executionSuccessful"], false);
    let failure = |index: usize| invocation["toolExecutionNotifications"][index]["message"]["text"].as_str().unwrap();
    assert!(failure(0).starts_with("bad.s: it does not assemble at bad.s:1") && failure(1).starts_with("absent.co: "));
}
