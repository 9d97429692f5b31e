//! Instructions taken apart for a person: the fields of one, and the forms of a mnemonic.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::ops::Range;

use crate::decode::split;
use crate::image::{self, Address};
use crate::legality::{Fault, Review};
use crate::source::Words;
use crate::tables::{
    self, Bits, Class, Field, InstructionName, KIN, Modifier, Operand, Shape, Sizing, Style, Suffix, Syntax, Traits,
    Use,
};
use crate::view::View;
use crate::{Counter, Instruction, Mnemonic, Status, Target, Text, Unit, notes, syntax};

/// The counters of `s_waitcnt`, then those of `s_waitcnt_depctr`, under the names that the manuals give their fields.
const COUNTERS: [(Counter, &str); 10] = [
    (Counter::Vm, "vmcnt"),
    (Counter::Exp, "expcnt"),
    (Counter::Lgkm, "lgkmcnt"),
    (Counter::HoldCnt, "hold_cnt"),
    (Counter::SaSdst, "sa_sdst"),
    (Counter::VaVdst, "va_vdst"),
    (Counter::VaSdst, "va_sdst"),
    (Counter::VaSsrc, "va_ssrc"),
    (Counter::VaVcc, "va_vcc"),
    (Counter::VmVsrc, "vm_vsrc"),
];

/// What the bits of a [`Piece`] are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The form has only this value there.
    Fixed,
    /// They choose the operation.
    Opcode,
    /// They hold an operand, or a literal.
    Operand,
    /// They hold a modifier of the instruction or of an operand.
    Modifier,
    /// The hardware does not look at them, or the instruction is unknown.
    Ignored,
}

impl Purpose {
    /// `fixed`, `opcode`, `operand`, `modifier` or `ignored`.
    pub const fn name(self) -> &'static str {
        ["fixed", "opcode", "operand", "modifier", "ignored"][self as usize]
    }
}

/// One field of a decoded instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// Such as `src0` or `src0.neg`. In a dual instruction it starts with `x.` or `y.`.
    pub name: String,
    /// What it is for.
    pub purpose: Purpose,
    /// Its bits, least significant first. Bit 32 is the lowest of the second word.
    pub bits: Vec<u8>,
    /// The number that they hold.
    pub value: u64,
    /// What that says; empty for ignored bits, and for a modifier that is not in use.
    pub meaning: String,
    /// Those bits of `value` that have no effect, and differ from what an assembler writes.
    pub stray: u64,
    /// Those bits of `value` that break a rule.
    pub illegal: u64,
}

impl Piece {
    /// Its bits as runs of neighbours, most significant first.
    pub fn runs(&self) -> impl Iterator<Item = Range<u8>> {
        self.bits.chunk_by(|low, high| low + 1 == *high).rev().map(|run| run[0]..run[0] + run.len() as u8)
    }
}

/// One way to encode a mnemonic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Form {
    /// The operation.
    pub mnemonic: Mnemonic,
    /// The mnemonic, with any suffix that a listing shows.
    pub name: String,
    /// What the manuals call the encoding, such as `VOP3` or `VOP2 with DPP16`.
    pub encoding: String,
    /// The value of the opcode field.
    pub opcode: u16,
    /// Its size in bytes, without a literal or further address words.
    pub size: usize,
    /// The operands that its text shows, in order, then those that it does not.
    pub operands: Vec<Slot>,
    /// How to write each modifier that has an effect, such as `offset:0..4095` or `mul:2|4 | div:2`.
    pub modifiers: Vec<String>,
}

/// One operand of a [`Form`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    /// The name of its field.
    pub name: &'static str,
    /// Whether the instruction reads it.
    pub reads: bool,
    /// Whether the instruction may write it.
    pub writes: bool,
    /// Whether the text leaves it out.
    pub implicit: bool,
    /// What may stand there, in words.
    pub takes: String,
}

