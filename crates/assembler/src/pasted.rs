//! What listings and web pages put around instructions.

use std::ops::Range;

use wavelens_isa::{Diagnostic, Severity, Wave};
use wavelens_object::Input;
use wavelens_object::code_object::{Abi, STT_AMDGPU_HSA_KERNEL};
use wavelens_object::pasted::evidence::wave_of_code;
use wavelens_object::pasted::{Survey, as_source};

use super::cursor::word_length;
use super::lines::{Line, Lines, Piece};
use super::object::{Object, Symbol};
use super::pass::Pass;
use super::{Assembly, Explain, Options, Outcome, Span, assemble, error};

/// Like [`assemble`], but also takes what was copied from a screen: colour codes, demangled names, and code for waves
/// of 64 lanes with no descriptor to say so.
///
/// If most lines fail, it is hardly source for this target, and the first error stands for all.
pub fn assemble_pasted(source: &Input, options: &Options) -> Assembly {
    const FEW: usize = 3;
    let mut assembly = attempts(source, options);
    let is_error = |found: &Diagnostic| found.severity == Severity::Error;
    let errors = assembly.diagnostics.iter().filter(|found| is_error(found)).count();
    if errors > FEW && filled_lines(source.bytes()).nth(2 * errors).is_none() {
        assembly.diagnostics.retain(is_error);
        assembly.diagnostics.truncate(1);
        assembly.diagnostics[0].message += &format!("; most other lines fail too, with {} errors", errors - 1);
    }
    assembly
}

fn attempts(source: &Input, options: &Options) -> Assembly {
    let mut assembly = assemble(source, options);
    let tidied = assembly.has_errors().then(|| Input::from_bytes(source.name(), as_source(source.bytes())));
    let tidied = tidied.filter(|tidied| tidied.text() != source.text());
    if let Some(tidied) = &tidied {
        assembly = assemble(tidied, options);
    }
    let is_wave64 = || assembly.diagnostics.iter().any(needs_wave64) || assembly.object.iter().any(uses_exec_as_wave64);
    if options.wave.is_some() || is_described(&assembly) || !is_wave64() {
        return assembly;
    }
    let wide = assemble(tidied.as_ref().unwrap_or(source), &Options { wave: Some(Wave::W64), ..options.clone() });
    if wide.has_errors() { assembly } else { wide }
}

/// Whether a descriptor states the wave size.
fn is_described(assembly: &Assembly) -> bool {
    let is_descriptor = |symbol: &Symbol| symbol.name.ends_with(b".kd") || symbol.kind == STT_AMDGPU_HSA_KERNEL;
    assembly.object.iter().flat_map(|object| &object.symbols).any(is_descriptor)
}

fn uses_exec_as_wave64(object: &Object) -> bool {
    let mut code = object.sections.iter().filter(|section| section.is_code() && object.abi != Abi::Pal);
    object.target.wave == Wave::W32 && code.any(|section| wave_of_code(object.target, &section.data) == Some(Wave::W64))
}

fn needs_wave64(refusal: &Diagnostic) -> bool {
    refusal.message.ends_with("one register in wave32")
}

/// The name in a line such as `0000000000001700 <name>:`, with which `llvm-objdump` starts a function.
pub fn heading(text: &[u8]) -> Option<&[u8]> {
    let digits = text.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
    text[digits..].trim_ascii_start().strip_prefix(b"<")?.strip_suffix(b">:")
}

/// Whether `text` is one of the lines with which `llvm-objdump` starts a file or a section.
#[cold]
pub fn is_title(text: &[u8]) -> bool {
    let text = text.to_ascii_lowercase();
    text.starts_with(b"disassembly of section ") || text.ends_with(b"file format elf64-amdgpu")
}

/// The addresses that a line of `llvm-objdump` stands for: those of the words in its comment, or a heading's.
fn listed_at(line: &[u8]) -> Option<Range<u64>> {
    let text = str::from_utf8(line.trim_ascii()).ok()?;
    let (address, words) = match heading(text.as_bytes()) {
        Some(_) => (text.split_once('<')?.0, ""),
        None => text.split_once("//")?.1.split_once(':')?,
    };
    let start = u64::from_str_radix(address.trim(), 16).ok()?;
    let words = words.split_whitespace().take_while(|word| word.len() == 8 && u32::from_str_radix(word, 16).is_ok());
    Some(start..start.checked_add(4 * words.count() as u64)?)
}

fn filled_lines(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty())
}

