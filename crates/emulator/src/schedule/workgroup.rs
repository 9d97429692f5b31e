//! A workgroup: its waves in turn, its LDS and its barriers.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use wavelens_base::Result;

use super::barriers::{Barriers, WORKGROUP};
use super::runner::{Runner, State};
use super::worker::{Stop, Tools};
use crate::fault::Cause;
use crate::launch::{Pages, Setup};
use crate::memory::{Local, Port, Unit};
use crate::{FaultKind, WaveId};

/// How many instructions a workgroup runs before the thread looks up.
const TURN: u64 = 1 << 20;

pub struct Workgroup {
    runners: Vec<Runner>,
    /// Of each wave, if the kernel has any.
    scratch: Vec<Pages>,
    lds: Vec<AtomicU32>,
    barriers: Barriers,
    /// Turns in a row that began with memory as it is now.
    quiet_turns: u64,
    /// The waves and barriers after one of those. If they come back to that, they go round for ever.
    earlier: Option<(Vec<Runner>, Barriers)>,
    is_stuck: bool,
    /// The count of changes to memory at its last turn.
    changes_seen: u64,
}

/// What a turn came to.
#[derive(Clone, Copy, Default)]
pub struct Turn {
    pub steps: u64,
    pub has_written: bool,
    pub has_ended: bool,
    /// Whether every wave seems to wait.
    pub is_waiting: bool,
    /// Whether it is certain that nothing will come of it, unless another workgroup changes memory.
    pub is_stuck: bool,
}

impl Workgroup {
    pub fn new(setup: &Setup) -> Result<Workgroup> {
        let wave = setup.empty_wave();
        let runner = Runner {
            id: WaveId::default(),
            wave,
            next: 0,
            last: 0,
            state: State::Ended,
            steps: 0,
            answers: [0; 8],
            clock_read: 0,
        };
        let with_scratch = if setup.scratch > 0 { setup.waves() } else { 0 };
        let scratch = (0..with_scratch).map(|_| Pages::new(setup.scratch * runner.wave.lanes() as u64));
        Ok(Workgroup {
            scratch: scratch.collect::<Result<_>>()?,
            runners: vec![runner; setup.waves()],
            lds: (0..setup.allocated_lds() / 4 + 1).map(|_| AtomicU32::new(0)).collect(),
            barriers: Barriers::default(),
            quiet_turns: 0,
            earlier: None,
            is_stuck: false,
            changes_seen: 0,
        })
    }

    /// Makes it the workgroup at a place of the grid. `entry` is the index of the kernel's first operation.
    pub fn start(&mut self, tools: &mut Tools, workgroup: [u32; 3], entry: usize) {
        self.lds.iter_mut().for_each(|cell| *cell.get_mut() = 0);
        self.barriers.reset(self.runners.len(), tools.setup.named_barriers());
        self.forget();
        for (wave, runner) in (0..).zip(&mut self.runners) {
            runner.id = WaveId { workgroup, wave };
            (runner.next, runner.last, runner.state, runner.steps) = (entry, entry, State::Ready, 0);
            runner.answers = [0; 8];
            tools.setup.start(runner.id, &mut runner.wave);
            tools.probe.iter_mut().for_each(|probe| probe.wave_started(runner.id, &runner.wave));
        }
    }

    pub fn turn(&mut self, tools: &mut Tools) -> Result<Turn, Stop> {
        let changes = tools.shared.changes.load(Relaxed);
        if std::mem::replace(&mut self.changes_seen, changes) != changes {
            self.forget();
        }
        let mut turn = Turn::default();
        while !turn.has_ended && !turn.is_waiting && turn.steps < TURN {
            let mut is_busy = false;
            for index in 0..self.runners.len() {
                is_busy |= self.slice(index, tools, &mut turn)?;
            }
            turn.has_ended = self.runners.iter().all(|runner| runner.state == State::Ended);
            turn.is_waiting = !is_busy;
        }
        if turn.has_written || turn.has_ended {
            self.forget();
        } else {
            turn.is_stuck = self.goes_round();
        }
        Ok(turn)
    }

