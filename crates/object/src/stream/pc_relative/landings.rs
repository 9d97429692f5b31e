//! Where in its own function a jump through registers may go on.

use wavelens_isa::{Flow, Instruction, Role, Traits};

use super::scalar;
use crate::stream::{Stream, Transfer};

/// Where compiled functions keep their return address.
pub(super) const RETURN_ADDRESS: u16 = 30;

/// The registers that hold return addresses in one function: the usual pair, and those that its calls write.
#[derive(Clone, Copy)]
pub struct ReturnAddresses(u128);

impl ReturnAddresses {
    /// Those of a stream's function.
    pub fn of(stream: &Stream) -> ReturnAddresses {
        let calls = stream.transfers.iter().filter(|transfer| transfer.is_call());
        let links = calls.filter_map(|call| scalar(&call.instruction, Role::Dst));
        ReturnAddresses(links.fold(1 << RETURN_ADDRESS, |set, first| set | 1 << (first % 128)))
    }

    /// Whether an instruction jumps through one of them, or goes back from a trap.
    pub fn is_return(self, instruction: &Instruction) -> bool {
        let is_one_of_them = |first| self.0 >> (first % 128) & 1 != 0;
        instruction.flow() == Flow::IndirectJump
            && (instruction.is(Traits::LEAVES_TRAP) || scalar(instruction, Role::Src0).is_some_and(is_one_of_them))
    }
}

pub(super) struct Landings<'a> {
    transfers: &'a [Transfer],
    return_addresses: ReturnAddresses,
    /// What follows each call of a subroutine in the function.
    returns: Vec<u64>,
    /// Where a jump may go whose target is not known.
    anywhere: Vec<u64>,
}

impl<'a> Landings<'a> {
    pub fn new(stream: &'a Stream, has_unknown_jump: bool) -> Landings<'a> {
        let returns: Vec<_> = stream.subroutine_calls().map(Transfer::end).collect();
        let mut anywhere = Vec::new();
        if has_unknown_jump {
            // The arms of a computed jump each follow an instruction that does not run on.
            let stops = |it: &(u64, Instruction)| matches!(it.1.flow(), Flow::Jump(_) | Flow::IndirectJump | Flow::End);
            let arms = stream.instructions().filter(stops).map(|(at, stop)| at.wrapping_add(stop.size() as u64));
            let made = stream.references.iter().map(|made| made.target);
            anywhere = stream.labels_at(arms.chain(made).chain(returns.iter().copied()));
        }
        Landings { transfers: &stream.transfers, return_addresses: ReturnAddresses::of(stream), returns, anywhere }
    }

    /// Those of the jump or call at an address.
    pub fn of(&self, address: u64) -> &[u64] {
        match self.transfers.binary_search_by_key(&address, |it| it.address).map(|index| &self.transfers[index]) {
            Ok(transfer) if transfer.target.is_some() || transfer.is_call() => transfer.target.as_slice(),
            Ok(transfer) if self.return_addresses.is_return(&transfer.instruction) => &self.returns,
            _ => &self.anywhere,
        }
    }
}
