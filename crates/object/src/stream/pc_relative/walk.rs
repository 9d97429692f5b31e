//! Carries the low half of an address along every path, from register to register, until it is overwritten.
//!
//! The high half needs no following: it is added by the instruction that takes the low half's carry.

use rustc_hash::{FxHashMap, FxHashSet};
use wavelens_isa::{Access, File, Flow, Instruction, Opcode, Registers, Role, Traits, Unit, Variant};

use super::constants::{Constant, Constants};
use super::landings::{Landings, RETURN_ADDRESS};
use super::{Purpose, Reference, TableJump, Uses, constant, scalar};
use crate::stream::{Code, direct_target};

/// How many instructions a scheduler may spread a sequence over.
const REACH: u32 = 64;
/// How many steps a walk may take for each word of the function, and for each read of the program counter.
const STEPS: usize = 256;

/// What a register holds. References go by their index.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Value {
    /// The program counter, with the constants that may be added to it.
    Pc(Constants),
    /// The target of a reference.
    Address(usize),
    /// Something worked out from one of those two, by the instruction at an address.
    Derived(Option<usize>, u64),
    /// So many bytes that were loaded through a reference.
    Entry(usize, u8),
    /// What a caller left in a register that the function jumps through.
    Return,
    /// Something worked out from that, by the instruction at an address.
    PastReturn(u64),
}

/// A register, or the one lane of a VGPR that an SGPR was spilled to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Holder {
    file: File,
    register: u16,
    lane: Option<i64>,
}

/// A value in its holder, just before the instruction at an address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Fact {
    address: u64,
    holder: Holder,
    value: Value,
}

/// What a walk needs in order to follow addresses to their last use, and not only to the jump just after them.
pub(super) struct Whole<'a> {
    pub landings: Landings<'a>,
    pub is_wanted: &'a dyn Fn(u64) -> bool,
}

pub(super) struct Walk<'a> {
    code: Code<'a>,
    whole: Option<Whole<'a>>,
    /// The instruction that read the program counter which is being followed.
    start: u64,
    /// Each with the length of its path from `start`, while that is straight.
    waiting: Vec<(Fact, Option<u32>)>,
    seen: FxHashSet<Fact>,
    steps_left: usize,
    pub references: Vec<(Reference, Purpose)>,
    /// The reference whose offset each instruction carries.
    by_carrier: FxHashMap<u64, usize>,
    lost: Vec<u64>,
    /// Whether the program counter itself may have reached other code.
    has_left: bool,
    /// Whether it has surely reached a function that is called or jumped to.
    has_entered_other: bool,
    /// The instructions that make another address from a return address.
    past_returns: Vec<u64>,
    /// The jumps that an address reaches unchanged.
    explained: FxHashSet<u64>,
    /// The jumps to derived values: the jump, the start and the reference that it derives from, and the addition.
    computed: Vec<(u64, u64, Option<usize>, u64)>,
    /// The table and the size of the entry that each addition takes.
    added_entries: FxHashMap<u64, (usize, u8)>,
}

