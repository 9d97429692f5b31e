//! The metadata in a code object's notes: MessagePack in the file, YAML in source.
//!
//! [`kernels`] and [`Reader`] borrow from the file and skip what is not asked for. [`Value`] is the whole tree.

mod kernels;
mod reader;
mod schema;
mod value;
mod yaml;

use std::fmt;

pub use kernels::{Kernel, Summary, kernels};
pub use reader::{Reader, Token};
pub use value::{Kind, Value};

use wavelens_base::limits;

/// What is wrong with metadata.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// Bytes from the start of the MessagePack, or characters from that of the YAML.
    pub offset: usize,
    /// The cause.
    pub message: String,
}

impl Error {
    #[cold]
    fn new(offset: usize, message: impl Into<String>) -> Error {
        Error { offset, message: message.into() }
    }

    fn check_depth(offset: usize, depth: usize) -> Result<(), Error> {
        limits::METADATA_DEPTH.check(depth as u64).map_err(|refusal| Error::new(offset, refusal.message()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (at byte {} of the metadata)", self.message, self.offset)
    }
}

impl std::error::Error for Error {}
