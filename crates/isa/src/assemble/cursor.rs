//! Reads words, numbers and names from an instruction's text.

use alloc::boxed::Box;

use super::attempt::PendingWidths;
use super::{Expressions, Problem, Refusal, Value};
use crate::constants::Numeral;
use crate::tables::{Dialect, List};
use crate::{Diagnostic, Target};

pub struct Cursor<'a> {
    pub target: Target,
    pub dialect: &'static Dialect,
    /// Where a hint stands that needs system scope, or that must not have it.
    pub hint_scope: Option<(usize, bool)>,
    /// What the expression that failed last had to say, and where it starts.
    pub failure: Option<(usize, Box<Diagnostic>)>,
    pub pending: PendingWidths,
    text: &'a [u8],
    /// The text with its symbols in their own case.
    original: &'a [u8],
    at: usize,
    expressions: &'a mut dyn Expressions,
}

/// A number, or an expression that has no value yet.
#[derive(Clone, Copy)]
pub enum Term {
    Number(Numeral),
    Later(u32),
}

/// 2 for a byte that may be part of a word, and 1 for the others that a symbol may have.
static KINDS: [u8; 256] = {
    let (mut table, mut byte) = ([0; 256], 0);
    while byte < 128 {
        table[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => 2,
            b'.' | b'$' | b'@' => 1,
            _ => 0,
        };
        byte += 1;
    }
    table
};

#[inline]
pub fn is_word(byte: u8) -> bool {
    KINDS[usize::from(byte)] == 2
}

