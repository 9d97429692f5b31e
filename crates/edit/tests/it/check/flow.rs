//! Blocks, loops and operands.

use wavelens_analysis::check::{self, Checker, Counter, Routine, Start};
use wavelens_analysis::flow::{Destination, Graph, Reach};

use super::{assemble, options};

fn graph(target: &str, text: &str) -> Graph {
    let source = assemble(&options(target, 0), text);
    Routine::new(source.object(), &source.object().functions()[0], Some(&source)).graph
}

fn depths(graph: &Graph) -> Vec<usize> {
    (0..graph.instructions().len()).map(|index| graph.loops().depth(graph.block_of(index))).collect()
}

#[test]
fn loops_nest() {
    let nested = "s_nop 0\nouter: s_nop 0\ninner: s_cbranch_scc0 inner\ns_cbranch_vccz out\ns_branch outer\nout: s_cbranch_execz out\ns_endpgm";
    let graph = graph("gfx900", nested);
    assert_eq!(depths(&graph), [0, 1, 2, 1, 1, 1, 0]);
    let headers: Vec<_> =
        graph.loops().around(graph.block_of(2)).map(|inner| graph.loops().all()[inner].header).collect();
    assert_eq!(headers, [graph.block_of(2), graph.block_of(1)]);
}

#[test]
fn a_loop_may_have_two_entries() {
    let text = "top: s_cbranch_scc0 b\na: s_nop 0\nb: s_cbranch_vccz a\ns_cbranch_execz top\ns_endpgm";
    assert_eq!(depths(&graph("gfx900", text)), [1, 2, 2, 1, 0]);
}

#[test]
fn a_far_branch_is_followed() {
    for offset in ["far - after", "far@rel32@lo + 4"] {
        let text = format!(
            "s_getpc_b64 s[0:1]\nafter: s_add_u32 s0, s0, {offset}\ns_addc_u32 s1, s1, 0\ns_setpc_b64 s[0:1]\ns_trap 2\nfar: s_endpgm"
        );
        let graph = graph("gfx900", &text);
        assert_eq!(graph.blocks()[0].destination, Some(Destination::Instruction(5)));
        assert_eq!(graph.blocks()[1].reach, Reach::Never);
    }
}

#[test]
fn code_after_an_unknown_jump_may_run_and_code_after_a_return_does_not() {
    let after = |jump| graph("gfx900", &format!("s_setpc_b64 {jump}\ns_endpgm")).blocks()[1].reach;
    assert_eq!([after("s[4:5]"), after("s[30:31]")], [Reach::Perhaps, Reach::Never]);
}

#[test]
fn decoding_finds_its_step_after_data() {
    // The word reads as the start of an instruction with a literal.
    let graph = graph("gfx900", "s_branch over\n.long 0xbe8000ff\nover: s_endpgm");
    assert_eq!(graph.blocks()[0].destination, Some(Destination::Instruction(2)));
    assert_eq!(graph.instructions()[2].to_string(), "s_endpgm");
}

/// LLVM's disassembler names the same registers in its comments.
#[test]
fn vgprs_get_their_top_bits_by_slot() {
    let named = |instruction: &str| {
        let graph = graph("gfx1250", &format!("s_set_vgpr_msb 0b00111001\n{instruction}\ns_endpgm"));
        let explicit = graph.operands(1).iter().filter(|operand| !operand.is_implicit());
        let mut names: Vec<_> = explicit.map(|operand| operand.registers().name(graph.target())).collect();
        names.sort();
        names.join(" ")
    };
    assert_eq!(named("v_fma_f32 v0, v1, v2, v3"), "v0 v257 v514 v771");
    assert_eq!(named("v_fmamk_f32 v0, v1, 5.0, v3"), "v0 v257 v771");
    assert_eq!(named("v_dual_mul_f32 v0, v1, v2 :: v_dual_fmamk_f32 v5, v6, 5.0, v7"), "v0 v257 v262 v5 v514 v775");
    assert_eq!(named("ds_store_2addr_b32 v1, v2, v3"), "v257 v514 v771");
    assert_eq!(named("global_store_b32 v1, v2, s[0:1]"), "s[0:1] v257 v514");
    assert_eq!(named("buffer_store_b32 v0, v1, s[0:3], null offen"), "s[0:3] v0 v257");
}

#[test]
fn top_bits_are_unknown_where_paths_disagree() {
    let graph = graph("gfx1250", "s_cbranch_scc0 join\ns_set_vgpr_msb 1\njoin: v_mov_b32 v0, v1\ns_endpgm");
    let indexed: Vec<_> = graph
        .operands(2)
        .iter()
        .filter(|operand| operand.is_indexed())
        .map(|operand| operand.registers().first)
        .collect();
    assert_eq!(indexed, [1]);
}

#[test]
fn a_wait_names_what_it_retires_on_any_path() {
    let text = "\
        global_load_dword v1, v[2:3], off
        top: s_load_dword s0, s[2:3], 0
        global_store_dword v[2:3], v0, off
        s_waitcnt vmcnt(1) lgkmcnt(0)
        global_load_dword v4, v[2:3], off
        s_cbranch_scc0 top
        s_endpgm";
    let waits = check::waits(&graph("gfx900", text));
    let retired: Vec<_> = waits[0].retired.iter().map(|one| (one.counter, one.instruction, one.distance)).collect();
    assert_eq!(retired, [(Counter::Load, 4, 1), (Counter::Load, 0, 1), (Counter::Load, 2, 2), (Counter::Lds, 1, 0)]);
}

#[test]
fn a_fragment_may_branch_out_and_run_off_its_end() {
    let target = "gfx1030".parse().unwrap();
    let rules = |start| {
        let code = ["s_cbranch_execz 100", "v_mov_b32 v0, 0"]
            .map(|line| wavelens_isa::Target::assemble(target, line).unwrap());
        Checker::default().check_instructions(target, code, start).iter().map(|found| found.rule).collect::<Vec<_>>()
    };
    assert_eq!(rules(Start::Dispatch), ["branch-target", "runs-off-end"]);
    assert_eq!(rules(Start::Fragment), [""; 0]);
}
