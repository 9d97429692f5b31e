//! The instructions that waves have reached, each decoded once, with what it leaves in a trace and what it has cost.

use rustc_hash::FxHashMap;
use wavelens_isa::{Flow, Instruction, Opcode, TraceClass, Unit};

use crate::tokens::classes::Kind::{self, *};
use crate::{Figures, Program, Site};

pub type NodeId = u32;

/// A successor that no wave has gone to yet.
const UNLINKED: NodeId = NodeId::MAX;

/// A set of [`Kind`]s.
#[derive(Clone, Copy, Debug)]
pub struct Kinds(u32);

impl Kinds {
    const fn of(kinds: &[Kind]) -> Kinds {
        match kinds {
            [] => Kinds(0),
            [first, rest @ ..] => Kinds(1 << *first as u32 | Kinds::of(rest).0),
        }
    }

    #[inline]
    pub fn has(self, kind: Kind) -> bool {
        self.0 >> kind as u32 & 1 != 0
    }
}

/// How an instruction shows in a trace, where the next token is not simply its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracing {
    /// Nothing: the walk does not fit.
    Strict,
    /// It leaves no token.
    Silent,
    /// It leaves an immediate token, or none.
    Optional,
    /// The same, and without a token it takes the time between its neighbours.
    BarrierWait,
    /// No instruction, but the optional second token of the barrier at the same address.
    BarrierExit,
    /// It leaves any number of export tokens.
    Export,
    /// It goes to an address that the trace gives.
    Jump,
    /// It ends the wave, perhaps after a message.
    End,
}

#[derive(Debug)]
pub struct Node {
    /// The tokens that it takes as its one token, with no more ado.
    pub accepts: Kinds,
    pub tracing: Tracing,
    /// Whether it leaves an immediate token even when it has lanes to work on.
    pub is_wait: bool,
    size: u8,
    /// Where it falls through to, and where it branches to.
    successors: [NodeId; 2],
    branch_offset: i64,
    region: u32,
    address: u64,
    pub figures: Figures,
}

pub struct Graph<'a> {
    pub program: &'a Program,
    pub nodes: Vec<Node>,
    by_address: FxHashMap<(usize, u64), NodeId>,
}

impl<'a> Graph<'a> {
    pub fn new(program: &'a Program) -> Graph<'a> {
        Graph { program, nodes: Vec::new(), by_address: FxHashMap::default() }
    }

    #[inline]
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    pub fn site(&self, id: NodeId) -> Site {
        self.program.site(self.node(id).region as usize, self.node(id).address)
    }

    #[inline]
    pub fn successor(&mut self, id: NodeId, taken: bool) -> NodeId {
        match self.node(id).successors[usize::from(taken)] {
            UNLINKED => self.link(id, taken),
            known => known,
        }
    }

    #[cold]
    fn link(&mut self, id: NodeId, taken: bool) -> NodeId {
        let node = self.node(id);
        let offset = if taken { node.branch_offset } else { node.size.into() };
        let successor = self.at(node.region as usize, node.address.wrapping_add_signed(offset));
        self.nodes[id as usize].successors[usize::from(taken)] = successor;
        successor
    }

    /// The instruction at an address. Outside the region's code there is one that fits no token.
    pub fn at(&mut self, region: usize, address: u64) -> NodeId {
        if let Some(&known) = self.by_address.get(&(region, address)) {
            return known;
        }
        let code = &self.program.regions[region];
        let offset = usize::try_from(address.wrapping_sub(code.address)).ok();
        let instruction = offset.and_then(|offset| code.target.decode(code.code.get(offset..)?));
        let (accepts, tracing) = instruction.as_ref().map_or((Kinds(0), Tracing::Strict), tokens_of);
        let node = |accepts, tracing| Node {
            accepts,
            tracing,
            is_wait: tracing == Tracing::Strict
                && matches!(instruction.as_ref().and_then(class_of), Some(TraceClass::Wait | TraceClass::Control)),
            size: instruction.map_or(0, |instruction| instruction.size() as u8),
            successors: [UNLINKED; 2],
            branch_offset: match instruction.map(|instruction| instruction.flow()) {
                Some(Flow::Jump(offset) | Flow::Branch(offset)) => offset,
                _ => 0,
            },
            region: region as u32,
            address,
            figures: Figures::default(),
        };
        let id = self.nodes.len() as NodeId;
        self.nodes.push(node(accepts, tracing));
        if code.target.processor.has_trace_barrier_exit()
            && instruction.is_some_and(|it| it.opcode() == Some(Opcode::S_BARRIER))
        {
            self.nodes[id as usize].successors[0] = id + 1;
            self.nodes.push(node(Kinds(0), Tracing::BarrierExit));
        }
        self.by_address.insert((region, address), id);
        id
    }
}

/// The class of its token. A control instruction of no other class is of `Control`.
fn class_of(instruction: &Instruction) -> Option<TraceClass> {
    let stated = instruction.opcode()?.trace_class();
    stated.or((instruction.unit() == Unit::Control).then_some(TraceClass::Control))
}

/// What an instruction leaves in a trace. One with no lane to work on may leave an immediate token.
fn tokens_of(instruction: &Instruction) -> (Kinds, Tracing) {
    let strict = |kinds| (Kinds::of(kinds), Tracing::Strict);
    let special = |tracing| (Kinds(0), tracing);
    let processor = instruction.target().processor;
    match (instruction.flow(), class_of(instruction)) {
        (Flow::End, _) => special(Tracing::End),
        (Flow::Jump(_), _) => (Kinds::of(&[Taken]), Tracing::Jump),
        (Flow::Branch(_), _) => strict(&[Taken, NotTaken]),
        (Flow::Call(_) | Flow::IndirectCall | Flow::IndirectJump, _) => special(Tracing::Jump),
        (_, Some(TraceClass::Silent)) => special(Tracing::Silent),
        (_, Some(TraceClass::AluWait)) if processor.has_trace_silent_alu_wait() => special(Tracing::Silent),
        (_, Some(TraceClass::AluWait)) => special(Tracing::Optional),
        (_, Some(TraceClass::BarrierWait)) => (Kinds::of(&[Barrier]), Tracing::BarrierWait),
        (_, Some(TraceClass::Barrier)) => strict(&[Barrier, Message, Immediate]),
        (_, Some(TraceClass::RegisterWait)) => strict(&[Salu, Immediate]),
        (_, Some(TraceClass::Wait)) => strict(&[Immediate]),
        (_, Some(TraceClass::Message | TraceClass::Control)) => strict(&[Immediate, Message, Salu, Smem]),
        (_, None) => match instruction.unit() {
            Unit::Control | Unit::Salu => strict(&[Salu]),
            Unit::Smem => strict(&[Smem, Immediate]),
            Unit::Valu => strict(&[Valu, Immediate]),
            Unit::Interp | Unit::LdsDirect => strict(&[Valu, Lds, Immediate]),
            // An access to GDS goes out as an export.
            Unit::Lds => strict(&[Lds, Export, Immediate]),
            Unit::Buffer | Unit::Image | Unit::Flat | Unit::Global | Unit::Scratch | Unit::Tensor => {
                strict(&[Vmem, Immediate])
            }
            Unit::Export => special(Tracing::Export),
            Unit::Unknown => (Kinds::of(&[Salu, Smem, Valu, Vmem, Lds, Export, Message, Immediate]), Tracing::Jump),
        },
    }
}
