//! Which writes each instruction reads, whatever registers carry them.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use wavelens_analysis::flow::{Destination, Graph, Operand, bank};
use wavelens_analysis::skips_lanes;
use wavelens_isa::{File, Part};
use wavelens_object::code_object::FunctionKind;
use wavelens_object::{CodeObject, Function};

use super::calls::{Calls, Effects, NESTING};

pub(super) type Register = (File, u16);

/// The registers that carry arguments and results.
pub(super) const PASSED: [(File, u16); 2] = [(File::Scalar, 34), (File::Vector, 32)];

/// One register that an instruction writes.
#[derive(Clone, Copy)]
pub(super) struct Write {
    pub instruction: usize,
    /// Its place among the registers that the instruction writes. For a callee's write, a number for the register.
    pub place: usize,
}

/// One register that an instruction reads.
#[derive(Clone, Copy)]
pub(super) struct Read {
    pub register: Register,
    /// An index into [`Values::writes`]. Past those, into [`Values::webs`].
    pub value: usize,
    /// Whether another function takes it from just this register.
    pub is_passed: bool,
}

/// What a register holds where no single write has made it: an input, or any of the writes that meet at some read.
#[derive(Default)]
pub(super) struct Web {
    pub writes: Vec<usize>,
    /// What the function starts with there, if that is known. It is equal in builds that use other registers for it.
    pub input: Option<u64>,
    pub register: u16,
}

/// The flow of values through the numbered registers of a function.
#[derive(Default)]
pub(super) struct Values {
    pub writes: Vec<Write>,
    pub webs: Vec<Web>,
    /// Of each instruction.
    pub reads: Vec<Vec<Read>>,
    /// What a call of the function reads and changes.
    pub effects: Effects,
}

impl Values {
    pub fn of(object: &CodeObject, function: &Function) -> Values {
        Values::nested(object, function, NESTING)
    }

    /// It looks into calls within calls this deep.
    pub fn nested(object: &CodeObject, function: &Function, depth: u8) -> Values {
        let graph = Graph::of(function);
        let calls = Effects::of_calls(object, function, &graph, depth);
        let mut values = Values { reads: vec![Vec::new(); graph.instructions().len()], ..Values::default() };
        let (mut last_writes, mut from_before) = (FxHashMap::default(), Vec::new());
        for (number, block) in graph.blocks().iter().enumerate() {
            for instruction in block.instructions() {
                let keeps_old = skips_lanes(&graph.instructions()[instruction]);
                let kept =
                    numbered(&graph, instruction, Operand::writes).filter(|it| keeps_old && it.0 != File::Scalar);
                let own = numbered(&graph, instruction, Operand::reads).chain(kept).map(|register| (register, false));
                let passed = calls.get(&instruction).into_iter().flat_map(|callee| callee.reads.iter().copied());
                // A result starts in v0, and its function may have used it too.
                let returns = block.destination == Some(Destination::Return) && instruction == block.last();
                let passed = passed.chain(returns.then_some((File::Vector, 0)));
                for (register, is_passed) in own.chain(passed.map(|register| (register, true))) {
                    let (value, reads) =
                        (last_writes.get(&(number, register)).copied(), &mut values.reads[instruction]);
                    from_before.extend(value.is_none().then_some((number, instruction, reads.len())));
                    reads.push(Read { register, value: value.unwrap_or_default(), is_passed });
                }
                for (place, register) in written(&graph, instruction, &calls) {
                    values.effects.change(register);
                    last_writes.insert((number, register), values.writes.len());
                    values.writes.push(Write { instruction, place });
                }
            }
        }

        let mut meetings = Meetings::of_writes(values.writes.len());
        for &(block, instruction, at) in &from_before {
            let read = &mut values.reads[instruction][at];
            read.value = meetings.enter(&graph, &last_writes, block, read.register);
        }
        let entered =
            FxHashSet::from_iter(meetings.sources.clone()[values.writes.len()..].iter().map(|&it| meetings.root(it)));
        let (inputs, sole_sources, mut numbers) = (inputs(function), meetings.sole_sources(), FxHashMap::default());
        for &(_, instruction, at) in &from_before {
            let read = &mut values.reads[instruction][at];
            let key = match sole_sources[read.value] {
                Sources::One(write) if write < values.writes.len() => {
                    read.value = write;
                    continue;
                }
                Sources::One(input) => (input, false),
                _ => (meetings.root(read.value), true),
            };
            if entered.contains(&meetings.root(read.value)) {
                values.effects.read(read.register);
            }
            let web = *numbers.entry(key).or_insert_with(|| {
                values.webs.push(Web { writes: Vec::new(), input: inputs(read.register), register: read.register.1 });
                values.webs.len() - 1
            });
            read.value = values.writes.len() + web;
        }
        for write in 0..values.writes.len() {
            numbers.get(&(meetings.root(write), true)).into_iter().for_each(|&web| values.webs[web].writes.push(write));
        }
        values.add_hidden_reads(&graph, &calls);
        values
    }

