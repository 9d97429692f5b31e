//! One wave, instruction by instruction.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use wavelens_base::{Error, Result};
use wavelens_isa::{File, Part, Registers};
use wavelens_object::{CodeObject, Function};

use super::Place;
use crate::wave::{FIRST_AGPR, Wave};
use crate::{Dispatch, Launch, Probe, Site, WaveId};

/// What one instruction did to a wave's registers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// The instruction. The first step has none, and gives the registers that do not start as 0.
    pub place: Option<Place>,
    /// The lanes that were on before it.
    pub exec: u64,
    /// The registers that now hold something else.
    pub changes: Vec<Change>,
}

/// A register and its new value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Such as `s4`, `v7`, `exec_lo` or `mode`.
    pub register: String,
    /// One for a scalar register, or one for each lane.
    pub values: Vec<u32>,
    /// A bit for each of the values that has changed.
    pub changed: u64,
}

impl Launch {
    /// Runs a kernel on one thread, at least until this wave ends, and hands over each of the wave's steps. After a
    /// fault, the last is the instruction that failed. An error of `on_step` ends the run.
    pub fn follow(
        mut self,
        object: &CodeObject,
        kernel: &Function,
        wave: WaveId,
        on_step: &mut (dyn FnMut(Step) -> Result<()> + Send),
    ) -> Result<()> {
        let is_over = Arc::new(AtomicBool::new(false));
        let (noted, progress) = (is_over.clone(), self.progress.take());
        self.progress = Some(Arc::new(move |ended, all| match &progress {
            _ if noted.load(Relaxed) => Err(Error::usage("the wave has ended")),
            Some(progress) => progress(ended, all),
            None => Ok(()),
        }));
        let mut dispatch = Dispatch::new(object, kernel, &mut self).map_err(|error| object.origin().blame(error))?;
        let layout = dispatch.layout().clone();
        let place_of = &|address| layout.place_of(address);
        let mut followers =
            [Follower { wave, place_of, on_step, known: None, running: None, result: Ok(()), is_over: &is_over }];
        let outcome = dispatch.run_probed(&mut followers);
        let [mut follower] = followers;
        if let Some(failed) = follower.running.take() {
            follower.hand_over(failed);
        }
        match outcome {
            _ if is_over.load(Relaxed) => follower.result,
            Ok(outcome) if follower.known.is_none() && outcome.faults.is_empty() => {
                Err(Error::usage(format_args!("the launch has no {wave}")))
            }
            outcome => outcome.map(drop),
        }
    }
}

struct Follower<'a> {
    wave: WaveId,
    place_of: &'a (dyn Fn(u64) -> Option<Place> + Sync),
    on_step: &'a mut (dyn FnMut(Step) -> Result<()> + Send),
    /// The registers after the last step.
    known: Option<Wave>,
    running: Option<Step>,
    result: Result<()>,
    is_over: &'a AtomicBool,
}

impl Follower<'_> {
    fn hand_over(&mut self, step: Step) {
        if self.result.is_ok() {
            self.result = (self.on_step)(step);
        }
        self.is_over.fetch_or(self.result.is_err(), Relaxed);
    }
}

impl Probe for Follower<'_> {
    fn wave_started(&mut self, id: WaveId, wave: &Wave) {
        if id == self.wave {
            let mut known = wave.clone();
            known.clear();
            self.hand_over(Step { place: None, exec: wave.exec(), changes: catch_up(&mut known, wave) });
            self.known = Some(known);
        }
    }

    fn before(&mut self, id: WaveId, site: &Site, wave: &Wave) {
        if id == self.wave && self.result.is_ok() {
            self.running = Some(Step { place: (self.place_of)(site.address), exec: wave.exec(), changes: Vec::new() });
        }
    }

    fn after(&mut self, id: WaveId, _: &Site, wave: &Wave) {
        if id == self.wave
            && let (Some(step), Some(known)) = (self.running.take(), &mut self.known)
        {
            let changes = catch_up(known, wave);
            self.hand_over(Step { changes, ..step });
        }
    }

    fn wave_ended(&mut self, id: WaveId) {
        self.is_over.fetch_or(id == self.wave, Relaxed);
    }
}

/// Gives `known` the registers of `wave`, and returns those that differed.
fn catch_up(known: &mut Wave, wave: &Wave) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut compare = |name: &dyn Fn() -> String, old: &mut [u32], new: &[u32]| {
        if old != new {
            let changed = (0..new.len()).filter(|&lane| old[lane] != new[lane]).fold(0, |mask, lane| mask | 1 << lane);
            changes.push(Change { register: name(), values: new.into(), changed });
            old.copy_from_slice(new);
        }
    };
    let name = |file, first| Registers { file, first, count: 1, part: Part::Whole }.name(wave.target);
    for number in (0..).take_while(|&number| wave.vector_run(number, 1).is_some()) {
        let (file, first) = match number.checked_sub(FIRST_AGPR) {
            Some(first) if !wave.target.processor.has_high_vgprs() => (File::Accumulator, first),
            _ => (File::Vector, number),
        };
        let lanes = ..wave.lanes();
        compare(&|| name(file, first), &mut known.vector_mut(number)[lanes], &wave.vector(number)[lanes]);
    }
    // The codes between stand for constants, and for what is derived from other registers.
    for code in (0..=Registers::EXEC_LO + 1).chain([Registers::SCC]) {
        let at = usize::from(code);
        compare(&|| name(File::Scalar, code), &mut known.scalars[at..=at], &wave.scalars[at..=at]);
    }
    compare(&|| "mode".into(), std::slice::from_mut(&mut known.mode), &[wave.mode]);
    changes
}
