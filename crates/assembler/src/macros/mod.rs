//! Macros, repetitions and includes: everything that makes one statement stand for more text.

mod arguments;
mod template;

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use bytes::Bytes;
use rustc_hash::FxHashMap;
use wavelens_base::limits;
use wavelens_isa::Severity;

use arguments::{Arguments, Parameters};
use template::{Template, Values};

use super::cursor::{Cursor, shown};
use super::lines::{Lines, Piece};
use super::pass::{Halt, Pass};
use super::{Explain, Outcome, Span, error, within};

/// What one expansion costs beside its text, so that empty ones count too.
const EXPANSION_COST: u64 = 64;

#[derive(Default)]
pub struct Macros {
    defined: FxHashMap<Box<[u8]>, Rc<Macro>>,
    /// Whether `.altmacro` is on.
    is_alternate: bool,
    /// The statement in a file that is being expanded.
    pub outermost: Option<Span>,
    /// It rises with each change to what a call means.
    pub revision: usize,
    pub work: Work,
    depth: u64,
    /// The memory of finished expansions, for the next ones.
    spare_texts: Vec<Vec<u8>>,
}

/// What expansions have added up to.
#[derive(Clone, Copy, Default)]
pub struct Work {
    /// The value of `\@`.
    pub calls: u64,
    pub expanded_bytes: u64,
}

impl Work {
    pub fn since(self, earlier: Work) -> Work {
        Work { calls: self.calls - earlier.calls, expanded_bytes: self.expanded_bytes - earlier.expanded_bytes }
    }
}

pub struct Macro {
    parameters: Parameters,
    body: Box<[u8]>,
    body_start: usize,
    /// Without and with `.altmacro`, which may change between calls.
    templates: [OnceCell<Template>; 2],
    calls: Cell<u64>,
    defined_at: Span,
}

impl Macro {
    fn template(&self, is_alternate: bool) -> &Template {
        let parameter = |name: &[u8]| self.parameters.index(name);
        self.templates[usize::from(is_alternate)].get_or_init(|| Template::new(&self.body, is_alternate, parameter))
    }
}

impl Macros {
    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<Rc<Macro>> {
        self.defined.get(name).cloned()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.defined.keys().filter_map(|name| str::from_utf8(name).ok())
    }

    pub fn set_alternate(&mut self, is_alternate: bool) {
        self.revision += usize::from(std::mem::replace(&mut self.is_alternate, is_alternate) != is_alternate);
    }

    /// Counts the work of a call whose code was remembered.
    #[inline]
    pub fn repeat(&mut self, work: Work, call: &Span) -> Outcome {
        self.work.calls += work.calls;
        self.spend(work.expanded_bytes, call)
    }

    #[inline]
    fn spend(&mut self, bytes: u64, span: &Span) -> Outcome {
        self.work.expanded_bytes = self.work.expanded_bytes.saturating_add(bytes);
        within(limits::EXPANDED_BYTES, self.work.expanded_bytes, span)
    }
}

