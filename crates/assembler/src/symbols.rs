//! The symbol table, and the values of expressions that name symbols.

use std::cell::Cell;
use std::sync::Arc;

use hashbrown::HashTable;
use object::elf;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavelens_base::limits;
use wavelens_isa::Diagnostic;

use super::cursor::shown;
use super::expression::{Expression, Node, Operator};
use super::hash::{hash, widened};
use super::object::{Fragment, RelocationKind};
use super::predefined::Predefined;
use super::{Explain, Outcome, SUGGESTIONS, Span, error};

pub type SymbolId = usize;

/// A place in a section.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Point {
    pub section: usize,
    pub offset: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Definition {
    #[default]
    None,
    Label(Point),
    Variable(Expression),
    /// `.comm` or `.amdgpu_lds`.
    Unallocated {
        is_lds: bool,
        alignment: u64,
    },
}

/// Most are labels, so what few have is boxed.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub name: Arc<[u8]>,
    pub definition: Definition,
    pub defined_at: Span,
    pub binding: Option<u8>,
    pub kind: u8,
    pub visibility: u8,
    pub size: Option<Box<(Expression, Span)>>,
    /// It has no name that a file should list.
    pub is_unlisted: bool,
    /// A `.weakref` names it.
    pub has_weak_alias: bool,
    /// An expression holds it, so a new value needs a new entry.
    is_held: bool,
    /// It is a variable that has changed its value.
    varies: bool,
    is_being_evaluated: bool,
    value: Option<Box<Sum>>,
}

impl Entry {
    /// Its binding if the source states none, and another file must define it.
    pub fn foreign_binding(&self) -> u8 {
        let is_weak = self.has_weak_alias && !self.is_held && self.definition == Definition::None;
        if is_weak { elf::STB_WEAK } else { elf::STB_GLOBAL }
    }

    pub fn is_local(&self) -> bool {
        self.binding.map_or(matches!(self.definition, Definition::Label(_)), |binding| binding == elf::STB_LOCAL)
    }
}

/// The most that a relocation can express: `plus@specifier - minus + constant`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sum {
    pub plus: Option<SymbolId>,
    pub minus: Option<SymbolId>,
    pub specifier: Option<RelocationKind>,
    pub constant: i64,
    /// Whether a label went into it. As an operand it is then a literal, even if it is small.
    uses_labels: bool,
}

impl Sum {
    pub fn number(self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.constant)
    }

    /// The constant, or the half of it that the specifier asks for.
    pub fn specified(self) -> i64 {
        match self.specifier {
            Some(RelocationKind::Abs32Lo) => self.constant & 0xffff_ffff,
            Some(RelocationKind::Abs32Hi) => self.constant >> 32,
            _ => self.constant,
        }
    }
}

/// Why an expression has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    Undefined(SymbolId),
    Cycle(SymbolId),
    /// An operation on an address.
    NotANumber(SymbolId),
    Arithmetic,
    TooDeep,
}

#[derive(Default)]
pub struct Symbols {
    pub entries: Vec<Entry>,
    pub nodes: Vec<Node>,
    /// The place that `.` stands for.
    pub point: Point,
    /// Whether the source has ended, so that an undefined symbol is another file's.
    pub is_complete: bool,
    pub predefined: Predefined,
    /// How many variables have changed their value. While this stays the same, so do all the others.
    pub varying: usize,
    /// How often a symbol was read that is not one of those others.
    pub unsteady_reads: usize,
    /// The text of the last operand whose value was not known.
    pub last_operand: Vec<u8>,
    /// By section; empty unless labels are pinned.
    pub fragments: Vec<Option<Fragment>>,
    explained: Cell<usize>,
    /// The entry that each name stands for now, after the name's hash.
    by_name: HashTable<(u32, u32)>,
    /// For each numeric label, its last definition and its next.
    numeric: FxHashMap<u128, [Option<SymbolId>; 2]>,
}

impl Symbols {
    /// The symbol with this name, which is made if it is new.
    #[inline(always)]
    pub fn named(&mut self, name: &[u8]) -> SymbolId {
        let hash = hash(name);
        self.find(name, hash).unwrap_or_else(|| self.add(name, hash))
    }

