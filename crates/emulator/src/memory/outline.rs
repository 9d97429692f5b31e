//! What the checks need to know of a vector memory instruction.

use wavelens_isa::Part;

use super::Request;
use super::transfer::{Action, Data, Transfer};
use crate::wave::Wave;

/// The registers that a transfer moves.
#[derive(Clone, Copy, Default)]
pub(crate) struct Outline {
    /// What it sends as it is: to its first address, and to its second.
    pub sent: [Option<Data>; 2],
    pub written: Option<Data>,
    /// Whether what it writes is the bits of memory, in their order.
    pub is_verbatim: bool,
    pub keeps_other_half: bool,
}

impl Transfer {
    pub fn outline(&self) -> Outline {
        let writing = |written| Outline { written, ..Outline::default() };
        match self.action {
            Action::Load { result, keeps_other_half, .. } => {
                Outline { is_verbatim: true, keeps_other_half, ..writing(Some(result)) }
            }
            Action::Store([first, second]) => {
                Outline { sent: [Some(first), self.pair.and(Some(second))], ..writing(None) }
            }
            Action::Block { registers, stores: true } => Outline { sent: [Some(registers), None], ..writing(None) },
            Action::Block { registers, .. } => Outline { is_verbatim: true, ..writing(Some(registers)) },
            Action::Atomic { data: [first, _], result, .. } => Outline {
                sent: [Some(Data { first, count: self.bytes / 4, part: Part::Whole }), None],
                ..writing(result)
            },
            Action::Count { result, .. } | Action::Transposed(_, result) => writing(Some(result)),
            Action::Formatted { registers, stores, .. } => writing((!stores).then_some(registers)),
            Action::ToLds { .. } | Action::FromLds(_) => writing(None),
        }
    }

    /// Where the first byte of each lane would go. Memory is not touched.
    pub fn first_addresses(&self, wave: &Wave) -> Request {
        let mut request = Request { lanes: wave.exec(), bytes: self.bytes.min(4), ..Request::default() };
        self.addressing.fill(wave, 0, &mut request);
        request
    }
}
