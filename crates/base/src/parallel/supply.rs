//! Hands out jobs in order, while the items that later jobs come from are opened and split.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::Result;

/// The jobs of some items, such as the runs of functions of some code objects.
pub(super) struct Supply<I, F, J> {
    /// With the number that have been drawn.
    items: Mutex<(std::iter::Fuse<I>, usize)>,
    split: F,
    stock: Mutex<Stock<J>>,
    restocked: Condvar,
}

struct Stock<J> {
    /// The jobs that are left of each item; `None` while a thread is at work on the item.
    batches: VecDeque<Option<VecDeque<Result<J>>>>,
    /// How many items and jobs came before those.
    items_done: usize,
    jobs_done: usize,
    has_ended: bool,
}

impl<T, J, I: Iterator<Item = Result<T>>, F: Fn(T) -> Vec<J>> Supply<I, F, J> {
    pub fn new(items: I, split: F) -> Self {
        let stock = Stock { batches: VecDeque::new(), items_done: 0, jobs_done: 0, has_ended: false };
        Supply { items: Mutex::new((items.fuse(), 0)), split, stock: Mutex::new(stock), restocked: Condvar::new() }
    }

    /// Whether there is more than one job. It is for before any is taken.
    pub fn has_several(&self) -> bool {
        let mut stock = self.stock();
        loop {
            let count: usize = stock.batches.iter().flatten().map(VecDeque::len).sum();
            if count > 1 || stock.has_ended {
                return count > 1;
            }
            stock = self.restock(stock);
        }
    }

    /// The next job and its number. Before that, the caller helps to keep `reserve` items in stock.
    pub fn next(&self, reserve: usize) -> Option<(usize, Result<J>)> {
        let mut stock = self.stock();
        loop {
            while stock.batches.pop_front_if(|batch| batch.as_ref().is_some_and(VecDeque::is_empty)).is_some() {
                stock.items_done += 1;
            }
            if !stock.has_ended && stock.batches.len() < reserve {
                stock = self.restock(stock);
            } else if let Some(batch) = stock.batches.front_mut()? {
                let job = batch.pop_front()?;
                stock.jobs_done += 1;
                return Some((stock.jobs_done - 1, job));
            } else {
                stock = self.restocked.wait(stock).unwrap_or_else(PoisonError::into_inner);
            }
        }
    }

    /// Ends the supply, so that no thread waits for an item whose own thread has panicked.
    pub fn abandon(&self) {
        let mut stock = self.stock();
        stock.batches.clear();
        stock.has_ended = true;
        self.restocked.notify_all();
    }

    /// Draws and splits one item, while others go on taking jobs.
    fn restock<'a>(&'a self, mut stock: MutexGuard<'a, Stock<J>>) -> MutexGuard<'a, Stock<J>> {
        stock.batches.push_back(None);
        drop(stock);
        let (item, number) = {
            let (items, drawn) = &mut *self.items.lock().unwrap_or_else(PoisonError::into_inner);
            *drawn += 1;
            (items.next(), *drawn - 1)
        };
        let has_ended = item.is_none();
        let jobs = match item.map(|item| item.map(&self.split)) {
            Some(Ok(jobs)) => jobs.into_iter().map(Ok).collect(),
            Some(Err(error)) => [Err(error)].into(),
            None => VecDeque::new(),
        };
        let mut stock = self.stock();
        let place = number - stock.items_done;
        if let Some(batch) = stock.batches.get_mut(place) {
            *batch = Some(jobs);
        }
        stock.has_ended |= has_ended;
        self.restocked.notify_all();
        stock
    }

    fn stock(&self) -> MutexGuard<'_, Stock<J>> {
        self.stock.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
