//! Follows code from its entries, to tell instructions from what lies between them.

use wavelens_isa::Flow;

use super::{Code, direct_target, pc_relative};
use crate::code_object::is_padding;

/// The words of a function that known paths run through.
pub struct Reached<'a> {
    code: Code<'a>,
    words: Vec<Word>,
}

#[derive(Clone, Copy, PartialEq)]
enum Word {
    Unreached,
    /// The first of an instruction.
    First,
    Later,
}

impl<'a> Reached<'a> {
    pub(super) fn from(code: Code<'a>, entries: impl Iterator<Item = u64>) -> Reached<'a> {
        let (mut words, mut waiting) = (vec![Word::Unreached; code.bytes.len() / 4], Vec::from_iter(entries));
        while let Some(address) = waiting.pop() {
            let Some(word) = code.word(address).filter(|&word| words[word] != Word::First) else { continue };
            let Some(instruction) = code.at(address) else { continue };
            for later in words[word..][..instruction.size() / 4].iter_mut().filter(|it| **it == Word::Unreached) {
                *later = Word::Later;
            }
            words[word] = Word::First;
            let flow = instruction.flow();
            waiting.extend(direct_target(address, flow));
            if flow == Flow::GetPc {
                let made = pc_relative::references(code, &[address]);
                waiting.extend(made.iter().filter(|made| made.transfer.is_some()).map(|made| made.target));
            }
            if !matches!(flow, Flow::Jump(_) | Flow::IndirectJump | Flow::End) {
                waiting.push(address.wrapping_add(instruction.size() as u64));
            }
        }
        Reached { code, words }
    }

    /// Whether an address lies in an instruction that is reached.
    pub fn covers(&self, address: u64) -> bool {
        let word = address.wrapping_sub(self.code.address) / 4;
        self.words.get(word as usize).is_some_and(|&word| word != Word::Unreached)
    }

    /// The address of each stretch that is not reached and is more than padding: data, or code that is entered in a
    /// way that is not known.
    pub fn gaps(&self) -> impl Iterator<Item = std::ops::Range<u64>> {
        let mut end = 0;
        self.words.chunk_by(|a, b| (*a == Word::Unreached) == (*b == Word::Unreached)).filter_map(move |stretch| {
            let start = end;
            end += 4 * stretch.len();
            let is_gap = stretch[0] == Word::Unreached && !self.code.bytes[start..end].chunks(4).all(is_padding);
            is_gap.then(|| self.code.address.wrapping_add(start as u64)..self.code.address.wrapping_add(end as u64))
        })
    }

    /// The instructions that a sweep would step over, because it takes the data before them for an instruction.
    pub(super) fn restarts(&self) -> Vec<u64> {
        let address = |word: usize| self.code.address.wrapping_add(4 * word as u64);
        let (mut restarts, mut word) = (Vec::new(), 0);
        while let Some(instruction) = self.code.at(address(word)) {
            let end = word + instruction.size() / 4;
            let is_data = self.words[word] != Word::First;
            let hidden = (word + 1..end).find(|&inside| is_data && self.words[inside] == Word::First);
            restarts.extend(hidden.map(address));
            word = hidden.unwrap_or(end);
        }
        restarts
    }
}