    /// Runs one wave for a while, if it can run. Returns whether it got anywhere.
    fn slice(&mut self, index: usize, tools: &mut Tools, turn: &mut Turn) -> Result<bool, Stop> {
        let (runner, barriers) = (&mut self.runners[index], &mut self.barriers);
        let (id, before) = (runner.id, runner.steps);
        match runner.state {
            State::Ended => return Ok(false),
            State::AtBarrier(barrier) if !barriers.pass(id.wave, barrier) => return Ok(false),
            State::AtBarrier(barrier) => tools.probe.iter_mut().for_each(|probe| probe.barrier_passed(id, barrier)),
            State::Ready | State::Spinning | State::Overrun => {}
        }
        let port = Port {
            space: tools.shared.space,
            lds: Local { cells: &self.lds, size: tools.setup.allocated_lds() },
            scratch: Local { cells: self.scratch.get_mut(index).map_or(&[], Pages::cells), size: tools.setup.scratch },
            probe: tools.probe.as_deref_mut(),
            is_shared: tools.shared.idle_at.len() > 1,
            has_written: false,
            overrun: Cell::new(None),
        };
        let mut unit = Unit { port, request: &mut tools.request, words: &mut tools.words };
        let result = match unit.port.probe.is_some() {
            true => runner.run::<true>(&mut tools.program, &mut unit, barriers),
            false => runner.run::<false>(&mut tools.program, &mut unit, barriers),
        };
        turn.has_written |= unit.port.has_written;
        turn.steps += runner.steps - before;
        tools.steps += runner.steps - before;
        let site = tools.program.site_near(runner.last);
        let stop = |cause| Stop { cause, wave: id, site: site.copied(), count: 1 };
        if let (Some(stray), Some(site)) = (unit.port.overrun.get(), site) {
            let first = || stop(unit.port.cause_of(stray));
            tools.overruns.entry(site.address).and_modify(|stop| stop.count += 1).or_insert_with(first);
        }
        result.map_err(stop)?;
        if runner.steps > tools.setup.most_steps {
            let predicate = format_args!("is past the limit of {} instructions in one wave", tools.setup.most_steps);
            return Err(stop(Cause::new(FaultKind::TooManySteps, predicate)));
        }
        if runner.state == State::Ended {
            tools.probe.iter_mut().for_each(|probe| probe.wave_ended(id));
            barriers.leave(id.wave, WORKGROUP);
            if barriers.settle(WORKGROUP) {
                tools.probe.iter_mut().for_each(|probe| probe.barrier_completed(id.workgroup, WORKGROUP));
            }
        }
        Ok(runner.state != State::Spinning)
    }

    fn forget(&mut self) {
        (self.quiet_turns, self.earlier, self.is_stuck) = (0, None, false);
    }

    /// Compares the workgroup with what it was after 4, 8, 16… quiet turns, which finds a cycle of any length.
    fn goes_round(&mut self) -> bool {
        let is_same = |(a, b): (&Runner, &Runner)| {
            (a.next, a.state, a.clock_read) == (b.next, b.state, b.clock_read) && a.wave == b.wave
        };
        self.is_stuck |= self.earlier.as_ref().is_some_and(|(runners, barriers)| {
            *barriers == self.barriers && runners.iter().zip(&self.runners).all(is_same)
        });
        self.quiet_turns += 1;
        if !self.is_stuck && self.quiet_turns >= 4 && self.quiet_turns.is_power_of_two() {
            self.earlier = Some((self.runners.clone(), self.barriers.clone()));
        }
        self.is_stuck
    }

    pub fn place(&self) -> [u32; 3] {
        self.runners[0].id.workgroup
    }

    /// Blames a wave that runs in circles, or else one at a barrier.
    pub fn deadlock(&self, tools: &Tools) -> Stop {
        let rank = |runner: &&Runner| match runner.state {
            State::Ready | State::Spinning | State::Overrun => 0,
            State::AtBarrier(_) => 1,
            State::Ended => 2,
        };
        let runner = self.runners.iter().min_by_key(rank).expect("a workgroup has a wave");
        let predicate = match runner.state {
            State::AtBarrier(_) => "waits for a barrier that no wave will complete",
            _ => "is in a loop that never ends: no wave that is left changes memory",
        };
        let site = tools.program.site_near(runner.last).copied();
        Stop { cause: Cause::new(FaultKind::NoProgress, predicate), wave: runner.id, site, count: 1 }
    }
}
