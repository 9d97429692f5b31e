//! What each operand of a form takes, and which bits say so.

use super::records::{Bit, Masks, Operand, Shape};
use super::spec::{FormSpec, OperandSpec};
use crate::bits::Bits;
use crate::interner::RustCode;
use crate::kinds::{Kind, Kinds};
use crate::layouts::Field;
use crate::types::Storage;

/// The fields that a vector instruction reads over the constant bus when they are scalar.
const BUS_SOURCES: [&str; 7] = ["src0", "src1", "src2", "mask", "vcc", "m0", "constant"];

/// The bits that hold the operands themselves.
pub fn bits_of(operands: &[OperandSpec], opcode: &Bits) -> Result<u128, String> {
    let mut all = 0;
    for OperandSpec { field, .. } in operands.iter().filter(|operand| operand.field.text("as") != Some("off")) {
        let bits = field.bits("at")?.mask();
        if bits & opcode.mask() != 0 {
            return Err(format!("`{}` lies over the opcode", field.name));
        }
        all |= bits | field.bits("on")?.mask();
    }
    Ok(all)
}

/// Adds an operand to the shape. `taken` has the bits of all operands and modifiers.
pub fn add(
    form: &FormSpec,
    spec: &OperandSpec,
    modifiers: &[&Field],
    taken: u128,
    shape: &mut Shape,
) -> Result<(), String> {
    let (kinds, word, field) = (&form.description.kinds, spec.word, spec.field);
    let kind = spec.kind(kinds);
    let storage = spec.storage(kinds)?;
    let names_half = form.has_halves && storage.part == "half" && field.text("half").is_some() && !spec.says("whole");
    let marks = if kind.is_some() { Marks::of(field, taken, names_half)? } else { Marks::default() };

    shape.masks.marks |= marks.all();
    if !spec.has_signs(&storage) {
        shape.masks.forbidden |= marks.neg | marks.abs;
    } else if !spec.says("signs") {
        // A float has no use for `sext`. An operand with `/signs` may also be an integer.
        shape.masks.idle |= marks.sext;
    }
    add_source(kinds, spec, &mut shape.masks)?;

    let bits = field.bits("at")?;
    let Kind { shift, flip, .. } = kind.unwrap_or_default();
    let accepts = spec.accepts(kinds, &storage)? | if marks.acc != 0 { kinds.classes("agpr")? } else { 0 };
    let usual = accepts & !kinds.classes("unusual")?;
    let (sizing, sized_by) = sizing(field, modifiers)?;
    let is_on_bus = form.has("bus") && BUS_SOURCES.contains(&word.field()) && word.access != ">";

    // The runtime reads a simple operand with one rotation of the first 64 bits, and prints a plain one with one copy.
    let is_simple = kind.is_some() && sizing == "fixed" && bits.0.len() <= 1 && bits.mask() >> 64 == 0;
    let near_marks = u64::try_from(marks.all()).ok();
    let may_be_plain = is_simple && !names_half && near_marks.is_some();

    let operand = Operand {
        syntax: RustCode::variant("Syntax", if kind.is_some() { "register" } else { spec.syntax() }),
        field: RustCode::variant("Field", word.field()),
        run: rotation_and_mask(&bits, shift),
        bits,
        shift,
        flip,
        accepts,
        usual,
        plain: if may_be_plain { usual & !spelled_specially(kinds, &storage)? } else { 0 },
        on_bus: if is_on_bus { kinds.classes("on_bus")? } else { 0 },
        is_simple,
        constants: RustCode::variant("Constants", &storage.constants),
        widths: storage.widths,
        sizing: RustCode::variant("Sizing", sizing),
        sized_by,
        part: RustCode::variant("Part", if storage.part == "half" { "whole" } else { &storage.part }),
        names_half,
        neg: Bit::of(marks.neg),
        abs: Bit::of(marks.abs),
        sext: Bit::of(marks.sext),
        half: Bit::of(marks.half),
        acc: Bit::of(marks.acc),
        marks: near_marks.unwrap_or(0),
        access: RustCode::variant("Direction", spec.access()),
        fetches: kind.is_some_and(|kind| kind.offers("literal")),
    };
    if !spec.is_implicit {
        shape.operands.push(operand);
        return Ok(());
    }
    shape.implicit_scalars += usize::from(is_on_bus);
    // The row and the layout may both ask for the same register.
    if !shape.implicit.contains(&operand) {
        shape.implicit.push(operand);
    }
    Ok(())
}

/// Notes a source whose code may call for more words: a literal, or in `src0` the marker of DPP or SDWA.
pub fn add_source(kinds: &Kinds, spec: &OperandSpec, masks: &mut Masks) -> Result<(), String> {
    let Some(kind) = spec.kind(kinds) else { return Ok(()) };
    let may_hold_marker = spec.word.name == "src0" && kind.offers("vgpr") && kind.flip == 0;
    if let [(at @ ..56, len @ (8 | 9))] = spec.field.bits("at")?.0[..]
        && (kind.offers("literal") || may_hold_marker)
    {
        masks.sources[len as usize - 8] |= 1 << at;
        masks.fetching |= u64::from(kind.offers("literal")) << at;
    }
    Ok(())
}

