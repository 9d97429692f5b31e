//! What scalar code does to one lane's bit of exec and of the masks that it saves.

use wavelens_isa::{File, Instruction, Opcode, Registers, Role, Traits, Wave};
use wavelens_meaning::{Meaning, Scalars, Words, scalar_function};

use crate::flow::{Graph, Kind, Operand, bank, topic};

const EXEC: u8 = Registers::EXEC_LO as u8;

/// A function of two bits, as its truth table: bit `2 * a + b` is the result.
#[derive(Clone, Copy, PartialEq)]
struct Logic(u8);

impl Logic {
    const A: u8 = 0b1100;
    const B: u8 = 0b1010;
    const COPY: Logic = Logic(Logic::A);
    const AND: Logic = Logic(Logic::A & Logic::B);
    const OR: Logic = Logic(Logic::A | Logic::B);
    const AND_NOT: Logic = Logic(Logic::A & !Logic::B);

    /// What the destination and exec become, if the opcode treats each bit alike. Where it has no second source, exec is.
    fn of(opcode: Opcode) -> Option<[Logic; 2]> {
        let function = Meaning::of(opcode).is(Words::BITWISE).then(|| scalar_function(opcode))??;
        let (a, b) = (Logic::A.into(), Logic::B.into());
        let mut values = Scalars { sources: [a, b], exec: b, ..Scalars::default() };
        function(&mut values);
        Some([values.d, values.exec].map(|table| Logic(table as u8 & 0xf)))
    }

    /// The result, if the bits that are known decide it.
    #[inline]
    fn apply(self, a: Option<bool>, b: Option<bool>) -> Option<bool> {
        let rows = |bit: Option<bool>, ones: u8| bit.map_or(0xf, |bit| if bit { ones } else { !ones & 0xf });
        let possible = rows(a, Logic::A) & rows(b, Logic::B);
        (self.0 & possible == 0 || self.0 & possible == possible).then_some(self.0 & possible != 0)
    }
}

#[derive(Clone, Copy)]
enum Source {
    Mask(u8),
    Constant(Option<bool>),
}

/// A write to scalar registers.
#[derive(Clone, Copy)]
pub(super) struct MaskWrite {
    /// The masks that it spoils, by their first register.
    spoils: u128,
    /// The mask that gets a function of two sources.
    result: Option<(u8, Logic, Source, Source)>,
}

impl MaskWrite {
    /// Appends what an instruction does to masks, with any write to exec last. Returns whether there is one. The steps
    /// from `first` on are those of its stretch.
    #[inline]
    pub fn append(graph: &Graph, index: usize, steps: &mut Vec<MaskWrite>, first: usize) -> bool {
        if !graph.descriptions()[index].is_about(topic::WRITES_SCALAR) {
            return false;
        }
        let writes_exec = MaskWrite::append_each(graph, index, steps);
        // Most scalar code only spoils masks, and one step can do that for a run of instructions.
        if let [.., earlier @ MaskWrite { result: None, .. }, MaskWrite { result: None, spoils }] = &mut steps[first..]
        {
            earlier.spoils |= *spoils;
            steps.pop();
        }
        writes_exec
    }

    fn append_each(graph: &Graph, index: usize, steps: &mut Vec<MaskWrite>) -> bool {
        let (instruction, operands) = (&graph.instructions()[index], graph.operands(index));
        let width = if graph.target().wave == Wave::W64 { 2 } else { 1 };
        let (mut exec_step, is_scalar) = (None, graph.descriptions()[index].kind == Kind::Salu);
        for written in operands.iter().filter(|operand| operand.writes() && operand.is_in(bank::SCALAR)) {
            let Registers { first, count, .. } = written.registers();
            let spoils = bit_of((first + count - 1).min(127) as u8).wrapping_mul(2).wrapping_sub(bit_of(first as u8));
            let spoils = if width == 2 { spoils | spoils >> 1 } else { spoils };
            let source = |role| source(instruction, operands, role, width);
            let (exec, unknown) = (Source::Mask(EXEC), Source::Constant(None));
            let function = match instruction.opcode().filter(|_| count == width && is_scalar).and_then(Logic::of) {
                _ if count != width => None,
                Some([to_destination, to_exec]) => {
                    let logic = if written.role() == Role::Dst { to_destination } else { to_exec };
                    let changes_exec = to_exec != Logic(Logic::B);
                    Some((logic, source(Role::Src0), if changes_exec { exec } else { source(Role::Src1) }))
                }
                // A compare gives 0 in lanes that are off.
                None if instruction.is(Traits::COMPARE) => Some((Logic::AND, exec, unknown)),
                // Whole quads keep their lanes, and may gain others.
                None if instruction.is(Traits::WHOLE_QUADS) => Some((Logic::OR, source(Role::Src0), unknown)),
                None => None,
            };
            let step = MaskWrite { spoils, result: function.map(|(logic, a, b)| (first as u8, logic, a, b)) };
            if spoils >> EXEC & 1 != 0 { exec_step = Some(step) } else { steps.push(step) }
        }
        // The source of a `saveexec` may be its destination, so the new mask waits in a code that no pair starts at.
        if let Some(MaskWrite { result: Some((_, logic, a, b)), spoils }) = exec_step
            && operands.iter().any(|operand| operand.writes() && operand.is_in(bank::SGPR | bank::VCC))
        {
            const WAITING: u8 = EXEC + 1;
            steps.insert(steps.len() - 1, MaskWrite { spoils: 1 << WAITING, result: Some((WAITING, logic, a, b)) });
            let waiting = Source::Mask(WAITING);
            exec_step = Some(MaskWrite { spoils, result: Some((EXEC, Logic::COPY, waiting, waiting)) });
        }
        steps.extend(exec_step);
        exec_step.is_some()
    }
}

