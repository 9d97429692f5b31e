//! The directives that only wavelens itself writes, for `dis --format source` and `patch`.

use super::Statement;
use crate::cursor::Cursor;
use crate::expression::Expression;
use crate::numbers::wide_integer;
use crate::pass::{Halt, Pass};
use crate::{Explain, Outcome, SOURCE_VERSION, error};

/// Passes over a string or a number that is meant for `patch`.
pub fn operand(cursor: &mut Cursor) -> Outcome {
    if cursor.peek().starts_with(b"\"") { cursor.string().map(drop) } else { wide_integer(cursor).map(drop) }
}

impl Pass<'_> {
    /// `.wavelens_source VERSION`
    pub(super) fn source_version(&mut self, s: Statement) -> Outcome {
        let version = self.constant(s.cursor)?;
        let refusal = match version {
            _ if self.format_version.replace(version).is_some() => {
                error("source", s.span, "the source of a second code object starts here")
                    .help("`patch` takes them all; for `asm`, choose one with `dis -t` or `extract`")
            }
            1..=SOURCE_VERSION => return Ok(()),
            _ => error(
                "source",
                s.span,
                format!("this release reads source up to version {SOURCE_VERSION}, not {version}"),
            )
            .help("use a later release of wavelens"),
        };
        self.halt = Some(Halt::Failure);
        Err(refusal)
    }

    /// `.wavelens_movable`
    pub(super) fn movable(&mut self) -> Outcome {
        self.is_movable = true;
        Ok(())
    }

    /// `.wavelens_copy SECTION, START, END`, which `patch` writes for the code that it need not assemble again.
    pub(super) fn copy_original(&mut self, s: Statement) -> Outcome {
        let (section, options): (usize, _) = (self.constant(s.cursor)?, self.options);
        let (start, end) = (self.optional::<u64>(s.cursor)?, self.optional::<u64>(s.cursor)?);
        let section = options.pins.as_ref().and_then(|pins| pins.original.sections().get(section));
        let (section, (start, end)) =
            section.zip(start.zip(end)).ok_or_else(|| error("source", s.span, "only `patch` writes this directive"))?;
        self.sections.push(&section.data_at(start, end.saturating_sub(start)), s.span)
    }

    /// `.wavelens_name SYMBOL, "NAME"`
    pub(super) fn rename(&mut self, s: Statement) -> Outcome {
        let symbol = self.symbols.named(&s.cursor.name()?);
        s.cursor.expect(",")?;
        self.renames.push((symbol, s.cursor.string()?.into()));
        Ok(())
    }

    /// `.wavelens_number SYMBOL, EXPRESSION`: unlike a difference of labels, the symbol may become an inline constant.
    pub(super) fn plain_number(&mut self, s: Statement) -> Outcome {
        let symbol = self.symbols.named(&s.cursor.name()?);
        s.cursor.expect(",")?;
        let (value, span) = self.expression(s.cursor)?;
        let number = self.foreseen(value, &span)?;
        self.symbols.assign(symbol, Expression::Number(number), s.span.clone())
    }
}
