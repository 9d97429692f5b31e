//! The kinds of line in a listing, or in a log around it.
//!
//! What stands before a line's own text, such as a time stamp or the `>` of a quotation, does not matter.

use wavelens_isa::{Target, Wave};

use super::shape::{Row, instruction_in, mnemonic};
use crate::input;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Line<'a> {
    Instruction(Row<'a>),
    /// An instruction whose words are cut off.
    Broken,
    /// Words alone: the rest of a line that was wrapped.
    Wrapped(Words<'a>),
    /// `BB12:`
    Label(&'a str),
    /// `0000000000001700 <name>:`, which `llvm-objdump` writes for functions and labels alike.
    Symbol(&'a str),
    /// The start of a function, with its name if the line has one.
    Title(&'a str, Option<Wave>),
    /// `wave_size(64)`
    WaveSize(Wave),
    /// The heading of a code object in a listing of ours.
    Target(Target),
    /// `(then repeated 3 times)`
    Repeat(u64),
    /// `/* constant data */`
    ConstantsHeading,
    /// `[000032] 00000017 0000001d`
    Constants(Words<'a>),
    /// `disasm:`, between a shader's name and its listing.
    ListingHeading,
    /// The names of a table's columns.
    TableHeading,
    /// What only the assembler can follow: a directive, or the `...` of `llvm-objdump`.
    Directive,
    /// A blank line, a comment, a source position, or the mark of a wave in a hang report.
    Filler,
    /// Anything else.
    Other(&'a str),
}

/// Words of eight hexadecimal digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Words<'a>(&'a str);

impl<'a> Words<'a> {
    /// The one or more words that `text` starts with, and the rest of it, unless that starts with part of a word.
    pub fn split(text: &'a str) -> Option<(Words<'a>, &'a str)> {
        let (text, mut rest) = (text.trim_start(), text.trim_start());
        loop {
            let (token, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
            if token.is_empty() || !token.bytes().all(|digit| digit.is_ascii_hexdigit()) {
                return (rest.len() < text.len()).then(|| (Words(&text[..text.len() - rest.len()]), rest));
            }
            rest = Some(after.trim_start()).filter(|_| token.len() == 8)?;
        }
    }

    fn whole(text: &'a str) -> Option<Words<'a>> {
        Words::split(text).filter(|(_, rest)| rest.is_empty()).map(|(words, _)| words)
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub fn values(self) -> impl Iterator<Item = u32> {
        self.0.split_whitespace().filter_map(|word| u32::from_str_radix(word, 16).ok())
    }
}

/// Each line with its number.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (usize, Line<'_>)> {
    let mut is_in_comment = false;
    (1..).zip(input::lines(text).map(move |line| {
        let was_in_comment = is_in_comment || line.trim_start().starts_with("/*") && !line.contains("*/");
        is_in_comment = was_in_comment && !line.contains("*/");
        if was_in_comment { Line::Filler } else { Line::parse(line) }
    }))
}

/// Whether it is a comment as a whole, or a line that a diff removes.
fn is_taken_out(line: &str) -> bool {
    line.starts_with(['#', '-']) && !line.starts_with("->") || line.starts_with("/*") && line.ends_with("*/")
}

impl<'a> Line<'a> {
    fn parse(line: &'a str) -> Line<'a> {
        let line = line.trim_start_matches(|c: char| c == '>' || c.is_whitespace()).trim_end();
        if let Some(comment) = line.strip_prefix(';') {
            return own_heading(&comment.trim().to_ascii_lowercase()).unwrap_or(Line::Filler);
        }
        if line.is_empty() || line.starts_with("//") || line.contains("^ SE") {
            return Line::Filler;
        }
        if let Some(row) = Row::read(line) {
            return if is_taken_out(line) { Line::Filler } else { Line::Instruction(row) };
        }
        let lower = line.to_ascii_lowercase();
        if let Some(heading) = heading(line, &lower) {
            return heading;
        }
        let repeats = lower.split_once("(then repeated").map(|(_, rest)| rest.split_whitespace().next());
        let has_cut_words = || {
            let comment = line.split_once(';').or_else(|| line.split_once("//")).map_or("", |(_, rest)| rest.trim());
            comment.len() > 3 && comment.chars().all(|it| it.is_ascii_hexdigit() || it == ' ' || it == ':')
        };
        if let Some(count) = repeats {
            count
                .filter(|count| is_number(count))
                .map_or(Line::Broken, |it| Line::Repeat(it.parse().unwrap_or(u64::MAX)))
        } else if let Some(label) = label(line) {
            Line::Label(label)
        } else if let Some(words) = line.rsplit_once(']').and_then(|(_, words)| Words::whole(words)) {
            Line::Constants(words)
        } else if let Some(words) = Words::whole(line) {
            Line::Wrapped(words)
        } else if lower.starts_with("(invalid instruction)") || mnemonic(line).is_some() && has_cut_words() {
            Line::Broken
        } else if mnemonic(line).is_some() {
            Line::Instruction(Row { text: instruction_in(line), ..Row::default() })
        } else if matches!(lower.as_bytes(), [b'.', b'a'..=b'z', ..] | b"...") {
            Line::Directive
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

/// The name in `name:`. Only ACO's may have something before it.
fn label(line: &str) -> Option<&str> {
    let code = line.split([';', '/']).next()?.trim_end().strip_suffix(':')?;
    let name = code.rsplit(char::is_whitespace).next()?;
    let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte));
    (is_block(name) || is_name && name == code).then_some(name)
}

/// Whether it is one of ACO's labels.
pub(super) fn is_block(name: &str) -> bool {
    name.split_at_checked(2).is_some_and(|(start, number)| start.eq_ignore_ascii_case("BB") && is_number(number))
}

fn heading<'a>(line: &'a str, lower: &str) -> Option<Line<'a>> {
    let after = |start: &str| lower.starts_with(start).then(|| line[start.len()..].trim());
    if lower.ends_with("/* constant data */") {
        Some(Line::ConstantsHeading)
    } else if lower.ends_with("disasm:") {
        Some(Line::ListingHeading)
    } else if let Some(name) = after("dump of assembler code for function ") {
        Some(Line::Title(name.trim_end_matches(':'), None))
    } else if let Some(name) = after("shader ").filter(|name| !name.contains([' ', ':'])) {
        Some(Line::Title(name, None))
    } else if is_table_heading(lower) {
        Some(Line::TableHeading)
    } else if lower == "pgm_mem:" {
        Some(Line::Title("", None))
    } else if let Some((_, rest)) = line.split_once("\t; ").filter(|_| line.starts_with(|it: char| it.is_ascii_digit()))
    {
        // rocprofv3 has a row for each kernel's name.
        Some(Line::Title(rest.split('\t').next()?, None))
    } else if let Some((_, lanes)) = lower.split_once("wave_size(") {
        Wave::from_lanes(lanes.get(..2)?.parse().ok()?).map(Line::WaveSize)
    } else {
        let symbol = line.trim_start_matches(|it: char| it.is_ascii_hexdigit()).trim_start();
        symbol.strip_prefix('<')?.strip_suffix(">:").map(Line::Symbol)
    }
}

fn is_table_heading(lower: &str) -> bool {
    let has = |name| lower.split([',', ';', '\t']).any(|column| column.trim_matches([' ', '"']) == name);
    has("vaddr") && has("instruction") || has("opcode") && has("binary encoding")
}

/// `lib.so(bundle 0): gfx1100, code object version 6` or `kernel, wave32, 144 bytes`.
fn own_heading(comment: &str) -> Option<Line<'static>> {
    if let Some((kind, rest)) = comment.split_once(", wave")
        && ["kernel", "shader", "function", "code with no name"].contains(&kind)
    {
        return Some(Line::Title("", Some(Wave::from_lanes(rest.get(..2)?.parse().ok()?)?)));
    }
    let (target, kind) = comment.rsplit_once(": ")?.1.split_once(", ")?;
    kind.contains("code object").then(|| target.parse().ok().map(Line::Target))?
}

/// The name and the wave size in a line such as `Pixel Shader - annotated disassembly:` or `## vertex, wave32`.
pub(super) fn mesa_title(line: &str) -> (&str, Option<Wave>) {
    let line = line.trim_start_matches(['#', ' ']).trim_end_matches(':').trim_end_matches(" - annotated disassembly");
    let wave =
        line.rsplit_once(", wave").and_then(|(name, lanes)| Some((name, Wave::from_lanes(lanes.parse().ok()?)?)));
    wave.map_or((line, None), |(name, wave)| (name, Some(wave)))
}
