//! The layout that all description files share: rows of words, with `#` comments.

use std::fmt;
use std::fs;
use std::path::Path;

/// A fault in the description, with its file and line.
#[derive(Debug)]
pub struct Error(pub(crate) String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

pub struct Row {
    place: String,
    pub indented: bool,
    pub words: Vec<String>,
    pub comment: String,
}

impl Row {
    pub fn error(&self, cause: impl fmt::Display) -> Error {
        Error(format!("{}: {cause}", self.place))
    }

    pub fn number(&self, text: &str) -> Result<u32, Error> {
        number(text).map_err(|cause| self.error(cause))
    }
}

pub fn number(text: &str) -> Result<u32, String> {
    let (digits, radix) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ => (text, 10),
    };
    u32::from_str_radix(digits, radix).map_err(|_| format!("`{text}` is not a number"))
}

pub fn read_file(path: &Path) -> Result<Vec<Row>, Error> {
    let text = fs::read_to_string(path).map_err(|cause| Error(format!("{}: {cause}", path.display())))?;
    let rows = text.lines().zip(1..).map(|(line, number)| {
        let (body, comment) = line.split_once('#').unwrap_or((line, ""));
        Row {
            place: format!("{}:{number}", path.display()),
            indented: body.starts_with(' '),
            words: body.split_whitespace().map(String::from).collect(),
            comment: comment.trim().into(),
        }
    });
    Ok(rows.filter(|row| !row.words.is_empty()).collect())
}

/// The rows of every file in a folder, in the order of the files' names.
pub fn read_folder(path: &Path) -> Result<Vec<Row>, Error> {
    let entries = fs::read_dir(path).map_err(|cause| Error(format!("{}: {cause}", path.display())))?;
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    files.sort();
    let files = files.iter().map(|file| read_file(file)).collect::<Result<Vec<_>, _>>()?;
    Ok(files.into_iter().flatten().collect())
}

/// `dst_sel` as `DstSel`.
pub fn camel_case(name: &str) -> String {
    name.split('_').filter(|part| !part.is_empty()).map(|part| part[..1].to_uppercase() + &part[1..]).collect()
}
