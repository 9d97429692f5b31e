//! Steps through code without decoding it, for those who remember what they have made of an instruction before.

use crate::tables::Dialect;
use crate::{Instruction, Target};

/// Finds where instructions end, at about a third of the cost of decoding them.
///
/// ```
/// use wavelens_isa::{Skimmer, Target};
///
/// let target: Target = "gfx900".parse()?;
/// let code = [0xff, 0x02, 0x00, 0x7e, 0x78, 0x56, 0x34, 0x12, 0x00, 0x00, 0x81, 0xbf];
/// let glance = Skimmer::new(target).glance(&code).unwrap();
/// assert_eq!(glance.size(), 8);
/// assert_eq!(glance, target.assemble("v_mov_b32 v0, 0x12345678")?.glance());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy)]
pub struct Skimmer {
    target: Target,
    dialect: &'static Dialect,
    reading: u16,
}

/// An instruction's size, its first three words, and what of its target its meaning depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Glance {
    start: u64,
    third: u32,
    size: u16,
    reading: u16,
}

impl Skimmer {
    /// A skimmer of this target's code.
    #[inline]
    pub fn new(target: Target) -> Skimmer {
        Skimmer { target, dialect: Dialect::of(target.processor), reading: reading(target) }
    }

    /// The target that it reads for.
    #[inline]
    pub fn target(&self) -> Target {
        self.target
    }

    /// A glance at the instruction that [`Target::decode`] gives.
    #[inline(always)]
    pub fn glance(&self, code: &[u8]) -> Option<Glance> {
        const KEPT: [(u64, u32); 4] = [(0, 0), (u32::MAX as u64, 0), (u64::MAX, 0), (u64::MAX, u32::MAX)];
        if let Some(&[start @ .., a, b, c, d]) = code.first_chunk::<{ Glance::SEEN }>() {
            let (start, third) = (u64::from_le_bytes(start), u32::from_le_bytes([a, b, c, d]));
            let group = self.dialect.group(start as u32);
            if !(group.size_varies() | group.sources().escape(start)) {
                let (size, kept) = (group.size(), KEPT[group.size() / 4 % 4]);
                return Some(Glance {
                    start: start & kept.0,
                    third: third & kept.1,
                    size: size as u16,
                    reading: self.reading,
                });
            }
        }
        self.decode(code)
    }

    #[inline(never)]
    fn decode(&self, code: &[u8]) -> Option<Glance> {
        self.target.decode(code).map(|instruction| instruction.glance())
    }

    /// False only if the instruction neither jumps, calls, nor reads the program counter.
    #[inline(always)]
    pub fn may_jump(&self, glance: Glance) -> bool {
        self.dialect.group(glance.start as u32).leaf(glance.start as u32).may_jump()
    }
}

impl Glance {
    /// How many bytes of an instruction it holds.
    pub const SEEN: usize = 12;

    /// The instruction's size in bytes.
    #[inline(always)]
    pub fn size(self) -> usize {
        self.size.into()
    }

    /// The first three words; 0 past the instruction's end.
    #[inline(always)]
    pub fn words(self) -> [u32; 3] {
        [self.start as u32, (self.start >> 32) as u32, self.third]
    }

    /// A number that is not 0, and has its top four bits clear. Two instructions of up to [`Glance::SEEN`] bytes share it
    /// only if they mean the same.
    #[inline(always)]
    pub fn key(self) -> u128 {
        let rest = u64::from(self.third) | u64::from(self.size) << 32 | u64::from(self.reading) << 48;
        u128::from(self.start) | u128::from(rest) << 64
    }

    /// A hash of the words, whose highest bits are the best.
    #[inline(always)]
    pub fn hash(self) -> u64 {
        (self.start ^ u64::from(self.third) << 21).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }
}

impl Instruction {
    /// What [`Skimmer::glance`] sees of it.
    #[inline(always)]
    pub fn glance(&self) -> Glance {
        let bits = self.bits();
        Glance {
            start: bits as u64,
            third: (bits >> 64) as u32,
            size: self.size() as u16,
            reading: reading(self.target()),
        }
    }
}

#[inline(always)]
fn reading(Target { processor, wave, halves, xnack: _, sramecc: _ }: Target) -> u16 {
    u16::from(processor.0) | (wave as u16) << 8 | (halves as u16) << 9
}