impl Instruction {
    fn halves(&self) -> Vec<(crate::tables::Form, View)> {
        let mut halves = Vec::new();
        self.each_half(|form, view| halves.push((form, *view)));
        halves
    }

    /// Its fields, which have each of its bits once: word by word, and from the top of each word down.
    ///
    /// ```
    /// use wavelens_isa::Target;
    ///
    /// let pieces = "gfx1100".parse::<Target>()?.assemble("v_add_f32 v0, 1.0, v1")?.pieces();
    /// let names: Vec<_> = pieces.iter().map(|piece| piece.name.as_str()).collect();
    /// assert_eq!(names, ["encoding", "op", "vdst", "src1", "src0"]);
    /// assert_eq!((pieces[4].value, pieces[4].meaning.as_str()), (242, "1.0"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn pieces(&self) -> Vec<Piece> {
        let is_known = self.form().is_known();
        let mut cutter = Cutter {
            instruction: self,
            fault: is_known.then(|| Review::of(self).fault).flatten(),
            differences: self.differences().unwrap_or_else(|| split(self.ignored_bits())),
            free: (0..8 * self.size() as u8).collect(),
            half: "",
            pieces: Vec::new(),
        };
        if is_known {
            cutter.fixed(&self.view());
            let halves = if self.second_form().is_some() { ["x.", "y."] } else { [""; 2] };
            for ((form, view), half) in self.halves().into_iter().zip(halves) {
                cutter.half = half;
                cutter.fields(form, &view);
            }
            cutter.half = "";
            cutter.literal();
        }
        cutter.rest(if is_known { "ignored" } else { "unknown" });
        let top = |piece: &Piece| piece.bits.iter().map(|bit| (bit / 32, 31 - bit % 32)).min();
        cutter.pieces.sort_by_key(top);
        cutter.pieces
    }

    /// Its form; of a dual instruction, each half's. None if it is unknown.
    pub fn forms(&self) -> impl Iterator<Item = Form> {
        let known = self.halves().into_iter();
        known.map(|(form, view)| {
            Form::of(Mnemonic(form.mnemonic()), view.target, form.shape(), view.shape.op.read(view.bits) as u16)
        })
    }
}

impl Mnemonic {
    /// The forms that it has on a target, in the order in which the assembler tries them.
    pub fn forms(self, target: Target) -> Vec<Form> {
        const UNREAL: Traits = Traits::NEVER_PRINTED.or(Traits::NO_SUCH_FORM).or(Traits::OTHER_BITS);
        let mut forms = Vec::new();
        for (shape, opcode) in InstructionName(self.0).forms(target.processor).filter(|(shape, _)| !shape.is(UNREAL)) {
            let form = Form::of(self, target, shape, opcode);
            if !forms.contains(&form) {
                forms.push(form);
            }
        }
        forms
    }
}

/// Hands out an instruction's bits. Where fields overlap, the first to ask keeps them.
struct Cutter<'a> {
    instruction: &'a Instruction,
    fault: Option<Fault>,
    /// The bits in which it differs from what its text assembles to.
    differences: Words,
    free: Vec<u8>,
    half: &'static str,
    pieces: Vec<Piece>,
}

