//! `libwavelens_c.so`: the C interface of wavelens, and LLVM's disassembler interface (`llvm-c/Disassembler.h`) under
//! LLVM's own names, so that preloading the library is enough to take LLVM's place.

#![allow(unsafe_code, reason = "all of this crate is the boundary to C")]

mod labels;
mod llvm;
mod native;

use std::ffi::{c_char, c_int, c_void};

use interface::boundary::{self, guard};
use native::Native;

/// What an `LLVMDisasmContextRef` of ours points to.
pub enum Disassembler {
    /// For a processor that wavelens knows.
    Native(Native),
    /// For any other.
    Llvm(llvm::Context),
}

/// `LLVMOpInfoCallback` or `LLVMSymbolLookupCallback`. LLVM calls neither for AMD GPUs.
type Callback = *const c_void;

/// The arguments with which a context is made.
#[derive(Clone, Copy)]
pub struct Request {
    triple: *const c_char,
    cpu: *const c_char,
    features: *const c_char,
    info: *mut c_void,
    tag_type: c_int,
    callbacks: [Callback; 2],
}

impl Request {
    /// # Safety
    ///
    /// As for [`LLVMCreateDisasmCPUFeatures`].
    unsafe fn fulfil(self) -> *mut Disassembler {
        guard(|| {
            // SAFETY: the caller's promises.
            let made = unsafe {
                let [triple, cpu, features] = [self.triple, self.cpu, self.features].map(|text| boundary::text(text));
                (Native::new(&triple, &cpu, &features, self.info).map(Disassembler::Native))
                    .or_else(|| llvm::Context::new(self).map(Disassembler::Llvm))
                    .ok_or_else(|| {
                        format!("neither wavelens nor an LLVM in this process knows `{cpu}` of `{triple}`")
                    })?
            };
            Ok(Box::into_raw(Box::new(made)))
        })
    }
}

/// Makes a context; NULL if neither wavelens nor an LLVM in the process knows the target.
///
/// # Safety
///
/// The first three are C strings. With Mesa's triple, `info` is NULL or a `std::vector<llvm::SymbolInfoTy>` that lives as
/// long as the context.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LLVMCreateDisasmCPUFeatures(
    triple: *const c_char,
    cpu: *const c_char,
    features: *const c_char,
    info: *mut c_void,
    tag_type: c_int,
    operand_callback: Callback,
    symbol_callback: Callback,
) -> *mut Disassembler {
    let callbacks = [operand_callback, symbol_callback];
    // SAFETY: the caller's promises.
    unsafe { Request { triple, cpu, features, info, tag_type, callbacks }.fulfil() }
}

/// The same, with no features.
///
/// # Safety
///
/// As for [`LLVMCreateDisasmCPUFeatures`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LLVMCreateDisasmCPU(
    triple: *const c_char,
    cpu: *const c_char,
    info: *mut c_void,
    tag_type: c_int,
    operand_callback: Callback,
    symbol_callback: Callback,
) -> *mut Disassembler {
    // Not a call by name, which the dynamic linker may bind to LLVM's function.
    let callbacks = [operand_callback, symbol_callback];
    // SAFETY: the caller's promises.
    unsafe { Request { triple, cpu, features: c"".as_ptr(), info, tag_type, callbacks }.fulfil() }
}

/// The same, for the processor that the triple implies.
///
/// # Safety
///
/// As for [`LLVMCreateDisasmCPUFeatures`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LLVMCreateDisasm(
    triple: *const c_char,
    info: *mut c_void,
    tag_type: c_int,
    operand_callback: Callback,
    symbol_callback: Callback,
) -> *mut Disassembler {
    let (none, callbacks) = (c"".as_ptr(), [operand_callback, symbol_callback]);
    // SAFETY: the caller's promises.
    unsafe { Request { triple, cpu: none, features: none, info, tag_type, callbacks }.fulfil() }
}

/// Gives 1 if all the options are taken, else 0.
///
/// # Safety
///
/// `context` is NULL or a live context.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LLVMSetDisasmOptions(context: *mut Disassembler, options: u64) -> c_int {
    // SAFETY: the caller's promise.
    match unsafe { context.as_ref() } {
        Some(Disassembler::Native(_)) => Native::takes(options).into(),
        Some(Disassembler::Llvm(context)) => context.set_options(options),
        None => 0,
    }
}

/// Writes a tab, the instruction at `bytes` and a NUL, cut to fit, and gives the instruction's size. If it is unknown
/// or cut short, gives 0 and leaves `out` alone.
///
/// # Safety
///
/// `context` is NULL or a live context. `bytes` has `size` bytes, and `out` has room for `out_size`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LLVMDisasmInstruction(
    context: *mut Disassembler,
    bytes: *mut u8,
    size: u64,
    address: u64,
    out: *mut c_char,
    out_size: usize,
) -> usize {
    // SAFETY: the caller's promises.
    guard(|| unsafe {
        Ok(match context.as_ref() {
            Some(Disassembler::Native(native)) => {
                let code = boundary::bytes(bytes.cast(), size.min(native::LONGEST) as usize)?;
                native.disassemble(code, address, out, out_size)
            }
            Some(Disassembler::Llvm(context)) => context.disassemble(bytes, size, address, out, out_size),
            // ACO does not look whether it got a context.
            None => 0,
        })
    })
}

/// Frees a context.
///
/// # Safety
///
/// `context` is NULL, or a context that nothing uses any more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LLVMDisasmDispose(context: *mut Disassembler) {
    // SAFETY: it came from `Box::into_raw`.
    drop((!context.is_null()).then(|| unsafe { Box::from_raw(context) }));
}
