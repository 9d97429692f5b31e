//! The formats that typed buffer instructions convert from and to.

use wavelens_isa::Processor;
use wavelens_meaning::Direction;

const HALF: wavelens_meaning::Format = wavelens_meaning::Format::F16;

/// How the components of one element lie in memory.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    /// Their bits, from the lowest.
    widths: &'static [u32],
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// An integer that stands for a float from 0 or -1 to 1.
    Normalised {
        is_signed: bool,
    },
    /// An integer that stands for the same float.
    Scaled {
        is_signed: bool,
    },
    Integer {
        is_signed: bool,
    },
    Float,
}

/// By the number of the data format.
#[rustfmt::skip]
const WIDTHS: [&[u32]; 15] = [
    &[], &[8], &[16], &[8, 8], &[32], &[16, 16], &[11, 11, 10], &[10, 11, 11], &[2, 10, 10, 10], &[10, 10, 10, 2],
    &[8; 4], &[32; 2], &[16; 4], &[32; 3], &[32; 4],
];

/// The selects that leave each component in its place.
pub(crate) const IN_ORDER: u32 = 0o7654;

impl Format {
    /// `None` if the number names no format.
    pub fn of(processor: Processor, number: u32) -> Option<Format> {
        let (data, number) = processor.buffer_format(number)?;
        let is_signed = number & 1 == 1;
        let kind = match number {
            0 | 1 => Kind::Normalised { is_signed },
            2 | 3 => Kind::Scaled { is_signed },
            4 | 5 => Kind::Integer { is_signed },
            7 => Kind::Float,
            _ => return None,
        };
        let widths = *WIDTHS.get(data as usize).filter(|widths| !widths.is_empty())?;
        (kind != Kind::Float || widths.iter().all(|&width| width >= 10)).then_some(Format { widths, kind })
    }

    pub fn bytes(self) -> usize {
        self.widths.iter().sum::<u32>() as usize / 8
    }

    /// The value of the component that a select names; in 16 bits if `is_short`.
    pub fn unpack(self, element: u128, select: u32, is_short: bool) -> u32 {
        let index = select.wrapping_sub(4) as usize;
        let is_one = select == 1 || select == 7;
        let (width, shift) = match self.widths.get(index) {
            Some(&width) => (width, self.widths[..index].iter().sum::<u32>()),
            None if matches!(self.kind, Kind::Integer { .. }) => return is_one.into(),
            None => return float_bits(is_one.into(), is_short),
        };
        let bits = (element >> shift) as u32 & !0 >> (32 - width);
        let integer =
            |is_signed| if is_signed { i64::from((bits << (32 - width)) as i32 >> (32 - width)) } else { bits.into() };
        let float = match self.kind {
            Kind::Integer { is_signed } => return integer(is_signed) as u32,
            Kind::Normalised { is_signed } => {
                (integer(is_signed) as f32 / *range(width, is_signed).end() as f32).max(-1.)
            }
            Kind::Scaled { is_signed } => integer(is_signed) as f32,
            Kind::Float if width == 32 => f32::from_bits(bits),
            // The floats of 10 and 11 bits are halves without a sign and without their last bits.
            Kind::Float => HALF.widen(bits << 15u32.saturating_sub(width)),
        };
        float_bits(float, is_short)
    }

    /// An element from the values of its components.
    pub fn pack(self, values: [u32; 4], is_short: bool) -> u128 {
        self.widths.iter().zip(values).rev().fold(0, |element, (&width, value)| {
            let float = if is_short { HALF.widen(value) } else { f32::from_bits(value) };
            let clamped =
                |value: i64, is_signed| value.clamp(*range(width, is_signed).start(), *range(width, is_signed).end());
            let bits = match self.kind {
                Kind::Integer { is_signed: true } if is_short => clamped((value as i16).into(), true),
                Kind::Integer { is_signed: true } => clamped((value as i32).into(), true),
                Kind::Integer { is_signed: false } => clamped(value.into(), false),
                Kind::Normalised { is_signed } => {
                    let scaled = f64::from(float.clamp(-1., 1.)) * *range(width, is_signed).end() as f64;
                    clamped(scaled.round_ties_even() as i64, is_signed)
                }
                Kind::Scaled { is_signed } => clamped(float as i64, is_signed),
                Kind::Float if width == 32 => float.to_bits().into(),
                Kind::Float if width == 16 => float_bits(float, true).into(),
                Kind::Float => (float_bits(float.max(0.), true) >> (15 - width)).into(),
            };
            element << width | u128::from(bits as u32 & !0 >> (32 - width))
        })
    }
}

fn range(width: u32, is_signed: bool) -> std::ops::RangeInclusive<i64> {
    if is_signed { -(1 << (width - 1))..=(1 << (width - 1)) - 1 } else { 0..=(1 << width) - 1 }
}

fn float_bits(value: f32, is_short: bool) -> u32 {
    if is_short { HALF.narrow(value, Direction::Nearest, false) } else { value.to_bits() }
}
