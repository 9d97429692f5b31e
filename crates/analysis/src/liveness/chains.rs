//! From a read to the writes that it may see, and from a write to the reads.
//!
//! A value that lanes carry while they are off can cross most of a function, and so can thousands of others beside it.
//! So values are followed in batches, each half of a register as one bit of a set.

use std::collections::BTreeSet;
use std::ops::Range;

use wavelens_isa::Registers;

use super::Liveness;
use super::effects::{Action, Effect};
use crate::flow::RegisterSpan;

const WORDS: usize = 8;
/// How many registers are followed at once.
const BATCH: usize = 32 * WORDS;
/// What a result costs, where looking at an effect or a group of lanes costs one step.
const STEPS_FOR_EACH_RESULT: usize = 32;

/// An instruction, and one register or half of one to follow from there.
type Origin = (usize, RegisterSpan);

impl Liveness {
    /// The instructions whose writes to `registers` an instruction may see, by index. Empty for an input.
    pub fn definitions(&self, instruction: usize, registers: Registers) -> Vec<usize> {
        self.chain(instruction, RegisterSpan::of(registers), false)
    }

    /// The instructions that may read what `registers` hold just after an instruction, by index.
    pub fn uses(&self, instruction: usize, registers: Registers) -> Vec<usize> {
        self.chain(instruction, RegisterSpan::of(registers), true)
    }

    /// [`Liveness::uses`] of single registers, which come by instruction. `None` if that takes more than `steps`.
    pub fn uses_of_each(&self, writes: &[(usize, Registers)], steps: usize) -> Option<Vec<Vec<usize>>> {
        let origins: Vec<_> = writes.iter().map(|&(index, register)| (index, RegisterSpan::of(register))).collect();
        Search::new(self, true, steps).follow_all(&origins)
    }

    fn chain(&self, instruction: usize, span: RegisterSpan, forward: bool) -> Vec<usize> {
        let origins = span.numbers().map(|number| (instruction, span.common(RegisterSpan::scalar(number as u16, 1))));
        let each = Search::new(self, forward, usize::MAX).follow_all(&Vec::from_iter(origins));
        BTreeSet::from_iter(each.into_iter().flatten().flatten()).into_iter().collect()
    }
}

/// Two bits for each origin of a batch: its register's low and high half.
#[derive(Clone, Copy, Default, PartialEq)]
struct Values([u64; WORDS]);

impl Values {
    const NONE: Values = Values([0; WORDS]);
    const ALL: Values = Values([!0; WORDS]);

    fn insert(&mut self, origin: usize, half: usize) {
        self.0[origin / 32] |= 1 << (origin % 32 * 2 + half % 2);
    }

    #[inline(always)]
    fn with(mut self, other: Values, operation: impl Fn(u64, u64) -> u64) -> Values {
        for word in 0..WORDS {
            self.0[word] = operation(self.0[word], other.0[word]);
        }
        self
    }

    #[inline]
    fn or(self, other: Values) -> Values {
        self.with(other, |own, other| own | other)
    }

    #[inline]
    fn and(self, other: Values) -> Values {
        self.with(other, |own, other| own & other)
    }

    #[inline]
    fn without(self, other: Values) -> Values {
        self.with(other, |own, other| own & !other)
    }

    #[inline]
    fn is_empty(self) -> bool {
        self.0.iter().fold(0, |all, word| all | word) == 0
    }

    /// The origins of which it has a half.
    fn origins(self) -> impl Iterator<Item = usize> {
        self.0.into_iter().enumerate().flat_map(|(place, word)| {
            let rest = |bits: &u64| Some(bits & (bits - 1)).filter(|&bits| bits != 0);
            let first = Some((word | word >> 1) & 0x5555_5555_5555_5555).filter(|&bits| bits != 0);
            std::iter::successors(first, rest).map(move |bits| 32 * place + bits.trailing_zeros() as usize / 2)
        })
    }
}

/// What a batch knows of a stretch that it has come to.
#[derive(Clone, Default)]
struct Visit {
    /// The values that have come to it, and those of them that are worth following into it.
    come: Values,
    wanted: Values,
    /// The values that would come out at its other end, in lanes that are off and in lanes that are on.
    surviving: [Option<Values>; 2],
}

