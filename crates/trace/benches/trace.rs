//! Decodes and walks a trace of 500 MB for each generation: `cargo bench -p wavelens-trace --bench trace [-- MEGABYTES]`.
//!
//! Ten waves run a loop of matrix arithmetic. Which wave issues next, and when, is drawn at random, so that the order of
//! the tokens is no easier to predict than on a GPU.
//!
//! With `--write FOLDER` it times nothing, and leaves a `trace` and its `code` there for the command to read.

#[path = "../tests/it/files.rs"]
#[allow(dead_code)]
mod files;
#[path = "../tests/it/tracer.rs"]
#[allow(dead_code)]
mod tracer;

use std::io::Write;
use std::num::NonZero;
use std::path::Path;
use std::time::Instant;

use tracer::{GENERATIONS, Generation, Step, Tracer};
use wavelens_base::Result;
use wavelens_object::{Input, Options};
use wavelens_trace::{Profile, Program, Trace};

const WAVES: usize = 10;
const ROUNDS: usize = 64;
const ENGINES: usize = 4;

/// The loop without its branch, with the token of each instruction.
fn body(generation: Generation) -> Vec<(&'static str, Option<Step>)> {
    let mut body = vec![("global_load_dword v1, v0, s[0:1]", Some(Step::Load)); 8];
    for _ in 0..8 {
        body.extend([("ds_read_b32 v2, v0", Some(Step::Lds)), ("s_add_i32 s4, s4, 1", Some(Step::Salu))]);
        body.push(("s_waitcnt vmcnt(0)", Some(Step::Wait)));
        body.extend((generation >= Generation::Gfx11).then_some(("s_delay_alu 1", None)));
        body.extend([("v_fma_f32 v3, v1, v2, v3", Some(Step::Valu)); 8]);
    }
    body
}

/// Writes whole waves until the file has its size. Gives the number of tokens and of executed instructions.
fn write_trace(generation: Generation, path: &Path, size: usize) -> std::io::Result<(u64, u64)> {
    let body = body(generation);
    let round: Vec<_> = body.iter().filter_map(|&(_, step)| step).chain([Step::Taken]).collect();
    let mut steps = round.repeat(ROUNDS);
    *steps.last_mut().unwrap() = Step::NotTaken;
    let (mut file, mut tracer) = (std::fs::File::create(path)?, Tracer::new(generation));
    tracer.dispatch(0x7ae3_f019_5000);
    let (mut written, mut waves, mut state) = (0, 0, 1u64);
    let mut places = [0; WAVES];
    while written < size || places != [0; WAVES] {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let [wave, stall, pause, delay, ..] = state.to_be_bytes().map(u64::from);
        let slot = wave % WAVES as u64;
        let place = &mut places[slot as usize];
        if *place == 0 {
            if written >= size {
                continue;
            }
            tracer.start(slot);
            waves += 1;
        }
        if stall < 32 {
            tracer.stall(slot);
        }
        tracer.after(if pause < 24 { delay % 20 } else { delay % 3 } + 4 * u64::from(generation == Generation::Gfx9));
        tracer.step(slot, steps[*place]);
        if generation != Generation::Gfx9 && steps[*place] != Step::Wait && pause % 4 != 0 {
            tracer.after(delay / 128).noise();
        }
        *place = (*place + 1) % steps.len();
        if *place == 0 {
            tracer.end(slot);
        }
        if tracer.bytes.len() > 1 << 16 {
            // The last byte may be half full.
            file.write_all(tracer.bytes.drain(..1 << 16).as_slice())?;
            written += 1 << 16;
        }
    }
    file.write_all(&tracer.bytes)?;
    Ok((tracer.tokens, waves * (ROUNDS * (body.len() + 1) + 1) as u64))
}

/// The most memory that this process has had, where the system tells it.
fn peak_memory() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("not known").trim().into()
}

/// The code object whose loop the waves run.
fn code(generation: Generation) -> Result<Vec<u8>> {
    let target = generation.processor().parse()?;
    let body = Vec::from_iter(body(generation).into_iter().map(|(text, _)| text)).join("\n");
    let back = files::assemble(target, &body).len() / 4 + 1;
    Ok(files::elf(target, &[("kernel", &format!("{body}\ns_cbranch_scc1 -{back}\ns_endpgm"))], None))
}

fn main() -> Result<()> {
    let megabytes: usize = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(500);
    if let Some(folder) = std::env::args().skip_while(|argument| argument != "--write").nth(1) {
        write_trace(Generation::Gfx11, &Path::new(&folder).join("trace"), megabytes * 1_000_000)?;
        return Ok(std::fs::write(Path::new(&folder).join("code"), code(Generation::Gfx11)?)?);
    }
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("trace");
    let cores = std::thread::available_parallelism()?;
    println!(
        "| Trace of {megabytes} MB | Millions of tokens | Millions a second on one core | With {ENGINES} engines on \
         {cores} cores | Peak memory |\n|---|---|---|---|---|"
    );
    for generation in GENERATIONS {
        let (tokens, instructions) = write_trace(generation, &path, megabytes * 1_000_000)?;
        let input = Input::from_bytes("code", code(generation)?);
        let object = input.code_objects(Options::default()).next().expect("one object")?;

        let rate = |engines: usize, threads: Option<NonZero<usize>>| -> Result<f64> {
            let start = Instant::now();
            let traces = (0..engines).map(|_| Ok(Trace::bare(&Input::open(&path)?))).collect::<Result<_>>()?;
            let coverage = Profile::new(Program::new([object.clone()]), traces, threads)?.coverage();
            assert_eq!((coverage.charged.hits, coverage.left_out.hits), (instructions * engines as u64, 0));
            Ok((tokens * engines as u64) as f64 / start.elapsed().as_secs_f64() / 1e6)
        };
        let (one, all) = (rate(1, NonZero::new(1))?, rate(ENGINES, None)?);
        println!("| {} | {} | {one:.0} | {all:.0} | {} |", generation.processor(), tokens / 1_000_000, peak_memory());
    }
    Ok(())
}
