//! A listing names neither its chip nor its wave size. What its text and its code show of them.

use wavelens_isa::{File, Mnemonic, Processor, Registers, Target, Unit, Wave};

use super::divide::{Listing, Statement};
use super::shape::mnemonic;

/// So many lines settle which chips a listing is for, and fewer than [`FEWEST_LINES`] do not.
const MOST_LINES: usize = 256;
const FEWEST_LINES: usize = 4;

/// The wave size of the first instruction whose text assembles under only one.
pub(super) fn wave_of_text(target: Target, statements: &[Statement]) -> Option<Wave> {
    let targets = [target.with_wave(Wave::W32).ok()?, target.with_wave(Wave::W64).ok()?];
    // A symbol could stand in for a mask of the wrong width.
    let fits = |statement: &Statement, target| statement.assemble(target).is_ok_and(|read| read.fixup.is_none());
    statements.iter().find_map(|statement| match targets.map(|target| fits(statement, target)) {
        [true, false] => Some(Wave::W32),
        [false, true] => Some(Wave::W64),
        _ => None,
    })
}

/// The wave size that most scalar uses of `exec` have. Code of either size has a few of the other.
pub fn wave_of_code(target: Target, code: &[u8]) -> Option<Wave> {
    target.with_wave(Wave::W32).and(target.with_wave(Wave::W64)).ok()?;
    let mut lead = 0i64;
    for (_, instruction) in target.instructions(code).filter(|(_, instruction)| instruction.unit() == Unit::Salu) {
        instruction.accesses(|access| match access.registers {
            Registers { file: File::Scalar, first: Registers::EXEC_LO, count: 1, .. } => lead -= 1,
            Registers { file: File::Scalar, first, .. } if first & !1 == Registers::EXEC_LO => lead += 1,
            _ => {}
        });
    }
    (lead != 0).then_some(if lead < 0 { Wave::W32 } else { Wave::W64 })
}

/// How well the mnemonics of a listing agree with its words, on one chip or another.
pub(super) struct Fit<'a>(Vec<(Mnemonic, &'a [u8])>);

impl<'a> Fit<'a> {
    pub fn new(listings: &'a [Listing]) -> Fit<'a> {
        let lines = listings.iter().flat_map(|listing| {
            let listed = listing.statements.iter().filter(|statement| !statement.bytes.is_empty());
            listed
                .filter_map(|statement| Some((mnemonic(statement.row.text)?, &listing.listed[statement.bytes.start..])))
        });
        Fit(lines.take(MOST_LINES).collect())
    }

    /// Whether most lines read otherwise on `processor`.
    pub fn rules_out(&self, processor: Processor) -> bool {
        self.0.len() >= FEWEST_LINES && 2 * self.agreeing(processor) < self.0.len()
    }

    /// The families that fit best, such as `gfx10 or gfx10.3`, if they fit well.
    pub fn families(&self) -> Option<String> {
        let scores: Vec<_> = Processor::all().map(|processor| (processor.family(), self.agreeing(processor))).collect();
        let best = scores.iter().map(|&(_, score)| score).max().filter(|best| 10 * best > 9 * self.0.len())?;
        let mut families: Vec<_> =
            scores.iter().filter(|(_, score)| *score == best).map(|&(family, _)| family).collect();
        families.dedup();
        Some(families.join(" or "))
    }

    fn agreeing(&self, processor: Processor) -> usize {
        let read = |code| Target::new(processor).decode(code)?.mnemonic();
        self.0.iter().filter(|&&(named, code)| read(code) == Some(named)).count()
    }
}
