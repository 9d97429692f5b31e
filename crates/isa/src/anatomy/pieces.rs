//! The fields of one decoded instruction.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::ops::Range;

use super::{extension, family, modifier_text};
use crate::decode::split;
use crate::image::{self, Address};
use crate::legality::{Fault, Review};
use crate::source::Words;
use crate::tables::{self, Bits, Class, Direction, Field, Operand, Sizing, Syntax};
use crate::view::View;
use crate::{Counter, Instruction, Mnemonic};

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

impl Instruction {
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
        let mut splitter = FieldSplitter {
            instruction: self,
            fault: is_known.then(|| Review::of(self).fault).flatten(),
            differences: self.differences().unwrap_or_else(|| split(self.ignored_bits())),
            free: (0..8 * self.size() as u8).collect(),
            half: "",
            pieces: Vec::new(),
        };
        if is_known {
            splitter.fixed(&self.view());
            let halves = if self.second_form().is_some() { ["x.", "y."] } else { [""; 2] };
            for ((form, view), half) in self.halves().into_iter().zip(halves) {
                splitter.half = half;
                splitter.fields(form, &view);
            }
            splitter.half = "";
            splitter.literal();
        }
        splitter.rest(if is_known { "ignored" } else { "unknown" });
        let top = |piece: &Piece| piece.bits.iter().map(|bit| (bit / 32, 31 - bit % 32)).min();
        splitter.pieces.sort_by_key(top);
        splitter.pieces
    }
}

/// Hands out an instruction's bits. Where fields overlap, the first to ask keeps them.
struct FieldSplitter<'a> {
    instruction: &'a Instruction,
    fault: Option<Fault>,
    /// The bits in which it differs from what its text assembles to.
    differences: Words,
    free: Vec<u8>,
    half: &'static str,
    pieces: Vec<Piece>,
}

impl FieldSplitter<'_> {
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

    fn fields(&mut self, form: tables::FormId, view: &View) {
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
            let meaning = if bit.is_set(view.bits) { meaning.into() } else { String::new() };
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
        let decoded = || Some(view.read(operand)).filter(|_| operand.syntax == Syntax::Register);
        match self.fault {
            Some(Fault::Operand { field, code, .. }) => {
                field == operand.field && decoded().is_none_or(|decoded| decoded.code == code)
            }
            Some(Fault::ConstantBus { .. }) => {
                let is_free =
                    |class| matches!(class, Class::Vgpr | Class::Agpr | Class::Integer | Class::Float | Class::Null);
                operand.on_bus != 0 && decoded().is_none_or(|decoded| !is_free(decoded.class()))
            }
            Some(Fault::DualBanks(port)) => {
                let through_port = view.ports()[usize::from(port)].zip(decoded());
                operand.access != Direction::Write && through_port.is_some_and(|(a, b)| a.code == b.code)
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
