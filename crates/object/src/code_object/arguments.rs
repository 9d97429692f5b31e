//! A kernel's arguments, as its metadata lists them.

use std::fmt;

use super::{CodeObject, Function};
use crate::metadata::Value;

/// An entry of a kernel's `.args`. It prints as `argument 1`, `argument stride` or `hidden_block_count_x`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelArgument {
    /// Its place among those that the caller gives, counted from 0; `None` if the runtime fills it in.
    pub position: Option<usize>,
    /// Its name in the source, if the compiler has kept that.
    pub name: Option<String>,
    /// Its type in the source, if the compiler has kept that.
    pub type_name: Option<String>,
    /// Its `.value_kind`, such as `global_buffer`, `by_value` or `hidden_block_count_x`.
    pub kind: String,
    /// Bytes from the start of the arguments.
    pub offset: u32,
    /// In bytes.
    pub size: u32,
    /// What the LDS behind an OpenCL `local` pointer is aligned to; 0 for other arguments.
    pub pointee_alignment: u32,
}

impl fmt::Display for KernelArgument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.position, &self.name) {
            (None, _) => f.write_str(&self.kind),
            (_, Some(name)) => write!(f, "argument {name}"),
            (Some(position), None) => write!(f, "argument {position}"),
        }
    }
}

impl CodeObject {
    /// A kernel's entry of `amdhsa.kernels`, if there is one that can be read.
    pub fn metadata_of(&self, kernel: &Function) -> Option<Value<'_>> {
        Value::read(self.records().entry_of(kernel)?).ok()
    }

    /// The arguments of one of its kernels, hidden ones too. Empty if no metadata lists them.
    pub fn arguments(&self, kernel: &Function) -> Vec<KernelArgument> {
        let Some(entry) = self.metadata_of(kernel) else { return Vec::new() };
        let mut positions = 0..;
        let argument = |facts: &Value| {
            let text = |key| facts.get(key)?.as_str().filter(|text| !text.is_empty()).map(String::from);
            let number = |key| facts.get(key).and_then(Value::as_u64).map_or(0, |it| it.try_into().unwrap_or(u32::MAX));
            let kind = text(".value_kind").unwrap_or_default();
            KernelArgument {
                position: if kind.starts_with("hidden_") { None } else { positions.next() },
                name: text(".name"),
                type_name: text(".type_name"),
                kind,
                offset: number(".offset"),
                size: number(".size"),
                pointee_alignment: number(".pointee_align"),
            }
        };
        entry.get(".args").map_or(&[][..], Value::items).iter().map(argument).collect()
    }
}
