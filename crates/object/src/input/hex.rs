//! Machine code written as hex, in the ways that people paste it.

use wavelens_base::{Error, Result};

use super::lines;
use crate::pasted::uncoloured;

/// Reads 32-bit words (`d761000b 042d4001`, `0xD761000B,`) or bytes (`[0x0b,0x00,0x61,0xd7]`, `0b 00 61 d7`).
///
/// Numbers of up to two digits are bytes, unless the text also has longer ones. Comments after `//`, `#` or ` ; ` and
/// an address with its colon are skipped. Of a line of a listing, the words in its comment are read, and of C source,
/// the values of its array.
///
/// ```
/// use wavelens_object::input::hex;
///
/// assert_eq!(hex::parse(b"0xD761000B,")?, hex::parse(b"[0x0b,0x00,0x61,0xd7]")?);
/// # Ok::<(), wavelens_base::Error>(())
/// ```
pub fn parse(text: &[u8]) -> Result<Vec<u8>> {
    let text = uncoloured(text);
    let array = array_values(&text).transpose()?;
    let has_words = array.is_some() && element_size(&text)? == Some(4);
    let (is_array, text) = (array.is_some(), array.unwrap_or(text));
    if let Some((_, line)) = lines(&text).zip(1..).find(|(line, _)| is_array && line.trim_start().starts_with('#')) {
        return Err(Error::usage(format_args!("line {line}: the array depends on the preprocessor; run `cpp` first")));
    }
    let in_bytes = !has_words && numbers(&text).all(|number| number.digits().len() <= 2);
    let mut code = Vec::new();
    for number in numbers(&text) {
        let digits = number.digits();
        if !number.is_hex() {
            let is_source = has_instructions(text.as_bytes());
            let cure =
                if is_source { "; `wavelens asm` and `wavelens check` read source and whole listings" } else { "" };
            return Err(number.refusal(&format!("is not a hexadecimal number{cure}")));
        }
        if is_array && !number.has_prefix() && digits != "0" {
            return Err(number.refusal("has no `0x`, so in C it is not hexadecimal"));
        }
        // Without `0x`, a short number is more likely cut off, or half a word, than a small value.
        let whole = in_bytes || digits.len() == 8 || digits.len() < 8 && (number.has_prefix() || digits == "0");
        let value = u32::from_str_radix(digits, 16).ok().filter(|_| whole).ok_or_else(|| {
            number.refusal("is no 32-bit word: write words of eight digits, or bytes of two, with spaces between them")
        })?;
        code.extend(&value.to_le_bytes()[..if in_bytes { 1 } else { 4 }]);
    }
    match code.len() {
        0 => Err(Error::damaged("there are no hexadecimal words or bytes")),
        _ if code.starts_with(b"\x7fELF") => Err(Error::usage(
            "these are the bytes of an ELF file, not instructions; write them to a file, and open that",
        )),
        count if count % 4 != 0 => Err(Error::damaged(format_args!("{count} bytes are no whole number of words"))),
        _ => Ok(code),
    }
}

/// Whether `bytes` are text and not machine code, which soon has a byte that is a control character.
pub fn is_text(bytes: &[u8]) -> bool {
    let (start, _, _) = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(4096)]);
    let start = start.replace('\u{a0}', " ");
    let uncoloured = start.replace("\x1b[", "");
    let foreign = uncoloured.chars().filter(|it| it.is_ascii_control() && !it.is_ascii_whitespace()).count();
    // A word or two of code may have none, but is not mostly ASCII either. Comments may be in any script.
    let is_mostly_ascii = |text: &str| text.chars().filter(char::is_ascii).count() * 4 > text.chars().count() * 3;
    let uncommented: String = start
        .split_inclusive('\n')
        .flat_map(|line| [line.split(['#', ';', '/']).next(), Some("\n")])
        .flatten()
        .collect();
    let is_plain = is_mostly_ascii(&start) || uncommented.len() > 8 && uncommented.is_ascii();
    // A long text may have a stray one.
    is_plain && foreign <= start.len() / 128
}

/// Whether text has instructions, as source and listings do.
pub fn has_instructions(text: &[u8]) -> bool {
    lines(&uncoloured(text))
        .any(|line| is_instruction(line.rsplit("*/").next().unwrap_or(line)) && !line.trim_end().ends_with(':'))
}

