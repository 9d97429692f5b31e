//! ACO's listings, read and written, and `clrxdisasm`.

use std::fs;

use crate::program::{Run, fixtures, json_lines, run_in};

fn run(arguments: &str, input: impl AsRef<[u8]>) -> Run {
    run_in(&fixtures("mesa"), &arguments.split(' ').collect::<Vec<_>>(), input.as_ref())
}

fn log() -> String {
    fs::read_to_string(fixtures("mesa").join("digits.log")).unwrap()
}

/// The driver's own listing of the shader.
fn listing() -> String {
    log().split_once("disasm:\n").unwrap().1.trim_end().to_owned() + "\n"
}

fn aco(target: &str, text: impl AsRef<[u8]>) -> String {
    run(&format!("dis -t {target} --format aco"), text).ok()
}

/// The rule, severity and line of each finding.
fn findings(target: &str, text: &str) -> Vec<String> {
    let found = json_lines(&run(&format!("check -t {target} --format json"), text).out);
    let plain = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    found.iter().map(|it| format!("{} {} {}", plain(&it["rule"]), plain(&it["severity"]), it["line"])).collect()
}

#[test]
fn a_log_and_a_listing_come_back_as_the_driver_wrote_them() {
    assert_eq!(aco("navi21", listing()), listing());
    assert_eq!(aco("navi21", log()), format!("Compute Shader\ndisasm:\n{}\n", listing()));
    assert_eq!(aco("navi21", listing().repeat(2)), listing().repeat(2));
}

#[test]
fn text_as_people_paste_it() {
    let clean = listing();
    let each_line = |start: &str| clean.lines().map(|line| format!("{start}{line}\n")).collect::<String>();
    let pastes = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\n\n"),
        clean.replace(' ', "\u{a0}"),
        clean.replace("f4080101 fa000000", "F4080101\nFA000000"),
        each_line("> "),
        each_line("[  12.345] game[77]: "),
        format!("It hangs here:\n```\n{}\n```\nAny idea?", clean.trim_end()),
    ];
    for paste in pastes {
        assert_eq!(aco("navi21", &paste), clean, "{paste}");
    }
    assert_eq!(
        aco("navi21", format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()),
        clean
    );
}

#[test]
fn words_are_read_afresh_where_the_driver_lost_step() {
    let report = "(invalid instruction)   ; f4281a04\n\texp null off, off, off, off   ; fa000090 be810304\n";
    let texts: Vec<_> =
        json_lines(&run("dis -t navi21 --format json", report).ok()).iter().map(|it| it["text"].clone()).collect();
    assert_eq!(texts, ["s_buffer_load_dwordx4 s[104:107], s[8:11], 0x90", "s_mov_b32 s1, s4"]);
}

#[test]
fn a_hang_report_has_offsets_and_no_labels() {
    let shader = "\x1b[1;33mPixel Shader - annotated disassembly:\x1b[0m\n\
                  \ts_nop 0   ; bf800000 [PC=0x800100, off=0, size=4]\n\
                  \x1b[1;32m^ SE0 SH0 CU1 SIMD0 WAVE2  EXEC=ffffffffffffffff  INST32=BF800000\x1b[0m\n\
                  \ts_branch BB7   ; bf82fffe [PC=0x800104, off=4, size=4]\n";
    let lines = format!("BB0:\n{:60} ; bf800000\n{:60} ; bf82fffe\n", "\ts_nop 0", "\ts_branch BB0");
    assert_eq!(aco("navi21", shader.repeat(2)), format!("Pixel Shader\ndisasm:\n{lines}\n").repeat(2));
}

#[test]
fn bare_code_gets_blocks_and_repeats() {
    let words = "bf800000,bf800000,bf800000,bf800000,bf85fffe,bfff0000,bf820010";
    let line = |text: &str, word: &str| format!("{text:60} ; {word}\n");
    let expected = [
        "BB0:\n",
        &line("\ts_nop 0", "bf800000"),
        "\t(then repeated 2 times)\nBB1:\n",
        &line("\ts_nop 0", "bf800000"),
        &line("\ts_cbranch_scc1 BB1", "bf85fffe"),
        "BB2:\n",
        &line("(invalid instruction)", "bfff0000"),
        &line("\ts_branch 16", "bf820010"),
    ];
    assert_eq!(run(&format!("dis -t navi21 --format aco -x {words}"), "").ok(), expected.concat());
    assert_eq!(aco("navi21", expected.concat()), expected.concat());
}

