//! Reads the description, and gives each opcode its line.

use std::error::Error;
use std::fs;
use std::path::Path;

use wavelens_isa_gen::Signature;
use wavelens_isa_gen::patterns::{expand, fits};

/// What the description says of one opcode.
#[derive(Clone)]
pub struct Meaning {
    pub text: String,
    /// What stands in for the text if the instruction has `clamp`.
    pub clamped: Option<String>,
    pub words: Vec<String>,
    /// The file and the line.
    pub place: String,
}

impl Meaning {
    pub fn has(&self, word: &str) -> bool {
        self.words.iter().any(|said| said == word)
    }

    /// Whether its text is Rust, and not a reason for having none.
    pub fn is_rust(&self) -> bool {
        !["idle", "routine", "refused"].iter().any(|word| self.has(word))
    }
}

/// The meaning of each opcode. It fails unless each has exactly one.
pub fn read(folder: &Path, opcodes: &[Signature]) -> Result<Vec<Meaning>, Box<dyn Error>> {
    let mut meanings: Vec<Option<Meaning>> = vec![None; opcodes.len()];
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.sort();
    for file in files.iter().filter(|file| file.extension().is_some_and(|it| it == "txt")) {
        let mut family = Vec::new();
        for (line, number) in fs::read_to_string(file)?.lines().zip(1..) {
            let place = format!("{}:{number}", file.display());
            if !line.trim().is_empty() && !line.starts_with('#') {
                let read = read_line(line, &place, opcodes, &mut family, &mut meanings);
                read.map_err(|cause| format!("{place}: {cause}"))?;
            }
        }
    }
    let left = meanings.iter().zip(opcodes).filter(|(meaning, _)| meaning.is_none());
    let left: Vec<_> = left.map(|(_, opcode)| opcode.names[0].as_str()).collect();
    if !left.is_empty() {
        return Err(format!("{}: no meaning and no reason for {}", folder.display(), left.join(", ")).into());
    }
    Ok(meanings.into_iter().flatten().collect())
}

/// `family` holds the opcodes of the line before, each with its choice.
fn read_line(
    line: &str,
    place: &str,
    opcodes: &[Signature],
    family: &mut Vec<(usize, usize)>,
    meanings: &mut [Option<Meaning>],
) -> Result<(), String> {
    let (head, text) = line.split_once("=>").ok_or("expected `=>`")?;
    let (patterns, words) = head.split_once('[').unwrap_or((head, ""));
    let words: Vec<_> = words.trim_end().trim_end_matches(']').split_whitespace().map(String::from).collect();
    let continues = patterns.trim().is_empty();
    if continues != (words == ["clamp"]) {
        return Err("a line has either patterns or `[clamp]`".into());
    }
    if !continues {
        *family = select(patterns, opcodes)?;
    }
    for &(opcode, choice) in family.iter() {
        let text = choose(text.trim(), choice)?;
        match &mut meanings[opcode] {
            Some(meaning) if continues => meaning.clamped = Some(text),
            // A sentence for a whole format leaves out the opcodes that have a better one.
            Some(earlier) if patterns.contains("format:") && words == ["routine"] && earlier.words == words => {}
            Some(earlier) => return Err(format!("{} has `{}` already", earlier.place, opcodes[opcode].names[0])),
            free => {
                // Packed math shares the lines of its plain kin.
                let is_packed = opcodes[opcode].names[0].starts_with("v_pk_");
                let words = words.iter().cloned().chain(is_packed.then(|| "each".into())).collect();
                *free = Some(Meaning { text, clamped: None, words, place: place.into() });
            }
        }
    }
    Ok(())
}

/// The opcodes that the patterns match, each with its place in the list between `<` and `>`.
fn select(patterns: &str, opcodes: &[Signature]) -> Result<Vec<(usize, usize)>, String> {
    let mut selected = Vec::new();
    for pattern in patterns.split_whitespace() {
        let listed = pattern.split_once('<').and_then(|(head, rest)| Some((head, rest.split_once('>')?)));
        let (head, (choices, tail)) = listed.unwrap_or((pattern, ("", "")));
        for (choice, part) in choices.split(',').enumerate() {
            let pattern = format!("{head}{part}{tail}");
            let spelled = expand(&pattern);
            let matches = |opcode: &Signature| {
                spelled.iter().any(|pattern| match pattern.strip_prefix("format:") {
                    Some(format) => fits(&opcode.format, format),
                    None => opcode.names.iter().any(|name| fits(name, pattern)),
                })
            };
            let before = selected.len();
            selected.extend((0..opcodes.len()).filter(|&index| matches(&opcodes[index])).map(|index| (index, choice)));
            if selected.len() == before {
                return Err(format!("`{pattern}` matches no opcode"));
            }
        }
    }
    Ok(selected)
}

/// Puts one item in the place of each list in braces. A brace with a space after it is Rust's own.
fn choose(text: &str, choice: usize) -> Result<String, String> {
    let mut parts = text.split('{');
    let mut chosen = String::from(parts.next().unwrap_or_default());
    for part in parts {
        match part.split_once('}').filter(|_| !part.starts_with(' ')) {
            Some((list, rest)) => {
                chosen += list.split(',').nth(choice).ok_or_else(|| format!("`{list}` has too few items"))?;
                chosen += rest;
            }
            None => chosen += &format!("{{{part}"),
        }
    }
    Ok(chosen)
}
