//! Wraps a line in a function that gives it its variables. Opcodes whose functions are the same share one.

use std::collections::HashMap;
use std::fmt::Write;

use wavelens_isa_gen::{Parameter, Signature};

use crate::lines::Meaning;
use crate::types::Type;

const SOURCES: [&str; 3] = ["a", "b", "c"];

/// The variables that do not come from operands.
const SURROUNDINGS: [(&str, &str); 6] = [
    ("lane", "input.lane"),
    ("element", "context.element"),
    ("format", "context.format"),
    ("bitop", "context.bitop"),
    ("ieee", "context.mode.is_ieee()"),
    ("vcc", "input.mask"),
];

/// Whether an opcode works on scalar integers. Scalar floats are computed as one lane.
pub fn is_scalar(signature: &Signature) -> bool {
    let is_float = |parameter: &Parameter| Type::parse(&parameter.ty).is_ok_and(Type::is_float);
    signature.format.starts_with("sop") && !signature.parameters.iter().any(is_float)
}

fn destination(signature: &Signature) -> Option<&Parameter> {
    signature.parameters.iter().find(|it| it.writes && it.field.ends_with("dst") && it.ty != "mask")
}

fn sources(signature: &Signature) -> impl Iterator<Item = &Parameter> {
    let is_named = |it: &&Parameter| it.field.starts_with("src") || !it.writes && it.field != "exec";
    signature.parameters.iter().filter(is_named).filter(|it| !it.ty.is_empty() && it.ty != "mask")
}

fn mentions(text: &str, variable: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == variable)
}

#[derive(Default)]
pub struct Functions {
    pub source: String,
    names: HashMap<String, String>,
}

impl Functions {
    /// Defines an item in which `$` stands for its name, unless it exists, and gives that name.
    fn define(&mut self, item: String, place: &str) -> String {
        let name = format!("Line{}", self.names.len());
        let added = self.names.entry(item).or_insert_with_key(|item| {
            writeln!(self.source, "// {place}\n{}", item.replace('$', &name)).ok();
            name
        });
        added.clone()
    }

    /// The name of a `ScalarLine`.
    pub fn scalar(&mut self, signature: &Signature, meaning: &Meaning) -> Result<String, String> {
        let variable = |name: &str| format!("Variable::{}{}", name[..1].to_uppercase(), &name[1..]);
        let load = |name| format!("store.read(places, {})", variable(name));
        let mut variables = Vec::new();
        for (index, source) in sources(signature).enumerate() {
            let ty = Type::parse(&source.ty)?;
            let read = ty.read(&load(SOURCES[index]), index);
            // A constant of 16 bits is extended to the 32 of the register that it meets.
            let extended = if source.field == "simm16" { ty.rust().replace("16", "32") } else { ty.rust() };
            variables.push(format!("let {} = {read} as {extended};", SOURCES[index]));
        }
        let find = |field| signature.parameters.iter().find(|parameter| parameter.field == field);
        let mut results = Vec::new();
        for (name, parameter) in [("d", destination(signature)), ("exec", find("exec")), ("scc", find("scc"))] {
            let Some(parameter) = parameter else { continue };
            let (rust, read, write) = if name == "scc" {
                ("bool".into(), load(name) + " != 0", "scc.into()".into())
            } else {
                let ty = Type::parse(&parameter.ty)?;
                (ty.rust(), ty.read(&load(name), 0), ty.write(name))
            };
            variables.push(declare(name, &rust, parameter.reads.then_some(&read)));
            results.extend(parameter.writes.then(|| format!("store.write(places, {}, {write});", variable(name))));
        }
        let body = format!("{}\n{};\n{}", variables.join("\n"), meaning.text, results.join("\n"));
        let run =
            format!("#[inline(always)]\nfn run<S: ScalarStore>(store: &mut S, places: &S::Places) {{\n{body}\n}}");
        Ok(self.define(format!("struct $;\nimpl ScalarLine for $ {{\n{run}\n}}"), &meaning.place))
    }

    /// The call that hands a `Lanewise` to the visitor.
    pub fn lanewise(&mut self, signature: &Signature, meaning: &Meaning, text: &str) -> Result<String, String> {
        // A scalar compare is the vector compare of one lane.
        let text = text.replace("scc =", "d =");
        let by_element = ["each", "pairs", "slides"].iter().any(|word| meaning.has(word));
        let rounds = meaning.has("rounds");
        let seen = |ty: Type| if rounds && ty.is_float() { format!("Rounded<{}>", ty.rust()) } else { ty.rust() };
        let read = |ty: Type, index: usize| match ty.read(&format!("input.values[{index}]"), index) {
            read if rounds && ty.is_float() => format!("round.of({read})"),
            read => read,
        };

        let (mut variables, mut words) = (Vec::new(), [0; 4]);
        if rounds {
            variables.push("let round = context.rounding;".into());
        }
        let dst = destination(signature);
        let result = dst.map(|dst| Type::parse(&dst.ty)).transpose()?;
        let result = result.map(|ty| {
            if by_element {
                ty.element()
            } else if ty.is_packed() {
                Type::WORD
            } else {
                ty
            }
        });
        for (index, source) in sources(signature).enumerate().filter(|&(index, _)| mentions(&text, SOURCES[index])) {
            let ty = match Type::parse(&source.ty)? {
                _ if meaning.has("bits") => Type::WORD,
                ty if by_element && !(meaning.has("slides") && index < 2) => ty.element(),
                ty => ty,
            };
            words[index] = ty.words();
            variables.push(format!("let {}: {} = {};", SOURCES[index], seen(ty), read(ty, index)));
        }
        let bits = match result {
            Some(ty) => {
                let is_read = dst.is_some_and(|dst| dst.reads) && mentions(text.trim_start_matches("d ="), "d");
                words[3] = if is_read { ty.words() } else { 0 };
                variables.push(declare("d", &seen(ty), is_read.then_some(&read(ty, 3))));
                ty.write(if rounds { "d.value" } else { "d" })
            }
            None => {
                variables.push(declare("d", "bool", None));
                "0".into()
            }
        };
        for (name, value) in SURROUNDINGS.iter().filter(|(name, _)| mentions(&text, name)) {
            variables.push(format!("let mut {name} = {value};"));
        }
        let reads_mask = signature.parameters.iter().any(|it| it.field == "mask" || it.field == "vcc");
        let has_carry = signature.parameters.iter().any(|it| it.writes && it.ty == "mask");
        let mask = if result.is_none() {
            "d"
        } else if has_carry {
            "vcc"
        } else {
            "false"
        };

        let item = format!(
            "#[derive(Clone, Copy, Default)] struct $;\nimpl Lanewise for $ {{\n\
             const READS: [usize; 4] = {words:?};\nconst WRITES: usize = {};\n\
             const READS_MASK: bool = {reads_mask};\nconst WRITES_MASK: bool = {};\n\
             #[inline(always)] fn lane(&self, input: Input, context: &Context) -> Output {{\n\
             {}\n{text};\nOutput {{ value: {bits}, mask: {mask} }}\n}}\n}}",
            result.map_or(0, Type::words),
            result.is_none() || has_carry,
            variables.join("\n"),
        );
        let method = if rounds { "visit_rounding" } else { "visit" };
        Ok(format!("visitor.{method}::<{}>()", self.define(item, &meaning.place)))
    }
}

/// A variable with no value makes the compiler check that the line assigns one.
fn declare(name: &str, ty: &str, value: Option<&String>) -> String {
    value.map_or_else(|| format!("let {name}: {ty};"), |value| format!("let mut {name}: {ty} = {value};"))
}
