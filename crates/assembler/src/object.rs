//! What a source assembles to: sections, symbols and relocations, with no file format around them.
//!
//! Kinds, flags, bindings and visibilities are ELF's numbers, as in [`object::elf`].

use std::sync::Arc;

use object::elf;
use wavelens_isa::Target;
use wavelens_object::code_object::Abi;

use super::Span;
pub use wavelens_object::code_object::RelocationKind;

/// The section number of a symbol whose [`Home`] is LDS.
pub const SHN_AMDGPU_LDS: u16 = 0xff00;

/// One assembled source.
#[derive(Clone, Debug)]
pub struct Object {
    /// Its target.
    pub target: Target,
    /// Its runtime.
    pub abi: Abi,
    /// The ELF header's flags, where they do not follow from the target and the runtime.
    pub flags: Option<u32>,
    /// In the order in which the source names them. The first is `.text`.
    pub sections: Vec<Section>,
    /// Every symbol, temporary ones too.
    pub symbols: Vec<Symbol>,
}

/// A section.
#[derive(Clone, Debug, Default)]
pub struct Section {
    /// Such as `.text`.
    pub name: Arc<[u8]>,
    /// `SHT_*`.
    pub kind: u32,
    /// `SHF_*`.
    pub flags: u32,
    /// A power of two.
    pub alignment: u64,
    /// The size of an entry, in a section that a linker may merge.
    pub entry_size: u64,
    /// Its bytes, with zeros where relocations go.
    pub data: Vec<u8>,
    /// The size of a section that the file does not store.
    pub unstored: u64,
    /// The group that a linker keeps or drops it with.
    pub group: Option<Group>,
    /// The symbol whose section it follows, under `SHF_LINK_ORDER`.
    pub follows: Option<usize>,
    /// Where it is loaded, unless what comes before it has grown past that.
    pub address: Option<u64>,
    /// Whether it is an error if it cannot be loaded at its `address`.
    pub is_fixed: bool,
    /// What it stands for, if a [pinned label](crate::Pins) has started it.
    pub fragment: Option<Fragment>,
    /// What a linker fills in.
    pub relocations: Vec<Relocation>,
}

/// A part of a section that is assembled as a section of its own.
#[derive(Clone, Copy, Debug)]
pub struct Fragment {
    /// The index of the section that it is a part of.
    pub section: usize,
    /// Its index in [`Pins::places`](crate::Pins::places).
    pub pin: usize,
    /// Bytes from the start of that section.
    pub offset: u64,
}

impl Section {
    /// In bytes.
    #[inline]
    pub fn size(&self) -> u64 {
        self.data.len() as u64 + self.unstored
    }

    /// How many bytes bring its end to a multiple of `alignment`.
    pub fn gap_to(&self, alignment: u64) -> u64 {
        self.fragment.map_or(0, |fragment| fragment.offset).wrapping_add(self.size()).wrapping_neg() % alignment
    }

    /// Whether it holds instructions.
    pub fn is_code(&self) -> bool {
        self.flags & elf::SHF_EXECINSTR != 0
    }

    /// Whether it is in memory when the code runs.
    pub fn is_loaded(&self) -> bool {
        self.flags & elf::SHF_ALLOC != 0
    }
}

/// A group of sections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Group {
    /// The index of the symbol that names it.
    pub signature: usize,
    /// Whether a linker keeps only the first group of that name.
    pub is_comdat: bool,
}

/// A symbol.
#[derive(Clone, Debug, Default)]
pub struct Symbol {
    /// Any bytes but zero.
    pub name: Arc<[u8]>,
    /// What `value` counts from.
    pub home: Home,
    /// An offset in its section, a plain number, or the alignment of what is still to be allocated.
    pub value: u64,
    /// In bytes.
    pub size: u64,
    /// `STB_*`.
    pub binding: u8,
    /// `STT_*`.
    pub kind: u8,
    /// `STV_*`.
    pub visibility: u8,
    /// Whether symbol tables leave it out, as they do `.L` labels.
    pub is_temporary: bool,
}

/// Where a symbol lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Home {
    /// In another file.
    #[default]
    Undefined,
    /// Nowhere: it is a number.
    Absolute,
    /// In the section with this index.
    Section(usize),
    /// In zeroed memory that the linker allocates.
    Common,
    /// In LDS that the driver allocates.
    Lds,
}

/// A place whose value is known only when addresses are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Bytes from the start of its section.
    pub offset: u64,
    /// How the value is made.
    pub kind: RelocationKind,
    /// The index of its symbol.
    pub symbol: Option<usize>,
    /// Added to the symbol's address.
    pub addend: i64,
    /// The source that asked for it.
    pub span: Span,
}
