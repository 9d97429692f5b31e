//! The registers that called functions need, which their callers must leave room for.

use rustc_hash::FxHashMap;
use wavelens_isa::File;
use wavelens_object::code_object::FunctionKind;
use wavelens_object::{CodeObject, Function};

use super::Liveness;
use super::halves::Halves;
use crate::flow::{Destination, Graph};

/// Calls within calls are followed this deep.
const DEPTH: usize = 16;

/// A function's section and address.
type Entry = (usize, u64);

/// For each function of a code object that may be called: in each file, the registers at its peak.
#[derive(Debug, Default)]
pub(super) struct Callees(FxHashMap<Entry, Halves>);

/// A call of a known function outside the graph.
pub(super) struct Call {
    pub instruction: usize,
    callee: Entry,
    /// What the caller has live.
    live: Halves,
}

impl Call {
    pub fn all_in(function: &Function, graph: &Graph, liveness: &Liveness) -> Vec<Call> {
        let calling = graph.order().map(|block| &graph.blocks()[block]).filter(|block| block.calls());
        let calls = calling.filter_map(|block| {
            let Some(Destination::Outside(address)) = block.destination else { return None };
            let instruction = block.last();
            Some(Call { instruction, callee: (function.section, address), live: liveness.halves_before(instruction) })
        });
        calls.collect()
    }
}

impl Callees {
    pub(super) fn of(object: &CodeObject) -> Callees {
        let (mut callees, mut calls) = (Callees::default(), Vec::new());
        let is_callee = |function: &&Function| function.kind == FunctionKind::Callee;
        for function in object.functions().iter().filter(is_callee).filter(|it| it.check_size("analysed").is_ok()) {
            let (entry, graph) = ((function.section, function.address), Graph::of(function));
            let (liveness, mut fullest) = (Liveness::of_fragment(&graph), Halves::NONE);
            for peak in [File::Scalar, File::Vector, File::Accumulator].into_iter().filter_map(|it| liveness.peak(it)) {
                fullest.keep_fuller(&liveness.halves_before(peak.instruction));
            }
            callees.0.insert(entry, fullest);
            calls.extend(Call::all_in(function, &graph, &liveness).into_iter().map(|call| (entry, call)));
        }
        for _ in 0..DEPTH {
            for (caller, call) in &calls {
                let during = callees.during(call);
                callees.0.entry(*caller).and_modify(|fullest| fullest.keep_fuller(&during));
            }
        }
        callees
    }

    /// What caller and callee have live together when the callee is at its peak.
    pub(super) fn during(&self, call: &Call) -> Halves {
        let mut live = call.live.clone();
        self.0.get(&call.callee).into_iter().for_each(|fullest| live.unite(fullest));
        live
    }
}
