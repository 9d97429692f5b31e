//! Data and padding.

use std::fmt::Write;
use std::ops::Range;

use object::elf;
use wavelens_base::Result;
use wavelens_base::names::append_quoted;
use wavelens_isa::Text;

use super::outline::{Mark, Piece};
use super::writer::{Sheet, Writer};

/// What `.p2align` pads code with.
const NOP: u32 = u32::from_le_bytes(wavelens_object::code_object::NOP);
const CODE_END: u32 = 0xbf9f_0000;
const WORDS_ON_A_LINE: usize = 8;

impl Writer<'_> {
    pub(super) fn data(&mut self, index: usize, range: Range<u64>, sheet: &mut impl Sheet) -> Result<()> {
        let (section, mut at) = (self.section(index), range.start);
        while at < range.end {
            let out = sheet.text();
            let count = self.marks.iter().take_while(|mark| mark.0.1 <= at).count();
            let end = self.marks.get(count).map_or(range.end, |next| next.0.1.min(range.end));
            let value = match self.marks[..count].last() {
                Some((_, Mark::Number { size, expression })) => Some((u64::from(*size), expression)),
                Some((_, Mark::Relocation { expression, is_pointer: true, .. }))
                    if section.data_at(at, (end - at).min(8)) == [0; 8][..] =>
                {
                    Some((8, expression))
                }
                _ => None,
            };
            if let Some((size, expression)) = value.filter(|(size, _)| *size <= range.end - at) {
                let within = self.marks.iter().take_while(|mark| mark.0.1 < at + size).count();
                for (_, (spot, mark)) in self.marks[..within].iter().enumerate().filter(|(index, _)| index + 1 != count)
                {
                    self.mark(*spot, mark, spot.1.wrapping_sub(at) as i64, out);
                }
                out.push(if size == 8 { "\t.quad " } else { "\t.long " });
                out.push(self.outline.references.expression(expression));
                out.byte(b'\n');
                (self.marks, at) = (&self.marks[within..], at + size);
                continue;
            }
            self.marks_before(at, Some(at + 1), out);
            match section.kind {
                elf::SHT_NOBITS => _ = writeln!(out, "\t.zero {}", end - at),
                _ => append_data(&section.data_at(at, end - at), sheet)?,
            }
            at = end;
        }
        Ok(())
    }

    /// Padding is one repeated word or byte. What is less than the alignment gives way when the code before it grows.
    pub(super) fn padding(&mut self, piece: &Piece, alignment: u64, out: &mut Text) {
        let (section, size) = (self.section(piece.section), piece.range.end - piece.range.start);
        self.marks_before(piece.range.start, Some(piece.range.end), out);
        let usual = if section.is_code() { NOP } else { 0 };
        let last = section.data_at(piece.range.start, size).last_chunk().copied();
        let word = last.map_or(if size == 0 { usual } else { 0 }, u32::from_le_bytes);
        _ = match word {
            _ if word == usual => writeln!(out, ".p2align {}", alignment.ilog2()),
            0 => writeln!(out, ".p2align {}, 0", alignment.ilog2()),
            _ => writeln!(out, ".p2alignl {}, {word:#x}{}", alignment.ilog2(), meaning(word)),
        };
        fill(size - size % alignment, word, out);
    }
}

fn meaning(word: u32) -> &'static str {
    match word {
        NOP => " ; s_nop 0",
        CODE_END => " ; s_code_end",
        _ => "",
    }
}

fn fill(size: u64, word: u32, out: &mut Text) {
    _ = match (size, word) {
        (0, _) => Ok(()),
        (_, 0) => writeln!(out, "\t.zero {size}"),
        _ => writeln!(out, "\t.fill {}, 4, {word:#x}{}", size / 4, meaning(word)),
    };
}

/// Bytes as strings if they look like text, else as words.
pub(super) fn append_data(bytes: &[u8], sheet: &mut impl Sheet) -> Result<()> {
    let letters = bytes.iter().filter(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t')).count();
    let zeros = bytes.iter().filter(|&&byte| byte == 0).count();
    if letters + zeros == bytes.len() && letters > 2 * zeros && bytes.len() > 4 && (zeros > 0 || bytes.contains(&b'\n'))
    {
        let mut lines = bytes.split_inclusive(|&byte| byte == 0 || byte == b'\n').peekable();
        while let Some(line) = lines.next() {
            let out = sheet.text();
            if line == [0] {
                fill(1 + std::iter::from_fn(|| lines.next_if_eq(&[0])).count() as u64, 0, out);
                continue;
            }
            out.push(if line.ends_with(&[0]) { "\t.asciz " } else { "\t.ascii " });
            append_quoted(line.strip_suffix(&[0]).unwrap_or(line), out);
            out.byte(b'\n');
            sheet.release()?;
        }
        return Ok(());
    }
    let (mut words, rest) = bytes.as_chunks::<4>();
    while let [first, ..] = words {
        let (out, run) = (sheet.text(), words.iter().take_while(|word| *word == first).count());
        let first = u32::from_le_bytes(*first);
        let count = if run >= WORDS_ON_A_LINE || !meaning(first).is_empty() {
            fill(4 * run as u64, first, out);
            run
        } else {
            for (column, word) in words.iter().take(WORDS_ON_A_LINE).enumerate() {
                out.push(if column == 0 { "\t.long 0x" } else { ", 0x" });
                out.word::<false>(u32::from_le_bytes(*word));
            }
            out.byte(b'\n');
            words.len().min(WORDS_ON_A_LINE)
        };
        words = &words[count..];
        sheet.release()?;
    }
    if !rest.is_empty() {
        _ = writeln!(sheet.text(), "\t{}", wavelens_base::wording::byte_directive(rest));
    }
    Ok(())
}
