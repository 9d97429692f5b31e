//! Text that assembles back to the same bits.
//!
//! Two modifiers keep what LLVM's syntax cannot say. `words:N` picks the encoding of that size, and
//! `stray:VALUE<<BIT|…` lists the bits to invert once the rest is assembled.

use crate::decode::{LONGEST, invert, split};
use crate::legality::Review;
use crate::{Halves, Instruction, Target, Text};

pub type Words = [u32; LONGEST];

impl Instruction {
    /// Appends one line that assembles back to these words: its text, with `words:` and `stray:` where they are
    /// needed, or else `.long` with the rest as a comment.
    ///
    /// Gives whether it was written as an instruction, and so whether `symbol` stands in for its branch offset or literal.
    ///
    /// ```
    /// use wavelens_isa::{Target, Text};
    ///
    /// let target: Target = "gfx1030".parse()?;
    /// let mut line = Text::new();
    /// target.decode(&[0x0b, 0x00, 0x61, 0xd7, 0x01, 0x40, 0x2d, 0x04]).unwrap().print_source(&mut line, None);
    /// assert_eq!(line.to_string(), "v_writelane_b32 v11, s1, 32 stray:0x10b<<50");
    /// # Ok::<(), wavelens_isa::TargetError>(())
    /// ```
    #[inline]
    pub fn print_source(&self, out: &mut Text, symbol: Option<&[u8]>) -> bool {
        let start = out.len();
        let review = self.print_and_review(out, symbol);
        if !self.form().is_known() || review.fault.is_some() || review.hides_bits || review.is_ambiguous {
            out.truncate(start);
            return self.print_checked(out, symbol);
        }
        let ignored = self.ignored_bits();
        if ignored != 0 {
            write_stray(split(ignored), out);
        }
        true
    }

    /// The same instruction, with its unused sources filled as LLVM does after release 22; if they are so filled, as it
    /// does before.
    ///
    /// ```
    /// let plain = "gfx1100".parse::<wavelens_isa::Target>()?.assemble("v_add_f32_e64 v0, v1, v2")?;
    /// assert_eq!(plain.with_other_filling().words(), [0xd503_0000, 0x0202_0501]);
    /// assert_eq!(plain.with_other_filling().without_stray_bits(), plain);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn with_other_filling(&self) -> Instruction {
        match self.form().shape().filler {
            0 => *self,
            filler => self.inverted([0, filler, 0, 0, 0]),
        }
    }

    /// The same instruction, with the usual values in the bits that the hardware ignores.
    pub fn without_stray_bits(&self) -> Instruction {
        let review = Review::of(self);
        let hidden = (review.hides_bits && review.fault.is_none()).then(|| self.differences()).flatten();
        self.inverted(hidden.unwrap_or_else(|| split(self.ignored_bits())))
    }

    fn inverted(&self, bits: Words) -> Instruction {
        if bits == [0; LONGEST] || !self.form().is_known() {
            return *self;
        }
        self.target().decode_words(self.dialect(), invert(self.padded_words(), bits))
    }

    /// Writes an unusual instruction, by trying what its text assembles to.
    #[cold]
    fn print_checked(&self, out: &mut Text, symbol: Option<&[u8]>) -> bool {
        let Some((shown, names_size, stray)) = self.recipe() else {
            self.print_as_data(out);
            if self.form().is_known() {
                out.push(" ; ");
                self.print(out, None);
            }
            self.print_fault(out);
            return false;
        };
        shown.print(out, symbol);
        // A symbol says nothing of its literal's size.
        if names_size || symbol.is_some() && self.literal().is_some() && self.target().processor.has_literal64() {
            write_size(self, out);
        }
        write_stray(stray, out);
        self.print_fault(out);
        true
    }

    fn print_fault(&self, out: &mut Text) {
        if let Some(fault) = Review::of(self).fault {
            out.push(" ; illegal: ");
            out.push(fault.explain(&self.view()).message);
        }
    }

    /// The instruction whose text to write, whether that needs `words:`, and the bits to invert.
    fn recipe(&self) -> Option<(Instruction, bool, Words)> {
        let shape = Some(self.form()).filter(|form| form.is_known())?.shape();
        // An illegal modifier is kept among the stray bits, since the assembler refuses its name.
        let forbidden = (self.bits() ^ shape.base) & shape.forbidden;
        let shown = self.target().decode_words(self.dialect(), invert(self.padded_words(), split(forbidden)));
        let target = Target { halves: Halves::Named, ..self.target() };
        let assemble = |text: &Text| target.reassemble(text.as_bytes());
        let mut text = Text::new();
        shown.print(&mut text, None);
        let mut built = assemble(&text)?;
        let names_size = built.size() != self.size();
        if names_size {
            write_size(self, &mut text);
            built = assemble(&text)?;
        }
        let stray = invert(built.padded_words(), self.padded_words());
        if stray != [0; LONGEST] {
            write_stray(stray, &mut text);
            built = assemble(&text)?;
        }
        (built.words() == self.words()).then_some((shown, names_size, stray))
    }

    /// The bits in which it differs from what its text assembles to.
    pub(crate) fn differences(&self) -> Option<Words> {
        self.recipe().map(|(.., stray)| stray)
    }
}

fn write_size(instruction: &Instruction, out: &mut Text) {
    out.push(" words:");
    out.decimal(instruction.words().len() as i64);
}

/// For each word with set bits, the lowest of them and the value from there up.
pub fn runs(bits: Words) -> impl Iterator<Item = (u32, u32)> {
    (0..)
        .step_by(32)
        .zip(bits)
        .filter(|&(_, word)| word != 0)
        .map(|(at, word)| (at + word.trailing_zeros(), word >> word.trailing_zeros()))
}

fn write_stray(bits: Words, out: &mut Text) {
    for (index, (at, value)) in runs(bits).enumerate() {
        out.push(if index == 0 { " stray:" } else { "|" });
        if value < 10 {
            out.decimal(value.into())
        } else {
            out.hex(value.into())
        }
        out.push("<<");
        out.decimal(at.into());
    }
}
