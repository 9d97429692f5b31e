//! Disassembly in the layout of `llvm-objdump`.

mod code;
mod data;
mod flags;
mod layout;
pub mod offloading;

use std::ops::Range;
use std::sync::Arc;

pub use flags::Objdump;
use layout::Layout;

use wavelens_base::names::printable;
use wavelens_base::parallel::{self, Destination, Page};
use wavelens_base::{Error, Result};
use wavelens_isa::Text;
use wavelens_object::CodeObject;
use wavelens_object::select::JOB_BYTES;

use crate::listing::Caches;

impl Objdump {
    /// Prints the objects in order, on all the destination's threads. It fails only if writing does.
    pub fn write(
        &self,
        objects: impl Iterator<Item = Result<CodeObject>> + Send,
        destination: Destination,
        on_warning: impl Fn(Error) + Sync,
    ) -> Result<()> {
        let split = |object| self.jobs(Arc::new(Layout::of(object, self, &on_warning))).collect();
        parallel::ordered_parts(objects, split, destination, |caches, (layout, blocks), page| {
            self.print(&layout, blocks, caches, page)
        })
    }

    fn jobs(&self, layout: Arc<Layout>) -> impl Iterator<Item = (Arc<Layout>, Range<usize>)> {
        // Whether a source line is shown depends on the one before it.
        let most = if self.line_numbers || self.source { u64::MAX } else { JOB_BYTES as u64 };
        let mut next = Some(0);
        std::iter::from_fn(move || {
            let (start, mut size) = (next?, 0u64);
            let has_room = |&index: &usize| {
                let (before, range) = (size, layout.block(index).range);
                size = size.saturating_add(range.end - range.start);
                before < most
            };
            let end = start + (start..layout.blocks.len()).take_while(has_room).count();
            next = (end < layout.blocks.len()).then_some(end);
            Some((layout.clone(), start..end))
        })
    }

    fn print(&self, layout: &Layout, blocks: Range<usize>, caches: &mut Caches, page: &mut Page) -> Result<()> {
        let object = &layout.object;
        if blocks.start == 0 {
            file_heading(&object.origin().to_string(), "elf64-amdgpu", &mut page.text);
            if self.relocations && !self.disassemble {
                data::relocation_tables(self, object, caches, &mut page.text);
            }
        }
        let mut printer = code::Printer::new(self, layout, caches);
        blocks.into_iter().try_for_each(|index| printer.block(index, page))
    }
}

fn file_heading(name: &str, format: &str, out: &mut Text) {
    out.push(format!("\n{}:\tfile format {format}\n", printable(name.as_bytes())));
}