#[test]
fn a_sampler_with_a_list_of_addresses_is_spaced_as_by_llvm() {
    let text = run("dis -t navi21 --format aco -x f0940f2a,00820c03,00171615", "").ok();
    assert!(text.contains("\timage_sample_b  v[12:15], [v3, v21, v22, v23], s[8:15]"), "{text}");
}

#[test]
fn the_wave_size_comes_from_a_flag_the_text_or_the_code() {
    for (flags, text, mask) in [
        ("", "v_cmp_eq_f32_e32 vcc, v0, v1 ; 7c040300", "vcc,"),
        ("", "v_cmp_eq_f32_e32 vcc_lo, v0, v1 ; 7c040300", "vcc_lo,"),
        (" --wave 32", "v_cmp_eq_f32_e32 vcc, v0, v1 ; 7c040300", "vcc_lo,"),
        ("", "? ; 7c040300\ns_mov_b64 s[0:1], exec ; be80047e", "vcc,"),
    ] {
        assert!(run(&format!("dis -t navi21{flags}"), text).out.contains(mask), "{text}");
    }
}

#[test]
fn what_is_missing_or_wrong_is_named() {
    for command in ["dis", "check"] {
        let message = run(command, log()).refused();
        assert!(message.contains("give the chip with `-t`") && message.contains("gfx10.3"), "{message}");
    }
    assert!(run("dis -t vega10", log()).refused().contains("gfx10.3, not gfx900"));
    let refusal = |text: String| run("dis -t navi21", text).refused();
    assert!(refusal(listing().replace("; 3606028f", "; 3606")).contains("line 20: expected `; ` and words"));
    let shortened: Vec<_> = listing().lines().filter(|line| !line.contains("3606028f")).map(String::from).collect();
    assert!(refusal(shortened.join("\n")).contains("line 17: the words of this branch do not lead to BB10"));
    assert!(
        refusal("s_nop 0 ; bf800000\n(then repeated 99999999999999999999999 times)".into()).contains("over the limit")
    );
}

#[test]
fn findings_point_at_lines_and_an_excerpt_may_end_anywhere() {
    assert_eq!(findings("navi21", &log()), [""; 0]);
    let start: String = listing().split_inclusive('\n').take(20).collect();
    assert_eq!(findings("navi21", &start), [""; 0]);
    let unwaited = listing().replacen("s_waitcnt lgkmcnt(0)", "s_nop 0", 1);
    assert_eq!(findings("navi21", &unwaited), ["missing-wait error 8"]);
    assert!(run("check -t navi21", unwaited).out.contains("line 8 | buffer_load_dword v1"));
}

#[test]
fn source_with_a_word_in_a_comment_is_still_source() {
    let source = "global_load_dword v1, v[2:3], off\nv_add_f32 v4, 1.0, v1 ; 3f800000\ns_endpgm\n";
    assert_eq!(findings("vega10", source), ["missing-wait error 2"]);
}

/// Source as a listing of ACO's, whose first instruction is on line 2.
fn listed(target: &str, source: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &str, input: &str| {
        run_in(folder.path(), &arguments.split(' ').collect::<Vec<_>>(), input.as_bytes())
    };
    run(&format!("asm - -t {target} --no-check --format raw -o code"), source).ok();
    run(&format!("dis code -t {target} --from raw --format aco"), "").ok()
}

