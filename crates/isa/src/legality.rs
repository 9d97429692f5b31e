//! The rules that make an instruction legal. The printer, the assembler and the checker all ask here.

use crate::constants::{LITERAL, LITERAL64};
use crate::image::{self, Address};
use crate::syntax;
use crate::tables::{Class, Direction, Field, FormId, Operand, PooledText, Properties, Suffix, Syntax};
use crate::view::{DecodedOperand, VGPRS, View};
use crate::{Instruction, Unit, Wave};

/// What the hardware makes of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Status {
    /// As the manual describes.
    Legal,
    /// Runs, with bits set in a field that the instruction ignores.
    Stray,
    /// A known instruction that breaks a rule.
    Illegal,
    /// No instruction of this target.
    Unknown,
}

impl Status {
    /// `legal`, `stray`, `illegal` or `unknown`.
    pub const fn name(self) -> &'static str {
        ["legal", "stray", "illegal", "unknown"][self as usize]
    }
}

/// A broken rule.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// The operand does not take these registers or this constant.
    Operand {
        field: Field,
        code: u16,
        width: u8,
    },
    /// The field's value means nothing.
    Value(Field),
    /// A modifier that this opcode must not have.
    Forbidden,
    NoSuchForm,
    ConstantBus {
        limit: u8,
    },
    WideLiteral,
    NegativeOffset,
    PartialOverlap,
    PartialDestination,
    WideDpp,
    OddData,
    DualInWave64,
    DualDestinations,
    DualBanks(u8),
    Dmask,
    NotMultisampled,
    AddressCount {
        needed: u8,
    },
}

/// What is known of an instruction's legality so far.
#[derive(Clone, Copy, Default)]
pub struct Review {
    pub fault: Option<Fault>,
    /// Whether bits are set that its text leaves out or that have no effect, beyond those that its form ignores.
    pub hides_bits: bool,
    /// Whether its text may assemble to another form.
    pub is_ambiguous: bool,
    /// Whether bits that its form ignores may be set.
    may_stray: bool,
    /// Whether it may read more address registers than its text shows.
    pub hides_address_size: bool,
    /// How many of its sources may use the constant bus.
    scalars: u8,
}

/// Follows the review of an instruction, and so need not read its operands again.
pub trait Observer {
    /// The instruction starts, or a half of a dual one.
    fn start(&mut self, _: FormId, _: &View) {}
    /// An operand is registers or an inline constant, and this is its whole text.
    fn plain(&mut self, _: PooledText) {}
    /// An operand is any other registers or constant.
    fn register(&mut self, _: &View, _: &Operand, _: DecodedOperand) {}
    /// An operand is no register.
    fn other(&mut self, _: &View, _: &Operand) {}
    /// The operands are over. Only an instruction that is not [bare](View::is_bare) has modifiers to show.
    fn end(&mut self, _: &View, _is_bare: bool) {}
}

impl Observer for () {}

impl Review {
    #[inline]
    pub fn of(instruction: &Instruction) -> Review {
        Review::observed(instruction, &mut ())
    }

    /// Reviews an instruction, and tells the observer what it finds.
    #[inline(always)]
    pub fn observed(instruction: &Instruction, observer: &mut impl Observer) -> Review {
        let mut review = Review::default();
        instruction.each_half(|form, view| {
            observer.start(form, view);
            for operand in view.shape.operands() {
                review.operand(view, operand, observer);
            }
            review.scalars += view.shape.implicit_scalars;
            let is_bare = view.is_bare();
            if !is_bare {
                review.modifiers(view);
            }
            observer.end(view, is_bare);
        });
        review.finish(instruction);
        review
    }

    #[inline(always)]
    pub fn operand(&mut self, view: &View, operand: &Operand, observer: &mut impl Observer) {
        match view.plain(operand) {
            Some(spelling) => {
                self.count(operand, spelling);
                observer.plain(spelling);
            }
            None => self.special_operand(view, operand, observer),
        }
    }

    #[inline(never)]
    fn special_operand(&mut self, view: &View, operand: &Operand, observer: &mut impl Observer) {
        if operand.syntax == Syntax::Register {
            observer.register(view, operand, self.register(view, operand));
        } else {
            self.other(view, operand);
            observer.other(view, operand);
        }
    }

