//! The picture of the layers in the architecture page is true.

use std::fs;
use std::path::Path;

/// The row of the picture that names a crate, counted from the top.
fn row_of(name: &str) -> usize {
    const NAMES_WIDTH: usize = 31;
    let page = include_str!("../../../docs/architecture.md");
    let picture = page.lines().skip_while(|line| *line != "```text").skip(1).take_while(|line| *line != "```");
    let mut rows = picture.map(|row| row[..NAMES_WIDTH].split_whitespace());
    rows.position(|mut names| names.any(|named| named == name))
        .unwrap_or_else(|| panic!("{name} is not in the picture"))
}

/// The folders of our crates that a manifest depends on, but for its tests.
fn used_by(manifest: &str) -> Vec<&str> {
    let tables = manifest.split("\n[").filter_map(|table| table.split_once("]\n"));
    let needed = tables.filter(|(name, _)| name.ends_with("dependencies") && !name.ends_with("dev-dependencies"));
    let words = needed.flat_map(|(_, lines)| lines.split(['\n', ' ', '.', '"']));
    words.filter(|word| word.starts_with("wavelens")).map(|name| name.trim_start_matches("wavelens-")).collect()
}

#[test]
fn each_crate_uses_only_the_rows_below_it() {
    let mut arrows = 0;
    for folder in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("..")).unwrap() {
        let folder = folder.unwrap().path();
        let Ok(manifest) = fs::read_to_string(folder.join("Cargo.toml")) else { continue };
        let name = folder.file_name().unwrap().to_str().unwrap();
        for used in used_by(&manifest) {
            assert!(row_of(used) > row_of(name), "{name} uses {used}");
            arrows += 1;
        }
    }
    assert!(arrows > 30, "only {arrows} dependencies were found");
}
