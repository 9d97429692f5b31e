//! `wavelens objdump`, the stand-in for `llvm-objdump`.

use std::ffi::OsString;
use std::iter;
use std::path::PathBuf;

use clap::Parser;
use wavelens::container::Origin;
use wavelens::isa::{Halves, Target};
use wavelens::objdump::Objdump;
use wavelens::{CodeObject, Error, Input, Options, Output, Result};
use wavelens_object::features::Features;
use wavelens_views::objdump::offloading;

use crate::Exit;
use crate::terminal::progress::Progress;
use crate::terminal::{self, Colour};

/// Disassemble AMD GPU code, with the flags and the output of llvm-objdump
#[derive(Parser)]
#[command(
    name = "wavelens objdump",
    version,
    args_override_self = true,
    disable_help_flag = true,
    disable_version_flag = true
)]
pub struct Flags {
    #[arg(value_name = "FILE", default_value = "a.out")]
    files: Vec<PathBuf>,
    /// Disassemble the sections of code
    #[arg(short, long)]
    disassemble: bool,
    /// Disassemble every section
    #[arg(short = 'D', long)]
    disassemble_all: bool,
    /// Disassemble only these symbols
    #[arg(long, value_name = "NAME,…")]
    disassemble_symbols: Vec<String>,
    /// Only this section
    #[arg(short = 'j', long, value_name = "NAME")]
    section: Vec<String>,
    /// Begin at this address
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    start_address: Option<u64>,
    /// End before this address
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    stop_address: Option<u64>,
    /// Read a code object for this processor; in a library, select its code
    #[arg(long, value_name = "PROCESSOR")]
    mcpu: Option<Target>,
    /// wavefrontsize32, wavefrontsize64, real-true16, xnack or sramecc, each after + or -
    #[arg(long, value_name = "FEATURE,…", value_delimiter = ',', allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// Must be amdgcn's
    #[arg(long)]
    triple: Option<String>,
    /// amdgcn; under --offloading, a part of the names of the entries to write
    #[arg(long, value_name = "NAME")]
    arch_name: Option<String>,
    /// Demangle names
    #[arg(short = 'C', long, overrides_with = "no_demangle")]
    demangle: bool,
    #[arg(long, hide = true)]
    no_demangle: bool,
    /// Show source files and line numbers
    #[arg(short, long)]
    line_numbers: bool,
    /// Show source text
    #[arg(short = 'S', long)]
    source: bool,
    /// Show relocations
    #[arg(short, long)]
    reloc: bool,
    /// Do not skip runs of zeros
    #[arg(short = 'z', long)]
    disassemble_zeroes: bool,
    /// Leave out the addresses of labels and relocations
    #[arg(long, alias = "no-addresses")]
    no_leading_addr: bool,
    /// Give branch targets labels
    #[arg(long)]
    symbolize_operands: bool,
    /// Show every symbol at an address
    #[arg(long)]
    show_all_symbols: bool,
    /// List offload binaries, and write each entry of a bundle beside its file
    #[arg(long)]
    offloading: bool,
    /// Changes nothing for AMD GPU code, as in llvm-objdump
    #[arg(long, aliases = ["show-raw-insn", "print-imm-hex", "wide"], short_alias = 'w')]
    no_show_raw_insn: bool,
    /// Print help
    #[arg(long, action = clap::ArgAction::Help)]
    help: (),
    /// Print the version
    #[arg(short, long, action = clap::ArgAction::Version)]
    version: (),
}

fn address(text: &str) -> Result<u64, std::num::ParseIntError> {
    text.strip_prefix("0x")
        .or(text.strip_prefix("0X"))
        .map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16))
}

pub fn run(arguments: &[OsString]) -> Result<Exit> {
    super::parse_flags(iter::once("wavelens objdump".into()).chain(arguments.iter().cloned()), Flags::run)
}

impl Flags {
    fn run(self) -> Result<Exit> {
        let Features { wave, halves, .. } = Features::parse(&self.mattr)?;
        let objdump = self.objdump(halves);
        if !(objdump.disassemble || objdump.relocations || self.offloading) {
            return Err(Error::usage("say what to print: -d, -D, -r or --offloading"));
        }
        let machine = self.triple.as_ref().or(self.arch_name.as_ref().filter(|_| !self.offloading));
        if let Some(machine) = machine.filter(|machine| wavelens::isa::Triple::parse(machine).is_none()) {
            return Err(Error::usage(format_args!("wavelens reads only amdgcn code, not {machine}")));
        }
        if self.start_address.zip(self.stop_address).is_some_and(|(start, stop)| start >= stop) {
            return Err(Error::usage("the start address must be less than the stop address"));
        }
        self.files.iter().filter(|file| !file.is_dir()).try_for_each(Input::announce)?;
        if self.offloading {
            let arch = self.arch_name.as_deref().unwrap_or_default();
            self.files
                .iter()
                .try_for_each(|file| offloading::dump(&Input::open(file)?, arch, &mut Output::stdout()))?;
        }
        if !(objdump.disassemble || objdump.relocations) {
            return Ok(Exit::Done);
        }
        let options = Options { target: self.mcpu, wave };
        let objects = read_files(&self.files, options);
        terminal::deliver(Output::stdout(), Colour::Never, None, |destination| {
            objdump.write(objects, destination, terminal::warning)
        })
    }

    fn objdump(&self, halves: Halves) -> Objdump {
        // A demangled name has commas of its own, so the whole of a value counts where it has brackets.
        let split = |list: &String| {
            if list.contains(['(', '<']) { vec![list.clone()] } else { list.split(',').map(String::from).collect() }
        };
        let symbols: Vec<_> = self.disassemble_symbols.iter().flat_map(split).filter(|name| !name.is_empty()).collect();
        Objdump {
            disassemble: self.disassemble
                || self.disassemble_all
                || self.source
                || self.line_numbers
                || !symbols.is_empty(),
            all_sections: self.disassemble_all,
            sections: self.section.clone(),
            symbols,
            start: self.start_address,
            stop: self.stop_address,
            demangle: self.demangle,
            line_numbers: self.line_numbers,
            source: self.source,
            relocations: self.reloc,
            zeroes: self.disassemble_zeroes,
            no_leading_address: self.no_leading_addr,
            symbolize_operands: self.symbolize_operands,
            all_symbols: self.show_all_symbols,
            halves,
        }
    }
}

type Objects = Box<dyn Iterator<Item = Result<CodeObject>> + Send>;

/// Opens each file when its turn comes, and shows progress.
fn read_files(files: &[PathBuf], options: Options) -> impl Iterator<Item = Result<CodeObject>> + Send {
    let (progress, mut end) = (Progress::new(files), 0);
    let placed = files.iter().flat_map(move |file| {
        let (input, start) = (Input::search(file), end);
        end += input.as_ref().map_or(0, |input| input.bytes().len() as u64);
        let objects: Objects = match input {
            Ok(input) => objects(&input, options),
            Err(error) => Box::new(iter::once(Err(error))),
        };
        objects.map(move |object| (start, object))
    });
    placed.map(move |(start, object)| object.inspect(|object| progress.reach(start + object.origin().position())))
}

/// `--mcpu` overrides what a lone code object says of itself, as in the model.
fn objects(input: &Input, options: Options) -> Objects {
    if !wavelens::code_object::is_code_object(input.bytes()) {
        return Box::new(input.code_objects(options));
    }
    let mut faults = Vec::new();
    let object = CodeObject::parse(Origin::new(input.name()), input.bytes().clone(), options, &mut faults);
    Box::new(faults.into_iter().map(Err).chain([object]))
}
