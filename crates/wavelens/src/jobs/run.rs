//! The job that runs a kernel.

mod against;
mod copies;
mod observe;

use std::io::Write;
use std::num::NonZero;
use std::sync::Arc;

pub use against::Compared;
use wavelens_analysis::check::Rule;
use wavelens_base::names::{Demangler, printable};
use wavelens_base::{Error, ErrorKind, Result};
use wavelens_edit::repair::Source;
use wavelens_emulator::{Dispatch, Fault, FaultKind, Launch};
use wavelens_isa::{Diagnostic, Severity};
use wavelens_object::code_object::{FunctionKind, TritonMetadata};
use wavelens_object::{CodeObject, Function};
use wavelens_views::findings::{FindingFormat, Located, SarifLog};

use super::Code;
use super::read::Wanted;

/// One kernel, which can be run many times.
#[derive(Clone, Debug)]
pub struct Kernel {
    object: CodeObject,
    function: Function,
    source: Option<Arc<Source>>,
    /// The JSON that Triton has written of it.
    triton: Option<TritonMetadata>,
    threads: Option<NonZero<usize>>,
}

/// What a run came to. The launch's buffers hold what was stored, also after a fault.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Run {
    /// How many workgroups ran to their end.
    pub workgroups: u64,
    /// About how many instructions the waves ran.
    pub instructions: u64,
    /// The faults of the kernel.
    pub findings: Vec<Located>,
    /// Whether the last of them has ended the run early.
    pub is_unfinished: bool,
}

impl Run {
    /// Whether a finding is an error.
    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(|finding| finding.diagnostic.severity == Severity::Error)
    }

    /// Drops the findings of some of [`Rule::of_runs`], and makes errors of those of others. What has ended the run
    /// early stays, since the buffers are then unfinished.
    pub fn with_levels(mut self, allow: &[&Rule], deny: &[&Rule]) -> Run {
        let is_among = |rules: &[&Rule], found: &Located| rules.iter().any(|rule| rule.name == found.diagnostic.rule);
        let last = self.findings.pop_if(|_| self.is_unfinished);
        self.findings.retain(|finding| !is_among(allow, finding));
        self.findings.extend(last);
        let denied = self.findings.iter_mut().filter(|finding| is_among(deny, finding));
        denied.for_each(|finding| finding.diagnostic.severity = Severity::Error);
        self
    }

    /// Writes the findings. As SARIF they are a whole log.
    pub fn write_findings(&self, format: FindingFormat, mut out: impl Write) -> Result<()> {
        let text = String::from_iter(self.findings.iter().map(|finding| finding.render(format)));
        if format != FindingFormat::Sarif {
            return Ok(out.write_all(text.as_bytes())?);
        }
        let mut log = SarifLog::start_with(Rule::of_runs(), out)?;
        log.write_all(text.as_bytes())?;
        Ok(log.finish(&[]).map(drop)?)
    }
}

impl Code {
    /// Runs its one kernel: see [`Code::kernel`] and [`Kernel::run`].
    pub fn run(&self, launch: &mut Launch) -> Result<Run> {
        self.kernel()?.run(launch)
    }

    /// The kernel that the options choose. It fails unless that is just one. Code that has no kernel is taken for one.
    pub fn kernel(&self) -> Result<Kernel> {
        let (mut found, mut damage) = (Vec::<Kernel>::new(), Vec::new());
        for job in self.chosen(self.read(Wanted::Statements, |_| {})) {
            let Ok(job) = job.map_err(|error| damage.push(error)) else { continue };
            let object = &job.selection.object;
            let is_bare = object.kernels().next().is_none();
            let is_kernel = |function: &&Function| is_bare || matches!(function.kind, FunctionKind::Kernel { .. });
            let is_one = is_bare && job.selection.chosen.is_none();
            for function in job.selection.functions().filter(is_kernel).take(if is_one { 1 } else { usize::MAX }) {
                let is_copy = |known: &Kernel| copies::is_copy(known, object, function);
                if found.len() <= LISTED && !found.iter().any(is_copy) {
                    let (object, function, source) = (object.clone(), function.clone(), job.source.clone());
                    found.push(Kernel { object, function, source, triton: None, threads: self.options.threads });
                }
            }
            if found.len() > LISTED {
                break;
            }
        }
        match <[Kernel; 1]>::try_from(found) {
            Ok([kernel]) => {
                damage.iter().for_each(|error| self.options.warn(error));
                Ok(Kernel { triton: TritonMetadata::beside(&kernel.object), ..kernel })
            }
            Err(found) if found.is_empty() => {
                Err(damage.into_iter().next().unwrap_or_else(|| Error::usage("there is no compute kernel to run")))
            }
            Err(found) => Err(ambiguity(&found)),
        }
    }
}

/// How many kernels an error names.
const LISTED: usize = 6;

