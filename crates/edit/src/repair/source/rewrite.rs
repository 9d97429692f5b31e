//! Edits the text of the main file, and leaves its comments and layout alone.

use std::collections::BTreeMap;

use wavelens_assembler::Span;

use super::{Source, Statement};

/// Where a statement is written in the main file. In a macro or a repetition, one site makes many statements.
#[derive(Clone)]
pub(super) struct Site {
    /// The start of the statement, or for one that takes arguments, of what follows the labels on its line.
    pub span: Span,
    /// Whether `span` is the whole statement, as it is assembled.
    pub is_verbatim: bool,
}

/// Where a statement is written, or why that cannot be edited.
pub(super) fn site(source: &Source, statement: &Statement) -> Result<Site, &'static str> {
    let (map, span) = (source.map(), statement.place.text.clone());
    let text = map.first_file();
    if span.end <= text.len() {
        return Ok(Site { span, is_verbatim: true });
    }
    let line = map.line_in_first_file(span.start).ok_or("it is written in an included file, which is left as it is")?;
    let (expanded, written) = (map.locate(span.start).ok_or("its text is not known")?, &text[line.clone()]);
    let labels = expanded.text[..expanded.column].iter().filter(|&&byte| byte == b':').count();
    let mut colons = (1..).zip(written).filter(|(_, byte)| **byte == b':');
    let after_labels = labels.checked_sub(1).map_or(Some(0), |last| colons.nth(last).map(|(after, _)| after));
    let after_labels = after_labels.ok_or("a macro's argument puts a label before it")?;
    let start = line.end - written[after_labels..].trim_ascii_start().len();
    let rest = text[start..line.end].strip_prefix(map.text(span.clone())).map(<[u8]>::trim_ascii);
    let is_verbatim = matches!(rest, Some([] | [b';', ..] | [b'/', b'/', ..]));
    Ok(Site { span: start..if is_verbatim { start + span.len() } else { start }, is_verbatim })
}

/// What happens at one site.
#[derive(Default)]
pub(super) struct Change {
    pub before: Vec<String>,
    /// With the end of the text that gives way.
    pub replacement: Option<(usize, Vec<String>)>,
    pub after: Vec<String>,
}

/// The text with changes, each keyed by its position.
pub(super) fn apply(text: &[u8], changes: &BTreeMap<usize, Change>) -> Vec<u8> {
    let first_break = memchr::memchr(b'\n', text);
    let line_break: &[u8] = if first_break.is_some_and(|at| text[..at].ends_with(b"\r")) { b"\r\n" } else { b"\n" };
    let (mut out, mut done) = (Vec::with_capacity(text.len() + 32 * changes.len()), 0);
    for (&start, change) in changes {
        let lead = &text[memchr::memrchr(b'\n', &text[..start]).map_or(0, |at| at + 1)..start];
        let lead = lead.strip_prefix("\u{feff}".as_bytes()).unwrap_or(lead);
        // Labels become blanks, so that the statement keeps its column.
        let indent = lead.iter().map(|&byte| if byte == b'\t' { byte } else { b' ' });
        let next_line: Vec<u8> = line_break.iter().copied().chain(indent).collect();
        out.extend_from_slice(&text[done.min(start)..start]);
        done = done.max(start);
        change.before.iter().for_each(|line| out.extend(line.bytes().chain(next_line.iter().copied())));
        if let Some((end, lines)) = &change.replacement {
            out.extend(lines.iter().map(String::as_bytes).collect::<Vec<_>>().join(&next_line[..]));
            done = *end;
        }
        if !change.after.is_empty() {
            let end = memchr::memchr2(b'\r', b'\n', &text[done..]).map_or(text.len(), |length| done + length);
            out.extend_from_slice(&text[std::mem::replace(&mut done, end)..end]);
            change.after.iter().for_each(|line| out.extend(next_line.iter().copied().chain(line.bytes())));
        }
    }
    out.extend_from_slice(&text[done..]);
    out
}
