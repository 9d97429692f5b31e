//! The registers of one wave.

use std::hint::cold_path;
use std::ops::{Deref, DerefMut};

use wavelens_isa::{File, Registers, Target};

/// The lanes of the largest wave.
pub const LANES: usize = 64;

/// The lanes that are computed together: a wave has one such half, or two.
pub(crate) const HALF: usize = LANES / 2;

/// A vector register. A wave of 32 lanes uses the first half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub struct Lanes(pub [u32; LANES]);

impl Lanes {
    /// 0 in every lane.
    pub const ZERO: Lanes = Lanes([0; LANES]);
}

impl Deref for Lanes {
    type Target = [u32; LANES];

    #[inline(always)]
    fn deref(&self) -> &[u32; LANES] {
        &self.0
    }
}

impl DerefMut for Lanes {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u32; LANES] {
        &mut self.0
    }
}

/// Where `a0` lies among the vector registers. No processor has both AGPRs and more VGPRs than this.
pub const FIRST_AGPR: u16 = 256;

/// The number that [`Wave::vector`] takes for the first of these VGPRs or AGPRs.
pub fn vector_number(registers: Registers) -> u16 {
    if registers.file == File::Accumulator { FIRST_AGPR + registers.first } else { registers.first }
}

/// How many rows lie before the vector registers. An ALU instruction keeps values there between its steps.
pub(crate) const WORKING_ROWS: u16 = 12;

/// The code of `src_shared_base`, which the other three ends of apertures follow.
pub(crate) const FIRST_APERTURE: u16 = 235;

/// The scalar code that takes the writes which are dropped. It is that of a literal, so nothing reads it.
pub const SINK: u8 = 255;

/// The high halves of the flat addresses that reach LDS and scratch.
pub const SHARED_APERTURE: u32 = 0x1000_0000;
/// See [`SHARED_APERTURE`].
pub const PRIVATE_APERTURE: u32 = 0x2000_0000;

/// The bit of [`Wave::mode`] that `s_set_gpr_idx_on` sets. It is never set on a processor without that instruction.
pub const GPR_INDEXING: u32 = 1 << 27;

/// The bit of [`Wave::mode`] that `s_setvskip` sets. It is never set on a processor without that instruction.
pub const VSKIP: u32 = 1 << 28;

/// Each lane's own number.
pub const LANE_NUMBERS: Lanes = {
    let (mut numbers, mut lane) = ([0; LANES], 0);
    while lane < LANES {
        numbers[lane] = lane as u32;
        lane += 1;
    }
    Lanes(numbers)
};