#[inline]
pub fn is_symbol(byte: u8) -> bool {
    KINDS[usize::from(byte)] != 0
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(target: Target, text: &'a [u8], original: &'a [u8], expressions: &'a mut dyn Expressions) -> Self {
        Cursor {
            target,
            dialect: Dialect::of(target.processor),
            hint_scope: None,
            failure: None,
            pending: PendingWidths::default(),
            text,
            original,
            at: 0,
            expressions,
        }
    }

    #[inline]
    pub fn position(&self) -> usize {
        self.at
    }

    #[inline]
    pub fn rewind(&mut self, position: usize) {
        self.at = position;
    }

    #[inline]
    pub fn advance(&mut self, count: usize) {
        self.at += count;
    }

    pub fn text(&self) -> &'a [u8] {
        self.text
    }

    /// The byte that lies `ahead` of the position; 0 past the end.
    #[inline]
    pub fn byte(&self, ahead: usize) -> u8 {
        self.text.get(self.at + ahead).copied().unwrap_or(0)
    }

    /// Skips white space, and gives the position of what follows.
    #[inline]
    pub fn start(&mut self) -> usize {
        let mut at = self.at;
        while self.text.get(at).is_some_and(|byte| byte.wrapping_sub(1) < b' ') {
            at += 1;
        }
        self.at = at;
        at
    }

    #[inline]
    pub fn peek(&mut self) -> u8 {
        self.start();
        self.byte(0)
    }

    #[inline]
    pub fn rest(&mut self) -> &'a [u8] {
        let start = self.start();
        &self.text[start..]
    }

    #[inline]
    pub fn is_at_end(&mut self) -> bool {
        self.start() >= self.text.len()
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        // Not `+= usize::from(found)`, which Rust 1.95 miscompiles once a caller branches (rust-lang/rust#158206).
        if found {
            self.at += 1;
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<(), Refusal> {
        if self.eat(byte) { Ok(()) } else { Err(self.refuse(Problem::Missing(byte))) }
    }

    #[inline]
    fn take(&mut self, belongs: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = self.rest();
        let len = rest.iter().position(|&byte| !belongs(byte)).unwrap_or(rest.len());
        self.at += len;
        &rest[..len]
    }

    /// Letters, digits and underscores.
    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        self.take(is_word)
    }

    /// A word that may also hold what a symbol may.
    pub fn symbol(&mut self) -> &'a [u8] {
        self.take(is_symbol)
    }

    /// What `look` gives, with the position left where it was.
    #[inline]
    pub fn ahead<T>(&mut self, look: impl FnOnce(&mut Self) -> T) -> T {
        let at = self.at;
        let seen = look(self);
        self.at = at;
        seen
    }

    #[inline]
    pub fn is_at_word(&mut self, word: &str) -> bool {
        self.rest().starts_with(word.as_bytes()) && !is_symbol(self.byte(word.len()))
    }

    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.is_at_word(word);
        if found {
            self.at += word.len();
        }
        found
    }

    pub fn expect_word(&mut self, word: &'static str) -> Result<(), Refusal> {
        if self.eat_word(word) { Ok(()) } else { Err(self.refuse(Problem::Word(word))) }
    }

    /// Reads `name(`, if that comes next.
    #[inline]
    pub fn eat_call(&mut self, name: &str) -> bool {
        let at = self.at;
        let found = self.eat_word(name) && self.eat(b'(');
        self.at = if found { self.at } else { at };
        found
    }

    /// Whether a word and `(` come next.
    pub fn is_at_call(&mut self) -> bool {
        self.peek().is_ascii_alphabetic() && self.ahead(|cursor| !cursor.word().is_empty() && cursor.eat(b'('))
    }

    pub fn is_at_name(&mut self, list: List) -> bool {
        self.peek().is_ascii_alphabetic() && self.ahead(|cursor| list.knows(cursor.symbol()))
    }

    pub fn name(&mut self, list: List) -> Result<u64, Refusal> {
        let start = self.start();
        list.value_of(self.target.processor, self.word()).ok_or(self.refuse_from(start, Problem::Name(list)))
    }

    pub fn name_or_number(&mut self, list: List, most: i64) -> Result<u64, Refusal> {
        if self.is_at_name(list) { self.name(list) } else { self.integer_in(0, most) }
    }

    /// Reads decimal digits, up to a value that no register number has.
    #[inline]
    pub fn digits(&mut self) -> u32 {
        let (mut value, mut at) = (0, self.at);
        while let Some(digit @ b'0'..=b'9') = self.text.get(at) {
            (value, at) = ((10 * value + u32::from(digit - b'0')).min(0xffff), at + 1);
        }
        self.at = at;
        value
    }

    /// Reads a float or an integer, or else has the caller's expressions read what is there.
    #[inline(always)]
    pub fn term(&mut self, primary_only: bool) -> Result<Term, Refusal> {
        let start = self.start();
        if matches!(self.byte(0), b'0'..=b'9' | b'-' | b'.')
            && let Some(number) = self.plain_number()
        {
            let is_operator = |byte| {
                matches!(byte, b'+' | b'-' | b'*' | b'/' | b'%' | b'<' | b'>' | b'&' | b'|' | b'^' | b'=' | b'!')
            };
            if primary_only || matches!(number, Numeral::Float(_)) || !is_operator(self.ahead(Self::peek)) {
                return Ok(Term::Number(number));
            }
        }
        self.at = start;
        self.expression(primary_only)
    }

    #[inline(always)]
    fn expression(&mut self, primary_only: bool) -> Result<Term, Refusal> {
        if self.at >= self.text.len() || self.is_at_register() {
            return Err(self.refuse(Problem::Expected("a number")));
        }
        self.evaluated(primary_only)
    }

    /// Reads a name such as `acc0` as a symbol, where no register can stand: in `v[acc0]`, `offset:a0` or `vmcnt(s1)`.
    #[cold]
    fn symbol_like_register(&mut self, start: usize, primary_only: bool) -> Option<Result<Term, Refusal>> {
        let before = self.text[..start].trim_ascii_end();
        let count = |brackets: &[u8]| before.iter().filter(|byte| brackets.contains(byte)).count();
        self.at = start;
        let is_within_operand = before.ends_with(b":") && !before.ends_with(b"::") || count(b"[(") > count(b"])");
        (is_within_operand && self.is_at_register()).then(|| self.evaluated(primary_only))
    }

    #[inline(always)]
    fn evaluated(&mut self, primary_only: bool) -> Result<Term, Refusal> {
        match self.expressions.evaluate(&self.original[self.at..], primary_only) {
            Ok((value, len)) => {
                self.at = (self.at + len).min(self.text.len());
                Ok(match value {
                    Value::Known(value) => Term::Number(Numeral::Integer(value)),
                    Value::Later(expression) => Term::Later(expression),
                })
            }
            Err(diagnostic) => {
                self.failure = Some((self.at, diagnostic));
                Err(self.refuse(Problem::Expression))
            }
        }
    }

    #[inline]
    fn plain_number(&mut self) -> Option<Numeral> {
        let is_negative = self.eat(b'-');
        let text = self.rest();
        let (radix, skipped) = if let [b'0', b'x' | b'X', ..] = text { (16, 2) } else { (10, 0) };
        // Too many digits for an integer may still begin a float.
        let (mut value, mut len) = (Some(0u64), skipped);
        while let Some(digit) = text.get(len).and_then(|&byte| char::from(byte).to_digit(radix)) {
            value = value.and_then(|value| value.checked_mul(radix.into())?.checked_add(digit.into()));
            len += 1;
        }
        if is_symbol(self.byte(len)) {
            let float = if radix == 16 {
                hex_float(&text[2..]).map(|(value, len)| (value, len + 2))
            } else {
                decimal_float(text)
            };
            let (value, len) = float.filter(|&(_, len)| !is_symbol(self.byte(len)))?;
            self.at += len;
            return Some(Numeral::Float(if is_negative { -value } else { value }));
        }
        let (value, is_octal) = (value?, radix == 10 && len > 1 && text[0] == b'0');
        self.at += len;
        (len > skipped && !is_octal)
            .then_some(Numeral::Integer(if is_negative { value.wrapping_neg() } else { value } as i64))
    }

    pub fn number(&mut self) -> Result<Numeral, Refusal> {
        let start = self.start();
        match self.term(false)? {
            Term::Number(number) => Ok(number),
            Term::Later(_) => Err(self.refuse_from(start, Problem::NotYetKnown)),
        }
    }

    #[inline(always)]
    fn known_integer(&mut self, primary_only: bool) -> Result<i64, Refusal> {
        let start = self.start();
        let term = self.term(primary_only);
        match term.or_else(|refusal| self.symbol_like_register(start, primary_only).unwrap_or(Err(refusal)))? {
            Term::Number(Numeral::Integer(value)) => Ok(value),
            Term::Number(Numeral::Float(_)) => Err(self.refuse_from(start, Problem::Expected("an integer"))),
            Term::Later(_) => Err(self.refuse_from(start, Problem::NotYetKnown)),
        }
    }

    pub fn integer(&mut self) -> Result<i64, Refusal> {
        self.known_integer(false)
    }

    /// An integer that ends before any binary operator.
    pub fn primary_integer(&mut self) -> Result<i64, Refusal> {
        self.known_integer(true)
    }

    /// An integer in a range, as two's complement.
    pub fn integer_in(&mut self, least: i64, most: i64) -> Result<u64, Refusal> {
        let (start, value) = (self.start(), self.known_integer(false)?);
        if (least..=most).contains(&value) {
            Ok(value as u64)
        } else {
            Err(self.refuse_from(start, Problem::Range(least, most)))
        }
    }

    /// A refusal of what comes next.
    #[inline(never)]
    pub fn refuse(&mut self, problem: Problem) -> Refusal {
        let start = self.start();
        let len = self.ahead(Self::symbol).len().max(usize::from(start < self.text.len()));
        Refusal::unread(start..start + len, problem)
    }

    /// A refusal of what was read since `start`.
    #[inline]
    pub fn refuse_from(&self, start: usize, problem: Problem) -> Refusal {
        Refusal::new(start..self.at.max(start), problem)
    }
}

