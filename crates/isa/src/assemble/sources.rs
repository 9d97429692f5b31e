//! Reads a register operand with its signs, or the constant in its place, and writes its bits.

use super::attempt::Attempt;
use super::cursor::Term;
use super::registers::WrittenRegisters;
use super::{Cursor, FixupKind, Problem, Refusal};
use crate::Halves;
use crate::constants::{LITERAL, LITERAL64, Numeral, fits_a_word};
use crate::legality::Fault;
use crate::tables::{Bits, Class, Constants, Operand, Sizing, Syntax};
use crate::view::{ACC_FLIP, AGPRS, VGPRS};

#[derive(Clone, Copy, Default)]
struct Signs {
    neg: bool,
    abs: bool,
    sext: bool,
}

/// `lit(…)` or `lit64(…)`, which make a literal of what could be an inline constant.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LiteralWrapper {
    None,
    Lit,
    Lit64,
}

impl Attempt {
    #[inline]
    pub fn source(&mut self, cursor: &mut Cursor, operand: &'static Operand) -> Result<(), Refusal> {
        let start = cursor.start();
        match cursor.register_here()? {
            Some(written) => self.put_register(cursor, operand, written, start),
            None if operand.sizing != Sizing::Fixed && cursor.eat_word("off") => {
                self.expect_width(cursor, operand, 0, start)
            }
            None => self.signed_source(cursor, operand, start),
        }
    }

