//! Branches, calls, barriers and modes, and who runs when.

use wavelens_emulator::{Buffer, Dispatch, FaultKind, Launch};
use wavelens_isa::{Flow, Processor, Status, Target};
use wavelens_object::{Input, Options};

use crate::rig::{Rig, fault, run};

#[test]
fn loops_and_calls() {
    let lines = "s_mov_b32 s12, 0; .Lagain: s_call_b64 s[30:31], .Ladd; s_cmp_lt_u32 s12, 5000; s_cbranch_scc1 .Lagain;
        s_endpgm; .Ladd: s_add_u32 s12, s12, 1; s_setpc_b64 s[30:31]";
    assert_eq!(run("gfx900", lines).wave.scalar(12), 5000);
    let relative = "s_add_pc_i64 4; s_mov_b32 s12, 1; s_mov_b32 s13, 1";
    assert_eq!(run("gfx1250", relative).wave.scalars[12..14], [0, 1]);
    assert!(fault("gfx900", "s_setpc_b64 s[8:9]").1.starts_with("s_setpc_b64 leads to offset 0 of argument 0"));
}

#[test]
fn modes() {
    let skipped = "s_setvskip 1, 0; v_mov_b32 v4, 1; flat_store_byte v[2:3], v0; s_mov_b32 s12, 1; s_setvskip 0, 0; v_mov_b32 v5, 1";
    assert_eq!(run("gfx900", skipped).has(4, |_| 0).has(5, |_| 1).wave.scalar(12), 1);
    let set =
        "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 5; s_round_mode 3; s_getreg_b32 s12, hwreg(HW_REG_MODE, 0, 8)";
    assert_eq!(run("gfx1030", set).wave.scalar(12), 0xd3);
    // The result of a load is 256 further, then the data of a store.
    let high =
        "s_set_vgpr_msb 0x40; global_load_b32 v1, v1, s[8:9]; s_set_vgpr_msb 4; ds_store_b32 v1, v1; s_set_vgpr_msb 0;
        ds_load_b32 v4, v1";
    run("gfx1250", high).has(257, |lane| 100 + lane).has(4, |lane| 100 + lane);
}

#[test]
fn waves_meet_at_barriers() {
    let named = "s_mov_b32 m0, 0x20001; s_barrier_join 1; s_barrier_signal m0; s_barrier_wait 1";
    for (target, lanes, barrier) in
        [("gfx900", 64, "s_barrier"), ("gfx1201", 32, "s_barrier_signal -1; s_barrier_wait -1"), ("gfx1250", 32, named)]
    {
        // The third wave ends, and the others swap values.
        let lines = format!(
            "v_readfirstlane_b32 s12, v0; s_cmp_ge_u32 s12, 2 * {lanes}; s_cbranch_scc1 .Lend; ds_write_b32 v1, v0; {barrier};
            v_xor_b32 v2, 4 * {lanes}, v1; ds_read_b32 v4, v2; global_store_dword v1, v4, s[8:9]; .Lend:"
        );
        let memory = Rig::new(target, &lines).sized(1, 3 * lanes).run().memory;
        assert!(memory[..2 * lanes as usize].iter().copied().eq((0..2 * lanes).map(|lane| lane ^ lanes)), "{target}");
    }
    assert_eq!(fault("gfx1201", "s_barrier_wait -1").0, FaultKind::NoProgress);
}

/// Spins until the word at s12 is 0, then clears the one before it.
const RELAY: &str =
    "v_mov_b32 v2, s12; .Lspin: global_load_dword v4, v2, s[8:9] glc; v_cmp_ne_u32 vcc, 0, v4; s_cbranch_vccnz .Lspin;
    global_store_dword v2, v4, s[8:9] offset:-4";

#[test]
fn a_workgroup_that_spins_yields_to_a_later_one() {
    for threads in [1, 3] {
        let mut rig = Rig::new("gfx900", &format!("s_lshl2_add_u32 s12, s2, 4; {RELAY}")).sized(20, 64);
        rig.launch.buffers[0].1 = Buffer::of(&Vec::from_iter((0..=20u32).rev())).unwrap();
        assert_eq!(rig.on_threads(threads), (vec![], vec![0; 21]));
    }
}

