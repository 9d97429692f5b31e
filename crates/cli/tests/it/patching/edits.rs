//! Edits to one code object.

use super::meaning::assert_edited;
use super::{Bench, edited};
use crate::program::kernel;

#[test]
#[ignore = "needs LLVM 22 with clang"]
fn addresses_follow_edits() {
    let bench = Bench::new();
    for processor in ["gfx803", "gfx942", "gfx1201", "gfx1250"] {
        let device = format!("--cuda-device-only --no-gpu-bundle-output --offload-arch={processor} program.hip");
        bench.compile(&format!("{device} -S -o program.s"));
        let mut source = String::from_utf8(bench.read("program.s")).unwrap();
        // Globals that another file may replace are reached through the global offset table.
        for name in ["cursor", "totals"].iter().filter(|_| processor != "gfx1250") {
            source = source
                .replace(&format!("\t.protected\t{name}"), "")
                .replace(&format!("{name}@rel32"), &format!("{name}@gotpcrel32"));
        }
        bench.write("program.s", source);
        bench.tool(&format!(
            "llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu={processor} -filetype=obj program.s -o program.o"
        ));
        bench.tool("ld.lld-22 -shared program.o -o old.co");
        for (choice, count) in [("", 1), ("", 40), ("-k sum", 40), ("-k first", 7)] {
            bench.patch("old.co", &edited(&bench.source(&format!("old.co {choice}")), count)).ok();
            assert_edited(&bench, "old.co", "patched");
        }
        bench.patch("program.o", &edited(&bench.source("program.o"), 3)).ok();
        bench.tool("ld.lld-22 -shared patched -o new.co");
        assert_edited(&bench, "old.co", "new.co");

        let source = edited(&bench.source("old.co --llvm"), 2);
        bench.write("llvm.s", &source);
        bench.tool(&format!(
            "llvm-mc-22{} llvm.s -o llvm.o",
            source.lines().next().unwrap().strip_prefix("; llvm-mc").unwrap()
        ));
        bench.tool("ld.lld-22 -shared llvm.o -o new.co");
        assert_edited(&bench, "old.co", "new.co");
    }
}

#[test]
fn an_edit_that_moves_nothing_changes_only_its_bytes() {
    let bench = Bench::new();
    let source = bench.source("program.hsaco -k sum").replace("s_and_b32 s12, s12, 7", "s_and_b32 s12, s12, 3");
    bench.patch("program.hsaco", &source).ok();
    let changes: Vec<_> =
        std::iter::zip(bench.read("program.hsaco"), bench.read("patched")).filter(|(a, b)| a != b).collect();
    // Inline constants count from 128.
    assert_eq!(changes, [(128 + 7, 128 + 3)]);
}

#[test]
fn descriptors_and_metadata_of_two_sources_take_effect() {
    let bench = Bench::new();
    for (name, size) in [("first", 64), ("second", 70000)] {
        let source = bench
            .source(&format!("program.hsaco -k {name}"))
            .replace("group_segment_fixed_size 0", &format!("group_segment_fixed_size {size}"));
        bench.write(
            name,
            source.replace(".max_flat_workgroup_size: 1024", &format!(".max_flat_workgroup_size: {size}")),
        );
    }
    bench.run("patch program.hsaco first second -o patched").ok();
    for (name, size) in [("first", 64), ("second", 70000)] {
        let source = bench.source(&format!("patched -k {name}"));
        assert!(
            source.contains(&format!("group_segment_fixed_size {size}\n"))
                && source.contains(&format!("workgroup_size: {size}\n"))
        );
    }
    assert!(bench.run("patch program.hsaco first first -o patched").refused().contains("replaced twice"));
}

#[test]
fn source_of_another_file_is_refused() {
    let bench = Bench::new();
    let message = bench.patch("wave64.hsaco", &bench.source("program.hsaco")).refused();
    assert!(message.contains("edited.s:1: this source belongs to another file"), "{message}");
    assert!(bench.patch("program.hsaco", "s_endpgm").refused().contains("`.wavelens_origin`"));
    assert!(!bench.0.path().join("patched").exists());
}

