//! What Triton leaves to its launcher: the block, the LDS, and pointers after a kernel's own arguments.

use serde_json::Value;
use wavelens_base::{Error, Result};
use wavelens_object::code_object::LaunchSize;
use wavelens_object::{CodeObject, Function};

use super::signature::Signature;
use super::{Argument, Buffer, Element, Launch};

/// The bytes for each workgroup behind the pointers that Triton adds, in their order.
const ADDED: [&str; 2] = ["global_scratch_size", "profile_scratch_size"];

impl Launch {
    /// Adds what is missing from the JSON that Triton keeps beside a binary. Other JSON changes nothing.
    pub fn complete_from_triton(&mut self, json: &[u8], object: &CodeObject, kernel: &Function) -> Result<()> {
        let facts: Value = serde_json::from_slice(json).unwrap_or_default();
        let number = |key: &str| facts[key].as_u64().and_then(|number| u32::try_from(number).ok());
        let Some(size) = LaunchSize::of_triton(&facts, kernel) else { return Ok(()) };
        if self.block.is_empty() {
            self.block.extend(size.block);
        }
        if let Some(lanes) = size.block.filter(|&lanes| self.block[0] != lanes) {
            return Err(Error::usage(format_args!("Triton built the kernel for a block of {lanes}")));
        }
        if self.lds == 0 {
            self.lds = size.lds.unwrap_or(0);
        }
        // Earlier releases add only the first pointer.
        let added = &ADDED[..if number(ADDED[1]).is_some() { 2 } else { 1 }];
        if Signature::of(object, kernel)?.parameters.is_some_and(|all| all.len() == self.arguments.len() + added.len())
        {
            for size in added.iter().map(|key| number(key).unwrap_or(0)) {
                let shape: Vec<u64> = self.grid.iter().chain([&size]).map(|&length| length.into()).collect();
                match size {
                    0 => self.push(Argument::Null),
                    _ => _ = self.push_buffer(Buffer::zeros(Element::U8, &shape)?),
                }
            }
        }
        Ok(())
    }
}
