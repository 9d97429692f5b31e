//! The tables that the generator writes, and the records that they hold. No table holds a pointer.

mod bits;
mod dialect;
mod names;
mod pool;
mod shape;

use core::ops::Range;

pub use bits::{Bit, Bits};
pub use dialect::Dialect;
use names::Name;
pub use names::{InstructionName, RegisterName};
pub use pool::PooledText;
pub use shape::{Constants, Direction, FormId, Modifier, Operand, Properties, Shape, Sizing, Style, Suffix, Syntax};

use crate::decode::Sources;
use crate::{Part, Unit};

include!(concat!(env!("OUT_DIR"), "/tables.rs"));

/// A file of the generator's, as records of so many bytes. Its address and length are constants in other crates too.
macro_rules! generated {
    ($table:ident, $file:literal, $size:literal) => {
        pub(crate) static $table: [[u8; $size]; include_bytes!(concat!(env!("OUT_DIR"), "/", $file)).len() / $size] =
            *include_bytes!(concat!(env!("OUT_DIR"), "/", $file)).as_chunks().0.first_chunk().unwrap();
    };
}

generated!(SPELLINGS, "spellings.bin", 4);
generated!(GROUPS, "groups.bin", 32);
generated!(LEAVES, "leaves.bin", 4);
generated!(FORMS, "forms.bin", 8);
generated!(CANDIDATES, "candidates.bin", 8);
generated!(MEANINGS, "meanings.bin", 4);

/// A run of a table: its start and its length.
#[derive(Clone, Copy)]
pub struct Span(pub u32, pub u32);

impl Span {
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.0 as usize..self.0 as usize + self.1 as usize
    }
}
