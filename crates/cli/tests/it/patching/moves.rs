//! Code that moves: what follows it, what stays, and what is refused.

use object::{Object, ObjectSection, ObjectSymbol};

use super::Bench;

const DESCRIPTOR: &str = ".amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 40\n.amdhsa_accum_offset 8";
/// The repair for this is one `s_waitcnt` between the two.
const FAULT: &str = "s_load_dword s20, s[0:1], 0\nv_mov_b32 v0, s20";
const REPAIRED: &str = "s_load_dword s20, s[0:1], 0\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v0, s20";

/// A kernel `k` for gfx942, and what follows it.
fn program(code: &str, rest: &str) -> String {
    format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\n.globl k\n.p2align 8\n.type k,@function\nk:\n{code}\n.size k, .-k\n\
         {rest}\n.rodata\n.p2align 6\n.amdhsa_kernel k\n{DESCRIPTOR}\n.end_amdhsa_kernel\n"
    )
}

fn function(name: &str, code: &str) -> String {
    format!(".type {name},@function\n{name}:\n{code}\n.size {name}, .-{name}\n")
}

impl Bench {
    fn build(&self, name: &str, source: &str, format: &str) {
        self.write("built.s", source);
        assert_eq!(self.run(&format!("asm --no-check {format} built.s -o {name}")).status, 0, "{source}");
    }

    fn address(&self, file: &str, symbol: &str) -> u64 {
        object::File::parse(&*self.read(file)).unwrap().symbol_by_name(symbol).unwrap().address()
    }

    fn word(&self, file: &str, address: u64) -> i32 {
        let bytes = self.read(file);
        let file = object::File::parse(&*bytes).unwrap();
        let word = file.sections().find_map(|section| section.data_range(address, 4).unwrap()).unwrap();
        i32::from_le_bytes(word.try_into().unwrap())
    }

    /// What the `s_getpc_b64` at an address makes with the literal after it.
    fn made(&self, file: &str, address: u64) -> u64 {
        (address + 4).wrapping_add_signed(self.word(file, address + 8).into())
    }

    fn contents(&self, file: &str) -> Vec<Vec<u8>> {
        let bytes = self.read(file);
        let file = object::File::parse(&*bytes).unwrap();
        [".text", ".rodata"].map(|name| file.section_by_name(name).unwrap().data().unwrap().to_vec()).into()
    }
}

/// Code whose distances are all written with labels, so that the assembler knows what a repair must give.
fn written_with_labels() -> Vec<String> {
    let table = "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, tab@rel32@lo+4\ns_addc_u32 s5, s5, tab@rel32@hi+12\n\
        s_load_dword s6, s[4:5], s2\ns_waitcnt lgkmcnt(0)";
    let arms = "s_setpc_b64 s[4:5]\none: FAULT\ns_endpgm\ntwo: s_endpgm";
    [
        "s_getpc_b64 s[4:5]\n1: s_cbranch_execz 2f\ns_add_u32 s4, s4, 3f-1b\ns_addc_u32 s5, s5, 0\nFAULT\n\
         s_setpc_b64 s[4:5]\n2: s_endpgm\n3: s_endpgm"
            .into(),
        "s_getpc_b64 s[4:5]\n1: s_add_u32 s8, s4, 2f-1b\ns_addc_u32 s9, s5, 0\ns_add_u32 s10, s4, 3f-1b\ns_addc_u32 s11, s5, 0\n\
         s_cselect_b64 s[8:9], s[8:9], s[10:11]\ns_setpc_b64 s[8:9]\n2: FAULT\ns_endpgm\n3: s_endpgm"
            .into(),
        // Through a lane of a VGPR.
        "s_getpc_b64 s[4:5]\n1: v_writelane_b32 v1, s4, 3\ns_mov_b32 s4, 0\nv_readlane_b32 s4, v1, 3\ns_add_u32 s4, s4, 2f-1b\n\
         s_addc_u32 s5, s5, 0\nFAULT\ns_setpc_b64 s[4:5]\ns_endpgm\n2: s_endpgm"
            .into(),
        // Tensile's jump backwards.
        "2: FAULT\ns_getpc_b64 s[4:5]\ns_add_i32 s6, 2b-.-4, 4\ns_abs_i32 s6, s6\ns_sub_u32 s4, s4, s6\ns_subb_u32 s5, s5, 0\n\
         s_setpc_b64 s[4:5]"
            .into(),
        "s_branch 1f\n.long 0xd1010000\n1: s_cbranch_scc0 2f\nFAULT\n2: s_endpgm".into(),
        // Data in the code that looks like a branch over the repair.
        "s_getpc_b64 s[4:5]\n1: s_add_u32 s4, s4, 2f-1b\ns_addc_u32 s5, s5, 0\ns_load_dword s6, s[4:5], 0\ns_branch 3f\n\
         2: .long 0xbf820003\n3: FAULT\ns_nop 0\ns_endpgm"
            .into(),
        format!("{table}\ns_add_u32 s4, s4, s6\ns_addc_u32 s5, s5, 0\n{arms}\n.pushsection .rodata\ntab: .long one-tab, two-tab\n.popsection"),
        format!(
            "{table}\ns_getpc_b64 s[4:5]\n1: s_add_u32 s4, s4, s6\ns_addc_u32 s5, s5, 0\n{arms}\n\
             .pushsection .rodata\ntab: .long one-1b, two-1b\n.popsection"
        ),
    ]
    .into()
}

