//! Tells the kinds of statement apart, and assembles labels, assignments and instructions.

use wavelens_isa::{self as isa, Assembled, Diagnostic, FixupKind, Instruction, Place, Target};

use super::cursor::Cursor;
use super::expression::Expression;
use super::fixups::{Fixup, Slot};
use super::lines::{Line, Lines};
use super::numbers::wide_integer;
use super::pass::Pass;
use super::recent::{Context, Key};
use super::symbols::{Definition, Point};
use super::{Outcome, SourceInstruction, Span, pasted};

impl Pass<'_> {
    #[inline(always)]
    pub fn line(&mut self, line: &Line, lines: &mut Lines) -> Outcome {
        let cursor = &mut line.cursor();
        if self.conditions.is_skipping() {
            return self.skipped_line(cursor);
        }
        loop {
            let (text, span) = (cursor.peek(), &cursor.span());
            let key = match text {
                [] | [b'#', ..] => return Ok(()),
                [b'.', ..] => None,
                _ => Some(Key::new(text)),
            };
            if let Some(key) = &key
                && self.recall(key, span, line)?
            {
                return Ok(());
            }
            let operands = &mut Cursor::new(text, span.start);
            let word = operands.word();
            return match (word, operands.peek()) {
                ([] | [b'0'..=b'9', ..], _) | (_, [b':' | b'=' | b'@', ..]) if self.definition(cursor)? => continue,
                _ if let Some(called) = self.macros.find(word) => {
                    self.remembering(key, |pass| pass.call_macro(&called, operands, span))
                }
                (b"...", []) => self.left_out_zeros(lines.around(line), span),
                ([b'.', ..], _) if self.options.record_instructions => {
                    self.recorded_directive(word, operands, span, line, lines)
                }
                ([b'.', ..], _) => self.directive(word, operands, span, lines),
                _ => self.remembering(key, |pass| pass.instruction(text, span, line)),
            };
        }
    }

    /// Does again what a statement did before, if it is remembered.
    #[inline(always)]
    fn recall(&mut self, key: &Key, span: &Span, line: &Line) -> Outcome<bool> {
        let revision = self.symbols.varying + self.macros.revision;
        let context = Context { target: self.target, fills_sources: self.fills_sources, revision };
        let Some((code, work)) = self.recent.get(key, context) else { return Ok(false) };
        self.macros.repeat(work, span)?;
        if !code.is_empty() {
            let point = self.sections.point();
            self.line_table.reach(point);
            self.sections.code(code, span)?;
            if let Some(target) = self.target.filter(|_| self.is_observed) {
                self.observe_code(target, point, span, line);
            }
        }
        self.count_text(work.expanded_bytes as usize, span.start);
        Ok(true)
    }

    /// Runs a statement, and remembers its code if that is all it leaves behind, and will be the same next time.
    #[inline(always)]
    fn remembering(&mut self, key: Option<Key>, run: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let state = |pass: &Self| {
            let counts = pass.effects + pass.symbols.unsteady_reads + pass.symbols.varying + pass.diagnostics.len();
            (counts, pass.conditions.branch())
        };
        let (before, start, work) = (state(self), self.sections.current().data.len(), self.macros.work);
        run(self)?;
        if let Some(key) = key.filter(|_| state(self) == before) {
            self.recent.keep(&key, &self.sections.current().data[start..], self.macros.work.since(work));
        }
        Ok(())
    }

    /// Reads a label or an assignment, if one comes next.
    #[inline(never)]
    fn definition(&mut self, cursor: &mut Cursor) -> Outcome<bool> {
        let (start, text, mut ahead) = (cursor.start(), cursor.peek(), *cursor);
        self.symbols.point = self.sections.point();
        self.effects += 1;
        if let Some(name) = pasted::heading(text) {
            cursor.take_rest();
            return self.label(name, cursor.since(start)).map(|()| true);
        }
        if text[0].is_ascii_digit() {
            let Some(number) = wide_integer(&mut ahead).ok().filter(|_| ahead.eat(":")) else { return Ok(false) };
            *cursor = ahead;
            self.transcribe(|out| out.label(number.to_string().as_bytes(), false));
            return self.symbols.define_numeric_label(number, cursor.since(start)).map(|()| true);
        }
        let Ok(name) = ahead.name() else { return Ok(false) };
        let span = ahead.since(start);
        if ahead.eat(":") {
            *cursor = ahead;
            // The rest of the line is sound even if the label is not.
            let defined = self.label(&name, span);
            self.reported(defined);
        } else if ahead.eat_assignment() {
            *cursor = ahead;
            self.assignment(&name, span, cursor, true)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn label(&mut self, name: &[u8], span: Span) -> Outcome {
        if let Some((&wave, target)) = self.lookahead.waves.get(name).zip(self.target) {
            self.target = Some(target.with_wave(wave).unwrap_or(target));
        }
        self.transcribe(|out| out.label(name, true));
        self.reach_pin(name);
        let symbol = self.symbols.named(name);
        self.symbols.define(symbol, Definition::Label(self.sections.point()), span)
    }

    #[inline(never)]
    fn instruction(&mut self, text: &[u8], span: &Span, line: &Line) -> Outcome {
        let (target, point) = (self.target(span)?, self.sections.point());
        self.symbols.point = point;
        let mut outcome = target.assemble_with(text, &mut self.symbols);
        let Assembled { instruction, fixup, warning } = match outcome {
            Ok(ref mut assembled) => assembled,
            Err(_) if pasted::is_title(text) => return Ok(()),
            Err(refusal) => return Err(pasted::explained(placed(refusal, span), text)),
        };
        if self.fills_sources {
            *instruction = instruction.with_other_filling();
        }
        self.line_table.reach(point);
        self.sections
            .code(&instruction.padded_words().map(u32::to_le_bytes).as_flattened()[..instruction.size()], span)?;
        if let Some(fixup) = fixup {
            let slot = match fixup.kind {
                FixupKind::Branch => Slot::Branch,
                FixupKind::Literal32 => Slot::Literal(4),
                FixupKind::Literal64 => Slot::Literal(8),
            };
            let point = Point { offset: point.offset + fixup.offset as u64, ..point };
            self.fixups.push(Fixup {
                point,
                slot,
                value: Expression::Node(fixup.expression as usize),
                span: span.clone(),
            });
            self.effects += 1;
        }
        // LLVM counts a line's registers as it reads them, so it would give another value.
        if self.lookahead.counts_registers
            && let risen = self.symbols.count_registers(instruction)
            && let Some(name) = risen.iter().find(|name| memchr::memmem::find(text, name.as_bytes()).is_some())
        {
            let message = format!("this instruction both uses and raises `{name}`; give its value a name with `.set`");
            return Err(crate::error("expression", span, message));
        }
        if self.is_observed {
            self.observe(instruction, *fixup, point, span, line);
        }
        warning.take().map_or(Ok(()), |warning| Err(placed(warning, span)))
    }

    /// Shows an instruction to the transcript and the record.
    #[inline]
    fn observe(
        &mut self,
        instruction: &Instruction,
        fixup: Option<isa::Fixup>,
        point: Point,
        span: &Span,
        line: &Line,
    ) {
        if let Some(transcriber) = &mut self.transcriber {
            transcriber.instruction(instruction, fixup, &self.symbols);
        }
        if self.options.records_instructions() {
            self.instructions.push(self.record(point, instruction.target(), span.clone(), line));
        }
    }

    /// The same for each instruction from `point` on, whose registers it also counts.
    #[inline(never)]
    fn observe_code(&mut self, target: Target, mut point: Point, span: &Span, line: &Line) {
        while let Some(instruction) = target.decode(&self.sections.current().data[point.offset as usize..]) {
            if self.lookahead.counts_registers {
                self.symbols.count_registers(&instruction);
            }
            self.observe(&instruction, None, point, span, line);
            point.offset += instruction.size() as u64;
        }
    }

    /// Runs a directive, and records it if it puts bytes of its own among the code. Padding is left out.
    #[inline(never)]
    fn recorded_directive(
        &mut self,
        word: &[u8],
        cursor: &mut Cursor,
        span: &Span,
        line: &Line,
        lines: &mut Lines,
    ) -> Outcome {
        let (before, recorded) = (self.sections.point(), self.instructions.len() + self.data.len());
        let (part, name) = (self.sections.part(), word.to_ascii_lowercase());
        self.directive(word, cursor, span, lines)?;
        let after = self.sections.point();
        let is_padding =
            matches!(&name[..], b".org" | b".wavelens_second_entry") || memchr::memmem::find(&name, b"align").is_some();
        let is_own = self.sections.part() == part
            && after.offset > before.offset
            && recorded == self.instructions.len() + self.data.len();
        if let Some(target) = self.target.filter(|_| is_own && !is_padding && self.sections.current().is_code()) {
            self.data.push(self.record(before, target, span.clone(), line));
        }
        Ok(())
    }

    fn record(&self, Point { section, offset }: Point, target: Target, text: Span, line: &Line) -> SourceInstruction {
        let (comment, expansion) = (line.comment(), self.macros.outermost.clone());
        SourceInstruction { section, offset, target, text, comment, expansion }
    }
}

/// Moves the places of an instruction's diagnostic to where its text is.
#[cold]
fn placed(mut diagnostic: Box<Diagnostic>, span: &Span) -> Box<Diagnostic> {
    let Diagnostic { place, labels, .. } = &mut *diagnostic;
    let place = place.get_or_insert(Place::Text(0..span.len()));
    for place in labels.iter_mut().map(|label| &mut label.place).chain([place]) {
        if let Place::Text(within) = place {
            *within = span.start + within.start..span.start + within.end;
        }
    }
    diagnostic
}
