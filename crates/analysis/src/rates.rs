//! How long instructions occupy the units of a SIMD at least.

use std::ops::AddAssign;

use wavelens_isa::{Instruction, Role, Target, Traits, Wave};

use crate::Kind;

const CYCLES_IN_A_PASS: u32 = 4;

/// The cycles for which the instructions of one wave occupy a SIMD's units, if nothing stalls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cycles {
    valu: u32,
    /// Where they have a unit of their own.
    transcendental: u32,
    matrix: u32,
    lacks_a_rate: bool,
}

impl Cycles {
    /// Those of one instruction.
    pub fn of(instruction: &Instruction) -> Cycles {
        let (target, none) = (instruction.target(), Cycles::default());
        let issue = Cycles::of_plain(target, 1).valu;
        match Kind::of(instruction) {
            Kind::Matrix => {
                let cycles = matrix_cycles(instruction);
                Cycles { matrix: cycles.unwrap_or(0), lacks_a_rate: cycles.is_none(), ..none }
            }
            Kind::Valu if instruction.is(Traits::TRANSCENDENTAL) => {
                let whole = issue * target.processor.transcendental_slots();
                match target.processor.has_transcendental_unit() {
                    true => Cycles { valu: issue, transcendental: whole, ..none },
                    false => Cycles { valu: whole, ..none },
                }
            }
            Kind::Valu => Cycles { valu: issue, ..none },
            _ => none,
        }
    }

    /// Those of so many instructions of the vector ALU that are not transcendental.
    #[inline]
    pub(crate) fn of_plain(target: Target, count: u32) -> Cycles {
        let issue = if target.wave == Wave::W64 { target.processor.wave64_cycles() } else { 1 };
        Cycles { valu: issue * count, ..Cycles::default() }
    }

    /// Those of the vector ALU, or of its transcendental unit if that takes longer.
    pub fn valu(&self) -> u32 {
        self.valu.max(self.transcendental)
    }

    /// Those of the matrix unit; `None` if AMD has not published an instruction's rate.
    pub fn matrix(&self) -> Option<u32> {
        (!self.lacks_a_rate).then_some(self.matrix)
    }
}

fn matrix_cycles(instruction: &Instruction) -> Option<u32> {
    if let Some(passes) = wavelens_meaning::mfma_passes(instruction) {
        return Some(CYCLES_IN_A_PASS * u32::from(passes));
    }
    let (processor, bits) = (instruction.target().processor, instruction.operand(Role::Src0)?.ty.bits);
    let rate = if u32::from(bits) <= processor.wmma_double_rate_bits() { 2 } else { 1 };
    Some(processor.wmma_cycles() / rate).filter(|&cycles| cycles > 0)
}

impl AddAssign for Cycles {
    fn add_assign(&mut self, other: Cycles) {
        self.valu += other.valu;
        self.transcendental += other.transcendental;
        self.matrix += other.matrix;
        self.lacks_a_rate |= other.lacks_a_rate;
    }
}
