//! Diagnostics as text, with the lines that they point at.

use std::fmt::Write;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use wavelens_isa::{Diagnostic, Place, Severity};

use super::{Location, SourceMap};
use crate::names::{is_control, printable};

/// How diagnostics look.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// In the manner of rustc.
    Plain,
    /// The same, with terminal colours.
    Coloured,
    /// `file:line:column: error: message`, the line and a caret, as LLVM's tools print it.
    Llvm,
}

/// Of a deep expansion, this many inner calls are shown, and the outermost.
const INNER_CALLS: usize = 3;
/// Bytes that are shown on each side of a place.
const REACH: usize = 400;

/// One line made safe for a terminal, and the part of it that is meant.
struct Excerpt<'a> {
    location: Location<'a>,
    text: String,
    span: Range<usize>,
    message: String,
}

impl SourceMap {
    /// A diagnostic as lines of text, each with its line break. Places that are addresses show no source.
    pub fn render(&self, diagnostic: &Diagnostic, style: Style) -> String {
        let span = |place: &Place| if let Place::Text(span) = place { Some(span.clone()) } else { None };
        let first = diagnostic.place.as_ref().and_then(span);
        let mut calls: Vec<_> = first.iter().flat_map(|span| self.calls(span.start)).collect();
        calls.drain(INNER_CALLS.min(calls.len())..calls.len().saturating_sub(1).max(INNER_CALLS.min(calls.len())));
        let labels = diagnostic.labels.iter().filter_map(|label| Some((span(&label.place)?, &*label.message)));
        let others = labels.chain(calls.into_iter().map(|call| (call, "in this expansion")));
        let first = first.and_then(|span| self.excerpt(span, ""));
        let others = others.filter_map(|(span, message)| self.excerpt(span, message)).collect();
        match style {
            Style::Plain => as_rustc(diagnostic, first, others, Renderer::plain()),
            Style::Coloured => as_rustc(diagnostic, first, others, Renderer::styled()),
            Style::Llvm => as_llvm(diagnostic, first, others),
        }
    }

    fn excerpt(&self, span: Range<usize>, message: &str) -> Option<Excerpt<'_>> {
        let location = self.locate(span.start)?;
        let clip = |at: usize| at.min(location.text.len());
        let (start, end) = (clip(location.column), clip(location.column + span.len().min(REACH)));
        let [before, meant, after] =
            [start.saturating_sub(REACH)..start, start..end, end..clip(end + REACH)].map(|part| {
                let text = String::from_utf8_lossy(&location.text[part]).replace('\u{feff}', "");
                text.replace(|character: char| is_control(character) && character != '\t', "\u{fffd}")
            });
        let span = before.len()..before.len() + meant.len();
        Some(Excerpt { location, text: before + &meant + &after, span, message: printable(message.as_bytes()).into() })
    }
}

fn as_rustc(diagnostic: &Diagnostic, first: Option<Excerpt>, others: Vec<Excerpt>, renderer: Renderer) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let marked = (first.iter().map(|excerpt| (excerpt, AnnotationKind::Primary)))
        .chain(others.iter().map(|excerpt| (excerpt, AnnotationKind::Context)));
    let snippets = marked.map(|(Excerpt { location, text, span, message }, kind)| {
        let mark = kind.span(span.clone()).label(Some(message.as_str()).filter(|message| !message.is_empty()));
        Snippet::source(text).path(printable(location.file.as_bytes())).line_start(location.line).annotation(mark)
    });
    let title = level.primary_title(printable(diagnostic.message.as_bytes())).id(diagnostic.rule);
    let help = diagnostic.help.iter().map(|help| Level::HELP.message(printable(help.as_bytes())));
    renderer.render(&[Group::with_title(title).elements(snippets).elements(help)]) + "\n\n"
}

fn as_llvm(diagnostic: &Diagnostic, first: Option<Excerpt>, others: Vec<Excerpt>) -> String {
    let mut out = String::new();
    let mut say = |severity: Severity, message: &str, excerpt: Option<&Excerpt>| {
        let (severity, message) = (severity.name(), printable(message.as_bytes()));
        let Some(Excerpt { location, text, span, .. }) = excerpt else { return writeln!(out, "{severity}: {message}") };
        let (file, line, column) = (printable(location.file.as_bytes()), location.line, location.column + 1);
        let gap: String = text[..span.start].chars().map(|before| if before == '\t' { '\t' } else { ' ' }).collect();
        writeln!(out, "{file}:{line}:{column}: {severity}: {message}\n{text}\n{gap}^")
    };
    _ = say(diagnostic.severity, &diagnostic.to_string(), first.as_ref());
    others.iter().for_each(|other| _ = say(Severity::Note, &other.message, Some(other)));
    out
}
