//! `.amdgpu_info`, in which LLVM tells its linker what a function uses and calls.

use object::elf::{SHF_EXCLUDE, SHT_STRTAB};

use super::Statement;
use crate::cursor::Cursor;
use crate::expression::Expression;
use crate::pass::Pass;
use crate::{Outcome, Span, error};

#[derive(Clone, Copy)]
enum Operand {
    Number,
    Symbol,
    Text,
}

/// The directives of a block. The kinds of their records count from [`FUNCTION`] on.
const RECORDS: [(&str, Operand); 9] = [
    (".amdgpu_flags", Operand::Number),
    (".amdgpu_num_sgpr", Operand::Number),
    (".amdgpu_num_vgpr", Operand::Number),
    (".amdgpu_num_agpr", Operand::Number),
    (".amdgpu_private_segment_size", Operand::Number),
    (".amdgpu_use", Operand::Symbol),
    (".amdgpu_call", Operand::Symbol),
    (".amdgpu_indirect_call", Operand::Text),
    (".amdgpu_typeid", Operand::Text),
];

/// The kind of the record that starts a function's own.
const FUNCTION: u8 = 1;

impl Pass<'_> {
    pub(super) fn function_info(&mut self, s: Statement) -> Outcome {
        self.transcribe(|out| out.directive(s.name, s.cursor.peek()));
        let opened = self.info_record(FUNCTION, Operand::Symbol, s.cursor, s.span);
        self.reported(opened);
        for line in s.lines {
            let mut cursor = line.cursor();
            self.transcribe(|out| out.verbatim(line.code.trim_ascii_end()));
            if cursor.eat_word(".end_amdgpu_info") {
                return Ok(());
            }
            let span = cursor.span();
            let written = match (FUNCTION + 1..).zip(RECORDS).find(|(_, (name, _))| cursor.eat_word(name)) {
                Some((kind, (_, operand))) => self.info_record(kind, operand, &mut cursor, &span),
                None if cursor.is_done() => Ok(()),
                None => Err(cursor.expected("a directive of `.amdgpu_info`")),
            };
            self.reported(written);
        }
        Err(error("unclosed-block", s.span, "no `.end_amdgpu_info` closes this"))
    }

    /// Appends a kind, a size and a value.
    fn info_record(&mut self, kind: u8, operand: Operand, cursor: &mut Cursor, span: &Span) -> Outcome {
        let (value, size) = match operand {
            Operand::Number => (Expression::Number(self.constant(cursor)?), 4),
            Operand::Symbol => (self.expression(cursor)?.0, 8),
            Operand::Text => (Expression::Number(self.info_string(&cursor.string()?, span)? as i64), 4),
        };
        self.in_section(".amdgpu.info", SHF_EXCLUDE, span, |pass| {
            pass.sections.push(&[kind, size], span).and_then(|()| pass.integer(value, size.into(), span))
        })?;
        cursor.finish()
    }

    /// Appends a string to the table, and gives its offset.
    fn info_string(&mut self, text: &[u8], span: &Span) -> Outcome<u64> {
        self.in_section(".amdgpu.strtab", SHF_EXCLUDE, span, |pass| {
            pass.sections.current().kind = SHT_STRTAB;
            pass.sections.repeat(&[0], (pass.sections.point().offset == 0).into(), span)?;
            let offset = pass.sections.point().offset;
            pass.sections.push(&[text, &[0]].concat(), span).map(|()| offset)
        })
    }
}
