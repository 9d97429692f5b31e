//! Who runs when: threads take workgroups, workgroups take turns, and so do their waves.

mod barriers;
mod runner;
mod worker;
mod workgroup;

use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

pub(crate) use barriers::WORKGROUP;
pub(crate) use worker::{Failure, Stop};
use worker::{Shared, work};

use crate::Probe;
use crate::launch::{Progress, Setup};
use crate::memory::Space;

/// How far a run came.
pub(crate) struct Ran {
    pub workgroups: u64,
    pub steps: u64,
    /// One for each instruction, by address.
    pub overruns: Vec<Stop>,
    pub failure: Option<Failure>,
}

/// Runs a grid on as many threads as there are probes, or places for one. The first thread is the caller's.
pub(crate) fn run(
    setup: &Setup,
    space: &Space,
    progress: Option<&Progress>,
    probes: Vec<Option<&mut dyn Probe>>,
) -> Ran {
    let shared = &Shared::new(space, probes.len(), progress);
    let mut failures = Vec::new();
    let works = thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        let mut probes = probes.into_iter();
        let own = probes.next();
        for (thread, probe) in (1..).zip(probes) {
            let sender = sender.clone();
            scope.spawn(move || sender.send(work(thread, setup, shared, probe.map(|it| it as _))));
        }
        drop(sender);
        let mut works = Vec::from_iter(own.map(|probe| work(0, setup, shared, probe.map(|it| it as _))));
        loop {
            match results.recv_timeout(Duration::from_millis(50)) {
                Ok(work) => works.push(work),
                Err(RecvTimeoutError::Timeout) => failures.extend(shared.report(setup).err()),
                Err(RecvTimeoutError::Disconnected) => return works,
            }
        }
    });
    let (steps, mut overruns) = (works.iter().map(|work| work.steps).sum(), Vec::new());
    for work in works {
        overruns.extend(work.overruns);
        failures.extend(work.failure);
    }
    let address = |stop: &Stop| stop.site.map(|site| site.address);
    overruns.sort_by_key(|stop| (address(stop), stop.wave));
    overruns.dedup_by(|later, first| {
        let is_same = address(later) == address(first);
        first.count += if is_same { later.count } else { 0 };
        is_same
    });
    let failure = failures.into_iter().min_by_key(|failure| match failure {
        Failure::Fault(stop) => Some(stop.wave),
        Failure::Error(_) => None,
    });
    Ran { workgroups: shared.ended.load(SeqCst), steps, overruns, failure }
}
