//! `wavelens run`

mod against;
mod observe;

use std::io::{IsTerminal, Write};
use std::num::NonZero;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wavelens::check::report::FindingFormat;
use wavelens::check::{Checker, Rule};
use wavelens::listing::ListingFormat;
use wavelens::run::{Kernel, Launch};
use wavelens::select::Pattern;

use wavelens::{Code, Error, Output, ReadOptions, Result, limits};
use wavelens_base::wording::counted;

use crate::Exit;
use crate::arguments::{SourceArguments, TargetArguments};
use crate::terminal::{self, Colour, progress};

const ARGUMENTS: &str = "\
Arguments:
  7  -1  0.5            A number of the parameter's size; a float if it has a point
  f16:0.5  u64:7        A number of that type
  hex:0a0b0c            Raw bytes
  a.npy                 A buffer with the data of a NumPy file, or of any other
  f32[64,64]            A buffer of zeros; add =random or =NUMBER for other values
  @2  @2+256            A pointer into the buffer of argument 2
  struct(a.npy,u32:7)   A struct with these members
  local:256             LDS for an OpenCL `local` pointer
  null                  A null pointer

Types: i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64 fp8 bf8 fp8fnuz bf8fnuz fp6 bf6 fp4";

/// Run a compute kernel on the CPU
#[derive(clap::Args)]
#[command(after_help = ARGUMENTS)]
pub struct Run {
    /// A code object, bundle, library, program or assembly; `-` is standard input
    file: PathBuf,
    #[command(flatten)]
    target: TargetArguments,
    /// The kernel's name, mangled or not, or a part of it
    #[arg(short, long)]
    kernel: Option<String>,
    /// How many workgroups there are
    #[arg(long, required = true, value_name = "X[,Y[,Z]]", value_delimiter = ',')]
    grid: Vec<u32>,
    /// How many lanes a workgroup has [default: what Triton's .json beside FILE says]
    #[arg(long, value_name = "X[,Y[,Z]]", value_delimiter = ',')]
    block: Vec<u32>,
    /// LDS beyond the kernel's fixed size [default: what Triton's .json beside FILE says, else 0]
    #[arg(long, value_name = "BYTES", value_parser = crate::arguments::bytes)]
    lds: Option<u32>,
    /// Run only these workgroups, such as 5 or 0..4,7
    #[arg(long, value_name = "X[,Y[,Z]]", value_delimiter = ',', value_parser = range)]
    only: Vec<Range<u32>>,
    /// Scratch for each lane of a kernel that recurses, beyond its fixed size [default: 65536]
    #[arg(long, value_name = "BYTES")]
    stack: Option<u32>,
    /// End the run when one wave has run this many instructions
    #[arg(long, value_name = "N", default_value_t = limits::WAVE_STEPS.most)]
    max_steps: u64,
    /// Do not look for races, missing waits and unwritten values, and so run faster
    #[arg(long)]
    no_check: bool,
    /// Drop the findings of these rules, but for one that ends the run
    #[arg(short = 'A', long, value_name = "RULE", value_delimiter = ',', value_parser = Rule::find_of_runs)]
    allow: Vec<&'static Rule>,
    /// Make errors of the findings of these rules
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = Rule::find_of_runs)]
    deny: Vec<&'static Rule>,
    /// How many threads to use; with one, a run repeats exactly [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    #[command(flatten)]
    source: SourceArguments,
    #[arg(long, value_enum, default_value_t = Format::Text, ignore_case = true, help = "The form of the output")]
    format: Format,
    /// When to colour the output
    #[arg(long, alias = "colour", value_enum, value_name = "WHEN", default_value_t = Colour::Auto)]
    color: Colour,
    /// Write each buffer afterwards as FOLDER/N.npy, where N is its argument's position from 0
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// One for each of the kernel's parameters
    #[arg(last = true, value_name = "ARGUMENT")]
    arguments: Vec<String>,
    #[command(flatten)]
    against: against::AgainstArguments,
    #[command(flatten)]
    observe: observe::ObserveArguments,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// Text to read
    Text,
    /// JSON Lines, one for each finding and each buffer that is shown
    Json,
    /// SARIF 2.1.0, for code scanning: the findings alone
    Sarif,
}

/// Reads `5` or `0..4`.
fn range(text: &str) -> Result<Range<u32>, std::num::ParseIntError> {
    match text.split_once("..") {
        Some((start, end)) => Ok(start.trim().parse()?..end.trim().parse()?),
        None => text.trim().parse().map(|only: u32| only..only.saturating_add(1)),
    }
}

