//! The list that a state holds, for states that grow with the registers in use.

use std::cmp::Ordering;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::operand::RegisterSpan;
use super::solve::RECENT;

/// A shorter list is not worth sharing.
const SHARED_FROM: usize = 32;
/// Room for what a block adds to the list that it is given.
const SPARE: usize = 4;
/// Items on this many neighbouring registers are shared together.
const REGISTERS_IN_A_RUN: usize = 16;

/// A vector that is cheap to keep for each block: after [`List::share`], it holds only what differs from others.
///
/// From then on it is only read, by [`List::all`] or through a clone, which is a plain vector again.
#[derive(Debug)]
pub(crate) struct List<T> {
    items: Vec<T>,
    runs: Box<[Arc<[T]>]>,
}

impl<T: Copy + Ord> List<T> {
    /// Its items, shared or not.
    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.items.iter().chain(self.runs.iter().flat_map(|run| run.iter()))
    }

    /// Adds the items of `other` that it lacks, such that two sorted lists give a sorted one.
    #[inline]
    pub fn merge(&mut self, other: &List<T>, order: impl Fn(&T, &T) -> Ordering) {
        if self == other {
            return;
        }
        let (mut merged, mut own) = (Vec::with_capacity(self.len() + other.count() + SPARE), &self[..]);
        other.all().for_each(|item| {
            while let [first, rest @ ..] = own
                && order(first, item).is_le()
            {
                merged.extend((first != item).then_some(*first));
                own = rest;
            }
            merged.push(*item);
        });
        merged.extend_from_slice(own);
        self.items = merged;
    }

    fn count(&self) -> usize {
        self.items.len() + self.runs.iter().map(|run| run.len()).sum::<usize>()
    }

    /// Cuts a long sorted list into runs, and takes from `others` those that they have too.
    pub fn share(&mut self, others: [Option<&List<T>>; RECENT], span: impl Fn(&T) -> RegisterSpan) {
        if self.items.len() < SHARED_FROM {
            return;
        }
        let shared = |run: &[T]| {
            let known = others.iter().flatten().find_map(|other| {
                let at = other.runs.binary_search_by(|known| known[0].cmp(&run[0])).ok()?;
                Some(&other.runs[at]).filter(|known| known[..] == *run)
            });
            known.map_or_else(|| run.into(), Arc::clone)
        };
        self.runs = self.items.chunk_by(|a, b| run_of(span(a)) == run_of(span(b))).map(shared).collect();
        self.items = Vec::new();
    }
}

fn run_of(span: RegisterSpan) -> usize {
    span.numbers().start / REGISTERS_IN_A_RUN
}

impl<T> Default for List<T> {
    fn default() -> Self {
        List { items: Vec::new(), runs: Box::default() }
    }
}

impl<T: Copy + Ord> Clone for List<T> {
    fn clone(&self) -> Self {
        let mut items = Vec::with_capacity(if self.count() == 0 { 0 } else { self.count() + SPARE });
        items.extend_from_slice(&self.items);
        self.runs.iter().for_each(|run| items.extend_from_slice(run));
        List { items, runs: Box::default() }
    }
}

impl<T: Copy + Ord> PartialEq for List<T> {
    fn eq(&self, other: &Self) -> bool {
        self.count() == other.count() && self.all().eq(other.all())
    }
}

impl<T> Deref for List<T> {
    type Target = Vec<T>;

    #[inline]
    fn deref(&self) -> &Vec<T> {
        debug_assert!(self.runs.is_empty());
        &self.items
    }
}

impl<T> DerefMut for List<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        debug_assert!(self.runs.is_empty());
        &mut self.items
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use wavelens_isa::{File, Part, Registers};

    #[test]
    fn a_shared_list_holds_only_the_run_that_differs() {
        let span = |item: &(u16, u8)| {
            RegisterSpan::of(Registers { file: File::Vector, first: item.0, count: 1, part: Part::Whole })
        };
        let (mut first, mut second) = (List::default(), List::default());
        first.extend((0..256).map(|register| (register, 0)));
        second.extend((0..256).map(|register| (register, u8::from(register == 100))));
        let plain = second.clone();
        first.share([None; RECENT], span);
        second.share([Some(&first); RECENT], span);
        assert_eq!(
            second.runs.iter().filter(|run| Arc::strong_count(run) == 1).map(|run| run.len()).sum::<usize>(),
            16
        );
        assert!(second == plain && second != first && *second.clone() == *plain);
    }
}
