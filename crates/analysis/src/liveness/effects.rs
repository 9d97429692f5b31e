//! What each instruction does to the values in registers.

use std::ops::Range;

use wavelens_base::bits::ones;
use wavelens_isa::{File, Part, Registers};

use crate::flow::{Destination, Graph, Operand, RegisterSpan, bank, topic};

/// Where LLVM's calling convention passes arguments and results.
const ARGUMENTS: [Registers; 2] = [
    Registers { file: File::Scalar, first: 0, count: 34, part: Part::Whole },
    Registers { file: File::Vector, first: 0, count: 32, part: Part::Whole },
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Action {
    Read,
    /// A write that may leave the old value in place.
    Touch,
    /// A write that ends the old value's life.
    Replace,
}

#[derive(Clone, Copy)]
pub(super) struct Effect {
    /// It lies within one word of [`Halves`](super::halves::Halves).
    pub span: RegisterSpan,
    pub action: Action,
    /// Whether it also concerns lanes that are off.
    pub ignores_exec: bool,
}

impl Effect {
    #[inline]
    pub fn reaches(&self, is_on: bool) -> bool {
        is_on | self.ignores_exec
    }

    /// That word, and its bits there.
    #[inline(always)]
    pub fn halves(&self) -> (usize, u64) {
        let Range { start, end } = self.span.halves();
        (start / 64, u64::MAX.wrapping_shr(start.wrapping_sub(end) as u32) << (start % 64))
    }
}

/// The effects of every instruction, each one's reads before its writes.
pub(super) struct Effects {
    all: Vec<Effect>,
    starts: Vec<u32>,
    /// For each instruction, its implicit read of exec. Nearly all have one, and no count needs it.
    exec_reads: Vec<Option<RegisterSpan>>,
}

impl Effects {
    pub fn of(graph: &Graph) -> Effects {
        let count = graph.instructions().len();
        let (all, starts) = (Vec::with_capacity(3 * count), Vec::with_capacity(count + 1));
        let mut effects = Effects { all, starts, exec_reads: Vec::with_capacity(count) };
        let ends = if graph.has_indexed_operands() { ends_of_files(graph) } else { [0; 3] };
        for block in graph.blocks() {
            let first = effects.all.len();
            for index in block.instructions() {
                effects.starts.push(effects.all.len() as u32);
                if index == block.last() && (block.calls() || block.destination == Some(Destination::Return)) {
                    effects.hand_over(first);
                }
                effects.append(graph, index, ends);
            }
            if block.calls() {
                ARGUMENTS.into_iter().for_each(|it| effects.push(plain(RegisterSpan::of(it), Action::Touch), true));
            }
        }
        effects.starts.push(effects.all.len() as u32);
        effects
    }

    #[inline]
    pub fn at(&self, instruction: usize) -> impl DoubleEndedIterator<Item = Effect> {
        let exec = self.exec_reads[instruction].map(|span| plain(span, Action::Read));
        exec.into_iter().chain(self.within(instruction..instruction + 1).iter().copied())
    }

    /// Without the implicit reads of exec.
    #[inline]
    pub fn within(&self, instructions: Range<usize>) -> &[Effect] {
        &self.all[self.starts[instructions.start] as usize..self.starts[instructions.end] as usize]
    }

    /// Where those of each of some instructions start, in what [`Effects::within`] gives for them all.
    #[inline]
    pub fn starts(&self, instructions: Range<usize>) -> impl Iterator<Item = usize> {
        let first = self.starts[instructions.start];
        self.starts[instructions].iter().map(move |start| (start - first) as usize)
    }

    /// The words of `Halves` in which any effect lies.
    pub fn words(&self) -> impl Iterator<Item = usize> {
        ones(self.all.iter().fold(0, |words, effect| words | 1 << (effect.span.halves().start / 64)))
    }

    /// Whether an operand has an effect is hard to predict, so that takes no branch.
    #[inline(always)]
    fn push(&mut self, effect: Effect, applies: bool) {
        let ((span, rest), len) = (effect.span.split_at_multiple(64), self.all.len());
        self.all.push(Effect { span, ..effect });
        self.all.truncate(len + usize::from(applies));
        if let Some(span) = rest.filter(|_| applies) {
            self.push_rest(Effect { span, ..effect });
        }
    }

    #[cold]
    fn push_rest(&mut self, effect: Effect) {
        self.push(effect, true);
    }

    #[inline]
    fn append(&mut self, graph: &Graph, index: usize, ends: [u16; 3]) {
        let (description, operands) = (graph.descriptions()[index], graph.operands(index));
        let is_masked = description.is_about(topic::MASKED);
        let replaces_vectors = is_masked & !description.is_about(topic::SKIPS_LANES);
        let effect = |operand: &Operand, action| {
            let span = if operand.is_indexed() { reach_of_index(operand.registers(), ends) } else { operand.span };
            Effect { span, action, ignores_exec: span.is_scalar() | !is_masked }
        };
        let (mut exec, mut written) = (None, 0u64);
        for (place, operand) in operands.iter().enumerate() {
            let is_exec = operand.reads() & operand.is_implicit() & operand.is_in(bank::EXEC);
            exec = if is_exec { Some(operand.span) } else { exec };
            written |= u64::from(operand.writes()) << place;
            self.push(effect(operand, Action::Read), operand.reads() & !is_exec);
        }
        self.exec_reads.push(exec);
        for operand in ones(written).map(|place| &operands[place]) {
            let replaces = !operand.is_indexed() & (replaces_vectors | !operand.is_in(bank::VECTOR));
            self.push(effect(operand, if replaces { Action::Replace } else { Action::Touch }), true);
        }
    }

    /// A call or a return is taken to read the argument registers that its own block has written and not yet read.
    fn hand_over(&mut self, first_of_block: usize) {
        let mut unread: Vec<RegisterSpan> = Vec::new();
        for effect in &self.all[first_of_block..] {
            unread.retain(|&span| !effect.span.covers(span));
            if effect.action != Action::Read && ARGUMENTS.iter().any(|&all| RegisterSpan::of(all).covers(effect.span)) {
                unread.push(effect.span);
            }
        }
        self.all.extend(unread.into_iter().map(|span| plain(span, Action::Read)));
    }
}

#[inline]
fn plain(span: RegisterSpan, action: Action) -> Effect {
    Effect { span, action, ignores_exec: span.is_scalar() }
}

#[cold]
fn reach_of_index(base: Registers, ends: [u16; 3]) -> RegisterSpan {
    let count = ends[base.file as usize].saturating_sub(base.first).max(base.count);
    RegisterSpan::of(Registers { count, part: Part::Whole, ..base })
}

/// One past the highest numbered register that the code names, in each file. An index is taken to stop there.
fn ends_of_files(graph: &Graph) -> [u16; 3] {
    let highest = graph.highest_uses(std::iter::once(0..graph.instructions().len()), |_| true);
    highest.map(|found| found.map_or(0, |(_, operand)| operand.end() as u16))
}
