//! What is known of the scalar registers at one point of one path.

use std::collections::BTreeSet;

use wavelens_base::bits::ones;
use wavelens_isa::{File, Instruction, Registers, Role, Traits};
use wavelens_meaning::{Evaluated, evaluate, scalar_function};

use super::Graph;
use super::operand::RegisterSpan;

/// Scalar registers, by their operand code. scc takes a code that names no register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ScalarSet(pub u128);

/// A test is held against up to so many earlier ones of its registers. To forget one only keeps more paths.
const MOST_OUTCOMES: usize = 24;

const SCC: u8 = 125;
/// Stands for sources such as `src_vccz`, which change with no write. No value is ever known for it.
const VOLATILE: u8 = Registers::M0 as u8;

impl ScalarSet {
    pub const SCC: ScalarSet = ScalarSet(1 << SCC);

    #[inline]
    pub fn of(span: RegisterSpan) -> ScalarSet {
        ScalarSet(span.numbers().fold(0, |set, number| set | 1 << code(number as u16)))
    }

    #[inline]
    pub fn meets(self, other: ScalarSet) -> bool {
        self.0 & other.0 != 0
    }

    fn has(self, code: u8) -> bool {
        self.0 >> code & 1 != 0
    }

    fn codes(self) -> impl Iterator<Item = u8> {
        ones(self.0 as u64).chain(ones((self.0 >> 64) as u64).map(|bit| 64 + bit)).map(|code| code as u8)
    }
}

/// m0 and exec count as volatile too: other instructions than their writes change them.
fn code(number: u16) -> u8 {
    match number {
        Registers::SCC => SCC,
        ..Registers::M0 => number as u8,
        _ => VOLATILE,
    }
}

/// An instruction that writes scalar registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ScalarWrite {
    pub index: usize,
    pub read: ScalarSet,
    pub written: ScalarSet,
    /// Whether the scalar ALU makes what is written from what is read.
    pub is_computed: bool,
}

impl ScalarWrite {
    /// Whether it sets scc from registers that it leaves as they are.
    pub fn is_test(&self) -> bool {
        self.written.has(SCC) && self.read.0 != 0 && !self.read.meets(self.written) && !self.read.has(VOLATILE)
    }
}

/// The facts of a path. Each list is sorted.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Facts {
    /// Registers with their values.
    constants: Vec<(u8, u32)>,
    /// Tests that a branch has shown the outcome of, and whose sources have not changed since.
    outcomes: Vec<(ScalarWrite, bool)>,
    /// The test whose outcome scc holds, if that is not known.
    test_in_scc: Option<ScalarWrite>,
}

impl Facts {
    /// Drops all that depends on these registers.
    #[inline]
    pub fn forget(&mut self, registers: ScalarSet) {
        self.constants.retain(|&(code, _)| !registers.has(code));
        self.outcomes.retain(|(test, _)| !test.read.meets(registers));
        self.test_in_scc.take_if(|test| registers.has(SCC) || test.read.meets(registers));
    }

    /// Drops all that depends on other registers than these.
    pub fn keep(&mut self, registers: ScalarSet) {
        self.forget(ScalarSet(!registers.0));
    }

