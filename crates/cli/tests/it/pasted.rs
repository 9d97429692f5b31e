//! Listings of other tools, as people paste them. Each fixture is the same kernel, which lacks a wait.

use std::fs;

use crate::program::{Run, fixtures, json_lines, run_in};

const FILES: [&str; 7] =
    ["rocgdb.txt", "umr.txt", "compiler.txt", "explorer.s", "rocprof.csv", "analyzer.csv", "array.h"];

/// As `llvm-mc` assembles the kernel.
const WORDS: &str =
    "c0060100 00000008 24020083 bf8cc07f dc508000 02040001 bf880002 0a0404ff 40400000 dc708000 00040201 bf810000";

fn text(file: &str) -> String {
    fs::read_to_string(fixtures("pasted").join(file)).unwrap()
}

fn run(arguments: &str, input: &str) -> Run {
    run_in(&fixtures("pasted"), &Vec::from_iter(arguments.split(' ')), input.as_bytes())
}

/// The words that are read, and the messages.
fn read(target: &str, text: &str) -> (String, String) {
    let run = run(&format!("dis -t {target} --format json"), text);
    assert_eq!(run.status, 0, "{text}\n{run:?}");
    let rows = json_lines(&run.out);
    let words = rows.iter().flat_map(|row| row["words"].as_array().unwrap()).map(|word| word.as_str().unwrap());
    (Vec::from_iter(words).join(" "), run.errors)
}

#[test]
fn each_tools_listing_gives_the_same_words_however_it_was_copied() {
    for file in FILES {
        let clean = text(file);
        let coloured = clean.replace("s_endpgm", "\x1b[1;33ms_endpgm\x1b[0m").replace("0xbf81", "\x1b[34m0xbf81");
        let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n\r\n"));
        for paste in [&clean, &coloured, &saved, &clean.replace(' ', "\u{a0}")] {
            assert_eq!(read("gfx900", paste), (WORDS.into(), String::new()), "{paste}");
        }
    }
}

#[test]
fn a_shader_of_amds_compiler_needs_no_words() {
    let bare =
        text("compiler.txt").lines().map(|line| format!("{}\n", line.split("//").next().unwrap())).collect::<String>();
    assert_eq!(read("gfx900", &bare), (WORDS.into(), String::new()));
}

#[test]
fn a_finding_names_the_pasted_line() {
    for (file, line) in FILES.into_iter().zip([7, 9, 12, 7, 7, 7]) {
        let found = json_lines(&run(&format!("check -t gfx900 --format json {file}"), "").out);
        assert!(found.iter().any(|it| it["rule"] == "missing-wait" && it["line"] == line), "{file}: {found:?}");
    }
}

#[test]
fn a_table_may_have_been_through_a_spreadsheet() {
    let clean = text("rocprof.csv").replace("\"s_endpgm\"", "s_endpgm");
    for separator in [",", ";", "\t"] {
        let saved = clean.replace(", ", "\0").replace(',', separator).replace('\0', ", ");
        assert_eq!(read("gfx900", &saved).0, WORDS, "{saved}");
    }
    let moved = clean.replace("\n1,", "\n1,,");
    assert!(run("dis -t gfx900", &moved).refused().contains("a table needs its columns"));
    let named = clean.replacen("\n1,", "\n1,0,\"; _Z1kv\",0,0,0,0,\"k()\"\n1,", 1);
    assert!(run("dis -t gfx900 -k k", &named).ok().contains("_Z1kv:"));
}

#[test]
fn an_added_or_deleted_line_leaves_branches_on_their_destinations() {
    let added = WORDS.replace("bf880002", "bf880003 bf8c0f70");
    let deleted = WORDS.replace("bf880002 0a0404ff 40400000", "bf880000");
    for file in ["rocgdb.txt", "compiler.txt", "rocprof.csv", "analyzer.csv"] {
        let clean = text(file);
        let line = clean.split_inclusive('\n').find(|line| line.contains("v_mul_f32")).unwrap();
        assert_eq!(read("gfx900", &clean.replace(line, &format!("s_waitcnt vmcnt(0)\n{line}"))).0, added, "{file}");
        let (words, said) = read("gfx900", &clean.replace(line, ""));
        assert!(words == deleted && said.contains("code is missing"), "{file}: {words} {said}");
    }
}

