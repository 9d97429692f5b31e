//! `wavelens report`

#[cfg(unix)]
mod browser;
#[cfg(unix)]
mod page;
#[cfg(unix)]
mod reading;

use std::path::Path;

use base64::Engine;
use serde_json::{Value, json};

use crate::program::{assemble, json_lines, kernel, run_in};

const HOSTILE: &str = "</script><img src=x>";

/// A divergent write in a loop, and at the end a load that nothing waits for.
const LOOP: &str = "
    v_mov_b32 v1, 0
    global_load_dword v2, v[4:5], off
    global_load_dword v3, v[4:5], off offset:4
    s_waitcnt vmcnt(1)
again:
    v_cmp_lt_u32 vcc_lo, v0, v2
    s_and_saveexec_b32 s0, vcc_lo
    s_cbranch_execz over
    v_mov_b32 v1, 7
over:
    s_or_b32 exec_lo, exec_lo, s0
    s_cbranch_scc0 again
    v_add_f32 v6, v1, v3
    v_mov_b32 v1, 9
    global_store_dword v[4:5], v1, off
    s_endpgm";

/// Writes `code.co`, with the kernels `looped`, [`HOSTILE`] and `long`.
fn build(folder: &Path) {
    let long = ".rept 20000\nv_add_f32 v1, v1, v0\n.endr\nv_mov_b32 v2, 42\ns_endpgm";
    let source = kernel("looped", LOOP, "") + &kernel(HOSTILE, "s_endpgm", "") + &kernel("long", long, "");
    assemble(folder, "code.co", "gfx1030", &source);
}

/// The text of the element of a page that holds some data.
fn data<'a>(page: &'a str, id: &str) -> Option<&'a str> {
    Some(page.split_once(&format!("id=\"{id}\">"))?.1.split_once("</script>")?.0)
}

/// What a page has of a function's code, if it lists it.
fn code_of(page: &str, row: usize) -> Option<Value> {
    let packed = base64::engine::general_purpose::STANDARD.decode(data(page, &format!("code-{row}"))?).unwrap();
    Some(serde_json::from_reader(flate2::read::ZlibDecoder::new(&packed[..])).unwrap())
}

/// The page of `code.co`, with listings for so many bytes.
fn page_with_room(folder: &Path, most_code: u64) -> String {
    let code = wavelens::Code::open([folder.join("code.co")], Default::default());
    let selections = Vec::from_iter(code.selections().map(Result::unwrap));
    let report = wavelens::report::Report { most_code, ..wavelens::report::Report::new(&selections) };
    wavelens::parallel::to_string(|destination| report.write_page(destination)).unwrap()
}

#[test]
fn the_worst_functions_are_listed_first_and_all_are_checked() {
    let folder = tempfile::tempdir().unwrap();
    let of = |name: &str, code: &str| kernel(name, &format!("{code}\n.rept 60\ns_nop 0\n.endr\ns_endpgm"), "");
    let scratch = ".amdhsa_private_segment_fixed_size 64\n.end_amdhsa_kernel";
    let mut kernels = Vec::from_iter((0..40).map(|number| of(&format!("plain{number}"), "")));
    kernels.push(of("stacked", "").replace(".end_amdhsa_kernel", scratch));
    kernels.push(of("faulty", "ds_read_b32 v1, v0\nv_not_b32 v1, v1"));
    assemble(folder.path(), "code.co", "gfx1030", &kernels.concat());

    let page = page_with_room(folder.path(), 3 * 256);
    assert_eq!(Vec::from_iter((0..42).filter(|&row| code_of(&page, row).is_some())), [0, 40, 41]);

    let table: Value = serde_json::from_str(data(&page_with_room(folder.path(), 0), "table").unwrap()).unwrap();
    let found = json_lines(&run_in(folder.path(), &["check", "--format", "json", "code.co"], b"").out);
    assert_eq!(found.len(), 1);
    for row in table["rows"].as_array().unwrap() {
        let name = &table["names"][row[0].as_u64().unwrap() as usize][1];
        let count = |severity| found.iter().filter(|it| it["function"] == *name && it["severity"] == severity).count();
        assert_eq!(row[7], json!([count("error"), count("warning")]), "{name}");
    }
}

#[test]
fn dot_has_the_blocks_edges_and_loops() {
    let folder = tempfile::tempdir().unwrap();
    build(folder.path());
    run_in(folder.path(), &["report", "code.co", "-k", "looped", "-o", "flow.dot"], b"").ok();
    let dot = std::fs::read_to_string(folder.path().join("flow.dot")).unwrap();
    let edges: Vec<_> = dot.lines().filter(|line| line.contains("->")).map(|line| &line.trim()[..8]).collect();
    assert_eq!(edges, ["b0 -> b1", "b1 -> b2", "b1 -> b3", "b2 -> b3", "b3 -> b4", "b3 -> b1"]);
    assert!(dot.contains("    b1;\n    b2;\n    b3;\n  }\n") && dot.contains(r"  s_cbranch_scc0 again\l"), "{dot}");
}

#[test]
fn a_name_does_not_reach_the_page_as_markup() {
    let folder = tempfile::tempdir().unwrap();
    build(folder.path());
    let page = run_in(folder.path(), &["report", "code.co", "-k", HOSTILE], b"").ok();
    assert!(page.contains("img src=x") && !page.contains("<img"));
}

#[test]
fn each_of_a_thousand_values_leads_to_its_own_uses() {
    let folder = tempfile::tempdir().unwrap();
    let code = ".rept 300
        v_mov_b32 v1, 0
        s_and_saveexec_b32 s0, vcc_lo
        v_mov_b32 v1, 1
        s_or_b32 exec_lo, exec_lo, s0
        v_add_f32 v2, v1, v1
        .endr
        s_endpgm";
    assemble(folder.path(), "code.co", "gfx1030", &kernel("k", code, ""));
    let page = run_in(folder.path(), &["report", "code.co"], b"").ok();
    let data = code_of(&page, 0).unwrap();
    // Each value is its register, a count, and the distance to each use.
    let (s0, v1, v2) = (0, 2049, 2050);
    let round = json!([[[v1, 1, 4]], [[s0, 1, 2]], [[v1, 1, 2]], [], [[v2, 1]]]);
    let rounds = data["values"].as_array().unwrap().chunks_exact(5);
    assert_eq!(rounds.filter(|&values| values == round.as_array().unwrap()).count(), 300);
}

#[test]
fn only_source_files_are_quoted() {
    let folder = tempfile::tempdir().unwrap();
    let mut code = String::new();
    for (number, name) in [(1, "shown.hip"), (2, "password")] {
        std::fs::write(folder.path().join(name), format!("inside {name}\n")).unwrap();
        code += &format!(".file {number} \"{name}\"\n.loc {number} 1\ns_nop 1\n");
    }
    assemble(folder.path(), "code.co", "gfx1030", &kernel("k", &(code + "s_endpgm" + UNIT), ""));
    let source = |line: &[&str]| code_of(&run_in(folder.path(), line, b"").ok(), 0).unwrap()["source"].to_string();
    let page = source(&["report", "code.co"]);
    assert!(page.contains("inside shown.hip") && page.contains("password") && !page.contains("inside password"));
    assert!(!source(&["report", "code.co", "--no-source"]).contains("inside shown.hip"));
}

/// A DWARF 4 unit that has nothing but its line table.
const UNIT: &str = "
    .section .debug_abbrev
    .byte 1, 0x11, 0, 0x10, 0x17, 0, 0, 0
    .section .debug_info
    .long 12
    .short 4
    .long 0
    .byte 8, 1
    .long 0";
