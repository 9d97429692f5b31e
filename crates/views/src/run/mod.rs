//! Shows what a run did: its counts, the steps of a wave, and how two builds' results differ.

mod columns;
mod counts;
mod difference;
mod steps;

use std::fmt;
use std::sync::Arc;

pub use counts::Counted;
pub(crate) use counts::members;
pub use difference::{Difference, Mismatch, Value};
use serde::Serialize;
pub use steps::StepWriter;
use wavelens_base::names::{file_name, printable};
use wavelens_edit::repair::Source;
use wavelens_emulator::observe::Place;
use wavelens_isa::Diagnostic;
use wavelens_object::CodeObject;

use crate::findings::Located;

/// The code that ran.
#[derive(Clone, Debug)]
pub struct Build {
    /// Its code object.
    pub object: CodeObject,
    /// The assembly that it was made from, if that was the input.
    pub source: Option<Arc<Source>>,
}

/// An instruction of a build, as a reader finds it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Spot {
    /// Its address, as a listing shows it.
    pub address: u64,
    /// Its line, if the input was assembly or a pasted listing.
    pub line: Option<usize>,
    /// The instruction.
    pub text: String,
    /// The file that a compiler made it from.
    pub source_file: Option<String>,
    /// The line in that file.
    pub source_line: Option<usize>,
}

impl Build {
    /// Looks an instruction up.
    pub fn spot(&self, (section, address): Place) -> Spot {
        let Located { location, compiled_from, .. } =
            Located::at(&self.object, self.source.as_deref(), section, address, Diagnostic::error("", ""));
        let source_line = compiled_from.as_ref().and_then(|from| from.position).map(|(line, _)| line);
        let (line, source_file) = (location.position.map(|(line, _)| line), compiled_from.map(|from| from.file));
        Spot { address, line, text: location.text, source_file, source_line }
    }
}

impl Spot {
    /// Such as `0x1a04` or `line 7`.
    fn place(&self) -> String {
        self.line.map_or_else(|| format!("{:#x}", self.address), |line| format!("line {line}"))
    }

    /// Such as `saxpy.hip:14`.
    fn source(&self) -> Option<String> {
        let name = file_name(self.source_file.as_ref()?);
        Some(format!("{}:{}", printable(name.as_bytes()), self.source_line?))
    }
}

/// The instruction, with its source line as a comment.
impl fmt::Display for Spot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(self.text.as_bytes()))?;
        self.source().map_or(Ok(()), |source| write!(f, "  ; {source}"))
    }
}
