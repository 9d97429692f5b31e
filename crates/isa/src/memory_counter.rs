//! The counters of memory operations in flight.

use crate::{Counter, Processor};

/// A count of operations that have been issued and are not done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum MemoryCounter {
    /// vmcnt, or loadcnt from gfx12.
    Load,
    /// vscnt, or storecnt from gfx12.
    Store,
    /// expcnt.
    Export,
    /// lgkmcnt, or dscnt from gfx12.
    Lds,
    /// samplecnt.
    Sample,
    /// bvhcnt.
    Bvh,
    /// kmcnt.
    Scalar,
    /// xcnt.
    Address,
    /// asynccnt.
    Async,
    /// tensorcnt.
    Tensor,
}

impl MemoryCounter {
    /// All of them, in order.
    pub const ALL: [MemoryCounter; 10] = {
        use MemoryCounter::*;
        [Load, Store, Export, Lds, Sample, Bvh, Scalar, Address, Async, Tensor]
    };

    /// Those that `s_waitcnt` holds, each with its field there.
    #[doc(hidden)]
    pub const PACKED: [(MemoryCounter, Counter); 3] =
        [(Self::Load, Counter::Vm), (Self::Export, Counter::Exp), (Self::Lds, Counter::Lgkm)];

    /// What a processor's manual calls it.
    pub fn name(self, processor: Processor) -> &'static str {
        match (self, processor.has_split_counters()) {
            (Self::Load, false) => "vmcnt",
            (Self::Load, true) => "loadcnt",
            (Self::Store, false) => "vscnt",
            (Self::Store, true) => "storecnt",
            (Self::Lds, false) => "lgkmcnt",
            (Self::Lds, true) => "dscnt",
            (Self::Export, _) => "expcnt",
            (Self::Sample, _) => "samplecnt",
            (Self::Bvh, _) => "bvhcnt",
            (Self::Scalar, _) => "kmcnt",
            (Self::Address, _) => "xcnt",
            (Self::Async, _) => "asynccnt",
            (Self::Tensor, _) => "tensorcnt",
        }
    }

    /// The highest count. A wait for it waits for nothing.
    #[inline]
    pub fn max(self, processor: Processor) -> u8 {
        match (Self::PACKED.iter().find(|(counter, _)| *counter == self), self) {
            (Some((_, field)), _) if !processor.has_split_counters() => field.max(processor) as u8,
            (_, Self::Export | Self::Bvh) => 7,
            (_, Self::Scalar) => 31,
            _ => 63,
        }
    }
}