impl Run {
    pub fn run(self) -> Result<Exit> {
        Checker::with_levels(&self.allow, &self.deny)?;
        let kernel = self.kernel.as_deref().map(Pattern::new);
        let options = ReadOptions { kernel, threads: self.jobs, ..self.source.read_options(self.target.options()) };
        let kernel = Code::open([&self.file], options.clone()).kernel()?;
        let other = self.against.kernel(&kernel, options)?;
        if self.format == Format::Sarif && (other.is_some() || self.observe.prints()) {
            return Err(Error::usage(
                "SARIF holds only findings: use JSON with --against, --counts, --listing and --step",
            ));
        }
        if self.stack.is_some() && !other.iter().chain([&kernel]).any(Kernel::takes_stack) {
            terminal::warning("--stack changes nothing: the kernel's descriptor asks for no dynamic stack");
        }
        let mut launch = self.launch()?;
        if let Some(folder) = &self.output {
            std::fs::create_dir_all(folder).map_err(|cause| Error::from(cause).in_file(folder.display()))?;
        }
        let lines = if self.format == Format::Text { ListingFormat::Text } else { ListingFormat::Json };
        self.observe.show(&kernel, &mut launch, lines, self.color)?;
        let ran =
            self.against.run(&kernel, other.as_ref(), &mut launch, |run| run.with_levels(&self.allow, &self.deny));
        progress::finish();
        let (run, compared) = ran?;

        let format = match self.format {
            Format::Text if self.color.is_on(std::io::stdout().is_terminal()) => FindingFormat::ColouredText,
            Format::Text => FindingFormat::Text,
            Format::Json => FindingFormat::Json,
            Format::Sarif => FindingFormat::Sarif,
        };
        let mut out = Vec::new();
        run.write_findings(format, &mut out)?;
        let differences = compared.as_ref().map_or(&[][..], |compared| &compared.differences);
        differences.iter().try_for_each(|difference| out.write_all(difference.render(format).as_bytes()))?;
        if self.output.is_none() && compared.is_none() && self.format != Format::Sarif {
            out.write_all(launch.show_written(self.format == Format::Json).as_bytes())?;
        }
        let shown = print(|stdout| Ok(stdout.write_all(&out)?));
        self.output.iter().try_for_each(|folder| save(&launch, folder))?;
        shown?;
        if self.format == Format::Text {
            let (workgroups, steps) = (counted(run.workgroups, "workgroup"), counted(run.instructions, "instruction"));
            terminal::status("ran", format_args!("{workgroups}, {steps}"));
        }
        compared.iter().for_each(|compared| self.against.conclude(compared, self.format == Format::Text));
        Ok(if run.has_errors() || !differences.is_empty() { Exit::Found } else { Exit::Done })
    }

    fn launch(&self) -> Result<Launch> {
        let mut launch = Launch::new(&self.grid, &self.block);
        (launch.lds, launch.only) = (self.lds.unwrap_or(0), self.only.clone());
        (launch.stack, launch.most_steps) = (self.stack.unwrap_or(launch.stack), self.max_steps);
        launch.is_checked = !self.no_check;
        self.arguments.iter().try_for_each(|argument| launch.push_text(argument))?;
        let started = std::time::Instant::now();
        launch.progress = Some(Arc::new(move |ended, all| {
            progress::of_workgroups(started, ended, all);
            Ok(())
        }));
        Ok(launch)
    }
}

fn print(write: impl FnOnce(&mut Output) -> Result<()>) -> Result<()> {
    let mut out = Output::stdout().outliving_its_reader();
    write(&mut out).and_then(|()| out.finish())
}

fn save(launch: &Launch, folder: &Path) -> Result<()> {
    launch.buffers.iter().try_for_each(|(name, buffer)| {
        let mut out = Output::create(folder.join(format!("{name}.npy")))?;
        buffer.write_npy(&mut out)?;
        out.finish()
    })?;
    // They may be the user's own, so they are not removed.
    let is_other = |stem: &&str| is_buffer_name(stem) && launch.buffers.iter().all(|(name, _)| name != stem);
    let names = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let others = Vec::from_iter(
        names.filter(|name| name.to_str().and_then(|it| it.strip_suffix(".npy")).filter(is_other).is_some()),
    );
    if let Some(first) = others.iter().min() {
        let (count, first) = (counted(others.len(), "buffer"), folder.join(first));
        terminal::warning(format_args!(
            "the folder also has {count} that this run did not write, such as {}",
            first.display()
        ));
    }
    Ok(())
}

/// As in `2` or `2.0`.
fn is_buffer_name(name: &str) -> bool {
    name.splitn(2, '.').all(|part| part.parse::<u32>().is_ok())
}
