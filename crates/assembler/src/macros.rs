//! Macros, repetitions and includes: everything that makes one statement stand for more text.

use std::borrow::Cow;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use wavelens_base::limits;
use wavelens_isa::Severity;

use super::cursor::{Cursor, shown, word_length};
use super::lines::{Lines, Piece, quoted_length};
use super::pass::{Halt, Pass};
use super::{Explain, Outcome, Span, error, within};

/// What one expansion costs beside its text, so that empty ones count too.
const EXPANSION_COST: u64 = 64;

#[derive(Default)]
pub struct Macros {
    defined: FxHashMap<Box<[u8]>, (Rc<Macro>, u64)>,
    /// Whether `.altmacro` is on.
    pub is_alternate: bool,
    /// The statement in a file that is being expanded.
    pub outermost: Option<Span>,
    /// The value of `\@`.
    calls: u64,
    depth: u64,
    expanded_bytes: u64,
}

struct Macro {
    parameters: Vec<Parameter>,
    body: Piece,
    defined_at: Span,
}

#[derive(Default)]
struct Parameter {
    name: Vec<u8>,
    default: Vec<u8>,
    is_required: bool,
    takes_rest: bool,
}

impl Macros {
    #[inline]
    pub fn has(&self, name: &[u8]) -> bool {
        !self.defined.is_empty() && self.defined.contains_key(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.defined.keys().filter_map(|name| str::from_utf8(name).ok())
    }

    fn spend(&mut self, bytes: u64, span: &Span) -> Outcome {
        self.expanded_bytes = self.expanded_bytes.saturating_add(bytes);
        within(limits::EXPANDED_BYTES, self.expanded_bytes, span)
    }

    /// A body with its parameters replaced. `round` is the value of `\+`.
    fn substitute(&mut self, mut body: &[u8], values: &[(&[u8], &[u8])], round: u64, span: &Span) -> Outcome<Vec<u8>> {
        self.spend(body.len() as u64 + EXPANSION_COST, span)?;
        let mut text = Vec::with_capacity(body.len());
        let is_alternate = self.is_alternate;
        let next =
            |body: &[u8]| if is_alternate { Some(0).filter(|_| !body.is_empty()) } else { memchr::memchr(b'\\', body) };
        while let Some(plain) = next(body) {
            text.extend_from_slice(&body[..plain]);
            body = &body[plain..];
            let slash = usize::from(body[0] == b'\\');
            let length = match body {
                [b'\\', b'(', b')', ..] => 3,
                [b'\\', counter @ (b'@' | b'+'), ..] => {
                    text.extend(if *counter == b'@' { self.calls } else { round }.to_string().bytes());
                    2
                }
                _ => {
                    let end = (slash + word_length(&body[slash..])).max(1);
                    let value = values.iter().find(|(name, _)| **name == body[slash..end]).map(|pair| pair.1);
                    self.spend(value.map_or(0, |value| value.len() as u64), span)?;
                    text.extend(value.unwrap_or(&body[..end]));
                    end + usize::from(is_alternate && value.is_some() && body.get(end) == Some(&b'&'))
                }
            };
            body = &body[length..];
        }
        text.extend(body);
        Ok(text)
    }
}

impl Pass<'_> {
    /// `.macro`
    pub fn define_macro(&mut self, cursor: &mut Cursor, lines: &mut Lines, span: &Span) -> Outcome {
        let body = body(lines, &[".macro"], &[".endm", ".endmacro"], span)?;
        let name = cursor.name()?;
        let mut parameters: Vec<Parameter> = Vec::new();
        while (cursor.eat(","), !cursor.is_done()).1 {
            let start = cursor.start();
            let mut parameter = Parameter { name: cursor.name()?.into(), ..Parameter::default() };
            if parameters.iter().any(|earlier| earlier.takes_rest || earlier.name == parameter.name) {
                return Err(error("macro", &cursor.since(start), "this parameter repeats one, or follows a `:vararg`"));
            }
            if cursor.eat(":") {
                (parameter.is_required, parameter.takes_rest) = (cursor.eat_word("req"), cursor.eat_word("vararg"));
                if !parameter.is_required && !parameter.takes_rest {
                    return Err(cursor.expected("`req` or `vararg`"));
                }
            }
            if cursor.eat("=") {
                parameter.default = self.argument(cursor)?.into();
            }
            parameters.push(parameter);
        }
        if let Some((earlier, _)) = self.macros.defined.get(&*name) {
            let again = error("macro", span, format!("the macro `{}` is already defined", shown(&name)));
            return Err(again.label(&earlier.defined_at, "first defined here").help("`.purgem` removes a macro"));
        }
        self.macros.defined.insert(name.into(), (Rc::new(Macro { parameters, body, defined_at: span.clone() }), 0));
        Ok(())
    }

