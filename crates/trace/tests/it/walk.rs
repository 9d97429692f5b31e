//! Following waves through code whose address is known.

use super::tracer::{GENERATIONS, Generation::*, UNIT};
use super::*;

#[test]
fn follows_loops_and_calls_in_reused_slots() {
    for generation in GENERATIONS {
        let mut tracer = dispatched(generation);
        // The last is longer than a batch of events, and than a buffer of bytes.
        for (slot, rounds) in [(0, 3), (9, 1), (0, 4000)] {
            wave(&mut tracer, slot, BASE, rounds);
        }
        let profile = captured(generation, KERNEL, &tracer);
        assert_eq!(hits(&profile, 0, 0), [3, 4004, 4004, 4004, 4004, 4004, 3, 4004, 4004], "{generation:?}");
        assert_eq!((profile.coverage().followed_waves, profile.coverage().left_out.hits), (3, 0));
    }
}

#[test]
fn keeps_interleaved_waves_apart() {
    for generation in GENERATIONS {
        let source = "s_cbranch_scc1 1 \n v_mov_b32 v0, 0 \n s_mov_b32 s0, 0 \n s_endpgm";
        let mut tracer = dispatched(generation);
        tracer
            .start(1)
            .start(2)
            .noise()
            .step(1, NotTaken)
            .step(2, Taken)
            .step(2, Salu)
            .step(1, Valu)
            .end(2)
            .step(1, Salu)
            .end(1);
        assert_eq!(hits(&captured(generation, source, &tracer), 0, 0), [2, 1, 2, 2], "{generation:?}");
    }
}

#[test]
fn waits_for_addresses_that_come_after_the_waves_end() {
    for generation in GENERATIONS {
        let mut tracer = dispatched(generation);
        tracer.start(3).steps(3, &[Salu]);
        for left in (0..100).rev() {
            tracer.steps(3, &ROUND).steps(3, &[if left > 0 { Taken } else { NotTaken }]);
        }
        tracer.end(3);
        for _ in 0..100 {
            tracer.new_pc(3, BASE + CALLEE).new_pc(3, BASE + AFTER_CALL);
        }
        let profile = captured(generation, KERNEL, &tracer);
        assert_eq!(hits(&profile, 0, 0), [1, 100, 100, 100, 100, 100, 1, 100, 100], "{generation:?}");
    }
}

#[test]
fn charges_nothing_after_lost_tokens_until_a_jump_gives_an_address() {
    for generation in GENERATIONS {
        let mut tracer = dispatched(generation);
        tracer.start(0).start(1).steps(0, &[Salu, Lds]).steps(1, &[Salu]).lose_tokens();
        // What follows would fit both waves if nothing had been lost.
        tracer.steps(1, &[Lds, Wait]).steps(0, &[Wait, Jump]).new_pc(0, BASE + CALLEE);
        tracer.steps(0, &[Valu, Jump]).new_pc(0, BASE + AFTER_CALL).steps(0, &[Salu, NotTaken]).end(0);
        let profile = captured(generation, KERNEL, &tracer);
        assert_eq!(hits(&profile, 0, 0), [2, 1, 0, 0, 1, 1, 1, 1, 1], "{generation:?}");
        assert_eq!(problems(&profile), [("lost-tokens", 2)]);
        assert_eq!((profile.coverage().losses, profile.coverage().left_out.hits), (1, 4));
    }
}

#[test]
fn a_buffer_cut_anywhere_charges_what_came_before() {
    for generation in GENERATIONS {
        let mut tracer = dispatched(generation);
        let whole = std::mem::take(&mut wave(&mut tracer, 0, BASE, 2).bytes);
        let mut before = vec![0; 9];
        for length in 0..=whole.len() {
            tracer.bytes = whole[..length].to_vec();
            let profile = captured(generation, KERNEL, &tracer);
            let now = hits(&profile, 0, 0);
            assert!(now.iter().zip(&before).all(|(now, before)| now >= before), "{generation:?} at {length}");
            assert!(now.iter().sum::<u64>() <= before.iter().sum::<u64>() + 1, "{generation:?} at {length}");
            assert_eq!(profile.coverage().followed_waves == 1, length == whole.len());
            assert!(problems(&profile).iter().all(|(name, _)| ["unfinished", "unknown-jump"].contains(name)));
            before = now;
        }
        assert_eq!(before, [1, 2, 2, 2, 2, 2, 1, 2, 2]);
    }
}

#[test]
fn a_misfit_is_named_and_the_doubtful_run_before_it_is_not_charged() {
    for generation in GENERATIONS {
        let source = "s_mov_b32 s0, 0 \n v_mov_b32 v0, 0 \n v_mov_b32 v1, 0 \n s_mov_b32 s1, 0 \n s_endpgm";
        let mut tracer = dispatched(generation);
        tracer.start(0).steps(0, &[Salu, Valu, Valu, Load, Valu]).end_on(UNIT, 0);
        let profile = captured(generation, source, &tracer);
        assert_eq!(hits(&profile, 0, 0), [1, 0, 0, 0, 0], "{generation:?}");
        assert_eq!(profile.coverage().left_out.hits, 5);
        assert_eq!(
            profile.problems()[0].0.describe(profile.program(), 1),
            "1 wave stopped fitting at 0xc in _amdgpu_cs_main, where the code has `s_mov_b32 s1, 0` and the trace has a \
             vector memory instruction"
        );
    }
}

