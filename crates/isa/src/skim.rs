//! Steps through code without decoding it, for those who remember what they have made of an instruction before.

use crate::decode::Groups;
use crate::tables::Dialect;
use crate::{Instruction, Target};

/// Finds where instructions end, at 0.6 to 0.85 of the cost of decoding them.
///
/// ```
/// use wavelens_isa::{Skimmer, Target};
///
/// let target: Target = "gfx900".parse()?;
/// let code = [0xff, 0x02, 0x00, 0x7e, 0x78, 0x56, 0x34, 0x12, 0x00, 0x00, 0x81, 0xbf];
/// let raw = Skimmer::new(target).skim(&code).unwrap();
/// assert_eq!(raw.size(), 8);
/// assert_eq!(raw, target.assemble("v_mov_b32 v0, 0x12345678")?.raw());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy)]
pub struct Skimmer {
    target: Target,
    groups: Groups,
    /// The part of each key that stands for the target.
    target_bits: u64,
}

/// An instruction that is not decoded: its size, its first three words, and what of its target its meaning depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RawInstruction {
    /// Two words.
    start: u64,
    /// The third word, a byte for the size, and the rest.
    rest: u64,
    /// Again, because finding the next instruction waits for it.
    size: usize,
}

impl Skimmer {
    /// A skimmer of this target's code.
    #[inline]
    pub fn new(target: Target) -> Skimmer {
        Skimmer { target, groups: Dialect::of(target.processor).groups(), target_bits: target_bits(target) }
    }

    /// The target that it reads for.
    #[inline]
    pub fn target(&self) -> Target {
        self.target
    }

    /// The instruction that [`Target::decode`] gives, not decoded.
    #[inline(always)]
    pub fn skim(&self, code: &[u8]) -> Option<RawInstruction> {
        if let Some(raw) = self.usual(code) {
            return Some(raw);
        }
        let (start, rest) = self.decoded(code);
        Some(RawInstruction { start, rest, size: usize::from((rest >> 32) as u8) }).filter(|raw| raw.size != 0)
    }

    /// The instruction, if its opcode settles its size.
    #[inline(always)]
    fn usual(&self, code: &[u8]) -> Option<RawInstruction> {
        static KEPT: [[u64; 2]; 4] = [[0, 0], [u32::MAX as u64, 0], [u64::MAX, 0], [u64::MAX, u32::MAX as u64]];
        let &[start @ .., a, b, c, d] = code.first_chunk::<{ RawInstruction::HELD_BYTES }>()?;
        let (start, third) = (u64::from_le_bytes(start), u64::from(u32::from_le_bytes([a, b, c, d])));
        let group = self.groups.of(start as u32);
        let size = group.size();
        let may_vary = || size > RawInstruction::HELD_BYTES || group.leaf(start as u32).is_undecided();
        if group.sources().may_need_more_words(start) || group.size_varies() && may_vary() {
            return None;
        }
        let kept = &KEPT[size / 4 % 4];
        let rest = third & kept[1] | (size as u64) << 32 | self.target_bits;
        Some(RawInstruction { start: start & kept[0], rest, size })
    }

    /// Two numbers, so that they come back in registers.
    #[cold]
    #[inline(never)]
    fn decoded(&self, code: &[u8]) -> (u64, u64) {
        self.target.decode(code).map(|instruction| instruction.raw()).map_or((0, 0), |raw| (raw.start, raw.rest))
    }

    /// False only if the instruction neither jumps, calls, nor reads the program counter.
    #[inline(always)]
    pub fn may_jump(&self, raw: RawInstruction) -> bool {
        self.groups.of(raw.start as u32).leaf(raw.start as u32).may_jump()
    }
}

impl RawInstruction {
    /// How many bytes of an instruction it holds.
    pub const HELD_BYTES: usize = 12;

    /// The instruction's size in bytes.
    #[inline(always)]
    pub fn size(self) -> usize {
        self.size
    }

    /// The first three words; 0 past the instruction's end.
    #[inline(always)]
    pub fn words(self) -> [u32; 3] {
        [self.start as u32, (self.start >> 32) as u32, self.rest as u32]
    }

    /// A number that is not 0, and has its top four bits clear. Two instructions of up to [`RawInstruction::HELD_BYTES`] bytes share it
    /// only if they mean the same.
    #[inline(always)]
    pub fn key(self) -> u128 {
        u128::from(self.start) | u128::from(self.rest) << 64
    }

    /// A hash of the words, whose lowest bits are the best.
    #[inline(always)]
    pub fn hash(self) -> usize {
        (self.start ^ self.rest << 21).wrapping_mul(0x9e37_79b9_7f4a_7c15).swap_bytes() as usize
    }
}

impl Instruction {
    /// What [`Skimmer::skim`] sees of it.
    #[inline(always)]
    #[doc(hidden)]
    pub fn raw(&self) -> RawInstruction {
        let bits = self.bits();
        RawInstruction {
            start: bits as u64,
            rest: u64::from((bits >> 64) as u32) | (self.size() as u64) << 32 | target_bits(self.target()),
            size: self.size(),
        }
    }
}

#[inline(always)]
fn target_bits(Target { processor, wave, halves, xnack: _, sramecc: _ }: Target) -> u64 {
    u64::from(processor.0) << 40 | (wave as u64) << 48 | (halves as u64) << 56
}
