//! Drops the faults whose path cannot run. Code with no fault pays nothing for that.

use std::collections::BTreeSet;

use super::context::Context;
use super::entries::side_entries;
use super::fault::Fault;
use crate::flow::{Destination, Paths};

/// How often an analysis runs again, each time with more branches followed.
const ROUNDS: usize = 4;

/// The faults that an analysis finds on the paths that may run.
///
/// It first follows every path. If the route of a fault then turns out to contradict itself, the analysis runs again
/// without such routes, since the fault may still arise on another.
pub(super) fn faults(context: &Context, analysis: fn(&Context) -> Vec<Fault>) -> Vec<Fault> {
    let graph = context.graph;
    let (mut faults, mut branching) = (analysis(context), BTreeSet::new());
    for _ in 0..ROUNDS {
        let routes = BTreeSet::from_iter(faults.iter().filter_map(|fault| fault.route.as_deref()));
        let left = routes.iter().flat_map(|route| &route[..route.len() - 1]).copied();
        let known = branching.len();
        branching.extend(left.filter(|&block| graph.scc_if_taken(&graph.blocks()[block]).is_some()));
        if branching.len() == known || !trusts_constants(context) {
            break;
        }
        match Paths::feasible(graph, &branching) {
            Some(paths) if !paths.has_all(routes) && !has_side_entry(context) => {
                faults = analysis(&context.with_paths(&paths));
            }
            _ => break,
        }
    }
    faults
}

/// Whether the code shows every way into each block, and the value of each literal.
fn trusts_constants(context: &Context) -> bool {
    let graph = context.graph;
    let has_unknown_jump = graph
        .order()
        .map(|block| &graph.blocks()[block])
        .any(|it| it.destination == Some(Destination::Unknown) && !it.calls());
    let is_open = context.home.is_some_and(|(object, function)| {
        let (section, end) = (function.section, graph.address(graph.instructions().len()));
        let later_symbols = object.symbols_in(section, function.address.saturating_add(1)..=u64::MAX);
        let relocations = object.relocations_in(if object.is_linked() { 0 } else { section }, function.address..end);
        relocations.iter().any(|it| it.known_kind().is_none_or(|kind| !kind.is_relative()))
            || later_symbols.take_while(|symbol| symbol.address < end).any(|symbol| !symbol.is_local)
    });
    !has_unknown_jump && !is_open
}

fn has_side_entry(context: &Context) -> bool {
    context.home.is_some_and(|(object, function)| !side_entries(object, function, context.graph).is_empty())
}
