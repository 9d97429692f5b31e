//! Which writes each instruction reads, whatever registers carry them.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use wavelens_analysis::flow::{Destination, Graph, Operand, bank};
use wavelens_analysis::skips_lanes;
use wavelens_isa::{File, Part};
use wavelens_object::code_object::FunctionKind;
use wavelens_object::{CodeObject, Function};

use super::calls::{Calls, Effects, NESTING};
use super::meetings::{Meetings, Source};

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

/// Where the values of one register pass from block to block.
#[derive(Default)]
struct Crossings {
    /// Each block that writes it, with its last write.
    writes: Vec<(usize, usize)>,
    /// The reads that come before any write of their block: the block, the instruction, and the place among its reads.
    reads: Vec<(usize, usize, usize)>,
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
        let mut crossings = BTreeMap::<Register, Crossings>::new();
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
                    let (own, reads) = (crossings.entry(register).or_default(), &mut values.reads[instruction]);
                    let value = own.writes.last().filter(|&&(block, _)| block == number).map(|&(_, write)| write);
                    own.reads.extend(value.is_none().then_some((number, instruction, reads.len())));
                    reads.push(Read { register, value: value.unwrap_or_default(), is_passed });
                }
                for (place, register) in written(&graph, instruction, &calls) {
                    values.effects.change(register);
                    let writes = &mut crossings.entry(register).or_default().writes;
                    writes.pop_if(|&mut (block, _)| block == number);
                    writes.push((number, values.writes.len()));
                    values.writes.push(Write { instruction, place });
                }
            }
        }

        let (mut meetings, inputs) = (Meetings::new(&graph), inputs(function));
        for (register, crossings) in crossings {
            values.connect(register, inputs(register), &crossings, &mut meetings);
        }
        values.add_hidden_reads(&graph, &calls);
        values
    }

    /// Gives a value to each read of a register that its own block has not written.
    fn connect(&mut self, register: Register, input: Option<u64>, crossings: &Crossings, meetings: &mut Meetings) {
        meetings.follow(crossings.writes.iter().copied(), crossings.reads.iter().map(|&(block, ..)| block));
        let mut webs = FxHashMap::default();
        for &(block, instruction, at) in &crossings.reads {
            self.reads[instruction][at].value = match meetings.source(block) {
                Source::Write(write) => write,
                source => {
                    if meetings.meets_input(block) {
                        self.effects.read(register);
                    }
                    let web = *webs.entry(source).or_insert_with(|| {
                        self.webs.push(Web { writes: Vec::new(), input, register: register.1 });
                        self.webs.len() - 1
                    });
                    self.writes.len() + web
                }
            };
        }
        for &(block, write) in &crossings.writes {
            webs.get(&meetings.set_of_write(block)).into_iter().for_each(|&web| self.webs[web].writes.push(write));
        }
    }

    /// A result that nothing seems to read is meant for a caller, or lives on in the lanes or the half that the next write
    /// leaves alone.
    fn add_hidden_reads(&mut self, graph: &Graph, callees: &Calls) {
        let mut is_read = vec![false; self.reads.len()];
        let direct = self.reads.iter().flatten().map(|read| &read.value);
        let all = direct.chain(self.webs.iter().flat_map(|web| &web.writes));
        all.filter_map(|&value| self.writes.get(value)).for_each(|write| is_read[write.instruction] = true);

        let (mut unread, mut exec_changes, mut writes) = (BTreeMap::new(), 0, 0..);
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
