//! A `str` that grows in place. Gathering a whole listing first and copying it takes twice the memory, and half as long
//! again.

use std::io::{self, Write};

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyString;

/// The GIL is taken once for this many bytes.
const BATCH: usize = 2 << 20;

/// It is written to without the GIL. Each write must be of whole characters.
#[derive(Default)]
pub struct LongText {
    text: Option<Py<PyString>>,
    batch: Vec<u8>,
}

impl LongText {
    /// All that was written.
    pub fn take<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        let end = PyString::from_bytes(py, &self.batch)?;
        self.batch.clear();
        let Some(mut text) = self.text.take().map(Py::into_ptr) else { return Ok(end) };
        // SAFETY: the GIL is held and both are strings. The call takes the reference in `text`, and leaves a new one to
        // a string there, or null with an exception set.
        #[allow(unsafe_code)]
        unsafe {
            ffi::PyUnicode_Append(&raw mut text, end.as_ptr());
            Ok(Bound::from_owned_ptr_or_err(py, text)?.cast_into_unchecked())
        }
    }
}

impl Write for LongText {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.batch.extend_from_slice(bytes);
        if self.batch.len() >= BATCH {
            self.text = Some(Python::attach(|py| self.take(py).map(Bound::unbind).map_err(io::Error::from))?);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
