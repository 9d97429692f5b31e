//! The memory that a kernel's pointers lead to.

use std::fmt;
use std::io::Write;

use wavelens_base::{Result, limits};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::npy::Header;
use super::{Element, Number, Pages};

/// Memory that a kernel may read and write. Its type and shape only say how to show and save it.
#[derive(Debug)]
pub struct Buffer {
    pub(super) pages: Pages,
    element: Element,
    shape: Vec<u64>,
    /// That of the NumPy file that it came from, which may have a type that [`Element`] does not.
    header: Option<Vec<u8>>,
    pub(super) is_written: bool,
}

/// A Rust type that a kernel's argument or a [`Buffer`] can hold.
pub trait Plain: FromBytes + IntoBytes + Immutable + Copy {
    /// The same type.
    const ELEMENT: Element;
}

macro_rules! plain {
    ($($ty:ty => $element:ident),+) => {$(
        impl Plain for $ty {
            const ELEMENT: Element = Element::$element;
        }
    )+};
}

plain!(i8 => I8, i16 => I16, i32 => I32, i64 => I64, u8 => U8, u16 => U16, u32 => U32, u64 => U64, f32 => F32, f64 => F64);

/// How many of its first elements a buffer displays.
pub(super) const SHOWN: usize = 8;

impl Buffer {
    /// A buffer of zeros. The pages that nothing touches take no memory.
    pub fn zeros(element: Element, shape: &[u64]) -> Result<Buffer> {
        let bits = shape.iter().try_fold(u64::from(element.bits()), |bits, &length| bits.checked_mul(length));
        let pages = Pages::new(bits.ok_or_else(|| limits::BUFFER_BYTES.refusal())?.div_ceil(8))?;
        Ok(Buffer { pages, element, shape: shape.into(), header: None, is_written: false })
    }

    /// A buffer of zeros with its type and shape.
    pub(super) fn blank(&self) -> Result<Buffer> {
        let (pages, shape, header) = (Pages::new(self.bytes().len() as u64)?, self.shape.clone(), self.header.clone());
        Ok(Buffer { pages, element: self.element, shape, header, is_written: false })
    }

    /// A copy of these values.
    pub fn of<T: Plain>(values: &[T]) -> Result<Buffer> {
        let (pages, shape) = (Pages::of(values.as_bytes())?, vec![values.len() as u64]);
        Ok(Buffer { pages, element: T::ELEMENT, shape, header: None, is_written: false })
    }

    /// The array in a NumPy file, or the bytes of any other file.
    pub fn of_file(bytes: &[u8]) -> Result<Buffer> {
        let Some(Header { code, shape, size }) = Header::read(bytes)? else { return Buffer::of(bytes) };
        let (header, data) = (Some(bytes[..size].to_vec()), &bytes[size..]);
        let (element, shape) = Element::of_numpy(code).map_or((Element::U8, vec![data.len() as u64]), |it| (it, shape));
        Ok(Buffer { pages: Pages::of(data)?, element, shape, header, is_written: false })
    }

    /// Writes it as a NumPy file. The floats that NumPy lacks are written as unsigned integers with the same bits.
    pub fn write_npy(&self, out: &mut impl Write) -> Result<()> {
        match &self.header {
            Some(header) => out.write_all(header)?,
            None => {
                let shape = if self.element.bits() < 8 { &[self.bytes().len() as u64] } else { &self.shape[..] };
                out.write_all(&Header::bytes(self.element.numpy(), shape))?;
            }
        }
        Ok(out.write_all(self.bytes())?)
    }

    /// Gives every element one value.
    pub fn fill(&mut self, number: Number) -> Result<()> {
        let bits = self.element.bits_of(number)?;
        (0..self.count()).for_each(|index| self.set(index, bits));
        Ok(())
    }

    /// Fills it with floats from -1 to 1, or with integers of the type's whole range. A seed always gives the same.
    pub fn fill_random(&mut self, seed: u64) {
        let (mut random, element) = (fastrand::Rng::with_seed(seed), self.element);
        let float = |value: f64| element.bits_of(Number::Float(2. * value - 1.)).unwrap_or(0);
        for index in 0..self.count() {
            let bits = if element.is_float() { float(random.f64()) } else { random.u64(..) };
            self.set(index, bits);
        }
    }

    /// The type of its elements.
    pub fn element(&self) -> Element {
        self.element
    }

    /// The lengths of its dimensions, the slowest first.
    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// Its bytes.
    pub fn bytes(&self) -> &[u8] {
        self.pages.bytes()
    }

    /// Its bytes.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.pages.bytes_mut()
    }

    /// Its bytes as values of any type, as far as they are whole.
    pub fn values<T: Plain>(&self) -> &[T] {
        <[T]>::ref_from_prefix(self.bytes()).map_or(&[], |(values, _)| values)
    }

    /// Whether the last run stored to it.
    pub fn is_written(&self) -> bool {
        self.is_written
    }

    /// Its elements as text.
    pub(super) fn shown(&self) -> impl DoubleEndedIterator<Item = String> {
        (0..self.count()).map(|index| self.element.show(self.bits_at(index)))
    }

    /// The bits of an element. It panics unless the index is below [`Buffer::count`].
    pub fn bits_at(&self, index: u64) -> u64 {
        let (bytes, shift, mask) = self.place(index);
        self.bytes()[bytes].iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)) >> shift & mask
    }

    /// How many elements it has.
    pub fn count(&self) -> u64 {
        if self.bytes().is_empty() { 0 } else { self.shape.iter().product() }
    }

    /// The bytes that hold an element, and its shift and mask in them.
    pub(crate) fn place(&self, index: u64) -> (std::ops::Range<usize>, u64, u64) {
        let bits = u64::from(self.element.bits());
        ((index * bits / 8) as usize..((index + 1) * bits).div_ceil(8) as usize, index * bits % 8, !0 >> (64 - bits))
    }

    fn set(&mut self, index: u64, bits: u64) {
        let (bytes, shift, mask) = self.place(index);
        let [bits, mask] = [(bits & mask) << shift, mask << shift].map(u64::to_le_bytes);
        self.bytes_mut()[bytes]
            .iter_mut()
            .zip(bits)
            .zip(mask)
            .for_each(|((byte, bits), mask)| *byte = *byte & !mask | bits);
    }
}

/// Its type, its shape, and its first and last elements: `f32[64,64] = 1.0, 2.0, … 7.5`.
impl fmt::Display for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |items: &mut dyn Iterator<Item = String>, between| items.collect::<Vec<_>>().join(between);
        let shape = list(&mut self.shape.iter().map(u64::to_string), ",");
        let is_cut = self.count() > SHOWN as u64 + 2;
        let first = list(&mut self.shown().take(SHOWN + if is_cut { 0 } else { 2 }), ", ");
        write!(f, "{}[{shape}] = {first}", self.element.name())?;
        self.shown().next_back().filter(|_| is_cut).map_or(Ok(()), |last| write!(f, ", … {last}"))
    }
}
