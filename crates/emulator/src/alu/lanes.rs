//! The one loop over lanes. It is compiled once for each function of a lane.

use std::sync::{Arc, LazyLock};

use wavelens_meaning::{Context, Input, Lanewise, Mode, Output, Precision, Rounding, Visitor};
use wide::u8x16;

use super::scalar::Place;
use super::step::{Step, go_on};
use crate::simd::{spread, vectorized};
use crate::wave::{HALF, LANES, Lanes, Wave};

/// One word in each lane.
#[derive(Clone)]
pub struct Row {
    /// For [`Wave::rows`]. That of a constant lies past them.
    index: u16,
    /// What is read past the wave's rows.
    outside: Arc<Lanes>,
}

impl Row {
    /// For what is never read.
    pub fn unused() -> Row {
        Row::in_wave(0)
    }

    pub fn no_inputs() -> [[Row; 2]; 4] {
        std::array::from_fn(|_| [Row::unused(), Row::unused()])
    }

    pub fn in_wave(index: u16) -> Row {
        static ZEROS: LazyLock<Arc<Lanes>> = LazyLock::new(|| Arc::new(Lanes::ZERO));
        Row { index, outside: ZEROS.clone() }
    }

    pub fn constant(word: u32) -> Row {
        Row { index: u16::MAX, outside: Arc::new(Lanes([word; LANES])) }
    }

