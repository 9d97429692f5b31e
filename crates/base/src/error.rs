//! Why a job could not be done.

use std::{fmt, io};

use wavelens_isa::{Diagnostic, TargetError};

use crate::names::printable;
use crate::source_map::SourceMap;

/// The result of a job that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Reading or writing failed.
    Io(io::ErrorKind),
    /// The input is cut short, or contradicts its format.
    Damaged,
    /// The input may be sound, but holds nothing that wavelens reads.
    Unsupported,
    /// The input is past one of the [`limits`](crate::limits).
    Limit,
    /// What was asked for makes no sense, or is not there.
    Usage,
}

/// A failure with its file, its place and its cause. It displays as one line, free of control characters.
#[derive(Debug)]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    kind: ErrorKind,
    file: Option<String>,
    offset: Option<u64>,
    message: String,
    diagnostics: Option<(SourceMap, Vec<Diagnostic>)>,
}

impl Error {
    /// An error with no file and no offset yet.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Error {
        Error(Box::new(Details { kind, file: None, offset: None, message: message.to_string(), diagnostics: None }))
    }

    /// An error of the kind [`ErrorKind::Damaged`].
    pub fn damaged(message: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Damaged, message)
    }

    /// An error of the kind [`ErrorKind::Unsupported`].
    pub fn unsupported(message: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Unsupported, message)
    }

    /// An error of the kind [`ErrorKind::Usage`].
    pub fn usage(message: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Usage, message)
    }

    /// Names the file, or the part of a file, unless one is named already.
    pub fn in_file(mut self, file: impl fmt::Display) -> Error {
        self.0.file.get_or_insert_with(|| file.to_string());
        self
    }

    /// Sets the byte offset in that file or part.
    pub fn at(mut self, offset: u64) -> Error {
        self.0.offset = Some(offset);
        self
    }

    /// Attaches what the assembler said, and the texts that it points into.
    #[doc(hidden)]
    pub fn with_diagnostics(mut self, sources: SourceMap, diagnostics: Vec<Diagnostic>) -> Error {
        self.0.diagnostics = Some((sources, diagnostics));
        self
    }

    /// For source that does not assemble, all that the assembler said, and the texts that it points into.
    pub fn diagnostics(&self) -> Option<(&SourceMap, &[Diagnostic])> {
        self.0.diagnostics.as_ref().map(|(sources, diagnostics)| (sources, &diagnostics[..]))
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file, or the part of a file.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The byte offset in [`Error::file`].
    pub fn offset(&self) -> Option<u64> {
        self.0.offset
    }

    /// The cause alone.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = self.file() {
            write!(f, "{}: ", printable(file.as_bytes()))?;
        }
        if let Some(offset) = self.offset() {
            write!(f, "at offset {offset:#x}: ")?;
        }
        f.write_str(&printable(self.message().as_bytes()))
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        // A writer of ours passes its own error through `io::Write`.
        error.downcast().unwrap_or_else(|error| Error::new(ErrorKind::Io(error.kind()), error))
    }
}

impl From<TargetError> for Error {
    fn from(error: TargetError) -> Error {
        Error::usage(error)
    }
}
