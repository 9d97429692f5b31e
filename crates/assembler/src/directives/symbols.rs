//! Directives that define symbols or say what they are.

use object::elf;
use wavelens_object::code_object::STT_AMDGPU_HSA_KERNEL;

use super::Statement;
use crate::cursor::Cursor;
use crate::expression::Expression;
use crate::pass::Pass;
use crate::symbols::{Definition, Entry, SymbolId};
use crate::{Outcome, Span, error};

impl Pass<'_> {
    fn symbol(&mut self, cursor: &mut Cursor) -> Outcome<SymbolId> {
        Ok(self.symbols.named(&cursor.name()?))
    }

    pub(super) fn set(&mut self, s: Statement) -> Outcome {
        let start = s.cursor.start();
        let (name, span) = (s.cursor.name()?, s.cursor.since(start));
        s.cursor.expect(",")?;
        self.assignment(&name, span, s.cursor, s.name != ".equiv")
    }

    /// Gives `name` the value of the rest of the statement.
    pub fn assignment(&mut self, name: &[u8], span: Span, cursor: &mut Cursor, may_redefine: bool) -> Outcome {
        let text = cursor.peek();
        let (value, _) = self.expression(cursor)?;
        cursor.finish()?;
        self.transcribe(|out| out.assignment(name, value, text));
        if name == b"." {
            return self.advance_to(value, 0, &span);
        }
        let symbol = self.symbols.named(name);
        // A predefined symbol becomes the source's own.
        self.symbols.entries[symbol].is_unlisted = false;
        match may_redefine {
            true => self.symbols.assign(symbol, value, span),
            false => self.symbols.define(symbol, Definition::Variable(value), span),
        }
    }

    /// Changes each symbol of a list.
    pub(super) fn mark(&mut self, s: Statement, change: fn(&mut Entry)) -> Outcome {
        s.cursor.list(|cursor| self.symbol(cursor).map(|symbol| change(&mut self.symbols.entries[symbol])))
    }

    pub(super) fn hsa_kernel(&mut self, s: Statement) -> Outcome {
        self.symbols.start_kernel()?;
        self.mark(s, |symbol| symbol.kind = STT_AMDGPU_HSA_KERNEL)
    }

    pub(super) fn symbol_type(&mut self, s: Statement) -> Outcome {
        let symbol = self.symbol(s.cursor)?;
        s.cursor.eat(",");
        _ = s.cursor.eat("@") || s.cursor.eat("%") || s.cursor.eat("#");
        let before = *s.cursor;
        self.symbols.entries[symbol].kind = match &s.cursor.name()?.to_ascii_lowercase()[..] {
            b"function" | b"stt_func" => elf::STT_FUNC,
            b"object" | b"stt_object" | b"common" | b"stt_common" => elf::STT_OBJECT,
            b"notype" | b"stt_notype" => elf::STT_NOTYPE,
            b"tls_object" | b"stt_tls" => elf::STT_TLS,
            _ => return Err(before.expected("`@function`, `@object` or `@notype`")),
        };
        Ok(())
    }

    pub(super) fn symbol_size(&mut self, s: Statement) -> Outcome {
        let symbol = self.symbol(s.cursor)?;
        s.cursor.expect(",")?;
        self.symbols.entries[symbol].size = Some(self.expression(s.cursor)?.into());
        Ok(())
    }

    /// `.comm`, `.lcomm` and `.amdgpu_lds`: `NAME, SIZE[, ALIGNMENT]`
    pub(super) fn common(&mut self, s: Statement) -> Outcome {
        let (symbol, is_lds) = (self.symbol(s.cursor)?, s.name == ".amdgpu_lds");
        s.cursor.expect(",")?;
        let size: u32 = self.constant(s.cursor)?;
        let alignment = match self.optional::<u32>(s.cursor)? {
            bytes if is_lds => Some(bytes.unwrap_or(4)).filter(|bytes| bytes.is_power_of_two()),
            exponent => 1u32.checked_shl(exponent.unwrap_or(0)),
        };
        let alignment = alignment
            .ok_or_else(|| error("out-of-range", s.span, "an alignment is a power of two, up to 2^31"))?
            .into();
        let entry = &mut self.symbols.entries[symbol];
        (entry.kind, entry.size) = (elf::STT_OBJECT, Some((Expression::Number(size.into()), s.span.clone()).into()));
        let definition = if s.name == ".lcomm" || (entry.binding == Some(elf::STB_LOCAL) && !is_lds) {
            self.in_section(".bss", elf::SHF_ALLOC | elf::SHF_WRITE, s.span, |pass| {
                pass.sections.align(alignment, s.span)?;
                let point = pass.sections.point();
                pass.sections.repeat(&[0], size.into(), s.span).map(|()| Definition::Label(point))
            })?
        } else {
            Definition::Unallocated { is_lds, alignment }
        };
        self.symbols.define(symbol, definition, s.span.clone())
    }
}
