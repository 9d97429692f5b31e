//! `wavelens check`

use std::io::{ErrorKind::BrokenPipe, IsTerminal, Write};
use std::iter;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use wavelens::check::report::{self, Job, Report, Tally};
use wavelens::check::{Checker, Rule, Source};
use wavelens::isa::Severity;
use wavelens::select::{Pattern, Selection};
use wavelens::wording::counted;
use wavelens::{CodeObject, Error, ErrorKind, Input, Output, Result, assembler};

use super::asm::SourceArguments;
use crate::Exit;
use crate::arguments::{BareArguments, CodeArguments, Stream};
use crate::terminal::{self, Colour};

/// Find missing waits, hazards and illegal instructions, in binaries or source
#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    code: CodeArguments,
    #[command(flatten)]
    bare: BareArguments,
    #[command(flatten)]
    source: SourceArguments,
    #[arg(long, value_enum, default_value_t = Format::Text, ignore_case = true, help = "The form of the findings")]
    format: Format,
    /// Drop the findings of these rules
    #[arg(short = 'A', long, value_name = "RULE", value_delimiter = ',', value_parser = Rule::find)]
    allow: Vec<&'static Rule>,
    /// Make errors of the findings of these rules
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = Rule::find)]
    deny: Vec<&'static Rule>,
    /// Note each wait and s_nop that no register needs
    #[arg(long)]
    unneeded: bool,
    /// Show every note, not only the first of its kind in each function
    #[arg(long)]
    all_notes: bool,
    /// List the rules
    #[arg(long, exclusive = true)]
    rules: bool,
    /// Repair errors and warnings, write the result to OUT, and report what is left
    #[arg(long, requires = "output", conflicts_with_all = ["hex", "from"])]
    fix: bool,
    /// When to colour the output
    #[arg(long, alias = "colour", value_enum, value_name = "WHEN", default_value_t = Colour::Auto)]
    color: Colour,
    /// With --fix, where to write the repaired file; otherwise, where to write the findings
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// Text to read
    Text,
    /// JSON Lines, one for each finding
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

impl Check {
    pub fn run(self) -> Result<Exit> {
        if self.rules {
            let mut out = Output::stdout();
            Rule::all().iter().try_for_each(|rule| writeln!(out, "{:22}{}", rule.name, rule.summary))?;
            return out.finish().map(|()| Exit::Done);
        }
        let levels = Checker::with_levels(&self.allow, &self.deny)?.levels;
        let checker = Checker { levels, unneeded: self.unneeded, all_notes: self.all_notes };
        let (options, output) =
            (self.source.options_for(&self.code.target), self.output.as_deref().unwrap_or(Path::new("-")));
        if self.fix {
            return self.repair(checker, &options, output);
        }
        let sources = Mutex::new(Vec::new());
        let lock = || sources.lock().unwrap_or_else(PoisonError::into_inner);
        let objects = match (&self.bare.hex, self.bare.from) {
            (None, None) => self.code.read(|input, found_as| -> Stream<CodeObject> {
                if !Source::is_in(input) {
                    return input.as_found(found_as);
                }
                let source = assemble(input, &options).map(Arc::new).inspect(|source| lock().push(source.clone()));
                Box::new(iter::once(source.map(|source| source.object().clone())))
            })?,
            _ => self.bare.objects(&self.code, |_| {})?,
        };
        let job = |selection: Selection| {
            let is_its_own =
                |source: &mut Arc<Source>| source.object().bytes().as_ptr() == selection.object.bytes().as_ptr();
            let source = lock().extract_if(.., is_its_own).next();
            Job { selection, source }
        };
        self.report(checker, self.code.selections(objects).map(|selection| selection.map(job)), Output::create(output)?)
    }

    fn repair(&self, checker: Checker, options: &assembler::Options, output: &Path) -> Result<Exit> {
        let [file] = &self.code.files[..] else {
            return Err(Error::usage("--fix takes one file, and -o names its repaired copy"));
        };
        let input = Input::open(file)?;
        let (jobs, edits) = if Source::is_repaired_in(&input) {
            self.repair_source(&checker, &input, options, output)?
        } else {
            self.repair_binary(&checker, &input, output)?
        };
        terminal::status("repaired", format_args!("{} added or changed", counted(edits, "instruction")));
        self.report(checker, jobs, if output == "-" { Output::stderr() } else { Output::stdout() })
    }

