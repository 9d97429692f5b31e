//! One thread: it takes workgroups from the grid, and more at a time only while those that it has seem to wait.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use rustc_hash::FxHashMap;
use wavelens_base::Error;

use super::workgroup::{Turn, Workgroup};
use crate::fault::Cause;
use crate::launch::{Progress, Setup};
use crate::memory::{Request, Space};
use crate::program::Program;
use crate::wave::Lanes;
use crate::{Probe, Site, WaveId};

/// A workgroup that has run this long may be waiting in a way that does not show.
const PATIENCE: u64 = 1 << 26;

/// How many instructions a thread runs between reports of progress.
const REPORT_EVERY: u64 = 1 << 21;

/// What stands in [`Shared::idle_at`] for a thread that works, and for one that has ended.
const BUSY: u64 = u64::MAX - 1;
const ENDED: u64 = u64::MAX;

/// What all threads of a run share.
pub struct Shared<'a> {
    pub space: &'a Space<'a>,
    pub progress: Option<&'a Progress>,
    pub started: AtomicU64,
    pub ended: AtomicU64,
    /// Counts the turns that may have changed memory.
    pub changes: AtomicU64,
    /// For each thread, the count of changes at which all its workgroups were stuck.
    pub idle_at: Vec<AtomicU64>,
    pub is_over: AtomicBool,
}

/// What a thread lends to its workgroups.
pub struct Tools<'a, 'p> {
    pub setup: &'a Setup,
    pub shared: &'a Shared<'a>,
    pub program: Program,
    pub probe: Option<&'a mut (dyn Probe + 'p)>,
    pub request: Request,
    pub words: [Lanes; 4],
    /// How many instructions the thread has run.
    pub steps: u64,
    /// The accesses just past the end of a buffer, by the address of their instruction.
    pub overruns: FxHashMap<u64, Stop>,
}

/// A fault, with its wave and its instruction.
pub struct Stop {
    pub cause: Box<Cause>,
    pub wave: WaveId,
    pub site: Option<Site>,
    pub count: u64,
}

/// What a thread has done.
pub struct Work {
    pub steps: u64,
    pub overruns: Vec<Stop>,
    pub failure: Option<Failure>,
}

pub enum Failure {
    Fault(Stop),
    Error(Error),
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Failure {
        Failure::Fault(stop)
    }
}

impl<'a> Shared<'a> {
    pub fn new(space: &'a Space<'a>, threads: usize, progress: Option<&'a Progress>) -> Shared<'a> {
        let [started, ended, changes] = [0; 3].map(AtomicU64::new);
        let idle_at = (0..threads).map(|_| AtomicU64::new(BUSY)).collect();
        Shared { space, progress, started, ended, changes, idle_at, is_over: AtomicBool::new(false) }
    }

    /// Tells the caller how far the run has come, and ends it if asked to.
    pub fn report(&self, setup: &Setup) -> Result<(), Failure> {
        let report = |progress: &Progress| progress(self.ended.load(SeqCst), setup.workgroups());
        self.progress.map_or(Ok(()), report).map_err(Failure::Error).inspect_err(|_| self.is_over.store(true, SeqCst))
    }

    /// Whether every thread is stuck with memory as it is now.
    fn is_deadlocked(&self, changes: u64) -> bool {
        self.idle_at.iter().all(|idle_at| [changes, ENDED].contains(&idle_at.load(SeqCst)))
            && self.changes.load(SeqCst) == changes
    }
}

/// Runs workgroups until there are no more, or the run is over.
pub fn work<'a>(thread: usize, setup: &'a Setup, shared: &'a Shared<'a>, probe: Option<&'a mut dyn Probe>) -> Work {
    let program = Program::new(setup.target, setup.registers, probe.is_some());
    let (request, words, overruns) = (Request::default(), [Lanes::ZERO; 4], FxHashMap::default());
    let tools = Tools { setup, shared, program, probe, request, words, steps: 0, overruns };
    let mut worker = Worker { thread, tools, resident: Vec::new(), spare: Vec::new(), reported_at: 0 };
    let failure = worker.run().err();
    match failure {
        None => shared.idle_at[thread].store(ENDED, SeqCst),
        Some(_) => shared.is_over.store(true, SeqCst),
    }
    Work { steps: worker.tools.steps, overruns: worker.tools.overruns.into_values().collect(), failure }
}

