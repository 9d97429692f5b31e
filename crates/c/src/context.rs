//! Contexts, and the code that calls pass to them.

use std::ffi::{c_char, c_void};
use std::num::NonZero;

use wavelens::isa::{Target, Wave};
use wavelens::{Bytes, Code, Input, ReadAs, ReadOptions};

use crate::boundary::{self, Failure, guard};

/// A target. It never changes, so any number of threads may use it at once.
pub struct Context {
    pub(crate) target: Target,
    /// `None` leaves each kernel its own.
    pub(crate) wave: Option<Wave>,
}

/// The version of the library, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn wavelens_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Makes a context for a target such as "gfx1100", "gfx90a:xnack+" or "navi21". `wave` is 32 or 64, or 0 for each
/// kernel's own size, and else the target's. Returns NULL on failure.
///
/// # Safety
///
/// `target` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelens_context_new(target: *const c_char, wave: u32) -> *mut Context {
    guard(|| {
        // SAFETY: the caller's promise.
        let target: Target = unsafe { boundary::text(target) }.parse()?;
        let wave = (wave != 0).then(|| Wave::from_lanes(wave).ok_or("a wave has 32 or 64 lanes")).transpose()?;
        let target = wave.map_or(Ok(target), |wave| target.with_wave(wave))?;
        Ok(Box::into_raw(Box::new(Context { target, wave })))
    })
}

/// Frees a context.
///
/// # Safety
///
/// `context` is NULL, or a context that nothing uses any more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelens_context_free(context: *mut Context) {
    // SAFETY: it came from `Box::into_raw`.
    drop((!context.is_null()).then(|| unsafe { Box::from_raw(context) }));
}

impl Context {
    /// # Safety
    ///
    /// `context` is NULL, or lives for `'a`.
    #[inline]
    pub(crate) unsafe fn from_c<'a>(context: *const Context) -> Result<&'a Context, Failure> {
        // SAFETY: the caller's promise.
        Ok(unsafe { context.as_ref() }.ok_or("the context is NULL")?)
    }

    /// The code for this target in a code object or a container; any other bytes are bare code.
    pub(crate) fn code(&self, input: Input) -> Code {
        Code::of_input(input, self.read_options())
    }

    pub(crate) fn read_options(&self) -> ReadOptions {
        let (target, wave) = (Some(self.target), self.wave);
        // A library starts no threads in its host.
        let threads = NonZero::new(1);
        ReadOptions { target, wave, read_as: ReadAs::Binary, threads, ..ReadOptions::default() }
    }
}

/// A copy of the caller's bytes.
///
/// # Safety
///
/// As for [`boundary::bytes`].
pub(crate) unsafe fn input(name: &str, start: *const c_void, size: usize) -> Result<Input, Failure> {
    // SAFETY: the caller's promise.
    Ok(Input::from_bytes(name, Bytes::copy_from_slice(unsafe { boundary::bytes(start, size) }?)))
}