impl Cutter<'_> {
    fn cut(&mut self, name: &str, purpose: Purpose, bits: impl Iterator<Item = u8>, meaning: String, is_wrong: bool) {
        let bits: Vec<u8> = bits.filter(|bit| self.free.contains(bit)).collect();
        if bits.is_empty() {
            return;
        }
        self.free.retain(|bit| !bits.contains(bit));
        let gather = |words: Words| {
            bits.iter()
                .rev()
                .fold(0, |value, &bit| value << 1 | u64::from(words[usize::from(bit / 32)] >> (bit % 32) & 1))
        };
        let (instruction, shape) = (self.instruction, self.instruction.form().shape());
        let (mut stray, mut illegal) = (0, 0);
        if instruction.form().is_known() {
            let changed = instruction.bits() ^ shape.base;
            illegal = if is_wrong { u64::MAX >> (64 - bits.len()) } else { gather(split(changed & shape.forbidden)) };
            stray = (gather(self.differences) | gather(split(changed & shape.idle))) & !illegal;
        }
        let (name, value) = (format!("{}{name}", self.half), gather(instruction.padded_words()));
        self.pieces.push(Piece { name, purpose, bits, value, meaning, stray, illegal });
    }

    fn fixed(&mut self, view: &View) {
        let shape = view.shape;
        let is_modifier = |field| shape.modifiers().iter().any(|modifier| modifier.field == field);
        for &(field, bits) in shape.fields().iter().filter(|(_, bits)| bits.mask() & !shape.mask == 0) {
            let meaning = match field {
                Field::Encoding => family(shape).into(),
                Field::Marker => extension(shape).unwrap_or_default().into(),
                Field::Segment => family(shape).to_ascii_lowercase(),
                _ if is_modifier(field) => continue,
                _ if shape.operands().iter().any(|it| it.field == field && it.syntax == Syntax::Off) => "off".into(),
                _ => String::new(),
            };
            self.cut(field.name(), Purpose::Fixed, places(bits), meaning, self.blames(field));
        }
    }

    fn fields(&mut self, form: tables::Form, view: &View) {
        let (shape, mnemonic) = (view.shape, Mnemonic(form.mnemonic()).to_string());
        self.cut("op", Purpose::Opcode, places(shape.op), mnemonic, self.blames(Field::Op));
        for operand in shape.operands().iter().chain(shape.implicit()) {
            self.marks(view, operand);
            self.operand(view, operand);
        }
        // The further registers of an image address have been cut with it, as far as they are used.
        for modifier in shape.modifiers().iter().filter(|it| !matches!(it.field, Field::Vaddrs | Field::Vaddr4)) {
            let (meaning, is_wrong) = (modifier_text(view, modifier), self.blames(modifier.field));
            self.cut(modifier.name.as_str(), Purpose::Modifier, places(modifier.bits), meaning, is_wrong);
        }
    }

    /// The single bits that belong to an operand, but for those that lie in its own field or in a modifier.
    fn marks(&mut self, view: &View, operand: &Operand) {
        let (name, own) = (operand.field.name(), operand.bits.mask() | view.shape.modified);
        let marks = [
            ("neg", operand.neg, "negated"),
            ("abs", operand.abs, "absolute value"),
            ("sext", operand.sext, "sign-extended"),
            ("hi", operand.half, "high half"),
            ("acc", operand.acc, "in AGPRs"),
        ];
        for (mark, bit, meaning) in marks.into_iter().filter(|(_, bit, _)| bit.mask() & !own != 0) {
            let meaning = if bit.is_set(&view.words) { meaning.into() } else { String::new() };
            self.cut(&format!("{name}.{mark}"), Purpose::Modifier, [bit.0].into_iter(), meaning, false);
        }
        if operand.sizing == Sizing::Switched && operand.sized_by.mask() & own == 0 {
            let meaning = if view.width(operand) > 0 { "enabled".into() } else { String::new() };
            self.cut(&format!("{name}.en"), Purpose::Modifier, places(operand.sized_by), meaning, false);
        }
    }

    fn operand(&mut self, view: &View, operand: &Operand) {
        let (name, is_wrong) = (operand.field.name(), self.blames_operand(view, operand));
        let mut meaning = view.operand_text(operand);
        match operand.syntax {
            Syntax::Off | Syntax::Repeat => return,
            Syntax::ImageAddress => {
                let address = Address::of(view);
                for slot in 0..address.count {
                    let (low, text) =
                        (image::slot_position(view, operand, slot) as u8, address.read(view, operand, slot));
                    let name = if address.is_list { format!("{name}{slot}") } else { name.into() };
                    self.cut(&name, Purpose::Operand, low..low + 8, text.spelling.as_str().into(), is_wrong);
                }
                return;
            }
            Syntax::Counters => return self.counters(view, &COUNTERS[..3]),
            Syntax::AluCounters => return self.counters(view, &COUNTERS[3..]),
            Syntax::Branch => {
                let words = operand.bits.read(view.bits) as i16;
                meaning = format!("{:+} bytes from the next instruction", 4 * i32::from(words));
            }
            Syntax::Register if operand.fetches && view.read(operand).class() == Class::Literal => {
                meaning = format!("the literal: {meaning}");
            }
            _ => {}
        }
        self.cut(name, Purpose::Operand, places(operand.bits), meaning, is_wrong);
    }

    /// The counters within the constant of a wait.
    fn counters(&mut self, view: &View, counters: &[(Counter, &str)]) {
        for &(counter, name) in counters {
            let bits = view.dialect.counters[counter as usize];
            let count = bits.read(view.bits);
            let meaning = if count == bits.max() { "no wait".into() } else { format!("at most {count}") };
            self.cut(name, Purpose::Operand, places(bits), meaning, false);
        }
    }

    fn literal(&mut self) {
        let Some(literal) = self.instruction.literal() else { return };
        let (low, is_wrong) = (8 * literal.offset as u8, self.fault == Some(Fault::WideLiteral));
        let meaning = match literal.size {
            4 => {
                format!("{} as an integer, {:?} as a float", literal.value as i32, f32::from_bits(literal.value as u32))
            }
            _ => format!("{} as an integer, {:?} as a double", literal.value as i64, f64::from_bits(literal.value)),
        };
        self.cut("literal", Purpose::Operand, low..low + 8 * literal.size.min(8) as u8, meaning, is_wrong);
    }

    /// What no field has claimed, in runs that stay within a word.
    fn rest(&mut self, name: &str) {
        let form = self.instruction.form();
        let fixed = if form.is_known() { form.shape().mask } else { 0 };
        let is_fixed = |bit: u8| fixed.unbounded_shr(bit.into()) & 1 != 0;
        let are_alike = |&low: &u8, &high: &u8| low + 1 == high && high % 32 != 0 && is_fixed(low) == is_fixed(high);
        for run in self.free.clone().chunk_by(are_alike) {
            let (name, purpose) = if is_fixed(run[0]) { ("fixed", Purpose::Fixed) } else { (name, Purpose::Ignored) };
            self.cut(name, purpose, run.iter().copied(), String::new(), false);
        }
    }

    fn blames_operand(&self, view: &View, operand: &Operand) -> bool {
        let reading = || Some(view.read(operand)).filter(|_| operand.syntax == Syntax::Register);
        match self.fault {
            Some(Fault::Operand { field, code, .. }) => {
                field == operand.field && reading().is_none_or(|reading| reading.code == code)
            }
            Some(Fault::ConstantBus { .. }) => {
                let is_free =
                    |class| matches!(class, Class::Vgpr | Class::Agpr | Class::Integer | Class::Float | Class::Null);
                operand.on_bus != 0 && reading().is_none_or(|reading| !is_free(reading.class()))
            }
            Some(Fault::DualBanks(port)) => {
                let through_port = view.ports()[usize::from(port)].zip(reading());
                operand.access != Use::Write && through_port.is_some_and(|(a, b)| a.code == b.code)
            }
            _ => self.blames(operand.field),
        }
    }

    /// Whether a field takes part in the rule that the instruction breaks.
    fn blames(&self, field: Field) -> bool {
        let fields: &[Field] = match self.fault {
            Some(Fault::Value(field) | Fault::Operand { field, .. }) => &[field],
            Some(Fault::NoSuchForm) => &[Field::Op],
            Some(Fault::NegativeOffset) => &[Field::Offset, Field::Soffset],
            Some(Fault::PartialOverlap) => &[Field::Vdst, Field::Src2],
            Some(Fault::PartialDestination) => &[Field::DstSel],
            Some(Fault::WideDpp) => &[Field::DppCtrl, Field::Dpp8],
            Some(Fault::OddData) => &[Field::Data0],
            Some(Fault::DualInWave64) => &[Field::Encoding],
            Some(Fault::DualDestinations) => &[Field::Vdst],
            Some(Fault::Dmask) => &[Field::Dmask],
            Some(Fault::NotMultisampled) => &[Field::Dim],
            Some(Fault::AddressCount { .. }) => &[Field::Vaddr, Field::Nsa],
            _ => &[],
        };
        fields.contains(&field)
    }
}

