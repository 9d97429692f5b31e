//! Finds ACO's listings in pasted text or a driver's log, and makes code of their words.

use std::sync::Arc;

use bytes::Bytes;
use rustc_hash::FxHashMap;
use wavelens_base::{Error, Result, limits};
use wavelens_isa::{Target, Wave};

use super::evidence::{self, Fit, Pasted};
use super::line::{self, Line, Words};
use crate::container::{Origin, Part};
use crate::{CodeObject, Input, Options, input};

/// What is kept of one pasted listing beside its code.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Excerpt {
    /// The line on which it starts, from 1.
    pub first_line: usize,
    /// Its constant data. A listing does not say how far behind the code that lies.
    pub constants: Vec<u32>,
    /// The address of the first word of each line that has code, and the line's number.
    lines: Vec<(u64, usize)>,
}

impl Excerpt {
    /// The line that holds the word at `address`.
    pub fn line_at(&self, address: u64) -> usize {
        let before = &self.lines[..self.lines.partition_point(|&(start, _)| start <= address)];
        before.last().map_or(self.first_line, |&(_, line)| line)
    }
}

/// How much a file looks like ACO's output.
#[derive(Clone, Copy, Debug, Default)]
pub struct Survey {
    with_words: usize,
    without_words: usize,
    has_heading: bool,
    has_unassemblable: bool,
}

impl Survey {
    /// Looks at a file's lines.
    pub fn of(bytes: &[u8]) -> Survey {
        let mut survey = Survey::default();
        let is_utf16 = encoding_rs::Encoding::for_bom(bytes).is_some_and(|(found, _)| found != encoding_rs::UTF_8);
        if !is_utf16 && (bytes[..bytes.len().min(64)].contains(&0) || !has_word_in_comment(bytes)) {
            return survey;
        }
        for (_, line) in lines(&decode(bytes)) {
            match line {
                Line::Instruction { text, .. } => {
                    survey.with_words += 1;
                    survey.has_unassemblable |= text.is_empty();
                }
                Line::Wordless => survey.without_words += 1,
                Line::ListingHeading => survey.has_heading = true,
                Line::Other(text) => survey.has_heading |= text.starts_with("ACO shader stage"),
                Line::Repeat(_) | Line::Constants(_) => survey.has_unassemblable = true,
                _ => {}
            }
        }
        survey
    }

    /// Whether it is a listing or a log, and not source with a number in some comments.
    pub fn is_listing(self) -> bool {
        self.with_words > if self.has_heading { 0 } else { self.without_words }
    }

    /// Whether it is a listing with lines that no assembler takes, so that it is not source under any name.
    pub fn is_only_a_listing(self) -> bool {
        self.is_listing() && (self.has_heading || self.has_unassemblable)
    }
}

/// A quick test that spares other large texts the survey.
fn has_word_in_comment(bytes: &[u8]) -> bool {
    memchr::memchr_iter(b';', bytes).any(|at| {
        let rest = &bytes[at + 1..];
        let start = rest.iter().position(|byte| b" \t\xc2\xa0".iter().all(|space| space != byte)).unwrap_or(0);
        rest[start..].iter().take_while(|digit| digit.is_ascii_hexdigit()).count() == 8
            && rest.get(start + 8) != Some(&b':')
    })
}

/// Web pages keep a listing's columns with no-break spaces.
fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace('\u{a0}', " ")
}

fn lines(text: &str) -> impl Iterator<Item = (usize, Line<'_>)> {
    (1..).zip(input::lines(text).map(Line::parse))
}

/// Each shader of a listing or a log, as bare code with ACO's labels. Only the words count, not the text beside them.
///
/// An error need not be the last item.
pub fn shaders(input: &Input, options: Options) -> Vec<Result<CodeObject>> {
    let text = decode(input.bytes());
    let found = divide(&text).and_then(|shaders| {
        let fit = Fit::new(shaders.iter().flat_map(Shader::pasted));
        let Some(target) = options.target else {
            let hint = fit.families().map_or(String::new(), |families| format!(" (its text fits {families})"));
            return Err(Error::usage(format_args!(
                "a listing of Mesa's ACO names no processor; give the chip with `-t`, as in `-t navi21` or `-t gfx1030`{hint}"
            )));
        };
        options.wave.map(|wave| target.with_wave(wave)).transpose()?;
        let mut found = Vec::new();
        if let Some(families) = fit.rules_out(target.processor).then(|| fit.families()).flatten() {
            found.push(Err(Error::usage(format_args!("its text fits {families}, not {}", target.processor))));
        }
        for shader in shaders {
            let wave = options.wave.or_else(|| shader.wave(target));
            let target = wave.and_then(|wave| target.with_wave(wave).ok()).unwrap_or(target);
            found.extend(shader.check_branches(target).err().map(Err));
            found.push(Ok(shader.into_object(input.name(), target)));
        }
        Ok(found)
    });
    let found = found.unwrap_or_else(|error| vec![Err(error)]);
    found.into_iter().map(|item| item.map_err(|error| error.in_file(input.name()))).collect()
}

