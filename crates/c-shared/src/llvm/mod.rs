//! Hands other architectures on to the LLVM that this library has displaced.

#[cfg_attr(not(any(target_os = "linux", target_os = "freebsd")), path = "not_preloaded.rs")]
mod loaded;

use std::ffi::{CStr, c_char, c_int, c_void};

use loaded::Library;

use crate::{Callback, Request};

type Text = *const c_char;
type Create = unsafe extern "C" fn(Text, Text, Text, *mut c_void, c_int, Callback, Callback) -> *mut c_void;

/// One of LLVM's own contexts.
pub struct Context {
    inner: *mut c_void,
    set_options: unsafe extern "C" fn(*mut c_void, u64) -> c_int,
    instruction: unsafe extern "C" fn(*mut c_void, *mut u8, u64, u64, *mut c_char, usize) -> usize,
    dispose: unsafe extern "C" fn(*mut c_void),
    /// Keeps those functions loaded.
    _library: Library,
}

impl Context {
    /// Asks each LLVM in the process: there may be several, and only the caller's need have set up the target.
    ///
    /// # Safety
    ///
    /// The request is one that LLVM may be given.
    pub unsafe fn new(request: Request) -> Option<Context> {
        let is_wavelens = |library: &Library| library.find(c"wavelens_version").is_some();
        // SAFETY: the caller's promise.
        loaded::libraries().filter(|library| !is_wavelens(library)).find_map(|it| unsafe { Context::ask(it, request) })
    }

    unsafe fn ask(library: Library, request: Request) -> Option<Context> {
        let Request { triple, cpu, features, info, tag_type, callbacks: [operand, symbol] } = request;
        let [triple, cpu, features] = [triple, cpu, features].map(|it| if it.is_null() { c"".as_ptr() } else { it });
        // SAFETY: the types are those of `llvm-c/Disassembler.h`, and the request is the caller's promise.
        unsafe {
            let create: Create = function(&library, c"LLVMCreateDisasmCPUFeatures")?;
            let set_options = function(&library, c"LLVMSetDisasmOptions")?;
            let instruction = function(&library, c"LLVMDisasmInstruction")?;
            let dispose = function(&library, c"LLVMDisasmDispose")?;
            let inner = create(triple, cpu, features, info, tag_type, operand, symbol);
            (!inner.is_null()).then(|| Context { inner, set_options, instruction, dispose, _library: library })
        }
    }

    pub fn set_options(&self, options: u64) -> c_int {
        // SAFETY: the context is alive.
        unsafe { (self.set_options)(self.inner, options) }
    }

    /// # Safety
    ///
    /// As for `LLVMDisasmInstruction`.
    pub unsafe fn disassemble(&self, bytes: *mut u8, size: u64, address: u64, out: *mut c_char, room: usize) -> usize {
        // SAFETY: the context is alive, and the rest is the caller's promise.
        unsafe { (self.instruction)(self.inner, bytes, size, address, out, room) }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: nothing uses the context after this.
        unsafe { (self.dispose)(self.inner) }
    }
}

/// # Safety
///
/// `F` is a pointer to a function of that name's type.
unsafe fn function<F>(library: &Library, name: &CStr) -> Option<F> {
    // SAFETY: the caller's promise.
    library.find(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
}