/// A field's bits, least significant first.
fn places(bits: Bits) -> impl Iterator<Item = u8> {
    bits.0.into_iter().flat_map(|(low, len)| low..low + len)
}

fn modifier_text(view: &View, modifier: &Modifier) -> String {
    let mut text = Text::new();
    syntax::print_modifier(view, modifier, &mut text);
    text.to_string().trim_start().into()
}

/// What the manuals call the encoding of a shape.
fn family(shape: &Shape) -> &'static str {
    let has = |field| shape.bits_of(field).is_some();
    let encoding = shape.bits_of(Field::Encoding).map_or((0, 0), |bits| (bits.len(), bits.read(shape.value)));
    match (shape.unit, encoding) {
        (Unit::Control, _) => "SOPP",
        (Unit::Salu, (2, _)) => "SOP2",
        (Unit::Salu, (4, _)) => "SOPK",
        (Unit::Salu, (_, value)) => ["SOPC", "SOP1"][value as usize & 1],
        (Unit::Smem, (5, _)) => "SMRD",
        (Unit::Smem, _) => "SMEM",
        (Unit::Valu, _) if shape.is(Traits::WIDE_DUAL) => "VOPD3",
        (Unit::Valu, _) if shape.is(Traits::FIRST_HALF.or(Traits::SECOND_HALF)) => "VOPD",
        (Unit::Valu, (1, _)) => "VOP2",
        (Unit::Valu, (7, value)) => ["VOPC", "VOP1"][value as usize & 1],
        (Unit::Interp, _) if shape.words == 1 => "VINTRP",
        (Unit::Valu | Unit::Interp, (6, _)) => "VOP3",
        (Unit::Valu, _) => "VOP3P",
        (Unit::Interp, _) => "VINTERP",
        (Unit::LdsDirect, _) => "LDSDIR",
        (Unit::Lds, _) => "DS",
        (Unit::Buffer, _) if shape.words == 3 => "VBUFFER",
        (Unit::Buffer, _) if has(Field::Format) => "MTBUF",
        (Unit::Buffer, _) => "MUBUF",
        (Unit::Image, (_, 0b111100)) => "MIMG",
        (Unit::Image, (_, 0b111001)) => "VSAMPLE",
        (Unit::Image | Unit::Tensor, _) => "VIMAGE",
        (Unit::Flat, _) => "FLAT",
        (Unit::Global, _) => "GLOBAL",
        (Unit::Scratch, _) => "SCRATCH",
        (Unit::Export, _) => "EXP",
        (Unit::Unknown, _) => "",
    }
}

