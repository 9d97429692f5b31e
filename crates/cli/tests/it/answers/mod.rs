//! A kernel author's questions: where did it crash, what does this do, why is it slow.

mod addresses;
mod arguments;
mod explain;
mod loops;
mod names;
mod occupancy;

use std::path::Path;

use tempfile::TempDir;

use crate::program::{Run, assemble, run_in};

/// A folder with `k.hsaco` in it. Statements are divided by `|`.
fn built(target: &str, source: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    assemble(folder.path(), "k.hsaco", target, &source.replace('|', "\n"));
    folder
}

/// Runs a command whose arguments have no spaces.
fn run(folder: impl AsRef<Path>, command: &str) -> Run {
    run_in(folder.as_ref(), &Vec::from_iter(command.split(' ')), b"")
}

#[test]
fn the_kernel_of_the_readme_runs() {
    let readme = include_str!("../../../../../README.md").replace('\r', "");
    let (source, rest) = readme.split_once("```asm\n").unwrap().1.split_once("```").unwrap();
    let (command, output) =
        rest.split_once("$ wavelens ").unwrap().1.split_once("```").unwrap().0.split_once('\n').unwrap();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("scale.s"), source).unwrap();
    run(&folder, "asm scale.s -o scale.hsaco").ok();
    let ran = run(&folder, &command.replace('\'', ""));
    assert_eq!((ran.status, ran.out.as_str()), (0, output));
}

#[test]
fn hints_name_what_to_write() {
    for (source, hint) in [
        ("global_load_dword v1, v0, off", "`v[0:1]`"),
        ("global_store_dword v4, v1, off", "`v[4:5]`"),
        ("global_load_dword v1, v[0:1], s[0:1]", "name one VGPR"),
        ("v_cmp_eq_u32 vcc, v0, v1", "`vcc_lo`"),
        ("s_mov_b32 exec, -1", "`exec_lo`"),
        ("acc = v4\nv_mov_b32 acc, 0", "`v[acc]`"),
        ("acc = v4\nv_mov_b32 v0, acc", "`v[acc]`"),
    ] {
        let message = run_in(Path::new("."), &["asm", "-t", "gfx1030", "-", "-o", "-"], source.as_bytes()).refused();
        assert!(message.contains(hint), "{message}");
    }
    let message =
        run_in(Path::new("."), &["asm", "-t", "gfx1030", "-", "-o", "-"], b"flat_load_dword v1, v0").refused();
    assert!(!message.contains("--wave"), "{message}");
}
