//! Symbols, labels and relocations.

use std::fmt::Write;

use object::elf;
use wavelens_assembler::object::SHN_AMDGPU_LDS;
use wavelens_base::names::append_quoted;
use wavelens_isa::Text;
use wavelens_object::code_object::SymbolKind;

use super::Spot;
use super::outline::Mark;
use super::references::Bias;
use super::writer::Writer;
use crate::links::{is_data, is_variable};

impl Writer<'_> {
    /// Writes a mark that lies `ahead` bytes past where the text stands.
    pub(super) fn mark(&self, spot: Spot, mark: &Mark, ahead: i64, out: &mut Text) {
        let names = &self.outline.names;
        let place = |out: &mut Text| {
            out.byte(b'.');
            if ahead != 0 {
                _ = write!(out, "{ahead:+}");
            }
        };
        let define = |out: &mut Text| {
            if ahead == 0 {
                return out.push(":\n");
            }
            out.push(" = ");
            place(out);
            out.byte(b'\n');
        };
        match *mark {
            Mark::Label => {
                names.append_label(".L", spot, out);
                define(out);
                self.fix(spot, ahead, false, out);
            }
            Mark::EndOfCode(start) => {
                names.append_label(".Lend", (spot.0, start), out);
                define(out);
            }
            Mark::Symbol(symbol) => {
                self.declare(symbol, out);
                names.append_symbol(symbol, out);
                define(out);
                self.rename(symbol, out);
                if is_variable(&self.outline.object.symbols()[symbol]) {
                    self.fix(spot, ahead, true, out);
                }
            }
            Mark::End(symbol) => {
                self.directive(".size ", symbol, ", ", out);
                place(out);
                out.push(" - ");
                self.directive("", symbol, "\n", out);
            }
            // Only data writes these.
            Mark::Number { .. } => {}
            Mark::Relocation { kind, ref expression, .. } => {
                out.push("\t.reloc ");
                place(out);
                _ = write!(out, ", {kind}, ");
                out.push(self.outline.references.expression(expression));
                out.byte(b'\n');
            }
        }
    }

    /// States that data must keep its address, if an address with a bias may be meant for it.
    fn fix(&self, (section, address): Spot, ahead: i64, is_variable: bool, out: &mut Text) {
        let (bias, section) = (self.outline.references.bias, self.section(section));
        let is_needed = if section.is_code() { is_variable && bias == Bias::Sure } else { bias >= Bias::Possible };
        if is_needed && is_data(section) && self.is_exact() {
            _ = writeln!(out, ".wavelens_fixed {:#x}", address.wrapping_sub(ahead as u64));
        }
    }

    pub(super) fn directive(&self, start: &str, symbol: usize, end: &str, out: &mut Text) {
        out.push(start);
        self.outline.names.append_symbol(symbol, out);
        out.push(end);
    }

    /// A symbol's binding, visibility and type.
    pub(super) fn declare(&self, index: usize, out: &mut Text) {
        self.scope(index, out);
        match self.outline.object.symbols()[index].kind {
            SymbolKind::Function => self.directive(".type ", index, ", @function\n", out),
            SymbolKind::Object => self.directive(".type ", index, ", @object\n", out),
            SymbolKind::KernelWithHeader => self.directive(".amdgpu_hsa_kernel ", index, "\n", out),
            _ => {}
        }
    }

    pub(super) fn scope(&self, index: usize, out: &mut Text) {
        let symbol = &self.outline.object.symbols()[index];
        match symbol.info >> 4 {
            elf::STB_WEAK => self.directive(".weak ", index, "\n", out),
            // Without a word, a descriptor is bound as its kernel is, and a name such as `.L1` is not listed.
            elf::STB_LOCAL if symbol.name.ends_with(b".kd") || symbol.name.starts_with(b".L") => {
                self.directive(".local ", index, "\n", out)
            }
            elf::STB_LOCAL => {}
            _ => self.directive(".globl ", index, "\n", out),
        }
        let is_implied = |section| {
            symbol.kind == SymbolKind::Function && self.outline.protected_later.contains(&(section, symbol.address))
        };
        match symbol.visibility {
            elf::STV_PROTECTED if !symbol.section.is_some_and(is_implied) => {
                self.directive(".protected ", index, "\n", out)
            }
            elf::STV_HIDDEN => self.directive(".hidden ", index, "\n", out),
            elf::STV_INTERNAL => self.directive(".internal ", index, "\n", out),
            _ => {}
        }
    }

    /// Gives a symbol its real name, if source knows it by another.
    pub(super) fn rename(&self, symbol: usize, out: &mut Text) {
        if self.outline.names.is_renamed(symbol) && self.is_exact() {
            self.directive(".wavelens_name ", symbol, ", ", out);
            append_quoted(&self.outline.object.symbols()[symbol].name, out);
            out.byte(b'\n');
        }
    }

    /// The symbols that are undefined, plain numbers, or still to be allocated.
    pub(super) fn loose_symbols(&self, out: &mut Text) {
        let symbols = self.outline.object.symbols();
        for (count, index) in self.outline.names.listed().filter(|&index| symbols[index].section.is_none()).enumerate()
        {
            let symbol = &symbols[index];
            out.push(if count == 0 { "\n" } else { "" });
            self.declare(index, out);
            let (start, operands) = match symbol.home {
                elf::SHN_ABS => (".set ", format!(", {:#x}\n", symbol.address)),
                elf::SHN_COMMON => (".comm ", format!(", {}, {}\n", symbol.size, symbol.address.max(1).ilog2())),
                SHN_AMDGPU_LDS => (".amdgpu_lds ", format!(", {}, {}\n", symbol.size, symbol.address)),
                _ => continue,
            };
            self.directive(start, index, &operands, out);
            if symbol.home == elf::SHN_ABS && symbol.size != 0 {
                self.directive(".size ", index, &format!(", {}\n", symbol.size), out);
            }
            self.rename(index, out);
        }
    }
}
