//! The other direction of `llvm-mc`: bytes written as numbers, to instructions.

use std::io::{self, Write};

use wavelens_base::source_map::SourceMap;
use wavelens_isa::{Diagnostic, Instruction, Place, Severity, Target};
use wavelens_object::Input;

use super::Span;
use super::cursor::Cursor;
use super::lines::{Lines, Piece, normalised};
use super::numbers::{digit, integer};
use super::transcript::{Transcriber, Transcript};

/// Bytes are decoded in batches of about this many, and their text is written, so that little is held in memory.
const BATCH_BYTES: usize = 4096;

/// What `llvm-mc -disassemble` has to say beside the instructions.
pub struct Disassembly {
    /// Numbers that are no bytes, and bytes that are no instruction.
    pub diagnostics: Vec<Diagnostic>,
    /// The text that their places point into.
    pub sources: SourceMap,
    /// Whether `llvm-mc` would fail. Outside square brackets, unknown bytes are only a warning.
    pub failed: bool,
}

/// Disassembles bytes such as `0x00,0x00,0x81,0xbf`, or with `bare_hex` such as `000081bf`, and writes a line for each
/// instruction. No instruction reaches across a square bracket.
pub fn disassemble(
    input: &Input,
    target: Target,
    style: Transcript,
    bare_hex: bool,
    out: &mut dyn Write,
) -> io::Result<Disassembly> {
    let text = normalised(input.bytes());
    let done =
        Disassembly { diagnostics: Vec::new(), sources: SourceMap::of_file(input.name(), text.clone()), failed: false };
    let mut reader = Reader { target, run: Run::default(), transcriber: Transcriber::new(style), out, done };
    for line in Lines::new(Piece { text: &text, start: 0 }) {
        reader.line(&line.code, line.start, bare_hex)?;
    }
    reader.end_run()?;
    reader.out.write_all(&reader.transcriber.finish())?;
    Ok(reader.done)
}

struct Reader<'o> {
    target: Target,
    run: Run,
    transcriber: Transcriber,
    out: &'o mut dyn Write,
    done: Disassembly,
}

/// The bytes between two brackets.
#[derive(Default)]
struct Run {
    /// Those that are not decoded yet.
    bytes: Vec<u8>,
    /// The place of the first of each word.
    spans: Vec<Span>,
    is_bracketed: bool,
    /// One for each unknown instruction.
    warnings: Vec<Diagnostic>,
}

impl Run {
    /// Within brackets, the first unknown instruction is the last.
    fn has_failed(&self) -> bool {
        self.is_bracketed && !self.warnings.is_empty()
    }
}

impl Reader<'_> {
    fn line(&mut self, code: &[u8], start: usize, bare_hex: bool) -> io::Result<()> {
        let mut at = 0;
        loop {
            match &code[at..] {
                [] | [b'#', ..] => return Ok(()),
                [b',' | b' ' | b'\t' | b'\r' | b'\x0c', ..] => at += 1,
                [bracket @ (b'[' | b']'), ..] => {
                    self.end_run()?;
                    (self.run.is_bracketed, at) = (*bracket == b'[', at + 1);
                }
                rest => {
                    let Some((byte, length)) = byte(rest, bare_hex) else {
                        let wanted = if bare_hex { "two hexadecimal digits" } else { "a byte" };
                        self.done.diagnostics.push(*Cursor::new(rest, start + at).expected(wanted));
                        self.done.failed = true;
                        return Ok(());
                    };
                    if self.run.bytes.len().is_multiple_of(4) {
                        if self.run.bytes.len() >= BATCH_BYTES {
                            self.decode(Instruction::MOST_BYTES)?;
                        }
                        self.run.spans.push(start + at..start + at + length);
                    }
                    self.run.bytes.push(byte);
                    at += length;
                }
            }
        }
    }

    /// Decodes instructions until no more than `spared` bytes are left.
    fn decode(&mut self, spared: usize) -> io::Result<()> {
        let (run, mut at) = (&mut self.run, 0);
        while at + spared < run.bytes.len() && !run.has_failed() {
            let instruction = self.target.decode(&run.bytes[at..]);
            if !instruction.as_ref().is_some_and(|instruction| self.transcriber.decoded(instruction)) {
                let help = instruction.and_then(|unknown| unknown.notes().first().map(ToString::to_string));
                let warning = Diagnostic::new(Severity::Warning, "unknown", "invalid instruction encoding");
                run.warnings.push(Diagnostic { help, ..warning.at(Place::Text(run.spans[at / 4].clone())) });
            }
            at = instruction.map_or(run.bytes.len(), |instruction| at + instruction.size());
        }
        let end = if run.has_failed() { run.bytes.len() } else { at };
        run.bytes.drain(..end);
        run.spans.drain(..end.div_ceil(4));
        self.transcriber.hand_over(self.out)
    }

    fn end_run(&mut self) -> io::Result<()> {
        self.decode(0)?;
        self.done.failed |= self.run.has_failed();
        self.done.diagnostics.append(&mut self.run.warnings);
        Ok(())
    }
}

/// The byte that `text` starts with, and its length.
#[inline(always)]
fn byte(text: &[u8], bare_hex: bool) -> Option<(u8, usize)> {
    if bare_hex {
        let &[high, low] = text.first_chunk()?;
        return Some((digit(high, 16)? << 4 | digit(low, 16)?, 2));
    }
    let (value, length) = integer(text)?;
    Some((value.try_into().ok()?, length))
}
