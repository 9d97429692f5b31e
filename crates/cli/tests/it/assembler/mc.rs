//! The stand-in for `llvm-mc`. Expected output is that of LLVM 22.

use std::path::Path;

use crate::program::{Run, run_in};

fn mc(flags: &str, input: &str) -> Run {
    let arguments: Vec<_> = ["mc"].into_iter().chain(flags.split_whitespace()).collect();
    run_in(Path::new("."), &arguments, input.as_bytes())
}

#[test]
fn it_prints_source_back_with_encodings() {
    let source = ".text\n.globl f\nf: S_BRANCH f\nn = 2\n.rept n\nv_add_f32 v0, 1.0, v[n]\n.endr\n\
                  s_mov_b32 s0, g@rel32@lo+4\n.long n, f\n";
    let expected = "\
\t.text
\t.globl\tf
f:
\ts_branch f                              ; encoding: [A,A,0x82,0xbf]
                                        ;   fixup A - offset: 0, value: f, kind: fixup_si_sopp_br
.set n, 2
\tv_add_f32_e32 v0, 1.0, v2               ; encoding: [0xf2,0x04,0x00,0x02]
\tv_add_f32_e32 v0, 1.0, v2               ; encoding: [0xf2,0x04,0x00,0x02]
\ts_mov_b32 s0, g@rel32@lo+4              ; encoding: [0xff,0x00,0x80,0xbe,A,A,A,A]
                                        ;   fixup A - offset: 4, value: g@rel32@lo+4, kind: FK_PCRel_4
\t.long\t2
\t.long\tf
";
    assert_eq!(mc("-triple=amdgcn -mcpu=gfx900 -show-encoding", source).ok(), expected);
    assert_eq!(mc("--arch amdgcn --mcpu gfx900 -mattr -xnack --show-encoding -", source).ok(), expected);
}

#[test]
fn it_goes_on_after_an_error() {
    let run = mc("-mcpu=gfx900", "s_nop 1\n  .byte 256\ns_nop 2\n");
    assert_eq!((run.status, run.out.as_str()), (1, "\ts_nop 1\n\ts_nop 2\n"));
    assert_eq!(run.errors, "<stdin>:2:9: error: 256 does not fit in 8 bits\n  .byte 256\n        ^\n");
}

#[test]
fn it_disassembles_bytes() {
    let flags = "-triple=amdgcn -mcpu=gfx900 -disassemble";
    let run = mc(flags, "0x01 0x00 # split\n128,191 0xff 0xff 0xff 0xff [0x00,0x00,0x81,0xbf]\n");
    assert_eq!((run.status, run.out.as_str()), (0, "\ts_nop 1\n\ts_endpgm\n"));
    assert!(run.errors.starts_with("<stdin>:2:9: warning: invalid instruction encoding"));
    // An instruction does not reach out of its brackets.
    let run = mc(flags, "[0xff,0x00,0x80,0xbe] [0x00,0x00,0x81,0xbf]");
    assert_eq!((run.status, run.out.as_str()), (1, "\ts_endpgm\n"));
    assert_eq!(mc(&format!("{flags} -hex"), "000081bf").ok(), "\ts_endpgm\n");
}

#[test]
fn what_it_does_not_support_is_refused_by_name() {
    for (flag, name) in
        [("-show-inst", "show-inst"), ("-triple=x86_64", "x86_64"), ("-mattr=+dot7-insts", "dot7-insts")]
    {
        let run = mc(flag, "");
        assert!(run.status == 1 && run.errors.contains(name), "{run:?}");
    }
}

#[test]
fn long_input_is_cut_only_between_instructions() {
    let (flags, count) = ("-triple=amdgcn -mcpu=gfx900 -disassemble", 3000);
    let pairs = "0x01,0x00,0x80,0xbf 0xff,0x00,0x80,0xbe,0x78,0x56,0x34,0x12\n".repeat(count);
    let text = "\ts_nop 1\n\ts_mov_b32 s0, 0x12345678\n".repeat(count);
    assert_eq!(mc(flags, &pairs).ok(), text);
    // In brackets, nothing after an unknown word is decoded.
    let run = mc(flags, &format!("[{pairs}0xff,0xff,0xff,0xff\n{pairs}]{pairs}"));
    assert_eq!((run.status, run.out), (1, text.repeat(2)));
    assert!(run.errors.starts_with("<stdin>:3001:1: warning: invalid instruction encoding"), "{}", run.errors);
}

#[test]
fn the_last_word_on_a_wave_size_holds() {
    let flags = "-triple=amdgcn -mcpu=gfx1030 -mattr=+wavefrontsize64,-wavefrontsize64";
    assert!(mc(flags, "v_cmp_eq_u32 vcc_lo, v0, v1").ok().contains("v_cmp_eq_u32_e32 vcc_lo, v0, v1"));
}

#[test]
fn a_very_long_sum_does_not_overflow_the_stack() {
    let run = mc("-triple=amdgcn -mcpu=gfx900 -show-encoding", &format!("s_mov_b32 s0, a{}", "+1".repeat(100_000)));
    assert!(run.ok().contains("FK_PCRel_4"));
}
