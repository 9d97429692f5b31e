//! A launch: the grid, the arguments and their buffers, and what a runtime does with them before a wave starts.

mod argument;
mod buffer;
mod compare;
mod dispatch;
mod element;
mod host;
mod image;
mod npy;
mod packet;
mod pages;
mod setup;
mod signature;
mod triton;
mod types;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub use argument::Argument;
pub use buffer::{Buffer, Plain};
pub use compare::Tolerance;
pub use dispatch::{Dispatch, Outcome};
pub use element::{Element, Number};
pub(crate) use pages::Pages;
use serde_json::json;
pub(crate) use setup::Setup;
use wavelens_base::{Result, json, limits};
use wavelens_object::Function;
use wavelens_object::descriptor::Field;

/// Hears how many workgroups have ended, and of how many. It is called on the thread that started the run. An error ends the run.
pub type Progress = dyn Fn(u64, u64) -> Result<()> + Send + Sync;

/// How a kernel is to be run, and the buffers that it works on.
#[non_exhaustive]
pub struct Launch {
    /// How many workgroups there are, along one to three axes.
    pub grid: Vec<u32>,
    /// How many lanes a workgroup has along each axis.
    pub block: Vec<u32>,
    /// Bytes of LDS beyond the kernel's fixed size.
    pub lds: u32,
    /// One for each parameter that is not hidden.
    pub arguments: Vec<Argument>,
    /// The buffers, each with its name: its argument's position, such as `2`, or `2.0` in a struct.
    pub buffers: Vec<(String, Buffer)>,
    /// The workgroups that run, along the first axes. Along the others all do.
    pub only: Vec<Range<u32>>,
    /// Bytes of scratch for each lane, beyond the fixed size, if the kernel recurses or calls through pointers.
    pub stack: u32,
    /// How many instructions one wave may run.
    pub most_steps: u64,
    /// Whether to look for races, missing waits, unwritten values and addresses past the end of LDS. It starts as true.
    pub is_checked: bool,
    /// Who hears how far the run has come, a few times a second or more.
    pub progress: Option<Arc<Progress>>,
}

impl Launch {
    /// What [`Launch::stack`] starts as.
    pub const STACK: u32 = 64 << 10;

    /// A launch with no arguments yet.
    pub fn new(grid: &[u32], block: &[u32]) -> Launch {
        Launch {
            grid: grid.into(),
            block: block.into(),
            lds: 0,
            arguments: Vec::new(),
            buffers: Vec::new(),
            only: Vec::new(),
            stack: Launch::STACK,
            most_steps: limits::WAVE_STEPS.most,
            is_checked: true,
            progress: None,
        }
    }

    /// Whether [`Launch::stack`] adds to a kernel's scratch.
    pub fn has_stack_for(kernel: &Function) -> bool {
        kernel.descriptor().is_none_or(|descriptor| descriptor.get(Field::DynamicStack) == 1)
    }

    /// Adds an argument.
    pub fn push(&mut self, argument: impl Into<Argument>) {
        self.arguments.push(argument.into());
    }

    /// Adds a buffer as the next argument, and returns its index for [`Launch::buffer`].
    pub fn push_buffer(&mut self, buffer: Buffer) -> usize {
        let pointer = self.add_buffer(&self.arguments.len().to_string(), buffer);
        self.arguments.push(pointer);
        self.buffers.len() - 1
    }

    /// Adds a buffer, and returns the pointer to its start, for an argument or a member of a struct.
    pub fn add_buffer(&mut self, name: &str, buffer: Buffer) -> Argument {
        self.buffers.push((name.into(), buffer));
        Argument::Pointer { buffer: self.buffers.len() - 1, offset: 0 }
    }

    /// The buffer with this index.
    pub fn buffer(&self, index: usize) -> &Buffer {
        &self.buffers[index].1
    }

    /// A line for each buffer that the last run stored to, with its first elements: as text, or as JSON.
    pub fn show_written(&self, as_json: bool) -> String {
        let line = |(name, buffer): &(String, Buffer)| {
            if !as_json {
                return format!("{name}: {buffer}\n");
            }
            let first: Vec<_> = buffer.shown().take(buffer::SHOWN).collect();
            let (element, shape) = (buffer.element().name(), buffer.shape());
            json::line(&json!({ "buffer": name, "type": element, "shape": shape, "first": first })) + "\n"
        };
        self.buffers.iter().filter(|(_, buffer)| buffer.is_written()).map(line).collect()
    }
}

impl fmt::Debug for Launch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Launch { grid, block, lds, arguments, .. } = self;
        (f.debug_struct("Launch")
            .field("grid", grid)
            .field("block", block)
            .field("lds", lds)
            .field("arguments", arguments))
        .finish_non_exhaustive()
    }
}
