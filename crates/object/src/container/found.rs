//! Sorts the files that turn up in a folder or a zip file. Most hold no GPU code, and are passed over in silence; one
//! that should hold some must not be.

use wavelens_base::{Error, Result};

use super::is_recognised;
use super::objects::is_compressed;
use crate::input::lfs;

/// Endings that only files of GPU code have.
const OWN_ENDINGS: [&str; 5] = ["hsaco", "hipfb", "kpack", "aks2", "ukdb"];

/// Endings that they share with a few other formats.
const SHARED_ENDINGS: [&str; 3] = ["co", "kdb", "rgp"];

/// Endings of files that may carry GPU code.
const HOST_ENDINGS: [&str; 10] = ["so", "dll", "pyd", "a", "lib", "o", "obj", "elf", "whl", "zip"];

/// Whether a file is worth reading, going by its first bytes. Fails for one that cannot be read, if its name says that it
/// should be.
pub(crate) fn may_hold_code(path: &str, start: &[u8]) -> Result<bool> {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path).to_ascii_lowercase();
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
