//! Flags that several commands share.

use std::io::IsTerminal;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use wavelens::code_object::LaunchSize;
use wavelens::container::{is_capture, is_recognised};
use wavelens::isa::{Target, Wave};
use wavelens::select::Pattern;
use wavelens::{Code, Error, Input, Options, ReadAs, ReadOptions, Result, assembler};

use crate::terminal::Terminal;

/// Which code to read: the files, `-t`, `--wave` and `-k`.
#[derive(clap::Args)]
pub struct CodeArguments {
    /// Code objects, bundles, libraries, programs, archives, wheels, captures, assembly, or folders; `-` is standard input
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub target: TargetArguments,
    /// Only the functions with this name, mangled or not; if there are none, those that have it as a part. It takes `*`
    /// and `?`, and may be repeated
    #[arg(short, long)]
    pub kernel: Vec<String>,
    /// How many threads to use [default: one for each core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZero<usize>>,
    #[command(flatten)]
    pub source: SourceArguments,
}

impl CodeArguments {
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            kernel: Pattern::any_of(&self.kernel),
            threads: self.jobs,
            observer: Some(Arc::new(Terminal::with_progress(&self.files))),
            ..self.source.read_options(self.target.options())
        }
    }

    /// The code in the files. Without files, it reads a pipe on standard input.
    pub fn open(&self, options: ReadOptions) -> Result<Code> {
        match &self.files[..] {
            [] if std::io::stdin().is_terminal() => Err(Error::usage("name a file to read")),
            [] => Ok(Code::open(["-"], options)),
            files => Ok(Code::open(files, options)),
        }
    }
}

/// Code with no container: `--from` and `-x`.
#[derive(clap::Args)]
pub struct BareArguments {
    /// Read the files as bare code, whatever they look like
    #[arg(long, value_enum)]
    pub from: Option<Bare>,
    /// Read these words or bytes, such as 'd761000b 042d4001' or '[0x0b,0x00,0x61,0xd7]'
    #[arg(short = 'x', long, value_name = "WORDS", conflicts_with_all = ["files", "from"])]
    pub hex: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Bare {
    /// Machine code
    Raw,
    /// Words or bytes in hexadecimal
    Hex,
}

impl BareArguments {
    /// The words of `-x`, or else the code in the files.
    pub fn open(&self, code: &CodeArguments, options: ReadOptions) -> Result<Code> {
        if let Some(words) = &self.hex {
            let options = ReadOptions { read_as: ReadAs::Hex, ..options };
            return Ok(Code::of_input(Input::from_bytes("-x", words.clone()), options));
        }
        let read_as = match self.from {
            Some(Bare::Raw) => ReadAs::Raw,
            Some(Bare::Hex) => ReadAs::Hex,
            None => ReadAs::Anything,
        };
        code.open(ReadOptions { read_as, ..options })
    }
}

/// `--lds` and `--block`.
#[derive(clap::Args)]
pub struct LaunchArguments {
    /// For occupancy: the LDS that a launch adds, such as 4096 or 64k [default: what Triton's .json beside FILE says]
    #[arg(long, value_name = "BYTES", value_parser = bytes)]
    lds: Option<u32>,
    /// For occupancy: the lanes in a work-group [default: what Triton's .json says, else the best size]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = lanes)]
    block: Option<u32>,
}

impl LaunchArguments {
    pub fn add_to(&self, options: ReadOptions) -> ReadOptions {
        ReadOptions { launch: LaunchSize { lds: self.lds, block: self.block }, ..options }
    }
}

pub fn bytes(text: &str) -> Result<u32, &'static str> {
    let text = text.trim().to_ascii_lowercase();
    let in_kibibytes = ["k", "kb", "kib"].iter().find_map(|unit| text.strip_suffix(unit));
    let (number, unit) = in_kibibytes.map_or((&*text, 1), |number| (number.trim(), 1024));
    let number = number.strip_prefix("0x").map_or(number.parse(), |digits| u32::from_str_radix(digits, 16));
    number.ok().and_then(|number| number.checked_mul(unit)).ok_or("give a number of bytes, such as 4096 or 64k")
}

fn lanes(text: &str) -> Result<u32, &'static str> {
    let product = text.split([',', 'x']).try_fold(1u32, |all, size| all.checked_mul(size.trim().parse().ok()?));
    product.filter(|lanes| (1..=1024).contains(lanes)).ok_or("a work-group has 1 to 1024 lanes, as in 256 or 16,16")
}

/// `--trace`.
#[derive(clap::Args)]
pub struct TraceArguments {
    /// Instruction traces of this code, one for each shader engine, as ROCm's profiler and tinygrad save them
    #[arg(long = "trace", value_name = "FILE", num_args = 1..)]
    traces: Vec<PathBuf>,
}

impl TraceArguments {
    /// In `--trace a.att code.co`, the flag has taken the code as well.
    pub fn give_back_code(&mut self, code: &mut CodeArguments) {
        let is_code = |path: &mut PathBuf| {
            path.is_file() && Input::open(path).is_ok_and(|it| is_recognised(it.bytes()) && !is_capture(it.bytes()))
        };
        code.files.extend(self.traces.extract_if(.., is_code));
    }

    pub fn are_given(&self) -> bool {
        !self.traces.is_empty()
    }

    pub fn options(&self, code: &CodeArguments) -> ReadOptions {
        ReadOptions { traces: self.traces.clone(), ..code.options() }
    }
}

/// The flags that say how source text is read.
#[derive(clap::Args)]
pub struct SourceArguments {
    /// A folder in which .include and .incbin look
    #[arg(short = 'I', long = "include", value_name = "FOLDER")]
    include_folders: Vec<PathBuf>,
    /// Set a symbol before the first line
    #[arg(long = "defsym", short = 'D', value_name = "NAME=NUMBER", value_parser = assembler::parse_definition)]
    definitions: Vec<(String, i64)>,
}

impl SourceArguments {
    pub fn read_options(&self, Options { target, wave }: Options) -> ReadOptions {
        let (include_folders, definitions) = (self.include_folders.clone(), self.definitions.clone());
        let observer = Some(Arc::new(Terminal::default()) as _);
        ReadOptions { target, wave, include_folders, definitions, observer, ..ReadOptions::default() }
    }
}

/// `-t` and `--wave`.
#[derive(clap::Args)]
pub struct TargetArguments {
    /// The processor, such as gfx1100, gfx90a:xnack+ or navi21: selects among a file's targets, and says what raw bytes
    /// and text are
    #[arg(short, long)]
    pub target: Option<Target>,
    /// The wave size [default: each kernel's own, else the target's]
    #[arg(long, value_name = "32|64", value_parser = wave)]
    pub wave: Option<Wave>,
}

impl TargetArguments {
    pub fn options(&self) -> Options {
        Options { target: self.target, wave: self.wave }
    }
}

fn wave(lanes: &str) -> Result<Wave, &'static str> {
    lanes.parse().ok().and_then(Wave::from_lanes).ok_or("a wave has 32 or 64 lanes")
}
