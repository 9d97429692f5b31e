//! The one loop over lanes. It is compiled once for each function of a lane.

use std::sync::Arc;

use wavelens_meaning::{Context, Input, Lanewise, Mode, Precision, Rounding, Visitor};

use super::Step;
use super::scalar::Place;
use crate::simd::vectorized;
use crate::wave::{LANES, Lanes, Wave};

/// The lanes that are computed together: a wave has one such half, or two.
const HALF: usize = LANES / 2;

/// One word in each lane.
#[derive(Clone)]
pub enum Row {
    /// An index for [`Wave::row`].
    InWave(u16),
    Constant(Arc<Lanes>),
}

impl Row {
    /// For what is never read.
    pub const UNUSED: Row = Row::InWave(0);

    pub fn constant(word: u32) -> Row {
        Row::Constant(Arc::new(Lanes([word; LANES])))
    }

    #[inline(always)]
    pub fn lanes<'a>(&'a self, wave: &'a Wave) -> &'a Lanes {
        match self {
            Row::InWave(index) => wave.row(*index),
            Row::Constant(lanes) => lanes,
        }
    }
}

/// The bits of the mode that an instruction does not follow.
#[derive(Clone, Copy, Default)]
pub struct Overrides {
    pub cleared: u32,
    pub set: u32,
}

impl Overrides {
    #[inline(always)]
    fn apply(self, wave: &Wave) -> Mode {
        Mode(wave.mode & !self.cleared | self.set)
    }
}

/// What a loop over lanes reads and writes.
pub struct Loop {
    /// The low and the high word of `a`, `b`, `c` and the old `d`.
    pub inputs: [[Row; 2]; 4],
    /// The first row of the result.
    pub output: u16,
    pub mask_in: Place,
    /// Where the mask that it computes goes: to a destination, to exec, or to both.
    pub masks_out: Option<[Place; 2]>,
    pub overrides: Overrides,
    /// The part of the mode that says how it rounds.
    pub precision: Precision,
    /// Its mode and its direction of rounding are filled in when it runs.
    pub context: Context,
}

impl Loop {
    pub fn step(self, function: impl Lanewise) -> Step {
        Arc::new(move |wave, lanes| each_lane(&function, &self, wave, lanes))
    }

    #[inline(always)]
    fn rounding(&self, wave: &Wave) -> Rounding {
        Rounding { direction: self.overrides.apply(wave).direction(self.precision), ..self.context.rounding }
    }
}

/// A line of the description, compiled into the loop.
#[derive(Clone, Copy)]
pub struct Line {
    /// How many words it reads of each input.
    pub reads: [usize; 4],
    pub step: fn(Loop) -> Step,
}

/// Makes a [`Line`].
pub struct Compiler;

impl Visitor for Compiler {
    type Output = Line;

    fn visit<F: Lanewise + Default>(self) -> Line {
        Line { reads: F::READS, step: |plan| plan.step(F::default()) }
    }

    fn visit_rounding<Nearest: Lanewise + Default, Directed: Lanewise + Default>(self) -> Line {
        let step = |plan: Loop| -> Step {
            Arc::new(move |wave, lanes| match plan.rounding(wave) {
                Rounding::NEAREST => each_lane(&Nearest::default(), &plan, wave, lanes),
                _ => each_lane(&Directed::default(), &plan, wave, lanes),
            })
        };
        Line { reads: Nearest::READS, step }
    }
}

vectorized! {
    /// Computes every lane of each half that has one on, and keeps the results of those that are on.
    fn each_lane<F: Lanewise>(function: &F, plan: &Loop, wave: &mut Wave, lanes: u64) -> u64 {
        let context = Context { mode: plan.overrides.apply(wave), rounding: plan.rounding(wave), ..plan.context };
        let (mask_in, mut mask_out) = (plan.mask_in.read(wave), 0);
        for half in 0..if lanes >> HALF == 0 { 1 } else { 2 } {
            let first = half * HALF;
            let mut results = [[0; HALF]; 2];
            let mask = compute(function, plan, &context, wave, first, (mask_in >> first) as u32, &mut results);
            mask_out |= u64::from(mask) << first;
            for (row, results) in (plan.output..).zip(&results[..F::WRITES]) {
                merge(&mut wave.row_mut(row).as_chunks_mut().0[half], results, (lanes >> first) as u32);
            }
        }
        if let Some(places) = &plan.masks_out {
            write_masks(wave, places, mask_out & lanes);
        }
        lanes
    }
}

#[inline(always)]
fn compute<F: Lanewise>(
    function: &F,
    plan: &Loop,
    context: &Context,
    wave: &Wave,
    first: usize,
    mask_in: u32,
    results: &mut [[u32; HALF]; 2],
) -> u32 {
    let [a, b, c, d] = &plan.inputs;
    let a = Words::of(a, F::READS[0], wave, first);
    let b = Words::of(b, F::READS[1], wave, first);
    let c = Words::of(c, F::READS[2], wave, first);
    let d = Words::of(d, F::READS[3], wave, first);
    let mut mask_out = 0;
    for lane in 0..HALF {
        let values = [a.at(lane), b.at(lane), c.at(lane), d.at(lane)];
        let input = Input { values, mask: mask_in & 1 << lane != 0, lane: (first + lane) as u32 };
        let output = function.lane(input, context);
        (results[0][lane], results[1][lane]) = (output.value as u32, (output.value >> 32) as u32);
        mask_out |= if output.mask { 1 << lane } else { 0 };
    }
    mask_out
}

/// The low and the high word of a value, in half of the lanes.
struct Words<'a>(&'a [u32; HALF], &'a [u32; HALF]);

impl<'a> Words<'a> {
    #[inline(always)]
    fn of([low, high]: &'a [Row; 2], count: usize, wave: &'a Wave, first: usize) -> Words<'a> {
        const ZEROS: &[u32; HALF] = &[0; HALF];
        Words(
            if count > 0 { &low.lanes(wave).as_chunks().0[first / HALF] } else { ZEROS },
            if count > 1 { &high.lanes(wave).as_chunks().0[first / HALF] } else { ZEROS },
        )
    }

    #[inline(always)]
    fn at(&self, lane: usize) -> u64 {
        u64::from(self.0[lane]) | u64::from(self.1[lane]) << 32
    }
}

#[inline(always)]
fn merge(old: &mut [u32; HALF], new: &[u32; HALF], lanes: u32) {
    for lane in 0..HALF {
        old[lane] = std::hint::select_unpredictable(lanes & 1 << lane != 0, new[lane], old[lane]);
    }
}

#[inline(never)]
fn write_masks(wave: &mut Wave, places: &[Place; 2], mask: u64) {
    places.iter().for_each(|place| place.write(wave, mask));
}

vectorized! {
    /// Gives every lane of a row the same word.
    pub fn broadcast(wave: &mut Wave, row: u16, word: u32) {
        wave.row_mut(row).fill(word);
    }
}
