//! Follows the program counter to the addresses that code makes from it.
//!
//! Linked code reaches functions, tables and far branch targets this way, with no relocation left to tell of it:
//!
//! ```text
//! s_getpc_b64 s[4:5]
//! s_add_u32 s4, s4, 0xffffeedc
//! s_addc_u32 s5, s5, -1
//! s_swappc_b64 s[30:31], s[4:5]
//! ```
//!
//! Every [`Stream`] has those addresses. An edit must also know what they are for, since `table[year - 2100]` makes an
//! address that lies far from its table, perhaps among code. [`Stream::pc_uses`] follows them on to find that out.

mod constants;
mod landings;
mod walk;

use wavelens_isa::{File, Flow, Instruction, Role};

use super::{Code, Stream, Transfer};
use landings::Landings;
pub use landings::ReturnAddresses;
use walk::{Walk, Whole};

/// An address that is made from the program counter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    /// The address of the instruction that reads the program counter. The offset counts from its end.
    pub start: u64,
    /// The address that is made.
    pub target: u64,
    /// The SGPR that takes the address's low half.
    pub register: u16,
    /// The instruction whose constant holds the offset: all of it, or its low 32 bits.
    pub low: Carrier,
    /// The one that holds the high 32 bits. `None` where `low` holds all 64, or no constant does.
    pub high: Option<Carrier>,
    /// Whether the offset is subtracted, so that the constants spell `start + 4 - target`.
    pub is_subtracted: bool,
    /// Whether the code takes the constant's absolute value, so that it works in one direction only.
    pub is_one_way: bool,
    /// The address of the jump or call that follows in straight code, and goes to the target.
    pub transfer: Option<u64>,
}

/// An instruction that carries a part of an offset. Where it has no literal, the part is an inline constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Carrier {
    /// Its address.
    pub address: u64,
    /// The instruction.
    pub instruction: Instruction,
    /// What the code adds to its constant on the way: 4 in `s_add_i32 s2, OFFSET, 4`.
    pub bias: i64,
}

/// What an address is for, from the least evidence to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// It is only stored or passed on.
    Unknown,
    /// An index is added to it, or memory is accessed through it.
    Data,
    /// Code jumps there, or calls it.
    Code,
}

/// A jump or a call to a base address plus an entry of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TableJump {
    /// The address of the jump.
    pub jump: u64,
    /// The index of the reference to the table.
    pub table: usize,
    /// The index of the reference to the base; `None` where that is the program counter itself.
    pub base: Option<usize>,
    /// The instruction that read the program counter for the base.
    pub start: u64,
    /// The size of an entry in bytes.
    pub entry_size: u8,
}

/// All that a function does with the program counter.
#[derive(Clone, Debug, Default)]
pub struct Uses {
    /// The addresses that it makes.
    pub references: Vec<(Reference, Purpose)>,
    /// Its jumps through tables of distances.
    pub tables: Vec<TableJump>,
    /// The instructions that read the program counter for an address that is not known.
    pub lost: Vec<u64>,
    /// The instructions that make an address among its caller's code from the return address.
    pub past_returns: Vec<u64>,
    /// The jumps and calls, other than returns, that lead to none of these addresses.
    pub unknown_transfers: Vec<Transfer>,
}

pub(super) fn references(code: Code, readers: &[u64]) -> Vec<Reference> {
    let mut walk = Walk::new(code, None);
    readers.iter().for_each(|&reader| walk.follow_pc(reader));
    walk.references.into_iter().map(|(reference, _)| reference).collect()
}

/// The first SGPR of an operand.
pub fn scalar(instruction: &Instruction, role: Role) -> Option<u16> {
    let mut found = None;
    instruction.accesses(|access| {
        if access.role == role && access.registers.file == File::Scalar && !access.implicit {
            found = Some(access.registers.first);
        }
    });
    found
}

/// The value of a source that is a constant.
pub fn constant(instruction: &Instruction, role: Role) -> Option<i64> {
    Some(instruction.operand(role)?.constant()?.signed())
}

impl Stream<'_> {
    /// Follows each address to its uses. To save time, one is left as [`Purpose::Unknown`] if `is_code` says that it
    /// is no address of code, and no jump of the function needs explaining.
    pub fn pc_uses(&self, is_code: &dyn Fn(u64) -> bool) -> Uses {
        let return_addresses = ReturnAddresses::of(self);
        let is_unknown = |it: &&Transfer| it.target.is_none() && !return_addresses.is_return(&it.instruction);
        let mut unknown_transfers: Vec<_> = self.transfers.iter().filter(is_unknown).copied().collect();
        // The return address of a subroutine is the program counter too.
        let calls = self.subroutine_calls().filter(|call| matches!(call.instruction.flow(), Flow::Call(_)));
        let readers: Vec<_> = self.pc_readers.iter().copied().chain(calls.map(|call| call.address)).collect();
        let is_way_back = |it: &&Transfer| it.target.is_none() && !it.is_call() && !self.function().is_entry();
        let ways_back = self.transfers.iter().filter(is_way_back).filter_map(|it| scalar(&it.instruction, Role::Src0));
        let ways_back = ways_back.map(|register| (self.function().address, register));
        let swaps = self.subroutine_calls().filter(|call| call.instruction.flow() == Flow::IndirectCall);
        let swaps = swaps.filter_map(|call| call.target.zip(scalar(&call.instruction, Role::Dst)));
        let ways_back = std::collections::BTreeSet::from_iter(ways_back.chain(swaps));
        if readers.is_empty() && ways_back.is_empty() {
            return Uses { unknown_transfers, ..Uses::default() };
        }

        let landings = Landings::new(self, unknown_transfers.iter().any(|transfer| !transfer.is_call()));
        let is_wanted = |target: u64| !unknown_transfers.is_empty() || is_code(target);
        let mut walk = Walk::new(self.code(), Some(Whole { landings, is_wanted: &is_wanted }));
        readers.into_iter().for_each(|reader| walk.follow_pc(reader));
        ways_back.into_iter().for_each(|(entry, register)| walk.follow_return(entry, register));
        let (uses, explained) = walk.finish();
        unknown_transfers.retain(|transfer| !explained.contains(&transfer.address));
        Uses { unknown_transfers, ..uses }
    }

    fn subroutine_calls(&self) -> impl Iterator<Item = &Transfer> {
        let is_local = |call: &&Transfer| call.target.is_some_and(|target| self.has_instruction_at(target));
        self.transfers.iter().filter(|transfer| transfer.is_call()).filter(is_local)
    }
}
