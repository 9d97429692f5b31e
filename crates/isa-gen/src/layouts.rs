//! Layouts, which place fields, and formats, which list the forms that a row has.

use std::collections::{BTreeSet, HashMap};

use crate::bits::Bits;
use crate::processors::ProcessorTree;
use crate::rows::{self, Error, Row};
use crate::words::{Inherited, Scope, ScopedWord, Word, base_name};

/// The words that start a section of a field's row. Its first section, `at`, needs none.
const SECTIONS: [&str; 19] = [
    "as", "type", "mod", "named", "default", "else", "is", "plus", "unused", "filled", "neg", "abs", "sext", "half",
    "acc", "on", "grows", "scaled", "sized",
];

#[derive(Default)]
struct Layout {
    parents: Vec<String>,
    scope: Option<Scope>,
    unit: Option<String>,
    words: Inherited,
    adds: Vec<ScopedWord>,
    fields: Vec<(String, Vec<(&'static str, Inherited)>)>,
}

/// One form of a format.
#[derive(Clone, Default)]
pub struct FormTemplate {
    pub suffix: Option<String>,
    layouts: Vec<String>,
    words: Vec<ScopedWord>,
}

/// A field as one processor has it: each section's value, and how far its layout was moved.
#[derive(Clone, Default)]
pub struct Field<'a> {
    pub name: &'a str,
    sections: HashMap<&'static str, (Option<&'a str>, u32)>,
}

/// The layouts of a form, merged for one processor.
#[derive(Default)]
pub struct MergedLayout<'a> {
    pub unit: &'a str,
    pub size: u32,
    pub words: Vec<&'a Word>,
    pub fields: Vec<Field<'a>>,
}

#[derive(Default)]
pub struct Layouts {
    layouts: HashMap<String, Layout>,
    pub formats: Vec<(String, Vec<FormTemplate>)>,
}

impl Layouts {
    pub fn read(rows: &[Row], tree: &ProcessorTree) -> Result<Layouts, Error> {
        let mut all = Layouts::default();
        let blocks = || rows.chunk_by(|_, next| next.indented);
        for block in blocks() {
            if let [keyword, name, parents @ ..] = &block[0].words[..]
                && keyword == "layout"
            {
                all.layouts.insert(name.clone(), Layout::read(parents, &block[1..], tree)?);
            }
        }
        for block in blocks() {
            match &block[0].words[..] {
                [keyword, name] if keyword == "format" => {
                    all.formats.push((name.clone(), all.format(&block[1..], tree)?))
                }
                [keyword, names @ ..]
                    if keyword == "layout" && names.iter().all(|name| all.layouts.contains_key(name)) => {}
                _ => return Err(block[0].error("expected a format, or a layout whose parents exist")),
            }
        }
        Ok(all)
    }

    /// Each `form` row, once with each `times` row.
    fn format(&self, rows: &[Row], tree: &ProcessorTree) -> Result<Vec<FormTemplate>, Error> {
        let (mut forms, mut times) = (Vec::new(), Vec::new());
        for row in rows {
            let (suffix, words): (Vec<_>, Vec<_>) = row.words[1..].iter().partition(|word| word.starts_with('_'));
            let (layouts, words): (Vec<_>, Vec<_>) =
                words.into_iter().partition(|word| self.layouts.contains_key(moved(word).0));
            let template = FormTemplate {
                suffix: suffix.first().map(|&suffix| suffix.clone()),
                layouts: layouts.into_iter().cloned().collect(),
                words: ScopedWord::read_all(words, tree, row)?,
            };
            match row.words[0].as_str() {
                "form" => forms.push(template),
                "times" => times.push(template.words),
                _ => return Err(row.error("expected `form` or `times`")),
            }
        }
        times.resize(times.len().max(1), Vec::new());
        let times = times.iter().flat_map(|more| forms.iter().map(move |form| (form, more)));
        Ok(times.map(|(form, more)| FormTemplate { words: [&form.words[..], more].concat(), ..form.clone() }).collect())
    }

    /// The forms of a format. A layout serves as a format of one form.
    pub fn templates(&self, name: &str) -> Option<Vec<FormTemplate>> {
        let format = self.formats.iter().find(|(format, _)| format == name).map(|(_, templates)| templates.clone());
        let layout = || vec![FormTemplate { layouts: vec![name.to_owned()], ..FormTemplate::default() }];
        format.or_else(|| self.layouts.contains_key(name).then(layout))
    }

