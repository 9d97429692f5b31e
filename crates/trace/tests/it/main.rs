//! Captures and traces, written here for each generation.

mod captures;
mod files;
mod output;
mod placement;
mod timing;
mod tracer;
mod walk;

use wavelens_base::Result;
use wavelens_isa::Target;
use wavelens_object::select::Selection;
use wavelens_object::{Input, Options};
use wavelens_trace::{Profile, Program, Trace};

use tracer::Step::{self, *};
use tracer::{Generation, Tracer};

/// Where code is loaded.
const BASE: u64 = 0x7ae3_f019_5000;

/// A loop around a load and a call. Every generation has these instructions, at these sizes but for the load.
const KERNEL: &str = "
    s_mov_b32 s4, 3
    ds_read_b32 v1, v0
    s_waitcnt lgkmcnt(0)
    s_call_b64 s[2:3], 3
    s_add_i32 s4, s4, -1
    s_cbranch_scc1 -6
    s_endpgm
    v_add_f32 v2, v1, v2
    s_setpc_b64 s[2:3]
";
const CALLEE: u64 = 0x20;
const AFTER_CALL: u64 = 0x14;
/// One round of its loop, up to the branch.
const ROUND: [Step; 6] = [Lds, Wait, Jump, Valu, Jump, Salu];

/// Runs one round of [`KERNEL`]'s loop.
fn round(tracer: &mut Tracer, slot: u64, base: u64, branch: Step) -> &mut Tracer {
    tracer.steps(slot, &ROUND[..3]).new_pc(slot, base + CALLEE);
    tracer.steps(slot, &ROUND[3..5]).new_pc(slot, base + AFTER_CALL).steps(slot, &[Salu, branch])
}

/// Runs a whole wave of [`KERNEL`].
fn wave(tracer: &mut Tracer, slot: u64, base: u64, rounds: u64) -> &mut Tracer {
    tracer.start(slot).steps(slot, &[Salu]);
    for left in (0..rounds).rev() {
        round(tracer, slot, base, if left > 0 { Taken } else { NotTaken });
    }
    tracer.after(4).end(slot)
}

fn target(generation: Generation) -> Target {
    generation.processor().parse().unwrap()
}

/// A trace in which compute waves start at [`BASE`].
fn dispatched(generation: Generation) -> Tracer {
    let mut tracer = Tracer::new(generation);
    tracer.dispatch(BASE);
    tracer
}

fn try_profile(file: Vec<u8>, bare: &[&[u8]], chosen: Option<Vec<usize>>) -> Result<Profile> {
    let file = Input::from_bytes("file", file);
    let objects = file.code_objects(Options::default()).collect::<Result<Vec<_>>>()?;
    let bare = bare.iter().map(|bytes| Trace::bare(&Input::from_bytes("trace", bytes.to_vec())));
    let program = Program::new(objects.into_iter().map(|object| Selection { object, chosen: chosen.clone() }));
    Profile::new(program, Trace::all_in(&file).into_iter().chain(bare).collect(), None)
}

fn profile(file: Vec<u8>, bare: &[&[u8]]) -> Profile {
    try_profile(file, bare, None).unwrap()
}

/// The profile of a capture with one compute shader at [`BASE`].
fn captured(generation: Generation, source: &str, tracer: &Tracer) -> Profile {
    let shader = files::Loaded::new(target(generation), &[("_amdgpu_cs_main", source)], 7, BASE);
    profile(files::chunks("", &[shader], &[&tracer.bytes], tracer::UNIT), &[])
}

/// The hits, stall and latency of each instruction of one function.
fn figures(profile: &Profile, object: usize, function: usize) -> Vec<[u64; 3]> {
    let function = &profile.program().objects()[object].functions()[function];
    let at = |(address, _)| profile.at(wavelens_trace::Site { object, section: function.section, address });
    function.instructions().map(at).map(|figures| [figures.hits, figures.stall, figures.latency]).collect()
}

fn hits(profile: &Profile, object: usize, function: usize) -> Vec<u64> {
    figures(profile, object, function).iter().map(|[hits, ..]| *hits).collect()
}

fn problems(profile: &Profile) -> Vec<(&'static str, u64)> {
    profile.problems().iter().map(|(problem, waves)| (problem.name(), *waves)).collect()
}
