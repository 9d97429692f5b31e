//! `assemble` and `patch`.

use std::io::Write;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use wavelens::assembler::{self, Format};
use wavelens::{Code, Error, Options};

use crate::arguments::{Definitions, Folders, Given, options, read_options};
use crate::failure::{Failure, Outcome, settle, warn};
use crate::records::Message;

/// Assembles source in LLVM's syntax: text, or a file that a `Path` names.
///
/// `format` is "hsaco" for a code object that a runtime loads, "object" for a linker, or "raw" for the code alone.
/// Without `target`, the source must have `.amdgcn_target`. Errors raise `AssemblyError`.
#[pyfunction]
#[pyo3(signature = (text, target=None, *, format="hsaco", wave=None, include=None, define=None))]
pub fn assemble<'py>(
    text: &Bound<'py, PyAny>,
    target: Option<&str>,
    format: &str,
    wave: Option<u32>,
    include: Folders,
    define: Definitions,
) -> Outcome<Bound<'py, PyBytes>> {
    let format = match format {
        "hsaco" => Format::Loadable,
        "object" => Format::Relocatable,
        "raw" => Format::Raw,
        _ => return Err(Error::usage(format_args!("the format is `hsaco`, `object` or `raw`, not `{format}`")).into()),
    };
    let (py, text, options) =
        (text.py(), Given::text(text)?, read_options(options(target, wave)?, None, include, define).for_assembler());
    let (bytes, messages) = py.detach(|| {
        let mut assembly = assembler::assemble(&text.open()?, &options);
        let bytes = assembly.write(format);
        let messages = Message::all(&assembly.sources, &assembly.diagnostics);
        match bytes {
            Some(bytes) => Ok((bytes, messages)),
            None => Err(Failure::Source(messages)),
        }
    })?;
    warn(py, messages)?;
    Ok(PyBytes::new(py, &bytes))
}

/// Gives the bytes of `original` with edited source put back. The source starts as what `source()` gives.
#[pyfunction]
#[pyo3(signature = (original, source, *, include=None, define=None))]
pub fn patch<'py>(
    original: &Bound<'py, PyAny>,
    source: &Bound<'py, PyAny>,
    include: Folders,
    define: Definitions,
) -> Outcome<Bound<'py, PyBytes>> {
    let (py, original, source) = (original.py(), Given::file(original)?, Given::file(source)?);
    let options = read_options(Options::default(), None, include, define);
    let (bytes, messages) =
        py.detach(|| settle(Code::of_input(original.search()?, options).patch(&[source.open()?])?))?;
    warn(py, messages)?;
    let fill = |mut rest: &mut [u8]| Ok(bytes.chunks().try_for_each(|chunk| rest.write_all(chunk))?);
    Ok(PyBytes::new_with(py, bytes.len(), fill)?)
}
