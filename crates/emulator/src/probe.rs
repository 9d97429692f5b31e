//! The one interface through which a run is observed.

use wavelens_isa::{Instruction, Unit};

use crate::wave::{Lanes, Wave};
use crate::{Addresses, WaveId};

/// Sees what the waves of one thread do. A run without probes pays nothing for them.
///
/// A workgroup stays on one thread, but a thread may take turns among several, and among their waves.
#[allow(unused_variables)]
pub trait Probe: Send {
    /// A wave is about to start, with its registers set up. Every wave of a workgroup starts before any runs.
    fn wave_started(&mut self, id: WaveId, wave: &Wave) {}

    /// An ALU instruction, a wait or a hint is about to run, with no indexing on. `sites` starts with it, and has what
    /// follows. Returns how many such instructions are to run with no call of [`Probe::before`] and [`Probe::after`].
    fn pass_over(&mut self, id: WaveId, sites: &[Option<Site>], wave: &Wave) -> usize {
        0
    }

    /// An instruction is about to run. Waits and `s_nop` come too; what `s_setvskip` skips does not.
    fn before(&mut self, id: WaveId, site: &Site, wave: &Wave) {}

    /// That instruction is about to touch memory. It may do so more than once, as a copy to LDS does.
    fn access(&mut self, access: &Access) {}

    /// That instruction has run. A wait at a barrier has then only begun.
    fn after(&mut self, id: WaveId, site: &Site, wave: &Wave) {}

    /// A wave has told a barrier that it has arrived. The workgroup's own barrier is -1.
    fn barrier_signalled(&mut self, id: WaveId, barrier: i32) {}

    /// Every member of a barrier has arrived or ended.
    fn barrier_completed(&mut self, workgroup: [u32; 3], barrier: i32) {}

    /// A wave goes on after waiting for a barrier.
    fn barrier_passed(&mut self, id: WaveId, barrier: i32) {}

    /// A wave has ended.
    fn wave_ended(&mut self, id: WaveId) {}

    /// The last wave of a workgroup has ended.
    fn workgroup_ended(&mut self, workgroup: [u32; 3]) {}
}

/// An instruction that has been decoded.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    /// Counts from 0 on each thread, with few gaps, so that a probe can keep a table by it.
    pub index: usize,
    /// Its address in memory. [`Dispatch::place_of`](crate::Dispatch::place_of) gives the one in the file.
    pub address: u64,
    /// The instruction.
    pub instruction: Instruction,
}

/// What the lanes of a wave do to memory in one step.
#[derive(Clone, Copy, Debug)]
pub struct Access<'a> {
    /// What they do, and with what.
    pub effect: Effect<'a>,
    /// The flat address of each lane, which [`Owner::of`](crate::Owner::of) explains. It may be out of bounds.
    pub addresses: &'a Addresses,
    /// The lanes that take part, without those that a descriptor's range check drops. A scalar access is lane 0.
    pub lanes: u64,
    /// The bytes at each address.
    pub bytes: usize,
    /// How many words of the instruction's data come before these.
    pub first_word: usize,
    /// Whether it goes past the nearest cache, as volatile and atomic accesses do.
    pub is_coherent: bool,
}

/// What an access does.
#[derive(Clone, Copy, Debug)]
pub enum Effect<'a> {
    /// It reads.
    Load,
    /// It writes these words; of one or two bytes, the low ones.
    Store(&'a [Lanes]),
    /// It reads and writes in one step.
    Atomic,
}

impl Site {
    /// Whether its instruction works on lanes.
    pub(crate) fn is_vector(&self) -> bool {
        !matches!(self.instruction.unit(), Unit::Control | Unit::Salu | Unit::Smem)
    }
}
