//! Finds the code objects in a file, whatever holds them. Containers are recognised by content, and opened only as
//! far as the reader gets.

mod aotriton;
mod bundle;
mod capture;
pub(crate) mod folder;
pub(crate) mod found;
mod host;
mod kpack;
mod miopen;
mod objects;
mod offload_binary;
mod opencl;
mod origin;
mod rewrite;
mod series;
mod tar;
mod unpack;
mod zip;

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use wavelens_base::{Error, Result, limits};
use wavelens_isa::Target;

pub use bundle::Method;
pub use capture::Capture;
pub use capture::{Pipeline, is_capture};
pub use folder::sources_in;
pub use objects::CodeObjects;
pub use origin::{Image, Origin, Part, Step};
pub use rewrite::{Rope, rewrite};

use crate::Input;
use crate::code_object::is_code_object;
use crate::input::clipped;

/// A part of a file.
#[derive(Clone, Debug)]
pub struct Piece {
    /// Where it lies.
    pub origin: Origin,
    /// Its bytes, unpacked.
    pub bytes: Bytes,
    /// The target of a code object, where its container knows better than its ELF header.
    pub exact_target: Option<Target>,
    home: Home,
}

/// Where the files beside a piece are, if it is a file.
#[derive(Clone, Debug)]
enum Home {
    Unknown,
    /// `searched` is the folder in which it was found, as a canonical path.
    Disk {
        path: Arc<Path>,
        searched: Option<Arc<Path>>,
    },
    /// The names of the kpack archives in its zip or tar file.
    Packed(Arc<Kpacks>),
}

type Kpacks = LazyLock<Vec<String>, Box<dyn FnOnce() -> Vec<String> + Send>>;

impl Home {
    /// `paths` gives those of all members. It is called only for a library whose code was split off.
    fn among(paths: impl FnOnce() -> Vec<String> + Send + 'static) -> Home {
        let name = |path: &String| path.ends_with(".kpack").then(|| kpack::reference::last_name(path).into());
        Home::Packed(Arc::new(LazyLock::new(Box::new(move || paths().iter().filter_map(name).collect()))))
    }
}

/// What a container holds, in file order. An error need not be the last item.
type Contents = Box<dyn Iterator<Item = Result<Piece>> + Send>;

/// What a reader is after, so that nothing else need be unpacked.
#[derive(Clone, Default)]
struct Wanted {
    target: Option<Target>,
    /// The sizes of the code objects, if they are known.
    sizes: Option<Arc<[u64]>>,
}

impl Wanted {
    fn has_size(&self, size: u64) -> bool {
        self.sizes.as_ref().is_none_or(|sizes| sizes.binary_search(&size).is_ok())
    }

    /// Whether an entry, which unpacks to `size` bytes, may be what is wanted.
    fn takes(&self, entry: &Part, size: u64) -> bool {
        self.has_size(size) && entry.target().is_none_or(|target| selects(self.target, target))
    }
}

impl Piece {
    fn new(origin: Origin, bytes: Bytes) -> Piece {
        Piece { origin, bytes, exact_target: None, home: Home::Unknown }
    }

    fn whole(file: &Input) -> Piece {
        Piece::found_in(None, file)
    }

    fn found_in(searched: Option<Arc<Path>>, file: &Input) -> Piece {
        let home = file.path().map_or(Home::Unknown, |path| Home::Disk { path: path.clone(), searched });
        Piece { home, ..Piece::new(Origin::new(file.name()), file.bytes().clone()) }
    }

    /// The part of it at `range`. One that reaches past the end keeps what there is.
    pub fn part(&self, part: Part, range: Range<u64>) -> Piece {
        Piece::new(self.origin.then(part, range.clone()), clipped(&self.bytes, range))
    }

    /// The size that its container gives it.
    fn stated_size(&self) -> u64 {
        self.origin.steps.last().map_or(0, |step| step.range.end.saturating_sub(step.range.start))
    }

    /// Fails if it has fewer bytes than its container says.
    pub fn check_whole(&self) -> Result<()> {
        let promised = self.stated_size();
        let is_unpacked = self.origin.pipeline().is_some_and(|pipeline| pipeline.is_compressed)
            || matches!(self.origin.last(), Some(Part::Zipped(_) | Part::Packed(_)));
        match self.bytes.len() as u64 {
            size if size < promised && !is_unpacked => {
                Err(self.damaged(size, format_args!("cut short after {size} of {promised} bytes")))
            }
            _ => Ok(()),
        }
    }

