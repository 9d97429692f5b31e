//! The functions of a lane that come before and after a line: parts of registers, signs, narrow floats and clamps.

use std::marker::PhantomData;

use wavelens_meaning::{Context, Float, Format, Input, Lanewise, Mode, Output, Precision};

#[inline(always)]
fn word(value: u32) -> Output {
    Output { value: value.into(), mask: false }
}

/// Takes a run of bits from two words, and applies `abs` and `neg` to it.
#[derive(Clone, Copy)]
pub struct Extract {
    pub shift: u32,
    pub width: u32,
    pub extends_sign: bool,
    pub cleared: u32,
    pub inverted: u32,
}

impl Extract {
    /// The low word as it is.
    pub const WORD: Extract = Extract { shift: 0, width: 32, extends_sign: false, cleared: 0, inverted: 0 };

    #[inline(always)]
    pub fn apply(&self, low: u32, high: u32) -> u32 {
        let unused = 32 - self.width;
        let at_top = (low >> self.shift | high << 1 << (31 - self.shift)) << unused;
        let bits = if self.extends_sign { (at_top as i32 >> unused) as u32 } else { at_top >> unused };
        bits & !self.cleared ^ self.inverted
    }
}

impl Lanewise for Extract {
    const READS: [usize; 4] = [2, 0, 0, 0];
    const WRITES: usize = 1;

    #[inline(always)]
    fn lane(&self, Input { values: [words, ..], .. }: Input, _: &Context) -> Output {
        word(self.apply(words as u32, (words >> 32) as u32))
    }
}

/// Applies `abs` and `neg` to a whole word.
#[derive(Clone, Copy)]
pub struct Signs(pub Extract);

impl Lanewise for Signs {
    const READS: [usize; 4] = [1, 0, 0, 0];
    const WRITES: usize = 1;

    #[inline(always)]
    fn lane(&self, Input { values: [low, ..], .. }: Input, _: &Context) -> Output {
        word(Extract { cleared: self.0.cleared, inverted: self.0.inverted, ..Extract::WORD }.apply(low as u32, 0))
    }
}

/// Extracts a float of 16 bits or fewer, and makes an f32 of it.
#[derive(Clone, Copy)]
pub struct Widen(pub Extract, pub Format);

impl Lanewise for Widen {
    const READS: [usize; 4] = Extract::READS;
    const WRITES: usize = 1;

    #[inline(always)]
    fn lane(&self, input: Input, context: &Context) -> Output {
        let (Widen(extract, format), mode) = (self, context.mode);
        let code = extract.lane(input, context).value as u32;
        word(format.widen(if mode.reads_denormals(Precision::Other) { code } else { format.flush(code) }).to_bits())
    }
}

/// Applies `mul:2` or its kin, then `clamp`.
#[derive(Clone, Copy)]
pub struct Finish<T> {
    pub factor: Option<f64>,
    /// The part of the mode that can turn the factor off; none where it always works.
    pub switched_by: Option<Precision>,
    pub clamps: bool,
    pub ty: PhantomData<T>,
}

impl<T: Float> Lanewise for Finish<T> {
    const READS: [usize; 4] = [Self::WRITES, 0, 0, 0];
    const WRITES: usize = size_of::<T>() / 4;

    #[inline(always)]
    fn lane(&self, input: Input, &Context { mode, .. }: &Context) -> Output {
        let mut value = T::with_bits(input.values[0]);
        let is_off = self.switched_by.is_some_and(|part| mode.writes_denormals(part) || mode.has(Mode::IEEE));
        if let Some(factor) = self.factor.filter(|_| !is_off) {
            value = (value * T::nearest(factor)).flush_unless(false) + T::ZERO;
        }
        if self.clamps && (mode.has(Mode::DX10_CLAMP) || !value.is_nan()) {
            value = if value > T::ONE {
                T::ONE
            } else if value > T::ZERO {
                value
            } else {
                T::ZERO
            };
        }
        Output { value: value.bits(), mask: false }
    }
}

/// Rounds an f32 to a format of 16 bits or fewer.
#[derive(Clone, Copy)]
pub struct Narrow(pub Format);

impl Lanewise for Narrow {
    const READS: [usize; 4] = [1, 0, 0, 0];
    const WRITES: usize = 1;

    #[inline(always)]
    fn lane(&self, input: Input, &Context { mode, rounding, .. }: &Context) -> Output {
        let code = self.0.narrow(f32::with_bits(input.values[0]), rounding.direction, mode.has(Mode::FP16_OVERFLOW));
        word(if mode.writes_denormals(Precision::Other) { code } else { self.0.flush(code) })
    }
}

/// Extracts a run of bits, and puts it into a register.
#[derive(Clone, Copy)]
pub struct Deposit {
    pub bits: Extract,
    pub shift: u32,
    /// The bits of the register that stay.
    pub kept: u32,
}

impl Lanewise for Deposit {
    const READS: [usize; 4] = [1, 0, 0, 1];
    const WRITES: usize = 1;

    #[inline(always)]
    fn lane(&self, input: Input, context: &Context) -> Output {
        word((self.bits.lane(input, context).value as u32) << self.shift | input.values[3] as u32 & self.kept)
    }
}
