//! What crosses the boundary: pointers on their way in, and errors and panics, which stop here.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::LocalKey;
use std::{ptr, slice};

/// Why a call failed.
pub type Failure = Box<dyn std::error::Error>;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Why the last call that failed on this thread did so; empty if none has, and never NULL. The text lasts until
/// another call fails on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn wavelens_last_error() -> *const c_char {
    LAST_ERROR.try_with(|error| error.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs the body of an exported function. If that fails or panics, it keeps the reason and gives NULL or 0.
#[inline(always)]
pub fn guard<T: Default>(body: impl FnOnce() -> Result<T, Failure>) -> T {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(value)) => return value,
        Ok(Err(failure)) => remember(&failure.to_string()),
        Err(panic) => {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            remember(&format!("a fault in wavelens itself: {}", message.unwrap_or("it panicked")));
        }
    }
    T::default()
}

/// As [`guard`], for a body that reads what can nest, such as expressions, metadata and mangled names. If the thread has
/// too little stack left for the deepest that the limits allow, the body runs on a stack of its own.
pub(crate) fn guard_deep<T: Default>(body: impl FnOnce() -> Result<T, Failure>) -> T {
    /// An optimised build needs up to 1 MiB, and one for debugging more.
    const DEEPEST: usize = 4 << 20;
    guard(|| stacker::maybe_grow(DEEPEST, DEEPEST, body))
}

#[cold]
fn remember(message: &str) {
    // A thread that is ending has no place for it.
    _ = LAST_ERROR.try_with(|error| error.replace(c_string(message)));
}

/// Calls `job` with what this thread keeps from call to call, so that contexts need never change.
#[inline(always)]
pub fn with_own<S: Default, T>(key: &'static LocalKey<RefCell<S>>, job: impl FnOnce(&mut S) -> T) -> T {
    let mut spare = None;
    // A thread that is ending has lost its own.
    let own = key.try_with(ptr::from_ref).unwrap_or_else(|_| ptr::from_ref(spare.insert(RefCell::default())));
    // SAFETY: a thread's values are not dropped while it runs `job`. Calling it in one place lets it be inlined.
    job(&mut unsafe { &*own }.borrow_mut())
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', r"\0")).unwrap_or_default()
}

/// The `size` bytes at `start`, which may be NULL if there are none.
///
/// # Safety
///
/// They can be read, and do not change, for `'a`.
#[inline]
pub unsafe fn bytes<'a>(start: *const c_void, size: usize) -> Result<&'a [u8], Failure> {
    match size {
        0 => Ok(&[]),
        _ if start.is_null() => Err("the input is NULL, but its size is not 0".into()),
        _ if size > isize::MAX as usize => Err("the size of the input is negative".into()),
        // SAFETY: the caller's promise.
        _ => Ok(unsafe { slice::from_raw_parts(start.cast(), size) }),
    }
}

/// A C string as text; NULL is empty.
///
/// # Safety
///
/// `start` is NULL, or a string that ends in a NUL and does not change for `'a`.
pub unsafe fn text<'a>(start: *const c_char) -> std::borrow::Cow<'a, str> {
    // SAFETY: the caller's promise.
    if start.is_null() { "".into() } else { unsafe { CStr::from_ptr(start) }.to_string_lossy() }
}

/// Writes as much of `text` as fits, and a NUL.
///
/// # Safety
///
/// `out` is NULL, or has room for `size` bytes.
#[inline]
pub unsafe fn write_text(text: &[u8], out: *mut c_char, size: usize) {
    if !out.is_null() && size > 0 {
        let count = text.len().min(size - 1);
        // SAFETY: `count + 1` is at most `size`, and the caller has no pointer into our own text.
        unsafe {
            ptr::copy_nonoverlapping(text.as_ptr(), out.cast(), count);
            out.add(count).write(0);
        }
    }
}

/// The item of `choices` that a constant of the header stands for.
pub(crate) fn choose<T: Copy>(what: &str, constant: u32, choices: &[(u32, T)]) -> Result<T, Failure> {
    let chosen = choices.iter().find(|&&(known, _)| known == constant);
    Ok(chosen.ok_or_else(|| format!("there is no {what} {constant}"))?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_the_last_error() {
        assert_eq!(guard::<usize>(|| panic!("index {} is out of range", std::hint::black_box(7))), 0);
        // SAFETY: no other call fails meanwhile.
        assert_eq!(unsafe { text(wavelens_last_error()) }, "a fault in wavelens itself: index 7 is out of range");
    }
}
