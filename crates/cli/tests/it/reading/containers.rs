use std::io::Write;

use serde_json::json;

use super::*;

fn listed(arguments: &[&str]) -> Vec<String> {
    kernels(&run(&[&["ls", "--format", "json"], arguments].concat()).ok())
}

fn each(targets: &[&str], names: [&str; 2]) -> Vec<String> {
    targets.iter().flat_map(|target| names.map(|name| format!("{target} {name}"))).collect()
}

/// The plain bundle in the DLL.
pub fn plain_bundle() -> Vec<u8> {
    let dll = file("plain.dll");
    let bundle = &dll[find(&dll, b"__CLANG_OFFLOAD_BUNDLE__")..];
    let row = find(bundle, b"hipv4") - 24;
    let number = |at: usize| u64::from_le_bytes(bundle[at..at + 8].try_into().unwrap()) as usize;
    bundle[..number(row) + number(row + 8)].to_vec()
}

#[test]
fn every_container_gives_its_kernels() {
    let (both, fills) = (["gfx1100", "gfx90a:xnack+"], ["fill", "fill_shared"]);
    assert_eq!(listed(&["library.so"]), [each(&both, [SAXPY, APPLY]), each(&both, fills)].concat());
    assert_eq!(listed(&["archive.a"]), [each(&both, fills), each(&["gfx1201"], [SAXPY, APPLY])].concat());
    assert_eq!(listed(&["plain.dll"]), each(&["gfx1030"], fills));
    assert_eq!(listed(&["offload.bin"]), each(&["gfx900"], [SAXPY, APPLY]));
    assert_eq!(listed(&["relocatable.o"]), each(&["gfx900"], [SAXPY, APPLY]));
    assert_eq!(kernels(&pipe(&["ls", "--format", "json", "-"], &plain_bundle()).ok()), each(&["gfx1030"], fills));
}

#[test]
fn first_version_bundles_with_zlib_are_read_one_after_another() {
    let bundle = plain_bundle();
    let header = [b"CCOB\x01\0\0\0", &(bundle.len() as u32).to_le_bytes()[..], &[0; 8]].concat();
    let mut packer = flate2::write::ZlibEncoder::new(header, Default::default());
    packer.write_all(&bundle).unwrap();
    let twice = [packer.finish().unwrap(), vec![0; 5]].concat().repeat(2);
    let rows = json_lines(&pipe(&["ls", "--format", "json", "-k", "fill", "-"], &twice).ok());
    let objects: Vec<_> = rows.iter().map(|row| row["object"].as_str().unwrap()).collect();
    assert_eq!(objects, [0, 1].map(|number| format!("<stdin>(bundle {number}, hipv4-amdgcn-amd-amdhsa--gfx1030)")));
}

#[test]
fn resources_are_those_that_the_sources_ask_for() {
    let facts = |file, name, keys: &[&str]| {
        let row = &json_lines(&run(&["ls", "--format", "json", "-k", name, file]).ok())[0];
        serde_json::Value::from_iter(keys.iter().map(|&key| row[key].clone()))
    };
    assert_eq!(facts("plain.dll", "fill_shared", &["lds", "scratch", "spills"]), json!([96 * 4, 0, 0]));
    assert_eq!(facts("wave64.hsaco", "saxpy", &["wave", "vgprs", "sgprs"]), json!([64, 4, 10]));
    // With no metadata, 20 VGPRs show as the 24 that are allocated. The size leaves out the padding.
    assert_eq!(
        facts("handwritten.hsaco", "narrow", &["wave", "vgprs", "lds", "size", "spills"]),
        json!([32, 24, 512, 60, null])
    );
    assert_eq!(facts("pal.elf", "_vs_", &["kind", "wave", "vgprs", "sgprs"]), json!(["shader", 32, 5, 9]));
    assert_eq!(facts("pal.elf", "_ps_", &["kind", "wave", "vgprs", "lds"]), json!(["shader", 64, 12, 256]));
}

