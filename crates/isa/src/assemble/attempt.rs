//! One try at reading text as one form: collects its bits, and notices where two parts of the text disagree.

use alloc::boxed::Box;
use alloc::string::ToString;

use super::cursor::Term;
use super::{Assembled, Cursor, Fixup, FixupKind, Problem, Refusal};
use crate::constants::Numeral;
use crate::decode::{LONGEST, invert, join, split};
use crate::image::{self, Address, MOST_SLOTS};
use crate::legality::{Fault, Review};
use crate::source::Words;
use crate::tables::{Bit, Bits, Field, FormId, List, Operand, Properties, Shape, Sizing, Style, Syntax};
use crate::view::{AGPRS, VGPRS, View};
use crate::{Diagnostic, Instruction, Place, Registers, Severity, syntax};

#[derive(Clone, Copy)]
pub struct Attempt {
    pub shape: &'static Shape,
    /// The number of words that `words:` asks for.
    pub size: Option<u8>,
    pub fixup: Option<Fixup>,
    /// What of the text is lost.
    pub caveat: Option<&'static str>,
    bits: u128,
    /// The bits that the text has given.
    given: u128,
    last_word: u32,
    stray: Words,
}

/// Registers whose number depends on modifiers, which come later.
#[derive(Clone, Copy, Default)]
pub struct PendingWidths {
    /// The width and the place in the text of operands, by field.
    widths: [Option<(Field, u8, u16, u16)>; 4],
    address: [u8; MOST_SLOTS],
}

impl Default for Attempt {
    #[inline]
    fn default() -> Attempt {
        let shape = FormId::NONE.shape();
        Attempt { shape, size: None, fixup: None, caveat: None, bits: 0, given: 0, last_word: 0, stray: [0; LONGEST] }
    }
}

impl Attempt {
    pub fn of_size(words: u8) -> Attempt {
        Attempt { size: Some(words), ..Attempt::default() }
    }

    /// Whether a form may come next: a second half only after a first half of the same encoding.
    #[inline]
    pub fn may_precede(&self, shape: &Shape) -> bool {
        let is_half = self.shape.is(Properties::FIRST_HALF);
        shape.is(Properties::SECOND_HALF) == is_half && (!is_half || self.shape.value == shape.value)
    }

    #[inline]
    pub fn then(&self, shape: &'static Shape, opcode: u16) -> Attempt {
        Attempt { shape, bits: self.bits | shape.base | shape.op.place(opcode.into()), ..*self }
    }

    /// Writes a field, and gives whether that agrees with what the text has given so far.
    #[inline(always)]
    pub fn put(&mut self, field: Bits, value: u64) -> bool {
        self.put_masked(field.mask(), field.place(value))
    }

    #[inline]
    pub fn put_bit(&mut self, bit: Bit, value: bool) -> bool {
        self.put_masked(bit.mask(), if value { bit.mask() } else { 0 })
    }

    #[inline(always)]
    pub fn put_masked(&mut self, mask: u128, placed: u128) -> bool {
        let agrees = (self.bits ^ placed) & mask & self.given == 0;
        (self.bits, self.given) = (self.bits & !mask | placed & mask, self.given | mask);
        agrees
    }

    pub fn defer(&mut self, kind: FixupKind, offset: usize, expression: u32) -> Result<(), Problem> {
        self.fixup.replace(Fixup { kind, offset, expression }).map_or(Ok(()), |_| Err(Problem::SecondLiteral))
    }

    /// Notes how many registers an operand was given, to be checked once the modifiers are read.
    pub fn expect_width(
        &mut self,
        cursor: &mut Cursor,
        operand: &Operand,
        width: u8,
        start: usize,
    ) -> Result<(), Refusal> {
        if operand.sizing == Sizing::Switched {
            self.put(operand.sized_by, (width != 0).into());
        }
        let entry = (operand.field, width, start as u16, cursor.position() as u16);
        cursor.pending.widths.iter_mut().find(|slot| slot.is_none()).into_iter().for_each(|slot| *slot = Some(entry));
        Ok(())
    }

