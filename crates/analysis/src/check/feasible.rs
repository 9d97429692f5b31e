//! Drops the faults whose path cannot run. Code with no fault pays nothing for that.

use std::collections::BTreeSet;

use super::context::Context;
use super::fault::Fault;
use crate::flow::Paths;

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
        if branching.len() == known {
            break;
        }
        match Paths::feasible(graph, &branching) {
            Some(paths) if !paths.has_all(routes) => faults = analysis(&context.with_paths(&paths)),
            _ => break,
        }
    }
    faults
}
