//! Derives a form's shape from a row's words and a layout: every bit becomes fixed, a field, or ignored.

use crate::bits::Bits;
use crate::description::Description;
use crate::kinds::{Kind, class};
use crate::layouts::{Field, Resolved};
use crate::store::{Code, Fragment, Store};
use crate::words::{Verb, Word, base_name};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bit(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    syntax: Code,
    field: Code,
    bits: Bits,
    shift: u32,
    flip: u32,
    accepts: u32,
    constants: Code,
    widths: [u32; 2],
    sizing: Code,
    sized_by: Bits,
    part: Code,
    names_half: bool,
    neg: Bit,
    abs: Bit,
    sext: Bit,
    half: Bit,
    acc: Bit,
    access: Code,
    fetches: bool,
    on_bus: u32,
    usual: u32,
    plain: u32,
    marks: u64,
    is_simple: bool,
    run: (u32, u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Modifier {
    style: Code,
    field: Code,
    bits: Bits,
    default: u32,
    pub always: bool,
    name: Fragment,
}

/// What the runtime's `Shape` holds, but for its lists.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Masks {
    pub mask: u128,
    pub value: u128,
    pub base: u128,
    pub ignored: u128,
    pub idle: u128,
    pub forbidden: u128,
    pub marks: u128,
    pub modified: u128,
    /// The lowest bits of the 8-bit and of the 9-bit sources.
    pub sources: [u64; 2],
    pub fetching: u64,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    pub masks: Masks,
    pub op: Bits,
    pub op_offset: u32,
    pub segment: u128,
    pub unit: String,
    pub suffix: String,
    pub shows_suffix: bool,
    pub words: u32,
    pub literal_at: u32,
    pub properties: u64,
    pub implicit_scalars: usize,
    pub operands: Vec<Operand>,
    pub implicit: Vec<Operand>,
    pub modifiers: Vec<Modifier>,
    pub fields: Vec<(Code, Bits)>,
}

pub struct Deriver<'a> {
    pub description: &'a Description,
    pub layout: &'a Resolved<'a>,
    pub suffix: Option<&'a str>,
    pub has_halves: bool,
    /// The row's words, then those of the layouts and the form.
    pub words: Vec<&'a Word>,
}