    /// Reads the operands and the modifiers.
    #[inline]
    pub fn read(&mut self, cursor: &mut Cursor) -> Result<(), Refusal> {
        let (mut seen, mut omits_vcc) = (0, None);
        (cursor.pending.widths, cursor.hint_scope) = ([None; 4], None);
        for operand in self.shape.operands() {
            // An older syntax has a buffer's format before its offset.
            while operand.field == Field::Soffset
                && ["format", "dfmt", "nfmt"].iter().any(|word| cursor.is_at_word(word))
            {
                self.modifier(cursor, &mut seen)?;
                cursor.eat(b',');
            }
            // Where the encoding has no choice but vcc, the text may leave out every mention of it.
            if operand.flip == Registers::VCC_LO
                && *omits_vcc
                    .get_or_insert_with(|| !cursor.rest().starts_with(b"vcc") && !cursor.rest().starts_with(b"[vcc"))
            {
                continue;
            }
            match operand.syntax {
                Syntax::Register | Syntax::Constant => self.source(cursor, operand)?,
                _ => self.other(cursor, operand)?,
            }
            cursor.eat(b',');
        }
        while cursor.peek().is_ascii_alphabetic() {
            self.modifier(cursor, &mut seen)?;
            cursor.eat(b',');
        }
        if self.shape.always_modified || cursor.pending.widths[0].is_some() || cursor.hint_scope.is_some() {
            self.check_dependencies(cursor, seen)?;
        }
        match (self.bits ^ self.shape.value) & self.shape.mask {
            0 => Ok(()),
            differing => Err(cursor.refuse(Problem::Fixed(self.shape, differing.trailing_zeros() as u8))),
        }
    }

    #[inline(never)]
    fn other(&mut self, cursor: &mut Cursor, operand: &'static Operand) -> Result<(), Refusal> {
        let start = cursor.start();
        let value = match operand.syntax {
            Syntax::ImageAddress => return self.address(cursor, operand),
            Syntax::Hex | Syntax::SignedHex
                if operand.field == Field::Offset
                    && (cursor.is_at_end() || cursor.is_at_word("glc") || cursor.is_at_word("dlc")) =>
            {
                0
            }
            Syntax::Off
                if operand.field == Field::Saddr && cursor.target.processor.has_null() && cursor.eat_word("null") =>
            {
                return Ok(());
            }
            Syntax::Off => return cursor.expect_word("off"),
            // As in LLVM, the first of the pair decides.
            Syntax::Repeat => {
                if !cursor.eat_word("off")
                    && !cursor
                        .register()?
                        .is_some_and(|written| (VGPRS..AGPRS).contains(&written.code) && written.width == 1)
                {
                    return Err(cursor.refuse_from(start, Problem::Expected("a VGPR or `off`")));
                }
                self.put(operand.sized_by, operand.sized_by.read(self.bits << 1));
                return Ok(());
            }
            Syntax::Branch => match cursor.term(false)? {
                Term::Later(expression) => {
                    return self
                        .defer(FixupKind::Branch, 0, expression)
                        .map_err(|problem| cursor.refuse_from(start, problem));
                }
                Term::Number(Numeral::Integer(words @ -0x8000..=0xffff)) => words as u64,
                Term::Number(_) => return Err(cursor.refuse_from(start, Problem::Range(-0x8000, 0xffff))),
            },
            _ => syntax::parse_operand(cursor, operand)?,
        };
        self.put(operand.bits, value);
        Ok(())
    }

    /// Reads an image's address: one tuple, or a list of them.
    fn address(&mut self, cursor: &mut Cursor, operand: &'static Operand) -> Result<(), Refusal> {
        let (start, view) = (cursor.start(), self.view(cursor));
        let (nsa, listed) = (self.shape.bits_of(Field::Nsa), self.shape.bits_of(Field::Vaddrs));
        let room = 1 + nsa.map_or(listed.map_or(0, |bits| bits.len() as usize / 8), |bits| 4 * bits.max() as usize);
        let is_list = room > 1 && cursor.eat(b'[');
        let mut count = 0;
        while count == 0 || is_list && count < room && cursor.eat(b',') {
            let written =
                cursor.register()?.filter(|written| (VGPRS..AGPRS).contains(&written.code) && written.high.is_none());
            let written = written.ok_or(cursor.refuse_from(start, Problem::Expected("VGPRs for the address")))?;
            match (image::slot_position(&view, operand, count), written.code - VGPRS) {
                (at @ ..128, number) => self.bits |= u128::from(number) << at,
                (at, number) => self.last_word |= u32::from(number) << (at - 128),
            }
            cursor.pending.address[count] = written.width;
            count += 1;
        }
        if is_list {
            cursor.expect(b']')?;
        }
        if let Some(nsa) = nsa {
            self.put(
                nsa,
                ((count - 1).div_ceil(4) as u64)
                    .max(self.size.map_or(0, |words| words.saturating_sub(self.shape.words).into())),
            );
        }
        self.expect_width(cursor, operand, count as u8, start)
    }