/// LLVM separates every pair here. ACO leaves the first of each two as it is.
#[test]
fn hazards_that_aco_disputes_are_warnings_in_its_listings() {
    let load = "buffer_load_dword v1, v0, s[4:7], 0 offen";
    let reloaded = "v_readlane_b32 s4, v1, 0\ns_load_dwordx4 s[4:7], s[4:5], 0\ns_waitcnt lgkmcnt(0)";
    let rewritten = "v_mov_b32 v0, s2\ns_mov_b32 s3, 0";
    for (target, rule, source, severity) in [
        ("tahiti", "salu-sgpr-smem", "s_mov_b32 s0, 0\ns_buffer_load_dword s1, s[4:7], s0".into(), "warning"),
        ("tahiti", "salu-sgpr-smem", "s_mov_b32 s4, 0\ns_buffer_load_dword s1, s[4:7], s0".into(), "error"),
        ("vega10", "valu-sgpr-vmem", format!("v_readfirstlane_b32 s4, v0\n{load}"), "error"),
        ("vega10", "valu-sgpr-vmem", format!("{}\n{load}", reloaded.replace("x4 s[4:7]", " s8")), "error"),
        ("navi10", "exec-read-cmpx", format!("{load}\nv_cmpx_eq_u32 0, v0"), "warning"),
        ("navi10", "exec-read-cmpx", "s_mov_b32 s0, exec_lo\nv_cmpx_eq_u32 0, v0".into(), "error"),
        ("gfx1201", "sgpr-wait-alu", format!("{rewritten}\nv_cmpx_eq_u32 0, v0\nv_mov_b32 v2, s3"), "warning"),
        ("gfx1201", "sgpr-wait-alu", format!("{rewritten}\nv_mov_b32 v1, v0\nv_mov_b32 v2, s3"), "error"),
    ] {
        let last = source.lines().count();
        assert_eq!(findings(target, &listed(target, &source)), [format!("{rule} {severity} {}", last + 1)], "{source}");
        assert_eq!(findings(target, &format!("{source}\ns_endpgm")), [format!("{rule} error {last}")], "{source}");
    }
    // These two are warnings in any code.
    for source in [format!("v_cmpx_eq_u32 vcc, 0, v0\n{load}"), format!("{reloaded}\n{load}")] {
        let warning = |line: usize| [format!("valu-sgpr-vmem warning {line}")];
        let last = source.lines().count();
        assert_eq!(findings("vega10", &listed("vega10", &source)), warning(last + 1), "{source}");
        assert_eq!(findings("vega10", &format!("{source}\ns_endpgm")), warning(last), "{source}");
    }
}

#[test]
fn clrxdisasm_gives_each_instruction_its_offset() {
    let words: [u32; 7] = [0xbf850005, 0, 0, 0xbe8003ff, 0x12345678, 0xbf820001, 0xbf82fff9];
    let code: Vec<_> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    let expected = "/* Disassembling '<stdin>' */\n.rawcode\n.gpu Tahiti\n.text\n.L0_0:\n\
                    /*000000000000*/ s_cbranch_scc1 .L24_0\n\
                    /*000000000004*/ v_cndmask_b32_e32 v0, s0, v0, vcc /* illegal: constant-bus */\n\
                    /*000000000008*/ v_cndmask_b32_e32 v0, s0, v0, vcc /* illegal: constant-bus */\n\
                    /*00000000000c*/ s_mov_b32 s0, 0x12345678\n\
                    /*000000000014*/ s_branch .L28_0\n.L24_0:\n\
                    /*000000000018*/ s_branch .L0_0\n.L28_0:\n";
    assert_eq!(run("clrxdisasm --gpuType=tahiti -r -", code).ok(), expected);
}

#[test]
fn clrxdisasm_knows_every_chip_that_aco_names() {
    run("clrxdisasm --version", "").ok();
    let chips = "tahiti pitcairn capeverde oland hainan bonaire gfx700 hawaii tonga iceland carrizo fiji stoney polaris10 \
                 polaris11 polaris12 vega10 vega12 vega20 raven gfx1010 gfx1011 gfx1013";
    for chip in chips.split(' ') {
        let text = run(&format!("clrxdisasm --gpuType={chip} -r -"), 0xbf810000u32.to_le_bytes()).ok();
        assert!(text.ends_with("/*000000000000*/ s_endpgm\n"), "{text}");
    }
    let unknown = run("clrxdisasm --gpuType=cayman -r -", "");
    assert_eq!((unknown.status, unknown.out.as_str()), (1, ""));
}

#[test]
fn clrxdisasm_finds_the_wave_size_in_the_code() {
    for (uses_exec, mask) in [(0xbe80037eu32, "vcc_lo,"), (0xbe80047e, "vcc,"), (0xbf800000, "vcc,")] {
        let code = [uses_exec.to_le_bytes(), 0x7c040300u32.to_le_bytes()].concat();
        assert!(run("clrxdisasm --gpuType=gfx1010 -r -", code).ok().contains(mask));
    }
}
