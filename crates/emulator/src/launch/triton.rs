//! What Triton leaves to its launcher: the block, the LDS, and pointers after a kernel's own arguments.

use wavelens_base::{Error, Result};
use wavelens_object::code_object::TritonMetadata;
use wavelens_object::{CodeObject, Function};

use super::{Argument, Buffer, Element, Launch};

impl Launch {
    /// Adds what is missing from the JSON that Triton keeps beside a binary. That of another kernel changes nothing.
    pub fn complete_from_triton(
        &mut self,
        metadata: &TritonMetadata,
        object: &CodeObject,
        kernel: &Function,
    ) -> Result<()> {
        let Some(size) = metadata.size_of(kernel) else { return Ok(()) };
        if self.block.is_empty() {
            self.block.extend(size.block);
        }
        if let Some(lanes) = size.block.filter(|&lanes| self.block[0] != lanes) {
            return Err(Error::usage(format_args!("Triton built the kernel for a block of {lanes}")));
        }
        if self.lds == 0 {
            self.lds = size.lds.unwrap_or(0);
        }
        let wanted = object.arguments(kernel).iter().filter(|argument| argument.position.is_some()).count();
        if wanted == self.arguments.len() + metadata.added_pointers.len() {
            for &size in &metadata.added_pointers {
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
