//! The table of loops.

use std::fmt::Write;

use serde::Serialize;
use wavelens_analysis::flow::Graph;
use wavelens_analysis::{Costs, LoopCost, Origins};
use wavelens_base::Result;
use wavelens_isa::Text;
use wavelens_object::{CodeObject, Function};

use crate::listing::CostRecord;

pub(super) const HEADING: &str = "LOOP DEPTH  ADDRESS  INSTRS SPILLS RELOADS  MATRIX    VALU  MIX";

/// The loops of a function by their numbers. It fails if the function is too long to analyse.
pub fn loops_of(object: &CodeObject, function: &Function) -> Result<Vec<LoopCost>> {
    function.check_size("searched for loops")?;
    let graph = Graph::of(function);
    if graph.loops().all().is_empty() {
        return Ok(Vec::new());
    }
    Ok(Costs::of(&graph, &Origins::of(object, function, &graph)).numbered_loops())
}

pub(super) fn append_row(LoopCost { number, address, depth, cost, .. }: &LoopCost, out: &mut Text) {
    let (mix, spills, reloads, valu) = (cost.mix, cost.spills, cost.reloads, cost.cycles.valu());
    let (total, matrix) = (mix.total(), cost.cycles.matrix().map_or("-".into(), |cycles| cycles.to_string()));
    let _ =
        write!(out, "{number:4} {depth:5} {address:8x} {total:7} {spills:6} {reloads:7} {matrix:>7} {valu:7}  {mix}");
    let _ = match (cost.sgpr_spills, cost.sgpr_reloads) {
        (0, 0) => writeln!(out),
        (spills, reloads) => writeln!(out, "; SGPRs: {spills} spilled, {reloads} reloaded"),
    };
}

#[derive(Serialize)]
pub(super) struct LoopRecord {
    #[serde(rename = "loop")]
    number: usize,
    address: u64,
    depth: usize,
    parent: Option<usize>,
    #[serde(flatten)]
    cost: CostRecord,
    mix: serde_json::Value,
}

impl From<&LoopCost> for LoopRecord {
    fn from(&LoopCost { number, address, depth, parent, ref cost, .. }: &LoopCost) -> LoopRecord {
        LoopRecord { number, address, depth, parent, cost: cost.into(), mix: cost.mix.to_json() }
    }
}
