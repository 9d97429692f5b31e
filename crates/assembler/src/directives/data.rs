//! Directives that put bytes into a section.

use base64::prelude::{BASE64_STANDARD, Engine};

use wavelens_object::code_object::NOP;

use super::Statement;
use crate::cursor::Cursor;
use crate::dwarf::{sleb128, uleb128};
use crate::expression::{Expression, Operator};
use crate::fixups::{Fixup, Slot, fitted};
use crate::numbers::{float, wide_integer};
use crate::object::RelocationKind;
use crate::pass::Pass;
use crate::symbols::{Definition, Point};
use crate::{Explain, Outcome, Span, error};

impl Pass<'_> {
    pub(super) fn integers(&mut self, cursor: &mut Cursor, size: usize) -> Outcome {
        cursor.list(|cursor| {
            let text = cursor.peek();
            let (value, span) = self.expression(cursor)?;
            self.line_table.reach(self.sections.point());
            self.integer(value, size, &span)?;
            self.transcribe(|out| out.datum(size, value, &text[..span.len()]));
            Ok(())
        })
    }

    /// Appends a number, or zeros with a fixup.
    pub fn integer(&mut self, value: Expression, size: usize, span: &Span) -> Outcome {
        let point = self.sections.point();
        match value {
            Expression::Number(number) => {
                fitted(number, size, span).map(drop)?;
                self.sections.push(&number.to_le_bytes()[..size], span)
            }
            Expression::Node(_) => {
                // Not zeros, so that a section that is not stored refuses it.
                self.sections.push(&[1; 8][..size], span)?;
                self.sections.current().data[point.offset as usize..].fill(0);
                self.fixups.push(Fixup { point, slot: Slot::Data(size), value, span: span.clone() });
                Ok(())
            }
        }
    }

    pub(super) fn octas(&mut self, s: Statement) -> Outcome {
        s.cursor.list(|cursor| self.sections.push(&wide_integer(cursor)?.to_le_bytes(), s.span))
    }

    pub(super) fn floats(&mut self, s: Statement, size: usize) -> Outcome {
        s.cursor.list(|cursor| self.sections.push(&float(cursor, size)?.to_le_bytes()[..size], s.span))
    }

    /// `.dcb COUNT, VALUE`, whose values have `size` bytes.
    pub(super) fn block(&mut self, s: Statement, size: usize) -> Outcome {
        let count = self.constant(s.cursor)?;
        s.cursor.expect(",")?;
        let value: Vec<u8> = match s.name {
            ".dcb.s" | ".dcb.d" => float(s.cursor, size)?.to_le_bytes()[..size].into(),
            _ => fitted(self.constant(s.cursor)?, size, s.span)?.collect(),
        };
        self.sections.repeat(&value, count, s.span)
    }

    /// `.ds COUNT`, for zeros of `size` bytes.
    pub(super) fn storage(&mut self, s: Statement, size: usize) -> Outcome {
        let count = self.constant(s.cursor)?;
        self.sections.repeat(&[0; 12][..size], count, s.span)
    }

    pub(super) fn base64(&mut self, s: Statement) -> Outcome {
        s.cursor.list(|cursor| {
            let start = cursor.start();
            let bytes = BASE64_STANDARD.decode(cursor.string()?);
            let bytes = bytes.map_err(|_| error("syntax", &cursor.since(start), "this string is not Base64"))?;
            self.sections.push(&bytes, s.span)
        })
    }

    pub(super) fn leb128s(&mut self, s: Statement) -> Outcome {
        s.cursor.list(|cursor| {
            let (value, span) = self.expression(cursor)?;
            let (value, mut bytes) = (self.foreseen(value, &span)?, Vec::new());
            if s.name == ".uleb128" {
                uleb128(&mut bytes, value as u64)
            } else {
                sleb128(&mut bytes, value)
            }
            self.sections.push(&bytes, &span)
        })
    }

    pub(super) fn strings(&mut self, s: Statement) -> Outcome {
        s.cursor.list(|cursor| {
            self.sections.push(&cursor.string()?, s.span)?;
            while s.name == ".ascii" && cursor.peek().starts_with(b"\"") {
                self.sections.push(&cursor.string()?, s.span)?;
            }
            self.sections.repeat(&[0], (s.name != ".ascii").into(), s.span)
        })
    }

    /// The value after the next comma, if there is one.
    pub(super) fn optional<T: TryFrom<i64>>(&mut self, cursor: &mut Cursor) -> Outcome<Option<T>> {
        let is_given = cursor.eat(",") && !matches!(cursor.peek(), [] | [b',', ..]);
        is_given.then(|| self.constant(cursor)).transpose()
    }

    fn count(&mut self, count: Expression, span: &Span) -> Outcome<u64> {
        let count = self.foreseen(count, span)?;
        count
            .try_into()
            .map_err(|_| error("out-of-range", span, format!("this would go {} back", count.unsigned_abs())))
    }

    /// `.space SIZE[, BYTE]`
    pub(super) fn space(&mut self, s: Statement) -> Outcome {
        let (size, span) = self.expression(s.cursor)?;
        let (size, byte) = (self.count(size, &span)?, self.optional::<i64>(s.cursor)?);
        self.sections.repeat(&[byte.unwrap_or(0) as u8], size, s.span)
    }

    /// `.fill COUNT[, SIZE[, VALUE]]`
    pub(super) fn fill(&mut self, s: Statement) -> Outcome {
        let (count, span) = self.expression(s.cursor)?;
        let count = self.count(count, &span)?;
        let (size, value) = (self.optional::<usize>(s.cursor)?.unwrap_or(1), self.optional::<i64>(s.cursor)?);
        // As in GNU as, only the low four bytes of the value count.
        let pattern = u64::from(value.unwrap_or(0) as u32).to_le_bytes();
        self.sections.repeat(&pattern[..size.min(8)], count, s.span)
    }

    /// `.org OFFSET[, BYTE]`
    pub(super) fn org(&mut self, s: Statement) -> Outcome {
        let (offset, span) = self.expression(s.cursor)?;
        let byte = self.optional::<i64>(s.cursor)?.unwrap_or(0);
        self.advance_to(offset, byte as u8, &span)
    }

    /// Pads up to a number of bytes from the section's start, or to a label of the section.
    pub(super) fn advance_to(&mut self, place: Expression, byte: u8, span: &Span) -> Outcome {
        let offset = self.offset_in_section(place);
        let gap =
            self.symbols.binary(Operator::Subtract, offset, Expression::Number(self.sections.point().offset as i64));
        let gap = self.count(gap, span)?;
        self.sections.repeat(&[byte], gap, span)
    }

    fn offset_in_section(&mut self, place: Expression) -> Expression {
        if self.symbols.sum(place).is_ok_and(|sum| sum.plus.is_some()) {
            let start = self.symbols.label_at(Point { offset: 0, ..self.sections.point() });
            let start = self.symbols.reference(start, None);
            return self.symbols.binary(Operator::Subtract, place, start);
        }
        match self.sections.current().fragment {
            Some(part) => self.symbols.binary(Operator::Subtract, place, Expression::Number(part.offset as i64)),
            None => place,
        }
    }

    /// `.incbin "FILE"[, SKIP[, COUNT]]`
    pub(super) fn incbin(&mut self, s: Statement) -> Outcome {
        let input = self.open(s.cursor)?;
        let (skip, count) = (self.optional(s.cursor)?.unwrap_or(0), self.optional(s.cursor)?.unwrap_or(usize::MAX));
        let bytes =
            input.bytes().get(skip..).ok_or_else(|| error("out-of-range", s.span, "the file is shorter than that"))?;
        self.sections.push(&bytes[..bytes.len().min(count)], s.span)
    }

    /// `.reloc PLACE, KIND[, VALUE]`
    pub(super) fn relocation(&mut self, s: Statement) -> Outcome {
        let (place, span) = self.expression(s.cursor)?;
        let offset = self.offset_in_section(place);
        let point = Point { offset: self.count(offset, &span)?, ..self.sections.point() };
        s.cursor.expect(",")?;
        let before = *s.cursor;
        let kind = match s.cursor.word() {
            b"BFD_RELOC_NONE" => Some(RelocationKind::None),
            b"BFD_RELOC_32" => Some(RelocationKind::Abs32),
            b"BFD_RELOC_64" => Some(RelocationKind::Abs64),
            name => {
                (RelocationKind::ALL.iter().find(|kind| name.strip_prefix(b"R_AMDGPU_") == Some(kind.1.as_bytes())))
                    .map(|kind| kind.0)
            }
        };
        let kind = kind.ok_or_else(|| before.expected("a relocation, such as `R_AMDGPU_ABS64`"))?;
        let value = if s.cursor.eat(",") { self.expression(s.cursor)?.0 } else { Expression::Number(0) };
        self.fixups.push(Fixup { point, slot: Slot::Relocation(kind), value, span: s.span.clone() });
        Ok(())
    }

    /// `.p2align POWER[, VALUE[, MOST]]` and `.balign BYTES[, VALUE[, MOST]]`, with a value of `size` bytes.
    pub(super) fn align(&mut self, s: Statement, size: usize) -> Outcome {
        let number: u32 = self.constant(s.cursor)?;
        let alignment = if s.name.starts_with(".p2") { 1u32.checked_shl(number) } else { Some(number.max(1)) };
        let alignment = alignment.filter(|alignment| alignment.is_power_of_two()).ok_or_else(|| {
            error("out-of-range", s.span, "an alignment is a power of two, up to 2^31")
                .help("`.p2align` takes the exponent, and `.balign` the bytes")
        })?;
        let (value, most) = (self.optional::<i64>(s.cursor)?, self.optional::<u64>(s.cursor)?);
        self.pad(alignment.into(), value, size, most, s.span)
    }

    /// `.prefalign POWER, END, nop|BYTE`: what lies before the label END is aligned to its own size, up to 2^POWER.
    pub(super) fn preferred_alignment(&mut self, s: Statement) -> Outcome {
        let most = 1u32.checked_shl(self.constant(s.cursor)?);
        let most = most.ok_or_else(|| error("out-of-range", s.span, "an alignment is a power of two, up to 2^31"))?;
        s.cursor.expect(",")?;
        let (end, span) = self.expression(s.cursor)?;
        s.cursor.expect(",")?;
        let byte = if s.cursor.eat_word("nop") { None } else { Some(self.constant::<u8>(s.cursor)?.into()) };
        let label = self.symbols.label_at(self.sections.point());
        let start = self.symbols.reference(label, None);
        let size = self.symbols.binary(Operator::Subtract, end, start);
        let size = self.count(size, &span)?;
        self.pad(size.min(most.into()).next_power_of_two(), byte, 1, None, s.span)?;
        self.symbols.entries[label].definition = Definition::Label(self.sections.point());
        Ok(())
    }

    /// Aligns with a value of `size` bytes, unless that takes more than `most` bytes.
    fn pad(&mut self, alignment: u64, value: Option<i64>, size: usize, most: Option<u64>, span: &Span) -> Outcome {
        let section = self.sections.current();
        section.alignment = section.alignment.max(alignment);
        let gap = section.gap_to(alignment);
        if most.is_some_and(|most| most != 0 && gap > most) {
            return Ok(());
        }
        let (value, is_code) = (value.map(i64::to_le_bytes), section.is_code());
        let pattern = value.as_ref().map_or(if is_code { &NOP[..] } else { &[0] }, |value| &value[..size]);
        self.sections.repeat(&[0], gap % pattern.len() as u64, span)?;
        self.sections.repeat(pattern, gap / pattern.len() as u64, span)
    }
}
