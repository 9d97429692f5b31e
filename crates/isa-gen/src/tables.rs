//! Derives every form of every processor, and writes the tables.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::{Debug, Write};

use crate::decoder::{Decoder, Pattern};
use crate::description::Description;
use crate::kinds::CLASSES;
use crate::layouts::Template;
use crate::opcodes::Opcodes;
use crate::rows::Error;
use crate::shapes::{Deriver, Masks, Shape};
use crate::store::{Code, Span, Store, named_enum};
use crate::words::{Said, Verb, Word};
use crate::{names, registers, traits, types};

const UNKNOWN: u16 = u16::MAX;

/// One form of one row on one processor.
struct Derived<'a> {
    row: Option<usize>,
    names: Vec<&'a str>,
    opcode: u32,
    shape: usize,
    /// Its place among the forms of its format.
    rank: usize,
}

#[derive(Default)]
struct Tables {
    pool: Store<u8>,
    shapes: Store<Shape>,
    spellings: Store<u32>,
    decoder: Decoder,
}

pub fn build(description: &Description) -> Result<Vec<(&'static str, Vec<u8>)>, Error> {
    let Description { tree, features, .. } = description;
    let mut tables = Tables::default();
    tables.shapes.one(Shape {
        unit: "unknown".into(),
        suffix: "_e32".into(),
        words: 1,
        literal_at: 1,
        ..Shape::default()
    });
    tables.decoder.forms.one([UNKNOWN, 0, 0, 0]);

    // Processors between which nothing changes share a dialect.
    let mut dialects = Store::default();
    let mut speakers = Vec::new();
    let dialect_of: Vec<_> = (tree.processors())
        .map(|node| {
            let turn = tree.lineage(node).find(|node| description.turning_points.contains(node));
            let dialect = dialects.one((
                turn,
                ["register_halves", "aligned_vgprs", "high_vgprs"].map(|name| features.has(name, tree, node)),
            ));
            speakers.resize(speakers.len().max(dialect + 1), node);
            dialect
        })
        .collect();
    let derived = speakers.iter().map(|&node| tables.derive(description, node)).collect::<Result<Vec<_>, _>>()?;
    let mnemonics: BTreeSet<_> = derived.iter().flatten().filter_map(|form| form.names.first().copied()).collect();
    let numbered: HashMap<_, _> = mnemonics.iter().copied().zip(0..).collect();

    let mut source = String::new();
    let records =
        speakers.iter().zip(&derived).map(|(&node, forms)| tables.dialect(description, node, forms, &numbered));
    write_static(&mut source, "DIALECTS", "Dialect", &records.collect::<Result<Vec<_>, _>>()?);
    write_static(&mut source, "DIALECT_OF", "u8", &dialect_of);
    let candidates = tables.write_names(&mut source, description, &speakers, &derived, &mnemonics);
    let (opcodes, meanings) = tables.opcodes(description, &speakers, &derived, &numbered)?;
    tables.write_shapes(&mut source);
    write_vocabulary(&mut source, description);
    source += &registers::names_to_rust(description, &mut tables.pool);
    source += &names::to_rust(description, &mut tables.pool)?;

    let Tables { mut pool, shapes, spellings, decoder } = tables;
    let most_records = decoder.forms.items.len().max(shapes.items.len());
    if most_records > usize::from(UNKNOWN) || speakers.len() > 32 || pool.items.len() >= 1 << 20 {
        return Err(Error("the tables hold up to 65,535 forms and shapes, 32 dialects and 1 MiB of text".into()));
    }
    pool.items.extend([b' '; 64]);
    let bytes = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect();
    Ok(vec![
        ("processors.rs", (tree.to_rust() + &features.to_rust()).into()),
        ("tables.rs", source.into()),
        ("opcodes.rs", opcodes.into()),
        ("meanings.bin", bytes(&meanings)),
        ("text.txt", pool.items),
        ("spellings.bin", bytes(&spellings.items)),
        ("groups.bin", bytes(decoder.groups.items.as_flattened())),
        ("leaves.bin", bytes(&decoder.leaves.items)),
        ("forms.bin", decoder.forms.items.as_flattened().iter().flat_map(|half| half.to_le_bytes()).collect()),
        ("candidates.bin", bytes(&candidates)),
    ])
}