    /// A result that nothing seems to read is meant for a caller, or lives on in the lanes or the half that the next write
    /// leaves alone.
    fn add_hidden_reads(&mut self, graph: &Graph, callees: &Calls) {
        let mut is_read = vec![false; self.reads.len()];
        let direct = self.reads.iter().flatten().map(|read| &read.value);
        let all = direct.chain(self.webs.iter().flat_map(|web| &web.writes));
        all.filter_map(|&value| self.writes.get(value)).for_each(|write| is_read[write.instruction] = true);

        let (mut unread, mut exec_changes, mut writes) = (std::collections::BTreeMap::new(), 0, 0..);
        for block in graph.blocks() {
            for instruction in block.instructions() {
                let (operands, reads) = (graph.operands(instruction), &mut self.reads[instruction]);
                let calls = block.calls() && instruction == block.last();
                if calls {
                    unread.clear();
                } else if block.destination == Some(Destination::Return) && instruction == block.last() {
                    let passed =
                        std::mem::take(&mut unread).into_iter().filter(|&(register, _)| is_among(PASSED, register));
                    reads.extend(passed.map(|(register, (value, _))| Read { register, value, is_passed: true }));
                }
                let is_partial = operands.iter().any(|it| it.writes() && it.registers().part != Part::Whole);
                for (register, write) in written(graph, instruction, callees).map(|it| it.1).zip(writes.by_ref()) {
                    let before = if is_read[instruction] || calls {
                        unread.remove(&register)
                    } else {
                        unread.insert(register, (write, exec_changes))
                    };
                    let kept =
                        before.filter(|&(_, then)| register.0 != File::Scalar && (is_partial || then != exec_changes));
                    reads.extend(kept.map(|(value, _)| Read { register, value, is_passed: false }));
                }
                if operands.iter().any(|operand| operand.writes() && operand.is_in(bank::EXEC)) {
                    exec_changes += 1;
                }
            }
        }
    }

    /// A number for each value: the sum over its writes, or `of_input` if it has none.
    pub fn summed(&self, of_write: impl Fn(Write) -> u64, of_input: impl Fn(&Web) -> u64) -> Vec<u64> {
        let mut sums = Vec::from_iter(self.writes.iter().map(|&write| of_write(write)));
        for web in &self.webs {
            let sum = web.writes.iter().map(|&write| sums[write]).reduce(u64::wrapping_add);
            sums.push(sum.unwrap_or_else(|| of_input(web)));
        }
        sums
    }
}

pub(super) fn numbered(
    graph: &Graph,
    instruction: usize,
    is_meant: fn(&Operand) -> bool,
) -> impl Iterator<Item = Register> {
    let sgprs = graph.target().processor.sgpr_count() as u16;
    let all = graph.operands(instruction).iter().filter(move |operand| is_meant(operand)).map(Operand::registers);
    let each = all.flat_map(|it| (it.first..it.first + it.count).map(move |number| (it.file, number)));
    each.filter(move |&(file, number)| file != File::Scalar || number < sgprs)
}

