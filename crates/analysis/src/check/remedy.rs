//! What an instruction lacks, in terms of the rules. [`super::edits`] turns that into instructions.

use super::class::*;
use super::counters::{Counter, Waits};

/// What an instruction lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Remedy {
    /// The waits that must come first.
    pub waits: Waits,
    /// Classes of instruction that must come first: the waits on ALU counters, `WAIT_ALU` for all of them,
    /// `WRITES_ALL_VCC`, `SALU`, or `VALU` for one that is no `v_nop`.
    pub events: Class,
    /// How many more wait states, and VALU instructions, must come first.
    pub states: u8,
    pub valus: u8,
    /// The highest value for its own `wait_vdst`.
    pub wait_vdst: Option<u8>,
    /// Classes of instruction that must follow it: a wait on an ALU counter, `NOP` or `SETPRIO`.
    pub afterwards: Class,
}

impl Remedy {
    pub fn events(events: Class) -> Remedy {
        Remedy { events, ..Remedy::default() }
    }

    pub fn drain(counter: Counter) -> Remedy {
        let mut remedy = Remedy::default();
        remedy.waits.lower(counter, 0);
        remedy
    }

    pub fn and(&self, other: &Remedy) -> Remedy {
        Remedy {
            waits: self.waits.and(other.waits),
            events: self.events | other.events,
            states: self.states.max(other.states),
            valus: self.valus.max(other.valus),
            wait_vdst: self.wait_vdst.into_iter().chain(other.wait_vdst).min(),
            afterwards: self.afterwards | other.afterwards,
        }
    }

    /// Higher for a remedy that asks for more.
    pub fn weight(&self) -> u32 {
        let counts = self.waits.counts().map(|(_, count)| count).chain(self.wait_vdst);
        counts.map(|count| 64 - u32::from(count)).sum::<u32>()
            + u32::from(self.states + self.valus)
            + self.events.count_ones()
    }

    /// The classes of the instructions that it puts first.
    pub fn classes(&self) -> Class {
        let drains = |counter, class| if self.waits.get(counter) == Some(0) { class } else { 0 };
        let sdst = if self.events & SA_SDST_0 != 0 && self.events & VA_SDST_0 != 0 { ALL_SDST_0 } else { 0 };
        self.events | sdst | drains(Counter::Lds, LGKM_0) | drains(Counter::Store, VS_0)
    }
}