#[test]
fn edited_text_counts_with_one_warning() {
    let listing = "s_waitcnt vmcnt(1) // 000000001608: BF8C0F70\ns_nop 2 // 00000000160C: BF800000\n";
    assert_eq!(read("gfx900", "s_addc_u32 s1, s1, 1 // 000000000000: 8201FF01 00000000").0, "82018101");
    let (aco, titled) = ("s_waitcnt vmcnt(1) ; bf8c0f70\ns_nop 2 ; bf800000\n", format!(".text\n{listing}"));
    for paste in [listing, aco, &titled] {
        let (words, said) = read("gfx900", paste);
        assert_eq!(words, "bf8c0f71 bf800002");
        assert!(said.lines().count() == 1 && said.contains("and 1 more: the text and the words differ"), "{said}");
    }
}

#[test]
fn a_spelling_that_leaves_bits_unsaid_is_no_edit() {
    for (target, line, words) in [
        ("gfx900", "v_add_f32  v0, v1, v2", "d1010000 00020501"),
        ("gfx1030", "v_writelane_b32 v11, s1, 0x20", "d761000b 042d4001"),
        ("gfx900", "s_addc_u32 s1, s1, 0", "8201ff01 00000000"),
        ("gfx900", "v_mul_f32  v0, 0x3f800000, v1", "0a0002ff 3f800000"),
        ("gfx900", "s_add_u32 s6, s6, table@rel32@lo+4", "8006ff06 00001234"),
    ] {
        assert_eq!(read(target, &format!("{line} // 000000000000: {words}")), (words.into(), String::new()));
    }
}

/// The line is from a driver built on LLVM 15.
#[test]
fn halves_that_earlier_llvm_does_not_print_are_kept() {
    let (words, said) = read("gfx1100", "v_ashrrev_i16 v24, 2, v10 ; d73a5018 00021482");
    assert!(words == "d73a5018 00021482" && said.contains("halves"), "{words} {said}");
}

#[test]
fn the_text_tells_the_wave_size() {
    let (load, select) = ("s_load_b32 s5, s[0:1], null", "v_cndmask_b32_e64 v1, v2, v3, s[4:5]");
    for paste in [
        format!("{load} // 000000000000: F4000140 F8000000\n{select} // 000000000008: D5010001 00120702"),
        format!("0x7f0000001000 <k+0>:\t{load}\n0x7f0000001008 <k+8>:\t{select}"),
        format!("k(int):\n{load}\n{select}\ns_endpgm"),
    ] {
        assert!(run("check -t gfx1100", &paste).out.contains("missing-wait"), "{paste}");
    }
}

#[test]
fn demangled_names_stay_names() {
    let source = ".globl void ns::apply<7, float>(float*)\nvoid ns::apply<7, float>(float*): ; @apply\n\
        s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, (anonymous namespace)::f(int, int)@rel32@lo+4\n\
        s_addc_u32 s5, s5, (anonymous namespace)::f(int, int)@rel32@hi+12\ns_endpgm\n\
        .set void ns::apply<7, float>(float*).num_vgpr, 3\n";
    let rows = json_lines(&run("dis -t gfx900 --format json", source).ok());
    assert!(rows.len() == 4 && rows[0]["function"] == "void ns::apply<7, float>(float*)", "{rows:?}");
}

#[test]
fn what_is_not_understood_gets_one_message() {
    let foreign = "shader main\ns_version { version: 6 } // 000000000000: B0802006\n\
                   s_delay_alu instid0(INSTID_VALU_DEP_1) // 000000000004: BF870001\nend";
    let (words, said) = read("gfx1100", foreign);
    assert!(words == "b0802006 bf870001" && said.lines().count() == 1 && said.contains("line 2 and 1 more"), "{said}");
    let misspelled = read("gfx900", &text("rocgdb.txt").replace("=> ", "s_waitcn vmcnt(0)\n=> ")).1;
    assert!(misspelled.contains("line 7: this is not understood"), "{misspelled}");
    let damaged = read("gfx900", &text("rocgdb.txt").replace("<+0>:", "<+0")).1;
    assert!(damaged.contains("line 2: this is not understood"), "{damaged}");
    let numbered: String = (1..).zip(text("explorer.s").lines()).map(|(at, line)| format!("{at} |{line}\n")).collect();
    assert_eq!(run("check -t gfx900", &format!("s_nop 0\n{numbered}")).refused().matches("error[").count(), 1);
    assert_eq!(run("dis -t gfx600", &text("rocgdb.txt")).refused().lines().count(), 1);
    assert!(run("dis -t gfx900", &text("array.h").repeat(2)).refused().contains("several arrays"));
}