    /// Gives the repaired functions, and the number of edits.
    fn repair_binary(&self, checker: &Checker, input: &Input, output: &Path) -> Result<(Stream<'_, Job>, usize)> {
        let options = self.code.target.options();
        let fixed =
            wavelens::check::fix_binary(checker, input, self.code.selections(input.as_found(options)), options)?;
        for report in &fixed.patched.reports {
            terminal::diagnostics(&report.sources, &report.diagnostics, terminal::diagnostic_style());
        }
        let (bytes, mut written) = (fixed.patched.into_rope()?, Output::create_like(output, &self.code.files[0])?);
        let is_file = written.replaces_a_file();
        bytes.write_to(&mut written)?;
        written.finish()?;
        let repaired = match is_file {
            true => Input::open(output)?,
            false => Input::from_bytes(&output.to_string_lossy(), bytes.to_bytes()?),
        };
        let selections = self.code.selections(repaired.as_found(options));
        Ok((Box::new(selections.map(|selection| Ok(Job { selection: selection?, source: None }))), fixed.edits))
    }

    fn repair_source(
        &self,
        checker: &Checker,
        input: &Input,
        options: &assembler::Options,
        output: &Path,
    ) -> Result<(Stream<'_, Job>, usize)> {
        let pattern = self.code.kernel.as_deref().map(Pattern::new);
        let fixed = assemble(input, options)?.fix(checker, options, pattern.as_ref())?;
        Output::save_like(output, &fixed.text_like(input), &self.code.files[0])?;
        let unrepaired: Vec<_> = fixed.unrepaired.iter().map(|unrepaired| unrepaired.diagnostic()).collect();
        terminal::diagnostics(fixed.source.map(), &unrepaired, terminal::diagnostic_style());

        let source = Arc::new(fixed.source);
        let selections = self.code.selections(Box::new(iter::once(Ok(source.object().clone()))));
        Ok((
            Box::new(selections.map(move |selection| Ok(Job { selection: selection?, source: Some(source.clone()) }))),
            fixed.edits,
        ))
    }

    fn report(&self, checker: Checker, jobs: impl Iterator<Item = Result<Job>> + Send, output: Output) -> Result<Exit> {
        let format = match self.format {
            Format::Text if self.color.is_on(output.is_stdout() && std::io::stdout().is_terminal()) => {
                report::Format::ColouredText
            }
            Format::Text => report::Format::Text,
            Format::Json => report::Format::Json,
            Format::Sarif => report::Format::Sarif,
        };
        let (report, tally) = (Report { checker, format }, Tally::default());
        let delivered = terminal::deliver(output, Colour::Never, self.code.jobs, |destination| {
            report.write(jobs, destination, &tally)
        });
        let found = if tally.count(Severity::Error) > 0 { Exit::Found } else { Exit::Done };
        match delivered {
            Err(error) if error.kind() == ErrorKind::Io(BrokenPipe) => Ok(found),
            delivered => {
                if self.format == Format::Text && delivered.as_ref().is_ok_and(|&exit| exit == Exit::Done) {
                    terminal::status("checked", &tally);
                }
                Ok(delivered?.max(found))
            }
        }
    }
}

/// Prints the assembler's errors.
fn assemble(input: &Input, options: &assembler::Options) -> Result<Source> {
    let source = Source::assemble(input, options).map_err(|assembly| {
        terminal::diagnostics(&assembly.sources, &assembly.diagnostics, terminal::diagnostic_style());
        Error::usage("it cannot be checked, because it does not assemble").in_file(input.name())
    })?;
    // No error, since a file of macros may be among those that a pattern names.
    if source.object().functions().is_empty() {
        terminal::warning(Error::usage("it has no instructions, so nothing is checked").in_file(input.name()));
    }
    Ok(source)
}
