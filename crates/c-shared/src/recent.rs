//! The lines that a thread has written lately, found by their bytes, so that a repeated instruction is not even decoded.
//!
//! They belong to the thread, not to a context: Mesa makes a context for each shader.

use wavelens::isa::{Target, Text};

/// The longest instruction that is kept has 12 bytes. The other four of a key say what they were read for.
type Key = u128;
const KEY_CODE_BYTES: usize = 12;

/// So that a line is two cache lines.
pub const LINE_BYTES: usize = 110;

/// The table starts small, so that one shader touches little memory. A larger one than this loses more to the
/// processor's cache than it gains.
const FEWEST_LINES: usize = 256;
const MOST_LINES: usize = 2048;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Line {
    key: Key,
    /// The instruction's size.
    pub size: u8,
    /// Of the text, without the NUL that follows it.
    pub length: u8,
    pub text: [u8; LINE_BYTES],
}

/// No key has all of its bits set.
const EMPTY: Line = Line { key: Key::MAX, size: 0, length: 0, text: [0; LINE_BYTES] };

/// What code is looked up by.
#[derive(Clone, Copy)]
pub struct Probe {
    bytes: Key,
    hash: usize,
}

impl Probe {
    /// `None` near the end of the code.
    #[inline(always)]
    pub fn new(code: &[u8], reading: Reading) -> Option<Probe> {
        let (start, rest) = code.first_chunk::<KEY_CODE_BYTES>()?.split_first_chunk()?;
        let (start, third) = (u64::from_le_bytes(*start), u32::from_le_bytes(*rest.first_chunk()?));
        // The size is not known yet. The encodings of two words start with two set bits; a wrong guess is only a miss.
        let own = if start >> 30 & 3 == 3 { start } else { start & u64::from(u32::MAX) };
        let hash = (own.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - MOST_LINES.ilog2())) as usize;
        Some(Probe { bytes: Key::from(start) | Key::from(u64::from(reading.0) << 32 | u64::from(third)) << 64, hash })
    }

    /// The key if the instruction has `size` bytes.
    #[inline(always)]
    fn key(self, size: u8) -> Key {
        const READING: Key = Key::MAX << (8 * KEY_CODE_BYTES);
        const KEPT: [Key; 4] = [READING, READING | u32::MAX as Key, READING | u64::MAX as Key, Key::MAX];
        self.bytes & KEPT[usize::from(size / 4 % 4)]
    }
}

/// All of a target that text depends on.
#[derive(Clone, Copy)]
pub struct Reading(u32);

impl Reading {
    pub fn of(target: Target) -> Reading {
        let Target { processor, wave, halves, xnack, sramecc: _ } = target;
        Reading(u32::from_le_bytes([processor.elf_machine(), wave as u8, halves as u8, xnack as u8]))
    }
}

/// A direct-mapped cache.
pub struct Recent {
    /// A power of two of them.
    lines: Vec<Line>,
    misses: usize,
    /// Where a new line is made.
    pub draft: Text,
}

impl Default for Recent {
    fn default() -> Recent {
        Recent { lines: vec![EMPTY; FEWEST_LINES], misses: 0, draft: Text::new() }
    }
}

impl Recent {
    #[inline(always)]
    pub fn find(&self, probe: Probe) -> Option<&Line> {
        Some(&self.lines[probe.hash & (self.lines.len() - 1)]).filter(|line| line.key == probe.key(line.size))
    }

    /// Keeps the draft as the line of an instruction of `size` bytes, unless either is too long.
    pub fn keep(&mut self, probe: Probe, size: usize) {
        self.misses += 1;
        if self.misses == 4 * FEWEST_LINES {
            self.lines = vec![EMPTY; MOST_LINES];
        }
        let (text, index) = (self.draft.as_bytes(), probe.hash & (self.lines.len() - 1));
        if size <= KEY_CODE_BYTES && text.len() < LINE_BYTES {
            let line = &mut self.lines[index];
            (line.key, line.size, line.length) = (probe.key(size as u8), size as u8, text.len() as u8);
            line.text[..text.len()].copy_from_slice(text);
            line.text[text.len()] = 0;
        }
    }
}
