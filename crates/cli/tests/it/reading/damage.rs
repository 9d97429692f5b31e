use wavelens::inventory::Inventory;
use wavelens::listing::{Listing, ListingFormat, SourceLines};
use wavelens::objdump::Objdump;
use wavelens::parallel::Destination;
use wavelens::{Input, Options};

use super::*;

const LS: &[&str] = &["ls", "--format", "json", "-"];

#[test]
fn a_library_cut_short_still_lists_its_sound_bundles() {
    let library = file("library.so");
    let cut = find(&library, b"CCOB\x02") + 40;
    let run = pipe(LS, &library[..cut]);
    assert_eq!(kernels(&run.out).len(), 4);
    let message = run.refused();
    assert!(message.starts_with(&format!("error: <stdin>: at offset {cut:#x}: the file is cut short")), "{message}");
}

#[test]
fn a_damaged_bundle_does_not_hide_the_next() {
    let mut library = file("library.so");
    let first = find(&library, b"CCOB\x03");
    library[first + 32] ^= 0xff;
    let run = pipe(LS, &library);
    assert!(kernels(&run.out).len() == 4 && kernels(&run.out).iter().all(|kernel| kernel.contains("fill")));
    let message = run.refused();
    assert!(message.contains(&format!("at offset {first:#x}: the compressed bundle is damaged")), "{message}");
}

#[test]
fn a_code_object_without_its_section_table_is_read_by_its_segments() {
    let object = file("wave64.hsaco");
    let run = pipe(LS, &object[..object.len() - 100]);
    assert_eq!(kernels(&run.out), [SAXPY, APPLY].map(|name| format!("gfx1201 {name}")));
    assert!(run.refused().contains("section table"));
}

#[test]
fn a_size_past_a_limit_is_refused_by_name() {
    let bomb = [b"CCOB\x03\0\x01\0", &40u64.to_le_bytes()[..], &u64::MAX.to_le_bytes(), &[0; 16]].concat();
    assert!(pipe(LS, &bomb).refused().contains("over the limit of 17179869184 bytes unpacked"));
    let wrap = |inner: Vec<u8>| [format!("!<arch>\n{:48}{:<10}`\n", "a/", inner.len()).into_bytes(), inner].concat();
    let nested = (0..20).fold(file("pal.elf"), |inner, _| wrap(inner));
    assert!(pipe(LS, &nested).refused().contains("over the limit of 16 containers"));
}

#[test]
fn an_empty_or_compressed_file_is_not_taken_for_bare_code() {
    let packed = zstd::encode_all(&file("pal.elf")[..], 1).unwrap();
    for command in ["dis", "check"] {
        assert!(pipe(&[command, "-t", "gfx900", "-"], b"").refused().contains("the file is empty"));
        assert!(pipe(&[command, "-t", "gfx900", "-"], &packed).refused().contains("unpack the file first"));
    }
}

#[test]
fn a_stray_zero_does_not_turn_a_log_into_bare_code() {
    let mut log = std::fs::read(fixtures("mesa").join("digits.log")).unwrap();
    let expected = pipe(&["dis", "-t", "gfx1030", "-"], &log).ok();
    log.insert(200, 0);
    assert_eq!(pipe(&["dis", "-t", "gfx1030", "-"], &log).ok(), expected);
}

#[test]
fn an_unknown_processor_is_named_and_can_be_overridden() {
    let mut object = file("wave64.hsaco");
    object[48] = 0xfe;
    let at = find(&object, b"--gfx1201");
    object[at + 8] = b'7';
    let message = pipe(LS, &object).refused();
    assert!(message.contains("unknown processor `gfx1207`; the nearest known: gfx120"), "{message}");
    assert_eq!(kernels(&pipe(&[LS, &["-t", "gfx1200"]].concat(), &object).ok()).len(), 2);
}

#[test]
fn control_characters_in_names_stay_text() {
    let mut object = file("pal.elf");
    let at = object.windows(8).rposition(|window| window == b"_vs_main").unwrap();
    object[at..at + 3].copy_from_slice(b"\x1b\n\"");
    for command in [&["ls"][..], &["dis"], &["objdump", "-d"], &["dis", "--format", "json"]] {
        let out = pipe(&[command, &["-"]].concat(), &object).ok();
        assert!(!out.contains('\x1b') && !out.contains("\n\"_main"), "{out}");
    }
}

#[test]
fn seeded_damage_never_panics() {
    let mut seed = 0x2545_f491_4f6c_dd1d_u64;
    let mut random = |below: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) as usize % below
    };
    let rounds = std::env::var("WAVELENS_DAMAGE_ROUNDS").map_or(100, |rounds| rounds.parse().unwrap());
    let mut errors = 0;
    for name in ["library.so", "archive.a", "plain.dll", "offload.bin", "relocatable.o", "handwritten.hsaco", "pal.elf"]
    {
        let sound = file(name);
        let busy: Vec<_> = (0..sound.len()).filter(|&at| sound[at] != 0).collect();
        for _ in 0..rounds {
            let mut bytes = sound.clone();
            for _ in 0..=random(6) {
                let at = busy[random(busy.len())];
                let (count, value) = [(1, random(256) as u8), (8, 0xff), (2, 0)][random(3)];
                bytes[at..].iter_mut().take(count).for_each(|byte| *byte = value);
            }
            bytes.truncate(if random(4) == 0 { random(sound.len()) } else { sound.len() });
            errors += read_every_way(&Input::from_bytes(name, bytes));
        }
    }
    assert!(errors > rounds);
}

fn read_every_way(input: &Input) -> usize {
    let objects: Vec<_> = input.code_objects(Options::default()).collect();
    let mut errors = objects.iter().filter(|object| object.is_err()).count();
    let objects = || objects.iter().flatten().cloned().map(Ok);
    let selections = || objects().map(|object| object.map(Into::into));
    let mut write = |write: &dyn Fn(Destination) -> wavelens::Result<()>| {
        write(Destination { out: &mut std::io::sink(), on_error: &mut |_| errors += 1, threads: 1.try_into().ok() })
            .unwrap();
    };
    write(&|destination| Inventory::default().write(selections(), destination));
    for format in [ListingFormat::Text, ListingFormat::Json] {
        write(&|destination| {
            Listing { format, annotators: vec![Box::new(SourceLines)] }.write(selections(), destination)
        });
    }
    let objdump = Objdump {
        disassemble: true,
        relocations: true,
        line_numbers: true,
        symbolize_operands: true,
        ..Default::default()
    };
    write(&|destination| objdump.write(objects(), destination, |_| {}));
    errors
}
