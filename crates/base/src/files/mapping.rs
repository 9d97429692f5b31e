//! Files that are mapped into memory, and what happens when one of them shrinks.

#![allow(unsafe_code, reason = "mapping files")]

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::inputs::Seen;
use crate::Error;

/// All of a file's bytes. A clone shares them.
#[derive(Clone, Debug)]
pub struct Mapping(pub(super) Arc<Mapped>);

#[derive(Debug)]
pub(super) struct Mapped {
    bytes: memmap2::Mmap,
    file: Option<Seen>,
}

/// For the address at which each mapping starts: where it ends, and what to say if its file shrinks.
fn mappings() -> MutexGuard<'static, BTreeMap<usize, (usize, String)>> {
    static MAPPINGS: Mutex<BTreeMap<usize, (usize, String)>> = Mutex::new(BTreeMap::new());
    MAPPINGS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What is said of a mapped file that another program has written to.
pub(super) fn changed(name: impl std::fmt::Display) -> Error {
    Error::damaged("the file shrank or changed while it was read").in_file(name)
}

impl Mapping {
    /// Maps the file that was opened at `path`.
    pub fn new(file: &File, path: &Path) -> io::Result<Mapping> {
        // SAFETY: the mapping is only read, and `Output` replaces files without writing to them. Another program that
        // changes the file meanwhile is the price of not copying gigabytes, and ends the job with an error.
        let bytes = unsafe { memmap2::Mmap::map(file) }?;
        let range = bytes.as_ptr_range();
        mappings().insert(range.start.addr(), (range.end.addr(), format!("error: {}\n", changed(path.display()))));
        Ok(Mapping(Arc::new(Mapped { bytes, file: Seen::new(path, file.metadata()?) })))
    }

    /// Opens the file again, if it is still at its path. To keep it open would limit how many can be mapped.
    pub fn reopen(&self) -> Option<File> {
        let mapped = self.0.file.as_ref()?;
        let file = File::open(&mapped.path).ok()?;
        Seen::new(&mapped.path, file.metadata().ok()?)?.is(mapped).then_some(file)
    }

    /// Where `part` lies in the file, if it is a slice of these bytes.
    pub fn range_of(&self, part: &[u8]) -> Option<Range<u64>> {
        let offset = part.as_ptr().addr().checked_sub(self.0.bytes.as_ptr().addr())?;
        (offset + part.len() <= self.0.bytes.len()).then(|| offset as u64..(offset + part.len()) as u64)
    }

    /// Gives back the memory of a part that has been read. The bytes stay readable.
    #[cfg_attr(not(unix), allow(unused_variables))]
    pub fn release(&self, part: &[u8]) {
        #[cfg(unix)]
        if let Some(range) = self.range_of(part) {
            let advice = memmap2::UncheckedAdvice::DontNeed;
            // SAFETY: the range is inside the mapping, which is shared and read-only, so its pages come back from the
            // file as they were. If the advice is refused, they only stay in memory.
            let _ = unsafe { self.0.bytes.unchecked_advise_range(advice, range.start as usize, part.len()) };
        }
    }
}

impl AsRef<[u8]> for Mapping {
    fn as_ref(&self) -> &[u8] {
        &self.0.bytes
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        mappings().remove(&self.bytes.as_ptr().addr());
    }
}

/// From now on, reading a page that a mapped file has lost ends the program with a message and status 2.
pub fn exit_if_a_file_shrinks() {
    #[cfg(unix)]
    bus_error::catch();
}

#[cfg(unix)]
mod bus_error {
    use std::ffi::{c_int, c_void};
    use std::sync::OnceLock;

    use nix::libc;
    use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal::SIGBUS, raise, sigaction};

    static BEFORE: OnceLock<Option<SigAction>> = OnceLock::new();

    pub fn catch() {
        let action = SigAction::new(SigHandler::SigAction(handle), SaFlags::SA_ONSTACK, SigSet::empty());
        // SAFETY: the handler allocates nothing. Its thread does not hold the lock that it takes, since no mapped byte
        // is read under that lock.
        BEFORE.get_or_init(|| unsafe { sigaction(SIGBUS, &action) }.ok());
    }

    extern "C" fn handle(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
        // SAFETY: the system describes the signal there.
        let address = unsafe { (*info).si_addr() }.addr();
        // Held to the end, so that only one thread speaks.
        let mappings = super::mappings();
        if let Some((_, (_, message))) = mappings.range(..=address).next_back().filter(|(_, (end, _))| address < *end) {
            _ = nix::unistd::write(std::io::stderr(), message.as_bytes());
            // SAFETY: it ends the program without running any more of it.
            unsafe { libc::_exit(2) };
        }
        let default = SigAction::new(SigHandler::SigDfl, SaFlags::empty(), SigSet::empty());
        // SAFETY: the signal is not about a file of ours, and goes to the handler that would have had it.
        _ = unsafe { sigaction(SIGBUS, BEFORE.get().and_then(Option::as_ref).unwrap_or(&default)) };
        _ = raise(SIGBUS);
    }
}
