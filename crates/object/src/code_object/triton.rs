//! The JSON that Triton keeps beside a binary.

use std::path::Path;

use serde_json::Value;

use super::{CodeObject, Function, LaunchSize};
use crate::Input;

/// What Triton leaves to the launcher of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TritonMetadata {
    name: String,
    waves: u32,
    lds: u32,
    /// For each pointer that follows the kernel's own arguments, the bytes that a workgroup needs behind it.
    pub added_pointers: Vec<u32>,
}

impl TritonMetadata {
    /// `None` if it is other JSON.
    pub fn parse(json: &[u8]) -> Option<TritonMetadata> {
        let json: Value = serde_json::from_slice(json).ok()?;
        let number = |key: &str| u32::try_from(json[key].as_u64()?).ok();
        // Earlier releases add only the first pointer.
        let added = [Some(number("global_scratch_size").unwrap_or(0)), number("profile_scratch_size")];
        Some(TritonMetadata {
            name: json["name"].as_str()?.into(),
            waves: number("num_warps")?,
            lds: number("shared")?,
            added_pointers: added.into_iter().flatten().collect(),
        })
    }

    /// Reads the file beside a binary of Triton's, or beside its assembly.
    pub fn beside(object: &CodeObject) -> Option<TritonMetadata> {
        let name = Path::new(&*object.origin().file);
        let path = crate::input::Uri::parse(name).ok()?.map_or_else(|| name.into(), |uri| uri.path);
        let is_tritons = path.extension().is_some_and(|ending| ending == "hsaco" || ending == "amdgcn");
        let json = Some(path.with_extension("json")).filter(|json| is_tritons && json.is_file())?;
        TritonMetadata::parse(Input::open(json).ok()?.text().as_bytes())
    }

    /// `None` if it is about another kernel.
    pub fn size_of(&self, kernel: &Function) -> Option<LaunchSize> {
        let block = self.waves.saturating_mul(kernel.target.wave.lanes());
        (self.name.as_bytes() == kernel.name).then_some(LaunchSize { lds: Some(self.lds), block: Some(block) })
    }
}
