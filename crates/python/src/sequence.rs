//! `disassemble`, and the lazy sequence of instructions.

use std::sync::{Arc, OnceLock};

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::PySlice;
use wavelens::code_object::is_code_object;
use wavelens::isa::Target;
use wavelens::{Bytes, Error, Function};

use crate::arguments::{Given, options};
use crate::failure::Outcome;
use crate::instruction::Instruction;

/// Decodes bare machine code that starts at `address`, or words in hex such as "bf800000 bfb00000".
///
/// Of a code object, such as `assemble` gives by default, it decodes the functions, at their own addresses.
#[pyfunction]
#[pyo3(signature = (data, target, *, wave=None, address=0))]
pub fn disassemble(data: &Bound<PyAny>, target: &str, wave: Option<u32>, address: u64) -> Outcome<Instructions> {
    let (given, options) = (Given::text(data)?, options(Some(target), wave)?);
    let input = given.open()?;
    if is_code_object(input.bytes()) {
        let objects = input.code_objects(options).collect::<Result<Vec<_>, _>>()?;
        return Ok(Instructions::of(objects.iter().flat_map(|object| object.functions())));
    }
    let object = if matches!(given, Given::Text(_)) { input.as_hex(options) } else { input.as_raw(options) }?;
    let (code, target) = (object.bytes().clone(), object.target());
    if !code.len().is_multiple_of(4) {
        return Err(
            Error::usage(format_args!("code is made of 4-byte words, and this has {} bytes", code.len())).into()
        );
    }
    Ok(Instructions { runs: Arc::new([Run { code, target, address }]), places: OnceLock::new() })
}

/// Instructions that follow each other.
struct Run {
    code: Bytes,
    target: Target,
    address: u64,
}

/// An iterator over instructions.
#[pyclass(module = "wavelens")]
pub struct InstructionIterator {
    runs: Arc<[Run]>,
    run: usize,
    offset: usize,
}

#[pymethods]
impl InstructionIterator {
    fn __iter__(this: Bound<Self>) -> Bound<Self> {
        this
    }

    fn __next__(&mut self) -> Option<Instruction> {
        loop {
            let run = self.runs.get(self.run)?;
            if let Some(decoded) = run.target.decode(&run.code[self.offset..]) {
                let address = run.address.wrapping_add(self.offset as u64);
                self.offset += decoded.size();
                return Some(Instruction { address, decoded });
            }
            (self.run, self.offset) = (self.run + 1, 0);
        }
    }
}

/// A sequence of instructions, which are decoded as they are asked for.
#[pyclass(frozen, sequence, module = "wavelens")]
pub struct Instructions {
    runs: Arc<[Run]>,
    /// Each instruction's run and offset, once an index or the length has been asked for.
    places: OnceLock<Vec<(usize, usize)>>,
}

impl Instructions {
    pub fn of<'a>(functions: impl IntoIterator<Item = &'a Function>) -> Instructions {
        let run = |it: &Function| Run { code: it.code.clone(), target: it.target, address: it.address };
        Instructions { runs: functions.into_iter().map(run).collect(), places: OnceLock::new() }
    }

    fn starting_at(&self, (run, offset): (usize, usize)) -> InstructionIterator {
        InstructionIterator { runs: self.runs.clone(), run, offset }
    }

    fn places(&self, py: Python) -> &[(usize, usize)] {
        let find = || {
            let mut walk = self.__iter__();
            std::iter::from_fn(|| walk.__next__().map(|it| (walk.run, walk.offset - it.decoded.size()))).collect()
        };
        self.places.get().unwrap_or_else(|| py.detach(|| self.places.get_or_init(find)))
    }
}

#[pymethods]
impl Instructions {
    fn __iter__(&self) -> InstructionIterator {
        self.starting_at((0, 0))
    }

    fn __len__(&self, py: Python) -> usize {
        self.places(py).len()
    }

    fn __getitem__<'py>(&self, index: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, places) = (index.py(), self.places(index.py()));
        let at = |index: isize| self.starting_at(*places.get(usize::try_from(index).ok()?)?).__next__();
        if let Ok(slice) = index.cast::<PySlice>() {
            let slice = slice.indices(places.len() as isize)?;
            let chosen = (0..slice.slicelength as isize).filter_map(|step| at(slice.start + step * slice.step));
            return Vec::from_iter(chosen).into_bound_py_any(py);
        }
        let index: isize = index.extract()?;
        let found = at(if index < 0 { index + places.len() as isize } else { index });
        found.ok_or_else(|| PyIndexError::new_err("instruction index out of range"))?.into_bound_py_any(py)
    }

    /// The position of an instruction. Raises `ValueError` if it is not there.
    #[pyo3(signature = (value, start=0, stop=None))]
    fn index<'py>(
        this: &Bound<'py, Self>,
        value: &Bound<'py, PyAny>,
        start: isize,
        stop: Option<isize>,
    ) -> PyResult<Bound<'py, PyAny>> {
        this.py().import("collections.abc")?.getattr("Sequence")?.call_method1("index", (this, value, start, stop))
    }

    /// How often it has an instruction.
    fn count<'py>(this: &Bound<'py, Self>, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        this.py().import("collections.abc")?.getattr("Sequence")?.call_method1("count", (this, value))
    }

    fn __repr__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        this.py().import("wavelens._notebook")?.call_method1("instructions_text", (this,))
    }

    fn _repr_html_<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        this.py().import("wavelens._notebook")?.call_method1("instructions", (this,))
    }
}
