//! The calls under way at a point of a function that has subroutines of its own.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Destination, Graph};

/// How deep calls are followed.
const MOST_DEPTH: usize = 8;
/// How many blocks are copied in all, one set for each call that is followed.
const MOST_COPIES: usize = 1 << 16;

impl Graph {
    /// The first block of the subroutine that a block calls. A call of the function's own entry is none.
    pub(super) fn subroutine_of(&self, block: usize) -> Option<usize> {
        self.blocks()[block].called().filter(|&first| !self.blocks()[first].is_entry)
    }
}

/// An index among [`Calls`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Stack(usize);

impl Stack {
    pub const EMPTY: Stack = Stack(0);
}

#[derive(Clone, Copy)]
struct Frame {
    below: Stack,
    /// The block that has called.
    caller: usize,
    depth: usize,
}

pub(super) struct Calls<'a> {
    graph: &'a Graph,
    frames: Vec<Frame>,
    /// By a stack and the block that calls, the stack in the subroutine.
    entered: FxHashMap<(Stack, usize), Option<Stack>>,
    copies: usize,
}

impl<'a> Calls<'a> {
    pub fn new(graph: &'a Graph) -> Calls<'a> {
        let frames = vec![Frame { below: Stack::EMPTY, caller: 0, depth: 0 }];
        Calls { graph, frames, entered: FxHashMap::default(), copies: 0 }
    }

    /// Where the call or the return at the end of a block leads, if that is followed.
    pub fn follow(&mut self, block: usize, stack: Stack) -> Option<(usize, Stack)> {
        let (blocks, Frame { below, caller, depth }) = (self.graph.blocks(), self.frames[stack.0]);
        if blocks[block].destination == Some(Destination::Return) {
            return Some((blocks[caller].next().filter(|_| depth > 0)?, below));
        }
        let first = self.graph.subroutine_of(block).filter(|_| depth < MOST_DEPTH)?;
        if !self.entered.contains_key(&(stack, block)) {
            let inner = (blocks[block].next().is_some() && self.only_returns(first)).then(|| {
                self.frames.push(Frame { below: stack, caller: block, depth: depth + 1 });
                Stack(self.frames.len() - 1)
            });
            self.entered.insert((stack, block), inner);
        }
        Some((first, self.entered[&(stack, block)]?))
    }

    /// Whether a subroutine returns, and leaves in no other way that may come back. Its blocks count as copied.
    fn only_returns(&mut self, first: usize) -> bool {
        let (mut seen, mut waiting, mut returns) = (FxHashSet::from_iter([first]), vec![first], false);
        while let Some(block) = waiting.pop().map(|block| &self.graph.blocks()[block]) {
            self.copies += 1;
            let stays = matches!(block.destination, None | Some(Destination::Instruction(_) | Destination::Return));
            if self.copies > MOST_COPIES || !stays && !block.calls() {
                return false;
            }
            returns |= block.destination == Some(Destination::Return);
            waiting.extend(block.successors().filter(|&next| seen.insert(next)));
        }
        returns
    }
}
