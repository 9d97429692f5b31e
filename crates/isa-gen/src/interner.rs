//! Tables that hold each thing once.

use std::collections::HashMap;
use std::fmt;
use std::hash::Hash;

use crate::rows::camel_case;

/// Rust source, which `Debug` writes as it is.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RustCode(pub String);

impl RustCode {
    /// `Owner::Name`, or `Owner::Name(List::Argument)` for `name:argument`.
    pub fn variant(owner: &str, name: &str) -> RustCode {
        RustCode(match name.split_once(':') {
            Some((name, list)) => format!("{owner}::{}(List::{})", camel_case(name), camel_case(list)),
            None => format!("{owner}::{}", camel_case(name)),
        })
    }
}

impl fmt::Debug for RustCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A run of a table: its start and its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span(pub usize, pub usize);

/// Items in one flat table, where equal runs share their place.
pub struct Interner<T> {
    pub items: Vec<T>,
    starts: HashMap<Vec<T>, usize>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Interner { items: Vec::new(), starts: HashMap::new() }
    }
}

impl<T: Clone + Eq + Hash> Interner<T> {
    pub fn run(&mut self, run: &[T]) -> Span {
        let start = self.starts.get(run).copied().unwrap_or_else(|| {
            self.starts.insert(run.to_vec(), self.items.len());
            self.items.extend_from_slice(run);
            self.items.len() - run.len()
        });
        Span(start, run.len())
    }

    pub fn one(&mut self, item: T) -> usize {
        self.run(&[item]).0
    }
}

/// A piece of the text pool: its offset, five bits for a class, and its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PooledText(pub u32);

impl Interner<u8> {
    pub fn text(&mut self, text: &str) -> PooledText {
        let Span(start, len) = self.run(text.as_bytes());
        PooledText((start << 12 | len) as u32)
    }
}

/// The source of an enum with a `name` method.
pub fn named_enum<'a>(header: &str, owner: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.into_iter().collect();
    let variants: String = names.iter().map(|name| format!("/// `{name}`\n{},\n", camel_case(name))).collect();
    let all: Vec<_> = names.iter().map(|name| RustCode::variant(owner, name)).collect();
    format!(
        "#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]\n{header} enum {owner} {{\n{variants}}}\n\
         #[allow(dead_code)]\nimpl {owner} {{\npub(crate) const ALL: [{owner}; {}] = {all:?};\n\
         /// Its name in the description.\npub const fn name(self) -> &'static str {{ {names:?}[self as usize] }}\n}}\n",
        names.len()
    )
}
