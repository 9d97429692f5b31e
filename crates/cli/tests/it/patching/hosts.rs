//! Bundles, libraries, programs and archives.

use object::{Object, ObjectSection};

use super::meaning::assert_edited;
use super::{Bench, INSERTED, edited};

#[test]
fn unchanged_source_gives_the_very_same_file() {
    let bench = Bench::new();
    for file in
        "program.hsaco handwritten.hsaco pal.elf relocatable.o library.so plain.dll archive.a offload.bin".split(' ')
    {
        bench.patch(file, &format!("; a remark\r\n{}", bench.source(file).replace('\n', "\r\n"))).ok();
        assert!(bench.read("patched") == bench.read(file), "{file}");
    }
}

#[test]
fn containers_make_room_again_and_again() {
    let bench = Bench::new();
    for file in ["library.so", "plain.dll", "archive.a"] {
        let (mut original, mut count) = (file, 0);
        for _ in 0..2 {
            let source = bench.source(original).replace("\ts_endpgm", &edited("\ts_endpgm", 2000));
            bench.patch(original, &source).ok();
            let now = bench.run("dis patched").ok().matches(INSERTED).count();
            assert!(now > count && now == source.matches(INSERTED).count(), "{file}");
            (original, count) = ("patched", now);
        }
    }
}

#[test]
fn only_the_object_that_the_source_names_changes() {
    let bench = Bench::new();
    bench.patch("library.so", &edited(&bench.source("library.so -t gfx1100 -k fill"), 1)).ok();
    assert!(bench.run("dis patched -t gfx1100 -k fill").ok().contains(INSERTED));
    for others in ["-t gfx90a", "-k saxpy", "-k fill_shared"] {
        assert!(!bench.run(&format!("dis patched {others}")).ok().contains(INSERTED), "{others}");
    }
}

#[test]
fn a_dll_points_at_its_moved_bundle() {
    let bench = Bench::new();
    bench.patch("plain.dll", &edited(&bench.source("plain.dll"), 500)).ok();
    let bytes = bench.read("patched");
    let file = object::File::parse(&*bytes).unwrap();
    let record = file.section_by_name(".hipFatB").unwrap().data().unwrap();
    let section = file.section_by_name(".hip_fat").unwrap();
    assert_eq!(record[8..16], section.address().to_le_bytes());
    assert!(section.data().unwrap().starts_with(b"__CLANG_OFFLOAD_BUNDLE__"));
    // Windows refuses an image whose sections are out of order, or have a gap between them.
    let sections: Vec<_> = file.sections().map(|section| (section.address(), section.size())).collect();
    assert!(
        sections.windows(2).all(|pair| (pair[0].0 + pair[0].1).next_multiple_of(4096) == pair[1].0),
        "{sections:x?}"
    );
    assert_eq!(sections.last().unwrap().0, section.address());
    let original = bench.read("plain.dll");
    for old in
        object::File::parse(&*original).unwrap().sections().filter(|old| !old.name().unwrap().starts_with(".hip"))
    {
        assert_eq!(file.section_by_name(old.name().unwrap()).unwrap().data(), old.data());
    }
}

const TARGETS: &str = "--offload-arch=gfx90a --offload-arch=gfx1100";
const LOAD: &str = "./load /proc/self/cwd/HOST";

fn unbundle(bench: &Bench, bundle: &str, processor: &str, object: &str) {
    let entry = format!("hipv4-amdgcn-amd-amdhsa--{processor}");
    bench.tool(&format!(
        "clang-offload-bundler-22 --type=o --unbundle --targets={entry} --input={bundle} --output={object}"
    ));
}

#[test]
#[ignore = "needs LLVM 22 with clang"]
fn compressed_bundle() {
    let bench = Bench::new();
    bench.compile(&format!("{TARGETS} --cuda-device-only --offload-compress program.hip -o bundle"));
    bench.patch("bundle", &edited(&bench.source("bundle -t gfx90a"), 9)).ok();
    for processor in ["gfx1100", "gfx90a"] {
        unbundle(&bench, "bundle", processor, "old.co");
        unbundle(&bench, "patched", processor, "new.co");
        assert_eq!(bench.read("old.co") == bench.read("new.co"), processor == "gfx1100");
    }
    assert_edited(&bench, "old.co", "new.co");
    // The hash in the header is the start of the MD5 of the unpacked bundle.
    bench.write("unpacked", zstd::decode_all(&bench.read("patched")[32..]).unwrap());
    let hash: String = bench.read("patched")[24..32].iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(hash, bench.tool("md5sum unpacked")[..16]);
}

