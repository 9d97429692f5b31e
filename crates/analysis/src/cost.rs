//! What a function and each of its loops ask of the hardware: the mix, the spills, and the least cycles.

use std::ops::AddAssign;

use rustc_hash::FxHashSet;
use wavelens_isa::{Field, Instruction, Opcode, Role};

use crate::flow::Graph;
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

    fn of(instruction: &Instruction, kind: Kind, spill_lanes: &FxHashSet<(u16, u16)>) -> Option<Spill> {
        if kind == Kind::Scratch && instruction.operand(Role::Address).and_then(|it| it.registers()).is_none() {
            return Some(if instruction.is_store() { Spill::Store } else { Spill::Reload });
        }
        lane_of(instruction).filter(|lane| spill_lanes.contains(lane))?;
        Some(if instruction.opcode() == Some(Opcode::V_WRITELANE_B32) { Spill::SgprStore } else { Spill::SgprReload })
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
        let mut kinds = Vec::from_iter(instructions.iter().map(Kind::of));
        origins.scratch_accesses.iter().for_each(|&index| kinds[index] = Kind::Scratch);
        let lanes = |opcode| -> FxHashSet<_> {
            instructions.iter().filter(|it| it.opcode() == Some(opcode)).filter_map(lane_of).collect()
        };
        let spill_lanes = &lanes(Opcode::V_WRITELANE_B32) & &lanes(Opcode::V_READLANE_B32);
        let mut spills =
            Vec::from_iter(instructions.iter().zip(&kinds).map(|(it, &kind)| Spill::of(it, kind, &spill_lanes)));
        origins.vgpr_spills.into_iter().for_each(|count| drop_arrays(instructions, count, &mut spills));

        let (mut whole, mut costs) = (Cost::default(), vec![Cost::default(); loops.len()]);
        for (number, block) in graph.blocks().iter().enumerate() {
            let mut cost = Cost::default();
            block.instructions().for_each(|index| cost.count(&instructions[index], kinds[index], spills[index]));
            whole += cost;
            graph.loops().innermost(number).into_iter().for_each(|inner| costs[inner] += cost);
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

/// A compiler puts spills above its private arrays, and `count` of them take no more than four bytes each.
fn drop_arrays(instructions: &[Instruction], count: u32, spills: &mut [Option<Spill>]) {
    let is_in_scratch = |spill: &Option<Spill>| matches!(spill, Some(Spill::Store | Spill::Reload));
    let place = |instruction: &Instruction| {
        let has = |role| instruction.operand(role).and_then(|it| it.registers()).is_some_and(|it| it.count == 1);
        instruction.field(Field::Offset).filter(|_| !has(Role::Base) && !has(Role::Offset))
    };
    let places = instructions.iter().zip(&*spills).filter(|(_, spill)| is_in_scratch(spill));
    let lowest =
        places.filter_map(|(it, _)| place(it)).max().map_or(0, |top| top.saturating_sub(count.saturating_mul(4)));
    for (instruction, spill) in instructions.iter().zip(spills).filter(|(_, spill)| is_in_scratch(spill)) {
        spill.take_if(|_| count == 0 || place(instruction).is_some_and(|place| place < lowest));
    }
}

impl Cost {
    fn count(&mut self, instruction: &Instruction, kind: Kind, spill: Option<Spill>) {
        self.mix.count(kind);
        self.cycles += Cycles::of_kind(instruction, kind);
        match spill {
            Some(Spill::Store) => self.spills += 1,
            Some(Spill::Reload) => self.reloads += 1,
            Some(Spill::SgprStore) => self.sgpr_spills += 1,
            Some(Spill::SgprReload) => self.sgpr_reloads += 1,
            None => {}
        }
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
