//! From code to text.

use std::cell::RefCell;
use std::ffi::{c_char, c_void};
use std::num::NonZero;

use wavelens::isa::{Status, Text};
use wavelens::listing::{Listing, ListingFormat};
use wavelens::parallel::{self, Destination};
use wavelens_base::Memo;
use wavelens_views::listing::append_notes;

use crate::boundary::{self, choose, guard, guard_deep, with_own};
use crate::{Buffer, Context, context};

/// An instruction as the manual describes it.
pub const WAVELENS_STATUS_LEGAL: u32 = 0;
/// It runs, with bits set in a field that it ignores.
pub const WAVELENS_STATUS_STRAY: u32 = 1;
/// A known instruction that breaks a rule.
pub const WAVELENS_STATUS_ILLEGAL: u32 = 2;
/// No instruction of this target. Its text is `.long` and its words.
pub const WAVELENS_STATUS_UNKNOWN: u32 = 3;

/// Text to read, with labels, addresses and words.
pub const WAVELENS_LISTING_TEXT: u32 = 0;
/// JSON Lines, one for each instruction.
pub const WAVELENS_LISTING_JSON: u32 = 1;
/// The layout of Mesa's shader compiler.
pub const WAVELENS_LISTING_ACO: u32 = 2;

thread_local! {
    static PRINTER: RefCell<(Memo, Text)> = RefCell::default();
}

/// Disassembles the instruction at the start of `code`, and returns its size in bytes; 0 if `code` ends before it does.
///
/// Its text goes to `text`, cut to fit, with a NUL. Why it is illegal or unknown follows after " ; ". One of
/// WAVELENS_STATUS_* goes to `status`.
///
/// # Safety
///
/// `code` has `size` bytes. `text` is NULL or has room for `text_size` bytes. `status` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelens_disassemble_instruction(
    context: *const Context,
    code: *const c_void,
    size: usize,
    text: *mut c_char,
    text_size: usize,
    status: *mut u32,
) -> usize {
    guard(|| {
        // SAFETY: the caller's promise.
        let (context, code) = unsafe { (Context::from_c(context)?, boundary::bytes(code, size)?) };
        let instruction = context.target.decode(code).filter(|instruction| !instruction.is_cut_short());
        let instruction = instruction.ok_or("the code ends before the instruction does")?;
        let printed = with_own(&PRINTER, |(memo, line)| {
            line.clear();
            let printed = memo.print(&instruction, line, None);
            if printed.status >= Status::Illegal {
                append_notes(&instruction, line);
            }
            // SAFETY: the caller's promise.
            unsafe { boundary::write_text(line.as_bytes(), text, text_size) };
            printed
        });
        if !status.is_null() {
            let constant = match printed.status {
                Status::Legal => WAVELENS_STATUS_LEGAL,
                Status::Stray => WAVELENS_STATUS_STRAY,
                Status::Illegal => WAVELENS_STATUS_ILLEGAL,
                Status::Unknown => WAVELENS_STATUS_UNKNOWN,
            };
            // SAFETY: the caller's promise.
            unsafe { status.write(constant) };
        }
        Ok(instruction.size())
    })
}

/// Lists all of `code` in a format, one of WAVELENS_LISTING_*. `code` is bare instructions, or a code object, a bundle
/// or a library, of which the code for the context's target is read. Returns NULL on failure.
///
/// # Safety
///
/// `code` has `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelens_disassemble(
    context: *const Context,
    code: *const c_void,
    size: usize,
    format: u32,
) -> *mut Buffer {
    guard_deep(|| {
        // SAFETY: the caller's promise.
        let (context, input) = unsafe { (Context::from_c(context)?, context::input("<code>", code, size)?) };
        let code = context.code(input);
        let formats = [
            (WAVELENS_LISTING_TEXT, Some(ListingFormat::Text)),
            (WAVELENS_LISTING_JSON, Some(ListingFormat::Json)),
            (WAVELENS_LISTING_ACO, None),
        ];
        let format = choose("listing format", format, &formats)?;
        let text = parallel::to_string(|destination| {
            // A library starts no threads in its host.
            let destination = Destination { threads: NonZero::new(1), ..destination };
            match format {
                Some(format) => code.list(Listing { format, ..Listing::default() }, destination),
                None => code.list_as_aco(destination),
            }
        });
        Ok(Buffer::hand_out(text?))
    })
}