impl Pass<'_> {
    /// `.macro`
    pub fn define_macro(&mut self, cursor: &mut Cursor, lines: &mut Lines, span: &Span) -> Outcome {
        let body = body(lines, &[".macro"], &[".endm", ".endmacro"], span)?;
        let (name, parameters) = (cursor.name()?, self.parameters(cursor)?);
        if let Some(earlier) = self.macros.defined.get(&*name) {
            let again = error("macro", span, format!("the macro `{}` is already defined", shown(&name)));
            return Err(again.label(&earlier.defined_at, "first defined here").help("`.purgem` removes a macro"));
        }
        let new = Macro {
            parameters,
            body: body.text.into(),
            body_start: body.start,
            templates: Default::default(),
            calls: Cell::new(0),
            defined_at: span.clone(),
        };
        self.macros.defined.insert(name.into(), Rc::new(new));
        self.macros.revision += 1;
        Ok(())
    }

    /// `.purgem`
    pub fn purge_macro(&mut self, cursor: &mut Cursor, span: &Span) -> Outcome {
        let name = cursor.name()?;
        self.macros.revision += 1;
        let removed = self.macros.defined.remove(&*name);
        removed.map(drop).ok_or_else(|| error("macro", span, format!("there is no macro `{}`", shown(&name))))
    }

    /// `cursor` is past the macro's name, and `span` is the whole statement.
    #[inline(never)]
    pub fn call_macro(&mut self, called: &Macro, cursor: &Cursor, span: &Span) -> Outcome {
        let round = called.calls.replace(called.calls.get() + 1);
        let (cursor, mut arguments) = (&mut cursor.clone(), Arguments::new());
        self.arguments(&called.parameters, cursor, &mut arguments)
            .map_err(|fault| fault.label(&called.defined_at, "the macro"))?;
        called.parameters.fill_in_defaults(&mut arguments, span)?;
        let template = called.template(self.macros.is_alternate);
        let text = self.substitute(template, &called.body, &arguments, round, span)?;
        self.macros.work.calls += 1;
        self.expand_new(text, called.body_start, span).map(drop)
    }

    /// `.rept`, `.irp` and `.irpc`
    pub fn repeat(&mut self, directive: &str, cursor: &mut Cursor, lines: &mut Lines, span: &Span) -> Outcome {
        let body = body(lines, &[".rept", ".rep", ".irp", ".irpc"], &[".endr"], span)?;
        let (mut name, mut values) = (None, Vec::new());
        let rounds = if directive.starts_with(".rep") {
            self.constant(cursor)?
        } else {
            name = Some(cursor.name()?);
            while (cursor.eat(","), !cursor.is_done()).1 {
                values.push(self.argument(cursor)?);
            }
            if directive == ".irpc" {
                values = values.concat().into_iter().map(|byte| vec![byte].into()).collect();
            }
            values.len() as u64
        };
        cursor.finish()?;
        let cost = rounds.saturating_mul(body.text.len() as u64 + EXPANSION_COST);
        within(limits::EXPANDED_BYTES, cost.saturating_add(self.macros.work.expanded_bytes), span)?;
        let is_verbatim = name.as_ref().is_none_or(|name| name.is_empty()) && !body.text.contains(&b'\\');
        let (mut templates, parameter) = ([None, None], |word: &[u8]| (name.as_deref() == Some(word)).then_some(0));
        for round in 0..rounds {
            let known = self.diagnostics.len();
            let is_whole = if is_verbatim {
                self.macros.spend(cost / rounds, span)?;
                self.expand(body, span)?
            } else {
                let is_alternate = self.macros.is_alternate;
                let template = templates[usize::from(is_alternate)]
                    .get_or_insert_with(|| Template::new(body.text, is_alternate, parameter));
                let text = self.substitute(template, body.text, values.get(round as usize).as_slice(), round, span)?;
                self.expand_new(text, body.start, span)?
            };
            // The next round would only repeat the errors.
            if !is_whole || self.diagnostics[known..].iter().any(|new| new.severity == Severity::Error) {
                break;
            }
        }
        Ok(())
    }

    /// `.include`
    pub fn include(&mut self, cursor: &mut Cursor, span: &Span) -> Outcome {
        let input = self.open(cursor)?;
        cursor.finish()?;
        self.macros.spend(input.bytes().len() as u64 + 64 * EXPANSION_COST, span)?;
        self.nested(span, |pass| pass.file(&input))
    }

    /// `.exitm`
    pub fn leave_expansion(&mut self, span: &Span) -> Outcome {
        self.halt = self.macros.outermost.as_ref().map(|_| Halt::Expansion);
        self.halt.map(drop).ok_or_else(|| error("macro", span, "there is no macro to leave"))
    }

    /// The text of one expansion.
    #[inline]
    fn substitute(
        &mut self,
        template: &Template,
        body: &[u8],
        arguments: &[impl AsRef<[u8]>],
        round: u64,
        call: &Span,
    ) -> Outcome<Vec<u8>> {
        self.macros.spend(body.len() as u64 + template.added_bytes(arguments) + EXPANSION_COST, call)?;
        self.effects += usize::from(template.counts);
        let mut text = self.macros.spare_texts.pop().unwrap_or_default();
        text.clear();
        template.fill(body, &Values { arguments, calls: self.macros.work.calls, round }, &mut text);
        Ok(text)
    }

    /// Like [`Pass::expand`], for text that was made of the body at the position `body`.
    ///
    /// Keeping every such text would take several times the memory of the source, so it is kept only if it leaves
    /// something behind that a message is likely to show. [`Lookahead::keeps_expansions`] serves the other messages.
    ///
    /// [`Lookahead::keeps_expansions`]: crate::pass::Lookahead::keeps_expansions
    #[inline]
    fn expand_new(&mut self, text: Vec<u8>, body: usize, call: &Span) -> Outcome<bool> {
        let left_behind = |pass: &Self| pass.diagnostics.len() + pass.fixups.len() + pass.macros.revision;
        // A record of instructions points into each expansion.
        self.effects += usize::from(self.lookahead.keeps_expansions);
        let (start, before) = (self.sources.reserve(text.len()), left_behind(self));
        let outcome = self.expand(Piece { text: &text, start }, call);
        if self.lookahead.keeps_expansions || outcome.is_err() || left_behind(self) != before {
            self.sources.add_expansion(start, Bytes::copy_from_slice(&text), body, call.clone());
        }
        self.macros.spare_texts.push(text);
        outcome
    }

    /// Assembles a piece that `call` stands for, and gives whether it was read to its end.
    #[inline]
    fn expand(&mut self, piece: Piece, call: &Span) -> Outcome<bool> {
        let (outer, open) = (self.macros.outermost.clone(), self.conditions.depth());
        self.macros.outermost.get_or_insert_with(|| call.clone());
        let nested = self.nested(call, |pass| pass.piece(piece));
        self.macros.outermost = outer;
        let (closed, halt) = (self.conditions.finish(open), self.halt);
        self.halt.take_if(|halt| *halt == Halt::Expansion);
        nested?;
        if halt.is_some() { Ok(false) } else { closed.map(|()| true) }
    }

    fn nested(&mut self, span: &Span, read: impl FnOnce(&mut Self)) -> Outcome {
        within(limits::EXPANSION_DEPTH, self.macros.depth + 1, span)?;
        self.macros.depth += 1;
        read(self);
        self.macros.depth -= 1;
        Ok(())
    }
}

/// The lines up to the directive that closes the block just opened.
fn body<'t>(lines: &mut Lines<'t>, openers: &[&str], closers: &[&str], span: &Span) -> Outcome<Piece<'t>> {
    let (start, mut depth) = (lines.next_start(), 0usize);
    while let Some(line) = lines.next() {
        let mut cursor = line.cursor();
        if !cursor.peek().starts_with(b".") {
            continue;
        }
        let word = cursor.word();
        let is_among = |names: &[&str]| names.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(word));
        if is_among(closers) && depth == 0 {
            return Ok(lines.slice(start..line.start));
        }
        depth = depth + usize::from(is_among(openers)) - usize::from(is_among(closers));
    }
    Err(error("unclosed-block", span, format!("no `{}` closes this", closers[0])))
}
