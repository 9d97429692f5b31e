//! Which writes of a register reach the start of a block, and which of them meet there.

use wavelens_analysis::flow::Graph;

/// Where the value that a block starts with comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Source {
    /// From this write alone.
    Write(usize),
    /// From whatever enters this block from outside, alone.
    Input(usize),
    /// From one of the writes and inputs that meet in this set.
    Set(usize),
}

/// The start of a block, or its last write.
#[derive(Clone, Copy)]
struct Member {
    parent: usize,
    /// Of a start, whether a read may see its value. Of a write, whether there is one.
    is_used: bool,
    /// `None` until a value has come. Any `Set` stands for several.
    source: Option<Source>,
    /// Of the root of a set, whether an input is in it.
    has_input: bool,
}

impl Member {
    fn alone(own: usize) -> Member {
        Member { parent: own, is_used: false, source: None, has_input: false }
    }
}

fn start_of(block: usize) -> usize {
    2 * block
}

fn write_of(block: usize) -> usize {
    2 * block + 1
}

/// Disjoint sets of members. It follows one register at a time, so that it needs no more room than the graph.
pub(super) struct Meetings<'a> {
    graph: &'a Graph,
    members: Vec<Member>,
    used: Vec<usize>,
}

impl<'a> Meetings<'a> {
    pub fn new(graph: &'a Graph) -> Meetings<'a> {
        Meetings { graph, members: (0..2 * graph.blocks().len()).map(Member::alone).collect(), used: Vec::new() }
    }

    /// Follows a register, given each block's last write of it, and the blocks that read what they start with.
    pub fn follow(&mut self, writes: impl Iterator<Item = (usize, usize)>, readers: impl Iterator<Item = usize>) {
        self.used.drain(..).for_each(|member| self.members[member] = Member::alone(member));
        for (block, write) in writes {
            self.take_in(write_of(block));
            self.members[write_of(block)].source = Some(Source::Write(write));
        }
        let mut next = self.used.len();
        readers.for_each(|block| self.take_in(start_of(block)));
        while let Some(&start) = self.used.get(next) {
            for before in self.graph.predecessors(start / 2) {
                let end = self.end_of(before);
                self.take_in(end);
                let (root, other) = (self.root(start), self.root(end));
                self.members[other].parent = root;
            }
            next += 1;
        }
        self.spread_sources();
    }

    /// Of a block that reads.
    pub fn source(&mut self, block: usize) -> Source {
        match self.members[start_of(block)].source {
            None | Some(Source::Set(_)) => Source::Set(self.root(start_of(block))),
            Some(only) => only,
        }
    }

    /// Whether what a block reads meets something that the function is entered with.
    pub fn meets_input(&mut self, block: usize) -> bool {
        let root = self.root(start_of(block));
        self.members[root].has_input
    }

    /// The set of a block's last write.
    pub fn set_of_write(&mut self, block: usize) -> Source {
        Source::Set(self.root(write_of(block)))
    }

    fn spread_sources(&mut self) {
        let mut due = Vec::new();
        for at in 0..self.used.len() {
            let (member, block) = (self.used[at], self.used[at] / 2);
            if member == write_of(block) {
                due.push(member);
            } else if self.graph.blocks()[block].is_start {
                let root = self.root(member);
                self.members[root].has_input = true;
                self.members[member].source = Some(Source::Input(block));
                due.push(member);
            }
        }
        while let Some(member) = due.pop() {
            let (block, source) = (member / 2, self.members[member].source);
            if self.end_of(block) != member {
                continue;
            }
            for start in self.graph.blocks()[block].successors().map(start_of) {
                let Member { is_used: true, source: known, .. } = &mut self.members[start] else { continue };
                let joined = if known.is_none() || *known == source { source } else { Some(Source::Set(0)) };
                if std::mem::replace(known, joined) != joined {
                    due.push(start);
                }
            }
        }
    }

    /// The member whose value a block ends with.
    fn end_of(&self, block: usize) -> usize {
        if self.members[write_of(block)].is_used { write_of(block) } else { start_of(block) }
    }

    fn take_in(&mut self, member: usize) {
        if !std::mem::replace(&mut self.members[member].is_used, true) {
            self.used.push(member);
        }
    }

    fn root(&mut self, mut member: usize) -> usize {
        while self.members[member].parent != member {
            self.members[member].parent = self.members[self.members[member].parent].parent;
            member = self.members[member].parent;
        }
        member
    }
}
