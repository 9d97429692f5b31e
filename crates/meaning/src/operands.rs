//! Which operand each variable of a line stands for.

use wavelens_isa::{File, Instruction, Registers, Role, Traits, TypedOperand};

/// The operands of an instruction, or of one half of a dual one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Operands {
    /// `d`, unless that is a mask.
    pub d: Option<TypedOperand>,
    /// `a`, `b` and `c`, in the order of the text.
    pub sources: [Option<TypedOperand>; 3],
    /// The mask or carry that is read as `vcc`.
    pub mask_in: Option<TypedOperand>,
    /// The carry that is written as `vcc`, or the result of a vector compare.
    pub mask_out: Option<TypedOperand>,
    /// `exec`
    pub exec: Option<TypedOperand>,
    /// `scc`
    pub scc: Option<TypedOperand>,
}

impl Operands {
    /// Those of an ALU instruction, then those of its second half.
    pub fn of(instruction: &Instruction) -> [Operands; 2] {
        let (mut halves, mut half) = ([Operands::default(); 2], 0);
        let compares = instruction.is(Traits::COMPARE);
        instruction.typed_operands(|operand| {
            if operand.role == Role::Dst && halves[0].d.is_some() {
                half = 1;
            }
            let operands = &mut halves[half];
            let special = operand.registers().filter(|registers| registers.file == File::Scalar);
            let place = match (operand.role, special.map(|registers| registers.first)) {
                (Role::Dst, _) if compares => Some(&mut operands.mask_out),
                (Role::Dst, _) => Some(&mut operands.d),
                (Role::SecondDst, _) => Some(&mut operands.mask_out),
                (Role::Mask, _) => Some(&mut operands.mask_in),
                (Role::Other, Some(Registers::EXEC_LO)) => Some(&mut operands.exec),
                (Role::Other, Some(Registers::SCC)) => Some(&mut operands.scc),
                (Role::Other, _) => None,
                _ => operands.sources.iter_mut().find(|source| source.is_none()),
            };
            // Every vector instruction reads exec, and `v_cmpx` names it once more to write it.
            if let Some(place) = place.filter(|place| place.is_none() || operand.writes) {
                *place = Some(operand);
            }
        });
        halves
    }
}
