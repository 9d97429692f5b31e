//! `check`, and the checker's warnings in `asm`.

use std::fs;

use serde_json::{Value, json};

use crate::program::{Run, assemble, fixtures, json_lines, kernel, run_in};

const LOOP: &str = "\
loop:
    v_add_f32 v4, v4, v1
    global_load_dword v1, v[2:3], off
    s_cbranch_scc0 loop
    s_endpgm
";

/// Runs a command line in a folder that holds `a loop.s`, which `SOURCE` stands for.
fn run_beside_source(line: &str) -> (Run, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a loop.s"), LOOP).unwrap();
    (run_again(&folder, line), folder)
}

fn run_again(folder: &tempfile::TempDir, line: &str) -> Run {
    run_in(folder.path(), &line.split(' ').map(|word| word.replace("SOURCE", "a loop.s")).collect::<Vec<_>>(), b"")
}

#[test]
fn a_finding_in_source_has_both_instructions_the_path_and_the_repair() {
    let (run, _) = run_beside_source("check -t gfx942 --format json SOURCE");
    let place = |line: usize, text: &str| json!({"file": "a loop.s", "line": line, "column": 5, "text": text});
    let with = |mut place: Value, more: Value| {
        place.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        place
    };
    let reader = place(2, "v_add_f32 v4, v4, v1");
    let finding = json!({
        "rule": "missing-wait", "severity": "error", "target": "gfx942", "registers": "v1",
        "message": "v_add_f32 reads v1 before global_load_dword is sure to have written it",
        "help": "insert `s_waitcnt vmcnt(0)` before it",
        // A release that gives another fingerprint reopens its users' alerts.
        "distance": 2, "fingerprint": "aaa8633ca053d2eb:1",
        "related": [
            with(place(3, "global_load_dword v1, v[2:3], off"), json!({"message": "this writes v1, 2 instructions earlier"})),
            with(place(4, "s_cbranch_scc0 loop"), json!({"message": "this branch is taken"})),
        ],
        "repair": [with(reader.clone(), json!({"action": "insert-before", "instructions": ["s_waitcnt vmcnt(0)"]}))],
    });
    assert_eq!((run.status, json_lines(&run.out)), (1, vec![with(reader, finding)]));
}

#[test]
fn asm_warns_and_the_binary_has_the_same_finding() {
    let (built, folder) = run_beside_source("asm -t gfx942 SOURCE --format raw -o loop.bin");
    assert!(built.status == 0 && built.errors.starts_with("warning[missing-wait]"), "{built:?}");
    run_again(&folder, "asm -t gfx942 SOURCE --no-check -o loop.co").ok();
    let run = run_again(&folder, "check -t gfx942 loop.bin");
    let expected = "\
error[missing-wait]: v_add_f32 reads v1 before global_load_dword is sure to have written it
 --> loop.bin, gfx942
4 | global_load_dword v1, v[2:3], off  <- this writes v1, 2 instructions earlier
c | s_cbranch_scc0 .L0                 <- this branch is taken
0 | v_add_f32_e32 v4, v4, v1           <- here
  = help: insert `s_waitcnt vmcnt(0)` before it

";
    assert_eq!(
        (run.status, &*run.out, &*run.errors),
        (1, expected, "checked: 1 error, 0 warnings and 0 notes in 1 function\n")
    );
}

