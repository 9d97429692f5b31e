//! Collects what a data flow analysis runs into, which may visit a node many times.

use rustc_hash::FxHashMap;
use wavelens_isa::Severity;

use super::context::{Context, Purpose};
use super::fault::Fault;
use super::remedy::Remedy;
use crate::flow::Solution;

/// The faults of a data flow analysis, by node.
#[derive(Default)]
pub(super) struct Faults(FxHashMap<usize, Vec<Fault>>);

impl Faults {
    /// Forgets what an earlier visit to a node found.
    pub fn restart(&mut self, node: usize) {
        if !self.0.is_empty() {
            self.0.remove(&node);
        }
    }

    /// Takes the hits on one instruction, as one fault for each rule that is not allowed there. Gives the remedy that the
    /// analysis may take as made, and the remedy of all that is reported.
    pub fn record(&mut self, context: &Context, node: usize, hits: &mut Vec<Fault>) -> (Remedy, Remedy) {
        let faults = self.0.entry(node).or_default();
        let known = faults.len();
        let is_inventory = context.purpose == Purpose::Inventory;
        let judged = hits.drain(..).filter_map(|hit| context.judge(hit));
        for hit in judged.filter(|hit| !is_inventory || hit.severity > Severity::Note) {
            match faults[known..].iter_mut().find(|fault| is_one(context, fault, &hit)) {
                Some(fault) => _ = fault.absorb(hit),
                None => faults.push(hit),
            }
        }
        if is_inventory {
            return Default::default();
        }
        let remedy_from = |least| {
            let faults = faults[known..].iter().filter(|fault| fault.severity >= least);
            faults.fold(Remedy::default(), |all, fault| all.and(&fault.remedy))
        };
        let assumed = if context.purpose == Purpose::Repair { Severity::Warning } else { Severity::Error };
        (remedy_from(assumed), remedy_from(Severity::Note))
    }

    /// The faults by address, with their routes. `carries` tells whether a state still holds what an instruction left.
    pub fn with_routes<S>(
        self,
        context: &Context,
        solution: &Solution<S>,
        carries: impl Fn(&S, u32) -> bool,
    ) -> Vec<Fault> {
        let by_node = self.0.into_iter().flat_map(|(node, faults)| faults.into_iter().map(move |fault| (node, fault)));
        let mut found = Vec::from_iter(by_node);
        found.sort_by_key(|(node, fault)| (fault.at, *node));
        let mut merged: Vec<(usize, Fault)> = Vec::with_capacity(found.len());
        for (node, fault) in found {
            let mut here = merged.iter_mut().rev().take_while(|(_, known)| known.at == fault.at);
            match here.find(|(other, known)| *other != node && is_one(context, known, &fault)) {
                Some((other, known)) => *other = if known.absorb(fault) { node } else { *other },
                None => merged.push((node, fault)),
            }
        }
        // A full crowd lies ever further back, and its routes would take quadratic time.
        let full = merged.chunk_by(|a, b| a.1.at == b.1.at).filter(|here| here.len() >= usize::from(Crowd::ROOM));
        let nearest = |here: &[(usize, Fault)]| {
            let at = here[0].1.at;
            (at, here.iter().filter_map(|(_, fault)| fault.first).min_by_key(|first| at.wrapping_sub(*first)))
        };
        let nearest = FxHashMap::from_iter(full.map(nearest));
        let with_route = |(node, mut fault): (usize, Fault)| {
            let is_wanted = (fault.severity > Severity::Note || context.purpose == Purpose::Trial)
                && nearest.get(&fault.at).is_none_or(|&nearest| nearest == fault.first);
            if let Some(first) = fault.first.filter(|_| is_wanted) {
                let carries = |node| solution.after(node).is_some_and(|state| carries(state, first as u32));
                fault.route = context.paths.route(first, (node, fault.at), carries);
            }
            fault
        };
        merged.into_iter().map(with_route).collect()
    }
}

/// Whether two hits on one instruction are one fault.
fn is_one(context: &Context, a: &Fault, b: &Fault) -> bool {
    a.rule == b.rule && (context.purpose != Purpose::Inventory || (a.first, a.span) == (b.first, b.span))
}

/// Where paths join, the nearest of the instructions that have left the same thing behind stands for all. An inventory
/// tells them apart, up to a number that keeps states small.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Crowd {
    room: u8,
    size: u8,
}

impl Crowd {
    const ROOM: u8 = 64;

    pub fn new(context: &Context) -> Crowd {
        Crowd { room: if context.purpose == Purpose::Inventory { Crowd::ROOM } else { 0 }, size: 0 }
    }

    pub fn tells_apart(self) -> bool {
        self.room > 0
    }

    /// Takes the next item of a sorted list, and gives whether it is merged into the one before.
    #[inline]
    pub fn merges(&mut self, is_alike: bool, has_same_origin: bool) -> bool {
        let is_merged = is_alike && (has_same_origin || self.size >= self.room);
        self.size = if is_alike { self.size + u8::from(!is_merged) } else { 0 };
        is_merged
    }
}
