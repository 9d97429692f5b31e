//! The shape of a form: its fixed bits, its operands and its modifiers.

use super::{Bit, Bits, FIELDS, Field, List, MNEMONIC_COUNT, MODIFIERS, OPERANDS, PooledText, SHAPES, Span};
use crate::decode::Sources;
use crate::{Part, Unit};

/// A set of the properties of `description/properties.txt`.
#[derive(Clone, Copy)]
pub struct Properties(pub(super) u64);

impl Properties {
    pub const fn or(self, other: Properties) -> Properties {
        Properties(self.0 | other.0)
    }
}

/// How an operand is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// A register, an inline constant or a literal.
    Register,
    /// The word `off`.
    Off,
    /// The register of the operand before, again.
    Repeat,
    /// One tuple or a list of registers.
    ImageAddress,
    /// A constant that always takes the place of the literal.
    Constant,
    /// 32 bits, in decimal if they are small.
    Word,
    Hex,
    SignedHex,
    /// 16 bits in hexadecimal, which may be written as a negative number.
    Hex16,
    /// In decimal up to 64.
    Small,
    /// In decimal, and left out if 0.
    Optional,
    Branch,
    Hwreg,
    Message,
    Counters,
    AluCounters,
    Delay,
    IndexMode,
    Version,
    Attribute,
    ExportTarget,
    Names(List),
}

/// How a modifier is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// `glc`
    Flag,
    /// `fi:1`
    Boolean,
    /// `bound_ctrl:1`, which `bound_ctrl:0` also means.
    BoundCtrl,
    /// `fi:1`, where the marker of DPP8 holds it.
    OtherMarker,
    Unsigned,
    Signed,
    SignedHex,
    Hex,
    Bitop,
    /// `op_sel:[0,1]`
    Bits,
    /// `op_sel:[0,1,0]`: two bits, and an item that is always 0.
    Triple,
    /// `dpp8:[0,1,2,3,4,5,6,7]`
    Lanes,
    /// `scope:SCOPE_DEV`
    Names(List),
    /// `mul:2`: the list has the whole text.
    Choice(List),
    DppControl,
    Hint,
    Swizzle,
    BufferFormat,
    /// Not written: the operands imply it.
    Implied,
}

/// How an operand reads its constants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Constants {
    I16,
    F16,
    Bf16,
    I32,
    F32,
    I64,
    F64,
    I16x2,
    F16x2,
    Bf16x2,
    /// Two halves, both of which an inline constant fills.
    Splat16,
    /// Two halves, with no inline constants.
    Bits16x2,
    /// 16 or 32 bits, as op_sel_hi says.
    Mix,
    MixBf16,
}

/// What the number of an operand's registers follows from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sizing {
    Fixed,
    /// One more for each set bit.
    Counted,
    /// None, written `off`, unless a bit is set.
    Switched,
    /// Fewer for a narrower matrix format.
    Scaled,
    ImageData,
}

/// Whether an operand is read or written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
    Both,
    /// Read, and written if the atomic returns a value.
    Returns,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Suffix {
    E32,
    E64,
    Sdwa,
    Dpp,
    E64Dpp,
}

#[derive(Clone, Copy)]
pub struct Operand {
    pub syntax: Syntax,
    pub field: Field,
    pub bits: Bits,
    /// The operand's code is its field, shifted left by this, with the bits of `flip` inverted.
    pub shift: u8,
    pub flip: u16,
    /// A bit for each legal [`Class`].
    pub accepts: u32,
    /// The accepted classes that need no further thought.
    pub usual: u32,
    /// Of those, the classes whose spelling is its whole text, in at most 16 bytes, while none of `marks` is set.
    pub plain: u32,
    /// Its neg, abs, sext, half and acc bits. With one past the second word, nothing is `plain`.
    pub marks: u64,
    /// The classes that use the constant bus here.
    pub on_bus: u32,
    /// Whether it is a register of fixed width, in one run of the first 64 bits.
    pub is_simple: bool,
    /// The rotation and the mask that then leave its field, shifted by `shift`.
    pub run: (u8, u16),
    pub constants: Constants,
    /// Its registers in wave32 and wave64.
    pub widths: [u8; 2],
    pub sizing: Sizing,
    pub sized_by: Bits,
    pub part: Part,
    pub names_half: bool,
    pub neg: Bit,
    pub abs: Bit,
    pub sext: Bit,
    pub half: Bit,
    /// Turns a VGPR into an AGPR.
    pub acc: Bit,
    pub access: Direction,
    /// Whether the hardware fetches a literal for it.
    pub fetches: bool,
}