impl OperandSpec<'_> {
    fn syntax(&self) -> &str {
        self.field.text("as").unwrap_or_default()
    }

    /// Its kind, if it names registers.
    fn kind(&self, kinds: &Kinds) -> Option<Kind> {
        kinds.kinds.get(self.syntax()).copied()
    }

    /// Whether its word has this after a slash.
    fn says(&self, limit: &str) -> bool {
        self.word.limits.iter().any(|own| own == limit)
    }

    fn access(&self) -> &'static str {
        match self.word.access {
            ">" => "write",
            "<>" => "both",
            "<?" => "returns",
            _ => "read",
        }
    }

    fn storage(&self, kinds: &Kinds) -> Result<Storage, String> {
        let mut storage = kinds.types.storage(self.word.ty.as_deref().or(self.field.text("type")).unwrap_or("b32"))?;
        // Signs on a constant need to know where its sign bit is.
        if self.says("signs") && storage.constants == "i32" {
            storage.constants = "f32".into();
        }
        Ok(storage)
    }

    /// Whether `neg` and `abs` are legal on it.
    fn has_signs(&self, storage: &Storage) -> bool {
        let is_float = !matches!(storage.constants.as_str(), "i16" | "i32" | "i64" | "i16x2");
        self.says("signs") || is_float && !self.says("-signs")
    }

    /// The classes of codes that are legal in it: those of its kind, narrowed by its word.
    fn accepts(&self, kinds: &Kinds, storage: &Storage) -> Result<u32, String> {
        let mut accepts = self.kind(kinds).map_or(0, |kind| kind.accepts);
        if storage.constants == "bits16x2" {
            accepts &= !(kinds.classes("integer")? | kinds.classes("float")?);
        }
        for limit in &self.word.limits {
            match (limit.as_str(), limit.strip_prefix('-')) {
                ("whole" | "signs" | "-signs", _) => {}
                ("odd_vgpr", _) => accepts |= kinds.classes(limit)?,
                (_, Some(excluded)) => accepts &= !kinds.classes(excluded)?,
                (only, None) => accepts &= kinds.classes(only)?,
            }
        }
        Ok(accepts)
    }
}

/// The single bits that modify a register operand, each as a mask.
#[derive(Default)]
struct Marks {
    neg: u128,
    abs: u128,
    sext: u128,
    half: u128,
    acc: u128,
}

impl Marks {
    fn of(field: &Field, taken: u128, names_half: bool) -> Result<Marks, String> {
        let bit = |section| field.bits(section).map(|bits| bits.mask());
        // Where an operand or a modifier lies over a sign bit, that bit is not there.
        let sign = |section| bit(section).map(|mask| mask & !taken);
        let half = if names_half { bit("half")? } else { 0 };
        Ok(Marks { neg: sign("neg")?, abs: sign("abs")?, sext: sign("sext")?, half, acc: bit("acc")? })
    }

    fn all(&self) -> u128 {
        self.neg | self.abs | self.sext | self.half | self.acc
    }
}

/// The classes whose text is not one short copy from the table: named values are long, and some floats are respelled.
fn spelled_specially(kinds: &Kinds, storage: &Storage) -> Result<u32, String> {
    let respells_floats = storage.widths[0] > 1 || storage.constants == "splat16";
    Ok(kinds.classes("value")? | if respells_floats { kinds.classes("float")? } else { 0 })
}

/// The rotation to the right, and then the mask, that leave a field's first run shifted left by `shift`.
fn rotation_and_mask(bits: &Bits, shift: u32) -> (u32, u32) {
    bits.0.first().map_or((0, 0), |&(at, len)| ((at + 64 - shift) % 64, ((1 << len.min(9)) - 1) << shift))
}

/// What the number of an operand's registers follows from, and the bits that say it.
fn sizing(field: &Field, modifiers: &[&Field]) -> Result<(&'static str, Bits), String> {
    if let Some(names) = field.text("grows") {
        let mut runs = Vec::new();
        for modifier in modifiers.iter().filter(|modifier| names.split(',').any(|name| name == modifier.name)) {
            runs.extend(modifier.bits("at")?.0);
        }
        return Ok((if runs.is_empty() { "fixed" } else { "counted" }, Bits(runs)));
    }
    Ok(match (field.text("on"), field.text("scaled"), field.text("sized")) {
        (Some(_), ..) => ("switched", field.bits("on")?),
        (_, Some(_), _) => ("scaled", field.bits("scaled")?),
        (.., Some(_)) => ("image_data", Bits::default()),
        _ => ("fixed", Bits::default()),
    })
}
