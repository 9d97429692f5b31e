//! Text and bytes that the library hands out.

use std::ptr;

/// Text or bytes. A NUL follows them, so text is a C string.
#[repr(C)]
pub struct Buffer {
    /// The first byte.
    pub data: *mut std::ffi::c_char,
    /// How many there are, without the NUL.
    pub size: usize,
}

impl Buffer {
    pub(crate) fn hand_out(bytes: impl Into<Vec<u8>>) -> *mut Buffer {
        let mut bytes = bytes.into();
        let size = bytes.len();
        bytes.push(0);
        Box::into_raw(Box::new(Buffer { data: Box::into_raw(bytes.into_boxed_slice()).cast(), size }))
    }
}

/// Frees a buffer and its data.
///
/// # Safety
///
/// `buffer` is NULL, or a buffer whose two members are unchanged and that nothing uses any more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelens_buffer_free(buffer: *mut Buffer) {
    if !buffer.is_null() {
        // SAFETY: `hand_out` made both boxes.
        unsafe {
            let Buffer { data, size } = *Box::from_raw(buffer);
            drop(Box::from_raw(ptr::slice_from_raw_parts_mut(data.cast::<u8>(), size + 1)));
        }
    }
}
