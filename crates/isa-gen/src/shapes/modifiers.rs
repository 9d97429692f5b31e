//! Which modifiers of its layout a form has, and what they do on its opcode.

use super::records::{Modifier, Shape};
use super::spec::{FormSpec, OperandSpec};
use crate::interner::{Interner, RustCode};
use crate::layouts::Field;
use crate::words::{Verb, base_name};

/// The fields of the form's modifiers. Those that a word names take their bits first; the others stay where there is room.
pub fn choose<'a>(
    form: &FormSpec<'a>,
    operands: &[OperandSpec],
    operand_bits: u128,
) -> Result<Vec<&'a Field<'a>>, String> {
    let is_operand = |field: &Field| operands.iter().any(|operand| operand.field.name == field.name);
    let offered: Vec<_> =
        form.layout.fields.iter().filter(|field| is_offered(form, field) && !is_operand(field)).collect();
    let mut taken = operand_bits;
    for field in offered.iter().filter(|field| is_named(form, field)) {
        taken |= field.bits("at")?.mask();
    }
    let mut chosen = Vec::new();
    for field in offered {
        if is_named(form, field) || field.bits("at")?.mask() & taken == 0 {
            chosen.push(field);
        }
    }
    Ok(chosen)
}

/// Whether a word asks for this very field, and not for another variant of it.
fn is_named(form: &FormSpec, field: &Field) -> bool {
    form.words().any(|word| word.verb == Verb::Has && word.name == field.name && word.value != Some(0))
}

/// Whether a field is a modifier that the form has, if there is room for it.
fn is_offered(form: &FormSpec, field: &Field) -> bool {
    let base = base_name(field.name);
    if field.text("mod").is_none() || form.lacks(base) {
        return false;
    }
    // Unasked, only the field itself is there, and only while no variant of it takes its place.
    let mut variants = form.layout.fields.iter().filter(|other| base_name(other.name) == base);
    let is_there_unasked = field.name == base && field.text("else") != Some("hidden");
    is_named(form, field) || is_there_unasked && !variants.any(|variant| is_named(form, variant))
}

/// Adds a chosen modifier to the shape.
pub fn add(form: &FormSpec, field: &Field, shape: &mut Shape, pool: &mut Interner<u8>) -> Result<(), String> {
    let (bits, base, masks) = (field.bits("at")?, base_name(field.name), &mut shape.masks);
    if let Some(word) = form.find(Verb::Forbids, base) {
        masks.forbidden |= bits.place(word.value.map_or(u64::MAX, u64::from));
    } else if !is_named(form, field) {
        match field.text("else") {
            Some("forbidden") => masks.forbidden |= bits.mask(),
            Some("idle") => masks.idle |= bits.mask(),
            _ => {}
        }
    }
    let (style, default) = (field.text("mod").unwrap_or_default(), field.number("default")?.unwrap_or(0));
    masks.modified |= bits.mask();
    masks.base |= bits.place(default.into());
    shape.modifiers.push(Modifier {
        style: RustCode::variant("Style", style.trim_start_matches("always:")),
        field: RustCode::variant("Field", base),
        name: pool.text(field.text("named").unwrap_or(base)),
        bits,
        default,
        always: style.starts_with("always:"),
    });
    Ok(())
}
