//! The assembler: source text in LLVM's syntax to an [`Object`], and that to ELF files or bare code.
//!
//! An instruction's size never depends on a label, so one pass over the text places everything, and fixups are filled
//! in at its end. Only a source that needs to know something further on is read again: see `Lookahead`.

mod byte_listing;
mod cursor;
mod directives;
mod dwarf;
pub mod elf;
mod expression;
mod fixups;
mod functions;
mod hash;
mod lines;
mod macros;
mod numbers;
pub mod object;
mod operands;
mod pass;
mod pasted;
mod pins;
mod predefined;
mod recent;
mod statements;
mod symbols;
mod transcript;

use std::ops::Range;
use std::path::PathBuf;

pub use byte_listing::{Disassembly, disassemble};
pub use cursor::Cursor;
pub use lines::{normalised, saved_like};
pub use object::Object;
pub use pasted::assemble_pasted;
pub use pins::{Pin, Pins};
pub use transcript::Transcript;

use wavelens_base::limits;
use wavelens_base::source_map::SourceMap;
use wavelens_isa::{Diagnostic, Place, Severity, Target, Wave};
use wavelens_object::Input;
use wavelens_object::code_object::Abi;
use wavelens_object::descriptor::Field;

/// The version of the source format that this release writes. It reads every version up to this one.
pub const SOURCE_VERSION: u32 = 2;

/// Positions in a [`SourceMap`].
pub type Span = Range<usize>;

/// What a user says beside the source.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The target; else that of `.amdgcn_target`.
    pub target: Option<Target>,
    /// The wave size; else that of each kernel's descriptor, else the target's.
    pub wave: Option<Wave>,
    /// The runtime; else that of `.amdgcn_target`, else HSA.
    pub abi: Option<Abi>,
    /// Whether unused sources are filled as LLVM does after release 22, until the source says otherwise.
    pub fills_sources: bool,
    /// Where `.include` and `.incbin` look, after the working folder and before that of the source.
    pub include_folders: Vec<PathBuf>,
    /// Symbols that are set before the first line.
    pub definitions: Vec<(String, i64)>,
    /// Descriptor directives that hold where a kernel does not give them.
    pub descriptor_defaults: Vec<(Field, i64)>,
    /// Whether metadata may disagree with the kernel descriptors, as in LLVM. Otherwise that is an error where it can do
    /// harm.
    pub allows_disagreements: bool,
    /// Whether to fill [`Assembly::instructions`].
    #[doc(hidden)]
    pub record_instructions: bool,
    /// Whether to add DWARF that gives each instruction's line in this source, unless it has a numbered `.file`.
    pub debug_info: bool,
    /// Asks for [`Assembly::transcript`] instead of an object.
    #[doc(hidden)]
    pub transcript: Option<Transcript>,
    /// Cuts the sections into fragments at given places, for `patch`.
    #[doc(hidden)]
    pub pins: Option<Pins>,
}

impl Options {
    fn records_instructions(&self) -> bool {
        self.record_instructions || self.debug_info
    }
}

/// All that came of a source.
#[derive(Debug)]
pub struct Assembly {
    /// What was assembled, which has gaps if there are errors. `None` if no target is known.
    #[doc(hidden)]
    pub object: Option<Object>,
    /// Errors and warnings, and the notes of `.print`.
    pub diagnostics: Vec<Diagnostic>,
    /// The texts that places point into.
    pub sources: SourceMap,
    /// Each instruction, in the order of the source, if asked for.
    #[doc(hidden)]
    pub instructions: Vec<SourceInstruction>,
    /// Likewise each directive, such as `.long`, that puts data among the code.
    #[doc(hidden)]
    pub data: Vec<SourceInstruction>,
    /// The source as `llvm-mc` prints it back, if asked for.
    #[doc(hidden)]
    pub transcript: Vec<u8>,
    /// Whether `.wavelens_movable` says that every distance in it is written with labels.
    pub is_movable: bool,
}

/// Where one instruction came from and went.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceInstruction {
    /// Its index in [`Object::sections`].
    pub section: usize,
    /// Bytes from the start of that section.
    pub offset: u64,
    /// The target that it was assembled for, with its wave size.
    pub target: Target,
    /// Its text, without labels and comments.
    pub text: Span,
    /// The comment that ends its line, with the `;` or `//`; empty if there is none.
    pub comment: Span,
    /// The outermost macro call or repetition that made it. [`SourceMap::calls`] has the inner calls.
    pub expansion: Option<Span>,
}