/// The lanes of a mask, from the lowest.
#[inline(always)]
pub fn each_lane(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// What the instructions of one wave read and write, apart from memory.
#[derive(Clone, PartialEq)]
pub struct Wave {
    /// The SGPRs and the special registers, by the codes of [`Registers`]. scc is 0 or 1. What is derived, such as
    /// vccz, is only right through [`Wave::scalar`].
    pub scalars: [u32; 256],
    /// The hardware's MODE register: rounding in bits 3:0, denormals in 7:4, DX10_CLAMP in 8, IEEE in 9, FP16_OVFL
    /// in 23, GPR_IDX_EN in 27 and VSKIP in 28, on the processors that have each.
    pub mode: u32,
    /// The high bits of VGPR numbers, as `s_set_vgpr_msb` gives them: two each for src0, src1, src2 and dst.
    pub vgpr_msb: u8,
    /// What `s_setreg` has left in the hardware registers that change nothing here.
    pub hardware_registers: [u32; 64],
    /// What the wave runs on.
    pub target: Target,
    all_lanes: u64,
    /// The working rows, the registers that the kernel asks for, then one that stands for every number past them.
    vectors: Box<[Lanes]>,
}

impl Wave {
    /// A wave with so many vector registers. Every register is 0, exec too.
    pub fn new(target: Target, vectors: usize) -> Wave {
        let vectors = vec![Lanes::ZERO; usize::from(WORKING_ROWS) + vectors + 1].into();
        let all_lanes = u64::MAX >> (64 - target.wave.lanes());
        Wave { scalars: [0; 256], mode: 0, vgpr_msb: 0, hardware_registers: [0; 64], target, all_lanes, vectors }
    }

    /// Makes every register 0 again.
    pub fn clear(&mut self) {
        (self.scalars, self.mode, self.vgpr_msb, self.hardware_registers) = ([0; 256], 0, 0, [0; 64]);
        self.vectors.fill(Lanes::ZERO);
    }

    /// 32 or 64.
    #[inline(always)]
    pub fn lanes(&self) -> usize {
        self.target.wave.lanes() as usize
    }

    /// Whether the mode or [`Wave::vgpr_msb`] changes which VGPRs an instruction names.
    #[inline(always)]
    pub fn is_indexing(&self) -> bool {
        self.mode & GPR_INDEXING != 0 || self.vgpr_msb != 0
    }

    /// Whether every instruction runs, and on the registers that it names.
    #[inline(always)]
    pub(crate) fn has_plain_mode(&self) -> bool {
        !self.is_indexing() && self.mode & VSKIP == 0
    }

    /// A bit for each lane that the wave has.
    #[inline(always)]
    pub fn all_lanes(&self) -> u64 {
        self.all_lanes
    }

    /// A vector register. Any number is safe.
    #[inline(always)]
    pub fn vector(&self, number: u16) -> &Lanes {
        self.row(number.saturating_add(WORKING_ROWS))
    }

    /// A vector register. Any number is safe.
    #[inline(always)]
    pub fn vector_mut(&mut self, number: u16) -> &mut Lanes {
        self.row_mut(number.saturating_add(WORKING_ROWS))
    }

    /// Vector registers that follow each other; `None` unless the wave has them all.
    #[inline(always)]
    pub fn vector_run(&self, first: u16, count: usize) -> Option<&[Lanes]> {
        self.vectors[usize::from(WORKING_ROWS)..self.vectors.len() - 1].get(first.into()..usize::from(first) + count)
    }

    /// Vector registers that follow each other; `None` unless the wave has them all.
    #[inline(always)]
    pub fn vector_run_mut(&mut self, first: u16, count: usize) -> Option<&mut [Lanes]> {
        let end = self.vectors.len() - 1;
        self.vectors[usize::from(WORKING_ROWS)..end].get_mut(first.into()..usize::from(first) + count)
    }

    /// The working rows, then the vector registers.
    #[inline(always)]
    pub(crate) fn rows(&self) -> &[Lanes] {
        &self.vectors
    }

    /// A working row, or past those a vector register.
    #[inline(always)]
    pub(crate) fn row(&self, index: u16) -> &Lanes {
        if let Some(row) = self.vectors.get(usize::from(index)) {
            return row;
        }
        cold_path();
        &Lanes::ZERO
    }

    #[inline(always)]
    pub(crate) fn row_mut(&mut self, index: u16) -> &mut Lanes {
        if usize::from(index) < self.vectors.len() {
            return &mut self.vectors[usize::from(index)];
        }
        cold_path();
        &mut self.vectors[self.vectors.len() - 1]
    }

    /// What a scalar code reads as in 32 bits.
    #[inline(always)]
    pub fn scalar(&self, code: u16) -> u32 {
        match code {
            Registers::VCCZ => (self.vcc() == 0).into(),
            Registers::EXECZ => (self.exec() == 0).into(),
            _ => self.scalars[usize::from(code as u8)],
        }
    }

    /// Brings vccz and execz up to date in [`Wave::scalars`].
    pub(crate) fn derive(&mut self) {
        [Registers::VCCZ, Registers::EXECZ].into_iter().for_each(|code| self.set_scalar(code, self.scalar(code)));
    }

    /// What a scalar code reads as in 64 bits.
    #[inline(always)]
    pub fn scalar64(&self, code: u16) -> u64 {
        match code {
            ..FIRST_APERTURE => self.pair(code),
            _ => aperture(code).unwrap_or_else(|| self.scalar(code).into()),
        }
    }

    #[inline(always)]
    fn pair(&self, code: u16) -> u64 {
        let [low, high] = [code, code + 1].map(|code| u64::from(self.scalars[usize::from(code as u8)]));
        low | high << 32
    }

    /// Writes a scalar register.
    #[inline(always)]
    pub fn set_scalar(&mut self, code: u16, value: u32) {
        self.scalars[usize::from(code as u8)] = value;
    }

    /// Writes a pair of scalar registers.
    #[inline(always)]
    pub fn set_scalar64(&mut self, code: u16, value: u64) {
        self.set_scalar(code, value as u32);
        self.set_scalar(code + 1, (value >> 32) as u32);
    }

    /// A lane mask: one register in a wave of 32, and a pair in a wave of 64.
    #[inline(always)]
    pub fn mask(&self, code: u16) -> u64 {
        // Word by word: one wide read would have to wait until the narrow writes before it have reached the cache.
        let [low, high] = [code, code + 1].map(|code| self.scalars[usize::from(code as u8)]);
        u64::from(low) | u64::from(high & (self.all_lanes >> 32) as u32) << 32
    }

    /// Writes a lane mask.
    #[inline(always)]
    pub fn set_mask(&mut self, code: u16, mask: u64) {
        if self.lanes() == LANES { self.set_scalar64(code, mask) } else { self.set_scalar(code, mask as u32) }
    }

    /// The lanes that are on.
    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.mask(Registers::EXEC_LO)
    }

    /// `vcc`, or `vcc_lo` in a wave of 32.
    #[inline(always)]
    pub fn vcc(&self) -> u64 {
        self.mask(Registers::VCC_LO)
    }

    /// `m0`
    #[inline(always)]
    pub fn m0(&self) -> u32 {
        self.scalar(Registers::M0)
    }

    /// `scc`
    #[inline(always)]
    pub fn scc(&self) -> bool {
        self.scalar(Registers::SCC) != 0
    }

    /// Writes `scc`.
    #[inline(always)]
    pub fn set_scc(&mut self, value: bool) {
        self.set_scalar(Registers::SCC, value.into());
    }
}

/// The first or the last address of an aperture, if a code reads as one in 64 bits.
pub(crate) fn aperture(code: u16) -> Option<u64> {
    let place = code.checked_sub(FIRST_APERTURE).filter(|&place| place < 4)?;
    let high = if place < 2 { SHARED_APERTURE } else { PRIVATE_APERTURE };
    Some(u64::from(high) << 32 | if place & 1 == 1 { 0xffff_ffff } else { 0 })
}
