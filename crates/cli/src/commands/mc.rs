//! `wavelens mc`, the stand-in for `llvm-mc`.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use clap::Parser;
use wavelens::code_object::Abi;
use wavelens::isa::{Diagnostic, Severity, Target, Triple};
use wavelens::source_map::{SourceMap, Style};
use wavelens::{Error, Input, Output, Result};
use wavelens_assembler::{self as assembler, Format, Options, Transcript};
use wavelens_object::features::Features;

use crate::arguments::SourceArguments;
use crate::{Exit, terminal};

/// Assemble and disassemble AMD GPU code, with the flags and the output of llvm-mc. Flags take one dash or two
#[derive(Parser)]
#[command(name = "wavelens mc", version, args_override_self = true)]
pub struct Flags {
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Where to write
    #[arg(short, alias = "o", value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Read source text [default]
    #[arg(long, overrides_with = "disassemble")]
    assemble: bool,
    /// Read bytes written as numbers
    #[arg(long)]
    disassemble: bool,
    /// With --disassemble: the bytes are pairs of hexadecimal digits
    #[arg(long)]
    hex: bool,
    /// Show each instruction's bytes
    #[arg(long)]
    show_encoding: bool,
    /// What to write
    #[arg(long, value_enum, default_value = "asm")]
    filetype: FileType,
    /// Such as amdgcn, amdgcn-amd-amdpal, amdgcn-mesa-mesa3d or amdgpu9.42-amd-amdhsa
    #[arg(long, default_value = "amdgcn")]
    triple: String,
    /// Must be amdgcn or amdgpu
    #[arg(long, value_parser = ["amdgcn", "amdgpu"])]
    arch: Option<String>,
    /// The processor [default: the triple's, else gfx600, or gfx700 for amdhsa]
    #[arg(long, value_name = "PROCESSOR")]
    mcpu: Option<Target>,
    /// wavefrontsize32, wavefrontsize64, real-true16, xnack, sramecc, cumode or tgsplit, each after + or -
    #[arg(long, value_name = "FEATURE,…", value_delimiter = ',', allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// The version of an amdhsa code object [default: 6]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(2..=6))]
    amdhsa_code_object_version: Option<u8>,
    /// With --filetype=obj: add DWARF with each instruction's line in the source
    #[arg(short = 'g', alias = "g")]
    debug_info: bool,
    /// Print no warnings
    #[arg(long, short = 'W')]
    no_warn: bool,
    /// Fail on a warning
    #[arg(long)]
    fatal_warnings: bool,
    #[command(flatten)]
    source: SourceArguments,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FileType {
    /// Source text
    Asm,
    /// A relocatable object
    Obj,
    /// Nothing
    Null,
}

pub fn run(arguments: &[OsString]) -> Result<Exit> {
    let mut spelled = vec![OsString::from("wavelens mc")];
    for argument in arguments {
        let is_value = spelled.last().is_some_and(|flag| flag == "--mattr" || flag == "-o" || flag == "-I");
        let is_long = matches!(argument.as_encoded_bytes(), [b'-', b'a'..=b'z', b'a'..=b'z' | b'-', ..]);
        spelled.push(if is_long && !is_value {
            ["-".as_ref(), &**argument].into_iter().collect()
        } else {
            argument.clone()
        });
    }
    super::parse_flags(spelled, Flags::run)
}

impl Flags {
    fn run(self) -> Result<Exit> {
        if self.debug_info && self.filetype == FileType::Asm {
            return Err(Error::usage("-g with --filetype=asm is not supported"));
        }
        let triple = &self.triple;
        let (triple, abi) = Triple::parse(triple)
            .zip(Abi::from_triple(triple))
            .ok_or_else(|| Error::usage(format_args!("wavelens knows only amdgcn, not {triple}")))?;
        let is_hsa = matches!(abi, Abi::Hsa(_));
        let abi = self.amdhsa_code_object_version.filter(|_| is_hsa).map_or(abi, Abi::Hsa);
        let features = Features::parse(&self.mattr)?;
        let target = features.apply(self.mcpu.map_or_else(|| triple.target(), |target| triple.with(target))?);
        let (input, style) = (Input::open(&self.file)?, Transcript { show_encoding: self.show_encoding });

        if self.disassemble {
            return self.disassemble(&input, target, style);
        }
        let options = Options {
            target: Some(target),
            wave: Some(target.wave),
            abi: Some(abi),
            fills_sources: triple.is_new(),
            allows_disagreements: true,
            descriptor_defaults: features.descriptor_defaults,
            debug_info: self.debug_info,
            transcript: (self.filetype != FileType::Obj).then_some(style),
            ..self.source.read_options(Default::default()).for_assembler()
        };
        let mut done = assembler::assemble(&input, &options);
        let object = done.write(Format::Relocatable);
        let failed = done.has_errors() | self.report(&done.sources, done.diagnostics)?;
        if self.keeps_output(failed) {
            Output::save(&self.output, &object.unwrap_or(done.transcript))?;
        }
        Ok(if failed { Exit::Found } else { Exit::Done })
    }

    fn disassemble(&self, input: &Input, target: Target, style: Transcript) -> Result<Exit> {
        let mut output = match self.filetype {
            FileType::Asm => Some(Output::create(&self.output)?),
            FileType::Obj => return Err(Error::usage("--disassemble with --filetype=obj is not supported")),
            FileType::Null => None,
        };
        let out: &mut dyn Write = if let Some(output) = &mut output { output } else { &mut std::io::sink() };
        let done = assembler::disassemble(input, target, style, self.hex, out)?;
        let failed = done.failed | self.report(&done.sources, done.diagnostics)?;
        output.filter(|_| self.keeps_output(failed)).map(Output::finish).transpose()?;
        Ok(if failed { Exit::Found } else { Exit::Done })
    }

    /// Prints the messages, and gives whether `--fatal-warnings` makes a failure of them.
    fn report(&self, sources: &SourceMap, mut diagnostics: Vec<Diagnostic>) -> Result<bool> {
        for printed in diagnostics.extract_if(.., |diagnostic| diagnostic.rule == "print") {
            writeln!(Output::stdout(), "{}", wavelens::names::printable(printed.message.as_bytes()))?;
        }
        diagnostics.retain(|diagnostic| !self.no_warn || diagnostic.severity != Severity::Warning);
        terminal::diagnostics(sources, &diagnostics, Style::Llvm);
        Ok(self.fatal_warnings && !diagnostics.is_empty())
    }

    /// After an error the text that is sound is still shown, but no file is replaced.
    fn keeps_output(&self, failed: bool) -> bool {
        self.filetype != FileType::Null && (!failed || (self.filetype == FileType::Asm && self.output == *"-"))
    }
}
