//! The assembler as a library: what it records, and what comes back unchanged through source.

use wavelens_assembler::{Assembly, Format, Options, assemble};
use wavelens_isa::{Processor, Target, Text};
use wavelens_object::descriptor::{Descriptor, KernelCode, Settings};
use wavelens_object::metadata::{self, Value};
use wavelens_object::{CodeObject, Input};

fn assembled(source: String, target: Target) -> Assembly {
    let options = Options { target: Some(target), record_instructions: true, ..Options::default() };
    let assembly = assemble(&Input::from_bytes("test.s", source), &options);
    assert!(!assembly.has_errors(), "{:?}", assembly.diagnostics);
    assembly
}

fn gfx900() -> Target {
    "gfx900".parse().unwrap()
}

#[test]
fn any_descriptor_comes_back_through_its_directives() {
    let mut random = fastrand::Rng::with_seed(1);
    for (target, round) in
        Processor::all().map(Target::new).flat_map(|target| (0..20).map(move |round| (target, round)))
    {
        let mut bytes: [u8; 64] = std::array::from_fn(|_| (0..=round % 4).fold(0xff, |byte, _| byte & random.u8(..)));
        bytes[16..24].fill(0);
        let settings = Settings::of(&Descriptor::read(&bytes, target.processor).unwrap(), target);
        let lines: String = settings.directives().map(|(name, value)| format!("{name} {value}\n")).collect();
        let object = assembled(format!(".amdhsa_kernel k\n{lines}.end_amdhsa_kernel"), target).object.unwrap();
        assert_eq!(object.sections[0].data, bytes, "{target}\n{lines}");
    }
}

#[test]
fn any_version_2_header_comes_back_through_its_fields() {
    let mut random = fastrand::Rng::with_seed(2);
    let bytes: [u8; 256] = std::array::from_fn(|_| random.u8(..));
    let fields = KernelCode::read(&bytes, gfx900().processor).unwrap().assignments();
    let lines: String = fields.iter().map(|(name, value)| format!("{name} = {value}\n")).collect();
    let object = assembled(format!(".amd_kernel_code_t\n{lines}.end_amd_kernel_code_t"), gfx900()).object.unwrap();
    assert_eq!(object.sections[0].data, bytes);
}

/// Any MessagePack value, in any of the formats that can hold it.
fn random_value(random: &mut fastrand::Rng, depth: u32, out: &mut Vec<u8>) {
    const TEXTS: &[&str] = &[
        "",
        "n",
        "12",
        "-3",
        "1e5",
        "nan",
        "a: b",
        "; x",
        "// y",
        "# z",
        "\"'\\",
        "\n\t\0",
        "é\u{feff}\u{2028}",
        "~",
        "null",
        "---",
        "...",
        "- a",
        " a ",
        "[",
        "!x",
        ".end_amdgpu_metadata",
        ".name",
        "a,b",
    ];
    let head =
        |random: &mut fastrand::Rng, out: &mut Vec<u8>, [short, long]: [u8; 2], count: usize| match random.u8(..4) {
            0 => out.extend([long, 0, count as u8]),
            1 => out.extend([long + 1, 0, 0, 0, count as u8]),
            _ => out.push(short | count as u8),
        };
    match random.u8(..if depth == 0 { 6 } else { 10 }) {
        0 => out.push(random.choice([0xc0, 0xc2, 0xc3, 0x00, 0x7f, 0xe0, 0xff]).unwrap()),
        1 | 2 => {
            let format = random.u8(0xca..=0xd3);
            let size = if format < 0xcc { 4 << (format & 1) } else { 1 << (format & 3) };
            let (fill, filled) = (random.choice([0, 0xff]).unwrap(), random.usize(..=size));
            out.push(format);
            out.extend((0..size).map(|at| if at < filled { fill } else { random.u8(..) }));
        }
        3 => out.extend(random.choice([&b"\xc4\x01\x00"[..], b"\xa2\xff\xfe", b"\xd4\x01\x02"]).unwrap()),
        4 | 5 => {
            let text = TEXTS[random.usize(..TEXTS.len())];
            head(random, out, [0xa0, 0xda], text.len());
            out.extend(text.bytes());
        }
        kind => {
            let (count, is_map) = (random.usize(..4), kind % 2 == 0);
            head(random, out, if is_map { [0x80, 0xde] } else { [0x90, 0xdc] }, count);
            (0..count << u8::from(is_map)).for_each(|_| random_value(random, depth - 1, out));
        }
    }
}

#[test]
fn any_metadata_comes_back_through_yaml() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..3000 {
        let (mut bytes, mut yaml) = (Vec::new(), Text::new());
        random_value(&mut random, 3, &mut bytes);
        Value::read(&bytes).unwrap().write_yaml(&mut yaml, true);
        let source = format!(".amdgpu_metadata unchecked\n{yaml}.end_amdgpu_metadata\n");
        let assembly =
            assemble(&Input::from_bytes("test.s", source), &Options { target: Some(gfx900()), ..Options::default() });
        assert!(!assembly.has_errors(), "{yaml}{:?}", assembly.diagnostics);
        assert_eq!(assembly.object.unwrap().sections[1].data[20..][..bytes.len()], bytes, "{yaml}");
        assert!(
            (0..bytes.len())
                .all(|end| Value::read(&bytes[..end]).is_err() && metadata::kernels(&bytes[..end]).is_err())
        );
    }
    assert!(Value::read(&[0x91; 100_000]).unwrap_err().message.contains("limit"));
}

#[test]
fn each_instruction_knows_its_source() {
    let source = ".macro pause\n  s_nop 1 ; inner\n.endm\nstart: s_nop 0 // outer\r\n.rept 2\npause\n.endr\n";
    let Assembly { instructions, sources, .. } = assembled(source.into(), gfx900());
    let text = |span: &std::ops::Range<usize>| str::from_utf8(sources.text(span.clone())).unwrap();
    let found: Vec<_> = (instructions.iter())
        .map(|at| {
            (
                at.offset,
                sources.locate(at.text.start).unwrap().line,
                text(&at.text),
                text(&at.comment),
                at.expansion.as_ref().map(text),
            )
        })
        .collect();
    let repeated = |offset| (offset, 2, "s_nop 1", "; inner", Some(".rept 2"));
    assert_eq!(found, [(0, 4, "s_nop 0", "// outer", None), repeated(4), repeated(8)]);
}

#[test]
fn pinned_sections_keep_their_addresses() {
    // The linker's tables do not fit below `.rodata`.
    let source = ".wavelens_address 0x5100\n.long 1\n.rodata\n.wavelens_address 0x280\n.long 2\n\
                  .irpc name, abcdefgh\n.globl \\name\n\\name:\n.endr\n.bss\n.wavelens_address 0x40000000\n.zero 8";
    let file = assembled(source.into(), gfx900()).write(Format::Loadable).unwrap();
    assert!(file.len() < 0x4000);
    let object: CodeObject = Input::from_bytes("built", file).code_objects(Default::default()).next().unwrap().unwrap();
    let address = |name: &str| object.sections().iter().find(|section| section.name == name).unwrap().address;
    assert_eq!([".rodata", ".text", ".bss"].map(address), [0x280, 0x5100, 0x4000_0000]);
}
