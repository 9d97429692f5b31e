//! `vmcnt(0) lgkmcnt(1)` and `depctr_sa_sdst(0)`

use crate::assemble::{Cursor, Problem, Refusal};
use crate::tables::{Bits, Dialect};
use crate::{Processor, Text};

/// A counter that `s_waitcnt` or `s_waitcnt_depctr` (`s_wait_alu`) holds as a part of its constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Counter {
    /// `vmcnt`
    Vm,
    /// `expcnt`
    Exp,
    /// `lgkmcnt`
    Lgkm,
    /// `depctr_hold_cnt`
    HoldCnt,
    /// `depctr_sa_sdst`
    SaSdst,
    /// `depctr_va_vdst`
    VaVdst,
    /// `depctr_va_sdst`
    VaSdst,
    /// `depctr_va_ssrc`
    VaSsrc,
    /// `depctr_va_vcc`
    VaVcc,
    /// `depctr_vm_vsrc`
    VmVsrc,
}

type Counters = [(Counter, &'static str)];

const MEMORY: &Counters = &[(Counter::Vm, "vmcnt"), (Counter::Exp, "expcnt"), (Counter::Lgkm, "lgkmcnt")];
const ALU: &Counters = &[
    (Counter::HoldCnt, "depctr_hold_cnt"),
    (Counter::SaSdst, "depctr_sa_sdst"),
    (Counter::VaVdst, "depctr_va_vdst"),
    (Counter::VaSdst, "depctr_va_sdst"),
    (Counter::VaSsrc, "depctr_va_ssrc"),
    (Counter::VaVcc, "depctr_va_vcc"),
    (Counter::VmVsrc, "depctr_vm_vsrc"),
];

impl Counter {
    /// The value that waits for nothing; 0 if the processor has no such counter.
    #[inline]
    pub fn max(self, processor: Processor) -> u32 {
        self.bits(processor).max() as u32
    }

    /// Its value in an instruction's [`Field::Simm16`](crate::Field::Simm16).
    #[inline]
    pub fn get(self, processor: Processor, constant: u32) -> u32 {
        self.bits(processor).read(constant.into()) as u32
    }

    /// The constant with this counter changed.
    #[inline]
    pub fn set(self, processor: Processor, constant: u32, value: u32) -> u32 {
        let bits = self.bits(processor);
        constant & !bits.mask() as u32 | bits.place(value.into()) as u32
    }

    #[inline]
    fn bits(self, processor: Processor) -> Bits {
        Dialect::of(processor).counters[self as usize]
    }
}

/// The constant that waits for none of these counters.
fn no_wait(counters: &Counters, processor: Processor) -> u64 {
    counters.iter().fold(0, |all, (counter, _)| all | counter.bits(processor).mask() as u64)
}

pub fn has_spare_bits(value: u64, processor: Processor) -> bool {
    value & !no_wait(MEMORY, processor) != 0
}

pub fn print_memory(value: u64, processor: Processor, out: &mut Text) {
    print(MEMORY, value, processor, out);
}

pub fn print_alu(value: u64, processor: Processor, out: &mut Text) {
    if value & !no_wait(ALU, processor) == 0 { print(ALU, value, processor, out) } else { out.hex(value) }
}

/// Names the counters that are waited for, or all of them if none is.
fn print(counters: &Counters, value: u64, processor: Processor, out: &mut Text) {
    let waits = counters.iter().any(|(counter, _)| counter.get(processor, value as u32) != counter.max(processor));
    for &(counter, name) in counters {
        let (count, max) = (counter.get(processor, value as u32), counter.max(processor));
        if max != 0 && (count != max || !waits) {
            out.push(name);
            out.byte(b'(');
            out.decimal(count.into());
            out.push(") ");
        }
    }
    out.truncate(out.len() - 1);
}

pub fn parse_memory(cursor: &mut Cursor) -> Result<u64, Refusal> {
    parse(MEMORY, cursor)
}

pub fn parse_alu(cursor: &mut Cursor) -> Result<u64, Refusal> {
    parse(ALU, cursor)
}

fn parse(counters: &Counters, cursor: &mut Cursor) -> Result<u64, Refusal> {
    if !cursor.is_at_call() {
        return cursor.integer_in(-0x8000, 0xffff);
    }
    let (processor, mut seen) = (cursor.target.processor, 0);
    let mut value = no_wait(counters, processor) as u32;
    loop {
        let (start, word) = (cursor.start(), cursor.word());
        let (name, saturates) = word.strip_suffix(b"_sat").map_or((word, false), |name| (name, true));
        let found = counters.iter().find(|(counter, known)| known.as_bytes() == name && counter.max(processor) != 0);
        let &(counter, _) =
            found.ok_or(cursor.refuse_from(start, Problem::Expected("a counter of this instruction")))?;
        if seen >> counter as u32 & 1 == 1 && counters.len() == ALU.len() {
            return Err(cursor.refuse_from(start, Problem::Twice));
        }
        seen |= 1 << counter as u32;
        cursor.expect(b'(')?;
        let max = counter.max(processor);
        let count =
            if saturates { (cursor.integer()? as u64).min(max.into()) } else { cursor.integer_in(0, max.into())? };
        cursor.expect(b')')?;
        value = counter.set(processor, value, count as u32);
        if !(cursor.eat(b'&') || cursor.eat(b',') || cursor.is_at_call()) {
            return Ok(value.into());
        }
    }
}
