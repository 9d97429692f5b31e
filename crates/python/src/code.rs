//! `open`, and the files and code objects that it gives.

use std::io::Write;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};
use wavelens::code_object::LaunchSize;
use wavelens::listing::Listing;
use wavelens::names::printable;
use wavelens::parallel::{self, Destination};
use wavelens::select::{Pattern, Selection};
use wavelens::source::Source;
use wavelens::{Error, Output, ReadOptions};
use wavelens_base::wording::counted;

use crate::answers::Site;
use crate::arguments::{Given, options, read_options};
use crate::failure::{Failure, Outcome};
use crate::function::Function;
use crate::long_text::LongText;
use crate::metadata::Described;
use crate::records::Record;
use crate::sequence::Instructions;

/// Reads a code object, a library, a wheel, a folder, assembly, or whatever else holds GPU code, from a path or from bytes.
///
/// `target` selects among a file's targets, and says what bare code is. A damaged file raises `Error`; with `partial`,
/// what is sound in it is given, and `File.errors` says what was not. `lds` and `block` say what the kernels are launched
/// with, which decides their occupancy.
#[pyfunction]
#[pyo3(signature = (file, target=None, *, wave=None, partial=false, lds=None, block=None))]
pub fn open<'py>(
    file: &Bound<'py, PyAny>,
    target: Option<&str>,
    wave: Option<u32>,
    partial: bool,
    lds: Option<u32>,
    block: Option<NonZero<u32>>,
) -> Outcome<Bound<'py, File>> {
    let (given, options) = (Given::file(file)?, options(target, wave)?);
    let (mut objects, mut errors) = (Vec::new(), Vec::new());
    let name = file.py().detach(|| -> Outcome<_> {
        let input = given.search()?;
        let launch = LaunchSize { lds, block: block.map(NonZero::get) };
        let options = ReadOptions { launch, ..read_options(options, None, None, None) };
        for selection in wavelens::Code::of_input(input.clone(), options).selections() {
            match selection {
                Ok(selection) => objects.push(Described::new(selection.object)),
                Err(error) if partial => errors.push(PyErr::from(Failure::from(error))),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(input.name().to_owned())
    })?;
    Ok(Bound::new(file.py(), PyClassInitializer::from(Code(objects)).add_subclass(File { name, errors }))?)
}

/// A file, or what `open` gave: a whole file, a code object or one function.
pub fn any_code(code: &Bound<PyAny>, options: ReadOptions) -> Outcome<wavelens::Code> {
    let (whole, function) = (code.cast::<Code>().ok(), code.cast::<Function>().ok());
    if (whole.is_some() || function.is_some()) && (options.target.is_some() || options.wave.is_some()) {
        return Err(Error::usage("this code has its target and wave size already; give them to `open`").into());
    }
    Ok(match (whole, function) {
        (Some(whole), _) => whole.get().code(options),
        (_, Some(_)) if options.kernel.is_some() => {
            return Err(Error::usage("one function has no kernels to choose").into());
        }
        (_, Some(function)) => wavelens::Code::of_selections([function.get().selection()], options),
        (None, None) => {
            let given = Given::file(code)?;
            wavelens::Code::of_input(code.py().detach(|| given.search())?, options)
        }
    })
}

/// What files and code objects have in common.
#[pyclass(frozen, subclass, module = "wavelens")]
pub struct Code(Vec<Arc<Described>>);

impl Code {
    fn code(&self, options: ReadOptions) -> wavelens::Code {
        wavelens::Code::of_selections(self.0.iter().map(|described| described.object.clone().into()), options)
    }

    fn named(&self, name: &str) -> wavelens::Result<Vec<Function>> {
        let code = self.code(ReadOptions { kernel: Some(Pattern::new(name)), ..ReadOptions::default() });
        let selections: Vec<Selection> = code.selections().collect::<Result<_, _>>()?;
        Ok(selections.into_iter().flat_map(Function::all_of).collect())
    }

    fn list(&self, out: &mut (dyn Write + Send)) -> wavelens::Result<()> {
        let mut first_error = None;
        let on_error = &mut |error| _ = first_error.get_or_insert(error);
        self.code(ReadOptions::default()).list(Listing::default(), Destination { out, on_error, threads: None })?;
        first_error.map_or(Ok(()), Err)
    }

    fn summary(&self) -> String {
        let kernels: usize = self.0.iter().map(|described| described.object.kernels().count()).sum();
        format!("{} for {}", counted(kernels, "kernel"), self.targets().join(", "))
    }
}

#[pymethods]
impl Code {
    /// Its targets, each once, such as `gfx90a:xnack+`.
    #[getter]
    fn targets(&self) -> Vec<String> {
        let targets = self.0.iter().map(|described| described.object.target().to_string());
        Vec::from_iter(std::collections::BTreeSet::from_iter(targets))
    }

    /// Its kernels, its shaders, and the functions that they call.
    #[getter]
    fn functions(&self, py: Python) -> Vec<Function> {
        let all_of = |object| (0..Described::count(object)).map(move |index| Function::new(Arc::clone(object), index));
        py.detach(|| self.0.iter().flat_map(all_of).collect())
    }

    /// The functions that the GPU starts: kernels and shaders.
    #[getter]
    fn kernels(&self, py: Python) -> Vec<Function> {
        self.functions(py).into_iter().filter(|function| function.get().is_entry()).collect()
    }

    /// The functions with this name, mangled or not; if there are none, those that have it as a part.
    fn find(&self, py: Python, name: &str) -> Vec<Function> {
        py.detach(|| self.named(name).unwrap_or_default())
    }

    /// The one function that `find` gives. Raises `KeyError` if there is none, or more than one.
    fn kernel(&self, py: Python, name: &str) -> PyResult<Function> {
        const SHOWN: usize = 5;
        let mut found = py.detach(|| self.named(name)).map_err(|it| PyKeyError::new_err(it.to_string()))?;
        if found.len() == 1 {
            return Ok(found.remove(0));
        }
        let first: Vec<_> = found.iter().take(SHOWN).map(Function::title).collect();
        let (count, first, more) = (found.len(), first.join("; "), if found.len() > SHOWN { "; …" } else { "" });
        Err(PyKeyError::new_err(format!("{count} functions fit `{name}`, and `find` gives them all: {first}{more}")))
    }

    /// The instruction at an address with its source lines, once for each code object that has code there. `base` is
    /// where the object was loaded. Raises `Error` if there is none.
    #[pyo3(signature = (address, base=None))]
    fn at(&self, py: Python, address: u64, base: Option<u64>) -> Outcome<Vec<Record<Site>>> {
        Ok(py.detach(|| self.code(ReadOptions::default()).locate(address, base))?.into_iter().map(Site::new).collect())
    }

    /// The instructions of all its functions.
    #[getter]
    fn instructions(&self) -> Instructions {
        Instructions::of(self.0.iter().flat_map(|described| described.object.functions()))
    }

    /// What `wavelens dis` prints.
    fn listing<'py>(&self, py: Python<'py>) -> Outcome<Bound<'py, PyString>> {
        let mut text = LongText::default();
        py.detach(|| self.list(&mut text))?;
        Ok(text.take(py)?)
    }

    /// Writes the listing to a file, without holding it in memory. After an error, a file that is there stays as it is.
    /// Raises `FileExistsError` if the code was read from that file.
    fn save_listing(&self, py: Python, path: PathBuf) -> Outcome<()> {
        py.detach(|| {
            let mut output = Output::create(path)?;
            self.0.iter().flat_map(|described| &described.path).for_each(|input| output.made_from(input));
            self.list(&mut output)?;
            Ok(output.finish()?)
        })
    }

    /// Source to edit, which `assemble` and `patch` turn back into the same bits.
    fn source(&self, py: Python) -> Outcome<String> {
        Ok(py.detach(|| {
            parallel::to_string(|out| self.code(ReadOptions::default()).write_source(Source::default(), out))
        })?)
    }

    fn _repr_html_<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        this.py().import("wavelens._notebook")?.call_method1("kernel_table", (this,))
    }
}

