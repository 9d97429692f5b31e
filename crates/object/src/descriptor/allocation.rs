//! The registers that a descriptor allocates, and those that code needs.

use wavelens_isa::{File, Setting, Target};

use super::{Descriptor, Field, extra_sgprs};

/// How many registers some code uses: in each file, one more than the highest number that it names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterCounts {
    /// VGPRs, without the AGPRs.
    pub vgprs: u32,
    /// AGPRs.
    pub agprs: u32,
    /// Numbered SGPRs.
    pub sgprs: u32,
    /// Whether it uses vcc, which before gfx10 takes two more SGPRs.
    pub uses_vcc: bool,
}

impl Descriptor {
    /// How many registers of a file the kernel's code may name. It takes the kernel's
    /// [`allocation_target`](crate::CodeObject::allocation_target), as [`Descriptor::totals`] does.
    pub fn allocation(&self, file: File, target: Target, uses_vcc: bool) -> u32 {
        match file {
            File::Vector => self.vgprs_and_agprs().0,
            File::Accumulator => self.vgprs_and_agprs().1,
            File::Scalar => (self.wave_sgprs() - self.special_sgprs(target, uses_vcc)).min(self.processor.sgpr_count()),
        }
    }

    /// How many SGPRs the hardware hands a wave, with the special ones.
    pub fn wave_sgprs(&self) -> u32 {
        self.sgprs().map_or(u32::MAX, |asked| asked.next_multiple_of(self.processor.sgpr_granule()))
    }

    /// The vector registers and the SGPRs that such code takes of this kernel's allocation, as a compiler counts them.
    #[doc(hidden)]
    pub fn totals(&self, counts: RegisterCounts, target: Target) -> (u32, u32) {
        let vectors = match self.accum_offset() {
            Some(split) if counts.agprs > 0 => split + counts.agprs,
            _ => counts.vgprs.max(counts.agprs),
        };
        (vectors, counts.sgprs + self.special_sgprs(target, counts.uses_vcc))
    }

    /// vcc, xnack_mask and flat_scratch lie at the top of a wave's SGPRs.
    fn special_sgprs(&self, target: Target, uses_vcc: bool) -> u32 {
        let may_replay = self.processor.has_xnack() && target.xnack != Setting::Off;
        extra_sgprs(self.processor, uses_vcc, self.get(Field::FlatScratchInit) != 0, may_replay)
    }
}