    #[inline]
    pub fn status(&self, instruction: &Instruction) -> Status {
        match self.fault {
            _ if !instruction.form().is_known() => Status::Unknown,
            Some(_) => Status::Illegal,
            None if self.hides_bits || self.may_stray && instruction.ignored_bits() != 0 => Status::Stray,
            None => Status::Legal,
        }
    }

    #[inline]
    fn fail(&mut self, fault: Fault) {
        self.fault.get_or_insert(fault);
    }

    /// Counts a register or constant toward the constant bus, which is all that a plain one needs.
    #[inline(always)]
    fn count(&mut self, operand: &Operand, spelling: PooledText) {
        self.scalars += u8::from(spelling.is_among(operand.on_bus));
    }

    /// Reads a register operand, and reviews it.
    #[inline(always)]
    fn register(&mut self, view: &View, operand: &Operand) -> DecodedOperand {
        let decoded = view.read(operand);
        self.count(operand, decoded.spelling);
        if !decoded.spelling.is_among(operand.usual) | operand.names_half {
            self.unusual_register(view, operand, decoded);
        }
        decoded
    }

    fn unusual_register(&mut self, view: &View, operand: &Operand, decoded: DecodedOperand) {
        let DecodedOperand { code, width, .. } = decoded;
        if width == 0 {
            self.hides_bits |= operand.bits.read(view.bits) != 0;
        } else if !operand.accepts(decoded.class())
            || decoded.class() == Class::LdsDirect && !view.target.processor.has_lds_direct_source()
        {
            self.fail(Fault::Operand { field: operand.field, code, width });
        } else if code == LITERAL {
            self.hides_bits |= operand.constants.is_narrow() && view.literal() as u32 > 0xffff;
            // Where there are 64-bit literals, the assembler may choose one.
            self.is_ambiguous |= view.target.processor.has_literal64() && operand.constants.is_wide();
            self.is_ambiguous |= view.shape.words > view.shape.literal_at;
        } else if decoded.class() == Class::Literal {
            self.is_ambiguous = true;
            if view.shape.literal_at > 1 || !operand.constants.is_wide() {
                self.fail(Fault::WideLiteral);
            }
        }
        // Only a VGPR has a half to name.
        if code < VGPRS && operand.half.is_set(view.bits) && !operand.has_half_in_code() {
            self.hides_bits |= operand.half.mask() & view.shape.modified == 0;
        }
    }

    /// Reviews an operand that is not a register.
    fn other(&mut self, view: &View, operand: &Operand) {
        let value = operand.bits.read(view.bits);
        match operand.syntax {
            Syntax::ImageAddress => self.image(view, operand),
            Syntax::Constant => {
                self.scalars += u8::from(operand.on_bus != 0);
                self.hides_bits |= operand.constants.is_narrow() && value > 0xffff;
                self.is_ambiguous |= operand.constants.is_wide();
            }
            Syntax::Repeat => self.is_ambiguous = true,
            Syntax::SignedHex => self.scalar_offset(view),
            _ => match syntax::judge_operand(view, operand.syntax, value) {
                Status::Illegal => self.fail(Fault::Value(operand.field)),
                status => self.hides_bits |= status == Status::Stray,
            },
        }
    }

    fn scalar_offset(&mut self, view: &View) {
        let negative = |bits: crate::tables::Bits| bits.read(view.bits) > bits.max() / 2;
        if view.shape.is(Properties::BUFFER) && view.shape.bits_of(Field::Offset).is_some_and(negative) {
            self.fail(Fault::NegativeOffset);
        }
    }