    /// `.purgem`
    pub fn purge_macro(&mut self, cursor: &mut Cursor, span: &Span) -> Outcome {
        let name = cursor.name()?;
        let removed = self.macros.defined.remove(&*name);
        removed.map(drop).ok_or_else(|| error("macro", span, format!("there is no macro `{}`", shown(&name))))
    }

    #[inline(never)]
    pub fn call_macro(&mut self, mut cursor: Cursor) -> Outcome {
        let span = cursor.span();
        let Some((called, count)) = self.macros.defined.get_mut(cursor.word()) else { return Ok(()) };
        let (called, round) = (called.clone(), std::mem::replace(count, *count + 1));
        let arguments =
            self.arguments(&called, &mut cursor).map_err(|fault| fault.label(&called.defined_at, "the macro"))?;
        let mut values = Vec::with_capacity(arguments.len());
        for (parameter, argument) in called.parameters.iter().zip(&arguments) {
            if argument.is_empty() && parameter.is_required {
                return Err(error("macro", &span, format!("`{}` needs a value", shown(&parameter.name))));
            }
            values.push((&parameter.name[..], if argument.is_empty() { &parameter.default[..] } else { argument }));
        }
        let text = self.macros.substitute(&called.body.text, &values, round, &span)?;
        self.macros.calls += 1;
        let piece = self.expansion(text, &called.body, &span);
        self.expand(&piece, &span).map(drop)
    }

