//! Source as people save and paste it, and what follows from it without flags.

use super::words;

const CLEAN: &str = ".macro twice value\n.long \\value, \\value ; both\n.endm\nstart:\ntwice 7\n.long . - start\n";

#[test]
fn saved_in_any_way_a_source_gives_the_same() {
    let utf_16: Vec<u8> = [0xfeff].into_iter().chain(CLEAN.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let latin_1 = [b"// caf\xe9\n# \xff\n", CLEAN.as_bytes()].concat();
    let texts = [
        CLEAN.into(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', " \t\n\n\t"),
        CLEAN.trim_end().into(),
        CLEAN.to_uppercase(),
        format!("\u{feff}{CLEAN}"),
    ];
    for source in texts.map(String::into_bytes).into_iter().chain([utf_16, latin_1]) {
        assert_eq!(words("-t gfx900", &source), [7, 7, 8], "{}", source.escape_ascii());
    }
}

#[test]
fn a_quoted_name_holds_any_character() {
    let name = r#""a \"b\";\n// \351""#;
    assert_eq!(words("-t gfx900", format!(".long 0\n{name}: .long 0, . - {name}")), [0, 0, 4]);
}

#[test]
fn pasted_listings_assemble() {
    let objdump = "\nk.o:\tfile format elf64-amdgpu\n\nDisassembly of section .text:\n\n0000000000001700 <k>:\n\
                   \ts_nop 1          // 000000001700: BF800001\n\
                   \ts_branch 65534   // 000000001704: BF82FFFE <k>\n";
    let mesa = "BB0:\n\ts_nop 1      ; bf800001\n\ts_branch BB0 ; bf82fffe\n";
    let ours = "; kernel, wave64\nk:\n\ts_nop 1    ; 1700: bf800001\n\ts_branch k ; 1704: bf82fffe\n";
    for source in [objdump, mesa, ours] {
        assert_eq!(words("-t gfx900", source), [0xbf80_0001, 0xbf82_fffe], "{source}");
    }
}

#[test]
fn zeros_that_objdump_leaves_out_come_back() {
    let (first, last) =
        ("s_branch 3 // 000000001700: BF820003 <k+0x10>\n\t\t...\n", "s_endpgm // 000000001710: BF810000\n\t\t...\n");
    let expected = [0xbf82_0003, 0, 0, 0, 0xbf81_0000];
    for heading in ["\n0000000000001710 <next>:\n", "\r\n<next>:\r\n"] {
        assert_eq!(words("-t gfx900", [first, heading, last].concat()), expected);
    }
    let within = super::asm("-t gfx900", [first, last].concat()).0;
    assert!(within.status == 0 && within.errors.contains("taken as 12 bytes of zeros"), "{within:?}");
}

#[test]
fn a_paste_that_cannot_assemble_says_what_to_do() {
    let log = std::fs::read_to_string(crate::program::fixtures("mesa").join("digits.log")).unwrap();
    for (source, cure) in [
        ("\t\t...", "`llvm-objdump -z`"),
        ("\t\t0000000000000008:  R_AMDGPU_REL32_LO\tf+0x4", "source` keeps them"),
        ("    1508: 68 65 6c 6c  hell", "looks like hex"),
        ("bf810000", "looks like hex"),
        ("> s_nop 0", "take out what"),
        ("12\ts_nop 0", "line numbers"),
        ("v_cmp_eq_u32_e32 vcc, 0, v0", "--wave 64"),
        ("\x1b[1ms_nop 0", "--color never"),
        (&log, "dis --format source"),
    ] {
        let message = super::asm("-t gfx1030", source).0.refused();
        assert!(message.contains(cure) && !message.contains("``"), "{message}");
    }
}

#[test]
fn explain_reads_text_with_a_byte_order_mark() {
    let utf_16: Vec<u8> = "\u{feff}S_NOP 1\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let page = crate::program::run_in(".".as_ref(), &["explain", "-t", "gfx900", "-"], &utf_16).ok();
    assert!(page.starts_with("s_nop 1\n"), "{page}");
}

#[test]
fn a_symbol_that_is_set_later_is_a_plain_literal() {
    assert_eq!(words("-t gfx900", "s_mov_b32 s0, later + 1\nlater = 6"), [0xbe80_00ff, 7]);
}

#[test]
fn each_kernel_has_its_descriptors_wave_size() {
    let kernel = |name, mask, is_wave32| {
        format!(
            ".text\n.p2align 8\n{name}: v_cmp_eq_u32 {mask}, 0, v0\ns_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel {name}\n\
             .amdhsa_wavefront_size32 {is_wave32}\n.amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 1\n.end_amdhsa_kernel\n"
        )
    };
    let target = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx1030\"\n";
    let code = words("", [target, &kernel("wide", "vcc", 0), &kernel("narrow", "vcc_lo", 1)].concat());
    assert_eq!([code[0], code[64]], [0x7d84_0080; 2]);
}

#[test]
fn a_repeated_line_follows_its_symbols_and_its_wave_size() {
    let source = "n = 1\ns_nop n\nn = 2\ns_nop n\ns_nop 3\ns_nop 3\n";
    assert_eq!(words("-t gfx900", source), [0xbf80_0001, 0xbf80_0002, 0xbf80_0003, 0xbf80_0003]);
    let source = "v_cmp_eq_u32 s1, 0, v0\n.wavelens_wave 64\nv_cmp_eq_u32 s1, 0, v0\n";
    assert!(super::asm("-t gfx1030", source).0.refused().contains("in.s:3:"));
}
