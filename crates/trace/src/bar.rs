//! What a timeline shows: who ran where, and when.

use crate::program::{ShaderId, Site};

/// Where a wave sits in its shader engine.
#[derive(Clone, Copy, Debug, Default)]
pub struct HardwareId {
    pub array: u8,
    /// The CU; from gfx10 on, the WGP.
    pub unit: u8,
    pub simd: u8,
    pub slot: u8,
}

impl HardwareId {
    pub const COUNT: usize = 1 << 12;

    pub fn index(self) -> usize {
        let [array, unit, simd, slot] = [self.array, self.unit, self.simd, self.slot].map(usize::from);
        (array << 11 | unit << 7 | simd << 5 | slot) % HardwareId::COUNT
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// A wave that was walked.
    Wave(ShaderId),
    /// Another wave, with its entry address or 0.
    WaveAt(u64),
    /// A slow instruction of a wave.
    Instruction(Site),
}

/// A bar of the timeline.
#[derive(Clone, Copy, Debug)]
pub struct Bar {
    pub id: HardwareId,
    pub start: u64,
    pub end: u64,
    pub subject: Subject,
}
