//! Expressions: their syntax, and the arithmetic on plain numbers.

use wavelens_base::limits;
use wavelens_isa as isa;

use super::cursor::{Cursor, is_in_name, shown, word_length};
use super::functions::Function;
use super::numbers::{float, integer};
use super::object::RelocationKind;
use super::symbols::{SymbolId, Symbols};
use super::{Explain, Outcome, error, within};

/// An expression. Whatever is known when it is read is folded, so most allocate nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expression {
    Number(i64),
    /// An index into [`Symbols::nodes`].
    Node(usize),
}

#[derive(Clone, Debug)]
pub enum Node {
    Symbol(SymbolId, Option<RelocationKind>),
    Binary(Operator, Expression, Expression),
    Call(Function, Box<[Expression]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Either,
    Both,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Subtract,
    Or,
    OrNot,
    Xor,
    And,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
}

impl Operator {
    /// The operator that `text` starts with, its length and its precedence. These are GNU's, not C's.
    #[inline(always)]
    fn read(text: &[u8]) -> Option<(Operator, usize, u8)> {
        use Operator::*;
        // Most operands end here, and so need not go through the jump table below.
        if matches!(text, [] | [b']' | b':' | b',', ..]) {
            return None;
        }
        Some(match text {
            [b'|', b'|', ..] => (Either, 2, 1),
            [b'&', b'&', ..] => (Both, 2, 2),
            [b'=', b'=', ..] => (Equal, 2, 3),
            [b'!', b'=', ..] | [b'<', b'>', ..] => (Unequal, 2, 3),
            [b'<', b'=', ..] => (AtMost, 2, 3),
            [b'>', b'=', ..] => (AtLeast, 2, 3),
            [b'<', b'<', ..] => (ShiftLeft, 2, 6),
            [b'>', b'>', ..] => (ShiftRight, 2, 6),
            [b'<', ..] => (Less, 1, 3),
            [b'>', ..] => (Greater, 1, 3),
            [b'+', ..] => (Add, 1, 4),
            [b'-', ..] => (Subtract, 1, 4),
            [b'|', ..] => (Or, 1, 5),
            [b'!', ..] => (OrNot, 1, 5),
            [b'^', ..] => (Xor, 1, 5),
            [b'&', ..] => (And, 1, 5),
            [b'*', ..] => (Multiply, 1, 6),
            [b'/', ..] => (Divide, 1, 6),
            [b'%', ..] => (Remainder, 1, 6),
            _ => return None,
        })
    }

    /// `None` for a division by zero. A comparison that holds gives -1.
    #[inline(always)]
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        use Operator::*;
        Some(match self {
            Either => (left != 0 || right != 0).into(),
            Both => (left != 0 && right != 0).into(),
            Equal => -i64::from(left == right),
            Unequal => -i64::from(left != right),
            Less => -i64::from(left < right),
            AtMost => -i64::from(left <= right),
            Greater => -i64::from(left > right),
            AtLeast => -i64::from(left >= right),
            Add => left.wrapping_add(right),
            Subtract => left.wrapping_sub(right),
            Or => left | right,
            OrNot => left | !right,
            Xor => left ^ right,
            And => left & right,
            Multiply => left.wrapping_mul(right),
            Divide | Remainder if right == 0 => return None,
            Divide => left.wrapping_div(right),
            Remainder => left.wrapping_rem(right),
            ShiftLeft => left.wrapping_shl(right as u32),
            ShiftRight => (left as u64).wrapping_shr(right as u32) as i64,
        })
    }
}

// Without optimisation, inlining would give each level of an expression 15 kB of stack.
impl Symbols {
    /// Reads the longest expression that comes next.
    #[inline]
    pub fn expression(&mut self, cursor: &mut Cursor) -> Outcome<Expression> {
        self.operation(cursor, 1, 0)
    }