    fn image(&mut self, view: &View, operand: &Operand) {
        let (address, shape) = (Address::of(view), view.shape);
        let dmask = view.field(Field::Dmask);
        let dmask_is_legal = match () {
            _ if shape.is(Properties::ATOMIC) => matches!(dmask, 1 | 3 | 15),
            _ if shape.is(Properties::GATHER) => dmask.count_ones() == 1,
            _ => true,
        };
        if !dmask_is_legal || shape.is(Properties::ATOMIC) && dmask == 15 && !shape.is(Properties::SWAPS) {
            self.fail(Fault::Dmask);
        } else if shape.is(Properties::MSAA) && view.field(Field::Dim) < image::FIRST_MSAA_DIM {
            self.fail(Fault::NotMultisampled);
        } else if address.count < address.needed {
            self.fail(Fault::AddressCount { needed: address.needed as u8 });
        }
        for decoded in (0..address.count)
            .map(|slot| address.read(view, operand, slot))
            .filter(|decoded| decoded.class() != Class::Vgpr)
        {
            self.fail(Fault::Operand { field: operand.field, code: decoded.code, width: decoded.width });
        }
        // Before gfx10 an image instruction does not say how many coordinates it reads.
        self.hides_address_size = shape.bits_of(Field::Da).is_some() && !shape.is(Properties::NO_COORDINATES);
        self.hides_bits |= address.has_stray_slots(view, operand) || address.has_spare_words(view);
    }

    /// Reviews what an instruction that is not bare has beside its operands.
    fn modifiers(&mut self, view: &View) {
        let (shape, changed) = (view.shape, view.bits ^ view.shape.base);
        self.may_stray |= changed & shape.ignored != 0;
        self.hides_bits |= changed & shape.idle != 0 || shape.is(Properties::OTHER_BITS);
        self.is_ambiguous |= shape.is(Properties::SECOND_CHOICE);
        if shape.is(Properties::NO_SUCH_FORM) {
            self.fault = Some(Fault::NoSuchForm);
        } else if changed & shape.forbidden != 0 {
            self.fail(Fault::Forbidden);
        }
        for modifier in shape.modifiers().iter().filter(|modifier| modifier.style.has_invalid_values()) {
            match syntax::judge_modifier(view, modifier) {
                Status::Illegal => self.fail(Fault::Value(modifier.field)),
                status => self.hides_bits |= status == Status::Stray,
            }
        }
        const DWORD: u64 = 6;
        const SHARE_A_LANE: core::ops::Range<u64> = 0x150..0x160;
        match shape.suffix {
            _ if shape.unit == Unit::Smem && view.target.processor.has_signed_scalar_offsets() => {
                self.scalar_offset(view)
            }
            Suffix::Sdwa if shape.is(Properties::WHOLE_DST) && view.field(Field::DstSel) != DWORD => {
                self.fail(Fault::PartialDestination)
            }
            Suffix::Dpp | Suffix::E64Dpp
                if shape.is(Properties::WIDE_DPP)
                    && view.target.processor.has_wide_dpp_controls()
                    && !SHARE_A_LANE.contains(&view.field(Field::DppCtrl)) =>
            {
                self.fail(Fault::WideDpp)
            }
            _ if shape.is(Properties::EVEN_DATA) && view.field(Field::Data0) % 2 == 1 => self.fail(Fault::OddData),
            _ if shape.is(Properties::NO_OVERLAP) => {
                let (result, addend) = (view.decoded(Field::Vdst), view.decoded(Field::Src2));
                if result.zip(addend).is_some_and(|(result, addend)| {
                    addend.code >= VGPRS && result.overlaps(&addend) && result.code != addend.code
                }) {
                    self.fail(Fault::PartialOverlap);
                }
            }
            _ => {}
        }
    }

    /// Applies the rules that span operands.
    #[inline(always)]
    fn finish(&mut self, instruction: &Instruction) {
        let shape = instruction.form().shape();
        if self.scalars > 1
            && (shape.is(Properties::NARROW_BUS)
                || u32::from(self.scalars) > instruction.target().processor.constant_bus_limit())
        {
            self.constant_bus(instruction);
        }
        if shape.is(Properties::FIRST_HALF) {
            self.dual(instruction);
        }
    }