impl Pass<'_> {
    /// `...`, which `llvm-objdump` prints for a run of zeros. The addresses in the lines around it give their number.
    #[cold]
    pub(super) fn left_out_zeros(&mut self, [before, after]: [&[u8]; 2], span: &Span) -> Outcome {
        let unknown = || {
            error("syntax", span, "the lines around this do not say how much is left out")
                .help("if it stands for zeros, list the code again with `llvm-objdump -z`; otherwise delete it")
        };
        self.effects += 1;
        let start = filled_lines(before).next_back().and_then(listed_at).ok_or_else(unknown)?.end;
        // At the end of a section, nothing depends on their number.
        let Some(next) = filled_lines(after).next().filter(|line| !is_title(line)) else { return Ok(()) };
        // Under `--no-leading-addr`, the instruction after a heading has the address.
        let end = filled_lines(after).take(1 + usize::from(heading(next).is_some())).find_map(listed_at);
        let size = end.and_then(|end| end.start.checked_sub(start)).ok_or_else(unknown)?;
        self.sections.repeat(&[0], size, span)?;
        if heading(next).is_some() {
            return Ok(());
        }
        // Within a function, it may as well be a person who left out instructions.
        let mut doubt =
            error("syntax", span, format!("this is taken as {size} bytes of zeros, as llvm-objdump means it"));
        doubt.severity = Severity::Warning;
        Err(doubt)
    }
}

/// Says what to do about a refused statement that looks pasted.
#[cold]
pub fn explained(mut refusal: Box<Diagnostic>, text: &[u8]) -> Box<Diagnostic> {
    if word_length(text) == 0 {
        refusal.message = "expected an instruction, a label or a directive".into();
    }
    let is_hex = |word: &[u8]| matches!(word.len(), 2 | 8) && word.iter().all(u8::is_ascii_hexdigit);
    match text {
        _ if text.starts_with(b"R_AMDGPU_") || memchr::memmem::find(text, b"  R_AMDGPU_").is_some() => {
            refusal.help("a listing's relocations do not assemble; `wavelens dis --format source` keeps them")
        }
        _ if text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).take(2).all(is_hex) => refusal.help(
            "this looks like hex: write `.byte` or `.long` and `0x`, or let `wavelens dis --format source` make source of it",
        ),
        _ if text.starts_with(b"(then repeated") => {
            refusal.help("put `.rept` and `.endr` around the instruction above")
        }
        _ if text.contains(&0x1b) => refusal.help("the line has colour codes; list it again with `--color never`"),
        _ if !text.is_ascii() => {
            refusal.help("the line has a character past ASCII, perhaps a no-break space or a dash")
        }
        [b'>' | b'`' | b'|' | b'+' | b'-' | b'0'..=b'9', ..] => {
            refusal.help("take out what a mail, a page or an editor has put around the code, such as line numbers")
        }
        _ if needs_wave64(&refusal) => {
            let first = refusal.help.take().map_or(String::new(), |help| help + "; or ");
            refusal.help(first + "if this is code for waves of 64 lanes, say `--wave 64`")
        }
        _ => refusal,
    }
}

/// A listing with headings or columns fails on many lines, and each has the same cure, so the first stands for all.
pub fn explain_listing(source: &[u8], diagnostics: &mut Vec<Diagnostic>) {
    let Some(first) = diagnostics.iter().position(|found| found.severity == Severity::Error) else { return };
    if Survey::of(source).is_only_a_listing() {
        let help = "this is a listing: `wavelens dis --format source` turns each function into source";
        *diagnostics = vec![Diagnostic { help: Some(help.into()), ..diagnostics.swap_remove(first) }];
    }
}

impl Pass<'_> {
    /// Source for the assembler of CLRadeonExtender fails on most lines, so one error stands for them all.
    pub(super) fn recognise_clrx(&mut self) {
        const DIRECTIVES: [&str; 10] = [
            ".amd",
            ".amdcl2",
            ".gallium",
            ".rocm",
            ".rawcode",
            ".gpu",
            ".arch",
            ".kernel",
            ".config",
            ".driver_version",
        ];
        if !self.diagnostics.iter().any(|found| found.severity == Severity::Error) {
            return;
        }
        let is_clrx = |line: &Line| {
            let mut cursor = line.cursor();
            let name = DIRECTIVES.iter().find(|name| cursor.eat_word(name));
            name.is_some_and(|name| self.macros.find(name.as_bytes()).is_none())
                && !matches!(cursor.peek(), [b':' | b'=', ..])
        };
        let mut lines = Lines::new(Piece { text: self.sources.first_file(), start: 0 });
        if let Some(span) = lines.find(is_clrx).map(|line| line.cursor().span()) {
            let refusal = error("syntax", &span, "this is source in CLRX's syntax, and wavelens reads only LLVM's")
                .help("build it with `clrxasm`; `wavelens dis --format source` turns the binary into source");
            self.diagnostics = vec![*refusal];
        }
    }
}
