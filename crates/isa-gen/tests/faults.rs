//! The generator refuses a description that is wrong, and says where.

use std::fs;
use std::path::Path;

const LAYOUTS: &str = "layout implicit
layout sop1
    unit salu
    words 1
    encoding 31:23 is 0b101111101
    op       15:8  gfx8=12:8
    sdst     22:16 as sdst
    wide     16:9  as sdst
";

/// What the generator says of a small description with these opcode rows.
fn outcome(name: &str, opcodes: &str) -> Result<(), String> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    for (file, text) in [
        ("processors.txt", "gfx6 - 0x20\ngfx8 gfx6 0x28\n"),
        ("operands.txt", "kind sdst n sgpr\nkind unusual n literal\ntype b32 i32 1\n"),
        ("layouts/all.txt", LAYOUTS),
        ("opcodes/all.txt", opcodes),
        ("features/all.txt", ""),
        ("registers.txt", ""),
        ("traits.txt", ""),
        ("names.txt", ""),
        ("aliases.txt", ""),
    ] {
        fs::create_dir_all(folder.join(file).parent().unwrap()).unwrap();
        fs::write(folder.join(file), text).unwrap();
    }
    wavelens_isa_gen::generate(&folder).map(drop).map_err(|error| error.to_string())
}

#[test]
fn rows_may_share_an_opcode_only_on_different_processors() {
    assert_eq!(outcome("apart", "s_a sop1 gfx6=1 gfx8=- | >sdst\ns_b sop1 gfx8=1 | >sdst\n"), Ok(()));
    let error = outcome("overlap", "s_a sop1 gfx6=1 | >sdst\ns_b sop1 gfx8=1 | >sdst\n").unwrap_err();
    assert!(error.ends_with("all.txt:1: overlaps s_b on gfx8"), "{error}");
}

#[test]
fn a_wrong_row_is_named() {
    for (name, row, said) in [
        ("size", "s_a sop1 gfx6=40", "all.txt:1: opcode 40 does not fit on gfx8"),
        ("spelling", "s_a sop1 gfx6=1 | >sdts", "all.txt:1: `sdts` is no field, form or trait"),
        ("family", "s_a sop1 gfx7=1", "all.txt:1: `gfx7` is no processor or family"),
        ("covered", "s_a sop1 gfx6=1 | wide", "all.txt:1: `wide` lies over the opcode"),
    ] {
        let error = outcome(name, row).unwrap_err();
        assert!(error.ends_with(said), "{error}");
    }
}
