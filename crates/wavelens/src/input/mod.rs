//! The bytes that a user hands over: a mapped file, standard input, memory, or hex.

pub mod hex;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use crate::{Error, Result, limits};

/// Files up to this size are read: that costs less than a mapping with its page faults.
const LARGEST_READ: u64 = 64 << 10;

/// A file's bytes and its name. A clone shares the bytes.
#[derive(Clone, Debug)]
pub struct Input {
    name: Arc<str>,
    bytes: Bytes,
}

impl Input {
    /// Maps a file. `-` is standard input.
    pub fn open(path: impl AsRef<Path>) -> Result<Input> {
        let path = path.as_ref();
        let (name, bytes) =
            if path == "-" { ("<stdin>".into(), read(io::stdin(), 0)) } else { (path.to_string_lossy(), load(path)) };
        let bytes = bytes.map_err(|error| error.in_file(&name))?;
        Ok(Input::from_bytes(&name, bytes))
    }

    /// Bytes from memory. Messages call them `name`.
    pub fn from_bytes(name: &str, bytes: impl Into<Bytes>) -> Input {
        Input { name: name.into(), bytes: bytes.into() }
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// All of its bytes.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }
}

fn load(path: &Path) -> Result<Bytes> {
    let file = File::open(path)?;
    let facts = file.metadata()?;
    if !facts.is_file() || facts.len() <= LARGEST_READ {
        return read(file, facts.len().min(LARGEST_READ) as usize);
    }
    // SAFETY: the mapping is only read, and `Output` replaces files without writing to them. Another program that
    // changes the file meanwhile is the accepted price of not copying gigabytes.
    #[allow(unsafe_code)]
    let mapping = unsafe { memmap2::Mmap::map(&file) }?;
    Ok(Bytes::from_owner(mapping))
}

fn read(stream: impl Read, expected: usize) -> Result<Bytes, Error> {
    let mut bytes = Vec::with_capacity(expected + 1);
    stream.take(limits::PIPED_BYTES.most + 1).read_to_end(&mut bytes)?;
    limits::PIPED_BYTES.check(bytes.len() as u64)?;
    Ok(bytes.into())
}
