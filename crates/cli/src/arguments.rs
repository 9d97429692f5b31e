//! Flags that several commands share.

use std::io::IsTerminal;
use std::iter;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::LazyLock;

use wavelens::isa::{Target, Wave};
use wavelens::select::{Pattern, Selection};
use wavelens::{CodeObject, Error, Input, Options, Result};

use crate::terminal::progress::Progress;

/// Items that are made as they are asked for. An error among them does not end them.
pub type Stream<'a, T> = Box<dyn Iterator<Item = Result<T>> + Send + 'a>;

/// Which code to read: the files, `-t`, `--wave` and `-k`.
#[derive(clap::Args)]
pub struct CodeArguments {
    /// Code objects, bundles, libraries, programs, archives, wheels, captures, or folders of them; `-` is standard input
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub target: TargetArguments,
    /// Only the functions with this name, mangled or not; if there are none, those that have it as a part
    #[arg(short, long)]
    pub kernel: Option<String>,
    /// How many threads to use [default: one for each core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZero<usize>>,
}

impl CodeArguments {
    /// The code objects of the files.
    pub fn objects(&self) -> Result<Stream<'_, CodeObject>> {
        self.read(|input, options| Box::new(input.code_objects(options)))
    }

    /// The same, with `read` to say what is in a file. Without files, it reads a pipe on standard input.
    pub fn read<'a>(
        &'a self,
        read: impl Fn(&Input, Options) -> Stream<'static, CodeObject> + Send + 'a,
    ) -> Result<Stream<'a, CodeObject>> {
        if self.files.is_empty() && std::io::stdin().is_terminal() {
            return Err(Error::usage("name a file to read"));
        }
        static STDIN: LazyLock<[PathBuf; 1]> = LazyLock::new(|| ["-".into()]);
        let files = if self.files.is_empty() { &STDIN[..] } else { &self.files };
        Ok(read_files(files, move |input| read(input, self.target.options())))
    }

    /// What `-k` chooses.
    pub fn selections<'a>(&self, objects: Stream<'a, CodeObject>) -> Stream<'a, Selection> {
        match &self.kernel {
            Some(name) => Box::new(Pattern::new(name).select(objects, self.jobs).into_iter()),
            None => Box::new(objects.map(|object| object.map(Selection::from))),
        }
    }
}

/// Opens each file when its turn comes, and shows progress.
pub fn read_files<'a>(
    files: &'a [PathBuf],
    read: impl Fn(&Input) -> Stream<'static, CodeObject> + Send + 'a,
) -> Stream<'a, CodeObject> {
    let (progress, mut done) = (Progress::new(files), 0);
    Box::new(files.iter().flat_map(move |file| {
        let before = done;
        let objects = match Input::search(file) {
            Ok(input) => {
                done += input.bytes().len() as u64;
                read(&input)
            }
            Err(error) => Box::new(iter::once(Err(error))),
        };
        objects
            .inspect(move |object| object.iter().for_each(|object| progress.reach(before + object.origin().position())))
    }))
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
    /// The words of `-x`, or else the code in the files. `on_open` sees each file that is read by its content.
    pub fn objects<'a>(
        &self,
        code: &'a CodeArguments,
        on_open: impl Fn(&Input) + Send + 'a,
    ) -> Result<Stream<'a, CodeObject>> {
        if let Some(words) = &self.hex {
            let object = Input::from_bytes("-x", words.clone()).as_hex(code.target.options())?;
            return Ok(Box::new(iter::once(Ok(object))));
        }
        let from = self.from;
        code.read(move |input, options| match from {
            Some(Bare::Raw) => Box::new(iter::once(input.as_raw(options))),
            Some(Bare::Hex) => Box::new(iter::once(input.as_hex(options))),
            None => {
                on_open(input);
                input.as_found(options)
            }
        })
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
