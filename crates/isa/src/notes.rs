//! Says in words why an instruction is not legal, and what its text leaves out.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use crate::decode::split;
use crate::legality::{Fault, Review};
use crate::tables::{Class, Field, Operand, Properties, Shape, Suffix};
use crate::view::View;
use crate::{Diagnostic, Instruction, Processor, Severity, Status, Target};

impl Instruction {
    /// Why it is not legal, and what its text hides. Stray bits are a [`Severity::Note`]; a listing shows only the others.
    pub fn notes(&self) -> Vec<Diagnostic> {
        if !self.form().is_known() {
            return [self.why_unknown()].into();
        }
        let (review, view) = (Review::of(self), self.view());
        let mut notes: Vec<_> = review.fault.map(|fault| fault.explain(&view)).into_iter().collect();
        notes.extend(self.idle_modifier());
        if review.status(self) == Status::Stray && notes.is_empty() {
            notes.push(Diagnostic::new(Severity::Note, "stray-bits", self.describe_stray_bits(review)));
        }
        if review.hides_address_size {
            let message = "reads more address registers than are shown if the image's descriptor calls for them";
            notes.push(Diagnostic::new(Severity::Warning, "address-size", message));
        }
        notes
    }

    /// A note on a modifier that is set, but has no effect on this opcode.
    pub(crate) fn idle_modifier(&self) -> Option<Diagnostic> {
        let view = self.view();
        let idle = (view.bits ^ view.shape.base) & view.shape.idle;
        let message = || format!("the manual gives {} no effect on this instruction", name_bits(view.shape, idle));
        (idle != 0).then(|| Diagnostic::new(Severity::Note, "idle-modifier", message()))
    }

    fn describe_stray_bits(&self, review: Review) -> String {
        let differing = if review.hides_bits { self.differences() } else { Some(split(self.ignored_bits())) };
        let runs: Vec<_> = (differing.into_iter().flat_map(crate::source::runs))
            .map(|(low, value)| if value == 1 { low.to_string() } else { format!("{}:{low}", low + value.ilog2()) })
            .collect();
        match runs.len() {
            0 => "a shorter encoding does the same".into(),
            _ => format!("ignored bits differ from what an assembler writes: {}", runs.join(", ")),
        }
    }

    fn why_unknown(&self) -> Diagnostic {
        let processor = self.target().processor;
        if self.is_cut_short() {
            return Diagnostic::error("cut-short", "the code ends in the middle of an instruction");
        }
        let knows = |other: Processor| {
            let target = Target::new(other);
            let read = target.decode_words(crate::tables::Dialect::of(other), self.padded_words());
            read.status() <= Status::Stray
        };
        let note = Diagnostic::error("unknown-instruction", format!("no instruction of {processor}"));
        match name_processors(knows) {
            Some(others) => note.with_help(format!("known on {others}")),
            None => note,
        }
    }
}

/// Names the processors that `holds` is true of: a whole family by its own name.
pub fn name_processors(holds: impl Fn(Processor) -> bool) -> Option<String> {
    let all: Vec<_> = Processor::all()
        .filter(|processor| !processor.is_generic())
        .map(|processor| (processor, holds(processor)))
        .collect();
    let mut names = Vec::new();
    for family in all.chunk_by(|a, b| a.0.family() == b.0.family()) {
        if family.iter().all(|&(_, holds)| holds) {
            names.push(family[0].0.family());
        } else {
            names.extend(family.iter().filter(|(_, holds)| *holds).map(|(processor, _)| processor.name()));
        }
    }
    (!names.is_empty()).then(|| names.join(", "))
}

/// Names the modifier that has one of these bits.
pub fn name_bits(shape: &Shape, bits: u128) -> String {
    let modifier = shape.modifiers().iter().find(|modifier| modifier.bits.mask() & bits != 0);
    let of_operand = shape.operands().iter().find_map(|operand| {
        let marks = [("neg", operand.neg), ("abs", operand.abs), ("sext", operand.sext)];
        marks
            .iter()
            .find(|(_, bit)| bit.mask() & bits != 0)
            .map(|(mark, _)| format!("`{mark}` of {}", operand.field.name()))
    });
    modifier
        .map(|modifier| format!("`{}`", modifier.name.as_str()))
        .or(of_operand)
        .unwrap_or_else(|| "a modifier".into())
}

