//! Follows `s_getpc_b64` to the address that the instructions after it make.
//!
//! Linked code reaches functions, tables and far branch targets this way, with no relocation left to tell of it:
//!
//! ```text
//! s_getpc_b64 s[4:5]
//! s_add_u32 s4, s4, 0xffffeedc
//! s_addc_u32 s5, s5, -1
//! s_swappc_b64 s[30:31], s[4:5]
//! ```

use std::sync::LazyLock;

use wavelens_isa::{File, Flow, Instruction, Mnemonic, Registers, Role};

use crate::Function;

/// How many instructions a scheduler may spread a sequence over.
const REACH: usize = 64;

/// An address that is made from the program counter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    /// The address of the `s_getpc_b64`. The offset counts from the end of that instruction.
    pub start: u64,
    /// The address that is made.
    pub target: u64,
    /// The SGPR that takes the address's low half.
    pub register: u16,
    /// The instruction whose constant holds the offset: all of it, or its low 32 bits.
    pub low: Carrier,
    /// The one that holds the high 32 bits. `None` where `low` holds all 64, or the code makes only a 32-bit address.
    pub high: Option<Carrier>,
    /// Whether the offset is subtracted, so that the constants spell `start + 4 - target`.
    pub is_subtracted: bool,
    /// The address and flow of the jump or call that follows in straight code, and goes to the target.
    pub transfer: Option<(u64, Flow)>,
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

/// Every such address in a function, in order.
pub fn references(function: &Function) -> impl Iterator<Item = Reference> {
    let starts = function.jumps().filter(|(_, instruction)| instruction.flow() == Flow::GetPc);
    starts.filter_map(|(address, _)| follow(function.instructions_from(address)))
}

/// The address that the `s_getpc_b64` at the start of `code` leads to; `None` if no constant is added to its result.
pub fn follow(code: impl IntoIterator<Item = (u64, Instruction)>) -> Option<Reference> {
    let mut code = code.into_iter();
    let (start, first) = code.next().filter(|(_, first)| first.flow() == Flow::GetPc)?;
    let pair = scalar(&first, Role::Dst)?;
    let mut trail = Trail { start, known: vec![(pair, Value::PcLow), (pair + 1, Value::PcHigh)], found: None };
    for (address, instruction) in code.take(REACH) {
        match instruction.flow() {
            Flow::Next | Flow::GetPc => trail.step(address, instruction),
            flow @ (Flow::IndirectJump | Flow::IndirectCall) if trail.holds_sum(&instruction) => {
                return trail.found.map(|found| Reference { transfer: Some((address, flow)), ..found });
            }
            _ => break,
        }
    }
    trail.found
}

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Move,
    Add,
    AddCarry,
    AddPair,
    Subtract,
    SubtractBorrow,
    /// gfx12 gives 48 bits, and the code extends their sign.
    Extend,
}

fn operation(instruction: &Instruction) -> Option<Operation> {
    static OPERATIONS: LazyLock<Vec<(Mnemonic, Operation)>> = LazyLock::new(|| {
        let names = [
            ("s_mov_b32", Operation::Move),
            ("s_add_u32 s_add_i32 s_add_co_u32 s_add_co_i32", Operation::Add),
            ("s_addc_u32 s_add_co_ci_u32", Operation::AddCarry),
            ("s_add_nc_u64", Operation::AddPair),
            ("s_sub_u32 s_sub_co_u32", Operation::Subtract),
            ("s_subb_u32 s_sub_co_ci_u32", Operation::SubtractBorrow),
            ("s_sext_i32_i16", Operation::Extend),
        ];
        let each = |(names, operation): (&'static str, _)| {
            names.split(' ').filter_map(Mnemonic::find).map(move |name| (name, operation))
        };
        names.into_iter().flat_map(each).collect()
    });
    let mnemonic = instruction.mnemonic()?;
    OPERATIONS.iter().find(|(known, _)| *known == mnemonic).map(|&(_, operation)| operation)
}

/// What a scalar register is known to hold.
#[derive(Clone, Copy, PartialEq)]
enum Value {
    PcLow,
    PcHigh,
    Constant(i64, Carrier),
    SumLow,
    SumHigh,
}

struct Trail {
    start: u64,
    known: Vec<(u16, Value)>,
    found: Option<Reference>,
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

impl Trail {
    fn get(&self, register: u16) -> Option<Value> {
        self.known.iter().find(|(known, _)| *known == register).map(|&(_, value)| value)
    }

    fn holds_sum(&self, instruction: &Instruction) -> bool {
        let pair = scalar(instruction, Role::Src0).map(|pair| (self.get(pair), self.get(pair + 1)));
        matches!(pair, Some((Some(Value::SumLow), Some(Value::SumHigh | Value::PcHigh))))
    }

    fn step(&mut self, address: u64, instruction: Instruction) {
        let result = operation(&instruction).and_then(|operation| self.evaluate(operation, address, instruction));
        instruction.accesses(|access| {
            let is_written = |register| {
                access.writes && access.registers.overlaps(Registers { first: register, count: 1, ..access.registers })
            };
            if access.registers.file == File::Scalar {
                self.known.retain(|&(register, _)| !is_written(register));
            }
        });
        if let (Some(value), Some(register)) = (result, scalar(&instruction, Role::Dst)) {
            self.known.push((register, value));
            if operation(&instruction) == Some(Operation::AddPair) {
                self.known.push((register + 1, Value::SumHigh));
            }
        }
    }

    fn evaluate(&mut self, operation: Operation, address: u64, instruction: Instruction) -> Option<Value> {
        use {Operation::*, Value::*};
        let here = Carrier { address, instruction, bias: 0 };
        let source = |role| {
            instruction
                .constant(role)
                .map(|value| Constant(value, here))
                .or_else(|| self.get(scalar(&instruction, role)?))
        };
        let (mut first, mut second) = (source(Role::Src0)?, source(Role::Src1));
        if let (Add | AddCarry | AddPair, Constant(..), Some(other @ (PcLow | PcHigh))) = (operation, first, second) {
            (first, second) = (other, Some(first));
        }
        let (start, base) = (self.start, self.start.wrapping_add(4));
        let reach = |offset: i64, is_subtracted| {
            base.wrapping_add_signed(if is_subtracted { offset.wrapping_neg() } else { offset })
        };
        match (operation, first, second, &mut self.found) {
            (Move, ..) | (Extend, PcHigh | SumHigh, ..) => Some(first),
            (Add, Constant(a, _), Some(Constant(b, _)), _) => {
                let literal = i64::from(instruction.literal()?.value as i32);
                let sum = i64::from(a.wrapping_add(b) as i32);
                Some(Constant(sum, Carrier { bias: sum - literal, ..here }))
            }
            (Add | AddPair | Subtract, PcLow, Some(Constant(offset, low)), None) => {
                let is_subtracted = operation == Subtract;
                let target = reach(offset, is_subtracted);
                let register = scalar(&instruction, Role::Dst)?;
                self.found =
                    Some(Reference { start, target, register, low, high: None, is_subtracted, transfer: None });
                Some(SumLow)
            }
            (AddCarry | SubtractBorrow, PcHigh, Some(Constant(upper, high)), Some(found))
                if found.high.is_none() && found.is_subtracted == (operation == SubtractBorrow) =>
            {
                let distance = found.target.wrapping_sub(base);
                let lower = if found.is_subtracted { distance.wrapping_neg() } else { distance } as u32;
                (found.target, found.high) = (reach(upper << 32 | i64::from(lower), found.is_subtracted), Some(high));
                Some(SumHigh)
            }
            _ => None,
        }
    }
}