#[test]
fn every_distance_follows_a_repair() {
    let bench = Bench::new();
    for code in written_with_labels() {
        let [faulty, repaired] = [FAULT, REPAIRED].map(|middle| program(&code.replace("FAULT", middle), ""));
        for format in ["", "--format object"] {
            bench.build("old", &faulty, format);
            bench.build("expected", &repaired, format);
            assert_eq!(bench.run("check --allow unwritten-register --fix old -o new").status, 0, "{code}");
            assert_eq!(bench.contents("new"), bench.contents("expected"), "{code}");
            let relocations = |file| bench.source(file).lines().skip(2).map(String::from).collect::<Vec<_>>();
            assert_eq!(relocations("new"), relocations("expected"), "{code}");
        }
        bench.write("faulty.s", faulty);
        assert_eq!(bench.run("check --allow unwritten-register --fix faulty.s -o fixed.s").status, 0, "{code}");
        assert_eq!(bench.read("fixed.s"), repaired.as_bytes());
    }
}

#[test]
fn a_repair_corrects_a_number_in_source() {
    let bench = Bench::new();
    let code = "s_getpc_b64 s[4:5]\ns_cbranch_execz 2f\ns_add_u32 s4, s4, 28\ns_addc_u32 s5, s5, 0\nFAULT\n2: s_setpc_b64 s[4:5]\ns_endpgm";
    bench.write("faulty.s", program(&code.replace("FAULT", FAULT), ""));
    assert_eq!(bench.run("check --allow unwritten-register --fix faulty.s -o fixed.s").status, 0);
    assert_eq!(bench.read("fixed.s"), program(&code.replace("FAULT", REPAIRED).replace("28", "28+4"), "").as_bytes());
}

#[test]
fn a_distance_that_cannot_be_followed_is_refused_until_the_user_answers_for_it() {
    let bench = Bench::new();
    let jump = "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, s2\ns_addc_u32 s5, s5, 0\ns_setpc_b64 s[4:5]";
    let text = program(&format!("{FAULT}\n{jump}\nv_mov_b32 v1, 1\ns_sleep 2\ns_endpgm"), "");
    bench.build("old", &text, "");
    let source = bench.source("old");
    let swapped = source.replace("v_mov_b32_e32 v1, 1\n\ts_sleep 2", "s_sleep 2\n\tv_mov_b32_e32 v1, 1");
    for run in [
        bench.patch("old", &source.replace("\ts_sleep", "s_nop 0\n\ts_sleep")),
        bench.patch("old", &swapped),
        bench.run("check --fix old -o patched"),
        bench.run("check --fix built.s -o patched"),
    ] {
        let message = run.refused();
        assert!(message.contains("`s_getpc_b64 s[4:5]`") && message.contains(".wavelens_movable"), "{message}");
        assert!(!bench.0.path().join("patched").exists());
    }
    bench.patch("old", &source.replace("s_sleep 2", "s_sleep 3")).ok();
    bench.patch("old", &format!("{swapped}\n.wavelens_movable")).ok();
}

