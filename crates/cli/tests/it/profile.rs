//! Captures and traces on the command line. The library's tests cover the walk itself.

#[path = "../../../trace/tests/it/files.rs"]
#[allow(dead_code)]
mod files;
#[path = "../../../trace/tests/it/tracer.rs"]
#[allow(dead_code)]
mod tracer;

use serde_json::Value;
use tempfile::TempDir;
use tracer::{Generation, Step, Tracer};

use crate::program::{Run, json_lines, run_in};

const KERNEL: &str = "s_load_b32 s0, s[0:1], 0 \n s_waitcnt lgkmcnt(0) \n s_endpgm";

/// A folder with a trace of one wave, code with two kernels that fit it, and captures with and without it.
pub fn folder() -> TempDir {
    let (folder, target) = (tempfile::tempdir().unwrap(), "gfx1100".parse().unwrap());
    let mut tracer = Tracer::new(Generation::Gfx11);
    tracer.dispatch(0x4000).start(0).step(0, Step::Smem).after(500).step(0, Step::Wait).after(9).end(0);
    let pipelines = [files::Loaded::new(target, &[("_amdgpu_cs_main", KERNEL)], 1, 0x4000)];
    for (name, bytes) in [
        ("code.o", files::elf(target, &[("first", KERNEL), ("second", KERNEL)], None)),
        ("frame.rgp", files::chunks("NAVI32", &pipelines, &[&tracer.bytes], 0)),
        ("empty.rgp", files::rdf(&pipelines, &[], 0, true)),
        ("se0.att", tracer.bytes),
    ] {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
}

fn run(folder: &TempDir, line: &str) -> Run {
    run_in(folder.path(), &Vec::from_iter(line.split(' ')), &[])
}

fn latencies(json: &str) -> Vec<Value> {
    json_lines(json).iter().map(|line| line["latency"].clone()).collect()
}

#[test]
fn a_capture_is_an_input_of_ls_dis_and_extract() {
    let folder = folder();
    let kernel = &json_lines(&run(&folder, "ls frame.rgp --format json").ok())[0];
    assert_eq!((&kernel["target"], &kernel["pipeline"]["load_addresses"][0]), (&"gfx1101".into(), &0x4000.into()));
    assert_eq!(latencies(&run(&folder, "dis frame.rgp --format json").ok()), [1, 500, 8]);
    let piped = run_in(
        folder.path(),
        &["dis", "-", "--format", "json"],
        &std::fs::read(folder.path().join("frame.rgp")).unwrap(),
    );
    assert_eq!(latencies(&piped.ok()), [1, 500, 8]);
    run(&folder, "extract empty.rgp -o out").ok();
    assert!(run(&folder, "ls out/empty.rgp.0.gfx1100.co").ok().contains("_amdgpu_cs_main"));
}

#[test]
fn k_settles_a_tie_wherever_the_traces_are_named() {
    let folder = folder();
    let tied = run(&folder, "dis code.o --trace se0.att --format json");
    assert_eq!((tied.status, latencies(&tied.out)), (0, vec![0.into(); 6]));
    assert!(tied.errors.contains("warning: 1 wave could not be placed: first, second fit equally"), "{tied:?}");
    for files in ["code.o --trace se0.att se0.att", "--trace se0.att --trace se0.att code.o"] {
        assert_eq!(latencies(&run(&folder, &format!("dis --format json -k second {files}")).ok()), [2, 1000, 16]);
    }
}

#[test]
fn profile_reports_and_writes_a_timeline() {
    let folder = folder();
    for input in ["frame.rgp", "code.o -k first --trace se0.att"] {
        let report = run(&folder, &format!("profile --timeline waves.json {input}")).ok();
        assert!(report.contains("waits for 0x0  s_load_b32 s0, s[0:1]"), "{report}");
        let timeline: Value =
            serde_json::from_slice(&std::fs::read(folder.path().join("waves.json")).unwrap()).unwrap();
        assert_eq!(timeline["traceEvents"].as_array().unwrap().last().unwrap()["dur"], 0.509);
    }
}

#[test]
fn names_stay_text_in_every_output_of_a_trace() {
    use crate::names::NAME;
    let (folder, target) = (folder(), "gfx1100".parse().unwrap());
    let trace = std::fs::read(folder.path().join("se0.att")).unwrap();
    let pipeline =
        |hash, address| files::Loaded { name: NAME, ..files::Loaded::new(target, &[(NAME, KERNEL)], hash, address) };
    let capture = files::chunks("NAVI31", &[pipeline(1, 0x4000), pipeline(2, 0x8000)], &[&trace], 0);
    std::fs::write(folder.path().join("named.rgp"), capture).unwrap();
    let tied = files::elf(target, &[(NAME, KERNEL), ("second", KERNEL)], None);
    std::fs::write(folder.path().join("named.o"), tied).unwrap();
    for command in ["profile", "profile --format json", "profile --timeline -", "dis", "dis --format json"] {
        for input in ["named.rgp", "named.o -k [2J --trace se0.att", "named.o --trace se0.att"] {
            let done = run(&folder, &format!("{command} {input}"));
            let is_named = done.out.contains("[2J") || input == "named.o --trace se0.att";
            assert!(done.status == 0 && is_named, "{command} {input}: {done:?}");
            assert!(!(done.out + &done.errors).contains(['\x1b', '\x7f', '\u{9b}', '\u{202e}']), "{command} {input}");
        }
    }
    assert_eq!(json_lines(&run(&folder, "profile named.rgp --format json").ok())[0]["function"], NAME);
    let timeline: Value = serde_json::from_str(&run(&folder, "profile named.rgp --timeline -").ok()).unwrap();
    let wave = timeline["traceEvents"].as_array().unwrap().last().unwrap();
    assert!(wave["name"].as_str().unwrap().starts_with(r"k\u{1b}[2J\n"), "{wave}");
}

#[test]
fn profile_says_what_it_lacks() {
    let folder = folder();
    let empty = run(&folder, "profile empty.rgp");
    assert!(empty.status == 0 && empty.errors.contains("there are no instruction tokens. To record them"), "{empty:?}");
    assert!(run(&folder, "profile se0.att").refused().contains("se0.att: not an .rgp capture"));
    assert!(run(&folder, "profile frame.rgp -k absent").refused().contains("no function has `absent` in its name"));
    assert!(run(&folder, "profile code.o --trace absent.att").refused().contains("absent.att"));
}
