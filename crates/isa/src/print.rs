//! From instructions to text, in LLVM's syntax.

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use crate::constants::{self, FIRST_FLOAT, INV_2PI, LITERAL, LITERAL64};
use crate::image::Address;
use crate::legality::{Observer, Review};
use crate::tables::{Class, Constants, FormId, InstructionName, Operand, PooledText, Properties, Suffix, Syntax};
use crate::view::{DecodedOperand, VGPRS, View};
use crate::{Halves, Instruction, Status, Text, syntax};

/// What printing found out on the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Printed {
    /// The instruction's status.
    pub status: Status,
    /// Whether [`Instruction::notes`] has something that a listing shows.
    pub noted: bool,
}

impl Suffix {
    /// Its text, padded, and its length.
    pub const fn text(self) -> (&'static [u8; 8], usize) {
        static TEXTS: [([u8; 8], u8); 5] =
            [(*b"_e32    ", 4), (*b"_e64    ", 4), (*b"_sdwa   ", 5), (*b"_dpp    ", 4), (*b"_e64_dpp", 8)];
        let (text, len) = &TEXTS[self as usize];
        (text, *len as usize)
    }
}

impl Instruction {
    /// Appends its text, or `.long` and its words if it is unknown. `symbol` stands in for the branch offset or the literal.
    #[inline]
    pub fn print(&self, out: &mut Text, symbol: Option<&[u8]>) -> Printed {
        let review = self.print_and_review(out, symbol);
        let status = review.status(self);
        Printed { status, noted: status >= Status::Illegal || review.hides_address_size }
    }

    pub(crate) fn print_and_review(&self, out: &mut Text, symbol: Option<&[u8]>) -> Review {
        if !self.form().is_known() {
            self.print_as_data(out);
            return Review::default();
        }
        Review::observed(self, &mut Printer { out, symbol })
    }

    pub(crate) fn print_as_data(&self, out: &mut Text) {
        for (index, &word) in self.words().iter().enumerate() {
            out.push(if index == 0 { ".long 0x" } else { ", 0x" });
            out.word::<false>(word);
        }
    }

    /// The text of each operand and each modifier; of both halves, if it is dual.
    pub fn operands(&self) -> Vec<String> {
        let mut all = Vec::new();
        self.each_half(|_, view| {
            for operand in view.shape.operands() {
                all.push(view.operand_text(operand));
            }
            for modifier in view.shape.modifiers() {
                all.push(crate::anatomy::modifier_text(view, modifier));
            }
        });
        all.retain(|text| !text.is_empty());
        all
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Text::new();
        self.print(&mut text, None);
        text.fmt(f)
    }
}

impl View {
    pub(crate) fn operand_text(&self, operand: &Operand) -> String {
        let mut text = Text::new();
        text.byte(b' ');
        Review::default().operand(self, operand, &mut Printer { out: &mut text, symbol: None });
        text.to_string().trim_matches([' ', ',']).into()
    }
}

struct Printer<'a> {
    out: &'a mut Text,
    symbol: Option<&'a [u8]>,
}

/// Each operand is followed by a comma and a space, and the last of those are taken back.
impl Observer for Printer<'_> {
    #[inline(always)]
    fn start(&mut self, form: FormId, view: &View) {
        let (name, (suffix, len)) = (InstructionName(form.mnemonic()).text(), view.shape.suffix.text());
        let mut appender = self.out.appender();
        appender.padded(name.padded::<48>(), name.len());
        appender.padded(suffix, len * usize::from(view.shape.shows_suffix));
        appender.put(b" ");
    }

    #[inline(always)]
    fn plain(&mut self, spelling: PooledText) {
        let mut appender = self.out.appender();
        appender.padded(spelling.padded::<16>(), spelling.len());
        appender.put(b", ");
    }

    fn register(&mut self, view: &View, operand: &Operand, decoded: DecodedOperand) {
        self.source(view, operand, decoded);
        self.out.padded(b", ", 2);
    }

    fn other(&mut self, view: &View, operand: &Operand) {
        self.immediate(view, operand);
        self.out.push(if operand.syntax == Syntax::ExportTarget { " " } else { ", " });
    }

    #[inline(always)]
    fn end(&mut self, view: &View, is_bare: bool) {
        self.out.truncate(self.out.len() - if view.shape.operands().is_empty() { 1 } else { 2 });
        if !is_bare {
            self.modifiers(view);
        }
        if view.shape.is(Properties::FIRST_HALF) {
            self.out.push(" :: ");
        }
    }
}

