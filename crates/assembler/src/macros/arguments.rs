//! A macro's parameters, and the arguments that a call gives them.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::cursor::{Cursor, is_in_name, shown, word_length};
use crate::lines::quoted_length;
use crate::pass::Pass;
use crate::{Outcome, Span, error};

#[derive(Default)]
pub struct Parameters {
    list: Vec<Parameter>,
    by_name: FxHashMap<Vec<u8>, usize>,
}

#[derive(Default)]
struct Parameter {
    name: Vec<u8>,
    default: Vec<u8>,
    is_required: bool,
    takes_rest: bool,
}

/// One for each parameter.
pub type Arguments<'t> = SmallVec<[Cow<'t, [u8]>; 12]>;

impl Parameters {
    pub fn index(&self, name: &[u8]) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    /// Gives each empty argument its parameter's default.
    pub fn fill_in_defaults<'t>(&'t self, arguments: &mut Arguments<'t>, call: &Span) -> Outcome {
        for (parameter, argument) in self.list.iter().zip(arguments).filter(|(_, argument)| argument.is_empty()) {
            if parameter.is_required {
                return Err(error("macro", call, format!("`{}` needs a value", shown(&parameter.name))));
            }
            *argument = parameter.default[..].into();
        }
        Ok(())
    }
}

impl Pass<'_> {
    /// What follows the name in `.macro`.
    pub(super) fn parameters(&mut self, cursor: &mut Cursor) -> Outcome<Parameters> {
        let mut parameters = Parameters::default();
        while (cursor.eat(","), !cursor.is_done()).1 {
            let start = cursor.start();
            let mut parameter = Parameter { name: cursor.name()?.into(), ..Parameter::default() };
            let repeats = parameters.by_name.insert(parameter.name.clone(), parameters.list.len()).is_some();
            if repeats || parameters.list.last().is_some_and(|last| last.takes_rest) {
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
            parameters.list.push(parameter);
        }
        Ok(parameters)
    }

    /// Reads what follows the name in a call. An argument that is not given is empty.
    pub(super) fn arguments<'t>(
        &mut self,
        parameters: &Parameters,
        cursor: &mut Cursor<'t>,
        arguments: &mut Arguments<'t>,
    ) -> Outcome {
        arguments.extend(parameters.list.iter().map(|_| Cow::Borrowed(&[][..])));
        let (mut position, mut left) = (0, parameters.list.len());
        // A macro with no parameters takes any arguments.
        while !cursor.is_done() && !parameters.list.is_empty() {
            left = left.saturating_sub(1);
            let (start, mut ahead) = (cursor.start(), *cursor);
            let name = ahead.word();
            let index = if !name.is_empty() && ahead.eat_assignment() {
                (*cursor, position) = (ahead, usize::MAX);
                let unknown =
                    || error("macro", &(start..start + name.len()), format!("there is no parameter `{}`", shown(name)));
                parameters.index(name).ok_or_else(unknown)?
            } else if position < parameters.list.len() {
                position += 1;
                position - 1
            } else {
                return Err(error("macro", &cursor.span(), "no parameter is left for this argument"));
            };
            // A vararg that is named before the others leaves their arguments to them.
            arguments[index] = if parameters.list[index].takes_rest && left == 0 {
                cursor.take_rest().into()
            } else {
                self.argument(cursor)?
            };
            cursor.eat(",");
        }
        Ok(())
    }

    /// Text up to a comma, or to a blank that no operator stands beside. Strings lose their quotes.
    #[inline(always)]
    pub(super) fn argument<'t>(&mut self, cursor: &mut Cursor<'t>) -> Outcome<Cow<'t, [u8]>> {
        if self.macros.is_alternate
            && let Some(value) = self.alternate_argument(cursor)?
        {
            return Ok(value.into());
        }
        let (text, start) = (cursor.peek(), cursor.start());
        // The value is `earlier`, and then the text from `kept` on. Most leave nothing out, and so copy nothing.
        let (mut earlier, mut kept) = (Vec::new(), 0);
        let (mut at, mut depth) = (0, 0usize);
        loop {
            let rest = &text[at..];
            let (length, instead): (usize, &[u8]) = match rest {
                [] => break,
                [b',', ..] if depth == 0 => break,
                [blank, ..] if depth == 0 && blank.is_ascii_whitespace() => {
                    let next = rest.trim_ascii_start();
                    if !ends_with_operator(&text[..at]) && !starts_with_operator(next) {
                        break;
                    }
                    (rest.len() - next.len(), &[])
                }
                [b'"', ..] => match &rest[..quoted_length(rest)] {
                    [b'"', inside @ .., b'"'] => (inside.len() + 2, inside),
                    open => (open.len(), open),
                },
                &[byte, ..] => {
                    depth = (depth + usize::from(byte == b'(')).saturating_sub(usize::from(byte == b')'));
                    at += word_length(rest).max(1);
                    continue;
                }
            };
            earlier.extend_from_slice(&text[kept..at]);
            earlier.extend_from_slice(instead);
            at += length;
            kept = at;
        }
        cursor.take(at);
        if depth != 0 {
            return Err(error("macro", &cursor.since(start), "a parenthesis is not closed"));
        }
        if kept == 0 {
            return Ok(text[..at].into());
        }
        earlier.extend_from_slice(&text[kept..at]);
        Ok(earlier.into())
    }

    /// `%expression` or `<text>`, if one comes next.
    fn alternate_argument(&mut self, cursor: &mut Cursor) -> Outcome<Option<Vec<u8>>> {
        if cursor.eat("%") {
            return Ok(Some(self.constant::<i64>(cursor)?.to_string().into_bytes()));
        }
        let Some((value, length)) = bracketed(cursor.peek()) else { return Ok(None) };
        cursor.take(length);
        Ok(Some(value))
    }
}

/// A dot is one only if no name holds it.
fn is_operator(byte: u8, beside: Option<&u8>) -> bool {
    match byte {
        b'.' => beside.is_none_or(|&beside| !is_in_name(beside)),
        _ => matches!(byte, b'+' | b'-' | b'~' | b'/' | b'*' | b'=' | b'|' | b'^' | b'&' | b'!' | b'<' | b'>'),
    }
}

fn starts_with_operator(text: &[u8]) -> bool {
    text.split_first().is_some_and(|(&first, rest)| is_operator(first, rest.first()))
}

fn ends_with_operator(text: &[u8]) -> bool {
    text.split_last().is_some_and(|(&last, rest)| is_operator(last, rest.last()))
}

/// The text of `<…>`, in which `!` escapes, and its whole length.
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