struct Search<'a> {
    liveness: &'a Liveness,
    forward: bool,
    steps: usize,
    /// For each half of a register, the values that lie in those before it. It ends after the last that has any.
    before_half: Vec<Values>,
    /// For each group of lanes, the values that it brings into its stretch.
    brought: Vec<Values>,
    visits: Vec<Option<Box<Visit>>>,
    /// The stretches that values have come to, and those that they have yet to be taken through.
    visited: Vec<usize>,
    due: BTreeSet<usize>,
}

impl<'a> Search<'a> {
    fn new(liveness: &'a Liveness, forward: bool, steps: usize) -> Search<'a> {
        Search {
            liveness,
            forward,
            steps,
            before_half: Vec::new(),
            brought: vec![Values::NONE; liveness.lanes.groups.len()],
            visits: vec![None; liveness.lanes.stretches.len()],
            visited: Vec::new(),
            due: BTreeSet::new(),
        }
    }

    /// For each origin, the instructions that it leads to, in order.
    fn follow_all(mut self, origins: &[Origin]) -> Option<Vec<Vec<usize>>> {
        let mut found = vec![Vec::new(); origins.len()];
        for (batch, found) in origins.chunks(BATCH).zip(found.chunks_mut(BATCH)) {
            self.place(batch);
            self.start(batch, found)?;
            self.spread(batch)?;
            self.collect(found)?;
            for found in found {
                found.sort_unstable();
                found.dedup();
            }
        }
        Some(found)
    }

    fn place(&mut self, batch: &[Origin]) {
        self.before_half.clear();
        self.before_half.resize(1 + batch.iter().map(|(_, span)| span.halves().end).max().unwrap_or(0), Values::NONE);
        for (origin, (_, span)) in batch.iter().enumerate() {
            span.halves().for_each(|half| self.before_half[half + 1].insert(origin, half));
        }
        for half in 1..self.before_half.len() {
            self.before_half[half] = self.before_half[half].or(self.before_half[half - 1]);
        }
    }

    /// Takes each value from its origin to the end of that stretch. The origins come in the order of the search.
    fn start(&mut self, batch: &[Origin], found: &mut [Vec<usize>]) -> Option<()> {
        let Liveness { lanes, effects, .. } = self.liveness;
        let mut first = 0;
        while let Some(&(instruction, _)) = batch.get(first) {
            let stretch = &lanes.stretches[lanes.stretch_of(instruction)];
            let count = batch[first..].iter().take_while(|(index, _)| stretch.instructions.contains(index)).count();
            for is_on in [false, true] {
                let groups = stretch.groups.iter().copied().filter(|&group| lanes.groups[group].is_on() == is_on);
                if groups.clone().next().is_none() {
                    continue;
                }
                let mut values = Values::NONE;
                for origin in first..first + count {
                    let (index, span) = batch[origin];
                    if is_on || effects.at(index).iter().any(|effect| effect.ignores_exec && effect.span.overlaps(span))
                    {
                        span.halves().for_each(|half| values.insert(origin, half));
                    }
                    let next = batch[origin + 1..first + count].first().map(|&(next, _)| next);
                    let ahead = match self.forward {
                        true => index + 1..next.map_or(stretch.instructions.end, |next| next + 1),
                        false => next.unwrap_or(stretch.instructions.start)..index,
                    };
                    values = self.pass(ahead, is_on, values, Some(found))?;
                }
                groups.for_each(|group| self.hand_on(group, values));
            }
            first += count;
        }
        Some(())
    }

    /// Takes the values through all the stretches that they reach, to a fixed point.
    fn spread(&mut self, batch: &[Origin]) -> Option<()> {
        let lanes = &self.liveness.lanes;
        while let Some(place) = if self.forward { self.due.pop_first() } else { self.due.pop_last() } {
            let stretch = &lanes.stretches[place];
            let mut visit = self.visits[place].take().unwrap_or_else(|| {
                self.visited.push(place);
                Box::default()
            });
            self.steps = self.steps.checked_sub(stretch.groups.len())?;
            let come = stretch.groups.iter().fold(Values::NONE, |all, &group| all.or(self.brought[group]));
            visit.wanted = visit.wanted.or(self.wanted(place, come.without(visit.come), batch));
            visit.come = come;
            for &group in &stretch.groups {
                let (values, is_on) = (self.brought[group].and(visit.wanted), lanes.groups[group].is_on());
                if !values.is_empty() {
                    let surviving = match visit.surviving[usize::from(is_on)] {
                        Some(known) => known,
                        None => self.pass(stretch.instructions.clone(), is_on, Values::ALL, None)?,
                    };
                    visit.surviving[usize::from(is_on)] = Some(surviving);
                    self.hand_on(group, values.and(surviving));
                }
            }
            self.visits[place] = Some(visit);
        }
        Some(())
    }

    /// Notes what the values meet in each stretch that they have reached, and forgets them.
    fn collect(&mut self, found: &mut [Vec<usize>]) -> Option<()> {
        let lanes = &self.liveness.lanes;
        while let Some(place) = self.visited.pop() {
            let (stretch, wanted, mut brought) =
                (&lanes.stretches[place], self.visits[place].take()?.wanted, [Values::NONE; 2]);
            for &group in &stretch.groups {
                let alike = &mut brought[usize::from(lanes.groups[group].is_on())];
                *alike = alike.or(std::mem::take(&mut self.brought[group]));
            }
            for (is_on, values) in [false, true].into_iter().zip(brought) {
                self.pass(stretch.instructions.clone(), is_on, values.and(wanted), Some(found))?;
            }
        }
        Some(())
    }

    /// Going forward, a value that no lane needs any more can be dropped.
    fn wanted(&self, place: usize, values: Values, batch: &[Origin]) -> Values {
        if !self.forward || values.is_empty() {
            return values;
        }
        let (mut wanted, needed) = (Values::NONE, self.liveness.needed_by_any(place));
        for origin in values.origins() {
            let halves = batch[origin].1.halves().filter(|&half| needed.contains(half));
            halves.for_each(|half| wanted.insert(origin, half));
        }
        wanted
    }

    /// Gives what a group takes out of its stretch to the groups that its lanes come to.
    fn hand_on(&mut self, group: usize, values: Values) {
        let groups = &self.liveness.lanes.groups;
        for &other in if self.forward { &groups[group].next } else { &groups[group].previous } {
            if !values.without(self.brought[other]).is_empty() {
                self.brought[other] = self.brought[other].or(values);
                self.due.insert(groups[other].stretch);
            }
        }
    }

    /// The values that outlive some instructions. `found` gets the reads that they meet, or going back the writes.
    fn pass(
        &mut self,
        mut instructions: Range<usize>,
        is_on: bool,
        mut values: Values,
        mut found: Option<&mut [Vec<usize>]>,
    ) -> Option<Values> {
        while !values.is_empty()
            && let Some(index) = if self.forward { instructions.next() } else { instructions.next_back() }
        {
            let mut effects = self.liveness.effects.at(index).iter();
            self.steps = self.steps.checked_sub(effects.len())?;
            while let Some(effect) = if self.forward { effects.next() } else { effects.next_back() } {
                let found = found.as_deref_mut().filter(|_| (effect.action == Action::Read) == self.forward);
                if !effect.reaches(is_on) || (found.is_none() && effect.action != Action::Replace) {
                    continue;
                }
                let met = self.under(effect).and(values);
                if let Some(found) = found.filter(|_| !met.is_empty()) {
                    for origin in met.origins() {
                        self.steps = self.steps.checked_sub(STEPS_FOR_EACH_RESULT)?;
                        found[origin].push(index);
                    }
                }
                if effect.action == Action::Replace {
                    values = values.without(met);
                }
            }
        }
        Some(values)
    }

    /// The values in the registers of an effect.
    #[inline]
    fn under(&self, effect: &Effect) -> Values {
        let before = |half: usize| self.before_half[half.min(self.before_half.len() - 1)];
        before(effect.span.halves().end).without(before(effect.span.halves().start))
    }
}
