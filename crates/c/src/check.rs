//! Findings.

use std::ffi::{CString, c_char, c_void};

use wavelens::check::{Checker, RuleSet, Start};
use wavelens::isa::{Diagnostic, Place, Severity};

use crate::boundary::{c_string, choose, guard_deep};
use crate::{Context, context};

/// Bare code is a kernel or a whole shader: nothing has run before it.
pub const WAVELENS_START_DISPATCH: u32 = 0;
/// It is a function, whose caller may have used any register.
pub const WAVELENS_START_CALL: u32 = 1;
/// It is a piece of something larger, such as a prolog, and may branch out or run off its end.
pub const WAVELENS_START_FRAGMENT: u32 = 2;

/// Worth knowing.
pub const WAVELENS_SEVERITY_NOTE: u32 = 0;
/// May be wrong.
pub const WAVELENS_SEVERITY_WARNING: u32 = 1;
/// Is wrong.
pub const WAVELENS_SEVERITY_ERROR: u32 = 2;

/// One thing that the checker has found. No string is NULL.
#[repr(C)]
pub struct Finding {
    /// The name of the rule, such as "missing-wait".
    pub rule: *const c_char,
    /// What is the matter.
    pub message: *const c_char,
    /// How to repair it; empty if no edit can.
    pub help: *const c_char,
    /// The function, as in the symbol table; empty in bare code.
    pub function: *const c_char,
    /// The address of the instruction; in bare code, its offset.
    pub address: u64,
    /// One of WAVELENS_SEVERITY_*.
    pub severity: u32,
}

/// What a check has found, by function and address.
#[repr(C)]
pub struct Findings {
    /// The first of them.
    pub items: *const Finding,
    /// How many there are.
    pub count: usize,
    /// How many of them are errors.
    pub errors: usize,
}

/// A pointer to this is also one to its first member, which points into the others.
#[repr(C)]
struct Owner {
    findings: Findings,
    items: Vec<Finding>,
    strings: Vec<[CString; 4]>,
}

/// Looks for missing waits, hazards and illegal instructions. `code` is as for wavelens_disassemble. `start`, one of
/// WAVELENS_START_*, says how bare code is entered; a code object says that itself. Returns NULL on failure.
///
/// # Safety
///
/// `code` has `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelens_check(
    context: *const Context,
    code: *const c_void,
    size: usize,
    start: u32,
) -> *mut Findings {
    guard_deep(|| {
        // SAFETY: the caller's promise.
        let (context, input) = unsafe { (Context::from_c(context)?, context::input("<code>", code, size)?) };
        let starts = [
            (WAVELENS_START_DISPATCH, Start::Dispatch),
            (WAVELENS_START_CALL, Start::Call),
            (WAVELENS_START_FRAGMENT, Start::Fragment),
        ];
        let checker = Checker(RuleSet { bare_start: Some(choose("start", start, &starts)?), ..RuleSet::default() });
        let found = context.code(input).check(&checker)?.into_iter();
        let found: Vec<_> = found.map(|(found, _)| (found.function.unwrap_or_default(), found.diagnostic)).collect();
        Ok(hand_out(&found))
    })
}

pub(crate) fn hand_out(found: &[(String, Diagnostic)]) -> *mut Findings {
    let strings: Vec<_> = (found.iter())
        .map(|(function, it)| [it.rule, &it.message, it.help.as_deref().unwrap_or_default(), function].map(c_string))
        .collect();
    let item = |((_, diagnostic), strings): (&(String, Diagnostic), &[CString; 4])| {
        let [rule, message, help, function] = strings.each_ref().map(|text| text.as_ptr());
        let address = if let Some(Place::Address(address)) = diagnostic.place { address } else { 0 };
        let severity = match diagnostic.severity {
            Severity::Note => WAVELENS_SEVERITY_NOTE,
            Severity::Warning => WAVELENS_SEVERITY_WARNING,
            Severity::Error => WAVELENS_SEVERITY_ERROR,
        };
        Finding { rule, message, help, function, address, severity }
    };
    let items: Vec<_> = found.iter().zip(&strings).map(item).collect();
    let errors = items.iter().filter(|item| item.severity == WAVELENS_SEVERITY_ERROR).count();
    let findings = Findings { items: items.as_ptr(), count: items.len(), errors };
    Box::into_raw(Box::new(Owner { findings, items, strings })).cast()
}

/// Frees findings and their strings.
///
/// # Safety
///
/// `findings` is NULL, or came from wavelens_check or wavelens_run and nothing uses it any more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelens_findings_free(findings: *mut Findings) {
    // SAFETY: `hand_out` made it from a boxed `Owner`.
    drop((!findings.is_null()).then(|| unsafe { Box::from_raw(findings.cast::<Owner>()) }));
}
