//! Solves liveness for a few words of [`Halves`]. Most functions use so few registers that one such band has them all.

use super::Pressure;
use super::bitset::Bitset;
use super::effects::{Action, Effect, Effects};
use super::halves::{Counts, Halves, WORDS, registers_in};
use super::lanes::Lanes;
use crate::flow::{Graph, Reversed, Solution, State};

/// Which halves a band has, and where in a [`Bitset`] it keeps them.
struct Layout {
    /// For each word of a bitset, the word of `Halves` that it stands for.
    words: Vec<usize>,
    /// The inverse; 0 for a word that the band lacks.
    places: [u8; WORDS],
    own: Halves,
}

impl Layout {
    fn new(words: &[usize], counted: &Halves) -> Layout {
        let mut layout = Layout { words: words.into(), places: [0; WORDS], own: Halves::NONE };
        for (place, &word) in words.iter().enumerate() {
            (layout.places[word], layout.own.0[word]) = (place as u8, counted.0[word]);
        }
        layout
    }

    fn narrow(&self, halves: &Halves) -> Bitset {
        Bitset(std::array::from_fn(|place| self.words.get(place).map_or(0, |&word| halves.0[word] & self.own.0[word])))
    }

    /// A word of a bitset, and the effect's bits in it. It has none if it lies outside the band.
    #[inline(always)]
    fn locate(&self, effect: &Effect) -> (usize, u64) {
        let (word, bits) = effect.halves();
        (usize::from(self.places[word]) % Bitset::WORDS, bits & self.own.0[word])
    }
}

/// What the instructions of a stretch do together. Each pair is for the lanes that are off, then for those that are on.
#[derive(Default)]
struct Summary {
    /// What they read before they replace it.
    reads: [Bitset; 2],
    replaces: [Bitset; 2],
}

impl Summary {
    /// Also gives all that the effects write.
    fn of(effects: &[Effect], layout: &Layout) -> (Summary, Bitset) {
        let (mut summary, mut writes) = (Summary::default(), Bitset::NONE);
        for effect in effects.iter().rev() {
            let (place, bits) = layout.locate(effect);
            step_back(effect, place, bits, &mut summary.reads);
            for (is_on, replaces) in [false, true].into_iter().zip(&mut summary.replaces) {
                replaces.0[place] |= bits_if(bits, (effect.action == Action::Replace) & effect.reaches(is_on));
            }
            writes.0[place] |= bits_if(bits, effect.action != Action::Read);
        }
        (summary, writes)
    }
}

/// What effects do is hard to predict, so they take no branch.
#[inline(always)]
fn bits_if(bits: u64, condition: bool) -> u64 {
    bits & u64::from(condition).wrapping_neg()
}

/// Turns what lanes need after an effect into what they need before it, off and on.
#[inline(always)]
fn step_back(effect: &Effect, place: usize, bits: u64, needed: &mut [Bitset; 2]) {
    let [read, replaced] = [Action::Read, Action::Replace].map(|action| bits_if(bits, effect.action == action));
    for (is_on, needed) in [false, true].into_iter().zip(needed) {
        let [read, replaced] = [read, replaced].map(|bits| bits_if(bits, effect.reaches(is_on)));
        needed.0[place] = needed.0[place] & !replaced | read;
    }
}

/// The liveness of some registers.
pub(super) struct Band {
    layout: Layout,
    /// What each group of lanes needs when it enters its stretch.
    needed: Solution<Bitset>,
    /// What may have been written when each stretch starts, and when it ends. Compilers read registers that hold
    /// nothing yet, on paths where the result does not matter, and those are not live.
    written: Vec<[Bitset; 2]>,
}

impl Band {
    /// Bands for all the registers of a function that are `counted`. Only `inputs` have a value at its entry.
    pub fn all_of(graph: &Graph, lanes: &Lanes, effects: &Effects, counted: &Halves, inputs: &Halves) -> Vec<Band> {
        let words = Vec::from_iter(effects.words().filter(|&word| counted.0[word] != 0));
        let band = |words| {
            let layout = Layout::new(words, counted);
            let stretches = lanes.stretches.iter().map(|stretch| effects.within(stretch.instructions()));
            let (summaries, writes): (Vec<_>, Vec<_>) = stretches.map(|it| Summary::of(it, &layout)).unzip();
            let (needed, written) = (needed(lanes, &summaries), written(graph, lanes, &writes, layout.narrow(inputs)));
            Band { layout, needed, written }
        };
        words.chunks(Bitset::WORDS).map(band).collect()
    }

    /// Whether a group of lanes needs a half when it enters its stretch; `None` if the band lacks that half.
    pub fn needs(&self, group: usize, half: usize) -> Option<bool> {
        let is_in = |needed: &Bitset| needed.0[usize::from(self.layout.places[half / 64])] >> (half % 64) & 1 != 0;
        self.layout.own.contains(half).then(|| self.needed.after(group).is_some_and(is_in))
    }

    /// Adds the halves that are live before an instruction.
    pub fn add_live_before(&self, lanes: &Lanes, effects: &Effects, instruction: usize, halves: &mut Halves) {
        let stretch = lanes.stretch_of(instruction);
        let instructions = lanes.stretches[stretch].instructions();
        let skipped = effects.within(instructions.start..instruction).len();
        let mut sweep = Sweep::new(self);
        if let Some(live) = sweep.run(lanes, stretch, effects.within(instructions), skipped) {
            self.layout.words.iter().zip(live.0).for_each(|(&word, bits)| halves.0[word] |= bits);
        }
    }
}