impl Fault {
    pub fn explain(self, view: &View) -> Diagnostic {
        let error = Diagnostic::error;
        let error = |rule, message: &str| error(rule, String::from(message));
        match self {
            Fault::Operand { field, code, width } => explain_operand(view, field, code, width),
            Fault::Value(field) => {
                error("reserved-value", &format!("{} has no value {} here", field.name(), view.field(field)))
            }
            Fault::Forbidden => {
                let name = name_bits(view.shape, (view.bits ^ view.shape.base) & view.shape.forbidden);
                error("modifier", &format!("this instruction does not allow {name}"))
            }
            Fault::NoSuchForm => {
                let form = match view.shape.suffix {
                    Suffix::Sdwa => "SDWA form",
                    Suffix::Dpp | Suffix::E64Dpp => "DPP form",
                    _ => "form that loads to LDS",
                };
                error("form", &format!("this instruction has no {form} on {}", view.target.processor))
            }
            Fault::ConstantBus { limit } => {
                let most =
                    if limit == 1 { "one scalar register or literal" } else { "two scalar registers or literals" };
                error("constant-bus", &format!("it may read only {most}")).with_help("move one into a VGPR first")
            }
            Fault::WideLiteral => {
                error("literal", "only a 64-bit source of a one-word encoding may have a 64-bit literal")
            }
            Fault::NegativeOffset => error("offset", "a scalar buffer access may not have a negative offset"),
            Fault::PartialOverlap => error("overlap", "src2 overlaps the destination without being the same registers"),
            Fault::PartialDestination => error("dst-sel", "an accumulating instruction needs dst_sel:DWORD"),
            Fault::WideDpp => error("dpp", "64-bit DPP allows only row_newbcast or row_share"),
            Fault::OddData => error("alignment", "the data of a GWS instruction must be in an even register"),
            Fault::DualInWave64 => error("dual", "dual instructions exist only in wave32"),
            Fault::DualDestinations => error("dual", "both halves write the same register"),
            Fault::DualBanks(port) => error("dual", &format!("src{port} of both halves is in the same VGPR bank"))
                .with_help("a VGPR's bank is its number modulo 4; modulo 2 for src2 of the two-word form"),
            Fault::Dmask => {
                let (what, legal) = match () {
                    _ if view.shape.is(Properties::GATHER) => ("a gather", "0x1, 0x2, 0x4 or 0x8"),
                    _ if view.shape.is(Properties::SWAPS) => ("an atomic compare-and-swap", "0x3 or 0xf"),
                    _ => ("this atomic", "0x1 or 0x3"),
                };
                error("dmask", &format!("{what} does not allow dmask:{:#x}", view.field(Field::Dmask)))
                    .with_help(format!("use {legal}"))
            }
            Fault::NotMultisampled => error("dim", "this instruction needs dim 2D_MSAA or 2D_MSAA_ARRAY"),
            Fault::AddressCount { needed } => {
                error("address-size", &format!("the address needs {needed} registers, but its list is shorter"))
            }
        }
    }
}

fn explain_operand(view: &View, field: Field, code: u16, width: u8) -> Diagnostic {
    let spelling = view.dialect.spelling(code, width);
    let (text, name) = (spelling.as_str(), field.name());
    let error = |rule, message: String| Diagnostic::error(rule, message);
    match spelling.class() {
        Class::Misaligned => {
            error("alignment", format!("{text} must start at a multiple of {}", width.next_power_of_two().min(4)))
        }
        Class::OddVgpr => {
            error("alignment", format!("{text} must start at an even register on {}", view.target.processor))
        }
        Class::Overrun => {
            error("register-range", format!("{text} as {width} registers runs past the end of its register file"))
        }
        Class::Reserved => {
            error("operand", format!("{name} has code {code}, which means nothing on {}", view.target.processor))
        }
        class => {
            let operands = view.shape.operands().iter();
            let takes = operands.filter(|operand| operand.field == field).map(describe).next().unwrap_or_default();
            let what = if class == Class::Literal { "a literal" } else { text };
            error("operand", format!("{name} cannot be {what}")).with_help(format!("it takes {takes}"))
        }
    }
}

/// What a register operand takes, as in `a VGPR or an inline constant`.
pub fn describe(operand: &Operand) -> String {
    if operand.bits.len() == 0 {
        return "only vcc in this encoding".into();
    }
    let kinds = [
        (Class::Vgpr, "a VGPR"),
        (Class::Agpr, "an AGPR"),
        (Class::Sgpr, "an SGPR"),
        (Class::Integer, "an inline constant"),
        (Class::Literal, "a literal"),
    ];
    let taken: Vec<_> = kinds.iter().filter(|(class, _)| operand.accepts(*class)).map(|(_, words)| *words).collect();
    match &taken[..] {
        [] => "only null".into(),
        [one] => (*one).into(),
        [most @ .., last] => format!("{} or {last}", most.join(", ")),
    }
}
