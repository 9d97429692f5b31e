//! The rows of the opcode tables, and further names for them.

use crate::processors::ProcessorTree;
use crate::rows::{Error, Row};
use crate::words::{Inherited, Scope, ScopedWord};

pub struct OpcodeRow {
    pub format: String,
    numbers: Inherited,
    /// From the newest. A name that starts with `:` ends the use of the earlier ones.
    names: Vec<(usize, String)>,
    /// Its operands and its properties.
    pub words: Vec<ScopedWord>,
    pub row: Row,
}

impl OpcodeRow {
    pub fn read(row: Row, tree: &ProcessorTree) -> Result<OpcodeRow, Error> {
        let mut columns = row.words.split(|word| word == "|");
        let Some([name, format, numbered @ ..]) = columns.next() else {
            return Err(row.error("expected a mnemonic, a format and opcodes"));
        };
        let (mut numbers, mut names) = (Vec::new(), vec![(0, name.clone())]);
        for word in numbered {
            let (number, renamed) =
                word.split_once(':').map_or((word.as_str(), None), |(number, name)| (number, Some(name)));
            if let Some(name) = renamed {
                names.insert(0, (tree.node(number.split('=').next().unwrap_or_default(), &row)?, name.to_owned()));
            }
            numbers.push(number.to_owned());
        }
        let (numbers, words) =
            (Inherited::read(&numbers, tree, &row)?, ScopedWord::read_all(columns.flatten(), tree, &row)?);
        Ok(OpcodeRow { format: format.clone(), numbers, names, words, row })
    }

    pub fn number(&self, tree: &ProcessorTree, node: usize) -> Result<Option<u32>, Error> {
        self.numbers.at(tree, node).map(|text| self.row.number(text)).transpose()
    }

    /// Every name that it has, from the newest.
    pub fn all_names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|(_, name)| name.trim_start_matches(':'))
    }

    /// The names that it never gives up.
    pub fn lasting_names(&self) -> impl Iterator<Item = &str> {
        let given_up = self.names.iter().position(|(_, name)| name.starts_with(':'));
        self.all_names().take(given_up.map_or(usize::MAX, |at| at + 1))
    }

    /// Its name on a processor, then the earlier names that still mean it.
    pub fn names(&self, tree: &ProcessorTree, node: usize) -> Vec<&str> {
        let at = |node| self.names.iter().filter(move |(at, _)| *at == node).map(|(_, name)| name.as_str());
        let names: Vec<_> = tree.lineage(node).flat_map(at).collect();
        let kept = names.split_inclusive(|name| name.starts_with(':')).next().unwrap_or_default();
        kept.iter().map(|name| name.trim_start_matches(':')).collect()
    }
}

pub struct Alias {
    pub name: String,
    pub mnemonic: String,
    pub scope: Scope,
}

impl Alias {
    pub fn read(row: &Row, tree: &ProcessorTree) -> Result<Alias, Error> {
        let [name, mnemonic, scope @ ..] = &row.words[..] else {
            return Err(row.error("expected a name and a mnemonic"));
        };
        let scope = Scope::read(scope.iter().map(String::as_str), tree, row)?;
        Ok(Alias { name: name.clone(), mnemonic: mnemonic.clone(), scope })
    }
}
