//! Kernels, shaders and the functions that they call.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use wavelens::analysis::{Call, Callee, Insights, Occupancy, loops_of};
use wavelens::code_object::FunctionKind;
use wavelens::descriptor::Settings;
use wavelens::listing::{Listing, OneLoop, SourceLines};
use wavelens::names::{Demangler, demangle};
use wavelens::select::Selection;
use wavelens::source::Source;
use wavelens::{Code, ReadOptions, parallel};

use crate::answers::{Argument, Loop};
use crate::code::CodeObject;
use crate::failure::Outcome;
use crate::metadata::Described;
use crate::records::Record;
use crate::sequence::Instructions;

/// A kernel, a shader, or a function that one calls.
#[pyclass(frozen, module = "wavelens")]
pub struct Function {
    described: Arc<Described>,
    index: usize,
}

#[derive(IntoPyObject)]
struct Resources {
    vgprs: Option<u32>,
    agprs: Option<u32>,
    sgprs: Option<u32>,
    lds: Option<u32>,
    scratch: Option<u32>,
    vgpr_spills: Option<u32>,
    sgpr_spills: Option<u32>,
    workgroup_size: Option<u32>,
    occupancy: Option<u32>,
    occupancy_is_ceiling: bool,
    launch_lds: Option<u32>,
    launch_block: Option<u32>,
}

impl Function {
    pub fn new(described: Arc<Described>, index: usize) -> Function {
        Function { described, index }
    }

    pub fn all_of(selection: Selection) -> impl Iterator<Item = Function> {
        let described = Described::new(selection.object);
        let chosen = selection.chosen.unwrap_or_else(|| (0..described.count()).collect());
        chosen.into_iter().map(move |index| Function::new(described.clone(), index))
    }

    pub fn get(&self) -> &wavelens::Function {
        &self.described.object.functions()[self.index]
    }

    pub fn selection(&self) -> Selection {
        Selection { object: self.described.object.clone(), chosen: Some(vec![self.index]) }
    }

    /// Its name and target, safe to print.
    pub fn title(&self) -> String {
        format!("{} for {}", Demangler::default().show(&self.get().name), self.target()).trim_start().into()
    }
}

#[pymethods]
impl Function {
    /// As in the symbol table; empty where no symbol names the code.
    #[getter]
    pub fn name(&self) -> String {
        String::from_utf8_lossy(&self.get().name).into()
    }

    /// The C++ name that `name` stands for, or else `name`.
    #[getter]
    fn demangled(&self) -> String {
        demangle(&self.get().name).unwrap_or_else(|| self.name())
    }