#[test]
fn steps_through_stray_and_unknown_instructions() {
    // `v_writelane_b32 v0, s0, 0` with src2 set, and a VOP3 opcode that gfx10 lacks.
    let source = ".long d7610000 04010000 \n .long d7ff0000 00000000 \n s_mov_b32 s0, 0 \n s_endpgm";
    let mut tracer = dispatched(Gfx10);
    tracer.start(0).steps(0, &[Valu, Valu, Salu]).end(0);
    assert_eq!(hits(&captured(Gfx10, source, &tracer), 0, 0), [1, 1, 1, 1]);
}

#[test]
fn ignores_a_trap_handler() {
    for generation in GENERATIONS {
        let source = "v_mov_b32 v0, 0 \n s_mov_b32 s0, 0 \n s_endpgm";
        let mut tracer = dispatched(generation);
        tracer.start(0).steps(0, &[Valu, Trap, Load, Wait, Taken, Return]).new_pc(0, BASE + 4).steps(0, &[Salu]).end(0);
        let profile = captured(generation, source, &tracer);
        assert_eq!((hits(&profile, 0, 0), problems(&profile)), (vec![1, 1, 1], vec![]), "{generation:?}");
    }
}

#[test]
fn a_context_switch_is_no_wave() {
    for generation in GENERATIONS {
        let mut tracer = dispatched(generation);
        tracer.start(0).steps(0, &[Salu]).start_on(UNIT, 0, 66).start_on(0, 0, 66).steps(0, &[Lds]).end_on(UNIT, 0);
        let profile = captured(generation, KERNEL, &tracer);
        assert_eq!((profile.coverage().waves, problems(&profile)), (1, vec![("suspended", 1)]), "{generation:?}");
        assert_eq!(profile.coverage().charged.hits, 1);
    }
}

#[test]
fn comes_back_from_code_that_is_not_in_the_file() {
    let mut tracer = dispatched(Gfx11);
    tracer.start(0).steps(0, &[Salu, Lds, Wait, Jump]).new_pc(0, 0x1234_5600).steps(0, &[Load, Load, Jump]);
    tracer.new_pc(0, BASE + AFTER_CALL).steps(0, &[Salu, NotTaken]).end(0);
    let profile = captured(Gfx11, KERNEL, &tracer);
    assert_eq!(
        (hits(&profile, 0, 0), problems(&profile)),
        (vec![1, 1, 1, 1, 1, 1, 1, 0, 0], vec![("unknown-jump", 1)])
    );
}

#[test]
fn takes_a_dependency_wait_with_or_without_its_token() {
    let source = "s_waitcnt_depctr 0xfffe \n s_nop 0 \n v_mov_b32 v0, 0 \n s_mov_b32 s0, 0 \n s_endpgm";
    // In the last two the move has no lane to work on, and leaves an immediate token as well.
    let readings: [&[Step]; 4] =
        [&[Wait, Valu, Salu], &[Wait, Wait, Valu, Salu], &[Wait, Wait, Salu], &[Wait, Wait, Wait, Salu]];
    for generation in [Gfx10, Gfx11] {
        let mut tracer = dispatched(generation);
        readings.iter().fold(&mut tracer, |tracer, steps| tracer.start(0).steps(0, steps).end(0));
        assert_eq!(hits(&captured(generation, source, &tracer), 0, 0), [4; 5], "{generation:?}");
    }
}

#[test]
fn skips_the_other_simds_memory_work() {
    for (generation, class) in [(Gfx10, 85), (Gfx11, 119), (Gfx12, 200)] {
        let mut tracer = dispatched(generation);
        tracer.start(0).steps(0, &[Class(class), Salu, Class(81)]).steps(5, &[Class(class)]).end(0);
        let profile = captured(generation, "s_mov_b32 s0, 0 \n s_endpgm", &tracer);
        assert_eq!((hits(&profile, 0, 0), problems(&profile)), (vec![1, 1], vec![]), "{generation:?}");
    }
}

#[test]
fn gfx9_classes_come_late_swapped_or_as_replays() {
    let source = "v_mov_b32 v0, 0 \n s_mov_b32 s0, 0 \n s_nop 0 \n s_load_dword s0, s[0:1], 0 \n s_endpgm";
    let mut tracer = dispatched(Gfx9);
    tracer
        .start(0)
        .issue(0, 2)
        .issue(0, 2)
        .step(0, Wait)
        .class(0, Salu)
        .class(0, Valu)
        .steps(0, &[Smem, Class(19)])
        .end(0);
    let profile = captured(Gfx9, source, &tracer);
    assert_eq!((hits(&profile, 0, 0), problems(&profile)), (vec![1; 5], vec![]));
}

#[test]
fn gfx12_long_starts_take_their_extra_bytes() {
    let mut tracer = dispatched(Gfx12);
    tracer.put(40, &[(0, 0b11100), (8, 1), (10, UNIT), (20, 1), (22, 1)]);
    // Each would read as a vector ALU instruction.
    tracer.put(16, &[(0, 0x0303)]);
    tracer.steps(0, &[Salu]).end(0);
    assert_eq!(hits(&captured(Gfx12, "s_mov_b32 s0, 0 \n s_endpgm", &tracer), 0, 0), [1, 1]);
}

#[test]
fn a_wait_with_a_register_leaves_either_token() {
    // The second is `s_waitcnt_vmcnt vcc_lo, 0`, which gfx1100 runs and the assembler refuses.
    let source = "s_waitcnt_vscnt null, 0 \n .long bcea0000 \n s_endpgm";
    let mut tracer = dispatched(Gfx11);
    tracer.start(0).steps(0, &[Wait, Salu]).end(0);
    assert_eq!(hits(&captured(Gfx11, source, &tracer), 0, 0), [1; 3]);
}
