//! From text to code.

use std::ffi::c_char;

use wavelens::assembler::{Format, Options, assemble};
use wavelens::source_map::Style;

use crate::boundary::{choose, guard_deep};
use crate::{Buffer, Context, context};

/// The bytes of the code alone.
pub const WAVELENS_OUTPUT_RAW: u32 = 0;
/// An ELF object for a linker.
pub const WAVELENS_OUTPUT_OBJECT: u32 = 1;
/// A code object that a runtime loads.
pub const WAVELENS_OUTPUT_HSACO: u32 = 2;

/// Assembles source in LLVM's syntax to one of WAVELENS_OUTPUT_*. Returns NULL on failure, and the last error then has
/// each message as `<source>:line:column: error: cause`, with its line.
///
/// Unless `warnings` is NULL, it gets a buffer with the warnings in the same form, or NULL if there are none or the
/// call fails.
///
/// # Safety
///
/// `source` has `size` bytes; it needs no NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelens_assemble(
    context: *const Context,
    source: *const c_char,
    size: usize,
    output: u32,
    warnings: *mut *mut Buffer,
) -> *mut Buffer {
    let mut messages = String::new();
    let made: *mut Buffer = guard_deep(|| {
        // SAFETY: the caller's promise.
        let (context, input) = unsafe { (Context::from_c(context)?, context::input("<source>", source.cast(), size)?) };
        let formats = [
            (WAVELENS_OUTPUT_RAW, Format::Raw),
            (WAVELENS_OUTPUT_OBJECT, Format::Relocatable),
            (WAVELENS_OUTPUT_HSACO, Format::Loadable),
        ];
        let format = choose("output format", output, &formats)?;
        let options = Options { target: Some(context.target), wave: context.wave, ..Options::default() };
        let mut assembly = assemble(&input, &options);
        let bytes = assembly.write(format);
        messages.extend(assembly.diagnostics.iter().map(|diagnostic| assembly.sources.render(diagnostic, Style::Llvm)));
        Ok(Buffer::hand_out(bytes.ok_or(messages.trim_end())?))
    });
    if !warnings.is_null() {
        let has_warnings = !made.is_null() && !messages.is_empty();
        // SAFETY: the caller's promise.
        unsafe { warnings.write(if has_warnings { Buffer::hand_out(messages) } else { std::ptr::null_mut() }) };
    }
    made
}
