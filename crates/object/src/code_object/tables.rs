//! The rows of a code object's tables.

use bytes::Bytes;
use object::elf;
use wavelens_isa::Triple;

use crate::input::clipped;

/// Which runtime a code object is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Abi {
    /// Bare code, with no ELF file around it.
    Raw,
    /// An ELF file that names no runtime.
    None,
    /// Mesa's.
    Mesa,
    /// PAL, the base of AMD's graphics drivers.
    Pal,
    /// ROCm, with the code object version.
    Hsa(u8),
}

impl Abi {
    /// What LLVM writes unless it is told another code object version.
    pub const DEFAULT: Abi = Abi::Hsa(6);

    /// The runtime that a target triple such as `amdgcn-amd-amdhsa` names; `None` if it is not for these GPUs.
    pub fn from_triple(triple: &str) -> Option<Abi> {
        let triple = Triple::parse(triple)?;
        let runtimes = [("amdhsa", Abi::DEFAULT), ("amdpal", Abi::Pal), ("mesa3d", Abi::Mesa)];
        Some(runtimes.into_iter().find(|(name, _)| triple.has(name)).map_or(Abi::None, |(_, abi)| abi))
    }
}

/// A section.
#[derive(Clone, Debug, Default)]
pub struct Section {
    /// Such as `.text`.
    pub name: Bytes,
    /// `sh_type`.
    pub kind: u32,
    /// `sh_flags`.
    pub flags: u64,
    /// Where it is loaded; 0 in a relocatable object.
    pub address: u64,
    /// Its size when loaded.
    pub size: u64,
    /// `sh_addralign`.
    pub alignment: u64,
    /// `sh_entsize`.
    pub entry_size: u64,
    /// `sh_link`.
    pub link: u32,
    /// `sh_info`.
    pub info: u32,
    /// Where its data lies in the code object.
    pub offset: u64,
    /// Its bytes in the file.
    pub data: Bytes,
}

impl Section {
    /// Whether it holds instructions.
    pub fn is_code(&self) -> bool {
        self.flags & u64::from(elf::SHF_EXECINSTR) != 0 && !self.data.is_empty()
    }

    /// Whether it holds instructions at `address`.
    pub fn has_code_at(&self, address: u64) -> bool {
        self.is_code() && (self.address..self.address.saturating_add(self.data.len() as u64)).contains(&address)
    }

    /// Whether the loader puts it in memory.
    pub fn is_loaded(&self) -> bool {
        self.flags & u64::from(elf::SHF_ALLOC) != 0
    }

    /// Up to `size` of its bytes, from `address` on.
    pub fn data_at(&self, address: u64, size: u64) -> Bytes {
        let start = address.wrapping_sub(self.address);
        clipped(&self.data, start..start.saturating_add(size))
    }
}

/// A symbol.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// As in the file: perhaps mangled, and not always UTF-8.
    pub name: Bytes,
    /// Its value. In a relocatable object, that counts from the start of its section.
    pub address: u64,
    /// In bytes; often 0 in code that was written in assembly.
    pub size: u64,
    /// The index of its section; `None` if it is undefined, absolute or common.
    pub section: Option<usize>,
    /// What it names.
    pub kind: SymbolKind,
    /// Whether other objects cannot see it.
    pub is_local: bool,
    /// `st_info`: its binding and type.
    pub info: u8,
    /// `STV_*`.
    pub visibility: u8,
    /// `st_shndx`, which says what it is if it has no section.
    pub home: u16,
}

/// What a symbol names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SymbolKind {
    /// A file, or something rarer.
    Other,
    /// The start of a section.
    Section,
    /// A place, with no type.
    Label,
    /// Data, or a kernel descriptor.
    Object,
    /// Code.
    Function,
    /// A kernel of code object version 2, which starts with a header of 256 bytes.
    KernelWithHeader,
}

/// An ELF note.
#[derive(Clone, Copy, Debug)]
pub struct Note<'a> {
    /// Such as `AMDGPU`.
    pub owner: &'a [u8],
    /// Its type, which depends on the owner.
    pub kind: u32,
    /// Its content.
    pub data: &'a [u8],
}

impl Note<'_> {
    /// As a section holds it.
    pub fn to_bytes(self) -> Vec<u8> {
        let head = [self.owner.len() as u32 + 1, self.data.len() as u32, self.kind].map(u32::to_le_bytes);
        let mut bytes = Vec::new();
        for field in [head.as_flattened(), &[self.owner, &[0]].concat(), self.data] {
            bytes.extend(field);
            bytes.resize(bytes.len().next_multiple_of(4), 0);
        }
        bytes
    }

    /// Whether it is `NT_AMDGPU_METADATA`, which holds MessagePack.
    pub fn is_metadata(&self) -> bool {
        self.owner == b"AMDGPU" && self.kind == super::NT_AMDGPU_METADATA
    }

    /// Whether it is the metadata of code object version 2, which is YAML.
    pub fn is_yaml_metadata(&self) -> bool {
        self.owner == b"AMD" && self.kind == super::NT_AMD_HSA_METADATA
    }
}
