//! Turns the lines of `description/` into Rust. Its README defines their language.

mod functions;
mod lines;
mod types;

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use functions::Functions;
use lines::Meaning;

fn main() {
    println!("cargo::rerun-if-changed=description");
    if let Err(error) = generate() {
        println!("cargo::error={error}");
    }
}

fn generate() -> Result<(), Box<dyn Error>> {
    let opcodes = env::var("DEP_WAVELENS_ISA_DESCRIPTION")?;
    println!("cargo::rerun-if-changed={opcodes}");
    let signatures = wavelens_isa_gen::signatures(Path::new(&opcodes))?;
    let meanings = lines::read(Path::new("description"), &signatures)?;

    let mut functions = Functions::default();
    let (mut facts, mut scalar, mut lanewise) = (Arms::default(), Arms::default(), Arms::default());
    for (opcode, (signature, meaning)) in signatures.iter().zip(&meanings).enumerate() {
        let Meaning { text, clamped, words, place } = meaning;
        let flags: String = words.iter().map(|word| format!(".or(Words::{})", word.to_uppercase())).collect();
        facts.add(opcode, format!("Meaning {{ text: {text:?}, clamped: {clamped:?}, words: Words::NONE{flags} }}"));
        let located = |cause| format!("{place}: {}: {cause}", signature.names[0]);
        if !meaning.is_rust() {
            continue;
        }
        if functions::is_scalar(signature) {
            scalar.add(
                opcode,
                format!("Some(visitor.visit::<{}>())", functions.scalar(signature, meaning).map_err(located)?),
            );
            continue;
        }
        let mut visit = |text| functions.lanewise(signature, meaning, text).map_err(located);
        let plain = visit(text)?;
        match clamped {
            Some(text) => lanewise.add(opcode, format!("Some(if clamp {{ {} }} else {{ {plain} }})", visit(text)?)),
            None => lanewise.add(opcode, format!("Some({plain})")),
        }
    }

    let mut source = functions.source;
    writeln!(source, "pub fn facts(opcode: usize) -> Meaning {{ {} }}", facts.to_match("unreachable!()"))?;
    let head = "pub fn scalar<V: ScalarVisitor>(opcode: usize, visitor: V) -> Option<V::Output>";
    writeln!(source, "{head} {{ {} }}", scalar.to_match("None"))?;
    let head = "pub fn lanewise<V: Visitor>(opcode: usize, clamp: bool, visitor: V) -> Option<V::Output>";
    writeln!(source, "{head} {{ {} }}", lanewise.to_match("None"))?;
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("lines.rs"), source)?)
}

/// The opcodes that give each value.
#[derive(Default)]
struct Arms(BTreeMap<String, Vec<String>>);

impl Arms {
    fn add(&mut self, opcode: usize, value: String) {
        self.0.entry(value).or_default().push(opcode.to_string());
    }

    fn to_match(&self, otherwise: &str) -> String {
        let arms: String = self.0.iter().map(|(value, all)| format!("{} => {value},\n", all.join(" | "))).collect();
        format!("match opcode {{\n{arms}_ => {otherwise},\n}}")
    }
}
