//! Scalar instructions on integers.

use wavelens_isa::{Content, Instruction, Registers, TypedOperand};
use wavelens_meaning::{Operands, ScalarFunction, ScalarStore, Variable};

use super::Work;
use super::indexing::{DESTINATION, Offsets};
use crate::wave::Wave;

/// Where a scalar value is. Writes to a constant are dropped, as those to `null` are.
#[derive(Clone, Copy)]
pub enum Place {
    Constant(u64),
    Register(u8),
    Pair(u8),
    /// A value that the wave works out, such as vccz, and whether it has 64 bits.
    Derived(u16, bool),
}

impl Place {
    pub const NULL: Place = Place::Constant(0);

    /// `None` if the operand names nothing that can be read. An offset that leaves the SGPRs gives `null`.
    pub fn of(operand: Option<TypedOperand>, offset: u16) -> Option<Place> {
        let Some(operand) = operand else { return Some(Place::NULL) };
        match operand.content {
            Content::Constant(constant) => Some(Place::Constant(constant.bits)),
            Content::Null => Some(Place::NULL),
            Content::Nothing | Content::Registers(Registers { first: Registers::LDS_DIRECT, .. }) => None,
            Content::Registers(Registers { first, count, .. }) => {
                let is_wide = count == 2 || operand.ty.total_bits() == 64;
                Some(match first + offset {
                    code if offset != 0 && code + count > Registers::M0 => Place::NULL,
                    code @ 128.. if is_wide || code != Registers::SCC => Place::Derived(code, is_wide),
                    code if is_wide => Place::Pair(code as u8),
                    code => Place::Register(code as u8),
                })
            }
        }
    }

    #[inline(always)]
    pub fn read(&self, wave: &Wave) -> u64 {
        let word = |code: u8| u64::from(wave.scalars[usize::from(code)]);
        match *self {
            Place::Constant(bits) => bits,
            Place::Register(code) => word(code),
            Place::Pair(code) => word(code) | word(code.wrapping_add(1)) << 32,
            Place::Derived(code, is_wide) => {
                std::hint::cold_path();
                derived(wave, code, is_wide)
            }
        }
    }

    #[inline(always)]
    pub fn write(&self, wave: &mut Wave, value: u64) {
        match *self {
            Place::Register(code) => wave.set_scalar(code.into(), value as u32),
            Place::Pair(code) => wave.set_scalar64(code.into(), value),
            Place::Constant(_) | Place::Derived(..) => {}
        }
    }
}

#[inline(never)]
fn derived(wave: &Wave, code: u16, is_wide: bool) -> u64 {
    if is_wide { wave.scalar64(code) } else { wave.scalar(code).into() }
}

/// Where `a`, `b`, `d` and `exec` are.
pub struct Places([Place; 4]);

impl ScalarStore for Wave {
    type Places = Places;

    #[inline(always)]
    fn read(&self, places: &Places, variable: Variable) -> u64 {
        if variable == Variable::Scc { self.scc().into() } else { places.0[variable as usize].read(self) }
    }

    #[inline(always)]
    fn write(&mut self, places: &Places, variable: Variable, value: u64) {
        if variable == Variable::Scc {
            self.set_scc(value != 0)
        } else {
            places.0[variable as usize].write(self, value)
        }
    }
}

pub fn compile(instruction: &Instruction, function: ScalarFunction<Wave>, offsets: Offsets) -> Option<Work> {
    let [Operands { d, sources: [a, b, _], exec, .. }, _] = Operands::of(instruction);
    let (a, d) = (Place::of(a, offsets.0[0])?, Place::of(d, offsets.0[DESTINATION])?);
    Some(Work::Scalar(function, Box::new(Places([a, Place::of(b, 0)?, d, Place::of(exec, 0)?]))))
}