struct Worker<'a, 'p> {
    thread: usize,
    tools: Tools<'a, 'p>,
    resident: Vec<Workgroup>,
    /// Those that have ended, for their memory.
    spare: Vec<Workgroup>,
    /// The count of steps at the last report of progress.
    reported_at: u64,
}

impl Worker<'_, '_> {
    fn run(&mut self) -> Result<(), Failure> {
        let shared = self.tools.shared;
        let (mut wants_more, mut unbroken) = (true, 0);
        while !shared.is_over.load(SeqCst) {
            let has_more = wants_more && self.admit()?;
            if self.resident.is_empty() {
                break;
            }
            let changes = shared.changes.load(SeqCst);
            let round = self.round()?;
            unbroken = if has_more || round.has_ended { 0 } else { unbroken + round.steps };
            if round.is_stuck && wants_more && !has_more {
                shared.idle_at[self.thread].store(changes, SeqCst);
                if shared.is_deadlocked(changes) {
                    return Err(self.resident[0].deadlock(&self.tools).into());
                }
            }
            if round.is_waiting && !has_more {
                std::thread::yield_now();
            }
            wants_more = self.resident.is_empty() || round.is_waiting || round.is_stuck || unbroken > PATIENCE;
        }
        Ok(())
    }

    /// Starts the next workgroup, if there is one, and room for it.
    fn admit(&mut self) -> Result<bool, Failure> {
        let Tools { setup, shared, .. } = self.tools;
        if self.resident.len() >= setup.most_resident().div_ceil(shared.idle_at.len()) {
            return Ok(false);
        }
        let take = |started| (started < setup.workgroups()).then_some(started + 1);
        let Ok(number) = shared.started.fetch_update(SeqCst, SeqCst, take) else { return Ok(false) };
        let place = setup.workgroup(number);
        let stop = |cause| Stop { cause, wave: WaveId { workgroup: place, wave: 0 }, site: None, count: 1 };
        let entry = self.tools.program.index_of(shared.space, setup.entry, 0).map_err(stop)?;
        let mut workgroup = self.spare.pop().map_or_else(|| Workgroup::new(setup), Ok).map_err(Failure::Error)?;
        workgroup.start(&mut self.tools, place, entry);
        self.resident.push(workgroup);
        Ok(true)
    }

    /// Gives each workgroup a turn. The round has ended if any of them has, and waits or is stuck if all of them do.
    fn round(&mut self) -> Result<Turn, Failure> {
        let (shared, mut index) = (self.tools.shared, 0);
        let mut round = Turn { is_waiting: true, is_stuck: true, ..Turn::default() };
        while index < self.resident.len() && !shared.is_over.load(SeqCst) {
            let turn = self.resident[index].turn(&mut self.tools)?;
            if turn.has_written {
                shared.changes.fetch_add(1, SeqCst);
            }
            if turn.has_ended {
                let workgroup = self.resident.remove(index);
                self.tools.probe.iter_mut().for_each(|probe| probe.workgroup_ended(workgroup.place()));
                self.spare.push(workgroup);
                shared.ended.fetch_add(1, SeqCst);
            } else {
                index += 1;
            }
            round.steps += turn.steps;
            round.has_ended |= turn.has_ended;
            round.is_waiting &= turn.is_waiting && !turn.has_ended;
            round.is_stuck &= turn.is_stuck;
            if self.thread == 0 && self.tools.steps - self.reported_at > REPORT_EVERY {
                self.reported_at = self.tools.steps;
                shared.report(self.tools.setup)?;
            }
        }
        round.is_stuck &= !shared.is_over.load(SeqCst);
        Ok(round)
    }
}
