//! `wavelens report`

#[cfg(unix)]
mod browser;
#[cfg(unix)]
mod page;

use std::path::Path;

use crate::program::{assemble, kernel, run_in};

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
    let data = page.split_once("id=\"code-0\">").and_then(|(_, rest)| rest.split_once("</script>")).unwrap().0;
    let data: serde_json::Value = serde_json::from_str(data).unwrap();
    // Each value is its register, a count, and the distance to each use.
    let (s0, v1, v2) = (0, 2049, 2050);
    let round = serde_json::json!([[[v1, 1, 4]], [[s0, 1, 2]], [[v1, 1, 2]], [], [[v2, 1]]]);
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
    let page = run_in(folder.path(), &["report", "code.co"], b"").ok();
    assert!(page.contains("inside shown.hip") && page.contains("password") && !page.contains("inside password"));
    assert!(!run_in(folder.path(), &["report", "code.co", "--no-source"], b"").ok().contains("inside shown.hip"));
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
