//! A decoded instruction, and what can be asked of it.

use core::fmt;

use crate::decode::{LONGEST, invert, join, split};
use crate::tables::{Dialect, Field, FormId, Properties, Suffix, Syntax};
use crate::view::View;
use crate::{Constant, Mnemonic, Role, Target};

/// One decoded instruction: its words, its form and its target. It is `Copy`, and nothing about it is allocated.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(C, align(8))]
pub struct Instruction {
    /// 0 past the end.
    words: [u32; LONGEST],
    form: FormId,
    len: u8,
    target: Target,
}

/// What executes an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    /// The instruction is unknown.
    Unknown,
    /// Branches, waits and messages: the SOPP encoding.
    Control,
    /// The scalar ALU.
    Salu,
    /// Scalar memory.
    Smem,
    /// The vector ALU, matrix instructions too.
    Valu,
    /// Interpolation.
    Interp,
    /// Parameter and direct loads from LDS.
    LdsDirect,
    /// LDS and GDS.
    Lds,
    /// Buffers, typed or not.
    Buffer,
    /// Images.
    Image,
    /// Flat memory.
    Flat,
    /// Global memory.
    Global,
    /// Scratch memory.
    Scratch,
    /// Tensor loads and stores.
    Tensor,
    /// Exports.
    Export,
}

/// Where execution goes next. Offsets are bytes from the start of the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// To the next instruction.
    Next,
    /// To the target.
    Jump(i64),
    /// To the target or to the next instruction.
    Branch(i64),
    /// To the target, and back.
    Call(i64),
    /// To an address in a register.
    IndirectJump,
    /// To an address in a register, and back.
    IndirectCall,
    /// To the next instruction, whose address it leaves in its destination.
    GetPc,
    /// Nowhere.
    End,
}

/// How a vector ALU instruction is encoded, beyond its plain form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variant {
    /// None of the others.
    Plain,
    /// With DPP, of 16 or 8 lanes.
    Dpp,
    /// With SDWA.
    Sdwa,
    /// Two operations issued together.
    Dual,
}

/// The literal of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Literal {
    /// Its place, in bytes from the start of the instruction.
    pub offset: usize,
    /// 4 or 8 bytes.
    pub size: usize,
    /// Its bits.
    pub value: u64,
}

impl Instruction {
    /// No instruction is longer.
    pub const MOST_BYTES: usize = 4 * LONGEST;

    #[inline(always)]
    pub(crate) fn new(target: Target, form: FormId, len: u8, words: [u32; LONGEST]) -> Instruction {
        const KEPT: [[u32; LONGEST]; 8] = {
            let (mut kept, mut at) = ([[0; LONGEST]; 8], 0);
            while at < 8 * LONGEST {
                kept[at / LONGEST][at % LONGEST] = if at % LONGEST < at / LONGEST { !0 } else { 0 };
                at += 1;
            }
            kept
        };
        let kept = &KEPT[usize::from(len & 7)];
        Instruction { words: core::array::from_fn(|index| words[index] & kept[index]), form, len, target }
    }

    /// Whether the code ended before the instruction did. Such an instruction is unknown.
    #[inline]
    pub fn is_cut_short(&self) -> bool {
        self.form == FormId::CUT_SHORT
    }

    /// The target that it was read for.
    #[inline]
    pub fn target(&self) -> Target {
        self.target
    }

    /// Its words, in memory order.
    #[inline]
    pub fn words(&self) -> &[u32] {
        &self.words[..usize::from(self.len).min(LONGEST)]
    }

    /// Its words, then zeros up to the size of the longest instruction.
    #[inline]
    #[doc(hidden)]
    pub fn padded_words(&self) -> [u32; LONGEST] {
        self.words
    }

