//! The bits of a wave's registers that would differ if what nothing wrote held other values.

use wavelens_isa::Registers;

use super::Memory;
use crate::launch::Setup;
use crate::simd::vectorized;
use crate::wave::{LANES, Lanes, Wave};

/// What stands for unwritten words, in turn: a NaN or -1, and a large number of each sign. The wave itself has 0 there.
pub const fn garbage(index: usize) -> u32 {
    [!0, 0x7b7b_7b7b, !0, 0xfbfb_fbfb][index % 4]
}

const FRESH: Lanes = {
    let (mut lanes, mut lane) = ([0; LANES], 0);
    while lane < LANES {
        lanes[lane] = garbage(lane);
        lane += 1;
    }
    Lanes(lanes)
};

/// The SGPRs from here on are special, or set by the hardware.
const NUMBERED_SGPRS: u16 = 102;

/// Where an unwritten value came from.
#[derive(Clone, Copy)]
pub enum Origin {
    Scalar(u16),
    Vector(u16),
    /// The load that read it, in words from the start of the code object.
    Lds(u32),
    Scratch(u32),
}

/// Scalar registers, by their codes.
#[derive(Clone, Copy, Default)]
pub struct Codes([u64; 4]);

impl Codes {
    pub fn of(codes: impl IntoIterator<Item = u16>) -> Codes {
        let mut set = Codes::default();
        codes.into_iter().for_each(|code| set.0[usize::from(code / 64 % 4)] |= 1 << (code % 64));
        set
    }

    #[inline]
    pub fn and(self, other: Codes) -> Codes {
        Codes(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }

    pub fn add(&mut self, other: Codes) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own |= other);
    }

    #[inline]
    pub fn remove(&mut self, other: Codes) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own &= !other);
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0.into_iter().fold(0, |all, word| all | word) == 0
    }

    pub fn iter(self) -> impl Iterator<Item = u16> {
        (0..4).flat_map(move |word| crate::wave::each_lane(self.0[word]).map(move |bit| (64 * word + bit) as u16))
    }
}

#[derive(Default)]
pub struct Doubts {
    /// The scalar registers that have any.
    pub scalars: Codes,
    /// For each vector register, the lanes that have any. Only there do its bits count.
    lanes: Vec<u64>,
    /// For each scalar code, and each vector register: `None` as long as it is as the wave found it.
    scalar_bits: Vec<Option<(u32, Origin)>>,
    origins: Vec<Option<Origin>>,
    bits: Vec<Lanes>,
    pub scratch: Memory,
}

impl Doubts {
    pub fn start(&mut self, setup: &Setup) {
        let ((sgprs, vgprs), lanes) = (setup.initial_registers(), setup.target.wave.lanes());
        let special = [Registers::VCC_LO, Registers::VCC_LO + 1, Registers::M0];
        self.scalars = Codes::of((sgprs..NUMBERED_SGPRS).chain(special));
        self.scalar_bits.clear();
        self.lanes.clear();
        self.lanes.resize(vgprs.into(), 0);
        self.lanes.resize(setup.vectors(), u64::MAX >> (64 - lanes));
        self.origins.clear();
        self.origins.resize(setup.vectors(), None);
        self.bits.resize(setup.vectors(), Lanes::ZERO);
        self.scratch.start(setup.scratch, LANES);
    }

    #[inline]
    pub fn lanes(&self, register: u16) -> u64 {
        self.lanes.get(usize::from(register)).copied().unwrap_or(0)
    }

    /// These lanes get a value that is in no doubt.
    #[inline]
    pub fn settle(&mut self, register: u16, lanes: u64) {
        self.lanes.get_mut(usize::from(register)).into_iter().for_each(|own| *own &= !lanes);
    }

    pub fn origin(&self, register: u16) -> Origin {
        self.origins.get(usize::from(register)).copied().flatten().unwrap_or(Origin::Vector(register))
    }

    /// The bits in doubt of each lane.
    pub fn bits(&self, register: u16) -> Lanes {
        let mut bits = Lanes::ZERO;
        self.flip(register, &mut bits);
        bits
    }

    /// Inverts the bits that are in doubt.
    pub fn flip(&self, register: u16, values: &mut Lanes) {
        let (lanes, index) = (self.lanes(register), usize::from(register));
        if lanes != 0 {
            flip(values, if self.origins[index].is_some() { &self.bits[index] } else { &FRESH }, lanes);
        }
    }

    /// Takes the bits in which two values differ. Without an origin, it keeps its own.
    pub fn set(&mut self, register: u16, [one, other]: [&Lanes; 2], origin: Option<Origin>) {
        let (index, origin) = (usize::from(register), origin.unwrap_or(self.origin(register)));
        if let Some(bits) = self.bits.get_mut(index) {
            (self.lanes[index], self.origins[index]) = (difference(one, other, bits), Some(origin));
        }
    }

    /// The bits and the origin of one of [`Doubts::scalars`].
    pub fn scalar(&self, code: u16) -> (u32, Origin) {
        self.scalar_bits.get(usize::from(code)).copied().flatten().unwrap_or((!0, Origin::Scalar(code)))
    }

    pub fn set_scalar(&mut self, code: u16, [one, other]: [&Wave; 2], origin: Option<Origin>) {
        let (index, origin) = (usize::from(code), origin.unwrap_or(self.scalar(code).1));
        let bits = one.scalars[index] ^ other.scalars[index];
        self.scalars.remove(Codes::of([code]));
        if bits != 0 {
            self.scalars.0[index / 64] |= 1 << (index % 64);
            self.scalar_bits.resize(self.scalar_bits.len().max(index + 1), None);
            self.scalar_bits[index] = Some((bits, origin));
        }
    }
}

vectorized! {
    fn flip(values: &mut Lanes, bits: &Lanes, lanes: u64) {
        for lane in 0..LANES {
            values[lane] ^= if lanes >> lane & 1 == 1 { bits[lane] } else { 0 };
        }
    }
}

vectorized! {
    /// Returns the lanes that differ.
    fn difference(one: &Lanes, other: &Lanes, bits: &mut Lanes) -> u64 {
        let mut lanes = 0;
        for lane in 0..LANES {
            bits[lane] = one[lane] ^ other[lane];
            lanes |= u64::from(bits[lane] != 0) << lane;
        }
        lanes
    }
}