impl Deriver<'_> {
    /// The shape, or `None` if the row has no such form.
    pub fn derive(&self, pool: &mut Store<u8>) -> Result<Option<Shape>, String> {
        let unmet = |word: &&Word| match word.verb {
            Verb::If(wanted) => self.has(&word.name) != wanted,
            Verb::Has => {
                word.value.is_some_and(|value| value != 0)
                    && self.layout.field(&word.name).is_none()
                    && self.is_form_word(word)
            }
            _ => false,
        };
        if self.words.iter().any(unmet) {
            return Ok(None);
        }
        let mut shape = self.outline()?;
        let operands = self.operands();
        let mut taken = 0;
        for (_, field, _) in operands.iter().filter(|(_, field, _)| field.text("as") != Some("off")) {
            let bits = field.bits("at")?.mask();
            if bits & shape.op.mask() != 0 {
                return Err(format!("`{}` lies over the opcode", field.name));
            }
            taken |= bits | field.bits("on")?.mask();
        }
        let modifiers = self.modifiers(&operands, &mut taken, &mut shape, pool)?;
        let claimed = taken;
        for &(word, field, hidden) in &operands {
            let operand = self.operand(word, field, &modifiers, claimed, &mut shape.masks)?;
            shape.implicit_scalars += usize::from(hidden && operand.on_bus != 0);
            let list = if hidden { &mut shape.implicit } else { &mut shape.operands };
            if !hidden || !list.contains(&operand) {
                list.push(operand);
            }
        }
        taken |= shape.masks.marks;
        shape.words = shape.words.max((128 - taken.leading_zeros()).div_ceil(32));
        shape.masks.ignored = (u128::MAX >> (128 - 32 * shape.words)) & !(taken | shape.masks.mask | shape.op.mask());
        let used = operands.iter().map(|&(_, field, _)| field).chain(modifiers.iter().copied());
        self.finish(&mut shape, used)?;
        Ok(Some(shape))
    }

    /// The shape of an unknown opcode, which only has to give the right length.
    pub fn unknown(&self) -> Result<Option<Shape>, String> {
        let (Some(encoding), mut shape) = (self.layout.field("encoding"), self.outline()?) else { return Ok(None) };
        if self.layout.field("marker").is_none() {
            shape.masks.mask = encoding.bits("at")?.mask();
        }
        shape.masks.value &= shape.masks.mask;
        for (word, field, _) in self.operands().into_iter().filter(|(word, ..)| word.name.starts_with("src")) {
            self.operand(word, field, &[], u128::MAX, &mut shape.masks)?;
        }
        let Shape { masks: Masks { mask, value, sources, fetching, .. }, words, literal_at, .. } = shape;
        let masks = Masks { mask, value, sources, fetching, ..Masks::default() };
        let (unit, suffix) = ("unknown".into(), "_e32".into());
        let shape = Shape { masks, unit, suffix, words, literal_at, ..Shape::default() };
        Ok((mask >> 31 & 1 == 1 && self.layout.field("prefix").is_none()).then_some(shape))
    }

    fn is_form_word(&self, word: &Word) -> bool {
        self.layout.words.iter().any(|&own| std::ptr::eq(own, word))
    }

    fn said(&self, verb: Verb, field: &str) -> Option<&Word> {
        self.words.iter().copied().find(|word| word.verb == verb && word.field() == field)
    }

    fn has(&self, name: &str) -> bool {
        self.said(Verb::Has, name).is_some() && self.said(Verb::Lacks, name).is_none()
    }

    /// What does not depend on operands: the fixed bits, the size, the suffix and the properties.
    fn outline(&self) -> Result<Shape, String> {
        let mut shape = Shape {
            unit: self.layout.unit.to_owned(),
            suffix: self.suffix.unwrap_or("_e32").to_owned(),
            words: self.layout.size,
            literal_at: self.layout.size,
            ..Shape::default()
        };
        for field in &self.layout.fields {
            let set = |word: &&&Word| word.verb == Verb::Has && word.name == field.name && word.value.is_some();
            let bits = field.bits("at")?;
            if let Some(value) = self.words.iter().find(set).and_then(|word| word.value).or(field.number("is")?) {
                shape.masks.mask |= bits.mask();
                shape.masks.value |= bits.place(value.into());
            }
            match field.name {
                "op" => (shape.op, shape.op_offset) = (bits, field.number("plus")?.unwrap_or(0)),
                "segment" => shape.segment = bits.mask(),
                _ => {}
            }
        }
        // A row speaks only of its plain form; the other forms differ from it by their suffix.
        let said =
            |verb, own| self.words.iter().any(|w| w.verb == verb && w.name == "bare" && self.is_form_word(w) == own);
        let row_decides = shape.suffix == "_e32" || (shape.suffix == "_e64" && said(Verb::Has, true));
        let bare = (said(Verb::Has, true) || row_decides && said(Verb::Has, false))
            && !(row_decides && said(Verb::Lacks, false));
        shape.shows_suffix = self.suffix.is_some() && !bare && (shape.suffix == "_e64" || self.has("src0"));
        let missing = self.words.iter().any(|word| word.verb == Verb::Needs && !self.has(&word.name));
        let names = self.words.iter().map(|word| word.name.as_str()).filter(|name| self.has(name));
        shape.properties = names
            .chain(missing.then_some("no_such_form"))
            .filter_map(|name| self.description.property_bit(name))
            .fold(0, |all, bit| all | bit);
        Ok(shape)
    }

    /// Each operand's word and field, and whether the text leaves it out.
    fn operands(&self) -> Vec<(&Word, &Field<'_>, bool)> {
        let words =
            self.words.iter().filter(|word| matches!(word.verb, Verb::Has | Verb::Implicit) && word.value.is_none());
        let kept = words.filter(|word| self.said(Verb::Lacks, word.field()).is_none());
        kept.filter_map(|&word| {
            let field = self.layout.field(&word.name).filter(|field| field.text("as").is_some())?;
            Some((word, field, word.verb == Verb::Implicit || self.said(Verb::Hide, &word.name).is_some()))
        })
        .collect()
    }

    /// Chooses the modifiers. Those that the row names take their bits first; the others stay only where there is room.
    fn modifiers(
        &self,
        operands: &[(&Word, &Field, bool)],
        taken: &mut u128,
        shape: &mut Shape,
        pool: &mut Store<u8>,
    ) -> Result<Vec<&Field<'_>>, String> {
        let named = |name: &str| {
            self.words.iter().any(|word| word.verb == Verb::Has && word.name == name && word.value != Some(0))
        };
        let offered = |field: &&Field| {
            let base = base_name(field.name);
            let replaced = self
                .layout
                .fields
                .iter()
                .any(|other| other.name != field.name && base_name(other.name) == base && named(other.name));
            let is_operand = operands.iter().any(|(_, operand, _)| operand.name == field.name);
            let wanted = named(field.name) || field.name == base && !replaced && field.text("else") != Some("hidden");
            field.text("mod").is_some() && wanted && !is_operand && self.said(Verb::Lacks, base).is_none()
        };
        let offered: Vec<_> = self.layout.fields.iter().filter(offered).collect();
        for field in offered.iter().filter(|field| named(field.name)) {
            *taken |= field.bits("at")?.mask();
        }
        let (before, mut chosen) = (*taken, Vec::new());
        for field in offered {
            let (bits, base) = (field.bits("at")?, base_name(field.name));
            if !named(field.name) && bits.mask() & before != 0 {
                continue;
            }
            let masks = &mut shape.masks;
            match (self.said(Verb::Forbids, base), field.text("else").filter(|_| !named(field.name))) {
                (Some(word), _) => masks.forbidden |= bits.place(word.value.map_or(u64::MAX, u64::from)),
                (_, Some("forbidden")) => masks.forbidden |= bits.mask(),
                (_, Some("idle")) => masks.idle |= bits.mask(),
                _ => {}
            }
            let style = field.text("mod").unwrap_or_default();
            let (always, default) = (style.starts_with("always:"), field.number("default")?.unwrap_or(0));
            *taken |= bits.mask();
            masks.modified |= bits.mask();
            masks.base |= bits.place(default.into());
            shape.modifiers.push(Modifier {
                style: Code::variant("Style", style.trim_start_matches("always:")),
                field: Code::variant("Field", base),
                name: pool.text(field.text("named").unwrap_or(base)),
                bits,
                default,
                always,
            });
            chosen.push(field);
        }
        Ok(chosen)
    }

    fn operand(
        &self,
        word: &Word,
        field: &Field,
        modifiers: &[&Field],
        claimed: u128,
        masks: &mut Masks,
    ) -> Result<Operand, String> {
        let kinds = &self.description.kinds;
        let (syntax, bits) = (field.text("as").unwrap_or_default(), field.bits("at")?);
        let register = kinds.kinds.get(syntax);
        let Kind { shift, flip, accepts: offered } =
            register.copied().unwrap_or(Kind { shift: 0, flip: 0, accepts: 0 });
        let mut ty = kinds.types.storage(word.ty.as_deref().or(field.text("type")).unwrap_or("b32"))?;
        let names_half = ty.part == "half"
            && self.has_halves
            && !word.limits.iter().any(|limit| limit == "whole")
            && field.text("half").is_some();
        let mut is_float =
            ty.constants.contains('f') || matches!(ty.constants.as_str(), "mix" | "splat16" | "bits16x2");
        let mut accepts = if ty.constants == "bits16x2" {
            offered & !(kinds.classes("integer")? | kinds.classes("float")?)
        } else {
            offered
        };
        for limit in &word.limits {
            match (limit.as_str(), limit.strip_prefix('-')) {
                ("whole", _) => {}
                ("signs", _) => (is_float, ty.constants) = (true, ty.constants.replace("i32", "f32")),
                (_, Some("signs")) => is_float = false,
                (_, Some(name)) => accepts &= !kinds.classes(name)?,
                ("odd_vgpr", _) => accepts |= kinds.classes(limit)?,
                _ => accepts &= kinds.classes(limit)?,
            }
        }
        let mut mark = |section, yields: bool| -> Result<(Bit, u128), String> {
            let bits = field.bits(section)?;
            let present = register.is_some() && !(yields && bits.mask() & claimed != 0);
            let mask = if present { bits.mask() } else { 0 };
            masks.marks |= mask;
            Ok((Bit(mask.checked_ilog2().unwrap_or(0)), mask))
        };
        let (neg, abs, sext, acc) = (mark("neg", true)?, mark("abs", true)?, mark("sext", true)?, mark("acc", false)?);
        let half = if names_half { mark("half", false)? } else { (Bit(0), 0) };
        let marks = u64::try_from(neg.1 | abs.1 | sext.1 | acc.1 | half.1);
        if is_float {
            masks.idle |= if word.limits.iter().any(|limit| limit == "signs") { 0 } else { sext.1 };
        } else {
            masks.forbidden |= neg.1 | abs.1;
        }
        let has = |name| offered >> class(name).unwrap_or_default() & 1 == 1;
        accepts |= if acc.1 != 0 { kinds.classes("agpr")? } else { 0 };
        if let (&[(at @ ..56, len @ (8 | 9))], true) =
            (&bits.0[..], has("literal") || has("vgpr") && flip == 0 && word.name == "src0")
        {
            masks.sources[len as usize - 8] |= 1 << at;
            masks.fetching |= u64::from(has("literal")) << at;
        }
        let (sizing, sized_by) = sizing(field, modifiers)?;
        let is_source = matches!(word.field(), "src0" | "src1" | "src2" | "mask" | "vcc" | "m0" | "constant");
        let is_simple = register.is_some() && sizing == "fixed" && bits.0.len() <= 1 && bits.mask() >> 64 == 0;
        let usual = accepts & !kinds.classes("unusual")?;
        // These floats are not spelled as the table has them, and the names of values are long.
        let respelled = ty.widths[0] > 1 || ty.constants == "splat16";
        let plain = usual & !kinds.classes("value")? & !(u32::from(respelled) * kinds.classes("float")?);
        Ok(Operand {
            syntax: Code::variant("Syntax", if register.is_some() { "register" } else { syntax }),
            field: Code::variant("Field", word.field()),
            constants: Code::variant("Constants", &ty.constants),
            widths: ty.widths,
            sizing: Code::variant("Sizing", sizing),
            part: Code::variant("Part", if matches!(ty.part.as_str(), "low" | "high") { &ty.part } else { "whole" }),
            access: Code::variant(
                "Use",
                match word.access {
                    ">" => "write",
                    "<>" => "both",
                    "<?" => "returns",
                    _ => "read",
                },
            ),
            on_bus: if self.has("bus") && is_source && word.access != ">" { kinds.classes("on_bus")? } else { 0 },
            usual,
            plain: if is_simple && !names_half && marks.is_ok() { plain } else { 0 },
            marks: marks.unwrap_or(0),
            is_simple,
            run: bits.0.first().map_or((0, 0), |&(at, len)| ((at + 64 - shift) % 64, ((1 << len.min(9)) - 1) << shift)),
            fetches: has("literal"),
            neg: neg.0,
            abs: abs.0,
            sext: sext.0,
            acc: acc.0,
            bits,
            shift,
            flip,
            accepts,
            sized_by,
            names_half,
            half: half.0,
        })
    }

    /// Gives the bits that the text does not set their usual values, and lists the fields.
    fn finish<'f>(&self, shape: &mut Shape, used: impl Iterator<Item = &'f Field<'f>>) -> Result<(), String> {
        let mut unused = 0;
        for field in self.layout.fields.iter().filter(|field| base_name(field.name) == field.name) {
            let value = self.said(Verb::Lacks, field.name).and_then(|word| word.value).or(field.number("unused")?);
            unused |= field.bits("at")?.place(value.unwrap_or(0).into());
        }
        let masks = &mut shape.masks;
        masks.base |= masks.value & !masks.modified | unused & masks.ignored;
        let mut used: Vec<_> = used.collect();
        let fixed = |field: &&Field| {
            field.bits("at").is_ok_and(|bits| bits.mask() & masks.mask == bits.mask()) && field.text("is").is_some()
        };
        used.extend(self.layout.fields.iter().filter(|field| matches!(field.name, "op" | "returns") || fixed(field)));
        for field in used {
            // Whichever of its bits the text lists, op_sel is one field.
            let whole =
                self.layout.field(base_name(field.name)).filter(|_| field.name.starts_with("op_sel")).unwrap_or(field);
            let entry = (Code::variant("Field", base_name(field.name)), whole.bits("at")?);
            if entry.1.len() > 0 && !shape.fields.contains(&entry) {
                shape.fields.push(entry);
            }
        }
        Ok(())
    }
}

/// What the number of an operand's registers follows from.
fn sizing(field: &Field, modifiers: &[&Field]) -> Result<(&'static str, Bits), String> {
    if let Some(names) = field.text("grows") {
        let counted = modifiers.iter().filter(|modifier| names.split(',').any(|name| name == modifier.name));
        let runs = counted.map(|modifier| modifier.bits("at").map(|bits| bits.0)).collect::<Result<Vec<_>, _>>()?;
        return Ok((if runs.is_empty() { "fixed" } else { "counted" }, Bits(runs.concat())));
    }
    Ok(match (field.text("on"), field.text("scaled"), field.text("sized")) {
        (Some(_), ..) => ("switched", field.bits("on")?),
        (_, Some(_), _) => ("scaled", field.bits("scaled")?),
        (.., Some(_)) => ("image_data", Bits::default()),
        _ => ("fixed", Bits::default()),
    })
}