#[derive(Clone, Copy)]
pub struct Modifier {
    pub style: Style,
    pub field: Field,
    pub bits: Bits,
    pub default: u32,
    /// Whether it is printed also at its default.
    pub always: bool,
    pub name: PooledText,
}

/// All that forms with the same layout and operands have in common.
pub struct Shape {
    /// The fixed bits, but for the opcode, and their values.
    pub mask: u128,
    pub value: u128,
    /// What the assembler starts from: fixed bits, defaults, and the usual values of ignored bits.
    pub base: u128,
    pub ignored: u128,
    /// The ignored bits of its second word that LLVM inverts after release 22.
    pub filler: u32,
    /// Bits of modifiers that have no effect on this opcode.
    pub idle: u128,
    /// Bits of modifiers that are illegal on this opcode.
    pub forbidden: u128,
    /// The neg, abs, sext, half and acc bits of all operands.
    pub marks: u128,
    /// The bits of all modifiers.
    pub modified: u128,
    /// The bits that are modified, idle, forbidden or ignored.
    pub watched: u128,
    pub sources: Sources,
    /// Those of them for which the hardware fetches a literal.
    pub fetching: u64,
    pub properties: Properties,
    pub op: Bits,
    pub unit: Unit,
    pub suffix: Suffix,
    pub shows_suffix: bool,
    pub always_modified: bool,
    /// Its size without a literal or further address words.
    pub words: u8,
    /// The word at which a literal starts.
    pub literal_at: u8,
    /// How many of its implicit operands use the constant bus.
    pub implicit_scalars: u8,
    /// Its operands, implicit operands, modifiers and fields.
    pub(super) lists: [Span; 4],
}

impl Shape {
    /// Whether it has any of these properties.
    #[inline]
    pub fn is(&self, properties: Properties) -> bool {
        self.properties.0 & properties.0 != 0
    }

    /// The operands that the text shows, in order.
    #[inline]
    pub fn operands(&self) -> &'static [Operand] {
        &OPERANDS[self.lists[0].range()]
    }

    #[inline]
    pub fn implicit(&self) -> &'static [Operand] {
        &OPERANDS[self.lists[1].range()]
    }

    #[inline]
    pub fn modifiers(&self) -> &'static [Modifier] {
        &MODIFIERS[self.lists[2].range()]
    }

    #[inline]
    pub fn fields(&self) -> &'static [(Field, Bits)] {
        &FIELDS[self.lists[3].range()]
    }

    #[inline]
    pub fn bits_of(&self, field: Field) -> Option<Bits> {
        self.fields().iter().find(|(name, _)| *name == field).map(|&(_, bits)| bits)
    }
}

/// One form of one opcode: the index of its shape, above that of its mnemonic.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FormId(pub u32);

impl FormId {
    /// A word of no encoding.
    pub const NONE: FormId = FormId(0xffff);
    /// An instruction that the end of the code cuts short.
    pub const CUT_SHORT: FormId = FormId(0xfffe);

    /// Its mnemonic; past all mnemonics if the opcode is unknown.
    #[inline]
    pub fn mnemonic(self) -> u16 {
        self.0 as u16
    }

    #[inline]
    pub fn shape(self) -> &'static Shape {
        &SHAPES[self.0 as usize >> 16]
    }

    #[inline]
    pub fn is_known(self) -> bool {
        usize::from(self.mnemonic()) < MNEMONIC_COUNT
    }
}