#[test]
fn a_missing_wait_is_found_however_the_listing_came_to_lack_it() {
    let (load, wait, read) = (
        "s_load_dword s0, s[4:5], 0x0 // 1004: C0020002 00000000",
        "s_waitcnt lgkmcnt(0) // 100C: BF8CC07F",
        "v_mov_b32_e32 v0, s0 // 1010: 7E000200",
    );
    let taken_out = [format!("# {wait}"), format!("/* {wait} */"), format!("/*\n{wait}\n*/"), format!("- {wait}")];
    let in_a_window =
        "0x1000 <k+256>: s_endpgm\n0x1004 <k+260>: s_load_dword s0, s[4:5], 0\n0x100c <k+268>: v_mov_b32 v0, s0";
    for paste in taken_out.map(|wait| format!("{load}\n{wait}\n{read}")).into_iter().chain([in_a_window.into()]) {
        assert!(run("check -t gfx942", &paste).out.contains("error[missing-wait]"), "{paste}");
    }
    assert_eq!(run("check -t gfx942", &format!("{load}\n{wait}\n{read}")).status, 0);
    // Only in wave64 does the branch read the upper half.
    let wide = "s_load_dword vcc_hi, s[4:5], 0\ns_or_b64 exec, exec, s[2:3]\ns_cbranch_vccz 0\ns_endpgm";
    assert!(run("check -t gfx1030", wide).out.contains("error[missing-wait]"));
}

#[test]
fn an_array_is_read_by_its_type_or_refused() {
    assert_eq!(read("gfx900", "uint32_t code[] = { 0x80, 0x02 };").0, "00000080 00000002");
    for (array, cause) in [
        ("uint16_t code[] = { 0x0280, 0x7e00 };", "2 bytes"),
        ("int code[] = {\n#if 0\n0xbf800000,\n#endif\n0xbf810000 };", "preprocessor"),
        ("char code[] = { 0x7f, 0x45, 0x4c, 0x46 };", "ELF"),
    ] {
        assert!(run("dis -t gfx900", array).refused().contains(cause), "{array}");
    }
}

#[test]
fn a_word_that_the_tool_did_not_know_takes_no_line_after_it() {
    let clean = text("umr.txt");
    let texts = |paste: &str| {
        let rows = json_lines(&run("dis -t gfx900 --format json", paste).out);
        Vec::from_iter(rows.iter().map(|row| row["text"].as_str().unwrap().to_owned()))
    };
    let unknown = clean.replace("0xbf8cc07f\t\ts_waitcnt lgkmcnt(0)", "0xd3ff0000\t\t<unknown>");
    assert_eq!(texts(&unknown)[3..], texts(&clean)[3..]);
    // The dump starts at a literal that looks like the start of an instruction with one.
    let cut = clean.replace(clean.lines().nth(1).unwrap(), "").replace("0x00000008\t\t;;", "0x0a0404ff\t\t...");
    assert_eq!(texts(&cut)[1..], texts(&clean)[1..]);
    let found = json_lines(&run("check -t gfx900 --format json", &unknown).out);
    assert!(found.iter().any(|it| it["rule"] == "missing-wait" && it["line"] == 9), "{found:?}");

    let newer = clean.replace("global_load_dword v2, v1, s[4:5]", "<unknown>");
    let newer = newer.replace("0x02040001\t\t;;", "0x02040001\t\tv_add_f32_e32 v2, s1, v0");
    assert_eq!(texts(&newer), texts(&clean));
    assert!(read("gfx900", &newer).1.contains("line 7: these words end an instruction"));
}

#[test]
fn ls_lists_the_functions_of_a_file_with_no_kernel() {
    let one = text("explorer.s");
    assert!(run("ls -t gfx900 explorer.s", "").ok().ends_with(" scale3(float*)\n"));
    let two = format!("{one}{}", one.replace("scale3", "other").replace("BB0", "BB1"));
    let rows = json_lines(&run("ls -t gfx900 --format json -", &two).ok());
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["name"])), ["scale3(float*)", "other(float*)"]);
}
