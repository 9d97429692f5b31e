//! One code object: its target, sections, symbols and functions.

mod arguments;
mod elf;
mod frames;
mod functions;
mod launch;
mod lds;
mod lines;
mod named_registers;
mod places;
mod relocations;
mod resources;
mod salvage;
mod tables;
mod triton;

use std::any::{Any, TypeId};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bytes::Bytes;
use rustc_hash::FxHashMap;
use wavelens_base::{Error, Result};
use wavelens_isa::{Target, Wave};

pub use arguments::KernelArgument;
pub use elf::is_code_object;
pub(crate) use elf::is_version_1;
pub use elf::{
    NT_AMD_HSA_CODE_OBJECT_VERSION, NT_AMD_HSA_ISA_VERSION, NT_AMD_HSA_METADATA, NT_AMDGPU_METADATA,
    STT_AMDGPU_HSA_KERNEL,
};
pub use frames::Frame;
pub use functions::{Function, FunctionKind, NOP, PRELOAD_ENTRY, has_preload_prologue, is_padding, unpadded_size};
pub use launch::LaunchSize;
pub use lines::{Line, Lines};
pub use places::Place;
pub use relocations::{Relocation, RelocationKind};
pub use resources::Resources;
pub use tables::{Abi, Note, Section, Symbol, SymbolKind};
pub use triton::TritonMetadata;

use crate::container::Origin;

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
pub struct CodeObject(Arc<Parts>, LaunchSize);

#[derive(Debug)]
struct Parts {
    origin: Origin,
    bytes: Bytes,
    abi: Abi,
    target: Target,
    wave: Option<Wave>,
    is_linked: bool,
    sections: Vec<Section>,
    derived: Derived,
}

/// What is worked out when it is first asked for.
#[derive(Debug, Default)]
struct Derived {
    symbols: OnceLock<Vec<Symbol>>,
    sections: OnceLock<SectionIndex>,
    functions: OnceLock<Vec<Function>>,
    places: OnceLock<places::Places>,
    records: OnceLock<resources::Records>,
    is_from_clang: OnceLock<bool>,
    /// What the layers above have worked out, by its type.
    remembered: Mutex<FxHashMap<TypeId, Arc<Remembered>>>,
    lines: OnceLock<Result<Lines, String>>,
}

type Remembered = OnceLock<Arc<dyn Any + Send + Sync>>;

