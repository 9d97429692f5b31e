//! The constants that scalar registers are given between a read of the program counter and the addition to it.

use wavelens_isa::{File, Instruction, Opcode, Role};

use super::{Carrier, constant, scalar};
use crate::stream::Code;

/// A number, and the instruction whose constant it comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Constant {
    pub value: i64,
    carrier: u64,
    bias: i64,
    /// The sign that `s_abs_i32` took from it, if it went through that.
    pub lost_sign: Option<i8>,
}

/// The last few, each with its register.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Constants([Option<(u16, Constant)>; 4]);

impl Constant {
    pub fn carrier(self, code: Code) -> Option<Carrier> {
        Some(Carrier { address: self.carrier, instruction: code.at(self.carrier)?, bias: self.bias })
    }
}

impl Constants {
    /// The value of one of an instruction's sources.
    pub fn source(&self, address: u64, instruction: &Instruction, role: Role) -> Option<Constant> {
        let own = |value| Constant { value, carrier: address, bias: 0, lost_sign: None };
        constant(instruction, role).map(own).or_else(|| {
            let register = scalar(instruction, role)?;
            self.0.iter().flatten().find(|known| known.0 == register).map(|known| known.1)
        })
    }

    pub fn step(&mut self, address: u64, instruction: &Instruction) {
        let result = self.result(address, instruction).zip(scalar(instruction, Role::Dst));
        instruction.accesses(|access| {
            let written = access.registers.first..access.registers.first + access.registers.count;
            for known in self.0.iter_mut().filter(|_| access.writes && access.registers.file == File::Scalar) {
                known.take_if(|(register, _)| written.contains(register));
            }
        });
        if let Some((value, register)) = result {
            let oldest = self.0.iter().position(Option::is_none).unwrap_or(self.0.len() - 1);
            self.0[..=oldest].rotate_right(1);
            self.0[0] = Some((register, value));
        }
    }

    fn result(&self, address: u64, instruction: &Instruction) -> Option<Constant> {
        match instruction.opcode()? {
            Opcode::S_MOV_B32 => self.source(address, instruction, Role::Src0),
            Opcode::S_ADD_I32 | Opcode::S_ADD_U32 => {
                let (a, b) = constant(instruction, Role::Src0).zip(constant(instruction, Role::Src1))?;
                let (value, literal) = (i64::from(a.wrapping_add(b) as i32), instruction.literal()?.value as i32);
                Some(Constant { value, carrier: address, bias: value - i64::from(literal), lost_sign: None })
            }
            Opcode::S_ABS_I32 => {
                let known = self.source(address, instruction, Role::Src0).filter(|it| it.lost_sign.is_none())?;
                Some(Constant {
                    value: known.value.wrapping_abs(),
                    lost_sign: Some(known.value.signum() as i8),
                    ..known
                })
            }
            _ => None,
        }
    }
}