fn source(instruction: &Instruction, operands: &[Operand], role: Role, width: u16) -> Source {
    let registers = operands.iter().find(|operand| operand.role() == role).map(Operand::registers);
    match registers {
        Some(Registers { file: File::Scalar, first: first @ ..128, count, .. }) if count == width => {
            Source::Mask(first as u8)
        }
        Some(_) => Source::Constant(None),
        None => Source::Constant(match instruction.constant(role) {
            Some(0) => Some(false),
            Some(-1) => Some(true),
            _ => None,
        }),
    }
}

/// What is known of one lane's bit in each mask, by the mask's first register.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Bits {
    ones: u128,
    zeros: u128,
}

impl Bits {
    /// A lane that is on, of which no more is known.
    pub const ON: Bits = Bits { ones: 1 << EXEC, zeros: 0 };

    #[inline]
    pub fn is_on(self) -> bool {
        self.ones >> EXEC & 1 != 0
    }

    /// What holds of both lanes.
    #[inline]
    pub fn common(self, other: Bits) -> Bits {
        Bits { ones: self.ones & other.ones, zeros: self.zeros & other.zeros }
    }

    /// The lane after some steps: twice, on and off, if the last leaves its bit of exec open.
    #[inline]
    pub fn after(mut self, steps: &[MaskWrite]) -> (Bits, Option<Bits>) {
        let was_on = self.is_on();
        for step in steps {
            let result =
                step.result.and_then(|(mask, logic, a, b)| Some((mask, logic.apply(self.get(a), self.get(b))?)));
            self = Bits { ones: self.ones & !step.spoils, zeros: self.zeros & !step.spoils };
            self = result.map_or(self, |(mask, bit)| self.with(mask, bit));
        }
        if self.get(Source::Mask(EXEC)).is_some() {
            return (self, None);
        }
        let mut off = self.with(EXEC, false);
        // A lane leaves a loop because its bit is set in the mask that will bring it back.
        if let Some(MaskWrite { result: Some((_, Logic::AND_NOT, Source::Mask(EXEC), Source::Mask(left))), .. }) =
            steps.last()
            && was_on
        {
            off = off.with(*left, true);
        }
        (self.with(EXEC, true), Some(off))
    }

    #[inline]
    fn get(self, source: Source) -> Option<bool> {
        match source {
            Source::Mask(mask) => {
                ((self.ones | self.zeros) & bit_of(mask) != 0).then_some(self.ones & bit_of(mask) != 0)
            }
            Source::Constant(bit) => bit,
        }
    }

    #[inline]
    fn with(self, mask: u8, bit: bool) -> Bits {
        let one = if bit { bit_of(mask) } else { 0 };
        Bits { ones: self.ones | one, zeros: self.zeros | bit_of(mask) ^ one }
    }
}

/// A look-up is quicker than a shift of 128 bits.
#[inline(always)]
fn bit_of(mask: u8) -> u128 {
    static BITS: [u128; 128] = {
        let (mut bits, mut mask) = ([0; 128], 0);
        while mask < bits.len() {
            bits[mask] = 1 << mask;
            mask += 1;
        }
        bits
    };
    BITS[usize::from(mask) % BITS.len()]
}
