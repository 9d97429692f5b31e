//! What a source assembles to: sections, symbols and relocations, with no file format around them.
//!
//! Kinds, flags, bindings and visibilities are ELF's numbers, as in [`object::elf`].

use std::sync::Arc;

use object::elf;

use super::Span;
use crate::code_object::Abi;
use crate::isa::Target;

/// The section number of a symbol whose [`Home`] is LDS.
pub(crate) const SHN_AMDGPU_LDS: u16 = 0xff00;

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
    /// What a linker fills in.
    pub relocations: Vec<Relocation>,
}

impl Section {
    /// In bytes.
    #[inline]
    pub fn size(&self) -> u64 {
        self.data.len() as u64 + self.unstored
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

macro_rules! relocation_kinds {
    ($($kind:ident = $number:literal $name:literal $specifier:literal,)+) => {
        /// The relocations of AMDGPU, with their ELF numbers.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum RelocationKind {
            $(#[doc = concat!("`R_AMDGPU_", $name, "`")] $kind = $number,)+
        }

        impl RelocationKind {
            /// Each kind, its name after `R_AMDGPU_`, and what asks for it after a symbol and an `@`.
            pub const ALL: &[(RelocationKind, &str, &str)] = &[$((RelocationKind::$kind, $name, $specifier),)+];
        }
    };
}

relocation_kinds! {
    None = 0 "NONE" "",
    Abs32Lo = 1 "ABS32_LO" "abs32@lo",
    Abs32Hi = 2 "ABS32_HI" "abs32@hi",
    Abs64 = 3 "ABS64" "abs64",
    Rel32 = 4 "REL32" "",
    Rel64 = 5 "REL64" "rel64",
    Abs32 = 6 "ABS32" "",
    GotPcRel = 7 "GOTPCREL" "gotpcrel",
    GotPcRel32Lo = 8 "GOTPCREL32_LO" "gotpcrel32@lo",
    GotPcRel32Hi = 9 "GOTPCREL32_HI" "gotpcrel32@hi",
    Rel32Lo = 10 "REL32_LO" "rel32@lo",
    Rel32Hi = 11 "REL32_HI" "rel32@hi",
    Relative64 = 13 "RELATIVE64" "",
    Rel16 = 14 "REL16" "",
}

impl RelocationKind {
    /// Whether it reaches its symbol through the global offset table.
    pub fn uses_got(self) -> bool {
        matches!(self, Self::GotPcRel | Self::GotPcRel32Lo | Self::GotPcRel32Hi)
    }

    /// Whether its value counts from its own place.
    pub fn is_relative(self) -> bool {
        self.uses_got() || matches!(self, Self::Rel16 | Self::Rel32 | Self::Rel64 | Self::Rel32Lo | Self::Rel32Hi)
    }

    /// How many bytes it fills.
    pub fn size(self) -> usize {
        match self {
            Self::None => 0,
            Self::Rel16 => 2,
            Self::Abs64 | Self::Rel64 | Self::Relative64 => 8,
            _ => 4,
        }
    }

    /// The number to store for an address or a distance, or why it does not fit.
    pub fn field(self, value: i64) -> Result<i64, String> {
        match self {
            Self::Abs32Hi | Self::Rel32Hi | Self::GotPcRel32Hi => Ok(value >> 32),
            Self::Rel16 if value % 4 != 0 => Err("the branch's target is not a whole number of words away".into()),
            Self::Rel16 => match value / 4 - 1 {
                words @ -0x8000..0x8000 => Ok(words),
                words => {
                    Err(format!("the branch's target is {words} words away, and a branch reaches -32768 to 32767"))
                }
            },
            _ => Ok(value),
        }
    }
}
