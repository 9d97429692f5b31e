//! Kernel descriptors, and the headers of code object version 2.

use std::fmt::Write;

use wavelens_base::names::append_symbol;
use wavelens_isa::Text;
use wavelens_object::code_object::Abi;
use wavelens_object::descriptor::{Descriptor, KernelCode, Settings};

use super::outline::{Mark, Piece};
use super::writer::Writer;

impl Writer<'_> {
    pub(super) fn descriptor(&mut self, piece: &Piece, symbol: usize, out: &mut Text) {
        let Piece { section, ref range, .. } = *piece;
        let (outline, target) = (self.outline, self.outline.object.target());
        let bytes = self.section(section).data_at(range.start, Descriptor::SIZE as u64);
        let Some(descriptor) = Descriptor::read(&bytes, target.processor) else { return };
        out.byte(b'\n');
        // The block defines its own symbol.
        for (spot, mark) in
            self.marks.split_off(..self.marks.partition_point(|mark| mark.0.1 < range.end)).unwrap_or_default()
        {
            if *mark != Mark::Symbol(symbol) {
                self.mark(*spot, mark, spot.1.wrapping_sub(range.start) as i64, out);
            }
        }
        if self.marks.first().is_some_and(|mark| *mark == ((section, range.end), Mark::End(symbol))) {
            self.marks = &self.marks[1..];
        }
        self.scope(symbol, out);
        let spelling = outline.names.spelling(symbol);
        let kernel = &spelling[..spelling.len() - b".kd".len()];
        out.push(".amdhsa_kernel ");
        append_symbol(kernel, out);
        out.byte(b'\n');
        if let Some(((section, address), expression)) = outline.references.entries.get(&piece.start()) {
            let mut there = outline.object.symbol_indices_in(*section, *address..=*address);
            if !there.any(|symbol| *outline.names.spelling(symbol) == *kernel) {
                out.push(if self.is_exact() { "\t.wavelens_entry " } else { "\t; .wavelens_entry " });
                out.push(outline.references.expression(expression));
                out.byte(b'\n');
            }
        }
        for (directive, value) in Settings::of(&descriptor, target).directives() {
            out.push(if self.is_exact() || self.llvm_takes(directive) { "\t" } else { "\t; " });
            out.push(directive);
            out.byte(b' ');
            out.decimal(value.into());
            out.byte(b'\n');
        }
        out.push(".end_amdhsa_kernel\n");
        self.rename(symbol, out);
    }

    fn llvm_takes(&self, directive: &str) -> bool {
        let is_too_new = directive == ".amdhsa_uses_dynamic_stack" && self.outline.object.abi() < Abi::Hsa(5);
        directive.starts_with(".amdhsa_") && !is_too_new
    }

    pub(super) fn header(&mut self, piece: &Piece, out: &mut Text) {
        let bytes = self.section(piece.section).data_at(piece.range.start, KernelCode::SIZE as u64);
        let Some(header) = KernelCode::read(&bytes, self.outline.object.target().processor) else { return };
        out.byte(b'\n');
        self.marks_before(piece.range.start, Some(piece.range.end), out);
        out.push(".amd_kernel_code_t\n");
        for (name, value) in header.assignments() {
            let is_known = self.is_exact() || !name.starts_with("wavelens_");
            _ = writeln!(out, "\t{}{name} = {value}", if is_known { "" } else { "; " });
        }
        out.push(".end_amd_kernel_code_t\n");
    }
}
