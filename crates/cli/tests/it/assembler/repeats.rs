//! Statements that come again, but must not give what they gave before. The code is that of `llvm-mc` 22.

use super::{asm, words};

/// `s_nop N`
const NOP: u32 = 0xbf80_0000;

#[track_caller]
fn assert_nops(source: &str, counts: &[u32]) {
    let expected: Vec<u32> = counts.iter().map(|count| NOP + count).collect();
    assert_eq!(words("-t gfx900", source.replace(" | ", "\n")), expected, "{source}");
}

#[test]
fn a_symbol_may_change() {
    assert_nops("n = 1 | s_nop n | s_nop n | n = 2 | s_nop n | n = 3 | s_nop n", &[1, 1, 2, 3]);
    assert_nops(".macro m | .if n | s_nop 1 | .endif | .endm | n = 1 | m | m | n = 0 | m | n = 1 | m", &[1, 1, 1]);
    assert_nops(".macro m | s_nop n | n = n + 1 | .endm | n = 0 | m | m | m", &[0, 1, 2]);
    assert_nops(".macro m | .ifdef n | s_nop 1 | .else | s_nop 2 | .endif | .endm | m | n = 0 | m", &[2, 1]);
}

#[test]
fn a_counter_of_registers_may_rise() {
    let source = "s_nop .amdgcn.next_free_vgpr\nv_mov_b32 v2, 0\ns_nop .amdgcn.next_free_vgpr\n";
    assert_eq!(words("-t gfx900", source), [NOP, 0x7e04_0280, NOP + 3]);
}

#[test]
fn a_name_may_become_another_macro() {
    assert_nops("s_nop 1 | .macro s_nop n | S_NOP 7 | .endm | s_nop 1 | .purgem s_nop | s_nop 1", &[1, 7, 1]);
    assert_nops(
        ".macro a | s_nop 1 | .endm | .macro b | a | .endm | b | .purgem a | .macro a | s_nop 2 | .endm | b",
        &[1, 2],
    );
    assert_nops("n = 1 | .macro m n | s_nop n | .endm | m 2 | .altmacro | m 2 | .noaltmacro | m 2", &[1, 2, 1]);
}

#[test]
fn every_call_is_counted() {
    let macros = ".macro a | s_nop 9 | .endm | .macro b | a | .endm | .macro c | s_nop \\@ | .endm";
    assert_nops(&format!("{macros} | c | b | b | c | c"), &[0, 9, 9, 5, 6]);
    assert_nops(".macro a | s_nop \\+ | .endm | .macro b | a | .endm | b | b | a", &[0, 1, 2]);
}

#[test]
fn a_call_may_do_more_than_append_code() {
    assert_nops(".macro m | .subsection 1 | s_nop 1 | .subsection 0 | .endm | m | m | s_nop 2", &[2, 1, 1]);
    let branches = words("-t gfx900", ".macro m\ns_branch a\n.endm\nm\nm\na:\n");
    assert_eq!(branches, [0xbf82_0001, 0xbf82_0000]);
    let (run, _) = asm("-t gfx900", ".macro m\n.warning \"again\"\n.endm\nm\nm\n");
    assert_eq!(run.errors.matches(": again").count(), 2, "{run:?}");
}

#[test]
fn a_late_message_shows_text_that_a_macro_made() {
    let (run, _) = asm("-t gfx900", ".macro m name\n\\name\\()_end:\n.endm\nm loop\ns_nop 0\nloop_end: s_nop 1\n");
    assert!(run.errors.contains("2 | loop_end:\n") && run.errors.contains("first defined here"), "{run:?}");
}

#[test]
fn an_instruction_may_not_use_a_counter_that_it_raises() {
    assert!(asm("-t gfx900", "s_mov_b32 s7, .amdgcn.next_free_sgpr\n").0.refused().contains("both uses and raises"));
    assert_eq!(words("-t gfx900", "s_mov_b32 s7, .amdgcn.next_free_vgpr\n"), [0xbe87_0080]);
}

#[test]
fn a_symbol_may_be_spelled_like_a_register() {
    let code =
        "v_mov_b32 v[A + 1], 0\ns_load_dword s0, s[B:B+1], s2\nds_read_b32 v0, v1 offset:A\ns_waitcnt vmcnt(B)\n";
    let with = |a, b| words("-t gfx90a", format!("A = 4\nB = 2\n{code}").replace('A', a).replace('B', b));
    assert_eq!(with("acc0", "s2"), with("first", "second"));
}
