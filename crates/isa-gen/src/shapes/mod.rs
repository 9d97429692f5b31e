//! Derives a form's shape from a row's words and a layout: every bit becomes fixed, a field, or ignored.

mod modifiers;
mod operands;
mod records;
mod spec;

pub use records::{Masks, Shape};
pub use spec::FormSpec;

use crate::interner::{Interner, RustCode};
use crate::layouts::Field;
use crate::words::{Verb, base_name};

/// The shape, or `None` if the row has no such form.
pub fn derive(form: &FormSpec, pool: &mut Interner<u8>) -> Result<Option<Shape>, String> {
    if !form.exists() {
        return Ok(None);
    }
    let mut shape = outline(form)?;

    // Operands take their bits first, then modifiers, and last the bits that modify single operands.
    let operands = form.operands();
    let operand_bits = operands::bits_of(&operands, &shape.op)?;
    let modifiers = modifiers::choose(form, &operands, operand_bits)?;
    for field in &modifiers {
        modifiers::add(form, field, &mut shape, pool)?;
    }
    let field_bits = operand_bits | shape.masks.modified;
    for operand in &operands {
        operands::add(form, operand, &modifiers, field_bits, &mut shape)?;
    }
    let used_bits = field_bits | shape.masks.marks;

    // A constant in the place of a literal lies past the words of its layout.
    shape.words = shape.words.max((128 - used_bits.leading_zeros()).div_ceil(32));
    let all_bits = u128::MAX >> (128 - 32 * shape.words);
    shape.masks.ignored = all_bits & !(used_bits | shape.masks.mask | shape.op.mask());

    // The assembler starts from the defaults of the modifiers, the fixed bits, and the usual values of the ignored ones.
    shape.masks.base |= shape.masks.value & !shape.masks.modified;
    shape.masks.base |= unused_values(form)? & shape.masks.ignored;
    shape.masks.filler = filler(form, &shape.masks)?;

    list_fields(form, operands.iter().map(|operand| operand.field).chain(modifiers), &mut shape)?;
    Ok(Some(shape))
}

/// The shape of an unknown opcode in this form's encoding, which only has to give the right length.
///
/// `None` for a prefix, and for an encoding whose top bit is clear: any such word would pass for an instruction of it.
pub fn derive_unknown(form: &FormSpec) -> Result<Option<Shape>, String> {
    let Some(encoding) = form.layout.field("encoding") else { return Ok(None) };
    let fixed = outline(form)?.masks;
    // A marker of DPP or SDWA changes the length, so it must match too.
    let mask = if form.layout.field("marker").is_some() { fixed.mask } else { encoding.bits("at")?.mask() };
    if mask >> 31 & 1 == 0 || form.layout.field("prefix").is_some() {
        return Ok(None);
    }
    let mut masks = Masks { mask, value: fixed.value & mask, ..Masks::default() };
    for operand in &form.operands() {
        operands::add_source(&form.description.kinds, operand, &mut masks)?;
    }
    Ok(Some(Shape { masks, ..Shape::unknown(form.layout.size) }))
}

/// What does not depend on the operands: the fixed bits, the opcode's place, the size, the suffix and the properties.
fn outline(form: &FormSpec) -> Result<Shape, String> {
    let mut shape = Shape {
        unit: form.layout.unit.to_owned(),
        suffix: form.suffix.unwrap_or("_e32").to_owned(),
        shows_suffix: form.shows_suffix(),
        words: form.layout.size,
        literal_at: form.layout.size,
        properties: form.properties(),
        ..Shape::default()
    };
    for field in &form.layout.fields {
        let bits = field.bits("at")?;
        if let Some(value) = form.fixed_value(field)? {
            shape.masks.mask |= bits.mask();
            shape.masks.value |= bits.place(value.into());
        }
        match field.name {
            "op" => (shape.op, shape.op_offset) = (bits, field.number("plus")?.unwrap_or(0)),
            "segment" => shape.segment = bits.mask(),
            _ => {}
        }
    }
    Ok(shape)
}

/// What the assembler writes into each field that nothing uses: the 6 of `-dst_sel=6`, or else the layout's `unused`.
fn unused_values(form: &FormSpec) -> Result<u128, String> {
    let mut values = 0;
    for field in form.layout.fields.iter().filter(|field| base_name(field.name) == field.name) {
        let stated = form.find(Verb::Lacks, field.name).and_then(|word| word.value);
        values |= field.bits("at")?.place(stated.or(field.number("unused")?).unwrap_or(0).into());
    }
    Ok(values)
}

/// The bits of the second word in which the `filled` values of unused fields differ from their usual ones.
fn filler(form: &FormSpec, masks: &Masks) -> Result<u32, String> {
    let mut differing = 0;
    for field in form.layout.fields.iter().filter(|field| base_name(field.name) == field.name) {
        let bits = field.bits("at")?;
        if let Some(value) = field.number("filled")?.filter(|_| bits.mask() & !masks.ignored == 0) {
            differing |= bits.place(value.into()) ^ masks.base & bits.mask();
        }
    }
    u32::try_from(differing.rotate_right(32)).map_err(|_| "a `filled` field lies outside the second word".into())
}

/// Lists the fields that can be read by name: the used ones, the opcode, an atomic's `returns`, and the layout's fixed ones.
fn list_fields<'a>(
    form: &FormSpec<'a>,
    used: impl Iterator<Item = &'a Field<'a>>,
    shape: &mut Shape,
) -> Result<(), String> {
    let is_always_listed = |field: &&Field| matches!(field.name, "op" | "returns") || field.text("is").is_some();
    for field in used.chain(form.layout.fields.iter().filter(is_always_listed)) {
        let base = base_name(field.name);
        // Whichever of its bits the text lists, op_sel is one field.
        let whole = form.layout.field(base).filter(|_| base.starts_with("op_sel")).unwrap_or(field);
        let entry = (RustCode::variant("Field", base), whole.bits("at")?);
        if entry.1.len() > 0 && !shape.fields.contains(&entry) {
            shape.fields.push(entry);
        }
    }
    Ok(())
}
