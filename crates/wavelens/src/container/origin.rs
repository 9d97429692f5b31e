//! Where in which container something lies.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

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
    /// Its bytes within those of the step before; after a [`Part::CompressedBundle`], within the unpacked bundle.
    pub range: Range<u64>,
}

/// A part of a container.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Part {
    /// A member of an archive, by name.
    Member(String),
    /// A section of a host file, by name.
    Section(String),
    /// A plain offload bundle. Bundles and offload binaries are numbered from 0 in their section or file.
    Bundle(usize),
    /// A compressed offload bundle with its header.
    CompressedBundle(usize),
    /// An offload binary with its header.
    OffloadBinary(usize),
    /// An entry of a bundle or an offload binary, such as `hipv4-amdgcn-amd-amdhsa--gfx90a`.
    Entry(String),
}

impl Origin {
    /// A whole file.
    pub fn new(file: &str) -> Origin {
        Origin { file: file.into(), steps: Vec::new() }
    }

    /// One step further in.
    pub fn then(&self, part: Part, range: Range<u64>) -> Origin {
        let mut inner = self.clone();
        inner.steps.push(Step { part, range });
        inner
    }

    /// Its offset in the file; `None` if it is compressed.
    pub fn file_offset(&self) -> Option<u64> {
        let outer = self.steps.split_last().map_or(&[][..], |(_, outer)| outer);
        let packed = outer.iter().any(|step| matches!(step.part, Part::CompressedBundle(_)));
        (!packed).then(|| self.steps.iter().map(|step| step.range.start).sum())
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
            Part::Member(name) | Part::Section(name) | Part::Entry(name) => f.write_str(name),
            Part::Bundle(number) | Part::CompressedBundle(number) => write!(f, "bundle {number}"),
            Part::OffloadBinary(number) => write!(f, "offload binary {number}"),
        }
    }
}