    /// "kernel", "shader", "function" if it is called, or "code" if nothing says how it is started.
    #[getter]
    fn kind(&self) -> &'static str {
        match self.get().kind {
            FunctionKind::Kernel { .. } => "kernel",
            FunctionKind::Shader => "shader",
            FunctionKind::Callee => "function",
            _ => "code",
        }
    }

    /// Such as `gfx90a:xnack+`.
    #[getter]
    fn target(&self) -> String {
        self.get().target.to_string()
    }

    /// The lanes of a wave: 32 or 64.
    #[getter]
    fn wave(&self) -> u32 {
        self.get().target.wave.lanes()
    }

    /// The address of its first instruction.
    #[getter]
    fn address(&self) -> u64 {
        self.get().address
    }

    /// The bytes of its code, without the padding after it.
    #[getter]
    fn size(&self) -> usize {
        self.get().code.len()
    }

    /// Its machine code.
    #[getter]
    fn code<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.get().code)
    }

    /// The code object that holds it.
    #[getter]
    fn code_object<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, CodeObject>> {
        CodeObject::new(py, &self.described)
    }

    /// What it takes of the GPU.
    #[getter]
    fn resources(&self) -> Outcome<Record<Resources>> {
        self.described.object.check_metadata()?;
        let uses = self.described.object.resources(self.get());
        let occupancy = Occupancy::of(self.get(), &uses);
        let resources = Resources {
            vgprs: uses.vgprs,
            agprs: uses.agprs.or(uses.vgprs.and(Some(0))),
            sgprs: uses.sgprs,
            lds: uses.lds,
            scratch: uses.scratch,
            vgpr_spills: uses.vgpr_spills,
            sgpr_spills: uses.sgpr_spills,
            workgroup_size: uses.workgroup_size,
            occupancy: occupancy.map(|occupancy| occupancy.waves),
            occupancy_is_ceiling: occupancy.is_some_and(|occupancy| occupancy.is_ceiling),
            launch_lds: uses.launch.lds,
            launch_block: uses.launch.block,
        };
        Ok(Record("Resources", resources))
    }

    /// Its entry in `amdhsa.kernels`, with `.args`; `None` if it has none.
    #[getter]
    fn metadata<'py>(&self, py: Python<'py>) -> Outcome<Option<Bound<'py, PyAny>>> {
        self.described.of_kernel(py, &self.get().name)
    }

    /// The value of each `.amdhsa_` directive of its descriptor; `None` unless it is a kernel.
    #[getter]
    fn descriptor(&self) -> Option<BTreeMap<&'static str, u32>> {
        Some(Settings::of(&self.get().descriptor()?, self.get().target).directives().collect())
    }

    /// Its instructions, which are decoded as they are asked for.
    #[getter]
    fn instructions(&self) -> Instructions {
        Instructions::of([self.get()])
    }

    /// A kernel's arguments as its metadata lists them, hidden ones too.
    #[getter]
    fn arguments(&self) -> Outcome<Vec<Record<Argument>>> {
        self.described.object.check_metadata()?;
        Ok(self.described.object.arguments(self.get()).into_iter().map(Argument::new).collect())
    }

    /// Its loops, as `wavelens ls --loops` lists them.
    #[getter]
    fn loops(&self, py: Python) -> Outcome<Vec<Record<Loop>>> {
        Ok(py.detach(|| loops_of(&self.described.object, self.get()))?.into_iter().map(Loop::new).collect())
    }

    /// The functions of its code object that it calls by name.
    #[getter]
    fn callees(&self, py: Python) -> Vec<Function> {
        let calls = py.detach(|| self.described.object.remembered(Call::all_in));
        let callee = |call: &Call| match call.callee {
            Callee::Direct(index) => Some(Function::new(self.described.clone(), index)),
            _ => None,
        };
        let own = &calls[calls.partition_point(|call| call.caller < self.index)..];
        own.iter().take_while(|call| call.caller == self.index).filter_map(callee).collect()
    }

    /// What `wavelens dis -k` prints, with the flags `--annotate`, `--lines` and `--loop`.
    #[pyo3(signature = (*, annotate=false, lines=false, r#loop=None))]
    fn listing(&self, py: Python, annotate: bool, lines: bool, r#loop: Option<NonZero<usize>>) -> Outcome<String> {
        Ok(py.detach(|| {
            let (code, mut listing) =
                (Code::of_selections([self.selection()], ReadOptions::default()), Listing::default());
            listing.annotators.extend(annotate.then(|| Box::new(Insights) as _));
            listing.annotators.extend(lines.then(|| Box::new(SourceLines) as _));
            parallel::to_string(|destination| match r#loop {
                Some(number) => code.list_loop(OneLoop(number), listing, destination),
                None => code.list(listing, destination),
            })
        })?)
    }

    /// Its source with its descriptor and metadata, to edit and give to `patch`.
    fn source(&self, py: Python) -> Outcome<String> {
        Ok(py.detach(|| Source::default().render(self.selection()))?)
    }

    fn __repr__(&self) -> String {
        format!("<{} {}: {} bytes at {:#x}>", self.kind(), self.title(), self.size(), self.address())
    }

    fn _repr_html_<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        py.import("wavelens._notebook")?.call_method1("listing", (self.listing(py, false, false, None)?,))
    }
}