    /// Drops the constants that would give a register more than `most` values among some other facts.
    pub fn forget_counters<'a>(&mut self, others: impl Iterator<Item = &'a Facts> + Clone, most: usize) {
        self.constants.retain(|&(code, value)| {
            let mut values = Vec::from_iter(others.clone().filter_map(|other| other.constant(code)));
            values.sort_unstable();
            values.dedup();
            values.len() < most || values.contains(&value)
        });
    }

    /// Takes in that a branch has found scc to have this value. False if it cannot have.
    pub fn assume_scc(&mut self, value: bool) -> bool {
        if let Some(known) = self.constant(SCC) {
            return known == u32::from(value);
        }
        self.set(SCC, value.into());
        let Some(test) = self.test_in_scc.take() else { return true };
        let alike = || (0..self.outcomes.len()).filter(|&at| self.outcomes[at].0.read == test.read);
        if let Some(earliest) = alike().next().filter(|_| alike().count() >= MOST_OUTCOMES) {
            self.outcomes.remove(earliest);
        }
        self.outcomes.push((test, value));
        self.outcomes.sort_unstable();
        true
    }

    /// Lets an instruction go by.
    pub fn apply(&mut self, graph: &Graph, write: &ScalarWrite) {
        let instruction = &graph.instructions()[write.index];
        let values = write.is_computed.then(|| run(instruction, |code| self.constant(code))).flatten();
        let outcome = || write.is_test().then(|| self.outcome_of(graph, write)).flatten();
        let scc = values.and_then(|values| values.scc).or_else(outcome);
        self.forget(write.written);
        let destination = instruction.operand(Role::Dst).and_then(|operand| operand.registers());
        if let Some((registers, result)) = destination.zip(values.and_then(|values| values.result)) {
            for (number, half) in (registers.first..registers.first + registers.count).zip([result, result >> 32]) {
                self.set(code(number), half as u32);
            }
        }
        match scc {
            Some(scc) => self.set(SCC, scc.into()),
            None if write.is_test() && instruction.opcode().and_then(scalar_function).is_some() => {
                self.test_in_scc = Some(*write)
            }
            None => {}
        }
    }

    fn constant(&self, code: u8) -> Option<u32> {
        self.constants.iter().find(|(own, _)| *own == code).map(|&(_, value)| value)
    }

    fn set(&mut self, code: u8, value: u32) {
        if code != VOLATILE {
            self.constants.insert(self.constants.partition_point(|&(own, _)| own < code), (code, value));
        }
    }

    /// What earlier tests of the same registers say of a test.
    fn outcome_of(&self, graph: &Graph, test: &ScalarWrite) -> Option<bool> {
        let instruction = &graph.instructions()[test.index];
        let earlier = self.outcomes.iter().filter(|(earlier, _)| earlier.read == test.read);
        let earlier =
            Vec::from_iter(earlier.map(|&(earlier, outcome)| (&graph.instructions()[earlier.index], outcome)));
        match earlier.iter().find(|(earlier, _)| is_same_test(earlier, instruction)) {
            Some(&(_, outcome)) => Some(outcome),
            None => implied_order(instruction, test.read, earlier),
        }
    }
}

/// Evaluates an instruction, given the value of each single register.
fn run(instruction: &Instruction, value: impl Fn(u8) -> Option<u32>) -> Option<Evaluated> {
    evaluate(instruction, |Registers { file, first, count, .. }| {
        let mut numbers = (first..first + count).rev().filter(|_| file == File::Scalar);
        numbers.try_fold(0, |higher: u64, number| Some(higher << 32 | u64::from(value(code(number))?)))
    })
}

const SOURCES: [Role; 3] = [Role::Src0, Role::Src1, Role::Immediate];

/// Of two tests that read the same registers.
fn is_same_test(a: &Instruction, b: &Instruction) -> bool {
    a.opcode() == b.opcode() && SOURCES.into_iter().all(|role| a.operand(role) == b.operand(role))
}

/// The outcome of a comparison of integers, if those of earlier ones leave it only one.
///
/// A comparison changes its answer only at its constant, or where numbers wrap. So the values beside those places
/// stand for all values.
fn implied_order(test: &Instruction, read: ScalarSet, mut earlier: Vec<(&Instruction, bool)>) -> Option<bool> {
    earlier.retain(|(earlier, _)| earlier.is(Traits::ORDERS_INTEGERS));
    let codes = Vec::from_iter(read.codes());
    if earlier.is_empty() || !test.is(Traits::ORDERS_INTEGERS) || codes.len() > 2 {
        return None;
    }
    let mut edges = vec![0, i32::MIN as u32];
    for comparison in earlier.iter().map(|&(earlier, _)| earlier).chain([test]) {
        for constant in SOURCES.into_iter().filter_map(|role| comparison.operand(role)?.constant()) {
            edges.extend([constant.bits as u32, constant.signed() as u32, (constant.bits >> 32) as u32]);
        }
    }
    let samples = edges.into_iter().flat_map(|edge| [edge.wrapping_sub(1), edge, edge.wrapping_add(1)]);
    let samples = Vec::from_iter(BTreeSet::from_iter(samples));
    let seconds = if codes.len() == 2 { &samples[..] } else { &[0] };
    let pairs = samples.iter().flat_map(|&first| seconds.iter().map(move |&second| [first, second]));
    let scc = |instruction, pair: [u32; 2]| run(instruction, |code| Some(pair[usize::from(code != codes[0])]))?.scc;
    let possible = pairs.filter(|&pair| earlier.iter().all(|&(earlier, outcome)| scc(earlier, pair) == Some(outcome)));
    let mut outcomes = possible.map(|pair| scc(test, pair));
    let first = outcomes.next()?;
    outcomes.all(|outcome| outcome == first).then_some(first)?
}
