//! Scalar instructions on integers.

use wavelens_isa::{Content, Instruction, Registers, TypedOperand};
use wavelens_meaning::{Operands, ScalarFunction, ScalarStore, Variable};

use super::Work;
use super::indexing::{DESTINATION, Offsets};
use crate::wave::Wave;

/// Where a scalar value is. Writes to a constant are dropped, as those to `null` are.
///
/// Constants, registers and pairs are all read by the same arithmetic, with no branch between them.
#[derive(Clone, Copy)]
pub struct Place {
    constant: u64,
    /// The bits of the two registers that count.
    mask: u64,
    codes: [u8; 2],
    /// How many of the registers a write changes.
    written: u8,
    /// Whether the wave works it out, as it does vccz.
    is_derived: bool,
}

impl Place {
    pub const NULL: Place = Place::constant(0);

    pub const fn constant(constant: u64) -> Place {
        Place { constant, mask: 0, codes: [0; 2], written: 0, is_derived: false }
    }

    fn register(code: u16, is_wide: bool) -> Place {
        let is_derived = code >= 128 && (is_wide || code != Registers::SCC);
        let (mask, words) = if is_wide { (u64::MAX, 2) } else { (u32::MAX.into(), 1) };
        let written = if is_derived { 0 } else { words };
        Place { constant: 0, mask, codes: [code as u8, (code + 1) as u8], written, is_derived }
    }

    pub fn is_pair(&self) -> bool {
        self.written == 2
    }

    /// `None` if the operand names nothing that can be read. An offset that leaves the SGPRs gives `null`.
    pub fn of(operand: Option<TypedOperand>, offset: u16) -> Option<Place> {
        let Some(operand) = operand else { return Some(Place::NULL) };
        match operand.content {
            Content::Constant(constant) => Some(Place::constant(constant.bits)),
            Content::Null => Some(Place::NULL),
            Content::Nothing | Content::Registers(Registers { first: Registers::LDS_DIRECT, .. }) => None,
            Content::Registers(Registers { first, count, .. }) => {
                let is_wide = count == 2 || operand.ty.total_bits() == 64;
                Some(match first + offset {
                    code if offset != 0 && code + count > Registers::M0 => Place::NULL,
                    code => Place::register(code, is_wide),
                })
            }
        }
    }

    #[inline(always)]
    pub fn read(&self, wave: &Wave) -> u64 {
        if self.is_derived {
            std::hint::cold_path();
            let code = self.codes[0].into();
            return if self.mask == u64::MAX { wave.scalar64(code) } else { wave.scalar(code).into() };
        }
        let word = |index: usize| u64::from(wave.scalars[usize::from(self.codes[index])]);
        (word(0) | word(1) << 32) & self.mask | self.constant
    }

    #[inline(always)]
    pub fn write(&self, wave: &mut Wave, value: u64) {
        if self.written > 0 {
            wave.set_scalar(self.codes[0].into(), value as u32);
        }
        if self.written > 1 {
            wave.set_scalar(self.codes[1].into(), (value >> 32) as u32);
        }
    }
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