    /// Reads operands and the operators between them, up to one that is weaker than `weakest`.
    fn operation(&mut self, cursor: &mut Cursor, weakest: u8, depth: u64) -> Outcome<Expression> {
        let left = self.primary(cursor, depth)?;
        self.operators(left, cursor, weakest, depth)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn operators(&mut self, mut left: Expression, cursor: &mut Cursor, weakest: u8, depth: u64) -> Outcome<Expression> {
        let mut next = Operator::read(cursor.peek());
        while let Some((operator, length, precedence)) = next.filter(|next| next.2 >= weakest) {
            cursor.take(length);
            let mut right = self.primary(cursor, depth + 1)?;
            next = Operator::read(cursor.peek());
            if next.is_some_and(|next| next.2 > precedence) {
                right = self.stronger_operators(right, cursor, precedence + 1, depth + 1)?;
                next = Operator::read(cursor.peek());
            }
            left = self.binary(operator, left, right);
        }
        Ok(left)
    }

    #[inline(never)]
    fn stronger_operators(
        &mut self,
        left: Expression,
        cursor: &mut Cursor,
        weakest: u8,
        depth: u64,
    ) -> Outcome<Expression> {
        self.operators(left, cursor, weakest, depth)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn binary(&mut self, operator: Operator, left: Expression, right: Expression) -> Expression {
        match (left, right) {
            (Expression::Number(left), Expression::Number(right)) => {
                operator.apply(left, right).map(Expression::Number)
            }
            _ => None,
        }
        .unwrap_or_else(|| self.node(Node::Binary(operator, left, right)))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn primary(&mut self, cursor: &mut Cursor, depth: u64) -> Outcome<Expression> {
        within(limits::EXPRESSION_DEPTH, depth, &(cursor.position()..cursor.position()))?;
        match cursor.peek() {
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(cursor),
            [b'"', ..] => self.symbol(cursor, depth),
            [first, ..] if is_in_name(*first) => self.symbol(cursor, depth),
            _ => self.term(cursor, depth),
        }
    }

    /// A symbol, or a call of a function.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn symbol(&mut self, cursor: &mut Cursor, depth: u64) -> Outcome<Expression> {
        let (start, is_bare) = (cursor.start(), !cursor.peek().starts_with(b"\""));
        let name = cursor.name()?;
        if cursor.peek().starts_with(b"(")
            && let Some((function, counts)) = Function::find(&name)
        {
            cursor.take(1);
            return self.call(cursor, function, counts, start, depth);
        }
        let symbol = if is_bare && *name == *b"." { self.here() } else { self.named(&name) };
        Ok(self.reference(symbol, specifier(cursor)?))
    }

    /// A primary expression that is no number and starts with no name.
    fn term(&mut self, cursor: &mut Cursor, depth: u64) -> Outcome<Expression> {
        use Expression::Number;
        match cursor.peek() {
            &[open @ (b'(' | b'['), ..] => {
                cursor.take(1);
                let inner = self.operation(cursor, 1, depth + 1)?;
                cursor.expect(if open == b'(' { ")" } else { "]" }).map(|()| inner)
            }
            &[sign @ (b'+' | b'-' | b'~' | b'!'), ..] => {
                cursor.take(1);
                let operand = self.primary(cursor, depth + 1)?;
                Ok(match sign {
                    b'+' => operand,
                    b'-' => self.binary(Operator::Subtract, Number(0), operand),
                    b'~' => self.binary(Operator::Xor, Number(-1), operand),
                    _ => {
                        let is_zero = self.binary(Operator::Equal, Number(0), operand);
                        self.binary(Operator::And, Number(1), is_zero)
                    }
                })
            }
            [b'\'', ..] => Ok(Number(cursor.character()?.into())),
            _ => Err(cursor.expected("an expression")),
        }
    }

    fn call(
        &mut self,
        cursor: &mut Cursor,
        function: Function,
        counts: &[usize],
        start: usize,
        depth: u64,
    ) -> Outcome<Expression> {
        let mut arguments = vec![self.operation(cursor, 1, depth + 1)?];
        while cursor.eat(",") {
            arguments.push(self.operation(cursor, 1, depth + 1)?);
        }
        cursor.expect(")")?;
        if !counts.is_empty() && !counts.contains(&arguments.len()) {
            let count = counts.iter().map(usize::to_string).collect::<Vec<_>>().join(" or ");
            return Err(error("syntax", &cursor.since(start), format!("this function takes {count} arguments")));
        }
        let call = self.node(Node::Call(function, arguments.into()));
        Ok(self.folded(call))
    }

    /// An integer, the bits of a double, or a numeric label such as `1f`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn number(&mut self, cursor: &mut Cursor) -> Outcome<Expression> {
        let Some((value, length)) = integer(cursor.peek()) else { return self.float_or_label(cursor) };
        let start = cursor.start();
        cursor.take(length);
        match u64::try_from(value) {
            Ok(value) => Ok(Expression::Number(value as i64)),
            Err(_) => Err(error("out-of-range", &cursor.since(start), "this number needs more than 64 bits")),
        }
    }

    fn float_or_label(&mut self, cursor: &mut Cursor) -> Outcome<Expression> {
        let (start, text) = (cursor.start(), cursor.peek());
        let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let length = word_length(text);
        match text[digits..length] {
            [direction @ (b'b' | b'f')] => {
                let number = integer(&cursor.take(length)[..digits]).map_or(u128::MAX, |(number, _)| number);
                let label = self.numeric_label(number, direction == b'f');
                let missing =
                    || error("undefined-symbol", &cursor.since(start), format!("no label `{number}:` comes before"));
                let label = label.ok_or_else(missing)?;
                Ok(self.reference(label, specifier(cursor)?))
            }
            [b'.' | b'e' | b'E', ..] => Ok(Expression::Number(float(cursor, 8)? as i64)),
            [b'x' | b'X', ..] if let Ok(bits) = float(cursor, 8) => Ok(Expression::Number(bits as i64)),
            _ => Err(cursor.expected("a number")),
        }
    }
}

/// What follows a symbol to choose its relocation, such as `@rel32@lo`.
#[inline(always)]
fn specifier(cursor: &mut Cursor) -> Outcome<Option<RelocationKind>> {
    if cursor.peek().starts_with(b"@") { relocation(cursor).map(Some) } else { Ok(None) }
}

fn relocation(cursor: &mut Cursor) -> Outcome<RelocationKind> {
    let (start, text) = (cursor.start(), cursor.peek());
    let name = &cursor.take(text.iter().take_while(|&&byte| byte == b'@' || byte.is_ascii_alphanumeric()).count())[1..];
    let kinds = || RelocationKind::ALL.iter().filter(|kind| !kind.2.is_empty());
    let unknown = || {
        let known: Vec<_> = kinds().map(|kind| format!("@{}", kind.2)).collect();
        error("syntax", &cursor.since(start), format!("unknown relocation `@{}`", shown(name)))
            .help(format!("there are {}", known.join(", ")))
    };
    kinds().find(|kind| kind.2.as_bytes().eq_ignore_ascii_case(name)).map(|kind| kind.0).ok_or_else(unknown)
}

impl isa::Expressions for Symbols {
    fn evaluate(&mut self, text: &[u8], primary_only: bool) -> Outcome<(isa::Value, usize)> {
        let cursor = &mut Cursor::new(text, 0);
        let expression = if primary_only { self.primary(cursor, 0) } else { self.expression(cursor) }?;
        let value = match self.folded(expression) {
            Expression::Number(number) => isa::Value::Known(number),
            Expression::Node(node) => {
                text[..cursor.position()].trim_ascii().clone_into(&mut self.last_operand);
                isa::Value::Later(node as u32)
            }
        };
        Ok((value, cursor.position()))
    }
}
