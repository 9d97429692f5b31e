//! `.if` and its family.

use crate::cursor::Cursor;
use crate::expression::{Expression, Node, Operator};
use crate::pass::Pass;
use crate::symbols::{Definition, Failure};
use crate::{Outcome, Span, error};

/// The conditionals that are open.
#[derive(Default)]
pub struct Conditions {
    open: Vec<Conditional>,
    is_skipping: bool,
}

struct Conditional {
    span: Span,
    is_within_skipped: bool,
    /// No later branch can be taken.
    is_settled: bool,
    has_else: bool,
}

impl Conditions {
    #[inline]
    pub fn is_skipping(&self) -> bool {
        self.is_skipping
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// What tells the branch that is being read from any other.
    #[inline]
    pub fn branch(&self) -> (Option<usize>, bool) {
        (self.open.last().map(|innermost| innermost.span.start), self.is_skipping)
    }

    /// Closes all but the first `depth`, which is an error if there are any.
    #[inline]
    pub fn finish(&mut self, depth: usize) -> Outcome {
        let Some(first) = self.open.get(depth) else { return Ok(()) };
        let unclosed = error("unclosed-block", &first.span, "no `.endif` closes this");
        self.is_skipping = first.is_within_skipped;
        self.open.truncate(depth);
        Err(unclosed)
    }
}

impl Pass<'_> {
    pub(super) fn conditional(&mut self, name: &str, cursor: &mut Cursor, span: &Span) -> Outcome {
        let Conditions { open, is_skipping } = &mut self.conditions;
        if name.starts_with(".if") {
            let skipped = *is_skipping;
            open.push(Conditional {
                span: span.clone(),
                is_within_skipped: skipped,
                is_settled: skipped,
                has_else: false,
            });
        }
        let Some(current) = open.last_mut().filter(|current| name == ".endif" || !current.has_else) else {
            return Err(error("unclosed-block", span, format!("`{name}` has no `.if` to belong to")));
        };
        if name == ".endif" {
            *is_skipping = current.is_within_skipped;
            open.pop();
            return Ok(());
        }
        (current.has_else, *is_skipping) = (name == ".else", true);
        // After an error in the condition, no branch is taken.
        if std::mem::replace(&mut current.is_settled, true) {
            cursor.take_rest();
            return Ok(());
        }
        let holds = self.condition(name, cursor)?;
        self.conditions.is_skipping = !holds;
        self.conditions.open.last_mut().into_iter().for_each(|current| current.is_settled = holds);
        cursor.finish()
    }

    /// As in LLVM, a symbol is defined once it is known to be a number, or to lie in some section.
    fn is_defined(&mut self, name: &[u8]) -> bool {
        self.effects += 1;
        let symbol = self.symbols.named(name);
        match self.symbols.entries[symbol].definition {
            Definition::None => name.starts_with(b".") && self.sections.names.contains(name),
            Definition::Unallocated { .. } => false,
            Definition::Variable(value @ Expression::Node(node)) => match self.symbols.nodes[node] {
                Node::Binary(Operator::Subtract, Expression::Node(_), Expression::Node(_)) | Node::Call(..) => true,
                _ => !matches!(self.symbols.sum(value), Err(Failure::Undefined(_))),
            },
            Definition::Variable(_) | Definition::Label(_) => true,
        }
    }

    fn condition(&mut self, name: &str, cursor: &mut Cursor) -> Outcome<bool> {
        Ok(match name {
            ".else" => true,
            ".ifb" | ".ifnb" => cursor.take_rest().is_empty() == (name == ".ifb"),
            ".ifdef" | ".ifndef" | ".ifnotdef" => self.is_defined(&cursor.name()?) == (name == ".ifdef"),
            ".ifc" | ".ifnc" => {
                let first = cursor.take(cursor.peek().iter().take_while(|&&byte| byte != b',').count());
                cursor.expect(",")?;
                (first.trim_ascii() == cursor.take_rest()) == (name == ".ifc")
            }
            ".ifeqs" | ".ifnes" => {
                let first = cursor.string()?;
                cursor.expect(",")?;
                (first == cursor.string()?) == (name == ".ifeqs")
            }
            _ => {
                let sign = self.constant::<i64>(cursor)?.cmp(&0);
                match name {
                    ".ifeq" => sign.is_eq(),
                    ".ifgt" => sign.is_gt(),
                    ".ifge" => sign.is_ge(),
                    ".iflt" => sign.is_lt(),
                    ".ifle" => sign.is_le(),
                    _ => sign.is_ne(),
                }
            }
        })
    }
}
