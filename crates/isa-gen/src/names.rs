//! Lists of symbolic values.

use crate::description::Description;
use crate::interner::{Interner, PooledText, Span, named_enum};
use crate::patterns::expand;
use crate::rows::Error;
use crate::words::Scope;

#[derive(Debug)]
#[expect(dead_code, reason = "written out by Debug")]
struct Name {
    processors: u64,
    text: PooledText,
    value: u32,
}

pub fn to_rust(description: &Description, pool: &mut Interner<u8>) -> Result<String, Error> {
    let tree = &description.tree;
    let (mut lists, mut spans, mut names) = (Vec::new(), Vec::new(), Vec::new());
    for block in description.names.chunk_by(|_, next| next.indented) {
        let [_, list, prefix @ ..] = &block[0].words[..] else { return Err(block[0].error("expected a list")) };
        let start = names.len();
        for row in &block[1..] {
            let (scope, words): (Vec<_>, Vec<_>) = row.words[1..].iter().partition(|word| word.starts_with('@'));
            let (_, scope) = Scope::split(scope.first().map_or("", |word| word), tree, row)?;
            let processors = tree.processor_set(|node| scope.holds(tree, node));
            for (name, value) in words.into_iter().flat_map(|word| expand(word)).zip(row.number(&row.words[0])?..) {
                names.push(Name { processors, text: pool.text(&(prefix.concat() + &name)), value });
            }
        }
        lists.push(list.as_str());
        spans.push(Span(start, names.len() - start));
    }
    Ok(format!(
        "{}static LISTS: [Span; {}] = {spans:?};\nstatic NAMES: [Name; {}] = {names:?};\n",
        named_enum("pub(crate)", "List", lists),
        spans.len(),
        names.len()
    ))
}
