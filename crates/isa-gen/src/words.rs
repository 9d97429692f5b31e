//! The words of a row: values that vary along the tree, and the words that describe a form.

use crate::processors::ProcessorTree;
use crate::rows::{Error, Row};

/// A value that changes along the tree, as in `24:18 gfx10=25:18 gfx12=-`.
#[derive(Clone, Default)]
pub struct Inherited(Vec<(usize, String)>);

impl Inherited {
    pub fn read(words: &[String], tree: &ProcessorTree, row: &Row) -> Result<Inherited, Error> {
        let said = words.iter().map(|word| match word.split_once('=') {
            Some((node, value)) => Ok((tree.node(node, row)?, value.to_owned())),
            None => Ok((0, word.clone())),
        });
        said.collect::<Result<_, _>>().map(Inherited)
    }

    pub fn at(&self, tree: &ProcessorTree, node: usize) -> Option<&str> {
        tree.inherited(&self.0, node).map(String::as_str).filter(|&value| value != "-")
    }
}

/// A part of the tree, as in `gfx8 -gfx11`. One that starts by leaving out starts from everything.
#[derive(Clone)]
pub struct Scope(Vec<(usize, bool)>);

impl Scope {
    pub fn read<'a>(words: impl IntoIterator<Item = &'a str>, tree: &ProcessorTree, row: &Row) -> Result<Scope, Error> {
        let said =
            words.into_iter().map(|word| Ok((tree.node(word.trim_start_matches('-'), row)?, !word.starts_with('-'))));
        let mut said = said.collect::<Result<Vec<_>, Error>>()?;
        said.push((0, said.first().is_none_or(|&(_, holds)| !holds)));
        Ok(Scope(said))
    }

    /// Splits `text@gfx8,-gfx11`.
    pub fn split<'a>(word: &'a str, tree: &ProcessorTree, row: &Row) -> Result<(&'a str, Scope), Error> {
        let (text, scope) = word.split_once('@').unwrap_or((word, ""));
        Ok((text, Scope::read(scope.split_terminator(','), tree, row)?))
    }

    pub fn holds(&self, tree: &ProcessorTree, node: usize) -> bool {
        tree.inherited(&self.0, node) == Some(&true)
    }
}

/// What a word says of its name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Verb {
    /// `name`: an operand, a modifier or a property.
    Has,
    /// `+name`: an operand that the text does not show.
    Implicit,
    /// `-name`
    Lacks,
    /// `!name`: a modifier that is illegal.
    Forbids,
    /// `hide:name`: the operand is implicit in this form.
    Hide,
    /// `if:name`, `if:-name`
    If(bool),
    /// `needs:name`: without it the form is illegal.
    Needs,
}

/// One word about a form, such as `>vdst:f32`, `-gds` or `returns=1`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Word {
    pub verb: Verb,
    /// Nothing for a read, else `>`, `<>` or `<?`.
    pub access: &'static str,
    pub name: String,
    pub value: Option<u32>,
    pub ty: Option<String>,
    /// What follows slashes: classes or kinds that narrow an operand, `signs` and `whole`.
    pub limits: Vec<String>,
}

impl Word {
    /// The word that is just this name.
    pub fn plain(name: &str) -> Word {
        Word { verb: Verb::Has, access: "", name: name.into(), value: None, ty: None, limits: Vec::new() }
    }

    /// The field, without its variant.
    pub fn field(&self) -> &str {
        base_name(&self.name)
    }
}

pub fn base_name(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

/// A word, and the processors on which it holds.
#[derive(Clone)]
pub struct ScopedWord {
    pub word: Word,
    pub scope: Scope,
}

impl ScopedWord {
    pub fn read(text: &str, tree: &ProcessorTree, row: &Row) -> Result<ScopedWord, Error> {
        use Verb::{Forbids, Has, Hide, If, Implicit, Lacks, Needs};
        const VERBS: [(&str, Verb); 7] = [
            ("+", Implicit),
            ("-", Lacks),
            ("!", Forbids),
            ("hide:", Hide),
            ("if:-", If(false)),
            ("if:", If(true)),
            ("needs:", Needs),
        ];
        let (text, scope) = Scope::split(text, tree, row)?;
        let (verb, text) =
            VERBS.iter().find_map(|&(mark, verb)| Some((verb, text.strip_prefix(mark)?))).unwrap_or((Has, text));
        let access = ["<>", "<?", ">"].into_iter().find(|mark| text.starts_with(mark)).unwrap_or("");
        let mut parts = text[access.len()..].split('/');
        let text = parts.next().unwrap_or_default();
        let (text, value) = text.split_once('=').map_or((text, None), |(text, value)| (text, Some(value)));
        let (name, ty) = text.split_once(':').map_or((text, None), |(name, ty)| (name, Some(ty.to_owned())));
        let value = value.map(|value| row.number(value)).transpose()?;
        let word = Word { verb, access, name: name.to_owned(), value, ty, limits: parts.map(String::from).collect() };
        Ok(ScopedWord { word, scope })
    }

    pub fn read_all<'a>(
        words: impl IntoIterator<Item = &'a String>,
        tree: &ProcessorTree,
        row: &Row,
    ) -> Result<Vec<ScopedWord>, Error> {
        words.into_iter().map(|word| ScopedWord::read(word, tree, row)).collect()
    }

    pub fn holding<'a>(all: &'a [ScopedWord], tree: &'a ProcessorTree, node: usize) -> impl Iterator<Item = &'a Word> {
        all.iter().filter(move |said| said.scope.holds(tree, node)).map(|said| &said.word)
    }
}