/// Reads `1.5`, `.5` or `1e3`.
fn decimal_float(text: &[u8]) -> Option<(f64, usize)> {
    let belongs = |at: usize| {
        matches!(text[at], b'0'..=b'9' | b'.' | b'e' | b'E')
            || at > 0 && text[at - 1] | 0x20 == b'e' && matches!(text[at], b'+' | b'-')
    };
    let len = (0..text.len()).find(|&at| !belongs(at)).unwrap_or(text.len());
    Some((core::str::from_utf8(&text[..len]).ok()?.parse().ok()?, len))
}

/// Reads the `1.8p-3` of a hexadecimal float, and gives its value and its length.
pub fn hex_float(text: &[u8]) -> Option<(f64, usize)> {
    let mark = text
        .iter()
        .position(|&byte| !byte.is_ascii_hexdigit() && byte != b'.')
        .filter(|&at| text[at] | 0x20 == b'p')?;
    let len = (mark + 2..text.len()).find(|&at| !text[at].is_ascii_digit()).unwrap_or(text.len());
    let mut exponent: i64 = core::str::from_utf8(text.get(mark + 1..len)?).ok()?.parse::<i32>().ok()?.into();
    exponent -= text[..mark].iter().position(|&byte| byte == b'.').map_or(0, |point| 4 * (mark - point - 1) as i64);
    let digits = text[..mark].iter().filter_map(|&byte| char::from(byte).to_digit(16));
    let value = digits.fold(0.0, |value, digit| value * 16.0 + f64::from(digit));
    // In two steps, so that subnormal numbers are in reach.
    let power = |exponent: i64| f64::from_bits(((exponent.clamp(-1022, 1023) + 1023) as u64) << 52);
    Some((value * power(exponent / 2) * power(exponent - exponent / 2), len))
}
