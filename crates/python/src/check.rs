//! `check` and `fix`.

use std::iter;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};
use wavelens::check::report::{Job, Report};
use wavelens::check::{Checker, Rule, Source};
use wavelens::select::{Pattern, Selection};
use wavelens::{Bytes, Input, Result, assembler};

use crate::arguments::{Definitions, Folders, Given, options, select, source_options};
use crate::code::opened;
use crate::failure::{Failure, Outcome, settle, warn};
use crate::records::{Finding, Message, Record};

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
    let (checker, options) = (Checker { unneeded, ..checker(allow, deny)? }, options(target, wave)?);
    if let Some(selections) = opened(code, options, kernel)? {
        return code.py().detach(|| findings(checker, selections, None));
    }
    let given = Given::file(code)?;
    code.py().detach(|| {
        let input = given.search()?;
        if Source::is_in(&input) {
            findings_in_source(checker, assemble(&input, &source_options(options, include, define))?, kernel)
        } else {
            findings(checker, select(input.as_found(options), kernel)?, None)
        }
    })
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
        let input = given.search()?;
        if Source::is_repaired_in(&input) {
            let options = source_options(options, include, define);
            let fixed = assemble(&input, &options)?.fix(&checker, &options, kernel.map(Pattern::new).as_ref())?;
            let unrepaired: Vec<_> = fixed.unrepaired.iter().map(|unrepaired| unrepaired.diagnostic()).collect();
            let map = fixed.source.map();
            let (text, messages) = (Bytes::from(fixed.text_like(&input)), Message::all(map, &unrepaired));
            return Ok((text, fixed.edits, messages, findings_in_source(checker, fixed.source, kernel)?));
        }
        let fixed = wavelens::check::fix_binary(
            &checker,
            &input,
            select(input.as_found(options), kernel)?.into_iter().map(Ok),
            options,
        )?;
        let (bytes, messages) = settle(fixed.patched)?;
        let bytes = bytes.to_bytes()?;
        let repaired = select(Input::from_bytes(input.name(), bytes.clone()).as_found(options), kernel)?;
        Ok((bytes, fixed.edits, messages, findings(checker, repaired, None)?))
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

fn assemble(input: &Input, options: &assembler::Options) -> Outcome<Source> {
    Source::assemble(input, options).map_err(|assembly| Failure::of_source(&assembly.sources, &assembly.diagnostics))
}

fn findings_in_source(checker: Checker, source: Source, kernel: Option<&str>) -> Outcome<Findings> {
    findings(checker, select(iter::once(Ok(source.object().clone())), kernel)?, Some(source.into()))
}

fn findings(checker: Checker, selections: Vec<Selection>, source: Option<Arc<Source>>) -> Outcome<Findings> {
    let jobs = selections.into_iter().map(|selection| Ok(Job { selection, source: source.clone() }));
    Ok(Report { checker, ..Report::default() }.collect(jobs)?.into_iter().map(Finding::new).collect())
}
