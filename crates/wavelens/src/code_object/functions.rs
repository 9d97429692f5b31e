//! Divides a code object's code into functions.

use bytes::Bytes;

use super::CodeObject;
use crate::isa::{Instruction, Target};

/// A kernel, a shader, a function that they call, or code that no symbol names.
#[derive(Clone, Debug)]
pub struct Function {
    /// As in the symbol table: perhaps mangled, and not always UTF-8. Empty where no symbol names the code.
    pub name: Bytes,
    /// How it is started.
    pub kind: FunctionKind,
    /// The object's target, with this function's wave size.
    pub target: Target,
    /// The index of its section.
    pub section: usize,
    /// The address of its first instruction.
    pub address: u64,
    /// Its instructions.
    pub code: Bytes,
    /// How many bytes of `s_nop`, `s_code_end` or zeros follow them.
    pub padding: usize,
}

/// How a function is started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    /// By a dispatch, through a descriptor.
    Kernel {
        /// The descriptor's address, which in a relocatable object counts from the start of its own section.
        address: u64,
        /// Its 64 bytes; in code object version 2, the 256 bytes of `amd_kernel_code_t`.
        descriptor: Bytes,
    },
    /// By a graphics driver, as a hardware stage.
    Shader,
    /// By a call.
    Callee,
    /// Nothing says how: raw code, or code outside every function symbol.
    Unnamed,
}

impl Function {
    /// Whether the GPU starts it: a kernel or a shader.
    pub fn is_entry(&self) -> bool {
        matches!(self.kind, FunctionKind::Kernel { .. } | FunctionKind::Shader)
    }

    /// Each instruction with its address.
    pub fn instructions(&self) -> impl Iterator<Item = (u64, Instruction)> + Clone {
        self.target
            .instructions(&self.code)
            .map(|(offset, instruction)| (self.address.wrapping_add(offset as u64), instruction))
    }
}

pub(super) fn find(object: &CodeObject) -> Vec<Function> {
    let sections = object.sections().iter().enumerate().filter(|(_, section)| section.is_code());
    let target = Target { wave: object.0.wave.unwrap_or(object.target().wave), ..object.target() };
    (sections.map(|(index, section)| Function {
        name: Bytes::new(),
        kind: FunctionKind::Unnamed,
        target,
        section: index,
        address: section.address,
        code: section.data.clone(),
        padding: 0,
    }))
    .collect()
}
