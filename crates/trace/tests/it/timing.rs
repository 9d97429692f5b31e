//! Stall and latency, by the rules of AMD's decoder.

use super::tracer::{Generation::*, UNIT};
use super::*;

#[test]
fn a_wait_lasts_from_the_instruction_before_and_the_end_to_the_waves_end() {
    let source = "
        global_load_b32 v0, v0, s[0:1]
        s_wait_loadcnt 0
        s_delay_alu 0
        v_add_f32 v0, v0, v0
        global_store_b32 v0, v0, s[0:1]
        s_endpgm";
    let mut tracer = dispatched(Gfx12);
    tracer.start(0).after(2914).step(0, Load).after(1081).step(0, Wait).after(1).step(0, Valu);
    tracer.after(17).step(0, Class(36)).after(356).end(0);
    let expected = [[1, 0, 1], [1, 1080, 1081], [1, 0, 0], [1, 0, 1], [1, 0, 2], [1, 0, 354]];
    assert_eq!(figures(&captured(Gfx12, source, &tracer), 0, 0), expected);
}

#[test]
fn a_stall_runs_from_the_ready_token() {
    for (generation, stall, cycles) in [(Gfx9, 40, 4), (Gfx10, 41, 1), (Gfx11, 41, 1), (Gfx12, 40, 1)] {
        let mut tracer = dispatched(generation);
        tracer.start(2).after(100).stall(2).after(40).step(2, Valu).after(100).step(2, Valu).end(2);
        let profile = captured(generation, "v_mov_b32 v0, 0 \n v_mov_b32 v0, 0 \n s_endpgm", &tracer);
        assert_eq!(figures(&profile, 0, 0)[..2], [[1, stall, stall + cycles], [1, 0, cycles]], "{generation:?}");
    }
}

#[test]
fn double_precision_takes_the_rate_of_the_header() {
    for (generation, class) in [(Gfx11, 15), (Gfx12, 146)] {
        let mut tracer = dispatched(generation);
        tracer.start(0).step(0, Class(class)).end(0);
        let profile = captured(generation, "v_add_f64 v[0:1], v[0:1], v[0:1] \n s_endpgm", &tracer);
        assert_eq!(figures(&profile, 0, 0)[0], [1, 0, 32], "{generation:?}");
    }
}

#[test]
fn a_barrier_takes_the_time_until_the_wave_goes_on() {
    let source = "s_mov_b32 s0, 0 \n s_barrier \n s_mov_b32 s0, 0 \n s_endpgm";
    for generation in [Gfx10, Gfx11] {
        let mut tracer = dispatched(generation);
        tracer.start(0).step(0, Salu).after(5).step(0, Class(19)).after(200).step(0, Salu).end(0);
        assert_eq!(figures(&captured(generation, source, &tracer), 0, 0)[1], [1, 4, 204], "{generation:?}");
    }
    let mut tracer = dispatched(Gfx9);
    tracer.start(0).steps(0, &[Salu, Message]).after(200).step(0, Wait).steps(0, &[Salu]).end(0);
    assert_eq!(figures(&captured(Gfx9, source, &tracer), 0, 0)[1], [1, 196, 204]);
}

#[test]
fn a_gfx12_barrier_wait_has_a_token_or_fills_the_gap() {
    let source = "s_barrier_signal -1 \n s_barrier_wait -1 \n v_mov_b32 v0, 0 \n s_endpgm";
    for (token, expected) in [(None, [1, 0, 50]), (Some(Wait), [1, 49, 50]), (Some(Class(19)), [1, 49, 50])] {
        let mut tracer = dispatched(Gfx12);
        tracer.start(0).step(0, Class(122)).after(50);
        token.into_iter().fold(&mut tracer, |tracer, token| tracer.step(0, token)).after(1).step(0, Valu).end(0);
        assert_eq!(figures(&captured(Gfx12, source, &tracer), 0, 0)[1], expected, "{token:?}");
    }
}

#[test]
fn wall_clock_readings_add_no_time() {
    let readings = [(Gfx10, 64, (14, 2)), (Gfx11, 48, (8, 3)), (Gfx12, 64, (7, 3))];
    for (generation, bits, flags) in readings {
        let mut tracer = dispatched(generation);
        tracer.start(0).step(0, Salu).put(bits, &[(0, 1), flags, (16, 999_999)]);
        tracer.after(3).step(0, Wait).end(0);
        let profile = captured(generation, "s_mov_b32 s0, 0 \n s_nop 0 \n s_endpgm", &tracer);
        assert_eq!((figures(&profile, 0, 0)[1], profile.coverage().losses), ([1, 2, 3], 0), "{generation:?}");
    }
}

#[test]
fn a_gfx9_clock_reset_takes_the_timestamp_that_follows() {
    let mut tracer = dispatched(Gfx9);
    tracer.put(16, &[(13, 1)]);
    tracer.put(64, &[(0, 1), (16, 1_000_000)]);
    tracer.start(0).step(0, Salu).put(16, &[(4, 255), (13, 1)]);
    tracer.step(0, Wait).put(64, &[(0, 1), (16, 1_050_000)]);
    tracer.end(0);
    let profile = captured(Gfx9, "s_mov_b32 s0, 0 \n s_nop 0 \n s_endpgm", &tracer);
    assert_eq!(figures(&profile, 0, 0)[1], [1, 49_996, 50_000]);
}

#[test]
fn a_shaders_time_counts_the_waves_of_other_simds_too() {
    let mut tracer = dispatched(Gfx11);
    tracer.start_on(UNIT + 1, 0, 32).start(0).steps(0, &[Salu]).after(96).end(0).after(400).end_on(UNIT + 1, 0);
    let (_, time) = captured(Gfx11, "s_mov_b32 s0, 0 \n s_endpgm", &tracer).shaders()[0];
    assert_eq!([time.waves, time.cycles, time.traced_waves, time.traced_cycles], [2, 600, 1, 100]);
}

#[test]
fn a_stall_begins_no_earlier_than_the_issue_before_it() {
    let mut tracer = dispatched(Gfx11);
    tracer.start(0).after(9).step(0, Salu).stall(0).after(2).step(0, Salu).end(0);
    assert_eq!(
        figures(&captured(Gfx11, "s_mov_b32 s0, 0 \n s_mov_b32 s0, 0 \n s_endpgm", &tracer), 0, 0)[1],
        [1, 2, 3]
    );
}