/// One listing on its way in.
#[derive(Default)]
struct Shader<'a> {
    title: &'a str,
    code: Vec<u8>,
    labels: Vec<(u64, &'a str)>,
    /// The offset and the text of each instruction that has a line of its own.
    texts: Vec<(usize, &'a str)>,
    is_past_code: bool,
    excerpt: Excerpt,
}

/// A listing ends at the first line that is no part of one.
fn divide(text: &str) -> Result<Vec<Shader<'_>>> {
    let (mut shaders, mut open): (Vec<Shader>, Option<Shader>) = (Vec::new(), None);
    let (mut title, mut previous, mut repeated) = ("", "", 0u64);
    for (number, line) in lines(text) {
        let refusal = |why: &str| Error::damaged(format_args!("line {number}: {why}"));
        let (ends_one, is_code) = match line {
            Line::Label(name) => (name.eq_ignore_ascii_case("BB0"), true),
            Line::Instruction { is_first, .. } => {
                (is_first && open.as_ref().is_some_and(|it| !it.code.is_empty()), true)
            }
            Line::ListingHeading | Line::Other(_) => (true, false),
            _ => (false, false),
        };
        shaders.extend(open.take_if(|shader| ends_one || is_code && shader.is_past_code));
        if is_code && open.is_none() {
            let excerpt = Excerpt { first_line: number, ..Excerpt::default() };
            open = Some(Shader { title: std::mem::take(&mut title), excerpt, ..Shader::default() });
        }
        match (line, &mut open) {
            (Line::Other(text), _) => {
                let is_title = text.contains(" Shader") && text.ends_with([':', 'm']) || line::title(text).1.is_some();
                (title, previous) = (if is_title { text } else { "" }, text);
            }
            (Line::ListingHeading, _) => title = std::mem::take(&mut previous),
            (_, None) | (Line::Filler, _) => {}
            (Line::Label(name), Some(shader)) => shader.labels.push((shader.code.len() as u64, name)),
            (Line::ConstantsHeading, Some(shader)) => shader.is_past_code = true,
            (Line::Constants(words) | Line::Wrapped(words), Some(shader)) if shader.is_past_code => {
                shader.excerpt.constants.extend(words.values());
            }
            (Line::Instruction { text, words, .. }, Some(shader)) => {
                shader.texts.push((shader.code.len(), text));
                shader.add(words, number);
            }
            (Line::Wrapped(words), Some(shader)) => shader.add(words, number),
            (Line::Repeat(count), Some(shader)) => {
                let Some(&(start, _)) = shader.texts.last() else {
                    return Err(refusal("the instruction to repeat is missing"));
                };
                let last = shader.code[start..].to_vec();
                repeated = repeated.saturating_add(count.saturating_mul(last.len() as u64));
                limits::REPEATED_BYTES.check(repeated)?;
                shader.excerpt.lines.push((shader.code.len() as u64, number));
                shader.code.extend(last.repeat(count as usize));
            }
            (Line::Wordless | Line::Constants(_), Some(_)) => {
                return Err(refusal(
                    "expected `; ` and words of eight digits, since only the words of a listing are read; \
                     to assemble edited text instead, name the file `.s`",
                ));
            }
        }
    }
    shaders.extend(open);
    shaders.retain(|shader| !shader.code.is_empty());
    if shaders.is_empty() { Err(Error::unsupported("holds no listing of Mesa's ACO")) } else { Ok(shaders) }
}

impl Shader<'_> {
    fn add(&mut self, words: Words, line: usize) {
        self.excerpt.lines.push((self.code.len() as u64, line));
        self.code.extend(words.values().flat_map(u32::to_le_bytes));
    }

    fn pasted(&self) -> impl Iterator<Item = Pasted<'_>> {
        self.texts.iter().map(|&(offset, text)| Pasted { text, code: &self.code[offset..] })
    }

    fn wave(&self, target: Target) -> Option<Wave> {
        (line::title(self.title).1)
            .or_else(|| evidence::wave_of_text(target, self.pasted()))
            .or_else(|| evidence::wave_of_code(target, &self.code))
    }

    /// Fails if a branch does not reach the label that it names, which shows that lines were lost or added.
    fn check_branches(&self, target: Target) -> Result<()> {
        // Where the driver's disassembler lost step, ACO prints labels late.
        if self.texts.iter().any(|(_, text)| text.is_empty()) {
            return Ok(());
        }
        let labels: FxHashMap<_, _> = self.labels.iter().map(|&(address, name)| (name, address)).collect();
        for &(offset, text) in &self.texts {
            let name = text.rsplit(' ').next().unwrap_or_default();
            let reached = || target.decode(&self.code[offset..])?.branch_target(offset as u64);
            if labels.get(name).is_some_and(|&address| reached().is_some_and(|reached| reached != address)) {
                let line = self.excerpt.line_at(offset as u64);
                return Err(Error::damaged(format_args!(
                    "line {line}: the words of this branch do not lead to {name}; lines between them were lost or added"
                )));
            }
        }
        Ok(())
    }

    fn into_object(self, file: &str, target: Target) -> CodeObject {
        let owned = |name: &str| Bytes::copy_from_slice(name.as_bytes());
        let origin = Origin::new(file).then(Part::Listing(Arc::new(self.excerpt)), 0..self.code.len() as u64);
        let labels = self.labels.iter().map(|&(address, name)| (address, owned(name)));
        CodeObject::shader(origin, self.code.into(), target, owned(line::title(self.title).0), labels)
    }
}
