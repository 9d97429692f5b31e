//! The library's errors as exceptions.

use std::io;

use pyo3::prelude::*;
use wavelens::ErrorKind;
use wavelens::container::Rope;
use wavelens::isa::{Severity, TargetError};
use wavelens::patch::Patched;

use crate::records::{Message, Record};

pyo3::import_exception!(wavelens, Error);
pyo3::import_exception!(wavelens, AssemblyError);

pub type Outcome<T> = Result<T, Failure>;

/// Why a call fails. It can be made without the GIL.
pub enum Failure {
    Library(wavelens::Error),
    /// Source has errors. They come with its warnings.
    Source(Vec<Message>),
    Python(PyErr),
}

/// The patched file and its warnings.
pub fn settle(patched: Patched) -> Outcome<(Rope, Vec<Message>)> {
    let messages = patched.reports.iter().flat_map(|it| Message::all(&it.sources, &it.diagnostics)).collect();
    match patched.bytes {
        Some(bytes) => Ok((bytes, messages)),
        None => Err(Failure::Source(messages)),
    }
}

/// Passes messages to the `warnings` module.
pub fn warn(py: Python, messages: Vec<Message>) -> PyResult<()> {
    for message in messages.into_iter().filter(|message| message.severity == Severity::Warning.name()) {
        let warning = py.import("wavelens")?.call_method1("AssemblyWarning", (Record("Diagnostic", message),))?;
        py.import("warnings")?.call_method1("warn", (warning,))?;
    }
    Ok(())
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> PyErr {
        match failure {
            Failure::Library(error) => match error.kind() {
                ErrorKind::Io(kind) => io::Error::new(kind, error.to_string()).into(),
                _ => Error::new_err((error.to_string(), error.file().map(String::from), error.offset())),
            },
            Failure::Source(messages) => {
                AssemblyError::new_err((Vec::from_iter(messages.into_iter().map(|it| Record("Diagnostic", it))),))
            }
            Failure::Python(error) => error,
        }
    }
}

impl From<wavelens::Error> for Failure {
    fn from(error: wavelens::Error) -> Failure {
        match error.diagnostics() {
            Some((sources, diagnostics)) => Failure::Source(Message::all(sources, diagnostics)),
            None => Failure::Library(error),
        }
    }
}

impl From<TargetError> for Failure {
    fn from(error: TargetError) -> Failure {
        Failure::Library(error.into())
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Failure {
        Failure::Python(error)
    }
}