/// What a marker in the first source adds to the encoding.
fn extension(shape: &Shape) -> Option<&'static str> {
    match shape.suffix {
        Suffix::Sdwa => Some("SDWA"),
        Suffix::Dpp | Suffix::E64Dpp => Some(if shape.bits_of(Field::Dpp8).is_some() { "DPP8" } else { "DPP16" }),
        Suffix::E32 | Suffix::E64 => None,
    }
}

impl Form {
    /// The same operation on another target, under that target's name: in the same encoding, or else in its first.
    pub fn counterpart(&self, target: Target) -> Option<Form> {
        let own = self.mnemonic.0;
        let kin = KIN.iter().filter(|names| names.0 == own);
        // Some names have meant two operations: `v_add_u32` has a carry on gfx8, and none on gfx9.
        let is_reused = kin.clone().any(|names| KIN.iter().any(|back| back.1 == own && back.2 & names.2 != 0));
        let results = |form: &Form| form.operands.iter().filter(|operand| operand.writes && !operand.implicit).count();
        let names = self.mnemonic.renamed_on(target.processor).into_iter();
        let there = kin.clone().filter(|names| names.2 >> target.processor.0 & 1 == 1);
        let others = there.chain(kin).filter(|_| is_reused).map(|names| Mnemonic(names.1));
        names.chain(others).find_map(|name| {
            let mut forms = name.forms(target);
            forms.retain(|form| !is_reused || results(form) == results(self));
            forms.iter().find(|form| form.encoding == self.encoding).or(forms.first()).cloned()
        })
    }

