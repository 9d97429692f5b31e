//! Large and deep input, under a cap on memory and processor time.

use std::path::Path;
use std::process::Command;

use crate::program::{PROGRAM, assemble, kernel, run_in};

/// The exit status and the messages of a run with this many MiB for its data.
fn capped(folder: &Path, mebibytes: u64, command: &str) -> (Option<i32>, String) {
    let script = format!("ulimit -d {} && ulimit -t 60 && exec \"$0\" {command}", mebibytes << 10);
    let done = Command::new("sh").args(["-c", &script, PROGRAM]).current_dir(folder).output().unwrap();
    (done.status.code(), String::from_utf8(done.stderr).unwrap())
}

#[test]
fn source_past_a_limit_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let deep = |opening: &str| opening.repeat(100_000);
    for (source, limit) in [
        (".rept 0x7fffffff\n.rept 0x7fffffff\n.endr\n.endr".into(), "bytes of text from macros"),
        (".fill 0x7fffffffffff, 8, 1".into(), "bytes of assembled code"),
        (".org 0x7fffffffff".into(), "bytes of assembled code"),
        (".byte 1\n.p2align 31".into(), "bytes of assembled code"),
        ("a: .fill b - a + 1\nb:".into(), "passes"),
        (format!("a: .long a{}", deep("+a-a")), "levels in one expression"),
        (".macro m\nm\nm\n.endm\nm".into(), "inside each other"),
        (".include \"in.s\"\n.include \"in.s\"".into(), "inside each other"),
        (format!("s_nop {}1", deep("(")), "levels in one expression"),
        (format!(".long {}1\na = 1", deep("a+")), "levels in one expression"),
        (format!(".amdgpu_metadata\n{}1\n.end_amdgpu_metadata", "- ".repeat(100)), "levels in metadata"),
    ] {
        std::fs::write(folder.path().join("in.s"), source).unwrap();
        for command in ["asm -t gfx900 in.s -o out", "check -t gfx900 in.s"] {
            let (status, messages) = capped(folder.path(), 128, command);
            assert!(status == Some(2) && messages.contains("over the limit") && messages.contains(limit), "{messages}");
            assert!(messages.len() < 4000, "{messages}");
        }
    }
}

#[test]
fn source_that_would_outgrow_the_memory_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let many = |line: &str| format!(".rept 1000\n{}.endr", line.repeat(10_000));
    for source in [
        ".space 0x3fffff00".into(),
        ".fill 20000000, 4, 1\ns_nop 0".into(),
        many("s_nop 0\n"),
        many(".long a\n"),
        many("1:\n"),
    ] {
        std::fs::write(folder.path().join("in.s"), source).unwrap();
        let (status, messages) = capped(folder.path(), 128, "asm -t gfx900 in.s -o out");
        assert!(status == Some(2) && messages.contains("over the limit of the system's memory"), "{messages}");
    }
}

#[test]
fn a_function_that_is_too_long_is_assembled_but_not_checked() {
    let folder = tempfile::tempdir().unwrap();
    for (size, limit) in [(33 << 20, "bytes of one function"), (2 << 20, "the system's memory")] {
        std::fs::write(folder.path().join("in.s"), format!(".space {size}\ns_endpgm")).unwrap();
        for (command, expected) in
            [("asm -t gfx900 in.s -o k.co", 0), ("check k.co", 2), ("check --fix k.co -o out", 2)]
        {
            let (status, messages) = capped(folder.path(), 300, command);
            let is_named = messages.contains("is not checked: over the limit of") && messages.contains(limit);
            assert!(status == Some(expected) && is_named, "{command}: {messages}");
        }
    }
}

#[test]
fn live_registers_are_left_out_past_their_limit() {
    let folder = tempfile::tempdir().unwrap();
    assemble(folder.path(), "k.co", "gfx900", ".rept 140000\ns_and_saveexec_b64 s[0:1], vcc\n.endr\ns_endpgm");
    assert_eq!(capped(folder.path(), 200, "dis -j 1 --annotate k.co -o out"), (Some(0), String::new()));
    let listing = std::fs::read_to_string(folder.path().join("out")).unwrap();
    assert!(listing.contains("; live registers are not shown: over the limit of 131072 blocks and writes to exec"));
}

