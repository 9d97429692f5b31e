//! From a write to the reads that may see it, and from a read back to the writes.
//!
//! A value that lanes carry while they are off can cross most of a function, and so can thousands of others beside it.
//! So values are followed in batches, as bits of a set. Each batch takes three passes:
//!
//! 1. Each value goes from its origin to the edge of that stretch.
//! 2. The solver spreads them from there to every stretch that they reach.
//! 3. They go through each of those stretches once, and note what they meet.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::band::Band;
use super::effects::{Action, Effect, Effects};
use super::lanes::Lanes;
use super::values::{CAPACITY, Homes, Values};
use crate::flow::{RegisterSpan, Reversed, Solution, State};

/// What a result costs, where looking at an effect or a group of lanes costs one step.
const STEPS_FOR_EACH_RESULT: usize = 32;

/// What a search looks for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Goal {
    /// Forwards, the reads.
    Uses,
    /// Backwards, the writes.
    Definitions,
}

/// Where a value is followed from.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub instruction: usize,
    /// One register, or half of one.
    pub span: RegisterSpan,
}

/// A function, and what to look for in it.
#[derive(Clone, Copy)]
pub(super) struct Chains<'a> {
    pub lanes: &'a Lanes,
    pub effects: &'a Effects,
    pub bands: &'a [Band],
    pub goal: Goal,
}

impl Chains<'_> {
    /// The instructions that any of some registers leads to from an instruction, in order.
    pub fn of_one(self, instruction: usize, span: RegisterSpan) -> Vec<usize> {
        let registers = span.numbers().map(|number| span.common(RegisterSpan::scalar(number as u16, 1)));
        let origins = Vec::from_iter(registers.map(|span| Origin { instruction, span }));
        let each = self.of_each(&origins, usize::MAX).unwrap_or_default();
        Vec::from_iter(BTreeSet::from_iter(each.into_iter().flatten()))
    }

    /// For each origin, the instructions that it leads to, in order. The origins come in the order of the search.
    /// `None` if it takes more than `steps`.
    pub fn of_each(self, origins: &[Origin], mut steps: usize) -> Option<Vec<Vec<usize>>> {
        let mut found = vec![Vec::new(); origins.len()];
        let mut solution = Solution::new(self.lanes);
        for (origins, found) in origins.chunks(CAPACITY).zip(found.chunks_mut(CAPACITY)) {
            let homes = Homes::new(origins.iter().map(|origin| origin.span));
            let mut batch = Batch { chains: self, origins, homes, found, steps };
            let mut crossings = batch.leave_origins();
            batch.spread(&mut crossings, &mut solution);
            batch.collect(&crossings);
            steps = Some(batch.steps).filter(|&left| left > 0)?;
        }
        Some(found)
    }
}

/// What the values of a batch do in one stretch. Each pair is for the lanes that are off, then for those that are on.
#[derive(Default)]
struct Crossing {
    /// Those that have their origin in it, and get to its edge.
    starting: [Values; 2],
    /// Those that come into it, and are worth following.
    entering: [Values; 2],
    /// Those that would get through it; worked out when the first one enters.
    surviving: [Option<Values>; 2],
    /// Those that have come to it, and those of them that no lane needs here.
    seen: Values,
    dead: Values,
}

/// By stretch.
type Crossings = FxHashMap<usize, Box<Crossing>>;

/// Whether a walk through instructions notes what the values meet.
#[derive(Clone, Copy, PartialEq)]
enum Walk {
    Noting,
    Silent,
}

/// The search for as many values as a set holds. A value is the index of its origin.
struct Batch<'a> {
    chains: Chains<'a>,
    origins: &'a [Origin],
    homes: Homes,
    /// For each value, the instructions that it has met.
    found: &'a mut [Vec<usize>],
    /// The steps that are left. At 0, no value gets through another instruction.
    steps: usize,
}

