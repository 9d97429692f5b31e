//! Memory: the address space, and the instructions that reach it.

mod addresses;
mod addressing;
mod atomic;
mod blocks;
mod cells;
mod decode;
mod descriptor;
mod format;
mod outline;
mod port;
mod scalar;
mod space;
mod transfer;
mod transpose;

pub use addresses::Addresses;
pub(crate) use descriptor::Descriptor;
pub(crate) use outline::Outline;
pub(crate) use port::{Local, Port, Request};
pub(crate) use scalar::ScalarTransfer;
pub use space::Owner;
pub(crate) use space::{Missing, Region, SPARE_BYTES, Space, offset_in};
pub(crate) use transfer::{Data, Transfer};
use wavelens_isa::Field;

use crate::operands::Operands;
use crate::wave::Lanes;

/// What a memory instruction works with.
pub(crate) struct Unit<'a, 'p> {
    pub port: Port<'a, 'p>,
    pub request: &'a mut Request,
    /// Room for data that does not go straight to or from registers.
    pub words: &'a mut [Lanes; 4],
}

/// The low bytes of a word, with zeros or their sign above them.
#[inline]
fn extended(word: u32, bytes: usize, is_signed: bool) -> u32 {
    let unused = 32 - 8 * bytes.min(4);
    if is_signed { ((word << unused) as i32 >> unused) as u32 } else { word << unused >> unused }
}

/// Whether an instruction goes past the nearest cache.
fn is_coherent(operands: &Operands) -> bool {
    operands.instruction.is_atomic() || [Field::Glc, Field::Sc1, Field::Scope].into_iter().any(|it| operands.flag(it))
}
