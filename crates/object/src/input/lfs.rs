//! The few lines that a checkout has in the place of a large file that Git LFS has not fetched.

use wavelens_base::Error;

pub fn is_pointer(bytes: &[u8]) -> bool {
    bytes.len() < 1024 && bytes.starts_with(b"version https://git-lfs.github.com/spec/")
}

pub fn refusal() -> Error {
    Error::unsupported("it is a Git LFS pointer, not the file itself; fetch that with `git lfs pull`")
}
