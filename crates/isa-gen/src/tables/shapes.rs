//! The table of shapes, and the lists of operands, modifiers and fields that they share.

use super::{write_repetitive, write_static};
use crate::interner::{Interner, RustCode};
use crate::shapes::{Masks, Shape};

pub fn write(source: &mut String, shapes: &[Shape]) {
    let (mut operands, mut modifiers, mut fields) = (Interner::default(), Interner::default(), Interner::default());
    let mut records = Vec::new();
    for shape in shapes {
        let Shape { masks, op, shows_suffix, words, literal_at, properties, implicit_scalars, .. } = shape;
        let Masks { mask, value, base, ignored, filler, idle, forbidden, marks, modified, sources, fetching } = masks;
        let (unit, suffix) = (RustCode::variant("Unit", &shape.unit), RustCode::variant("Suffix", &shape.suffix));
        let lists = [
            operands.run(&shape.operands),
            operands.run(&shape.implicit),
            modifiers.run(&shape.modifiers),
            fields.run(&shape.fields),
        ];
        let always_modified = shape.modifiers.iter().any(|modifier| modifier.always);
        let watched = modified | idle | forbidden | ignored;
        records.push(RustCode(format!(
            "Shape {{ watched: {watched}, mask: {mask}, value: {value}, base: {base}, ignored: {ignored}, idle: {idle}, \
             forbidden: {forbidden}, marks: {marks}, modified: {modified}, sources: Sources({sources:?}), \
             fetching: {fetching}, op: {op:?}, unit: {unit:?}, suffix: {suffix:?}, shows_suffix: {shows_suffix}, \
             always_modified: {always_modified}, words: {words}, literal_at: {literal_at}, \
             filler: {filler}, properties: Properties({properties}), \
             implicit_scalars: {implicit_scalars}, lists: {lists:?} }}\n"
        )));
    }
    write_static(source, "SHAPES", "Shape", &records);
    write_repetitive(source, "OPERANDS", "Operand", &operands.items);
    write_repetitive(source, "MODIFIERS", "Modifier", &modifiers.items);
    write_repetitive(source, "FIELDS", "(Field, Bits)", &fields.items);
}
