//! The instructions that waves have reached, each decoded once, with what it leaves in a trace and what it has cost.

use rustc_hash::FxHashMap;
use wavelens_isa::{Flow, Instruction, Unit};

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
                && instruction.is_some_and(|it| is_control(&it) && !is_message(&it) && !waits_through_alu(&it)),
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
        if code.target.processor.has_trace_barrier_exit() && instruction.is_some_and(|it| name(&it) == "s_barrier") {
            self.nodes[id as usize].successors[0] = id + 1;
            self.nodes.push(node(Kinds(0), Tracing::BarrierExit));
        }
        self.by_address.insert((region, address), id);
        id
    }
}

fn name(instruction: &Instruction) -> &'static str {
    instruction.mnemonic().map_or("", |mnemonic| mnemonic.name())
}

fn is_named(instruction: &Instruction, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name(instruction).starts_with(prefix))
}

fn is_message(instruction: &Instruction) -> bool {
    is_named(instruction, &["s_sendmsg", "s_barrier", "s_get_barrier", "s_alloc_vgpr"])
}

/// `s_waitcnt_vscnt` and its like take a register, and on gfx1100 they leave a scalar ALU's token.
fn waits_through_alu(instruction: &Instruction) -> bool {
    is_named(instruction, &["s_waitcnt_vs", "s_waitcnt_vm", "s_waitcnt_exp", "s_waitcnt_lgkm"])
}

/// Whether it needs no unit, although some of these have a scalar ALU's encoding.
fn is_control(instruction: &Instruction) -> bool {
    instruction.unit() == Unit::Control
        || is_message(instruction)
        || is_named(instruction, &["s_wait", "s_version", "s_setvskip", "s_sleep", "s_wakeup"])
}

/// What an instruction leaves in a trace. One with no lane to work on may leave an immediate token.
fn tokens_of(instruction: &Instruction) -> (Kinds, Tracing) {
    let strict = |kinds| (Kinds::of(kinds), Tracing::Strict);
    let special = |tracing| (Kinds(0), tracing);
    match (instruction.flow(), name(instruction)) {
        (Flow::End, _) => special(Tracing::End),
        (Flow::Jump(_), _) => (Kinds::of(&[Taken]), Tracing::Jump),
        (Flow::Branch(_), _) => strict(&[Taken, NotTaken]),
        (Flow::Call(_) | Flow::IndirectCall | Flow::IndirectJump, _) => special(Tracing::Jump),
        (_, "s_delay_alu" | "s_wait_alu") => special(Tracing::Silent),
        (_, "s_waitcnt_depctr") => special(Tracing::Optional),
        (_, "s_barrier_wait") => (Kinds::of(&[Barrier]), Tracing::BarrierWait),
        (_, "s_barrier") => strict(&[Barrier, Message, Immediate]),
        _ if waits_through_alu(instruction) => strict(&[Salu, Immediate]),
        (_, name) if name.starts_with("s_wait") || name == "s_nop" => strict(&[Immediate]),
        _ if is_control(instruction) => strict(&[Immediate, Message, Salu, Smem]),
        _ => match instruction.unit() {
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
