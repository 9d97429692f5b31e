//! Folders, such as a compiler's cache or an installed package.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use walkdir::WalkDir;
use wavelens_base::Error;

use super::{Contents, Piece};
use crate::Input;

/// The files at any depth that may hold GPU code, by name. Each is a file in its own right, with its path as its name.
///
/// A link is followed only to a file outside the folder, and only the first link to it, so nothing comes twice.
pub(crate) fn files(folder: &Path) -> Contents {
    let root: Arc<Path> = folder.canonicalize().unwrap_or_default().into();
    let (searched, mut followed) = (root.clone(), HashSet::new());
    let mut is_new_file = move |link: &Path| {
        link.canonicalize().is_ok_and(|file| file.is_file() && !file.starts_with(&root) && followed.insert(file))
    };
    Box::new(WalkDir::new(folder).sort_by_file_name().into_iter().filter_map(move |entry| {
        match entry {
            Ok(entry) if entry.file_type().is_file() || entry.path_is_symlink() && is_new_file(entry.path()) => {
                Input::open_if_recognised(entry.path())
                    .transpose()
                    .map(|file| Ok(Piece::found_in(Some(searched.clone()), &file?)))
            }
            Ok(entry) if !entry.path().exists() => {
                let path = entry.path().display().to_string();
                Some(Err(super::found::may_hold_code(&path, &[]).err()?.in_file(path)))
            }
            Ok(_) => None,
            Err(error) => {
                let path = error.path().unwrap_or(Path::new("")).display().to_string();
                Some(Err(Error::from(error.into_io_error()?).in_file(path)))
            }
        }
    }))
}
