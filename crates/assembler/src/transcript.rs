//! Source printed back as `llvm-mc` prints it: macros expanded, instructions in their canonical text.

use std::io::{self, Write};
use std::ops::Range;

use wavelens_base::Memo;
use wavelens_base::names::{append_symbol, is_control};
use wavelens_isa::{Fixup, FixupKind, Instruction, Printed, Severity, Status, Target, Text};

use super::expression::Expression;
use super::symbols::Symbols;

/// The column of comments, counted from the end of an instruction's tab.
const COMMENT_COLUMN: usize = 40;

/// How instructions are printed back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Transcript {
    /// Whether each has its bytes in a comment.
    pub show_encoding: bool,
}

/// Each byte as an item of an encoding.
static BYTES: [[u8; 8]; 256] = {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    let (mut table, mut byte) = ([*b"0x00,   "; 256], 0);
    while byte < 256 {
        (table[byte][2], table[byte][3]) = (DIGITS[byte >> 4], DIGITS[byte & 15]);
        byte += 1;
    }
    table
};

pub struct Transcriber {
    style: Transcript,
    /// The latest lines. A `Text` fills all its room, so it is kept small.
    out: Text,
    earlier: Vec<u8>,
    memo: Memo,
}

impl Transcriber {
    pub fn new(style: Transcript) -> Transcriber {
        Transcriber { style, out: Text::new(), earlier: Vec::new(), memo: Memo::default() }
    }

    /// Writes out most of the text so far. [`Transcriber::finish`] gives the rest.
    pub fn hand_over(&mut self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&self.earlier).map(|()| self.earlier.clear())
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.earlier.extend_from_slice(self.out.as_bytes());
        self.earlier
    }

    #[inline]
    fn end_line(&mut self) {
        self.out.byte(b'\n');
        if self.out.len() > 1 << 15 {
            self.earlier.extend_from_slice(self.out.as_bytes());
            self.out.clear();
        }
    }

    /// The line that `llvm-mc -disassemble` prints for an instruction, with our notes after it. Gives `false`, and
    /// writes nothing, if it is unknown.
    #[inline]
    pub fn decoded(&mut self, instruction: &Instruction) -> bool {
        let start = self.out.len();
        let printed = self.print(instruction, None, 0..0);
        if printed.status == Status::Unknown {
            self.out.truncate(start);
            return false;
        }
        if printed.noted {
            for note in instruction.notes().iter().filter(|note| note.severity != Severity::Note) {
                self.out.push(" ; ");
                self.out.push(&note.message);
            }
        }
        self.end_line();
        true
    }

    /// `symbol` is the text of an operand whose value is not known, and `unknown` the bytes that wait for it.
    #[inline(always)]
    fn print(&mut self, instruction: &Instruction, symbol: Option<&[u8]>, unknown: Range<usize>) -> Printed {
        self.out.byte(b'\t');
        let start = self.out.len();
        let printed = self.memo.print(instruction, &mut self.out, symbol);
        if self.style.show_encoding {
            let gap = (start + COMMENT_COLUMN).saturating_sub(self.out.len()).max(1);
            let mut line = self.out.appender();
            line.padded(&[b' '; COMMENT_COLUMN], gap);
            line.put(b"; encoding: [");
            for (index, word) in instruction.words().iter().enumerate() {
                for (at, byte) in (4 * index..).zip(word.to_le_bytes()) {
                    if unknown.contains(&at) { line.put(b"A,") } else { line.padded(&BYTES[usize::from(byte)], 5) }
                }
            }
            drop(line);
            self.out.truncate(self.out.len() - 1);
            self.out.byte(b']');
        }
        printed
    }

    pub fn target(&mut self, target: Target) {
        self.out.push(format!("\t.amdgcn_target \"amdgcn-amd-amdhsa--{target}\"\n"));
    }

    pub fn label(&mut self, name: &[u8], is_symbol: bool) {
        if is_symbol {
            append_symbol(name, &mut self.out)
        } else {
            self.out.push(name)
        }
        self.out.push(":\n");
    }

    pub fn instruction(&mut self, instruction: &Instruction, fixup: Option<Fixup>, symbols: &Symbols) {
        let Some(fixup) = fixup else {
            self.print(instruction, None, 0..0);
            return self.end_line();
        };
        let is_relative = symbols.is_relative_literal(Expression::Node(fixup.expression as usize));
        let (size, kind) = match (fixup.kind, is_relative) {
            (FixupKind::Branch, _) => (2, "fixup_si_sopp_br"),
            (FixupKind::Literal32, true) => (4, "FK_PCRel_4"),
            (FixupKind::Literal32, false) => (4, "FK_Data_4"),
            (FixupKind::Literal64, true) => (8, "FK_PCRel_8"),
            (FixupKind::Literal64, false) => (8, "FK_Data_8"),
        };
        let (operand, offset) = (&symbols.last_operand[..], fixup.offset);
        self.print(instruction, Some(operand), offset..offset + size);
        if self.style.show_encoding {
            self.out.byte(b'\n');
            self.out.pad_to(self.out.len() + COMMENT_COLUMN);
            self.out.push(";   fixup A - offset: ");
            self.out.decimal(offset as i64);
            for part in [", value: ", &String::from_utf8_lossy(operand), ", kind: ", kind] {
                self.out.push(part);
            }
        }
        self.end_line();
    }

    /// A directive with its operands as they were written.
    pub fn directive(&mut self, name: &str, operands: &[u8]) {
        self.out.byte(b'\t');
        self.out.push(name);
        if !operands.is_empty() {
            self.out.byte(if name.starts_with(".amd") { b' ' } else { b'\t' });
        }
        self.verbatim(operands);
    }

    pub fn assignment(&mut self, name: &[u8], value: Expression, text: &[u8]) {
        self.out.push(".set ");
        append_symbol(name, &mut self.out);
        self.out.push(", ");
        self.value(value, text);
    }

    /// One item of a data directive.
    pub fn datum(&mut self, size: usize, value: Expression, text: &[u8]) {
        self.out.push(["\t.byte\t", "\t.short\t", "\t.long\t", "\t.quad\t"][size.ilog2() as usize]);
        self.value(value, text);
    }

    fn value(&mut self, value: Expression, text: &[u8]) {
        match value {
            Expression::Number(number) => {
                self.out.decimal(number);
                self.end_line();
            }
            Expression::Node(_) => self.verbatim(text),
        }
    }

    /// A line as it was written. Control characters, which only a string can hold, become escapes.
    pub fn verbatim(&mut self, line: &[u8]) {
        for chunk in line.utf8_chunks() {
            let (text, mut plain) = (chunk.valid(), 0);
            for (at, control) in text.match_indices(|it: char| is_control(it) && !it.is_ascii_whitespace()) {
                self.out.push(&text[plain..at]);
                control.bytes().for_each(|byte| self.out.push(format!("\\{byte:03o}")));
                plain = at + control.len();
            }
            self.out.push(&text[plain..]);
            self.out.push(chunk.invalid());
        }
        self.end_line();
    }
}
