//! Scalar instructions on integers.

use wavelens_isa::{Content, Instruction, Opcode, Registers, TypedOperand};
use wavelens_meaning::{Operands, ScalarLine, ScalarStore, ScalarVisitor, Variable};

use super::Step;
use super::indexing::{DESTINATION, Offsets};
use crate::wave::{FIRST_APERTURE, SINK, Wave, aperture};

/// Where a scalar value is. Writes to a constant are dropped, as those to `null` are.
///
/// Constants, registers and pairs are all read and written by the same arithmetic, with no branch between them.
#[derive(Clone, Copy)]
pub struct Place {
    constant: u64,
    /// The bits of the two registers that count.
    mask: u64,
    read: [u8; 2],
    written: [u8; 2],
}

impl Place {
    pub const NULL: Place = Place::constant(0);

    pub const fn constant(constant: u64) -> Place {
        Place { constant, mask: 0, read: [0; 2], written: [SINK; 2] }
    }

    fn register(code: u16, is_wide: bool) -> Place {
        if let Some(address) = aperture(code).filter(|_| is_wide) {
            return Place::constant(address);
        }
        let read = [code as u8, (code + 1) as u8];
        let mask = if is_wide && code < FIRST_APERTURE { u64::MAX } else { u32::MAX.into() };
        let written = match (code, is_wide) {
            (..128, true) => read,
            (..128 | Registers::SCC, false) => [read[0], SINK],
            _ => [SINK; 2],
        };
        Place { constant: 0, mask, read, written }
    }

    pub fn is_pair(&self) -> bool {
        self.written[1] != SINK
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

    /// vccz and execz are as [`Wave::derive`] has left them.
    #[inline(always)]
    pub fn read(&self, wave: &Wave) -> u64 {
        let word = |index: usize| u64::from(wave.scalars[usize::from(self.read[index])]);
        (word(0) | word(1) << 32) & self.mask | self.constant
    }

    #[inline(always)]
    pub fn write(&self, wave: &mut Wave, value: u64) {
        wave.set_scalar(self.written[0].into(), value as u32);
        wave.set_scalar(self.written[1].into(), (value >> 32) as u32);
    }
}

/// Where `a`, `b`, `d` and `exec` are.
pub struct Places([Place; 4]);

impl Places {
    pub fn of(instruction: &Instruction, offsets: Offsets) -> Option<Places> {
        let [Operands { d, sources: [a, b, _], exec, .. }, _] = Operands::of(instruction);
        let (a, d) = (Place::of(a, offsets.0[0])?, Place::of(d, offsets.0[DESTINATION])?);
        Some(Places([a, Place::of(b, 0)?, d, Place::of(exec, 0)?]))
    }
}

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

/// Makes the step of a line, given its places and whether it writes exec.
type Line = fn(Places, bool) -> Step;

pub fn line(opcode: Opcode) -> Option<Line> {
    struct Compiler;

    impl ScalarVisitor for Compiler {
        type Output = Line;

        fn visit<L: ScalarLine>(self) -> Line {
            |places, writes_exec| match writes_exec {
                true => Step::new(move |wave, _| {
                    L::run(wave, &places);
                    wave.exec()
                }),
                false => Step::new(move |wave, lanes| {
                    L::run(wave, &places);
                    lanes
                }),
            }
        }
    }

    wavelens_meaning::scalar_line(opcode, Compiler)
}
