//! `check` and `fix`.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};
use wavelens::check::report::{Baseline, FindingSummary, Report, severity_named};
use wavelens::check::{Checker, Rule};
use wavelens::{Code, Error, Result};

use crate::arguments::{Definitions, Folders, Given, options, read_options};
use crate::code::any_code;
use crate::failure::{self, Outcome, settle};
use crate::records::{Finding, Group, Record};

type Findings = Vec<Record<Finding>>;

/// `allow=`, `warn=` and `deny=`
type Rules = Option<Vec<String>>;

#[derive(IntoPyObject)]
pub enum Checked {
    Findings(Findings),
    Summary(Vec<Record<Group>>),
}

/// Finds missing waits, hazards and illegal instructions in a binary, a folder, source, or what `open` gave.
///
/// The findings of the rules in `allow` are dropped, those of the rules in `warn` are warnings, and those of the rules in
/// `deny` are errors. With `unneeded`, each wait and `s_nop` that no register needs gets a note. Findings below
/// `min_severity` are left out, and so are those that the file `baseline` knows. With `summary`, it gives their counts by
/// rule and pattern.
#[pyfunction]
#[pyo3(signature = (
    code, target=None, *, wave=None, kernel=None, allow=None, warn=None, deny=None, unneeded=false, min_severity=None,
    baseline=None, summary=false, include=None, define=None
))]
#[allow(clippy::too_many_arguments)]
pub fn check(
    code: &Bound<PyAny>,
    target: Option<&str>,
    wave: Option<u32>,
    kernel: Option<&str>,
    allow: Rules,
    warn: Rules,
    deny: Rules,
    unneeded: bool,
    min_severity: Option<&str>,
    baseline: Option<PathBuf>,
    summary: bool,
    include: Folders,
    define: Definitions,
) -> Outcome<Checked> {
    let (py, report) = (code.py(), report([allow, warn, deny], unneeded, min_severity)?);
    let code = any_code(code, read_options(options(target, wave)?, kernel, include, define))?;
    py.detach(|| {
        let found = code.findings(&Report { baseline: baseline.map(Baseline::open).transpose()?, ..report })?;
        Ok(match summary {
            true => Checked::Summary(FindingSummary::from_iter(found).groups().into_iter().map(Group::new).collect()),
            false => Checked::Findings(found.into_iter().map(Finding::new).collect()),
        })
    })
}

/// Writes what `check` finds to the file `path`, for `check(baseline=path)`. Gives the number of faults in it.
#[pyfunction]
#[pyo3(signature = (
    code, path, target=None, *, wave=None, kernel=None, allow=None, warn=None, deny=None, unneeded=false,
    min_severity=None, include=None, define=None
))]
#[allow(clippy::too_many_arguments)]
pub fn save_baseline(
    code: &Bound<PyAny>,
    path: PathBuf,
    target: Option<&str>,
    wave: Option<u32>,
    kernel: Option<&str>,
    allow: Rules,
    warn: Rules,
    deny: Rules,
    unneeded: bool,
    min_severity: Option<&str>,
    include: Folders,
    define: Definitions,
) -> Outcome<usize> {
    let (py, report) = (code.py(), report([allow, warn, deny], unneeded, min_severity)?);
    let code = any_code(code, read_options(options(target, wave)?, kernel, include, define))?;
    py.detach(|| {
        let baseline = code.baseline(&report)?;
        baseline.save(path)?;
        Ok(baseline.count())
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
#[pyo3(signature = (
    code, target=None, *, wave=None, kernel=None, allow=None, warn=None, deny=None, include=None, define=None
))]
#[allow(clippy::too_many_arguments)]
pub fn fix<'py>(
    code: &Bound<'py, PyAny>,
    target: Option<&str>,
    wave: Option<u32>,
    kernel: Option<&str>,
    allow: Rules,
    warn: Rules,
    deny: Rules,
    include: Folders,
    define: Definitions,
) -> Outcome<Record<Fixed<'py>>> {
    let (py, given, checker, options) =
        (code.py(), Given::file(code)?, checker([allow, warn, deny])?, options(target, wave)?);
    let (bytes, edits, messages, findings) = py.detach(|| -> Outcome<_> {
        let repaired = Code::of_input(given.search()?, read_options(options, kernel, include, define)).fix(&checker)?;
        let code = repaired.code();
        let (bytes, messages) = settle(repaired.file)?;
        Ok((bytes.to_bytes()?, repaired.edits, messages, findings(&code?, &checker)?))
    })?;
    failure::warn(py, messages)?;
    let code = match given {
        Given::Text(_) => PyString::from_bytes(py, &bytes)?.into_any(),
        _ => PyBytes::new(py, &bytes).into_any(),
    };
    Ok(Record("Fixed", Fixed { code, edits, findings }))
}

fn checker([allow, warn, deny]: [Rules; 3]) -> Result<Checker> {
    let rules = |names: Rules| names.iter().flatten().map(|name| Rule::find(name)).collect::<Result<Vec<_>>>();
    Checker::with_levels(&rules(allow)?, &rules(deny)?)?.with_warnings(&rules(warn)?)
}

fn report(levels: [Rules; 3], unneeded: bool, min_severity: Option<&str>) -> Result<Report> {
    let mut checker = checker(levels)?;
    checker.unneeded = unneeded;
    let named = |name| severity_named(name).ok_or_else(|| Error::usage("min_severity is 'note', 'warning' or 'error'"));
    Ok(Report { checker, min_severity: min_severity.map(named).transpose()?, ..Report::default() })
}

fn findings(code: &Code, checker: &Checker) -> Outcome<Findings> {
    Ok(code.check(checker)?.into_iter().map(Finding::new).collect())
}