    /// Reads one modifier. `seen` has a bit for each that was read before.
    fn modifier(&mut self, cursor: &mut Cursor, seen: &mut u32) -> Result<(), Refusal> {
        let (start, word) = (cursor.start(), cursor.word());
        for (index, modifier) in self.shape.modifiers().iter().enumerate() {
            let Some(read) = syntax::parse_modifier(cursor, self.shape, modifier, word) else { continue };
            let (value, given) = read?;
            if *seen >> index & 1 == 1 && modifier.bits.place(given) & self.given != 0 {
                return Err(cursor.refuse_from(start, Problem::Twice));
            }
            *seen |= 1 << index;
            if modifier.bits.len() == 0 && value != 0 {
                self.caveat = Some("this instruction has no bit for that modifier, so it is left out");
            } else if matches!(modifier.style, Style::Bits | Style::Triple)
                && value > modifier.bits.max()
                // Where 1 is the default, a list of nothing else is only padded.
                && (modifier.default == 0 || !(value + 1).is_power_of_two())
            {
                self.caveat = Some("a list has a 1 past the operands of this instruction, and that item is left out");
            }
            // As in LLVM, a list of zeros does not contradict `.h`.
            let says_nothing = modifier.field == Field::OpSel && value == 0;
            if !says_nothing && !self.put_masked(modifier.bits.place(given), modifier.bits.place(value)) {
                return Err(cursor.refuse_from(start, Problem::Expected("the halves that the operands name")));
            }
            return Ok(());
        }
        match word {
            b"stray" => self.stray_bits(cursor),
            b"words" => {
                let words = cursor.expect(b':').and_then(|()| cursor.integer_in(1, LONGEST as i64))? as u8;
                if self.size.is_some() { Ok(()) } else { Err(cursor.refuse_from(start, Problem::Size(words))) }
            }
            _ => Err(Refusal::unread(start..cursor.position(), Problem::Modifier(self.shape))),
        }
    }

    /// Reads `:0x10b<<50|1<<15`.
    fn stray_bits(&mut self, cursor: &mut Cursor) -> Result<(), Refusal> {
        cursor.expect(b':')?;
        loop {
            let (start, value) = (cursor.start(), cursor.primary_integer()?);
            let at = if cursor.eat(b'<') { cursor.expect(b'<').and_then(|()| cursor.primary_integer())? } else { 0 };
            let word = usize::try_from(at / 32).ok().filter(|_| at >= 0).and_then(|index| self.stray.get_mut(index));
            let bits = u32::try_from(value).ok().and_then(|value| u32::try_from(u64::from(value) << (at & 31)).ok());
            let (word, bits) = word
                .zip(bits)
                .ok_or(cursor.refuse_from(start, Problem::Expected("bits within one word, such as 0x10b<<50")))?;
            *word |= bits;
            if !cursor.eat(b'|') {
                return Ok(());
            }
        }
    }

    fn words(&self) -> Words {
        invert(split(self.bits), [0, 0, 0, 0, self.last_word])
    }

    fn view(&self, cursor: &Cursor) -> View {
        View::new(cursor.target, self.shape, self.words())
    }