    /// The form as a processor has it, if it does.
    pub fn merged<'a>(
        &'a self,
        template: &'a FormTemplate,
        tree: &'a ProcessorTree,
        node: usize,
    ) -> Option<MergedLayout<'a>> {
        let mut merged = MergedLayout::default();
        for name in template.layouts.iter().map(String::as_str).chain(["implicit"]) {
            self.merge(moved(name), &mut merged, tree, node)?;
        }
        merged.words.extend(ScopedWord::holding(&template.words, tree, node));
        let bases = merged.fields.clone();
        for variant in &mut merged.fields {
            for (&name, &value) in
                bases.iter().filter(|base| base.name == base_name(variant.name)).flat_map(|base| &base.sections)
            {
                variant.sections.entry(name).or_insert(value);
            }
        }
        merged.fields.retain(|field| field.text("at").is_some());
        Some(merged)
    }

    fn merge<'a>(
        &'a self,
        (name, shift): (&str, u32),
        into: &mut MergedLayout<'a>,
        tree: &'a ProcessorTree,
        node: usize,
    ) -> Option<()> {
        let layout = &self.layouts[name];
        layout.scope.as_ref().is_none_or(|scope| scope.holds(tree, node)).then_some(())?;
        layout.parents.iter().try_for_each(|parent| self.merge((parent, shift), into, tree, node))?;
        into.unit = layout.unit.as_deref().unwrap_or(into.unit);
        let size = layout.words.at(tree, node).and_then(|size| size.parse::<u32>().ok());
        into.size = into.size.max(size.map_or(0, |size| size + shift / 32));
        into.words.extend(ScopedWord::holding(&layout.adds, tree, node));
        for (name, sections) in &layout.fields {
            let at = into.fields.iter().position(|field| field.name == name).unwrap_or_else(|| {
                into.fields.push(Field { name, ..Field::default() });
                into.fields.len() - 1
            });
            into.fields[at]
                .sections
                .extend(sections.iter().map(|(name, value)| (*name, (value.at(tree, node), shift))));
        }
        Some(())
    }

    /// The name of every field, without variants.
    pub fn field_names(&self) -> BTreeSet<&str> {
        self.layouts.values().flat_map(|layout| &layout.fields).map(|(name, _)| base_name(name)).collect()
    }

    /// Every name that a layout or a format has a use for.
    pub fn vocabulary(&self) -> BTreeSet<&str> {
        let fields = self.layouts.values().flat_map(|layout| &layout.fields).map(|(name, _)| name.as_str());
        let templates = self.formats.iter().flat_map(|(_, templates)| templates);
        fields.chain(templates.flat_map(|template| &template.words).map(|said| said.word.name.as_str())).collect()
    }
}

/// Splits `dpp16+32`.
fn moved(name: &str) -> (&str, u32) {
    name.split_once('+').and_then(|(name, shift)| Some((name, shift.parse().ok()?))).unwrap_or((name, 0))
}

impl Layout {
    fn read(parents: &[String], rows: &[Row], tree: &ProcessorTree) -> Result<Layout, Error> {
        let mut layout = Layout { parents: parents.to_vec(), ..Layout::default() };
        for row in rows {
            let rest = &row.words[1..];
            match row.words[0].as_str() {
                "on" => layout.scope = Some(Scope::read(rest.iter().map(String::as_str), tree, row)?),
                "unit" => layout.unit = Some(rest.concat()),
                "words" => layout.words = Inherited::read(rest, tree, row)?,
                "adds" => layout.adds = ScopedWord::read_all(rest, tree, row)?,
                name => {
                    let keyword = |word: &String| SECTIONS.into_iter().find(|section| section == word);
                    let sections = rest.chunk_by(|word, next| word == "named" || keyword(next).is_none()).map(
                        |words| match keyword(&words[0]) {
                            Some(section) => Ok((section, Inherited::read(&words[1..], tree, row)?)),
                            None => Ok(("at", Inherited::read(words, tree, row)?)),
                        },
                    );
                    layout.fields.push((name.to_owned(), sections.collect::<Result<_, Error>>()?));
                }
            }
        }
        Ok(layout)
    }
}

impl<'a> MergedLayout<'a> {
    pub fn field(&self, name: &str) -> Option<&Field<'a>> {
        self.fields.iter().find(|field| field.name == name)
    }
}

impl<'a> Field<'a> {
    pub fn text(&self, section: &str) -> Option<&'a str> {
        self.sections.get(section)?.0
    }

    pub fn number(&self, section: &str) -> Result<Option<u32>, String> {
        self.text(section).map(rows::number).transpose()
    }

    /// The bits that a section names; none if the field has no such section.
    pub fn bits(&self, section: &str) -> Result<Bits, String> {
        match self.sections.get(section) {
            Some(&(Some(text), shift)) => Bits::parse(text, shift),
            _ => Ok(Bits::default()),
        }
    }
}
