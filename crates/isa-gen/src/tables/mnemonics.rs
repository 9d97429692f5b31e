//! The names that the assembler takes, each with the forms that it tries for that name.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;

use super::write_static;
use crate::description::Description;
use crate::dialects::Dialects;
use crate::interner::{Interner, Span};

/// A form that a name may mean. The assembler tries them in the order of these fields.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    is_alias: bool,
    rank: usize,
    shape: usize,
    number: u32,
}

/// Writes the mnemonics, then the other names. Gives the table of candidates: their dialects, then shape and number.
pub fn write(source: &mut String, description: &Description, dialects: &Dialects, pool: &mut Interner<u8>) -> Vec<u32> {
    let by_name = candidates(description, dialects);
    let other_names = by_name.keys().filter(|name| dialects.mnemonic_index(name).is_none());
    let (mut records, mut table) = (Vec::new(), Vec::new());
    for name in dialects.mnemonics.iter().chain(other_names) {
        records.push((pool.text(name), Span(table.len() / 2, by_name[name].len())));
        for (candidate, &in_dialects) in &by_name[name] {
            table.extend([in_dialects, (candidate.shape as u32) << 16 | candidate.number]);
        }
    }
    write_static(source, "INSTRUCTION_NAMES", "(PooledText, Span)", &records);
    writeln!(source, "pub(crate) const MNEMONIC_COUNT: usize = {};", dialects.mnemonics.len()).ok();
    table
}

/// For each name its candidates, each with a bit for every dialect that has it.
fn candidates<'a>(
    description: &'a Description,
    dialects: &Dialects<'a>,
) -> BTreeMap<&'a str, BTreeMap<Candidate, u32>> {
    let mut by_name: BTreeMap<&str, BTreeMap<_, u32>> = BTreeMap::new();
    for (index, dialect) in dialects.all.iter().enumerate() {
        let mut aliases: HashMap<&str, Vec<&str>> = HashMap::new();
        for alias in description.aliases.iter().filter(|alias| alias.scope.holds(&description.tree, dialect.node)) {
            aliases.entry(&alias.mnemonic).or_default().push(&alias.name);
        }
        let in_use: HashSet<_> = dialect.known_forms().map(|(_, form)| form.names[0]).collect();
        for (_, form) in dialect.known_forms() {
            let mut add = |name, is_alias| {
                let candidate = Candidate { is_alias, rank: form.rank, shape: form.shape, number: form.number };
                *by_name.entry(name).or_default().entry(candidate).or_default() |= 1 << index;
            };
            let mnemonic = form.names[0];
            add(mnemonic, false);
            form.names[1..].iter().filter(|earlier| !in_use.contains(*earlier)).for_each(|earlier| add(earlier, true));
            // An alias stands for all forms of a mnemonic, or for those with one suffix.
            for meant in [mnemonic, &format!("{mnemonic}{}", dialects.shape(form).suffix)] {
                aliases.get(meant).into_iter().flatten().for_each(|alias| add(alias, true));
            }
        }
    }
    by_name
}
