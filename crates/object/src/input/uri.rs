//! The names that ROCm's runtime, debugger and profiler give to a loaded code object.

use std::ops::Range;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use wavelens_base::{Error, Result};

use crate::CodeObject;
use crate::code_object::Abi;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'_').remove(b'.').remove(b'~').remove(b'-');

/// Such as `file:///opt/libfoo.so#offset=8192&size=4096`.
pub(crate) struct Uri {
    pub path: PathBuf,
    offset: u64,
    size: Option<u64>,
}

impl Uri {
    /// `None` for a plain path.
    pub fn parse(name: &Path) -> Result<Option<Uri>> {
        let text = name.to_str().unwrap_or_default().trim();
        if text.starts_with("memory://") {
            return Err(Error::usage(
                "it was loaded from memory; name the library or the code object that it came from, and choose with `-t`",
            ));
        }
        let Some(rest) = text.strip_prefix("file://") else { return Ok(None) };
        let (path, range) = rest.split_once(['#', '?']).unwrap_or((rest, ""));
        let path = Vec::from_iter(percent_decode_str(path));
        let mut uri = Uri { path: (*String::from_utf8_lossy(&path)).into(), offset: 0, size: None };
        for part in range.split('&').filter(|part| !part.is_empty()) {
            match part.split_once('=').and_then(|(key, value)| Some((key, number(value)?))) {
                Some(("offset", offset)) => uri.offset = offset,
                Some(("size", size)) => uri.size = Some(size),
                _ => return Err(Error::usage(format_args!("`{part}` is neither `offset=NUMBER` nor `size=NUMBER`"))),
            }
        }
        Ok(Some(uri))
    }

    /// The part that it names of a file of this size.
    pub fn range(&self, file_size: usize) -> Result<Range<usize>> {
        let end = self.size.map_or(self.offset.max(file_size as u64), |size| self.offset.saturating_add(size));
        match end <= file_size as u64 {
            true => Ok(self.offset as usize..end as usize),
            false => Err(Error::usage(format_args!(
                "the file has only {file_size} bytes, so it is not the one that was loaded"
            ))),
        }
    }
}

fn number(text: &str) -> Option<u64> {
    text.strip_prefix("0x").or(text.strip_prefix("0X")).map_or(text.parse(), |hex| u64::from_str_radix(hex, 16)).ok()
}

impl CodeObject {
    /// Its name in ROCm's messages, which [`Input::open`](crate::Input::open) takes too. `None` unless it is a part of a
    /// file, and lies there uncompressed.
    pub fn uri(&self) -> Option<String> {
        let (origin, size) = (self.origin(), self.bytes().len());
        let offset = origin.file_offset().filter(|_| self.abi() != Abi::Raw)?;
        let (path, start) = match Uri::parse(Path::new(&*origin.file)).ok()? {
            Some(outer) => (outer.path, outer.offset),
            None => (Some(PathBuf::from(&*origin.file)).filter(|path| !origin.steps.is_empty() && path.is_file())?, 0),
        };
        let path = std::path::absolute(path).ok()?;
        Some(format!("file://{}#offset={}&size={size}", utf8_percent_encode(path.to_str()?, ESCAPED), start + offset))
    }
}
