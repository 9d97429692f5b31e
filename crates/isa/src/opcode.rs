//! Opcodes, which keep their identity through renames, and what the description says each of them is.

use core::fmt;

use crate::tables::{Dialect, Field, MEANINGS, MNEMONIC_COUNT, Span};
use crate::{Atomic, Components, TraceClass, Traits, Type, Unit, Wait};
use crate::{Instruction, MatrixShape, MemoryCounter, Mnemonic, Number, Processor};

include!(concat!(env!("OUT_DIR"), "/opcodes.rs"));

/// An operation, whatever its name, number and encoding on each processor.
///
/// Each name that it has had is a constant, so code can `match` on it. The few names that have meant two operations,
/// such as `v_add_u32`, have none: write `V_ADD_CO_U32` or `V_ADD_NC_U32`.
///
/// ```
/// use wavelens_isa::{Opcode, Target, Traits};
///
/// let old = "gfx900".parse::<Target>()?.assemble("s_addc_u32 s1, s1, 0")?;
/// let new = "gfx1200".parse::<Target>()?.assemble("s_add_co_ci_u32 s1, s1, 0")?;
/// assert_eq!(old.opcode(), new.opcode());
/// assert!(matches!(new.opcode(), Some(Opcode::S_ADDC_U32)));
/// assert!(Opcode::V_RCP_F32.is(Traits::TRANSCENDENTAL));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opcode(u16);

impl Opcode {
    /// How many there are, for tables indexed by [`Opcode::index`].
    pub const COUNT: usize = OPCODES.len();

    /// Every opcode of every processor.
    pub fn all() -> impl Iterator<Item = Opcode> + Clone {
        (0..Self::COUNT as u16).map(Opcode)
    }

    /// Its place in [`Opcode::all`], which may change between releases.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// What a processor calls it, if it has it.
    pub fn mnemonic_on(self, processor: Processor) -> Option<Mnemonic> {
        Mnemonic::all().find(|mnemonic| mnemonic.opcode_on(processor) == Some(self))
    }

    /// What executes it.
    #[inline]
    pub fn unit(self) -> Unit {
        OPCODES[self.index()].1
    }

    /// Whether it has any of these traits.
    #[inline]
    pub fn is(self, any_of: Traits) -> bool {
        TRAITS[self.index()] & any_of.0 != 0
    }
}

/// Its newest name.
impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Mnemonic(OPCODES[self.index()].0).fmt(f)
    }
}

impl Mnemonic {
    /// The opcode that a processor calls so.
    #[inline]
    pub fn opcode_on(self, processor: Processor) -> Option<Opcode> {
        let [low, high, ..] = self.meaning(processor);
        Some(Opcode(u16::from_le_bytes([low, high]))).filter(|opcode| opcode.index() < Opcode::COUNT)
    }

    /// What it means on each processor that has it, from the newest processor to the oldest.
    pub fn opcodes(self) -> impl Iterator<Item = Opcode> {
        Processor::all().rev().filter_map(move |processor| self.opcode_on(processor))
    }

    /// The type that its row gives a field on a processor.
    pub(crate) fn type_of(self, field: Field, processor: Processor) -> Option<Type> {
        let [.., low, high] = self.meaning(processor);
        let signature = &TYPES[SIGNATURES[usize::from(u16::from_le_bytes([low, high]))].range()];
        signature.iter().find(|&&(typed, _)| typed == field).map(|&(_, ty)| ty)
    }

    /// Its opcode and its signature on a processor, in two bytes each.
    #[inline]
    fn meaning(self, processor: Processor) -> [u8; 4] {
        MEANINGS[Dialect::index(processor) * MNEMONIC_COUNT + self.index()]
    }
}

impl Instruction {
    /// `None` if it is unknown. Of a dual instruction, the first half's.
    #[inline]
    pub fn opcode(&self) -> Option<Opcode> {
        self.mnemonic()?.opcode_on(self.target().processor)
    }

    /// The opcode of a dual instruction's second half.
    #[inline]
    pub fn second_opcode(&self) -> Option<Opcode> {
        self.second_mnemonic()?.opcode_on(self.target().processor)
    }

    /// Whether its opcode has any of these traits.
    #[inline]
    pub fn is(&self, any_of: Traits) -> bool {
        self.opcode().is_some_and(|opcode| opcode.is(any_of))
    }
}
