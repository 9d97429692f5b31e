//! Bad source, and source past the limits.

use std::fs;

use super::asm;
use crate::program::run_in;

#[track_caller]
fn refusal(source: &str) -> String {
    let (run, written) = asm("-t gfx900", source);
    assert_eq!(written, None);
    run.refused()
}

#[test]
fn an_error_shows_its_line_its_rule_and_its_expansion() {
    let source = ".macro put value\n\t.byte 1, \\value ; one byte\n.endm\n\n\tput 300\n.lnog 1\n";
    let expected = "\
error[out-of-range]: 300 does not fit in 8 bits
 --> in.s:2:11
  |
2 |     .byte 1, 300 ; one byte
  |              ^^^
  |
 ::: in.s:5:2
  |
5 |     put 300
  |     ------- in this expansion

error[unknown-directive]: unknown directive `.lnog`
 --> in.s:6:1
  |
6 | .lnog 1
  | ^^^^^
  |
  = help: did you mean `.long`?

";
    assert_eq!(refusal(source), expected);
}

#[test]
fn errors_of_reading_resolving_and_linking_come_in_one_run() {
    let said = refusal("loop: v_nothing v0\ns_branch lopo\ns_mov_b32 s0, elsewhere@rel32@lo\nloop:\n");
    assert_eq!(said.matches("error[").count(), 4, "{said}");
    assert!(said.contains("did you mean `loop`?") && said.contains("first defined here"), "{said}");
}

#[test]
fn an_existing_file_stays_after_an_error() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("out"), "old").unwrap();
    run_in(folder.path(), &["asm", "-t", "gfx900", "-", "-o", "out"], b".long 1\n.long (\n").refused();
    assert_eq!(run_in(folder.path(), &["mc", "-o", "out"], b".long 1\n.long (\n").status, 1);
    assert_eq!(fs::read(folder.path().join("out")).unwrap(), b"old");
}

#[test]
fn a_branch_reaches_so_far_and_no_further() {
    let forward = |words: u32| format!("s_branch end\n.fill {words}, 4, 0\nend:\n");
    let back = |words: u32| format!("start:\n.fill {words}, 4, 0\ns_branch start\n");
    assert_eq!(super::words("-t gfx900", forward(32767))[0], 0xbf82_7fff);
    assert_eq!(super::words("-t gfx900", back(32767))[32767], 0xbf82_8000);
    assert!(refusal(&forward(32768)).contains("32768 words away"));
    assert!(refusal(&back(32768)).contains("-32769 words away"));
}

#[test]
fn each_fault_names_its_cause() {
    let kernel = |lines: &str| format!("k:\n.amdhsa_kernel k\n.amdhsa_next_free_sgpr 1\n{lines}\n.end_amdhsa_kernel\n");
    let metadata = |yaml: &str| format!(".amdgpu_metadata\n{yaml}\n.end_amdgpu_metadata\n");
    for (source, cause) in [
        (".long 1 / 0", "divides by zero"),
        ("a = b\nb = a\n.long a", "is defined by itself"),
        (".if later\n.endif\nlater = 1", "not defined before this line"),
        (".long 1b", "no label `1:` comes before"),
        (".long 1f", "`1f` is not defined"),
        ("a: .long a * 2", "is an address"),
        ("a: .short a", "does not fit in 16 bits"),
        ("a: .long a", "only a linker or a driver"),
        (".ascii \"open", "not closed"),
        ("/* open", "not closed"),
        (".if 1", "no `.endif`"),
        (".else", "no `.if`"),
        (".macro m\n.if 1\n.endm\nm", "no `.endif`"),
        (".rept 2", "no `.endr`"),
        (".macro m a:req\n.endm\nm", "`a` needs a value"),
        (".macro m a\n.endm\nm 1, 2", "no parameter is left"),
        (".include \"absent.s\"", "no file `absent.s`"),
        (".bss\n.long 1", "only zeros"),
        (".long 0\n.org 2", "would go 2 back"),
        (".balign 3", "power of two"),
        (".loc 1 1", "no `.file 1`"),
        (".error \"\x1b[2J\"", "\\u{1b}[2J"),
        (".amdgcn_target \"amdgcn-amd-amdhsa--gfx1100\"", "is for gfx1100, but is assembled for gfx900"),
        (&kernel(""), "`.amdhsa_next_free_vgpr` is missing"),
        (&kernel(".amdhsa_next_free_vgpr 257"), "more than 256 registers"),
        (&kernel(".amdhsa_next_free_vgpr 1\n.amdhsa_accum_offset 4"), "gfx900 has no `.amdhsa_accum_offset`"),
        (&kernel(".amdhsa_next_free_vgpr 1\n.amdhsa_ieee_mode 2"), "from 0 to 1"),
        (&metadata("amdhsa.kernels: []"), "lacks `amdhsa.version`"),
        (&metadata("a: [1,"), "bad YAML"),
        (&metadata("a: 1\na: 2"), "already in the map"),
        ("\x7fELF\x02\x01\x01\0", "binary file"),
    ] {
        let said = refusal(source);
        assert!(said.contains(cause) && !said.contains('\x1b'), "{source}\n{said}");
    }
    assert!(asm("", ".long 1").0.refused().contains("what processor"));
}

#[test]
fn a_misaligned_kernel_gets_a_warning() {
    let source = ".long 0\nk:\n.rodata\n.p2align 6\n.amdhsa_kernel k\n.amdhsa_next_free_sgpr 1\n\
                  .amdhsa_next_free_vgpr 1\n.end_amdhsa_kernel\n";
    let (run, written) = asm("-t gfx900", source);
    assert!(written.is_some() && run.errors.starts_with("warning[alignment]: `k` must lie at a multiple of 256"));
}