    #[inline(never)]
    fn signed_source(&mut self, cursor: &mut Cursor, operand: &'static Operand, start: usize) -> Result<(), Refusal> {
        let mut signs = Signs::default();
        let mut closers = [0; 3];
        if !cursor.peek().is_ascii_digit() {
            // Before a number, a minus is part of it.
            let negates = |cursor: &mut Cursor| {
                cursor.eat(b'-')
                    && (cursor.eat(b'|') || cursor.eat_call("abs") || !matches!(cursor.register(), Ok(None)))
            };
            signs.sext = cursor.eat_call("sext");
            let minus = cursor.ahead(negates) && cursor.eat(b'-');
            let neg_call = !minus && cursor.eat_call("neg");
            let bars = cursor.eat(b'|');
            let abs_call = !bars && cursor.eat_call("abs");
            closers = [
                if bars { b'|' } else { b')' * u8::from(abs_call) },
                b')' * u8::from(neg_call),
                b')' * u8::from(signs.sext),
            ];
            (signs.neg, signs.abs) = (minus || neg_call, bars || abs_call);
        }
        let inner = cursor.start();
        match cursor.register()? {
            Some(written) => self.put_register(cursor, operand, written, inner)?,
            None if operand.syntax == Syntax::Register
                && !operand.accepts(Class::Integer)
                && !operand.accepts(Class::Literal) =>
            {
                return Err(cursor.refuse(Problem::Operand(operand)));
            }
            None => self.constant(cursor, operand, &mut signs, closers[0] == b'|')?,
        }
        closers.into_iter().filter(|&closer| closer != 0).try_for_each(|closer| cursor.expect(closer))?;
        if signs.sext && operand.constants == Constants::F16x2 {
            // LLVM takes it on packed floats, and leaves the bit clear.
            (signs.sext, self.caveat) = (false, Some("`sext` has no effect on packed floats, and is left out"));
        }
        for (given, bit, name) in
            [(signs.neg, operand.neg, "neg"), (signs.abs, operand.abs, "abs"), (signs.sext, operand.sext, "sext")]
        {
            if given && !(bit.exists() && self.put_bit(bit, true)) {
                return Err(cursor.refuse_from(start, Problem::Sign(name)));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn put_register(
        &mut self,
        cursor: &mut Cursor,
        operand: &'static Operand,
        written: WrittenRegisters,
        start: usize,
    ) -> Result<(), Refusal> {
        let (WrittenRegisters { mut code, high, .. }, target) = (written, cursor.target);
        let refuse = |problem| Err(cursor.refuse_from(start, problem));
        let usual = operand.widths[target.wave as usize];
        let width = if written.width == 0 { usual } else { written.width };
        if operand.syntax != Syntax::Register {
            return refuse(Problem::Expected("a number"));
        }
        if !operand.accepts(cursor.dialect.spelling(code, width).class()) {
            return refuse(Problem::Fault(self.shape, Fault::Operand { field: operand.field, code, width }));
        }
        if operand.sizing == Sizing::Fixed && width != usual {
            return refuse(Problem::Width(usual));
        }
        let mut agrees = true;
        if operand.acc.exists() && code >= VGPRS {
            agrees &= self.put_bit(operand.acc, code >= AGPRS);
            code ^= ACC_FLIP * u16::from(code >= AGPRS);
        }
        if operand.names_half | high.is_some() {
            match (operand.names_half && code >= VGPRS, high, target.halves) {
                (false, Some(_), _) | (true, Some(_), Halves::Whole) => {
                    return refuse(Problem::Expected("a whole register"));
                }
                (true, ..) if operand.has_half_in_code() && code & 0x80 != 0 => {
                    return refuse(Problem::Expected("one of v0 to v127 in this encoding"));
                }
                (true, Some(high), _) if operand.has_half_in_code() => code |= 0x80 * u16::from(high),
                (true, Some(high), _) => agrees &= self.put_bit(operand.half, high),
                _ => {}
            }
        }
        let Some((mask, placed)) = operand.place(code) else { return refuse(Problem::Operand(operand)) };
        if !(agrees & self.put_masked(mask, placed)) {
            return refuse(Problem::Conflict(operand));
        }
        if operand.sizing == Sizing::Fixed { Ok(()) } else { self.expect_width(cursor, operand, width, start) }
    }

    /// Reads a constant. Signs that the encoding has no bits for are applied to it, and cleared.
    fn constant(
        &mut self,
        cursor: &mut Cursor,
        operand: &'static Operand,
        signs: &mut Signs,
        in_bars: bool,
    ) -> Result<(), Refusal> {
        let (start, constants, processor) = (cursor.start(), operand.constants, cursor.target.processor);
        let wrapper = match cursor.byte(0) {
            b'l' if cursor.eat_call("lit") => LiteralWrapper::Lit,
            b'l' if cursor.eat_call("lit64") => LiteralWrapper::Lit64,
            _ => LiteralWrapper::None,
        };
        let term = cursor.term(in_bars && wrapper == LiteralWrapper::None)?;
        if wrapper != LiteralWrapper::None {
            cursor.expect(b')')?;
        }
        let refuse = |problem| cursor.refuse_from(start, problem);
        let is_field = operand.syntax == Syntax::Constant;
        let has_room = processor.has_literal64()
            && constants.is_wide()
            && (self.shape.literal_at == 1 || wrapper == LiteralWrapper::Lit64);
        let must_be_wide = self.shape.words == self.shape.literal_at + 2;
        let chosen_wide = |usual: bool| {
            must_be_wide || has_room && self.size.map_or(usual, |words| words == self.shape.literal_at + 2)
        };
        let number = match term {
            Term::Number(number) => number,
            Term::Later(expression) => {
                let is_wide = chosen_wide(constants == Constants::I64);
                let kind = if is_wide { FixupKind::Literal64 } else { FixupKind::Literal32 };
                self.put_literal(operand, 0, is_wide).map_err(refuse)?;
                return self.defer(kind, 4 * usize::from(self.shape.literal_at), expression).map_err(refuse);
            }
        };
        let mut bits = constants.bits(number).ok_or(refuse(Problem::Constant(constants)))?;
        let inline =
            |bits| constants.inline_code(bits, processor).filter(|_| wrapper == LiteralWrapper::None && !is_field);
        let fits_a_word = fits_a_word(bits);
        let is_integer = matches!(number, Numeral::Integer(_));
        if constants == Constants::F64
            && is_integer
            && fits_a_word
            && wrapper != LiteralWrapper::Lit64
            && inline(bits).is_none()
        {
            // A 32-bit literal is the high half of a double.
            bits <<= 32;
        } else if constants == Constants::F64 && is_integer && !has_room && !must_be_wide && inline(bits).is_none() {
            return Err(refuse(Problem::Constant(constants)));
        }
        if let Some(sign) = constants.sign().filter(|_| !operand.neg.exists() && (signs.neg || signs.abs)) {
            if is_integer && !self.folds_signs_of_integers(constants) {
                return Err(refuse(Problem::Sign(if signs.neg { "neg" } else { "abs" })));
            }
            bits = bits & !(sign * u64::from(signs.abs)) ^ (sign * u64::from(signs.neg));
            (signs.neg, signs.abs) = (false, false);
        }
        if let Some(code) = inline(bits) {
            return if self.put(operand.bits, (code ^ operand.flip).into()) {
                Ok(())
            } else {
                Err(refuse(Problem::Conflict(operand)))
            };
        }
        let (literal, is_wide) = match constants {
            Constants::F64 if chosen_wide(wrapper == LiteralWrapper::Lit64 || bits as u32 != 0) => (bits, true),
            Constants::F64 => {
                if bits as u32 != 0 {
                    self.caveat = Some("a literal holds only the high 32 bits of this double; the low ones become 0");
                }
                (bits >> 32, false)
            }
            Constants::I64 if !is_integer => return Err(refuse(Problem::Constant(constants))),
            Constants::I64 if chosen_wide(wrapper != LiteralWrapper::None || bits > i32::MAX as u64) => (bits, true),
            Constants::I64 if !fits_a_word => return Err(refuse(Problem::Constant(constants))),
            _ => (bits, false),
        };
        self.put_literal(operand, literal, is_wide).map_err(refuse)
    }

    /// Whether `neg` and `abs` may change the bits of a constant that is written as an integer, as they do in LLVM.
    fn folds_signs_of_integers(&self, constants: Constants) -> bool {
        match constants {
            // An integer is all of a double as an inline constant, but its high half as a literal.
            Constants::F64 => false,
            // Packed math has a sign for each half. The opcodes with `_e32` and `_e64` forms have only one.
            Constants::F16x2 | Constants::Bf16x2 | Constants::Splat16 => self.shape.shows_suffix,
            _ => true,
        }
    }

    fn put_literal(&mut self, operand: &'static Operand, literal: u64, is_wide: bool) -> Result<(), Problem> {
        if operand.syntax == Syntax::Register {
            if !operand.accepts(Class::Literal) {
                return Err(Problem::Fault(
                    self.shape,
                    Fault::Operand { field: operand.field, code: LITERAL, width: 1 },
                ));
            }
            self.put(operand.bits, if is_wide { LITERAL64 } else { LITERAL }.into());
        }
        let place = Bits([(32 * self.shape.literal_at, if is_wide { 64 } else { 32 }), (0, 0), (0, 0)]);
        let is_alone = self.fixup.is_none() && self.put(place, literal);
        if is_alone { Ok(()) } else { Err(Problem::SecondLiteral) }
    }
}