impl<'a> Walk<'a> {
    pub fn new(code: Code<'a>, whole: Option<Whole<'a>>) -> Walk<'a> {
        Walk {
            code,
            whole,
            start: 0,
            waiting: Vec::new(),
            seen: FxHashSet::default(),
            steps_left: STEPS * (code.bytes.len() / 4),
            references: Vec::new(),
            by_carrier: FxHashMap::default(),
            lost: Vec::new(),
            has_left: false,
            has_entered_other: false,
            past_returns: Vec::new(),
            explained: FxHashSet::default(),
            computed: Vec::new(),
            added_entries: FxHashMap::default(),
        }
    }

    /// Follows what an `s_getpc_b64` or an `s_call_b64` leaves in its destination.
    pub fn follow_pc(&mut self, start: u64) {
        let Some(reader) = self.code.at(start) else { return };
        let Some(register) = scalar(&reader, Role::Dst) else { return };
        let address = direct_target(start, reader.flow()).unwrap_or(start.wrapping_add(reader.size() as u64));
        let known = self.references.len();
        self.follow(start, Fact { address, holder: Holder::scalar(register), value: Value::Pc(Constants::default()) });
        // Beside its sums, the program counter is only left over in a register. Without any, it was read to be passed on.
        let is_passed_on = self.has_entered_other || self.has_left && self.references.len() == known;
        self.lost.extend((is_passed_on && reader.flow() == Flow::GetPc).then_some(start));
    }

    /// Follows what a register holds when a function or a subroutine is entered at an address.
    pub fn follow_return(&mut self, address: u64, register: u16) {
        self.follow(address, Fact { address, holder: Holder::scalar(register), value: Value::Return });
    }

    fn follow(&mut self, start: u64, first: Fact) {
        (self.start, self.steps_left) = (start, self.steps_left + STEPS);
        (self.has_left, self.has_entered_other) = (false, false);
        self.seen.clear();
        self.waiting.push((first, Some(0)));
        while let Some((fact, straight)) = self.waiting.pop() {
            if self.steps_left == 0 {
                self.lost.push(start);
                return self.waiting.clear();
            }
            self.steps_left -= 1;
            self.step(fact, straight);
        }
    }

    /// What was found, and the jumps that it explains.
    pub fn finish(mut self) -> (Uses, FxHashSet<u64>) {
        let mut tables = Vec::new();
        for (jump, start, base, addition) in self.computed {
            match self.added_entries.get(&addition) {
                Some(&(table, entry_size)) => tables.push(TableJump { jump, table, base, start, entry_size }),
                None => {
                    self.lost.push(start);
                    base.into_iter().for_each(|base| self.references[base].1 = Purpose::Code);
                }
            }
            self.explained.insert(jump);
        }
        self.lost.sort_unstable();
        self.lost.dedup();
        let Walk { references, lost, past_returns, explained, .. } = self;
        (Uses { references, tables, lost, past_returns, unknown_transfers: Vec::new() }, explained)
    }

    fn step(&mut self, mut fact: Fact, straight: Option<u32>) {
        let Some(instruction) = self.code.at(fact.address) else {
            self.has_entered_other |= matches!(fact.value, Value::Pc(_));
            return self.leave(fact);
        };
        let (mut read, mut is_overwritten) = (None, false);
        instruction.accesses(|access| {
            if fact.holder.is_in(access.registers) {
                read = read.or(access.reads.then_some(access));
                is_overwritten |= access.writes;
            }
        });
        if fact.holder.lane.is_some() && moves_a_lane(&instruction) {
            let is_own = constant(&instruction, Role::Src1) == fact.holder.lane;
            read = read.filter(|access| is_own && access.role == Role::Src0);
            is_overwritten &= is_own;
        }
        if let Some(access) = read {
            self.use_value(fact, &instruction, access, straight);
        }
        if let Value::Pc(constants) = &mut fact.value {
            constants.step(fact.address, &instruction);
        }
        if !is_overwritten {
            self.go_on(fact, &instruction, read.is_some(), straight);
        }
    }

    fn go_on(&mut self, fact: Fact, instruction: &Instruction, is_read: bool, straight: Option<u32>) {
        let (flow, next) = (instruction.flow(), fact.address.wrapping_add(instruction.size() as u64));
        if matches!(flow, Flow::Next | Flow::GetPc) {
            return self.push(Fact { address: next, ..fact }, straight.map(|steps| steps + 1));
        }
        if !self.seen.insert(fact) {
            return;
        }
        let mut successors = Vec::from_iter(direct_target(fact.address, flow));
        if matches!(flow, Flow::IndirectJump | Flow::IndirectCall) && !is_read {
            self.leave(fact);
        }
        match (flow, fact.value, &self.whole) {
            (Flow::IndirectJump | Flow::IndirectCall, Value::Address(index), _) if is_read => {
                successors.push(self.references[index].0.target)
            }
            (Flow::IndirectJump | Flow::IndirectCall, _, Some(whole)) => {
                successors.extend(whole.landings.of(fact.address))
            }
            _ => {}
        }
        successors.extend(matches!(flow, Flow::Branch(_) | Flow::Call(_) | Flow::IndirectCall).then_some(next));
        successors.into_iter().for_each(|address| self.push(Fact { address, ..fact }, None));
    }

    fn push(&mut self, fact: Fact, straight: Option<u32>) {
        let straight = straight.filter(|&steps| steps < REACH);
        let is_wanted = |index: usize| {
            let (reference, _) = &self.references[index];
            reference.transfer.is_none() && self.whole.as_ref().is_some_and(|it| (it.is_wanted)(reference.target))
        };
        let is_followed = match fact.value {
            Value::Pc(_) => true,
            Value::Address(index) => is_wanted(index) || straight.is_some(),
            Value::Derived(Some(index), _) | Value::Entry(index, _) => is_wanted(index),
            Value::Derived(None, _) => self.whole.is_some(),
            // Compiled code spills it to a lane, and does nothing else with it there.
            Value::Return | Value::PastReturn(_) => fact.holder.file == File::Scalar,
        };
        if is_followed {
            self.waiting.push((fact, straight));
        }
    }

    /// The value may be in its register when other code runs.
    fn leave(&mut self, fact: Fact) {
        match fact.value {
            Value::Pc(_) => self.has_left = true,
            Value::Derived(None, _) => self.lost.push(self.start),
            _ => {}
        }
    }

    fn use_value(&mut self, fact: Fact, instruction: &Instruction, access: Access, straight: Option<u32>) {
        let next = fact.address.wrapping_add(instruction.size() as u64);
        let place = fact.holder.register - access.registers.first;
        let (value, place) = match (instruction.unit(), fact.value) {
            _ if matches!(instruction.flow(), Flow::IndirectJump | Flow::IndirectCall) => {
                return self.jump(fact, straight);
            }
            (Unit::Salu | Unit::Valu, value) if is_copy(instruction) || may_copy(instruction) => (value, place),
            (Unit::Salu | Unit::Valu, Value::Entry(table, size)) => {
                self.added_entries.extend(is_addition(instruction).then_some((fact.address, (table, size))));
                return;
            }
            // A comparison tells nothing of what an address is for, and makes none.
            (Unit::Salu | Unit::Valu, _)
                if instruction.is(Traits::COMPARE) || instruction.operand(Role::Dst).is_none() =>
            {
                return;
            }
            (Unit::Salu | Unit::Valu, _) => (self.arithmetic(fact, instruction, access.role), 0),
            // Data may follow a call. Other registers than the usual one more likely hold an argument.
            (_, Value::Return) if access.role != Role::Data && fact.holder.register == RETURN_ADDRESS => {
                return self.past_returns.push(fact.address);
            }
            (_, Value::Pc(_) | Value::Derived(None, _)) => return self.lost.push(self.start),
            (_, Value::Address(index) | Value::Derived(Some(index), _)) if access.role != Role::Data => {
                self.note(index, Purpose::Data);
                (Value::Entry(index, 0), 0)
            }
            _ => return,
        };
        // After a choice, a jump may as well go elsewhere.
        let straight = straight.filter(|_| !may_copy(instruction));
        let mut results = Vec::new();
        instruction.accesses(|result| {
            results.extend((result.role == Role::Dst && result.writes).then_some(result.registers));
        });
        for Registers { file, first, count, .. } in results.into_iter().filter(|result| place < result.count) {
            let lane = constant(instruction, Role::Src1).filter(|_| file == File::Vector && moves_a_lane(instruction));
            let value = match value {
                Value::Entry(table, 0) => Value::Entry(table, 4 * count.min(32) as u8),
                value => value,
            };
            let fact = Fact { address: next, holder: Holder { file, register: first + place, lane }, value };
            if self.seen.insert(fact) {
                self.push(fact, straight.map(|steps| steps + 1));
            }
        }
    }

    fn note(&mut self, index: usize, purpose: Purpose) {
        self.references[index].1 = self.references[index].1.max(purpose);
    }

    fn jump(&mut self, fact: Fact, straight: Option<u32>) {
        match fact.value {
            Value::Address(index) => {
                self.note(index, Purpose::Code);
                let transfer = &mut self.references[index].0.transfer;
                *transfer = transfer.or(straight.map(|_| fact.address));
            }
            Value::Derived(base, addition) => return self.computed.push((fact.address, self.start, base, addition)),
            Value::PastReturn(addition) => return self.past_returns.push(addition),
            Value::Entry(..) | Value::Return => return,
            Value::Pc(_) => {}
        }
        self.explained.insert(fact.address);
    }

    /// The result of an instruction that takes the value as its source `role`.
    fn arithmetic(&mut self, fact: Fact, instruction: &Instruction, role: Role) -> Value {
        let made = match fact.value {
            Value::Pc(constants) => self.reference(fact.address, instruction, role, constants),
            _ => None,
        };
        if let Some(reference) = made {
            return Value::Address(self.add(reference));
        }
        match fact.value {
            Value::Address(index) => {
                self.note(index, Purpose::Data);
                Value::Derived(Some(index), fact.address)
            }
            // Whatever is done after the first addition, the value is no longer a base plus an entry.
            Value::Derived(base, _) => Value::Derived(base, u64::MAX),
            Value::Return => Value::PastReturn(fact.address),
            Value::PastReturn(_) => fact.value,
            _ => Value::Derived(None, fact.address),
        }
    }

    fn add(&mut self, new: Reference) -> usize {
        let index = *self.by_carrier.entry(new.low.address).or_insert(self.references.len());
        match self.references.get_mut(index) {
            None => self.references.push((new, Purpose::Unknown)),
            Some((old, _)) if (old.start, old.target) == (new.start, new.target) => old.is_one_way &= new.is_one_way,
            // One constant cannot follow two places.
            Some((old, _)) => self.lost.extend([old.start, new.start]),
        }
        index
    }

    /// The address that an instruction makes, if it adds a constant to the program counter, which is its source `role`.
    fn reference(&self, address: u64, instruction: &Instruction, role: Role, known: Constants) -> Option<Reference> {
        let subtracts = match (instruction.opcode()?, role) {
            (Opcode::S_ADD_U32 | Opcode::S_ADD_I32 | Opcode::S_ADD_NC_U64, _) => false,
            (Opcode::S_SUB_U32, Role::Src0) => true,
            _ => return None,
        };
        let low = known.source(address, instruction, if role == Role::Src0 { Role::Src1 } else { Role::Src0 })?;
        let mut reference = Reference {
            start: self.start,
            target: 0,
            register: scalar(instruction, Role::Dst)?,
            low: low.carrier(self.code)?,
            high: None,
            is_subtracted: subtracts && low.lost_sign.is_none(),
            is_one_way: low.lost_sign.is_some(),
            transfer: None,
        };
        let mut offset = low.value;
        if let Some(sign) = low.lost_sign {
            // Tensile subtracts the absolute value on the path that it takes for a negative constant.
            offset *= i64::from(subtracts.then_some(sign)?);
        } else if instruction.opcode() != Some(Opcode::S_ADD_NC_U64)
            && let Some(high) = self.high_half(address, known, subtracts)
        {
            (offset, reference.high) = (high.value << 32 | i64::from(offset as u32), high.carrier(self.code));
        }
        let offset = if reference.is_subtracted { offset.wrapping_neg() } else { offset };
        Some(Reference { target: self.start.wrapping_add(4).wrapping_add_signed(offset), ..reference })
    }

    /// The constant of the instruction that takes the carry of the one at `address`.
    fn high_half(&self, mut address: u64, mut known: Constants, subtracts: bool) -> Option<Constant> {
        let (wanted, carry) = (if subtracts { Opcode::S_SUBB_U32 } else { Opcode::S_ADDC_U32 }, Holder::SCC);
        for step in 0..REACH {
            let instruction = self.code.at(address)?;
            if instruction.opcode() == Some(wanted) {
                let source = |role| known.source(address, &instruction, role);
                return source(Role::Src1).or_else(|| source(Role::Src0).filter(|_| !subtracts));
            }
            let mut is_gone = !matches!(instruction.flow(), Flow::Next | Flow::GetPc | Flow::Branch(_));
            instruction.accesses(|access| is_gone |= step > 0 && access.writes && carry.is_in(access.registers));
            if is_gone {
                break;
            }
            known.step(address, &instruction);
            address = address.wrapping_add(instruction.size() as u64);
        }
        None
    }
}

