//! `ls` with occupancy, `dis --annotate` and `explain`.

use std::path::Path;

use serde_json::json;

use crate::program::{Run, assemble, json_lines, kernel, run_in};

/// gfx1030 kernels in wave32: a SIMD has 1,024 VGPRs in blocks of 16, and four SIMDs share 128 KiB of LDS.
fn ls(flags: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let one = |name, vgprs: u32, lds: u32| {
        let directives = format!(".amdhsa_wavefront_size32 1\n.amdhsa_group_segment_fixed_size {lds}");
        kernel(name, "s_endpgm", &directives).replace("next_free_vgpr 16", &format!("next_free_vgpr {vgprs}"))
    };
    let source = [one("light", 16, 0), one("wide", 136, 0), one("heavy", 256, 65536), one("also", 64, 0)].concat();
    assemble(folder.path(), "all.hsaco", "gfx1030", &source);
    run_in(folder.path(), &[&["ls", "all.hsaco"], flags].concat(), b"")
}

fn names(flags: &[&str]) -> String {
    ls(flags).ok().lines().skip(1).map(|line| line.rsplit(' ').next().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn ls_says_what_limits_occupancy() {
    let kernels = json_lines(&ls(&["--format", "json"]).ok());
    let figures: Vec<_> = kernels.iter().map(|kernel| json!([kernel["occupancy"], kernel["limits"]])).collect();
    let limit = |fewer| json!([{"resource": "vgprs", "fewer": fewer}]);
    assert_eq!(figures, [json!([16, []]), json!([7, limit(8)]), json!([4, limit(64)]), json!([16, []])]);
    assert!(ls(&[]).ok().contains("   7  vgprs-8    wide\n"));
}

#[test]
fn ls_sorts_and_filters() {
    assert_eq!(names(&["--sort", "occupancy"]), "heavy wide light also");
    assert_eq!(names(&["--sort", "VGPRS", "--reverse"]), "light also wide heavy");
    assert_eq!(names(&["--where", "occupancy < 16", "--where", "lds<64k"]), "wide");
    assert_eq!(names(&["--where", "limit=vgprs,lds"]), "heavy");
    assert_eq!(names(&["--where", "spills=0"]), "", "without metadata, spills are not known");
    assert!(ls(&["--sort", "vgpr"]).refused().contains("no figure `vgpr`; they have wave, size, vgprs"));
    assert!(ls(&["--where", "lds=>1"]).refused().contains("`=>` is none of"));
}

fn annotate(format: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    // v9 holds nothing when the kernel starts, so its other lanes are not live before the write.
    let code = "v_mov_b32 v1, 0\nv_writelane_b32 v9, 0, 0\n.Lagain:\nds_read_b32 v2, v0\nds_read_b32 v3, v9\n\
        s_waitcnt lgkmcnt(1)\nv_add_u32 v1, v1, v2\ns_cbranch_scc0 .Lagain\nds_write_b32 v0, v1\ns_endpgm";
    assemble(folder.path(), "sum.hsaco", "gfx900", &kernel("sum", code, ""));
    run_in(folder.path(), &["dis", "--annotate", "--format", format, "sum.hsaco"], b"").ok()
}

#[test]
fn annotations_in_json() {
    let lines = json_lines(&annotate("json"));
    let column =
        |pointer| lines.iter().map(|line| line.pointer(pointer).unwrap().as_u64().unwrap()).collect::<Vec<_>>();
    assert_eq!(column("/live/vgprs"), [1, 2, 3, 4, 4, 4, 3, 2, 0]);
    assert_eq!(column("/loop_depth"), [0, 0, 1, 1, 1, 1, 1, 0, 0]);
    assert_eq!(lines[2]["loop_mix"], json!({"valu": 1, "lds": 2, "branch": 1, "wait": 1}));
    assert_eq!(lines[3]["peaks"], json!(["vgprs"]));
    // The second load of the round before is also done by then.
    let load = |index: usize| json!({"address": lines[index]["address"], "counter": "lgkmcnt"});
    assert_eq!(lines[4]["waits_for"], json!([load(2), load(3)]));
}

#[test]
fn an_annotated_listing_still_assembles() {
    let listing = annotate("listing");
    assert!(
        listing.contains("; loop of depth 1, 5 instructions: 1 valu, 2 lds, 1 branch, 1 wait\n/*    3 | */\tds_read")
    );
    assert!(listing.contains(" ; waits for v2 from ds_read_b32 at "), "{listing}");
    let folder = tempfile::tempdir().unwrap();
    run_in(
        folder.path(),
        &["asm", "-t", "gfx900", "--no-check", "--format", "raw", "-", "-o", "raw"],
        listing.as_bytes(),
    )
    .ok();
    assert_eq!(folder.path().join("raw").metadata().unwrap().len(), 52);
}

#[test]
fn a_call_counts_the_registers_of_its_callee() {
    let folder = tempfile::tempdir().unwrap();
    let call = |name| {
        format!(
            "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, {name}@rel32@lo+4\ns_addc_u32 s5, s5, {name}@rel32@hi+12\ns_swappc_b64 s[30:31], s[4:5]\n"
        )
    };
    let function = |name, code| format!(".text\n.type {name},@function\n{name}:\n{code}s_setpc_b64 s[30:31]\n");
    let source = [
        kernel("top", &format!("v_mov_b32 v40, 0\n{}ds_write_b32 v40, v40\ns_endpgm", call("middle")), ""),
        function("middle", call("leaf")),
        function("leaf", "s_nop 0\nds_write_b128 v4, v[4:7]\n".into()),
    ];
    assemble(folder.path(), "calls.hsaco", "gfx900", &source.concat());
    let lines =
        json_lines(&run_in(folder.path(), &["dis", "-a", "--format=json", "-k", "top", "calls.hsaco"], b"").ok());
    assert_eq!(lines.iter().map(|line| line["live"]["vgprs"].clone()).collect::<Vec<_>>(), [0, 1, 1, 1, 5, 1, 0]);
}

fn explain(arguments: &[&str]) -> Run {
    run_in(Path::new("."), &[&["explain"], arguments].concat(), b"")
}

#[test]
fn the_manual_shows_what_explain_prints() {
    let manual = include_str!("../../../../docs/explain.md").replace('\r', "");
    let examples: Vec<_> = manual.split("$ wavelens explain ").skip(1).collect();
    assert!(examples.len() >= 3);
    for example in examples {
        let (command, output) = example.split_once("```").unwrap().0.split_once('\n').unwrap();
        let (flags, question) = command.split_once('\'').unwrap();
        let arguments: Vec<_> = flags.split_whitespace().chain([question.trim_end_matches('\'')]).collect();
        assert_eq!(explain(&arguments).ok(), output);
    }
}

#[test]
fn colour_only_adds_escapes() {
    let question = ["-t", "gfx1030", "d761000b", "042d4001"];
    let (plain, coloured) = (explain(&question).ok(), explain(&[&question[..], &["--color", "always"]].concat()).ok());
    assert_ne!(plain, coloured);
    assert_eq!(anstream::adapter::strip_str(&coloured).to_string(), plain);
}

#[test]
fn explain_says_why_it_cannot() {
    let cases = [
        ("v_fna_f32", "did you mean v_fma_f32"),
        ("v_dual_mov_b32", "gfx900 has no `v_dual_mov_b32`; it is on gfx11"),
        ("v_add_f32 v0, v1, v999", "`v999`: "),
        ("d761000", "is no 32-bit word"),
        ("", "no hexadecimal words"),
        (&"bf800000 ".repeat(65), "at most 64 words"),
    ];
    for (question, message) in cases {
        let errors = explain(&["-t", "gfx900", question]).refused();
        assert!(errors.contains(message), "{errors}");
    }
}