fn ambiguity(found: &[Kernel]) -> Error {
    let is_one_name = found.iter().all(|kernel| kernel.function.name == found[0].function.name);
    let is_one_target = found.iter().all(|kernel| kernel.function.target == found[0].function.target);
    let mut demangler = Demangler::default();
    let mut shown = |Kernel { object, function, .. }: &Kernel| match (is_one_name, is_one_target) {
        (true, true) => object.origin().to_string(),
        (true, false) => function.target.to_string(),
        (false, true) => format!("`{}`", demangler.show(&function.name)),
        (false, false) => format!("`{}` for {}", demangler.show(&function.name), function.target),
    };
    let names: Vec<_> = found.iter().take(LISTED).map(&mut shown).collect();
    let advice = match (is_one_name, is_one_target) {
        (true, true) => "extract the code object of one",
        (true, false) => "choose a target",
        (false, true) => "choose one by its name",
        (false, false) => "choose one by its name and target",
    };
    let more = if found.len() > LISTED { ", and more" } else { "" };
    Error::usage(format_args!("there are several kernels, so {advice}: {}{more}", names.join(", ")))
        .in_file(&found[0].object.origin().file)
}

impl Kernel {
    /// Its code.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// Whether [`Launch::stack`] adds to its scratch, as it does if the kernel recurses or calls through pointers.
    pub fn takes_stack(&self) -> bool {
        Launch::has_stack_for(&self.function)
    }

    /// The same kernel with the metadata that Triton has of it, as JSON. A launch then needs no block, no LDS, and
    /// none of the pointers that Triton adds. A kernel from Triton's cache has it already.
    pub fn with_triton_metadata(self, json: impl Into<Vec<u8>>) -> Result<Kernel> {
        let refusal =
            || Error::usage("Triton's metadata is JSON with `name`, `num_warps` and `shared`, and this is not");
        Ok(Kernel { triton: Some(TritonMetadata::parse(&json.into()).ok_or_else(refusal)?), ..self })
    }

    /// Runs it on the launch's buffers. A fault of the kernel is a finding. It fails if the launch cannot be made, if
    /// the kernel needs something that is not modelled, or past a limit.
    pub fn run(&self, launch: &mut Launch) -> Result<Run> {
        let blame = |error| self.object.origin().blame(error);
        self.complete(launch)?;
        let mut dispatch = Dispatch::new(&self.object, &self.function, launch).map_err(blame)?;
        let threads = dispatch.threads(self.threads);
        let outcome =
            if dispatch.launch().is_checked { dispatch.run_checked(threads)? } else { dispatch.run(threads)? };
        let findings =
            outcome.faults.into_iter().map(|fault| self.finding(fault).map_err(blame)).collect::<Result<_>>()?;
        Ok(Run {
            workgroups: outcome.workgroups,
            instructions: outcome.instructions,
            findings,
            is_unfinished: outcome.is_unfinished,
        })
    }

    /// Adds what Triton leaves to its launcher.
    fn complete(&self, launch: &mut Launch) -> Result<()> {
        let Some(metadata) = &self.triton else { return Ok(()) };
        launch
            .complete_from_triton(metadata, &self.object, &self.function)
            .map_err(|error| self.object.origin().blame(error))
    }

    fn finding(
        &self,
        Fault { kind, message, section, address, count, wave, lane, related, .. }: Fault,
    ) -> Result<Located> {
        let lane = lane.map(|lane| format!(", lane {lane}")).unwrap_or_default();
        let again = if count > 1 { format!("; {count} times in all") } else { String::new() };
        let message = format!("{message} ({wave}{lane}{again})");
        let severity = if kind == FaultKind::Unchecked { Severity::Warning } else { Severity::Error };
        let at = |section, address, rule, message: &str| {
            Located::at(
                &self.object,
                self.source.as_deref(),
                section,
                address,
                Diagnostic::new(severity, rule, message),
            )
        };
        let located = |rule| {
            let others = related.iter().map(|other| at(other.section, other.address, rule, &other.message));
            others.fold(at(section, address, rule, &message), Located::with_label)
        };
        let refusal = |kind| {
            let Located { location, function, .. } = located("");
            let place = location.position.map_or(format!("{address:#x}"), |(line, _)| format!("line {line}"));
            let function = function.map(|name| format!(" of {}", printable(name.as_bytes()))).unwrap_or_default();
            Error::new(kind, format_args!("at {place}{function}: {message}"))
        };
        match kind {
            FaultKind::OutOfBounds => Ok(located("out-of-bounds")),
            FaultKind::Misaligned => Ok(located("misaligned-atomic")),
            FaultKind::Trap => Ok(located("trap")),
            FaultKind::NoProgress => Ok(located("no-progress")),
            FaultKind::LdsRace => Ok(located("lds-race")),
            FaultKind::GlobalRace => Ok(located("global-race")),
            FaultKind::Uninitialized => Ok(located("uninitialized")),
            FaultKind::TooSoon(rule) => Ok(located(rule.name)),
            FaultKind::Unchecked => Ok(located("unchecked")),
            FaultKind::TooManySteps => Err(refusal(ErrorKind::Limit)),
            FaultKind::Unsupported => Err(refusal(ErrorKind::Unsupported)),
        }
    }
}
