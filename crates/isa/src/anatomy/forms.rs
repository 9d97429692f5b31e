//! The ways to encode a mnemonic, and what each operand takes.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::{extension, family, modifier_text};
use crate::source::Words;
use crate::tables::{
    self, Direction, Field, InstructionName, Modifier, Operand, Properties, Shape, Sizing, Style, Syntax,
};
use crate::view::View;
use crate::{Instruction, Mnemonic, Opcode, Status, Target, notes, syntax};

/// One way to encode a mnemonic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Form {
    /// Its name, without a suffix.
    pub mnemonic: Mnemonic,
    /// Its opcode, whatever its number.
    operation: Option<Opcode>,
    /// The mnemonic, with any suffix that a listing shows.
    pub name: String,
    /// What the manuals call the encoding, such as `VOP3` or `VOP2 with DPP16`.
    pub encoding: String,
    /// The value of the opcode field.
    pub opcode: u16,
    /// Its size in bytes, without a literal or further address words.
    pub size: usize,
    /// The operands that its text shows, in order, then those that it does not.
    pub operands: Vec<FormOperand>,
    /// How to write each modifier that has an effect, such as `offset:0..4095` or `mul:2|4 | div:2`.
    pub modifiers: Vec<String>,
}

/// One operand of a [`Form`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormOperand {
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
        let mut forms = Vec::new();
        for (shape, opcode) in InstructionName(self.0).forms(target.processor).filter(|(shape, _)| !shape.is(UNREAL)) {
            let form = Form::of(self, target, shape, opcode);
            if !forms.contains(&form) {
                forms.push(form);
            }
        }
        forms
    }

    /// An instruction of its first form on a target, with no modifier and 0 in each operand's field. It may be illegal.
    #[doc(hidden)]
    pub fn example(self, target: Target) -> Option<Instruction> {
        let (shape, opcode) = InstructionName(self.0).forms(target.processor).find(|(shape, _)| !shape.is(UNREAL))?;
        let mut bytes = [0; crate::Instruction::MOST_BYTES];
        bytes[..16].copy_from_slice(&(shape.base | shape.op.place(opcode.into())).to_le_bytes());
        target.decode(&bytes).filter(|example| example.opcode() == self.opcode_on(target.processor))
    }
}

const UNREAL: Properties = Properties::NEVER_PRINTED.or(Properties::NO_SUCH_FORM).or(Properties::OTHER_BITS);

impl Form {
    /// The same operation on another target, under that target's name: in the same encoding, or else in its first.
    pub fn counterpart(&self, target: Target) -> Option<Form> {
        let forms = self.operation?.mnemonic_on(target.processor)?.forms(target);
        forms.iter().find(|form| form.encoding == self.encoding).or(forms.first()).cloned()
    }

    fn of(mnemonic: Mnemonic, target: Target, shape: &'static Shape, opcode: u16) -> Form {
        let (suffix, len) = shape.suffix.text();
        let suffix = String::from_utf8_lossy(&suffix[..len * usize::from(shape.shows_suffix)]);
        let half = match () {
            _ if shape.is(Properties::FIRST_HALF) => " X".into(),
            _ if shape.is(Properties::SECOND_HALF) => " Y".into(),
            _ => extension(shape).map_or(String::new(), |extension| format!(" with {extension}")),
        };
        let view = View { bits: shape.base, ..View::new(target, shape, Words::default()) };
        let lists = [(shape.operands(), false), (shape.implicit(), true)];
        let operands = lists.into_iter().flat_map(|(operands, implicit)| {
            operands.iter().map(move |operand| FormOperand {
                name: operand_name(&view, operand, implicit),
                reads: operand.access != Direction::Write,
                writes: operand.access != Direction::Read,
                implicit,
                takes: takes(&view, operand),
            })
        });
        Form {
            mnemonic,
            operation: mnemonic.opcode_on(target.processor).or_else(|| mnemonic.opcodes().next()),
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
        Style::Triple => format!("{name}:[0|1,0|1,0]"),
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
