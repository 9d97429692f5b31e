//! Traits: what each opcode is, stated by patterns of names and checked against the opcodes.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::description::Description;
use crate::opcodes::Opcode;
use crate::patterns::{expand, fits};
use crate::rows::{Error, Row};

/// Opcodes, by their indices.
type Set = BTreeSet<usize>;

struct Trait<'a> {
    name: &'a str,
    meaning: &'a str,
    /// The Rust type of its values, if it has any.
    value_type: Option<&'a str>,
    members: Set,
    /// The Rust source of each value, and the opcodes that have it.
    values: Vec<(String, Set)>,
}

struct Reader<'a> {
    description: &'a Description,
    opcodes: &'a [Opcode<'a>],
    traits: Vec<Trait<'a>>,
}

/// The source of a constant of `Traits` for each plain trait, and of a method of `Opcode` for each one with values.
pub fn to_rust(description: &Description, opcodes: &[Opcode]) -> Result<String, Error> {
    let mut reader = Reader { description, opcodes, traits: Vec::new() };
    for block in description.traits.chunk_by(|_, next| next.indented) {
        let read = reader.read(&block[0], &block[1..])?;
        reader.traits.push(read);
    }
    let (valued, plain): (Vec<_>, Vec<_>) = reader.traits.iter().partition(|it| it.value_type.is_some());
    if plain.len() > 64 {
        return Err(Error("the tables hold up to 64 traits without values".into()));
    }
    let (mut source, mut by_opcode) = (String::from("impl Traits {\n"), vec![0u64; opcodes.len()]);
    for (bit, Trait { name, meaning, members, .. }) in plain.into_iter().enumerate() {
        writeln!(source, "/// {meaning}\npub const {}: Traits = Traits(1 << {bit});", name.to_uppercase()).ok();
        members.iter().for_each(|&opcode| by_opcode[opcode] |= 1 << bit);
    }
    writeln!(source, "}}\nstatic TRAITS: [u64; {}] = {by_opcode:?};", opcodes.len()).ok();
    source += "#[allow(clippy::manual_range_patterns)]\nimpl Opcode {\n";
    for Trait { name, meaning, value_type, values, .. } in valued {
        let ty = value_type.unwrap_or_default();
        writeln!(
            source,
            "/// {meaning}\n#[doc(hidden)]\n#[inline]\npub fn {name}(self) -> Option<{ty}> {{\nmatch self.0 {{"
        )
        .ok();
        for (value, members) in values {
            let members: Vec<_> = members.iter().map(usize::to_string).collect();
            writeln!(source, "{} => Some({value}),", members.join(" | ")).ok();
        }
        source += "_ => None,\n}\n}\n";
    }
    Ok(source + "}\n")
}

impl<'a> Reader<'a> {
    fn read(&self, head: &'a Row, rows: &[Row]) -> Result<Trait<'a>, Error> {
        let [name, keyword, scope @ ..] = &head.words[..] else {
            return Err(head.error("expected a name, then `in` and units, or `for` and traits"));
        };
        let (name, value_type) = name.split_once(':').map_or((name.as_str(), None), |(name, ty)| (name, Some(ty)));
        if head.comment.is_empty() || rows.is_empty() {
            return Err(head.error("a trait needs a comment that says what it means, and patterns below it"));
        }
        let (allowed, is_for_all) = match keyword.as_str() {
            "in" => (self.in_units(scope, head)?, false),
            "for" => (self.with_traits(scope, head)?, true),
            _ => return Err(head.error("expected `in` and units, or `for` and traits")),
        };
        let mut read = Trait { name, meaning: &head.comment, value_type, members: Set::new(), values: Vec::new() };
        for row in rows {
            let arrow = row.words.iter().position(|word| word == "=>");
            if arrow.is_some() != value_type.is_some() {
                return Err(row.error("a row has `=>` and a value if its trait has a type, and only then"));
            }
            let members = self.select(&row.words[..arrow.unwrap_or(row.words.len())], row)?;
            if let Some(&stranger) = members.difference(&allowed).next() {
                return Err(row.error(format!("`{}` is not of {}", self.name(stranger), scope.join(" or "))));
            }
            if let Some(&again) = members.intersection(&read.members).next() {
                return Err(row.error(format!("an earlier row has `{}` already", self.name(again))));
            }
            read.members.extend(&members);
            read.values.extend(arrow.map(|arrow| (row.words[arrow + 1..].join(" "), members)));
        }
        match allowed.difference(&read.members).next() {
            Some(&left) if is_for_all => Err(head.error(format!("no row has `{}`", self.name(left)))),
            _ => Ok(read),
        }
    }

    fn name(&self, opcode: usize) -> &str {
        self.opcodes[opcode].newest_name
    }

    fn filter(&self, holds: impl Fn(&Opcode) -> bool) -> Set {
        (0..self.opcodes.len()).filter(|&index| holds(&self.opcodes[index])).collect()
    }

    fn in_units(&self, units: &[String], row: &Row) -> Result<Set, Error> {
        match units.iter().find(|&unit| !self.opcodes.iter().any(|opcode| opcode.unit == *unit)) {
            Some(unit) => Err(row.error(format!("`{unit}` is no unit"))),
            None => Ok(self.filter(|opcode| units.contains(&opcode.unit))),
        }
    }

    fn with_traits(&self, names: &[String], row: &Row) -> Result<Set, Error> {
        let mut all = Set::new();
        for name in names {
            let earlier = self.traits.iter().find(|earlier| earlier.name == name);
            all.extend(&earlier.ok_or_else(|| row.error(format!("`{name}` is no earlier trait")))?.members);
        }
        Ok(all)
    }

    /// The opcodes that these patterns add and take away. Each must make a difference.
    fn select(&self, patterns: &[String], row: &Row) -> Result<Set, Error> {
        let mut selected = Set::new();
        for pattern in patterns.iter().flat_map(|pattern| expand(pattern)) {
            let before = selected.len();
            let matched = self.matching(pattern.trim_start_matches('-'));
            if matched.is_empty() {
                return Err(row.error(format!("`{pattern}` matches no opcode")));
            }
            selected = if pattern.starts_with('-') { &selected - &matched } else { &selected | &matched };
            if selected.len() == before {
                return Err(row.error(format!("`{pattern}` changes nothing")));
            }
        }
        Ok(selected)
    }

    fn matching(&self, pattern: &str) -> Set {
        match pattern.strip_prefix("if:").and_then(|property| self.description.property_bit(property)) {
            Some(bit) => self.filter(|opcode| opcode.properties & bit != 0),
            None => self.filter(|opcode| opcode.names.iter().any(|name| fits(name, pattern))),
        }
    }
}
