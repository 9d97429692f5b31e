//! A code object's metadata as dicts and lists.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};
use wavelens::{CodeObject, Error, Result};
use wavelens_object::metadata::{Kind, Value};

use crate::failure::Outcome;

/// A code object, which its functions share.
pub struct Described {
    pub object: CodeObject,
    /// The file that it came from, whatever the working folder has become since.
    pub path: Option<PathBuf>,
    /// For each descriptor's symbol, the note that has its kernel's map and where that starts.
    kernels: OnceLock<HashMap<Vec<u8>, (usize, usize)>>,
}

impl Described {
    pub fn new(object: CodeObject) -> Arc<Described> {
        let path = std::path::absolute(&*object.origin().file).ok();
        Arc::new(Described { object, path, kernels: OnceLock::new() })
    }

    pub fn count(self: &Arc<Self>) -> usize {
        self.object.functions().len()
    }

    pub fn whole<'py>(&self, py: Python<'py>) -> Outcome<Option<Bound<'py, PyAny>>> {
        self.notes().next().map(|note| Ok(convert(py, &self.read(note)?)?)).transpose()
    }

    pub fn of_kernel<'py>(&self, py: Python<'py>, name: &[u8]) -> Outcome<Option<Bound<'py, PyAny>>> {
        self.object.check_metadata()?;
        let place = self.kernels.get_or_init(|| self.index()).get(&[name, b".kd"].concat());
        let map = place.and_then(|&(note, offset)| self.notes().nth(note)?.get(offset..));
        map.map(|map| Ok(convert(py, &self.read(map)?)?)).transpose()
    }

    fn notes(&self) -> impl Iterator<Item = &[u8]> {
        self.object.notes().filter(|note| note.is_metadata()).map(|note| note.data)
    }

    fn read<'a>(&self, bytes: &'a [u8]) -> Result<Value<'a>> {
        let damaged = |error| Error::damaged(format_args!("its metadata is damaged: {error}"));
        Value::read(bytes).map_err(|error| damaged(error).in_file(self.object.origin()))
    }

    fn index(&self) -> HashMap<Vec<u8>, (usize, usize)> {
        let mut index = HashMap::new();
        for (note, root) in self.notes().enumerate().filter_map(|(note, data)| Some((note, self.read(data).ok()?))) {
            let kernels = root.get("amdhsa.kernels").map_or(&[][..], Value::items);
            index
                .extend(kernels.iter().filter_map(|it| Some((it.get(".symbol")?.as_str()?.into(), (note, it.offset)))));
        }
        index
    }
}

fn convert<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match &value.kind {
        Kind::Nil => Ok(py.None().into_bound(py)),
        Kind::Bool(value) => value.into_bound_py_any(py),
        Kind::Unsigned(value) => value.into_bound_py_any(py),
        Kind::Negative(value) => value.into_bound_py_any(py),
        Kind::Float(value) => value.into_bound_py_any(py),
        Kind::String(text) => text.into_bound_py_any(py),
        Kind::Encoded(bytes) => Ok(PyBytes::new(py, bytes).into_any()),
        Kind::Array(items) => {
            Ok(PyList::new(py, items.iter().map(|item| convert(py, item)).collect::<PyResult<Vec<_>>>()?)?.into_any())
        }
        Kind::Map(entries) => {
            let map = PyDict::new(py);
            entries.iter().try_for_each(|(key, value)| map.set_item(convert(py, key)?, convert(py, value)?))?;
            Ok(map.into_any())
        }
    }
}
