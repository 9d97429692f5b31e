//! The instructions that wait on the memory counters.

pub use wavelens_isa::MemoryCounter as Counter;
use wavelens_isa::{Field, Instruction, Opcode, Processor, Wait};

/// A count for each counter that is waited on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waits([u8; Counter::ALL.len()]);

impl Default for Waits {
    fn default() -> Waits {
        Waits::NONE
    }
}

impl Waits {
    pub(in crate::check) const NONE: Waits = Waits([u8::MAX; Counter::ALL.len()]);
    pub(in crate::check) const IDLE: Waits = Waits([0; Counter::ALL.len()]);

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
        match instruction.opcode().and_then(Opcode::wait) {
            Some(Wait::Packed) if !processor.has_split_counters() => {
                Counter::PACKED.iter().for_each(|&(counter, field)| set(counter, field.get(processor, constant)));
            }
            Some(Wait::Packed | Wait::Idle) => return Waits::IDLE,
            Some(Wait::Single(counter)) => set(counter, constant),
            Some(Wait::WithLds(counter)) => {
                set(counter, constant >> 8);
                set(Counter::Lds, constant);
            }
            Some(Wait::WithRegister(counter)) => {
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

    /// Whether it waits until a counter is at most `count`.
    #[inline]
    pub(in crate::check) fn reaches(&self, counter: Counter, count: u8) -> bool {
        self.get(counter).is_some_and(|own| own <= count)
    }

    /// Each counter that it waits on, with its count.
    pub fn counts(&self) -> impl Iterator<Item = (Counter, u8)> + Clone {
        Counter::ALL.into_iter().filter_map(|counter| Some((counter, self.get(counter)?)))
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