#[test]
fn errors_name_the_line_of_the_users_file() {
    let bench = Bench::new();
    for arguments in ["library.so", "library.so -k fill_shared"] {
        let mut source = bench.source(arguments);
        let at = source.rfind("\ts_endpgm").unwrap();
        source.insert_str(at, "\ts_nopp 0\n");
        let message = bench.patch("library.so", &source).refused();
        assert!(message.contains(&format!("edited.s:{}:2", source[..at].lines().count() + 1)), "{message}");
    }
}

#[test]
fn registers_past_the_allocation() {
    let bench = Bench::new();
    let code = "v_mov_b32 v9, 0\ns_endpgm";
    bench.write("k.s", kernel("k", code, ".amdhsa_accum_offset 8"));
    bench.run("asm -t gfx90a --no-check k.s -o k.co").ok();
    let source = bench.source("k.co");
    let with = |line: &str| source.replace("\ts_endpgm", &format!("\t{line}\n\ts_endpgm"));
    // It came with v9 among 8 VGPRs.
    bench.patch("k.co", &with("v_mov_b32 v8, v9\n\tv_accvgpr_write_b32 a7, 0")).ok();
    for (line, advice) in [
        ("v_mov_b32 v10, 0", "raise `.amdhsa_accum_offset` to 12 and `.amdhsa_next_free_vgpr` to 20"),
        ("v_accvgpr_write_b32 a8, 0", "raise `.amdhsa_next_free_vgpr` to 17"),
        ("s_mov_b32 s40, 0", "raise `.amdhsa_next_free_sgpr` to 41"),
    ] {
        let message = bench.patch("k.co", &with(line)).refused();
        assert!(message.contains(advice) && message.contains(line), "{message}");
    }
    bench.patch("k.co", &with("v_mov_b32 v10, 0").replace("accum_offset 8", "accum_offset 12")).ok();

    let callee = bench.source("program.hsaco -k sum").replace("\ts_setpc", "\tv_mov_b32 v99, 0\n\ts_setpc");
    assert!(bench.patch("program.hsaco", &callee).refused().contains("the descriptor of `first`"));
}

#[test]
fn source_lines_follow_edits() {
    let bench = Bench::new();
    let lines = |file: &str| {
        let listing = bench.run(&format!("dis --lines {file}")).ok();
        let is_own_line = |line: &&str| line.contains(".hip:") && !line.contains("inlined at");
        listing.lines().filter(is_own_line).map(String::from).collect::<Vec<_>>()
    };
    let run = bench.patch("relocatable.o", &bench.source("relocatable.o").replace("\ts_wait", "\ts_nop 0\n\ts_wait"));
    assert_eq!(run.status, 0);
    assert!(run.errors.contains("is lost, but for the source lines"), "{}", run.errors);
    assert!(!lines("patched").is_empty());
    assert_eq!(lines("patched"), lines("relocatable.o"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn unwind_tables_follow_edits() {
    let bench = Bench::new();
    let link = |name: &str, code: &str| {
        let function = |name| {
            format!(".type {name},@function\n{name}: .cfi_startproc\n{code}\n.cfi_endproc\n.size {name}, .-{name}\n")
        };
        bench.write("in.s", function("f") + &function("g"));
        bench.tool("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=gfx900 -filetype=obj in.s -o in.o");
        bench.tool(&format!("ld.lld-22 -shared in.o -o {name}"));
    };
    let ranges = |name: &str| {
        let dump = bench.tool(&format!("llvm-dwarfdump-22 --eh-frame {name}"));
        dump.lines().filter_map(|line| Some(line.split_once(" pc=")?.1.to_owned())).collect::<Vec<_>>()
    };
    link("old.co", "s_endpgm");
    bench.patch("old.co", &bench.source("old.co").replace("\ts_endpgm", "s_sleep 1\ns_endpgm")).ok();
    assert_eq!(ranges("patched").len(), 2);
    let range = |line: &str| {
        let [start, size] = [0, 1].map(|at| u64::from_str_radix(line.split(' ').nth(at).unwrap(), 16).unwrap());
        assert_eq!(size, 8);
        format!("{start:08x}...{:08x}", start + size)
    };
    let symbols = bench.tool("llvm-nm-22 -S patched");
    assert_eq!(ranges("patched"), symbols.lines().filter(|line| line.contains(" t ")).map(range).collect::<Vec<_>>());
}