/// An object may have a section for each of thousands of kernels.
#[derive(Debug, Default)]
struct SectionIndex {
    by_name: FxHashMap<Bytes, Vec<usize>>,
    /// A table of relocations has the index of its section in `info`.
    by_info: FxHashMap<usize, Vec<usize>>,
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
        let (sections, abi, wave) = (vec![Section::default(), text], Abi::Raw, Some(target.wave));
        let derived = Derived::default();
        CodeObject(
            Arc::new(Parts { origin, bytes, abi, target, wave, is_linked: true, sections, derived }),
            LaunchSize::default(),
        )
    }

    /// Bare instructions with labels, as one shader. With an empty `name` it is unnamed.
    #[doc(hidden)]
    pub fn shader(
        origin: Origin,
        code: Bytes,
        target: Target,
        name: Bytes,
        labels: impl Iterator<Item = (u64, Bytes)>,
    ) -> CodeObject {
        let restarts = origin.excerpt().map_or(Vec::new(), |excerpt| excerpt.restarts.clone());
        let (object, section) = (CodeObject::raw(origin, code.clone(), target), 1);
        let label = |(address, name)| Symbol {
            name,
            address,
            size: 0,
            section: Some(section),
            kind: SymbolKind::Label,
            is_local: true,
            info: object::elf::STT_NOTYPE,
            visibility: object::elf::STV_DEFAULT,
            home: section as u16,
        };
        let kind = if name.is_empty() { FunctionKind::Unnamed } else { FunctionKind::Shader };
        let function = Function { name, kind, restarts, ..Function::bare(target, 0, code) };
        object.0.derived.symbols.get_or_init(|| labels.map(label).collect());
        object.0.derived.functions.get_or_init(|| vec![function]);
        object
    }

    /// Whether the object says that Clang made it.
    #[doc(hidden)]
    pub fn is_from_clang(&self) -> bool {
        let mut comments = self.sections().iter().filter(|section| section.name == ".comment");
        let names_clang = |section: &Section| memchr::memmem::find(&section.data, b"clang version").is_some();
        *self.0.derived.is_from_clang.get_or_init(|| comments.any(names_clang))
    }

    /// Reads an ELF file. A target in `options` replaces the one that the file names. Damage that leaves a part of it
    /// readable is added to `faults`.
    pub fn parse(origin: Origin, bytes: Bytes, options: Options, faults: &mut Vec<Error>) -> Result<CodeObject> {
        let blame = |error| origin.blame(error);
        let elf = elf::Elf::new(&bytes).map_err(blame)?;
        let target = options.target.or_else(|| elf.target()).ok_or_else(|| blame(elf.unknown_processor()))?;
        // In a file of many targets, a wave size is meant for those that have it.
        let target = options.wave.and_then(|wave| target.with_wave(wave).ok()).unwrap_or(target);
        let sections = elf.sections(&mut |fault| faults.push(blame(fault)));
        let (abi, is_linked, wave, derived) = (elf.abi(), elf.is_linked(), options.wave, Derived::default());
        Ok(CodeObject(
            Arc::new(Parts { origin, bytes, abi, target, wave, is_linked, sections, derived }),
            LaunchSize::default(),
        ))
    }

    /// The target that an ELF file names, if it is a known one.
    pub fn target_of(bytes: &Bytes) -> Option<Target> {
        elf::Elf::new(bytes).ok()?.target()
    }

    /// The processor that an ELF file names, if it is known only by its name.
    pub(crate) fn unsupported_target_of(bytes: &Bytes) -> Option<&'static str> {
        wavelens_isa::Processor::unsupported(elf::Elf::new(bytes).ok()?.flags() as u8)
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
        self.0.derived.symbols.get_or_init(|| elf::symbols(self.sections()))
    }

    /// Its notes.
    pub fn notes(&self) -> impl Iterator<Item = Note<'_>> {
        self.sections().iter().flat_map(elf::notes)
    }

    /// The relocations that a linker applies to the section with this index; with 0, those that the loader applies.
    pub fn relocations(&self, section: usize) -> impl Iterator<Item = Relocation> {
        let tables = self.section_index().by_info.get(&section).into_iter().flatten();
        tables.flat_map(|&table| self.relocations_of(&self.sections()[table]))
    }

    /// The indices of the sections with this name, in order.
    #[doc(hidden)]
    pub fn sections_named(&self, name: &[u8]) -> &[usize] {
        self.section_index().by_name.get(name).map_or(&[], Vec::as_slice)
    }

    fn section_index(&self) -> &SectionIndex {
        self.0.derived.sections.get_or_init(|| {
            let mut index = SectionIndex::default();
            for (number, section) in self.sections().iter().enumerate() {
                index.by_name.entry(section.name.clone()).or_default().push(number);
                index.by_info.entry(section.info as usize).or_default().push(number);
            }
            index
        })
    }

    /// The rows of one of its sections; none unless that is a table of relocations.
    pub fn relocations_of<'a>(&'a self, table: &'a Section) -> impl Iterator<Item = Relocation> + 'a {
        elf::relocations(self.sections(), table)
    }

    /// Its kernels, shaders and other functions, by section and address. With their padding they cover all of its
    /// code, but for data among it. Two kernels whose descriptors share their code are two functions at one address.
    pub fn functions(&self) -> &[Function] {
        self.0.derived.functions.get_or_init(|| functions::find(self))
    }

    /// What `work_out` gives. It runs once for each type `T`, and all threads and clones share the result.
    #[doc(hidden)]
    pub fn remembered<T: Any + Send + Sync>(&self, work_out: impl FnOnce(&CodeObject) -> T) -> Arc<T> {
        let all = &self.0.derived.remembered;
        let cell = all.lock().unwrap_or_else(PoisonError::into_inner).entry(TypeId::of::<T>()).or_default().clone();
        cell.get_or_init(|| Arc::new(work_out(self))).clone().downcast().expect("each is kept under its own type")
    }

    /// The function whose code or padding holds `address`.
    pub fn function_at(&self, section: usize, address: u64) -> Option<&Function> {
        let functions = self.functions();
        let before = &functions[..functions.partition_point(|one| (one.section, one.address) <= (section, address))];
        before
            .last()
            .filter(|last| last.section == section && address - last.address < (last.code.len() + last.padding) as u64)
    }

    /// The functions that the GPU starts: kernels and shaders.
    pub fn kernels(&self) -> impl Iterator<Item = &Function> {
        self.functions().iter().filter(|function| function.is_entry())
    }
}
