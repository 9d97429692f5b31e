//! From text to instructions.
//!
//! A name has a few forms. Each is tried in turn: the operand records that print it also read it, and the
//! words that result are decoded and reviewed like any others. If none fits, the one that got furthest says why.

mod attempt;
mod cursor;
mod refusal;
mod registers;
mod sources;

use alloc::boxed::Box;

use attempt::Attempt;
pub use cursor::{Cursor, hex_float};
pub use refusal::{Problem, Refusal};

use crate::tables::{InstructionName, Properties, Shape, Suffix};
use crate::{Diagnostic, Instruction, Place, Target};

/// The expression language of a whole assembler.
pub trait Expressions {
    /// Reads the longest expression at the start of `text`, and gives its value and length. With `primary_only`,
    /// as between `|` bars, it ends before any binary operator. Places count from the start of `text`.
    fn evaluate(&mut self, text: &[u8], primary_only: bool) -> Result<(Value, usize), Box<Diagnostic>>;
}

/// What an expression comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// This number.
    Known(i64),
    /// Not known yet: the caller's own number for the expression, which comes back in a [`Fixup`].
    Later(u32),
}

/// One assembled instruction.
#[derive(Clone, Debug)]
pub struct Assembled {
    /// It has zeros where a fixup goes.
    pub instruction: Instruction,
    /// What is still to be filled in.
    pub fixup: Option<Fixup>,
    /// Where LLVM assembles it but the manual forbids it, or where a part of it has no effect.
    pub warning: Option<Box<Diagnostic>>,
}

/// A field that waits for an expression's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixup {
    /// What the field holds.
    pub kind: FixupKind,
    /// Its place, in bytes from the start of the instruction.
    pub offset: usize,
    /// The number that [`Value::Later`] gave.
    pub expression: u32,
}

/// What a [`Fixup`] fills in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FixupKind {
    /// 16 bits: the words from the end of the instruction to the expression.
    Branch,
    /// The value, in 32 bits.
    Literal32,
    /// The value, in 64 bits.
    Literal64,
}

/// Stands in where text may hold only plain numbers.
pub struct NoSymbols;

impl Expressions for NoSymbols {
    fn evaluate(&mut self, text: &[u8], _: bool) -> Result<(Value, usize), Box<Diagnostic>> {
        let end = text.iter().position(|byte| b", )]".contains(byte)).unwrap_or(text.len());
        Err(Diagnostic::error("syntax", "expected a register or a plain number").at(Place::Text(0..end)).into())
    }
}

impl Target {
    /// Assembles one instruction that has no label, comment, symbol or expression.
    ///
    /// Places in a diagnostic count from the start of `text`.
    pub fn assemble(self, text: &str) -> Result<Instruction, Box<Diagnostic>> {
        self.assemble_with(text.as_bytes(), &mut NoSymbols).map(|assembled| assembled.instruction)
    }

    /// Assembles one instruction whose operands may hold expressions. Plain numbers do not reach `expressions`.
    #[inline]
    #[doc(hidden)]
    pub fn assemble_with(self, text: &[u8], expressions: &mut dyn Expressions) -> Result<Assembled, Box<Diagnostic>> {
        let mut cursor = Cursor::new(self, text, text, expressions);
        let outcome = read(&mut cursor).map_err(|refusal| refusal.explain(&mut cursor));
        match outcome {
            Ok(Assembled { fixup: None, .. }) => outcome,
            _ if text.trim_ascii_start().first().is_some_and(u8::is_ascii_uppercase) => {
                self.assemble_folded(text, expressions).or_else(|refusal| outcome.map_err(|_| refusal))
            }
            _ => outcome,
        }
    }

    /// Where the mnemonic is in upper case, so may all else be; but symbols keep their case, and come first.
    #[cold]
    fn assemble_folded(self, text: &[u8], expressions: &mut dyn Expressions) -> Result<Assembled, Box<Diagnostic>> {
        let folded = text.to_ascii_lowercase();
        let mut cursor = Cursor::new(self, &folded, text, expressions);
        read(&mut cursor).map_err(|refusal| refusal.explain(&mut cursor))
    }

    /// What printed text assembles to, without the cost of saying why it does not.
    pub(crate) fn reassemble(self, text: &[u8]) -> Option<Instruction> {
        read(&mut Cursor::new(self, text, text, &mut NoSymbols)).ok().map(|assembled| assembled.instruction)
    }
}

#[inline]
fn read(cursor: &mut Cursor) -> Result<Assembled, Refusal> {
    let mut outcome = choose(cursor, &Attempt::default());
    if let Err(Refusal { problem: Problem::Size(words), .. }) = outcome {
        cursor.rewind(0);
        outcome = choose(cursor, &Attempt::of_size(words));
    }
    outcome
}

/// Reads a mnemonic and what follows it, in the first form that fits. `before` holds the first half of a dual instruction.
fn choose(cursor: &mut Cursor, before: &Attempt) -> Result<Assembled, Refusal> {
    let (start, word) = (cursor.start(), cursor.word());
    let mut furthest = cursor.refuse_from(start, Problem::Mnemonic);
    let Some((name, suffix)) = find(word).or_else(|| find_in_any_case(word)) else { return Err(furthest) };
    let after_name = cursor.position();
    for (shape, opcode) in name.forms(cursor.target.processor) {
        if suffix.is_some_and(|suffix| suffix != shape.suffix) || !before.may_precede(shape) {
            furthest = furthest.or_further(Refusal::new(start..after_name, Problem::Form));
            continue;
        }
        cursor.rewind(after_name);
        let mut attempt = before.then(shape, opcode);
        match attempt.read(cursor).and_then(|()| finish(cursor, &attempt, shape)) {
            Ok(assembled) => return Ok(assembled),
            Err(refusal @ Refusal { problem: Problem::Size(_), .. }) => return Err(refusal),
            Err(refusal) => furthest = furthest.or_further(refusal),
        }
    }
    Err(furthest)
}

#[inline(always)]
fn find(word: &[u8]) -> Option<(InstructionName, Option<Suffix>)> {
    let (name, suffix) = split_suffix(word);
    Some((InstructionName::find(name)?, suffix))
}

#[cold]
fn find_in_any_case(word: &[u8]) -> Option<(InstructionName, Option<Suffix>)> {
    find(&word.to_ascii_lowercase())
}

#[inline]
fn finish(cursor: &mut Cursor, attempt: &Attempt, shape: &Shape) -> Result<Assembled, Refusal> {
    if shape.is(Properties::FIRST_HALF) {
        if !(cursor.eat(b':') && cursor.eat(b':')) {
            return Err(cursor.refuse(Problem::Expected("`::` and the second half")));
        }
        return choose(cursor, attempt);
    }
    if cursor.is_at_end() { attempt.complete(cursor) } else { Err(cursor.refuse(Problem::Surplus)) }
}

#[inline]
pub fn split_suffix(word: &[u8]) -> (&[u8], Option<Suffix>) {
    match word {
        [name @ .., b'_', b'e', b'3', b'2'] => (name, Some(Suffix::E32)),
        [name @ .., b'_', b'e', b'6', b'4'] => (name, Some(Suffix::E64)),
        [name @ .., b'_', b'e', b'6', b'4', b'_', b'd', b'p', b'p'] => (name, Some(Suffix::E64Dpp)),
        [name @ .., b'_', b'd', b'p', b'p'] => (name, Some(Suffix::Dpp)),
        [name @ .., b'_', b's', b'd', b'w', b'a'] => (name, Some(Suffix::Sdwa)),
        _ => (word, None),
    }
}
