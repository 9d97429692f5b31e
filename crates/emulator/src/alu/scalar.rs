//! Scalar instructions on integers.

use std::sync::Arc;

use wavelens_isa::{Content, Instruction, Registers, TypedOperand};
use wavelens_meaning::{Operands, ScalarFunction, Scalars};

use super::Step;
use super::indexing::{DESTINATION, Offsets};
use crate::wave::Wave;

/// Where a scalar value is. Writes to a constant are dropped, as those to `null` are.
#[derive(Clone, Copy)]
pub enum Place {
    Constant(u64),
    Register(u16),
    Pair(u16),
}

impl Place {
    const NULL: Place = Place::Constant(0);

    /// `None` if the operand names nothing that can be read. An offset that leaves the SGPRs gives `null`.
    pub fn of(operand: Option<TypedOperand>, offset: u16) -> Option<Place> {
        let Some(operand) = operand else { return Some(Place::NULL) };
        match operand.content {
            Content::Constant(constant) => Some(Place::Constant(constant.bits)),
            Content::Null => Some(Place::NULL),
            Content::Nothing | Content::Registers(Registers { first: Registers::LDS_DIRECT, .. }) => None,
            Content::Registers(Registers { first, count, .. }) => Some(match first + offset {
                code if offset != 0 && code + count > Registers::M0 => Place::NULL,
                code if count == 2 || operand.ty.total_bits() == 64 => Place::Pair(code),
                code => Place::Register(code),
            }),
        }
    }

    #[inline(always)]
    pub fn read(self, wave: &Wave) -> u64 {
        match self {
            Place::Constant(bits) => bits,
            Place::Register(code) => wave.scalar(code).into(),
            Place::Pair(code) => wave.scalar64(code),
        }
    }

    #[inline(always)]
    pub fn write(self, wave: &mut Wave, value: u64) {
        match self {
            Place::Constant(_) => {}
            Place::Register(code) => wave.set_scalar(code, value as u32),
            Place::Pair(code) => wave.set_scalar64(code, value),
        }
    }
}

pub fn compile(instruction: &Instruction, function: ScalarFunction, offsets: Offsets) -> Option<Step> {
    let [Operands { d, sources: [a, b, _], exec, .. }, _] = Operands::of(instruction);
    let (a, b) = (Place::of(a, offsets.0[0])?, Place::of(b, 0)?);
    let (d, exec) = (Place::of(d, offsets.0[DESTINATION])?, Place::of(exec, 0)?);
    Some(Arc::new(move |wave, lanes| {
        let sources = [a.read(wave), b.read(wave)];
        let mut values = Scalars { sources, d: d.read(wave), exec: exec.read(wave), scc: wave.scc() };
        function(&mut values);
        d.write(wave, values.d);
        exec.write(wave, values.exec);
        wave.set_scc(values.scc);
        lanes
    }))
}
