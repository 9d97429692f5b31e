//! The loop that executes the operations of one wave.

use std::mem;

use super::barriers::{Barriers, WORKGROUP};
use crate::WaveId;
use crate::control::{Barrier, Control};
use crate::fault::Executed;
use crate::memory::Unit;
use crate::operands::Scalar;
use crate::program::{Operation, Program};
use crate::wave::{VSKIP, Wave};

/// How many instructions a wave runs before the next has its turn, unless it must wait sooner.
const SLICE: u64 = 1 << 13;

/// A wave, and how far it has come.
#[derive(Clone)]
pub struct Runner {
    pub id: WaveId,
    pub wave: Wave,
    /// The index of its next operation.
    pub next: usize,
    /// The index of the last operation that paused it, or that failed.
    pub last: usize,
    pub state: State,
    /// How many instructions it has run.
    pub steps: u64,
    /// What its latest coherent loads gave, by their place. The same answer again means that it spins.
    pub answers: [u64; 8],
    /// When it last read the clock. A wave that waits for a time does not go round in circles.
    pub clock_read: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Ready,
    /// Ready, but it seems to wait for memory to change.
    Spinning,
    /// Ready, once the port's overrun has been noted.
    Overrun,
    AtBarrier(i32),
    Ended,
}

impl Runner {
    /// Runs a slice. `PROBED` says whether the unit has a probe.
    pub fn run<const PROBED: bool>(
        &mut self,
        program: &mut Program,
        unit: &mut Unit,
        barriers: &mut Barriers,
    ) -> Executed {
        self.state = State::Ready;
        let end = self.steps + SLICE;
        while self.state == State::Ready && self.steps < end {
            let is_plain = !PROBED && self.wave.has_plain_mode();
            match is_plain {
                true => self.run_until_control::<false>(program, unit, end)?,
                false => self.run_until_control::<true>(program, unit, end)?,
            }
            if unit.port.overrun.get().is_some() {
                self.state = State::Overrun;
            }
            let address = match program.operations[self.last] {
                Operation::Branch { target, index: None, .. } => Some(target),
                Operation::Control(control) => self.control(control, unit, barriers),
                _ => None,
            };
            if let (Operation::Control(_), Some(probe), Some(site)) =
                (&program.operations[self.last], &mut unit.port.probe, &program.sites[self.last])
            {
                probe.after(self.id, site, &self.wave);
            }
            if let Some(address) = address {
                self.next = program.index_of(unit.port.space, address, self.wave.vgpr_msb)?;
                if let Operation::Branch { index, .. } = &mut program.operations[self.last] {
                    *index = Some(self.next as u32);
                }
            }
        }
        Ok(())
    }

    /// Stops at an operation that needs the scheduler or the decoder, at an access that spins or overruns, or at a branch past `end`.
    /// Only a `CAREFUL` loop heeds the probe, and the modes that change which instructions run on which registers.
    #[inline(never)]
    fn run_until_control<const CAREFUL: bool>(&mut self, program: &Program, unit: &mut Unit, end: u64) -> Executed {
        let Runner { id, wave, answers, state, .. } = self;
        let (operations, mut at) = (&program.operations[..], self.next);
        // Straight code is counted when it ends.
        let (mut start, mut steps) = (at, self.steps);
        let (next, result) = loop {
            if !CAREFUL {
                at = program.run_stretch(at, wave);
            }
            if CAREFUL
                && matches!(operations[at], Operation::Alu(_) | Operation::Nothing)
                && let Some(probe) = unit.port.probe.as_mut().filter(|_| wave.has_plain_mode())
                && let passed @ 1.. = probe.pass_over(*id, &program.sites[at..], wave)
            {
                at = program.run_some(at, passed, wave);
                continue;
            }
            let site = if CAREFUL { program.sites[at].as_ref() } else { None };
            if let Some(site) = site {
                if wave.mode & VSKIP != 0 && site.is_vector() {
                    at += 1;
                    continue;
                }
                unit.port.probe.iter_mut().for_each(|probe| probe.before(*id, site, wave));
            }
            let after = |unit: &mut Unit, wave: &Wave| {
                if let (Some(site), Some(probe)) = (site, &mut unit.port.probe) {
                    probe.after(*id, site, wave);
                }
            };
            let transferred = match &operations[at] {
                Operation::Alu(operation) if CAREFUL && wave.is_indexing() => {
                    operation.run_indexed(wave);
                    None
                }
                Operation::Alu(_) => {
                    program.run_some(at, 1, wave);
                    None
                }
                Operation::CrossLane(operation) => {
                    operation.run(wave);
                    None
                }
                Operation::Transfer(transfer) => Some(transfer.run(wave, unit)),
                Operation::ScalarTransfer(transfer) => Some(transfer.run(wave, unit)),
                Operation::Branch { condition, index, .. } if condition.holds(wave) => {
                    after(unit, wave);
                    let Some(target) = index.map(|index| index as usize) else { break (at, Ok(())) };
                    if steps >= end {
                        break (target, Ok(()));
                    }
                    (steps, start, at) = (steps + (at + 1 - start) as u64, target, target);
                    continue;
                }
                Operation::Branch { .. } | Operation::Nothing => None,
                Operation::Control(_) => break (at + 1, Ok(())),
                Operation::Fault(cause) => break (at, Err(cause.clone())),
            };
            let must_pause = match transferred {
                None => false,
                Some(Err(cause)) => break (at, Err(cause)),
                Some(Ok(answer)) => {
                    if answer.is_some_and(|answer| mem::replace(&mut answers[at % answers.len()], answer) == answer) {
                        *state = State::Spinning;
                    }
                    *state == State::Spinning || unit.port.overrun.get().is_some()
                }
            };
            after(unit, wave);
            if must_pause {
                break (at + 1, Ok(()));
            }
            at += 1;
        };
        (self.last, self.next, self.steps) = (at, next, steps + (at + 1 - start) as u64);
        result
    }

