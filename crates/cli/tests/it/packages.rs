//! Zip files and folders as inputs, and the pages that packagers install.

use std::fs;
use std::io::{Cursor, Write};

use zip::CompressionMethod::{self, Deflated, Stored};
use zip::write::SimpleFileOptions;

use crate::program::{fixtures, json_lines, run_in};

fn fixture(name: &str) -> Vec<u8> {
    fs::read(fixtures("reading").join(name)).unwrap()
}

fn zip(members: &[(&str, &[u8])], method: CompressionMethod) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        writer.start_file(*name, SimpleFileOptions::default().compression_method(method)).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn wheel(method: CompressionMethod) -> Vec<u8> {
    let (library, kernel) = (fixture("library.so"), fixture("wave64.hsaco"));
    zip(&[("pkg/__init__.py", b"pass\n"), ("pkg/library.so", &library), ("../k.hsaco", &kernel)], method)
}

fn piped(arguments: &[&str], input: &[u8]) -> crate::program::Run {
    run_in(&fixtures("reading"), arguments, input)
}

/// A listing in JSON, without the places that its objects were found in.
fn code(listing: &str) -> Vec<serde_json::Value> {
    let mut lines = json_lines(listing);
    for line in &mut lines {
        line.as_object_mut().unwrap().retain(|key, _| !["file", "object", "object_offset", "uri"].contains(&&**key));
    }
    lines
}

#[test]
fn a_wheel_has_the_code_of_its_members() {
    let expected = code(&piped(&["dis", "--format", "json", "library.so", "wave64.hsaco"], b"").ok());
    for file in [wheel(Deflated), wheel(Stored), zip(&[("dist/pkg.whl", &wheel(Deflated))], Deflated)] {
        assert_eq!(code(&piped(&["dis", "--format", "json", "-"], &file).ok()), expected);
    }
    let kernels = json_lines(&piped(&["ls", "--format", "json", "-"], &wheel(Deflated)).ok());
    assert_eq!(kernels.last().unwrap()["object"], "<stdin>(../k.hsaco)");
    assert!(piped(&["ls", "-"], &wheel(Deflated)).ok().contains(" pkg/library.so "));
}

#[test]
fn a_folder_has_the_code_of_its_files_once_each() {
    let (folder, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let run = |arguments: &[&str]| run_in(folder.path(), arguments, b"");
    fs::create_dir_all(folder.path().join("cache.s/b")).unwrap();
    assert_eq!(run(&["ls", "cache.s"]).refused(), "error: cache.s: holds no AMD GPU machine code\n");
    fs::write(folder.path().join("cache.s/b/k.hsaco"), fixture("wave64.hsaco")).unwrap();
    fs::write(folder.path().join("cache.s/b/k.amdgcn"), "s_endpgm\n").unwrap();
    fs::write(folder.path().join("cache.s/a.so"), fixture("library.so")).unwrap();
    fs::write(folder.path().join("pkg.whl"), wheel(Deflated)).unwrap();
    fs::write(elsewhere.path().join("a.so"), fixture("library.so")).unwrap();
    #[cfg(unix)]
    {
        use std::os::unix::fs::symlink;
        fs::remove_file(folder.path().join("cache.s/a.so")).unwrap();
        let outside = elsewhere.path().join("a.so");
        let outside = outside.to_str().unwrap();
        for (link, file) in [("a.so", outside), ("a.so.1", outside), ("c", "b/k.hsaco"), ("loop", "."), ("d", "gone")] {
            symlink(file, folder.path().join("cache.s").join(link)).unwrap();
        }
    }
    let [unpacked, packed] = ["cache.s", "pkg.whl"].map(|input| code(&run(&["dis", "--format", "json", input]).ok()));
    assert_eq!(unpacked, packed);
    assert!(run(&["ls", "cache.s"]).ok().contains("k.hsaco "));
    assert_eq!(run(&["check", "cache.s"]).errors, run(&["check", "pkg.whl"]).errors);
    assert_eq!(run(&["diff", "cache.s", "pkg.whl"]).status, 0);
    assert!(run(&["dis", "cache.s", "--from", "raw", "-t", "gfx900"]).refused().contains("a folder cannot be read"));
}

#[test]
fn members_are_extracted_only_into_the_folder() {
    let folder = tempfile::tempdir().unwrap();
    let written = run_in(folder.path(), &["extract", "-", "-o", "out"], &wheel(Deflated)).ok();
    assert_eq!(fs::read_dir(folder.path().join("out")).unwrap().count(), written.lines().count());
    assert_eq!(fs::read(folder.path().join(written.lines().last().unwrap())).unwrap(), fixture("wave64.hsaco"));
}

#[test]
fn source_from_a_wheel_patches_the_unpacked_file() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &[&str]| run_in(folder.path(), arguments, b"");
    fs::write(folder.path().join("k.whl"), zip(&[("pkg/k.hsaco", &fixture("wave64.hsaco"))], Deflated)).unwrap();
    fs::write(folder.path().join("k.hsaco"), fixture("wave64.hsaco")).unwrap();
    let source = run(&["dis", "k.whl", "--format", "source"]).ok().replacen("s_endpgm", "s_nop 7\ns_endpgm", 1);
    fs::write(folder.path().join("k.s"), source).unwrap();
    assert!(run(&["patch", "k.whl", "k.s", "-o", "new"]).refused().contains("unpack it, and name `pkg/k.hsaco`"));
    run(&["patch", "k.hsaco", "k.s", "-o", "new"]).ok();
    assert!(run(&["dis", "new"]).ok().contains("s_nop 7"));
}

