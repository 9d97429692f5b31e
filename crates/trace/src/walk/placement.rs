//! Finds the code that a wave runs: by its address where that is certain, else by which code fits its tokens.

use rustc_hash::FxHashMap;

use super::follow::{Follower, Stop};
use crate::launch::{Entry, Launch};
use crate::program::{ADDRESS_MASK, GRAPHICS_STAGES, Mapping, Start};
use crate::tokens::classes::Kind;
use crate::wave::Event;
use crate::{Mismatch, Problem, Program, ShaderId};

/// A search takes an unfinished wave only if this many of its tokens fit.
const EVIDENCE: usize = 8;
/// After this many waves of one entry address have found no single kernel, the others are not tried.
const MOST_FAILURES: u32 = 64;
/// No real trace starts waves at more addresses.
pub const MOST_ENTRIES: usize = 1 << 16;

/// For entry addresses that no load explains, the kernels that have fitted their waves.
pub type Matches = FxHashMap<u64, Vec<Start>>;

pub enum Placement {
    At(Start),
    /// Several places fit so far.
    Undecided,
    Nowhere(Problem),
}

/// How the search went for the waves of one entry address.
#[derive(Default)]
struct Search {
    fitting: Vec<Start>,
    failures: u32,
    last_failure: Option<Problem>,
    /// A wave was left out that would have been taken, had its kernel been known.
    left_out: bool,
}

pub struct Placer<'a> {
    program: &'a Program,
    layout: u32,
    known: &'a Matches,
    searches: FxHashMap<u64, Search>,
}

/// What trying some places has shown.
#[derive(Default)]
struct Trial {
    fitting: Vec<Start>,
    /// Some code fits, but the wave is too short to say so.
    is_too_short: bool,
    nearest: Option<(usize, Mismatch)>,
}

impl<'a> Placer<'a> {
    pub fn new(program: &'a Program, layout: u32, known: &'a Matches) -> Placer<'a> {
        Placer { program, layout, known, searches: FxHashMap::default() }
    }

    /// Goes by the first `count` events. A tie is recorded only if `is_last`, when no more events can settle it.
    pub fn place(
        &mut self,
        follower: &mut Follower,
        launch: &Launch,
        events: &[Event],
        count: usize,
        is_last: bool,
    ) -> Placement {
        let (program, entry) = (self.program, launch.entry);
        let loaded: Vec<Start> = loaded_at(program, entry.address).collect();
        if let [only] = loaded[..]
            && entry.is_fresh
            && program.graphics.is_empty()
        {
            return Placement::At(only);
        }
        let has_room = self.searches.len() < MOST_ENTRIES || self.searches.contains_key(&entry.address);
        let is_remembered = entry.is_fresh && loaded.is_empty() && has_room;
        let mut forgotten = Search::default();
        let search = if is_remembered {
            let known = || self.known.get(&entry.address).cloned().unwrap_or_default();
            self.searches.entry(entry.address).or_insert_with(|| Search { fitting: known(), ..Search::default() })
        } else {
            // What fitted an address that may be out of date is worth trying first.
            forgotten.fitting.extend(self.searches.get(&entry.address).into_iter().flat_map(|search| &search.fitting));
            &mut forgotten
        };
        let is_hopeless = search.failures >= MOST_FAILURES;
        let mut trial = Trial::default();
        let mut attempt = |starts: &mut dyn Iterator<Item = Start>, evidence: usize| {
            if trial.fitting.is_empty() {
                let is_usable = |start: &Start| {
                    program.regions[start.mapping.region].target.processor.trace_layout() == self.layout
                };
                starts.filter(is_usable).for_each(|start| trial.run(follower, start, events, count, evidence));
            }
        };

        let graphics = |&index: &u32| program.graphics[index as usize];
        let mut is_bound = [false; GRAPHICS_STAGES.len()];
        let current =
            (launch.bound.iter().map(graphics)).filter(|&(_, stage)| !std::mem::replace(&mut is_bound[stage], true));
        let fitted = search.fitting.iter().copied().filter(|_| !is_hopeless || search.fitting.len() == 1);
        attempt(&mut loaded.iter().copied().chain(fitted).chain(current.map(|(start, _)| start)), 0);
        attempt(&mut launch.bound.iter().map(|index| graphics(index).0), EVIDENCE);
        let any_graphics = program.graphics.iter().map(|&(start, _)| start).take_while(|_| launch.bound.is_empty());
        let any_kernel = (program.kernels.iter().take_while(|_| !is_hopeless))
            .filter(|start| !entry.is_fresh || start.mapping.bias.is_none() && loaded.is_empty())
            .map(|&start| started_at(start, entry));
        attempt(&mut any_graphics.chain(any_kernel), EVIDENCE);

        let address = Some(entry.address).filter(|&address| address != 0);
        let problem = match trial.fitting[..] {
            [only] => {
                if is_remembered && program.is_kernel(only.shader) {
                    search.fitting = trial.fitting;
                }
                return Placement::At(only);
            }
            [] if is_hopeless => search.last_failure.clone().expect("each failure is kept"),
            [] if trial.is_too_short => Problem::TooShort,
            [] => Problem::NoCode { address, nearest: trial.nearest.map(|(_, mismatch)| mismatch) },
            _ => Problem::Tie(trial.fitting.iter().map(|start| start.shader).collect()),
        };
        let is_tie = trial.fitting.len() > 1;
        if is_tie && !is_last {
            return Placement::Undecided;
        }
        search.left_out |= is_tie || trial.is_too_short;
        if is_tie && trial.fitting.iter().all(|start| program.is_kernel(start.shader)) {
            search.fitting = trial.fitting;
        }
        (search.failures, search.last_failure) = (search.failures + 1, Some(problem.clone()));
        Placement::Nowhere(problem)
    }

    /// The kernels that fit each entry address, and whether a wave there was left out.
    pub fn into_findings(self) -> impl Iterator<Item = (u64, Vec<Start>, bool)> {
        self.searches.into_iter().map(|(address, search)| (address, search.fitting, search.left_out))
    }
}

