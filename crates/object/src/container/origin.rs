//! Where in which container something lies.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use wavelens_base::Error;
use wavelens_isa::Target;

use super::Pipeline;
use crate::pasted::Excerpt;

/// The way from a file down to one part of it. It tells apart objects that hold kernels of the same name, and it is
/// the same whatever was selected.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    /// The name of the [`Input`](crate::Input).
    pub file: Arc<str>,
    /// Outermost first. Empty for the file itself.
    pub steps: Vec<Step>,
}

/// One step into a container.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    /// What is found there.
    pub part: Part,
    /// Its bytes within those of the step before; after a part that is compressed, within what that unpacks to.
    pub range: Range<u64>,
}

/// A part of a container.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Part {
    /// A member of an archive, by name; in a kpack archive, the name of a translation unit.
    Member(String),
    /// A member of a zip or tar file, by its path there. In a zip file its range starts at its header, and is as long as
    /// its packed bytes; in a tar file it is the whole file.
    Zipped(String),
    /// What is compressed in a kpack archive, an `.aks2` file or a `.kdb` file, by its name there. Its range is that of
    /// the stream that holds it; in a database, it only gives the size of that.
    Packed(String),
    /// The bare instructions of a kernel in one of AMD's oldest OpenCL binaries, by name.
    Kernel(String),
    /// A section of a host file, by name.
    Section(String),
    /// A plain offload bundle. Bundles and offload binaries are numbered from 0 in their section or file.
    Bundle(usize),
    /// A compressed offload bundle with its header.
    CompressedBundle(usize),
    /// An offload binary with its header.
    OffloadBinary(usize),
    /// An entry of a bundle, such as `hipv4-amdgcn-amd-amdhsa--gfx90a`; in a kpack archive, only the target.
    Entry(String),
    /// The content of an offload binary.
    Image(Box<Image>),
    /// A code object of a profiler's capture.
    Pipeline(Box<Pipeline>),
    /// One shader of a pasted listing or a driver's log. Its range is that of the code which its words spell.
    Listing(Arc<Excerpt>),
}

/// What an offload binary says of its content.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Image {
    /// Such as `elf` or `llvm ir`.
    pub kind: &'static str,
    /// Such as `hip` or `openmp`.
    pub producer: &'static str,
    /// Such as `amdgcn-amd-amdhsa`.
    pub triple: String,
    /// Such as `gfx90a:xnack+`.
    pub arch: String,
}

impl Part {
    fn is_packed(&self) -> bool {
        matches!(self, Part::CompressedBundle(_) | Part::Zipped(_) | Part::Packed(_))
    }

    /// The target that an entry or image is named for, if it is a known one.
    pub fn target(&self) -> Option<Target> {
        match self {
            Part::Entry(name) => name[name.find("gfx")?..].parse().ok(),
            Part::Image(image) => image.arch.parse().ok(),
            _ => None,
        }
    }
}

impl Origin {
    /// A whole file.
    pub fn new(file: &str) -> Origin {
        Origin { file: file.into(), steps: Vec::new() }
    }

    /// One step further in.
    #[doc(hidden)]
    pub fn then(&self, part: Part, range: Range<u64>) -> Origin {
        let mut inner = self.clone();
        inner.steps.push(Step { part, range });
        inner
    }

    /// Its offset in the file; `None` if it is compressed, or written as text.
    pub fn file_offset(&self) -> Option<u64> {
        let outer = self.steps.split_last().map_or(&[][..], |(_, outer)| outer);
        let packed = outer.iter().any(|step| step.part.is_packed())
            || matches!(self.last(), Some(Part::Zipped(_) | Part::Packed(_)))
            || self.pipeline().is_some_and(|pipeline| pipeline.is_compressed)
            || self.excerpt().is_some();
        (!packed).then(|| self.position())
    }

    /// How far into the file it lies: its offset, or that of the compressed part that holds it.
    pub fn position(&self) -> u64 {
        let packed = self.steps.iter().position(|step| step.part.is_packed());
        let outer = packed.map_or(&self.steps[..], |packed| &self.steps[..=packed]);
        outer.iter().map(|step| step.range.start).fold(0, u64::saturating_add)
    }

    /// The path of the zip file's member that holds it.
    pub fn zipped(&self) -> Option<&str> {
        self.steps.iter().rev().find_map(|step| if let Part::Zipped(path) = &step.part { Some(&**path) } else { None })
    }

    /// The part that it is; `None` for a whole file.
    pub fn last(&self) -> Option<&Part> {
        self.steps.last().map(|step| &step.part)
    }

    /// The entry of a bundle, or the image of an offload binary, that it is.
    pub fn entry(&self) -> Option<&Part> {
        self.last().filter(|part| matches!(part, Part::Entry(_) | Part::Image(_)))
    }

    /// Whether it is an entry of a kpack archive that is a file of its own.
    pub fn is_split_off(&self) -> bool {
        matches!(
            self.steps[..],
            [Step { part: Part::Member(_) | Part::Packed(_), .. }, Step { part: Part::Entry(_), .. }]
        )
    }

    /// What the capture that holds it says of it.
    pub fn pipeline(&self) -> Option<&Pipeline> {
        if let Part::Pipeline(pipeline) = self.last()? { Some(pipeline) } else { None }
    }

    /// What is kept of the pasted listing that it was read from.
    #[doc(hidden)]
    pub fn excerpt(&self) -> Option<&Excerpt> {
        if let Part::Listing(excerpt) = self.last()? { Some(excerpt) } else { None }
    }

    pub(super) fn is_section(&self) -> bool {
        matches!(self.last(), Some(Part::Section(_)))
    }

    /// Names this part in an error that names no file yet. Its offset, which counts from the start of the part, comes
    /// to count from the start of the file, unless the part is compressed.
    pub fn blame(&self, error: Error) -> Error {
        match (error.file(), error.offset(), self.file_offset()) {
            (None, Some(offset), Some(start)) => error.at(start.saturating_add(offset)).in_file(self),
            _ => error.in_file(self),
        }
    }
}

/// Such as `libfoo.so(.hip_fatbin, bundle 3, hipv4-amdgcn-amd-amdhsa--gfx90a)`.
impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        for (depth, step) in self.steps.iter().enumerate() {
            write!(f, "{}{}", if depth == 0 { "(" } else { ", " }, step.part)?;
        }
        f.write_str(if self.steps.is_empty() { "" } else { ")" })
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Part::Member(name)
            | Part::Zipped(name)
            | Part::Packed(name)
            | Part::Kernel(name)
            | Part::Section(name)
            | Part::Entry(name) => f.write_str(name),
            Part::Bundle(number) | Part::CompressedBundle(number) => write!(f, "bundle {number}"),
            Part::Image(image) => write!(f, "{}-{}--{}", image.producer, image.triple, image.arch),
            Part::OffloadBinary(number) => write!(f, "offload binary {number}"),
            Part::Listing(excerpt) => write!(f, "listing at line {}", excerpt.first_line),
            Part::Pipeline(pipeline) => {
                f.write_str(format!("pipeline {} {}", pipeline.index, pipeline.name).trim_end())
            }
        }
    }
}
