//! `-k` with several names and with wildcards, and long names in tables.

use super::{built, run};
use crate::program::{json_lines, kernel, run_in};

const LONG: &str = "_Z4tileILi64ELb1EEvPKfS1_S1_S1_S1_S1_S1_Pf";

fn library() -> tempfile::TempDir {
    built(
        "gfx900",
        &["add", "add_f16", "mul_f16", "mul_f16_slow", LONG].map(|name| kernel(name, "s_endpgm", "")).concat(),
    )
}

#[test]
fn names_repeat_and_take_wildcards() {
    let folder = library();
    let chosen = |flags: &str| {
        let kernels = json_lines(&run(&folder, &format!("ls k.hsaco --format json {flags}")).ok());
        Vec::from_iter(kernels.iter().map(|kernel| kernel["name"].as_str().unwrap())).join(" ")
    };
    assert_eq!(chosen("-k add -k mul"), "add mul_f16 mul_f16_slow");
    assert_eq!(chosen("-k *_f16"), "add_f16 mul_f16");
    assert_eq!(chosen("-k f1?_s"), "mul_f16_slow");
    assert_eq!(chosen("-k tile<*,true>"), LONG);
    assert!(run(&folder, "ls k.hsaco -k add -k sub*").refused().contains("no function has `sub*`"));
}

#[test]
fn a_shortened_name_still_chooses_its_kernel() {
    let folder = library();
    assert!(run(&folder, "ls k.hsaco").ok().ends_with(" tile<64, true>(…)\n"));
    let full = run_in(folder.path(), &["ls", "k.hsaco", "--full-names", "-k", "tile<64, true>(…)"], b"").ok();
    assert!(full.lines().count() == 2 && full.ends_with("float const*, float*)\n"), "{full}");
}
