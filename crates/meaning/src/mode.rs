//! The bits of the MODE register that arithmetic follows.

use crate::Direction;

/// The MODE register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(pub u32);

/// Which floats a part of the mode is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// f32
    Single = 0,
    /// f64 and f16
    Other = 2,
}

impl Mode {
    /// The bits that choose how to round. All clear is to the nearest, and all set is toward zero.
    pub const ROUNDING: u32 = 0xf;
    /// The bits that allow denormal sources.
    pub const DENORMAL_SOURCES: u32 = 0x50;
    /// The bits that allow denormal results.
    pub const DENORMAL_RESULTS: u32 = 0xa0;
    /// The bits that allow both.
    pub const DENORMALS: u32 = Mode::DENORMAL_SOURCES | Mode::DENORMAL_RESULTS;
    /// With this bit, `clamp` turns a NaN into 0.
    pub const DX10_CLAMP: u32 = 1 << 8;
    /// With this bit, a signaling NaN passes through a minimum or a maximum, and there is no `mul:2`.
    pub const IEEE: u32 = 1 << 9;
    /// With this bit, a float of 16 or 8 bits that overflows becomes the largest finite one.
    pub const FP16_OVERFLOW: u32 = 1 << 23;

    /// Whether any of these bits is set.
    #[inline(always)]
    pub fn has(self, bits: u32) -> bool {
        self.0 & bits != 0
    }

    /// Which way results are rounded.
    #[inline(always)]
    pub fn direction(self, precision: Precision) -> Direction {
        match self.0 >> precision as u32 & 3 {
            0 => Direction::Nearest,
            1 => Direction::Up,
            2 => Direction::Down,
            _ => Direction::Zero,
        }
    }

    /// Whether a denormal source keeps its value.
    #[inline(always)]
    pub fn reads_denormals(self, precision: Precision) -> bool {
        self.has(0x10 << precision as u32)
    }

    /// Whether a denormal result keeps its value.
    #[inline(always)]
    pub fn writes_denormals(self, precision: Precision) -> bool {
        self.has(0x20 << precision as u32)
    }

    #[inline(always)]
    pub(crate) fn is_ieee(self) -> bool {
        self.has(Mode::IEEE)
    }
}