#[test]
fn damage_to_a_zip_file_is_named() {
    let mut file = wheel(Stored);
    assert!(piped(&["ls", "-"], &file[..file.len() / 2]).refused().contains("the zip file is cut short or damaged"));
    file[5000] ^= 1;
    let run = piped(&["ls", "-"], &file);
    assert!(run.out.contains("k.hsaco"));
    assert!(run.refused().starts_with("error: <stdin>(pkg/library.so): it cannot be unpacked"));
    let empty = piped(&["ls", "-"], &zip(&[], Stored));
    assert_eq!(empty.refused(), "error: <stdin>: holds no AMD GPU machine code\n");
}

#[test]
fn zip_files_that_unpack_without_end_are_refused() {
    let nested = |file: Vec<u8>| zip(&[("inner.zip", &file)], Deflated);
    let deep = nested(nested(wheel(Stored)));
    assert!(piped(&["ls", "-"], &deep).refused().contains("over the limit of 2 zip and tar files inside each other"));
    let mut zeros = fixture("wave64.hsaco")[..4].to_vec();
    zeros.resize(2 << 20, 0);
    let bomb = nested(zip(&[("zeros.so", &zeros)], Deflated));
    assert!(piped(&["ls", "-"], &bomb).refused().contains("over the limit of 1032 bytes unpacked for each byte"));
}

#[test]
fn completions_and_man_pages_have_every_flag() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = piped(&["completions", shell], b"").ok();
        assert!(["ignore-registers", "show-encoding"].iter().all(|flag| script.contains(flag)), "{shell}");
    }
    assert!(piped(&["man"], b"").ok().contains("wavelens\\-check(1)"));
    let folder = tempfile::tempdir().unwrap();
    run_in(folder.path(), &["man", "-o", "man1"], b"").ok();
    for (page, text) in [("wavelens.1", ".TH wavelens 1"), ("wavelens-check.1", "\\-\\-fix"), ("wavelens-mc.1", "mcpu")]
    {
        assert!(fs::read_to_string(folder.path().join("man1").join(page)).unwrap().contains(text), "{page}");
    }
}

#[test]
fn a_tar_file_has_the_code_of_its_members() {
    let (mut tar, long) = (tar::Builder::new(Vec::new()), format!("{}/k.hsaco", "pkg".repeat(50)));
    for (name, bytes) in
        [("a.py", b"pass\n".into()), ("pkg/library.so", fixture("library.so")), (&long, fixture("wave64.hsaco"))]
    {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        tar.append_data(&mut header, name, &bytes[..]).unwrap();
    }
    let tar = tar.into_inner().unwrap();
    let names = |run: crate::program::Run| Vec::from_iter(json_lines(&run.ok()).iter().map(|row| row["name"].clone()));
    let expected = names(piped(&["ls", "--format", "json", "-"], &wheel(Stored)));
    let in_folder = |name: &str, bytes: &[u8]| {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(name), bytes).unwrap();
        run_in(folder.path(), &["ls", "--format", "json", "."], b"")
    };
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(&tar).unwrap();
    let zstd = zstd::encode_all(&tar[..], 3).unwrap();
    let nested = zip(&[("a.tar.zst", &zstd)], Stored);
    let gzip = gzip.finish().unwrap();
    let (padded, mut damaged) = ([&gzip[..], &[0; 700]].concat(), gzip.clone());
    // In its checksum.
    damaged[gzip.len() - 6] ^= 1;
    for (name, bytes) in [("a", &tar), ("a.tgz", &gzip), ("b.tgz", &padded), ("a.tar.zst", &zstd), ("a.conda", &nested)]
    {
        assert_eq!(names(in_folder(name, bytes)), expected, "{name}");
    }
    for (name, bytes) in [
        ("a.tar", &tar[..3000]),
        ("a.tgz", &damaged),
        ("b.tgz", &[&damaged[..], &[0; 700]].concat()),
        ("a.tar.zst", &zstd[..zstd.len() - 200]),
    ] {
        let run = in_folder(name, bytes);
        assert!(run.status == 2 && run.errors.contains(name), "{run:?}");
    }
}
