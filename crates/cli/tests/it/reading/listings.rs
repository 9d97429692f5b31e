use serde_json::json;

use object::{Object, ObjectSection};

use super::*;

/// The lines of a listing, with single spaces.
fn lines(arguments: &[&str]) -> Vec<String> {
    let listing = run(&[&["dis"], arguments].concat()).ok();
    listing.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[track_caller]
fn line<'a>(lines: &'a [String], start: &str) -> &'a str {
    lines.iter().find(|line| line.starts_with(start)).unwrap_or_else(|| panic!("no `{start}` in {lines:#?}"))
}

#[test]
fn handwritten_code_has_labels_its_own_wave_sizes_and_no_padding() {
    let expected = [
        "; handwritten.hsaco: gfx1030, code object version 6",
        "",
        "; kernel, wave32, 60 bytes, 24 VGPRs, 512 bytes of LDS",
        "narrow:",
        "v_cmp_eq_u32_e32 vcc_lo, 0, v0 ; 1400: 7d840080",
        "again:",
        "s_cbranch_vccz again ; 1404: bf86ffff",
        "s_getpc_b64 s[0:1] ; 1408: be801f00",
        "s_add_u32 s0, s0, 0x11ac ; 140c: 8000ff00 000011ac ; counter@got",
        "s_addc_u32 s1, s1, lit(0x0) ; 1414: 8201ff01 00000000",
        "s_getpc_b64 s[2:3] ; 141c: be821f00",
        "s_add_i32 s4, lit(0x14), 4 ; 1420: 810484ff 00000014 ; .L1438",
        "s_add_u32 s2, s2, s4 ; 1428: 80020402",
        "s_addc_u32 s3, s3, 0 ; 142c: 82038003",
        "s_setpc_b64 s[2:3] ; 1430: be802002 ; .L1438",
        "s_nop 0 ; 1434: bf800000",
        ".L1438:",
        "s_endpgm ; 1438: bf810000",
        "",
        "; kernel, wave64, 8 bytes, 4 VGPRs",
        "wide:",
        "v_cmp_eq_u32_e32 vcc, 0, v0 ; 1500: 7d840080",
        "s_endpgm ; 1504: bf810000",
        "",
    ];
    assert_eq!(lines(&["handwritten.hsaco"]), expected);
    line(&lines(&["handwritten.hsaco", "-k", "wide", "--wave", "32"]), "v_cmp_eq_u32_e32 vcc_lo,");
}

#[test]
fn calls_and_tables_are_named_in_linked_and_relocatable_code() {
    for file in [&["library.so", "-t", "gfx1100"][..], &["library.so", "-t", "gfx90a"], &["wave64.hsaco"]] {
        let listing = lines(file);
        assert!(line(&listing, "s_swappc_b64").ends_with("; polynomial(float, int)"), "{listing:#?}");
        assert!(
            listing.iter().any(|line| line.starts_with("s_add") && line.ends_with("; coefficients")),
            "{listing:#?}"
        );
        line(&listing, "; void apply<7, float>(float*)");
    }
    // A function has the wave size of the kernels that call it.
    line(&lines(&["wave64.hsaco", "-k", "polynomial"]), "; function, wave64");
    assert!(lines(&["relocatable.o"]).iter().any(|line| line.contains(", _ZL12coefficients@rel32@hi+12 ;")));
}

#[test]
fn source_lines_come_from_dwarf() {
    let root = fixtures("../../../..");
    let listing = run_in(&root, &["dis", "examples/saxpy.hsaco", "-k", "saxpy", "--lines"], b"").ok();
    assert!(listing.contains("saxpy.hip:13  if (i < count)\n\ts_waitcnt lgkmcnt(0)"), "{listing}");
    let rows = json_lines(&run(&["dis", "relocatable.o", "-k", "apply", "--lines", "--format", "json"]).ok());
    assert_eq!(rows.last().unwrap()["line"], 29);
}

#[test]
fn json_has_the_words_the_status_and_the_target_of_a_branch() {
    let rows = json_lines(
        &run(&["dis", "-t", "navi21", "--format", "json", "-x", "d761000b 042d4001 bf82fffd ffffffff"]).ok(),
    );
    let first = json!([rows[0]["words"], rows[0]["text"], rows[0]["status"], rows[0]["label"]]);
    assert_eq!(first, json!([["d761000b", "042d4001"], "v_writelane_b32 v11, s1, 32", "stray", ".L0"]));
    assert!(rows[0]["notes"][0].is_string());
    assert_eq!(
        json!([rows[1]["address"], rows[1]["text"], rows[1]["reaches"], rows[1]["notes"]]),
        json!([8, "s_branch 65533", 0, []])
    );
    assert_eq!(rows[2]["status"], "unknown");
}

