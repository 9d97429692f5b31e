//! Machine code written as hex, in the ways that people paste it.

use crate::{Error, Result};

/// Reads 32-bit words (`d761000b 042d4001`, `0xD761000B,`) or bytes (`[0x0b,0x00,0x61,0xd7]`, `0b 00 61 d7`).
///
/// Numbers of up to two digits are bytes, unless the text also has longer ones. Comments after `//`, `#` or `;` and
/// an address with a colon at the start of a line are skipped.
///
/// ```
/// use wavelens::input::hex;
///
/// assert_eq!(hex::parse(b"0xD761000B,")?, hex::parse(b"[0x0b,0x00,0x61,0xd7]")?);
/// # Ok::<(), wavelens::Error>(())
/// ```
pub fn parse(text: &[u8]) -> Result<Vec<u8>> {
    let (text, _, _) = encoding_rs::UTF_8.decode(text);
    let in_bytes = numbers(&text).all(|number| number.digits().len() <= 2);
    let mut code = Vec::new();
    for number in numbers(&text) {
        let digits = number.digits();
        if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(number.refusal("is not a hexadecimal number"));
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
        count if count % 4 != 0 => Err(Error::damaged(format_args!("{count} bytes are no whole number of words"))),
        _ => Ok(code),
    }
}

/// Whether `bytes` are text and not machine code, which soon has a byte that is a control character.
pub fn is_text(bytes: &[u8]) -> bool {
    let (start, _, _) = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(4096)]);
    let is_foreign = |character: char| character.is_ascii_control() && !character.is_ascii_whitespace();
    // A word or two of code may have none, but is not mostly ASCII either.
    !start.contains(is_foreign) && start.chars().filter(char::is_ascii).count() * 4 > start.chars().count() * 3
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
        if self.has_prefix() { self.text[2..].trim_end_matches(['u', 'U']) } else { self.text }
    }

    fn refusal(&self, why: &str) -> Error {
        Error::damaged(format_args!("line {}: `{:.40}` {why}", self.line, self.text))
    }
}

fn numbers(text: &str) -> impl Iterator<Item = Number<'_>> {
    text.lines().zip(1..).flat_map(|(text, line)| text.split('\r').map(move |text| (text, line))).flat_map(
        |(text, line)| {
            let text = text.split(['#', ';']).next().unwrap_or(text);
            let text = text.split_once("//").map_or(text, |(code, _)| code);
            let text = text.split_once(':').map_or(text, |(_, code)| code);
            (text.split(|c: char| c.is_whitespace() || ",[]{}()\"'`".contains(c)))
                .filter(|text| !matches!(*text, "" | ".long" | ".byte"))
                .map(move |text| Number { line, text })
        },
    )
}
