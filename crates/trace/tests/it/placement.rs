//! Finding a wave's code where its address does not tell it.

use super::files::{Loaded, SPACING};
use super::tracer::{GENERATIONS, Generation::*, UNIT};
use super::*;

const OTHER: &str = "v_mov_b32 v0, 0 \n s_endpgm";

#[test]
fn a_bare_trace_finds_its_kernel_and_so_its_load_address() {
    for generation in GENERATIONS {
        let code = files::elf(target(generation), &[("other", OTHER), ("kernel", KERNEL)], None);
        let mut tracer = dispatched(generation);
        wave(&mut tracer, 0, BASE, 2).start_on(UNIT + 1, 0, 32).end_on(UNIT + 1, 0);
        let profile = profile(code, &[&tracer.bytes, &tracer.bytes]);
        assert_eq!(hits(&profile, 0, 0), [0, 0]);
        assert_eq!(hits(&profile, 0, 1), [2, 4, 4, 4, 4, 4, 2, 4, 4], "{generation:?}");
        assert_eq!((profile.shaders()[0].1.waves, profile.shaders()[0].1.traced_waves), (4, 2));
    }
}

#[test]
fn a_tie_is_charged_to_nothing_until_a_kernel_is_chosen() {
    let code = files::elf(target(Gfx11), &[("first", KERNEL), ("second", KERNEL)], None);
    let mut tracer = dispatched(Gfx11);
    for _ in 0..70 {
        wave(&mut tracer, 0, BASE, 50);
    }
    let tied = profile(code.clone(), &[&tracer.bytes]);
    assert_eq!((tied.instructions(), problems(&tied)), (&[][..], vec![("tie", 70)]));
    assert!(
        tied.problems()[0].0.describe(tied.program(), 70).contains("first, second fit equally; choose one with `-k`")
    );
    let chosen = try_profile(code, &[&tracer.bytes], Some(vec![1])).unwrap();
    assert_eq!((hits(&chosen, 0, 0)[0], hits(&chosen, 0, 1)[0]), (0, 70));
}

#[test]
fn a_later_wave_or_another_engine_settles_a_tie() {
    let [scalar, vector] =
        ["s_mov_b32 s0, 0", "v_mov_b32 v0, 0"].map(|body| format!("s_cbranch_execz 1 \n {body} \n s_endpgm"));
    let code = files::elf(target(Gfx12), &[("scalar", &scalar), ("vector", &vector)], None);
    let (mut early_exit, mut full) = (dispatched(Gfx12), dispatched(Gfx12));
    early_exit.start(0).steps(0, &[Taken]).end(0);
    full.start(0).steps(0, &[NotTaken, Valu]).end(0);
    let profile = profile(code, &[&early_exit.bytes, &full.bytes]);
    assert_eq!((hits(&profile, 0, 0), hits(&profile, 0, 1)), (vec![0, 0, 0], vec![2, 1, 2]));
}

#[test]
fn waves_of_other_code_are_counted_and_not_charged() {
    let mut tracer = dispatched(Gfx11);
    tracer.start(0).steps(0, &[Salu, Lds, Valu]).end(0).start(1).steps(1, &[Salu, Lds]).steps(2, &[Salu, Lds]);
    let profile = profile(files::elf(target(Gfx11), &[("kernel", KERNEL)], None), &[&tracer.bytes]);
    assert_eq!(problems(&profile), [("no-start", 1), ("no-code", 1), ("too-short", 1)]);
    assert_eq!((profile.coverage().charged.hits, profile.coverage().left_out.hits), (0, 8));
    assert!(profile.problems()[1].0.describe(profile.program(), 1).contains("the nearest fits up to 0xc in kernel"));
}

#[test]
fn a_trace_of_another_generation_is_refused() {
    let refusal = |processor: &str, trace: &[u8]| {
        let code = files::elf(processor.parse().unwrap(), &[("kernel", OTHER)], None);
        try_profile(code, &[trace], None).unwrap_err().to_string()
    };
    assert_eq!(
        refusal("gfx1100", &dispatched(Gfx12).bytes),
        "trace: the trace is from gfx12, but the code is for gfx1100"
    );
    assert_eq!(
        refusal("gfx1100", &dispatched(Gfx9).bytes),
        "trace: the trace is from gfx9, but the code is for gfx1100"
    );
    assert_eq!(
        refusal("gfx942", &dispatched(Gfx10).bytes),
        "trace: the trace is from gfx10, but the code is for gfx942"
    );
    assert!(refusal("gfx1100", b"plain text, and no trace").contains("not a trace from gfx1100"));
    assert!(refusal("gfx803", &[0; 16]).contains("the traces of gfx803 are not documented"));
}