impl Holder {
    const SCC: Holder = Holder::scalar(Registers::SCC);

    const fn scalar(register: u16) -> Holder {
        Holder { file: File::Scalar, register, lane: None }
    }

    fn is_in(self, registers: Registers) -> bool {
        self.file == registers.file && (registers.first..registers.first + registers.count).contains(&self.register)
    }
}

fn moves_a_lane(instruction: &Instruction) -> bool {
    matches!(instruction.opcode(), Some(Opcode::V_WRITELANE_B32 | Opcode::V_READLANE_B32))
}

fn is_copy(instruction: &Instruction) -> bool {
    const COPIES: [Opcode; 8] = [
        Opcode::S_MOV_B32,
        Opcode::S_MOV_B64,
        Opcode::V_MOV_B32,
        Opcode::V_MOV_B64,
        Opcode::V_READFIRSTLANE_B32,
        Opcode::V_ACCVGPR_READ_B32,
        Opcode::V_ACCVGPR_WRITE_B32,
        Opcode::V_ACCVGPR_MOV_B32,
    ];
    instruction.opcode().is_some_and(|opcode| COPIES.contains(&opcode)) || moves_a_lane(instruction)
}

/// Whether its result is one of its sources, or else another. Either half of a dual instruction may be a move.
fn may_copy(instruction: &Instruction) -> bool {
    const CHOICES: [Opcode; 6] = [
        Opcode::S_CMOV_B32,
        Opcode::S_CMOV_B64,
        Opcode::S_CSELECT_B32,
        Opcode::S_CSELECT_B64,
        Opcode::V_CNDMASK_B32,
        Opcode::V_PK_MOV_B32,
    ];
    instruction.opcode().is_some_and(|opcode| CHOICES.contains(&opcode)) || instruction.variant() == Variant::Dual
}

fn is_addition(instruction: &Instruction) -> bool {
    const ADDITIONS: [Opcode; 4] = [Opcode::S_ADD_U32, Opcode::S_ADD_I32, Opcode::S_ADD_NC_U64, Opcode::V_ADD_CO_U32];
    instruction.opcode().is_some_and(|opcode| ADDITIONS.contains(&opcode))
}
