//! The files that a job reads, which its outputs must neither replace nor give away.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use super::access::Readers;
use super::mapping::{self, Mapped, Mapping};
use crate::{Error, ErrorKind, Result};

/// A regular file, as it was when it was looked at.
#[derive(Clone, Debug)]
pub struct Seen {
    pub(super) path: PathBuf,
    pub(super) facts: Metadata,
    identity: Identity,
}

/// What all names of one file have in common.
#[cfg(unix)]
type Identity = (u64, u64);
#[cfg(not(unix))]
type Identity = PathBuf;

impl Seen {
    /// `None` unless it is a regular file.
    pub fn new(path: &Path, facts: Metadata) -> Option<Seen> {
        #[cfg(unix)]
        let identity = (std::os::unix::fs::MetadataExt::dev(&facts), std::os::unix::fs::MetadataExt::ino(&facts));
        #[cfg(not(unix))]
        let identity = path.canonicalize().ok()?;
        facts.is_file().then(|| Seen { path: path.into(), facts, identity })
    }

    /// The file at a path; for `-`, the one from which standard input is redirected.
    pub fn at(path: &Path) -> Option<Seen> {
        Seen::new(path, if path == "-" { behind(io::stdin())? } else { fs::metadata(path).ok()? })
    }

    pub(super) fn is(&self, other: &Seen) -> bool {
        self.identity == other.identity
    }

    /// A file that has grown, as a log does, may still hold what it did.
    fn is_overwritten(&self) -> bool {
        let Some(now) = Seen::at(&self.path).filter(|now| now.is(self)) else { return false };
        let (size, is_touched) = (now.facts.len(), now.facts.modified().ok() != self.facts.modified().ok());
        size < self.facts.len() || size == self.facts.len() && is_touched
    }
}

#[cfg(unix)]
fn behind(stream: impl std::os::fd::AsFd) -> Option<Metadata> {
    fs::File::from(stream.as_fd().try_clone_to_owned().ok()?).metadata().ok()
}

#[cfg(not(unix))]
fn behind<S>(_: S) -> Option<Metadata> {
    None
}

/// Some files that were read.
#[derive(Default)]
pub(super) struct Inputs {
    paths: HashMap<Identity, PathBuf>,
    readers: Readers,
}

impl Inputs {
    pub fn add(&mut self, file: &Seen) {
        self.paths.entry(file.identity.to_owned()).or_insert_with(|| file.path.clone());
        self.readers = self.readers.and(Readers::of(file));
    }

    /// Who may read all of these, and all that the program has read.
    pub fn readers(&self) -> Readers {
        program().as_ref().map_or(self.readers, |program| program.inputs.readers.and(self.readers))
    }

    /// Refuses to replace one of these, or a file that the program has read.
    pub fn check_apart(&self, old: &Seen) -> Result<()> {
        let find = |inputs: &Inputs| inputs.paths.get(&old.identity).cloned();
        let Some(input) = find(self).or_else(|| find(&program().as_ref()?.inputs)) else { return Ok(()) };
        let input = if input == *"-" { "standard input".into() } else { format!("the input {}", input.display()) };
        Err(refusal(format_args!("this output would replace {input}; name another file")))
    }
}

fn refusal(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Io(io::ErrorKind::AlreadyExists), cause)
}

/// What a program that does one job has read so far.
struct Program {
    inputs: Inputs,
    stdout: Option<Seen>,
    /// The files whose bytes would change along with them.
    mapped: Vec<(Seen, Weak<Mapped>)>,
}

fn program() -> MutexGuard<'static, Option<Program>> {
    static PROGRAM: Mutex<Option<Program>> = Mutex::new(None);
    PROGRAM.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn start() {
    let stdout = behind(io::stdout()).and_then(|facts| Seen::new(Path::new("/dev/stdout"), facts));
    program().get_or_insert(Program { inputs: Inputs::default(), stdout, mapped: Vec::new() });
}

/// Counts a file among the inputs of the program, if that has asked for their protection.
pub fn note(file: &Seen, mapping: Option<&Mapping>) -> Result<()> {
    let Some(program) = &mut *program() else { return Ok(()) };
    if program.stdout.as_ref().is_some_and(|stdout| stdout.is(file)) {
        return Err(refusal("standard output is redirected to this input; name another file"));
    }
    program.inputs.add(file);
    program.mapped.extend(mapping.map(|mapping| (file.clone(), Arc::downgrade(&mapping.0))));
    Ok(())
}

/// Refuses a result that may come from two versions of one file.
pub(super) fn check_unchanged() -> Result<()> {
    let Some(program) = &mut *program() else { return Ok(()) };
    if let Some((file, _)) = program.mapped.iter().find(|(file, _)| file.is_overwritten()) {
        return Err(mapping::changed(file.path.display()));
    }
    program.mapped.retain(|(_, mapping)| mapping.strong_count() > 0);
    Ok(())
}
