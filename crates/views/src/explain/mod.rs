//! What an instruction does and what its bits mean, which forms a mnemonic has, and what a rule or a directive is.

mod diagram;
mod directive;
mod generations;
mod json;
mod matrix;
mod meaning;
mod page;
mod text;

pub use directive::Directive;
pub use generations::{Reading, Shared};

use wavelens_analysis::check::Rule;
use wavelens_base::{Error, ErrorKind, Result, limits};
use wavelens_isa::{
    Access, Diagnostic, Instruction, Mnemonic, Place, Processor, Target, Wave, name_processors, nearest,
};
use wavelens_object::{Options, input};
use wildmatch::WildMatch;

/// An answer to a question about an instruction.
#[derive(Clone, Debug)]
pub enum Explanation {
    /// One instruction of one target, field by field.
    Instruction(Instruction),
    /// The forms and modifiers that a mnemonic has on a target.
    Mnemonic(Mnemonic, Target),
    /// What the processors make of some words or text, where no target was given.
    Readings(Vec<Shared<Reading>>),
    /// The mnemonics that fit a pattern, each with the target that it is shown for.
    Matches(Vec<(Mnemonic, Target)>),
    /// A rule of the checker.
    Rule(&'static Rule),
    /// A directive of the assembler.
    Directive(Directive),
}

impl Explanation {
    /// Explains words or bytes in hexadecimal, a line of a listing, the text of an instruction, a mnemonic, a pattern such
    /// as `v_mfma*`, a rule's name or a directive. Words that hold several instructions give an explanation for each.
    pub fn of(question: &str, Options { target, wave }: Options) -> Result<Vec<Explanation>> {
        let target = target.map(|target| target.with_wave(wave.unwrap_or(target.wave))).transpose()?;
        Ok(match (Question::read(question)?, target) {
            (Question::Code(code), Some(target)) => {
                target.instructions(&code).map(|(_, instruction)| Explanation::Instruction(instruction)).collect()
            }
            (Question::Code(code), None) => {
                let read =
                    |target: Target| Some(target.instructions(&code).map(|(_, instruction)| instruction).collect());
                vec![Explanation::Readings(generations::readings(wave, read))]
            }
            (Question::Directive(name), _) => {
                Directive::find(name, target.map(|it| it.processor))?.into_iter().map(Explanation::Directive).collect()
            }
            (Question::Rule(name), _) => vec![Explanation::Rule(find_rule(name)?)],
            (Question::Pattern(pattern), _) => vec![Explanation::Matches(matches(pattern, target, wave)?)],
            (Question::Text(text), _) => vec![Explanation::of_text(text, target, wave)?],
        })
    }

    /// For a person, at most 100 columns wide but for a long instruction; with escape sequences if `coloured`.
    pub fn to_text(&self, coloured: bool) -> String {
        text::render(self, coloured)
    }

    /// Its line of JSON, without the line break. It is safe to print.
    pub fn to_json_line(&self) -> String {
        wavelens_base::json::line(&self.to_json()).to_string()
    }

    /// As one JSON object.
    pub fn to_json(&self) -> serde_json::Value {
        json::render(self)
    }

