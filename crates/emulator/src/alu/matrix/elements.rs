//! The way between the registers of a matrix and plain numbers.

use wavelens_isa::{Content, Field, File, Instruction, Number, Traits, TypedOperand};
use wavelens_meaning::{Direction, Float, Format, Location, Matrix, Mode, Product};

use crate::alu::indexing::Offsets;
use crate::alu::modifiers::Extract;
use crate::alu::scalar::Place;
use crate::simd::vectorized;
use crate::wave::{HALF, Wave, vector_number};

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
        unpack_all(self, wave, &mut numbers);
        numbers
    }

    pub fn pack<T: Float>(&self, wave: &mut Wave, numbers: &[T]) {
        if let Home::Vectors(first) = self.home {
            pack_all(self, wave, first, numbers);
        }
    }

    /// The item, its first bit, and the half of the wave, for each run of [`HALF`] unpacked numbers.
    #[inline(always)]
    fn run(&self, index: usize) -> (usize, u32, usize) {
        let (item, half) = if self.lanes == HALF { (index, 0) } else { (index / 2, index % 2) };
        (item, self.start + item as u32 * self.stride, half)
    }

    /// Fills in each number from the two words in which it starts and ends.
    #[inline(always)]
    fn unpack_with<T>(&self, wave: &Wave, numbers: &mut [T], convert: impl Fn(&Extract, u32, u32) -> T) {
        let mut uniform;
        for (index, numbers) in numbers.as_chunks_mut::<HALF>().0.iter_mut().enumerate() {
            let (item, bit, half) = self.run(index);
            let mut extract = self.extracts[item % 2];
            let (low, high) = match self.home {
                Home::Vectors(first) => {
                    let register = first + (bit / 32) as u16;
                    extract.shift = bit % 32;
                    (&wave.vector(register).as_chunks().0[half], &wave.vector(register + 1).as_chunks().0[half])
                }
                Home::Uniform(place) => {
                    let bits = place.read(wave);
                    uniform = [[bits as u32; HALF], [(bits >> 32) as u32; HALF]];
                    (&uniform[0], &uniform[1])
                }
            };
            for lane in 0..HALF {
                numbers[lane] = convert(&extract, low[lane], high[lane]);
            }
        }
    }

    /// Replaces each word, given its number, the old word and the bit at which the element starts.
    #[inline(always)]
    fn pack_with<T: Copy>(&self, wave: &mut Wave, first: u16, numbers: &[T], convert: impl Fn(T, u32, u32) -> u32) {
        for (index, numbers) in numbers.as_chunks::<HALF>().0.iter().enumerate() {
            let (_, bit, half) = self.run(index);
            let words = &mut wave.vector_mut(first + (bit / 32) as u16).as_chunks_mut::<HALF>().0[half];
            for lane in 0..HALF {
                words[lane] = convert(numbers[lane], words[lane], bit % 32);
            }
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
    fn unpack_all<T: Float>(elements: &Elements, wave: &Wave, numbers: &mut [T]) {
        match elements.kind {
            Kind::Integer { .. } => elements.unpack_with(wave, numbers, |extract, low, _| {
                T::nearest((extract.apply(low, 0) as i32).into())
            }),
            Kind::Narrow { format, flushes } => elements.unpack_with(wave, numbers, #[inline(always)] |extract, low, high| {
                let code = extract.apply(low, high);
                T::nearest(format.widen(if flushes { format.flush(code) } else { code }).into())
            }),
            Kind::Single { follows_mode } => {
                let mode = Mode(if follows_mode { wave.mode } else { Mode::DENORMALS });
                elements.unpack_with(wave, numbers, |extract, low, _| {
                    T::nearest(f32::read(extract.apply(low, 0).into(), mode).into())
                });
            }
            Kind::Double => elements.unpack_with(wave, numbers, |extract, low, high| {
                T::with_bits(u64::from(extract.apply(high, 0)) << 32 | u64::from(low))
            }),
        }
    }
}

vectorized! {
    fn pack_all<T: Float>(elements: &Elements, wave: &mut Wave, first: u16, numbers: &[T]) {
        match elements.kind {
            Kind::Integer { saturates } => elements.pack_with(wave, first, numbers, |number, _, _| {
                let sum: f64 = number.into();
                if saturates { sum as i32 as u32 } else { sum as i64 as u32 }
            }),
            Kind::Narrow { format, .. } => {
                let saturates = Mode(wave.mode).has(Mode::FP16_OVERFLOW);
                elements.pack_with(wave, first, numbers, #[inline(always)] |number, old, shift| {
                    let code = format.narrow(f32::nearest(number.into()), Direction::Nearest, saturates);
                    old & !(0xffff << shift) | code << shift
                });
            }
            Kind::Single { .. } => {
                elements.pack_with(wave, first, numbers, |number, _, _| f32::nearest(number.into()).to_bits());
            }
            Kind::Double => {
                elements.pack_with(wave, first, numbers, |number, _, _| number.bits() as u32);
                elements.pack_with(wave, first + 1, numbers, |number, _, _| (number.bits() >> 32) as u32);
            }
        }
    }
}
