//! The figures of a program under its traces.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::num::NonZero;

use rustc_hash::FxHashSet;
use wavelens_base::{Result, parallel};
use wavelens_object::{CodeObject, Function, Input, Options};

use super::walk::{Matches, Tally, shader_at};
use super::{Coverage, Figures, Problem, Program, ShaderId, ShaderTime, Site, Trace};

/// So many problems get a line of their own.
const MOST_CAVEATS: usize = 10;

const NO_TOKENS: &str = "there are no instruction tokens. To record them, turn on instruction tracing in Radeon \
    Developer Panel; with RADV, set MESA_VK_TRACE=rgp and RADV_THREAD_TRACE_INSTRUCTION_TIMING=true; with ROCm, run \
    `rocprofv3 --att`. Only one CU of each shader engine is traced, so launch enough waves to reach it";

/// What each instruction and each shader of a program cost.
#[derive(Debug)]
pub struct Profile {
    program: Program,
    pub(super) traces: Vec<Trace>,
    pub(super) matches: Matches,
    instructions: Vec<(Site, Figures)>,
    shaders: Vec<(ShaderId, ShaderTime)>,
    problems: Vec<(Problem, u64)>,
    coverage: Coverage,
}

impl Profile {
    /// The profile of a capture's code under its own traces. Damaged code objects are left out; reading them with
    /// [`Input::code_objects`] tells what is wrong.
    pub fn of_capture(capture: &Input, options: Options, threads: Option<NonZero<usize>>) -> Result<Profile> {
        Profile::new(Program::new(capture.code_objects(options).flatten()), Trace::all_in(capture), threads)
    }

    /// Walks the traces through the program, each on one thread. By default there is a thread for each core.
    pub fn new(program: Program, traces: Vec<Trace>, threads: Option<NonZero<usize>>) -> Result<Profile> {
        let walk = |known: &Matches| -> Result<Vec<Tally>> {
            parallel::map(&traces, threads, |(), trace| trace.walk(&program, known, None)).into_iter().collect()
        };
        let mut tallies = walk(&Matches::default())?;
        let (matches, left_out) = agreed_matches(&tallies);
        // A wave that fits several kernels is placed once another wave of its entry address has settled the matter.
        if left_out.iter().any(|address| matches.get(address).is_some_and(|starts| starts.len() == 1)) {
            tallies = walk(&matches)?;
        }

        let mut coverage = Coverage::default();
        let mut instructions = BTreeMap::<Site, Figures>::new();
        let mut shaders = BTreeMap::<ShaderId, ShaderTime>::new();
        let mut problems = BTreeMap::<Problem, u64>::new();
        for tally in tallies {
            coverage += tally.coverage;
            for (site, figures) in tally.instructions {
                *instructions.entry(site).or_default() += figures;
                coverage.charged += figures;
            }
            let unwalked = tally.entries.into_iter().filter_map(|(address, (waves, cycles))| {
                Some((shader_at(&program, &matches, address)?, ShaderTime { waves, cycles, ..ShaderTime::default() }))
            });
            for (shader, time) in tally.shaders.into_iter().chain(unwalked) {
                *shaders.entry(shader).or_default() += time;
            }
            for (problem, waves) in tally.problems {
                *problems.entry(problem).or_default() += waves;
            }
        }
        let (mut shaders, mut problems) = (Vec::from_iter(shaders), Vec::from_iter(problems));
        shaders.sort_by_key(|(_, time)| Reverse((time.traced_cycles, time.cycles)));
        problems.sort_by_key(|&(_, waves)| Reverse(waves));
        let instructions = Vec::from_iter(instructions);
        Ok(Profile { program, traces, matches, instructions, shaders, problems, coverage })
    }

    /// The code that it is a profile of.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The traces that were walked.
    pub fn traces(&self) -> &[Trace] {
        &self.traces
    }

    /// Every instruction that was executed, by object, section and address.
    pub fn instructions(&self) -> &[(Site, Figures)] {
        &self.instructions
    }

    /// The executed instructions of one function, by address. `object` is found by its origin.
    pub fn within(&self, object: &CodeObject, function: &Function) -> &[(Site, Figures)] {
        let Some(object) = self.program.index_of(object) else { return &[] };
        let before = |address| {
            let limit = Site { object, section: function.section, address };
            self.instructions.partition_point(|&(site, _)| site < limit)
        };
        &self.instructions
            [before(function.address)..before(function.address.saturating_add(function.code.len() as u64))]
    }

    /// The figures of one instruction; zeros if no traced wave executed it.
    pub fn at(&self, site: Site) -> Figures {
        let found = self.instructions.binary_search_by_key(&site, |&(site, _)| site);
        found.map_or(Figures::default(), |index| self.instructions[index].1)
    }

    /// The kernels and shaders that waves started in, by the time of their traced waves and then of all.
    pub fn shaders(&self) -> &[(ShaderId, ShaderTime)] {
        &self.shaders
    }

    /// What kept traced waves from being followed, each with its number of waves, most first.
    pub fn problems(&self) -> &[(Problem, u64)] {
        &self.problems
    }

    /// How much of the traces was accounted for.
    pub fn coverage(&self) -> Coverage {
        self.coverage
    }

    /// One line for each reason why the figures are not whole; none if they are.
    pub fn caveats(&self) -> Vec<String> {
        let Coverage { traced_waves, losses, .. } = self.coverage;
        let times = if losses == 1 { "once".into() } else { format!("{losses} times") };
        let loss = (losses > 0)
            .then(|| format!("the hardware lost tokens {times}; a smaller workload or fewer kinds of token help"));
        let problems = self.problems.iter().map(|(problem, waves)| problem.describe(&self.program, *waves));
        let mut caveats: Vec<_> = (traced_waves == 0).then(|| NO_TOKENS.into()).into_iter().chain(loss).collect();
        caveats.extend(problems.take(MOST_CAVEATS));
        let others: u64 = self.problems.iter().skip(MOST_CAVEATS).map(|(_, waves)| waves).sum();
        caveats.extend((others > 0).then(|| Problem::Other.describe(&self.program, others)));
        caveats
    }
}

/// The kernels that fit each entry address in every trace, and the addresses of which a wave was left out.
fn agreed_matches(tallies: &[Tally]) -> (Matches, FxHashSet<u64>) {
    let (mut matches, mut left_out) = (Matches::default(), FxHashSet::default());
    for (address, fitting, was_left_out) in tallies.iter().flat_map(|tally| &tally.findings) {
        left_out.extend(was_left_out.then_some(address));
        if !fitting.is_empty() {
            matches.entry(*address).or_insert_with(|| fitting.clone()).retain(|start| fitting.contains(start));
        }
    }
    (matches, left_out)
}