    /// Its size in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        4 * usize::from(self.len)
    }

    /// `None` if it is unknown. Of a dual instruction, the first half's.
    #[inline]
    pub fn mnemonic(&self) -> Option<Mnemonic> {
        self.form.is_known().then_some(Mnemonic(self.form.mnemonic()))
    }

    /// The mnemonic of a dual instruction's second half.
    #[inline]
    pub fn second_mnemonic(&self) -> Option<Mnemonic> {
        self.second_form().map(|form| Mnemonic(form.mnemonic()))
    }

    /// What executes it.
    #[inline]
    pub fn unit(&self) -> Unit {
        self.form().shape().unit
    }

    /// Whether it uses DPP or SDWA, or is dual.
    #[inline]
    pub fn variant(&self) -> Variant {
        let shape = self.form().shape();
        match shape.suffix {
            Suffix::Dpp | Suffix::E64Dpp => Variant::Dpp,
            Suffix::Sdwa => Variant::Sdwa,
            _ if shape.is(Properties::FIRST_HALF) => Variant::Dual,
            _ => Variant::Plain,
        }
    }

    /// Where execution goes next.
    #[inline]
    pub fn flow(&self) -> Flow {
        const ANY: Properties =
            Properties::JUMP.or(Properties::BRANCH).or(Properties::CALL).or(Properties::GET_PC).or(Properties::END);
        if self.form().shape().is(ANY) { self.control_flow() } else { Flow::Next }
    }

    /// The bytes from its start to where it jumps or calls, if its operand is an offset in words, which a label can
    /// stand for.
    #[inline]
    pub fn branch_offset(&self) -> Option<i64> {
        const ANY: Properties = Properties::JUMP.or(Properties::BRANCH).or(Properties::CALL);
        let shape = Some(self.form().shape()).filter(|shape| shape.is(ANY))?;
        let operand = shape.operands().last().filter(|operand| operand.syntax == Syntax::Branch)?;
        Some(4 * i64::from(operand.bits.read(self.bits()) as i16) + self.size() as i64)
    }

    /// Where it jumps or calls to from `address`, if it has a [`branch_offset`](Instruction::branch_offset).
    #[inline]
    pub fn branch_target(&self, address: u64) -> Option<u64> {
        self.branch_offset().map(|offset| address.wrapping_add_signed(offset))
    }

    fn control_flow(&self) -> Flow {
        let shape = self.form().shape();
        let by_constant = || self.constant(Role::Src0).map(|distance| distance.wrapping_add(self.size() as i64));
        match self.branch_offset().or_else(by_constant).filter(|_| !shape.is(Properties::INDIRECT)) {
            _ if shape.is(Properties::END) => Flow::End,
            _ if shape.is(Properties::GET_PC) => Flow::GetPc,
            Some(offset) if shape.is(Properties::CALL) => Flow::Call(offset),
            Some(offset) if shape.is(Properties::BRANCH) => Flow::Branch(offset),
            Some(offset) => Flow::Jump(offset),
            None if shape.is(Properties::CALL) => Flow::IndirectCall,
            None => Flow::IndirectJump,
        }
    }

    /// Whether it reads memory, and is no atomic. A load to LDS is a load.
    #[inline]
    pub fn is_load(&self) -> bool {
        self.form().shape().is(Properties::LOAD)
    }

    /// Whether it writes memory, and is no atomic.
    #[inline]
    pub fn is_store(&self) -> bool {
        self.form().shape().is(Properties::STORE)
    }

    /// Whether it reads and writes memory in one step.
    #[inline]
    pub fn is_atomic(&self) -> bool {
        self.form().shape().is(Properties::ATOMIC)
    }

    /// Whether its DPP has `fi`, and so takes values from lanes that are off.
    pub fn dpp_fetches_inactive(&self) -> bool {
        // With DPP8 the field is the low bits of the marker, which are 1 without `fi`.
        let without = u32::from(self.field(Field::Dpp8).is_some());
        self.variant() == Variant::Dpp && self.field(Field::Fi).is_some_and(|bits| bits != without)
    }

    /// The bits of a field, if its form has that field.
    #[inline]
    pub fn field(&self, field: Field) -> Option<u32> {
        let shape = self.form().shape();
        shape.bits_of(field).map(|bits| bits.read(self.bits() & !shape.ignored) as u32)
    }

    /// The bits of a field as an integer in two's complement, if its form has that field.
    pub fn signed_field(&self, field: Field) -> Option<i32> {
        let unused = 32u32.saturating_sub(self.form().shape().bits_of(field)?.len()).min(31);
        self.field(field).map(|bits| (bits << unused) as i32 >> unused)
    }

    /// The field that a memory instruction adds to its address, with a sign where it has one.
    #[doc(hidden)]
    pub fn address_offset(&self) -> Option<i64> {
        let is_signed = match self.unit() {
            Unit::Global | Unit::Scratch => true,
            Unit::Flat => self.target().processor.has_signed_flat_offsets(),
            Unit::Smem => self.target().processor.has_signed_scalar_offsets(),
            _ => false,
        };
        if is_signed {
            self.signed_field(Field::Offset).map(i64::from)
        } else {
            self.field(Field::Offset).map(i64::from)
        }
    }

    /// A copy with a field changed; `None` if there is no such field, or the value does not fit.
    pub fn with_field(&self, field: Field, value: u32) -> Option<Instruction> {
        let place = self.form().shape().bits_of(field).filter(|bits| u64::from(value) <= bits.max())?;
        let words = invert(self.words, split((self.bits() ^ place.place(value.into())) & place.mask()));
        Some(self.target.decode_words(self.dialect(), words))
    }

    /// Its literal, or the constant that takes a literal's place.
    pub fn literal(&self) -> Option<Literal> {
        let form = Some(self.form()).filter(|form| form.is_known() && form.shape().unit != Unit::Image)?;
        let (offset, value) = (4 * usize::from(form.shape().literal_at), self.view().literal());
        (offset < self.size()).then(|| Literal { offset, size: self.size() - offset, value })
    }

    /// The [signed](crate::Constant::signed) value of the operand with this role, if that is a constant.
    pub fn constant(&self, role: Role) -> Option<i64> {
        self.operand(role)?.constant().map(Constant::signed)
    }

    #[inline]
    pub(crate) fn bits(&self) -> u128 {
        join(&self.words)
    }

    #[inline]
    pub(crate) fn dialect(&self) -> &'static Dialect {
        Dialect::of(self.target.processor)
    }

    #[inline]
    pub(crate) fn form(&self) -> FormId {
        self.form
    }

    #[inline(always)]
    pub(crate) fn second_form(&self) -> Option<FormId> {
        self.form.shape().is(Properties::FIRST_HALF).then(|| self.second_half())
    }

    #[inline(never)]
    fn second_half(&self) -> FormId {
        self.dialect().second_half(self.words[0]).choose(self.bits())
    }

    #[inline]
    pub(crate) fn view(&self) -> View {
        View::new(self.target, self.form.shape(), self.words)
    }

    /// Visits the whole instruction, or each half of a dual one; nothing of an unknown one.
    #[inline(always)]
    pub(crate) fn each_half(&self, mut visit: impl FnMut(FormId, &View)) {
        let (mut form, mut view) = (self.form, self.view());
        while form.is_known() {
            visit(form, &view);
            if !view.shape.is(Properties::FIRST_HALF) {
                break;
            }
            form = self.second_half();
            view.shape = form.shape();
        }
    }
}

impl fmt::Debug for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ; {} {:08x?}", self.target.processor, self.words())
    }
}
