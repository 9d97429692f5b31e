//! The parts of ALU instructions. Each jumps straight to the next, which a CPU predicts better than the calls of a loop.

use crate::wave::Wave;

/// So many steps pass control among themselves. That bounds the stack where the compiler leaves a jump as a call.
const CHAIN: usize = 32;

/// It is given the lanes to work on, and gives the following steps theirs. An instruction's first step gets exec, and
/// its last passes exec on.
pub struct Step(pub(super) Box<Function>);

type Function = dyn Fn(&mut Wave, u64, &[Step]) -> u64 + Send + Sync;

impl Step {
    /// `work` gives the lanes for the next step.
    pub(super) fn new(work: impl Fn(&mut Wave, u64) -> u64 + Send + Sync + 'static) -> Step {
        Step(Box::new(move |wave, lanes, rest| {
            let lanes = work(wave, lanes);
            go_on(wave, lanes, rest)
        }))
    }
}

/// How every step ends.
#[inline(always)]
pub(super) fn go_on(wave: &mut Wave, lanes: u64, rest: &[Step]) -> u64 {
    match rest {
        [next, later @ ..] => next.0(wave, lanes, later),
        [] => lanes,
    }
}

/// Runs the steps of some instructions.
#[inline(always)]
pub fn run(mut steps: &[Step], wave: &mut Wave) {
    let mut lanes = wave.exec();
    while steps.len() > CHAIN {
        (lanes, steps) = (go_on(wave, lanes, &steps[..CHAIN]), &steps[CHAIN..]);
    }
    go_on(wave, lanes, steps);
}
