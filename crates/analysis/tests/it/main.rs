//! Liveness, occupancy, registers and the instruction mix.

mod liveness;
mod occupancy;
mod register_use;

use wavelens_analysis::flow::Graph;
use wavelens_analysis::{Kind, Mix};
use wavelens_isa::Target;

/// The graph of instructions with `;` between them. Branch offsets are in words.
fn graph(target: &str, code: &str) -> Graph {
    let target: Target = target.parse().unwrap();
    let assemble = |line: &str| target.assemble(line.trim()).unwrap_or_else(|error| panic!("{line}: {error}"));
    Graph::of_instructions(target, code.split(';').map(assemble))
}

#[test]
fn each_instruction_has_its_kind() {
    let cases = [
        ("gfx942", "v_mfma_f32_4x4x1_16b_f32 a[0:3], v0, v1, a[0:3]", Kind::Matrix),
        ("gfx942", "v_accvgpr_read_b32 v0, a0", Kind::Valu),
        ("gfx1100", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]", Kind::Matrix),
        ("gfx1030", "s_waitcnt_vscnt null, 0", Kind::Wait),
        ("gfx1200", "s_wait_loadcnt 0", Kind::Wait),
        ("gfx1200", "s_wait_alu 0xfffe", Kind::Other),
        ("gfx900", "s_setpc_b64 s[30:31]", Kind::Branch),
        ("gfx900", "s_getpc_b64 s[30:31]", Kind::Salu),
        ("gfx900", "scratch_load_dword v0, off, s0", Kind::Scratch),
        ("gfx900", "s_endpgm", Kind::Other),
    ];
    for (target, text, kind) in cases {
        assert_eq!(Kind::of(&graph(target, text).instructions()[0]), kind, "{text}");
    }
}

#[test]
fn a_loop_counts_the_loops_inside_it() {
    let code = "s_add_u32 s0, s0, 1; v_nop; v_nop; s_cbranch_vccz -3; s_cbranch_scc0 -5; s_endpgm";
    let mixes: Vec<_> = Mix::of_loops(&graph("gfx900", code)).iter().map(Mix::to_string).collect();
    assert_eq!(mixes, ["2 valu, 1 salu, 2 branch", "2 valu, 1 branch"]);
}
