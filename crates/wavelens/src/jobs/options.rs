//! What a caller says about how code is read.

use std::fmt::Debug;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use wavelens_assembler as assembler;
use wavelens_isa::{Target, Wave};
use wavelens_object::Options;
use wavelens_object::code_object::LaunchSize;
use wavelens_object::select::Pattern;

/// How [`Code`](crate::Code) is read, and which of it is meant.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// Selects among a file's targets, and says what text and bare instructions are for.
    pub target: Option<Target>,
    /// Overrides each kernel's wave size.
    pub wave: Option<Wave>,
    /// Only the functions that fit this best.
    pub kernel: Option<Pattern>,
    /// What the kernels are launched with, which decides their occupancy. What it leaves open is read from the `.json`
    /// beside a binary of Triton's.
    pub launch: LaunchSize,
    /// What the bytes are.
    pub read_as: ReadAs,
    /// Where `.include` and `.incbin` look, after the working folder and that of the source.
    pub include_folders: Vec<PathBuf>,
    /// Symbols that are set before the first line of source.
    pub definitions: Vec<(String, i64)>,
    /// Instruction traces of this code, whose figures a listing or a report shows. A capture brings its own.
    pub traces: Vec<PathBuf>,
    /// How many threads a job uses where no [`Destination`](crate::parallel::Destination) says; by default, one for
    /// each core.
    pub threads: Option<NonZero<usize>>,
    /// Who hears of warnings and progress.
    pub observer: Option<Arc<dyn Observer>>,
}

/// What the bytes of a file are taken for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReadAs {
    /// Whatever they look like.
    #[default]
    Anything,
    /// A code object or a container if they start like one, and otherwise bare instructions; never text.
    Binary,
    /// Bare instructions.
    Raw,
    /// Words or bytes in hexadecimal.
    Hex,
}

/// Hears how a job is going. Any of the job's threads may call it.
#[allow(unused_variables)]
pub trait Observer: Debug + Send + Sync {
    /// Something does not stop the job, but its user should know. The message is one line, free of control characters.
    fn warning(&self, message: &str) {}

    /// This many bytes of all the files have been read.
    fn progress(&self, bytes: u64) {}
}

impl ReadOptions {
    pub(super) fn for_objects(&self) -> Options {
        Options { target: self.target, wave: self.wave }
    }

    /// The part of them that says how source is assembled.
    pub fn for_assembler(&self) -> assembler::Options {
        assembler::Options {
            target: self.target,
            wave: self.wave,
            include_folders: self.include_folders.clone(),
            definitions: self.definitions.clone(),
            ..assembler::Options::default()
        }
    }

    pub(super) fn warn(&self, message: impl ToString) {
        if let Some(observer) = &self.observer {
            observer.warning(&message.to_string());
        }
    }
}
