//! What becomes of sections and specifiers when an object is linked.

use object::elf::{SHF_ALLOC, SHF_EXECINSTR, SHF_WRITE};
use object::{Object, ObjectSection, SectionFlags};

use super::{asm, words};
use crate::program::run_in;

#[test]
fn bare_code_has_every_code_section_even_if_those_have_addresses() {
    let source =
        ".wavelens_address 0x1000\ns_nop 1\n.section .other,\"ax\",@progbits\n.wavelens_address 0x2000\ns_nop 2";
    assert_eq!(words("-t gfx900", source), [0xbf80_0001, 0xbf80_0002]);
}

/// As with ld.lld.
#[test]
fn a_merged_section_has_the_rights_of_all_its_parts() {
    let parts = [(".rodata", "a"), (".rodata.n", "aw"), (".data", "aw"), (".data.k", "awx")];
    let source = parts.map(|(name, rights)| format!(".section {name},\"{rights}\"\n.long 1\n")).concat();
    let bytes = asm("-t gfx900 --no-check", source).1.unwrap();
    let file = object::File::parse(&bytes[..]).unwrap();
    for (name, rights) in [(".rodata", SHF_ALLOC | SHF_WRITE), (".data", SHF_ALLOC | SHF_WRITE | SHF_EXECINSTR)] {
        assert_eq!(file.section_by_name(name).unwrap().flags(), SectionFlags::Elf { sh_flags: rights.into() });
    }
}

#[test]
fn a_specifier_holds_under_any_operator() {
    let source = "x = 0x500000007\n.long x@abs32@hi, x@abs32@hi & 0xff, x@abs32@lo >> 1";
    assert_eq!(words("-t gfx900 --no-check", source), [5, 5, 3]);
}

/// PAL's relocations keep their addends in place. The lines are where llvm-objdump has them.
#[test]
fn source_lines_follow_addends_that_lie_in_place() {
    let folder = tempfile::tempdir().unwrap();
    let source = ".file 1 \"x.c\"\n.globl f\n.type f,@function\nf: s_nop 1\ns_nop 2\n.loc 1 10\ns_nop 3\ns_endpgm
        .section .debug_abbrev, \"\", @progbits\n.byte 1, 0x11, 0, 0x10, 0x17, 0, 0, 0
        .section .debug_info, \"\", @progbits\n.long 12\n.short 4\n.long .debug_abbrev\n.byte 8, 1\n.long .debug_line";
    let arguments = ["mc", "-triple=amdgcn--amdpal", "-mcpu=gfx900", "-filetype=obj", "-o", "f.o"];
    run_in(folder.path(), &arguments, source.as_bytes()).ok();
    let listing = run_in(folder.path(), &["objdump", "-dl", "f.o"], b"").ok();
    assert!(listing.contains("x.c:10\n\ts_nop 3"), "{listing}");
}
