//! The functions of a code object, made ready for checking.

use wavelens_base::{Result, limits};
use wavelens_isa::{Flow, Target};
use wavelens_object::code_object::{Abi, FunctionKind};
use wavelens_object::select::Selection;
use wavelens_object::{CodeObject, Function};

use super::checker::Checker;
use super::edits::Edit;
use super::entries::side_entries;
use super::finding::Finding;
use super::rules::{Level, Rule};
use super::subject::{Compiler, Start, Subject};
use crate::flow::{Destination, Graph, Reach};

/// What source text says about the code at an address, beyond its bytes.
pub trait SourceHints: Sync {
    /// The target that it was assembled for.
    fn target_at(&self, section: usize, address: u64) -> Option<Target>;

    /// The level that a comment gives a rule there.
    fn level_at(&self, section: usize, address: u64, rule: &'static Rule) -> Option<Level>;

    /// Whether its statement can give way to other text with nothing lost.
    fn can_rewrite(&self, section: usize, address: u64) -> bool;
}

/// A function, with any that it runs on into.
pub struct Routine<'a> {
    /// The code object that holds it.
    pub object: &'a CodeObject,
    /// The function at its start.
    pub function: &'a Function,
    /// Its code.
    pub graph: Graph,
    /// What it was assembled from, if it was.
    pub source: Option<&'a dyn SourceHints>,
}

impl<'a> Routine<'a> {
    /// The routines of a selection. A function that an earlier one runs on into is left out, and one that is too
    /// long to be checked gives an error.
    pub fn all_of(
        selection: &'a Selection,
        source: Option<&'a dyn SourceHints>,
    ) -> impl Iterator<Item = Result<Routine<'a>>> {
        let mut covered: Vec<(usize, u64)> = Vec::new();
        selection.functions().filter_map(move |function| {
            if covered.binary_search(&(function.section, function.address)).is_ok() {
                return None;
            }
            if let Err(refusal) = function.check_size("checked") {
                return Some(Err(selection.object.origin().blame(refusal)));
            }
            let routine = Routine::new(&selection.object, function, source);
            let graph = &routine.graph;
            if graph.address(graph.instructions().len()) > function.end() {
                let reached = graph
                    .blocks()
                    .iter()
                    .filter(|block| block.reach == Reach::Reached)
                    .flat_map(|block| block.instructions());
                covered = reached.skip(1).map(|index| (function.section, graph.address(index))).collect();
            }
            Some(Ok(routine))
        })
    }

    /// One function of a code object.
    pub fn new(object: &'a CodeObject, function: &'a Function, source: Option<&'a dyn SourceHints>) -> Routine<'a> {
        let target = Routine::target_of(function, source);
        let up_to = |end: u64| {
            let mut code = object.extended(function, end);
            code.target = target;
            Graph::of(&code)
        };
        let (mut graph, mut end) = (up_to(function.end()), function.end() + function.padding as u64);
        while let Some(further) = continuation(object, function, &graph, end)
            && limits::analysable(further - function.address).is_ok()
        {
            (graph, end) = (up_to(further), further);
        }
        if object.origin().excerpt().is_some_and(|excerpt| !excerpt.is_from_aco) {
            graph.open_to_any_entry();
        } else if graph.has_dead_code() {
            graph.open_to(&side_entries(object, function, &graph));
        }
        Routine { object, function, graph, source }
    }

    /// The target that a function is checked for.
    pub fn target_of(function: &Function, source: Option<&dyn SourceHints>) -> Target {
        source.and_then(|source| source.target_at(function.section, function.address)).unwrap_or(function.target)
    }

    /// How it is entered. A function that never returns is a kernel, whatever its symbol says.
    pub fn start(&self) -> Start {
        let returns = || self.graph.order().any(|block| self.graph.blocks()[block].flow == Flow::IndirectJump);
        match self.function.kind {
            // A paste may be cut anywhere, and a prolog runs on into its shader.
            _ if self.object.origin().excerpt().is_some() => Start::Fragment,
            FunctionKind::Callee if returns() => Start::Call,
            FunctionKind::Unnamed if self.object.remembered(HasNames::of).0 => Start::Unknown,
            _ => Start::Dispatch,
        }
    }

    /// What the checker finds in it.
    pub fn check(&self, checker: &Checker) -> Vec<Finding> {
        self.with_subject(checker, |subject| checker.check(subject))
    }

    /// Each of its faults on its own: see [`Checker::inventory`].
    pub fn inventory(&self, checker: &Checker) -> Vec<Finding> {
        self.with_subject(checker, |subject| checker.inventory(subject))
    }

    /// Its repairs: see [`Checker::repairs`].
    pub fn repairs(&self, checker: &Checker) -> Vec<Vec<Edit>> {
        self.with_subject(checker, |subject| checker.repairs(subject))
    }

    fn with_subject<T>(&self, checker: &Checker, job: impl FnOnce(&Subject) -> T) -> T {
        let (section, graph) = (self.function.section, &self.graph);
        let told = checker.bare_start.filter(|_| self.object.abi() == Abi::Raw);
        job(&Subject {
            descriptor: self.function.descriptor(),
            home: Some((self.object, self.function)),
            compiler: match self.object.origin().excerpt() {
                Some(excerpt) if excerpt.is_from_aco => Compiler::Aco,
                _ if self.object.abi() == Abi::Pal => Compiler::Pal,
                _ if self.object.is_from_clang() => Compiler::Clang,
                _ => Compiler::Any,
            },
            is_code: &|address| {
                self.object.sections()[section].has_code_at(address)
                    || !self.object.relocations_in(section, self.function.address..self.function.end()).is_empty()
            },
            level_at: &|index, rule| self.source?.level_at(section, graph.address(index), rule),
            can_rewrite: &|index| self.source.is_none_or(|source| source.can_rewrite(section, graph.address(index))),
            ..Subject::new(graph, told.unwrap_or_else(|| self.start()))
        })
    }
}

/// Whether any function of a code object has a name.
struct HasNames(bool);

impl HasNames {
    fn of(object: &CodeObject) -> HasNames {
        HasNames(object.functions().iter().any(|function| !function.name.is_empty()))
    }
}

/// Where the graph of a function should end, if it runs or branches into the functions from `start` on: a label with a
/// type does not end a kernel. The graph at least doubles, so that a long chain takes few rounds.
fn continuation(object: &CodeObject, function: &Function, graph: &Graph, start: u64) -> Option<u64> {
    let reached = graph
        .blocks()
        .iter()
        .filter(|block| block.reach == Reach::Reached && !block.calls() && block.flow != Flow::IndirectJump);
    let exits = reached.filter_map(|block| match block.destination {
        Some(Destination::Outside(address)) => Some(address),
        _ => (block.falls_through() && block.next().is_none() && !graph.may_not_come_back(block))
            .then_some(graph.address(graph.instructions().len())),
    });
    let exits = Vec::from_iter(exits.filter(|&address| address >= start));
    let wanted = (*exits.iter().max()?).max(start.saturating_add(start - function.address));
    let (all, mut end) = (object.functions(), start);
    let is_before = |other: &Function| {
        (other.section, other.address) < (function.section, start.max(function.address.saturating_add(1)))
    };
    for next in &all[all.partition_point(is_before)..] {
        if end > wanted || next.section != function.section || next.address != end || next.is_entry() {
            break;
        }
        end = next.end() + next.padding as u64;
    }
    exits.iter().any(|&address| address < end).then_some(end)
}
