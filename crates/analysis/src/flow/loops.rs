//! Loops and their nesting, by Havlak's method, which also takes loops with several entries.

use smallvec::SmallVec;

use super::Graph;

/// Blocks that can each reach the others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    /// The block that it is entered at; of several, the one that is met first.
    pub header: usize,
    /// The loop around it, as an index into [`Loops::all`].
    pub parent: Option<usize>,
    /// 1 for a loop that is in no other.
    pub depth: usize,
    /// Its blocks by address, without those of the loops inside it.
    pub blocks: Vec<usize>,
}

/// The loops of a function.
#[derive(Clone, Debug, Default)]
pub struct Loops {
    all: Vec<Loop>,
    innermost: Vec<Option<usize>>,
}

impl Loops {
    /// Every loop, each before those inside it.
    pub fn all(&self) -> &[Loop] {
        &self.all
    }

    /// The innermost loop that holds a block, as an index into [`Loops::all`].
    #[inline]
    pub fn innermost(&self, block: usize) -> Option<usize> {
        self.innermost[block]
    }

    /// How many loops hold a block.
    #[inline]
    pub fn depth(&self, block: usize) -> usize {
        self.innermost(block).map_or(0, |inner| self.all[inner].depth)
    }

    /// The loops that hold a block, innermost first, as indices into [`Loops::all`].
    pub fn around(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost(block), |&inner| self.all[inner].parent)
    }

    pub(super) fn find(graph: &Graph) -> Loops {
        let count = graph.blocks().len();
        // A loop has an edge that does not lead forwards.
        if graph.blocks().iter().enumerate().all(|(number, block)| block.taken().is_none_or(|taken| taken > number)) {
            return Loops { all: Vec::new(), innermost: vec![None; count] };
        }
        let tree = SearchTree::of(graph);
        let running = |block: &usize| !tree.descendants[*block].is_empty();
        // A loop that has been found stands in for its blocks, and takes over the edges that enter it.
        let mut merged_into: Vec<usize> = (0..count).collect();
        let mut entries: Vec<SmallVec<[usize; 2]>> =
            (0..count).map(|block| graph.predecessors(block).filter(running).collect()).collect();
        let mut enclosing_header = vec![None; count];
        let mut is_header = vec![false; count];
        for &header in tree.preorder.iter().rev() {
            let (mut sources, mut from_outside) = (std::mem::take(&mut entries[header]), SmallVec::new());
            while let Some(source) = sources.pop() {
                if !tree.is_within(source, header) {
                    from_outside.push(source);
                    continue;
                }
                is_header[header] = true;
                let member = representative(&mut merged_into, source);
                if member != header {
                    (merged_into[member], enclosing_header[member]) = (header, Some(header));
                    sources.extend(std::mem::take(&mut entries[member]));
                }
            }
            entries[header] = from_outside;
        }
        let mut loops = Loops { all: Vec::new(), innermost: vec![None; count] };
        for &block in &tree.preorder {
            let parent = enclosing_header[block].and_then(|header| loops.innermost[header]);
            loops.innermost[block] = if is_header[block] { Some(loops.all.len()) } else { parent };
            if is_header[block] {
                let depth = parent.map_or(0, |parent| loops.all[parent].depth) + 1;
                loops.all.push(Loop { header: block, parent, depth, blocks: Vec::new() });
            }
        }
        for (block, inner) in loops.innermost.iter().enumerate() {
            inner.iter().for_each(|&inner| loops.all[inner].blocks.push(block));
        }
        loops
    }
}

fn representative(merged_into: &mut [usize], mut block: usize) -> usize {
    while merged_into[block] != block {
        merged_into[block] = merged_into[merged_into[block]];
        block = merged_into[block];
    }
    block
}

/// A depth-first search from each start.
struct SearchTree {
    preorder: Vec<usize>,
    /// Each block's own place in `preorder`, up to the end of its descendants; empty if it never runs.
    descendants: Vec<std::ops::Range<usize>>,
}

impl SearchTree {
    fn of(graph: &Graph) -> SearchTree {
        let blocks = graph.blocks();
        let mut tree = SearchTree { preorder: Vec::with_capacity(blocks.len()), descendants: vec![0..0; blocks.len()] };
        let mut path: Vec<usize> = Vec::new();
        let mut starts = (0..blocks.len()).filter(|&block| blocks[block].is_start);
        loop {
            let is_new = |block: &usize| tree.descendants[*block].is_empty();
            let entered = match path.last() {
                Some(&block) => blocks[block].successors().find(is_new),
                None => starts.find(is_new),
            };
            if let Some(block) = entered {
                tree.descendants[block] = tree.preorder.len()..tree.preorder.len() + 1;
                tree.preorder.push(block);
                path.push(block);
            } else if let Some(block) = path.pop() {
                tree.descendants[block].end = tree.preorder.len();
            } else {
                return tree;
            }
        }
    }

    fn is_within(&self, block: usize, ancestor: usize) -> bool {
        self.descendants[ancestor].contains(&self.descendants[block].start)
    }
}
