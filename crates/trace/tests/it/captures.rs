//! The two containers.

use wavelens_isa::Wave;
use wavelens_object::CodeObject;

use super::files::Loaded;
use super::tracer::{GENERATIONS, Generation::*, UNIT};
use super::*;

fn pipelines(target: Target) -> [Loaded; 2] {
    let shader = |hash, address| Loaded::new(target, &[("_amdgpu_cs_main", KERNEL)], hash, address);
    [shader(10, BASE + 0x4000), Loaded { name: "blur", ..shader(20, BASE | 0xffff << 48) }]
}

fn containers(objects: &[Loaded], traces: &[&[u8]]) -> [Vec<u8>; 3] {
    [
        files::chunks("", objects, traces, UNIT),
        files::rdf(objects, traces, UNIT, false),
        files::rdf(objects, traces, UNIT, true),
    ]
}

fn objects(file: Vec<u8>) -> Vec<Result<CodeObject>> {
    Input::from_bytes("file", file).code_objects(Options::default()).collect()
}

#[test]
fn both_containers_give_pipelines_load_addresses_and_traces() {
    for generation in GENERATIONS {
        // Mesa puts nothing before a gfx9 trace, and names the traced CU in the container.
        let mut tracer = if generation == Gfx9 { Tracer::empty(Gfx9) } else { Tracer::new(generation) };
        wave(tracer.dispatch(BASE), 0, BASE, 1);
        for file in containers(&pipelines(target(generation)), &[&tracer.bytes, &[], &tracer.bytes]) {
            let profile = profile(file, &[]);
            assert_eq!((hits(&profile, 0, 0), hits(&profile, 1, 0)), (vec![0; 9], vec![2; 9]), "{generation:?}");
            let object = &profile.program().objects()[1];
            let pipeline = object.origin().pipeline().unwrap();
            assert_eq!((&pipeline.load_addresses[..], &pipeline.api_hashes[..]), (&[BASE][..], &[21][..]));
            assert_eq!(object.origin().to_string(), "file(pipeline 1 blur)");
            assert_eq!(object.origin().file_offset().is_none(), pipeline.is_compressed);
            assert_eq!(object.functions()[0].target.wave, Wave::W64);
        }
    }
}

#[test]
fn the_chips_name_refines_a_drivers_header_only() {
    let processor = |chip, loaded: Loaded| {
        objects(files::chunks(chip, &[loaded], &[], 0))[0].as_ref().unwrap().target().to_string()
    };
    let driver = |name: &str| Loaded::new(name.parse().unwrap(), &[("_amdgpu_cs_main", KERNEL)], 1, BASE);
    assert_eq!(processor("VEGA20", driver("gfx900")), "gfx906");
    assert_eq!(processor("GFX1103_R1", driver("gfx1100")), "gfx1103");
    assert_eq!(processor("AMD Radeon RX 7600", driver("gfx1102")), "gfx1102");
    let tinygrad = Loaded { elf: files::elf(target(Gfx12), &[("kernel", KERNEL)], None), ..driver("gfx1201") };
    assert_eq!(processor("NAVI31", tinygrad), "gfx1201");
}

#[test]
fn an_object_without_a_hash_of_its_own_is_paired_by_its_md5() {
    use md5::Digest;
    let elf = files::elf(target(Gfx12), &[("kernel", KERNEL)], None);
    assert_ne!(elf.len() % 4, 0, "the container pads it");
    let half = u64::from_le_bytes(md5::Md5::digest(&elf)[..8].try_into().unwrap());
    let loaded = Loaded { elf, hash: [half; 2], address: BASE, api_hash: half, name: "" };
    let found = objects(files::chunks("NAVI31", &[loaded], &[], 0));
    assert_eq!(found[0].as_ref().unwrap().origin().pipeline().unwrap().load_addresses, [BASE]);
}

#[test]
fn a_cut_capture_says_so_and_keeps_what_it_has() {
    let mut tracer = dispatched(Gfx11);
    wave(&mut tracer, 0, BASE, 9);
    let mut file = files::chunks("", &pipelines(target(Gfx11)), &[&tracer.bytes], UNIT);
    file.truncate(file.len() - 20);
    assert!(objects(file.clone())[0].as_ref().unwrap_err().to_string().contains("the capture is cut short"));
    let profile = Profile::of_capture(&Input::from_bytes("file", file), Options::default(), None).unwrap();
    assert_eq!(hits(&profile, 1, 0)[..2], [1, 9]);
}

#[test]
fn damage_anywhere_gives_errors_and_sound_sums() {
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    let mut random = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize
    };
    for generation in GENERATIONS {
        let mut tracer = dispatched(generation);
        wave(&mut tracer, 0, BASE, 200);
        for whole in containers(&pipelines(target(generation)), &[&tracer.bytes]) {
            for round in 0..60 {
                let mut file = whole.clone();
                for _ in 0..1 + round % 20 {
                    file[random() % whole.len()] = random() as u8;
                }
                file.truncate(if round % 5 == 0 { random() % whole.len() } else { whole.len() });
                let Ok(profile) = Profile::of_capture(&Input::from_bytes("file", file), Options::default(), None)
                else {
                    continue;
                };
                let (coverage, unfollowed) =
                    (profile.coverage(), problems(&profile).iter().map(|it| it.1).sum::<u64>());
                assert_eq!(coverage.followed_waves + unfollowed, coverage.traced_waves);
                assert!(coverage.traced_waves <= coverage.waves && coverage.charged.stall <= coverage.charged.latency);
                profile.write_timeline(std::io::sink()).unwrap();
            }
        }
    }
}