/// The values of the one array in C source, with its lines as they were; `None` if the text has no array.
fn array_values(text: &str) -> Option<Result<String>> {
    let lines_of = |text: &str| "\n".repeat(lines(&format!("{text} ")).count() - 1);
    let start = array_start(text)?;
    let (mut values, mut rest) = (lines_of(&text[..start]), &text[start..]);
    while let Some(at) = rest.find(['/', '}']) {
        values.push_str(&rest[..at]);
        let length = match &rest.as_bytes()[at..] {
            [b'/', b'*', ..] => rest[at..].find("*/").map(|end| end + 2),
            [b'/', b'/', ..] => rest[at..].find(['\n', '\r']),
            [b'}', ..] if array_start(&rest[at..]).is_some() => {
                return Some(Err(Error::usage("there are several arrays; give one at a time")));
            }
            [b'}', ..] => return Some(Ok(values)),
            _ => return Some(Ok(values + &rest[at..])),
        };
        let (comment, after) = rest[at..].split_at(length.unwrap_or(rest.len() - at));
        values.extend([" ", &lines_of(comment)]);
        rest = after;
    }
    Some(Ok(values + rest))
}

/// The bytes in each element of the array in C source, if its type says.
fn element_size(text: &str) -> Result<Option<usize>> {
    let before = text[..array_start(text).unwrap_or(0)].rsplit_once('[').map_or("", |(before, _)| before);
    let declaration = lines(before).last().unwrap_or_default();
    let size = |word: &str| match word {
        "char" | "int8_t" | "uint8_t" => Some(1),
        "short" | "int16_t" | "uint16_t" => Some(2),
        "int" | "int32_t" | "uint32_t" => Some(4),
        "int64_t" | "uint64_t" => Some(8),
        _ => None,
    };
    match declaration.split([' ', '\t', ':']).find_map(size) {
        Some(size @ (2 | 8)) => Err(Error::usage(format_args!("the array's elements have {size} bytes, not 1 or 4"))),
        size => Ok(size),
    }
}

/// The position after the first `= {`.
fn array_start(text: &str) -> Option<usize> {
    text.match_indices('{').find(|&(at, _)| text[..at].trim_end().ends_with('=')).map(|(at, _)| at + 1)
}

fn is_instruction(text: &str) -> bool {
    words(text).next().is_some_and(|word| word.contains('_') && !word.ends_with("_t") || word.starts_with("exp"))
}

struct Number<'a> {
    line: usize,
    text: &'a str,
}

impl Number<'_> {
    fn has_prefix(&self) -> bool {
        self.text.starts_with("0x") || self.text.starts_with("0X")
    }

    fn digits(&self) -> &str {
        if self.has_prefix() { self.text[2..].trim_end_matches(['u', 'U', 'l', 'L']) } else { self.text }
    }

    fn is_hex(&self) -> bool {
        !self.digits().is_empty() && self.digits().bytes().all(|digit| digit.is_ascii_hexdigit())
    }

    fn refusal(&self, why: &str) -> Error {
        Error::damaged(format_args!("line {}: `{:.40}` {why}", self.line, self.text))
    }
}

fn numbers(text: &str) -> impl Iterator<Item = Number<'_>> {
    lines(text).zip(1..).flat_map(|(text, line)| words(code_of(text)).map(move |text| Number { line, text }))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || ",;[]{}()\"'`".contains(c))
        .filter(|word| !matches!(*word, "" | ".long" | ".byte"))
}

/// The part of a line that holds its numbers: in a line of a listing, that is the comment.
fn code_of(line: &str) -> &str {
    let starts_with_number =
        |text: &&str| words(after_address(text)).next().is_some_and(|text| Number { line: 0, text }.is_hex());
    let line = line.split('#').next().unwrap_or(line);
    let mut parts = line.split("//").flat_map(|part| part.split(" ; "));
    let first = parts.next().unwrap_or(line);
    let listed = parts.find(starts_with_number).filter(|_| is_instruction(first));
    if first.trim_start().starts_with(';') { "" } else { after_address(listed.unwrap_or(first)) }
}

fn after_address(text: &str) -> &str {
    text.rsplit_once(':').map_or(text, |(_, code)| code)
}
