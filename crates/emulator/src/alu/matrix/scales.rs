//! The scales that runs of 16 or 32 elements along K share.

use wavelens_isa::{Content, Field, File, Instruction};
use wavelens_meaning::{Float, Format, Location, Matrix, Product};

use super::elements::Elements;
use crate::alu::scalar::Place;
use crate::wave::{Wave, vector_number};

/// The code of the scale 1 in the format E8M0.
const ONE: u64 = 127;

/// The outer elements that lie in neighbouring lanes, in every layout.
const NEIGHBOURS: usize = 16;

enum Source {
    Vectors(u16),
    /// One scale for all, in the low byte.
    Uniform(Place),
}

/// The scales of one factor.
pub struct Scales {
    source: Source,
    /// `None` for E8M0, which is a bare exponent.
    format: Option<Format>,
    /// For each run of neighbours, where its scales start, and the places at which they apply.
    runs: Vec<(Location, Vec<usize>)>,
}

impl Scales {
    pub fn of(instruction: &Instruction, product: &Product, matrix: Matrix, elements: &Elements) -> Option<Scales> {
        let operand = product.scales?[matrix as usize];
        let chosen = instruction.field([Field::MatrixAScaleFmt, Field::MatrixBScaleFmt][matrix as usize]);
        let format = *[None, Some(Format::E5M3), Some(Format::FP8)].get(chosen.unwrap_or(0) as usize)?;
        let source = match operand.content {
            Content::Registers(registers) if registers.file != File::Scalar => {
                Source::Vectors(vector_number(registers))
            }
            // An MFMA takes the exponent of a float.
            Content::Constant(constant) if chosen.is_none() => Source::Uniform(Place::constant(constant.bits >> 23)),
            Content::Constant(constant) if constant.bits == 0 => Source::Uniform(Place::constant(ONE)),
            _ => Source::Uniform(Place::of(Some(operand), 0)?),
        };
        let (span, depth) = (product.scale_span(), u32::from(product.shape.depth));
        let outer_size = if matrix == Matrix::A { product.shape.rows } else { product.shape.columns };
        let mut runs = Vec::new();
        for outer in (0..outer_size.into()).step_by(NEIGHBOURS) {
            let place = |k| match matrix {
                Matrix::A => elements.place(product.locate(matrix, 0, outer, k)),
                _ => elements.place(product.locate(matrix, 0, k, outer)),
            };
            let run = |first| (product.locate_scale(matrix, outer, first), (first..first + span).map(place).collect());
            runs.extend((0..depth).step_by(span as usize).map(run));
        }
        Some(Scales { source, format, runs })
    }

    pub fn apply<T: Float>(&self, wave: &Wave, numbers: &mut [T]) {
        for (start, places) in &self.runs {
            let scales: [T; NEIGHBOURS] = std::array::from_fn(|next| T::nearest(self.value(wave, *start, next)));
            for &place in places {
                for (number, scale) in numbers[place..place + NEIGHBOURS].iter_mut().zip(scales) {
                    *number = *number * scale;
                }
            }
        }
    }

    fn value(&self, wave: &Wave, start: Location, next: usize) -> f64 {
        let code = match self.source {
            Source::Vectors(first) => {
                (wave.vector(first + start.register() as u16)[start.lane as usize + next] >> (start.bit % 32)) as u8
            }
            Source::Uniform(place) => place.read(wave) as u8,
        };
        match self.format {
            Some(format) => format.widen(code.into()).abs().into(),
            None if code == u8::MAX => f64::NAN,
            None => f64::power_of_two(i32::from(code) - ONE as i32),
        }
    }
}
