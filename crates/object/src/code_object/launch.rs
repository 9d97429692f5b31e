//! The sizes that only a launch decides.

use std::path::Path;

use super::{Abi, CodeObject, Function};
use crate::Input;

/// What a kernel is launched with; `None` where that is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LaunchSize {
    /// Bytes of LDS for each work-group, beyond the kernel's fixed size.
    pub lds: Option<u32>,
    /// The lanes in a work-group.
    pub block: Option<u32>,
}

impl LaunchSize {
    /// What the JSON says that Triton keeps beside a binary; `None` if it is other JSON, or about another kernel.
    pub fn of_triton(json: &serde_json::Value, kernel: &Function) -> Option<LaunchSize> {
        let number = |key: &str| u32::try_from(json[key].as_u64()?).ok();
        let block = number("num_warps")?.saturating_mul(kernel.target.wave.lanes());
        (json["name"].as_str()?.as_bytes() == kernel.name)
            .then_some(LaunchSize { lds: Some(number("shared")?), block: Some(block) })
    }

    /// The same for the JSON file beside a binary of Triton's, or beside its assembly.
    pub fn beside(object: &CodeObject) -> Option<LaunchSize> {
        let name = Path::new(&*object.origin().file);
        let path = crate::input::Uri::parse(name).ok()?.map_or_else(|| name.into(), |uri| uri.path);
        let is_tritons = path.extension().is_some_and(|ending| ending == "hsaco" || ending == "amdgcn");
        let json = Some(path.with_extension("json")).filter(|json| is_tritons && json.is_file())?;
        let json = serde_json::from_str(&Input::open(json).ok()?.text()).ok()?;
        let mut kernels = object.kernels();
        LaunchSize::of_triton(&json, kernels.next().filter(|_| kernels.next().is_none())?)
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
