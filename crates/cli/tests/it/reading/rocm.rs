//! What ROCm's packages keep their code in, and AMD's older formats. `fixtures/packages/build.py` makes the files.

use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;

use object::write::{Object, Symbol, SymbolSection};
use tempfile::TempDir;

use super::*;

const LIBRARY: &str = "split/lib/libh.so";
const ARCHIVE: &str = "split/.kpack/demo_gfx1100.kpack";

/// The files that hold `wave64.hsaco` and `handwritten.hsaco`, in that order.
const PAIRS: [&str; 5] = ["plain.kpack", "kernels.aks2", "kernels.kdb", "cache.ukdb", "offload-v2.bin"];

const POINTER: &[u8] = b"version https://git-lfs.github.com/spec/v1\r\noid sha256:00\r\nsize 1234\r\n";

fn packaged(name: &str) -> Vec<u8> {
    fs::read(fixtures("packages").join(name)).unwrap()
}

fn folder_of(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

fn wheel_of(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn command(folder: &Path, words: &str) -> Run {
    run_in(folder, &words.split(' ').collect::<Vec<_>>(), b"")
}

/// The code objects that `extract` finds.
fn objects(folder: &Path, arguments: &str) -> Vec<Vec<u8>> {
    let written = command(folder, &format!("extract {arguments} -o extracted")).ok();
    written.lines().map(|path| fs::read(folder.join(path)).unwrap()).collect()
}

/// Writes `edited.s`, in which the first kernel has `count` more instructions.
fn grow(folder: &Path, arguments: &str, count: usize) {
    let source = command(folder, &format!("dis --format source {arguments}")).ok();
    let more = "\ts_nop 7\n".repeat(count) + "\ts_endpgm";
    fs::write(folder.join("edited.s"), source.replacen("\ts_endpgm", &more, 1)).unwrap();
}

#[test]
fn each_format_gives_back_the_objects_that_went_in() {
    let both = [file("wave64.hsaco"), file("handwritten.hsaco")];
    for name in PAIRS {
        let bytes = packaged(name);
        let folder = folder_of(&[(&format!("in/{name}"), &bytes), ("in.whl", &wheel_of(&[(name, &bytes)]))]);
        for input in [&format!("in/{name}"), "in", "in.whl"] {
            assert!(objects(folder.path(), input) == both, "{name} as {input}");
        }
        assert!(objects(folder.path(), "in -t gfx1030") == both[1..], "{name}");
    }
}

#[test]
fn a_cut_or_changed_file_gets_an_error_that_names_it() {
    for name in PAIRS.into_iter().chain([ARCHIVE, "old-opencl.bin"]) {
        let bytes = packaged(name);
        for size in [4, 10, 30, bytes.len() / 2, bytes.len() - 20] {
            assert!(pipe(&["ls", "-"], &bytes[..size]).refused().starts_with("error: <stdin>"), "{name}, {size}");
        }
    }
    let changed = |name, place: &[u8], distance: usize| {
        let mut bytes = packaged(name);
        let at = find(&bytes, place) + distance;
        bytes[at] ^= 2;
        pipe(&["ls", "-"], &bytes).refused()
    };
    assert!(changed("kernels.kdb", b"\x7fELF", 9).contains("(conv.cpp.o#2): its bytes do not have the MD5"));
    assert!(changed("kernels.kdb", b"BZh9", 20).contains("(conv.cpp.o#1): it cannot be unpacked"));
    assert!(changed("kernels.aks2", b"7zXZ", 200).contains("it cannot be unpacked"));
    assert!(changed("kernels.aks2", b"AKS2", 8 + 1).contains("its directory is cut short"));
    assert!(changed("plain.kpack", b"KPAK", 4).contains("unknown version 3"));
    assert!(changed("plain.kpack", b"\xa4none", 1).contains("unknown compression scheme `lone`"));
    assert!(changed(ARCHIVE, b"original_size", 15).contains("bytes that are stated for it"));
}

#[test]
fn a_stated_size_is_held_against_the_limit_before_anything_is_unpacked() {
    let mut bytes = packaged("kernels.aks2");
    bytes[4..8].fill(0xff);
    assert!(pipe(&["ls", "-"], &bytes).refused().contains("over the limit of 1073741824 bytes"));
    let mut bytes = packaged(ARCHIVE);
    let at = find(&bytes, b"original_size") + 13;
    bytes.splice(at..at + 3, [0xcf, 1, 0, 0, 0, 0, 0, 0, 0]);
    assert!(pipe(&["ls", "-"], &bytes).refused().contains("bytes unpacked from one .kpack or .kdb file"));
}

#[test]
fn rows_that_are_still_in_the_log_are_not_missed_in_silence() {
    let folder = folder_of(&[("cache.ukdb", &packaged("cache.ukdb")), ("cache.ukdb-wal", b"frames")]);
    assert!(command(folder.path(), "ls .").refused().contains("cache.ukdb-wal"));
}

#[test]
fn a_split_package_has_its_code_once_from_wherever_it_is_named() {
    let (library, archive) = (packaged(LIBRARY), packaged(ARCHIVE));
    let files = [(LIBRARY, &library[..]), (ARCHIVE, &archive)];
    let folder = folder_of(&[files[0], files[1], ("all.whl", &wheel_of(&files))]);
    for input in [LIBRARY, ARCHIVE, "split", "split/lib", "all.whl"] {
        assert_eq!(kernels(&command(folder.path(), &format!("ls --format json {input}")).ok()), ["gfx1100 k"]);
    }
    assert!(command(folder.path(), &format!("ls {LIBRARY} -t gfx942")).refused().contains("only code for gfx1100"));
}

#[test]
fn a_library_whose_code_is_nowhere_fails_the_command() {
    let (library, other) = (packaged(LIBRARY), file("wave64.hsaco"));
    let files = [(LIBRARY, &library[..]), ("split/other.co", &other)];
    let folder = folder_of(&[files[0], files[1], ("host.whl", &wheel_of(&files))]);
    let is_refused = |input: &str| {
        let message = command(folder.path(), &format!("ls {input}")).refused();
        message.contains("libh.so") && message.contains("../.kpack/demo_@GFXARCH@.kpack")
    };
    assert!([LIBRARY, "split", "host.whl"].into_iter().all(is_refused));
    // This archive is for another library.
    fs::create_dir(folder.path().join("split/.kpack")).unwrap();
    fs::write(folder.path().join(ARCHIVE), packaged("plain.kpack")).unwrap();
    assert!(is_refused(LIBRARY));
}

#[test]
fn patching_a_split_package_writes_its_archive() {
    let folder = folder_of(&[(LIBRARY, &packaged(LIBRARY)), (ARCHIVE, &packaged(ARCHIVE))]);
    let folder = folder.path();
    grow(folder, LIBRARY, 2000);
    assert!(
        command(folder, &format!("patch {LIBRARY} edited.s -o {LIBRARY}")).refused().contains("demo_gfx1100.kpack")
    );
    assert!(fs::read(folder.join(LIBRARY)).unwrap() == packaged(LIBRARY));
    command(folder, &format!("patch {ARCHIVE} edited.s -o direct")).ok();
    command(folder, "patch split edited.s -o searched.kpack").ok();
    command(folder, &format!("patch {LIBRARY} edited.s -o {ARCHIVE}")).ok();
    let [direct, searched, followed] =
        ["direct", "searched.kpack", ARCHIVE].map(|name| fs::read(folder.join(name)).unwrap());
    assert!(direct == searched && direct == followed);
    assert_eq!(command(folder, &format!("dis {LIBRARY}")).ok().matches("s_nop 7").count(), 2000);
}

#[test]
fn an_object_that_grows_pushes_the_next_one_on() {
    for name in ["plain.kpack", "offload-v2.bin"] {
        let folder = folder_of(&[(name, &packaged(name)), ("alone", &file("wave64.hsaco"))]);
        let folder = folder.path();
        grow(folder, "alone", 2000);
        command(folder, "patch alone edited.s -o alone").ok();
        command(folder, &format!("patch {name} edited.s -o {name}")).ok();
        assert!(
            objects(folder, name) == [fs::read(folder.join("alone")).unwrap(), file("handwritten.hsaco")],
            "{name}"
        );
    }
}

#[test]
fn a_bundle_may_spell_its_triples_as_llvm_23_does() {
    let (object, name) = (file("wave64.hsaco"), "hipv4-amdgpu12.01-amd-amdhsa-unknown-gfx1201");
    let table = [1, 56 + name.len(), object.len(), name.len()].map(|number| (number as u64).to_le_bytes()).concat();
    let bundle = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &table, name.as_bytes(), &object].concat();
    assert!(pipe(&["ls", "-t", "gfx1201", "-"], &bundle).ok().contains("saxpy"));
    assert!(pipe(&["ls", "-t", "gfx1200", "-"], &bundle).refused().contains("only code for gfx1201"));
}

#[test]
fn files_that_should_hold_code_are_named_and_others_are_passed_over() {
    let (code, zipped) = (file("wave64.hsaco"), zstd::encode_all(&b"anything"[..], 1).unwrap());
    let mut other_database = packaged("kernels.kdb");
    other_database[100..1024].fill(0);
    let quiet = [
        ("good.co", &code[..]),
        ("photo.png", POINTER),
        ("ld.so.8.zst", &zipped),
        ("rules.co", b"define flow"),
        ("tuning.db", &other_database),
    ];
    let loud = [
        ("libk.so.1.2", POINTER, "Git LFS"),
        ("gfx90a.kdb.bz2", POINTER, "Git LFS"),
        ("k.co.zst", &zipped, "unpack it"),
        ("failed.hsaco", b"", "is empty"),
        ("K.HSACO", b"<html>", "does not start as a .hsaco file"),
    ];
    let both_ways =
        |files: &[(&str, &[u8])]| [command(folder_of(files).path(), "ls ."), pipe(&["ls", "-"], &wheel_of(files))];
    assert!(both_ways(&quiet).into_iter().all(|run| run.ok().contains("saxpy")));
    for (name, bytes, cause) in loud {
        for run in both_ways(&[quiet[0], (name, bytes)]) {
            assert!(run.out.contains("saxpy"));
            let message = run.refused();
            assert!(message.contains(name) && message.contains(cause), "{message}");
        }
    }
    for arguments in [&["ls", "-"][..], &["dis", "-t", "gfx900", "-"], &["asm", "-t", "gfx900", "-", "-o", "-"]] {
        assert!(pipe(arguments, POINTER).refused().contains("`git lfs pull`"));
    }
}

#[test]
fn version_1_is_read_and_patched_where_nothing_moves() {
    for name in ["hsa-v1.elf", "old-opencl.bin"] {
        let (folder, old) = (folder_of(&[(name, &packaged(name))]), packaged(name));
        let folder = folder.path();
        let listing = command(folder, &format!("dis {name}")).ok();
        assert!(
            listing.contains("gfx803, code object version 1") && listing.contains("idle:\n\ts_endpgm"),
            "{listing}"
        );
        grow(folder, name, 1);
        assert!(command(folder, &format!("patch {name} edited.s -o new")).refused().contains("keeps every size"));
        let source = command(folder, &format!("dis --format source {name}")).ok();
        fs::write(folder.join("edited.s"), source.replace("s_endpgm", "s_endpgm 1")).unwrap();
        command(folder, &format!("patch {name} edited.s -o new")).ok();
        let mut expected = old.clone();
        expected[find(&old, &0xbf81_0000_u32.to_le_bytes())] = 1;
        assert!(fs::read(folder.join("new")).unwrap() == expected, "{name}");
    }
}

#[test]
fn the_symbols_of_amds_driver_start_without_an_empty_one() {
    let mut bytes = packaged("hsa-v1.elf");
    let table = 0x190;
    bytes[table..table + 48].rotate_left(24);
    assert_eq!(kernels(&pipe(&["ls", "--format", "json", "-"], &bytes).ok()), ["gfx803 idle"]);
}

#[test]
fn a_function_of_early_version_2_has_a_header_too() {
    let mut bytes = packaged("hsa-v1.elf");
    // The type of the one symbol: a global function.
    bytes[0x190 + 24 + 4] = 0x12;
    let code = json_lines(&pipe(&["dis", "--format", "json", "-"], &bytes).ok());
    assert_eq!((code.len(), &code[0]["text"]), (1, &"s_endpgm".into()));
}

/// An ELF file for `machine`, in which `symbol` covers all of `.text`.
fn elf(machine: u16, flags: u32, symbol: &str, text: &[u8]) -> Vec<u8> {
    let mut elf = Object::new(object::BinaryFormat::Elf, object::Architecture::I386, object::Endianness::Little);
    elf.flags = object::FileFlags::Elf { os_abi: 0, abi_version: 0, e_flags: flags };
    let section = elf.section_id(object::write::StandardSection::Text);
    elf.append_section_data(section, text, 1);
    elf.add_symbol(Symbol {
        name: symbol.into(),
        value: 0,
        size: text.len() as u64,
        kind: object::SymbolKind::Text,
        scope: object::SymbolScope::Compilation,
        weak: false,
        section: SymbolSection::Section(section),
        flags: object::SymbolFlags::None,
    });
    let mut bytes = elf.write().unwrap();
    bytes[18..20].copy_from_slice(&machine.to_le_bytes());
    bytes
}

#[test]
fn the_oldest_opencl_binaries_have_bare_kernels() {
    let end = 0xbf81_0000_u32.to_le_bytes();
    let cal = |machine| elf(machine, 0, "__OpenCL_add_kernel", &elf(0x7d, 0, "", &end));
    let with_header = [&8_u64.to_le_bytes()[..], &[0; 16], &256_u64.to_le_bytes(), &[0; 232], &end].concat();
    let hsail = elf(0xaf5a, 7, "__ISA_&__OpenCL_add_kernel_binary", &with_header);
    // Tahiti and Hawaii.
    for (binary, target) in [(cal(0x3fd), "gfx600"), (hsail, "gfx701")] {
        let code = json_lines(&pipe(&["dis", "--format", "json", "-"], &binary).ok());
        let facts = serde_json::json!([code.len(), code[0]["target"], code[0]["function"], code[0]["text"]]);
        assert_eq!(facts, serde_json::json!([1, target, "add", "s_endpgm"]));
    }
    assert!(pipe(&["ls", "-"], &cal(0x3f7)).refused().contains("older than gfx6"));
}