    #[inline(always)]
    pub fn lanes<'a>(&'a self, wave: &'a Wave) -> &'a Lanes {
        if let Some(row) = wave.rows().get(usize::from(self.index)) {
            return row;
        }
        // With a branch here, and no select, the addresses of registers are known sooner.
        std::hint::cold_path();
        &self.outside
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
#[derive(Clone)]
pub struct Loop {
    /// The low and the high word of `a`, `b`, `c` and the old `d`.
    pub inputs: [[Row; 2]; 4],
    /// The first row of the result.
    pub output: u16,
    pub mask_in: Place,
    /// Where the mask that it computes goes: to a destination, to exec, or to both.
    pub masks_out: [Place; 2],
    pub overrides: Overrides,
    /// The part of the mode that says how it rounds.
    pub precision: Precision,
    /// Its mode and its direction of rounding are filled in when it runs.
    pub context: Context,
}

impl Loop {
    pub fn step(self, function: impl Lanewise) -> Step {
        step(self, function)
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
        // In another mode a compare of floats spends most of its time on flushing them.
        if const { F::WRITES == 0 } {
            return self.visit_rounding::<F>();
        }
        Line { reads: F::READS, step: |plan| plan.step(F::default()) }
    }

    fn visit_rounding<F: Lanewise + Default>(self) -> Line {
        let step = |plan: Loop| -> Step {
            if plan.context.rounding.is_first_of_two {
                return plan.step(F::default());
            }
            step_by_mode(plan.clone(), InUsualMode(F::default()), plan.step(F::default()))
        };
        Line { reads: F::READS, step }
    }
}

/// A function, compiled for the mode that compilers ask for. There its arithmetic is the host's, with nothing added.
#[derive(Clone, Copy)]
struct InUsualMode<F>(F);

impl<F: Lanewise> Lanewise for InUsualMode<F> {
    const READS: [usize; 4] = F::READS;
    const WRITES: usize = F::WRITES;
    const READS_MASK: bool = F::READS_MASK;
    const WRITES_MASK: bool = F::WRITES_MASK;

    #[inline(always)]
    fn lane(&self, input: Input, context: &Context) -> Output {
        let mode = Mode(context.mode.0 | Mode::DENORMALS);
        self.0.lane(input, &Context { mode, rounding: Rounding::NEAREST, ..*context })
    }
}

// The vector unit is chosen as a step is made, so that running it is a single jump. Only a closure that is
// written in one of these functions is compiled for that unit.
vectorized! {
    fn step<F: Lanewise>(plan: Loop, function: F) -> Step {
        Step(Box::new(move |wave, lanes, rest| {
            each_lane::<false, _>(&function, &plan, wave, lanes);
            go_on(wave, lanes, rest)
        }))
    }
}

vectorized! {
    fn step_by_mode<F: Lanewise>(plan: Loop, usual: InUsualMode<F>, otherwise: Step) -> Step {
        let relevant = Mode::ROUNDING | Mode::DENORMALS;
        let Overrides { cleared, set } = plan.overrides;
        let (followed, wanted) = (relevant & !cleared & !set, (Mode::DENORMALS ^ set) & relevant);
        Step(Box::new(move |wave, lanes, rest| {
            if wave.mode & followed != wanted {
                std::hint::cold_path();
                return otherwise.0(wave, lanes, rest);
            }
            match lanes == wave.all_lanes() {
                _ if F::WRITES == 0 => each_lane::<false, _>(&usual, &plan, wave, lanes),
                // The compiler is shown that the first half is all on.
                true => each_lane::<false, _>(&usual, &plan, wave, lanes | u64::from(u32::MAX)),
                false => each_lane::<true, _>(&usual, &plan, wave, lanes),
            }
            go_on(wave, lanes, rest)
        }))
    }
}

vectorized! {
    /// Gives one word of a scalar operand to every lane of a working row.
    pub fn broadcast(place: Place, shift: u32, row: u16) -> Step {
        Step(Box::new(move |wave, lanes, rest| {
            let word = (place.read(wave) >> shift) as u32;
            let (is_long, halves) = (wave.lanes() == LANES, wave.row_mut(row).as_chunks_mut().0);
            halves[0] = [word; HALF];
            if is_long {
                halves[1] = [word; HALF];
            }
            go_on(wave, lanes, rest)
        }))
    }
}

/// Computes every lane of each half that has one on, and keeps the results of those that are on.
///
/// With `CLEARS`, the other lanes compute with zeros. They often hold small integers, which as floats are denormals,
/// and those make the host's arithmetic slow.
#[inline(always)]
fn each_lane<const CLEARS: bool, F: Lanewise>(function: &F, plan: &Loop, wave: &mut Wave, lanes: u64) {
    let context = Context { mode: plan.overrides.apply(wave), rounding: plan.rounding(wave), ..plan.context };
    let mask_in = if F::READS_MASK { plan.mask_in.read(wave) } else { 0 };
    let mut mask_out = 0;
    if lanes as u32 != 0 {
        mask_out = each_in_half::<CLEARS, F>(function, plan, &context, wave, 0, [lanes, mask_in]).into();
    }
    if lanes >> HALF != 0 {
        mask_out |= u64::from(each_in_half::<CLEARS, F>(function, plan, &context, wave, 1, [lanes, mask_in])) << HALF;
    }
    if F::WRITES_MASK {
        plan.masks_out.iter().for_each(|place| place.write(wave, mask_out & lanes));
    }
}

/// Returns the mask that it computes.
#[inline(always)]
fn each_in_half<const CLEARS: bool, F: Lanewise>(
    function: &F,
    plan: &Loop,
    context: &Context,
    wave: &mut Wave,
    half: usize,
    [lanes, mask_in]: [u64; 2],
) -> u32 {
    let first = half * HALF;
    let (on, mask_in) = ((lanes >> first) as u32, (mask_in >> first) as u32);
    let [a, b, c, d] = &plan.inputs;
    let a = Words::of(a, F::READS[0], wave, half);
    let b = Words::of(b, F::READS[1], wave, half);
    let c = Words::of(c, F::READS[2], wave, half);
    let d = Words::of(d, F::READS[3], wave, half);
    let (are_on, mask_in) = (spread(on), spread(mask_in));
    let (mut low, mut high, mut mask) = ([0; HALF], [0; HALF], [0u8; HALF]);
    for lane in 0..HALF {
        let kept = if CLEARS { are_on[lane] } else { !0 };
        let values = [a.at(lane, kept), b.at(lane, kept), c.at(lane, kept), d.at(lane, kept)];
        let input = Input { values, mask: mask_in[lane] != 0, lane: (first + lane) as u32 };
        let output = function.lane(input, context);
        (low[lane], high[lane]) = (output.value as u32, (output.value >> 32) as u32);
        mask[lane] = u8::from(output.mask).wrapping_neg();
    }
    if F::WRITES > 0 {
        merge(&mut wave.row_mut(plan.output).as_chunks_mut().0[half], low, on);
    }
    if F::WRITES > 1 {
        merge(&mut wave.row_mut(plan.output + 1).as_chunks_mut().0[half], high, on);
    }
    let bits_of = |part: usize| u8x16::from_array(mask.as_chunks().0[part]).to_bitmask();
    bits_of(0) | bits_of(1) << 16
}

/// The low and the high word of a value, in half of the lanes.
struct Words<'a>(&'a [u32; HALF], &'a [u32; HALF]);

impl<'a> Words<'a> {
    #[inline(always)]
    fn of([low, high]: &'a [Row; 2], count: usize, wave: &'a Wave, half: usize) -> Words<'a> {
        const ZEROS: &[u32; HALF] = &[0; HALF];
        Words(
            if count > 0 { &low.lanes(wave).as_chunks().0[half] } else { ZEROS },
            if count > 1 { &high.lanes(wave).as_chunks().0[half] } else { ZEROS },
        )
    }

    #[inline(always)]
    fn at(&self, lane: usize, kept: u32) -> u64 {
        u64::from(self.0[lane] & kept) | u64::from(self.1[lane] & kept) << 32
    }
}

#[inline(always)]
fn merge(old: &mut [u32; HALF], mut new: [u32; HALF], on: u32) {
    if on != u32::MAX {
        let are_on = spread(on);
        for lane in 0..HALF {
            new[lane] = new[lane] & are_on[lane] | old[lane] & !are_on[lane];
        }
    }
    *old = new;
}