#[test]
fn a_version_2_object_has_its_processor_in_a_note_and_a_header_before_its_code() {
    use object::write::{Object, Symbol, SymbolSection};
    let mut elf = Object::new(object::BinaryFormat::Elf, object::Architecture::X86_64, object::Endianness::Little);
    elf.flags = object::FileFlags::Elf { os_abi: 64, abi_version: 0, e_flags: 0 };
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
    let note = elf.add_section(vec![], b".note".into(), object::SectionKind::Note);
    let isa = [words(&[4, 27, 3]), b"AMD\0".into(), words(&[7 << 16 | 4, 8, 0, 3]), b"AMD\0AMDGPU\0\0".into()].concat();
    elf.append_section_data(note, &isa, 4);
    let mut code = [0; 65];
    // The entry offset, the SGPR and VGPR counts, and `s_endpgm`.
    (code[4], code[21], code[64]) = (256, 3 << 16 | 7, 0xbf81_0000);
    let text = elf.section_id(object::write::StandardSection::Text);
    elf.append_section_data(text, &words(&code), 256);
    let (kind, scope) = (object::SymbolKind::Text, object::SymbolScope::Dynamic);
    let flags = object::SymbolFlags::Elf { st_info: 1 << 4 | 10, st_other: 0 };
    elf.add_symbol(Symbol {
        name: b"old".into(),
        value: 0,
        size: 0,
        kind,
        scope,
        weak: false,
        section: SymbolSection::Section(text),
        flags,
    });
    let mut bytes = elf.write().unwrap();
    bytes[18] = 224;

    let row = &json_lines(&pipe(&["ls", "--format", "json", "-"], &bytes).ok())[0];
    assert_eq!(json!([row["name"], row["target"], row["vgprs"], row["sgprs"]]), json!(["old", "gfx803", 3, 7]));
    let code = json_lines(&pipe(&["dis", "--format", "json", "-"], &bytes).ok());
    assert_eq!(json!([code.len(), code[0]["address"], code[0]["text"]]), json!([1, 256, "s_endpgm"]));
}

#[test]
fn a_target_selects_and_a_missing_one_is_explained() {
    assert_eq!(listed(&["library.so", "-t", "GFX90A", "-k", "saxpy"]), [format!("gfx90a:xnack+ {SAXPY}")]);
    let message = run(&["ls", "library.so", "-t", "gfx90a:xnack-"]).refused();
    assert_eq!(message, "error: library.so: holds no code for gfx90a:xnack-, only code for gfx1100, gfx90a:xnack+\n");
    assert!(run(&["ls", "library.so", "-t", "gfx1l00"]).refused().contains("gfx1100"));
    assert!(run(&["ls", "bitcode.o"]).refused().contains("LLVM bitcode"));
}

#[test]
fn a_kernel_is_chosen_by_any_spelling_and_a_whole_name_wins() {
    let chosen = |name| listed(&["library.so", "-t", "gfx1100", "-k", name]).join(" ").replace("gfx1100 ", "");
    for name in
        [SAXPY, "_Z5saxpy", "saxpy", "saxpy(float, const float *, float *, unsigned int) [clone .kd]", "unsigned"]
    {
        assert_eq!(chosen(name), SAXPY, "{name}");
    }
    assert_eq!(chosen("apply<7,float>"), APPLY);
    assert_eq!(chosen("fill.kd"), "fill");
    assert_eq!(chosen("fil"), "fill fill_shared");
    assert!(run(&["dis", "library.so", "-k", "apply<8"]).refused().contains("no function has `apply<8`"));
}

#[test]
fn extract_gives_each_object_its_own_file_inside_the_folder() {
    let folder = tempfile::tempdir().unwrap();
    let object = file("wave64.hsaco");
    let header = format!("{:48}{:<10}`\n", "#1/12", object.len() + 12);
    let member = [header.as_bytes(), b"../../escape", &object].concat();
    std::fs::write(folder.path().join("twins.a"), [b"!<arch>\n", &member[..], &member].concat()).unwrap();
    let written = run_in(folder.path(), &["extract", "twins.a", "-o", "out"], b"").ok();
    assert_eq!(written.replace('\\', "/"), "out/twins.a.escape.gfx1201.co\nout/twins.a.escape.gfx1201~2.co\n");
    written.lines().for_each(|path| assert_eq!(std::fs::read(folder.path().join(path)).unwrap(), object));

    let written =
        run(&["extract", "library.so", "-t", "gfx90a", "-k", "fill", "-o", folder.path().to_str().unwrap()]).ok();
    assert!(written.ends_with("library.so.1.gfx90a_xnack+.co\n") && written.lines().count() == 1, "{written}");
    assert_eq!(listed(&[written.trim()]), each(&["gfx90a:xnack+"], ["fill", "fill_shared"]));
}
