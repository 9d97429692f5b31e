//! What listings and web pages put around instructions.

use super::Explain;
use crate::isa::Diagnostic;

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
pub fn explained(refusal: Box<Diagnostic>, text: &[u8]) -> Box<Diagnostic> {
    match text {
        b"..." => refusal.help("llvm-objdump left out zeros here; its `-z` lists them"),
        _ if text.starts_with(b"(then repeated") => {
            refusal.help("put `.rept` and `.endr` around the instruction above")
        }
        _ if !text.is_ascii() => {
            refusal.help("the line has a character past ASCII, perhaps a no-break space or a dash")
        }
        _ => refusal,
    }
}