    fn constant_bus(&mut self, instruction: &Instruction) {
        let (shape, processor) = (instruction.form().shape(), instruction.target().processor);
        let limit = if shape.is(Properties::NARROW_BUS) { 1 } else { processor.constant_bus_limit() as u8 };
        // The same registers, or the one literal at the same width, count once.
        let (mut seen, mut count) = ([(0, 0); 8], 0);
        instruction.each_half(|_, view| {
            for operand in
                view.shape.operands().iter().chain(view.shape.implicit()).filter(|operand| operand.on_bus != 0)
            {
                let decoded =
                    if operand.syntax == Syntax::Constant { view.decoded_literal() } else { view.read(operand) };
                let value = match decoded.class() {
                    _ if operand.field == Field::M0 => (crate::Registers::M0, 1),
                    Class::M0 if shape.is(Properties::FREE_M0) => continue,
                    Class::M0 => (crate::Registers::M0, 1),
                    Class::Literal => (LITERAL, 1 + u8::from(operand.constants.is_wide() || decoded.code == LITERAL64)),
                    Class::Value => (decoded.code, 1),
                    Class::Sgpr | Class::Exec | Class::ExecHi => (decoded.code, decoded.width),
                    _ => continue,
                };
                // In wave32 the vcc that the text does not show is also a part of `vcc`.
                let is_seen = |value| seen[..count].contains(&value);
                if !(is_seen(value) || operand.field == Field::Vcc && is_seen((value.0, 2))) && count < seen.len() {
                    seen[count] = value;
                    count += 1;
                }
            }
        });
        if count > limit.into() {
            self.fail(Fault::ConstantBus { limit });
        }
    }

    /// The halves of a dual instruction read through the same ports, so their VGPRs must lie in different banks.
    fn dual(&mut self, instruction: &Instruction) {
        let Some(form) = instruction.second_form() else { return };
        let (x, y) = (instruction.view(), View::new(instruction.target(), form.shape(), instruction.padded_words()));
        let (first, second) = (x.ports(), y.ports());
        let is_wide = x.shape.is(Properties::WIDE_DUAL);
        if x.target.wave == Wave::W64 {
            self.fail(Fault::DualInWave64);
        }
        if first[3].zip(second[3]).is_some_and(|(a, b)| a.overlaps(&b)) {
            self.fail(Fault::DualDestinations);
        }
        if x.shape.is(Properties::DUAL_MOVE) && y.shape.is(Properties::DUAL_MOVE) {
            return;
        }
        for (port, banks) in [4, 4, if is_wide { 4 } else { 2 }].into_iter().enumerate() {
            let (Some(a), Some(b)) = (first[port], second[port]) else { continue };
            let shared = a.code == b.code && a.width == b.width && x.target.processor.has_dual_shared_source();
            if (a.code..a.code + u16::from(a.width)).any(|code| (code ^ b.code) & (banks - 1) == 0) && !shared {
                self.fail(Fault::DualBanks(port as u8));
            }
        }
    }
}

impl View {
    fn decoded_literal(&self) -> DecodedOperand {
        DecodedOperand { code: LITERAL, width: 1, spelling: self.dialect.spelling(LITERAL, 1), high: false }
    }

    fn decoded(&self, field: Field) -> Option<DecodedOperand> {
        self.shape.operands().iter().find(|operand| operand.field == field).map(|operand| self.read(operand))
    }

    /// The VGPRs that half of a dual instruction reads through each of three ports, then its destination.
    #[inline]
    pub fn ports(&self) -> [Option<DecodedOperand>; 4] {
        let (mut ports, mut after_constant) = ([None; 4], false);
        for operand in self.shape.operands() {
            let decoded = (operand.syntax == Syntax::Register)
                .then(|| self.read(operand))
                .filter(|decoded| decoded.code >= VGPRS);
            match operand.field {
                Field::Constant => after_constant = true,
                Field::Src0 => ports[0] = decoded,
                Field::Src1 => ports[1 + usize::from(after_constant)] = decoded,
                Field::Src2 => ports[2] = decoded,
                Field::Vdst => (ports[2], ports[3]) = (decoded.filter(|_| operand.access == Direction::Both), decoded),
                _ => {}
            }
        }
        ports
    }
}

impl Instruction {
    /// Whether it is legal, stray, illegal or unknown. [`Instruction::notes`] says why.
    #[inline]
    pub fn status(&self) -> Status {
        if self.form().is_known() { Review::of(self).status(self) } else { Status::Unknown }
    }

    /// The bits that its form ignores, and that differ from what the assembler writes there.
    #[inline]
    pub(crate) fn ignored_bits(&self) -> u128 {
        (self.bits() ^ self.form().shape().base) & self.ignored_mask()
    }

    #[inline]
    pub(crate) fn ignored_mask(&self) -> u128 {
        let ignored = self.form().shape().ignored;
        self.second_form().map_or(ignored, |second| ignored & second.shape().ignored)
    }
}