impl Tables {
    fn derive<'a>(&mut self, description: &'a Description, node: usize) -> Result<Vec<Derived<'a>>, Error> {
        let Description { tree, layouts, opcodes, .. } = description;
        let has_halves = description.features.has("register_halves", tree, node);
        let sources = ["src0", "src1", "src2"].map(|name| Word {
            verb: Verb::Has,
            access: "",
            name: name.into(),
            value: None,
            ty: None,
            limits: Vec::new(),
        });
        let mut all = Vec::new();
        for format in opcodes.iter().map(|opcode| &opcode.format).collect::<BTreeSet<_>>() {
            let rows: Vec<_> = opcodes.iter().enumerate().filter(|(_, opcode)| opcode.format == *format).collect();
            let blame = &rows[0].1.row;
            let templates = layouts.templates(format).ok_or_else(|| blame.error(format!("`{format}` is no format")))?;
            for (rank, template) in templates.iter().enumerate() {
                let Some(layout) = layouts.resolve(template, tree, node) else { continue };
                let mut known: HashMap<Vec<&Word>, Option<usize>> = HashMap::new();
                let suffix = template.suffix.as_deref();
                for &(row, opcode) in &rows {
                    let Some(number) = opcode.number(tree, node)? else { continue };
                    let own: Vec<_> = Said::holding(&opcode.words, tree, node).collect();
                    if !known.contains_key(&own) {
                        let deriver = Deriver {
                            description,
                            layout: &layout,
                            suffix,
                            has_halves,
                            words: [&own[..], &layout.words].concat(),
                        };
                        let shape = deriver.derive(&mut self.pool).map_err(|cause| opcode.row.error(cause))?;
                        known.insert(own.clone(), shape.map(|shape| self.shapes.one(shape)));
                    }
                    let Some(shape) = known[&own] else { continue };
                    let Shape { op, op_offset, .. } = &self.shapes.items[shape];
                    if (number + op_offset) >> op.len() != 0 {
                        return Err(opcode
                            .row
                            .error(format!("opcode {number} does not fit on {}", tree.nodes[node].name)));
                    }
                    all.push(Derived {
                        row: Some(row),
                        names: opcode.names(tree, node),
                        opcode: number + op_offset,
                        shape,
                        rank,
                    });
                }
                let deriver =
                    Deriver { description, layout: &layout, suffix, has_halves, words: sources.iter().collect() };
                if let Some(shape) =
                    deriver.unknown().map_err(|cause| blame.error(cause))?.filter(|_| !known.is_empty())
                {
                    let shape = self.shapes.one(shape);
                    if !all.iter().any(|form| form.shape == shape) {
                        all.push(Derived { row: None, names: Vec::new(), opcode: 0, shape, rank });
                    }
                }
            }
        }
        Ok(all)
    }

    fn dialect(
        &mut self,
        description: &Description,
        node: usize,
        forms: &[Derived],
        mnemonics: &HashMap<&str, u16>,
    ) -> Result<Code, Error> {
        let Description { tree, layouts, opcodes, .. } = description;
        let has =
            |shape: &Shape, name: &str| description.property_bit(name).is_some_and(|bit| shape.properties & bit != 0);
        let patterns = forms.iter().map(|form| {
            let shape = &self.shapes.items[form.shape];
            let (mnemonic, row) = (form.names.first().map_or(UNKNOWN, |name| mnemonics[name]), form.row);
            Pattern {
                mask: shape.masks.mask | shape.op.mask(),
                value: shape.masks.value | shape.op.place(form.opcode.into()),
                form: [mnemonic, form.shape as u16, form.opcode as u16, 0],
                shape,
                row,
            }
        });
        let printed = patterns.filter(|pattern| !has(pattern.shape, "never_printed"));
        let (mut second, mut first): (Vec<_>, Vec<_>) = printed.partition(|pattern| has(pattern.shape, "second_half"));
        let mut page = |patterns: &mut [Pattern]| {
            self.decoder.add(patterns, &has).map_err(|[a, b]| {
                opcodes[a].row.error(format!("overlaps {} on {}", opcodes[b].row.words[0], tree.nodes[node].name))
            })
        };
        let (groups, second_halves) = (page(&mut first)?, page(&mut second)?);
        let spellings = registers::pages(description, node, &mut self.pool, &mut self.spellings);
        let template: Vec<Template> = layouts.templates("counters").unwrap_or_default();
        let layout = template.first().and_then(|template| layouts.resolve(template, tree, node)).unwrap_or_default();
        let names = "vmcnt expcnt lgkmcnt depctr_hold_cnt depctr_sa_sdst depctr_va_vdst depctr_va_sdst depctr_va_ssrc depctr_va_vcc depctr_vm_vsrc";
        let counters =
            names.split(' ').map(|name| layout.field(name).map_or(Ok(Default::default()), |field| field.bits("at")));
        let counters = counters.collect::<Result<Vec<_>, _>>().map_err(Error)?;
        Ok(Code(format!(
            "Dialect {{ groups: {groups}, second_halves: {second_halves}, spellings: {spellings:?}, counters: {counters:?} }}"
        )))
    }

    /// The source of the opcodes, their traits and their types; and what each mnemonic means in each dialect.
    fn opcodes<'a>(
        &self,
        description: &'a Description,
        speakers: &[usize],
        derived: &[Vec<Derived<'a>>],
        mnemonics: &HashMap<&str, u16>,
    ) -> Result<(String, Vec<u32>), Error> {
        let Description { tree, opcodes: rows, .. } = description;
        let mut opcodes = Opcodes::group(rows);
        let (mut types, mut signatures, mut meanings) = (Store::default(), Store::default(), Vec::new());
        for (&node, forms) in speakers.iter().zip(derived) {
            let mut row_of_mnemonic = vec![None; mnemonics.len()];
            for (row, form) in forms.iter().filter_map(|form| form.row.zip(Some(form))) {
                let (opcode, shape) = (&mut opcodes.all[opcodes.of_row[row]], &self.shapes.items[form.shape]);
                opcode.newest_name = form.names[0];
                opcode.unit.clone_from(&shape.unit);
                opcode.properties |= shape.properties;
                if *row_of_mnemonic[usize::from(mnemonics[form.names[0]])].get_or_insert(row) != row {
                    return Err(rows[row].row.error(format!("another row has this name on {}", tree.nodes[node].name)));
                }
            }
            for row in row_of_mnemonic {
                let Some(row) = row else {
                    meanings.push(u32::from(UNKNOWN));
                    continue;
                };
                let signature = types::signature(Said::holding(&rows[row].words, tree, node));
                let signature = types.run(&signature.map_err(|cause| rows[row].row.error(cause))?);
                meanings.push((signatures.one(signature) << 16 | opcodes.of_row[row]) as u32);
            }
        }
        if let Some(row) = (0..rows.len()).find(|&row| opcodes.all[opcodes.of_row[row]].unit.is_empty()) {
            return Err(rows[row].row.error("no processor has this opcode"));
        }
        let mut source = opcodes.to_rust(|name| mnemonics[name]) + &traits::to_rust(description, &opcodes.all)?;
        write_static(&mut source, "SIGNATURES", "Span", &signatures.items);
        write_repetitive(&mut source, "TYPES", "(Field, Type)", &types.items);
        Ok((source, meanings))
    }

    /// Writes the mnemonics, then the other names, each with the forms that the assembler tries for it.
    fn write_names(
        &mut self,
        source: &mut String,
        description: &Description,
        speakers: &[usize],
        derived: &[Vec<Derived>],
        mnemonics: &BTreeSet<&str>,
    ) -> Vec<u32> {
        let mut tried: BTreeMap<&str, BTreeMap<_, u32>> = BTreeMap::new();
        for (dialect, (&node, forms)) in speakers.iter().zip(derived).enumerate() {
            let mut aliases: HashMap<&str, Vec<&str>> = HashMap::new();
            for alias in description.aliases.iter().filter(|alias| alias.reach.holds(&description.tree, node)) {
                aliases.entry(&alias.mnemonic).or_default().push(&alias.name);
            }
            let current: BTreeSet<_> = forms.iter().filter_map(|form| form.names.first()).collect();
            for form in forms.iter().filter(|form| form.row.is_some()) {
                let older = form.names[1..].iter().filter(|name| !current.contains(name));
                let with_suffix = form.names[0].to_owned() + &self.shapes.items[form.shape].suffix;
                let aliases = [form.names[0], &with_suffix].map(|name| aliases.get(name));
                let others = older.chain(aliases.into_iter().flatten().flatten()).map(|name| (name, true));
                for (name, is_alias) in others.chain([(&form.names[0], false)]) {
                    *tried
                        .entry(name)
                        .or_default()
                        .entry((is_alias, form.rank, form.shape, form.opcode))
                        .or_default() |= 1 << dialect;
                }
            }
        }
        let mut candidates = Vec::new();
        let names = mnemonics.iter().chain(tried.keys().filter(|name| !mnemonics.contains(*name)));
        let records: Vec<_> = names
            .map(|name| {
                let span = Span(candidates.len() / 2, tried[name].len());
                candidates.extend(
                    tried[name]
                        .iter()
                        .flat_map(|(&(.., shape, opcode), &dialects)| [dialects, (shape as u32) << 16 | opcode]),
                );
                (self.pool.text(name), span)
            })
            .collect();
        write_static(source, "INSTRUCTION_NAMES", "(Fragment, Span)", &records);
        writeln!(source, "pub(crate) const MNEMONIC_COUNT: usize = {};", mnemonics.len()).ok();
        candidates
    }

    fn write_shapes(&self, source: &mut String) {
        let (mut operands, mut modifiers, mut fields) = (Store::default(), Store::default(), Store::default());
        let shapes = self.shapes.items.iter().map(|shape| {
            let Shape { masks, op, shows_suffix, words, literal_at, properties, implicit_scalars, .. } = shape;
            let Masks { mask, value, base, ignored, idle, forbidden, marks, modified, sources, fetching } = masks;
            let (unit, suffix) = (Code::variant("Unit", &shape.unit), Code::variant("Suffix", &shape.suffix));
            let lists = [operands.run(&shape.operands), operands.run(&shape.implicit), modifiers.run(&shape.modifiers), fields.run(&shape.fields)];
            let always = shape.modifiers.iter().any(|modifier| modifier.always);
            let watched = modified | idle | forbidden | ignored;
            Code(format!(
                "Shape {{ watched: {watched}, mask: {mask}, value: {value}, base: {base}, ignored: {ignored}, idle: {idle}, forbidden: {forbidden}, \
                 marks: {marks}, modified: {modified}, sources: Sources({sources:?}), fetching: {fetching}, op: {op:?}, unit: {unit:?}, suffix: {suffix:?}, \
                 shows_suffix: {shows_suffix}, always_modified: {always}, words: {words}, literal_at: {literal_at}, \
                 properties: Properties({properties}), implicit_scalars: {implicit_scalars}, lists: {lists:?} }}\n"
            ))
        });
        write_static(source, "SHAPES", "Shape", &shapes.collect::<Vec<_>>());
        write_repetitive(source, "OPERANDS", "Operand", &operands.items);
        write_repetitive(source, "MODIFIERS", "Modifier", &modifiers.items);
        write_repetitive(source, "FIELDS", "(Field, Bits)", &fields.items);
    }
}