#[test]
fn what_never_ends_is_ended() {
    for threads in [1, 3] {
        let (faults, _) = Rig::new("gfx900", &format!("s_mov_b32 s12, 4; {RELAY}")).sized(5, 128).on_threads(threads);
        assert_eq!(Vec::from_iter(faults.iter().map(|fault| fault.kind)), [FaultKind::NoProgress]);
    }
    assert_eq!(Rig::new("gfx900", ".Lhere: s_branch .Lhere").on_threads(1).0[0].kind, FaultKind::NoProgress);
    let mut rig = Rig::new("gfx900", ".Lhere: s_add_u32 s12, s12, 1; s_branch .Lhere");
    rig.launch.most_steps = 100_000;
    assert_eq!(rig.on_threads(1).0[0].kind, FaultKind::TooManySteps);
}

#[test]
fn traps_and_graphics_end_the_run_by_name() {
    assert_eq!(fault("gfx900", "s_trap 2").0, FaultKind::Trap);
    for (line, what) in [
        ("image_load v4, v0, s[0:7] dmask:1 dim:SQ_RSRC_IMG_1D", "images"),
        ("exp mrt0 v0, v0, v0, v0", "exports"),
        ("image_bvh_intersect_ray v[4:7], v[0:10], s[0:3]", "ray tracing"),
        ("ds_add_u32 v0, v0 gds", "GDS"),
    ] {
        let (kind, message) = fault("gfx1030", line);
        assert!(kind == FaultKind::Unsupported && message.ends_with(what), "{message}");
    }
    run("gfx1030", "s_branch .Lend; exp mrt0 v0, v0, v0, v0; .Lend:");
}

/// Arithmetic that overflows panics in a test, so this also finds that.
#[test]
fn random_code_ends_without_a_panic() {
    let (mut random, mut instructions) = (fastrand::Rng::with_seed(1), 0);
    for processor in Processor::all().filter(|processor| !processor.is_generic()) {
        let target = Target::new(processor);
        let bytes_of =
            |line: &str| Vec::from_iter(target.assemble(line).unwrap().words().iter().flat_map(|it| it.to_le_bytes()));
        for _ in 0..40 {
            let mut code = bytes_of("s_load_dwordx16 s[4:19], s[0:1], 0");
            while code.len() < 200 {
                // Few set bits make registers that hold something.
                let bytes: Vec<_> = (0..20)
                    .map(|at| random.u8(..) & if matches!(at, 2 | 3) { 255 } else { random.u8(..) & random.u8(..) })
                    .collect();
                let drawn = target.decode(&bytes).unwrap();
                if matches!(drawn.status(), Status::Legal | Status::Stray) && drawn.flow() == Flow::Next {
                    code.extend(&bytes[..drawn.size()]);
                }
            }
            let object =
                Input::from_bytes("random", code).as_raw(Options { target: Some(target), wave: None }).unwrap();
            let mut launch = Launch::new(&[1], &[80]);
            for _ in 0..4 {
                launch.push_buffer(Buffer::of(&[7u32; 99]).unwrap());
                launch.push(random.u64(..));
            }
            launch.lds = 1024;
            let outcome = Dispatch::new(&object, &object.functions()[0], &mut launch).unwrap().run(1).unwrap();
            assert!(!outcome.faults.is_empty(), "code without an end must run off it");
            instructions += outcome.instructions;
        }
    }
    assert!(instructions > 10_000, "{instructions}");
}

/// Its registers are the same after each round.
#[test]
fn a_loop_that_waits_for_the_clock_ends() {
    let lines = "again: s_sleep 1; s_memtime s[12:13]; s_waitcnt 0; s_cmp_lt_u32 s12, 5000; s_mov_b32 s12, 0; s_cbranch_scc1 again";
    assert!(!run("gfx900", lines).wave.scc());
}
