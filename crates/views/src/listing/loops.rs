//! What a loop costs, in words and as JSON, and the listing of one loop.

use std::num::NonZero;

use serde::Serialize;
use wavelens_analysis::flow::Graph;
use wavelens_analysis::{Cost, Costs, Origins};
use wavelens_base::wording::counted;
use wavelens_object::{CodeObject, Function};

use super::annotations::{Annotations, Annotator};

/// Leaves only the loop with this number, as `ls --loops` counts them in each function, and the loops inside it.
#[derive(Clone, Copy, Debug)]
pub struct OneLoop(pub NonZero<usize>);

impl OneLoop {
    /// Whether a function has such a loop.
    pub fn is_in(self, function: &Function) -> bool {
        function.check_size("annotated").is_ok() && self.0.get() <= Graph::of(function).loops().all().len()
    }
}

impl Annotator for OneLoop {
    fn function<'a>(&'a self, _: &'a CodeObject, function: &'a Function) -> Option<Box<dyn Annotations + 'a>> {
        function.check_size("annotated").ok()?;
        let graph = Graph::of(function);
        let chosen = Costs::of(&graph, &Origins::default()).loops.iter().position(|each| each.number == self.0.get());
        let mut is_inside = Vec::new();
        for (index, each) in graph.loops().all().iter().enumerate() {
            is_inside.push(Some(index) == chosen || each.parent.is_some_and(|parent| is_inside[parent]));
        }
        Some(Box::new(Within { graph, is_inside }))
    }
}

struct Within {
    graph: Graph,
    /// Of each loop.
    is_inside: Vec<bool>,
}

impl Annotations for Within {
    fn shows(&mut self, address: u64) -> bool {
        let block = self.graph.index_at(address).map(|index| self.graph.block_of(index));
        block.and_then(|block| self.graph.loops().innermost(block)).is_some_and(|inner| self.is_inside[inner])
    }
}

/// Such as `30 reloads; at least 2048 cycles of the matrix unit and 1572 of the vector ALU`.
pub(super) fn describe(cost: &Cost) -> String {
    let cycles = match (cost.cycles.matrix(), cost.cycles.valu()) {
        (Some(0), valu) => format!("at least {} of the vector ALU", counted(valu, "cycle")),
        (Some(matrix), valu) => format!("at least {matrix} cycles of the matrix unit and {valu} of the vector ALU"),
        (None, valu) => {
            format!("at least {} of the vector ALU; the matrix unit's rate is not known", counted(valu, "cycle"))
        }
    };
    spills(cost).map_or(cycles.clone(), |spills| format!("{spills}; {cycles}"))
}

/// Such as `2 spills, 30 reloads`, if there are any.
pub(super) fn spills(cost: &Cost) -> Option<String> {
    let counts = [
        (cost.spills, "spill"),
        (cost.reloads, "reload"),
        (cost.sgpr_spills, "SGPR spill"),
        (cost.sgpr_reloads, "SGPR reload"),
    ];
    let words =
        Vec::from_iter(counts.into_iter().filter(|&(count, _)| count > 0).map(|(count, what)| counted(count, what)));
    (!words.is_empty()).then(|| words.join(", "))
}

#[derive(Serialize)]
pub(crate) struct CostRecord {
    instructions: u32,
    spills: u32,
    reloads: u32,
    sgpr_spills: u32,
    sgpr_reloads: u32,
    matrix_cycles: Option<u32>,
    valu_cycles: u32,
}

impl From<&Cost> for CostRecord {
    fn from(&Cost { mix, spills, reloads, sgpr_spills, sgpr_reloads, cycles, .. }: &Cost) -> CostRecord {
        let (instructions, matrix_cycles, valu_cycles) = (mix.total(), cycles.matrix(), cycles.valu());
        CostRecord { instructions, spills, reloads, sgpr_spills, sgpr_reloads, matrix_cycles, valu_cycles }
    }
}
