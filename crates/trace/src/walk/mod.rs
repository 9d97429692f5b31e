//! Walks each wave's events through its code, and charges what fits.

mod follow;
mod graph;
mod placement;

use std::collections::BTreeMap;

use follow::{Cursor, Follower, LOOKAHEAD, Stop};
use placement::{MOST_ENTRIES, Placement, Placer};
pub use placement::{Matches, shader_at};
use rustc_hash::FxHashMap;

use super::bar::{Bar, HardwareId, Subject};
use super::launch::{Entry, Launch};
use super::program::{Mapping, Start};
use super::tokens::classes::Kind;
use super::tokens::layouts::Layout;
use super::wave::{Event, Recording};
use super::{Coverage, Figures, Mismatch, Problem, Program, ShaderId, ShaderTime, Site};

/// A wave's events are walked when there are this many, which keeps them in the cache.
const BATCH: usize = 256;
/// The most events that a wave holds while it waits for a late token, or for a tie to be settled.
const MOST_EVENTS: usize = 1 << 15;
/// Further kinds of problem are counted as [`Problem::Other`].
const MOST_PROBLEMS: usize = 1024;
/// A timeline shows the instructions that take this many cycles.
const LONG_LATENCY: u64 = 100;

/// A wave's time in its slot.
#[derive(Clone, Copy, Debug, Default)]
pub struct Residency {
    pub id: HardwareId,
    pub start: u64,
    pub entry: Entry,
}

#[derive(Clone, Debug)]
enum Place {
    /// It has not been placed yet.
    Launched(Launch),
    At(Cursor),
    /// Nothing is charged until a jump gives an address.
    Unlocated(Option<Mapping>),
}

/// How far one traced wave has been walked.
#[derive(Debug)]
pub struct Walk {
    pub residency: Residency,
    /// The number of events at which the walk goes on.
    pub due: usize,
    place: Place,
    shader: Option<ShaderId>,
    has_instructions: bool,
    /// The first thing that kept some of its instructions from being charged.
    problem: Option<Problem>,
}

impl Walk {
    /// Without a launch, the wave's start is not in the trace.
    pub fn new(residency: Residency, launch: Option<Launch>) -> Walk {
        let problem = launch.is_none().then_some(Problem::NoStart);
        let place = launch.map_or(Place::Unlocated(None), Place::Launched);
        Walk { residency, due: BATCH, place, shader: None, has_instructions: false, problem }
    }
}

/// What one shader engine's trace adds to a profile.
#[derive(Default)]
pub struct Tally {
    pub instructions: Vec<(Site, Figures)>,
    pub shaders: FxHashMap<ShaderId, ShaderTime>,
    /// The number and the cycles of the waves that were not walked, by entry address.
    pub entries: FxHashMap<u64, (u64, u64)>,
    /// See [`Placer::into_findings`].
    pub findings: Vec<(u64, Vec<Start>, bool)>,
    pub problems: BTreeMap<Problem, u64>,
    pub coverage: Coverage,
}

/// Walks the waves of one trace.
pub struct Walker<'a> {
    follower: Follower<'a>,
    placer: Placer<'a>,
    tally: Tally,
    timeline: Option<&'a mut dyn FnMut(Bar)>,
}