#[test]
fn sarif_holds_findings_and_failures() {
    let (run, _) = run_beside_source("check -t gfx942 --format sarif SOURCE missing.s SOURCE");
    let log: Value = serde_json::from_str(&run.out).unwrap();
    let (results, invocation) = (log["runs"][0]["results"].as_array().unwrap(), &log["runs"][0]["invocations"][0]);
    let region = json!({"startLine": 2, "startColumn": 5, "endColumn": 25});
    assert_eq!(
        results[1]["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "a%20loop.s"}, "region": region})
    );
    assert_eq!((run.status, results.len(), &invocation["executionSuccessful"]), (2, 2, &json!(false)));
    let clean = run_beside_source("check -t gfx942 --format sarif --allow missing-wait SOURCE").0.ok();
    assert_eq!(serde_json::from_str::<Value>(&clean).unwrap()["runs"][0]["results"], json!([]));
}

#[test]
fn source_is_repaired_in_place_and_once() {
    let (first, folder) = run_beside_source("check -t gfx942 --fix SOURCE -o SOURCE");
    let repaired = LOOP.replace("    v_add", "    s_waitcnt vmcnt(0)\n    v_add");
    assert_eq!((first.status, &fs::read_to_string(folder.path().join("a loop.s")).unwrap()), (0, &repaired));
    assert_eq!(run_again(&folder, "check -t gfx942 --fix SOURCE -o -").out, repaired);
}

#[test]
fn a_binary_is_repaired_as_its_source_is() {
    for format in ["raw", "hsaco"] {
        let (_, folder) = run_beside_source(&format!("asm -t gfx942 SOURCE --format {format} -o bad.bin"));
        run_again(&folder, "check -t gfx942 --fix SOURCE -o good.s");
        run_again(&folder, &format!("asm -t gfx942 good.s --format {format} -o good.bin")).ok();
        let runs = ["bad.bin -o once.bin", "once.bin -o twice.bin"]
            .map(|files| run_again(&folder, &format!("check -t gfx942 --fix {files}")));
        assert!(runs.iter().all(|run| run.status == 0), "{runs:?}");
        let read = |name| fs::read(folder.path().join(name)).unwrap();
        assert!(read("once.bin") == read("good.bin") && read("twice.bin") == read("good.bin"), "{format}");
    }
}

#[test]
fn a_wait_that_an_object_has_lost_comes_back() {
    const WAIT_FOR_SCALARS: [u8; 4] = 0xbf8c_c07f_u32.to_le_bytes();
    let (folder, mut object) =
        (tempfile::tempdir().unwrap(), fs::read(fixtures("reading").join("relocatable.o")).unwrap());
    let wait = object.windows(4).position(|word| word == WAIT_FOR_SCALARS).unwrap();
    object[wait..wait + 4].copy_from_slice(&0xbf80_0000_u32.to_le_bytes());
    fs::write(folder.path().join("broken.o"), object).unwrap();
    let finding = &json_lines(&run_again(&folder, "check --format json --allow xnack-clause broken.o").out)[0];
    assert!(
        finding["rule"] == "missing-wait" && finding["source_file"].as_str().unwrap().ends_with("saxpy.hip"),
        "{finding}"
    );
    let repair = run_again(&folder, "check --fix broken.o -o broken.o");
    assert!(repair.status == 0 && repair.errors.contains("1 instruction added"), "{repair:?}");
    assert_eq!(run_again(&folder, "check broken.o").status, 0);
}

#[test]
fn compiled_code_has_no_errors() {
    let run = run_in(
        &fixtures("reading"),
        &["check", "--format", "json", "library.so", "relocatable.o", "wave64.hsaco"],
        b"",
    )
    .ok();
    assert!(json_lines(&run).iter().all(|finding| finding["severity"] == "note"), "{run}");
}

#[test]
fn bad_usage_names_its_cause() {
    let refusal = |line| run_beside_source(line).0.refused();
    assert!(refusal("check -t gfx942 --allow missing-wiat SOURCE").contains("the nearest known: missing-wait"));
    assert!(refusal("check SOURCE").contains("-t gfx1100"));
    assert!(refusal("check -t gfx600 SOURCE").contains("does not assemble"));
    assert!(refusal("check -t gfx942 --fix SOURCE SOURCE -o out.s").contains("--fix takes one file"));
}

#[test]
fn source_with_nothing_to_check_does_not_pass_in_silence() {
    let (_, folder) = run_beside_source("check --rules");
    fs::write(folder.path().join("empty.s"), "").unwrap();
    for line in ["check empty.s", "check -t gfx942 empty.s", "check -t gfx942 --fix empty.s -o out"] {
        assert_eq!(run_again(&folder, line).refused(), "error: empty.s: the file is empty\n");
    }
    fs::write(folder.path().join("macros.s"), ".macro m\ns_nop 0\n.endm\n").unwrap();
    let run = run_again(&folder, "check -t gfx942 macros.s");
    assert!(run.status == 0 && run.errors.starts_with("warning: macros.s: it has no instructions"), "{run:?}");
}

#[test]
fn a_repaired_file_is_saved_as_the_original_was() {
    fn utf_16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        format!("\u{feff}; café\n{text}").replace('\n', "\r\n").encode_utf16().flat_map(bytes).collect()
    }
    let ways: [fn(&str) -> Vec<u8>; 4] = [
        |text| utf_16(text, u16::to_le_bytes),
        |text| utf_16(text, u16::to_be_bytes),
        |text| text.replace('\n', "\r").into(),
        |text| [b"\xef\xbb\xbf; caf\xe9\n", text.as_bytes()].concat(),
    ];
    let folder = tempfile::tempdir().unwrap();
    for saved in ways {
        fs::write(folder.path().join("k.s"), saved(LOOP)).unwrap();
        assert_eq!(run_again(&folder, "check -t gfx942 --fix k.s -o k.s").status, 0);
        let repaired = LOOP.replace("v_add", "s_waitcnt vmcnt(0)\n    v_add");
        assert_eq!(fs::read(folder.path().join("k.s")).unwrap(), saved(&repaired));
    }
}

