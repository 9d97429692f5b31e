//! Folders, such as a compiler's cache or an installed package.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use walkdir::WalkDir;
use wavelens_base::{Error, Result};
use wavelens_isa::Target;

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

/// The assembly at any depth that has a whole program, and is not marked as being for another processor.
pub fn sources_in(folder: &Path, target: Option<Target>) -> impl Iterator<Item = Result<Input>> + Send + use<> {
    let is_named =
        |path: &Path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("s") || it.eq_ignore_ascii_case("asm"));
    let is_wanted = move |source: &Input| {
        let text = source.text().to_ascii_lowercase();
        let stated = text.lines().find_map(|line| line.trim().strip_prefix(".amdgcn_target")?.split('"').nth(1));
        let stated = stated.and_then(|id| id[id.rfind("gfx")?..].parse().ok());
        text.contains("s_endpgm") && stated.is_none_or(|stated| super::selects(target, stated))
    };
    // The search for binaries reports what cannot be listed.
    let paths = WalkDir::new(folder).sort_by_file_name().into_iter().flatten().map(walkdir::DirEntry::into_path);
    paths
        .filter(move |path| is_named(path) && path.is_file())
        .map(Input::open)
        .filter(move |it| it.as_ref().map_or(true, is_wanted))
}