/// What an [`Object`] can be written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A code object that a runtime loads.
    Loadable,
    /// An ELF object for a linker.
    Relocatable,
    /// The bytes of the code alone.
    Raw,
}

/// Assembles a source, going on after errors.
pub fn assemble(source: &Input, options: &Options) -> Assembly {
    let mut lookahead = pass::Lookahead { keeps_expansions: options.records_instructions(), ..Default::default() };
    let mut passes = 0;
    loop {
        let (mut assembly, learned) = pass::Pass::new(options, &lookahead).run(source);
        passes += 1;
        if learned == lookahead {
            pasted::explain_listing(source.bytes(), &mut assembly.diagnostics);
            return assembly;
        }
        if let Err(refusal) = within(limits::ASSEMBLER_PASSES, passes + 1, &(0..0)) {
            assembly.diagnostics.push(*refusal);
            return assembly;
        }
        lookahead = learned;
    }
}

impl Assembly {
    /// Whether any diagnostic is an error.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// The file's bytes; `None` if there are errors, to which linking may add.
    pub fn write(&mut self, format: Format) -> Option<Vec<u8>> {
        let object = self.object.as_ref()?;
        let written = match format {
            Format::Loadable => elf::loadable(object),
            Format::Relocatable if object.sections.iter().any(|section| section.is_fixed) => {
                let refusal = Diagnostic::error("fixed-data", "a linker would move data that must keep its address");
                Err(vec![refusal.with_help("write a loadable code object; `.wavelens_fixed` marks the data")])
            }
            Format::Relocatable => elf::relocatable(object),
            Format::Raw => elf::raw(object),
        };
        written.map_err(|errors| self.diagnostics.extend(errors)).ok().filter(|_| !self.has_errors())
    }
}

/// The outcome of one statement, or a part of one.
type Outcome<T = ()> = Result<T, Box<Diagnostic>>;

#[cold]
fn error(rule: &'static str, span: &Span, message: impl Into<String>) -> Box<Diagnostic> {
    Box::new(Diagnostic::error(rule, message).at(Place::Text(span.clone())))
}

#[inline(always)]
fn within(limit: limits::Limit, count: u64, span: &Span) -> Outcome {
    #[cold]
    fn refusal(what: &'static str, most: u64, start: usize, end: usize) -> Box<Diagnostic> {
        error(LIMIT_RULE, &(start..end), limits::Limit { what, most }.refusal().message())
    }
    if count <= limit.most { Ok(()) } else { Err(refusal(limit.what, limit.most, span.start, span.end)) }
}

fn affordable(bytes: u64, span: &Span) -> Outcome {
    limits::afford(bytes).map_err(|refusal| error(LIMIT_RULE, span, refusal.message()))
}

/// Only this many errors get a search for a similar symbol, so that time does not grow as errors times symbols.
const SUGGESTIONS: usize = 20;

/// An error of this rule ends the pass.
const LIMIT_RULE: &str = "limit";

/// Additions to a boxed diagnostic.
trait Explain {
    fn help(self, help: impl Into<String>) -> Self;
    fn label(self, span: &Span, message: &str) -> Self;
    /// Suggests the candidate that is spelled most like `name`.
    fn suggest<'a>(self, name: &[u8], candidates: impl IntoIterator<Item = &'a str>) -> Self;
}

impl Explain for Box<Diagnostic> {
    fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    fn label(mut self, span: &Span, message: &str) -> Self {
        self.labels.push(wavelens_isa::Label { place: Place::Text(span.clone()), message: message.into() });
        self
    }

    fn suggest<'a>(self, name: &[u8], candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match wavelens_isa::nearest(&String::from_utf8_lossy(name), candidates, 1)[..] {
            [near] => self.help(format!("did you mean `{near}`?")),
            _ => self,
        }
    }
}

/// Reads `NAME=VALUE` for [`Options::definitions`]. The value is an expression without symbols.
pub fn parse_definition(text: &str) -> Result<(String, i64), String> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("expected NAME=NUMBER")?;
    let cursor = &mut cursor::Cursor::new(value.as_bytes(), 0);
    match symbols::Symbols::default().expression(cursor) {
        Ok(expression::Expression::Number(value)) if cursor.is_done() => Ok((name.trim().into(), value)),
        _ => Err(format!("`{}` is not a number", value.escape_debug())),
    }
}