/// A file or a folder, with all the code objects in it.
#[pyclass(frozen, extends = Code, module = "wavelens")]
pub struct File {
    /// Its path, or `<bytes>`.
    #[pyo3(get)]
    name: String,
    errors: Vec<PyErr>,
}

#[pymethods]
impl File {
    /// Its code objects, in file order.
    #[getter]
    fn objects<'py>(this: &Bound<'py, Self>) -> PyResult<Vec<Bound<'py, CodeObject>>> {
        this.as_super().get().0.iter().map(|described| CodeObject::new(this.py(), described)).collect()
    }

    /// What could not be read, if it was opened with `partial`.
    #[getter]
    fn errors<'py>(&self, py: Python<'py>) -> Vec<Bound<'py, PyAny>> {
        self.errors.iter().map(|error| error.value(py).clone().into_any()).collect()
    }

    fn __repr__(this: &Bound<Self>) -> String {
        format!("<File {}: {}>", printable(this.get().name.as_bytes()), this.as_super().get().summary())
    }
}

/// One ELF file for one target, or bare code.
#[pyclass(frozen, extends = Code, module = "wavelens")]
pub struct CodeObject(Arc<Described>);

impl CodeObject {
    pub fn new<'py>(py: Python<'py>, described: &Arc<Described>) -> PyResult<Bound<'py, CodeObject>> {
        Bound::new(
            py,
            PyClassInitializer::from(Code(vec![described.clone()])).add_subclass(CodeObject(described.clone())),
        )
    }
}

#[pymethods]
impl CodeObject {
    /// Where it lies, such as `libfoo.so(.hip_fatbin, bundle 3, hipv4-amdgcn-amd-amdhsa--gfx90a)`.
    #[getter]
    fn origin(&self) -> String {
        self.0.object.origin().to_string()
    }

    /// Such as `gfx90a:xnack+`.
    #[getter]
    fn target(&self) -> String {
        self.0.object.target().to_string()
    }

    /// Its name in ROCm's messages, which `open` takes too; `None` unless it is an uncompressed part of a file.
    #[getter]
    fn uri(&self) -> Option<String> {
        self.0.object.uri()
    }

    /// Its bytes, which a runtime can load.
    #[getter]
    fn data<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, self.0.object.bytes())
    }

    /// Its MessagePack metadata as dicts and lists; `None` if it has none.
    #[getter]
    fn metadata<'py>(&self, py: Python<'py>) -> Outcome<Option<Bound<'py, PyAny>>> {
        self.0.whole(py)
    }

    fn __repr__(this: &Bound<Self>) -> String {
        format!("<CodeObject {}: {}>", printable(this.get().origin().as_bytes()), this.as_super().get().summary())
    }
}
