//! The types of the numbers that arguments and buffers hold.

use std::fmt;
use std::str::FromStr;

use wavelens_base::{Error, Result};
use wavelens_meaning::{Direction, Format};

/// A number, before it has a type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// A whole number.
    Integer(i128),
    /// A float.
    Float(f64),
}

impl Number {
    /// The nearest float.
    pub fn as_float(self) -> f64 {
        match self {
            Number::Integer(value) => value as f64,
            Number::Float(value) => value,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Number::Integer(value) => write!(f, "{value}"),
            Number::Float(value) => write!(f, "{value:?}"),
        }
    }
}

impl FromStr for Number {
    type Err = Error;

    /// Reads `7`, `-0x10`, `0.5`, `1e-5`, `inf` and `nan`.
    fn from_str(text: &str) -> Result<Number> {
        let lower = text.to_ascii_lowercase().replace('_', "");
        let integer = match lower.split_once("0x") {
            Some((sign @ ("" | "-" | "+"), digits)) => i128::from_str_radix(&format!("{sign}{digits}"), 16),
            _ => lower.parse(),
        };
        (integer.map(Number::Integer).ok().or_else(|| lower.parse().ok().map(Number::Float)))
            .ok_or_else(|| Error::usage(format_args!("`{text}` is no number")))
    }
}

/// The type of a number in memory. Floats of under 8 bits are packed, from the lowest bit up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Element {
    /// A signed integer of 8 bits.
    I8,
    /// A signed integer of 16 bits.
    I16,
    /// A signed integer of 32 bits.
    I32,
    /// A signed integer of 64 bits.
    I64,
    /// An unsigned integer of 8 bits.
    U8,
    /// An unsigned integer of 16 bits.
    U16,
    /// An unsigned integer of 32 bits.
    U32,
    /// An unsigned integer of 64 bits.
    U64,
    /// IEEE half precision.
    F16,
    /// The upper half of an `f32`.
    Bf16,
    /// IEEE single precision.
    F32,
    /// IEEE double precision.
    F64,
    /// E4M3 of the Open Compute Project, as on gfx950 and gfx12.
    Fp8,
    /// E5M2 of the Open Compute Project.
    Bf8,
    /// E4M3 as on gfx942.
    Fp8Fnuz,
    /// E5M2 as on gfx942.
    Bf8Fnuz,
    /// E2M3
    Fp6,
    /// E3M2
    Bf6,
    /// E2M1
    Fp4,
}

/// Each type with its name, its bits, and NumPy's code for it, or for the integers that hold its bits.
const ELEMENTS: [(Element, &str, u32, &str); 19] = [
    (Element::I8, "i8", 8, "|i1"),
    (Element::I16, "i16", 16, "<i2"),
    (Element::I32, "i32", 32, "<i4"),
    (Element::I64, "i64", 64, "<i8"),
    (Element::U8, "u8", 8, "|u1"),
    (Element::U16, "u16", 16, "<u2"),
    (Element::U32, "u32", 32, "<u4"),
    (Element::U64, "u64", 64, "<u8"),
    (Element::F16, "f16", 16, "<f2"),
    (Element::Bf16, "bf16", 16, "<u2"),
    (Element::F32, "f32", 32, "<f4"),
    (Element::F64, "f64", 64, "<f8"),
    (Element::Fp8, "fp8", 8, "|u1"),
    (Element::Bf8, "bf8", 8, "|u1"),
    (Element::Fp8Fnuz, "fp8fnuz", 8, "|u1"),
    (Element::Bf8Fnuz, "bf8fnuz", 8, "|u1"),
    (Element::Fp6, "fp6", 6, "|u1"),
    (Element::Bf6, "bf6", 6, "|u1"),
    (Element::Fp4, "fp4", 4, "|u1"),
];

impl Element {
    /// The type with a name such as `f32`, in any letter case.
    pub fn find(name: &str) -> Option<Element> {
        ELEMENTS.iter().find(|row| row.1.eq_ignore_ascii_case(name)).map(|row| row.0)
    }

    /// The type that NumPy calls so, as in `<f4`.
    pub fn of_numpy(code: &str) -> Option<Element> {
        ELEMENTS.iter().find(|row| row.3 == code).map(|row| row.0)
    }

    /// Such as `f32`.
    pub fn name(self) -> &'static str {
        ELEMENTS[self as usize].1
    }

    /// Its size.
    pub fn bits(self) -> u32 {
        ELEMENTS[self as usize].2
    }

    pub(crate) fn numpy(self) -> &'static str {
        ELEMENTS[self as usize].3
    }

    /// Whether it is a float.
    pub fn is_float(self) -> bool {
        self as usize >= Element::F16 as usize
    }

    /// The number that these bits stand for.
    pub fn value(self, bits: u64) -> Number {
        let unused = 64 - self.bits();
        match self {
            _ if let Some(format) = self.format() => Number::Float(format.widen(bits as u32).into()),
            Element::F32 => Number::Float(f32::from_bits(bits as u32).into()),
            Element::F64 => Number::Float(f64::from_bits(bits)),
            Element::U8 | Element::U16 | Element::U32 | Element::U64 => Number::Integer(bits.into()),
            _ => Number::Integer(((bits << unused) as i64 >> unused).into()),
        }
    }

    /// That number, in no more digits than tell it from its neighbours among f32 or f64.
    pub fn show(self, bits: u64) -> String {
        match self.value(bits) {
            Number::Float(value) if self != Element::F64 => format!("{:?}", value as f32),
            number => number.to_string(),
        }
    }

    /// The bits of a number. A float is rounded to the nearest, and an integer must fit with a sign or without.
    pub fn bits_of(self, number: Number) -> Result<u64> {
        let (float, bits) = (number.as_float(), self.bits());
        let misfit = || Error::usage(format_args!("{number} is no {}", self.name()));
        Ok(match (self, number) {
            _ if let Some(format) = self.format() => format.narrow(float as f32, Direction::Nearest, false).into(),
            (Element::F32, _) => (float as f32).to_bits().into(),
            (Element::F64, _) => float.to_bits(),
            (_, Number::Integer(value)) if (-(1 << (bits - 1))..1 << bits).contains(&value) => {
                value as u64 & !0 >> (64 - bits)
            }
            _ => return Err(misfit()),
        })
    }

    /// That of a float of under 32 bits.
    fn format(self) -> Option<Format> {
        Some(match self {
            Element::F16 => Format::F16,
            Element::Bf16 => Format::BF16,
            Element::Fp8 => Format::FP8,
            Element::Bf8 => Format::BF8,
            Element::Fp8Fnuz => Format::FP8_FNUZ,
            Element::Bf8Fnuz => Format::BF8_FNUZ,
            Element::Fp6 => Format::FP6,
            Element::Bf6 => Format::BF6,
            Element::Fp4 => Format::FP4,
            _ => return None,
        })
    }
}
