//! The record of each dialect: where its decoding tables and its register names start, and where its counters lie.

use super::{UNKNOWN, write_static};
use crate::bits::Bits;
use crate::decoder::{Decoder, Pattern};
use crate::description::Description;
use crate::dialects::{Dialect, Dialects};
use crate::interner::{Interner, RustCode};
use crate::registers;
use crate::rows::Error;
use crate::shapes::Shape;

/// The fields of the layout `counters`, in the order of the runtime's `Counter`.
const COUNTERS: [&str; 10] = [
    "vmcnt",
    "expcnt",
    "lgkmcnt",
    "depctr_hold_cnt",
    "depctr_sa_sdst",
    "depctr_va_vdst",
    "depctr_va_sdst",
    "depctr_va_ssrc",
    "depctr_va_vcc",
    "depctr_vm_vsrc",
];

pub fn write(
    source: &mut String,
    description: &Description,
    dialects: &Dialects,
    decoder: &mut Decoder,
    pool: &mut Interner<u8>,
    spellings: &mut Interner<u32>,
) -> Result<(), Error> {
    // Form 0 is a word of no encoding.
    decoder.forms.one([UNKNOWN, 0, 0, 0]);
    let mut records = Vec::new();
    for dialect in &dialects.all {
        let [groups, second_halves] = add_pages(description, dialects, dialect, decoder)?;
        let spellings = registers::pages(description, dialect.node, pool, spellings);
        let counters = counters(description, dialect.node).map_err(Error)?;
        records.push(RustCode(format!(
            "Dialect {{ groups: {groups}, second_halves: {second_halves}, spellings: {spellings:?}, counters: {counters:?} }}"
        )));
    }
    write_static(source, "DIALECTS", "Dialect", &records);
    write_static(source, "DIALECT_OF", "u8", &dialects.of_processor);
    Ok(())
}

/// Adds a page of groups for a dialect's instructions, and one for the second halves of its dual instructions.
fn add_pages(
    description: &Description,
    dialects: &Dialects,
    dialect: &Dialect,
    decoder: &mut Decoder,
) -> Result<[usize; 2], Error> {
    let Description { tree, opcodes, .. } = description;
    let has = |shape: &Shape, name: &str| description.property_bit(name).is_some_and(|bit| shape.properties & bit != 0);
    let patterns = dialect.forms.iter().map(|form| {
        let shape = dialects.shape(form);
        let mnemonic = form.names.first().and_then(|name| dialects.mnemonic_index(name));
        Pattern {
            mask: shape.masks.mask | shape.op.mask(),
            value: shape.masks.value | shape.op.place(form.number.into()),
            form: [mnemonic.map_or(UNKNOWN, |index| index as u16), form.shape as u16, form.number as u16, 0],
            shape,
            row: form.row,
        }
    });
    let printed = patterns.filter(|pattern| !has(pattern.shape, "never_printed"));
    let (mut second, mut first): (Vec<_>, Vec<_>) = printed.partition(|pattern| has(pattern.shape, "second_half"));
    let overlap = |[a, b]: [usize; 2]| {
        opcodes[a].row.error(format!("overlaps {} on {}", opcodes[b].row.words[0], tree.nodes[dialect.node].name))
    };
    Ok([decoder.add(&mut first, &has).map_err(overlap)?, decoder.add(&mut second, &has).map_err(overlap)?])
}

/// The bits of each counter; none where the processor lacks it.
fn counters(Description { tree, layouts, .. }: &Description, node: usize) -> Result<Vec<Bits>, String> {
    let templates = layouts.templates("counters").unwrap_or_default();
    let layout = templates.first().and_then(|template| layouts.merged(template, tree, node)).unwrap_or_default();
    COUNTERS.iter().map(|name| layout.field(name).map_or(Ok(Bits::default()), |field| field.bits("at"))).collect()
}