#[test]
fn a_small_file_that_unpacks_to_much_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let numbers = |all: &[u64]| Vec::from_iter(all.iter().flat_map(|number| number.to_le_bytes()));
    // Frames of zstd may follow each other.
    let events = zstd::encode_all(&vec![0; 1 << 20][..], 1).unwrap().repeat(900);
    let (size, end) = (events.len() as u64, 40 + events.len() as u64);
    let entry = [&b"COLoadEvent\0\0\0\0\0"[..], &numbers(&[1, 32, 8, 40, size, 0])].concat();
    let capture = [&b"AMD_RDF "[..], &numbers(&[3, end, 64, 20_000_000]), &events, &entry].concat();
    std::fs::write(folder.path().join("big.rgp"), capture).unwrap();
    let (status, messages) = capped(folder.path(), 200, "ls big.rgp");
    assert!(status == Some(2) && messages.contains("over the limit of 2097152 records"), "{messages}");

    assemble(folder.path(), "k.co", "gfx900", &kernel("k", "s_nop 1\ns_endpgm", ""));
    let (object, name) = (std::fs::read(folder.path().join("k.co")).unwrap(), "hipv4-amdgcn-amd-amdhsa--gfx900");
    let table = numbers(&[1, 56 + name.len() as u64, object.len() as u64, name.len() as u64]);
    let bundle = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &table, name.as_bytes(), &object].concat();
    let packed = zstd::encode_all(&[&bundle[..], &vec![0; 50 << 20]].concat()[..], 1).unwrap();
    let sizes = numbers(&[32 + packed.len() as u64, bundle.len() as u64 + (50 << 20), 0]);
    std::fs::write(folder.path().join("big.bin"), [&b"CCOB\x03\0\x01\0"[..], &sizes, &packed].concat()).unwrap();
    let source = run_in(folder.path(), &["dis", "--format", "source", "big.bin"], b"").ok();
    std::fs::write(folder.path().join("k.s"), source.replace("s_nop 1", "s_nop 2")).unwrap();
    let (status, messages) = capped(folder.path(), 90, "patch big.bin k.s -o out");
    assert!(status == Some(2) && messages.contains("over the limit of the system's memory"), "{messages}");
}

/// Each of these blocks may be skipped, so what it leaves open stays open in all the later ones.
#[test]
fn many_blocks_share_what_is_open_in_them() {
    let folder = tempfile::tempdir().unwrap();
    let block = |number: usize| format!("s_cbranch_scc0 1\nv_rcp_f32 v{}, v255\n", number % 250);
    let code = (0..3000).map(block).collect::<String>() + "v_add_f32 v0, v1, v2\ns_endpgm";
    assemble(folder.path(), "k.co", "gfx1100", &kernel("k", &code, ""));
    let (status, messages) = capped(folder.path(), 40, "check -j 1 k.co");
    assert_eq!(status, Some(1), "{messages}");
}

#[test]
fn a_full_disk_leaves_the_old_file_whole() {
    let folder = tempfile::tempdir().unwrap();
    let source = kernel("k", &"s_load_dword s0, s[0:1], 0\ns_mov_b32 s1, s0\n".repeat(100), "");
    assemble(folder.path(), "k.co", "gfx900", &source);
    assert_eq!(capped(folder.path(), 128, "dis --format source k.co -o k.s").0, Some(0));
    for command in ["asm k.s", "dis k.co", "patch k.co k.s", "check k.co", "check --fix k.s", "report k.co"] {
        std::fs::write(folder.path().join("out"), "old").unwrap();
        // Past the cap on a file's size, a write fails as it does on a full disk.
        let script = format!("trap '' XFSZ; ulimit -f 1 && exec \"$0\" {command} -o out");
        let done = Command::new("sh").args(["-c", &script, PROGRAM]).current_dir(&folder).output().unwrap();
        assert_eq!(done.status.code(), Some(2), "{command}");
        assert!(String::from_utf8(done.stderr).unwrap().contains("error: out: File too large"), "{command}");
        assert_eq!(std::fs::read(folder.path().join("out")).unwrap(), b"old", "{command}");
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 3, "{command}");
    }
}

#[test]
fn the_docs_state_every_limit() {
    let (code, page) = (include_str!("../../../base/src/limits.rs"), include_str!("../../../../docs/limits.md"));
    let names: Vec<_> = code.split("what: \"").skip(1).filter_map(|rest| rest.split('"').next()).collect();
    assert!(names.len() > 20);
    names.iter().for_each(|name| assert!(page.contains(name), "docs/limits.md lacks `{name}`"));
}
