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
layout sopp sop1
    unit control
    encoding is 0b101111111
";

/// What the generator says of a small description with these opcode rows and traits.
fn outcome(name: &str, opcodes: &str, traits: &str) -> Result<(), String> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    for (file, text) in [
        ("processors.txt", "gfx6 - 0x20\ngfx8 gfx6 0x28\n"),
        ("operands.txt", "kind sdst n sgpr\nkind unusual n literal\ntype i32 1 whole b32\n"),
        ("layouts/all.txt", LAYOUTS),
        ("opcodes/all.txt", opcodes),
        ("features/all.txt", ""),
        ("registers.txt", ""),
        ("properties.txt", ""),
        ("traits/all.txt", traits),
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
    assert_eq!(outcome("apart", "s_a sop1 gfx6=1 gfx8=- | >sdst\ns_b sop1 gfx8=1 | >sdst\n", ""), Ok(()));
    let error = outcome("overlap", "s_a sop1 gfx6=1 | >sdst\ns_b sop1 gfx8=1 | >sdst\n", "").unwrap_err();
    assert!(error.ends_with("all.txt:1: overlaps s_b on gfx8"), "{error}");
}

#[test]
fn a_wrong_row_is_named() {
    for (name, row, said) in [
        ("size", "s_a sop1 gfx6=40", "all.txt:1: opcode 40 does not fit on gfx8"),
        ("spelling", "s_a sop1 gfx6=1 | >sdts", "all.txt:1: `sdts` is no field, form or property"),
        ("family", "s_a sop1 gfx7=1", "all.txt:1: `gfx7` is no processor or family"),
        ("type", "s_a sop1 gfx6=1 | sdst:q7(b32)", "all.txt:1: `q7` is no type"),
        ("nowhere", "s_a sop1 gfx6=-", "all.txt:1: no processor has this opcode"),
        ("twice", "s_a sop1 gfx6=1\ns_a sop1 gfx8=2", "all.txt:2: another row has this name on gfx8"),
        ("covered", "s_a sop1 gfx6=1 | wide", "all.txt:1: `wide` lies over the opcode"),
    ] {
        let error = outcome(name, row, "").unwrap_err();
        assert!(error.ends_with(said), "{error}");
    }
}

#[test]
fn a_wrong_trait_is_named() {
    const ROWS: &str = "s_fetch_a sop1 gfx6=1\ns_fetch_b sop1 gfx6=2\ns_hint sopp gfx6=1 gfx8=1:s_fetch_distance\n";
    assert_eq!(outcome("traits", ROWS, "fetch in salu # Fetches.\n  s_fetch_* -s_hint\n"), Ok(()));
    for (name, traits, said) in [
        ("nothing", "fetch in salu # Fetches.\n  s_fetch_{a,c}", "all.txt:2: `s_fetch_c` matches no opcode"),
        ("unit", "fetch in salu # Fetches.\n  s_fetch_*", "all.txt:2: `s_fetch_distance` is not of salu"),
        ("idle", "fetch in salu # Fetches.\n  s_*_a s_fetch_a", "all.txt:2: `s_fetch_a` changes nothing"),
        ("no-unit", "fetch in alu # Fetches.\n  s_fetch_a", "all.txt:1: `alu` is no unit"),
        (
            "two-values",
            "size:u8 in salu # Size.\n  s_*_a => 1\n  s_fetch_{a,b} => 2",
            "all.txt:3: an earlier row has `s_fetch_a` already",
        ),
        (
            "no-value",
            "fetch in salu # Fetches.\n  s_fetch_{a,b}\nsize:u8 for fetch # Size.\n  s_*_a => 1",
            "all.txt:3: no row has `s_fetch_b`",
        ),
    ] {
        let error = outcome(name, ROWS, traits).unwrap_err();
        assert!(error.ends_with(said), "{error}");
    }
}