/// Each with its [place](Write::place).
fn written(graph: &Graph, instruction: usize, calls: &Calls) -> impl Iterator<Item = (usize, Register)> {
    let changed = calls.get(&instruction).into_iter().flat_map(|callee| &callee.changes);
    let changed = changed.map(|&(file, number)| ((file as usize + 1) << 16 | usize::from(number), (file, number)));
    changed.chain(numbered(graph, instruction, Operand::writes).enumerate())
}

pub(super) fn is_among(ranges: [(File, u16); 2], (file, number): Register) -> bool {
    ranges.into_iter().any(|(own, end)| own == file && number < end)
}

/// What a register means when a function starts, as a number.
fn inputs(function: &Function) -> impl Fn(Register) -> Option<u64> {
    let initial = function.descriptor().map_or(Vec::new(), |descriptor| descriptor.initial_values());
    move |register @ (file, number)| match function.kind {
        FunctionKind::Kernel { .. } => initial.iter().find_map(|it| {
            let word = number
                .checked_sub(it.registers.first)
                .filter(|&word| file == it.registers.file && word < it.registers.count)?;
            // A lane's IDs may be packed in one build and not in the other.
            Some(FxBuildHasher.hash_one((it.field, if file == File::Vector { number } else { word })))
        }),
        FunctionKind::Shader => Some(FxBuildHasher.hash_one(register)),
        FunctionKind::Callee => is_among(PASSED, register).then(|| FxBuildHasher.hash_one(register)),
        FunctionKind::Unnamed => None,
    }
}

/// Disjoint sets of writes, and of what blocks start with in a register.
struct Meetings {
    parents: Vec<usize>,
    entries: FxHashMap<(usize, Register), usize>,
    /// The members that values start at: writes, and what a function is entered with.
    sources: Vec<usize>,
    /// From a member to one that its value goes on to.
    edges: Vec<(usize, usize)>,
}

/// How many sources lead to a member.
#[derive(Clone, Copy, PartialEq)]
enum Sources {
    None,
    One(usize),
    Many,
}

impl Meetings {
    fn of_writes(count: usize) -> Meetings {
        let writes = Vec::from_iter(0..count);
        Meetings { parents: writes.clone(), entries: FxHashMap::default(), sources: writes, edges: Vec::new() }
    }

    fn sole_sources(&mut self) -> Vec<Sources> {
        self.edges.sort_unstable();
        let mut all = vec![Sources::None; self.parents.len()];
        let mut due = Vec::from_iter(self.sources.iter().map(|&source| (source, Sources::One(source))));
        while let Some((member, more)) = due.pop() {
            let joined = if all[member] == Sources::None || all[member] == more { more } else { Sources::Many };
            if std::mem::replace(&mut all[member], joined) != joined {
                let onward = self.edges[self.edges.partition_point(|&(from, _)| from < member)..].iter();
                due.extend(onward.take_while(|&&(from, _)| from == member).map(|&(_, to)| (to, joined)));
            }
        }
        all
    }

    /// The member for what a block starts with, joined with all that leads there.
    fn enter(
        &mut self,
        graph: &Graph,
        last_writes: &FxHashMap<(usize, Register), usize>,
        block: usize,
        register: Register,
    ) -> usize {
        let mut due = Vec::new();
        let own = self.entry(block, register, &mut due);
        while let Some((block, member)) = due.pop() {
            self.sources.extend(graph.blocks()[block].is_start.then_some(member));
            for source in graph.predecessors(block) {
                let written = last_writes.get(&(source, register)).copied();
                let other = written.unwrap_or_else(|| self.entry(source, register, &mut due));
                self.edges.push((other, member));
                let (root, other) = (self.root(own), self.root(other));
                self.parents[other] = root;
            }
        }
        own
    }

    fn entry(&mut self, block: usize, register: Register, due: &mut Vec<(usize, usize)>) -> usize {
        *self.entries.entry((block, register)).or_insert_with(|| {
            due.push((block, self.parents.len()));
            self.parents.push(self.parents.len());
            self.parents.len() - 1
        })
    }

    fn root(&mut self, mut member: usize) -> usize {
        while self.parents[member] != member {
            self.parents[member] = self.parents[self.parents[member]];
            member = self.parents[member];
        }
        member
    }
}
