use std::io::Read;
use std::process::{Command, Stdio};

use super::*;
use crate::program::PROGRAM;

#[test]
fn threads_do_not_change_the_output_or_the_place_of_errors() {
    let files = ["library.so", "absent", "archive.a", "fill.hip", "plain.dll"].repeat(20);
    let [one, four] = ["1", "4"].map(|threads| run(&[&["dis", "-j", threads], &files[..]].concat()));
    assert_eq!((one.status, one.errors.lines().count()), (2, 40));
    assert!((one.out, one.errors) == (four.out, four.errors));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let mut command = Command::new(PROGRAM);
    command
        .arg("dis")
        .args(["library.so"; 500])
        .current_dir(fixtures("reading"))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let done = child.wait_with_output().unwrap();
    assert_eq!((done.status.code(), done.stderr), (Some(0), Vec::new()));
}

#[test]
fn an_output_file_is_replaced_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("k");
    std::fs::write(&path, file("pal.elf")).unwrap();
    run_in(folder.path(), &["dis", "-", "absent", "-o", "k"], &file("pal.elf")).refused();
    assert_eq!(std::fs::read(&path).unwrap(), file("pal.elf"));
    let expected = run_in(folder.path(), &["dis", "-"], &file("pal.elf")).ok();
    run_in(folder.path(), &["dis", "-", "-o", "k"], &file("pal.elf")).ok();
    assert_eq!(std::fs::read_to_string(&path).unwrap(), expected);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn devices_are_written_in_place() {
    assert_eq!(run(&["dis", "pal.elf", "-o", "/dev/null"]).ok(), "");
    assert!(run(&["dis", "pal.elf", "-o", "/dev/full"]).refused().starts_with("error: /dev/full: No space left"));
}

#[test]
#[cfg(unix)]
fn a_link_is_written_through_even_if_it_leads_to_no_file_yet() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    std::fs::create_dir(path("out")).unwrap();
    for (link, to) in [("first", "out/second"), ("out/second", "listing"), ("loop", "loop")] {
        std::os::unix::fs::symlink(to, path(link)).unwrap();
    }
    let list = |words, output| run_in(folder.path(), &["dis", "-t", "gfx900", "-x", words, "-o", output], b"");
    for (words, text) in [("bf810000", "s_endpgm"), ("bf800000", "s_nop")] {
        list(words, "first").ok();
        assert!(std::fs::read_to_string(path("out/listing")).unwrap().contains(text));
    }
    assert!(list("bf810000", "loop").refused().starts_with("error: loop: "));
    assert!(["first", "out/second", "loop"].into_iter().all(|link| path(link).is_symlink()));
}

#[test]
#[cfg(unix)]
fn extract_follows_no_link_out_of_its_folder() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("out")).unwrap();
    std::os::unix::fs::symlink("../outside", folder.path().join("out/stdin_.gfx1030.co")).unwrap();
    assert_eq!(run_in(folder.path(), &["extract", "-", "-o", "out"], &file("pal.elf")).ok(), "out/stdin_.gfx1030.co\n");
    assert!(!folder.path().join("outside").exists());
}
