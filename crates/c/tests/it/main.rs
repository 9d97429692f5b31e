//! Tests of the C interface.

#![allow(unsafe_code, reason = "the tests call it as C would")]

mod run;
mod stack;

use std::path::Path;

/// It is what cbindgen makes of the sources.
#[test]
fn the_header_is_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src(folder.join("src/lib.rs")).generate().unwrap();
    let header = folder.join("include/wavelens.h");
    if std::env::var_os("WAVELENS_UPDATE").is_some() {
        bindings.write_to_file(&header);
    }
    let mut made = Vec::new();
    bindings.write(&mut made);
    let kept = std::fs::read_to_string(header).unwrap();
    let is_current = kept.lines().eq(String::from_utf8(made).unwrap().lines());
    assert!(is_current, "renew the header: WAVELENS_UPDATE=1 cargo test -p wavelens-c");
}