impl Printer<'_> {
    #[inline(never)]
    fn modifiers(&mut self, view: &View) {
        view.shape.modifiers().iter().for_each(|modifier| syntax::print_modifier(view, modifier, self.out));
    }

    /// Writes a register or a constant with its neg, abs and sext.
    fn source(&mut self, view: &View, operand: &Operand, decoded: DecodedOperand) {
        if view.bits & view.shape.marks == 0 {
            return self.value(view, operand, decoded);
        }
        let [neg, abs, sext] = [operand.neg, operand.abs, operand.sext].map(|bit| bit.is_set(view.bits));
        // `-1` would read as another constant.
        let spelled_neg = neg & !abs & matches!(decoded.class(), Class::Integer | Class::Float | Class::Literal);
        let mut appender = self.out.appender();
        appender.padded(b"sext(", 5 * usize::from(sext));
        appender.padded(if spelled_neg { b"neg(" } else { b"-   " }, usize::from(neg) + 3 * usize::from(spelled_neg));
        appender.padded(b"|", abs.into());
        drop(appender);
        self.value(view, operand, decoded);
        let mut appender = self.out.appender();
        appender.padded(b"|", abs.into());
        appender.padded(b"))", usize::from(spelled_neg) + usize::from(sext));
    }

    #[inline(always)]
    fn value(&mut self, view: &View, operand: &Operand, decoded: DecodedOperand) {
        if (FIRST_FLOAT..=LITERAL).contains(&decoded.code) && self.constant(view, operand, decoded) {
            return;
        }
        let mut appender = self.out.appender();
        appender.padded(decoded.spelling.padded::<32>(), decoded.spelling.len());
        if operand.names_half {
            // The older spelling has no name for a high half, but where op_sel shows it.
            let named =
                view.target.halves != Halves::Whole || decoded.high && operand.half.mask() & view.shape.modified == 0;
            appender.padded(if decoded.high { b".h" } else { b".l" }, 2 * usize::from(named & (decoded.code >= VGPRS)));
        }
    }

    /// Writes a constant whose text depends on more than its code, if it is one.
    fn constant(&mut self, view: &View, operand: &Operand, decoded: DecodedOperand) -> bool {
        match (decoded.class(), self.symbol) {
            (Class::Float, _) if operand.constants == Constants::Splat16 => {
                self.out.hex(constants::splat(decoded.code))
            }
            (Class::Float, _) if decoded.code == INV_2PI && operand.constants.is_wide() => {
                self.out.push("0.15915494309189532")
            }
            (Class::Literal, Some(symbol)) if operand.fetches => self.out.push(symbol),
            (Class::Literal, None) if decoded.code == LITERAL64 && view.shape.words > view.shape.literal_at + 1 => {
                constants::write_wide_constant(view.literal(), self.out);
            }
            (Class::Literal, None) if operand.fetches => {
                operand.constants.write_literal(
                    view.literal(),
                    decoded.code == LITERAL64,
                    view.target.processor,
                    self.out,
                );
            }
            _ => return false,
        }
        true
    }

    /// Writes an operand that is no register.
    fn immediate(&mut self, view: &View, operand: &Operand) {
        match (operand.syntax, self.symbol) {
            (Syntax::Branch | Syntax::Constant, Some(symbol)) => self.out.push(symbol),
            (Syntax::ImageAddress, _) => {
                let address = Address::of(view);
                self.out.padded(b"[", address.is_list.into());
                for slot in 0..address.count {
                    self.out.padded(b", ", 2 * usize::from(slot > 0));
                    address.read(view, operand, slot).spelling.write::<32>(self.out);
                }
                self.out.padded(b"]", address.is_list.into());
            }
            (Syntax::Optional, _) if operand.bits.read(view.bits) == 0 => self.out.truncate(self.out.len() - 1),
            (Syntax::Repeat, _) => view.read(&Operand { flip: VGPRS, ..*operand }).spelling.write::<32>(self.out),
            _ => syntax::print_operand(view, operand, self.out),
        }
    }
}
