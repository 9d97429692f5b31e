//! The jobs that give a changed copy of one file.

use std::fmt;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use wavelens_base::wording::counted;
use wavelens_base::{Error, Output, Result};
use wavelens_edit::patch::{self, Patched};
use wavelens_edit::repair::Source;
use wavelens_object::Input;

use super::read::{Wanted, job_of, whole};
use super::{Code, Item, ReadAs, ReadOptions};
use crate::check::Checker;
use crate::check::report::Job;

/// A file after [`Code::fix`].
#[derive(Debug)]
pub struct Repaired {
    /// The whole new file, and warnings, such as of repairs that could not be made. Source keeps its encoding and its
    /// line breaks.
    pub file: Patched,
    /// How many instructions were added or changed.
    pub edits: usize,
    /// The repaired source, if it was source.
    assembled: Option<Job>,
    /// The file that it is a copy of, as the caller named it.
    original: PathBuf,
    options: ReadOptions,
}

impl Repaired {
    /// The repaired code, in which a check finds what is left. A binary is copied into memory for that.
    pub fn code(&self) -> Result<Code> {
        let name = self.original.to_string_lossy();
        let item = match (&self.assembled, &self.file.bytes) {
            (Some(job), _) => Item::Read(job.clone()),
            (None, Some(bytes)) => Item::Input(Input::from_bytes(&name, bytes.to_bytes()?)),
            (None, None) => return Err(Error::usage("the repairs could not be made").in_file(name)),
        };
        Ok(Code { items: vec![item], options: self.options.clone() })
    }

    /// Writes the file, and gives the repaired code. `path` may be that of the original, or `-` for standard output.
    pub fn save(self, path: impl AsRef<Path>) -> Result<Code> {
        let (path, bytes) = (path.as_ref(), self.file.into_rope()?);
        let mut output = Output::create_like(path, &self.original)?;
        let is_file = output.replaces_a_file();
        bytes.write_to(&mut output)?;
        output.finish()?;
        let item = match self.assembled {
            Some(job) => Item::Read(job),
            None if is_file => Item::Path(path.into()),
            None => Item::Input(Input::from_bytes(&path.to_string_lossy(), bytes.to_bytes()?)),
        };
        Ok(Code { items: vec![item], options: self.options })
    }
}

/// Such as `2 instructions added or changed`.
impl fmt::Display for Repaired {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} added or changed", counted(self.edits, "instruction"))
    }
}

impl Code {
    /// Repairs every error and warning that can be repaired, in a copy of one binary or source.
    pub fn fix(&self, checker: &Checker) -> Result<Repaired> {
        let ((original, input), options) = (self.only_file("repaired")?, self.options.clone());
        if options.read_as == ReadAs::Anything && Source::is_repaired_in(&input) {
            let fixed = self.assemble(&input)?.fix(checker, &options.for_assembler(), options.kernel.as_ref())?;
            let diagnostics = fixed.unrepaired.iter().map(|unrepaired| unrepaired.diagnostic()).collect();
            let reports = vec![patch::Report { sources: fixed.source.map().clone(), diagnostics }];
            let file = Patched { bytes: Some(Bytes::from(fixed.text_like(&input)).into()), reports };
            return Ok(Repaired { file, edits: fixed.edits, assembled: Some(job_of(fixed.source)), original, options });
        }
        let jobs = self.chosen(whole(self.objects_in(&input, Wanted::Instructions)));
        let fixed = checker.fix_binary(&input, jobs.map(|job| Ok(job?.selection)), options.for_objects())?;
        Ok(Repaired { file: fixed.patched, edits: fixed.edits, assembled: None, original, options })
    }

    /// Puts edited source into a copy of one binary. Each source starts as what [`Code::write_source`] wrote of it.
    pub fn patch(&self, sources: &[Input]) -> Result<Patched> {
        if self.options.kernel.is_some() {
            return Err(Error::usage("a patch changes whatever its source changes, so it takes no kernel's name"));
        }
        patch::with_source(&self.only_file("patched")?.1, sources, &self.options.for_assembler())
    }

    fn only_file(&self, done: &str) -> Result<(PathBuf, Input)> {
        match &self.items[..] {
            [Item::Path(path)] => Ok((path.clone(), Input::open(path)?)),
            [Item::Input(input)] => Ok((input.name().into(), input.clone())),
            _ => Err(Error::usage(format_args!("only one whole file can be {done} at a time"))),
        }
    }
}