    #[inline(never)]
    fn add(&mut self, name: &[u8], hash: u32) -> SymbolId {
        let (name, symbol) = (Arc::<[u8]>::from(name), self.entries.len());
        let value = self.predefined.value(&name);
        let definition = value.map_or(Definition::None, |value| Definition::Variable(Expression::Number(value)));
        self.entries.push(Entry { name, definition, is_unlisted: value.is_some(), ..Entry::default() });
        self.by_name.insert_unique(widened(hash), (hash, symbol as u32), |&(hash, _)| widened(hash));
        symbol
    }

    #[inline(always)]
    fn find(&self, name: &[u8], hash: u32) -> Option<SymbolId> {
        let is_it = |&(own, symbol): &(u32, u32)| own == hash && *self.entries[symbol as usize].name == *name;
        self.by_name.find(widened(hash), is_it).map(|&(_, symbol)| symbol as SymbolId)
    }

    /// Makes a section's name stand for its start, if the source uses that name and does not define it.
    pub fn name_section(&mut self, name: &[u8], section: usize) {
        let entry = self.find(name, hash(name)).map(|symbol| &mut self.entries[symbol]);
        if let Some(entry) = entry.filter(|entry| entry.definition == Definition::None) {
            (entry.definition, entry.is_unlisted) = (Definition::Label(Point { section, offset: 0 }), true);
        }
    }

    fn unlisted(&mut self, name: &[u8], definition: Definition) -> SymbolId {
        self.entries.push(Entry { name: name.into(), definition, is_unlisted: true, ..Entry::default() });
        self.entries.len() - 1
    }

    /// A new label with no name.
    pub fn label_at(&mut self, point: Point) -> SymbolId {
        self.unlisted(b".", Definition::Label(point))
    }

    pub fn here(&mut self) -> SymbolId {
        self.label_at(self.point)
    }

    /// The last or the next definition of a numeric label.
    pub fn numeric_label(&mut self, number: u128, next: bool) -> Option<SymbolId> {
        let known = self.numeric.get(&number).and_then(|pair| pair[usize::from(next)]);
        if known.is_some() || !next {
            return known;
        }
        let symbol = self.unlisted(format!("{number}f").as_bytes(), Definition::None);
        self.numeric.entry(number).or_default()[1] = Some(symbol);
        Some(symbol)
    }

    pub fn define_numeric_label(&mut self, number: u128, span: Span) -> Outcome {
        let symbol = self.numeric_label(number, true);
        self.numeric.insert(number, [symbol, None]);
        symbol.map_or(Ok(()), |symbol| self.define(symbol, Definition::Label(self.point), span))
    }

    /// Gives a symbol its first definition.
    pub fn define(&mut self, symbol: SymbolId, definition: Definition, span: Span) -> Outcome {
        let entry = &mut self.entries[symbol];
        if entry.definition != Definition::None {
            let again = error("redefined-symbol", &span, format!("`{}` is already defined", shown(&entry.name)));
            return Err(if entry.defined_at.is_empty() {
                again
            } else {
                again.label(&entry.defined_at, "first defined here")
            });
        }
        (entry.definition, entry.defined_at) = (definition, span);
        Ok(())
    }

    /// Sets a variable. Expressions that were read before keep its old value.
    pub fn assign(&mut self, mut symbol: SymbolId, value: Expression, span: Span) -> Outcome {
        let value = self.folded(value);
        if matches!(self.entries[symbol].definition, Definition::Variable(old) if old != value) {
            self.mark_as_varying(symbol);
        }
        let entry = &mut self.entries[symbol];
        if let Definition::Variable(_) = entry.definition {
            if entry.is_held {
                let successor = Entry { is_held: false, ..entry.clone() };
                (entry.is_unlisted, entry.binding) = (true, None);
                let old = std::mem::replace(&mut symbol, self.entries.len());
                if let Some(named) =
                    self.by_name.find_mut(widened(hash(&successor.name)), |named| named.1 == old as u32)
                {
                    named.1 = symbol as u32;
                }
                self.entries.push(successor);
            }
            (self.entries[symbol].definition, self.entries[symbol].value) = (Definition::None, None);
        }
        self.define(symbol, Definition::Variable(value), span)
    }

