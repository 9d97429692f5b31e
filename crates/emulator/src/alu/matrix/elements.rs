//! The way between the registers of a matrix and plain numbers.

use wavelens_isa::{Content, Field, File, Instruction, Number, Traits, TypedOperand};
use wavelens_meaning::{Direction, Float, Format, Location, Matrix, Mode, Product};

use crate::alu::indexing::Offsets;
use crate::alu::modifiers::Extract;
use crate::alu::scalar::Place;
use crate::simd::vectorized;
use crate::wave::{LANES, Lanes, Wave, vector_number};

#[derive(Clone, Copy)]
enum Home {
    Vectors(u16),
    /// Every element is this value.
    Uniform(Place),
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Integer { saturates: bool },
    Narrow { format: Format, flushes: bool },
    Single { follows_mode: bool },
    Double,
}

/// How an operand holds its elements. Unpacked, they lie item by item, each item having one number for each lane.
#[derive(Clone, Copy)]
pub struct Elements {
    home: Home,
    kind: Kind,
    lanes: usize,
    items: u32,
    /// The first bit of the first item, and the bits from one item to the next.
    start: u32,
    stride: u32,
    /// How the even and the odd items are taken from their words, but for the shift.
    extracts: [Extract; 2],
}

impl Elements {
    pub fn of(instruction: &Instruction, product: &Product, matrix: Matrix, offsets: Offsets) -> Option<Elements> {
        let (storage, slot) = (product.storage(matrix), matrix as usize);
        let (number, bits) = (storage.operand.ty.number, storage.bits);
        let bit_of = |field| instruction.field(field).is_some_and(|bits| bits >> slot & 1 != 0);
        let is_factor = matches!(matrix, Matrix::A | Matrix::B);
        let kind = match storage.format {
            None => Kind::Integer { saturates: instruction.field(Field::Clamp) == Some(1) },
            Some(Format::F64) => Kind::Double,
            Some(Format::F32) => Kind::Single { follows_mode: is_factor && instruction.is(Traits::MFMA) },
            Some(format) => Kind::Narrow { format, flushes: instruction.target().processor.has_flushing_mfma() },
        };

        // `neg_hi` negates the odd elements of a factor of 16 bits, and is the `abs` of C.
        let sign = if storage.format.is_some() { 1 << (bits.min(32) - 1) } else { 0 };
        let negates = bit_of(Field::NegLo) || bits == 64 && bit_of(Field::Blgp);
        let negates_odd = if is_factor && bits == 16 { bit_of(Field::NegHi) } else { negates };
        let cleared = match number {
            Number::TensorFloat => (1 << 13) - 1,
            _ => sign * u32::from(!is_factor && bit_of(Field::NegHi)),
        };
        let extends_sign = number == Number::Signed || number == Number::EitherSign && negates;
        let extract = Extract { shift: 0, width: bits.min(32), extends_sign, cleared, inverted: 0 };
        let extracts = [negates, negates_odd].map(|negates| Extract { inverted: sign * u32::from(negates), ..extract });

        // The C of a sparse product is its destination.
        let is_destination = matrix == Matrix::C && product.indices.is_some();
        let home = Home::of(storage.operand, offsets.0[slot + usize::from(is_destination)])?;
        let lanes = instruction.target().wave.lanes();
        let stride = if product.repeats() && !is_factor { 32 } else { bits };
        let (rows, columns) = product.size(matrix);
        let items = match storage.operand.registers() {
            Some(registers) if is_factor => 32 * u32::from(registers.count) / bits,
            _ => rows * columns * u32::from(product.shape.blocks) / lanes,
        };
        let start = product.locate(matrix, 0, 0, 0).bit;
        Some(Elements { home, kind, lanes: lanes as usize, items, start, stride, extracts })
    }

    /// The indices of a sparse A that has these elements. Each is unpacked to the place of its element.
    pub fn indices(&self, product: &Product, operand: TypedOperand, offsets: Offsets) -> Option<Elements> {
        let (home, start) = (Home::of(operand, offsets.0[2])?, product.locate_index(0, 0).bit);
        let extracts = [Extract { width: 2, ..Extract::WORD }; 2];
        Some(Elements { home, kind: Kind::Integer { saturates: false }, start, stride: 2, extracts, ..*self })
    }

