//! What a library of a split package has in the place of its code: a name, and the paths of the archives to look in.

use std::path::{Path, PathBuf};

use wavelens_base::{Error, Result};

use super::Table;
use crate::Input;
use crate::container::{Contents, Home, Piece, Wanted};
use crate::metadata::Value;

/// The section that holds it, in ELF and in PE.
pub(in crate::container) const SECTIONS: [&str; 2] = [".rocm_kpack_ref", ".kpackrf"];

/// ROCm's runtime reads no more of it.
const MOST_BYTES: usize = 64 << 10;

/// Stands for any target in a path.
const TARGET: &str = "@GFXARCH@";

/// The library's code objects. None, if the folder or zip file that is being searched has their archives too.
pub(in crate::container) fn follow(library: &Piece, reference: &[u8], wanted: &Wanted) -> Result<Contents> {
    let reference = &reference[..reference.len().min(MOST_BYTES)];
    let (name, paths) = read(reference).ok_or_else(|| Error::damaged("its reference to kpack archives is damaged"))?;
    let is_missing = || {
        Error::unsupported(format_args!(
            "its GPU code was split off into {}, and no such archive has it; install the package for your GPU beside \
            this one, or name its .kpack file",
            paths.join(" or ")
        ))
    };
    let (path, searched) = match &library.home {
        Home::Disk { path, searched } => (path, searched),
        Home::Packed(names) if paths.iter().any(|path| names.iter().any(|name| fits(last_name(path), name))) => {
            return Ok(Box::new(std::iter::empty()));
        }
        _ => return Err(is_missing()),
    };
    let path = if path.is_symlink() { path.canonicalize()? } else { path.to_path_buf() };
    let mut archives: Vec<_> = paths.iter().flat_map(|pattern| files(&path.with_file_name(""), pattern)).collect();
    archives.sort();
    archives.dedup();

    let (mut contents, mut is_found) = (Vec::new(), false);
    for path in archives {
        let folder = path.with_file_name(".").canonicalize()?;
        if searched.as_ref().is_some_and(|searched| folder.starts_with(searched)) {
            is_found = true;
        } else {
            let own = own_entries(&path, &name, wanted);
            is_found |= !matches!(own, Ok(None));
            contents.extend(own.unwrap_or_else(|error| Some(Box::new(std::iter::once(Err(error))))));
        }
    }
    if is_found { Ok(Box::new(contents.into_iter().flatten())) } else { Err(is_missing()) }
}

fn read(reference: &[u8]) -> Option<(String, Vec<String>)> {
    let value = Value::read(reference).ok()?;
    let paths = value.get("kpack_search_paths")?.items().iter().filter_map(Value::as_str);
    Some((value.get("kernel_name")?.as_str()?.into(), paths.map(|path| path.replace('\\', "/")).collect()))
}

/// What one archive has of the library called `name`.
fn own_entries(path: &Path, name: &str, wanted: &Wanted) -> Result<Option<Contents>> {
    let archive = Piece::whole(&Input::open(path)?);
    if !super::is_archive(&archive.bytes) {
        return Err(archive.damaged(0, "expected a kpack archive"));
    }
    let mut table = Table::read(&archive.bytes).map_err(|error| archive.origin.blame(error))?;
    table.entries.retain(|entry| entry.unit.rsplit_once('#').map_or(&*entry.unit, |(library, _)| library) == name);
    Ok((!table.entries.is_empty()).then(|| super::pieces(&archive, table, wanted)))
}

pub(in crate::container) fn last_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// Whether the name of a file or folder is one that `pattern` stands for.
fn fits(pattern: &str, name: &str) -> bool {
    let Some((before, after)) = pattern.split_once(TARGET) else { return pattern == name };
    name.strip_prefix(before).and_then(|rest| rest.strip_suffix(after)).is_some_and(|target| target.starts_with("gfx"))
}

/// The regular files that `pattern` stands for, seen from `folder`.
fn files(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let mut paths = vec![folder.join(pattern)];
    if let Some(target) = pattern.find(TARGET) {
        let (outer, rest) = pattern.split_at(pattern[..target].rfind('/').map_or(0, |slash| slash + 1));
        let (own, inner) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let outer = folder.join(outer);
        let names = outer.join(".").read_dir().into_iter().flatten().flatten();
        let names = names.filter_map(|entry| entry.file_name().into_string().ok());
        paths = names.filter(|name| fits(own, name)).map(|name| outer.join(name + inner)).collect();
    }
    paths.retain(|path| path.is_file());
    paths
}