    /// One for each parameter, empty where none is given.
    fn arguments<'t>(&mut self, called: &Macro, cursor: &mut Cursor<'t>) -> Outcome<Vec<Cow<'t, [u8]>>> {
        let parameters = &called.parameters;
        let (mut arguments, mut position) = (vec![Cow::Borrowed(&[][..]); parameters.len()], 0);
        let mut left = parameters.len();
        // A macro with no parameters takes any arguments.
        while !cursor.is_done() && !parameters.is_empty() {
            left = left.saturating_sub(1);
            let (start, mut ahead) = (cursor.start(), *cursor);
            let name = ahead.word();
            let index = if !name.is_empty() && !ahead.peek().starts_with(b"==") && ahead.eat("=") {
                (*cursor, position) = (ahead, usize::MAX);
                let unknown =
                    || error("macro", &(start..start + name.len()), format!("there is no parameter `{}`", shown(name)));
                parameters.iter().position(|parameter| parameter.name == name).ok_or_else(unknown)?
            } else if position < parameters.len() {
                position += 1;
                position - 1
            } else {
                return Err(error("macro", &cursor.span(), "no parameter is left for this argument"));
            };
            // A vararg that is named before the others leaves their arguments to them.
            arguments[index] = if parameters[index].takes_rest && left == 0 {
                cursor.take_rest().into()
            } else {
                self.argument(cursor)?
            };
            cursor.eat(",");
        }
        Ok(arguments)
    }

    /// Text up to a comma, or to a blank that no operator stands beside. Strings lose their quotes.
    fn argument<'t>(&mut self, cursor: &mut Cursor<'t>) -> Outcome<Cow<'t, [u8]>> {
        if self.macros.is_alternate && cursor.eat("%") {
            return Ok(self.constant::<i64>(cursor)?.to_string().into_bytes().into());
        }
        let (text, start) = (cursor.peek(), cursor.start());
        if let Some((value, length)) = bracketed(text).filter(|_| self.macros.is_alternate) {
            cursor.take(length);
            return Ok(value.into());
        }
        let is_operator = |text: &[u8]| match text {
            [b'.', ..] => word_length(text) == 1,
            _ => text.first().is_some_and(|byte| b"+-~/*=|^&!<>".contains(byte)),
        };
        let (mut value, mut at, mut depth, mut after_operator) = (Cow::Borrowed(&text[..0]), 0, 0usize, false);
        while let Some(&byte) = text.get(at) {
            let rest = &text[at..];
            if depth == 0 && byte.is_ascii_whitespace() && (after_operator || is_operator(rest.trim_ascii_start())) {
                at = text.len() - rest.trim_ascii_start().len();
                continue;
            }
            if depth == 0 && (byte == b',' || byte.is_ascii_whitespace()) {
                break;
            }
            let token = &rest[..if byte == b'"' { quoted_length(rest) } else { word_length(rest).max(1) }];
            match (token, &mut value) {
                ([b'"', inside @ .., b'"'], _) => value.to_mut().extend(inside),
                (_, Cow::Borrowed(so_far)) if so_far.len() == at => *so_far = &text[..at + token.len()],
                _ => value.to_mut().extend(token),
            }
            depth = (depth + usize::from(byte == b'(')).saturating_sub(usize::from(byte == b')'));
            (at, after_operator) = (at + token.len(), is_operator(token));
        }
        cursor.take(at);
        if depth == 0 { Ok(value) } else { Err(error("macro", &cursor.since(start), "a parenthesis is not closed")) }
    }

    /// `.rept`, `.irp` and `.irpc`
    pub fn repeat(&mut self, directive: &str, cursor: &mut Cursor, lines: &mut Lines, span: &Span) -> Outcome {
        let body = body(lines, &[".rept", ".rep", ".irp", ".irpc"], &[".endr"], span)?;
        let (mut name, mut values) = (Vec::new(), Vec::new());
        let rounds = if directive.starts_with(".rep") {
            self.constant(cursor)?
        } else {
            name = cursor.name()?.into();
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
        within(limits::EXPANDED_BYTES, cost.saturating_add(self.macros.expanded_bytes), span)?;
        let is_verbatim = name.is_empty() && !body.text.contains(&b'\\');
        for round in 0..rounds {
            let piece = if is_verbatim {
                self.macros.spend(cost / rounds, span).map(|()| body.clone())?
            } else {
                let pair = values.get(round as usize).map(|value| (&name[..], &value[..]));
                let text = self.macros.substitute(&body.text, pair.as_slice(), round, span)?;
                self.expansion(text, &body, span)
            };
            let known = self.diagnostics.len();
            // The next round would only repeat the errors.
            if !self.expand(&piece, span)?
                || self.diagnostics[known..].iter().any(|new| new.severity == Severity::Error)
            {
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

    fn expansion(&mut self, text: Vec<u8>, body: &Piece, call: &Span) -> Piece {
        let text = bytes::Bytes::from(text);
        Piece { start: self.sources.add_expansion(text.clone(), body.start, call.clone()), text }
    }

    /// Assembles a piece that `call` stands for, and gives whether it was read to its end.
    fn expand(&mut self, piece: &Piece, call: &Span) -> Outcome<bool> {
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
fn body(lines: &mut Lines, openers: &[&str], closers: &[&str], span: &Span) -> Outcome<Piece> {
    let (start, mut depth) = (lines.next_start(), 0usize);
    while let Some(line) = lines.next() {
        let word = line.cursor().word();
        let is_among = |names: &[&str]| names.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(word));
        if is_among(closers) && depth == 0 {
            return Ok(lines.slice(start..line.start));
        }
        depth = depth + usize::from(is_among(openers)) - usize::from(is_among(closers));
    }
    Err(error("unclosed-block", span, format!("no `{}` closes this", closers[0])))
}

/// Under `.altmacro`, the text of `<…>` in which `!` escapes, and its whole length.
fn bracketed(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    let (mut value, mut rest) = (Vec::new(), text.strip_prefix(b"<")?);
    loop {
        match *rest.split_off_first()? {
            b'>' => return Some((value, text.len() - rest.len())),
            b'!' => value.push(*rest.split_off_first()?),
            byte => value.push(byte),
        }
    }
}
