//! Runs jobs on every core, and writes their text in the order of the jobs.

mod supply;

use std::collections::BTreeMap;
use std::io::Write;
use std::num::NonZero;
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;

use supply::Supply;

use wavelens_isa::Text;

use crate::{Error, Result};

/// A job whose turn has come writes in pieces of this size, which stay in the cache.
const PIECE_BYTES: usize = 64 << 10;

/// A job that is ahead of its turn waits once it holds this much.
const HELD_BYTES: usize = 4 << 20;

/// Each item that is open before its turn may hold an unpacked bundle.
const MOST_ITEMS_AHEAD: usize = 8;

/// New threads start with empty caches, which fewer parts of a job would not pay for.
const FEWEST_SHARED: usize = 16;

/// Where ordered work goes.
pub struct Destination<'a> {
    /// Takes the text. An error here ends the work.
    pub out: &'a mut (dyn Write + Send),
    /// Takes each job's error, in its place in the order. The other jobs go on.
    pub on_error: &'a mut (dyn FnMut(Error) + Send),
    /// How many threads to use; by default, one for each core.
    pub threads: Option<NonZero<usize>>,
}

/// The text of one job.
pub struct Page<'a, 'd> {
    /// What the job has written and the destination does not have yet.
    pub text: Text,
    number: usize,
    next_try: usize,
    queue: &'a Queue<'d>,
}

impl Page<'_, '_> {
    /// Lets the text so far go out. A job with much to write calls this between lines, and stops on an error.
    #[inline]
    pub fn release(&mut self) -> Result<()> {
        if self.text.len() < self.next_try { Ok(()) } else { self.write_early() }
    }

    /// Whether so many parts of this job gain from [`Page::share`].
    #[inline]
    pub fn is_worth_sharing(&self, parts: usize) -> bool {
        parts >= FEWEST_SHARED && thread_count(self.queue.threads) > 1
    }

    /// Writes the text of some parts of this job, with every thread. Other jobs wait meanwhile.
    pub fn share<J: Send, S: Default>(
        &mut self,
        parts: impl Iterator<Item = J> + Send,
        work: impl Fn(&mut S, J, &mut Page) -> Result<()> + Sync,
    ) -> Result<()> {
        let (mut state, mut failure) = (self.queue.wait_until(|state| state.turn == self.number), None);
        state.write(&mut self.text);
        if state.stop.is_none() {
            let (out, on_error) = (&mut *state.destination.out, &mut |error| _ = failure.get_or_insert(error));
            state.stop = ordered(parts.map(Ok), Destination { out, on_error, threads: self.queue.threads }, work).err();
        }
        failure.map_or_else(|| state.check(), Err)
    }

    #[cold]
    fn write_early(&mut self) -> Result<()> {
        let mut state = self.queue.wait_until(|state| state.turn == self.number || self.text.len() < HELD_BYTES);
        if state.turn == self.number {
            state.write(&mut self.text);
        }
        self.next_try = self.text.len() + PIECE_BYTES;
        state.check()
    }
}

struct Queue<'d> {
    state: Mutex<State<'d>>,
    turn_passed: Condvar,
    threads: Option<NonZero<usize>>,
}

struct State<'d> {
    destination: Destination<'d>,
    turn: usize,
    finished: BTreeMap<usize, (Text, Result<()>)>,
    spare: Vec<Text>,
    stop: Option<Error>,
}

impl<'d> Queue<'d> {
    fn wait_until(&self, ready: impl Fn(&State) -> bool) -> MutexGuard<'_, State<'d>> {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let waiting = |state: &mut State| state.stop.is_none() && !ready(state);
        self.turn_passed.wait_while(state, waiting).unwrap_or_else(PoisonError::into_inner)
    }
}

impl State<'_> {
    fn check(&self) -> Result<()> {
        if self.stop.is_some() { Err(Error::usage("the output has ended")) } else { Ok(()) }
    }

    fn write(&mut self, text: &mut Text) {
        if self.stop.is_none() {
            self.stop = self.destination.out.write_all(text.as_bytes()).err().map(Error::from);
        }
        text.clear();
    }

    fn hand_in(&mut self, number: usize, text: Text, outcome: Result<()>) {
        self.finished.insert(number, (text, outcome));
        while let Some((mut text, outcome)) = self.finished.remove(&self.turn) {
            self.write(&mut text);
            if let (Err(error), None) = (outcome, &self.stop) {
                (self.destination.on_error)(error);
            }
            self.spare.push(text);
            self.turn += 1;
        }
    }
}

fn thread_count(asked: Option<NonZero<usize>>) -> usize {
    asked.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get)
}

