//! All that the description says of one form of one row on one processor.

use crate::description::Description;
use crate::layouts::{Field, MergedLayout};
use crate::words::{Verb, Word};

pub struct FormSpec<'a> {
    pub description: &'a Description,
    pub layout: &'a MergedLayout<'a>,
    pub suffix: Option<&'a str>,
    /// Whether the processor can name half of a VGPR.
    pub has_halves: bool,
    pub row_words: &'a [&'a Word],
    /// The words that the layouts and the format add to every row.
    pub form_words: &'a [&'a Word],
}

/// An operand that the words ask for, and that the layout has a field for.
pub struct OperandSpec<'a> {
    pub word: &'a Word,
    pub field: &'a Field<'a>,
    /// Whether the text leaves it out.
    pub is_implicit: bool,
}

impl<'a> FormSpec<'a> {
    /// The row's words, then the form's. Where two speak of the same field, the first counts.
    pub fn words(&self) -> impl Iterator<Item = &'a Word> {
        self.row_words.iter().chain(self.form_words).copied()
    }

    /// The first word that says this of a field, or of a variant of it.
    pub fn find(&self, verb: Verb, field: &str) -> Option<&'a Word> {
        self.words().find(|word| word.verb == verb && word.field() == field)
    }

    pub fn lacks(&self, name: &str) -> bool {
        self.find(Verb::Lacks, name).is_some()
    }

    pub fn has(&self, name: &str) -> bool {
        self.find(Verb::Has, name).is_some() && !self.lacks(name)
    }

    /// Whether the row meets the form's conditions, and the processor has each field that the form sets.
    pub fn exists(&self) -> bool {
        let is_unmet = |word: &Word| matches!(word.verb, Verb::If(wanted) if self.has(&word.name) != wanted);
        let sets_missing_field = |word: &&Word| {
            word.verb == Verb::Has
                && word.value.is_some_and(|value| value != 0)
                && self.layout.field(&word.name).is_none()
        };
        !self.words().any(is_unmet) && !self.form_words.iter().any(sets_missing_field)
    }

    /// Its operands, in the order of the text.
    pub fn operands(&self) -> Vec<OperandSpec<'a>> {
        let may_be_operand = |word: &&Word| {
            matches!(word.verb, Verb::Has | Verb::Implicit) && word.value.is_none() && !self.lacks(word.field())
        };
        let with_field = |word: &'a Word| {
            let field = self.layout.field(&word.name).filter(|field| field.text("as").is_some())?;
            let is_implicit = word.verb == Verb::Implicit || self.find(Verb::Hide, &word.name).is_some();
            Some(OperandSpec { word, field, is_implicit })
        };
        self.words().filter(may_be_operand).filter_map(with_field).collect()
    }

    /// The value that a field must have, from a word such as `gds=1` or else from the layout.
    pub fn fixed_value(&self, field: &Field) -> Result<Option<u32>, String> {
        let mut naming = self.words().filter(|word| word.verb == Verb::Has && word.name == field.name);
        Ok(naming.find_map(|word| word.value).or(field.number("is")?))
    }

    /// Whether a listing prints the suffix after the mnemonic.
    pub fn shows_suffix(&self) -> bool {
        let Some(suffix) = self.suffix else { return false };
        let says_bare = |words: &[&Word], verb| words.iter().any(|word| word.verb == verb && word.name == "bare");
        let form_is_bare = says_bare(self.form_words, Verb::Has);
        // A row speaks only of its plain form, since the others differ from that by their suffix.
        let is_plain_form = suffix == "_e32" || suffix == "_e64" && form_is_bare;
        let is_bare = match is_plain_form {
            true if says_bare(self.row_words, Verb::Lacks) => false,
            true if says_bare(self.row_words, Verb::Has) => true,
            _ => form_is_bare,
        };
        // Without a source, as in `v_nop`, only `_e64` is printed.
        !is_bare && (suffix == "_e64" || self.has("src0"))
    }

    /// A bit for each of its properties.
    pub fn properties(&self) -> u64 {
        let stated = self.words().map(|word| word.name.as_str()).filter(|name| self.has(name));
        let misses_a_need = self.words().any(|word| word.verb == Verb::Needs && !self.has(&word.name));
        let names = stated.chain(misses_a_need.then_some("no_such_form"));
        names.filter_map(|name| self.description.property_bit(name)).fold(0, |all, bit| all | bit)
    }
}
