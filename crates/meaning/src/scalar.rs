//! The lines of the scalar ALU, run on plain values.

use wavelens_isa::{Content, Instruction, Opcode, Registers, Traits, TypedOperand};

use crate::Operands;

/// The variables of a scalar line. Those of 32 bits are in the low half.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scalars {
    /// `a` and `b`
    pub sources: [u64; 2],
    /// `d`
    pub d: u64,
    /// `exec`
    pub exec: u64,
    /// `scc`
    pub scc: bool,
}

/// A variable of a scalar line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variable {
    /// The first source.
    A,
    /// The second source.
    B,
    /// The destination.
    D,
    /// `exec`
    Exec,
    /// `scc`, as 0 or 1.
    Scc,
}

/// What holds the variables of scalar lines. A line reads all that it needs before it writes.
pub trait ScalarStore {
    /// Where the operands of one instruction are.
    type Places;

    /// The value of a variable. A line ignores the bits above its type.
    fn read(&self, places: &Self::Places, variable: Variable) -> u64;

    /// Gives a variable its new value.
    fn write(&mut self, places: &Self::Places, variable: Variable, value: u64);
}

impl ScalarStore for Scalars {
    type Places = ();

    fn read(&self, (): &(), variable: Variable) -> u64 {
        [self.sources[0], self.sources[1], self.d, self.exec, self.scc.into()][variable as usize]
    }

    fn write(&mut self, (): &(), variable: Variable, value: u64) {
        match variable {
            Variable::A | Variable::B => self.sources[variable as usize] = value,
            Variable::D => self.d = value,
            Variable::Exec => self.exec = value,
            Variable::Scc => self.scc = value != 0,
        }
    }
}

/// The line of a scalar opcode that works on integers.
pub trait ScalarLine: 'static {
    /// Reads and writes a store in place.
    fn run<S: ScalarStore>(store: &mut S, places: &S::Places);
}

/// Receives the line of an opcode as a type, and so can be compiled for it.
pub trait ScalarVisitor {
    /// What it makes of the line.
    type Output;

    /// Receives the line.
    fn visit<L: ScalarLine>(self) -> Self::Output;
}

/// Hands the visitor the line of a scalar opcode that works on integers.
pub fn scalar_line<V: ScalarVisitor>(opcode: Opcode, visitor: V) -> Option<V::Output> {
    crate::lines::scalar(opcode.index(), visitor)
}

/// That line, as a function of plain values.
pub fn scalar_function(opcode: Opcode) -> Option<fn(&mut Scalars)> {
    struct Plain;

    impl ScalarVisitor for Plain {
        type Output = fn(&mut Scalars);

        fn visit<L: ScalarLine>(self) -> fn(&mut Scalars) {
            |values| L::run(values, &())
        }
    }

    scalar_line(opcode, Plain)
}

/// What a scalar instruction writes. Each is `None` if it does not write that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Evaluated {
    /// The value of its destination.
    pub result: Option<u64>,
    /// The new scc.
    pub scc: Option<bool>,
    /// The exec that a `saveexec` or `wrexec` leaves.
    pub exec: Option<u64>,
}

/// What a scalar integer instruction writes, if `read` knows every register that it reads.
///
/// `read` is asked for one register or a pair, scc and exec among them, and gives the first in the low half.
///
/// ```
/// use wavelens_isa::Target;
///
/// let add = "gfx900".parse::<Target>()?.assemble("s_add_u32 s0, s1, -1")?;
/// let sum = wavelens_meaning::evaluate(&add, |registers| (registers.first == 1).then_some(8)).unwrap();
/// assert_eq!((sum.result, sum.scc), (Some(7), Some(true)));
/// assert_eq!(wavelens_meaning::evaluate(&add, |_| None), None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn evaluate(instruction: &Instruction, mut read: impl FnMut(Registers) -> Option<u64>) -> Option<Evaluated> {
    let opcode = instruction.opcode().filter(|it| !it.is(Traits::RELATIVE_SOURCE | Traits::RELATIVE_DESTINATION))?;
    let function = scalar_function(opcode)?;
    let [Operands { d, sources: [a, b, _], exec, scc, .. }, _] = Operands::of(instruction);
    let mut value = |operand: Option<TypedOperand>| match operand.filter(|it| it.reads).map(|it| it.content) {
        Some(Content::Registers(registers)) => read(registers),
        Some(Content::Constant(constant)) => Some(constant.bits),
        Some(Content::Nothing) => None,
        Some(Content::Null) | None => Some(0),
    };
    let mut values =
        Scalars { sources: [value(a)?, value(b)?], d: value(d)?, exec: value(exec)?, scc: value(scc)? != 0 };
    function(&mut values);
    let writes = |operand: Option<TypedOperand>| operand.is_some_and(|operand| operand.writes);
    Some(Evaluated {
        result: writes(d).then_some(values.d),
        scc: writes(scc).then_some(values.scc),
        exec: writes(exec).then_some(values.exec),
    })
}