fn write_vocabulary(source: &mut String, description: &Description) {
    *source += &named_enum(
        "/// A field of an encoding, named as in the manuals.\npub",
        "Field",
        description.layouts.field_names(),
    );
    *source += &named_enum("pub(crate)", "Class", CLASSES);
    *source += "#[allow(dead_code)]\nimpl Properties {\n";
    for (index, row) in description.properties.iter().enumerate() {
        writeln!(
            source,
            "/// {}\npub const {}: Properties = Properties(1 << {index});",
            row.comment,
            row.words[0].to_uppercase()
        )
        .ok();
    }
    *source += "}\n";
}

fn write_static(source: &mut String, name: &str, ty: &str, items: &[impl Debug]) {
    writeln!(source, "static {name}: [{ty}; {}] = {items:?};", items.len()).ok();
}

/// Spells each distinct item once, as a constant, which spares the compiler most of its work.
fn write_repetitive<T: Clone + Debug + Eq + std::hash::Hash>(source: &mut String, name: &str, ty: &str, items: &[T]) {
    let mut distinct = Store::default();
    let uses: Vec<_> = items.iter().map(|item| Code(format!("{name}_{}", distinct.one(item.clone())))).collect();
    for (index, item) in distinct.items.iter().enumerate() {
        writeln!(source, "const {name}_{index}: {ty} = {item:?};").ok();
    }
    write_static(source, name, ty, &uses);
}
