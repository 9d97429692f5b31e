//! What `objdump` is asked for.

use wavelens_base::names::{Demangler, append_printable};
use wavelens_isa::{Halves, Text};

/// What to print. Each field is the flag of `llvm-objdump` that it names.
#[derive(Clone, Debug, Default)]
pub struct Objdump {
    /// `-d`
    pub disassemble: bool,
    /// `-D`
    pub all_sections: bool,
    /// `-j`
    pub sections: Vec<String>,
    /// `--disassemble-symbols`
    pub symbols: Vec<String>,
    /// `--start-address`
    pub start: Option<u64>,
    /// `--stop-address`
    pub stop: Option<u64>,
    /// `-C`
    pub demangle: bool,
    /// `-l`
    pub line_numbers: bool,
    /// `-S`
    pub source: bool,
    /// `-r`
    pub relocations: bool,
    /// `-z`
    pub zeroes: bool,
    /// `--no-leading-addr`
    pub no_leading_address: bool,
    /// `--symbolize-operands`
    pub symbolize_operands: bool,
    /// `--show-all-symbols`
    pub all_symbols: bool,
    /// `real-true16` in `--mattr`
    pub halves: Halves,
}

impl Objdump {
    pub(super) fn has_section(&self, name: &[u8]) -> bool {
        self.sections.is_empty() || self.sections.iter().any(|wanted| wanted.as_bytes() == name)
    }

    pub(super) fn append_name(&self, name: &[u8], demangler: &mut Demangler, out: &mut Text) {
        if self.demangle { out.push(demangler.show(name)) } else { append_printable(name, out) }
    }
}
