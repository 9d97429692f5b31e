//! What a function and each of its loops ask of the hardware: the mix, the spills, and the least cycles.

use std::ops::AddAssign;

use rustc_hash::FxHashSet;
use wavelens_isa::{Field, Opcode, Role};

use crate::flow::{Graph, topic};
use crate::origins::{Origins, lane_of};
use crate::{Cycles, Kind, Mix};

/// The cost of running each of some instructions once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// The instructions of each kind.
    pub mix: Mix,
    /// Stores to a place in scratch that no VGPR chooses, unless the metadata shows it to be a private array.
    pub spills: u32,
    /// Loads from such a place.
    pub reloads: u32,
    /// Writes of an SGPR to a fixed lane of a VGPR, from which the function reads it back.
    pub sgpr_spills: u32,
    /// Those reads.
    pub sgpr_reloads: u32,
    /// How long they occupy the vector ALU and the matrix unit at least.
    pub cycles: Cycles,
}

/// A move between a register and the place that it was spilled to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spill {
    /// One of [`Cost::spills`].
    Store,
    /// One of [`Cost::reloads`].
    Reload,
    /// One of [`Cost::sgpr_spills`].
    SgprStore,
    /// One of [`Cost::sgpr_reloads`].
    SgprReload,
}

impl Spill {
    /// Its name in a listing.
    pub fn name(self) -> &'static str {
        ["spill", "reload", "SGPR spill", "SGPR reload"][self as usize]
    }
}

/// A loop, with the loops inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoopCost {
    /// Counted from 1, in the order of `address`.
    pub number: usize,
    /// Where it is entered.
    pub address: u64,
    /// 1 for a loop that is in no other.
    pub depth: usize,
    /// The number of the loop around it.
    pub parent: Option<usize>,
    /// Of one round that runs each of its instructions once.
    pub cost: Cost,
}

/// The costs of a function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Costs {
    /// Of all its instructions.
    pub whole: Cost,
    /// In the order of [`Loops::all`](crate::flow::Loops::all).
    pub loops: Vec<LoopCost>,
    /// Each instruction's kind.
    pub kinds: Vec<Kind>,
    /// For each instruction, whether it spills or reloads.
    pub spills: Vec<Option<Spill>>,
}

impl Costs {
    /// Of the function whose graph and origins these are.
    pub fn of(graph: &Graph, origins: &Origins) -> Costs {
        let (instructions, loops) = (graph.instructions(), graph.loops().all());
        let mut kinds = Vec::from_iter(graph.descriptions().iter().map(|description| description.kind));
        origins.scratch_accesses.iter().for_each(|&index| kinds[index] = Kind::Scratch);
        let mut found = scratch_spills(graph, &kinds, origins.vgpr_spills);
        found.extend(lane_spills(graph));

        let (mut whole, mut costs) = (Cost::default(), vec![Cost::default(); loops.len()]);
        let mut add = |block: usize, cost: Cost| {
            whole += cost;
            graph.loops().innermost(block).into_iter().for_each(|inner| costs[inner] += cost);
        };
        for (number, block) in graph.blocks().iter().enumerate() {
            let mut cost = Cost::default();
            kinds[block.instructions()].iter().for_each(|&kind| cost.mix.count(kind));
            let mut plain = cost.mix[Kind::Valu];
            for index in graph.about(topic::SLOW, block.instructions()) {
                cost.cycles += Cycles::of(&instructions[index]);
                plain -= u32::from(kinds[index] == Kind::Valu);
            }
            cost.cycles += Cycles::of_plain(graph.target(), plain);
            add(number, cost);
        }
        let mut spills = vec![None; instructions.len()];
        for (index, spill) in found {
            spills[index] = Some(spill);
            add(graph.block_of(index), Cost::of_spill(spill));
        }
        for (index, inner) in loops.iter().enumerate().rev() {
            let cost = costs[index];
            inner.parent.into_iter().for_each(|parent| costs[parent] += cost);
        }

        let mut headers = Vec::from_iter(loops.iter().map(|each| each.header));
        headers.sort_unstable();
        let number = |index: usize| headers.partition_point(|&header| header <= loops[index].header);
        let described = loops.iter().zip(costs).enumerate().map(|(index, (each, cost))| LoopCost {
            number: number(index),
            address: graph.address(graph.blocks()[each.header].instructions().start),
            depth: each.depth,
            parent: each.parent.map(number),
            cost,
        });
        Costs { whole, loops: described.collect(), kinds, spills }
    }

    /// The loops by their numbers.
    pub fn numbered_loops(&self) -> Vec<LoopCost> {
        let mut loops = self.loops.clone();
        loops.sort_unstable_by_key(|each| each.number);
        loops
    }
}

/// The spills to scratch and their reloads, by index. `stated` is the compiler's count of spilled VGPRs.
fn scratch_spills(graph: &Graph, kinds: &[Kind], stated: Option<u32>) -> Vec<(usize, Spill)> {
    let named = |index: usize, role| graph.operands(index).iter().find(|it| it.role() == role && !it.is_implicit());
    let is_fixed = |&index: &usize| kinds[index] == Kind::Scratch && named(index, Role::Address).is_none();
    let mut found = Vec::from_iter((0..kinds.len()).filter(is_fixed));
    // A compiler puts spills above its private arrays, and each takes no more than four bytes.
    if let Some(count) = stated {
        let place = |index: usize| {
            let has = |role| named(index, role).is_some_and(|it| it.registers().count == 1);
            graph.instructions()[index].field(Field::Offset).filter(|_| !has(Role::Base) && !has(Role::Offset))
        };
        let top = found.iter().filter_map(|&index| place(index)).max();
        let lowest = top.map_or(0, |top| top.saturating_sub(count.saturating_mul(4)));
        found.retain(|&index| count > 0 && place(index).is_none_or(|place| place >= lowest));
    }
    let spill = |index: usize| if graph.instructions()[index].is_store() { Spill::Store } else { Spill::Reload };
    found.into_iter().map(|index| (index, spill(index))).collect()
}

/// The writes and reads of each lane of a VGPR that has both, by index.
fn lane_spills(graph: &Graph) -> impl Iterator<Item = (usize, Spill)> {
    let instructions = graph.instructions();
    let access = |index: usize| {
        let writes = instructions[index].opcode() == Some(Opcode::V_WRITELANE_B32);
        Some((index, lane_of(&instructions[index])?, writes))
    };
    let accesses = Vec::from_iter(graph.about(topic::ONE_LANE, 0..instructions.len()).filter_map(access));
    let uses = FxHashSet::from_iter(accesses.iter().map(|&(_, lane, writes)| (lane, writes)));
    let paired = accesses.into_iter().filter(move |&(_, lane, writes)| uses.contains(&(lane, !writes)));
    paired.map(|(index, _, writes)| (index, if writes { Spill::SgprStore } else { Spill::SgprReload }))
}

impl Cost {
    fn of_spill(spill: Spill) -> Cost {
        let [spills, reloads, sgpr_spills, sgpr_reloads] =
            [Spill::Store, Spill::Reload, Spill::SgprStore, Spill::SgprReload].map(|it| u32::from(it == spill));
        Cost { spills, reloads, sgpr_spills, sgpr_reloads, ..Cost::default() }
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Cost) {
        self.mix += other.mix;
        self.spills += other.spills;
        self.reloads += other.reloads;
        self.sgpr_spills += other.sgpr_spills;
        self.sgpr_reloads += other.sgpr_reloads;
        self.cycles += other.cycles;
    }
}
