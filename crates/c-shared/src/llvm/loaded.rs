//! The shared libraries of this process.
//!
//! `RTLD_NEXT` would not do: a driver is loaded with `RTLD_LOCAL`, which hides its LLVM from a preloaded library.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::NonNull;

/// Stays loaded while this lives.
pub struct Library(NonNull<c_void>);

/// Each library that is loaded already, in the order of loading.
pub fn libraries() -> impl Iterator<Item = Library> {
    unsafe extern "C" fn note(info: *mut libc::dl_phdr_info, _: usize, names: *mut c_void) -> c_int {
        // SAFETY: the loader passes a whole record, and the pointer that it was given below.
        unsafe {
            let name = (*info).dlpi_name;
            (*names.cast::<Vec<CString>>()).extend((!name.is_null()).then(|| CStr::from_ptr(name).to_owned()));
        }
        0
    }
    let mut names: Vec<CString> = Vec::new();
    // SAFETY: `note` takes `names` for what it is. It only copies, since the loader holds a lock meanwhile.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut names).cast()) };
    // The program itself has no name.
    names.into_iter().filter(|name| !name.is_empty()).filter_map(|name| {
        // SAFETY: with `RTLD_NOLOAD` nothing is loaded, so no code runs.
        found(unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }).map(Library)
    })
}

impl Library {
    /// The address of a symbol in it, or in a library that it needs.
    pub fn find(&self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: the handle is open.
        found(unsafe { libc::dlsym(self.0.as_ptr(), name.as_ptr()) })
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and is closed once.
        unsafe { libc::dlclose(self.0.as_ptr()) };
    }
}

/// Leaves no error behind for the host's own `dlerror` to find.
fn found(address: *mut c_void) -> Option<NonNull<c_void>> {
    // SAFETY: it has no conditions.
    unsafe { libc::dlerror() };
    NonNull::new(address)
}
