//! `check` and `fix`.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};
use wavelens::check::{Checker, Rule};
use wavelens::{Code, Result};

use crate::arguments::{Definitions, Folders, Given, options, read_options};
use crate::code::any_code;
use crate::failure::{Outcome, settle, warn};
use crate::records::{Finding, Record};

type Findings = Vec<Record<Finding>>;

/// Finds missing waits, hazards and illegal instructions in a binary, a folder, source, or what `open` gave.
///
/// The findings of the rules in `allow` are dropped, and those of the rules in `deny` are errors. With `unneeded`,
/// each wait and `s_nop` that no register needs gets a note.
#[pyfunction]
#[pyo3(signature = (
    code, target=None, *, wave=None, kernel=None, allow=None, deny=None, unneeded=false, include=None, define=None
))]
#[allow(clippy::too_many_arguments)]
pub fn check(
    code: &Bound<PyAny>,
    target: Option<&str>,
    wave: Option<u32>,
    kernel: Option<&str>,
    allow: Option<Vec<String>>,
    deny: Option<Vec<String>>,
    unneeded: bool,
    include: Folders,
    define: Definitions,
) -> Outcome<Findings> {
    let (py, mut checker) = (code.py(), checker(allow, deny)?);
    checker.unneeded = unneeded;
    let code = any_code(code, read_options(options(target, wave)?, kernel, include, define))?;
    py.detach(|| findings(&code, &checker))
}

#[derive(IntoPyObject)]
pub struct Fixed<'py> {
    code: Bound<'py, PyAny>,
    edits: usize,
    findings: Findings,
}

/// Repairs every error and warning of `check` that can be repaired, in a copy of a binary or of source.
#[pyfunction]
#[pyo3(signature = (code, target=None, *, wave=None, kernel=None, allow=None, deny=None, include=None, define=None))]
#[allow(clippy::too_many_arguments)]
pub fn fix<'py>(
    code: &Bound<'py, PyAny>,
    target: Option<&str>,
    wave: Option<u32>,
    kernel: Option<&str>,
    allow: Option<Vec<String>>,
    deny: Option<Vec<String>>,
    include: Folders,
    define: Definitions,
) -> Outcome<Record<Fixed<'py>>> {
    let (py, given, checker, options) = (code.py(), Given::file(code)?, checker(allow, deny)?, options(target, wave)?);
    let (bytes, edits, messages, findings) = py.detach(|| -> Outcome<_> {
        let repaired = Code::of_input(given.search()?, read_options(options, kernel, include, define)).fix(&checker)?;
        let code = repaired.code();
        let (bytes, messages) = settle(repaired.file)?;
        Ok((bytes.to_bytes()?, repaired.edits, messages, findings(&code?, &checker)?))
    })?;
    warn(py, messages)?;
    let code = match given {
        Given::Text(_) => PyString::from_bytes(py, &bytes)?.into_any(),
        _ => PyBytes::new(py, &bytes).into_any(),
    };
    Ok(Record("Fixed", Fixed { code, edits, findings }))
}

fn checker(allow: Option<Vec<String>>, deny: Option<Vec<String>>) -> Result<Checker> {
    let rules =
        |names: Option<Vec<String>>| names.iter().flatten().map(|name| Rule::find(name)).collect::<Result<Vec<_>>>();
    Checker::with_levels(&rules(allow)?, &rules(deny)?)
}

fn findings(code: &Code, checker: &Checker) -> Outcome<Findings> {
    Ok(code.check(checker)?.into_iter().map(Finding::new).collect())
}
