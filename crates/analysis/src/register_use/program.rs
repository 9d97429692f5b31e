//! Adds up the registers along the calls of a code object.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};
use wavelens_object::{CodeObject, Function};

use super::highest::RegisterUse;
use super::links::{Links, Mention, Spot, Tables, at_a_distance};
use crate::flow::Graph;

/// What holds for some functions together.
#[derive(Clone, Copy, Default)]
struct Summary {
    registers: RegisterUse,
    has_unknown_target: bool,
    calls_foreign_address: bool,
}

impl Summary {
    fn new(registers: RegisterUse, links: &Links) -> Summary {
        let Links { has_unknown_target, calls_foreign_address, .. } = *links;
        Summary { registers, has_unknown_target, calls_foreign_address }
    }

    /// Gives whether that changed it.
    fn add(&mut self, other: &Summary, is_sure: bool) -> bool {
        let state = |it: &Summary| {
            let RegisterUse { sure, possible } = it.registers;
            (sure.counts(), possible.counts(), it.has_unknown_target, it.calls_foreign_address)
        };
        let before = state(self);
        let sure = if is_sure { other.registers.sure } else { Default::default() };
        self.registers.raise(&RegisterUse { sure, ..other.registers });
        self.has_unknown_target |= other.has_unknown_target;
        self.calls_foreign_address |= other.calls_foreign_address && is_sure;
        state(self) != before
    }
}

/// From one function or table to another, and whether that is sure to be reached.
type Edge = (Spot, Spot, bool);

/// For each function or table, the summary of itself and all that some edges lead to.
struct Closure(FxHashMap<Spot, Summary>);

impl Closure {
    fn new(mut summaries: FxHashMap<Spot, Summary>, edges: &[Edge]) -> Closure {
        let mut sources = FxHashMap::<Spot, Vec<_>>::default();
        edges.iter().for_each(|&(from, to, is_sure)| sources.entry(to).or_default().push((from, is_sure)));
        let mut changed: Vec<Spot> = summaries.keys().copied().collect();
        // The largest first, so that few are raised twice.
        changed.sort_by_key(|spot| (summaries[spot].registers.possible.counts().vgprs, *spot));
        while let Some(spot) = changed.pop() {
            let summary = summaries[&spot];
            for &(from, is_sure) in sources.get(&spot).into_iter().flatten() {
                if summaries.entry(from).or_default().add(&summary, is_sure) {
                    changed.push(from);
                }
            }
        }
        Closure(summaries)
    }

    fn add_to(&self, mut sum: Summary, spots: impl IntoIterator<Item = (Spot, bool)>) -> Summary {
        for (spot, is_sure) in spots {
            self.0.get(&spot).into_iter().for_each(|summary| _ = sum.add(summary, is_sure));
        }
        sum
    }
}

/// The functions of a code object that kernels may call.
pub(super) struct Program {
    tables: Tables,
    /// Along calls with a known target.
    called: Closure,
    summaries: FxHashMap<Spot, Summary>,
    calls: Vec<Edge>,
    /// What these functions take the addresses of, and whether they cannot call that themselves.
    takes: Vec<(Spot, Spot, bool)>,
    indirect: OnceLock<Indirect>,
}

/// What a call through a register may reach. Finding that takes a look at every kernel, and few objects need it.
struct Indirect {
    /// Along calls with a known target, and the addresses that are taken.
    named: Closure,
    /// All whose address is taken.
    taken: Summary,
    /// Those of them whose address is kept in data, or is taken by code that cannot call it.
    handed_on: Summary,
}

fn analysable(object: &CodeObject) -> impl Iterator<Item = &Function> {
    object.functions().iter().filter(|function| function.check_size("analysed").is_ok())
}

fn takes_of(spot: Spot, links: &Links) -> impl Iterator<Item = (Spot, Spot, bool)> {
    links.takes.iter().map(move |&taken| (spot, taken, !links.has_unknown_target))
}

impl Program {
    pub fn of(object: &CodeObject) -> Program {
        let tables = Tables::of(object);
        let (mut summaries, mut calls, mut takes) = (FxHashMap::default(), Vec::new(), Vec::new());
        for function in analysable(object).filter(|function| !function.is_entry()) {
            let (spot, graph) = ((function.section, function.address), Graph::of(function));
            let links = Links::of(object, &tables, function, &graph);
            summaries.insert(spot, Summary::new(RegisterUse::own(function.section, &graph), &links));
            calls.extend(links.calls.iter().map(|&(callee, is_sure)| (spot, callee, is_sure)));
            takes.extend(takes_of(spot, &links));
        }
        let called = Closure::new(summaries.clone(), &calls);
        Program { tables, called, summaries, calls, takes, indirect: OnceLock::new() }
    }

    fn indirect(&self, object: &CodeObject) -> Indirect {
        let (Program { tables, summaries, calls, .. }, mut takes) = (self, self.takes.clone());
        let takes_one = |kernel| Mention::all_in(object, kernel).iter().any(|it| it.taken(object, tables).is_some());
        for kernel in analysable(object).filter(|function| function.is_entry() && takes_one(*function)) {
            let links = Links::of(object, tables, kernel, &Graph::of(kernel));
            takes.extend(takes_of((kernel.section, kernel.address), &links));
        }
        for (&table, entries) in &tables.0 {
            takes.extend(entries.iter().map(|&entry| (table, entry, true)));
        }
        let edges = Vec::from_iter(calls.iter().copied().chain(takes.iter().map(|&(from, to, _)| (from, to, true))));
        let mut unreached: FxHashSet<_> = summaries.keys().copied().collect();
        edges.iter().for_each(|(_, to, _)| _ = unreached.remove(to));
        let (named, distant) = (Closure::new(summaries.clone(), &edges), at_a_distance(object, &unreached));
        let sum = |only_handed_on: bool| {
            let taken = takes.iter().filter(|(.., is_handed_on)| *is_handed_on || !only_handed_on);
            let spots = taken.map(|&(_, to, _)| (to, true)).chain(distant.iter().map(|&spot| (spot, false)));
            named.add_to(Summary::default(), spots)
        };
        Indirect { taken: sum(false), handed_on: sum(true), named }
    }

    pub fn callees_of(&self, object: &CodeObject, function: &Function, graph: &Graph) -> RegisterUse {
        let links = Links::of(object, &self.tables, function, graph);
        let (own, calls) = (Summary::new(RegisterUse::default(), &links), links.calls.iter().copied());
        let direct = self.called.add_to(own, calls.clone());
        if !direct.has_unknown_target {
            return direct.registers;
        }
        let Indirect { named, taken, handed_on } = self.indirect.get_or_init(|| self.indirect(object));
        let mut all = named.add_to(own, calls.chain(links.takes.iter().map(|&taken| (taken, true))));
        match all.calls_foreign_address {
            true => all.add(taken, true),
            false => all.add(handed_on, false),
        };
        all.registers
    }
}
