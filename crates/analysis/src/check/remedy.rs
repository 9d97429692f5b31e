//! What an instruction lacks, in terms of the rules. [`super::edits`] turns that into instructions.

use super::class::*;
use super::counters::{Counter, Waits};

/// What an instruction lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Remedy {
    /// The waits that must come first.
    pub waits: Waits,
    /// Classes of instruction that must come first: the waits on ALU counters, `WAIT_ALU` for all of them,
    /// `WRITES_ALL_VCC`, `WRITE_BACK`, `SALU`, or `VALU` for one that is no `v_nop`.
    pub events: Class,
    /// How many more wait states, and VALU instructions, must come first.
    pub states: u8,
    pub valus: u8,
    /// The waits on va_vdst and vm_vsrc that must come first, where a count above 0 may do.
    pub alu_counts: AluCounts,
    /// The highest value for its own `wait_vdst`.
    pub wait_vdst: Option<u8>,
    /// Classes of instruction that must follow it: a wait on an ALU counter, `WAIT`, `NOP`, `V_NOP` or `SETPRIO`.
    pub afterwards: Class,
}

/// Counts for the two counters of expert scheduling.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct AluCounts {
    pub va_vdst: Option<u8>,
    pub vm_vsrc: Option<u8>,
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
        let lower = |a: Option<u8>, b: Option<u8>| a.into_iter().chain(b).min();
        Remedy {
            waits: self.waits.and(other.waits),
            events: self.events | other.events,
            states: self.states.max(other.states),
            valus: self.valus.max(other.valus),
            alu_counts: AluCounts {
                va_vdst: lower(self.alu_counts.va_vdst, other.alu_counts.va_vdst),
                vm_vsrc: lower(self.alu_counts.vm_vsrc, other.alu_counts.vm_vsrc),
            },
            wait_vdst: lower(self.wait_vdst, other.wait_vdst),
            afterwards: self.afterwards | other.afterwards,
        }
    }

    /// Higher for a remedy that asks for more.
    pub fn weight(&self) -> u32 {
        let alu_counts = [self.wait_vdst, self.alu_counts.va_vdst, self.alu_counts.vm_vsrc];
        let counts = self.waits.counts().map(|(_, count)| count).chain(alu_counts.into_iter().flatten());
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