    fn of_text(text: &str, target: Option<Target>, wave: Option<Wave>) -> Result<Explanation> {
        let is_one_word = !text.contains(char::is_whitespace);
        let Some(target) = target else {
            if is_one_word {
                let mnemonic = find_mnemonic(text)?;
                return Ok(Explanation::Mnemonic(mnemonic, usual_target(mnemonic, wave).ok_or_else(|| unknown(text))?));
            }
            let assemble = |target: Target| Some(vec![target.assemble(text).ok()?]);
            let readings = generations::readings(wave, assemble);
            if readings.iter().all(|reading| reading.value.is_none()) {
                let mnemonic = find_mnemonic(text.split_whitespace().next().unwrap_or(text))?;
                let newest = generations::processors().filter(|&processor| mnemonic.exists_on(processor)).last();
                let target = generations::target(newest.ok_or_else(|| unknown(text))?, wave);
                target.assemble(text).map_err(|fault| refusal(text, &fault))?;
            }
            return Ok(Explanation::Readings(readings));
        };
        match target.assemble(text) {
            Ok(instruction) => Ok(Explanation::Instruction(instruction)),
            Err(_) if is_one_word => {
                let mnemonic = find_mnemonic(text)?;
                let renamed = mnemonic.renamed_on(target.processor).ok_or_else(|| {
                    let others = name_processors(|other| mnemonic.renamed_on(other).is_some()).unwrap_or_default();
                    Error::usage(format_args!("{} has no `{mnemonic}`; it is on {others}", target.processor))
                })?;
                Ok(Explanation::Mnemonic(renamed, target))
            }
            Err(fault) => Err(refusal(text, &fault)),
        }
    }
}

/// The newest processor that spells a mnemonic so, of the usual ones, which have both wave sizes or only the larger.
fn usual_target(mnemonic: Mnemonic, wave: Option<Wave>) -> Option<Target> {
    let newest = generations::processors().filter(|&it| spells(it, mnemonic)).max_by_key(|it| (it.has_wave64(), *it));
    Some(generations::target(newest?, wave))
}

fn spells(processor: Processor, mnemonic: Mnemonic) -> bool {
    mnemonic.renamed_on(processor) == Some(mnemonic)
}

fn matches(pattern: &str, target: Option<Target>, wave: Option<Wave>) -> Result<Vec<(Mnemonic, Target)>> {
    let wild = WildMatch::new(&pattern.to_ascii_lowercase());
    let mut found =
        Vec::from_iter(Mnemonic::all().filter(|it| wild.matches(it.name())).filter_map(|it| match target {
            Some(target) => Some((it.renamed_on(target.processor)?, target)),
            None => Some((it, usual_target(it, wave)?)),
        }));
    found.sort_by_key(|(mnemonic, _)| mnemonic.name());
    found.dedup();
    let whose = target.map_or("no processor has an".into(), |target| format!("{} has no", target.processor));
    if found.is_empty() {
        Err(Error::usage(format_args!("{whose} instruction that fits `{pattern:.60}`")))
    } else {
        Ok(found)
    }
}

enum Question<'a> {
    Directive(&'a str),
    Rule(&'a str),
    Pattern(&'a str),
    Code(Vec<u8>),
    Text(&'a str),
}

impl Question<'_> {
    fn read(question: &str) -> Result<Question<'_>> {
        let line = question.trim_start_matches('\u{feff}').trim();
        // A listing's margin is a comment before the instruction.
        let line = line.strip_prefix("/*").and_then(|rest| rest.split_once("*/")).map_or(line, |(_, rest)| rest.trim());
        let text = line.split([';', '#']).next().and_then(|text| text.split("//").next()).unwrap_or_default().trim();
        let first = text.split_whitespace().next().unwrap_or_default();
        // A finding names its rule as in `error[missing-wait]`.
        let rule = first.split_once('[').and_then(|(_, rest)| rest.split_once(']')).map_or(text, |(inside, _)| inside);
        let is_hyphenated = rule.contains('-') && rule.split('-').all(|word| word.chars().all(char::is_alphanumeric));
        if first.starts_with('.') {
            return Ok(Question::Directive(first));
        } else if find_rule(rule).is_ok() || is_hyphenated && input::hex::parse(line.as_bytes()).is_err() {
            return Ok(Question::Rule(rule));
        } else if first == text && text.contains(['*', '?']) {
            return Ok(Question::Pattern(text));
        }
        let is_name = first.starts_with(|c: char| c.is_ascii_alphabetic())
            && (first.contains('_') || !first.contains(|c: char| c.is_ascii_digit()));
        match input::hex::parse(line.as_bytes()) {
            Ok(code) if code.len() as u64 > 4 * limits::EXPLAINED_WORDS.most => Err(Error::new(
                ErrorKind::Limit,
                format_args!("`explain` takes at most {} words; `dis -x` lists more", limits::EXPLAINED_WORDS.most),
            )),
            Ok(code) => Ok(Question::Code(code)),
            Err(_) if is_name && line.lines().count() > 1 => Err(Error::usage("give the text of one instruction")),
            Err(_) if is_name => Ok(Question::Text(text)),
            Err(error) => Err(error),
        }
    }
}

/// A mnemonic in any letter case, with or without the suffix of a form.
fn find_mnemonic(word: &str) -> Result<Mnemonic> {
    let name = word.to_ascii_lowercase();
    Mnemonic::find_suffixed(&name).ok_or_else(|| unknown(&name))
}

fn unknown(name: &str) -> Error {
    let mut near = nearest(name, Mnemonic::all().map(Mnemonic::name), 3);
    if near.is_empty() {
        near.extend(Mnemonic::all().map(Mnemonic::name).filter(|known| known.starts_with(name)).take(3));
    }
    let advice = if near.is_empty() { String::new() } else { format!("; did you mean {}?", near.join(" or ")) };
    Error::usage(format_args!("no processor has an instruction `{name:.60}`{advice}"))
}

fn refusal(text: &str, fault: &Diagnostic) -> Error {
    let part = if let Some(Place::Text(range)) = &fault.place { text.get(range.clone()) } else { None };
    Error::usage(format_args!("`{:.60}`: {fault}", part.filter(|part| !part.is_empty()).unwrap_or(text)))
}

/// The registers that an instruction reads, or that it writes, once each.
fn accessed(instruction: &Instruction, writes: bool) -> Vec<Access> {
    let mut all: Vec<Access> = Vec::new();
    instruction.accesses(|access| {
        let is_new = all.iter().all(|known| known.registers != access.registers);
        if is_new && if writes { access.writes } else { access.reads } {
            all.push(access);
        }
    });
    all.sort_by_key(|access| access.implicit);
    all
}

/// One of `check`, or else of `run`.
fn find_rule(name: &str) -> Result<&'static Rule> {
    Rule::find(name).or_else(|error| Rule::find_of_runs(name).map_err(|_| error))
}