    fn of(mnemonic: Mnemonic, target: Target, shape: &'static Shape, opcode: u16) -> Form {
        let (suffix, len) = shape.suffix.text();
        let suffix = String::from_utf8_lossy(&suffix[..len * usize::from(shape.shows_suffix)]);
        let half = match () {
            _ if shape.is(Traits::FIRST_HALF) => " X".into(),
            _ if shape.is(Traits::SECOND_HALF) => " Y".into(),
            _ => extension(shape).map_or(String::new(), |extension| format!(" with {extension}")),
        };
        let view = View { bits: shape.base, ..View::new(target, shape, Words::default()) };
        let lists = [(shape.operands(), false), (shape.implicit(), true)];
        let operands = lists.into_iter().flat_map(|(operands, implicit)| {
            operands.iter().map(move |operand| Slot {
                name: operand_name(&view, operand, implicit),
                reads: operand.access != Use::Write,
                writes: operand.access != Use::Read,
                implicit,
                takes: takes(&view, operand),
            })
        });
        Form {
            mnemonic,
            name: format!("{mnemonic}{suffix}"),
            encoding: format!("{}{half}", family(shape)),
            opcode,
            size: 4 * usize::from(shape.words),
            operands: operands.collect(),
            modifiers: shape.modifiers().iter().filter_map(|modifier| spelling(&view, modifier)).collect(),
        }
    }
}

/// An operand that neither the bits nor the text name goes by its register.
fn operand_name(view: &View, operand: &Operand, implicit: bool) -> &'static str {
    if implicit && operand.bits.len() == 0 && operand.field != Field::Scc {
        view.read(operand).spelling.as_str()
    } else {
        operand.field.name()
    }
}

fn takes(view: &View, operand: &Operand) -> String {
    let bits = operand.bits.len();
    match operand.syntax {
        Syntax::Register if bits == 0 => view.read(operand).spelling.as_str().into(),
        Syntax::Register => {
            let size = match (operand.sizing, view.width(operand)) {
                (Sizing::Fixed, _) if operand.constants.is_narrow() || operand.names_half => "16 bits".into(),
                (Sizing::Fixed, width) => format!("{} bits", 32 * u32::from(width)),
                (Sizing::Switched, _) => "32 bits or off".into(),
                (_, width @ 1..) if operand.sizing == Sizing::Counted => {
                    format!("{} bits or more", 32 * u32::from(width))
                }
                _ => "sized by the modifiers".into(),
            };
            let marks = [("neg", operand.neg), ("abs", operand.abs), ("sext", operand.sext)];
            let works = |&(_, bit): &(_, tables::Bit)| bit.mask() & !(view.shape.idle | view.shape.forbidden) != 0;
            let marks: Vec<_> = marks.into_iter().filter(works).map(|(mark, _)| mark).collect();
            let marks = if marks.is_empty() { String::new() } else { format!("; {}", marks.join(", ")) };
            format!("{size}: {}{marks}", notes::describe(operand))
        }
        Syntax::Off => "off".into(),
        Syntax::Repeat => "the register before, again".into(),
        Syntax::ImageAddress => "VGPRs, as many as the opcode and the image need".into(),
        Syntax::Constant | Syntax::Word | Syntax::Hex | Syntax::Hex16 | Syntax::Small => {
            format!("a number of {bits} bits")
        }
        Syntax::SignedHex => format!("a signed number of {bits} bits"),
        Syntax::Optional => format!("a number of {bits} bits, or nothing"),
        Syntax::Branch => "a label, or a distance in words".into(),
        Syntax::Hwreg => "hwreg(REGISTER, OFFSET, SIZE)".into(),
        Syntax::Message => "sendmsg(MESSAGE, OPERATION, STREAM)".into(),
        Syntax::Counters => "vmcnt(N) expcnt(N) lgkmcnt(N)".into(),
        Syntax::AluCounters => "counters such as depctr_va_vdst(N)".into(),
        Syntax::Delay => "instid0(…) | instskip(…) | instid1(…)".into(),
        Syntax::IndexMode => "gpr_idx(SRC0,SRC1,SRC2,DST)".into(),
        Syntax::Version => "a version such as UC_VERSION_GFX11".into(),
        Syntax::Attribute => "an attribute such as attr0.x".into(),
        Syntax::ExportTarget => "a target such as mrt0 or pos0".into(),
        Syntax::Names(list) => {
            list.entries(view.target.processor).map(|(name, _)| name.as_str()).collect::<Vec<_>>().join("|")
        }
    }
}

