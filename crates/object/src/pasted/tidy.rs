//! Undoes what terminals, web pages, spreadsheets and demanglers do to text. Every line keeps its number.

use std::collections::BTreeSet;

use csv_core::{ReadFieldResult, ReaderBuilder};

use crate::input::lines;

/// Text with no colour codes and no no-break spaces, and with tabs between the columns of a table.
pub(super) fn plain(bytes: &[u8]) -> String {
    let (mut text, mut tables) = (String::with_capacity(bytes.len()), [b',', b';', b'\t'].map(Table::new));
    for line in lines(&uncoloured(bytes)) {
        match tables.iter_mut().find(|table| table.has_row(line)) {
            Some(table) => table.append_row(line, &mut text),
            None => text.push_str(line),
        }
        text.push('\n');
    }
    text
}

pub(crate) fn uncoloured(bytes: &[u8]) -> String {
    let text = encoding_rs::UTF_8.decode(bytes).0.replace('\u{a0}', " ");
    if text.contains('\x1b') { anstream::adapter::strip_str(&text).to_string() } else { text }
}

struct Table {
    separator: u8,
    /// Made on first use.
    reader: Option<csv_core::Reader>,
}

impl Table {
    fn new(separator: u8) -> Table {
        Table { separator, reader: None }
    }

    /// Whether a line starts with a column that holds a number.
    fn has_row(&self, line: &str) -> bool {
        let line = line.trim_start_matches(['"', ' ']);
        let rest = line.trim_start_matches(|it: char| it.is_ascii_hexdigit() || matches!(it, 'x' | 'X'));
        line.starts_with(|it: char| it.is_ascii_digit())
            && rest.trim_start_matches(['"', ' ']).as_bytes().first() == Some(&self.separator)
    }

    fn append_row(&mut self, line: &str, out: &mut String) {
        let reader = self.reader.get_or_insert_with(|| ReaderBuilder::new().delimiter(self.separator).build());
        reader.reset();
        let (mut rest, mut field) = (line.as_bytes(), vec![0; line.len() + 1]);
        loop {
            // A quote counts only at the very start of a column.
            while let [b' ', after @ ..] = rest {
                rest = after;
            }
            let (result, read, written) = reader.read_field(rest, &mut field);
            out.push_str(&String::from_utf8_lossy(&field[..written]));
            if result != (ReadFieldResult::Field { record_end: false }) {
                return;
            }
            out.push('\t');
            rest = &rest[read..];
        }
    }
}

/// Source as it was before it was shown: with no colour codes, and with quotes around the names that were demangled.
pub fn as_source(bytes: &[u8]) -> String {
    let text = uncoloured(bytes);
    let names: BTreeSet<&str> = lines(&text).filter_map(demangled_name).collect();
    if names.is_empty() {
        return text;
    }
    let mut source = String::with_capacity(text.len());
    for line in text.split_inclusive(['\n', '\r']) {
        let (code, comment) = line.split_at(if line.contains('"') { 0 } else { code_of(line).len() });
        append_quoted(code, &names, &mut source);
        source.push_str(comment);
    }
    source
}

fn code_of(line: &str) -> &str {
    let code = line.split(';').next().unwrap_or(line);
    code.split("//").next().unwrap_or(code)
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.' | '$')
}

/// The name that a line defines, or has a relocation for, if no assembler would take it.
fn demangled_name(line: &str) -> Option<&str> {
    let code = code_of(line).trim();
    let name = match code.strip_suffix(':') {
        Some(label) => label,
        None => last_operand(code.split_once('@').filter(|_| !code.starts_with('.'))?.0),
    };
    let is_demangled = name.contains("::") || name.contains(['(', '<']) && !name.starts_with(['(', '<']);
    let is_other = name.starts_with(|it: char| it.is_ascii_digit() || it == '.') || name.contains(['"', '\\']);
    (is_demangled && !is_other).then_some(name)
}

fn last_operand(code: &str) -> &str {
    let mut depth = 0;
    let start = code.rfind(|character| {
        depth += i32::from(matches!(character, ')' | '>')) - i32::from(matches!(character, '(' | '<'));
        character == ',' && depth == 0
    });
    start.map_or("", |comma| code[comma + 1..].trim())
}

fn append_quoted(mut code: &str, names: &BTreeSet<&str>, out: &mut String) {
    while let Some(first) = code.chars().next() {
        // Later LLVM derives local symbols from a function's name.
        let rest = code.strip_prefix(".L").unwrap_or(code);
        let name = names.range::<&str, _>(..=rest).next_back().filter(|name| rest.starts_with(**name));
        let after = name.map_or(code, |name| &rest[name.len()..]).trim_start_matches(is_in_name);
        let (token, after) = code.split_at((code.len() - after.len()).max(first.len_utf8()));
        let quote = if name.is_some() { "\"" } else { "" };
        out.extend([quote, token, quote]);
        code = after;
    }
}