    /// Returns the address to go on from, unless that is the next operation.
    fn control(&mut self, control: Control, unit: &mut Unit, barriers: &mut Barriers) -> Option<u64> {
        let wave = &mut self.wave;
        match control {
            Control::End => self.state = State::Ended,
            Control::Sleep => self.state = State::Spinning,
            Control::Jump { base, distance, link, next } => {
                let target = base.wrapping_add(distance.get64(wave));
                link.into_iter().for_each(|link| wave.set_scalar64(link, next));
                return (target != next).then_some(target);
            }
            Control::State { change, next } => {
                let before = wave.vgpr_msb;
                change.apply(wave, self.steps);
                self.clock_read = if change.reads_clock() { self.steps } else { self.clock_read };
                return (wave.vgpr_msb != before).then_some(next);
            }
            Control::Barrier(barrier) => self.barrier(barrier, unit, barriers),
        }
        None
    }

    fn barrier(&mut self, barrier: Barrier, unit: &mut Unit, barriers: &mut Barriers) {
        let (id, wave) = (self.id, &mut self.wave);
        // m0 holds the number of a named barrier, and may hold a count of members.
        let named = |barrier: Scalar, wave: &Wave| match barrier {
            Scalar::Constant(number) => (number as i32, 0),
            Scalar::Register(_) => ((wave.m0() & 31) as i32, wave.m0() >> 16 & 127),
        };
        let mut signal = |(number, members)| {
            let is_first = barriers.signal(number, members)?;
            unit.port.probe.iter_mut().for_each(|probe| probe.barrier_signalled(id, number));
            Some(is_first)
        };
        let changed = match barrier {
            Barrier::Meet => {
                signal((WORKGROUP, 0));
                self.state = State::AtBarrier(WORKGROUP);
                WORKGROUP
            }
            Barrier::Signal { barrier, tells_if_first } => {
                let barrier = named(barrier, wave);
                if let Some(is_first) = signal(barrier).filter(|_| tells_if_first) {
                    wave.set_scc(is_first);
                }
                barrier.0
            }
            Barrier::Wait(number) => {
                let number = if number < 0 { number.into() } else { barriers.joined(id.wave) };
                if number == WORKGROUP || number > 0 {
                    self.state = State::AtBarrier(number);
                }
                return;
            }
            Barrier::Init(barrier) => {
                let (number, members) = named(barrier, wave);
                return barriers.init(number, members);
            }
            Barrier::Join(barrier) => return barriers.join(id.wave, named(barrier, wave).0),
            Barrier::Leave => {
                let number = barriers.joined(id.wave);
                wave.set_scc(barriers.leave(id.wave, number));
                number
            }
            Barrier::Query { barrier, result } => {
                let state = barriers.state(named(barrier, wave).0);
                return result.into_iter().for_each(|result| wave.set_scalar(result, state));
            }
        };
        if barriers.settle(changed) {
            unit.port.probe.iter_mut().for_each(|probe| probe.barrier_completed(id.workgroup, changed));
        }
    }
}
