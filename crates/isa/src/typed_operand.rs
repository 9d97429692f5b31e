//! Operands as a program sees them: each with its type, and its registers or its constant.

use crate::constants::{self, LITERAL64};
use crate::image::Address;
use crate::tables::{Class, Constants, Field, Operand, Syntax};
use crate::view::{DecodedOperand, View};
use crate::{Instruction, Mnemonic, Number, Registers, Role, Traits, Type};

/// One operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypedOperand {
    /// What it is for.
    pub role: Role,
    /// The type of its value.
    pub ty: Type,
    /// Where that value is.
    pub content: Content,
    /// Whether its old value matters.
    pub reads: bool,
    /// Whether it gets a new value.
    pub writes: bool,
    /// Whether the text leaves it out.
    pub implicit: bool,
    /// Whether the sign is cleared before use, as in `|v0|`.
    pub abs: bool,
    /// Whether the sign is then inverted, as in `-v0`. The `neg_lo` and `neg_hi` of packed math are fields.
    pub neg: bool,
    /// Whether the part that SDWA selects is extended by its sign.
    pub sext: bool,
}

/// What an operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// These registers.
    Registers(Registers),
    /// A number.
    Constant(Constant),
    /// `null`, which reads as 0 and drops what is written.
    Null,
    /// `off`, or a code that names nothing.
    Nothing,
}

/// The number that an operand holds, before any `neg` or `abs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constant {
    /// Its bits as the instruction gets them. A literal of 32 bits is the high half of a double, and is extended to an
    /// integer of 64 bits by the sign of the operand's type.
    pub bits: u64,
    /// How many of those bits count, from 1 to 64. The others are 0.
    pub width: u8,
    /// Whether it comes from the instruction's [`Literal`](crate::Literal).
    pub is_literal: bool,
}

impl Constant {
    /// Its bits as an integer in two's complement.
    pub const fn signed(self) -> i64 {
        let unused = 64 - self.width;
        (self.bits << unused) as i64 >> unused
    }

    fn new(bits: u64, width: u32, is_literal: bool) -> Constant {
        Constant { bits: bits & u64::MAX >> (64 - width), width: width as u8, is_literal }
    }
}

impl TypedOperand {
    /// Its registers, if it names any.
    pub fn registers(&self) -> Option<Registers> {
        if let Content::Registers(registers) = self.content { Some(registers) } else { None }
    }

    /// Its number, if it is one.
    pub fn constant(&self) -> Option<Constant> {
        if let Content::Constant(constant) = self.content { Some(constant) } else { None }
    }
}

impl Instruction {
    /// Calls `visit` for each operand that the text shows, then for the others; of a dual instruction, half by half.
    /// A list of image addresses gives one operand for each item. Modifiers are [fields](Instruction::field).
    pub fn typed_operands(&self, visit: impl FnMut(TypedOperand)) {
        self.operands_with(|_| true, visit);
    }

    fn operands_with(&self, is_wanted: impl Fn(Role) -> bool, mut visit: impl FnMut(TypedOperand)) {
        self.each_half(|form, view| {
            for (operands, implicit) in [(view.shape.operands(), false), (view.shape.implicit(), true)] {
                for operand in operands.iter().filter(|operand| is_wanted(view.any_role(operand))) {
                    let stated = Mnemonic(form.mnemonic()).type_of(operand.field, view.target.processor);
                    match operand.syntax {
                        Syntax::Register => visit(view.typed(operand, view.read(operand), stated, implicit)),
                        Syntax::ImageAddress => {
                            let address = Address::of(view);
                            for slot in 0..address.count {
                                let typed = view.typed(operand, address.read(view, operand, slot), None, false);
                                visit(TypedOperand { writes: view.writes_address(slot), ..typed });
                            }
                        }
                        Syntax::Off | Syntax::Repeat => {}
                        _ => visit(view.immediate(operand, stated)),
                    }
                }
            }
        });
    }