/// How to write a modifier; `None` if it is never written, or has no effect.
fn spelling(view: &View, modifier: &Modifier) -> Option<String> {
    let (name, bits, shape) = (modifier.name.as_str(), modifier.bits, view.shape);
    let is_barred = bits.mask() & !(shape.idle | shape.forbidden | shape.mask & !shape.value) == 0;
    Some(match modifier.style {
        _ if is_barred && modifier.style != Style::OtherMarker => return None,
        Style::Implied => return None,
        Style::Flag => name.into(),
        Style::Boolean | Style::BoundCtrl | Style::OtherMarker => format!("{name}:1"),
        Style::Unsigned => format!("{name}:0..{}", bits.max()),
        Style::Hex | Style::Bitop => format!("{name}:0..{:#x}", bits.max()),
        Style::Signed | Style::SignedHex => format!("{name}:-{}..{}", bits.max() / 2 + 1, bits.max() / 2),
        Style::Bits => format!("{name}:[{}]", ["0|1"].repeat(bits.len() as usize).join(",")),
        Style::Lanes => format!("{name}:[8 lanes]"),
        Style::Swizzle => format!("{name}:swizzle(…)"),
        Style::BufferFormat => format!("{name}:[…]"),
        Style::Names(_) | Style::Choice(_) | Style::Hint | Style::DppControl => {
            // The printer knows the names, so each value is printed.
            let views =
                (0..=bits.max()).map(|value| View { bits: view.bits & !bits.mask() | bits.place(value), ..*view });
            let views = views.filter(|view| view.bits & shape.mask == shape.value);
            let legal = views.filter(|view| syntax::judge_modifier(view, modifier) == Status::Legal);
            let mut texts: Vec<_> = legal.map(|view| modifier_text(&view, modifier)).collect();
            texts.retain(|text| !text.is_empty());
            let alike = texts.chunk_by(|a, b| a.split(':').next() == b.split(':').next()).map(|alike| {
                let value = |text: &'_ String| text.split_once(':').map_or("", |(_, value)| value).to_string();
                match alike {
                    [first, ..] if first.contains('[') => first.replace('0', "0..3"),
                    [first, _, .., last] if modifier.style == Style::DppControl => format!("{first}..{}", value(last)),
                    [first, rest @ ..] => rest.iter().fold(first.clone(), |all, text| format!("{all}|{}", value(text))),
                    [] => String::new(),
                }
            });
            Some(alike.collect::<Vec<_>>().join(" | ")).filter(|all| !all.is_empty())?
        }
    })
}
