//! C programs against the libraries, as `make install` leaves them.

#![cfg(target_os = "linux")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

const FOLDER: &str = env!("CARGO_MANIFEST_DIR");
const VALGRIND: &str = "valgrind -q --error-exitcode=1 --leak-check=full";

/// `cargo test` does not build a shared library by itself.
static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (prefix, target) = (scratch.join("installed"), scratch.parent().unwrap());
    run(Command::new(env!("CARGO")).args(["build", "--workspace", "--lib", "--target-dir"]).arg(target));
    let mut make = Command::new("make");
    make.current_dir(Path::new(FOLDER).join("../c")).arg("install").env("PREFIX", &prefix);
    run(make.env("BUILT", target.join("debug")));
    prefix
});

#[track_caller]
fn run(command: &mut Command) -> String {
    let done = command.output().unwrap();
    assert!(done.status.success(), "{command:?}: {}\n{}", done.status, String::from_utf8_lossy(&done.stderr));
    String::from_utf8(done.stdout).unwrap()
}

/// Runs shell commands in an empty folder, and gives their output.
#[track_caller]
fn shell(commands: &str) -> String {
    let (folder, libraries) = (tempfile::tempdir().unwrap(), PREFIX.join("lib"));
    let mut shell = Command::new("sh");
    shell.args(["-ec", commands]).current_dir(&folder).env("PKG_CONFIG_PATH", libraries.join("pkgconfig"));
    shell.env("LIB", &libraries).env("LD_LIBRARY_PATH", &libraries).env("SRC", Path::new(FOLDER).join("tests/it"));
    run(shell.env("CFLAGS", "-std=c11 -D_DEFAULT_SOURCE -g -Wall -Wextra -Werror"))
}

#[test]
#[ignore = "needs cc, make, pkg-config, valgrind and llvm-22-dev"]
fn both_interfaces_run_clean_under_valgrind() {
    let build =
        r#"cc $CFLAGS "$SRC/both.c" $(llvm-config-22 --cflags) $(pkg-config --cflags --libs wavelens) -pthread"#;
    assert_eq!(shell(&format!("{build}; {VALGRIND} ./a.out")), "ok\n");
}

#[test]
#[ignore = "needs cc, make, pkg-config and llvm-22-dev"]
fn the_static_library_links_beside_llvm() {
    let output = shell(
        r#"cc $CFLAGS "$SRC/beside_llvm.c" $(pkg-config --cflags wavelens) "$LIB/libwavelens_c.a" \
            $(llvm-config-22 --cflags --ldflags --libs) -lpthread -ldl -lm; ./a.out"#,
    );
    assert_eq!(output, "LLVM: 0\nwavelens: 8 s_buffer_load_dwordx4 s[104:107], s[8:11], 0x90\n");
}

#[test]
#[ignore = "needs cc, make and llvm-22-dev"]
fn other_architectures_go_on_to_llvm() {
    let llvm = "$(llvm-config-22 --cflags --ldflags --libs)";
    let output = shell(&format!(
        r#"cc $CFLAGS "$SRC/driver.c" {llvm} -o linked
        cc $CFLAGS "$SRC/driver.c" {llvm} -shared -fPIC -Dmain=drive -o driver.so
        cc $CFLAGS "$SRC/loader.c" -ldl -o loader
        ./linked; LD_PRELOAD=libwavelens_c.so ./linked; LD_PRELOAD=libwavelens_c.so ./loader ./driver.so"#
    ));
    let others = "x86_64-linux-gnu: 3 \tmov\trbp, rsp\nz80-unknown: no context\n";
    let ours = format!("{others}amdgcn-mesa-mesa3d: 8 \ts_buffer_load_dwordx4 s[104:107], s[8:11], 0x90\n");
    assert_eq!(output, format!("{others}amdgcn-mesa-mesa3d: 0 \n{ours}{ours}"));
}

#[test]
#[ignore = "needs cc, c++, make and pkg-config"]
fn the_example_in_the_docs_runs_as_c_and_as_cpp() {
    let page = std::fs::read_to_string(Path::new(FOLDER).join("../../docs/c.md")).unwrap();
    let block = |language| page.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap();
    let output = shell(&format!(
        "cat > example.c <<'END'\n{}END\nfor compiler in cc c++; do
            $compiler -Wall -Wextra -Werror example.c $(pkg-config --cflags --libs wavelens); ./a.out
        done",
        block("c")
    ));
    assert_eq!(output, block("text").repeat(2));
}
