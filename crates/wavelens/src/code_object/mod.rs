//! One code object: its target, sections, symbols and functions.

mod elf;
mod functions;
mod tables;

use std::sync::{Arc, OnceLock};

use bytes::Bytes;

pub use elf::is_code_object;
pub use functions::{Function, FunctionKind};
pub use tables::{Abi, Note, Relocation, Section, Symbol, SymbolKind};

use crate::container::Origin;
use crate::isa::{Target, Wave};
use crate::{Error, Result};

/// What a user says about the code: it selects among targets, and stands in for what a file does not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Only code for this target is read. Raw bytes and hex are read as code for it.
    pub target: Option<Target>,
    /// Overrides each kernel's wave size.
    pub wave: Option<Wave>,
}

/// GPU code for one target: an ELF file, or bare instructions. It owns a share of its bytes, and a clone is cheap.
#[derive(Clone, Debug)]
pub struct CodeObject(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    origin: Origin,
    bytes: Bytes,
    abi: Abi,
    target: Target,
    wave: Option<Wave>,
    is_linked: bool,
    sections: Vec<Section>,
    symbols: OnceLock<Vec<Symbol>>,
    functions: OnceLock<Vec<Function>>,
}

impl CodeObject {
    /// Bare instructions, as one section at address 0 with one unnamed function.
    pub fn raw(origin: Origin, code: impl Into<Bytes>, target: Target) -> CodeObject {
        let bytes: Bytes = code.into();
        let text = Section {
            name: Bytes::from_static(b".text"),
            kind: object::elf::SHT_PROGBITS,
            flags: (object::elf::SHF_ALLOC | object::elf::SHF_EXECINSTR).into(),
            size: bytes.len() as u64,
            alignment: 4,
            data: bytes.clone(),
            ..Section::default()
        };
        let (sections, symbols, functions) = (vec![Section::default(), text], OnceLock::new(), OnceLock::new());
        let (abi, wave) = (Abi::Raw, Some(target.wave));
        CodeObject(Arc::new(Parts { origin, bytes, abi, target, wave, is_linked: true, sections, symbols, functions }))
    }

    /// Reads an ELF file. A target in `options` replaces the one that the file names. Damage that leaves a part of it
    /// readable is added to `faults`.
    pub fn parse(origin: Origin, bytes: Bytes, options: Options, faults: &mut Vec<Error>) -> Result<CodeObject> {
        let elf = elf::Elf::new(&bytes)?;
        let sections = elf.sections(faults)?;
        let target = options.target.or(elf.target()).ok_or_else(|| Error::unsupported("unknown processor"))?;
        let target = options.wave.map_or(Ok(target), |wave| target.with_wave(wave))?;
        let (abi, is_linked, symbols, functions) = (elf.abi(), elf.is_linked(), OnceLock::new(), OnceLock::new());
        let wave = options.wave;
        Ok(CodeObject(Arc::new(Parts { origin, bytes, abi, target, wave, is_linked, sections, symbols, functions })))
    }

    /// Where it was found.
    pub fn origin(&self) -> &Origin {
        &self.0.origin
    }

    /// The whole ELF file, or the bare code.
    pub fn bytes(&self) -> &Bytes {
        &self.0.bytes
    }

    /// Which runtime it is for.
    pub fn abi(&self) -> Abi {
        self.0.abi
    }

    /// Its target. Each [`Function`] has that with its own wave size.
    pub fn target(&self) -> Target {
        self.0.target
    }

    /// Whether its addresses are final. In a relocatable object each section starts at 0.
    pub fn is_linked(&self) -> bool {
        self.0.is_linked
    }

    /// Its sections, each at its ELF index.
    pub fn sections(&self) -> &[Section] {
        &self.0.sections
    }

    /// The symbols of the full table, or of the dynamic one if it is stripped, in the file's order.
    pub fn symbols(&self) -> &[Symbol] {
        self.0.symbols.get_or_init(|| elf::symbols(self.sections()))
    }

    /// Its notes.
    pub fn notes(&self) -> impl Iterator<Item = Note<'_>> {
        self.sections().iter().flat_map(elf::notes)
    }

    /// The relocations that a linker applies to the section with this index; with 0, those that the loader applies.
    pub fn relocations(&self, section: usize) -> impl Iterator<Item = Relocation> {
        (self.sections().iter())
            .filter(move |table| table.info as usize == section)
            .flat_map(|table| elf::relocations(self.sections(), table))
    }

    /// Its kernels, shaders and other functions, by section and address. With their padding they cover all of its code.
    pub fn functions(&self) -> &[Function] {
        self.0.functions.get_or_init(|| functions::find(self))
    }

    /// The functions that the GPU starts: kernels and shaders.
    pub fn kernels(&self) -> impl Iterator<Item = &Function> {
        self.functions().iter().filter(|function| function.is_entry())
    }
}
