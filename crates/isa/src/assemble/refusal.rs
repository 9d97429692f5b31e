//! Why text does not assemble. A refusal is cheap, since most are for a form that a later one replaces.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use super::{Cursor, split_suffix};
use crate::legality::Fault;
use crate::notes::{describe, name_bits, name_processors};
use crate::tables::{Constants, Field, InstructionName, List, Operand, Shape, Style};
use crate::view::View;
use crate::{Diagnostic, Instruction, Mnemonic, Place, Target, nearest};

#[derive(Clone, Copy)]
pub enum Problem {
    Mnemonic,
    /// The name has no form with this suffix, or for this half.
    Form,
    Expected(&'static str),
    Word(&'static str),
    Missing(u8),
    Surplus,
    /// The caller's expressions failed.
    Expression,
    NotYetKnown,
    Range(i64, i64),
    Name(List),
    Items(u8),
    Twice,
    Modifier(&'static Shape),
    /// The text leaves a bit as the form cannot have it.
    Fixed(&'static Shape, u8),
    /// The file has only this many registers.
    NoSuchRegister(u16),
    Tuple,
    Width(u8),
    ImpliedWidth(u8),
    Address(u8),
    Operand(&'static Operand),
    Conflict(&'static Operand),
    Sign(&'static str),
    Constant(Constants),
    SecondLiteral,
    Fault(&'static Shape, Fault),
    Illegal(Instruction, Fault),
    NotStray,
    /// Not a problem: the text asks for this many words, and is read again with that known.
    Size(u8),
}

#[derive(Clone, Copy)]
pub struct Refusal {
    pub problem: Problem,
    start: u32,
    end: u32,
    /// How far reading had got.
    progress: u32,
}

impl Refusal {
    /// A refusal of text that was read and understood.
    #[inline]
    pub fn new(place: Range<usize>, problem: Problem) -> Refusal {
        Refusal { problem, start: place.start as u32, end: place.end as u32, progress: place.end as u32 }
    }

    /// A refusal of text that made no sense.
    #[inline]
    pub fn unread(place: Range<usize>, problem: Problem) -> Refusal {
        Refusal::new(place.clone(), problem).found_at(place.start)
    }

    #[inline]
    pub fn found_at(self, progress: usize) -> Refusal {
        Refusal { progress: progress as u32, ..self }
    }

    /// The one of the two that says more.
    #[inline]
    pub fn or_further(self, other: Refusal) -> Refusal {
        let rank = |refusal: &Refusal| match refusal.problem {
            Problem::Mnemonic => (0, 0),
            Problem::Form => (1, 0),
            _ => (2, refusal.progress),
        };
        let is_later_half = other.start > self.end && matches!(other.problem, Problem::Mnemonic | Problem::Form);
        if rank(&other) > rank(&self) || is_later_half { other } else { self }
    }

    #[cold]
    pub fn explain(self, cursor: &mut Cursor) -> Box<Diagnostic> {
        let (target, place) = (cursor.target, self.start as usize..self.end as usize);
        let text = String::from_utf8_lossy(cursor.text().get(place.clone()).unwrap_or_default());
        let text: String = text.chars().take(60).flat_map(char::escape_debug).collect();
        let before = String::from_utf8_lossy(cursor.text().get(..place.start).unwrap_or_default()).into_owned();
        let error = |rule, message: String| Diagnostic::error(rule, message);
        let expected = |what: &str| {
            error("syntax", if text.is_empty() { format!("expected {what} here") } else { format!("expected {what}") })
        };
        let registers = |count: u8| if count == 1 { "one register".into() } else { format!("{count} registers") };
        let diagnostic = match self.problem {
            Problem::Expression => match cursor.failure.take() {
                Some((start, mut diagnostic)) => {
                    if let Some(Place::Text(within)) = &mut diagnostic.place {
                        *within = start + within.start..start + within.end;
                    }
                    return diagnostic;
                }
                None => expected("an expression"),
            },
            Problem::Mnemonic => explain_mnemonic(&text, target),
            Problem::Form => {
                error("form", format!("`{text}` does not exist in this form or place on {}", target.processor))
            }
            Problem::Expected(what) => expected(what),
            Problem::Word("off") if text.starts_with('s') => {
                error("operand", "with a base in SGPRs, the VGPR is an offset of 32 bits".into())
                    .with_help("name one VGPR, or write `off` for the base")
            }
            Problem::Word(word) => expected(&format!("`{word}`")),
            Problem::Missing(byte) => expected(&format!("`{}`", char::from(byte))),
            Problem::Surplus | Problem::Size(_) => error("syntax", "the instruction is complete before this".into()),
            Problem::NotYetKnown => error("not-constant", "this needs a value that is known at this line".into()),
            Problem::Range(least, most) => error("range", format!("expected a value from {least} to {most}")),
            Problem::Name(list) => {
                let names: Vec<_> = list.entries(target.processor).map(|(name, _)| name.as_str()).collect();
                let near = if names.len() <= 8 { names } else { nearest(&text, names, 3) };
                suggest(
                    error("name", format!("`{text}` is no {} of {}", list.name().replace('_', " "), target.processor)),
                    "it may be",
                    &near,
                )
            }
            Problem::Items(most) => error("syntax", format!("this list has {most} items")),
            Problem::Twice => error("syntax", format!("`{text}` repeats what is already given")),
            Problem::Modifier(shape) => {
                let named = shape.modifiers().iter().filter(|modifier| {
                    !matches!(modifier.style, Style::Implied | Style::DppControl | Style::Choice(_))
                });
                let allowed = named.filter(|modifier| modifier.bits.mask() & !(shape.forbidden | shape.idle) != 0);
                let names: Vec<_> = allowed.map(|modifier| modifier.name.as_str()).collect();
                suggest(
                    error(
                        "modifier",
                        format!("`{text}` is no operand or modifier of this instruction on {}", target.processor),
                    ),
                    "it takes",
                    &names,
                )
            }
            Problem::Fixed(shape, bit) => {
                let verb = if shape.value >> bit & 1 == 1 { "needs" } else { "does not allow" };
                error("modifier", format!("with these operands, the instruction {verb} {}", name_bits(shape, 1 << bit)))
            }
            Problem::NoSuchRegister(0) => {
                error("register-range", format!("{} has no register `{text}`", target.processor))
            }
            Problem::NoSuchRegister(count) => error(
                "register-range",
                format!("there is no `{text}`: {} has {count} such registers", target.processor),
            ),
            Problem::Tuple => error("register-range", format!("`{text}` is no tuple that an instruction can have")),
            Problem::Width(width) => {
                let wrong = error("width", format!("expected {} in wave{}", registers(width), target.wave.lanes()));
                match (text.as_str(), width) {
                    ("vcc" | "exec", 1) => wrong.with_help(format!("write `{text}_lo`")),
                    _ => wrong,
                }
            }
            Problem::ImpliedWidth(0) => {
                error("width", "expected `off`, since no modifier calls for a register here".into())
            }
            Problem::ImpliedWidth(width) => error("width", format!("the modifiers call for {} here", registers(width))),
            Problem::Address(width) => {
                error("address-size", format!("the opcode, dim and a16 call for an address of {}", registers(width)))
            }
            Problem::Operand(operand) if operand.field == Field::Saddr && text == "off" && !before.contains("off") => {
                let pair = address_pair(&before, target).unwrap_or("v[0:1]".into());
                error("operand", "with `off` for the base, the address takes two VGPRs".into())
                    .with_help(format!("write the address as `{pair}`, or give a base in SGPRs"))
            }
            Problem::Operand(operand) => {
                let wrong = error("operand", format!("{} takes {}", operand.field.name(), describe(operand)));
                match symbol_as_register(&text, &wrong.message, target) {
                    Some(help) => wrong.with_help(help),
                    None => wrong,
                }
            }
            Problem::Conflict(operand) if operand.acc.exists() => {
                error("operand", "these operands must be all VGPRs or all AGPRs".into())
            }
            Problem::Conflict(operand) if operand.field == Field::Vdst => {
                error("dual", "one destination must be even and the other odd".into())
            }
            Problem::Conflict(operand) => {
                error("operand", format!("{} contradicts an earlier operand", operand.field.name()))
            }
            Problem::Sign(name) => error("modifier", format!("this operand does not allow `{name}`")),
            Problem::Constant(constants) => {
                let what = match constants {
                    Constants::I64 => "an inline constant or an integer that fits the literal",
                    Constants::F64 => "a float, or the high 32 bits of one",
                    _ if constants.is_narrow() => "a constant that fits 16 bits",
                    _ => "a constant that fits 32 bits",
                };
                error("range", format!("expected {what}"))
            }
            Problem::SecondLiteral => error("literal", "an instruction has room for one literal".into())
                .with_help("move one into a register first"),
            Problem::Fault(shape, fault) => fault.explain(&View::new(target, shape, [0; 5])),
            Problem::Illegal(instruction, fault) => fault.explain(&instruction.view()),
            Problem::NotStray => error("stray-bits", "these stray bits would change what the instruction does".into())
                .with_help("remove `stray:`; it only keeps bits that the instruction ignores"),
        };
        Box::new(diagnostic.at(Place::Text(place)))
    }
}

/// The pair that makes an instruction right, whose text up to `off` is given, in place of one of its single VGPRs.
fn address_pair(before: &str, target: Target) -> Option<String> {
    before.match_indices(" v").chain(before.match_indices(",v")).chain(before.match_indices("\tv")).find_map(
        |(at, _)| {
            let (number, rest) = before[at + 2..].split_once(',')?;
            let first: u16 = number.trim().parse().ok()?;
            let pair = format!("v[{first}:{}]", u32::from(first) + 1);
            target.assemble(&format!("{}{pair},{rest}off", &before[..=at])).is_ok().then_some(pair)
        },
    )
}

/// What to write if a symbol stands where only a register can.
fn symbol_as_register(text: &str, wanted: &str, target: Target) -> Option<String> {
    let is_word = text.starts_with(char::is_alphabetic) && text.chars().all(|c| c.is_alphanumeric() || c == '_');
    let is_numbered = text.get(1..).is_some_and(|number| number.parse::<u16>().is_ok());
    let is_special = || {
        text == "off"
            || target.assemble(&format!("s_mov_b32 s0, {text}")).is_ok()
            || target.assemble(&format!("s_mov_b64 s[0:1], {text}")).is_ok()
    };
    let (_, file) =
        [("VGPR", 'v'), ("AGPR", 'a'), ("SGPR", 's')].into_iter().find(|(name, _)| wanted.contains(name))?;
    (is_word && !is_numbered && !is_special())
        .then(|| format!("a symbol can only hold a register's number: set `{text} = 4`, and write `{file}[{text}]`"))
}

fn suggest(diagnostic: Diagnostic, words: &str, names: &[&str]) -> Diagnostic {
    if names.is_empty() { diagnostic } else { diagnostic.with_help(format!("{words} {}", names.join(", "))) }
}

fn explain_mnemonic(word: &str, target: Target) -> Diagnostic {
    let (processor, (name, _)) = (target.processor, split_suffix(word.as_bytes()));
    let Some(known) = InstructionName::find(name) else {
        let present = Mnemonic::all()
            .filter(|mnemonic| mnemonic.name().len().abs_diff(name.len()) <= 4 && mnemonic.exists_on(processor));
        let near = nearest(&word[..name.len()], present.map(Mnemonic::name), 3);
        return suggest(
            Diagnostic::error("unknown-mnemonic", format!("there is no instruction `{word}`")),
            "the nearest:",
            &near,
        );
    };
    let diagnostic = Diagnostic::error("target", format!("{processor} has no instruction `{word}`"));
    let others = name_processors(|other| known.forms(other).next().is_some()).unwrap_or_default();
    match Mnemonic::find(known.text().as_str()).and_then(|mnemonic| mnemonic.renamed_on(processor)) {
        Some(renamed) => diagnostic.with_help(format!("its name here is {renamed}")),
        None => diagnostic.with_help(format!("it exists on {others}")),
    }
}