/// `k` calls `f`, and reads `table` through an address that lies in `f`.
fn caller_and_callees() -> String {
    let address = |of: &str| {
        format!("s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, {of}@rel32@lo+4\ns_addc_u32 s5, s5, {of}@rel32@hi+12")
    };
    let (call, read) = (address("f"), address("f").replace("+4", "+12"));
    let code = format!("{call}\ns_swappc_b64 s[30:31], s[4:5]\n{read}\nglobal_load_dword v1, v0, s[4:5]\ns_endpgm");
    let callees = ["f", "g"].map(|name| function(name, "s_sleep 1\ns_sleep 2\ns_sleep 3\ns_setpc_b64 s[30:31]"));
    program(
        &code,
        &format!("{}.data\n.type table,@object\ntable: .long 1, 2\n.size table, 8\nlast: .long 3", callees.concat()),
    )
}

#[test]
fn a_function_that_outgrows_its_place_moves_alone() {
    let bench = Bench::new();
    bench.build("old", &caller_and_callees(), "");
    let [k, f] = ["k", "f"].map(|name| bench.address("old", name));
    // The second is too long to stay before the data.
    for (choice, count) in [("", 1), ("-k f", 1), ("", 5000), ("-k f", 5000)] {
        let source = bench.source(&format!("old {choice}"));
        bench.patch("old", &source.replacen("\ts_sleep 1\n", &"\ts_sleep 1\n".repeat(1 + count), 1)).ok();
        for name in ["k", "g", "table", "k.kd"] {
            assert_eq!(bench.address("patched", name), bench.address("old", name), "{name}");
        }
        assert_ne!(bench.address("patched", "f"), f);
        assert_eq!(bench.made("patched", k), bench.address("patched", "f"));
        assert_eq!(bench.made("patched", k + 24), f + 8);
        bench.write("again.s", bench.source("patched"));
        bench.run("patch patched again.s -o again").ok();
        assert!(bench.read("again") == bench.read("patched"));
    }
}

#[test]
fn new_code_and_data_move_nothing_and_old_data_cannot_grow() {
    let bench = Bench::new();
    bench.build("old", &caller_and_callees(), "");
    let more = format!(
        "{}.data\n.type wider,@object\nwider: .long 1, 2, 3\n.size wider, 12\n.text\n",
        function("h", "s_endpgm")
    );
    for choice in ["", "-k f"] {
        let source = bench.source(&format!("old {choice}"));
        bench.patch("old", &source.replace(".size f, . - f\n", &format!(".size f, . - f\n{more}"))).ok();
        for name in ["k", "f", "g", "table", "last"] {
            assert_eq!(bench.address("patched", name), bench.address("old", name), "{name}");
        }
        assert_eq!(bench.word("patched", bench.address("patched", "wider") + 8), 3);
        assert_eq!(bench.word("patched", bench.address("patched", "h")) as u32, 0xbf81_0000);
    }
    let message = bench.patch("old", &bench.source("old").replace(".size table", ".long 0\n.size table")).refused();
    assert!(message.contains("the data at `table` has outgrown its place"), "{message}");
}

#[test]
fn the_second_entry_stays_256_bytes_in() {
    let bench = Bench::new();
    let text = program(
        &format!(
            "s_load_dwordx2 s[2:3], s[0:1], 0\ns_waitcnt lgkmcnt(0)\ns_branch 1f\n.p2align 8\n{FAULT}\n1: s_endpgm"
        ),
        "",
    );
    let preload = ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_user_sgpr_kernarg_preload_length 2\n.end_amdhsa";
    bench.build("old", &text.replace(".end_amdhsa", preload), "");
    assert_eq!(bench.run("check old").status, 1);
    let (source, entry) = (bench.source("old"), |file| bench.word(file, bench.address(file, "k") + 256));
    let longer =
        |source: &str, count| source.replacen("\ts_branch", &format!("{}\ts_branch", "s_sleep 1\n".repeat(count)), 1);
    bench.patch("old", &longer(&source, 60)).ok();
    assert_eq!(entry("patched"), entry("old"));
    assert!(bench.patch("old", &longer(&source, 61)).refused().contains("only 256 fit"));
    let numbered = source.replace(".wavelens_second_entry", ".fill 60, 4, 0xbf800000 ;");
    assert!(bench.patch("old", &longer(&numbered, 1)).refused().contains("enters `k` 256 bytes in"));
}

