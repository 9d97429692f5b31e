//! On macOS and Windows an import names its library, so this one displaces no LLVM, and has none to look for.

use std::ffi::{CStr, c_void};
use std::ptr::NonNull;

pub enum Library {}

pub fn libraries() -> impl Iterator<Item = Library> {
    std::iter::empty()
}

impl Library {
    pub fn find(&self, _: &CStr) -> Option<NonNull<c_void>> {
        match *self {}
    }
}