    pub fn mark_as_varying(&mut self, symbol: SymbolId) {
        self.varying += usize::from(!std::mem::replace(&mut self.entries[symbol].varies, true));
    }

    #[inline(never)]
    pub fn node(&mut self, node: Node) -> Expression {
        self.nodes.push(node);
        Expression::Node(self.nodes.len() - 1)
    }

    #[inline(always)]
    pub fn reference(&mut self, symbol: SymbolId, specifier: Option<RelocationKind>) -> Expression {
        let entry = &mut self.entries[symbol];
        match (entry.definition, specifier) {
            (Definition::Variable(number @ Expression::Number(_)), None) => {
                self.unsteady_reads += usize::from(entry.varies);
                number
            }
            _ => {
                entry.is_held = true;
                self.unsteady_reads += 1;
                self.node(Node::Symbol(symbol, specifier))
            }
        }
    }

    /// The expression as a number, if that is known by now and owes nothing to a label.
    #[inline]
    pub fn folded(&mut self, expression: Expression) -> Expression {
        let Expression::Node(_) = expression else { return expression };
        let plain = self.sum(expression).ok().filter(|sum| !sum.uses_labels && sum.specifier.is_none());
        plain.and_then(Sum::number).map_or(expression, Expression::Number)
    }

    #[inline]
    pub fn number_of(&mut self, expression: Expression) -> Result<i64, Failure> {
        if let Expression::Number(number) = expression {
            return Ok(number);
        }
        let sum = self.sum(expression)?;
        self.plain(sum)
    }

    #[inline]
    pub fn sum(&mut self, expression: Expression) -> Result<Sum, Failure> {
        self.sum_within(expression, limits::EXPRESSION_DEPTH.most)
    }

    pub fn point_of(&self, symbol: SymbolId) -> Option<Point> {
        if let Definition::Label(point) = self.entries[symbol].definition { Some(point) } else { None }
    }

    fn plain(&self, sum: Sum) -> Result<i64, Failure> {
        match sum.plus.or(sum.minus) {
            Some(symbol) if self.entries[symbol].definition == Definition::None => Err(Failure::Undefined(symbol)),
            Some(symbol) => Err(Failure::NotANumber(symbol)),
            None => Ok(sum.specified()),
        }
    }

    fn sum_within(&mut self, expression: Expression, depth: u64) -> Result<Sum, Failure> {
        let node = match expression {
            Expression::Number(constant) => return Ok(Sum { constant, ..Sum::default() }),
            Expression::Node(node) => node,
        };
        let depth = depth.checked_sub(1).ok_or(Failure::TooDeep)?;
        match self.nodes[node] {
            Node::Symbol(symbol, specifier) => {
                self.value(symbol, depth).map(|sum| Sum { specifier: specifier.or(sum.specifier), ..sum })
            }
            Node::Binary(operator, left, right) => {
                let (left, right) = (self.sum_within(left, depth)?, self.sum_within(right, depth)?);
                self.combined(operator, left, right)
            }
            Node::Call(function, ref arguments) => {
                let arguments = arguments.clone();
                let mut number = |&argument| self.sum_within(argument, depth).and_then(|sum| self.plain(sum));
                let numbers: Vec<i64> = arguments.iter().map(&mut number).collect::<Result<_, _>>()?;
                let processor = self.predefined.target.map(|target| target.processor);
                Ok(Sum { constant: function.apply(&numbers, processor).ok_or(Failure::Arithmetic)?, ..Sum::default() })
            }
        }
    }