/// Adds a band's live registers to those of each instruction.
#[multiversion::multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
pub(super) fn add_pressure(band: &Band, lanes: &Lanes, effects: &Effects, pressure: &mut [Pressure]) {
    let mut sweep = Sweep::new(band);
    for (number, stretch) in lanes.stretches.iter().enumerate() {
        if sweep.run(lanes, number, effects.within(stretch.instructions()), 0).is_some() {
            for (pressure, start) in
                pressure[stretch.instructions()].iter_mut().zip(effects.starts(stretch.instructions()))
            {
                pressure.add(sweep.counts[start]);
            }
        }
    }
}

/// Walks back through the effects of one stretch at a time.
struct Sweep<'a> {
    band: &'a Band,
    /// What one register counts, in each word.
    units: [Counts; Bitset::WORDS],
    /// The live registers before each effect, and then after the last.
    counts: Vec<Counts>,
    /// The effects that are the first to write some halves, with the bits of those.
    first_writes: Vec<(usize, u64)>,
}

impl<'a> Sweep<'a> {
    fn new(band: &'a Band) -> Sweep<'a> {
        let units = std::array::from_fn(|place| Counts::unit(band.layout.words.get(place).map_or(0, |&word| word)));
        Sweep { band, units, counts: Vec::new(), first_writes: Vec::new() }
    }

    /// Gives what is live after the first `skipped` effects; `None` if no lane comes here.
    #[inline(always)]
    fn run(&mut self, lanes: &Lanes, stretch: usize, effects: &[Effect], skipped: usize) -> Option<Bitset> {
        let (band, groups) = (self.band, Some(&lanes.stretches[stretch].groups).filter(|groups| !groups.is_empty())?);
        let ([before, mut written], mut needed) = (band.written[stretch], [Bitset::NONE; 2]);
        for group in groups.iter().map(|&group| &lanes.groups[group as usize]) {
            for &after in group.next.iter().filter_map(|&next| band.needed.after(next as usize)) {
                needed[usize::from(group.is_on())] |= after;
            }
        }
        self.find_first_writes(effects, written - before);
        let (mut total, mut by_word) = (Counts::default(), ((needed[0] | needed[1]) & written).0);
        for (word, &unit) in by_word.iter_mut().zip(&self.units) {
            *word = registers_in(*word);
            total = total.plus(unit, *word);
        }
        self.counts.resize(self.counts.len().max(effects.len() + 1), total);
        self.counts[effects.len()] = total;
        let mut first_write = self.first_writes.pop();
        for (index, (effect, counts)) in effects.iter().zip(&mut self.counts).enumerate().skip(skipped).rev() {
            let (place, bits) = band.layout.locate(effect);
            if let Some((_, new)) = first_write.filter(|&(writer, _)| writer == index) {
                (written.0[place], first_write) = (written.0[place] & !new, self.first_writes.pop());
            }
            step_back(effect, place, bits, &mut needed);
            let count = registers_in((needed[0].0[place] | needed[1].0[place]) & written.0[place]);
            total = total.plus(self.units[place], count.wrapping_sub(std::mem::replace(&mut by_word[place], count)));
            *counts = total;
        }
        Some((needed[0] | needed[1]) & written)
    }

    #[inline(always)]
    fn find_first_writes(&mut self, effects: &[Effect], mut unwritten: Bitset) {
        self.first_writes.clear();
        if unwritten.is_empty() {
            return;
        }
        for (index, effect) in effects.iter().enumerate() {
            let (place, bits) = self.band.layout.locate(effect);
            let new = bits_if(bits, effect.action != Action::Read) & unwritten.0[place];
            if new != 0 {
                unwritten.0[place] &= !new;
                self.first_writes.push((index, new));
                if unwritten.is_empty() {
                    return;
                }
            }
        }
    }
}

fn needed(lanes: &Lanes, summaries: &[Summary]) -> Solution<Bitset> {
    let mut solution = Solution::new(lanes);
    let run = |number: usize, needed: &mut Bitset| {
        let group = &lanes.groups[number];
        let (summary, side) = (&summaries[group.stretch()], usize::from(group.is_on()));
        *needed = (*needed - summary.replaces[side]) | summary.reads[side];
    };
    solution.solve(&Reversed(lanes), 0..lanes.groups.len(), |_| Bitset::NONE, run);
    solution
}

fn written(graph: &Graph, lanes: &Lanes, writes: &[Bitset], inputs: Bitset) -> Vec<[Bitset; 2]> {
    let mut all = vec![[Bitset::NONE; 2]; writes.len()];
    let start = |block: usize| match &graph.blocks()[block] {
        block if block.is_entry => inputs,
        block if block.is_start => Bitset::ALL,
        _ => Bitset::NONE,
    };
    graph.solve(start, |block, written| {
        for stretch in lanes.stretches_of(block) {
            all[stretch] = [*written, *written | writes[stretch]];
            *written |= writes[stretch];
        }
    });
    all
}
