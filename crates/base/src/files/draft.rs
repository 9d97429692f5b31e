//! A file that has no name until it is whole, so that nothing of it outlives the program.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

use super::access::Access;

pub(super) struct Draft {
    pub file: File,
    /// Where it will go.
    pub place: PathBuf,
}

impl Draft {
    /// The path has no loop of links.
    pub fn new(path: &Path) -> io::Result<Draft> {
        // A symbolic link stays a link: the file behind it is replaced, or made.
        let mut place = std::path::absolute(path)?;
        while let Ok(next) = fs::read_link(&place) {
            place.pop();
            place.push(next);
        }
        Ok(Draft { file: tempfile::tempfile_in(folder_of(&place)?)?, place })
    }

    pub fn put_in_place(&self, access: &Access) -> io::Result<()> {
        access.give(&self.file)?;
        // Only a file with a name can take the place of another, and no interrupt may come while it has that name.
        without_interrupts(|| {
            let named = self.linked().or_else(|_| self.copied(access))?;
            Ok(named.persist(&self.place)?)
        })
    }

    /// Linux can name it, on most file systems.
    fn linked(&self) -> io::Result<TempPath> {
        #[cfg(target_os = "linux")]
        {
            use nix::fcntl::{AT_FDCWD, AtFlags};
            let own = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&self.file));
            let link = |to: &Path| Ok(nix::unistd::linkat(AT_FDCWD, &*own, AT_FDCWD, to, AtFlags::AT_SYMLINK_FOLLOW)?);
            Ok(self.beside(link)?.1)
        }
        #[cfg(not(target_os = "linux"))]
        Err(io::ErrorKind::Unsupported.into())
    }

    fn copied(&self, access: &Access) -> io::Result<TempPath> {
        let (mut copy, path) = self.beside(|path| File::create_new(path))?;
        // Before, so that nobody else reads it meanwhile; and after, since a write drops the set-ID bits.
        access.give(&copy)?;
        (&self.file).rewind()?;
        io::copy(&mut &self.file, &mut copy)?;
        access.give(&copy)?;
        Ok(path)
    }

    fn beside<T>(&self, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, TempPath)> {
        Ok(Builder::new().prefix("wavelens-").suffix(".part").make_in(folder_of(&self.place)?, make)?.into_parts())
    }
}

fn folder_of(place: &Path) -> io::Result<&Path> {
    Ok(place.parent().ok_or(io::ErrorKind::IsADirectory)?)
}

/// A signal to this thread waits until `job` is done.
#[cfg(unix)]
fn without_interrupts(job: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    use nix::sys::signal::{SigSet, SigmaskHow, Signal::*};
    let before = SigSet::from_iter([SIGINT, SIGTERM, SIGHUP, SIGQUIT]).thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let done = job();
    before.thread_set_mask()?;
    done
}

#[cfg(not(unix))]
fn without_interrupts(job: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    job()
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Write;
    use std::os::unix::fs::PermissionsExt;

    use super::super::inputs::Seen;
    use super::*;

    #[test]
    fn a_draft_that_cannot_be_linked_is_copied() {
        let folder = tempfile::tempdir().unwrap();
        let place = folder.path().join("out");
        fs::write(&place, "old").unwrap();
        fs::set_permissions(&place, PermissionsExt::from_mode(0o4750)).unwrap();
        // A file that has lost its name, as on NFS.
        let mut draft = Draft { file: tempfile::NamedTempFile::new_in(&folder).unwrap().into_file(), place };
        draft.file.write_all(b"new").unwrap();
        assert!(draft.linked().is_err());

        draft.put_in_place(&Access::Kept(Seen::at(&draft.place).unwrap())).unwrap();
        assert_eq!(fs::read(&draft.place).unwrap(), b"new");
        assert_eq!(fs::metadata(&draft.place).unwrap().permissions().mode() & 0o7777, 0o4750);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}
