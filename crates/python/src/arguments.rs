//! Python's arguments as the library's.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::{PyBytes, PyMemoryView, PyString};
use wavelens::isa::Wave;
use wavelens::select::Pattern;
use wavelens::{Bytes, Error, Input, Options, ReadOptions, Result};

/// A file as a user holds it.
pub enum Given {
    Path(PathBuf),
    Text(Bytes),
    Data(Bytes),
}

impl Given {
    /// Takes a `str` as text if `is_text` says so, and otherwise as a path.
    fn new(value: &Bound<PyAny>, is_text: fn(&str) -> bool) -> PyResult<Given> {
        if let Some(text) = value.extract::<PyBackedStr>().ok().filter(|text| is_text(text)) {
            Ok(Given::Text(Bytes::from_owner(text)))
        } else if value.is_instance_of::<PyBytes>() {
            Ok(Given::Data(Bytes::from_owner(value.extract::<PyBackedBytes>()?)))
        } else if value.is_instance_of::<PyString>() || value.hasattr("__fspath__")? {
            Ok(Given::Path(value.extract()?))
        } else if let Ok(view) = PyMemoryView::from(value) {
            // A copy, since another thread may change the buffer.
            Given::new(&view.call_method0("tobytes")?, is_text)
        } else {
            Err(PyTypeError::new_err(format!("expected a path, text or bytes, not {}", value.get_type().name()?)))
        }
    }

    /// Where a file is expected: a `str` is text only if it has a line break.
    pub fn file(value: &Bound<PyAny>) -> PyResult<Given> {
        Given::new(value, |text| text.contains('\n'))
    }

    /// Where text is expected: every `str` is text.
    pub fn text(value: &Bound<PyAny>) -> PyResult<Given> {
        Given::new(value, |_| true)
    }

    /// Reads a file, but no folder.
    pub fn open(&self) -> Result<Input> {
        match self {
            Given::Path(path) => Input::open(path),
            Given::Text(text) => Ok(Input::from_bytes("<text>", text.clone())),
            Given::Data(data) => Ok(Input::from_bytes("<bytes>", data.clone())),
        }
    }

    /// Reads a file or a folder.
    pub fn search(&self) -> Result<Input> {
        if let Given::Path(path) = self { Input::search(path) } else { self.open() }
    }
}

/// `target=` and `wave=`.
pub fn options(target: Option<&str>, wave: Option<u32>) -> Result<Options> {
    let wave = wave.map(|lanes| Wave::from_lanes(lanes).ok_or_else(|| Error::usage("a wave has 32 or 64 lanes")));
    Ok(Options { target: target.map(str::parse).transpose()?, wave: wave.transpose()? })
}

/// `include=`
pub type Folders = Option<Vec<PathBuf>>;

/// `define=`
pub type Definitions = Option<BTreeMap<String, i64>>;

/// All the keywords that say how code is read.
pub fn read_options(options: Options, kernel: Option<&str>, include: Folders, define: Definitions) -> ReadOptions {
    ReadOptions {
        target: options.target,
        wave: options.wave,
        kernel: kernel.map(Pattern::new),
        include_folders: include.unwrap_or_default(),
        definitions: define.into_iter().flatten().collect(),
        ..ReadOptions::default()
    }
}
