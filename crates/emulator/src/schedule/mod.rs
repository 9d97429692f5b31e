//! Who runs when: threads take workgroups, workgroups take turns, and so do their waves.

mod barriers;
mod runner;
mod worker;
mod workgroup;

use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

pub(crate) use worker::{Failure, Stop};
use worker::{Shared, work};

use crate::Probe;
use crate::launch::{Progress, Setup};
use crate::memory::Space;

/// How far a run came.
pub(crate) struct Ran {
    pub workgroups: u64,
    pub steps: u64,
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
    let failures = thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        let mut probes = probes.into_iter();
        let own = probes.next();
        for (thread, probe) in (1..).zip(probes) {
            let sender = sender.clone();
            scope.spawn(move || sender.send(work(thread, setup, shared, probe.map(|it| it as _))));
        }
        drop(sender);
        let mut failures = Vec::from_iter(own.and_then(|probe| work(0, setup, shared, probe.map(|it| it as _)).err()));
        loop {
            match results.recv_timeout(Duration::from_millis(50)) {
                Ok(result) => failures.extend(result.err()),
                Err(RecvTimeoutError::Timeout) => failures.extend(shared.report(setup).err()),
                Err(RecvTimeoutError::Disconnected) => return failures,
            }
        }
    });
    let failure = failures.into_iter().min_by_key(|failure| match failure {
        Failure::Fault(stop) => Some(stop.wave),
        Failure::Error(_) => None,
    });
    Ran { workgroups: shared.ended.load(SeqCst), steps: shared.steps.load(SeqCst), failure }
}
