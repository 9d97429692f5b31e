//! Source printed back as `llvm-mc` prints it: macros expanded, instructions in their canonical text.

use std::ops::Range;

use wavelens_base::names::{append_symbol, is_control};
use wavelens_isa::{Assembled, FixupKind, Instruction, Printed, Severity, Status, Target, Text};

use super::cursor::Cursor;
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

/// Appends the line that `llvm-mc -disassemble` prints for an instruction, with our notes after it. Gives
/// `false`, and appends nothing, if it is unknown.
pub fn transcribe_instruction(instruction: &Instruction, style: Transcript, out: &mut Text) -> bool {
    let start = out.len();
    let printed = write_instruction(instruction, None, style, out);
    if printed.status == Status::Unknown {
        out.truncate(start);
        return false;
    }
    if printed.noted {
        for note in instruction.notes().iter().filter(|note| note.severity != Severity::Note) {
            out.push(" ; ");
            out.push(&note.message);
        }
    }
    out.byte(b'\n');
    true
}

/// `unknown` is an operand's text and the bytes that wait for its value.
fn write_instruction(
    instruction: &Instruction,
    unknown: Option<(&[u8], Range<usize>)>,
    style: Transcript,
    out: &mut Text,
) -> Printed {
    out.byte(b'\t');
    let start = out.len();
    let printed = instruction.print(out, unknown.as_ref().map(|unknown| unknown.0));
    if style.show_encoding {
        out.byte(b' ');
        out.pad_to(start + COMMENT_COLUMN);
        out.push("; encoding: [");
        for (at, byte) in instruction.words().iter().flat_map(|word| word.to_le_bytes()).enumerate() {
            if unknown.as_ref().is_some_and(|unknown| unknown.1.contains(&at)) {
                out.push("A,");
            } else {
                let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
                out.push([b'0', b'x', digit(byte >> 4), digit(byte & 15), b',']);
            }
        }
        out.truncate(out.len() - 1);
        out.byte(b']');
    }
    printed
}

pub struct Transcriber {
    style: Transcript,
    /// The latest lines. A `Text` fills all its room, so it is kept small.
    out: Text,
    earlier: Vec<u8>,
}

impl Transcriber {
    pub fn new(style: Transcript) -> Transcriber {
        Transcriber { style, out: Text::new(), earlier: Vec::new() }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.earlier.extend_from_slice(self.out.as_bytes());
        self.earlier
    }

    fn end_line(&mut self) {
        self.out.byte(b'\n');
        if self.out.len() > 1 << 14 {
            self.earlier.extend_from_slice(self.out.as_bytes());
            self.out.clear();
        }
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

    pub fn instruction(&mut self, assembled: &Assembled, symbols: &Symbols) {
        let Some(fixup) = assembled.fixup else {
            write_instruction(&assembled.instruction, None, self.style, &mut self.out);
            return self.end_line();
        };
        let is_relative = symbols.is_relative_literal(Expression::Node(fixup.expression));
        let (size, kind) = match (fixup.kind, is_relative) {
            (FixupKind::Branch, _) => (2, "fixup_si_sopp_br"),
            (FixupKind::Literal32, true) => (4, "FK_PCRel_4"),
            (FixupKind::Literal32, false) => (4, "FK_Data_4"),
            (FixupKind::Literal64, true) => (8, "FK_PCRel_8"),
            (FixupKind::Literal64, false) => (8, "FK_Data_8"),
        };
        let (operand, offset) = (&symbols.last_operand[..], fixup.offset);
        write_instruction(&assembled.instruction, Some((operand, offset..offset + size)), self.style, &mut self.out);
        if self.style.show_encoding {
            let operand = String::from_utf8_lossy(operand);
            self.out.push(format!(
                "\n{:COMMENT_COLUMN$};   fixup A - offset: {offset}, value: {operand}, kind: {kind}",
                ""
            ));
        }
        self.end_line();
    }

    /// A directive with its operands as they were written.
    pub fn directive(&mut self, name: &str, operands: Cursor) {
        self.out.byte(b'\t');
        self.out.push(name);
        if !operands.is_done() {
            self.out.byte(if name.starts_with(".amd") { b' ' } else { b'\t' });
        }
        self.verbatim(operands.peek());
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
            Expression::Number(number) => self.verbatim(number.to_string().as_bytes()),
            Expression::Node(_) => self.verbatim(text),
        }
    }

    /// A line as it was written. Control characters, which only a string can hold, become escapes.
    pub fn verbatim(&mut self, line: &[u8]) {
        for chunk in line.utf8_chunks() {
            for character in chunk.valid().chars() {
                let buffer = &mut [0; 4];
                let bytes = character.encode_utf8(buffer).as_bytes();
                if is_control(character) && !character.is_ascii_whitespace() {
                    bytes.iter().for_each(|byte| self.out.push(format!("\\{byte:03o}")));
                } else {
                    self.out.push(bytes);
                }
            }
            self.out.push(chunk.invalid());
        }
        self.end_line();
    }
}
