//! The operands that directives have in common: expressions, numbers and files.

use std::path::PathBuf;

use wavelens_object::Input;

use super::cursor::{Cursor, shown};
use super::expression::Expression;
use super::pass::Pass;
use super::symbols::Failure;
use super::{Explain, Outcome, Span, error};

impl Pass<'_> {
    /// Reads an expression, with its span.
    #[inline]
    pub fn expression(&mut self, cursor: &mut Cursor) -> Outcome<(Expression, Span)> {
        let start = cursor.start();
        self.symbols.point = self.sections.point();
        Ok((self.symbols.expression(cursor)?, cursor.since(start)))
    }

    pub fn number(&mut self, expression: Expression, span: &Span) -> Outcome<i64> {
        self.symbols.number_of(expression).map_err(|failure| self.symbols.explain(failure, span))
    }

    /// Reads an expression whose value must be known by now, and fit in `T`.
    pub fn constant<T: TryFrom<i64>>(&mut self, cursor: &mut Cursor) -> Outcome<T> {
        let (expression, span) = self.expression(cursor)?;
        let number = self.number(expression, &span)?;
        number.try_into().map_err(|_| error("out-of-range", &span, format!("{number} is out of range here")))
    }

    /// The value of an expression that decides a size. If it names a later label, that is what the last pass found.
    pub fn foreseen(&mut self, expression: Expression, span: &Span) -> Outcome<i64> {
        match self.symbols.number_of(expression) {
            Err(Failure::Undefined(_)) => {
                self.guessed.push((expression, span.clone()));
                Ok(self.lookahead.sizes.get(self.guessed.len() - 1).copied().unwrap_or(0))
            }
            known => known.map_err(|failure| self.symbols.explain(failure, span)),
        }
    }

    /// Opens the file that a directive names.
    pub fn open(&mut self, cursor: &mut Cursor) -> Outcome<Input> {
        let start = cursor.start();
        let name = cursor.string()?;
        let (path, span) = (PathBuf::from(&*String::from_utf8_lossy(&name)), cursor.since(start));
        let folders = self.options.include_folders.iter().chain(self.folders.last());
        let found =
            [path.clone()].into_iter().chain(folders.map(|folder| folder.join(&path))).find(|path| path.is_file());
        let missing =
            || error("include", &span, format!("there is no file `{}`", shown(&name))).help("`-I` adds a folder");
        // A file that is called `-` is not standard input.
        let found = found.map(|path| if path == *"-" { "./-".into() } else { path });
        Input::open(found.ok_or_else(missing)?).map_err(|failure| error("include", &span, failure.to_string()))
    }
}
