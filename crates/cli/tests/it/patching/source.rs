//! The format of source.

use object::{Object, ObjectSection};

use super::Bench;
use crate::program::{assemble, kernel};

#[test]
fn stored_source_of_version_1_opens() {
    let bench = Bench::new();
    for stored in ["version1.s", "version1-kernel.s"] {
        bench.run(&format!("patch program.hsaco {stored} -o patched")).ok();
        assert!(bench.read("patched") == bench.read("program.hsaco"));
    }
    bench.run("asm version1.s -o built").ok();
    let files = ["built", "program.hsaco"].map(|name| bench.read(name));
    for name in [".text", ".rodata", ".data", ".bss", ".note", ".rela.dyn"] {
        let [built, linked] = files.each_ref().map(|bytes| {
            let file = object::File::parse(&**bytes).unwrap();
            let section = file.section_by_name(name).unwrap();
            (section.address(), section.size(), section.data().unwrap())
        });
        assert_eq!(built, linked, "{name}");
    }
}

#[test]
fn later_versions_and_several_objects_are_refused() {
    let bench = Bench::new();
    bench.write("later.s", bench.source("program.hsaco").replace(".wavelens_source 2", ".wavelens_source 999"));
    assert!(bench.run("asm later.s -o out").refused().contains("use a later release"));
    bench.write("all.s", bench.source("library.so"));
    assert!(bench.run("asm all.s -o out").refused().contains("a second code object"));
}

#[test]
fn any_bytes_come_back() {
    let (bench, mut random) = (Bench::new(), fastrand::Rng::with_seed(1));
    for target in ["gfx600", "gfx803", "gfx950", "gfx1030 --wave 64", "gfx1100", "gfx1250"] {
        bench.write("code", (0..40_003).map(|_| random.u8(..)).collect::<Vec<_>>());
        bench.write("code.s", bench.source(&format!("--from raw -t {target} code")));
        assert_eq!(bench.run("asm --format raw code.s -o again").status, 0);
        assert!(bench.read("again") == bench.read("code"), "{target}");
    }
}

/// Source made from the code of `before` and given one more instruction at `s_nop 7` is the code with it there.
fn follows(target: &str, before: &str) {
    let bench = Bench::new();
    let raw = |name: &str, text: &str| {
        bench.write("in.s", text);
        bench.run(&format!("asm -t {target} --format raw in.s -o {name}")).ok();
        bench.read(name)
    };
    let grow = |text: &str| text.replace("s_nop 7", "s_nop 7\ns_nop 1");
    raw("code", before);
    let source = bench.source(&format!("--from raw -t {target} code"));
    assert_eq!(raw("edited", &grow(&source)), raw("expected", &grow(before)), "{source}");
}

#[test]
fn every_spelling_of_a_distance_follows() {
    let far = "s_getpc_b64 s[0:1]\n1: s_add_u32 s0, s0, (2f-1b)&0xffffffff\ns_addc_u32 s1, s1, (2f-1b)>>32\n";
    follows("gfx900", &format!("{far}s_setpc_b64 s[0:1]\ns_nop 7\n2: s_endpgm"));
    follows(
        "gfx900",
        "2: s_nop 7\ns_getpc_b64 s[0:1]\n1: s_sub_u32 s0, s0, 1b-2b\ns_subb_u32 s1, s1, 0\ns_setpc_b64 s[0:1]",
    );
    follows("gfx900", "s_getpc_b64 s[0:1]\ns_add_i32 s2, 2f-.-4, 4\ns_add_u32 s0, s0, s2\ns_nop 7\n2: s_endpgm");
    follows("gfx900", "s_getpc_b64 s[0:1]\n.wavelens_number n, 2f-.\ns_add_u32 s0, s0, n\ns_nop 7\n2: s_endpgm");
    follows("gfx1250", "s_add_pc_i64 2f-1f\n1: s_nop 7\n2: s_endpgm");
    follows("gfx1250", "s_get_pc_i64 s[0:1]\n1: s_add_nc_u64 s[0:1], s[0:1], 2f-1b words:2\ns_nop 7\n2: s_endpgm");
    follows("gfx900", "s_branch 1f+4\ns_nop 7\n1: s_mov_b32 s0, 0xbf810000");
}

#[test]
fn awkward_names_come_back() {
    let bench = Bench::new();
    let code = r#"s_branch a
a: s_branch b
b: s_branch c
c: s_branch d
d: s_endpgm
.local d
.wavelens_name a, "v0"
.wavelens_name b, "twin"
.wavelens_name c, "twin"
.wavelens_name d, ".L0""#;
    assemble(bench.0.path(), "old", "gfx1030", &kernel(r#"k \"x\"; \012\377"#, code, ""));
    bench.write("old.s", bench.source("old"));
    bench.run("asm old.s -o new").ok();
    let body = |file| bench.source(file).split_once(".amdgcn_target").unwrap().1.to_owned();
    assert_eq!(body("new"), body("old"));
    assert!(body("new").contains(".wavelens_name \"$1.twin\", \"twin\""));
}

#[test]
fn the_filling_of_unused_sources_is_stated_once() {
    let bench = Bench::new();
    let filled = "v_add_f32_e64 v0, v1, v2\nv_not_b32_e64 v0, v1\ns_endpgm";
    // One has the unused source of earlier LLVM.
    let mixed = format!(".long 0xd5030000, 0x00020501\n{filled}");
    let text = format!(".wavelens_fill_sources 1\n{}{}", kernel("a", filled, ""), kernel("b", &mixed, ""));
    bench.write("in.s", text);
    bench.run("asm -t gfx1100 in.s -o k.co").ok();
    let whole = bench.source("k.co");
    assert_eq!([".wavelens_fill_sources", "stray:"].map(|word| whole.matches(word).count()), [1, 1], "{whole}");

    // Source from before the directive has a `stray:` on each line.
    let part = bench.source("-k a k.co");
    let earlier = part.replace(".wavelens_fill_sources 1\n", "").replace("v1, v2\n", "v1, v2 stray:1<<57\n");
    for source in [whole, part, earlier.replace("v0, v1\n", "v0, v1 stray:0x201<<48\n")] {
        bench.write("k.s", &source);
        bench.run("patch k.co k.s -o patched").ok();
        assert!(bench.read("patched") == bench.read("k.co"), "{source}");
    }

    let mut random = fastrand::Rng::with_seed(2);
    let start = [0xd503_0000_u32, 0x0202_0501].repeat(2048);
    let any = (0..8000).map(|at| if at % 3 == 0 { 0xd400_0000 | random.u32(..1 << 26) } else { random.u32(..) });
    bench.write("code", Vec::from_iter(start.into_iter().chain(any).flat_map(u32::to_le_bytes)));
    let source = bench.source("--from raw -t gfx1250 code");
    assert!(source.contains(".wavelens_fill_sources 1"));
    bench.write("code.s", source);
    assert_eq!(bench.run("asm --format raw code.s -o again").status, 0);
    assert!(bench.read("again") == bench.read("code"));
}
