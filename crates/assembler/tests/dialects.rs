//! Source as other toolchains write it. Unless a test says otherwise, its values are those of `llvm-mc` 22.

use object::elf::{STB_GLOBAL, STB_LOCAL, STB_WEAK};
use wavelens_assembler::{Assembly, Object, Options, assemble};
use wavelens_object::Input;
use wavelens_object::code_object::Abi;

fn attempt(target: Option<&str>, source: &str) -> Assembly {
    let options = Options { target: target.map(|name| name.parse().unwrap()), ..Options::default() };
    assemble(&Input::from_bytes("test.s", source.to_owned()), &options)
}

fn object(target: &str, source: &str) -> Object {
    let assembly = attempt(Some(target), source);
    assert!(assembly.diagnostics.is_empty(), "{source}\n{:?}", assembly.diagnostics);
    assembly.object.unwrap()
}

fn hex(object: &Object, section: &str) -> String {
    let section = object.sections.iter().find(|it| *it.name == *section.as_bytes()).unwrap();
    section.data.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn assert_text(target: &str, cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        assert_eq!(hex(&object(target, source), ".text"), expected.replace(' ', ""), "{source}");
    }
}

#[test]
fn data_has_llvms_bytes() {
    assert_text(
        "gfx900",
        &[
            (".double nan, -nan\n.float NaN, -inf", "ffffffffffffff7f ffffffffffffffff ffffff7f 000080ff"),
            (".float 0x1.8p1, 0x1p-149, -0x.8p0, 0x1.ffffffp0, - 1.5", "00004040 01000000 000000bf 00000040 0000c0bf"),
            (".quad 0x1.8p1", "0000000000000840"),
            (".base64 \"aGVsbG8=\", \"AA==\"", "68656c6c6f00"),
            (".dcb 2, 5\n.dcb.b 2, 1\n.dcb.s 2, 1.0\n.ds 1\n.ds.l 1", "05000500 0101 0000803f0000803f 0000 00000000"),
        ],
    );
}

#[test]
fn a_symbol_is_defined_when_llvm_says_so() {
    let cases =
        [("a = b", false), ("a = b + 1", false), ("b:\na = b", true), (".comm a, 4", false), ("a = max(b, 1)", true)];
    for (start, is_defined) in cases {
        let object = object("gfx900", &format!("{start}\n.ifdef a\n.byte 1\n.endif"));
        assert_eq!(object.sections[0].data.len(), usize::from(is_defined), "{start}");
    }
}

#[test]
fn a_vararg_may_be_named_before_other_arguments() {
    let defined = ".macro m a, b:vararg\n.byte \\a, \\b\n.endm\n";
    assert_text("gfx900", &[(&format!("{defined}m b=2, a=1\nm a=3, b=4, 5\nm 6, b=7, 8"), "0102 030405 060708")]);
}

#[test]
fn a_symbol_comes_before_a_register_in_upper_case() {
    assert_text("gfx900", &[("S1 = 4\nS_MOV_B32 s0, S1\nS_MOV_B32 s0, S2", "840080be 020080be")]);
}

#[test]
fn symbols_have_llvms_names_and_bindings() {
    for (source, expected) in [
        (".comm a, 4, 2\n.comm a, 4, 2", &[("a", STB_GLOBAL)][..]),
        (".weakref a, b", &[]),
        (".weakref a, b\n.quad a", &[("b", STB_WEAK)]),
        (".weakref a, b\n.quad a, b", &[("b", STB_GLOBAL)]),
        (".globl f\nf: .symver f, g@@V2", &[("f", STB_GLOBAL), ("g@@V2", STB_GLOBAL)]),
        (".symver u, u@V3\n.quad u", &[("u@V3", STB_GLOBAL)]),
        ("f: .symver f, f@@@V1", &[("f@@V1", STB_LOCAL)]),
    ] {
        let object = object("gfx900", source);
        let listed = object.symbols.iter().filter(|symbol| !symbol.is_temporary);
        let listed: Vec<_> = listed.map(|symbol| (str::from_utf8(&symbol.name).unwrap(), symbol.binding)).collect();
        assert_eq!(listed, expected, "{source}");
    }
    assert!(attempt(Some("gfx900"), ".comm a, 4\n.comm a, 8").has_errors());
}