impl Trial {
    fn run(&mut self, follower: &mut Follower, start: Start, events: &[Event], count: usize, evidence: usize) {
        let mut cursor = follower.cursor(start);
        let (taken, stop) = follower.follow(&mut cursor, events, 0..count);
        follower.path.clear();
        if stop == Stop::Misfit {
            if self.nearest.is_none_or(|(most, _)| taken > most) {
                let mismatch =
                    Mismatch { site: follower.graph.site(cursor.node), token: events[taken].kind.describe() };
                self.nearest = Some((taken, mismatch));
            }
        } else if taken < evidence && events[..taken].last().is_none_or(|last| last.kind != Kind::End) {
            self.is_too_short = true;
        } else if !self.fitting.iter().any(|known| known.shader == start.shader) {
            self.fitting.push(start);
        }
    }
}

/// The places in loaded code that had this entry address.
fn loaded_at(program: &Program, address: u64) -> impl Iterator<Item = Start> {
    program.starts_at(address).filter(move |start| {
        let whole = start.address.wrapping_add(start.mapping.bias.unwrap_or(0)) << 16 >> 16;
        address != 0 && (address <= ADDRESS_MASK || address == whole)
    })
}

/// A kernel with the load address that it has if a wave at `entry` is its wave.
fn started_at(start: Start, entry: Entry) -> Start {
    let implied = (entry.address != 0).then(|| entry.address.wrapping_sub(start.address));
    Start { mapping: Mapping { bias: start.mapping.bias.or(implied), ..start.mapping }, ..start }
}

/// The shader of a wave that left no instruction tokens, if its entry address alone tells it.
pub fn shader_at(program: &Program, matches: &Matches, address: u64) -> Option<ShaderId> {
    // A wave's start does not say whether it is a compute wave.
    if !program.graphics.is_empty() {
        return None;
    }
    let mut starts = loaded_at(program, address).chain(matches.get(&address).into_iter().flatten().copied());
    let first = starts.next()?.shader;
    starts.all(|start| start.shader == first).then_some(first)
}