/// Patches the first of a host's two bundles, and runs `load`, in which runtime.c writes out what the host registers.
fn registers_the_patched_bundle(bench: &Bench, host: &str, load: &str, count: usize) {
    bench.tool(&load.replace("HOST", host));
    let second = bench.read("found-1");
    unbundle(bench, "found-0", "gfx1100", "old.co");
    let source = bench.source(&format!("{host} -t gfx1100"));
    bench.patch(host, &edited(&source[..source.rfind(".wavelens_source").unwrap()], count)).ok();
    bench.tool(&load.replace("HOST", "patched"));
    assert!(bench.read("found-1") == second);
    unbundle(bench, "found-0", "gfx1100", "new.co");
    assert_edited(bench, "old.co", "new.co");
}

fn objects_for_a_host() -> Bench {
    let bench = Bench::new();
    bench.compile(&format!("{TARGETS} -fPIC -c --offload-compress program.hip -o program.o"));
    bench.compile(&format!("{TARGETS} -fPIC -c fill.hip -o fill.o"));
    bench.tool("clang-22 -rdynamic runtime.c -o load");
    bench
}

/// Packagers strip what they ship. The result must register the same bundles, and can be patched again.
fn survives_stripping(bench: &Bench, load: &str) {
    survives(bench, load, &["llvm-strip-22", "strip"]);
}

fn survives(bench: &Bench, load: &str, strips: &[&str]) {
    let found = || ["found-0", "found-1"].map(|name| bench.read(name));
    let before = found();
    for strip in strips {
        bench.tool(&format!("{strip} patched -o stripped"));
        bench.tool(&load.replace("HOST", "stripped"));
        assert!(found() == before, "{strip}");
    }
    let source = bench.source("stripped -t gfx1100");
    let first = &source[..source.rfind(".wavelens_source").unwrap()];
    bench.patch("stripped", &first.replacen("\ts_endpgm", &edited("\ts_endpgm", 4000), 1)).ok();
    bench.tool("strip patched");
    bench.tool(&load.replace("HOST", "patched"));
    let after = found();
    assert!(after[0].len() > before[0].len() + 8000 && after[1] == before[1]);
}

#[test]
#[ignore = "needs LLVM 22 with clang, GNU binutils and Linux"]
fn hosts_load_and_find_their_bundles() {
    let bench = objects_for_a_host();
    let lld = ["-s", "-Wl,-z,pack-relative-relocs,--build-id=none"].map(|flags| format!("--ld-path=ld.lld-22 {flags}"));
    for flags in ["-fuse-ld=bfd", "-fuse-ld=bfd -Wl,-z,noseparate-code", &lld[0], &lld[1]] {
        bench.tool(&format!("clang-22 -shared {flags} program.o fill.o -o host.so"));
        registers_the_patched_bundle(&bench, "host.so", LOAD, 12);
        survives_stripping(&bench, LOAD);
    }
    for flags in ["-no-pie", "-pie --ld-path=ld.lld-22"] {
        bench.tool(&format!("clang-22 {flags} runtime.c program.o fill.o -o host"));
        std::fs::remove_file(bench.0.path().join("patched")).unwrap();
        registers_the_patched_bundle(&bench, "host", "./HOST", 12);
        survives_stripping(&bench, "./HOST");
    }
}

#[test]
#[ignore = "needs LLVM 22 with clang, GNU binutils and Linux"]
fn a_large_section_is_not_in_the_file_twice() {
    let bench = objects_for_a_host();
    bench.write("large.hip", "__attribute__((device)) int large[1 << 17] = {1};");
    bench.compile(&format!("{TARGETS} -fPIC -c large.hip -o large.o"));
    bench.tool("clang-22 -shared --ld-path=ld.lld-22 program.o large.o -o host.so");
    registers_the_patched_bundle(&bench, "host.so", LOAD, 12);
    assert!(bench.read("patched").len() < bench.read("host.so").len() * 5 / 4);
    survives_stripping(&bench, LOAD);
}

