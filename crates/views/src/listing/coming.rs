//! Skims a little ahead of a listing, so that an instruction's slot in the memo is at hand when its turn comes.

use wavelens_base::{Memo, recent::LEAD};
use wavelens_isa::{RawInstruction, Skimmer, Target};

const ROOM: usize = (LEAD + 1).next_power_of_two();

/// The next few instructions of one piece of code. Each call is given what is left of that piece.
pub(super) struct Coming {
    skimmer: Skimmer,
    ring: [RawInstruction; ROOM],
    /// Those of the first instruction in the ring, and of the first that has not been skimmed.
    head: Place,
    tail: Place,
}

#[derive(Clone, Copy, Default)]
struct Place {
    number: usize,
    bytes_left: usize,
}

impl Place {
    #[inline(always)]
    fn pass(&mut self, raw: RawInstruction) {
        *self = Place { number: self.number + 1, bytes_left: self.bytes_left - raw.size() };
    }
}

impl Coming {
    pub fn new(target: Target) -> Coming {
        let (ring, head, tail) = Default::default();
        Coming { skimmer: Skimmer::new(target), ring, head, tail }
    }

    pub fn target(&self) -> Target {
        self.skimmer.target()
    }

    /// Moves to the start of `code`.
    #[inline(always)]
    pub fn seek(&mut self, memo: &Memo, code: &[u8]) {
        while let Some(raw) = self.first().filter(|_| self.head.bytes_left > code.len()) {
            self.head.pass(raw);
        }
        if self.head.bytes_left != code.len() {
            self.head.bytes_left = code.len();
            self.tail = self.head;
        }
        while self.tail.number - self.head.number < LEAD && self.skim(memo, code) {}
    }

    #[inline(always)]
    pub fn first(&self) -> Option<RawInstruction> {
        (self.head.number < self.tail.number).then(|| self.ring[self.head.number % ROOM])
    }

    /// Moves past the first instruction.
    #[inline(always)]
    pub fn pass(&mut self, first: RawInstruction, memo: &Memo, code: &[u8]) {
        self.head.pass(first);
        self.skim(memo, code);
    }

    #[inline(always)]
    fn skim(&mut self, memo: &Memo, code: &[u8]) -> bool {
        let Some(raw) = self.skimmer.skim(&code[code.len() - self.tail.bytes_left..]) else { return false };
        memo.prefetch(raw);
        self.ring[self.tail.number % ROOM] = raw;
        self.tail.pass(raw);
        true
    }
}
