//! The other direction of `llvm-mc`: bytes written as numbers, to instructions.

use wavelens_base::source_map::SourceMap;
use wavelens_isa::{Diagnostic, Place, Severity, Target, Text};
use wavelens_object::Input;

use super::Span;
use super::cursor::Cursor;
use super::lines::{Lines, Piece, normalised};
use super::numbers::{digit, wide_integer};
use super::transcript::{Transcript, transcribe_instruction};

/// What `llvm-mc -disassemble` makes of a text.
pub struct Disassembly {
    /// One line for each instruction.
    pub text: Text,
    /// Numbers that are no bytes, and bytes that are no instruction.
    pub diagnostics: Vec<Diagnostic>,
    /// The text that their places point into.
    pub sources: SourceMap,
    /// Whether `llvm-mc` would fail. Outside square brackets, unknown bytes are only a warning.
    pub failed: bool,
}

/// Bytes that are decoded together, with the place of the first of each word.
#[derive(Default)]
struct Run {
    bytes: Vec<u8>,
    spans: Vec<Span>,
    is_bracketed: bool,
}

/// Disassembles bytes such as `0x00,0x00,0x81,0xbf`, or with `bare_hex` such as `000081bf`. No instruction reaches
/// across a square bracket.
pub fn disassemble(input: &Input, target: Target, style: Transcript, bare_hex: bool) -> Disassembly {
    let piece = Piece { text: normalised(input.bytes()), start: 0 };
    let sources = SourceMap::of_file(input.name(), piece.text.clone());
    let mut done = Disassembly { text: Text::new(), diagnostics: Vec::new(), sources, failed: false };
    let mut run = Run::default();
    for line in Lines::new(&piece) {
        let mut cursor = line.cursor();
        while let Some(&next) = cursor.peek().first().filter(|&&next| next != b'#') {
            let (start, before) = (cursor.start(), cursor);
            if matches!(next, b',' | b'[' | b']') {
                cursor.take(1);
                if next != b',' {
                    done.decode(&mut run, target, style);
                    run.is_bracketed = next == b'[';
                }
            } else if let Some(byte) = byte(&mut cursor, bare_hex) {
                run.spans.extend((run.bytes.len() % 4 == 0).then(|| cursor.since(start)));
                run.bytes.push(byte);
            } else {
                cursor.take_rest();
                done.failed = true;
                done.diagnostics.push(*before.expected(if bare_hex { "two hexadecimal digits" } else { "a byte" }));
            }
        }
    }
    done.decode(&mut run, target, style);
    done
}

fn byte(cursor: &mut Cursor, bare_hex: bool) -> Option<u8> {
    if !bare_hex {
        return wide_integer(cursor).ok()?.try_into().ok();
    }
    let &[high, low] = cursor.peek().first_chunk()?;
    let byte = digit(high, 16)? << 4 | digit(low, 16)?;
    cursor.take(2);
    Some(byte)
}

impl Disassembly {
    fn decode(&mut self, run: &mut Run, target: Target, style: Transcript) {
        let mut at = 0;
        while at < run.bytes.len() {
            let instruction = target.decode(&run.bytes[at..]);
            if !instruction.is_some_and(|instruction| transcribe_instruction(&instruction, style, &mut self.text)) {
                let help = instruction.and_then(|unknown| unknown.notes().first().map(ToString::to_string));
                let refusal = Diagnostic::new(Severity::Warning, "unknown", "invalid instruction encoding");
                self.diagnostics.push(Diagnostic { help, ..refusal.at(Place::Text(run.spans[at / 4].clone())) });
                if run.is_bracketed {
                    self.failed = true;
                    break;
                }
            }
            at += instruction.map_or(run.bytes.len(), |instruction| instruction.size());
        }
        run.bytes.clear();
        run.spans.clear();
    }
}
