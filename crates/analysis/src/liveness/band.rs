//! Solves liveness for a few words of [`Halves`]. Most functions use so few registers that one such band has them all.

use super::bitset::Bitset;
use super::effects::{Action, Effect, Effects};
use super::halves::{Counts, Halves, WORDS, file_of, registers_in};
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

    /// Adds the halves of one of its sets to a whole one.
    pub fn widen(&self, set: &Bitset, halves: &mut Halves) {
        self.layout.words.iter().zip(set.0).for_each(|(&word, bits)| halves.0[word] |= bits);
    }

    /// Visits the instructions of some stretches, each from its last to its first, with what is live before them.
    pub fn sweep(
        &self,
        lanes: &Lanes,
        effects: &Effects,
        stretches: impl Iterator<Item = usize>,
        mut visit: impl FnMut(usize, &Tally),
    ) {
        let (mut tally, mut first_writes) = (Tally::new(&self.layout), Vec::new());
        for number in stretches.filter(|&number| !lanes.stretches[number].groups.is_empty()) {
            let (stretch, [before, mut written]) = (&lanes.stretches[number], self.written[number]);
            let mut needed = [Bitset::NONE; 2];
            for group in stretch.groups.iter().map(|&group| &lanes.groups[group as usize]) {
                let after = group.next.iter().filter_map(|&next| self.needed.after(next as usize));
                after.for_each(|&next| needed[usize::from(group.is_on())] |= next);
            }
            self.find_first_writes(effects, stretch.instructions(), written - before, &mut first_writes);
            let live = (needed[0] | needed[1]) & written;
            (0..self.layout.words.len()).for_each(|place| tally.set(place, live.0[place]));
            for index in stretch.instructions().rev() {
                while let Some((_, place, bits)) = first_writes.pop_if(|&mut (writer, ..)| writer == index) {
                    written.0[place] &= !bits;
                }
                for effect in effects.at(index).iter().rev() {
                    let (place, bits) = self.layout.locate(effect);
                    step_back(effect, place, bits, &mut needed);
                    tally.set(place, (needed[0].0[place] | needed[1].0[place]) & written.0[place]);
                }
                visit(index, &tally);
            }
        }
    }

    /// Notes which instruction is the first to write each of some halves, with their word and bits.
    fn find_first_writes(
        &self,
        effects: &Effects,
        instructions: std::ops::Range<usize>,
        mut unwritten: Bitset,
        found: &mut Vec<(usize, usize, u64)>,
    ) {
        for index in instructions {
            if unwritten.is_empty() {
                return;
            }
            for effect in effects.at(index) {
                let (place, bits) = self.layout.locate(effect);
                let new = bits_if(bits, effect.action != Action::Read) & unwritten.0[place];
                if new != 0 {
                    unwritten.0[place] &= !new;
                    found.push((index, place, new));
                }
            }
        }
    }
}

/// A set that keeps count of its registers, by file.
pub(super) struct Tally {
    pub live: Bitset,
    pub counts: Counts,
    /// For each word, its file and the number of its registers that are live.
    words: [(usize, i32); Bitset::WORDS],
}

impl Tally {
    fn new(layout: &Layout) -> Tally {
        let words = std::array::from_fn(|place| (layout.words.get(place).map_or(0, |&word| file_of(word)), 0));
        Tally { live: Bitset::NONE, counts: Counts::default(), words }
    }

    #[inline(always)]
    fn set(&mut self, place: usize, bits: u64) {
        let ((file, count), new) = (&mut self.words[place], registers_in(bits));
        self.live.0[place] = bits;
        self.counts.0[*file] += new - std::mem::replace(count, new);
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