#[test]
fn pasted_listings_are_repaired_as_text() {
    let ours = "s_load_dword s0, s[0:1], 0x0 ; 0000: c0020000 00000000\ns_mov_b32 s1, s0 ; 0008: be810000\ns_endpgm ; 000c: bf810000\n";
    for listing in [ours, &ours.replace(';', "//")] {
        let run = run_in(".".as_ref(), &["check", "-t", "gfx900", "--fix", "-", "-o", "-"], listing.as_bytes());
        assert_eq!((run.status, run.out), (0, listing.replace("s_mov", "s_waitcnt lgkmcnt(0)\ns_mov")));
    }
}

#[test]
fn a_pasted_listing_keeps_its_wave_size_and_each_command_says_who_reads_it() {
    let listing = run_in(&fixtures("reading"), &["dis", "wave64.hsaco"], b"").ok();
    let run = |line: &str, text: &str| run_in(".".as_ref(), &Vec::from_iter(line.split(' ')), text.as_bytes());
    let again = run("dis -t gfx1201 -", &listing).ok();
    assert!(again.contains(" vcc, ") && !again.contains("vcc_lo"), "{again}");
    assert!(
        run("ls -t gfx1201 -", &listing).refused().contains("`wavelens dis` and `check` read hex and pasted listings")
    );
    assert!(run("dis -t gfx942 -", LOOP).ok().contains("s_cbranch_scc0 loop"));
}

#[test]
fn every_function_of_a_pasted_listing_is_checked() {
    let folder = tempfile::tempdir().unwrap();
    let load = "s_load_dword s0, s[0:1], 0\n";
    let faulty = kernel("b", &format!("{load}again: s_mov_b32 s1, s0\ns_cbranch_scc0 again\ns_endpgm"), "");
    assemble(folder.path(), "k.co", "gfx900", &(kernel("a", &format!("{load}s_endpgm"), "") + &faulty));
    let (ours, objdump) = (run_again(&folder, "dis k.co").ok(), run_again(&folder, "objdump -d k.co").ok());
    let untitled = &objdump[objdump.find("<a>:").unwrap()..];
    for (name, text) in [("ours.txt", &*ours), ("ours.s", &ours), ("objdump.txt", &objdump), ("part.txt", untitled)] {
        fs::write(folder.path().join(name), text).unwrap();
        let run = run_again(&folder, &format!("check -t gfx900 {name}"));
        assert_eq!(run.errors, "checked: 1 error, 0 warnings and 0 notes in 2 functions\n", "{name}");
        assert_eq!(run_again(&folder, &format!("check -t gfx900 {name} --fix -o out.s")).status, 0, "{name}");
        assert_eq!(fs::read_to_string(folder.path().join("out.s")).unwrap().matches("s_waitcnt").count(), 1, "{name}");
    }
}

#[test]
fn a_listing_of_ours_names_its_targets() {
    let listing = run_in(&fixtures("reading"), &["dis", "library.so"], b"").ok();
    for flags in [&[][..], &["-t", "gfx90a"]] {
        let checked = |file, input| run_in(&fixtures("reading"), &[&["check", file], flags].concat(), input).errors;
        assert_eq!(checked("-", listing.as_bytes()), checked("library.so", b""));
    }
}

#[test]
fn a_constant_rules_a_path_out_only_if_nothing_else_can_set_it() {
    let status = |start: &str| {
        let text = format!(
            ".globl k\n.type k,@function\nk:\n{start}\nglobal_load_dword v1, v[2:3], off\ns_cmp_eq_u32 s4, 0\n\
             s_cbranch_scc1 1f\nv_mov_b32 v4, v1\n1: s_endpgm\n"
        );
        crate::program::run_in(std::path::Path::new("."), &["check", "-t", "gfx942", "-"], text.as_bytes()).status
    };
    assert_eq!(status("s_mov_b32 s4, 0"), 0);
    assert_eq!(status("s_mov_b32 s4, mode@abs32@lo"), 1);
    assert_eq!(status("s_mov_b32 s4, 0\n.globl g\n.type g,@function\ng:"), 1);
    assert_eq!(status("s_mov_b32 s4, 0\ns_cbranch_execz 2f\ns_mov_b32 s4, 1\ns_setpc_b64 s[8:9]\n2:"), 1);
}
