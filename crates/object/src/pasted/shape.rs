//! The shapes of the lines that hold an instruction, and how a line is held against one.

use super::line::Words;

/// What writes lines of a shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Writer {
    /// Its words are a comment, so the line is source too.
    Disassembler,
    /// The same, from Mesa's compiler.
    Aco,
    /// No assembler takes the line.
    Tool,
}

use Part::*;

/// The columns of a table are apart by tabs: see [`plain`](super::tidy::plain).
#[rustfmt::skip]
const SHAPES: &[(Writer, &[Part])] = &[
    // llvm-objdump and AMD's own compiler
    (Writer::Disassembler, &[Text, Is("//"), Hex, Is(":"), Code]),
    // wavelens
    (Writer::Disassembler, &[Text, Is(";"), Hex, Is(":"), Code]),
    (Writer::Aco,          &[Text, Is(";"), Code]),
    // umr
    (Writer::Tool,         &[Any, Is("pgm["), Any, Is("+"), Hex, Is("]"), Any, Is("="), CodeThenText]),
    // rocgdb, with and without symbols
    (Writer::Tool,         &[Any, Is("0x"), Hex, Is("<"), Any, Is(">:"), Text]),
    (Writer::Tool,         &[Nothing, Is("0x"), Hex, Is(":"), Text]),
    // rocprofv3
    (Writer::Tool,         &[Any, Is("\t"), Decimal, Is("\t"), Instruction, Is("\t"), Decimal, Is("\t"), Any]),
    // AMD's analyzer, without and with source lines
    (Writer::Tool,         &[Hex, Is("\t"), Instruction, Is("\t"), Operands, Is("\t"), Any, Is("\t"), Any, Is("\t"), Code]),
    (Writer::Tool,         &[Hex, Is("\t"), Any, Is("\t"), Instruction, Is("\t"), Operands, Is("\t"), Any, Is("\t"), Any, Is("\t"), Code]),
];

/// A part of a line. Each but `Is` reaches up to the next `Is`, and may have blanks around it.
#[derive(Clone, Copy)]
enum Part {
    Is(&'static str),
    Any,
    Nothing,
    /// The address.
    Hex,
    /// A number. The first of a line is its address.
    Decimal,
    /// The instruction, after whatever a log or a margin puts before it.
    Text,
    /// The instruction, or its mnemonic, alone.
    Instruction,
    Operands,
    /// Its words, and perhaps a remark.
    Code,
    CodeThenText,
}

/// What a line says of one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Row<'a> {
    /// `None` for a line of plain source.
    pub writer: Option<Writer>,
    pub address: Option<u64>,
    pub text: &'a str,
    /// The rest of the text, where that has a column of its own.
    pub operands: &'a str,
    pub words: Words<'a>,
    /// What follows the words.
    pub remark: &'a str,
}

impl<'a> Row<'a> {
    /// Reads a line in the first shape that fits it.
    pub fn read(line: &'a str) -> Option<Row<'a>> {
        SHAPES.iter().find_map(|&(writer, parts)| {
            let (mut row, mut rest) = (Row { writer: Some(writer), ..Row::default() }, line);
            for pair in parts.chunks(2) {
                let own;
                (own, rest) = if let [_, Is(end)] = pair { rest.split_once(end)? } else { (rest, "") };
                row.take(pair[0], own.trim())?;
            }
            row.is_credible().then_some(row)
        })
    }

    fn take(&mut self, part: Part, text: &'a str) -> Option<()> {
        match part {
            Is(_) | Any => {}
            Nothing => text.trim_start_matches(['=', '>', ' ']).is_empty().then_some(())?,
            Hex => self.address = Some(u64::from_str_radix(without_0x(text), 16).ok()?),
            Decimal => self.address = self.address.or(Some(text.parse().ok()?)),
            Text => self.text = instruction_in(text),
            Instruction => self.text = Some(text).filter(|text| mnemonic(text).is_some() || is_foreign_name(text))?,
            Operands => self.operands = text,
            Code => (self.words, self.remark) = Words::split(text)?,
            CodeThenText => {
                let (words, rest) = Words::split(without_0x(text))?;
                (self.words, self.text) = (words, instruction_in(rest.trim_start_matches(';')));
            }
        }
        Some(())
    }

    /// An address alone, or a number in a remark, is too common in other text.
    fn is_credible(&self) -> bool {
        match self.writer {
            Some(Writer::Aco) => self.remark.is_empty() || self.remark.starts_with('['),
            _ => !self.words.is_empty() || mnemonic(self.text).is_some() || is_foreign_name(self.text),
        }
    }
}

fn without_0x(text: &str) -> &str {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")).unwrap_or(text)
}

/// The mnemonic that `text` starts with, in any letter case.
pub(super) fn mnemonic(text: &str) -> Option<wavelens_isa::Mnemonic> {
    let (word, find) = (text.split_whitespace().next()?, wavelens_isa::Mnemonic::find_suffixed);
    find(word).or_else(|| find(&word.to_ascii_lowercase()))
}

/// Whether `text` starts like an instruction, though perhaps one of a processor that is not known.
fn is_foreign_name(text: &str) -> bool {
    let word = text.split_whitespace().next().unwrap_or_default();
    word.contains('_') && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// `text` from its first mnemonic up to any comment; all of it if it has none.
pub(super) fn instruction_in(text: &str) -> &str {
    let mut rest = text.trim();
    while mnemonic(rest).is_none() && !rest.starts_with(".long") {
        let Some((_, after)) = rest.split_once(char::is_whitespace) else { return text.trim() };
        rest = after.trim_start();
    }
    let ends = rest.match_indices(['#', ';', '/']).map(|(at, _)| at);
    let mut comments = ends.filter(|&at| !matches!(rest.as_bytes()[at..], [b'/', b' ' | b'0'..=b'9' | b'(', ..]));
    rest[..comments.next().unwrap_or(rest.len())].trim_end()
}
