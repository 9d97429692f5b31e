//! Dialects: the sets of processors that have the same instructions, each with every form of every row.

use std::collections::{BTreeSet, HashMap};

use crate::description::Description;
use crate::interner::Interner;
use crate::layouts::FormTemplate;
use crate::rows::Error;
use crate::shapes::{self, FormSpec, Shape};
use crate::words::{ScopedWord, Word};

/// The features that change what the tables hold.
const TABLE_FEATURES: [&str; 3] = ["register_halves", "aligned_vgprs", "high_vgprs"];

pub struct Dialect<'a> {
    /// Its first processor, which stands for all of them.
    pub node: usize,
    pub forms: Vec<Form<'a>>,
}

/// One form of one row.
pub struct Form<'a> {
    /// `None` for the form of an unknown opcode.
    pub row: Option<usize>,
    /// Its mnemonic, then the earlier names that still mean it.
    pub names: Vec<&'a str>,
    /// The value of its opcode field.
    pub number: u32,
    pub shape: usize,
    /// Its place among the forms of its format.
    pub rank: usize,
}

pub struct Dialects<'a> {
    pub all: Vec<Dialect<'a>>,
    /// For each processor, the index of its dialect.
    pub of_processor: Vec<usize>,
    /// The shapes of all their forms. The first is that of a word of no encoding.
    pub shapes: Interner<Shape>,
    /// Every mnemonic, in alphabetical order.
    pub mnemonics: Vec<&'a str>,
}

impl<'a> Dialects<'a> {
    pub fn derive(description: &'a Description, pool: &mut Interner<u8>) -> Result<Dialects<'a>, Error> {
        let Description { tree, features, .. } = description;
        let (mut all, mut of_processor) = (Vec::new(), Vec::new());
        let (mut shapes, mut keys) = (Interner::default(), Interner::default());
        shapes.one(Shape::unknown(1));
        for node in tree.processors() {
            let last_change = tree.lineage(node).find(|node| description.changing_nodes.contains(node));
            let index = keys.one((last_change, TABLE_FEATURES.map(|name| features.has(name, tree, node))));
            if index == all.len() {
                let mut dialect = Dialect { node, forms: Vec::new() };
                dialect.add_formats(description, &mut shapes, pool)?;
                all.push(dialect);
            }
            of_processor.push(index);
        }
        let forms = all.iter().flat_map(|dialect| &dialect.forms);
        let mnemonics: BTreeSet<_> = forms.filter_map(|form| form.names.first().copied()).collect();
        Ok(Dialects { all, of_processor, shapes, mnemonics: mnemonics.into_iter().collect() })
    }

    pub fn shape(&self, form: &Form) -> &Shape {
        &self.shapes.items[form.shape]
    }

    /// The place of a name among the mnemonics, if it is one.
    pub fn mnemonic_index(&self, name: &str) -> Option<usize> {
        self.mnemonics.binary_search(&name).ok()
    }
}

impl<'a> Dialect<'a> {
    /// Each form that belongs to a row, with the index of that row.
    pub fn known_forms(&self) -> impl Iterator<Item = (usize, &Form<'a>)> {
        self.forms.iter().filter_map(|form| Some((form.row?, form)))
    }

    fn add_formats(
        &mut self,
        description: &'a Description,
        shapes: &mut Interner<Shape>,
        pool: &mut Interner<u8>,
    ) -> Result<(), Error> {
        let Description { layouts, opcodes, .. } = description;
        for format in opcodes.iter().map(|opcode| &opcode.format).collect::<BTreeSet<_>>() {
            let rows: Vec<_> = (0..opcodes.len()).filter(|&row| opcodes[row].format == *format).collect();
            let missing = || opcodes[rows[0]].row.error(format!("`{format}` is no format"));
            for (rank, template) in layouts.templates(format).ok_or_else(missing)?.iter().enumerate() {
                self.add_form(description, &rows, (rank, template), shapes, pool)?;
            }
        }
        Ok(())
    }

    /// Adds one form of a format for each of its rows that has it, and once more for the unknown opcodes among them.
    fn add_form(
        &mut self,
        description: &'a Description,
        rows: &[usize],
        (rank, template): (usize, &FormTemplate),
        shapes: &mut Interner<Shape>,
        pool: &mut Interner<u8>,
    ) -> Result<(), Error> {
        let (Description { tree, layouts, opcodes, features, .. }, node) = (description, self.node);
        let Some(layout) = layouts.merged(template, tree, node) else { return Ok(()) };
        let common = FormSpec {
            description,
            layout: &layout,
            suffix: template.suffix.as_deref(),
            has_halves: features.has("register_halves", tree, node),
            row_words: &[],
            form_words: &layout.words,
        };
        // Many rows have the same words, and so the same shape.
        let mut shape_of_words: HashMap<Vec<&Word>, Option<usize>> = HashMap::new();
        for &row in rows {
            let opcode = &opcodes[row];
            let Some(number) = opcode.number(tree, node)? else { continue };
            let words: Vec<_> = ScopedWord::holding(&opcode.words, tree, node).collect();
            if !shape_of_words.contains_key(&words) {
                let shape = shapes::derive(&FormSpec { row_words: &words, ..common }, pool);
                let shape = shape.map_err(|cause| opcode.row.error(cause))?;
                shape_of_words.insert(words.clone(), shape.map(|shape| shapes.one(shape)));
            }
            let Some(shape) = shape_of_words[&words] else { continue };
            let Shape { op, op_offset, .. } = &shapes.items[shape];
            if (number + op_offset) >> op.len() != 0 {
                return Err(opcode.row.error(format!("opcode {number} does not fit on {}", tree.nodes[node].name)));
            }
            self.forms.push(Form {
                row: Some(row),
                names: opcode.names(tree, node),
                number: number + op_offset,
                shape,
                rank,
            });
        }
        if shape_of_words.is_empty() {
            return Ok(());
        }
        // An unknown opcode may read any source of its encoding, and so fetch a literal.
        let sources = ["src0", "src1", "src2"].map(Word::plain);
        let unknown = shapes::derive_unknown(&FormSpec { row_words: &sources.each_ref(), form_words: &[], ..common });
        let shape = unknown.map_err(|cause| opcodes[rows[0]].row.error(cause))?.map(|shape| shapes.one(shape));
        if let Some(shape) = shape.filter(|&shape| !self.forms.iter().any(|form| form.shape == shape)) {
            self.forms.push(Form { row: None, names: Vec::new(), number: 0, shape, rank });
        }
        Ok(())
    }
}