#[test]
fn an_address_is_found_without_its_high_register_and_by_fit_where_it_was_used_twice() {
    let shader = |source, hash| Loaded::new(target(Gfx10), &[("_amdgpu_cs_main", source)], hash, BASE);
    let mut tracer = Tracer::new(Gfx10);
    tracer.compute_register(0xc, BASE >> 8 & 0xffff_ffff);
    wave(&mut tracer, 0, BASE, 1).start(0).steps(0, &[Valu]).end(0);
    let profile = profile(files::chunks("", &[shader(OTHER, 1), shader(KERNEL, 5)], &[&tracer.bytes], UNIT), &[]);
    assert_eq!((hits(&profile, 0, 0), hits(&profile, 1, 0)), (vec![1; 2], vec![1; 9]));
}

#[test]
fn after_lost_tokens_an_old_entry_address_is_only_a_hint() {
    let shader = |source, hash, address| Loaded::new(target(Gfx11), &[("_amdgpu_cs_main", source)], hash, address);
    let alike = "s_mov_b32 s0, 0 \n ds_load_b32 v0, v0 \n v_mov_b32 v0, 0 \n s_endpgm";
    let mut tracer = dispatched(Gfx11);
    tracer.lose_tokens().start(0).steps(0, &[Salu, Lds, Valu]).end(0);
    let shaders = [shader(KERNEL, 1, BASE), shader(alike, 5, BASE + 0x1000)];
    let profile = profile(files::chunks("", &shaders, &[&tracer.bytes], UNIT), &[]);
    assert_eq!((hits(&profile, 0, 0), hits(&profile, 1, 0)), (vec![0; 9], vec![1; 4]));
}

const VERTEX: &str = "s_mov_b32 s0, 0 \n exp pos0 v0, v0, v0, v0 done \n s_endpgm";
const PIXEL: &str = "v_mov_b32 v0, 0 \n exp mrt0 v0, v0, v0, v0 \n exp mrt1 v0, v0, v0, v0 done \n s_endpgm";

/// The hits of the vertex and the pixel shader of two pipelines with the same code.
fn drawn(generation: Generation, tracer: &Tracer) -> ([u64; 4], Profile) {
    let target = if generation == Gfx9 { "gfx900".parse().unwrap() } else { target(generation) };
    let pipeline =
        |hash, address| Loaded::new(target, &[("_amdgpu_vs_main", VERTEX), ("_amdgpu_ps_main", PIXEL)], hash, address);
    let pipelines = [pipeline(0x1111_0000_0010, BASE), pipeline(0x2222_0000_0020, BASE + 0x1000)];
    let profile = profile(files::chunks("", &pipelines, &[&tracer.bytes], UNIT), &[]);
    ([(0, 0), (0, 1), (1, 0), (1, 1)].map(|(object, function)| hits(&profile, object, function)[1]), profile)
}

#[test]
fn graphics_waves_go_to_the_stage_of_the_bound_pipeline_that_fits() {
    for generation in GENERATIONS {
        let mut tracer = Tracer::new(generation);
        tracer.register(0xc342, 0x8c).register(0xc343, 0x21).register(0xc342, 0x2222);
        tracer.start(0).steps(0, &[Salu, Export]).end(0).start(1);
        // The wave that has started stays with the pipeline that was bound then.
        tracer.register(0x2c08, (BASE + SPACING) >> 8 & 0xffff_ffff).steps(1, &[Valu, Export, Export]).end(1);
        // Exports may leave no token, or two.
        tracer.start(2).steps(2, &[Valu]).end(2).start(2).steps(2, &[Valu, Export, Export, Export, Export]).end(2);
        let (hits, profile) = drawn(generation, &tracer);
        assert_eq!((hits, problems(&profile)), ([0, 2, 1, 1], vec![]), "{generation:?}");
    }
}

#[test]
fn graphics_waves_that_fit_several_pipelines_are_a_tie() {
    let mut tracer = Tracer::new(Gfx11);
    tracer.start(0).steps(0, &[Salu, Export]).end(0);
    let (hits, profile) = drawn(Gfx11, &tracer);
    assert_eq!((hits, problems(&profile)), ([0; 4], vec![("tie", 1)]));
}

#[test]
fn waves_that_start_after_lost_tokens_are_followed_through_their_calls() {
    for generation in GENERATIONS {
        let mut tracer = dispatched(generation);
        wave(tracer.lose_tokens(), 0, BASE, 2);
        let profile =
            profile(files::elf(target(generation), &[("other", OTHER), ("kernel", KERNEL)], None), &[&tracer.bytes]);
        assert_eq!(
            (hits(&profile, 0, 1), problems(&profile)),
            (vec![1, 2, 2, 2, 2, 2, 1, 2, 2], vec![]),
            "{generation:?}"
        );
    }
}