/// The values are those of the LLVM in Triton 3.9.
#[test]
fn later_llvms_functions_and_directives_have_its_bytes() {
    let sizes = ".byte instprefsize(0), instprefsize(128), instprefsize(129), instprefsize(1000000)";
    assert_text("gfx1100", &[(sizes, "0001023f")]);
    assert_text(
        "gfx1200",
        &[
            (sizes, "000102ff"),
            (".byte min(3, -4, 5)", "fc"),
            (".irp n, 0, 65, 97, 900\n.byte occupancy(10, 4, 256, 10, 800, 16, 16, \\n, 4)\n.endr", "0a080601"),
            ("s_nop 1\n.prefalign 4, .Lend, nop\ns_nop 2\ns_nop 2\n.Lend:", "010080bf 000080bf 020080bf 020080bf"),
            (".byte 1\n.prefalign 2, .Lend, 7\n.quad 0\n.Lend:", "01070707 0000000000000000"),
        ],
    );
    for (directive, expected) in [
        ("register_pair 200, 2, 32, 300, 16", "10c8010852930490ac029302"),
        ("vector_registers 62, 2600, 0, 32", "103e0690a814e90500"),
        ("vector_registers 16, 2600, 1, 32, 2601, 2, 32", "10100c90a8149d202090a9149d2040"),
        ("vector_offset 2600, 32, 17, 64, 256", "10a8141190a81416e9058002e907119408e90c2040"),
        ("vector_register_mask 2600, 3072, 32, 17, 64", "10a8140f90a814908018e907119408e90c2040"),
    ] {
        let source = format!(".cfi_sections .debug_frame\n.cfi_startproc\n.cfi_llvm_{directive}\n.cfi_endproc");
        assert_eq!(&hex(&object("gfx900", &source), ".debug_frame")[80..][..expected.len()], expected, "{directive}");
    }
    let info =
        object("gfx900", ".amdgpu_info f\n.amdgpu_flags 3\n.amdgpu_call g\n.amdgpu_typeid \"vi\"\n.end_amdgpu_info");
    let expected = "0108 0000000000000000 0204 03000000 0808 0000000000000000 0a04 01000000".replace(' ', "");
    assert_eq!((hex(&info, ".amdgpu.info"), hex(&info, ".amdgpu.strtab")), (expected, "00766900".into()));
}

/// The notes are laid out as LLVM's AMDGPU guide says.
#[test]
fn version_2_directives_name_the_target_and_make_notes() {
    let source = ".hsa_code_object_version 2, 1\n.hsa_code_object_isa 9, 0, 7, \"AMD\", \"AMDGPU\"";
    let object = attempt(None, source).object.unwrap();
    assert_eq!((object.abi, object.target.to_string()), (Abi::Hsa(2), "gfx906:xnack+".into()));
    let expected = "04000000 08000000 01000000 414d4400 02000000 01000000 \
        04000000 1b000000 03000000 414d4400 0400 0700 09000000 00000000 07000000 414d4400 414d4447505500 00";
    assert_eq!(hex(&object, ".note"), expected.replace(' ', ""));
    assert!(attempt(Some("gfx803"), source).diagnostics[0].message.contains("not those of gfx803"));
}

#[test]
fn clrx_source_gets_one_error() {
    for target in [None, Some("gfx803")] {
        let source = "count = 4\ns_mov_b32 s0, %a\n.amdcl2\n.gpu Fiji\n.kernel k\n.config\n.dims x";
        let found = attempt(target, source).diagnostics;
        assert!(matches!(&found[..], [only] if only.message.contains("CLRX")), "{found:?}");
    }
}

/// The words are those of the LLVM in Triton 3.9.
#[test]
fn a_new_triple_fills_unused_sources() {
    let code = "v_not_b32_e64 v0, v1\nv_mov_b32_e64_dpp v0, v1 dpp8:[0,0,0,0,0,0,0,0]\n";
    let (plain, filled) =
        ("0000b7d5 01010000 000081d5 e9000000 01000000", "0000b7d5 01010102 000081d5 e9000000 01000000");
    let named = format!(".amdgcn_target \"amdgpu11.00-amd-amdhsa-unknown-gfx1100\"\n{code}");
    assert_text("gfx1100", &[(code, plain), (&named, filled), (&format!(".wavelens_fill_sources 1\n{code}"), filled)]);
}