impl<'a> Walker<'a> {
    pub fn new(
        program: &'a Program,
        layout: &Layout,
        known: &'a Matches,
        timeline: Option<&'a mut dyn FnMut(Bar)>,
    ) -> Walker<'a> {
        let (follower, placer) =
            (Follower::new(program, layout.has_issue_tokens), Placer::new(program, layout.number, known));
        Walker { follower, placer, tally: Tally::default(), timeline }
    }

    pub fn lose_tokens(&mut self) {
        self.tally.coverage.losses += 1;
    }

    /// Walks the events of a running wave that are ready for it.
    pub fn advance(&mut self, walk: &mut Walk, recording: &mut Recording) {
        let held = recording.events.len();
        let is_full = held >= MOST_EVENTS;
        let count = if is_full { held } else { recording.settled() }.saturating_sub(LOOKAHEAD);
        let taken = if count == 0 { 0 } else { self.take(walk, &recording.events, count, is_full) };
        recording.drop_first(taken);
        // Doubling keeps the time linear while a wave is tried again and again.
        walk.due = BATCH.max(2 * recording.events.len()).min(MOST_EVENTS);
    }

    /// Walks the rest of a wave that has ended, or that the trace says no more about after `time`.
    pub fn finish(&mut self, mut walk: Walk, events: &[Event], time: u64) {
        let end = events.last().filter(|last| matches!(last.kind, Kind::End | Kind::Suspended)).map(|last| last.end);
        walk.has_instructions |= events.iter().any(|event| event.kind.is_instruction() && event.kind != Kind::End);
        if !walk.has_instructions {
            return self.pass(walk.residency, end.unwrap_or(time));
        }
        self.take(&mut walk, events, events.len(), true);
        self.tally.coverage.traced_waves += 1;
        match walk.problem.or(end.is_none().then_some(Problem::Unfinished)) {
            None => self.tally.coverage.followed_waves += 1,
            Some(problem) => {
                let problems = &mut self.tally.problems;
                let has_room = problems.len() < MOST_PROBLEMS || problems.contains_key(&problem);
                *problems.entry(if has_room { problem } else { Problem::Other }).or_default() += 1;
            }
        }
        let end = end.unwrap_or(time);
        let Some(shader) = walk.shader else { return self.pass(walk.residency, end) };
        let cycles = end.saturating_sub(walk.residency.start);
        let time = ShaderTime { waves: 1, cycles, traced_waves: 1, traced_cycles: cycles };
        *self.tally.shaders.entry(shader).or_default() += time;
        self.count_wave(walk.residency, end, Subject::Wave(shader));
    }

    /// Counts a wave that was not walked.
    pub fn pass(&mut self, residency: Residency, end: u64) {
        let entries = &mut self.tally.entries;
        let address = if residency.entry.is_fresh { residency.entry.address } else { 0 };
        if entries.len() < MOST_ENTRIES || entries.contains_key(&address) {
            let (waves, cycles) = entries.entry(address).or_default();
            (*waves, *cycles) = (*waves + 1, cycles.saturating_add(end.saturating_sub(residency.start)));
        }
        self.count_wave(residency, end, Subject::WaveAt(address));
    }

    fn count_wave(&mut self, Residency { id, start, .. }: Residency, end: u64, subject: Subject) {
        self.tally.coverage.waves += 1;
        if let Some(timeline) = &mut self.timeline {
            timeline(Bar { id, start, end, subject });
        }
    }

    /// Walks about `count` events, and gives how many it took. Unless `is_last`, it may wait for more.
    fn take(&mut self, walk: &mut Walk, events: &[Event], count: usize, is_last: bool) -> usize {
        walk.has_instructions |= events[..count].iter().any(|event| event.kind.is_instruction());
        let mut at = 0;
        while at < count {
            at = match &walk.place {
                Place::Launched(launch) => {
                    match self.placer.place(&mut self.follower, launch, events, count, is_last) {
                        Placement::Undecided => return 0,
                        Placement::At(start) => {
                            (walk.place, walk.shader) = (Place::At(self.follower.cursor(start)), Some(start.shader));
                        }
                        Placement::Nowhere(problem) => {
                            (walk.place, walk.problem) = (Place::Unlocated(None), Some(problem))
                        }
                    }
                    at
                }
                &Place::At(cursor) => self.charge(walk, cursor, events, at, count),
                &Place::Unlocated(home) => {
                    let is_jump = |event: &Event| matches!(event.kind, Kind::Jump | Kind::Resume);
                    let after = events[at..count].iter().position(is_jump).map_or(count, |jump| at + jump + 1);
                    self.leave_out(&events[at..after]);
                    walk.place =
                        self.follower.landing(&events[after - 1], home).map_or(Place::Unlocated(home), Place::At);
                    after
                }
            };
        }
        at
    }

    /// Follows the code from the event `from`, charges what fits, and gives the event to go on with.
    fn charge(&mut self, walk: &mut Walk, mut cursor: Cursor, events: &[Event], from: usize, count: usize) -> usize {
        let (at, stop) = self.follower.follow(&mut cursor, events, from..count);
        let site = || self.follower.graph.site(cursor.node);
        let problem = match stop {
            Stop::Done => None,
            Stop::Misfit => Some(Problem::Misfit(Mismatch { site: site(), token: events[at].kind.describe() })),
            Stop::UnknownJump => Some(Problem::UnknownJump(site())),
            Stop::Gap if events[at].kind == Kind::Lost => Some(Problem::LostTokens),
            Stop::Gap if events[at].kind == Kind::Suspended => Some(Problem::Suspended),
            Stop::Gap => Some(Problem::Unfinished),
        };
        walk.place = if stop == Stop::Done { Place::At(cursor) } else { Place::Unlocated(Some(cursor.mapping)) };
        walk.problem = walk.problem.take().or(problem);

        // The walk may have lost step anywhere in the run of like tokens before a misfit.
        let like_last = |event: &&Event| stop == Stop::Misfit && event.kind == events[at - 1].kind;
        let trusted = at - events[from..at].iter().rev().take_while(like_last).count();
        self.leave_out(&events[trusted..at]);
        let Follower { graph, path, .. } = &mut self.follower;
        path.truncate(path.partition_point(|visit| (visit.event as usize) < trusted));
        if let Some(timeline) = &mut self.timeline {
            let (id, latest) = (walk.residency.id, events[events.len() - 1].end);
            for visit in path.iter().filter(|visit| visit.latency >= LONG_LATENCY) {
                // Up to its issue, so that it does not overlap the next.
                let end = visit.start + if visit.stall >= LONG_LATENCY { visit.stall } else { visit.latency };
                let subject = Subject::Instruction(graph.site(visit.node));
                timeline(Bar { id, start: visit.start, end: end.min(latest), subject });
            }
        }
        for visit in path.drain(..) {
            let figures = Figures { hits: visit.is_hit.into(), stall: visit.stall, latency: visit.latency };
            graph.nodes[visit.node as usize].figures += figures;
        }
        at
    }

    fn leave_out(&mut self, events: &[Event]) {
        let coverage = &mut self.tally.coverage;
        for event in events.iter().filter(|event| event.kind.is_instruction()) {
            coverage.left_out +=
                Figures { hits: 1, stall: event.issue - event.start, latency: event.end - event.start };
        }
    }

    pub fn into_tally(self) -> Tally {
        let graph = &self.follower.graph;
        let reached = (0..).zip(&graph.nodes).filter(|(_, node)| node.figures != Figures::default());
        let instructions = reached.map(|(id, node)| (graph.site(id), node.figures)).collect();
        Tally { instructions, findings: self.placer.into_findings().collect(), ..self.tally }
    }
}
