//! Sorts the files that turn up in a folder, a zip file or a tar file. Most hold no GPU code, and are passed over in silence; one
//! that should hold some must not be.

use std::io::Read;

use bytes::Bytes;
use wavelens_base::names::file_name;
use wavelens_base::{Error, Result, limits};

use super::is_recognised;
use super::objects::is_compressed;
use super::unpack::failure;
use crate::input::lfs;

/// Endings that only files of GPU code have.
const OWN_ENDINGS: [&str; 5] = ["hsaco", "hipfb", "kpack", "aks2", "ukdb"];

/// Endings that they share with a few other formats.
const SHARED_ENDINGS: [&str; 3] = ["co", "kdb", "rgp"];

/// Endings of files that may carry GPU code.
const HOST_ENDINGS: [&str; 12] = ["so", "dll", "pyd", "a", "lib", "o", "obj", "elf", "whl", "zip", "tar", "tgz"];

/// Enough to reach the PE header of a Windows file.
const FIRST_BYTES: u64 = 4096;

/// The first bytes of a stream, if it is worth reading on.
pub(crate) fn start_of_code(path: &str, stream: impl Read) -> Result<Option<Vec<u8>>> {
    let mut start = Vec::new();
    stream.take(FIRST_BYTES).read_to_end(&mut start).map_err(failure)?;
    // A COFF object is recognised only when it is whole.
    Ok((may_hold_code(path, &start)? || object::FileKind::parse(&start[..]).is_ok()).then_some(start))
}

/// A member of `size` bytes, if it may hold GPU code. Only then is `admit` asked, and the rest unpacked.
pub(super) fn unpack_member(
    path: &str,
    size: u64,
    mut member: impl Read,
    admit: impl FnOnce() -> Result<()>,
) -> Result<Option<Bytes>> {
    let Some(mut bytes) = start_of_code(path, &mut member)? else { return Ok(None) };
    limits::ZIPPED_BYTES.check(size)?;
    admit()?;
    // Reading to the very end checks the checksum.
    member.take((size + 1).saturating_sub(bytes.len() as u64)).read_to_end(&mut bytes).map_err(failure)?;
    if bytes.len() as u64 != size {
        return Err(failure(format_args!("it does not have the {size} bytes that are stated for it")));
    }
    Ok(Some(bytes.into()))
}

/// Whether a file is worth reading, going by its first bytes. Fails for one that cannot be read, if its name says that it
/// should be.
pub(crate) fn may_hold_code(path: &str, start: &[u8]) -> Result<bool> {
    let name = file_name(path).to_ascii_lowercase();
    // A library's version comes after its ending.
    let mut endings = name.split('.').skip(1).filter(|ending| ending.parse::<u32>().is_err()).collect::<Vec<_>>();
    let is_packed = is_compressed(start) || lfs::is_pointer(start);
    if is_packed {
        endings.pop_if(|last| ["gz", "xz", "zst", "bz2"].contains(last));
    }
    let ending = endings.last().unwrap_or(&"");
    let is_named_for_code = OWN_ENDINGS.contains(ending) || SHARED_ENDINGS.contains(ending);
    if lfs::is_pointer(start) && (is_named_for_code || HOST_ENDINGS.contains(ending)) {
        Err(lfs::refusal())
    } else if is_compressed(start) && is_named_for_code {
        Err(Error::unsupported("it is compressed; unpack it first"))
    } else if super::tar::is_named(path, start) || super::tar::is_tar(start) {
        Ok(true)
    } else if is_recognised(start) {
        Ok(!is_packed)
    } else if is_named_for_code && start.is_empty() {
        Err(Error::damaged("the file is empty, or a link that leads nowhere"))
    } else if OWN_ENDINGS.contains(ending) {
        Err(Error::damaged(format_args!("it does not start as a .{ending} file does")).at(0))
    } else {
        Ok(false)
    }
}
