//! Hand-written sources, against what `llvm-mc` and `ld.lld` made of them (see `build.sh` beside them).

use std::fs;

use super::asm;
use super::elf::assert_same;
use crate::program::fixtures;

fn compare(name: &str, format: &str, extension: &str) {
    let folder = fixtures("assembler");
    let source = fs::read(folder.join(name).with_extension("s")).unwrap();
    let (run, ours) =
        asm(&format!("-t gfx900 --defsym FROM_FLAG=42 --format {format} -I {}", folder.display()), source);
    run.ok();
    assert_same(&ours.unwrap(), &fs::read(folder.join(name).with_extension(extension)).unwrap(), name);
}

#[test]
fn data_sections_and_symbols() {
    compare("data", "object", "o");
}

#[test]
fn macros_and_conditionals() {
    compare("macros", "object", "o");
}

#[test]
fn subsections() {
    compare("subsections", "object", "o");
}

#[test]
fn line_tables_and_call_frames() {
    compare("debug", "object", "o");
}

#[test]
fn a_kernel_with_macros() {
    compare("kernel", "object", "o");
    compare("kernel", "hsaco", "hsaco");
}

#[test]
fn linking_with_a_got_and_dynamic_relocations() {
    compare("data", "hsaco", "hsaco");
}