impl Batch<'_> {
    /// The first pass. The origins in one stretch share a walk, which each joins as it goes by.
    fn leave_origins(&mut self) -> Crossings {
        let (lanes, mut crossings) = (self.chains.lanes, Crossings::default());
        let mut first = 0;
        while let Some(origin) = self.origins.get(first) {
            let place = lanes.stretch_of(origin.instruction);
            let stretch = &lanes.stretches[place];
            let is_here = |origin: &&Origin| stretch.instructions().contains(&origin.instruction);
            let values = first..first + self.origins[first..].iter().take_while(is_here).count();
            let starting = [false, true].map(|is_on| {
                let has_lanes = lanes.groups_in(place).any(|group| lanes.groups[group].is_on() == is_on);
                if has_lanes { self.leave_stretch(stretch.instructions(), values.clone(), is_on) } else { Values::NONE }
            });
            crossings.insert(place, Box::new(Crossing { starting, ..Crossing::default() }));
            first = values.end;
        }
        crossings
    }

    /// Of the values that start in a stretch, those that get to its edge.
    fn leave_stretch(&mut self, stretch: Range<usize>, values: Range<usize>, is_on: bool) -> Values {
        let mut carried = Values::NONE;
        for value in values.clone() {
            let Origin { instruction, span } = self.origins[value];
            let ignores_exec = |effect: Effect| effect.ignores_exec && effect.span.overlaps(span);
            if is_on || self.chains.effects.at(instruction).any(ignores_exec) {
                span.halves().for_each(|half| carried.insert(value, half));
            }
            let next_origin = self.origins[value + 1..values.end].first().map(|next| next.instruction);
            let up_to_next = match self.chains.goal {
                Goal::Uses => instruction + 1..next_origin.map_or(stretch.end, |next| next + 1),
                Goal::Definitions => next_origin.unwrap_or(stretch.start)..instruction,
            };
            carried = self.walk(up_to_next, is_on, carried, Walk::Noting);
        }
        carried
    }

    /// The second pass.
    fn spread(&mut self, crossings: &mut Crossings, solution: &mut Solution<Values>) {
        let Chains { lanes, goal, .. } = self.chains;
        let seeds = Vec::from_iter(crossings.keys().flat_map(|&place| lanes.groups_in(place)));
        let cross = |group: usize, values: &mut Values| {
            let (place, is_on) = (lanes.groups[group].stretch(), lanes.groups[group].is_on());
            *values = self.cross(place, is_on, *values, crossings.entry(place).or_default());
        };
        solution.clear();
        match goal {
            Goal::Uses => solution.solve(lanes, seeds.into_iter(), |_| Values::NONE, cross),
            Goal::Definitions => solution.solve(&Reversed(lanes), seeds.into_iter(), |_| Values::NONE, cross),
        }
    }

    /// The values that a group of lanes takes out of a stretch, given those that it brings.
    fn cross(&mut self, place: usize, is_on: bool, brought: Values, crossing: &mut Crossing) -> Values {
        let side = usize::from(is_on);
        if self.chains.goal == Goal::Uses && !(brought - crossing.seen).is_empty() {
            crossing.dead |= self.dead_in(place, brought - crossing.seen);
            crossing.seen |= brought;
        }
        let (entering, mut leaving) = (brought - crossing.dead, crossing.starting[side]);
        self.spend(1);
        if !entering.is_empty() {
            let instructions = self.chains.lanes.stretches[place].instructions();
            let surviving = || self.walk(instructions, is_on, Values::ALL, Walk::Silent);
            leaving |= entering & *crossing.surviving[side].get_or_insert_with(surviving);
            crossing.entering[side] |= entering;
        }
        leaving
    }

    /// Those of some values that no lane needs when it enters a stretch.
    fn dead_in(&self, place: usize, values: Values) -> Values {
        let Chains { lanes, bands, .. } = self.chains;
        // No band has the special registers, such as vcc.
        let needs = |group, half| bands.iter().find_map(|band| band.needs(group, half)).unwrap_or(true);
        let mut dead = Values::NONE;
        for value in values.iter() {
            let halves = self.origins[value].span.halves();
            let unneeded = halves.filter(|&half| !lanes.groups_in(place).any(|group| needs(group, half)));
            unneeded.for_each(|half| dead.insert(value, half));
        }
        dead
    }

    /// The third pass.
    fn collect(&mut self, crossings: &Crossings) {
        for (&place, crossing) in crossings {
            let instructions = self.chains.lanes.stretches[place].instructions();
            for (is_on, values) in [false, true].into_iter().zip(crossing.entering) {
                self.walk(instructions.clone(), is_on, values, Walk::Noting);
            }
        }
        for found in &mut *self.found {
            found.sort_unstable();
            found.dedup();
        }
    }

    /// Takes values through some instructions, in the direction of the search. Gives those that outlive them.
    fn walk(&mut self, mut instructions: Range<usize>, is_on: bool, mut values: Values, walk: Walk) -> Values {
        let is_forward = self.chains.goal == Goal::Uses;
        while let Some(index) = step(&mut instructions, is_forward) {
            let mut effects = self.chains.effects.at(index);
            if values.is_empty() || !self.spend(effects.size_hint().0) {
                return Values::NONE;
            }
            while let Some(effect) = step(&mut effects, is_forward) {
                let is_goal = (effect.action == Action::Read) == is_forward;
                if is_goal && walk == Walk::Noting && effect.reaches(is_on) {
                    self.note(index, values & self.homes.values_in(effect.span));
                }
                if effect.action == Action::Replace && effect.reaches(is_on) {
                    values = values - self.homes.values_in(effect.span);
                }
            }
        }
        values
    }

    #[inline]
    fn note(&mut self, instruction: usize, met: Values) {
        if met.is_empty() {
            return;
        }
        for value in met.iter() {
            self.spend(STEPS_FOR_EACH_RESULT);
            self.found[value].push(instruction);
        }
    }

    /// Whether steps are left after these.
    #[inline]
    fn spend(&mut self, steps: usize) -> bool {
        self.steps = self.steps.saturating_sub(steps);
        self.steps > 0
    }
}

#[inline]
fn step<T>(items: &mut impl DoubleEndedIterator<Item = T>, is_forward: bool) -> Option<T> {
    if is_forward { items.next() } else { items.next_back() }
}
