//! The sizes that only a launch decides.

use super::{Abi, CodeObject, TritonMetadata};

/// What a kernel is launched with; `None` where that is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LaunchSize {
    /// Bytes of LDS for each work-group, beyond the kernel's fixed size.
    pub lds: Option<u32>,
    /// The lanes in a work-group.
    pub block: Option<u32>,
}

impl LaunchSize {
    /// What the JSON file beside a binary of Triton's says, or that beside its assembly.
    pub fn beside(object: &CodeObject) -> Option<LaunchSize> {
        let (metadata, mut kernels) = (TritonMetadata::beside(object)?, object.kernels());
        metadata.size_of(kernels.next().filter(|_| kernels.next().is_none())?)
    }

    /// Takes from `other` what it does not say itself.
    pub fn or(self, other: LaunchSize) -> LaunchSize {
        LaunchSize { lds: self.lds.or(other.lds), block: self.block.or(other.block) }
    }
}

impl CodeObject {
    /// The same object, whose kernels' [resources](CodeObject::resources) are those of such a launch.
    pub fn launched_with(&self, size: LaunchSize) -> CodeObject {
        CodeObject(self.0.clone(), if self.abi() == Abi::Raw { LaunchSize::default() } else { size })
    }

    /// What is known of how its kernels are launched.
    pub fn launch_size(&self) -> LaunchSize {
        self.1
    }
}