    fn damaged(&self, offset: u64, cause: impl std::fmt::Display) -> Error {
        self.origin.blame(Error::damaged(cause).at(offset))
    }

    /// What it holds; `None` if it is no container.
    fn open(&self, wanted: &Wanted) -> Option<Contents> {
        let bytes = &self.bytes[..];
        let contents = match self.origin.last() {
            _ if is_code_object(bytes) => return None,
            // These are the code itself, or a bundle of it. Looking no further keeps the work in step with the file's size.
            Some(Part::Entry(_) | Part::Image(_) | Part::Pipeline(_) | Part::Kernel(_)) => return None,
            Some(Part::Packed(_)) if !series::starts_one(bytes) => return None,
            _ if is_capture(bytes) => Ok(capture::code_objects(self)),
            _ if zip::is_zip(bytes) => zip::members(self),
            _ if kpack::is_archive(bytes) => kpack::entries(self, wanted),
            _ if aotriton::is_archive(bytes) => aotriton::images(self),
            _ if miopen::is_database(bytes) => miopen::rows(self),
            _ if opencl::is_binary(bytes) => opencl::code(self),
            _ if host::is_archive(bytes) => Ok(host::members(self)),
            _ if host::is_program(bytes) => host::sections(self, wanted),
            _ if !self.origin.is_section() && tar::is_tar(bytes) => tar::members(self),
            _ if tar::is_named(self.origin.zipped().unwrap_or(&self.origin.file), bytes) => tar::members(self),
            _ if series::starts_one(bytes) || self.origin.is_section() => {
                Ok(series::entries(self.clone(), series::Gaps::Padding, wanted))
            }
            _ => return None,
        };
        Some(contents.unwrap_or_else(|error| Box::new(std::iter::once(Err(self.origin.blame(error))))))
    }
}

/// Every piece of a file that is not itself a container: code objects, but also bitcode and the host's empty entries.
pub struct Pieces {
    open: Vec<Contents>,
    wanted: Wanted,
}

impl Pieces {
    /// A compressed entry that is named for another target than `wanted` is not unpacked, and comes with no bytes.
    pub fn new(input: &Input, wanted: Option<Target>) -> Pieces {
        let files =
            input.folder().map_or_else(|| Box::new(std::iter::once(Ok(Piece::whole(input)))) as _, folder::files);
        Pieces { open: vec![files], wanted: Wanted { target: wanted, sizes: None } }
    }
}

impl Iterator for Pieces {
    type Item = Result<Piece>;

    fn next(&mut self) -> Option<Result<Piece>> {
        loop {
            match self.open.last_mut()?.next() {
                None => drop(self.open.pop()),
                Some(Ok(piece)) => {
                    let Some(contents) = piece.open(&self.wanted) else { return Some(Ok(piece)) };
                    if let Err(refusal) = limits::CONTAINER_DEPTH.check(self.open.len() as u64) {
                        return Some(Err(refusal.in_file(&piece.origin.file)));
                    }
                    self.open.push(contents);
                }
                error => return error,
            }
        }
    }
}

/// Whether `bytes` start like a code object, a container, or an intermediate form of GPU code.
pub fn is_recognised(bytes: &[u8]) -> bool {
    host::is_archive(bytes)
        || host::is_program(bytes)
        || series::starts_one(bytes)
        || is_capture(bytes)
        || zip::is_zip(bytes)
        || kpack::is_archive(bytes)
        || aotriton::is_archive(bytes)
        || miopen::is_database(bytes)
        || tar::is_tar(bytes)
        || objects::other_content(bytes).is_some()
}

/// Whether a user who asks for `wanted` means code for `target`. A setting that either leaves open does not matter.
pub fn selects(wanted: Option<Target>, target: Target) -> bool {
    let agree = |a, b| a == b || [a, b].contains(&wavelens_isa::Setting::Any);
    wanted.is_none_or(|wanted| {
        wanted.processor == target.processor
            && agree(wanted.xnack, target.xnack)
            && agree(wanted.sramecc, target.sramecc)
    })
}

/// The little-endian number of `size` bytes at `offset`.
fn number(bytes: &[u8], offset: u64, size: usize) -> Option<u64> {
    let field = bytes.get(usize::try_from(offset).ok()?..)?.get(..size)?;
    Some(field.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}
