//! The body of a macro or a repetition, parsed once into plain text and the holes between it.

use std::io::Write;
use std::ops::Range;

use crate::cursor::word_length;

pub struct Template {
    /// Each run of plain text, and the hole that follows it.
    parts: Vec<(Range<usize>, Hole)>,
    /// Whether it has `\@` or `\+`, so that no two expansions are the same.
    pub counts: bool,
}

#[derive(Clone, Copy)]
enum Hole {
    /// `\name`, as the index of that parameter.
    Parameter(usize),
    /// `\@`
    Calls,
    /// `\+`
    Round,
    /// `\()`, or the end.
    Empty,
}

/// What fills the holes of one expansion.
pub struct Values<'v, Argument> {
    /// One for each parameter.
    pub arguments: &'v [Argument],
    /// How many macros were called before.
    pub calls: u64,
    /// How often this body was expanded before.
    pub round: u64,
}

impl Template {
    /// `parameter` gives the index of a name. Under `.altmacro` a name needs no backslash, and `&` may end it.
    pub fn new(body: &[u8], is_alternate: bool, parameter: impl Fn(&[u8]) -> Option<usize>) -> Template {
        let (mut parts, mut start, mut at) = (Vec::new(), 0, 0);
        loop {
            if !is_alternate {
                at += memchr::memchr(b'\\', &body[at..]).unwrap_or(body.len() - at);
            }
            let (hole, length) = match &body[at..] {
                [] => break,
                [b'\\', b'(', b')', ..] => (Some(Hole::Empty), 3),
                [b'\\', b'@', ..] => (Some(Hole::Calls), 2),
                [b'\\', b'+', ..] => (Some(Hole::Round), 2),
                rest => {
                    let slash = usize::from(rest[0] == b'\\');
                    let end = (slash + word_length(&rest[slash..])).max(1);
                    let hole = parameter(&rest[slash..end]).map(Hole::Parameter);
                    (hole, end + usize::from(is_alternate && hole.is_some() && rest.get(end) == Some(&b'&')))
                }
            };
            if let Some(hole) = hole {
                parts.push((start..at, hole));
                start = at + length;
            }
            at += length;
        }
        parts.push((start..at, Hole::Empty));
        Template { counts: parts.iter().any(|(_, hole)| matches!(hole, Hole::Calls | Hole::Round)), parts }
    }

    /// How many bytes the arguments add to an expansion.
    pub fn added_bytes(&self, arguments: &[impl AsRef<[u8]>]) -> u64 {
        let size = |hole| if let Hole::Parameter(index) = hole { arguments[index].as_ref().len() as u64 } else { 0 };
        self.parts.iter().map(|&(_, hole)| size(hole)).sum()
    }

    /// Appends the body that it was made of, with its holes filled.
    pub fn fill(&self, body: &[u8], values: &Values<impl AsRef<[u8]>>, out: &mut Vec<u8>) {
        for (plain, hole) in &self.parts {
            out.extend_from_slice(&body[plain.clone()]);
            match *hole {
                Hole::Parameter(index) => out.extend_from_slice(values.arguments[index].as_ref()),
                Hole::Calls => _ = write!(out, "{}", values.calls),
                Hole::Round => _ = write!(out, "{}", values.round),
                Hole::Empty => {}
            }
        }
    }
}