#[test]
#[ignore = "needs LLVM 22 with clang, GNU binutils and Linux"]
fn a_bundle_that_only_code_leads_to_stays_where_it_is() {
    let bench = objects_for_a_host();
    bench.compile(&format!("{TARGETS} --cuda-device-only fill.hip -o bundle"));
    let by_hand = r#"
        asm(".pushsection .hip_fatbin, \"a\"; .p2align 12; bundle: .incbin \"bundle\"; .popsection");
        extern const char bundle[] __attribute__((visibility("hidden")));
        void *__hipRegisterFatBinary(const void *);
        __attribute__((constructor)) static void start(void) { __hipRegisterFatBinary((const char *[]){0, bundle}); }"#;
    bench.write("by_hand.c", by_hand);
    bench.tool("clang-22 -shared -fPIC program.o by_hand.c -o host.so");
    registers_the_patched_bundle(&bench, "host.so", LOAD, 12);
    survives_stripping(&bench, LOAD);
}

#[test]
#[ignore = "needs LLVM 22 with clang, GNU binutils and Linux"]
fn a_table_of_segments_that_another_tool_has_moved_comes_back() {
    let bench = objects_for_a_host();
    bench.tool("clang-22 -shared -fuse-ld=bfd program.o fill.o -o host.so");
    let mut host = bench.read("host.so");
    let end = host.len() as u64;
    host.extend_from_within(64..64 + 56 * usize::from(host[56]));
    host[32..40].copy_from_slice(&end.to_le_bytes());
    bench.write("host.so", host);
    registers_the_patched_bundle(&bench, "host.so", LOAD, 12);
    survives_stripping(&bench, LOAD);
}

#[test]
#[ignore = "needs LLVM 22 with clang, GNU binutils and Linux"]
fn a_static_program_can_be_stripped_or_is_refused() {
    let bench = objects_for_a_host();
    for linker in ["-fuse-ld=bfd", "--ld-path=ld.lld-22"] {
        bench.tool(&format!("clang-22 -static {linker} -Wl,--build-id=sha1 runtime.c program.o fill.o -o host"));
        registers_the_patched_bundle(&bench, "host", "./HOST", 12);
        let build_id = |file: &str| {
            let notes = bench.tool(&format!("readelf --notes {file}"));
            notes.lines().find(|line| line.contains("Build ID")).unwrap().to_owned()
        };
        assert_eq!(build_id("patched"), build_id("host"));
        // llvm-strip refuses what GNU ld links with `-static`, patched or not.
        survives(&bench, "./HOST", &["strip"]);
    }
    // Nothing in this one can give way to a longer table of segments.
    bench.tool("clang-22 -static --ld-path=ld.lld-22 -Wl,--build-id=none runtime.c program.o fill.o -o host");
    let source = bench.source("host -t gfx1100");
    let message = bench.patch("host", &source.replace("\ts_endpgm", &edited("\ts_endpgm", 4000))).refused();
    assert!(message.contains("link again"), "{message}");
}

#[test]
fn what_follows_the_last_section_stays_last() {
    let bench = Bench::new();
    for file in ["library.so", "plain.dll"] {
        bench.write("installer", [&bench.read(file)[..], b"payload"].concat());
        let source = bench.source("installer").replace("\ts_endpgm", &edited("\ts_endpgm", 2000));
        bench.patch("installer", &source).ok();
        let with_payload = bench.read("patched");
        bench.patch(file, &source).ok();
        assert!(with_payload == [&bench.read("patched")[..], b"payload"].concat(), "{file}");
    }
}

#[test]
#[ignore = "needs LLVM 22 with clang, and Linux"]
fn a_patched_archive_links() {
    let bench = objects_for_a_host();
    for format in ["gnu", "bsd", "coff"] {
        bench.tool(&format!("llvm-ar-22 rcs --format={format} {format}.a program.o fill.o"));
        bench.patch(&format!("{format}.a"), &edited(&bench.source(&format!("{format}.a -t gfx1100")), 12)).ok();
        let symbols = |file: &str| bench.tool(&format!("llvm-nm-22 --print-armap -j {file}"));
        assert_eq!(symbols("patched"), symbols(&format!("{format}.a")));
        for (archive, object) in [(&*format!("{format}.a"), "old.co"), ("patched", "new.co")] {
            bench.tool(&format!("clang-22 -shared --ld-path=ld.lld-22 -Wl,-u,first,-u,fill {archive} -o host.so"));
            bench.tool("./load /proc/self/cwd/host.so");
            unbundle(&bench, "found-0", "gfx1100", object);
        }
        assert_edited(&bench, "old.co", "new.co");
    }
}
