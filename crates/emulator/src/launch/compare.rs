//! Copies of a launch, and how their buffers differ after two runs.

use wavelens_base::Result;

use super::{Buffer, Launch, Number};

/// How far a float may lie from the one that it is held against: by `absolute + relative × |other|`. Any NaN then equals
/// any other, and -0 equals 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    /// The part that is the same for all values.
    pub absolute: f64,
    /// The part that grows with the other value.
    pub relative: f64,
}

impl Tolerance {
    fn allows(self, own: f64, other: f64) -> bool {
        match own.is_finite() && other.is_finite() {
            true => (own - other).abs() <= self.absolute + self.relative * other.abs(),
            false => own == other || own.is_nan() && other.is_nan(),
        }
    }
}

/// The bytes that are copied, or found equal, at once. A whole number of elements of any type.
const PIECE: usize = 3 << 12;

impl Launch {
    /// The same launch with buffers of its own.
    pub fn copy(&self) -> Result<Launch> {
        let buffers = self.buffers.iter().map(|(name, buffer)| Ok((name.clone(), buffer.copy()?)));
        Ok(Launch {
            grid: self.grid.clone(),
            block: self.block.clone(),
            arguments: self.arguments.clone(),
            buffers: buffers.collect::<Result<_>>()?,
            only: self.only.clone(),
            progress: self.progress.clone(),
            ..*self
        })
    }
}

impl Buffer {
    fn copy(&self) -> Result<Buffer> {
        let mut copy = self.blank()?;
        // Zeros are left untouched, so that they take no memory.
        for (to, from) in copy.bytes_mut().chunks_mut(PIECE).zip(self.bytes().chunks(PIECE)) {
            if *from != [0; PIECE][..from.len()] {
                to.copy_from_slice(from);
            }
        }
        Ok(copy)
    }

    /// The indices of the elements that differ from those of a copy. Integers, and floats with no tolerance, must have
    /// the same bits.
    pub fn differences(&self, other: &Buffer, tolerance: Option<Tolerance>) -> impl Iterator<Item = u64> {
        let (element, in_piece) = (self.element(), 8 * PIECE as u64 / u64::from(self.element().bits()));
        let pieces = (0..).zip(self.bytes().chunks(PIECE).zip(other.bytes().chunks(PIECE)));
        let unequal = pieces.filter(|(_, (own, other))| own != other);
        let indices = unequal.flat_map(move |(piece, _)| piece * in_piece..self.count().min((piece + 1) * in_piece));
        indices.filter(move |&index| {
            let bits = [self.bits_at(index), other.bits_at(index)];
            match (tolerance, bits.map(|bits| element.value(bits))) {
                (Some(tolerance), [Number::Float(own), Number::Float(other)]) => !tolerance.allows(own, other),
                _ => bits[0] != bits[1],
            }
        })
    }
}
