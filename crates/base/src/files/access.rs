//! Who owns a file that is written, and who may use it.

use std::fs::File;
use std::io;

use super::inputs::Seen;

/// What a finished file takes its access from.
pub(super) enum Access<'a> {
    /// The file that it replaces.
    Kept(Seen),
    /// The system's default for new files, less what would show it to others than `readers`. If `original` is a
    /// program, it is one too.
    New { readers: Readers, original: Option<&'a Seen> },
}

/// Who may read a file, besides its owner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(not(unix), allow(dead_code))]
pub(super) enum Readers {
    #[default]
    Everyone,
    Group(u32),
    Nobody,
}

impl Readers {
    /// Those who may read both files.
    pub fn and(self, other: Readers) -> Readers {
        match (self, other) {
            (Readers::Everyone, both) | (both, Readers::Everyone) => both,
            _ if self == other => self,
            _ => Readers::Nobody,
        }
    }
}

#[cfg(not(unix))]
impl Readers {
    pub fn of(_: &Seen) -> Readers {
        Readers::Everyone
    }
}

#[cfg(not(unix))]
impl Access<'_> {
    pub fn give(&self, file: &File) -> io::Result<()> {
        if let Access::Kept(old) = self { file.set_permissions(old.facts.permissions()) } else { Ok(()) }
    }
}

#[cfg(unix)]
mod unix {
    use std::fs::Permissions;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    use xattr::FileExt;

    use super::*;

    const SET_USER_ID: u32 = 0o4000;
    const SET_GROUP_ID: u32 = 0o2000;
    const GROUP: u32 = 0o070;
    const OTHERS: u32 = 0o007;
    const READ: u32 = 0o444;
    const EXECUTE: u32 = 0o111;

    const ACCESS_LIST: &str = "system.posix_acl_access";
    /// They are hashes of the old bytes.
    const STALE_ATTRIBUTES: [&str; 2] = ["security.ima", "security.evm"];

    impl Readers {
        pub(in super::super) fn of(file: &Seen) -> Readers {
            let may_read = |class: u32| file.facts.mode() & class & READ != 0;
            // With an access list, the group's bits are only the most that anyone on the list may do.
            let has_list = || xattr::get_deref(&file.path, ACCESS_LIST).is_ok_and(|list| list.is_some());
            match (may_read(GROUP), may_read(OTHERS)) {
                // A shell keeps a here-document in a private file that has no name.
                _ if file.facts.nlink() == 0 => Readers::Everyone,
                (true, true) => Readers::Everyone,
                (true, false) if !has_list() => Readers::Group(file.facts.gid()),
                _ => Readers::Nobody,
            }
        }
    }

    impl Access<'_> {
        /// Gives it to a file that still has the system's default.
        pub(in super::super) fn give(&self, file: &File) -> io::Result<()> {
            let mode = match self {
                Access::Kept(old) => keep(old, file)?,
                Access::New { readers, original } => {
                    let facts = file.metadata()?;
                    let mode = match *readers {
                        Readers::Everyone => facts.mode(),
                        Readers::Group(group) if group == facts.gid() => facts.mode() & !OTHERS,
                        _ => facts.mode() & !(GROUP | OTHERS),
                    };
                    let runs = original.map_or(0, |original| original.facts.mode() & EXECUTE);
                    mode | runs & (mode & READ) >> 2
                }
            };
            // Some file systems have one mode for all files, and refuse to set even that.
            if mode == file.metadata()?.mode() { Ok(()) } else { file.set_permissions(Permissions::from_mode(mode)) }
        }
    }

    /// Passes on the owner and the attributes of `old`, and gives the mode that goes with them.
    fn keep(old: &Seen, file: &File) -> io::Result<u32> {
        // Only root may give a file away, and only members may give it to a group. What took effect is read back.
        let (user, group) = (old.facts.uid(), old.facts.gid());
        _ = fchown(file, Some(user), Some(group)).or_else(|_| fchown(file, None, Some(group)));
        // After the owner, since a change of that drops a file's capabilities.
        copy_attributes(old, file)?;

        let (now, mut mode) = (file.metadata()?, old.facts.mode());
        if now.uid() != user {
            mode &= !(SET_USER_ID | SET_GROUP_ID);
        }
        if now.gid() != group {
            // The members of the new group may do what they could as others.
            mode &= !(SET_GROUP_ID | GROUP) | (mode & OTHERS) << 3;
        }
        Ok(mode)
    }

    fn copy_attributes(old: &Seen, file: &File) -> io::Result<()> {
        let Some(names) = unless_forbidden(xattr::list_deref(&old.path))? else { return Ok(()) };
        // The folder may have handed one down that the old file did not have.
        _ = file.remove_xattr(ACCESS_LIST);
        for name in names.filter(|name| STALE_ATTRIBUTES.iter().all(|stale| name != stale)) {
            if let Some(value) = unless_forbidden(xattr::get_deref(&old.path, &name))?.flatten() {
                unless_forbidden(file.set_xattr(&name, &value))?;
            }
        }
        Ok(())
    }

    /// Some attributes are root's alone, and some file systems have none.
    fn unless_forbidden<T>(done: io::Result<T>) -> io::Result<Option<T>> {
        match done {
            Err(error) if matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::Unsupported) => {
                Ok(None)
            }
            done => done.map(Some),
        }
    }
}
