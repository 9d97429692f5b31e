//! The native part of `run`. `_run.py` takes its arguments apart.

use std::num::NonZero;
use std::sync::{Arc, OnceLock};

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use wavelens::check::Rule;
use wavelens::run::{Argument, Buffer, Launch, Number};
use wavelens::{Error, ReadOptions};

use crate::arguments::{options, read_options};
use crate::code::any_code;
use crate::failure::Outcome;
use crate::records::{Finding, Record};

/// The target, the wave size, the kernel, the threads, and Triton's metadata.
type Choice = (Option<String>, Option<u32>, Option<String>, Option<NonZero<usize>>, Option<String>);

/// The grid, the block, the LDS, the workgroups that run, the stack, and the most steps.
type Sizes = (Vec<u32>, Vec<u32>, u32, Vec<(u32, u32)>, Option<u32>, Option<u64>);

/// The findings, and each buffer that was written with its address.
type Ran<'py> = (Vec<Record<Finding>>, Vec<(usize, Bound<'py, PyBytes>)>);

#[pyfunction]
pub fn run<'py>(
    code: &Bound<'py, PyAny>,
    choice: Choice,
    sizes: Sizes,
    arguments: Vec<Bound<'py, PyAny>>,
    views: Vec<(String, usize, usize)>,
    checks: (bool, Vec<String>),
) -> Outcome<Ran<'py>> {
    let (py, (target, wave, kernel, threads, triton)) = (code.py(), choice);
    let options = read_options(options(target.as_deref(), wave)?, kernel.as_deref(), None, None);
    let code = any_code(code, ReadOptions { threads, ..options })?;
    let (grid, block, lds, only, stack, most_steps) = sizes;
    let mut launch = Launch::new(&grid, &block);
    (launch.lds, launch.only) = (lds, only.into_iter().map(|(start, end)| start..end).collect());
    (launch.stack, launch.most_steps) = (stack.unwrap_or(launch.stack), most_steps.unwrap_or(launch.most_steps));

    let (is_checked, allow) = checks;
    launch.is_checked = is_checked;
    let allow = allow.iter().map(|name| Rule::find_of_runs(name)).collect::<Result<Vec<_>, _>>()?;

    let (views, mut starts): (Vec<_>, _) =
        (views.into_iter().map(|(name, start, end)| (name, start..end)).collect(), Vec::new());
    let pointers = launch.add_views(&views, |range| {
        starts.push(range.start);
        let read = || {
            py.import("ctypes")?
                .getattr("c_char")?
                .mul(range.len())?
                .call_method1("from_address", (range.start,))?
                .getattr("raw")
        };
        let bytes = read().and_then(|bytes| Ok(bytes.cast_into::<PyBytes>()?)).map_err(Error::usage)?;
        Buffer::of(bytes.as_bytes())
    })?;
    launch.arguments = arguments.iter().map(|it| argument(it, &pointers)).collect::<PyResult<_>>()?;

    let interruption = Arc::new(OnceLock::new());
    let noted = interruption.clone();
    launch.progress = Some(Arc::new(move |_, _| {
        Python::attach(|py| py.check_signals()).map_err(|signal| Error::usage(noted.get_or_init(|| signal)))
    }));
    let run = py.detach(|| {
        let kernel = code.kernel()?;
        match triton {
            Some(json) => kernel.with_triton_metadata(json)?.run(&mut launch),
            None => kernel.run(&mut launch),
        }
    });
    if let Some(signal) = interruption.get() {
        return Err(signal.clone_ref(py).into());
    }
    let findings = run?.with_levels(&allow, &[]).findings.into_iter().map(|finding| {
        let text = finding.render(Default::default());
        Finding::new((finding, text))
    });
    let written = starts.into_iter().zip(&launch.buffers).filter(|(_, (_, buffer))| buffer.is_written());
    Ok((findings.collect(), written.map(|(start, (_, buffer))| (start, PyBytes::new(py, buffer.bytes()))).collect()))
}

fn argument(given: &Bound<PyAny>, pointers: &[Argument]) -> PyResult<Argument> {
    let (kind, value): (String, Bound<PyAny>) = given.extract()?;
    Ok(match kind.as_str() {
        "local" => Argument::Local(value.extract()?),
        "bytes" => Argument::Bytes(value.extract()?),
        "integer" => Argument::Number(Number::Integer(value.extract()?)),
        "float" => Argument::Number(Number::Float(value.extract()?)),
        "struct" => {
            Argument::Struct(value.try_iter()?.map(|member| argument(&member?, pointers)).collect::<PyResult<_>>()?)
        }
        "view" => {
            let (index, first): (usize, u64) = value.extract()?;
            match pointers.get(index) {
                Some(&Argument::Pointer { buffer, offset }) => Argument::Pointer { buffer, offset: offset + first },
                _ => Argument::Null,
            }
        }
        _ => Argument::Null,
    })
}
