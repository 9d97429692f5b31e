//! The memory counters, and the instructions that wait on them.

use wavelens_isa::{self as isa, Field, Instruction, Processor};

use crate::check::class::NAMED;

/// A count of operations that have been issued and are not done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Counter {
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

/// Each counter, its names before and from gfx12, and from gfx12 the value that waits for nothing.
const COUNTERS: [(Counter, &str, &str, u8); 10] = [
    (Counter::Load, "vmcnt", "loadcnt", 63),
    (Counter::Store, "vscnt", "storecnt", 63),
    (Counter::Export, "expcnt", "expcnt", 7),
    (Counter::Lds, "lgkmcnt", "dscnt", 63),
    (Counter::Sample, "", "samplecnt", 63),
    (Counter::Bvh, "", "bvhcnt", 7),
    (Counter::Scalar, "", "kmcnt", 31),
    (Counter::Address, "", "xcnt", 63),
    (Counter::Async, "", "asynccnt", 63),
    (Counter::Tensor, "", "tensorcnt", 63),
];

/// The counters that `s_waitcnt` holds.
const PACKED: [(Counter, isa::Counter); 3] =
    [(Counter::Load, isa::Counter::Vm), (Counter::Export, isa::Counter::Exp), (Counter::Lds, isa::Counter::Lgkm)];

impl Counter {
    /// What a processor's manual calls it.
    pub fn name(self, processor: Processor) -> &'static str {
        let (_, old, new, _) = COUNTERS[self as usize];
        if processor.has_split_counters() || old.is_empty() { new } else { old }
    }

    /// The highest count. A wait for it waits for nothing.
    pub fn max(self, processor: Processor) -> u8 {
        match PACKED.iter().find(|(counter, _)| *counter == self) {
            Some((_, field)) if !processor.has_split_counters() => field.max(processor) as u8,
            _ => COUNTERS[self as usize].3,
        }
    }

    pub(in crate::check) fn find(name: &str) -> Option<Counter> {
        COUNTERS.iter().find(|(_, old, new, _)| name == *old || name == *new).map(|row| row.0)
    }
}

/// How an instruction's constant holds its counts.
#[derive(Clone, Copy)]
pub(in crate::check) enum WaitForm {
    Packed,
    Single(Counter),
    /// This counter in the high byte, dscnt in the low.
    WithLds(Counter),
    /// A register is added to the constant.
    WithRegister(Counter),
    Idle,
}

/// A count for each counter that is waited on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waits([u8; COUNTERS.len()]);

impl Default for Waits {
    fn default() -> Waits {
        Waits::NONE
    }
}

impl Waits {
    pub(in crate::check) const NONE: Waits = Waits([u8::MAX; COUNTERS.len()]);
    pub(in crate::check) const IDLE: Waits = Waits([0; COUNTERS.len()]);

    /// What an instruction is sure to wait for before it goes on.
    pub fn of(instruction: &Instruction) -> Waits {
        let processor = instruction.target().processor;
        let constant = instruction.field(Field::Simm16).unwrap_or(0);
        let mut waits = Waits::NONE;
        let mut set = |counter: Counter, count: u32| {
            let max = counter.max(processor);
            if count as u8 & max < max {
                waits.lower(counter, count as u8 & max);
            }
        };
        match instruction.mnemonic().and_then(|mnemonic| NAMED.get(mnemonic).wait) {
            Some(WaitForm::Packed) if !processor.has_split_counters() => {
                PACKED.iter().for_each(|&(counter, field)| set(counter, field.get(processor, constant)));
            }
            Some(WaitForm::Packed | WaitForm::Idle) => return Waits::IDLE,
            Some(WaitForm::Single(counter)) => set(counter, constant),
            Some(WaitForm::WithLds(counter)) => {
                set(counter, constant >> 8);
                set(Counter::Lds, constant);
            }
            Some(WaitForm::WithRegister(counter)) => {
                let mut is_null = true;
                instruction.accesses(|_| is_null = false);
                if is_null {
                    set(counter, constant);
                }
            }
            None => instruction.field(Field::WaitExp).into_iter().for_each(|count| set(Counter::Export, count)),
        }
        waits
    }

    /// The count that it waits for on one counter.
    #[inline]
    pub fn get(&self, counter: Counter) -> Option<u8> {
        Some(self.0[counter as usize]).filter(|&count| count != u8::MAX)
    }

    /// Each counter that it waits on, with its count.
    pub fn counts(&self) -> impl Iterator<Item = (Counter, u8)> + Clone {
        COUNTERS.iter().filter_map(|&(counter, ..)| Some((counter, self.get(counter)?)))
    }

    pub(in crate::check) fn lower(&mut self, counter: Counter, count: u8) {
        self.0[counter as usize] = self.0[counter as usize].min(count);
    }

    pub(in crate::check) fn and(mut self, other: Waits) -> Waits {
        other.counts().for_each(|(counter, count)| self.lower(counter, count));
        self
    }

    pub(in crate::check) fn without(mut self, counter: Counter) -> Waits {
        self.0[counter as usize] = u8::MAX;
        self
    }

    /// The fewest instructions that make these waits.
    pub(in crate::check) fn spell(self, processor: Processor) -> Vec<String> {
        let name = |counter: Counter| counter.name(processor);
        if !processor.has_split_counters() {
            let packed = self.without(Counter::Store);
            let fields: String =
                packed.counts().map(|(counter, count)| format!(" {}({count})", name(counter))).collect();
            let stores = self.get(Counter::Store).map(|count| format!("s_waitcnt_vscnt null, {count:#x}"));
            return (!fields.is_empty()).then(|| format!("s_waitcnt{fields}")).into_iter().chain(stores).collect();
        }
        let (mut lines, mut rest) = (Vec::new(), self);
        let sharing =
            [Counter::Load, Counter::Store].into_iter().find_map(|counter| Some((counter, self.get(counter)?)));
        if let (Some((counter, count)), Some(lds)) = (sharing, self.get(Counter::Lds)) {
            lines.push(format!("s_wait_{}_dscnt {:#x}", name(counter), u16::from_le_bytes([lds, count])));
            rest = rest.without(counter).without(Counter::Lds);
        }
        lines.extend(rest.counts().map(|(counter, count)| format!("s_wait_{} {count:#x}", name(counter))));
        lines
    }
}
