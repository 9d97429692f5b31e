//! What listings and web pages put around instructions.

use super::Explain;
use super::cursor::word_length;
use crate::isa::{Diagnostic, Severity};
use crate::mesa::Survey;

/// The name in a line such as `0000000000001700 <name>:`, with which `llvm-objdump` starts a function.
pub fn heading(text: &[u8]) -> Option<&[u8]> {
    let digits = text.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
    text[digits..].trim_ascii_start().strip_prefix(b"<")?.strip_suffix(b">:")
}

/// Whether `text` is one of the lines with which `llvm-objdump` starts a file or a section.
#[cold]
pub fn is_title(text: &[u8]) -> bool {
    text.starts_with(b"Disassembly of section ") || text.ends_with(b"file format elf64-amdgpu")
}

/// Says what to do about a refused statement that looks pasted.
#[cold]
pub fn explained(mut refusal: Box<Diagnostic>, text: &[u8]) -> Box<Diagnostic> {
    if word_length(text) == 0 || text == b"..." {
        refusal.message = "expected an instruction, a label or a directive".into();
    }
    match text {
        b"..." => refusal.help("llvm-objdump left out zeros here; its `-z` lists them"),
        _ if text.starts_with(b"(then repeated") => {
            refusal.help("put `.rept` and `.endr` around the instruction above")
        }
        _ if text.contains(&0x1b) => refusal.help("the line has colour codes; list it again with `--color never`"),
        _ if !text.is_ascii() => {
            refusal.help("the line has a character past ASCII, perhaps a no-break space or a dash")
        }
        _ => refusal,
    }
}

/// Mesa's listings have headings, and shaders of several wave sizes, so each error in one has the same cure.
pub fn explain_listing(source: &[u8], diagnostics: &mut [Diagnostic]) {
    let mut errors = diagnostics.iter_mut().filter(|found| found.severity == Severity::Error).peekable();
    if errors.peek().is_some() && Survey::of(source).is_only_a_listing() {
        let help = "this is a listing of Mesa's: `wavelens dis --format source` turns each shader into source";
        errors.for_each(|error| _ = error.help.get_or_insert_with(|| help.into()));
    }
}