#[test]
fn one_side_of_a_kernel_follows_the_other() {
    let bench = Bench::new();
    let source = bench.source("program.hsaco -k second");
    let (in_descriptor, in_metadata) = ("amdhsa_group_segment_fixed_size ", ".group_segment_fixed_size: ");
    let with = |source: &str, name: &str, size: u32| source.replace(&format!("{name}0"), &format!("{name}{size}"));
    for name in [in_descriptor, in_metadata] {
        bench.patch("program.hsaco", &with(&source, name, 512)).ok();
        let patched = bench.source("patched -k second");
        assert!([in_descriptor, in_metadata].iter().all(|name| patched.contains(&format!("{name}512\n"))), "{patched}");
    }
    let message = bench.patch("program.hsaco", &with(&with(&source, in_descriptor, 512), in_metadata, 1024)).refused();
    assert!(message.contains("512 in its descriptor, but 1024 in its metadata"), "{message}");
    assert!(bench.patch("program.hsaco", &source.replace("second.kd", "third.kd")).refused().contains("`third.kd`"));

    let line = |name| source.lines().find(|line| line.contains(name)).unwrap();
    let wider = source
        .replace(line("next_free_vgpr"), ".amdhsa_next_free_vgpr 96")
        .replace(line("accum_offset"), ".amdhsa_accum_offset 96");
    let wider = wider.replace("\ts_endpgm", "v_mov_b32 v90, 0\ns_endpgm");
    bench.patch("program.hsaco", &wider).ok();
    assert!(bench.run("ls --format json -k second patched").ok().contains("\"vgprs\":91,"));
}

#[test]
fn source_of_version_1_is_refused_where_it_would_not_follow() {
    let bench = Bench::new();
    for name in ["biased", "table"] {
        let (original, source) = (format!("version1-{name}.hsaco"), bench.read(&format!("version1-{name}.s")));
        let source = String::from_utf8(source).unwrap();
        bench.patch(&original, &source).ok();
        assert!(bench.read("patched") == bench.read(&original));
        let message = bench.patch(&original, &source.replacen(".Lpc", "s_nop 0\n.Lpc", 1)).refused();
        assert!(message.contains("make the source again with this release"), "{message}");
    }
}

#[test]
fn data_that_a_biased_address_may_be_meant_for_keeps_its_address() {
    let bench = Bench::new();
    bench.build("old", &caller_and_callees(), "");
    let source = bench.source("old");
    let (k, table) = (bench.address("old", "k"), bench.address("old", "table"));
    let biased = |file| bench.made(file, k + 24);
    let appended = source.replace("\n.section .rodata", "\n.data\n.type more,@object\nmore: .long 4\n.section .rodata");
    for edited in [format!("{source}\n.data\nmore: .long 4"), source.replace("table", "list")] {
        bench.patch("old", &edited).ok();
        assert_eq!(biased("patched"), biased("old"));
    }
    bench.write("edited.s", appended);
    let message = bench.run("asm --no-check edited.s -o new").refused();
    assert!(message.contains(&format!("must stay at {table:#x}")), "{message}");
    bench.write("edited.s", source);
    assert!(bench.run("asm --no-check --format object edited.s -o new").refused().contains("must keep its address"));
}

#[test]
fn what_a_callee_adds_to_its_caller_s_address_is_refused() {
    let bench = Bench::new();
    let call = "s_getpc_b64 s[4:5]\n1: s_add_u32 s8, s4, f-1b\ns_addc_u32 s9, s5, 0\ns_swappc_b64 s[30:31], s[8:9]";
    let own_call = "s_getpc_b64 s[8:9]\n1: s_add_u32 s8, s8, f-1b\ns_addc_u32 s9, s9, 0\ns_swappc_b64 s[30:31], s[8:9]";
    let skip = "s_add_u32 s30, s30, 4\ns_addc_u32 s31, s31, 0\ns_setpc_b64 s[30:31]";
    let rest = "s_sleep 1\ns_sleep 2\ns_endpgm";
    let read = "s_load_dword s6, s[4:5], 20\ns_waitcnt lgkmcnt(0)\ns_setpc_b64 s[30:31]";
    for (text, culprit) in [
        (program(&format!("{own_call}\n{rest}"), &function("f", skip)), "s_add_u32 s30"),
        (program(&format!("{own_call}\n{rest}\nf: {skip}"), ""), "s_add_u32 s30"),
        (program(&format!("{call}\n{rest}"), &function("f", read)), "s_getpc_b64"),
    ] {
        bench.build("old", &text, "");
        let message = bench.patch("old", &bench.source("old").replace("\ts_sleep 1", "s_nop 0\n\ts_sleep 1")).refused();
        assert!(message.contains(culprit), "{message}");
    }
}

