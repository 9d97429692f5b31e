//! Remembers the instructions of recent lines. Most lines of compiled or unrolled code repeat an earlier one.

use std::hash::Hasher;

use rustc_hash::FxHasher;
use wavelens_base::recent::{self, Recent};
use wavelens_isa::{Assembled, Instruction, Target};

use super::Outcome;
use super::symbols::Symbols;

/// With its instruction, a line this long fills two cache lines.
const LONGEST_TEXT: usize = 127 - size_of::<Option<Instruction>>();

#[derive(Default)]
pub struct RecentLines(Recent<Slot>);

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Slot {
    instruction: Option<Instruction>,
    length: u8,
    text: [u8; LONGEST_TEXT],
}

impl recent::Slot for Slot {
    const EMPTY: Slot = Slot { instruction: None, length: 0, text: [0; LONGEST_TEXT] };
    const MOST: usize = 1 << 14;
}

impl RecentLines {
    /// What [`Target::assemble_with`] gives.
    #[inline(always)]
    pub fn assemble(&mut self, text: &[u8], target: Target, symbols: &mut Symbols) -> Outcome<Assembled> {
        let mut hasher = FxHasher::default();
        hasher.write(text);
        let hash = hasher.finish() as usize;
        if let Some(slot) = self.0.get(hash)
            && let Some(instruction) = slot.instruction
            && slot.text[..slot.length.into()] == *text
            && instruction.target() == target
        {
            return Ok(Assembled { instruction, fixup: None, warning: None });
        }
        symbols.was_asked = false;
        let assembled = target.assemble_with(text, symbols)?;
        // With a symbol in it, the same text may mean something else next time.
        if !symbols.was_asked && assembled.warning.is_none() && text.len() <= LONGEST_TEXT {
            let slot = self.0.claim(hash);
            slot.text[..text.len()].copy_from_slice(text);
            (slot.instruction, slot.length) = (Some(assembled.instruction), text.len() as u8);
        }
        Ok(assembled)
    }
}
