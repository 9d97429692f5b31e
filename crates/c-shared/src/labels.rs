//! The block labels that ACO passes as a C++ `std::vector<llvm::SymbolInfoTy>`.

use std::ffi::c_void;
use std::slice;
use std::sync::OnceLock;

/// A `std::vector`, in libstdc++ and in libc++.
#[repr(C)]
struct Vector {
    begin: *const Symbol,
    end: *const Symbol,
}

/// `llvm::SymbolInfoTy` of LLVM 15 to 22, where a pointer has 64 bits.
#[repr(C)]
struct Symbol {
    address: u64,
    name: *const u8,
    name_length: usize,
    /// Differs by version, and has padding.
    rest: std::mem::MaybeUninit<[u8; 24]>,
}

pub struct Labels {
    vector: *const Vector,
    /// By address. LLVM does not read the vector before the first branch, so a caller may fill it late.
    sorted: OnceLock<Vec<(u64, *const [u8])>>,
}

impl Labels {
    /// `None` for NULL, and where the layout is not known.
    ///
    /// # Safety
    ///
    /// `info` is NULL or such a vector. It and its names outlive the result, and do not change after the first look-up.
    pub unsafe fn new(info: *const c_void) -> Option<Labels> {
        let is_known = !info.is_null() && cfg!(target_pointer_width = "64");
        is_known.then(|| Labels { vector: info.cast(), sorted: OnceLock::new() })
    }

    /// The first label at `address`; empty blocks share theirs with the next.
    pub fn at(&self, address: u64) -> Option<&[u8]> {
        let sorted = self.sorted.get_or_init(|| self.read());
        let &(found, name) = sorted.get(sorted.partition_point(|&(start, _)| start < address))?;
        // SAFETY: the promise to `new`.
        (found == address).then(|| unsafe { &*name })
    }

    fn read(&self) -> Vec<(u64, *const [u8])> {
        // SAFETY: the promise to `new`.
        let Vector { begin, end } = unsafe { self.vector.read() };
        let size = end.addr().saturating_sub(begin.addr());
        // Another size shows a layout that has changed. Branches then print their offsets.
        if size == 0 || size % size_of::<Symbol>() != 0 {
            return Vec::new();
        }
        // SAFETY: the promise to `new`.
        let symbols = unsafe { slice::from_raw_parts(begin, size / size_of::<Symbol>()) };
        let named = symbols.iter().filter(|symbol| !symbol.name.is_null() && symbol.name_length > 0);
        let mut sorted: Vec<_> =
            named.map(|it| (it.address, std::ptr::slice_from_raw_parts(it.name, it.name_length))).collect();
        sorted.sort_by_key(|&(address, _)| address);
        sorted
    }
}