    /// Its first operand with this role.
    ///
    /// ```
    /// use wavelens_isa::{Role, Target};
    ///
    /// let target: Target = "gfx900".parse()?;
    /// let source = target.assemble("v_add_f16 v0, 1.0, v1")?.operand(Role::Src0).unwrap();
    /// assert_eq!((source.ty.to_string().as_str(), source.constant().unwrap().bits), ("f16", 0x3c00));
    /// let step = target.assemble("s_addk_i32 s0, -4")?.operand(Role::Immediate).unwrap();
    /// assert_eq!(step.constant().unwrap().signed(), -4);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn operand(&self, role: Role) -> Option<TypedOperand> {
        let mut found = None;
        self.operands_with(|own| own == role, |operand| found = found.or(Some(operand)));
        found
    }

    /// What a load, a store or an atomic moves at each of its addresses: `i8` for `global_load_sbyte`, `b32` for
    /// `ds_read2_b32`. `None` for other instructions, and where a format or a descriptor decides.
    pub fn memory_type(&self) -> Option<Type> {
        use Field::{Data0, Memory, Sdata, Vdata, Vdst};
        let moves_data = self.is_load() || self.is_store() || self.is_atomic();
        let mnemonic = self.mnemonic().filter(|_| moves_data && !self.is(Traits::FORMATTED))?;
        [Memory, Data0, Vdata, Sdata, Vdst].into_iter().find_map(|it| mnemonic.type_of(it, self.target().processor))
    }
}

impl View {
    /// The role of an operand that may also be a number in a field of its own.
    fn any_role(&self, operand: &Operand) -> Role {
        if matches!(operand.syntax, Syntax::Register | Syntax::ImageAddress) {
            self.role(operand)
        } else {
            Role::Immediate
        }
    }

    /// An operand whose field holds the code of registers or of a constant.
    fn typed(&self, operand: &Operand, decoded: DecodedOperand, stated: Option<Type>, implicit: bool) -> TypedOperand {
        let ty = self.half_of_mix(operand).or(stated);
        let ty = ty.unwrap_or(Type::new(Number::Bits, 32 * u16::from(decoded.width.max(1))));
        let access = self.access(operand, decoded, implicit);
        let content = match (access, decoded.class()) {
            (Some(access), _) => Content::Registers(access.registers),
            (_, Class::Null) => Content::Null,
            (_, Class::Integer | Class::Float) => {
                let bits = constants::inline_bits(decoded.code, ty, operand.constants);
                Content::Constant(Constant::new(bits, constant_width(ty), false))
            }
            (_, Class::Literal) if operand.fetches => Content::Constant(self.literal_as(ty, decoded.code == LITERAL64)),
            _ => Content::Nothing,
        };
        let [abs, neg, sext] = [operand.abs, operand.neg, operand.sext].map(|bit| bit.is_set(self.bits));
        let (reads, writes) = self.reads_and_writes(operand);
        TypedOperand { role: self.role(operand), ty, content, reads, writes, implicit, abs, neg, sext }
    }

    /// An operand whose field holds the number itself.
    fn immediate(&self, operand: &Operand, stated: Option<Type>) -> TypedOperand {
        let is_signed = matches!(operand.syntax, Syntax::SignedHex | Syntax::Branch);
        let plain = Type::new(if is_signed { Number::Signed } else { Number::Bits }, operand.bits.len() as u16);
        let ty = stated.unwrap_or(plain);
        let is_literal = operand.bits.0[0].0 >= 32 * self.shape.literal_at;
        let content = Content::Constant(Constant::new(operand.bits.read(self.bits), constant_width(ty), is_literal));
        let (role, reads, writes) = (Role::Immediate, true, false);
        TypedOperand { role, ty, content, reads, writes, implicit: false, abs: false, neg: false, sext: false }
    }

    /// The type of a source of mixed precision, if `op_sel_hi` gives it 16 bits.
    fn half_of_mix(&self, operand: &Operand) -> Option<Type> {
        let number = match operand.constants {
            Constants::Mix => Number::Float,
            Constants::MixBf16 => Number::BrainFloat,
            _ => return None,
        };
        let source = [Field::Src0, Field::Src1, Field::Src2].iter().position(|&field| field == operand.field)?;
        (self.field(Field::OpSelHi) >> source & 1 == 1).then_some(Type::new(number, 16))
    }

    fn literal_as(&self, ty: Type, has_64_bits: bool) -> Constant {
        let word = self.literal() as u32;
        let bits = match (ty.number, ty.bits) {
            _ if has_64_bits => self.literal(),
            (Number::Float, 64) => u64::from(word) << 32,
            (Number::Signed, 64) => i64::from(word as i32) as u64,
            _ => word.into(),
        };
        Constant::new(bits, constant_width(ty), true)
    }
}

/// A constant fills one register, unless the type has 64 bits.
fn constant_width(ty: Type) -> u32 {
    if ty.total_bits() == 64 { 64 } else { ty.total_bits().min(32) }
}