/// Wakes the other threads when one leaves, so that none waits for a job that panicked or for output that has failed.
struct WakeOnExit<'a, 'd> {
    queue: &'a Queue<'d>,
    on_panic: &'a dyn Fn(),
}

impl Drop for WakeOnExit<'_, '_> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.queue.wait_until(|_| true).stop = Some(Error::usage("a job panicked"));
            (self.on_panic)();
        }
        self.queue.turn_passed.notify_all();
    }
}

/// Calls `work` for each job, with a state `S` that each thread keeps from job to job. Jobs are drawn only as fast as
/// their text is written, so memory stays bounded. A single job starts no thread.
///
/// ```
/// use wavelens_base::parallel::{Destination, ordered};
///
/// let mut out = Vec::new();
/// let destination = Destination { out: &mut out, on_error: &mut |error| panic!("{error}"), threads: None };
/// ordered((1..=3).map(Ok), destination, |_: &mut (), number, page| Ok(page.text.decimal(number * number)))?;
/// assert_eq!(out, b"149");
/// # Ok::<(), wavelens_base::Error>(())
/// ```
pub fn ordered<J: Send, S: Default>(
    jobs: impl Iterator<Item = Result<J>> + Send,
    destination: Destination,
    work: impl Fn(&mut S, J, &mut Page) -> Result<()> + Sync,
) -> Result<()> {
    ordered_parts(jobs, |job| vec![job], destination, work)
}

/// The same for the jobs that `split` makes of each item. That runs on any thread too, a few items ahead.
pub fn ordered_parts<T, J: Send, S: Default>(
    items: impl Iterator<Item = Result<T>> + Send,
    split: impl Fn(T) -> Vec<J> + Sync,
    destination: Destination,
    work: impl Fn(&mut S, J, &mut Page) -> Result<()> + Sync,
) -> Result<()> {
    let (supply, asked) = (Supply::new(items, split), destination.threads);
    let threads = if supply.has_several() { thread_count(asked) } else { 1 };
    let state = State { destination, turn: 0, finished: BTreeMap::new(), spare: Vec::new(), stop: None };
    let queue = Queue { state: Mutex::new(state), turn_passed: Condvar::new(), threads: asked };
    let worker = || {
        let (_wake, mut own) = (WakeOnExit { queue: &queue, on_panic: &|| supply.abandon() }, S::default());
        loop {
            let text = match &mut *queue.wait_until(|state| state.finished.len() < 2 * threads) {
                State { stop: Some(_), .. } => return,
                state => state.spare.pop().unwrap_or_default(),
            };
            let Some((number, job)) = supply.next(MOST_ITEMS_AHEAD.min(2 * threads - 1)) else { return };
            let mut page = Page { text, number, next_try: PIECE_BYTES, queue: &queue };
            let outcome = job.and_then(|job| work(&mut own, job, &mut page));
            queue.wait_until(|_| true).hand_in(number, page.text, outcome);
            queue.turn_passed.notify_all();
        }
    };
    if threads == 1 {
        // A scope would give a C program's thread a handle that is never freed.
        worker();
    } else {
        thread::scope(|scope| {
            // Where the system refuses more threads, those that it gave do the work.
            let _ = (1..threads).try_for_each(|_| thread::Builder::new().spawn_scoped(scope, worker).map(drop));
            worker();
        });
    }
    queue.state.into_inner().unwrap_or_else(PoisonError::into_inner).stop.map_or(Ok(()), Err)
}

/// What `work` makes of each item, in order, with a state `S` that each thread keeps.
pub fn map<T: Sync, S: Default, R: Send + Sync>(
    items: &[T],
    threads: Option<NonZero<usize>>,
    work: impl Fn(&mut S, &T) -> R + Sync,
) -> Vec<R> {
    let results: Vec<OnceLock<R>> = items.iter().map(|_| OnceLock::new()).collect();
    let size = (items.len() / 256).max(1);
    let destination = Destination { out: &mut std::io::sink(), on_error: &mut drop, threads };
    // Neither a job nor the sink can fail.
    let _ = ordered(items.chunks(size).zip(results.chunks(size)).map(Ok), destination, |state, (items, slots), _| {
        items.iter().zip(slots).for_each(|(item, slot)| _ = slot.set(work(state, item)));
        Ok(())
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

/// All the text that `write` sends to its destination, or the first error.
pub fn to_string(write: impl FnOnce(Destination) -> Result<()>) -> Result<String> {
    let (mut text, mut first_error) = (Vec::new(), None);
    write(Destination { out: &mut text, on_error: &mut |error| _ = first_error.get_or_insert(error), threads: None })?;
    first_error.map_or_else(
        || Ok(String::from_utf8(text).unwrap_or_else(|text| String::from_utf8_lossy(text.as_bytes()).into())),
        Err,
    )
}
