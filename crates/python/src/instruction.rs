//! One instruction. Each attribute is worked out when it is read.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString, PyTuple};
use wavelens::isa::{self, Access, Text};
use wavelens_base::Memo;

/// One decoded instruction.
#[pyclass(frozen, eq, hash, module = "wavelens")]
pub struct Instruction {
    /// Where it is.
    #[pyo3(get)]
    pub address: u64,
    pub decoded: isa::Instruction,
}

impl PartialEq for Instruction {
    fn eq(&self, other: &Instruction) -> bool {
        let key = |it: &Instruction| (it.address, it.decoded.target());
        key(self) == key(other) && self.decoded.words() == other.decoded.words()
    }
}

impl Hash for Instruction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.address, self.decoded.words()).hash(state);
    }
}

impl Instruction {
    fn registers<'py>(&self, py: Python<'py>, is_wanted: fn(&Access) -> bool) -> PyResult<Bound<'py, PyTuple>> {
        let mut names = Vec::new();
        self.decoded.accesses(|access| {
            let name = is_wanted(&access).then(|| access.registers.name(self.decoded.target()));
            names.extend(name.filter(|name| !names.contains(name)));
        });
        PyTuple::new(py, names)
    }
}

#[pymethods]
impl Instruction {
    /// Its 32-bit words.
    #[getter]
    fn words<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.decoded.words())
    }

    /// Its length in bytes.
    #[getter]
    fn size(&self) -> usize {
        self.decoded.size()
    }

    /// Its text, in LLVM's syntax.
    #[getter]
    fn text<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        thread_local!(static PRINTER: RefCell<(Memo, Text)> = RefCell::default());
        // Making a string runs no Python code, so nothing else can borrow the printer meanwhile.
        PRINTER.with_borrow_mut(|(memo, text)| {
            text.clear();
            memo.print(&self.decoded, text, None);
            PyString::from_bytes(py, text.as_bytes())
        })
    }

    /// Its name without the suffix of its encoding, such as `v_add_f32`; the first, if it is dual; `None` if unknown.
    #[getter]
    fn mnemonic(&self) -> Option<&'static str> {
        Some(self.decoded.mnemonic()?.name())
    }

    /// The text of each operand and each modifier.
    #[getter]
    fn operands<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.decoded.operands())
    }

    /// The registers that it reads, such as `v[4:7]`, with those that its text leaves out.
    #[getter]
    fn reads<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.registers(py, |access| access.reads)
    }

    /// The registers that it writes, with those that its text leaves out.
    #[getter]
    fn writes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.registers(py, |access| access.writes)
    }

    /// "legal", "stray", "illegal" or "unknown".
    #[getter]
    fn status(&self) -> &'static str {
        self.decoded.status().name()
    }

    /// Why it is not legal, and what its text hides.
    #[getter]
    fn notes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.decoded.notes().iter().map(ToString::to_string))
    }

    /// The address that it branches to; `None` unless it is a direct branch or call.
    #[getter]
    fn branch_target(&self) -> Option<u64> {
        self.decoded.branch_target(self.address)
    }

    fn __bytes__<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &Vec::from_iter(self.decoded.words().iter().flat_map(|word| word.to_le_bytes())))
    }

    fn __str__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        self.text(py)
    }

    fn __repr__(&self) -> String {
        format!("<Instruction {:#x}: {}>", self.address, self.decoded)
    }
}
