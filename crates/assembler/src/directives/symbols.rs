//! Directives that define symbols or say what they are.

use object::elf;
use wavelens_object::code_object::STT_AMDGPU_HSA_KERNEL;

use super::Statement;
use crate::cursor::Cursor;
use crate::expression::{Expression, Node};
use crate::pass::Pass;
use crate::symbols::{Definition, Entry, SymbolId};
use crate::{Outcome, Span, error};

/// What a `.symver` asks for.
pub struct Version {
    symbol: SymbolId,
    /// Such as `name@@VERSION`.
    name: Vec<u8>,
    /// Whether the symbol loses its own name.
    replaces: bool,
    span: Span,
}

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

    /// `.weakref ALIAS, SYMBOL`
    pub(super) fn weak_reference(&mut self, s: Statement) -> Outcome {
        let alias = self.symbol(s.cursor)?;
        s.cursor.expect(",")?;
        let symbol = self.symbol(s.cursor)?;
        self.symbols.entries[symbol].has_weak_alias = true;
        self.symbols.entries[alias].is_unlisted = true;
        let value = self.symbols.node(Node::Symbol(symbol, None));
        self.symbols.define(alias, Definition::Variable(value), s.span.clone())
    }

    /// `.symver SYMBOL, NAME@VERSION[, remove]`
    pub(super) fn symbol_version(&mut self, s: Statement) -> Outcome {
        let symbol = self.symbol(s.cursor)?;
        s.cursor.expect(",")?;
        let mut name = s.cursor.name()?.into_owned();
        while s.cursor.eat("@") {
            name.push(b'@');
            name.extend(s.cursor.word());
        }
        if !name.contains(&b'@') {
            return Err(s.cursor.expected("`@` and a version"));
        }
        let replaces = s.cursor.eat(",") && s.cursor.expect("remove").map(|()| true)?;
        self.versions.push(Version { symbol, name, replaces, span: s.span.clone() });
        Ok(())
    }

    /// Gives symbols the names of their versions, once it is known which of them are defined.
    pub fn name_versions(&mut self) {
        for Version { symbol, mut name, mut replaces, span } in std::mem::take(&mut self.versions) {
            let entry = self.symbols.entries[symbol].clone();
            let is_defined = entry.definition != Definition::None;
            // `@@@` is the default version of what is defined here, and else a plain one.
            if let Some(at) = memchr::memmem::find(&name, b"@@@") {
                name.drain(at..at + if is_defined { 1 } else { 2 });
                replaces = true;
            }
            if replaces || !is_defined {
                self.symbols.entries[symbol].name = name.into();
                continue;
            }
            let (alias, value) = (self.symbols.named(&name), self.symbols.reference(symbol, None));
            let own = &mut self.symbols.entries[alias];
            (own.binding, own.visibility) = (entry.binding, entry.visibility);
            let defined = self.symbols.define(alias, Definition::Variable(value), span);
            self.reported(defined);
        }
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
        let has_size = entry.size.as_ref().is_some_and(|own| own.0 == Expression::Number(size.into()));
        if has_size && s.name != ".lcomm" && entry.definition == (Definition::Unallocated { is_lds, alignment }) {
            return Ok(());
        }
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