    pub fn value(&mut self, symbol: SymbolId, depth: u64) -> Result<Sum, Failure> {
        let entry = &mut self.entries[symbol];
        match (entry.definition, &entry.value) {
            (_, Some(known)) => Ok(**known),
            (Definition::Variable(_), _) if entry.is_being_evaluated => Err(Failure::Cycle(symbol)),
            (Definition::Variable(expression), _) => {
                entry.is_being_evaluated = true;
                let value = self.sum_within(expression, depth);
                (self.entries[symbol].is_being_evaluated, self.entries[symbol].value) =
                    (false, value.ok().map(Box::new));
                value
            }
            (Definition::None, _) if !self.is_complete || entry.is_unlisted || entry.name.starts_with(b".L") => {
                Err(Failure::Undefined(symbol))
            }
            _ => Ok(Sum { plus: Some(symbol), uses_labels: true, ..Sum::default() }),
        }
    }

    fn combined(&self, operator: Operator, left: Sum, right: Sum) -> Result<Sum, Failure> {
        let uses_labels = left.uses_labels || right.uses_labels;
        let (mut pluses, mut minuses) = match operator {
            Operator::Add => ([left.plus, right.plus], [left.minus, right.minus]),
            Operator::Subtract if right.specifier.is_none() => ([left.plus, right.minus], [left.minus, right.plus]),
            _ => {
                let constant = operator.apply(self.plain(left)?, self.plain(right)?).ok_or(Failure::Arithmetic)?;
                return Ok(Sum { constant, uses_labels, ..Sum::default() });
            }
        };
        let specifier = left.specifier.or(right.specifier);
        let mut constant = operator.apply(left.constant, right.constant).unwrap_or_default();
        // Labels of one section cancel, unless a relocation was asked for.
        for (plus, minus) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let points = [pluses[plus], minuses[minus]].map(|symbol| self.point_of(symbol?));
            if let ([Some(to), Some(from)], None) = (points, specifier)
                && let Some(distance) = self.distance(from, to)
            {
                constant = constant.wrapping_add(distance);
                (pluses[plus], minuses[minus]) = (None, None);
            }
        }
        match (pluses, minuses) {
            ([Some(_), Some(symbol)], _) | (_, [Some(_), Some(symbol)]) => Err(Failure::NotANumber(symbol)),
            ([a, b], [c, d]) => Ok(Sum { plus: a.or(b), minus: c.or(d), specifier, constant, uses_labels }),
        }
    }

    /// Whether a literal with this value counts from its own place: LLVM's rule, which goes by the expression's look.
    pub fn is_relative_literal(&self, expression: Expression) -> bool {
        let mut due = SmallVec::<[Expression; 8]>::from_elem(expression, 1);
        while let Some(expression) = due.pop() {
            let Expression::Node(node) = expression else { continue };
            match self.nodes[node] {
                Node::Symbol(_, specifier) if specifier.is_none_or(RelocationKind::is_relative) => return true,
                Node::Symbol(..) | Node::Binary(Operator::Subtract, ..) | Node::Call(..) => {}
                Node::Binary(_, left, right) => due.extend([left, right]),
            }
        }
        false
    }

    pub fn explain(&self, failure: Failure, span: &Span) -> Box<Diagnostic> {
        let name = |symbol: SymbolId| shown(&self.entries[symbol].name);
        match failure {
            Failure::Undefined(symbol) => {
                let when = if self.is_complete { "" } else { " before this line, which needs its value" };
                let is_early = self.explained.replace(self.explained.get() + 1) < SUGGESTIONS;
                let defined =
                    self.entries.iter().take_while(|_| is_early).filter(|entry| entry.definition != Definition::None);
                error("undefined-symbol", span, format!("`{}` is not defined{when}", name(symbol)))
                    .suggest(&self.entries[symbol].name, defined.filter_map(|entry| str::from_utf8(&entry.name).ok()))
            }
            Failure::Cycle(symbol) => error("expression", span, format!("`{}` is defined by itself", name(symbol))),
            Failure::NotANumber(symbol) => {
                error("expression", span, format!("`{}` is an address, which only the linker knows", name(symbol)))
                    .help("the difference of two labels in one section is a number")
            }
            Failure::Arithmetic => error("expression", span, "this divides by zero, or needs a target"),
            Failure::TooDeep => error("expression", span, limits::EXPRESSION_DEPTH.refusal().message()),
        }
    }
}