#[test]
fn a_pointer_to_a_name_that_is_gone_is_refused() {
    let bench = Bench::new();
    let rest = format!("{}.data\n.quad f", function("f", "s_setpc_b64 s[30:31]"));
    bench.build("old", &program("s_endpgm", &rest), "");
    let source = bench.source("old").replace(".quad f", ".quad f2");
    assert!(bench.patch("old", &source).refused().contains("`f2` is not defined"));
    bench.patch("old", &format!("{source}\n.globl f2")).ok();
}

#[test]
fn a_symbol_with_the_name_of_a_label_comes_back() {
    let bench = Bench::new();
    let string = ".section .rodata.str1.1, \"aMS\", @progbits, 1\n.type .L.str,@object\n.L.str: .asciz \"text\"\n.size .L.str, 5";
    let code =
        "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, .L.str@rel32@lo+4\ns_addc_u32 s5, s5, .L.str@rel32@hi+12\ns_endpgm";
    bench.build("old", &program(code, string), "--format object");
    bench.patch("old", &bench.source("old")).ok();
    assert_eq!(bench.read("patched"), bench.read("old"));
}

#[test]
fn a_function_in_a_table_of_distances_counts_against_the_kernel() {
    let bench = Bench::new();
    let table = ".rodata\n.type _ZTV1A,@object\n_ZTV1A: .long 0, 0, f-_ZTV1A-8\n.size _ZTV1A, 12";
    let rest = format!("{}{table}", function("f", "v_mov_b32 v1, 0\ns_setpc_b64 s[30:31]"));
    bench.build("old", &program("s_swappc_b64 s[30:31], s[4:5]\ns_endpgm", &rest), "");
    let message = bench.patch("old", &bench.source("old").replace("v1, 0", "v9, 0")).refused();
    assert!(message.contains("v9 is past the 8 VGPRs"), "{message}");
}

#[test]
fn an_address_that_hits_a_start_may_still_have_a_bias() {
    let bench = Bench::new();
    let address =
        |of| format!("s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, {of}@rel32@lo+4\ns_addc_u32 s5, s5, {of}@rel32@hi+12");
    let variable = |name| format!(".type {name},@object\n{name}: .long 1, 2\n.size {name}, 8\n");
    let callees = ["f", "g"].map(|name| function(name, "s_sleep 1\ns_setpc_b64 s[30:31]")).concat();
    let build = |first: &str| {
        let hand_on = |of| format!("{}\ns_store_dwordx2 s[4:5], s[0:1], 0", address(of));
        let code = format!("{first}\n{}\n{}\ns_swappc_b64 s[30:31], s[8:9]\ns_endpgm", hand_on("f"), hand_on("b"));
        bench.build("old", &program(&code, &format!("{callees}.data\n{}{}", variable("a"), variable("b"))), "");
        bench.source("old").replacen("\ts_sleep 1", "s_nop 0\ns_sleep 1", 1)
    };
    // Nothing else would have kept `f` in the file.
    let grown = build("");
    bench.patch("old", &grown).ok();
    let grown_and_called = build("s_call_b64 s[30:31], f");
    assert!(bench.patch("old", &grown_and_called).refused().contains("or for data far from it"));
    bench.patch("old", &format!("{grown_and_called}\n.wavelens_movable")).ok();

    bench.write("wider.s", grown.replace(".size a", ".long 0\n.size a"));
    assert!(bench.run("asm wider.s -o new").refused().contains("this data must stay at"));
}

#[test]
fn reordered_code_leaves_its_debug_information_behind() {
    let bench = Bench::new();
    bench.build("old", &program("s_sleep 1\ns_sleep 2\ns_endpgm", ""), "-g");
    let source = bench.source("old");
    let swapped = source.replace("s_sleep 1", "FIRST").replace("s_sleep 2", "s_sleep 1").replace("FIRST", "s_sleep 2");
    let run = bench.patch("old", &swapped);
    assert!(run.status == 0 && run.errors.contains("is lost, but for the source lines"), "{run:?}");
    assert_ne!(bench.address("patched", "k"), bench.address("old", "k"));
    bench.patch("old", &source.replace("s_sleep 2", "s_sleep 3")).ok();
    assert_eq!(bench.address("patched", "k"), bench.address("old", "k"));
}