    /// Where an element lies once it is unpacked.
    pub fn place(&self, location: Location) -> usize {
        (location.bit / self.stride) as usize * self.lanes + location.lane as usize
    }

    pub fn unpack<T: Float>(&self, wave: &Wave) -> Vec<T> {
        let mut numbers = vec![T::ZERO; self.items as usize * self.lanes];
        for (item, numbers) in (0..).zip(numbers.chunks_exact_mut(self.lanes)) {
            let (bit, extract) = (self.start + item * self.stride, self.extracts[item as usize % 2]);
            match self.home {
                Home::Vectors(first) => {
                    let words = [0, 1].map(|next| wave.vector(first + (bit / 32) as u16 + next));
                    unpack_item(self.kind, Extract { shift: bit % 32, ..extract }, words, Mode(wave.mode), numbers);
                }
                Home::Uniform(place) => {
                    let [low, high] = [0, 32].map(|shift| Lanes([(place.read(wave) >> shift) as u32; LANES]));
                    unpack_item(self.kind, extract, [&low, &high], Mode(wave.mode), numbers);
                }
            }
        }
        numbers
    }

    pub fn pack<T: Float>(&self, wave: &mut Wave, numbers: &[T]) {
        let Home::Vectors(first) = self.home else { return };
        for (item, numbers) in (0..).zip(numbers.chunks_exact(self.lanes)) {
            let bit = self.start + item * self.stride;
            pack_item(self.kind, wave, first + (bit / 32) as u16, bit % 32, numbers);
        }
    }
}

impl Home {
    fn of(operand: TypedOperand, offset: u16) -> Option<Home> {
        match operand.content {
            Content::Registers(registers) if registers.file != File::Scalar => {
                Some(Home::Vectors(vector_number(registers) + offset))
            }
            _ => Place::of(Some(operand), 0).map(Home::Uniform),
        }
    }
}

vectorized! {
    fn unpack_item<T: Float>(kind: Kind, extract: Extract, words: [&Lanes; 2], mode: Mode, numbers: &mut [T]) {
        let lanes = numbers.iter_mut().zip(words[0].iter().zip(words[1].iter()));
        match kind {
            Kind::Integer { .. } => {
                for (number, (&low, _)) in lanes {
                    *number = T::nearest((extract.apply(low, 0) as i32).into());
                }
            }
            Kind::Narrow { format, flushes } => {
                for (number, (&low, &high)) in lanes {
                    let code = extract.apply(low, high);
                    *number = T::nearest(format.widen(if flushes { format.flush(code) } else { code }).into());
                }
            }
            Kind::Single { follows_mode } => {
                let mode = if follows_mode { mode } else { Mode(Mode::DENORMAL_SOURCES) };
                for (number, (&low, _)) in lanes {
                    *number = T::nearest(f32::read(extract.apply(low, 0).into(), mode).into());
                }
            }
            Kind::Double => {
                for (number, (&low, &high)) in lanes {
                    *number = T::with_bits(u64::from(extract.apply(high, 0)) << 32 | u64::from(low));
                }
            }
        }
    }
}

vectorized! {
    fn pack_item<T: Float>(kind: Kind, wave: &mut Wave, register: u16, shift: u32, numbers: &[T]) {
        let saturates_floats = Mode(wave.mode).has(Mode::FP16_OVERFLOW);
        let lanes = wave.vector_mut(register).iter_mut().zip(numbers);
        match kind {
            Kind::Integer { saturates } => {
                for (word, &number) in lanes {
                    let sum: f64 = number.into();
                    *word = if saturates { sum as i32 as u32 } else { sum as i64 as u32 };
                }
            }
            Kind::Narrow { format, .. } => {
                for (word, &number) in lanes {
                    let code = format.narrow(f32::nearest(number.into()), Direction::Nearest, saturates_floats);
                    *word = *word & !(0xffff << shift) | code << shift;
                }
            }
            Kind::Single { .. } => {
                for (word, &number) in lanes {
                    *word = f32::nearest(number.into()).to_bits();
                }
            }
            Kind::Double => {
                for (register, shift) in [(register, 0), (register + 1, 32)] {
                    for (word, number) in wave.vector_mut(register).iter_mut().zip(numbers) {
                        *word = (number.bits() >> shift) as u32;
                    }
                }
            }
        }
    }
}
