//! The kinds of line in a listing of ACO's, or in a log around it.
//!
//! What stands before a line's own text, such as a time stamp or the `>` of a quotation, does not matter.

use wavelens_isa::{Mnemonic, Wave};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Line<'a> {
    /// `text ; words`. A hang report adds the offset, so that 0 shows where a shader starts.
    Instruction { text: &'a str, words: Words<'a>, is_first: bool },
    /// An instruction with no words, or with broken ones.
    Wordless,
    /// Words alone: the rest of a line that was wrapped.
    Wrapped(Words<'a>),
    /// `BB12:`
    Label(&'a str),
    /// `(then repeated 3 times)`
    Repeat(u64),
    /// `/* constant data */`
    ConstantsHeading,
    /// `[000032] 00000017 0000001d`
    Constants(Words<'a>),
    /// `disasm:`, between a shader's name and its listing.
    ListingHeading,
    /// A blank line, a source position, or the mark of a wave in a hang report.
    Filler,
    /// Anything else.
    Other(&'a str),
}

/// One or more words of eight hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Words<'a>(&'a str);

impl<'a> Words<'a> {
    fn new(text: &'a str) -> Option<Words<'a>> {
        let is_word = |token: &str| token.len() == 8 && token.bytes().all(|digit| digit.is_ascii_hexdigit());
        (!text.trim().is_empty() && text.split_whitespace().all(is_word)).then_some(Words(text))
    }

    pub fn values(self) -> impl Iterator<Item = u32> {
        self.0.split_whitespace().filter_map(|word| u32::from_str_radix(word, 16).ok())
    }
}

impl<'a> Line<'a> {
    pub fn parse(line: &'a str) -> Line<'a> {
        let line = line.trim_start_matches(|c: char| c == '>' || c.is_whitespace()).trim_end();
        if line.is_empty() || line.starts_with("//") || line.starts_with(';') || line.contains("^ SE") {
            return Line::Filler;
        }
        if let Some((text, rest)) = line.rsplit_once(';') {
            let (words, place) = rest.split_once('[').unwrap_or((rest, ""));
            if let Some(words) = Words::new(words) {
                return Line::Instruction { text: from_mnemonic(text), words, is_first: place.contains(" off=0,") };
            }
        }
        let lower = line.to_ascii_lowercase();
        let repeats = lower.split_once("(then repeated").and_then(|(_, rest)| rest.split_whitespace().next());
        let label = line.rsplit(char::is_whitespace).next().and_then(|last| last.strip_suffix(':'));
        if let Some(count) = repeats.filter(|count| is_number(count)) {
            Line::Repeat(count.parse().unwrap_or(u64::MAX))
        } else if let Some(label) = label.filter(|label| is_label(label)) {
            Line::Label(label)
        } else if lower.ends_with("/* constant data */") {
            Line::ConstantsHeading
        } else if lower.ends_with("disasm:") {
            Line::ListingHeading
        } else if let Some(words) = line.rsplit_once(']').and_then(|(_, words)| Words::new(words)) {
            Line::Constants(words)
        } else if let Some(words) = Words::new(line) {
            Line::Wrapped(words)
        } else if repeats.is_some() || starts_a_statement(&lower) {
            Line::Wordless
        } else if line.trim_end_matches(':').ends_with(']') {
            // A blank line with a time stamp or a process's number.
            Line::Filler
        } else {
            Line::Other(line)
        }
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|digit| digit.is_ascii_digit())
}

fn is_label(name: &str) -> bool {
    name.split_at_checked(2).is_some_and(|(start, number)| start.eq_ignore_ascii_case("BB") && is_number(number))
}

/// Whether it is an instruction or a directive.
fn starts_a_statement(line: &str) -> bool {
    let is_directive = matches!(line.as_bytes(), [b'.', b'a'..=b'z', ..]);
    is_directive || line.starts_with("(invalid instruction)") || mnemonic(line).is_some()
}

/// The mnemonic that `text` starts with.
pub(super) fn mnemonic(text: &str) -> Option<Mnemonic> {
    Mnemonic::find_suffixed(text.split_whitespace().next()?)
}

/// `text` from its first mnemonic on; empty if it has none.
fn from_mnemonic(text: &str) -> &str {
    let mut rest = text.trim();
    while mnemonic(rest).is_none() && !rest.is_empty() {
        rest = rest.split_once(char::is_whitespace).map_or("", |(_, rest)| rest.trim_start());
    }
    rest
}

/// The name and the wave size in a line such as `Pixel Shader - annotated disassembly:` or `## vertex, wave32`.
pub(super) fn title(line: &str) -> (&str, Option<Wave>) {
    let line = line.trim_start_matches(['#', ' ']).trim_start_matches("\x1b[1;33m").trim_end_matches("\x1b[0m");
    let line = line.trim_end_matches(':').trim_end_matches(" - annotated disassembly");
    let wave =
        line.rsplit_once(", wave").and_then(|(name, lanes)| Some((name, Wave::from_lanes(lanes.parse().ok()?)?)));
    wave.map_or((line, None), |(name, wave)| (name, Some(wave)))
}
