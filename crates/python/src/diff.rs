//! `diff`.

use std::collections::BTreeMap;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use wavelens::diff::{self as library, Comparison, DiffStyle, LineKind, MetadataChange, Version};
use wavelens::listing::ListingFormat;
use wavelens::parallel;
use wavelens::select::Pattern;

use crate::arguments::{options, read_options};
use crate::code::any_code;
use crate::failure::Outcome;
use crate::function::Function;
use crate::metadata::Described;
use crate::records::Record;

/// Compares the kernels of two builds, by name and target. Code that has only moved counts as the same.
///
/// With `ignore_registers`, so does code that keeps the same values in other registers.
/// With `stray_bits`, bits that the hardware ignores count too.
/// `new_target` is the target of the new build, to compare it with another of the old one.
#[pyfunction]
#[pyo3(signature = (old, new, target=None, *, wave=None, kernel=None, ignore_registers=false, stray_bits=false, new_target=None))]
#[allow(clippy::too_many_arguments)]
pub fn diff(
    old: &Bound<PyAny>,
    new: &Bound<PyAny>,
    target: Option<&str>,
    wave: Option<u32>,
    kernel: Option<&str>,
    ignore_registers: bool,
    stray_bits: bool,
    new_target: Option<&str>,
) -> Outcome<Diff> {
    let py = old.py();
    let build = |code, target| any_code(code, read_options(options(target, wave)?, None, None, None));
    let (old, new) = (build(old, target)?, build(new, new_target.or(target))?);
    let comparison = Comparison { kernel: kernel.map(Pattern::new), ignore_registers, stray_bits, threads: None };
    Ok(Diff(py.detach(|| old.compare(&new, comparison))?.into()))
}

/// What changed between two builds. It is true if anything did, and prints as `wavelens diff --all` does.
#[pyclass(frozen, module = "wavelens")]
pub struct Diff(Arc<library::Diff>);

#[pymethods]
impl Diff {
    /// The functions that were changed or added, in the new build's order; then those that were removed.
    #[getter]
    fn changes(&self) -> Vec<Change> {
        (0..self.0.changes.len()).map(|index| Change { diff: self.0.clone(), index }).collect()
    }

    /// How many functions are the same in both.
    #[getter]
    fn unchanged(&self) -> usize {
        self.0.unchanged
    }

    /// The variables and tables that were changed, added or removed: for each, one of those words and its name.
    #[getter]
    fn data(&self) -> Vec<(&'static str, String)> {
        self.0
            .data
            .iter()
            .map(|change| (change.kind(), String::from_utf8_lossy(&change.latest().name).into()))
            .collect()
    }

    fn __bool__(&self) -> bool {
        !self.0.is_empty()
    }

    fn __str__(&self, py: Python) -> Outcome<String> {
        let style = DiffStyle { format: ListingFormat::Text, instructions: true, context: 3 };
        Ok(py.detach(|| parallel::to_string(|out| self.0.write(style, out)))?)
    }

    fn __repr__(&self) -> String {
        let count = |kind| self.0.changes.iter().filter(|change| change.kind() == kind).count();
        let [changed, added, removed] = ["changed", "added", "removed"].map(count);
        let data = if self.0.data.is_empty() { "" } else { "; data differs" };
        format!("<Diff: {changed} changed, {added} added, {removed} removed, {} unchanged{data}>", self.0.unchanged)
    }

    fn _repr_html_<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let text = if self.__bool__() { self.__str__(py)? } else { self.__repr__() };
        py.import("wavelens._notebook")?.call_method1("listing", (text,))
    }
}

/// A function that was added, removed or changed.
#[pyclass(frozen, module = "wavelens")]
pub struct Change {
    diff: Arc<library::Diff>,
    index: usize,
}

#[derive(IntoPyObject)]
struct DiffLine {
    kind: &'static str,
    text: String,
    old: Option<u64>,
    new: Option<u64>,
}

impl Change {
    fn get(&self) -> &library::Change {
        &self.diff.changes[self.index]
    }
}

fn function(version: &Version) -> Option<Function> {
    let index = version.object().functions().element_offset(version.function())?;
    Some(Function::new(Described::new(version.object().clone()), index))
}

#[pymethods]
impl Change {
    /// "added", "removed" or "changed".
    #[getter]
    fn kind(&self) -> &'static str {
        self.get().kind()
    }

    /// As in the symbol table.
    #[getter]
    fn name(&self) -> String {
        String::from_utf8_lossy(&self.get().latest().function().name).into()
    }

    /// The function in the old build; `None` if it was added.
    #[getter]
    fn old(&self) -> Option<Function> {
        function(self.get().old.as_ref()?)
    }

    /// The function in the new build; `None` if it was removed.
    #[getter(new)]
    fn newer(&self) -> Option<Function> {
        function(self.get().new.as_ref()?)
    }

    /// The instructions and labels of both versions, with those that they share once.
    #[getter]
    fn lines(&self, py: Python) -> Vec<Record<DiffLine>> {
        let line = |line: library::DiffLine| {
            let kind = match line.edit() {
                LineKind::Same => "same",
                LineKind::Removed => "removed",
                LineKind::Added => "added",
            };
            Record("Line", DiffLine { kind, text: line.text, old: line.old, new: line.new })
        };
        py.detach(|| self.get().lines().into_iter().map(line).collect())
    }

    /// The old and the new value of each directive of the descriptor that changed.
    #[getter]
    fn descriptor(&self) -> BTreeMap<&'static str, (u32, u32)> {
        self.get().settings().into_iter().map(|setting| (setting.directive, (setting.old, setting.new))).collect()
    }

    /// The same for each key of the metadata, such as `.args[2].offset`; `None` where a build lacks the key.
    #[getter]
    fn metadata<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (changes, load) = (PyDict::new(py), py.import("json")?.getattr("loads")?);
        for MetadataChange { key, old, new } in self.get().metadata() {
            changes.set_item(key, (load.call1((old.to_string(),))?, load.call1((new.to_string(),))?))?;
        }
        Ok(changes)
    }

    fn __repr__(&self) -> String {
        let title = function(self.get().latest()).map(|function| function.title());
        format!("<Change: {} {}>", self.kind(), title.unwrap_or_default())
    }
}
