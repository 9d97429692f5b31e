//! What atomics compute.

use wavelens_isa::{Atomic, Number, Type};
use wavelens_meaning::{Direction, Float, Format};

/// An atomic operation on one type.
#[derive(Clone, Copy)]
pub(crate) struct Arithmetic {
    pub atomic: Atomic,
    pub ty: Type,
}

/// Whether denormal floats of 32 bits are taken for 0, going in and coming out.
#[derive(Clone, Copy, Default)]
pub(crate) struct Flush {
    pub inputs: bool,
    pub result: bool,
}

impl Arithmetic {
    /// The value that replaces `old`. Only the low bits of a result count.
    pub fn apply(self, old: u64, data: u64, second: u64, flush: Flush) -> u64 {
        let is_float = matches!(self.ty.number, Number::Float | Number::BrainFloat);
        let equals = |other| if is_float { self.float(old, flush) == self.float(other, flush) } else { old == other };
        match self.atomic {
            Atomic::Swap => data,
            Atomic::CompareSwap => {
                if equals(second) {
                    data
                } else {
                    old
                }
            }
            Atomic::CompareFirstSwap => {
                if equals(data) {
                    second
                } else {
                    old
                }
            }
            Atomic::SwapIfNegative => {
                let chosen = (data >> 31 & 0x1_0000_0001) * 0xffff_ffff;
                old & !chosen | data & chosen & 0x7fff_ffff_7fff_ffff
            }
            Atomic::Add if is_float => self.float_sum(old, data, flush),
            Atomic::Add => old.wrapping_add(data),
            Atomic::Subtract => old.wrapping_sub(data),
            Atomic::SubtractFrom => data.wrapping_sub(old),
            Atomic::SubtractClamped => old.saturating_sub(data),
            Atomic::SubtractIfNoLess => old.checked_sub(data).unwrap_or(old),
            Atomic::SubtractOrAdd => old.checked_sub(data).unwrap_or(old.wrapping_add(second)),
            Atomic::Increment => {
                if old >= data {
                    0
                } else {
                    old + 1
                }
            }
            Atomic::Decrement => {
                if old == 0 || old > data {
                    data
                } else {
                    old - 1
                }
            }
            Atomic::Min | Atomic::Max => {
                if self.prefers(data, old, flush) {
                    data
                } else {
                    old
                }
            }
            Atomic::And => old & data,
            Atomic::Or => old | data,
            Atomic::Xor => old ^ data,
            Atomic::MaskOr => old & !data | second,
        }
    }

    /// Whether a minimum or a maximum takes the new value. A number beats a NaN.
    fn prefers(self, new: u64, old: u64, flush: Flush) -> bool {
        let order = match self.ty.number {
            Number::Float => match (self.float(new, flush), self.float(old, flush)) {
                (new, old) if new.is_nan() || old.is_nan() => return !new.is_nan(),
                (new, old) => new.total_cmp(&old),
            },
            Number::Signed if self.ty.bits == 32 => (new as i32).cmp(&(old as i32)),
            Number::Signed => (new as i64).cmp(&(old as i64)),
            _ => new.cmp(&old),
        };
        if self.atomic == Atomic::Min { order.is_lt() } else { order.is_gt() }
    }

    fn float(self, bits: u64, flush: Flush) -> f64 {
        if self.ty.bits == 64 {
            f64::from_bits(bits)
        } else {
            f32::from_bits(bits as u32).flush_unless(!flush.inputs).into()
        }
    }

    fn float_sum(self, a: u64, b: u64, flush: Flush) -> u64 {
        let by_halves = |format: Format| {
            let sum = |at: u32| format.widen((a >> at) as u32) + format.widen((b >> at) as u32);
            [0, 16].map(|at| u64::from(format.narrow(sum(at), Direction::Nearest, false)) << at).iter().sum()
        };
        match (self.ty.number, self.ty.bits) {
            (_, 64) => (f64::from_bits(a) + f64::from_bits(b)).to_bits(),
            (_, 32) => {
                (self.float(a, flush) as f32 + self.float(b, flush) as f32).flush_unless(!flush.result).to_bits().into()
            }
            (Number::Float, _) => by_halves(Format::F16),
            _ => by_halves(Format::BF16),
        }
    }
}
