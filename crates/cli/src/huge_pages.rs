//! Gives glibc's heap huge pages, and keeps it from handing back memory that the next function needs again.
//!
//! First touches and address translation otherwise take a fifth of assembling and a tenth of a listing. mimalloc gains
//! as much, but adds a tenth to the time of a short command.
#![allow(unsafe_code, reason = "these are calls of the C library")]

const PAGE: usize = 2 << 20;
/// The highest threshold that glibc takes. A larger block has a mapping of its own.
const LARGEST_BLOCK: usize = 16 * PAGE;
const BLOCKS: usize = 2;

pub fn ask() {
    // SAFETY: no other thread runs yet. The advice changes no contents, and lies within a block that is ours.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGEST_BLOCK as i32);
        libc::mallopt(libc::M_TRIM_THRESHOLD, (2 * BLOCKS * LARGEST_BLOCK) as i32);
        let size = LARGEST_BLOCK - PAGE / 2;
        for block in [(); BLOCKS].map(|()| libc::malloc(size)).into_iter().filter(|block| !block.is_null()) {
            // A short command stays below the first huge page, and so need not clear it.
            let skipped = (block.addr() + PAGE / 4).next_multiple_of(PAGE) - block.addr();
            libc::madvise(block.byte_add(skipped), (size - skipped) / PAGE * PAGE, libc::MADV_HUGEPAGE);
            libc::free(block);
        }
    }
}