    /// Checks what one part of the text asks of another.
    fn check_dependencies(&self, cursor: &mut Cursor, seen: u32) -> Result<(), Refusal> {
        let (view, end) = (self.view(cursor), cursor.position());
        let is_required = |style| matches!(style, Style::DppControl | Style::Lanes | Style::Names(List::Dim));
        if let Some((_, missing)) = self
            .shape
            .modifiers()
            .iter()
            .enumerate()
            .find(|(index, modifier)| is_required(modifier.style) && seen >> index & 1 == 0)
        {
            let problem = if missing.field == Field::Dim { Problem::Expected("dim:") } else { Problem::Form };
            return Err(Refusal::unread(if missing.field == Field::Dim { end..end } else { 0..0 }, problem));
        }
        if let Some((start, bypasses)) =
            cursor.hint_scope.filter(|&(_, bypasses)| bypasses != (view.field(Field::Scope) == 3))
        {
            let needs = if bypasses { "scope:SCOPE_SYS with this hint" } else { "the BYPASS hint at system scope" };
            return Err(cursor.refuse_from(start, Problem::Expected(needs)));
        }
        for (field, written, start, stop) in cursor.pending.widths.into_iter().flatten() {
            let Some(operand) = self.shape.operands().iter().find(|operand| operand.field == field) else { continue };
            let problem = match operand.syntax {
                Syntax::ImageAddress => {
                    Address::of(&view).mismatch(&view, &cursor.pending.address[..written.into()]).map(Problem::Address)
                }
                _ => Some(view.width(operand)).filter(|&width| width != written).map(Problem::ImpliedWidth),
            };
            if let Some(problem) = problem {
                return Err(Refusal::new(start.into()..stop.into(), problem).found_at(end));
            }
        }
        Ok(())
    }

    /// Decodes the words, and holds them to the rules.
    #[inline]
    pub fn complete(&self, cursor: &Cursor) -> Result<Assembled, Refusal> {
        let (target, end) = (cursor.target, cursor.position());
        let refuse = |problem| Refusal::new(0..end, problem).found_at(end + 1);
        let decode = |words| target.decode_words(cursor.dialect, words);
        let mut instruction = decode(self.words());
        let review = Review::of(&instruction);
        let mut warning = None;
        match review.fault {
            Some(fault) if !fault.is_taken_by_llvm(&instruction) => {
                let refusal = refuse(Problem::Illegal(instruction, fault));
                return Err(if fault == Fault::NoSuchForm { refusal.found_at(end) } else { refusal });
            }
            _ if self.size.is_some_and(|words| usize::from(words) != instruction.words().len()) => {
                return Err(
                    refuse(Problem::Expected("a `words:` that an encoding of this instruction has")).found_at(end)
                );
            }
            _ if review.fault.is_some() || review.hides_bits || self.caveat.is_some() => {
                warning = self.warning(&instruction, review.fault, end)
            }
            _ => {}
        }
        if self.stray != [0; LONGEST] {
            let changed = decode(invert(instruction.padded_words(), self.stray));
            if !self.only_strays(&instruction, &changed) {
                return Err(refuse(Problem::NotStray));
            }
            instruction = changed;
        }
        Ok(Assembled { instruction, fixup: self.fixup, warning })
    }

    /// Whether the stray bits leave all that the text says as it is.
    fn only_strays(&self, plain: &Instruction, changed: &Instruction) -> bool {
        let (shape, ignored, stray) = (plain.form().shape(), plain.ignored_mask(), join(&self.stray));
        if self.stray[plain.words().len()..].iter().any(|&word| word != 0) || plain.size() != changed.size() {
            return false;
        }
        let forbidden = stray & shape.forbidden;
        if self.stray[4] == 0 && stray & !(ignored | forbidden) == 0 {
            return true;
        }
        let allowed = plain.target().decode_words(plain.dialect(), invert(changed.padded_words(), split(forbidden)));
        allowed.to_string() == plain.to_string()
    }

    #[cold]
    fn warning(&self, instruction: &Instruction, fault: Option<Fault>, end: usize) -> Option<Box<Diagnostic>> {
        let said = fault.map(|fault| fault.explain(&instruction.view())).or_else(|| instruction.idle_modifier());
        let said = said.or_else(|| self.caveat.map(|caveat| Diagnostic::error("lost-bits", caveat)))?;
        Some(Box::new(Diagnostic { severity: Severity::Warning, ..said.at(Place::Text(0..end)) }))
    }
}

impl Fault {
    /// Whether LLVM assembles it, although the manual forbids it.
    fn is_taken_by_llvm(self, instruction: &Instruction) -> bool {
        match self {
            Fault::Value(field) => matches!(field, Field::Th | Field::Simm16),
            Fault::Operand { code: Registers::LDS_DIRECT, .. } => instruction.second_form().is_some(),
            Fault::WideLiteral => true,
            Fault::DualBanks(_) => {
                let shapes = [Some(instruction.form()), instruction.second_form()].map(|form| form.map(FormId::shape));
                shapes
                    .into_iter()
                    .flatten()
                    .any(|shape| shape.is(Properties::LOOSE_DUAL) && shape.is(Properties::WIDE_DUAL))
            }
            _ => false,
        }
    }
}