#[test]
fn a_listing_is_quiet_on_stray_bits_and_loud_on_the_rest() {
    let listing = lines(&["-t", "gfx1030", "-x", "d761000b 042d4001 bf82fffe ffffffff"]);
    assert_eq!(listing[0], "v_writelane_b32 v11, s1, 32 ; 0000: d761000b 042d4001");
    // A branch into the middle of an instruction has no label to go to.
    assert_eq!(listing[1], "s_branch 65534 ; 0008: bf82fffe ; .text+0x4");
    assert!(listing[2].starts_with(".long 0xffffffff ; 000c: ffffffff ; error: "), "{}", listing[2]);
    let cut = pipe(&["dis", "-t", "gfx1030", "--from", "raw", "-"], b"\0\0\x81\xbf\x01\x02").ok();
    assert!(cut.contains(".byte 0x01, 0x02") && cut.contains("in the middle of a word"), "{cut}");
}

#[test]
fn hex_is_read_as_people_paste_it() {
    let read = |text: &[u8]| pipe(&["dis", "-t", "gfx1030", "-"], text);
    let expected = read(b"\x0b\x00\x61\xd7\x01\x40\x2d\x04").ok();
    let utf16: Vec<u8> = "\u{feff}d761000b 042d4001".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let pasted: [&[u8]; 7] = [
        b"d761000b 042d4001",
        b"\xef\xbb\xbf0xD761000B,\r\n\r\n0x42D4001u, // caf\xe9\r\n",
        b"[0x0b,0x00,0x61,0xd7],[0x1,0x40,0x2d,0x4]",
        b"00001900: 0b 00 61 d7\n00001904:\t01 40 2d 04",
        b"{ d761000b; 042d4001; }",
        b"\tv_writelane_b32 v11, s1, 32     // 000000001900: D761000B 042D4001\n",
        &utf16,
    ];
    pasted.iter().for_each(|text| assert_eq!(read(text).ok(), expected, "{}", text.escape_ascii()));
    assert!(read(b"d761000b\n042d40").refused().contains("line 2: `042d40` is no 32-bit word"));
    assert!(read(b"0b 00 61").refused().contains("3 bytes"));
    assert!(read(b"d761000b zz").refused().contains("`zz` is not a hexadecimal number"));
    assert!(run(&["dis", "-x", "bf810000"]).refused().contains("-t gfx"));
}

#[test]
fn colour_changes_no_text() {
    let coloured = run(&["dis", "library.so", "--color", "always"]).ok();
    assert!(coloured.contains("\x1b[33ms_endpgm"));
    assert_eq!(anstream::adapter::strip_str(&coloured).to_string(), run(&["dis", "library.so"]).ok());
}

#[test]
fn text_is_never_taken_for_machine_code() {
    let read = |text: &str| run_in(".".as_ref(), &["dis", "-t", "gfx900", "-"], text.as_bytes());
    let clean = read("bf810000").ok();
    assert_eq!(read("bf810000 # 结束程序并返回到调用者").ok(), clean);
    assert_eq!(read(&format!("bf810000 // {}\0\n", "padded ".repeat(20))).ok(), clean);
    assert_eq!(read("\x1b[1ms_endpgm\x1b[0m ; 0000: bf810000").ok(), clean);
}

#[test]
fn compressed_dwarf_gives_the_same_lines() {
    let listed = |bytes: &[u8]| pipe(&["dis", "--lines", "-"], bytes);
    let plain = listed(&file("relocatable.o")).ok();
    assert!(plain.contains("saxpy.hip:"));
    for (name, method) in [("zlib.o", 1), ("zstd.o", 2)] {
        let mut bytes = file(name);
        assert_eq!(listed(&bytes).ok(), plain);
        let dwarf = object::File::parse(&bytes[..]).unwrap().section_by_name(".debug_line").unwrap().file_range();
        let header = dwarf.unwrap().0 as usize;
        assert_eq!(bytes[header], method);
        bytes[header + 8] ^= 1;
        assert!(listed(&bytes).errors.contains(".debug_line: it does not unpack to the stated"));
    }
}
