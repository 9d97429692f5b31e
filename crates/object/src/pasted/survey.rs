//! Tells a listing from source, and from other text.

use super::line::{Line, lines};
use super::shape::{Writer, mnemonic};
use super::tidy::plain;

/// A listing that is not part of a driver's log shows within so many bytes.
const HEAD: usize = 32 << 10;

/// How much a file looks like a listing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Survey {
    listed: usize,
    /// The statements with neither words nor an address.
    plain: usize,
    is_from_aco: bool,
    has_aco_heading: bool,
    is_table: bool,
    has_title: bool,
    has_unassemblable: bool,
    /// It has directives, or symbols of which only their uses tell whether they start functions.
    has_structure: bool,
}

impl Survey {
    /// Looks at a file's lines.
    pub fn of(bytes: &[u8]) -> Survey {
        let mut survey = Survey::default();
        let is_utf16 = encoding_rs::Encoding::for_bom(bytes).is_some_and(|(found, _)| found != encoding_rs::UTF_8);
        if !is_utf16 && bytes[..bytes.len().min(64)].contains(&0) {
            return survey;
        }
        let is_whole = is_utf16 || bytes.len() <= HEAD || may_be_a_log(bytes);
        for (_, line) in lines(&plain(if is_whole { bytes } else { &bytes[..HEAD] })) {
            survey.add(line);
        }
        survey
    }

    fn add(&mut self, line: Line) {
        match line {
            Line::Instruction(row) if let Some(writer) = row.writer => {
                self.listed += 1;
                self.is_from_aco |= writer == Writer::Aco;
                self.has_unassemblable |=
                    writer == Writer::Tool || writer == Writer::Aco && mnemonic(row.text).is_none();
            }
            Line::Instruction(_) | Line::Broken => self.plain += 1,
            Line::Directive => (self.plain, self.has_structure) = (self.plain + 1, true),
            Line::Symbol(_) => self.has_structure |= self.listed > 0,
            Line::TableHeading => (self.is_table, self.has_unassemblable) = (true, true),
            Line::ListingHeading => self.has_aco_heading = true,
            Line::Other(text) => self.has_aco_heading |= text.starts_with("ACO shader stage"),
            Line::Title(name, _) => self.has_title |= !name.is_empty(),
            Line::Repeat(_) | Line::Constants(_) => self.has_unassemblable = true,
            _ => {}
        }
    }

    /// Whether it is a listing or a log, and not source with a number in some comments.
    pub fn is_listing(self) -> bool {
        self.is_table
            || self.has_title && self.plain > 0 && !self.has_structure
            || self.listed > if self.has_aco_heading { 0 } else { self.plain }
    }

    /// Whether it is a listing with lines that no assembler takes, so that it is not source under any name.
    pub fn is_only_a_listing(self) -> bool {
        self.is_listing() && (self.has_aco_heading || self.has_title || self.has_unassemblable)
    }

    /// Whether it is a listing of Mesa's shader compiler.
    pub fn is_from_aco(self) -> bool {
        self.is_listing() && self.is_from_aco
    }

    /// Whether it is a listing of which the assembler would make no more than [`shaders`](super::shaders) does.
    pub fn is_best_as_listing(self) -> bool {
        self.is_only_a_listing() || self.is_from_aco() || self.is_listing() && !self.has_structure
    }
}

/// A quick test for a line of umr's or ACO's, which spares other large texts the survey.
fn may_be_a_log(bytes: &[u8]) -> bool {
    let has_word = |at: usize| {
        let rest = &bytes[at + 1..];
        let start = rest.iter().position(|byte| b" \t\xc2\xa0".iter().all(|space| space != byte)).unwrap_or(0);
        rest[start..].iter().take_while(|digit| digit.is_ascii_hexdigit()).count() == 8
            && rest.get(start + 8) != Some(&b':')
    };
    memchr::memchr_iter(b';', bytes).any(has_word) || memchr::memmem::find(bytes, b"pgm[").is_some()
}
