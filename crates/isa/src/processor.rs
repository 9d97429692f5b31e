//! The processors, with the features and quantities of `description/features/` as methods.

use core::fmt;

/// One AMD GPU processor, such as gfx90a, or a generic one, such as gfx11-generic.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Processor(pub(crate) u8);

struct ProcessorRecord {
    name: &'static str,
    family: &'static str,
    elf_machine: u8,
    products: &'static str,
}

include!(concat!(env!("OUT_DIR"), "/processors.rs"));

/// Processors that LLVM names, and whose instructions are not described yet.
const UNSUPPORTED: [(&str, u8); 2] = [("gfx1310", 0x50), ("gfx13-generic", 0x63)];

impl Processor {
    /// The name of the processor with this low byte of `e_flags`, if it is known only by its name.
    pub fn unsupported(number: u8) -> Option<&'static str> {
        UNSUPPORTED.into_iter().find(|&(_, own)| own == number).map(|(name, _)| name)
    }

    /// Every processor, oldest family first.
    pub fn all() -> impl DoubleEndedIterator<Item = Processor> + Clone {
        (0..PROCESSORS.len() as u8).map(Processor)
    }

    /// Finds a processor by its name or a product name, in any letter case.
    pub fn find(name: &str) -> Option<Processor> {
        Self::all().find(|processor| processor.names().any(|known| known.eq_ignore_ascii_case(name)))
    }

    /// Finds a processor by the low byte of a code object's `e_flags`.
    pub fn from_elf_machine(number: u8) -> Option<Processor> {
        Self::all().find(|processor| processor.elf_machine() == number)
    }

    /// Its name, such as `gfx1030`.
    pub fn name(self) -> &'static str {
        self.facts().name
    }

    /// Its name, then its product names, such as `navi21`.
    pub fn names(self) -> impl Iterator<Item = &'static str> + Clone {
        core::iter::once(self.name()).chain(self.facts().products.split_ascii_whitespace())
    }

    /// The name of its family, such as `gfx10.3`, to show to a person. Code asks for features.
    pub fn family(self) -> &'static str {
        self.facts().family
    }

    /// The low byte of a code object's `e_flags`.
    pub fn elf_machine(self) -> u8 {
        self.facts().elf_machine
    }

    /// Whether it stands for several processors.
    pub fn is_generic(self) -> bool {
        self.name().ends_with("generic")
    }

    fn facts(self) -> &'static ProcessorRecord {
        &PROCESSORS[usize::from(self.0)]
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
